//! The records of what joins the context when a file is touched. Each item has a file, so that branches merge.

use serde::{Deserialize, Serialize};
use terret_model::{ItemId, RelPath};

use crate::rule::PathPattern;

/// The name of the entries that do nothing else.
pub const TOUCH: &str = "terret-touch";
/// In the source folder, and in its `local/`. A record there takes the place of the team's of that name.
pub const TOUCH_FOLDER: &str = "on-touch";

/// A glob rule or a folder's instructions, for the clients that get the same text.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ScopedText {
    pub name: String,
    pub clients: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub globs: Vec<String>,
    /// Instead of globs: the folder whose instructions it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<RelPath>,
    /// The file that holds the text, and that the model may read by itself: a skill, or an instruction file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<RelPath>,
    /// Instead of a file.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// A client that is started in or below the folder loads the file itself.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unless_started: bool,
    /// So does one that is started above it: the text is for a client that is started in another package.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub off_branch: bool,
    /// The client gets the file through an import, which it does not follow when it is started below the folder.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub above_start: bool,
}

impl ScopedText {
    pub fn is_for(&self, file: &str) -> bool {
        match &self.folder {
            Some(folder) => RelPath::of(file).is_within(folder),
            None => is_in_scope(&self.globs, file),
        }
    }
}

/// One item's file.
#[derive(Debug, Serialize, Deserialize)]
pub struct Record {
    version: u32,
    pub texts: Vec<ScopedText>,
}

impl Record {
    const VERSION: u32 = 1;

    pub fn new(texts: Vec<ScopedText>) -> Self {
        Self { version: Self::VERSION, texts }
    }

    pub fn file_name(item: &ItemId) -> String {
        format!("{}.json", item.to_string().replace('+', "++").replace('/', "+"))
    }

    /// One that is newer or does not parse holds nothing: the skill or the index is still there.
    pub fn parse(text: &str) -> Self {
        let record = serde_json::from_str::<Self>(text.trim_start_matches('\u{feff}')).ok();
        record.filter(|record| record.version <= Self::VERSION).unwrap_or_else(|| Self::new(Vec::new()))
    }
}

/// As in `.gitignore`, the last pattern that matches decides, and one with `!` says no.
pub fn is_in_scope(globs: &[String], file: &str) -> bool {
    let decides = |glob: &String| {
        let (wanted, glob) = glob.strip_prefix('!').map_or((true, glob.as_str()), |rest| (false, rest));
        PathPattern::parse(glob).matches(file).then_some(wanted)
    };
    globs.iter().rev().find_map(decides).unwrap_or(false)
}
