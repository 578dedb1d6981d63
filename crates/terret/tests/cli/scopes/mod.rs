//! The user scope, bindings, and many projects at once.

mod bindings;
mod user;
mod workspace;

use std::collections::BTreeMap;

use serde_json::Value;
use terret_testkit::{Run, Sandbox, snapshot, unpack};

/// A sandbox with these files in its home folder.
fn with_home(archive: &str) -> Sandbox {
    let sandbox = crate::sandbox("");
    unpack(&sandbox.home(), archive);
    sandbox
}

/// The archive of a `terret.toml` in `folder`, for these clients, which are split at spaces.
fn config(folder: &str, clients: &str) -> String {
    format!("-- {folder}/terret.toml --\nversion = 1\nclients = {:?}\n", Vec::from_iter(clients.split_whitespace()))
}

/// The archive of one skill in a source folder.
fn skill(folder: &str, name: &str) -> String {
    format!("-- {folder}/skills/{name}/SKILL.md --\n---\nname: {name}\ndescription: Does {name}\n---\nText.\n")
}

/// The home folder without terret's journal and caches.
fn home_files(sandbox: &Sandbox) -> BTreeMap<String, String> {
    let mut files = snapshot(&sandbox.home());
    files.retain(|path, _| !path.starts_with(".local") && !path.starts_with(".cache"));
    files
}

#[track_caller]
fn home_text(sandbox: &Sandbox, path: &str) -> String {
    std::fs::read_to_string(sandbox.home().join(path))
        .unwrap_or_else(|error| panic!("{path}: {error}; there is {:#?}", home_files(sandbox).keys()))
}

#[track_caller]
fn home_json(sandbox: &Sandbox, path: &str) -> Value {
    serde_json::from_str(&home_text(sandbox, path)).unwrap()
}

fn run_with(sandbox: &Sandbox, variables: &[(&str, &str)], arguments: &str) -> Run {
    let variables = variables.iter().map(|(name, folder)| (name, sandbox.base().join(folder)));
    Run::of(sandbox.command().envs(variables).args(arguments.split_whitespace()), "")
}

/// The archive of a hook that refuses every shell command with its own name.
fn refusing_hook(source: &str, name: &str) -> String {
    let hook = format!("event = \"PreToolUse\"\ncommand = \"echo refused by {name} >&2; exit 2\"");
    format!("-- {source}/hooks/{name}/hook.toml --\n{hook}\n")
}

/// What the runner answers to a shell command in `folder`, given the arguments of the first entry in a hooks file.
fn answer_of(sandbox: &Sandbox, file: &str, folder: &str) -> Run {
    let entry = sandbox.read_json(file)["hooks"]["PreToolUse"][0]["hooks"][0]["command"].take();
    let call = entry.as_str().unwrap().rsplit("terret hook run ").next().unwrap().split(';').next().unwrap();
    let mut command = sandbox.command();
    command.current_dir(sandbox.path(folder)).args(["hook", "run"]).args(call.split(' '));
    Run::of(&mut command, r#"{"tool_name": "Bash", "tool_input": {"command": "git push"}}"#)
}
