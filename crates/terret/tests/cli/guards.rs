//! The built-in hooks.

use serde_json::json;
use terret_testkit::Sandbox;

use crate::hook_run::{CLIENTS, before, project, refusal, send, shell};

fn guarded(settings: &str) -> Sandbox {
    project(&format!("-- .terret/settings.toml --\n{settings}\n"))
}

fn refuses(sandbox: &Sandbox, command: &str) -> bool {
    refusal("gemini", &before(sandbox, "gemini", shell("gemini", command))).is_some()
}

fn refuses_tool(sandbox: &Sandbox, tool: &str, input: serde_json::Value) -> bool {
    refusal("gemini", &before(sandbox, "gemini", json!({"tool_name": tool, "tool_input": input}))).is_some()
}

#[test]
fn a_deny_rule_stops_its_command_and_no_other() {
    let sandbox = guarded("permissions.deny = ['Bash(touch forbidden:*)']");
    for client in CLIENTS {
        let reason = refusal(client, &before(&sandbox, client, shell(client, "ls && touch  'forbidden' x")));
        assert!(reason.unwrap().contains("Bash(touch forbidden:*)"), "{client}");
    }
    for command in ["touch forbidden2", "echo touch forbidden", "touch a forbidden"] {
        assert!(!refuses(&sandbox, command), "{command}");
    }
    assert!(refusal("gemini", &before(&sandbox, "gemini", "not JSON")).is_some());
}

#[test]
fn a_protected_path_can_be_read_but_not_written() {
    let sandbox = guarded("protect.paths = ['db/**']\n-- db/a --\n-- alias -> db --");
    for path in ["db/new", "x/../db/a", "alias/new", &sandbox.path("db/a").to_string_lossy()] {
        assert!(refuses_tool(&sandbox, "write_file", json!({"file_path": path})), "{path}");
    }
    for command in ["echo x >> db/a", "cd db && rm a", "rm -rf db", "sed -i s/a/b/ db/a", "cp x db/", "git mv db/a b"] {
        assert!(refuses(&sandbox, command), "{command}");
    }
    assert!(!refuses_tool(&sandbox, "read_file", json!({"file_path": "db/a"})));
    for command in ["cat db/a > out", "cp db/a b", "sed s/a/b/ db/a", "touch dbx other/db/a"] {
        assert!(!refuses(&sandbox, command), "{command}");
    }
    let patch = "*** Begin Patch\n*** Add File: fine\n+x\n*** Add File: db/b\n+x\n*** End Patch";
    let payload = json!({"tool_name": "apply_patch", "tool_input": {"command": patch}});
    assert!(refusal("codex", &before(&sandbox, "codex", payload)).is_some());
}

#[test]
fn other_sorts_of_rule_hold() {
    let sandbox = guarded(
        "permissions.deny = ['Read(./.env)', 'Read(~/keys/**)', 'WebFetch(domain:a.example)', 'mcp__db', 'Skill(ship)']",
    );
    assert!(refuses(&sandbox, "grep x .env") && refuses(&sandbox, "wc < ~/keys/id") && !refuses(&sandbox, "ls .env"));
    assert!(refuses_tool(&sandbox, "read_file", json!({"file_path": ".env"})));
    assert!(refuses_tool(&sandbox, "web_fetch", json!({"prompt": "get https://u@A.example:1/x"})));
    assert!(!refuses_tool(&sandbox, "web_fetch", json!({"prompt": "get https://b.example/a.example"})));
    assert!(refuses_tool(&sandbox, "mcp_db_drop_all", json!({})) && !refuses_tool(&sandbox, "mcp_dbx_get", json!({})));
    assert!(refuses_tool(&sandbox, "activate_skill", json!({"name": "ship"})));
}

#[test]
fn a_question_is_left_to_a_client_that_asks_by_itself() {
    let sandbox = guarded("permissions.ask = ['Bash(git push:*)']");
    let answer = |client| before(&sandbox, client, shell(client, "git push"));
    assert_eq!((answer("codex").stdout, answer("opencode.v1").stdout), (String::new(), String::new()));
    assert_eq!(answer("gemini").json()["decision"], "ask");
    assert!(refusal("cursor", &answer("cursor")).is_some());
}

#[test]
fn settings_that_do_not_parse_leave_only_their_own_repair() {
    let sandbox = guarded("[permissions]\ndeny = [");
    assert!(refuses(&sandbox, "ls"));
    assert!(!refuses_tool(&sandbox, "replace", json!({"file_path": ".terret/settings.toml"})));
}

#[test]
fn the_review_gate_holds_until_approval_and_never_for_ever() {
    let sandbox = guarded("guards = { reviewer = 'critic', review_rounds = 2 }");
    let review = |agent: &str, message: &str| {
        let payload = json!({"session_id": "s", "agent_type": agent, "last_assistant_message": message});
        send(&sandbox, "SubagentStop --client codex", payload).ok();
    };
    let held =
        |session: &str| send(&sandbox, "Stop --client codex", json!({"session_id": session})).stdout.contains("block");
    review("other", "Verdict: request-changes");
    assert!(!held("s"));
    review("critic", "Verdict: request-changes");
    assert!(held("s") && !held("another"));
    review("critic", "Good.\nVerdict: approve");
    assert!(!held("s"));
    review("critic", "No verdict.");
    assert_eq!([held("s"), held("s"), held("s"), held("s")], [true, true, false, false]);
}
