//! What the inspecting commands look at: a terret project with its plan, or any repository as its files lie.

use std::cell::OnceCell;
use std::collections::HashMap;

use terret_apply::{Change, Conflict};
use terret_clients::{Client, Registry, Surface};
use terret_insight::cost::Cost;
use terret_insight::items::LoadedItems;
use terret_load::{LoadedText, When};
use terret_model::{Delivery, Diagnostic, ItemId, Kind, RelPath, Result, SOURCE_DIR, Severity, Trigger};
use terret_probe::Host;
use terret_source::Items;
use terret_tree::Tree;

use crate::client_homes::ClientHomes;
use crate::environment::Environment;
use crate::project::Project;
use crate::{budget, machine, roots, sources, user_scope};

pub struct Inspection {
    /// The files as they are.
    pub tree: Tree,
    pub targets: Vec<Surface>,
    pub loaded: LoadedItems,
    pub managed: Option<Managed>,
    host: Host,
    registry: Registry,
    by_item: OnceCell<HashMap<ItemId, AboutItem>>,
}

pub struct Managed {
    /// Its tree is as `sync --force` would leave it.
    pub project: Project,
    pub items: Items,
    pub changes: Vec<Change>,
    pub conflicts: Vec<Conflict>,
}

#[derive(Default)]
struct AboutItem {
    /// Its file and line in the source.
    source: Option<(RelPath, usize)>,
    trigger: Option<Trigger>,
    /// Positions in the lists of all deliveries and texts.
    deliveries: Vec<usize>,
    texts: Vec<usize>,
}

impl Inspection {
    /// Of the working folder, for these clients or else for all that are in use.
    pub fn of(env: &Environment, clients: &[String]) -> Result<Self> {
        if roots::has_plan(env) {
            return Self::planned(env, Project::find(env, clients)?);
        }
        let tree = env.tree_at(roots::repository(env)?)?;
        let (registry, host) = (sources::registry(env, &tree)?, machine::host_of(env, tree.root())?);
        let targets =
            if clients.is_empty() { machine::in_use(&tree, &registry, &host)? } else { registry.targets(clients)? };
        let mut loaded = LoadedItems::found(&tree, &registry, &targets);
        ClientHomes::new(env, &registry).activate(&tree, &[], &mut loaded.deliveries);
        Ok(Self { tree, targets, loaded, managed: None, host, registry, by_item: OnceCell::new() })
    }

    pub fn planned(env: &Environment, mut project: Project) -> Result<Self> {
        let tree = project.tree.clone();
        let (changes, conflicts) = project.stage_over_conflicts()?;
        let (items, targets, host) =
            (project.source.all(), project.targets.clone(), machine::host_of(env, tree.root())?);
        let loaded = budget::loaded(&project, &items);
        let registry = project.registry.clone();
        let managed = Some(Managed { project, items, changes, conflicts });
        Ok(Self { tree, targets, loaded, managed, host, registry, by_item: OnceCell::new() })
    }

    /// A warning for each file that could not be taken into account.
    pub fn gaps(&self) -> Vec<Diagnostic> {
        self.loaded.faults.iter().map(|fault| fault.clone().with_severity(Severity::Warning)).collect()
    }

    pub fn name(&self) -> String {
        let folder = self.tree.root().file_name().unwrap_or_default().to_string_lossy();
        if self.tree.is_home() { "user scope".into() } else { folder.into_owned() }
    }

    pub fn is_installed(&self, client: &Client) -> bool {
        machine::is_installed(&self.host, client)
    }

    pub fn budget(&self) -> Option<usize> {
        budget::budget(&self.managed.as_ref()?.project)
    }

    pub fn cost(&self, env: &Environment) -> Cost {
        let tree = self.managed.as_ref().map_or(&self.tree, |managed| &managed.project.tree);
        Cost::of(&self.targets, &self.loaded.texts, tree, &user_scope::skill_lists(env, &self.registry, &self.targets))
    }

    /// The file and line where an item of the source is written.
    pub fn source_of(&self, item: &ItemId) -> Option<(RelPath, usize)> {
        if let Some(source) = self.about(item).and_then(|about| about.source.clone()) {
            return Some(source);
        }
        let folder = RelPath::of(if self.tree.is_home() { SOURCE_DIR } else { "" });
        (self.managed.is_some() && item.kind == Kind::Instructions).then(|| (folder.join(&item.name), 1))
    }

    /// The client's file in which people edit the item, if that is not in `.terret/`.
    pub fn home_of(&self, item: &ItemId) -> Option<&RelPath> {
        self.managed.as_ref()?.project.source.homes.paths.get(item)
    }

    /// When a rule is meant to apply.
    pub fn trigger_of(&self, item: &ItemId) -> Option<&Trigger> {
        self.about(item)?.trigger.as_ref().filter(|_| item.kind == Kind::Rule)
    }

    pub fn deliveries_of(&self, item: &ItemId) -> Vec<&Delivery> {
        self.about(item).iter().flat_map(|about| &about.deliveries).map(|at| &self.loaded.deliveries[*at]).collect()
    }

    pub fn texts_of(&self, item: &ItemId) -> Vec<&LoadedText> {
        self.about(item).iter().flat_map(|about| &about.texts).map(|at| &self.loaded.texts[*at]).collect()
    }

    fn about(&self, item: &ItemId) -> Option<&AboutItem> {
        self.by_item.get_or_init(|| self.index()).get(item)
    }

    fn index(&self) -> HashMap<ItemId, AboutItem> {
        let mut index = HashMap::<ItemId, AboutItem>::new();
        if let Some(Managed { items, .. }) = &self.managed {
            for meta in items.metas() {
                index.entry(meta.id.clone()).or_default().source.get_or_insert((meta.path.clone(), meta.line));
            }
            for document in &items.documents {
                index.entry(document.meta.id.clone()).or_default().trigger.get_or_insert(document.trigger());
            }
        }
        for (at, delivery) in self.loaded.deliveries.iter().enumerate() {
            index.entry(delivery.item()).or_default().deliveries.push(at);
        }
        for (at, text) in self.loaded.texts.iter().enumerate() {
            let about = index.entry(text.item.clone()).or_default();
            about.texts.push(at);
            if let When::Globs(globs) = &text.when {
                about.trigger.get_or_insert_with(|| Trigger::Globs(globs.clone()));
            }
        }
        index
    }
}
