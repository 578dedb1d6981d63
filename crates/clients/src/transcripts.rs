//! The `[transcripts]` section of a client's file: where its session logs lie and how a use shows in them.
//!
//! A log has one JSON row per line. A field is a dotted path: `*` stands for every element or value, and text that
//! holds JSON is entered like any other value.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use terret_model::{Kind, RelPath};

/// Fields with the text that each must have; `*` in it stands for anything.
pub type Shape = BTreeMap<String, String>;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Transcripts {
    pub evidence: Option<String>,
    /// The folders that hold them, below the home folder.
    pub folders: Vec<RelPath>,
    /// A glob for the logs below each of those.
    pub files: String,
    /// The field with the folder that the session ran in.
    pub folder: Option<String>,
    /// Or a file, in a folder above the log, that holds the path of that folder.
    pub folder_file: Option<String>,
    /// The field with a row's time.
    pub time: String,
    /// Rows in which the model speaks. A long log without one is in a format that is not understood.
    pub turns: Vec<Shape>,
    /// Rows by which a log is known that ended before the model spoke.
    #[serde(default)]
    pub openings: Vec<Shape>,
    pub uses: Vec<UseForm>,
}

/// One way in which the use of an item is recorded.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UseForm {
    pub kind: Kind,
    #[serde(default)]
    pub row: Shape,
    /// The field with the row's calls; `call`, `name` and `id` are then fields of each. Absent: the row is the call.
    pub calls: Option<String>,
    #[serde(default)]
    pub call: Shape,
    /// The field with the item's name.
    pub name: String,
    /// Where the name stands in that field's text, as `{name}`. Absent: the text is the name.
    pub pattern: Option<String>,
    /// A field that is the same wherever the client records this call again.
    pub id: Option<String>,
    /// The name may be absent. Otherwise a call without one shows that the format has changed.
    #[serde(default)]
    pub optional: bool,
}
