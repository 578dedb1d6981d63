//! What is wrong inside the texts that a model reads: hidden characters, credentials, references to nothing.

use std::collections::BTreeSet;

use pulldown_cmark::{Event, Parser, Tag};
use terret_model::{Code, Diagnostic, Kind, RelPath, SKILL_FILE, text};
use terret_source::secrets;

use super::{Examination, Fix};
use crate::tokens;

/// Folders that the Agent Skills format names, so that a path in one is the skill's own.
const SKILL_FOLDERS: [&str; 2] = ["references/", "assets/"];
const SKILL_DIR: &str = "${CLAUDE_SKILL_DIR}/";
const SCOPE_KEYS: [&str; 3] = ["globs", "paths", "applyTo"];
/// A shorter README costs little, and may recur by chance.
const README_TOKENS: usize = 100;

impl Examination<'_> {
    pub(super) fn check_texts(&mut self) {
        let imported = self.survey.readings.iter().filter(|reading| reading.item.kind == Kind::Instructions);
        let instructions: BTreeSet<RelPath> = imported.map(|reading| RelPath::of(&reading.item.name)).collect();
        let skills = self.survey.skills.iter().filter(|path| path.name() == SKILL_FILE);
        let source = self.patient.source.iter().flat_map(|(items, _)| &items.documents);
        let mut paths: BTreeSet<RelPath> = (instructions.iter().chain(skills))
            .chain(self.survey.documents.iter().map(|seen| &seen.path))
            .chain(source.filter_map(|document| document.location.as_ref()))
            .filter(|path| !self.is_generated(path))
            .map(|path| self.files.real(path))
            .collect();
        for skill in paths.clone().iter().filter(|path| path.name() == SKILL_FILE && !path.folder().is_root()) {
            self.check_references(skill);
            let beside = self.patient.tree.walk(&skill.folder()).unwrap_or_default();
            paths.extend(beside.into_iter().map(|(path, _)| path).filter(|path| path.name().ends_with(".md")));
        }
        paths.iter().for_each(|path| self.check_lines(path));
        instructions.iter().for_each(|path| self.check_scope_keys(path));
        self.check_readmes(&instructions);
        for (file, line, reference) in &self.survey.broken_imports {
            self.broken(file, *line, &format!("@{reference}"));
        }
    }

    fn check_lines(&mut self, path: &RelPath) {
        let Some(text) = self.files.text(path) else { return };
        let hidden = invisible(&text);
        if let Some((at, letter)) = hidden.first() {
            let message = format!("{}, from U+{:04X} on", text::count(hidden.len(), "character"), u32::from(*letter));
            let found = Diagnostic::warning(Code::InvisibleText, message).at(path, text::line_at(&text, *at));
            self.add(found.hint("remove them: they can carry orders that a reviewer does not see"), None).fix =
                Some(Fix::RemoveInvisible(path.clone()));
        }
        // A token that trails off is an illustration.
        let is_cut = |word: &&str| word.contains("...") || word.contains('…');
        let has_token =
            |line: &str| secrets::has_token(line) && !line.split(' ').filter(is_cut).any(secrets::has_token);
        for (index, _) in text.lines().enumerate().filter(|(_, line)| has_token(line)) {
            let found = Diagnostic::error(Code::Secret, "this line looks like it holds a token").at(path, index + 1);
            self.add(found.hint("revoke it, and refer to a variable instead"), None);
        }
    }

    fn check_scope_keys(&mut self, path: &RelPath) {
        let (real, text) = (self.files.real(path), self.files.text(path).unwrap_or_default());
        let front = terret_dialects::frontmatter::parse(&real, &text).map(|(front, _)| front).unwrap_or_default();
        if let Some(field) = front.0.iter().find(|field| SCOPE_KEYS.contains(&field.key.as_str())) {
            let message = format!("`{}` does not scope an instruction file", field.key);
            let found = Diagnostic::warning(Code::IgnoredKey, message).at(real, field.line);
            self.add(found.hint("remove the frontmatter, which reaches the model as text, or make it a rule"), None);
        }
    }

    /// A tool that joins every Markdown file of its folder also joins the one that explains the folder to people.
    fn check_readmes(&mut self, instructions: &BTreeSet<RelPath>) {
        let top = self.files.keep(self.patient.tree.list(&RelPath::root())).unwrap_or_default();
        let hidden = top.iter().filter(|(name, _)| name.starts_with('.') && !self.patient.tree.is_home());
        for readme in hidden.map(|(name, _)| RelPath::of(name).join("README.md")) {
            let Some(own) = self.files.exists(&readme).then(|| self.files.text(&readme)).flatten() else { continue };
            let size = tokens::estimate(&own);
            if size < README_TOKENS {
                continue;
            }
            for file in instructions.iter().map(|path| self.files.real(path)).filter(|file| *file != readme) {
                let whole = self.files.text(&file).unwrap_or_default();
                let Some(at) = whole.find(own.trim()) else { continue };
                let message = format!("holds all of {readme}, ~{} tokens", text::thousands(size));
                let found = Diagnostic::warning(Code::PastedReadme, message).at(&file, text::line_at(&whole, at));
                self.add(found.hint("if it is for people, take it out of what this file is generated from"), None);
            }
        }
    }

    fn check_references(&mut self, skill: &RelPath) {
        let Some(text) = self.files.text(skill) else { return };
        let mut met = BTreeSet::new();
        for (event, span) in Parser::new(&text).into_offset_iter() {
            let written = match &event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => dest_url,
                Event::Code(code) if SKILL_FOLDERS.iter().chain([&SKILL_DIR]).any(|it| code.starts_with(it)) => code,
                _ => continue,
            };
            let reference = written.trim_start_matches(SKILL_DIR).split('#').next().unwrap_or_default();
            let is_plain = reference.chars().all(|c| c.is_alphanumeric() || "._-/".contains(c));
            let is_file = reference.rsplit('/').next().is_some_and(|name| name.trim_matches('.').contains('.'));
            // People also write paths from the project's root.
            let mut places = [skill.folder(), RelPath::root()].into_iter().filter_map(|from| from.follow(reference));
            let inside = skill.folder().follow(reference).is_some();
            if is_plain
                && is_file
                && inside
                && !places.any(|path| self.files.exists(&path))
                && met.insert(reference.to_owned())
            {
                self.broken(skill, text::line_at(&text, span.start), reference);
            }
        }
    }

    pub(super) fn broken(&mut self, file: &RelPath, line: usize, reference: &str) {
        let found = Diagnostic::warning(Code::BrokenReference, reference).at(file, line);
        self.add(found.hint("restore the files, or remove the references"), None);
    }
}

