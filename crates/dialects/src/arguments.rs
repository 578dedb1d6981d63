//! `$ARGUMENTS`, `$0`, `` !`cmd` ``, `@file` and Claude Code's variables in another client's spelling.

use std::borrow::Cow;

use terret_clients::Arguments;
use terret_model::{Front, RelPath, SOURCE_DIR};

use crate::shield::{self, Shield};
pub use crate::tokens::PROJECT_DIR;
use crate::tokens::{ALL, Numbering, Piece, Token, is_path, pieces, token_at};
use crate::{Remarks, body};

pub const SKILL_DIR: &str = "${CLAUDE_SKILL_DIR}";
/// What stands for `$ARGUMENTS` where the client fills nothing in.
pub const ALL_IN_WORDS: &str = "<the arguments that the user gave>";
const SHELL_IN_WORDS: (&str, &str) = ("<the output of `", "`: run it>");
/// The lines that follow a command for each file that it names: with the client's own reference, or else in words.
const ATTACHED: (&str, &str) = ("\nThis is the content of `", "`:\n");
const TO_BE_READ: (&str, &str) = ("\nRead `", "` before you start: it is a part of this request.\n");
const PORTABLE_FILE: &str = "@{path}";

/// A command's body for a client that spells these as `native` says. What it lacks is put in words for the model.
/// `is_announced` says that the command has an `argument-hint`.
pub fn in_command(text: &str, native: &Arguments, is_announced: bool, remarks: &mut Remarks) -> String {
    let numbering = Numbering::of(text, 0, is_announced);
    let mut speller = Speller { native, numbering, shield: Shield::of(native), files: Vec::new(), remarks };
    let mut body = speller.spell(text, false).unwrap_or_default();
    for path in &speller.files {
        body.push_str(&match native.file.as_deref().filter(|pattern| *pattern != PORTABLE_FILE) {
            Some(pattern) => format!("{}{path}{}{}\n", ATTACHED.0, ATTACHED.1, pattern.replace("{path}", path)),
            None => format!("{}{path}{}", TO_BE_READ.0, TO_BE_READ.1),
        });
    }
    body + &speller.shield.note()
}

struct Speller<'a> {
    native: &'a Arguments,
    numbering: Numbering,
    shield: Shield<'a>,
    /// Those that the client does not attach where the text names them.
    files: Vec<String>,
    remarks: &'a mut Remarks,
}

impl Speller<'_> {
    /// With `is_run`, the text is a command line for the client to run. `None` if it would misread that.
    fn spell(&mut self, text: &str, is_run: bool) -> Option<String> {
        let (mut spelt, mut plain) = (String::with_capacity(text.len()), String::new());
        for piece in pieces(text) {
            match self.respell(&piece, is_run) {
                Some(token) => {
                    spelt.push_str(&self.cover(&std::mem::take(&mut plain), is_run)?);
                    // The two must not make a mark together.
                    spelt.extend((spelt.ends_with('!') && token.starts_with('{')).then_some(' '));
                    spelt.push_str(&token);
                }
                None if piece.token == Token::Escape && !self.is_portable() => {}
                None => plain.push_str(piece.written),
            }
        }
        Some(spelt + &self.cover(&plain, is_run)?)
    }

    /// Whether the client reads `$` as Claude Code does, escapes and all.
    fn is_portable(&self) -> bool {
        self.native.first == Some(0)
    }

    fn cover(&mut self, text: &str, is_run: bool) -> Option<String> {
        if self.is_portable() || !self.shield.is_needed(text) {
            return Some(text.to_owned());
        }
        (!is_run).then(|| {
            note(self.remarks, "text that the client would take for its own syntax is escaped");
            self.shield.cover(text)
        })
    }

    /// `None` for what stays text.
    fn respell(&mut self, piece: &Piece<'_>, is_run: bool) -> Option<String> {
        let native = self.native;
        Some(match piece.token {
            Token::Text | Token::Escape => return None,
            Token::File(_) if is_run => return None,
            Token::All => native.all.clone().unwrap_or_else(|| {
                note(self.remarks, "`$ARGUMENTS` is put in words, since this client fills nothing in");
                ALL_IN_WORDS.to_owned()
            }),
            Token::Nth(_) | Token::Digit(_) => match (self.numbering.index(piece)?, native.first) {
                (_, Some(0)) => return None,
                (index, Some(first)) => format!("${}", index + first),
                (index, None) => {
                    note(self.remarks, "`$0`, `$1`… are put in words, since this client has no numbered arguments");
                    nth_in_words(index, native)
                }
            },
            Token::ProjectDir => native.project_dir.clone().unwrap_or_else(|| ".".to_owned()),
            Token::Shell(_) if self.is_portable() && native.shell.is_some() => piece.written.to_owned(),
            Token::Shell(command) => self.shell(command),
            Token::File(path) => return self.file(path, piece.is_alone),
        })
    }

    fn shell(&mut self, command: &str) -> String {
        let Arguments { all, first, shell, .. } = self.native;
        let pattern = shell.as_deref().and_then(|pattern| pattern.split_once("{command}"));
        let has_words = pieces(command).iter().any(|piece| {
            (piece.token == Token::All && all.is_none()) || (self.numbering.index(piece).is_some() && first.is_none())
        });
        let fits = |(_, close): &(&str, &str)| match *close {
            _ if has_words => false,
            "}" => command.matches('{').count() == command.matches('}').count(),
            close => !command.contains(close),
        };
        let ((open, close), line) = match pattern.filter(fits).and_then(|it| Some((it, self.spell(command, true)?))) {
            Some(run) => run,
            None => {
                note(self.remarks, "``!`cmd` `` becomes a request to run the command");
                let line = self.spell(command, false).unwrap_or_default();
                // Its last letter and the backtick after it must not make a mark.
                (SHELL_IN_WORDS, if line.ends_with('!') { line + " " } else { line })
            }
        };
        format!("{open}{line}{close}")
    }

    fn file(&mut self, path: &str, is_alone: bool) -> Option<String> {
        let bare = path.strip_prefix("./").filter(|rest| !rest.is_empty()).unwrap_or(path);
        match self.native.file.as_deref() {
            Some(PORTABLE_FILE) if self.is_portable() || !path.contains(' ') => return None,
            Some(PORTABLE_FILE) | None => note(self.remarks, "`@file` becomes a request to read the file"),
            Some(pattern) if is_alone => return Some(pattern.replace("{path}", bare)),
            // The client puts the content in the place of the name, which the sentence needs.
            Some(_) => {}
        }
        if self.files.iter().all(|known| known != bare) {
            self.files.push(bare.to_owned());
        }
        None
    }
}

