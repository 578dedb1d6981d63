//! Hooks, settings, ignored files, review guidance and environments, from the source to each client's files.

use serde_json::{Value, json};
use terret_testkit::{Run, Sandbox};

use crate::hook_run::{before, project, refusal, send, shell};

pub const GUARD: &str = "-- .terret/hooks/guard/hook.toml --\nevent = 'PreToolUse'\ntools = ['Bash']\ncommand = './run.sh'\n\
    -- .terret/hooks/guard/run.sh +x --\n#!/bin/sh\necho run >> \"$TERRET_PROJECT_DIR/runs\"\n\
    grep -q '\"command\": *\"rm' || exit 0\necho 'not rm' >&2; exit 2\n";

/// Syncs, checks that a second sync has nothing to do, and gives the first one's report.
pub fn synced(sandbox: &Sandbox) -> Value {
    let report = sandbox.run("sync --json").ok().json();
    assert_eq!(sandbox.run("check --json").ok().json()["changes"], json!([]));
    report
}

#[track_caller]
pub fn delivery<'a>(report: &'a Value, id: &str, surface: &str) -> &'a Value {
    let (kind, name) = id.split_once('/').unwrap();
    let is_it = |it: &&Value| it["kind"] == kind && it["name"] == name && it["surface"] == surface;
    report["deliveries"].as_array().unwrap().iter().find(is_it).unwrap_or_else(|| panic!("no {id} for {surface}"))
}

#[track_caller]
pub fn problems(report: &Value, id: &str, surface: &str) -> Vec<String> {
    let all = delivery(report, id, surface)["problems"].as_array().unwrap();
    all.iter().map(|problem| problem["kind"].as_str().unwrap().to_owned()).collect()
}

/// Runs a native entry's command as a client would, with or without terret on `PATH`.
pub fn fire(sandbox: &Sandbox, command: &Value, with_terret: bool, variables: &[(&str, &str)], payload: Value) -> Run {
    let folder = std::path::Path::new(env!("CARGO_BIN_EXE_terret")).parent().unwrap().display();
    let path = if with_terret { format!("{folder}:/usr/bin:/bin") } else { "/usr/bin:/bin".into() };
    let mut sh = sandbox.program("/bin/sh");
    sh.args(["-c", command.as_str().unwrap()]).env("PATH", path).env("CLAUDE_PROJECT_DIR", sandbox.root());
    Run::of(sh.envs(variables.iter().copied()), payload.to_string())
}

pub fn claude_entry(sandbox: &Sandbox, event: &str) -> Value {
    sandbox.read_json(".claude/settings.json")["hooks"][event][0]["hooks"][0]["command"].clone()
}

#[test]
fn syncing_again_or_elsewhere_adds_no_second_entry() {
    let own = r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}}"#;
    let sandbox = project(&format!(
        "-- .terret/hooks/check/hook.toml --\nevent = 'Stop'\ncommand = './check.sh'\n\
         -- .terret/hooks/check/check.sh +x --\ntrue\n-- .claude/settings.json --\n{own}\n"
    ));
    let original = sandbox.snapshot();
    synced(&sandbox);
    let stops = sandbox.read_json(".claude/settings.json")["hooks"]["Stop"].clone();
    assert_eq!((stops.as_array().unwrap().len(), &stops[0]["hooks"][0]["command"]), (2, &json!("say done")));
    let (written, moved) = (sandbox.snapshot(), sandbox.base().join("moved"));
    std::fs::rename(sandbox.root(), &moved).unwrap();
    Run::of(sandbox.command().current_dir(&moved).arg("sync"), "").ok();
    std::fs::rename(&moved, sandbox.root()).unwrap();
    assert_eq!(sandbox.snapshot(), written);
    sandbox.run("clean").ok();
    assert_eq!(sandbox.snapshot(), original);
}

