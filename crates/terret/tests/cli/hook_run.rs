//! The runner: payloads in, answers out, and what becomes of a hook that fails.

use std::time::Duration;

use serde_json::{Value, json};
use terret_testkit::{Run, Sandbox};

const CONFIG: &str =
    "-- .terret/terret.toml --\nclients = ['claude', 'codex', 'copilot', 'cursor', 'gemini', 'opencode']\n";
pub const CLIENTS: [&str; 7] = ["claude", "codex", "copilot", "cursor", "gemini", "opencode.v1", "opencode.v2"];

pub fn project(archive: &str) -> Sandbox {
    crate::sandbox(&format!("{CONFIG}{archive}"))
}

fn with_script(keys: &str, script: &str) -> Sandbox {
    project(&format!(
        "-- .terret/hooks/h/hook.toml --\nevent = 'PreToolUse'\ncommand = './run.sh'\n{keys}\n\
         -- .terret/hooks/h/run.sh +x --\n#!/bin/sh\n{script}\n"
    ))
}

/// A shell call, as that client sends it.
pub fn shell(client: &str, command: &str) -> Value {
    let input = json!({"command": command});
    match client {
        "gemini" => json!({"session_id": "s", "tool_name": "run_shell_command", "tool_input": input}),
        "cursor" => json!({"conversation_id": "s", "cursor_version": "9", "tool_name": "Shell", "tool_input": input}),
        "copilot" => json!({"session_id": "s", "timestamp": "t", "tool_name": "Bash", "tool_input": input}),
        "opencode.v1" => json!({"input": {"tool": "bash", "sessionID": "s"}, "output": {"args": input}}),
        "opencode.v2" => json!({"tool": "shell", "sessionID": "s", "input": input}),
        _ => json!({"session_id": "s", "tool_name": "Bash", "tool_input": input}),
    }
}

pub fn send(sandbox: &Sandbox, arguments: &str, payload: impl ToString) -> Run {
    Run::of(sandbox.command().args(["hook", "run"]).args(arguments.split(' ')), payload.to_string())
}

pub fn before(sandbox: &Sandbox, client: &str, payload: impl ToString) -> Run {
    send(sandbox, &format!("PreToolUse --client {client}"), payload)
}

/// The reason, if that client would take the response for a refusal.
#[track_caller]
pub fn refusal(client: &str, run: &Run) -> Option<String> {
    if client == "claude" && run.code == Some(2) {
        return Some(run.stderr.trim().to_owned());
    }
    assert_eq!(run.code, Some(0), "{run:?}");
    let json = if run.stdout.starts_with('{') { run.json() } else { Value::Null };
    let (decision, reason) = match client {
        "claude" | "codex" => {
            ("/hookSpecificOutput/permissionDecision", "/hookSpecificOutput/permissionDecisionReason")
        }
        "copilot" => ("/permissionDecision", "/permissionDecisionReason"),
        "cursor" => ("/permission", "/agent_message"),
        "gemini" => ("/decision", "/reason"),
        _ => return json["deny"].as_str().map(str::to_owned),
    };
    json.pointer(reason)?.as_str().filter(|_| json.pointer(decision) == Some(&json!("deny"))).map(str::to_owned)
}

#[test]
fn one_script_refuses_in_every_clients_terms() {
    let sandbox = with_script("tools = ['Bash']", "grep -q '\"command\":\"rm' || exit 0; echo 'no \"rm\"' >&2; exit 2");
    for client in CLIENTS {
        let refused = before(&sandbox, client, shell(client, "rm x"));
        assert_eq!(refusal(client, &refused).as_deref(), Some("no \"rm\""), "{client}");
        let no_objection = if client == "cursor" { "{}\n" } else { "" };
        assert_eq!(before(&sandbox, client, shell(client, "ls")).ok().stdout, no_objection, "{client}");
    }
}

