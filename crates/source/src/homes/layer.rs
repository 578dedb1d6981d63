//! Reads the homes of every kind into one layer.

use std::collections::{HashMap, HashSet};

use terret_apply::Ledger;
use terret_clients::{Registry, Surface};
use terret_load::Reader;
use terret_model::{Code, Diagnostic, Hint, ItemId, Kind, Meta, RelPath, Result, Severity};
use terret_tree::Tree;

use super::found::Homes;
use super::search::Search;
use crate::config::Config;
use crate::items::Items;

/// What the homes are read from.
#[derive(Clone, Copy)]
pub(crate) struct Places<'a> {
    pub tree: &'a Tree,
    pub config: &'a Config,
    pub registry: &'a Registry,
    pub ledger: &'a Ledger,
    /// The items of `.terret/`.
    pub own: &'a Items,
}

#[derive(Default)]
pub(crate) struct HomeLayer {
    pub items: Items,
    pub homes: Homes,
    pub findings: Vec<Diagnostic>,
    /// The items that this run leaves as they are.
    pub passed_over: HashSet<ItemId>,
}

impl Search<'_> {
    fn items(&mut self) -> Result<Items> {
        let mut items = self.entries()?;
        let instructions = self.instructions()?;
        let servers = self.own.servers.iter().chain(&items.servers).map(|server| server.meta.id.name.clone());
        items.documents = self.documents(instructions, servers.collect())?;
        items.reviews = self.reviews()?;
        Ok(items)
    }
}

impl Places<'_> {
    /// The layer that `share_native` asks for.
    pub fn layer(self) -> Result<HomeLayer> {
        let mut layer = HomeLayer::default();
        if self.config.share_native {
            layer = self.read(&self.config.sharing(self.registry)?)?;
            layer.homes.unserved = self.registry.targets(&self.config.share_from)?;
        }
        layer.homes.unread = self.unread(&layer.homes)?;
        Ok(layer)
    }

    /// The homes in the places of these surfaces.
    pub fn read(self, surfaces: &[Surface]) -> Result<HomeLayer> {
        let Self { tree, config, registry, ledger, own } = self;
        let (reader, homes, findings) = (Reader::new(tree), Homes::default(), Vec::new());
        let (recorded, marked) = (ledger.homes().map(|(_, path)| path).collect(), None);
        let mut search =
            Search { tree, config, registry, ledger, recorded, surfaces, own, reader, marked, homes, findings };
        let mut items = search.items()?;
        let Search { mut homes, mut findings, marked, .. } = search;
        if let Some(path) = marked.filter(|_| ledger.is_empty() && ledger.homes().next().is_none()) {
            findings.push(lost_ledger(tree, &path));
        }

        let own: HashSet<&ItemId> = own.metas().map(|meta| &meta.id).collect();
        items.retain(|meta| !own.contains(&meta.id));
        let mut passed_over = HashSet::new();
        for meta in items.metas().chain(homes.instructions.values()) {
            if self.awaits_a_person(meta)? {
                passed_over.insert(meta.id.clone());
                let message = format!("{} is new, and this run is automatic, so no other client gets it", meta.id);
                let warning = meta.diagnostic(Severity::Warning, Code::NotShared, message);
                findings.push(warning.hint(Hint::command("if you want it shared, run ", "sync", "")));
            } else {
                homes.paths.insert(meta.id.clone(), meta.path.clone());
            }
        }
        items.retain(|meta| !passed_over.contains(&meta.id));
        homes.instructions.retain(|_, meta| !passed_over.contains(&meta.id));
        homes.followers.retain(|output| output.item.as_ref().is_none_or(|item| !passed_over.contains(item)));
        Ok(HomeLayer { items, homes, findings, passed_over })
    }

    /// An automatic run shares no new home that starts a program, or that git does not track: it may be a draft, or an
    /// agent's doing.
    fn awaits_a_person(self, meta: &Meta) -> Result<bool> {
        let is_new = self.config.automatic && self.ledger.home(&meta.id).is_none();
        let is_program = matches!(meta.id.kind, Kind::Mcp | Kind::Hook | Kind::Environment);
        Ok(is_new && (is_program || self.tree.is_home() || !self.tree.is_tracked(&meta.path)?))
    }

    /// The recorded homes that would be read if their clients were chosen and `share_native` set.
    fn unread(self, homes: &Homes) -> Result<Vec<Meta>> {
        let mut missing: HashMap<&ItemId, &RelPath> = HashMap::new();
        for (item, path) in self.ledger.homes() {
            if homes.paths.get(item) != Some(path) && self.tree.is_file(path)? {
                missing.insert(item, path);
            }
        }
        if missing.is_empty() {
            return Ok(Vec::new());
        }
        let every: Vec<&str> = self.registry.ids().collect();
        let HomeLayer { items, homes, .. } = self.read(&self.registry.targets(&every)?)?;
        let Config { share_native, clients, share_from, .. } = self.config;
        let is_chosen = |client: &str| *share_native && clients.iter().chain(share_from).any(|id| id == client);
        let is_unread =
            |meta: &&Meta| missing.get(&meta.id) == Some(&&meta.path) && !meta.layer.home().is_some_and(is_chosen);
        Ok(items.metas().chain(homes.instructions.values()).filter(is_unread).cloned().collect())
    }
}

/// Without the ledger a skill's copy cannot be told from its home.
fn lost_ledger(tree: &Tree, generated: &RelPath) -> Diagnostic {
    let message = "terret generated this, but the ledger that tells copies from homes is gone";
    let hint =
        format!("restore {} from git, or delete the copies", tree.shown(&RelPath::of(terret_apply::LEDGER_FILE)));
    Diagnostic::error(Code::BadLedger, message).file(generated).hint(hint)
}
