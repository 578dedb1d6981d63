//! Reads each layer, and puts one on top of the other.

use std::collections::{HashMap, HashSet};
use std::mem::take;

use terret_apply::Ledger;
use terret_clients::Registry;
use terret_model::{
    CONFIG_FILE, Code, Diagnostic, Document, Failure, INSTRUCTIONS_FILE, ItemId, Kind, Layer, Meta, RelPath, Result,
    SOURCE_DIR, Severity, layers, limits, text,
};
use terret_tree::Tree;

use crate::config::Config;
use crate::homes::found::Homes;
use crate::homes::layer::Places;
use crate::items::{Items, Source};
use crate::loader::{LayerRoot, Loader};
use crate::places;
use crate::servers::tool_rules;

/// The built-in clients, with the project's own client files on top.
pub fn registry(tree: &Tree) -> Result<Registry> {
    let mut registry = Registry::default();
    let folder = RelPath::of(SOURCE_DIR).join(layers::CLIENTS_FOLDER);
    for (name, _) in tree.list(&folder)? {
        let file = folder.join(&name);
        if let Some(id) = layers::client_id(&name)
            && let Some(text) = tree.read_text(&file)?
        {
            if tree.is_home() { registry.add_trusted(id, file, text) } else { registry.add(id, file, text) }
        }
    }
    Ok(registry)
}