#[test]
fn a_script_runs_in_the_root_and_a_payload_reaches_no_shell() {
    let sandbox = project(
        "-- .terret/hooks/h/hook.toml --\nevent = 'PreToolUse'\ncommand = 'sh \"./my script\" ./data > seen'\n\
         -- .terret/hooks/h/my script --\ncat \"$1\"; echo \"$TERRET_PROJECT_DIR|$CLAUDE_PROJECT_DIR\"; cat\n\
         -- .terret/hooks/h/data --\nbeside\n-- sub/file --\n",
    );
    let mut command = sandbox.command();
    command.current_dir(sandbox.path("sub")).args(["hook", "run", "PreToolUse", "--client", "codex"]);
    Run::of(&mut command, shell("codex", "'; touch a; $(touch b) \"").to_string()).ok();
    assert!(sandbox.read("seen").starts_with(&format!("beside\n{0}|{0}\n{{", sandbox.root().display())));
    assert_eq!(sandbox.files(), ["seen", "sub/file"]);
}

#[test]
fn the_clients_own_project_folder_beats_a_cd() {
    let sandbox = with_script("", "exit 2");
    let mut command = sandbox.command();
    command.current_dir(sandbox.home()).env("CLAUDE_PROJECT_DIR", sandbox.root());
    Run::of(command.args(["hook", "run", "PreToolUse", "h", "--client", "claude"]), "{}").exits(2);
}

#[test]
fn files_patches_and_servers_get_their_portable_names() {
    let sandbox = with_script("tools = ['Write', 'mcp__my-db']", "cat > seen");
    let seen = |client, payload: Value| {
        before(&sandbox, client, payload).ok();
        let seen = sandbox.read_json("seen");
        sandbox.remove("seen");
        seen
    };
    let written = seen(
        "copilot",
        json!({"sessionId": "s", "toolName": "create", "toolArgs": r#"{"path": "x/../a", "file_text": "t"}"#}),
    );
    assert_eq!(written["tool_input"], json!({"file_path": sandbox.path("a"), "content": "t"}));
    let patch =
        "*** Begin Patch\n*** Update File: a\n*** Move to: b\n+*** Add File: no\n*** Delete File: c\n*** End Patch";
    let patched = seen("codex", json!({"tool_name": "apply_patch", "tool_input": {"command": patch}}));
    assert_eq!(patched["terret"]["paths"], json!(["a", "b", "c"].map(|name| sandbox.path(name))));
    for (client, name) in [("codex", "mcp__my_db__a_b"), ("copilot", "my-db-a_b"), ("gemini", "mcp_my-db_a_b")] {
        let call = seen(client, json!({"tool_name": name, "tool_input": {"path": "p"}}));
        assert_eq!((&call["tool_name"], &call["tool_input"]), (&json!("mcp__my-db__a_b"), &json!({"path": "p"})));
    }
    before(&sandbox, "codex", shell("codex", patch)).ok();
    assert!(!sandbox.exists("seen"));
}

#[test]
fn a_hook_runs_for_each_file_of_a_patch_and_the_strictest_answer_wins() {
    let script = r#"call=$(cat); printf '%s\n' "$call" >> seen
        case $call in
            *'"new_string":"bad'*) echo no >&2; exit 2;;
            *'"new_string":"good'*) echo '{"decision": "approve"}';;
        esac"#;
    let send_patch = |sandbox: &Sandbox, event: &str, second: &str| {
        let patch = format!("*** Begin Patch\n*** Add File: a\n+good\n*** Update File: b\n@@\n-old\n+{second}\n");
        let payload = json!({"tool_name": "apply_patch", "tool_input": {"command": patch}});
        send(sandbox, &format!("{event} --client codex"), payload)
    };
    let sandbox = with_script("tools = ['Edit']", script);
    assert_eq!(refusal("codex", &send_patch(&sandbox, "PreToolUse", "bad")).as_deref(), Some("no"));
    let seen: Vec<Value> = sandbox.read("seen").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let argument = |name: &str| seen.iter().map(|call| call["tool_input"][name].clone()).collect::<Value>();
    assert_eq!(argument("file_path"), json!([sandbox.path("a"), sandbox.path("b")]));
    assert_eq!((argument("content"), argument("old_string")), (json!(["good\n", null]), json!(["", "old\n"])));

    sandbox.write(".terret/hooks/h/hook.toml", "event = 'PermissionRequest'\ncommand = './run.sh'");
    send_patch(&sandbox, "PermissionRequest", "good").says("allow");
    send_patch(&sandbox, "PermissionRequest", "other").never_says("allow");

    let once = with_script("each_file = false", script);
    assert_eq!(refusal("codex", &send_patch(&once, "PreToolUse", "bad")), None);
    assert_eq!(once.read("seen").lines().count(), 1);
}

