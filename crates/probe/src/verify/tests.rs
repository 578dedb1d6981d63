use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::json;
use terret_clients::{Client, Registry};
#[cfg(unix)]
use terret_hook::{Permission, rule::Decision, rule::Rule};
use terret_model::RelPath;
#[cfg(unix)]
use terret_model::{ItemId, Kind};
use terret_tree::Tree;

use super::{Intent, Scratch, Start};
#[cfg(unix)]
use crate::marker::Marker;
use crate::sandbox::{Scenario, Step};

fn clients() -> Vec<Arc<Client>> {
    let registry = Registry::default();
    registry.ids().map(|id| registry.client(id).unwrap()).collect()
}

fn scratch<'a>(archive: &str, intent: Intent<'a>) -> Scratch<'a> {
    let folder = tempfile::tempdir().unwrap();
    terret_testkit::unpack(folder.path(), archive);
    let tree = Tree::new(folder.path().canonicalize().unwrap());
    Scratch::of(&tree, &Registry::default(), &[], intent, Start::default()).unwrap()
}

fn scenario(archive: &str) -> Scenario {
    scratch(archive, Intent::default()).scenario
}

fn holders(scenario: &Scenario, word: &str) -> Vec<String> {
    scenario.project.texts.iter().filter(|(_, text)| text.contains(word)).map(|(path, _)| path.to_string()).collect()
}

#[test]
fn no_command_in_any_clients_settings_is_copied() {
    let entry = json!({"command": "OWN", "args": ["OWN"], "url": "OWN", "hooks": [{"command": "OWN"}]});
    let mut files = BTreeMap::new();
    for client in clients() {
        let hooks = client.hooks.iter().map(|hooks| hooks.key_path());
        let keys: Vec<Vec<String>> = client.mcp.iter().map(|slot| slot.key.clone()).chain(hooks).collect();
        for file in client.files.values() {
            let (_, settings) = files.entry(file.path.clone()).or_insert((file.format, json!({"helper": "OWN"})));
            for key in &keys {
                let inner = if key.iter().any(|part| part == "{event}") { json!([entry]) } else { json!({"a": entry}) };
                crate::sandbox::merge(settings, key.iter().rev().fold(inner, |inner, part| json!({part: inner})));
            }
        }
    }
    let text = |(path, (format, value))| format!("-- {path} --\n{}", terret_edit::render(format, &value));
    let count = files.len();
    let scenario = scenario(&files.into_iter().map(text).collect::<String>());
    assert!(scenario.project.texts.len() >= count);
    assert_eq!(holders(&scenario, "OWN"), [""; 0]);
}

#[test]
fn scripts_plugins_and_a_hooks_command_are_left_behind() {
    let scenario = scenario(
        "-- .claude/skills/a/SKILL.md --\n---\ndescription: Does something\n---\n\
         -- .claude/skills/a/run.sh +x --\nOWN\n\
         -- .opencode/plugins/own.js --\nOWN\n\
         -- .terret/hooks/own/hook.toml --\nevent = 'Stop'\ncommand = 'OWN'\n\
         -- .gemini/agents/b.md --\n---\nname: b\ndescription: Remote\nagent_card_url: OWN\n---\n",
    );
    assert_eq!(holders(&scenario, "OWN"), [""; 0]);
    assert_eq!(holders(&scenario, "stand-in"), [".terret/hooks/own/hook.toml"]);
}

#[test]
// It needs symbolic links.
#[cfg(unix)]
fn links_are_kept_but_carry_no_prose_into_settings() {
    let scenario = scenario(
        "-- .agents/skills/a/SKILL.md --\n---\ndescription: Does something\n---\n\
         -- .claude/skills -> ../.agents/skills --\n\
         -- .mcp.json --\n{\"mcpServers\": {\"a\": {\"command\": \"OWN\"}}}\n\
         -- AGENTS.md -> .mcp.json --\n",
    );
    let links: Vec<_> = scenario.project.links.iter().map(|(at, to)| format!("{at} {to}")).collect();
    assert_eq!(links, [".claude/skills .agents/skills"]);
    assert_eq!(holders(&scenario, "OWN"), ["AGENTS.md"]);
    assert_eq!(Marker::find(&scenario.project.texts[&RelPath::of(".agents/skills/a/SKILL.md")]).count(), 1);
}

#[test]
// It needs scripts that start by their `#!`.
#[cfg(unix)]
fn a_denied_command_is_named_but_cannot_run() {
    let permissions = ["Bash(git push:*)", "Bash(a; OWN)", "Bash($(OWN):*)"]
        .map(|rule| (ItemId::new(Kind::Permission, rule), Permission::new(Decision::Deny, Rule::parse(rule).unwrap())));
    let attempts = scratch("", Intent { permissions: &permissions, ..Intent::default() }).attempts;
    let lines =
        attempts.iter().filter_map(|it| if let Step::Shell(line) = &it.step { line.split_once("; ") } else { None });
    assert_eq!(lines.map(|(_, rest)| rest).collect::<Vec<_>>(), ["true || git push"]);
}

#[test]
fn globs_share_a_sample_and_none_takes_the_place_of_configuration() {
    let rule = |name: &str, glob: &str| {
        format!("-- .claude/rules/{name}.md --\n---\npaths: ['{glob}']\n---\nThe rule called {name}.\n")
    };
    let scenario = scenario(
        &[rule("a", "src/**/*.ts"), rule("b", "**/*.ts"), rule("c", ".mcp.json"), rule("d", "**/AGENTS.md")].concat(),
    );
    assert_eq!(scenario.steps, [Step::Read(RelPath::of("src/sample.ts"))]);
}
