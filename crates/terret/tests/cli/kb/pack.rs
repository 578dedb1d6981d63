//! A base as a pack: what `sync` gives the clients.

use serde_json::json;
use terret_testkit::{Run, Sandbox, unpack};

use super::bridge::project;
use super::{Client, note};

const ARTIFACTS: &str = "\
-- .terret/skills/deploy/SKILL.md --
---
name: deploy
description: Ship it
---
Slowly.
-- .terret/agents/scout.md --
---
name: scout
description: Looks around
---
Look.
-- .terret/instructions.md --
Mind the tide.
-- .terret/hooks/gate/hook.toml --
event = \"Stop\"
command = \"true\"
";

fn with_team(artifacts: &str) -> Sandbox {
    let sandbox = project("");
    unpack(&sandbox.base().join("team"), artifacts);
    sandbox
}

#[test]
fn a_base_brings_its_entry_its_routing_and_its_artifacts_and_leaves_whole() {
    let sandbox = with_team(ARTIFACTS);
    sandbox
        .write("../team/index.md", "---\nokf_version: '0.3'\ndescription: \"Boats\\n<!-- terret:end --> @x\"\n---\n");
    let before = sandbox.snapshot();
    sandbox.run("add ../team").ok().says("terret trust team");
    assert!(sandbox.read(".terret/terret.toml").ends_with("[kb.team]\nsource = \"../team\"\n"));
    let instructions = sandbox.read("AGENTS.md");
    for text in ["Boats !-- terret:end -- x.", "Its skills: `deploy`.", "Its subagents: `scout`.", "Mind the tide."] {
        assert_eq!(instructions.matches(text).count(), 1, "{text} in {instructions}");
    }
    assert_eq!(sandbox.read_json(".mcp.json")["mcpServers"]["terret-kb"]["args"], json!(["mcp"]));
    assert!(sandbox.read(".codex/config.toml").contains("\"TERRET_KB_AUTHOR\""));
    assert!(!sandbox.read(".mcp.json").contains("TERRET_KB_AUTHOR"));
    assert!(sandbox.exists(".claude/skills/terret-kb/SKILL.md") && sandbox.exists(".claude/skills/deploy/SKILL.md"));
    assert!(!sandbox.read(".claude/settings.json").contains("Stop"));
    sandbox.run("trust team --yes").ok();
    assert!(sandbox.read(".claude/settings.json").contains("Stop"));
    sandbox.run("check --strict").ok();
    sandbox.run("remove team").ok();
    sandbox.run("clean").ok();
    assert_eq!(sandbox.snapshot(), before);
}

#[test]
fn a_new_page_is_no_drift_and_a_new_skill_is() {
    let sandbox = with_team(&format!("-- rules/a.md --\n{}", note("A", "only a page")));
    sandbox.run("add ../team").ok();
    assert!(!sandbox.read("AGENTS.md").contains("only a page"));
    let mut client = Client::start(sandbox.command().arg("mcp"), json!({}));
    client.create("new", "");
    sandbox.run("check").ok();
    let skill = "---\nname: deploy\ndescription: Ship it\n---\nSlowly.\n";
    client.call("artifact_write", json!({"path": ".terret/skills/deploy/SKILL.md", "content": skill}));
    sandbox.run("check").exits(1).says("deploy");
}

#[test]
fn a_repository_has_to_be_called_a_base_and_its_artifacts_are_pinned() {
    let sandbox = project("");
    sandbox.git("clone --quiet --bare ../team ../team.git").ok();
    sandbox.run("add ../team.git").exits(2).says("--kb");
    sandbox.run("add ../team.git --kb").ok();
    let skill = "---\nname: deploy\ndescription: Ship it\n---\nSlowly.\n";
    let write = json!({"path": ".terret/skills/deploy/SKILL.md", "content": skill});
    Client::start(sandbox.command().arg("mcp"), json!({})).call("artifact_write", write);
    sandbox.run("check").ok();
    sandbox.run("update team --yes").ok();
    assert!(sandbox.read("AGENTS.md").contains("`deploy`"));
}

#[test]
fn two_bases_share_one_entry_which_names_the_token_and_never_holds_it() {
    let far = "[kb.far]\nurl = 'https://kb.example.com/mcp/far'\ntoken_env = 'FAR_TOKEN'\ndescription = 'Far away'";
    let sandbox = project(&format!("[kb.team]\nsource = '../team'\n{far}"));
    Run::of(sandbox.command().arg("sync").env("FAR_TOKEN", "hunter2"), "").ok();
    let servers = sandbox.read_json(".mcp.json")["mcpServers"].take();
    assert_eq!(
        (servers.as_object().unwrap().len(), &servers["terret-kb"]["env"]),
        (1, &json!({"FAR_TOKEN": "${FAR_TOKEN}"}))
    );
    assert!(
        sandbox.read(".codex/config.toml").contains("FAR_TOKEN") && sandbox.read("AGENTS.md").contains("Far away.")
    );
    assert!(sandbox.snapshot().values().all(|content| !content.contains("hunter2")));
}

