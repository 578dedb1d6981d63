//! The MCP servers that a surface finds.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;
use terret_clients::{McpSlot, Target};
use terret_model::Transport;
use terret_model::text::strings;

use super::{Files, Settings, Survey};

/// One server in one of a surface's files.
#[derive(Debug, Clone)]
pub struct Entry<'a> {
    pub name: String,
    pub target: &'a Target,
    pub slot: &'a McpSlot,
    pub file: Arc<Settings>,
    pub value: Value,
}

impl Entry<'_> {
    pub fn line(&self) -> usize {
        let key: Vec<&str> = self.slot.key.iter().chain([&self.name]).map(String::as_str).collect();
        terret_edit::line_of(self.file.format, &self.file.text, &key).unwrap_or(1)
    }

    pub fn is_off(&self) -> bool {
        self.value["enabled"] == false || self.value["disabled"] == true
    }

    /// The program and its arguments; empty for a remote server.
    pub fn words(&self) -> Vec<&str> {
        let keys = self.slot.stdio.iter().flat_map(|shape| [&shape.target].into_iter().chain(&shape.args));
        keys.flat_map(|key| strings(&self.value[key])).collect()
    }

    /// The transports that the client may take the entry for. Empty if it fits none.
    pub fn transports(&self) -> Vec<Transport> {
        if !self.words().is_empty() {
            return vec![Transport::Stdio];
        }
        let fits = |transport: &Transport| {
            self.slot.shape(*transport).is_some_and(|shape| {
                self.value[&shape.target].is_string() && shape.set.iter().all(|(key, value)| self.value[key] == *value)
            })
        };
        [Transport::Http, Transport::Sse].into_iter().filter(fits).collect()
    }

    /// The variables that it needs and has no default for.
    pub fn variables(&self) -> BTreeSet<&str> {
        // What a stdio entry merely passes on, the server may do without.
        let shapes = [&self.slot.http, &self.slot.sse].into_iter().flatten();
        let keys = shapes.flat_map(|shape| shape.named.iter().chain(&shape.bearer));
        let mut names: BTreeSet<&str> = keys.flat_map(|key| strings(&self.value[key])).collect();
        if let Some((open, close)) = self.slot.variable.as_ref().and_then(|form| form.split_once("{name}")) {
            let starts = strings(&self.value).into_iter().flat_map(|text| text.split(open).skip(1));
            names.extend(starts.filter_map(|rest| Some(rest.split_once(close)?.0)));
        }
        let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        names.retain(|name| is_name(name) && !self.slot.own_variables.iter().any(|own| own == name));
        names
    }
}

impl<'a> Survey<'a> {
    pub(super) fn read_servers(&mut self, files: &Files<'_>, target: &'a Target) {
        for slot in target.mcp_slots().filter(|slot| !slot.unless.iter().any(|path| files.exists(path))) {
            let Some(file) = files.settings(&target.client, &slot.file) else { continue };
            let Some(all) = terret_edit::get(&file.value, &slot.key) else { continue };
            let mapped = all.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value));
            let listed = all.as_array().into_iter().flatten();
            let listed = listed.filter_map(|value| Some((value[slot.name_key.as_ref()?].as_str()?, value)));
            for (name, value) in mapped.chain(listed).filter(|(_, value)| value.is_object()) {
                self.servers.push(Entry {
                    name: name.to_owned(),
                    target,
                    slot,
                    file: file.clone(),
                    value: value.clone(),
                });
            }
        }
    }
}
