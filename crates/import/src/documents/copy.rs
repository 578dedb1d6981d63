//! One occurrence of a rule, skill, subagent or command, and who reads it.

use terret_clients::{Slot, Surface};
use terret_dialects::parse::Page;
pub(super) use terret_dialects::parse::key;
use terret_dialects::{Credit, SurfaceSlot, Vocabulary};
use terret_model::{File, Format, Kind, RelPath, SKILL_FILE, SOURCE_DIR};

pub(super) const IN_COMMON_FOLDER: &str = "other clients read that folder too";

/// In the order in which they are imported.
pub(crate) const KINDS: [Kind; 4] = [Kind::Rule, Kind::Agent, Kind::Command, Kind::Skill];

/// A surface, with one of the slots that it reads.
#[derive(Clone, Copy)]
pub(super) struct SlotReader<'a> {
    pub target: &'a Surface,
    pub slot: &'a Slot,
    /// Its place among the surface's slots.
    pub rank: usize,
    /// The folder is another client's.
    pub borrowed: bool,
}

impl<'a> SlotReader<'a> {
    pub fn dialect(&self, kind: Kind, vocabulary: &'a Vocabulary) -> SurfaceSlot<'a> {
        SurfaceSlot { target: self.target, slot: self.slot, kind, vocabulary }
    }
}

#[derive(Clone, PartialEq)]
pub(super) enum Origin {
    /// Already in the source.
    Source,
    /// In another tool's source.
    Tool(&'static str),
    /// In what terret made of a source that is gone: a block, or a skill that stood in for it.
    Block,
    /// A client's file or skill folder.
    File,
    /// An element of a list that holds all of a client's items of this kind.
    Element { format: Format, key: Vec<String>, value: serde_json::Value },
    /// An entry of a client's settings, perhaps with its text in another file.
    Entry { format: Format, key: Vec<String>, included: Option<RelPath> },
}

/// One occurrence of an item.
#[derive(Clone)]
pub(super) struct Copy<'a> {
    pub kind: Kind,
    /// With the subfolder that it lies in.
    pub name: String,
    pub origin: Origin,
    /// The real file; of a skill, its `SKILL.md`.
    pub path: RelPath,
    /// The links in clients' folders that lead to it.
    pub links: Vec<RelPath>,
    /// Who reads it, its owners first.
    pub readers: Vec<SlotReader<'a>>,
    pub native: Page,
    pub portable: Page,
    /// A skill's other files.
    pub files: Vec<(RelPath, File)>,
    /// Why the file must stay where it is.
    pub stays: Option<String>,
    pub ignored: bool,
    /// What terret's own comment in it says.
    pub credit: Option<Credit>,
    /// Its body without the lines that another tool wraps its output in, if it has any.
    pub unwrapped: Option<String>,
}

impl Copy<'_> {
    pub fn new(kind: Kind, name: &str, origin: Origin, path: RelPath, page: Page) -> Self {
        let (links, readers, files) = Default::default();
        Self {
            kind,
            name: name.to_owned(),
            origin,
            path,
            links,
            readers,
            native: page.clone(),
            portable: page,
            files,
            stays: None,
            ignored: false,
            credit: None,
            unwrapped: None,
        }
    }

    /// What tells items apart: a subagent has no folder in its name.
    pub fn key(&self) -> String {
        key(self.kind, &self.name)
    }

    /// The source file that terret made it from.
    pub fn made_from(&self) -> Option<&str> {
        self.credit.as_ref().map(|credit| credit.source.as_str())
    }

    pub fn is_native(&self) -> bool {
        matches!(self.origin, Origin::File | Origin::Entry { .. } | Origin::Element { .. })
    }

    /// A skill that is used where it lies, and is never edited.
    pub fn is_in_place(&self) -> bool {
        let outside = self.origin == Origin::Source && !self.path.is_within(SOURCE_DIR);
        self.kind == Kind::Skill && (outside || (self.is_native() && self.stays.is_some()))
    }

    /// What people call it in a report: its file, or a skill's folder.
    pub fn shown(&self) -> RelPath {
        if self.path.name() == SKILL_FILE { self.path.folder() } else { self.path.clone() }
    }
}

/// The copies of one item that say the same. The first sets the pattern.
pub(super) struct Version<'a> {
    pub copies: Vec<Copy<'a>>,
    /// The clients of a variant. The main version has none, and goes to all the others.
    pub clients: Option<Vec<String>>,
}

/// What the search turned up.
#[derive(Default)]
pub(super) struct Finds<'a> {
    pub copies: Vec<Copy<'a>>,
    /// Names under which a client has something that was left in place, which no imported item may displace.
    pub reserved: Vec<(Kind, String, String)>,
}