#[test]
fn changed_input_goes_back_under_native_names() {
    let sandbox =
        with_script("", r#"echo '{"hookSpecificOutput": {"updatedInput": {"file_path": "/b", "content": "c"}}}'"#);
    let payload = json!({"input": {"tool": "write"}, "output": {"args": {"filePath": "/a", "content": "c"}}});
    assert_eq!(before(&sandbox, "opencode.v1", payload).json(), json!({"input": {"filePath": "/b", "content": "c"}}));
}

#[test]
fn a_question_that_cannot_be_put_is_a_refusal() {
    let sandbox = with_script("", r#"echo '{"hookSpecificOutput": {"permissionDecision": "ask"}}'"#);
    assert_eq!(before(&sandbox, "gemini", "{}").json()["decision"], "ask");
    assert!(refusal("codex", &before(&sandbox, "codex", "{}")).unwrap().contains("approval"));
}

#[test]
fn the_strictest_of_several_hooks_wins_and_all_layers_count() {
    let hook = |folder: &str, command: &str| {
        format!("-- .terret/{folder}/hook.toml --\nevent = 'PreToolUse'\ncommand = '''{command}'''\n")
    };
    let sandbox = project(
        &[
            hook("hooks/a", r#"echo '{"decision": "approve"}' "#),
            hook("hooks/b", "echo replaced >&2; exit 2"),
            hook("local/hooks/b", "echo personal >&2; exit 2"),
            hook("hooks/c", "echo shared >&2; exit 2"),
            hook("hooks/off", "echo disabled >&2; exit 2"),
            hook("packs/p/hooks/d", "echo unlisted >&2; exit 2"),
        ]
        .concat(),
    );
    sandbox.write(".terret/terret.toml", "clients = ['codex']\ndisable = ['hook/of*']");
    assert_eq!(refusal("codex", &before(&sandbox, "codex", "{}")).unwrap(), "personal\n\nshared");
}

#[test]
fn every_fault_follows_on_error() {
    let faults =
        ["exit 1", "no-such-program", "kill -9 $$", "yes", "yes >&2", "echo '{\"a'", "printf '\\377'", "echo garbage"];
    for (script, payload) in
        faults.map(|script| (script, "{}")).into_iter().chain([("true", "nonsense"), ("true", "[]")])
    {
        for (on_error, refused) in [("allow", false), ("deny", true)] {
            let sandbox = with_script(&format!("on_error = '{on_error}'"), script);
            for client in ["claude", "copilot", "gemini"] {
                let run = before(&sandbox, client, payload);
                assert_eq!(refusal(client, &run).is_some(), refused, "{script} {payload} {client}: {run:?}");
            }
        }
    }
}

#[test]
fn a_hook_file_that_does_not_parse_still_follows_on_error() {
    let sandbox = with_script("on_error = 'deny'\ntools = [", "");
    assert!(refusal("codex", &before(&sandbox, "codex", "{}")).unwrap().contains("hook.toml:"));
}

#[test]
fn a_hook_that_could_never_run_is_a_failure() {
    for (text, why) in [
        ("", "no `event`"),
        ("event = 'PreToolUse'", "no `command`"),
        ("event = 'PreToolUze'\ncommand = 'true'", "no event is called `PreToolUze`"),
    ] {
        let sandbox = project(&format!("-- .terret/hooks/h/hook.toml --\n{text}\n"));
        assert_eq!(refusal("codex", &before(&sandbox, "codex", "{}").says(why)), None);
        sandbox.write(".terret/hooks/h/hook.toml", format!("{text}\non_error = 'deny'"));
        assert!(refusal("codex", &before(&sandbox, "codex", "{}")).unwrap().contains(why));
        send(&sandbox, "Stop --client codex", "{}").never_says("block");
    }
}

#[test]
fn a_hook_that_hangs_is_killed_with_all_that_it_started() {
    let sandbox = with_script("timeout = 2\non_error = 'deny'", "mkfifo pipe; sleep 600 3<>pipe & touch started; wait");
    let big = shell("codex", &"x".repeat(1 << 20));
    assert!(refusal("codex", &before(&sandbox, "codex", big)).unwrap().contains("timed out"));
    assert!(sandbox.exists("started"));
    // Opening a pipe to write without blocking succeeds only while some process has it open.
    let held =
        || sandbox.program("dd").args(["if=/dev/null", "of=pipe", "oflag=nonblock"]).output().unwrap().status.success();
    assert!((0..100).any(|_| !held() || {
        std::thread::sleep(Duration::from_millis(50));
        false
    }));
}

#[test]
fn a_failing_stop_hook_does_not_loop() {
    let sandbox = project("-- .terret/hooks/h/hook.toml --\nevent = 'Stop'\ncommand = 'exit 1'\non_error = 'deny'\n");
    send(&sandbox, "Stop --client codex", json!({"stop_hook_active": false})).says("\"block\"");
    send(&sandbox, "Stop --client codex", json!({"stop_hook_active": true})).never_says("\"block\"");
}

#[test]
fn the_users_entry_runs_nothing_of_the_project() {
    let sandbox = with_script("", "touch project-ran");
    sandbox.add("-- mine.sh +x --\n#!/bin/sh\ntouch project-ran\n");
    let hooks = "-- hooks/a/hook.toml --\nevent = 'PreToolUse'\ncommand = 'touch user-ran'\n\
                 -- hooks/b/hook.toml --\nevent = 'PreToolUse'\ncommand = './mine.sh'\n";
    terret_testkit::unpack(&sandbox.home().join(".config/terret"), hooks);
    send(&sandbox, "PreToolUse --client codex --user", "{}").ok();
    assert!(sandbox.exists("user-ran") && !sandbox.exists("project-ran"));
}

#[test]
fn a_projects_own_client_file_is_a_dialect() {
    let sandbox = with_script("tools = ['Bash']", "grep -q '\"command\":\"ls' && echo no >&2 && exit 2");
    sandbox.add(
        "-- .terret/clients/acme.toml --\nname = 'Acme'\n\
         evidence.default = { level = 'documented', source = 'test', version = '1', date = '2026-01-01' }\n\
         tools.Bash = ['run']\n[hooks]\narguments.command = ['Line']\nanswers.deny = 'exit-2'\n\
         events.PreToolUse = { obeys = ['deny'] }\n\
         payloads = [{ fields = { tool_name = ['call.name'], tool_input = ['call.args'] } }]\n",
    );
    before(&sandbox, "acme", json!({"call": {"name": "run", "args": {"Line": "ls"}}})).exits(2).says("no");
    before(&sandbox, "nobody", "{}").exits(1).says("`nobody`");
}

#[test]
fn a_hook_that_cannot_be_read_is_reported() {
    for fault in [
        "-- .terret/hooks/h/hook.toml -> hook.toml --\n",
        "-- .terret/hooks/h/hook.toml -> gone.toml --\n",
        "-- .terret/hooks/h/hook.toml/x --\n",
        "-- .terret/hooks/h/hook.toml --\ne\0v\0e\0n\0t\0",
        "-- .terret/hooks/h -> h --\n",
        "-- .terret/hooks/h -> gone --\n",
        "-- .terret/local/hooks/h/hook.toml -> hook.toml --\n",
        "-- .terret/hooks -> hooks --\n",
        "-- .terret/hooks -> gone --\n",
    ] {
        let sandbox = project(fault);
        before(&sandbox, "codex", shell("codex", "ls")).ok().says("cannot be read");
        send(&sandbox, "PreToolUse h --client claude", shell("claude", "ls")).ok().says("`h` cannot be read");
    }
    let no_hooks =
        project("-- .terret/hooks/README.md --\n-- .terret/hooks/notes.txt --\n-- .terret/hooks/lib/a.sh --\n");
    before(&no_hooks, "codex", shell("codex", "ls")).ok().never_says("cannot be read");
}

#[test]
fn a_personal_client_file_counts_as_little_as_for_sync() {
    let client = include_str!("../../../clients/data/codex.toml");
    let sandbox = project(&format!("-- .terret/local/clients/acme.toml --\n{client}"));
    before(&sandbox, "acme", shell("codex", "ls")).says("no client with hooks is called `acme`");
    sandbox.write(".terret/clients/acme.toml", client);
    before(&sandbox, "acme", shell("codex", "ls")).ok().never_says("acme");
}
