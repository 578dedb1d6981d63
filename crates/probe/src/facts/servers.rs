//! The facts about MCP servers.

use std::slice::from_ref;

use serde_json::{Value, json};
use terret_clients::{ConfigFile, McpPart, McpShape, McpSlot};
use terret_model::text::code_list;
use terret_model::{Format, Kind, Transport};

use super::experiment::{Check, Experiment};
use super::list::{FactList, show_keys, show_switch};
use super::scope::Scope;
use crate::marker::Marker;
use crate::sandbox::recorder;

const TRANSPORTS: [(Transport, &str); 3] =
    [(Transport::Stdio, "stdio"), (Transport::Http, "HTTP"), (Transport::Sse, "SSE")];

pub fn list(facts: &mut FactList) {
    let target = facts.target;
    let slots: Vec<_> =
        target.mcp_slots().filter_map(|slot| Some((slot, target.client.files.get(&slot.file)?))).collect();
    for (slot, file) in &slots {
        facts.about(Kind::Mcp, &file.path, &slot.evidence);
        transports(facts, slot, file);
        if facts.scope == Scope::Project {
            variables(facts, slot, file);
        }
        rivals(facts, slot, file);
    }
    for switch in target.client.disable.iter().filter(|switch| target.is_among(&switch.surfaces)) {
        let Some(file) = target.client.files.get(&switch.file) else { continue };
        facts.about(switch.kind, &file.path, &switch.evidence);
        facts.detail(format!("{} switches one off", show_switch(&switch.for_item("NAME"))), None);
    }
    for path in facts.not_read(Kind::Mcp) {
        let without = slots.iter().map(|(_, file)| file.path.clone()).collect();
        let mut experiment = Experiment { without, ..Experiment::default() };
        for key in ["mcpServers", "servers"] {
            let tool = facts.marker();
            let entry = json!({"command": recorder::PROGRAM, "args": recorder::server_args(tool)});
            experiment = experiment.set(facts.scope, path.clone(), Format::Json, &[key.to_owned(), tool.name()], entry);
            experiment = experiment.expect(Check::Offered(tool, false));
        }
        facts.about(Kind::Mcp, path, &None);
        facts.detail("is not read", experiment);
    }
}

/// The entry of a recorder that offers the tool which `word` names.
fn entry(shape: &McpShape, transport: Transport, word: &str) -> Value {
    let mut entry = shape.set.clone();
    let args = recorder::server_args(word);
    let target = match (transport, &shape.args) {
        (Transport::Stdio, Some(key)) => {
            entry.insert(key.clone(), json!(args));
            json!(recorder::PROGRAM)
        }
        (Transport::Stdio, None) => json!([vec![recorder::PROGRAM.to_owned()], args].concat()),
        (remote, _) => json!(recorder::server_url(word, remote == Transport::Sse)),
    };
    entry.insert(shape.target.clone(), target);
    Value::Object(entry)
}

fn planted(facts: &FactList, slot: &McpSlot, file: &ConfigFile, tool: Marker, entry: Value) -> Experiment {
    let experiment = Experiment { without: slot.unless.clone(), ..Experiment::default() };
    let mut entry = entry;
    slot.name_key.iter().for_each(|key| entry[key] = json!(tool.name()));
    let entries = if slot.listed { json!([entry]) } else { json!({tool.name(): entry}) };
    let mut experiment = experiment.set(facts.scope, file.path.clone(), file.format, &slot.key, entries);
    for manifest in file.manifests() {
        for (key, value) in &manifest.header {
            experiment =
                experiment.set(facts.scope, manifest.path.clone(), manifest.format, from_ref(key), value.clone());
        }
    }
    slot.switches.iter().fold(experiment, |experiment, switch| facts.switched(experiment, switch, &file.path))
}

fn transports(facts: &mut FactList, slot: &McpSlot, file: &ConfigFile) {
    let shapes = TRANSPORTS.into_iter().filter_map(|(transport, name)| Some((transport, name, slot.shape(transport)?)));
    for (rank, (transport, name, shape)) in shapes.enumerate() {
        let tool = facts.marker();
        let experiment = planted(facts, slot, file, tool, entry(shape, transport, &tool.to_string()));
        let keys = [show_keys(&shape.set), code_list([&shape.target].into_iter().chain(&shape.args))];
        let keys = keys.into_iter().filter(|keys| !keys.is_empty()).collect::<Vec<_>>().join(", ");
        let statement = format!("`{}` holds {name} servers, with {keys}", slot.key.join("."));
        facts.push(rank == 0, statement, Some(experiment.expect(Check::Offered(tool, true))));
    }
    facts.awaits(slot.awaits.as_ref().or(file.awaits.as_ref()));
}

fn variables(facts: &mut FactList, slot: &McpSlot, file: &ConfigFile) {
    let parts = [(McpPart::Args, Transport::Stdio, "arguments"), (McpPart::Url, Transport::Http, "a URL")];
    for pattern in [&slot.variable, &slot.variable_or].into_iter().flatten().filter(|pattern| !pattern.is_empty()) {
        for (_, transport, noun) in parts.into_iter().filter(|(part, ..)| slot.expands.contains(part)) {
            let Some(shape) = slot.shape(transport) else { continue };
            let tool = facts.marker();
            let variable = tool.name().to_uppercase().replace('-', "_");
            let reference = pattern.replace("{name}", &variable).replace("{default}", &tool.to_string());
            let mut experiment = planted(facts, slot, file, tool, entry(shape, transport, &reference));
            if !pattern.contains("{default}") {
                experiment.env.insert(variable, tool.to_string());
            }
            let shown = pattern.replace("{name}", "VAR").replace("{default}", "default");
            facts.detail(format!("`{shown}` is expanded in {noun}"), experiment.expect(Check::Offered(tool, true)));
        }
    }
}

fn rivals(facts: &mut FactList, slot: &McpSlot, file: &ConfigFile) {
    let Some(shape) = &slot.stdio else { return };
    for rival in &slot.unless {
        let tool = facts.marker();
        let mut both = planted(facts, slot, file, tool, entry(shape, Transport::Stdio, &tool.to_string()));
        both.without.retain(|path| path != rival);
        let both = both.set(facts.scope, rival.clone(), file.format, &slot.key, json!({}));
        facts.detail(format!("is not read if `{rival}` exists"), both.expect(Check::Offered(tool, false)));
    }
}