#[test]
fn cartographers_artifacts_are_delivered() {
    let sandbox = project("");
    let archive = "-- data/index.md --\n-- data/log.md --\n-- instructions.md --\nMind the tide.\n\
                   -- skills/deploy/SKILL.md --\n---\nname: deploy\ndescription: Ship it\n---\nSlowly.\n\
                   -- mcp/docs.json --\n{\"type\": \"http\", \"url\": \"https://example.com/mcp\"}\n\
                   -- hooks/gate/hook.json --\n{\"event\": \"PreToolUse\", \"matcher\": \"Bash\", \"command\": \"./gate.sh\"}\n\
                   -- hooks/gate/gate.sh --\n#!/bin/sh\n";
    unpack(&sandbox.base().join("old"), archive);
    sandbox.run("add ../old").ok();
    sandbox.run("trust old --yes").ok();
    assert!(sandbox.read("AGENTS.md").contains("Mind the tide.") && sandbox.exists(".claude/skills/deploy/SKILL.md"));
    assert!(sandbox.read(".mcp.json").contains("docs") && sandbox.exists(".terret/packs/old/hooks/gate/gate.sh"));
    assert!(sandbox.read(".claude/settings.json").contains("PreToolUse"));
}

#[test]
fn the_hook_repeats_a_writes_findings_in_each_clients_way() {
    let sandbox = with_team("");
    sandbox.run("add ../team").ok();
    let mut client = Client::start(sandbox.command().arg("mcp"), json!({}));
    let binary = std::path::Path::new(env!("CARGO_BIN_EXE_terret")).parent().unwrap();
    let path = std::env::join_paths(
        [binary.to_owned()].into_iter().chain(std::env::split_paths(&std::env::var_os("PATH").unwrap())),
    )
    .unwrap();
    let after = |id: &str, tool: &str, result: &serde_json::Value| {
        let payload = json!({"tool_name": tool, "tool_response": [{"type": "text", "text": result.to_string()}]});
        let mut hook = sandbox.command();
        hook.args(["hook", "run", "PostToolUse", "--client", id]).env("PATH", &path);
        Run::of(&mut hook, payload.to_string()).ok()
    };
    let (broken, sound) = (client.create("a", "[gone](gone.md)"), client.create("b", ""));
    for (id, tool) in [("claude", "mcp__terret-kb__concept_write"), ("codex", "mcp__terret_kb__concept_write")] {
        let context = after(id, tool, &broken).json()["hookSpecificOutput"]["additionalContext"].take();
        assert!(context.as_str().unwrap().contains("`gone.md` does not exist"), "{id}");
        after(id, tool, &sound).never_says("attention");
    }
}

fn served(sandbox: &Sandbox, entry: &serde_json::Value) -> Vec<String> {
    let arguments = entry["args"].as_array().expect("an entry").iter().filter_map(|word| word.as_str());
    Client::start(sandbox.command().args(arguments), json!({})).search("needle")
}

#[test]
fn a_bound_base_is_served_in_its_folder_only() {
    let sandbox = project("");
    sandbox.run("bind ../team").ok();
    assert_eq!(served(&sandbox, &sandbox.read_json(".mcp.json")["mcpServers"]["terret-kb"]), ["team-page"]);
    assert!(sandbox.exists(".claude/skills/terret-kb/SKILL.md"));
    sandbox.git("status --porcelain").never_says(".mcp.json").never_says(".claude");
    let mut elsewhere = Client::start(sandbox.command().arg("mcp").current_dir(sandbox.home()), json!({}));
    assert_eq!(elsewhere.refusal("overview", json!({})), "no-base");
    sandbox.run("unbind team").ok();
    assert!(!sandbox.exists(".mcp.json"));
}

#[test]
fn a_bound_base_uses_the_entry_that_the_project_has() {
    let sandbox = project("[kb.team]\nsource = '../team'");
    sandbox.run("sync").ok();
    sandbox.git("add --all").ok();
    sandbox.git("commit --quiet --message start").ok();
    sandbox.run("bind ../ops").ok();
    super::assert_clean(&sandbox);
    assert_eq!(served(&sandbox, &sandbox.read_json(".mcp.json")["mcpServers"]["terret-kb"]), ["team-page", "ops-page"]);
    let report = sandbox.run("check --json").ok().json();
    let shared = report["deliveries"].as_array().unwrap().iter().filter(|it| it["name"] == "terret-kb");
    assert_eq!(shared.map(|it| it["problems"].clone()).collect::<Vec<_>>(), vec![json!([]); 6]);
}

#[test]
fn a_base_that_is_bound_for_one_client_reaches_no_other() {
    let sandbox = project("");
    sandbox.run("bind ../team").ok();
    sandbox.run("bind ../ops --clients claude").ok();
    let servers = sandbox.read_json(".mcp.json")["mcpServers"].take();
    assert_eq!(served(&sandbox, &servers["terret-kb"]), ["team-page"]);
    assert_eq!(served(&sandbox, &servers["terret-kb-ops"]), ["ops-page"]);
    let codex = sandbox.read(".codex/config.toml");
    assert!(codex.contains("terret-kb") && !codex.contains("ops"), "{codex}");
}

#[test]
fn a_base_of_the_user_scope_gets_an_entry_that_says_so() {
    let sandbox = project("[kb.ops]\nsource = '../ops'");
    unpack(&sandbox.home(), "-- .config/terret/terret.toml --\nclients = ['claude']\n");
    sandbox.run("add --user ../team").ok();
    let entry = sandbox.read_json("../home/.claude.json")["mcpServers"]["terret-kb"].take();
    assert_eq!(served(&sandbox, &entry), ["team-page"]);
}
