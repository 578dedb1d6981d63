//! What is wrong inside the texts that a model reads: hidden characters, credentials, references to nothing.

use std::collections::BTreeSet;

use pulldown_cmark::{Event, Parser, Tag};
use terret_model::{Kind, RelPath, SKILL_FILE, credentials, text};

use super::examination::Examination;
use super::finding::Check;
use super::fix::{Fix, invisible};
use crate::tokens;

/// Folders that the Agent Skills format names, so that a path in one is the skill's own.
const SKILL_FOLDERS: [&str; 2] = ["references/", "assets/"];
const SKILL_DIR: &str = "${CLAUDE_SKILL_DIR}/";
const SCOPE_KEYS: [&str; 3] = ["globs", "paths", "applyTo"];
/// A shorter README costs little, and may recur by chance.
const README_TOKENS: usize = 100;

impl Examination<'_> {
    pub(super) fn check_texts(&self) {
        let imported = self.texts().filter(|text| text.item.kind == Kind::Instructions);
        let instructions: BTreeSet<RelPath> = imported.map(|text| RelPath::of(&text.item.name)).collect();
        let mut paths: BTreeSet<&RelPath> = instructions.iter().chain(self.skill_files()).collect();
        paths.extend(self.documents().map(|(_, document)| &document.path));
        paths.extend(self.source_documents().iter().filter_map(|document| document.location.as_ref()));
        paths.retain(|path| !self.is_generated(path));
        let mut paths: BTreeSet<RelPath> = paths.into_iter().map(|path| self.reader.real(path)).collect();
        for skill in paths.clone().iter().filter(|path| path.name() == SKILL_FILE && !path.folder().is_root()) {
            self.check_references(skill);
            let beside = self.input.tree.walk(&skill.folder()).unwrap_or_default();
            paths.extend(beside.into_iter().map(|(path, _)| path).filter(|path| path.name().ends_with(".md")));
        }
        paths.iter().for_each(|path| self.check_lines(path));
        instructions.iter().for_each(|path| self.check_scope_keys(path));
        self.check_readmes(&instructions);
        let missing = self.loaded.iter().flat_map(|loaded| &loaded.missing_imports);
        for import in missing.filter(|import| import.reference.ends_with(".md")) {
            self.broken(&self.reader.real(&import.from), import.line, &format!("@{}", import.reference));
        }
    }

    fn check_lines(&self, path: &RelPath) {
        let Some(text) = self.reader.text(path) else { return };
        let hidden = invisible(&text);
        if let Some((at, letter)) = hidden.first() {
            let message = format!("{}, from U+{:04X} on", text::count(hidden.len(), "character"), u32::from(*letter));
            let found = Check::InvisibleText.warning(message).at(path, text::line_at(&text, *at));
            let found = found.hint("remove them: they can carry orders that a reviewer does not see");
            self.add(found.fixed_by(Some(Fix::RemoveInvisible(path.clone()))));
        }
        for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| credentials::has_token(line)) {
            // A token that trails off is an illustration.
            let mut cut = line.split(' ').filter(|word| word.contains("...") || word.contains('…'));
            if !cut.any(credentials::has_token) {
                self.secret("this line looks like it holds a token", path, number);
            }
        }
    }

    fn check_scope_keys(&self, path: &RelPath) {
        let (real, text) = (self.reader.real(path), self.reader.text(path).unwrap_or_default());
        let front = terret_dialects::frontmatter::parse(&real, &text).map(|(front, _)| front).unwrap_or_default();
        if let Some(field) = front.0.iter().find(|field| SCOPE_KEYS.contains(&field.key.as_str())) {
            let message = format!("`{}` does not scope an instruction file", field.key);
            let found = Check::IgnoredKey.warning(message).at(real, field.line);
            self.add(found.hint("remove the frontmatter, which reaches the model as text, or make it a rule"));
        }
    }

    /// A tool that joins every Markdown file of its folder also joins the one that explains the folder to people.
    fn check_readmes(&self, instructions: &BTreeSet<RelPath>) {
        let top = self.reader.attempt(self.input.tree.list(&RelPath::root())).unwrap_or_default();
        let hidden = top.iter().filter(|(name, _)| name.starts_with('.') && !self.input.tree.is_home());
        for readme in hidden.map(|(name, _)| RelPath::of(name).join("README.md")) {
            let Some(own) = self.reader.exists(&readme).then(|| self.reader.text(&readme)).flatten() else { continue };
            let size = tokens::estimate(&own);
            if size < README_TOKENS {
                continue;
            }
            for file in instructions.iter().map(|path| self.reader.real(path)).filter(|file| *file != readme) {
                let whole = self.reader.text(&file).unwrap_or_default();
                let Some(at) = whole.find(own.trim()) else { continue };
                let message =
                    format!("holds all of {}, ~{} tokens", self.input.tree.shown(&readme), text::thousands(size));
                let found = Check::PastedReadme.warning(message).at(&file, text::line_at(&whole, at));
                self.add(found.hint("if it is for people, take it out of what this file is generated from"));
            }
        }
    }

    fn check_references(&self, skill: &RelPath) {
        let Some(text) = self.reader.text(skill) else { return };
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
                && !places.any(|path| self.reader.exists(&path))
                && met.insert(reference.to_owned())
            {
                self.broken(skill, text::line_at(&text, span.start), reference);
            }
        }
    }
}
