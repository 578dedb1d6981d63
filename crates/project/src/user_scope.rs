//! The clients as they read this machine's home folder.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use terret_clients::{FolderVariables, Home, Registry, Surface};
use terret_load::Reader;
use terret_load::skill_list::{Budget, UsersList};
use terret_model::RelPath;
use terret_source::Config;
use terret_tree::Tree;

use crate::environment::Environment;

#[derive(Debug)]
struct InHomeTree(Environment);

impl FolderVariables for InHomeTree {
    fn folder(&self, variable: &str) -> Option<RelPath> {
        let folder = self.0.folder_in(variable)?;
        self.0.home_tree().ok()?.name_of(&folder)
    }
}

/// `registry` as it reads the home folder, with each client at its account of this number, or else at its first.
pub fn clients(env: &Environment, home: &Tree, registry: &Registry, config: &Config, account: usize) -> Registry {
    let mut accounts = BTreeMap::new();
    for (id, folders) in &config.accounts {
        if let Some(folder) = folders.get(account).or(folders.first()).and_then(|folder| home.name_of(folder)) {
            accounts.insert(id.clone(), folder);
        }
    }
    registry.for_user(Home { variables: Some(Arc::new(InHomeTree(env.clone()))), accounts })
}

/// The home folder and the clients as they read it, unless `project` is that folder or it cannot be read.
pub(crate) fn beside(env: &Environment, project: &Tree) -> Option<(Tree, Registry)> {
    let home = env.home_tree().ok().filter(|home| !project.is_home() && home.root() != project.root())?;
    let registry = clients(env, &home, &terret_source::registry(&home).ok()?, &Config::default(), 0);
    Some((home, registry))
}

/// The most accounts that any client has.
pub fn accounts(config: &Config) -> usize {
    config.accounts.values().map(Vec::len).max().unwrap_or(0).max(1)
}

/// What the home folder adds to each list of skills that has a budget. What cannot be read there adds nothing.
pub(crate) fn skill_lists(env: &Environment, registry: &Registry, targets: &[Surface]) -> HashMap<String, UsersList> {
    let Ok(home) = env.home_tree() else { return HashMap::new() };
    let registry = clients(env, &home, registry, &Config::default(), 0);
    let reader = Reader::sharing(&home, &env.home_settings);
    let read = |target: &Surface| {
        let (budget, at_home) = (Budget::of(target)?, registry.targets(&[&target.id]).ok()?);
        Some((target.id.clone(), UsersList::read(&reader, at_home.first()?, budget)))
    };
    targets.iter().filter_map(read).collect()
}