#[test]
#[cfg_attr(windows, ignore = "it needs /bin/sh")]
fn a_client_that_also_runs_claudes_entries_runs_a_hook_once() {
    let sandbox = project(GUARD);
    synced(&sandbox);
    let cursor = sandbox.read_json(".cursor/hooks.json")["hooks"]["preToolUse"][0]["command"].clone();
    let copilot = sandbox.read_json(".github/hooks/terret.json")["hooks"]["PreToolUse"][0]["command"].clone();
    for (client, own, variables) in [("cursor", cursor, vec![]), ("copilot", copilot, vec![("COPILOT_CLI", "1")])] {
        for entry in [&claude_entry(&sandbox, "PreToolUse"), &own] {
            fire(&sandbox, entry, true, &variables, shell(client, "ls")).ok();
        }
        assert_eq!(sandbox.read("runs"), "run\n", "{client}");
        sandbox.remove("runs");
    }
}

#[test]
#[cfg_attr(windows, ignore = "it needs /bin/sh")]
fn matchers_and_timeouts_are_in_the_clients_own_terms() {
    let sandbox = project(&GUARD.replace("tools =", "timeout = 45\ntools ="));
    synced(&sandbox);
    let gemini = &sandbox.read_json(".gemini/settings.json")["hooks"]["BeforeTool"];
    assert_eq!(gemini.as_array().unwrap().len(), 1);
    assert_eq!(
        (&gemini[0]["matcher"], &gemini[0]["hooks"][0]["timeout"]),
        (&json!("^(run_shell_command)$"), &json!(45000))
    );
    let refused = fire(&sandbox, &gemini[0]["hooks"][0]["command"], true, &[], shell("gemini", "rm x"));
    assert_eq!(refusal("gemini", &refused).unwrap(), "not rm");
    assert!(sandbox.read(".opencode/plugins/terret.js").contains("\"PreToolUse\""));
    assert_eq!(
        refusal("opencode.v1", &before(&sandbox, "opencode.v1", shell("opencode.v1", "rm x"))).unwrap(),
        "not rm"
    );
    assert_eq!(sandbox.read("runs"), "run\nrun\n");
}

#[test]
#[cfg_attr(windows, ignore = "it needs /bin/sh")]
fn without_terret_claude_runs_the_script_and_the_others_follow_on_error() {
    for (on_error, closed) in [("allow", false), ("deny", true)] {
        let sandbox = project(&GUARD.replace("tools =", &format!("on_error = '{on_error}'\ntools =")));
        synced(&sandbox);
        let claude = claude_entry(&sandbox, "PreToolUse");
        fire(&sandbox, &claude, false, &[], shell("claude", "ls")).ok();
        fire(&sandbox, &claude, false, &[], shell("claude", "rm x")).exits(2).says("not rm");
        assert_eq!(sandbox.read("runs"), "run\nrun\n");
        let gemini = &sandbox.read_json(".gemini/settings.json")["hooks"]["BeforeTool"][0]["hooks"][0]["command"];
        let copilot = &sandbox.read_json(".github/hooks/terret.json")["hooks"]["PreToolUse"][0]["command"];
        for (client, entry) in [("gemini", gemini), ("copilot", copilot)] {
            assert_eq!(refusal(client, &fire(&sandbox, entry, false, &[], shell(client, "ls"))).is_some(), closed);
        }
    }
}

#[test]
fn what_a_client_cannot_do_with_a_hook_is_reported() {
    let sandbox = project(
        "-- .terret/hooks/a/hook.toml --\nevent = 'PreToolUse'\ncommand = 'sh ./a.sh'\n\
         -- .terret/hooks/a/a.sh --\necho '{\"additionalContext\": \"x\"}'\n\
         -- .terret/hooks/b/hook.toml --\nevent = 'SubagentStop'\ncommand = 'true'\n\
         -- .terret/hooks/c/hook.toml --\nevent = 'PreToolUse'\ntools = ['Read']\ncommand = 'true'\n",
    );
    let report = synced(&sandbox);
    assert_eq!(
        (problems(&report, "hook/a", "gemini"), problems(&report, "hook/a", "codex")),
        (vec!["lost".into()], vec![])
    );
    assert_eq!(problems(&report, "hook/b", "gemini"), ["unsupported"]);
    assert_eq!(problems(&report, "hook/c", "codex"), ["unsupported"]);
    assert_eq!(delivery(&report, "hook/a", "codex")["state"], "inactive");
    sandbox.run("sync --verbose").ok().says("started in a subfolder, Gemini CLI");
}

