//! Finds one client's `[hooks]` section without loading the client table.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Arc;

use serde_json::Value;
use terret_clients::{Client, ConfigFile, Guest, Home, Hooks, Permissions, Registry};
use terret_model::{RelPath, layers};

use crate::project::Places;

include!(concat!(env!("OUT_DIR"), "/sections.rs"));

#[derive(Default)]
pub struct Dialects {
    /// The ids that have a file in the source, with a registry that holds those files.
    custom: Option<(Vec<String>, Registry)>,
}

impl Dialects {
    pub fn new(places: &Places) -> Self {
        let mut custom = None;
        for entry in fs::read_dir(places.source.join(layers::CLIENTS_FOLDER)).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if let (Some(id), Ok(text)) = (layers::client_id(&name), fs::read_to_string(entry.path())) {
                let (ids, registry): &mut (Vec<String>, Registry) = custom.get_or_insert_default();
                // The runner launches no client, so it need not refuse a file that names a program.
                registry.add_trusted(id, RelPath::of(layers::CLIENTS_FOLDER).join(&name), text);
                ids.push(id.to_owned());
            }
        }
        Self { custom }
    }

    /// Whether the source has a file for that client.
    pub fn corrects(&self, client: &str) -> bool {
        self.custom.as_ref().is_some_and(|(ids, _)| ids.iter().any(|id| id == client))
    }

    pub fn get(&self, client: &str) -> Result<Hooks, String> {
        let own = self.custom.as_ref().filter(|_| self.corrects(client)).map(|(_, registry)| registry.client(client));
        match own {
            Some(Ok(own)) => own.hooks.clone(),
            // A broken correction must not switch the guards off.
            Some(Err(error)) => Some(built_in(client).ok_or_else(|| error.to_string())?),
            None => built_in(client),
        }
        .ok_or_else(|| format!("no client with hooks is called `{client}`"))
    }

    pub fn at_home(&self, client: &str) -> Option<Arc<Client>> {
        let of = |registry: &Registry| registry.for_user(Home::default()).client(client).ok();
        self.custom.as_ref().map_or_else(|| of(&Registry::default()), |(_, registry)| of(registry))
    }

    /// The client that is really running an entry written for `owner`, if it is another one.
    pub fn guest(&self, owner: &str, payload: Option<&Value>, is_set: &dyn Fn(&str) -> bool) -> Option<String> {
        let mut guests: BTreeMap<String, Guest> = serde_json::from_str(GUESTS).ok()?;
        for id in self.custom.iter().flat_map(|(ids, _)| ids) {
            guests.extend(self.get(id).ok().and_then(|hooks| Some((id.clone(), hooks.guest?))));
        }
        let signs = |guest: &Guest| usize::from(guest.variable.is_some()) + usize::from(guest.field.is_some());
        let seen = |guest: &Guest| {
            guest.of.iter().any(|id| id == owner)
                && signs(guest) > 0
                && guest.variable.as_deref().is_none_or(is_set)
                && guest.field.as_ref().is_none_or(|field| payload.is_some_and(|payload| payload.get(field).is_some()))
        };
        guests.into_iter().filter(|(_, guest)| seen(guest)).max_by_key(|(_, guest)| signs(guest)).map(|(id, _)| id)
    }
}

pub fn built_in(client: &str) -> Option<Hooks> {
    type Parts = (Hooks, BTreeMap<String, Vec<String>>, BTreeMap<String, ConfigFile>, Option<Permissions>);
    let (_, text) = SECTIONS.iter().find(|(id, _)| *id == client)?;
    let (mut hooks, tools, files, permissions): Parts = serde_json::from_str(text).ok()?;
    hooks.permissions = permissions;
    hooks.complete(&tools, &files).ok()?;
    Some(hooks)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_runner_and_the_planner_read_the_same_dialects() {
        let registry = Registry::default();
        for id in registry.ids() {
            assert_eq!(built_in(id), registry.client(id).unwrap().hooks, "{id}");
        }
    }
}
