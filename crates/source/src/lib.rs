//! `.terret/` and its layers, read into items. Every fault is collected, so that one run shows them all.

mod config;
mod documents;
mod keys;
mod places;
pub mod secrets;
mod servers;
pub mod table;
mod variants;

use std::collections::HashMap;

use terret_clients::Registry;
use terret_model::{
    Code, Diagnostic, Document, Failure, ItemId, LOCAL_DIR, Layer, Meta, RelPath, Result, SOURCE_DIR, Server, Severity,
    limits,
};
use terret_tree::Tree;

pub use config::{Config, GitMode, RuleFallback};
pub use documents::is_litter;

/// A folder in the source layout.
#[derive(Debug, Clone)]
pub struct LayerRoot<'a> {
    pub layer: Layer,
    pub tree: &'a Tree,
    pub folder: RelPath,
}

#[derive(Debug, Clone, Default)]
pub struct Items {
    pub documents: Vec<Document>,
    pub servers: Vec<Server>,
}

impl Items {
    pub fn metas(&self) -> impl Iterator<Item = &Meta> {
        self.documents.iter().map(|item| &item.meta).chain(self.servers.iter().map(|item| &item.meta))
    }

    pub fn retain(&mut self, keep: impl Fn(&Meta) -> bool) {
        self.documents.retain(|item| keep(&item.meta));
        self.servers.retain(|item| keep(&item.meta));
    }

    /// Adds a higher layer, whose items replace those of the same id.
    pub fn overlay(&mut self, above: Self) {
        let replaced: std::collections::HashSet<ItemId> = above.metas().map(|meta| meta.id.clone()).collect();
        self.retain(|meta| !replaced.contains(&meta.id));
        self.documents.extend(above.documents);
        self.servers.extend(above.servers);
    }
}

#[derive(Debug, Clone, Default)]
pub struct Source {
    /// What the whole team gets: the packs and the project.
    pub shared: Items,
    /// What only this checkout gets, on top of that.
    pub personal: Items,
    pub warnings: Vec<Diagnostic>,
}

impl Source {
    /// Every item that this checkout gets.
    pub fn all(&self) -> Items {
        let mut all = self.shared.clone();
        all.overlay(self.personal.clone());
        all
    }
}

/// The built-in clients, with the project's own client files on top.
pub fn registry(tree: &Tree) -> Result<Registry> {
    let mut registry = Registry::default();
    let folder = RelPath::of(SOURCE_DIR).join("clients");
    for (name, _) in tree.list(&folder)? {
        let file = folder.join(&name);
        if let Some(id) = name.strip_suffix(".toml").filter(|id| !id.contains('.'))
            && let Some(text) = tree.read_text(&file)?
        {
            if tree.is_home() { registry.add_trusted(id, file, text) } else { registry.add(id, file, text) }
        }
    }
    Ok(registry)
}

/// Reads the project's layers over `packs`, which are given lowest first.
pub fn load(tree: &Tree, config: &Config, registry: &Registry, packs: &[LayerRoot<'_>]) -> Result<Source> {
    let mut loader = Loader { registry, findings: Vec::new() };
    let own = [(Layer::Project, SOURCE_DIR), (Layer::Local, LOCAL_DIR)].map(|(layer, folder)| LayerRoot {
        layer,
        tree,
        folder: RelPath::of(folder),
    });
    let mut source = Source::default();
    for root in packs.iter().chain(&own) {
        let skill_dirs = if root.layer == Layer::Project { &config.skill_dirs[..] } else { &[] };
        let items = loader.layer(root, skill_dirs);
        if root.layer.is_personal() { &mut source.personal } else { &mut source.shared }.overlay(items);
    }
    places::fill(&mut source, config, &mut loader.findings);
    source.shared.retain(|meta| !config.disables(&meta.id));
    if tree.is_home() {
        // Nothing in the home folder is a team's.
        source.shared.overlay(std::mem::take(&mut source.personal));
    }
    let (errors, warnings): (Vec<_>, Vec<_>) =
        loader.findings.into_iter().partition(|found| found.severity == Severity::Error);
    if !errors.is_empty() {
        return Err(Failure(errors));
    }
    Ok(Source { warnings, ..source })
}

/// Reads one layer by itself, with what was found wrong in it.
pub fn read_layer(root: &LayerRoot<'_>, registry: &Registry) -> (Items, Vec<Diagnostic>) {
    let mut loader = Loader { registry, findings: Vec::new() };
    (loader.layer(root, &[]), loader.findings)
}

/// Reads one rule, skill, subagent or command from its text, as if it lay at `path` in the project's layer.
pub fn parse_document(registry: &Registry, id: ItemId, path: &RelPath, text: &str) -> Result<Document> {
    let mut loader = Loader { registry, findings: Vec::new() };
    let document = loader.parse_document(Layer::Project, id, path, text)?;
    loader.findings.retain(|found| found.severity == Severity::Error);
    if loader.findings.is_empty() { Ok(document) } else { Err(Failure(loader.findings)) }
}

/// Reads one entry of `mcp.json`.
pub fn parse_server(registry: &Registry, name: &str, entry: &serde_json::Value) -> Result<Server> {
    let parsed = table::Parsed::of(RelPath::of(SOURCE_DIR).join("mcp.json"), serde_json::json!({ name: entry }));
    let read = Loader { registry, findings: Vec::new() }.server(&Layer::Project, &parsed.root()?, name)?;
    read.ok_or_else(|| Diagnostic::error(Code::InvalidValue, format!("the server `{name}` is empty")).into())
}

struct Loader<'a> {
    registry: &'a Registry,
    findings: Vec<Diagnostic>,
}

impl Loader<'_> {
    fn layer(&mut self, root: &LayerRoot<'_>, skill_dirs: &[RelPath]) -> Items {
        let mut items = Items::default();
        if self.keep(root.tree.is_folder(&root.folder)) != Some(true) {
            return items;
        }
        items.documents = self.documents(root, skill_dirs);
        self.settle_variants(&mut items.documents);
        items.servers = self.servers(root);
        self.refuse_clashes(&items);
        items
    }

    /// The value, or else `None` with the failure recorded.
    fn keep<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|failure| self.findings.extend(failure.0)).ok()
    }

    /// Names are compared flat and without case, as some clients and file systems do.
    fn refuse_clashes(&mut self, items: &Items) {
        let mut seen: HashMap<_, &Meta> = HashMap::new();
        for meta in items.metas() {
            if let Some(other) = seen.insert((meta.id.kind, meta.id.name.replace('/', "-").to_lowercase()), meta) {
                let message = format!(
                    "this {} ends up with the same name as `{}` in {}",
                    meta.id.kind.noun(),
                    other.id.name,
                    other.path
                );
                self.findings
                    .push(meta.diagnostic(Severity::Error, Code::DuplicateName, message).hint("rename one of the two"));
            }
            if seen.len() > limits::ITEMS {
                let error = meta.diagnostic(Severity::Error, Code::Limit, "a source may have 100,000 items at most");
                return self.findings.push(error.hint("split it into packs, and use only those that you need"));
            }
        }
    }
}
