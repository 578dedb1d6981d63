//! Personal servers and rules, and `disable` in the personal layer, where the team's files are tracked.

use serde_json::{Value, json};
use terret_testkit::Sandbox;

use crate::sandbox;

const MINE: &str = "-- .terret/local/mcp.json --\n{\"mcpServers\": {\"mine\": {\"command\": \"mine\"}}}\n";

fn committed() -> Sandbox {
    let sandbox = sandbox(
        "-- .terret/terret.toml --\nversion = 1\nclients = ['claude', 'codex', 'copilot.cli', 'gemini', 'opencode.v1']\n\
         -- AGENTS.md --\nBe brief.\n-- .terret/rules/tabs.md --\nUse tabs.\n\
         -- .terret/rules/sql.md --\n---\nglobs: ['*.sql']\n---\nName each column.\n\
         -- .terret/skills/ship/SKILL.md --\n---\nname: ship\ndescription: Ships\n---\nShip.\n\
         -- .terret/agents/critic.md --\n---\ndescription: Reviews\ntools: Read\n---\nReview.\n\
         -- .terret/mcp.json --\n{\"mcpServers\": {\"team\": {\"command\": \"team\"}}}\n",
    );
    sandbox.git("init -q").ok();
    sandbox.run("sync").ok();
    sandbox.git("add -A").ok();
    sandbox.git("commit -qm first").ok();
    sandbox
}

/// Syncs, and checks that git sees no change and that a second run has nothing to do.
fn sync(sandbox: &Sandbox) -> Value {
    let report = sandbox.run("sync --json").ok().json();
    assert_eq!(sandbox.git("status --porcelain").ok().stdout, "");
    sandbox.run("check").ok();
    report
}

/// For each surface, a field of the item's delivery.
fn each(report: &Value, name: &str, field: &str) -> Value {
    let deliveries = report["deliveries"].as_array().unwrap().iter().filter(|it| it["name"] == name);
    deliveries.map(|it| (it["surface"].as_str().unwrap(), it.pointer(field).cloned().unwrap_or_default())).collect()
}

#[test]
fn a_personal_server_goes_to_each_untracked_place_and_leaves_with_its_source() {
    let sandbox = committed();
    let before = sandbox.files();
    sandbox.add(MINE);
    let places = json!({
        "claude": ".claude/skills/terret-personal/.mcp.json", "copilot.cli": ".github/copilot/terret-personal/.mcp.json",
        "opencode.v1": ".opencode/opencode.jsonc", "codex": null, "gemini": null,
    });
    assert_eq!(each(&sync(&sandbox), "mine", "/paths/0"), places);
    assert_eq!(sandbox.read_json(".claude/skills/terret-personal/.claude-plugin/plugin.json")["name"], "personal");
    assert_eq!(
        sandbox.read_json(".github/copilot/settings.local.json")["enabledPlugins"]["personal@terret-personal"],
        true
    );
    sandbox.run("doctor").never_says("terret-personal");
    sandbox.remove(".terret/local/mcp.json");
    sync(&sandbox);
    let left: Vec<_> =
        sandbox.files().into_iter().filter(|it| !before.contains(it) && !it.starts_with(".terret/")).collect();
    assert_eq!(left, [""; 0]);
}

#[test]
fn a_server_that_a_rule_names_never_gets_other_names_for_its_tools() {
    let sandbox = committed();
    sandbox.add(&format!("{MINE}-- .terret/local/settings.toml --\n[permissions]\ndeny = ['mcp__mine__drop']\n"));
    let forms = each(&sync(&sandbox), "mine", "/form");
    assert_eq!((&forms["claude"], &forms["copilot.cli"]), (&json!("none"), &json!("native")));
}

#[test]
fn a_personal_rule_reaches_every_client() {
    let sandbox = committed();
    sandbox.add("-- .terret/local/rules/mine.md --\nAnswer in Dutch.\n");
    let report = sync(&sandbox);
    let forms = json!({
        "claude": "native", "copilot.cli": "native", "opencode.v1": "native", "codex": "fallback", "gemini": "fallback",
    });
    assert_eq!(each(&report, "mine", "/form"), forms);
    let lost = json!({"claude": null, "copilot.cli": null, "opencode.v1": null, "codex": "lost", "gemini": "lost"});
    assert_eq!(each(&report, "mine", "/problems/0/kind"), lost);
    assert!(sandbox.read(".claude/rules/mine.md").contains("excludeAgent"), "Copilot would load it twice");
    assert_eq!(sandbox.read_json(".opencode/opencode.jsonc")["instructions"], json!([".opencode/rules/mine.md"]));
}