#[test]
fn a_native_form_passes_through() {
    let sandbox = project(
        "-- .terret/hooks/a/hook.toml --\nevent = 'preToolUse'\nclients = ['copilot']\ntimeout = 5\n\
         x-copilot = { type = 'http', url = 'https://example.com/h', matcher = 'bash' }\n\
         -- .terret/hooks/b/hook.toml --\nevent = 'Stop'\nclients = ['claude']\nx-claude = { type = 'prompt', prompt = 'Done?' }\n",
    );
    let report = synced(&sandbox);
    let entry = json!({"type": "http", "url": "https://example.com/h", "matcher": "bash", "timeoutSec": 5});
    assert_eq!(sandbox.read_json(".github/hooks/terret.json"), json!({"version": 1, "hooks": {"preToolUse": [entry]}}));
    assert_eq!(problems(&report, "hook/b", "cursor"), ["leak"]);
}

#[test]
fn a_bad_source_is_refused_with_its_line() {
    for (file, text, says) in [
        ("hooks/a/hook.toml", "event = 'PreTooluze'\ncommand = 'x'", "hook.toml:1"),
        ("hooks/a/hook.toml", "event = 'Stop'\ncommand = 'x'\nclients = ['cursr']", "hook.toml:3"),
        ("hooks/a b/hook.toml", "event = 'Stop'\ncommand = 'x'", "cannot be called"),
        ("settings.toml", "[permissions]\ndeny = [\n'git push']", "settings.toml:3"),
        ("settings.toml", "\neffort = 'hihg'", "settings.toml:2"),
        ("settings.toml", "[x-claude.env]\nAPI_TOKEN = 'k3J9xQ7vL2mZ8pR5tW1yB6nC4dF0gH2s'", "credential"),
        ("environment.toml", "setup = 'a'\n\n[[dev]]\nname = 'web'", "environment.toml:3"),
        ("environment.toml", "setpu = 'a'", "`setup`"),
        ("reviews/a.md", "---\nclients: [nobody]\n---\nx", "a.md:2"),
    ] {
        let sandbox = project(&format!("-- .terret/{file} --\n{text}\n"));
        sandbox.run("sync").exits(2).says(says);
        assert!(sandbox.files().is_empty(), "{file}");
    }
}

