//! The way out of a finding or a problem.

use std::fmt;
use std::ops::Deref;

use serde::{Serialize, Serializer};

/// Text that knows which of its commands act on the scope at hand. All else in it stays as it is.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Hint {
    text: String,
    /// Where a flag would follow each such command.
    command_ends: Vec<usize>,
}

impl Hint {
    /// `before`, then `` `terret WORDS` ``, then `after`.
    pub fn command(before: &str, words: &str, after: &str) -> Self {
        let start = format!("{before}`terret {words}");
        Self { text: format!("{start}`{after}"), command_ends: vec![start.len()] }
    }

    pub fn and(mut self, more: impl Into<Self>) -> Self {
        let more = more.into();
        self.command_ends.extend(more.command_ends.iter().map(|end| self.text.len() + end));
        self.text += &more.text;
        self
    }

    /// With `--user` after each command.
    pub fn at_user_scope(mut self) -> Self {
        while let Some(end) = self.command_ends.pop() {
            self.text.insert_str(end, " --user");
        }
        self
    }
}

impl<T: Into<String>> From<T> for Hint {
    fn from(text: T) -> Self {
        Self { text: text.into(), command_ends: Vec::new() }
    }
}

impl Deref for Hint {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl fmt::Display for Hint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Serialize for Hint {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text)
    }
}
