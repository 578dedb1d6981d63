//! A subagent's native tool list as a portable restriction, which is never wider than the list.

use std::collections::BTreeMap;

use serde_json::{Map, Value};
use terret_clients::ToolStyle;
use terret_model::{Front, text};

use crate::SurfaceSlot;
use crate::tools::MCP_PATTERN;

/// The order in which people list them.
const USUAL_ORDER: [&str; 8] = ["Read", "Grep", "Glob", "Edit", "Write", "Bash", "WebFetch", "WebSearch"];

pub(super) fn read(native: &Front, reader: &SurfaceSlot<'_>, front: &mut Front) {
    let slot = reader.slot;
    if native.holds(&slot.readonly) {
        front.set("readonly", true);
    }
    let key = slot.fields.get("tools").map_or("tools", String::as_str);
    // A map of switches is the older form of several clients.
    let maps: Vec<_> = ["tools", key].into_iter().filter_map(|key| native.get(key)?.as_object()).collect();
    if !maps.is_empty() {
        front.take("tools");
        return from_maps(&maps, reader, front);
    }
    let Some(listed) = native.list(key).filter(|listed| {
        !listed
            .iter()
            .any(|name| name == "*" || reader.slot.tool_aliases.get("*").is_some_and(|all| all.contains(name)))
    }) else {
        return;
    };
    match slot.tool_style {
        _ if native.get(key) == slot.defaults.get(key) => {}
        ToolStyle::Portable => native.field(key).into_iter().for_each(|field| front.put(field.renamed("tools"))),
        ToolStyle::List | ToolStyle::String => {
            let mut tools = Vec::new();
            for tool in listed.iter().flat_map(|name| portable_names(name, reader)) {
                if !tools.contains(&tool) {
                    tools.push(tool);
                }
            }
            front.set("tools", tools);
        }
        ToolStyle::None | ToolStyle::DenyMap => {}
    }
}

fn names<'a>(reader: &SurfaceSlot<'a>) -> &'a BTreeMap<String, Vec<String>> {
    if reader.slot.tool_names.is_empty() { &reader.target.client.tools } else { &reader.slot.tool_names }
}

fn built_in<'a>(reader: &SurfaceSlot<'a>) -> Vec<&'a str> {
    let mut tools: Vec<&str> = names(reader).keys().map(String::as_str).filter(|tool| *tool != MCP_PATTERN).collect();
    tools.sort_by_key(|tool| USUAL_ORDER.iter().position(|usual| usual == tool).unwrap_or(usize::MAX));
    tools
}

fn portable_names(name: &str, reader: &SurfaceSlot<'_>) -> Vec<String> {
    let known = |name: &str| -> Vec<String> {
        let answers = |tool: &&str| {
            let lists = [names(reader).get(*tool), reader.slot.tool_aliases.get(*tool)];
            tool.eq_ignore_ascii_case(name) || lists.into_iter().flatten().flatten().any(|own| own == name)
        };
        built_in(reader).into_iter().filter(answers).map(str::to_owned).collect()
    };
    let patterns = names(reader).get(MCP_PATTERN).into_iter().flatten();
    let of_server = patterns
        .flat_map(|pattern| reader.vocabulary.servers.iter().map(move |server| (pattern, server)))
        .find_map(|(pattern, server)| {
            let pattern = pattern.replace("{server}", server);
            let (before, after) = pattern.split_once("{tool}")?;
            let tool = name.strip_prefix(before)?.strip_suffix(after)?;
            Some(if tool == "*" { format!("mcp__{server}") } else { format!("mcp__{server}__{tool}") })
        });
    // `SET/TOOL` names one tool of a set.
    let candidates = [
        known(name),
        of_server.into_iter().collect(),
        name.split_once('/').map(|(_, tool)| known(tool)).unwrap_or_default(),
    ];
    candidates.into_iter().find(|found| !found.is_empty()).unwrap_or_default()
}

/// The last entry that matches decides. One that asks first, or allows only some uses, counts as a denial only if it
/// denies the rest.
fn from_maps(maps: &[&Map<String, Value>], reader: &SurfaceSlot<'_>, front: &mut Front) {
    let denies = |verdict: &Value| *verdict == false || *verdict == "deny" || verdict["*"] == "deny";
    let is_denied = |tool: &str| {
        let native = crate::tools::translate(tool, names(reader));
        let matches = |pattern: &str| {
            pattern.eq_ignore_ascii_case(tool) || native.iter().any(|name| text::wildcard(pattern, name))
        };
        let mut verdicts = maps.iter().copied().flatten().filter(|(pattern, _)| matches(pattern));
        verdicts.next_back().is_some_and(|(_, verdict)| denies(verdict))
    };
    let servers = reader.vocabulary.servers.iter().map(|server| format!("mcp__{server}"));
    let all = built_in(reader).into_iter().map(str::to_owned).chain(servers);
    let (denied, allowed): (Vec<String>, Vec<String>) = all.partition(|tool| is_denied(tool));
    match denied.len() {
        0 => {}
        many if many > allowed.len() => front.set("tools", allowed),
        _ => front.set("disallowedTools", denied),
    }
}
