//! The places where a text names a file by a relative path, and how it names that file from another folder.

use std::borrow::Cow;
use std::ops::Range;

use terret_clients::Slot;
use terret_model::{Kind, RelPath};

use crate::body::{self, InlineCode};

/// What ends a sentence or an emphasis, and is no part of the path before it.
pub(crate) const CLOSERS: [char; 9] = ['.', ',', ':', ';', '!', '?', ')', ']', '*'];
/// In bytes. Nothing longer is a path, and a search to the end of the line from each opening would take quadratic time.
const LONGEST_PATH: usize = 1024;
/// Starts the target of a link in an `.mdc` file that leads from the project's top. No other file's reader knows it.
pub const MDC: &str = "mdc:";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// The target of a Markdown link, or of VS Code's `#file:`.
    Link,
    /// A link's target in angle brackets, where a space is a space.
    Bracketed,
    /// A word such as `../docs/style.md`.
    Word,
    /// `@path`.
    Import,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reference {
    pub form: Form,
    /// Without escapes and without a `#section`.
    pub path: String,
    /// Where the text has it, with an import's `@` or a link's [`MDC`].
    pub span: Range<usize>,
    pub is_mdc: bool,
}

/// The folders in which a file's references start.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Base {
    pub links: RelPath,
    pub imports: RelPath,
    /// Its reader knows [`MDC`] links, which start where its imports do.
    pub knows_mdc: bool,
}

impl Base {
    /// Of an instruction file.
    pub fn of(file: &RelPath) -> Self {
        Self { links: file.folder(), imports: file.folder(), knows_mdc: false }
    }

    /// Of a document, which may lie in a client's slot. Outside rules, `@path` starts where the client does.
    pub fn in_slot(file: &RelPath, kind: Kind, slot: Option<&Slot>) -> Self {
        let from_root = kind != Kind::Rule || slot.is_some_and(|slot| slot.imports_from_root);
        let imports = if from_root { RelPath::root() } else { file.folder() };
        Self { links: file.folder(), imports, knows_mdc: file.name().ends_with(".mdc") }
    }
}

impl Reference {
    pub fn target(&self, base: &Base) -> Option<RelPath> {
        if self.is_mdc && !base.knows_mdc {
            RelPath::root().follow(&self.path)
        } else {
            self.start(base).follow(&self.path)
        }
    }

    fn start<'b>(&self, base: &'b Base) -> &'b RelPath {
        if self.form == Form::Import || (self.is_mdc && base.knows_mdc) { &base.imports } else { &base.links }
    }

    /// What takes its place so that it leads from `base` to `target`. `None` if it does already.
    pub fn leading_to(&self, target: &RelPath, base: &Base) -> Option<String> {
        if self.target(base).as_ref() == Some(target) && (!self.is_mdc || base.knows_mdc) {
            return None;
        }
        let mut path = target.relative_to(self.start(base));
        path.push_str(if path.is_empty() { "." } else { "" });
        path.push_str(if self.path.ends_with('/') { "/" } else { "" });
        path.insert_str(0, if self.is_mdc && base.knows_mdc { MDC } else { "" });
        Some(match self.form {
            Form::Link => path.replace(' ', "%20"),
            Form::Bracketed | Form::Word => path,
            Form::Import => format!("@{}", path.replace(' ', "\\ ")),
        })
    }
}

/// The text with each reference replaced for which `with` has an answer.
pub fn rewritten(text: &str, mut with: impl FnMut(&Reference) -> Option<String>) -> Cow<'_, str> {
    let (mut result, mut done) = (String::new(), 0);
    for reference in references(text) {
        if let Some(new) = with(&reference) {
            result.extend([&text[done..reference.span.start], &new]);
            done = reference.span.end;
        }
    }
    if done == 0 { Cow::Borrowed(text) } else { Cow::Owned(result + &text[done..]) }
}

/// The text without its references, which each copy spells in its own way.
pub fn bare(text: &str) -> String {
    rewritten(text, |_| Some(String::new())).into_owned()
}

