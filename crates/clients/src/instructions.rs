//! An instruction file that a client loads.

use schemars::JsonSchema;
use serde::Deserialize;
use terret_model::RelPath;

use crate::{Cap, Role, Switch};

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct InstructionSlot {
    /// The file, relative to the root or, if `nested`, to any folder.
    pub path: RelPath,
    pub surfaces: Vec<String>,
    pub role: Role,
    pub evidence: Option<String>,
    /// The first release that reads it.
    pub since: Option<String>,
    pub nested: bool,
    /// It is read in subfolders alone, and not at the root.
    pub nested_only: bool,
    /// Started in a subfolder, the client loads no nested file but those above and below that folder.
    pub stays_on_branch: bool,
    /// A nested file is loaded only when the client is started in or below its folder, never on touch.
    pub needs_start: bool,
    /// A condition on nested files, for reports.
    pub nested_note: Option<String>,
    /// `@path` in it is replaced by that file.
    pub imports: bool,
    /// Punctuation after `@path` is not taken for a part of the path.
    pub trims_imports: bool,
    /// Neither is an `#anchor`.
    pub drops_anchors: bool,
    /// An `@word` that leads to no file is replaced by an error message.
    pub garbles_mentions: bool,
    /// A file outside the folder where the client was started is imported only once the user has approved that.
    pub imports_need_approval: bool,
    /// A condition on imports, for reports.
    pub import_note: Option<String>,
    /// Files that switch it off, relative to the same folder as `path`.
    pub unless: Vec<RelPath>,
    /// Those files also switch it off from any folder above.
    pub unless_above: bool,
    /// It is loaded only with this setting.
    pub switch: Option<Switch>,
    /// It is personal by the client's own convention.
    pub local: bool,
    /// A link to a file that is loaded anyway is not loaded again.
    pub links_once: bool,
    /// Neither is a copy with the same bytes, at the root.
    pub copies_once: bool,
    pub caps: Vec<Cap>,
    /// A name in `conditions`.
    pub awaits: Option<String>,
    pub refuses: Refusals,
}

/// What makes the client discard the whole file.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Refusals {
    /// Any of these words inside an HTML comment, in any case.
    pub in_comments: Vec<String>,
    /// A character of no width, or one that changes the direction of the text.
    pub invisible: bool,
}

impl InstructionSlot {
    /// The line by which its file imports `source`. In a subfolder other clients may read that file beside
    /// the source, and an anchor keeps them from following the import.
    pub fn import_line(&self, in_subfolder: bool, file: &RelPath, source: &RelPath) -> String {
        let anchor = if self.drops_anchors && in_subfolder { "#once" } else { "" };
        format!("@{}{anchor}", source.relative_to(&file.folder()))
    }

    /// Each file that would switch it off in `folder`: the folder to look in, and the path from there.
    pub fn rivals(&self, folder: &RelPath) -> impl Iterator<Item = (RelPath, &RelPath)> {
        let folders = std::iter::once(folder.clone()).chain(folder.ancestors().filter(|_| self.unless_above));
        folders.flat_map(|at| self.unless.iter().map(move |file| (at.clone(), file)))
    }
}
