//! Homes that are entries of a client's own files: servers, hooks, restrictions and setup commands.

use serde_json::json;
use terret_testkit::Sandbox;

use crate::hook_run::{before, refusal, send, shell};

const CONFIG: &str = "share_native = true\nclients = ['claude', 'codex', 'copilot', 'cursor', 'gemini', 'opencode']\n";
pub const SERVER: &str = r#"-- .mcp.json --
{"mcpServers": {"db": {"command": "db-server", "args": ["--ro"], "alwaysAllow": ["drop"]}}}
"#;
pub const HOOK: &str = r#"-- .claude/settings.json --
{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "cd tools && ./guard.sh"}]}]}}
-- tools/guard.sh +x --
#!/bin/sh
grep -q '"command":"rm' || exit 0
echo 'not rm' >&2; exit 2
"#;

pub fn sharing(archive: &str) -> Sandbox {
    let sandbox = crate::sandbox(&format!("-- .terret/terret.toml --\n{CONFIG}{archive}"));
    sandbox.run("sync").ok();
    sandbox.run("check").ok();
    sandbox
}

pub fn replace(sandbox: &Sandbox, path: &str, old: &str, new: &str) {
    assert!(sandbox.read(path).contains(old), "{path} lacks {old}");
    sandbox.write(path, sandbox.read(path).replace(old, new));
}

fn refuses(sandbox: &Sandbox, client: &str, command: &str) -> bool {
    refusal(client, &before(sandbox, client, shell(client, command))).is_some()
}

#[test]
fn a_server_reaches_the_others_and_its_home_stays_as_it_is() {
    let sandbox = sharing(SERVER);
    assert_eq!(sandbox.read(".mcp.json"), SERVER.split_once('\n').unwrap().1);
    let copy = json!({"command": "db-server", "args": ["--ro"]});
    assert_eq!(sandbox.read_json(".gemini/settings.json")["mcpServers"]["db"], copy);
    assert!(!sandbox.exists(".vscode/mcp.json") && !sandbox.exists(".github/mcp.json"));

    replace(&sandbox, ".mcp.json", "{\"db\"", "{\"web\": {\"command\": \"web-server\"}, \"db\"");
    sandbox.run("check").exits(1);
    sandbox.run("sync").ok();
    assert!(sandbox.read(".codex/config.toml").contains("web-server"));

    for broken in ["{\"mcpServers\": {", ""] {
        sandbox.write(".mcp.json", broken);
        sandbox.run("sync");
        assert!(sandbox.read(".codex/config.toml").contains("web-server"), "{broken}");
    }
    sandbox.remove(".mcp.json");
    sandbox.run("sync").ok();
    assert!(!sandbox.exists(".codex/config.toml") && !sandbox.exists(".mcp.json"));
}

#[test]
fn a_credential_and_a_server_that_is_switched_off_stay_where_they_are() {
    let token = format!("ghp_{}", "aB3dE6gH9".repeat(4));
    let sandbox = sharing(&format!(
        "-- .codex/config.toml --\n[mcp_servers.hub]\ncommand = 'hub'\nenv.HUB_TOKEN = '{token}'\n\
         [mcp_servers.old]\ncommand = 'old-server'\nenabled = false\n"
    ));
    let copies = json!({"hub": {"command": "hub", "env": {"HUB_TOKEN": "${HUB_TOKEN}"}}});
    assert_eq!(sandbox.read_json(".mcp.json")["mcpServers"], copies);
    assert_eq!(sandbox.snapshot().values().filter(|text| text.contains(&token)).count(), 1);
    sandbox.run("explain mcp/old").ok().says("it is switched off");
}

#[test]
fn an_equal_entry_follows_the_home_and_one_that_differs_does_not() {
    let others = r#"-- .gemini/settings.json --
{"mcpServers": {"db": {"command": "db-server", "args": ["--ro"], "timeout": 5}}}
-- .cursor/mcp.json --
{"mcpServers": {"db": {"command": "other-server"}}}
"#;
    let sandbox = sharing(&format!("{SERVER}{others}"));
    let own = sandbox.read(".cursor/mcp.json");
    replace(&sandbox, ".mcp.json", "--ro", "--rw");
    sandbox.run("sync").ok();
    let follower = json!({"command": "db-server", "args": ["--rw"], "timeout": 5});
    assert_eq!(sandbox.read_json(".gemini/settings.json")["mcpServers"]["db"], follower);
    sandbox.run("clean").ok();
    assert_eq!(sandbox.read_json(".gemini/settings.json")["mcpServers"]["db"], follower);
    sandbox.run("sync").ok();
    sandbox.write(".mcp.json", "{}");
    sandbox.write(".cursor/mcp.json", "{}");
    sandbox.run("sync").ok();
    assert!(!sandbox.read(".gemini/settings.json").contains("db-server") && own.contains("other-server"));
}