/// All that may be one, in order. Only the file system can tell which are. Code fences are left alone.
pub fn references(text: &str) -> Vec<Reference> {
    let (mut found, mut offset) = (Vec::<Reference>::new(), 0);
    if !["](", "]: ", "@", "../", "#file:"].iter().any(|mark| text.contains(mark)) {
        return found;
    }
    for (line, is_fenced) in body::lines(text) {
        let mut code = InlineCode::of(line);
        for (at, _) in line.match_indices([']', '@', '.', '#']).filter(|_| !is_fenced) {
            if found.last().is_some_and(|last| offset + at < last.span.end) {
                continue;
            }
            let near = &line[at..line.floor_char_boundary(at + LONGEST_PATH)];
            if let Some(it) = reference_at(&line[..at], near, code.holds(at)) {
                found.push(Reference { span: offset + at + it.span.start..offset + at + it.span.end, ..it });
            }
        }
        offset += line.len();
    }
    found
}

fn reference_at(before: &str, text: &str, in_code: bool) -> Option<Reference> {
    let follows = |marks: &str| before.chars().next_back().is_none_or(|it| it.is_whitespace() || marks.contains(it));
    let is_definition = || text.starts_with("]: ") && before.trim_start().starts_with('[');
    let (form, start, written) = if text.starts_with("../") && follows("`(\"'*") {
        // Other files are named like this for the code's sake, as in an `import`.
        let word = word(text).split(['`', '"', '\'', '#']).next()?.trim_end_matches(CLOSERS);
        (Form::Word, 0, Some(word).filter(|word| word.ends_with(".md"))?)
    } else if in_code {
        return None;
    } else if text.starts_with("](") || is_definition() {
        let rest = text[2..].trim_start();
        match rest.strip_prefix('<') {
            Some(inner) => (Form::Bracketed, text.len() - inner.len(), inner.split_once('>')?.0),
            None => (Form::Link, text.len() - rest.len(), balanced(word(rest))),
        }
    } else if let Some(rest) = text.strip_prefix("#file:").filter(|_| follows("(")) {
        (Form::Link, text.len() - rest.len(), word(rest).trim_end_matches(CLOSERS))
    } else if text.starts_with('@') && follows("*[") {
        (Form::Import, 1, word(&text[1..]).split([']', '`']).next()?.trim_end_matches(CLOSERS))
    } else {
        return None;
    };
    let written = written.split(['#', '?']).next()?;
    let path = written.strip_prefix(MDC).filter(|_| form != Form::Import).unwrap_or(written);
    if path.is_empty() || path.starts_with(['/', '~']) || path.contains(':') {
        return None;
    }
    let span = if form == Form::Import { 0 } else { start }..start + written.len();
    Some(Reference { form, path: path.replace("%20", " ").replace("\\ ", " "), span, is_mdc: path != written })
}

/// Up to the first space that has no backslash before it.
fn word(text: &str) -> &str {
    let is_end = |(at, space): &(usize, &str)| *space != " " || !text[..*at].ends_with('\\');
    text.match_indices(char::is_whitespace).find(is_end).map_or(text, |(at, _)| &text[..at])
}

/// Up to the parenthesis that closes the link.
fn balanced(text: &str) -> &str {
    let mut depth = 0;
    let closes = |letter: char| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        depth < 0
    };
    text.find(closes).map_or(text, |end| &text[..end])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn moved(text: &str) -> String {
        let (from, to) = (Base::of(&RelPath::of("a/b/old.md")), Base::of(&RelPath::of("new.md")));
        rewritten(text, |reference| reference.leading_to(&reference.target(&from)?, &to)).into_owned()
    }

    #[test]
    fn each_form_keeps_its_spelling() {
        for (old, new) in [
            ("[x](../../d/e.md#top \"title\")", "[x](d/e.md#top \"title\")"),
            ("![x](c%20d.png), [y](<../(g) h/>)", "![x](a/b/c%20d.png), [y](<a/(g) h/>)"),
            ("([x](../(app)/e.md))", "([x](a/(app)/e.md))"),
            ("[x](mdc:d/e.md#top)", "[x](d/e.md#top)"),
            ("[x]: ./e.md\n", "[x]: a/b/e.md\n"),
            ("See `../e.md`, #file:../f.ts.", "See `a/e.md`, #file:a/f.ts."),
            ("@../e.md. **@c\\ d.md** @f.md#top", "@a/e.md. **@a/b/c\\ d.md** @a/b/f.md#top"),
        ] {
            assert_eq!(moved(old), new);
        }
    }

    #[test]
    fn code_addresses_and_absolute_paths_are_no_references() {
        let text = "`[x](e.md)` `@e.md` a@e.md [x](https://e.org/) [x](/e.md) [x](#e) @~/e.md `../e.json`\n```\n[x](e.md)\n```\n";
        assert_eq!(references(text), []);
    }
}
