//! Writing a client's own record that the user trusts a folder.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;
use terret_clients::Client;
use terret_model::{Place, Result};
use terret_source::Config;
use terret_tree::Tree;

/// Stages the record for every account of these clients, and gives the clients that keep one. It is the client's
/// from then on, as if it had asked: no ledger holds it.
pub fn stage(home: &mut Tree, folder: &Path, clients: &[String]) -> Result<BTreeSet<String>> {
    let registry = terret_source::registry(home)?;
    let (config, mut trusting) = (Config::read(home, &registry, Some(home.root()))?, BTreeSet::new());
    for account in 0..config.accounts.values().map(Vec::len).max().unwrap_or(0).max(1) {
        let registry = super::home::clients(home, &registry, &config, account);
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
    let fill = |text: &str| text.replace("{path}", &folder.to_string_lossy());
    let key: Vec<String> = switch.key.iter().map(|part| fill(part)).collect();
    let value = switch.value.as_str().map_or(switch.value.clone(), |text| fill(text).into());
    let text = home.read_text(&file.path)?.unwrap_or_default();
    let mut document = terret_edit::Document::open(&file.path, file.format, &text)?;
    let listed = terret_edit::get(document.value(), &key).and_then(Value::as_array);
    match switch.element {
        true if listed.is_some_and(|list| list.contains(&value)) => {}
        true => document.add_element(&key, &value, Place::Last)?,
        false => document.set(&key, &value, Place::Last)?,
    }
    home.stage_text(&file.path, document.text()).map(|()| true)
}