#[test]
fn no_file_is_made_that_would_hide_a_clients_own_server() {
    let own = r#"{"mcpServers": {"a": {"command": "a"}, "b": {"command": "b", "timeout": 9000}}}"#;
    let sandbox = sharing(&format!("-- .github/mcp.json --\n{own}\n"));
    assert!(!sandbox.exists(".mcp.json") && sandbox.exists(".cursor/mcp.json"));
    replace(&sandbox, ".github/mcp.json", ", \"timeout\": 9000", "");
    sandbox.run("sync").ok();
    assert_eq!(sandbox.read_json(".mcp.json")["mcpServers"]["b"], json!({"command": "b"}));
    sandbox.run("check").ok();
}

#[test]
fn a_hook_runs_once_in_every_client() {
    let other = "-- .terret/hooks/idle/hook.toml --\nevent = 'PreToolUse'\ncommand = 'true'\nexcept = ['claude']\n";
    let sandbox = sharing(&format!("{HOOK}{other}"));
    assert_eq!(sandbox.read(".claude/settings.json").trim(), HOOK.lines().nth(1).unwrap());
    for client in ["codex", "gemini", "opencode.v1", "opencode.v2"] {
        assert!(refuses(&sandbox, client, "rm x") && !refuses(&sandbox, client, "ls"), "{client}");
    }
    // These run Claude Code's entry themselves.
    assert!(!refuses(&sandbox, "copilot", "rm x") && !refuses(&sandbox, "cursor", "rm x"));
    sandbox.run("hook test guard --command rm").ok().says("not rm");

    sandbox.write(".terret/terret.toml", format!("{CONFIG}[items.'hook/guard']\nexcept = ['codex', 'cursor']\n"));
    sandbox.run("sync").ok();
    assert!(!refuses(&sandbox, "codex", "rm x") && refuses(&sandbox, "gemini", "rm x"));
    sandbox.run("explain hook/guard").ok().says("leak");
}

#[test]
fn a_personal_client_gets_a_hook_with_no_tracked_change() {
    let sandbox =
        crate::sandbox(&format!("-- .terret/terret.toml --\nshare_native = true\nclients = ['claude']\n{HOOK}"));
    sandbox.write(".terret/local/terret.toml", "clients = ['gemini', 'cursor']\n");
    sandbox.run("sync").ok();
    assert!(refuses(&sandbox, "gemini", "rm x") && !sandbox.exists(".cursor/hooks.json"));
    assert!(!sandbox.exists(".terret/runner.json"));
}

#[test]
fn a_client_with_its_own_version_of_a_hook_gets_no_copy() {
    let own = r#"{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "sh .codex/guard.sh"}]}]}}"#;
    let sandbox = sharing(&format!("{HOOK}-- .codex/hooks.json --\n{own}\n"));
    assert_eq!(sandbox.read(".codex/hooks.json").trim(), own);
    assert!(!refuses(&sandbox, "codex", "rm x") && refuses(&sandbox, "gemini", "rm x"));
}

#[test]
fn a_hook_that_would_behave_otherwise_elsewhere_stays() {
    for (file, old, new) in [
        (".claude/settings.json", "\"type\"", "\"if\": \"Bash(rm *)\", \"type\""),
        (".claude/settings.json", "{\"hooks\": {", "{\"disableAllHooks\": true, \"hooks\": {"),
        (".claude/settings.json", "cd tools && ./", "jq .transcript_path; tools/"),
        (".claude/settings.json", "cd tools", "terret check"),
        (".codex/hooks.json", "", ""),
    ] {
        let sandbox = sharing(&HOOK.replace(".claude/settings.json", file).replace(old, new));
        assert!(!sandbox.exists(".gemini") && !sandbox.exists(".terret/runner.json"), "{file} {new}");
    }
}

