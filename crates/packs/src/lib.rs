//! Packs: other people's items, pinned by commit and content, with consent for whatever can run.
//!
//! [`declared`] reads what a `terret.toml` asks for. [`resolve`] fetches and checks it, stages the lock and the
//! trusted scripts, and gives each pack as a layer of the source. Nothing from a pack is ever run here.

mod base;
mod config;
mod consent;
mod fetch;
mod files;
mod git;
mod layout;
mod location;
mod lock;
mod origin;
mod resolve;
mod risk;
mod signature;
mod spec;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::{Map, Value, json};
use terret_model::{Code, Diagnostic, File, ItemId, RelPath, Result, SOURCE_DIR, text};
use terret_tree::{Node, Tree};

pub use base::{Base, Entry, Pages, bases};
pub use consent::Pending;
pub use files::Files;
pub use git::{Cache, short};
pub use layout::Item;
pub use location::subfolder;
pub use lock::Pin;
pub use resolve::{Options, resolve};
pub use signature::{Signed, key_line, sign};
pub use spec::{Declared, Spec, check_name};

/// The source folder that asks for packs, and holds their lock and trusted files.
#[derive(Debug, Clone)]
pub struct Site {
    pub folder: RelPath,
    /// The folder's absolute path, where commands do not start in the tree's root.
    pub absolute: Option<PathBuf>,
}

impl Site {
    pub fn project() -> Self {
        Self { folder: RelPath::of(SOURCE_DIR), absolute: None }
    }

    pub fn config(&self) -> RelPath {
        self.folder.join("terret.toml")
    }

    pub fn lock(&self) -> RelPath {
        self.folder.join("packs.lock")
    }

    /// What this site's `terret.toml` asks for; `None` if packs play no part here.
    pub fn asked(&self, tree: &Tree) -> Result<Option<Vec<Declared>>> {
        let config = self.config();
        match tree.read_text(&config)?.filter(|content| content.contains("packs") || content.contains("kb")) {
            Some(content) => spec::declared(config.as_str(), &content).map(Some),
            None => Ok(tree.is_file(&self.lock())?.then(Vec::new)),
        }
    }

    fn vendor(&self, name: &str) -> RelPath {
        self.folder.join("packs").join(name)
    }

    fn vendor_for_commands(&self, name: &str) -> String {
        let absolute = |folder: &PathBuf| folder.join("packs").join(name).display().to_string();
        self.absolute.as_ref().map_or_else(|| self.vendor(name).to_string(), absolute)
    }
}

#[derive(Debug, Clone)]
pub struct Pack {
    pub name: String,
    pub needed_by: Option<String>,
    pub pin: Pin,
    /// Holds, in memory and in the source layout under `folder`, what the clients may get.
    pub tree: Tree,
    /// Where the trusted files also lie in the project.
    pub folder: RelPath,
    /// Every chosen item as the pack has it now, with or without consent.
    pub items: BTreeMap<ItemId, Item>,
    pub pending: Vec<Pending>,
    /// The files that have consent.
    pub trusted: Files,
    /// What terret had to leave out.
    pub notes: Vec<Diagnostic>,
    /// The folder that it is read from, unless it is a commit.
    pub follows: Option<PathBuf>,
}

/// Lowest layer first: each pack comes after those that it needs.
#[derive(Debug, Clone, Default)]
pub struct Packs {
    pub all: Vec<Pack>,
}

impl Packs {
    pub fn get(&self, name: &str) -> Option<&Pack> {
        self.all.iter().find(|pack| pack.name == name)
    }

    /// What every run should say: what was left out, and what awaits consent.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        self.all.iter().flat_map(|pack| pack.notes.iter().cloned().chain(pack.awaiting())).collect()
    }
}

impl Pack {
    fn awaiting(&self) -> Option<Diagnostic> {
        let name =
            |it: &Pending| format!("{}{}", it.item.id, if it.kept { " (the trusted version stays)" } else { "" });
        let names: Vec<_> = self.pending.iter().map(name).collect();
        let amount = text::count(names.len(), "item");
        let message =
            format!("pack `{}`: {amount} withheld until you consent: {}", self.name, text::some_of(&names, 5));
        let hint = format!("see what would run with `terret trust {}`", self.name);
        (!names.is_empty()).then(|| Diagnostic::warning(Code::PackUntrusted, message).hint(hint))
    }
}

/// The delivered files as a source folder, with the servers gathered in `mcp.json`.
fn layer(folder: &RelPath, delivered: Files) -> Result<Tree> {
    let (mut tree, mut servers) = (origin::memory(), Map::new());
    for (path, file) in delivered {
        match path.below("mcp").and_then(|name| name.strip_suffix(".json")) {
            Some(name) => {
                drop(servers.insert(name.into(), serde_json::from_slice::<Value>(&file.bytes).unwrap_or_default()))
            }
            None => tree.stage(&folder.join(path), Node::File(file))?,
        }
    }
    if !servers.is_empty() {
        let file = File::text(format!("{:#}\n", json!({ "mcpServers": servers })));
        tree.stage(&folder.join("mcp.json"), Node::File(file))?;
    }
    Ok(tree)
}
