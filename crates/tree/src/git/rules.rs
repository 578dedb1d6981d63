//! The ignore rules in force in one folder.

use std::cell::LazyCell;
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use terret_model::{RelPath, text};

pub(crate) const IGNORE_FILE: &str = ".gitignore";

/// Whose rules hide a file. Where several do, it is the first of these.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum IgnoredBy {
    /// A `.gitignore` file, so it is hidden in every checkout.
    Repository,
    /// This clone's `info/exclude`.
    Exclude,
    /// The user's file for all repositories.
    Global,
}

#[derive(Debug)]
struct RuleFile {
    by: IgnoredBy,
    /// Where its patterns start from.
    folder: RelPath,
    patterns: Gitignore,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Rules {
    /// From the top of the working tree.
    folder: RelPath,
    /// What hides the folder itself. No `!` line brings back anything below it.
    pub hidden: Option<IgnoredBy>,
    /// A later file overrides an earlier one.
    files: Vec<Arc<RuleFile>>,
    ignores_case: bool,
}

impl Rules {
    pub fn new(ignores_case: bool) -> Self {
        Self { ignores_case, ..Self::default() }
    }

    /// Adds a file of patterns that start from this folder. As in git, a line that cannot be read hides nothing.
    pub fn add(&mut self, by: IgnoredBy, content: &str) {
        if content.is_empty() {
            return;
        }
        let mut builder = GitignoreBuilder::new(".");
        builder.case_insensitive(self.ignores_case).ok();
        for line in text::normalise(content).lines() {
            builder.add_line(None, &with_literal_braces(line)).ok();
        }
        if let Ok(patterns) = builder.build() {
            self.files.push(Arc::new(RuleFile { by, folder: self.folder.clone(), patterns }));
        }
    }

    /// The rules in the subfolder `name`, before its own file is added.
    pub fn enter(&self, name: &str) -> Self {
        Self { folder: self.folder.join(name), hidden: self.hide(name, true), files: self.files.clone(), ..*self }
    }

    /// The same, as if nothing hid the folder itself.
    pub fn opened(self) -> Self {
        Self { hidden: None, ..self }
    }

    /// What hides the entry `name` of this folder.
    pub fn hide(&self, name: &str, is_folder: bool) -> Option<IgnoredBy> {
        let path = LazyCell::new(|| self.folder.join(name));
        let mut own = None;
        for file in self.files.iter().rev() {
            let found = file.patterns.matched(path.below(&file.folder).unwrap_or(name), is_folder);
            if !found.is_none() {
                own = found.is_ignore().then_some(file.by);
                break;
            }
        }
        self.hidden.into_iter().chain(own).min()
    }
}

/// The pattern that matches this path alone. No pattern can hold a line break, so `?` stands for one.
pub fn pattern(path: &RelPath) -> String {
    let mut pattern = String::from("/");
    for c in path.as_str().chars() {
        match c {
            '\n' | '\r' => pattern.push('?'),
            '\\' | '*' | '?' | '[' | ']' | ' ' => pattern.extend(['\\', c]),
            _ => pattern.push(c),
        }
    }
    pattern
}

/// The matcher takes `{a,b}` for a choice, and git does not.
fn with_literal_braces(line: &str) -> String {
    let (mut escaped, mut follows_backslash) = (String::new(), false);
    for letter in line.chars() {
        if matches!(letter, '{' | '}') && !follows_backslash {
            escaped.push('\\');
        }
        escaped.push(letter);
        follows_backslash = letter == '\\' && !follows_backslash;
    }
    escaped
}