#[test]
fn rules_take_each_clients_form_beside_the_users_own() {
    let sandbox = project(
        "-- .terret/settings.toml --\n[permissions]\ndeny = ['Bash(git push:*)']\nallow = ['Bash(git:*)']\n\
         [protect]\npaths = ['db/**']\n-- .claude/settings.json --\n{\"permissions\": {\"deny\": [\"WebSearch\"]}}\n\
         -- opencode.json --\n{\"permission\": {\"bash\": {\"git reset *\": \"deny\"}}}\n",
    );
    let report = synced(&sandbox);
    let claude = sandbox.read_json(".claude/settings.json");
    assert_eq!(
        claude,
        json!({"permissions": {"deny": ["WebSearch", "Bash(git push:*)", "Edit(/db/**)"], "allow": ["Bash(git:*)"]}})
    );
    assert!(
        sandbox
            .read(".codex/rules/terret.rules")
            .contains(r#"prefix_rule(pattern=["git", "push"], decision="forbidden""#)
    );
    let opencode = sandbox.read_json("opencode.json");
    assert_eq!(
        opencode["permission"]["bash"].as_object().unwrap().keys().collect::<Vec<_>>(),
        ["git *", "git reset *", "git push *"]
    );
    let guarantee =
        |surface| delivery(&report, "permission/deny/Bash(git push:*)", surface)["guarantee"].as_str().unwrap();
    let surfaces = ["claude", "codex", "copilot.cli", "cursor", "gemini", "opencode.v1"];
    assert_eq!(surfaces.map(guarantee), ["enforced", "enforced", "guarded", "guarded", "guarded", "enforced"]);
    assert_eq!(problems(&report, "permission/allow/Bash(git:*)", "copilot.cli"), ["unsupported"]);
}

#[test]
fn cursors_file_always_has_both_lists() {
    let sandbox = project("-- .terret/settings.toml --\npermissions.deny = ['Bash(curl:*)']\n");
    let both = |allow: Value| json!({"permissions": {"deny": ["Shell(curl)"], "allow": allow}});
    for (allow, native) in [("", json!([])), ("'Bash(ls:*)'", json!(["Shell(ls)"])), ("", json!([]))] {
        sandbox
            .write(".terret/settings.toml", format!("permissions = {{ deny = ['Bash(curl:*)'], allow = [{allow}] }}"));
        synced(&sandbox);
        assert_eq!(sandbox.read_json(".cursor/cli.json"), both(native));
    }
    sandbox.run("clean").ok();
    assert!(sandbox.files().is_empty());
}

#[test]
fn a_deny_that_cannot_hold_fails_a_strict_check_until_accepted() {
    let sandbox = project("-- .terret/settings.toml --\npermissions.deny = ['WebFetch(domain:a.example)']\n");
    sandbox.write(".terret/terret.toml", "clients = ['codex']\n");
    let report = synced(&sandbox);
    assert_eq!(delivery(&report, "permission/deny/WebFetch(domain:a.example)", "codex")["guarantee"], "none");
    sandbox.run("check --strict").exits(1).says("does not hold");
    sandbox.write(".terret/terret.toml", "clients = ['codex']\n[accept]\n'widened:codex:permission/*' = 'no web'\n");
    sandbox.run("check --strict").ok();
}

#[test]
fn model_effort_and_native_keys_reach_their_settings() {
    let sandbox = project(
        "-- .terret/settings.toml --\nmodel = { claude = 'deep', codex = 'gpt-5' }\neffort = 'max'\n\
         [x-claude]\nenv.A = '1'\npermissions.allow = ['Read']\n[x-codex]\nmodel_reasoning_effort = 'low'\n",
    );
    synced(&sandbox);
    let claude =
        json!({"model": "opus", "effortLevel": "xhigh", "env": {"A": "1"}, "permissions": {"allow": ["Read"]}});
    assert_eq!(sandbox.read_json(".claude/settings.json"), claude);
    assert_eq!(sandbox.read(".codex/config.toml"), "model = \"gpt-5\"\nmodel_reasoning_effort = \"low\"\n");
}

#[test]
#[cfg_attr(windows, ignore = "it needs /bin/sh")]
fn personal_policy_changes_no_tracked_file() {
    let sandbox = project(&format!("{GUARD}-- .terret/ignore --\n.env\n"));
    sandbox.git("init").ok();
    synced(&sandbox);
    sandbox.git("add -A").ok();
    let tracked = sandbox.git("status --porcelain").stdout;
    sandbox.add(
        "-- .terret/local/.gitignore --\n*\n-- .terret/local/settings.toml --\nmodel = 'haiku'\npermissions.deny = ['Bash(curl:*)']\n\
         -- .terret/local/ignore --\nmine\n-- .terret/local/hooks/end/hook.toml --\nevent = 'Stop'\ncommand = 'touch ended'\n",
    );
    let report = synced(&sandbox);
    assert_eq!(sandbox.git("status --porcelain").stdout, tracked);
    let local = sandbox.read_json(".claude/settings.local.json");
    assert_eq!(
        (&local["model"], &local["permissions"]["deny"]),
        (&json!("haiku"), &json!(["Bash(curl:*)", "Read(/**/mine)"]))
    );
    assert_eq!(problems(&report, "hook/end", "gemini"), ["unsupported"]);
    assert_eq!(delivery(&report, "permission/deny/Bash(curl:*)", "gemini")["guarantee"], "guarded");
    assert!(refusal("gemini", &before(&sandbox, "gemini", shell("gemini", "curl x"))).is_some());
    fire(&sandbox, &local["hooks"]["Stop"][0]["hooks"][0]["command"], true, &[], json!({})).ok();
    assert!(sandbox.exists("ended"));
}

#[test]
#[cfg_attr(windows, ignore = "it needs /bin/sh")]
fn ignored_files_are_not_read_and_other_commands_pass() {
    let sandbox = project(
        "-- .terret/ignore --\nbuild/\n.env*\n!.env.example\n-- .env --\n-- .env.example --\n-- build/a --\n-- .cursorignore --\nmine\n",
    );
    let report = synced(&sandbox);
    assert!(
        sandbox.read(".cursorignore").starts_with("mine\n")
            && sandbox.read(".cursorignore").contains("build/\n.env*\n!.env.example\n")
    );
    assert_eq!(sandbox.read_json(".claude/settings.json")["permissions"]["deny"], json!(["Read(/**/build/**)"]));
    let guarantee = |surface| delivery(&report, "ignore/project", surface)["guarantee"].as_str().unwrap();
    assert_eq!(["claude", "codex", "gemini"].map(guarantee), ["guarded", "guarded", "enforced"]);
    let refused = |command| refusal("codex", &before(&sandbox, "codex", shell("codex", command))).is_some();
    assert_eq!(
        ["cat .env", "head build/a", "cat .env.example", "npm run build", "grep build x"].map(refused),
        [true, true, false, false, false]
    );
    let read = json!({"tool_name": "Read", "tool_input": {"file_path": ".env"}});
    assert!(
        fire(&sandbox, &claude_entry(&sandbox, "PreToolUse"), true, &[], read).says("deny").stdout.contains(".env*")
    );
}

#[test]
fn a_subagent_is_held_to_its_tools_where_the_payload_names_it() {
    let sandbox =
        project("-- .terret/agents/critic.md --\n---\ndescription: Reviews\ntools: Read, Grep\n---\nReview.\n");
    assert_eq!(problems(&synced(&sandbox), "agent/critic", "codex"), ["widened"]);
    sandbox.write(".terret/settings.toml", "guards.subagent_tools = true");
    let report = synced(&sandbox);
    let guarantee = |surface| delivery(&report, "agent/critic", surface)["guarantee"].as_str().unwrap();
    assert_eq!(["claude", "codex", "cursor"].map(guarantee), ["enforced", "guarded", "advised"]);
    assert!(problems(&report, "agent/critic", "codex").is_empty());
    let refused = |(agent, command): (&str, &str)| {
        let payload = json!({"agent_type": agent, "tool_name": "Bash", "tool_input": {"command": command}});
        refusal("codex", &before(&sandbox, "codex", payload)).is_some()
    };
    let calls = [("critic", "rg x | head"), ("critic", "cat a > b"), ("critic", "ls; rm a"), ("other", "rm a")];
    assert_eq!(calls.map(refused), [false, true, true, false]);
}

#[test]
fn a_glob_rule_joins_the_context_once_when_its_file_is_touched() {
    let sandbox =
        project("-- .terret/rules/sql.md --\n---\nglobs: '**/*.sql'\n---\nNo stars.\n-- db/a.sql --\n-- b.txt --\n");
    sandbox.write(".terret/terret.toml", "clients = ['codex', 'gemini']\noutput.rule_fallback = 'hook'\n");
    assert_eq!(delivery(&synced(&sandbox), "rule/sql", "gemini")["paths"], json!([".gemini/settings.json"]));
    let gets = |(session, file): (&str, &str)| {
        let payload =
            json!({"session_id": session, "tool_name": "Bash", "tool_input": {"command": format!("cat {file}")}});
        send(&sandbox, "PostToolUse terret-touch --client codex", payload).ok().stdout.contains("No stars.")
    };
    assert_eq!(
        [("s", "b.txt"), ("s", "db/a.sql"), ("s", "db/a.sql"), ("t", "db/a.sql")].map(gets),
        [false, true, false, true]
    );
}

#[test]
fn a_removed_rule_is_noticed_as_tampering() {
    let sandbox = project("-- .terret/settings.toml --\npermissions.deny = ['WebSearch']\nguards.tamper = true\n");
    synced(&sandbox);
    let start = || send(&sandbox, "SessionStart --client codex", "{}").ok();
    start().never_says("changed");
    sandbox.write(".claude/settings.json", sandbox.read(".claude/settings.json").replace("\"WebSearch\"", ""));
    start().says(".claude/settings.json");
    let write = shell("codex", "echo > .opencode/plugins/terret.js");
    assert!(refusal("codex", &before(&sandbox, "codex", write)).unwrap().contains("generates"));
}

#[test]
fn review_guidance_reaches_each_bot_with_its_scope() {
    let sandbox = project(
        "-- .terret/reviews/all.md --\nBe kind.\n-- .terret/reviews/api/sql.md --\nMind joins.\n-- api/a --\n-- REVIEW.md --\nMine.\n-- AGENTS.md --\nHi.\n",
    );
    let original = sandbox.snapshot();
    assert_eq!(problems(&synced(&sandbox), "review/all", "opencode.v1"), ["unsupported"]);
    let root = sandbox.read("REVIEW.md");
    assert!(
        root.starts_with("Mine.\n") && root.contains("Be kind.") && root.contains("`api/`\n\nMind joins."),
        "{root}"
    );
    assert!(
        sandbox.read("api/.cursor/BUGBOT.md").contains("Mind joins.")
            && !sandbox.read(".cursor/BUGBOT.md").contains("joins")
    );
    assert!(sandbox.read("AGENTS.md").contains("`REVIEW.md`") && !sandbox.read("AGENTS.md").contains("Be kind."));
    sandbox.run("clean").ok();
    assert_eq!(sandbox.snapshot(), original);
}

#[test]
fn the_environment_takes_each_clients_form() {
    let sandbox = project(
        "-- .terret/environment.toml --\nsetup = ['npm ci', 'make']\n[[dev]]\nname = 'web'\ncommand = 'npm run dev'\ncwd = 'web'\nport = 3000\n",
    );
    synced(&sandbox);
    assert_eq!(sandbox.read_json(".cursor/worktrees.json"), json!({"setup-worktree": ["npm ci && make"]}));
    assert_eq!(
        sandbox.read_json(".cursor/environment.json")["terminals"],
        json!([{"name": "web", "command": "cd web || exit\nnpm run dev"}])
    );
    let web =
        json!({"name": "web", "runtimeExecutable": "npm", "runtimeArgs": ["run", "dev"], "cwd": "web", "port": 3000});
    assert_eq!(sandbox.read_json(".claude/launch.json")["configurations"], json!([web]));
    assert!(sandbox.read(".codex/environments/environment.toml").contains("script = \"npm ci && make\""));
}

#[test]
fn the_cloud_agent_gets_its_workflow_and_servers_to_paste() {
    let sandbox = project(&format!(
        "{GUARD}-- .terret/environment.toml --\nsetup = 'npm ci'\n\
         -- .terret/mcp.json --\n{{\"mcpServers\": {{\"db\": {{\"command\": \"db\", \"env\": {{\"KEY\": \"${{DB_KEY}}\"}}}}}}}}\n"
    ));
    sandbox.write(".terret/terret.toml", "clients = ['copilot.cloud']\n");
    let report = synced(&sandbox);
    assert_eq!(sandbox.files(), [".github/hooks/terret.json", ".github/workflows/copilot-setup-steps.yml"]);
    assert!(sandbox.read(".github/workflows/copilot-setup-steps.yml").contains("run: npm ci"));
    assert_eq!(delivery(&report, "mcp/db", "copilot.cloud")["state"], "inactive");
    sandbox.run("sync --verbose").says("\"KEY\": \"${COPILOT_MCP_DB_KEY}\"").says("install terret");
}

#[test]
fn a_new_hook_can_be_tried_on_every_client() {
    let sandbox = project("");
    sandbox.run("new hook guard").ok();
    let decisions = |command: &str| {
        let run = Run::of(sandbox.command().args(["hook", "test", "guard", "--json", "--command", command]), "");
        let results = run.ok().json()["results"].as_array().unwrap().clone();
        results.iter().map(|row| row["decision"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(
        (decisions("git push --force"), decisions("git push")),
        (vec!["deny".to_owned(); 8], vec!["pass".to_owned(); 8])
    );
    sandbox.write(".terret/hooks/guard/run.sh", "#!/bin/sh\nexit 1\n");
    sandbox.run("hook test guard").exits(1).says("goes on (the hook exited with 1)");
    sandbox.run("hook test gaurd").exits(2).says("`guard`");
}

#[test]
#[cfg_attr(windows, ignore = "it needs /bin/sh")]
fn a_plugins_flat_hook_becomes_a_group_whose_path_resolves() {
    let sandbox = project(
        "-- kit/.claude-plugin/plugin.json --\n{\"name\": \"kit\"}\n-- kit/guard.sh +x --\n#!/bin/sh\necho guarded >&2; exit 2\n\
         -- kit/hooks/hooks.json --\n{\"version\": 1, \"hooks\": {\"preToolUse\": [{\"command\": \"\\\"${PLUGIN_ROOT}\\\"/guard.sh\"}]}}\n",
    );
    sandbox.run("add ./kit").ok();
    assert!(!sandbox.exists(".claude/settings.json"));
    assert_eq!(refusal("codex", &before(&sandbox, "codex", "{}")), None);
    sandbox.run("trust kit --yes").ok();
    for with_terret in [true, false] {
        fire(&sandbox, &claude_entry(&sandbox, "PreToolUse"), with_terret, &[], shell("claude", "ls"))
            .exits(2)
            .says("guarded");
    }
    assert_eq!(refusal("codex", &before(&sandbox, "codex", "{}")).unwrap(), "guarded");
}

#[test]
#[cfg_attr(windows, ignore = "it needs /bin/sh")]
fn the_users_hooks_and_rules_hold_in_any_project() {
    let sandbox = crate::sandbox("-- db/a --\n");
    let source = format!("{}-- settings.toml --\nprotect.paths = ['db/**']\n", GUARD.replace(".terret/", ""));
    let source = format!("-- terret.toml --\nclients = ['claude', 'codex', 'copilot', 'gemini', 'opencode']\n{source}");
    terret_testkit::unpack(&sandbox.home().join(".config/terret"), &source);
    sandbox.run("sync --user").ok();
    sandbox.run("check --user").ok();
    sandbox.run("hook test guard --user --command rm").ok().says("blocks the call: not rm");
    let read = |path: &str| {
        serde_json::from_str::<Value>(&std::fs::read_to_string(sandbox.home().join(path)).unwrap()).unwrap()
    };
    let claude = read(".claude/settings.json");
    assert_eq!(claude["permissions"]["deny"], json!(["Edit(./db/**)"]));
    for with_terret in [true, false] {
        let entry = &claude["hooks"]["PreToolUse"][0]["hooks"][0]["command"];
        fire(&sandbox, entry, with_terret, &[], shell("claude", "rm x")).exits(2).says("not rm");
    }
    let codex = &read(".codex/hooks.json")["hooks"]["PreToolUse"][0]["hooks"][0]["command"];
    assert!(
        refusal("codex", &fire(&sandbox, codex, true, &[], shell("codex", "touch db/a")))
            .unwrap()
            .contains("protected")
    );
    assert_eq!(sandbox.files(), ["db/a", "runs"]);
}
