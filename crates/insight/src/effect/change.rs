//! One difference for one surface.

use serde::Serialize;
use terret_model::{ItemId, Kind, RelPath, credentials, text};

/// A longer detail is cut.
const DETAIL_LENGTH: usize = 300;

/// In the order in which a reviewer should hear of them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    /// A restriction is gone or weaker, or something is newly granted.
    Loosened,
    /// A program runs that did not.
    Runs,
    Lost,
    /// It is still there, but the client's list has no room left for its description.
    Unlisted,
    /// It is loaded at other times.
    Trigger,
    Changed,
    /// It is loaded more often.
    Repeated,
    Tightened,
    Gained,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Change {
    #[serde(rename = "change")]
    pub kind: ChangeKind,
    #[serde(flatten)]
    pub item: ItemId,
    /// One line without credentials. It may be empty.
    pub detail: String,
    /// The client's file through which it had the item before, or has it now if it is new.
    pub path: RelPath,
}

impl Change {
    pub(super) fn new(kind: ChangeKind, item: &ItemId, path: &RelPath, detail: impl AsRef<str>) -> Self {
        let detail = text::one_line(&credentials::redact(detail.as_ref()), DETAIL_LENGTH);
        let item = ItemId::new(item.kind, credentials::redact(&item.name));
        Self { kind, item, detail, path: path.clone() }
    }

    /// Whether the surface gets less or other than it did, or may do more.
    pub fn is_harm(&self) -> bool {
        match self.kind {
            ChangeKind::Loosened => true,
            // A setting may be no more than the way to an item, which is compared by itself.
            ChangeKind::Lost | ChangeKind::Changed => self.item.kind != Kind::Setting,
            ChangeKind::Unlisted | ChangeKind::Trigger => true,
            ChangeKind::Runs | ChangeKind::Repeated | ChangeKind::Tightened | ChangeKind::Gained => false,
        }
    }
}