fn nth_in_words(index: usize, native: &Arguments) -> String {
    format!("<argument {} of {}>", index + 1, native.all.as_deref().unwrap_or("those that the user gave"))
}

/// The reverse of [`in_command`]: a client's own command in the portable spelling.
pub fn from_command(text: &str, native: &Arguments) -> String {
    let (text, mut marks) = shield::split_note(text);
    let text = without_files(text);
    let text = match native.first {
        Some(0) => text,
        first => renumbered(&text, first.map(|first| Numbering::of(&text, first, true)).as_ref()),
    };
    let (open, close) = native.shell.as_deref().and_then(|it| it.split_once("{command}")).unwrap_or(SHELL_IN_WORDS);
    let mut portable = String::with_capacity(text.len());
    for (line, _) in body::lines(&text) {
        let mut line = line.to_owned();
        for index in (0..10).filter(|_| native.first.is_none() && line.contains("<argument ")).collect::<Vec<_>>() {
            line = line.replace(&nth_in_words(index, native), &format!("${index}"));
        }
        line = line.replace(native.all.as_deref().unwrap_or(ALL_IN_WORDS), ALL);
        line = with_backticks(&with_backticks(&line, open, close), SHELL_IN_WORDS.0, SHELL_IN_WORDS.1);
        portable.push_str(&with_mentions(&line, native));
    }
    marks.extend(native.gap.iter().flat_map(|gap| ["$", "!"].map(|letter| (format!("{letter}{gap}"), letter.into()))));
    marks.iter().fold(portable, |text, (covered, meant)| {
        // Claude Code must not fill it in either.
        let is_its_own = |rest: &str| token_at("", &format!("{meant}{}", near(rest)), true).is_some();
        let mut parts = text.split(covered.as_str());
        let first = parts.next().unwrap_or_default().to_owned();
        parts.fold(first, |done, rest| done + if is_its_own(rest) { "\\" } else { "" } + meant + rest)
    })
}

/// Enough of the text to tell what it starts with.
fn near(text: &str) -> &str {
    &text[..text.floor_char_boundary(ALL.len())]
}

/// Takes out the lines that [`in_command`] adds for files.
fn without_files(text: String) -> String {
    [(ATTACHED, 1), (TO_BE_READ, 0)].into_iter().fold(text, |text, ((open, close), more_lines)| {
        let mut parts = text.split(open);
        let first = parts.next().unwrap_or_default().to_owned();
        parts.fold(first, |done, rest| match rest.split_once(close).filter(|(path, _)| !path.contains(['`', '\n'])) {
            Some((_, after)) => done + &after.split_inclusive('\n').skip(more_lines).collect::<String>(),
            None => done + open + rest,
        })
    })
}

