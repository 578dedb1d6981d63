//! Writing a client's own record that the user trusts a folder.

use std::collections::BTreeSet;
use std::path::Path;

use terret_clients::Client;
use terret_model::{Place, Result};
use terret_source::Config;
use terret_tree::Tree;

use crate::environment::Environment;
use crate::user_scope;

/// Stages the record for every account of these clients, and gives the clients that keep one. It is the client's
/// from then on, as if it had asked: no ledger holds it.
pub fn stage(env: &Environment, home: &mut Tree, folder: &Path, clients: &[String]) -> Result<BTreeSet<String>> {
    let registry = terret_source::registry(home)?;
    let (config, mut trusting) = (Config::read(home, &registry, Some(home.root()))?, BTreeSet::new());
    for account in 0..user_scope::accounts(&config) {
        let registry = user_scope::clients(env, home, &registry, &config, account);
        for client in clients.iter().filter_map(|id| registry.client(id.split('.').next()?).ok()) {
            if record(home, folder, &client)? {
                trusting.insert(client.id.clone());
            }
        }
    }
    Ok(trusting)
}

fn record(home: &mut Tree, folder: &Path, client: &Client) -> Result<bool> {
    let Some(switch) = &client.user.trust else { return Ok(false) };
    let Some(file) = client.files.get(&switch.file) else { return Ok(false) };
    let switch = switch.for_path(&folder.to_string_lossy());
    let text = home.read_text(&file.path)?.unwrap_or_default();
    let mut document = terret_edit::Document::open(&file.path, file.format, &text)?;
    match switch.element {
        _ if terret_edit::get(document.value(), &switch.key).is_some_and(|found| switch.is_set_by(found)) => {}
        true => document.add_element(&switch.key, &switch.value, Place::Last)?,
        false => document.set(&switch.key, &switch.value, Place::Last)?,
    }
    home.stage_text(&file.path, document.text()).map(|()| true)
}
