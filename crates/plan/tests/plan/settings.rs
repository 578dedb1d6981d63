//! Hook entries and permission rules as a client's data describes them, knowing nothing of the plan.

use serde_json::Value;
use terret_clients::{HookLayout, PermissionLayout, Reply, Surface};
use terret_model::RelPath;
use terret_tree::Tree;

use crate::model::{read, setting};

/// The calls of the runner that the surface's own files make on an event, each with the one hook that it names.
fn calls(tree: &Tree, target: &Surface, event: &str) -> Vec<Call> {
    let Some(hooks) = target.client.hooks.as_ref().filter(|hooks| hooks.event_on(event, &target.id).is_some()) else {
        return Vec::new();
    };
    let mut calls = Vec::new();
    for (path, local) in [(&hooks.path, false), (&hooks.local_path, true)] {
        let path = path.as_ref().map(|path| RelPath::of(&path.as_str().replace("{event}", hooks.native_event(event))));
        let Some(text) = path.and_then(|path| read(tree, &path)) else { continue };
        if matches!(hooks.layout, HookLayout::Groups | HookLayout::Flat | HookLayout::Scripts) {
            // On Windows, a client runs this key's command in place of the other.
            let windows =
                hooks.handler.as_object().into_iter().flatten().find(|(_, value)| *value == "{windows_command}");
            let is_for_windows = |line: &str| windows.is_some_and(|(key, _)| line.contains(&format!("\"{key}\":")));
            // One command may spell its call once for each shell.
            let call = format!("terret hook run {event} ");
            let lines = text.lines().flat_map(|line| line.split("\"command\":"));
            for (_, rest) in lines.filter(|line| !is_for_windows(line)).filter_map(|line| line.split_once(&call)) {
                let name = rest.split(' ').next().filter(|word| !word.starts_with("--"));
                calls.push(Call { name: name.map(str::to_owned), local });
            }
        } else if text.contains(&format!("\"{event}\": {{")) {
            calls.push(Call { name: None, local });
        }
    }
    calls
}

struct Call {
    name: Option<String>,
    /// It is in the client's personal file.
    local: bool,
}

/// How often the surface runs a hook that is for it. A call that names no hook runs those of its own layer, and the
/// team's runs the personal ones too if there is no personal call.
pub fn runs(tree: &Tree, target: &Surface, event: &str, name: &str, personal: bool) -> usize {
    let calls = calls(tree, target, event);
    let count = |local: bool| {
        calls.iter().filter(|call| call.local == local && call.name.as_ref().is_none_or(|own| own == name)).count()
    };
    if personal && count(true) > 0 { count(true) } else { count(false) }
}

/// Whether the surface has an entry of its own for this hook.
pub fn names(tree: &Tree, target: &Surface, event: &str, name: &str) -> bool {
    calls(tree, target, event).iter().any(|call| call.name.as_deref() == Some(name))
}

/// Whether the built-in guards see the surface's tool calls, and can refuse them.
pub fn is_guarded(tree: &Tree, target: &Surface, personal: bool) -> bool {
    let event = target.client.hooks.as_ref().and_then(|hooks| hooks.events.get("PreToolUse"));
    event.is_some_and(|event| event.obeyed_on(Reply::Deny, &target.id))
        && runs(tree, target, "PreToolUse", "terret-guards", personal) > 0
}

/// The portable decisions of the surface's own rules that hold `marker`.
pub fn decisions(tree: &Tree, target: &Surface, marker: &str) -> Vec<String> {
    let Some(rules) = target.client.permissions.as_ref().filter(|rules| target.is_among(&rules.surfaces)) else {
        return Vec::new();
    };
    let mut words = Vec::new();
    for value in rules.file.iter().chain(&rules.local_file).filter_map(|file| setting(tree, target, file, &rules.key)) {
        for (key, inner) in value.as_object().into_iter().flatten() {
            match (rules.layout, inner) {
                (PermissionLayout::Lists, list) if list.to_string().contains(marker) => words.push(key.clone()),
                (PermissionLayout::ToolMap, Value::Object(patterns)) => {
                    let matching = patterns.iter().filter(|(pattern, _)| pattern.contains(marker));
                    words.extend(matching.map(|(_, word)| word.as_str().unwrap().to_owned()));
                }
                _ => {}
            }
        }
    }
    for text in rules.path.iter().chain(&rules.local_path).filter_map(|path| read(tree, path)) {
        let lines = text.lines().filter(|line| line.contains(marker));
        words.extend(lines.map(|line| line.split("decision=\"").nth(1).unwrap().split('"').next().unwrap().to_owned()));
    }
    let portable =
        |word: &String| rules.decisions.iter().find(|(_, native)| *native == word).unwrap().0.as_str().to_owned();
    words.iter().map(portable).collect()
}
