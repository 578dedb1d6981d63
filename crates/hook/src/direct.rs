//! Running a script with no runner: for a teammate who has no terret, and for a project that has left it.

use serde_json::{Map, Value, json};
use terret_clients::{HookLayout, Hooks, Matcher};

use crate::hook::{Command, Hook, OnError};
use crate::shell::quote;
use crate::template::fill;
use crate::{entry, event};

const STANDALONE: &str = include_str!("plugins/standalone.js");
/// Where the part of a plugin starts that does not depend on how scripts are run.
const BRIDGE: &str = "/** @type {(text: string) => { type: \"text\"";

/// Shell text that runs a command where and how the runner would. `folder` is shell text for the hook's folder, as
/// seen from the project's root, and `is_own` says which `./` words name a file there.
pub fn command(dialect: &Hooks, command: &Command, folder: &str, is_own: &dyn Fn(&str) -> bool) -> String {
    let root = match &dialect.root_variable {
        Some(variable) => format!("${{{variable}:-.}}"),
        None => "$(git rev-parse --show-toplevel 2>/dev/null || pwd)".into(),
    };
    let text = command.shell_text("\"$TERRET_HOOK_DIR\"", is_own);
    // In a shell of its own, a comment or a slip in the text cannot swallow the rest of the entry.
    let is_simple = matches!(command, Command::Words(_)) || command.plain_words().is_some();
    let text = if is_simple { text } else { format!("sh -c {}", quote(&text)) };
    let roots = if dialect.portable {
        "TERRET_PROJECT_DIR=\"$(pwd)\""
    } else {
        "TERRET_PROJECT_DIR=\"$(pwd)\" CLAUDE_PROJECT_DIR=\"$(pwd)\""
    };
    format!("cd \"{root}\" && export {roots} TERRET_HOOK_DIR={folder} && {text}")
}

/// Whether [`command`] wrote this.
pub fn is_direct(line: &str) -> bool {
    line.contains(" TERRET_HOOK_DIR=")
}

/// The hook's folder, from the project's root, in a line that [`command`] wrote.
pub fn folder_in(line: &str) -> Option<&str> {
    let (folder, _) = line.split_once(" TERRET_HOOK_DIR=")?.1.split_once(" && ")?;
    Some(folder.split_once('/')?.1)
}

fn is_closed(hook: &Hook) -> bool {
    hook.on_error == OnError::Deny && event::is_gate(&hook.event)
}

/// The list element that runs `direct`, with the hook's `x-ID` keys for that client.
pub fn element(dialect: &Hooks, client: &str, name: &str, hook: &Hook, direct: &str) -> Value {
    let values = [("command", json!(entry::with_exit_code(direct, is_closed(hook)))), ("name", json!(name))];
    let unset =
        ["windows_command", "closed", "event", "seconds", "milliseconds", "matcher"].map(|name| (name, Value::Null));
    let mut keys: Map<String, Value> =
        fill(&dialect.handler, &[&values[..], &unset].concat()).as_object().cloned().unwrap_or_default();
    keys.extend(hook.native(client).cloned().unwrap_or_default());
    entry::native_element(dialect, &Hook { timeout: Some(hook.seconds()), ..hook.clone() }, &keys)
}

/// The plugin that runs these hooks, each by its shell text, if the client takes one that can.
pub fn module(dialect: &Hooks, hooks: &[(&Hook, String)], personal: bool, depth: usize) -> Option<String> {
    let usual = entry::module(dialect, &[], depth).filter(|_| dialect.layout == HookLayout::ServerPlugin)?;
    let describe = |(hook, command): &(&Hook, String)| {
        let matcher = entry::spell(dialect, Matcher::Regex, &hook.event, &hook.tools);
        json!({"event": hook.event, "matcher": matcher, "command": command, "seconds": hook.seconds(), "closed": is_closed(hook)})
    };
    let settings = json!({
        "scope": if personal { vec!["local"] } else { vec![] },
        "root": "../".repeat(depth),
        "hooks": hooks.iter().map(describe).collect::<Vec<_>>(),
        "tools": dialect.tools,
        "names": dialect.arguments,
    });
    let (head, _) = STANDALONE.split_once("export {")?;
    Some(head.replacen("SETTINGS", &format!("{settings:#}"), 1) + &usual[usual.find(BRIDGE)?..])
}