/// Reads the layers of `.terret/` over `packs`, which are given lowest first.
pub fn load(tree: &Tree, config: &Config, registry: &Registry, packs: &[LayerRoot<'_>]) -> Result<Source> {
    load_layers(tree, config, registry, packs, None)
}

/// The same with the homes in the clients' places, which lie between the two, and with `[items]`.
pub fn load_with_homes(
    tree: &Tree,
    config: &Config,
    registry: &Registry,
    packs: &[LayerRoot<'_>],
    ledger: &Ledger,
) -> Result<Source> {
    load_layers(tree, config, registry, packs, Some(ledger))
}

fn load_layers(
    tree: &Tree,
    config: &Config,
    registry: &Registry,
    packs: &[LayerRoot<'_>],
    ledger: Option<&Ledger>,
) -> Result<Source> {
    let mut loader = Loader::new(registry, &config.disable);
    let own = layers::OWN.map(|(layer, below)| LayerRoot { layer, tree, folder: RelPath::of(SOURCE_DIR).join(below) });
    let (mut source, mut ignored) = (Source::default(), Items::default());
    for root in packs.iter().chain(&own) {
        if root.layer == Layer::Local {
            source.personal.overlay(take(&mut ignored));
        }
        if loader.keep(root.tree.is_folder(&root.folder)) != Some(true) {
            continue;
        }
        let skill_dirs = if root.layer == Layer::Project { &config.skill_dirs[..] } else { &[] };
        let lower = if root.layer.is_personal() { &mut source.personal } else { &mut source.shared };
        let mut items = loader.layer(root, tree, skill_dirs, lower);
        if root.layer == Layer::Project {
            ignored = loader.take_ignored(&mut items, tree);
        }
        let Some(ledger) = ledger.filter(|_| root.layer == Layer::Project) else {
            lower.overlay(items);
            continue;
        };
        let mut homes = Places { tree, config, registry, ledger, own: &items }.layer()?;
        loader.findings.extend(homes.findings);
        lower.overlay(homes.items);
        lower.overlay(items);
        homes.passed_over.extend(ignored.metas().map(|meta| meta.id.clone()));
        ignored.narrow(|meta| loader.set_audience(meta, config));
        lower.narrow(|meta| loader.set_audience(meta, config));
        homes.homes.instructions.values_mut().for_each(|meta| loader.set_audience(meta, config));
        homes.passed_over.extend(config.items.keys().filter(|id| is_agents_file(tree, id)).cloned());
        loader.check_item_tables(lower, &homes.homes, config, &homes.passed_over);
        source.homes = homes.homes;
    }
    let stays = |meta: &Meta| meta.layer.home().is_some() || loader.is_enabled(meta);
    source.shared.documents.retain(|item| stays(&item.meta));
    source.shared.servers.retain(|item| stays(&item.meta));
    places::fill(&mut source, config, tree, &mut loader.findings);
    if tree.is_home() {
        // Nothing in the home folder is a team's. The other kinds stay apart, since the runner reads each layer.
        let (documents, servers) = (take(&mut source.personal.documents), take(&mut source.personal.servers));
        source.shared.overlay(Items { documents, servers, ..Items::default() });
    }
    let (mut errors, warnings): (Vec<_>, Vec<_>) =
        loader.findings.into_iter().partition(|found| found.severity == Severity::Error);
    if errors.is_empty() {
        return Ok(Source { warnings, ..source });
    }
    // No planning follows, which is where a fault in a client's file would show.
    let clients = config.clients.iter().chain(&config.personal_clients);
    for fault in clients.filter_map(|id| registry.targets(&[id]).err()).flat_map(|failure| failure.0) {
        if !errors.contains(&fault) {
            errors.push(fault);
        }
    }
    Err(Failure(errors))
}

/// Whether the item is an AGENTS.md that is there. No layer holds those.
fn is_agents_file(tree: &Tree, id: &ItemId) -> bool {
    let Ok(path) = RelPath::new(&id.name) else { return false };
    let file = if tree.is_home() { RelPath::of(SOURCE_DIR).join(&path) } else { path };
    id.kind == Kind::Instructions && file.name() == INSTRUCTIONS_FILE && tree.is_file(&file) == Ok(true)
}

/// Reads one rule, skill, subagent or command from its text, as if it lay at `path` in the project's layer.
pub fn parse_document(registry: &Registry, id: ItemId, path: &RelPath, text: &str) -> Result<Document> {
    let mut loader = Loader::new(registry, &[]);
    let document = loader.parse_document(Layer::Project, id, path, text)?;
    loader.findings.retain(|found| found.severity == Severity::Error);
    if loader.findings.is_empty() { Ok(document) } else { Err(Failure(loader.findings)) }
}

impl Loader<'_> {
    /// `project` is where the files lie that hooks and reviews name, and `lower` what this layer goes on top of.
    fn layer(&mut self, root: &LayerRoot<'_>, project: &Tree, skill_dirs: &[RelPath], lower: &Items) -> Items {
        if root.layer.pack().is_none() {
            self.check_entries(root);
        }
        let mut documents = self.documents(root, skill_dirs);
        self.settle_variants(&mut documents, project);
        let servers = self.servers(root);
        self.refuse_clashes(
            project,
            documents.iter().map(|item| &item.meta).chain(servers.iter().map(|item| &item.meta)),
        );
        let hooks = self.hooks(root, project);
        let file = self.settings_file(root, &lower.settings);
        let mut file = self.keep(file).unwrap_or_default();
        let filters = servers.iter().filter(|server| self.is_enabled(&server.meta)).flat_map(tool_rules);
        file.permissions.extend(filters.filter(|item| self.is_enabled(&item.meta)));
        let ignores = self.ignore_file(root);
        let reviews = self.reviews(root, project);
        let environment = self.environment(root);
        Items {
            documents,
            servers,
            hooks,
            permissions: file.permissions,
            settings: file.settings,
            guards: file.guards,
            ignores: self.keep(ignores).flatten().into_iter().collect(),
            reviews,
            environment: self.keep(environment).unwrap_or_default(),
        }
    }

    /// Applies `[items]`. A home that `disable` names is for nobody, so that the plan reports who reads it anyway.
    fn set_audience(&self, meta: &mut Meta, config: &Config) {
        if meta.layer.home().is_some() && !self.is_enabled(meta) {
            meta.audience.only = Some(Vec::new());
        } else if let Some(table) = config.items.get(&meta.id) {
            // What must not spread is for its own client only, whatever the table says.
            meta.audience.only = meta.audience.only.take().or_else(|| table.audience.only.clone());
            meta.audience.except.extend(table.audience.except.iter().cloned());
        }
    }

    /// Each table of `[items]` must name an item.
    fn check_item_tables(&mut self, items: &Items, homes: &Homes, config: &Config, passed_over: &HashSet<ItemId>) {
        // A further account lacks the homes of the first.
        if config.items.is_empty()
            || config.account > 0
            || self.findings.iter().any(|found| found.severity == Severity::Error)
        {
            return;
        }
        let metas = items.metas().chain(homes.instructions.values()).chain(&homes.unread);
        let known: HashSet<&ItemId> = metas.map(|meta| &meta.id).chain(passed_over).collect();
        for (id, table) in config.items.iter().filter(|(id, _)| !known.contains(id)) {
            let names: Vec<String> = known.iter().map(ToString::to_string).collect();
            let hint = match text::nearest(&id.to_string(), names.iter().map(String::as_str)) {
                Some(near) => format!("did you mean `{near}`? If the item is gone, remove this table"),
                None => "remove this table".to_owned(),
            };
            let error = Diagnostic::error(Code::UnknownItem, format!("there is no item `{id}`"));
            self.findings.push(error.at(CONFIG_FILE, table.line).hint(hint));
        }
    }

    /// Names are compared flat and without case, as some clients and file systems do.
    fn refuse_clashes<'m>(&mut self, tree: &Tree, metas: impl Iterator<Item = &'m Meta>) {
        let mut seen = HashMap::new();
        for meta in metas {
            if let Some(other) = seen.insert((meta.id.kind, meta.id.name.replace('/', "-").to_lowercase()), meta) {
                let message = format!(
                    "this {} ends up with the same name as `{}` in {}",
                    meta.id.kind.noun(),
                    other.id.name,
                    tree.shown(&other.path)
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