#[test]
fn a_personal_disable_uses_each_clients_switch_and_names_the_clients_without_one() {
    let sandbox = committed();
    sandbox.add("-- .terret/local/terret.toml --\ndisable = ['mcp/team', 'skill/*', 'agent/critic', 'rule/*']\n");
    let report = sync(&sandbox);
    let claude = json!({
        "claudeMdExcludes": ["**/.claude/rules/sql.md"], "skillOverrides": {"ship": "off"},
        "permissions": {"deny": ["Agent(critic)"]}, "disabledMcpjsonServers": ["team"],
    });
    assert_eq!(sandbox.read_json(".claude/settings.local.json"), claude);
    let opencode = sandbox.read_json(".opencode/opencode.jsonc");
    assert_eq!(opencode["permission"]["skill"], json!({"sql": "deny", "ship": "deny"}));
    assert_eq!(opencode["mcp"], json!({"team": {"enabled": false}}));
    let leaks = json!({"claude": null, "copilot.cli": null, "opencode.v1": null, "codex": "leak", "gemini": "leak"});
    assert_eq!(each(&report, "team", "/problems/0/kind"), leaks);
    assert_eq!(each(&report, "tabs", "/problems/0/kind")["claude"], "leak");
    sandbox.write(".terret/local/terret.toml", "");
    sync(&sandbox);
    assert!(!sandbox.exists(".claude/settings.local.json") && !sandbox.exists(".opencode/opencode.jsonc"));
}

#[test]
fn a_personal_disable_lifts_no_restriction() {
    let sandbox = committed();
    sandbox.add("-- .terret/settings.toml --\n[permissions]\ndeny = ['Bash(git push:*)']\n");
    sandbox.run("sync").ok();
    sandbox.add("-- .terret/local/terret.toml --\ndisable = ['permission/*']\n");
    sandbox.run("sync").ok().says("you have disabled it, but it has no personal switch here");
    assert!(sandbox.read(".claude/settings.json").contains("git push"));
}

/// A committed project whose server has its home in Claude Code's file.
fn with_a_server_at_home(clients: &str) -> Sandbox {
    let sandbox = sandbox(&format!(
        "-- .terret/terret.toml --\nversion = 1\nclients = [{clients}]\nshare_native = true\n\
         -- .mcp.json --\n{{\"mcpServers\": {{\"team\": {{\"command\": \"team\"}}}}}}\n"
    ));
    sandbox.git("init -q").ok();
    sandbox.run("sync").ok();
    sandbox.git("add -A").ok();
    sandbox.git("commit -qm first").ok();
    sandbox
}

#[test]
fn a_personal_switch_is_not_taken_for_the_server_by_the_next_sync() {
    let sandbox = with_a_server_at_home("'claude', 'opencode'");
    sandbox.add("-- .terret/local/terret.toml --\ndisable = ['mcp/team']\n");
    sync(&sandbox);
    assert_eq!(each(&sync(&sandbox), "team", "/paths/0")["opencode.v2"], "opencode.json");
    assert_eq!(sandbox.read_json(".opencode/opencode.jsonc")["mcp"], json!({"team": {"enabled": false}}));
}

#[test]
fn an_entry_in_a_personal_file_takes_no_server_from_the_team() {
    let sandbox = with_a_server_at_home("'claude', 'opencode'");
    sandbox.write(".git/info/exclude", "opencode.jsonc\n");
    sandbox.write(".opencode/opencode.jsonc", r#"{"mcp": {"team": {"type": "local", "command": ["mine"]}}}"#);
    sync(&sandbox);
    assert_eq!(sandbox.read_json("opencode.json")["mcp"]["team"]["command"], json!(["team"]));
}

#[test]
fn a_personal_server_that_a_subagents_tracked_file_cannot_deny_is_named() {
    let sandbox = committed();
    sandbox.add(MINE);
    let message = &each(&sync(&sandbox), "critic", "/problems/0/message")["opencode.v1"];
    assert_eq!(message, "the team's file does not keep it from your personal server `mine`");
}

#[test]
fn a_sync_that_stops_at_a_personal_credential_hides_it_from_git() {
    let sandbox = committed();
    let servers = json!({"mcpServers": {"db": {"command": "db", "env": {"DB_PASSWORD": "Xk29fjq0Pz"}}}});
    sandbox.write(".terret/local/mcp.json", servers.to_string());
    sandbox.run("sync --dry-run").exits(2);
    assert!(!sandbox.exists(".terret/local/.gitignore"));
    sandbox.run("sync").exits(2).says("looks like a credential");
    assert_eq!(sandbox.git("status --porcelain").ok().stdout, "");
}

#[test]
fn a_personal_file_that_git_tracks_is_named() {
    let sandbox = committed();
    sandbox.add(MINE);
    sandbox.git("add -A").ok();
    sandbox.run("sync").ok().says("git rm -r --cached .terret/local");
    sandbox.git("rm -r --cached .terret/local").ok();
    sandbox.run("sync").ok().never_says("git tracks");
}

#[test]
fn a_new_personal_item_is_hidden_by_the_file_that_sync_takes_away() {
    let sandbox = committed();
    sandbox.run("new rule mine --local").ok();
    assert_eq!(sandbox.git("status --porcelain").ok().stdout, "");
    sandbox.remove(".terret/local/rules");
    sandbox.run("sync").ok();
    assert!(!sandbox.exists(".terret/local"));
}