/// With each `$N` as Claude Code counts it. Where the client leaves one alone, so must the others.
fn renumbered(text: &str, numbering: Option<&Numbering>) -> String {
    let respell = |piece: Piece<'_>| match (piece.token, numbering.and_then(|it| it.index(&piece))) {
        (Token::Digit(_), Some(index)) if piece.is_fenced => format!("{ALL}[{index}]"),
        (Token::Digit(_), Some(index)) => format!("${index}"),
        (Token::Digit(_) | Token::Escape, _) => format!("\\{}", piece.written),
        (Token::Shell(command), _) => piece.written.replacen(command, &renumbered(command, numbering), 1),
        _ => piece.written.to_owned(),
    };
    pieces(text).into_iter().map(respell).collect()
}

/// Turns each command between `open` and `close` into `` !`cmd` ``, where that reads back as the same command.
fn with_backticks(line: &str, open: &str, close: &str) -> String {
    let (mut done, mut rest) = (String::new(), line);
    while let Some((before, tail)) = rest.split_once(open).filter(|_| open != "!`") {
        done.push_str(before);
        let balanced = |end: &usize| tail[..*end].matches('{').count() == tail[..*end].matches('}').count();
        let end = tail.match_indices(close).map(|(end, _)| end).find(balanced);
        let spelt = end.map(|end| (end, format!("!`{}`", &tail[..end])));
        match spelt.filter(|(end, spelt)| {
            token_at(&done, spelt, body::InlineCode::of(&done).holds(done.len()))
                == Some((Token::Shell(&tail[..*end]), spelt.len()))
        }) {
            Some((end, spelt)) => (done, rest) = (done + &spelt, &tail[end + close.len()..]),
            None => (done, rest) = (done + open, tail),
        }
    }
    done + rest
}

/// Turns the client's references to files into `@path`. Git's `@{upstream}` is none.
fn with_mentions(line: &str, native: &Arguments) -> String {
    let pattern = native.file.as_deref().filter(|pattern| *pattern != PORTABLE_FILE);
    let Some((open, close)) = pattern.and_then(|pattern| pattern.split_once("{path}")) else { return line.to_owned() };
    let mut parts = line.split(open);
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |done, rest| {
        let (written, after) = rest.split_once(close).unwrap_or_default();
        let is_name = written.contains(['/', '.']) || written.starts_with(char::is_uppercase);
        let path = if is_path(written) { written.to_owned() } else { format!("./{written}") };
        let space = if done.is_empty() || done.ends_with(char::is_whitespace) { "" } else { " " };
        match is_name && is_path(&path) && !done.ends_with(char::is_alphanumeric) {
            true if path.contains(' ') => format!("{done}{space}@\"{path}\"{after}"),
            true => format!("{done}{space}@{path}{after}"),
            false => done + open + rest,
        }
    })
}

/// A skill's body in `folder`. Its copies should stay equal, so what the client lacks is reported, not reworded.
pub fn in_skill<'a>(text: &'a str, native: &Arguments, folder: &str, remarks: &mut Remarks) -> Cow<'a, str> {
    let found = if [ALL, "!`", "```!", "@"].iter().any(|mark| text.contains(mark)) { pieces(text) } else { Vec::new() };
    let has = |is_it: fn(&Piece<'_>) -> bool| found.iter().any(is_it);
    let hint = "say it in words, or make the item a command";
    if native.all.is_none() && has(|it| it.token == Token::All) {
        remarks.lost("`$ARGUMENTS` is not filled in in skills", hint);
    }
    if native.shell.is_none() && has(|it| command_run(it).is_some()) {
        remarks.lost("``!`cmd` `` is not run in skills", hint);
    }
    if native.file.is_none() && has(|it| matches!(it.token, Token::File(_))) {
        note(remarks, "`@file` is not attached to a skill, so the model has to read it");
    }
    with_variables(text, native, folder)
}

/// A pack's skill for a client that does not tell it where it lies, with a way to its plugin that holds in any folder.
/// `project` is the project's folder in its repository.
pub(crate) fn with_way_to_packs(text: &str, project: &RelPath) -> Option<String> {
    let from_skill = format!("{SKILL_DIR}/../../../{SOURCE_DIR}/");
    let from_top = || format!("$(git rev-parse --show-toplevel 2>/dev/null || pwd)/{}/", project.join(SOURCE_DIR));
    text.contains(&from_skill).then(|| text.replace(&from_skill, &from_top()))
}

/// With the client's own variables for the skill's folder and the project's, and otherwise with their paths.
pub fn with_variables<'a>(text: &'a str, native: &Arguments, folder: &str) -> Cow<'a, str> {
    let variables = [(SKILL_DIR, &native.skill_dir, folder), (PROJECT_DIR, &native.project_dir, ".")];
    variables.into_iter().fold(Cow::Borrowed(text), |text, (portable, own, path)| {
        let spelling = own.as_deref().unwrap_or(path);
        if spelling != portable && text.contains(portable) { text.replace(portable, spelling).into() } else { text }
    })
}