#[test]
fn restrictions_spread_and_leave_does_not() {
    let claude = r#"{"permissions": {"deny": ["Bash(git push:*)"], "ask": ["Edit"], "allow": ["Bash(ls:*)"]}}"#;
    let opencode = r#"{"permission": {"bash": {"git push *": "ask"}}}"#;
    let sandbox = sharing(&format!("-- .claude/settings.json --\n{claude}\n-- opencode.json --\n{opencode}\n"));
    assert_eq!(
        (sandbox.read(".claude/settings.json").trim(), sandbox.read("opencode.json").trim()),
        (claude, opencode)
    );
    for client in ["codex", "copilot", "cursor", "gemini"] {
        assert!(refuses(&sandbox, client, "git push") && !refuses(&sandbox, client, "git log"), "{client}");
    }
    assert!(!refuses(&sandbox, "opencode.v1", "git push"));
    assert_eq!(sandbox.snapshot().values().filter(|text| text.contains("(ls") || text.contains("\"ls\"")).count(), 1);

    sandbox.write(".codex/rules/own.rules", "prefix_rule(pattern = [\"dd\"], decision = \"forbidden\")\n");
    sandbox.run("sync").ok();
    assert_eq!(sandbox.read_json(".claude/settings.json")["permissions"]["deny"][1], "Bash(dd:*)");
    assert!(!sandbox.read(".codex/rules/terret.rules").contains("\"dd\""));
}

#[test]
fn an_ignore_file_restricts_others_only_when_it_is_named() {
    let sandbox = sharing("-- .cursorignore --\n.env\n-- .env --\nA=1\n");
    assert!(!sandbox.exists(".geminiignore") && !refuses(&sandbox, "codex", "cat .env"));
    sandbox.write(".terret/terret.toml", format!("{CONFIG}[items.'ignore/cursor']\nexcept = ['copilot']\n"));
    sandbox.run("sync").ok();
    assert!(sandbox.read(".geminiignore").contains(".env") && refuses(&sandbox, "codex", "cat .env"));
    assert!(sandbox.read(".cursorignore") == ".env\n" && !refuses(&sandbox, "copilot", "cat .env"));
}

#[test]
fn setup_commands_reach_those_that_have_none() {
    let sandbox = sharing("-- .cursor/worktrees.json --\n{\"setup-worktree\": [\"npm ci\"]}\n");
    assert!(sandbox.read(".codex/environments/environment.toml").contains("npm ci"));
    replace(&sandbox, ".cursor/worktrees.json", "npm ci", "cp $ROOT_WORKTREE_PATH/.env .");
    sandbox.run("sync").ok();
    assert!(!sandbox.exists(".codex/environments/environment.toml"));
}

#[test]
fn at_user_scope_a_program_is_shared_only_when_it_is_named() {
    let sandbox = crate::sandbox("");
    let home = |path: &str| format!("../home/{path}");
    let stop = json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "./done.sh"}]}]}});
    sandbox.write(&home(".claude/settings.json"), stop.to_string());
    sandbox.write(
        &home(".claude.json"),
        r#"{"mcpServers": {"a": {"command": "a-server"}, "b": {"command": "b-server"}}}"#,
    );
    sandbox.add("-- done.sh +x --\n#!/bin/sh\ntouch ran\n");
    let config = "share_native = true\nclients = ['claude', 'codex']\n";
    sandbox.write(&home(".config/terret/terret.toml"), config);
    sandbox.run("sync --user").ok();
    assert!(!sandbox.exists(&home(".codex")));

    sandbox.write(&home(".config/terret/terret.toml"), format!("{config}[items.'mcp/a']\n[items.'hook/done']\n"));
    sandbox.run("sync --user").ok();
    let codex = sandbox.read(&home(".codex/config.toml"));
    assert!(codex.contains("a-server") && !codex.contains("b-server"));
    send(&sandbox, "Stop --client codex --user", "{}").ok();
    assert!(sandbox.exists("ran"));
}

#[test]
fn vs_code_takes_its_own_of_two_servers_of_one_name() {
    let sandbox = sharing("-- .vscode/mcp.json --\n{\"servers\": {\"db\": {\"command\": \"db-server\"}}}\n");
    assert!(sandbox.read(".mcp.json").contains("db-server"));
    let report = sandbox.run("sync --json").ok().json();
    let delivery = crate::policy::delivery(&report, "mcp/db", "copilot.vscode");
    assert_eq!((&delivery["paths"], &delivery["problems"]), (&json!([".vscode/mcp.json"]), &json!([])));
}