/// The characters that show nothing and serve no script or emoji, with their offsets.
fn invisible(text: &str) -> Vec<(usize, char)> {
    let is_right_to_left = |letter| matches!(letter, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}');
    let (mut found, mut before, mut flag, bidirectional) = (Vec::new(), '\n', 0, text.contains(is_right_to_left));
    for (at, letter) in text.char_indices() {
        // The flag of a region is a black flag, up to six tags and an end mark.
        flag = if letter == '\u{1f3f4}' { 8 } else { flag.max(1) - 1 };
        let hidden = match letter {
            '\u{feff}' => at > 0,
            '\u{202d}' | '\u{202e}' | '\u{2060}'..='\u{2064}' => true,
            '\u{202a}'..='\u{202c}' | '\u{2066}'..='\u{2069}' => !bidirectional,
            '\u{e0000}'..='\u{e007f}' => flag == 0 || (before != '\u{1f3f4}' && before.is_ascii()),
            '\u{200b}'..='\u{200d}' | '\u{e0100}'..='\u{e01ef}' => before.is_ascii(),
            _ => false,
        };
        if hidden {
            found.push((at, letter));
        } else {
            before = letter;
        }
    }
    found
}

pub(super) fn without_invisible(text: &str) -> String {
    let hidden: BTreeSet<usize> = invisible(text).into_iter().map(|(at, _)| at).collect();
    text.char_indices().filter(|(at, _)| !hidden.contains(at)).map(|(_, letter)| letter).collect()
}