/// Whether the client itself runs, attaches or permits something that the skill names with a folder's variable.
pub fn acts_on_variable(wording: &str, front: &Front) -> bool {
    let has_variable = |text: &str| text.contains(SKILL_DIR) || text.contains(PROJECT_DIR);
    let acts = |it: &Piece<'_>| matches!(it.token, Token::Shell(_) | Token::File(_)) && has_variable(it.written);
    pieces(wording).iter().any(acts) || front.get("allowed-tools").is_some_and(|tools| has_variable(&tools.to_string()))
}

/// The commands that a client runs to fill its own skill or command in, in the portable spelling.
pub fn commands_run(text: &str, native: &Arguments) -> Vec<String> {
    if native.shell.is_none() || !text.contains('!') {
        return Vec::new();
    }
    pieces(&from_command(text, native)).iter().filter_map(command_run).map(|it| it.trim().to_owned()).collect()
}

fn command_run<'a>(piece: &Piece<'a>) -> Option<&'a str> {
    match piece.token {
        Token::Shell(command) if !piece.is_fenced || piece.written.starts_with('`') => Some(command),
        _ => None,
    }
}

/// A client's own skill in the portable spelling.
pub fn from_skill(text: &str, native: &Arguments) -> String {
    native.skill_dir.as_deref().map_or_else(|| text.to_owned(), |own| text.replace(own, SKILL_DIR))
}

fn note(remarks: &mut Remarks, text: &str) {
    if !remarks.notes.iter().any(|note| note == text) {
        remarks.notes.push(text.to_owned());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn braces() -> Arguments {
        let [all, shell, file] = ["{{args}}", "!{{command}}", "@{{path}}"].map(|pattern| Some(pattern.into()));
        Arguments { all, shell, file, ..Arguments::default() }
    }

    fn counted() -> Arguments {
        let [all, shell, file, gap] = [ALL, "!`{command}`", PORTABLE_FILE, "!` `"].map(|it| Some(it.into()));
        Arguments { all, first: Some(1), shell, file, gap, ..Arguments::default() }
    }

    fn spelt(text: &str, native: &Arguments) -> String {
        in_command(text, native, false, &mut Remarks::default())
    }

    #[test]
    fn a_clients_command_comes_back_as_it_was() {
        let native = "For {{args}}: !{cut -f $1 {{args}}}, \\$2\n```\n$1\n```\n@{Makefile}\n";
        let portable = from_command(native, &braces());
        assert_eq!(portable, "For $ARGUMENTS: !`cut -f \\$1 $ARGUMENTS`, \\\\$2\n```\n\\$1\n```\n@./Makefile\n");
        assert_eq!(spelt(&portable, &braces()), native);
        let source = "$0, $1 and $ARGUMENTS: !`git log @{u}` by @docs/a.md, \\$5 for `a!` `b` {{args}}\n";
        for client in [braces(), counted(), Arguments::default()] {
            assert_eq!(from_command(&spelt(source, &client), &client), source);
        }
    }

    #[test]
    fn arguments_take_the_clients_spelling_or_become_words() {
        let text = "$ARGUMENTS, $0: !`git log $0` in ${CLAUDE_PROJECT_DIR}/a\n```!\nls\n```\n";
        assert_eq!(spelt(text, &counted()), "$ARGUMENTS, $1: !`git log $1` in ./a\n!`ls`\n");
        let mut remarks = Remarks::default();
        let words = in_command(text, &Arguments::default(), false, &mut remarks);
        assert!(words.starts_with(ALL_IN_WORDS) && words.contains("<the output of `git log <argument 1"), "{words}");
        assert_eq!(remarks.notes.len(), 3);
    }

    #[test]
    fn prices_and_parameters_of_scripts_are_text() {
        let text = "It is $5 or $1.50, by `awk '{print $1}'`\n```\ncd $(dirname $0)\n```\n";
        assert_eq!(spelt(text, &braces()), text);
        assert_eq!(spelt(text, &counted()), text.replace('$', "$!` `").replace("!` `(", "("));
        assert_eq!(
            in_command("```\ngh pr $0\n```\n", &counted(), true, &mut Remarks::default()),
            "```\ngh pr $1\n```\n"
        );
    }

    #[test]
    fn a_file_is_attached_or_asked_for() {
        let text = "Edit @docs/a.md, as @alice and @types/node want.\n";
        assert_eq!(spelt(text, &counted()), text);
        assert_eq!(spelt(text, &braces()), format!("{text}\nThis is the content of `docs/a.md`:\n@{{docs/a.md}}\n"));
        assert!(
            spelt(text, &Arguments::default())
                .ends_with("\nRead `docs/a.md` before you start: it is a part of this request.\n")
        );
    }
}
