//! The clients as they read this machine's home folder.

use std::collections::BTreeMap;
use std::sync::Arc;

use terret_clients::{FolderVariables, Home, Registry};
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

/// The most accounts that any client has.
pub fn accounts(config: &Config) -> usize {
    config.accounts.values().map(Vec::len).max().unwrap_or(0).max(1)
}
