//! What is known of the homes, beside their items.

use std::collections::{BTreeMap, HashMap, HashSet};

use terret_clients::{Surface, Syntax};
use terret_load::Page;
use terret_model::{ItemId, Meta, Output, RelPath};

use super::held::Held;

#[derive(Debug, Clone, Default)]
pub struct Homes {
    /// The file of each item whose home is a client's. The ledger records these.
    pub paths: BTreeMap<ItemId, RelPath>,
    /// The equal copies that the user had, as they must be to say what their homes say.
    pub followers: Vec<Output>,
    /// For each item whose home is an entry: who has it already.
    pub held: HashMap<ItemId, Held>,
    pub namesakes: Vec<Namesake>,
    /// Each client's instruction file that adds text of its own to a home, with that home.
    pub additions: BTreeMap<RelPath, RelPath>,
    /// The user's files of each rule, skill, subagent and command. A surface that reads one gets no copy.
    pub documents: HashMap<ItemId, Vec<OwnFile>>,
    /// By folder: the client's file that holds its instructions, where no AGENTS.md does.
    pub instructions: BTreeMap<RelPath, Meta>,
    /// The instruction files and review texts that stand for their home in the clients that read them.
    pub texts: HashMap<RelPath, Relation>,
    /// Every file of the team's in a folder of documents, whether it is shared or not. No copy goes there.
    pub taken: HashSet<RelPath>,
    /// The user's files there that git ignores. They change no other copy, and are not overwritten.
    pub ignored: HashSet<RelPath>,
    /// The instruction files, review files and clients' folders in all folders, if they were looked for. The search is slow.
    pub named: Option<Vec<RelPath>>,
    /// The surfaces of `share_from`.
    pub unserved: Vec<Surface>,
    /// Recorded homes that are still there, but that `terret.toml` no longer has read.
    pub unread: Vec<Meta>,
    /// Recorded homes of instructions, each with the AGENTS.md that takes its place and lacks its text.
    pub displaced: Vec<(RelPath, RelPath)>,
}

impl Homes {
    /// The package whose own rule or skill the item is.
    pub fn package_of(&self, item: &ItemId) -> Option<&RelPath> {
        self.documents.get(item)?.iter().find_map(|file| Some(&file.package.as_ref()?.folder))
    }
}

/// A client's own version of an item. It stays that client's, which gets no copy.
#[derive(Debug, Clone)]
pub struct Namesake {
    pub item: ItemId,
    pub client: String,
    pub path: RelPath,
    /// The file that the other clients get the item from.
    pub home: RelPath,
}

/// What one of the user's files is to an item.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    Home,
    Follower,
    Namesake,
}

/// A rule, skill, subagent or command in a client's place, as it is after a sync.
#[derive(Debug, Clone)]
pub struct OwnFile {
    pub relation: Relation,
    /// The real file.
    pub path: RelPath,
    /// Set if it is a package's own.
    pub package: Option<InPackage>,
    /// The client that it is written for.
    pub client: String,
    /// The surfaces of `share_from` that read it.
    pub unserved: Vec<Surface>,
    /// What it is to that client.
    pub item: ItemId,
    /// It is an entry of the client's settings, and no file of its own.
    pub is_declared: bool,
    pub syntax: Syntax,
    pub page: Page,
}

#[derive(Debug, Clone)]
pub struct InPackage {
    pub folder: RelPath,
    /// The slots that hold the file there, by their path from the package.
    pub slots: Vec<RelPath>,
}
