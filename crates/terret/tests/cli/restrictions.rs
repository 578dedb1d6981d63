//! A restriction that is called held holds, and an allow rule gives no more than was meant.

use serde_json::{Value, json};
use terret_model::{Format, RelPath};
use terret_testkit::{Run, Sandbox, unpack};

use crate::hook_run::{before, project, refusal, send, shell};
use crate::policy::{delivery, fire, problems, synced};

fn with_settings(settings: &str) -> Sandbox {
    project(&format!("-- .terret/settings.toml --\n{settings}\n"))
}

fn tool(name: &str, input: Value) -> Value {
    json!({"tool_name": name, "tool_input": input})
}

#[test]
fn an_allow_rule_with_a_side_effect_is_written_only_on_request() {
    let sandbox = with_settings("[permissions]\nallow = ['Bash(npm test:*)']");
    let report = synced(&sandbox);
    assert!(!sandbox.exists(".codex/rules/terret.rules") && !sandbox.exists(".gemini/settings.json"));
    for (surface, why) in [("codex", "outside the sandbox"), ("gemini", "every other command")] {
        assert!(delivery(&report, "permission/allow/Bash(npm test:*)", surface)["problems"].to_string().contains(why));
    }
    let asked = "[permissions]\nallow = ['Bash(npm test:*)']\nx-codex.allow = ['Bash(npm test:*)']";
    sandbox.write(".terret/settings.toml", asked);
    assert!(!synced(&sandbox).to_string().contains("outside the sandbox"));
    assert!(sandbox.read(".codex/rules/terret.rules").contains("decision=\"allow\""));
    sandbox.write(".terret/settings.toml", "[permissions]\n\nx-codex.deny = ['Bash']");
    sandbox.run("sync").exits(2).says("settings.toml:3").says("only `allow`");
}

#[test]
fn a_narrowed_allow_rule_does_not_come_back() {
    let sandbox =
        with_settings("permissions.allow = ['Bash(npm:*)']\nx-claude.permissions.allow = ['Bash(git:*)', 'WebFetch']");
    synced(&sandbox);
    let narrowed = json!({"permissions": {"allow": ["Bash(npm test:*)", "Bash(git log)", "WebFetch"]}});
    sandbox.write(".claude/settings.json", narrowed.to_string());
    sandbox.write("opencode.json", sandbox.read("opencode.json").replace("npm *", "npm test *"));
    for _ in 0..2 {
        sandbox.run("sync").ok().says("`Bash(npm:*)` is not written").says("`Bash(git:*)` is not written");
        assert_eq!(sandbox.read_json(".claude/settings.json"), narrowed);
        assert_eq!(sandbox.read_json("opencode.json")["permission"]["bash"], json!({"npm test *": "allow"}));
    }
}

#[test]
fn a_projects_allow_rule_does_not_beat_the_users_own() {
    let sandbox = with_settings("permissions.allow = ['Bash(git:*)']");
    synced(&sandbox);
    assert!(sandbox.exists(".opencode/plugins/terret.js"));
    let own = r#"{"permission": {"bash": {"*": "ask", "git tag *": "ask", "git tag -l *": "allow", "rm *": "ask"}}}"#;
    unpack(&sandbox.home(), &format!("-- .config/opencode/opencode.jsonc --\n{own}\n"));
    let refused = |command| refusal("opencode.v1", &before(&sandbox, "opencode.v1", shell("opencode.v1", command)));
    assert!(refused("git tag v1").unwrap().contains("Bash(git tag:*)"));
    assert_eq!(["git status", "git tag -l", "rm a"].map(refused), [None, None, None]);
}

#[test]
fn a_call_that_would_get_past_the_clients_question_is_refused() {
    let sandbox = with_settings("permissions.ask = ['Bash(touch:*)', 'Edit(gen/)']");
    synced(&sandbox);
    assert!(sandbox.exists(".codex/hooks.json"));
    for client in ["codex", "opencode.v1"] {
        let refused = |command: &str| refusal(client, &before(&sandbox, client, shell(client, command)));
        for command in ["touch a 2>&1", "FOO=1 touch a", "env touch a", "touch \"$PWD/a\"", "touch a; ls >b"] {
            assert!(refused(command).unwrap().contains("the user will be asked"), "{client}: {command}");
        }
        for command in ["touch a", "ls && touch 'a (1)' | cat", "ls 2>&1"] {
            assert_eq!(refused(command), None, "{client}: {command}");
        }
        assert!(refused("echo > gen/a").is_some(), "{client}");
    }
    assert!(sandbox.read(".claude/settings.json").contains("terret-guards"));
    before(&sandbox, "claude", shell("claude", "echo > gen/a")).says("\"ask\"");
    assert_eq!(before(&sandbox, "claude", shell("claude", "touch a")).stdout, "");
}

#[test]
fn a_question_that_ends_in_a_star_is_put_by_a_client_with_prefix_rules() {
    let sandbox = with_settings("permissions.ask = ['Bash(npm install*)']");
    synced(&sandbox);
    assert!(sandbox.read(".codex/rules/terret.rules").contains(r#"["npm", "install"], decision="prompt""#));
    let refused = |client, command| refusal(client, &before(&sandbox, client, shell(client, command)));
    assert_eq!((refused("codex", "npm install a"), refused("opencode.v1", "npm install-test")), (None, None));
    assert!(refused("codex", "npm install-test").unwrap().contains("cannot ask"));
}

#[test]
fn a_tool_maps_paths_start_at_the_top_of_the_repository() {
    let sandbox = with_settings("permissions.ask = ['Edit(gen/)', 'Read(./a.txt)']");
    Run::of(sandbox.program("git").arg("init").current_dir(sandbox.base()), "").ok();
    synced(&sandbox);
    let rules = sandbox.read_json("opencode.json")["permission"].clone();
    assert_eq!(
        (&rules["edit"]["my project/gen/*"], &rules["read"]["my project/a.txt"]),
        (&json!("ask"), &json!("ask"))
    );
}

/// Runs the client's entry for `PreToolUse` with nothing on `PATH`.
fn without_terret(sandbox: &Sandbox, client: &str, payload: Value) -> Option<String> {
    let (file, pointer) = match client {
        "claude" => (".claude/settings.json", "/hooks/PreToolUse/0/hooks/0/command"),
        "codex" => (".codex/hooks.json", "/hooks/PreToolUse/0/hooks/0/command"),
        "copilot" => (".github/hooks/terret.json", "/hooks/PreToolUse/0/command"),
        "cursor" => (".cursor/hooks.json", "/hooks/preToolUse/0/command"),
        _ => (".gemini/settings.json", "/hooks/BeforeTool/0/hooks/0/command"),
    };
    let entries = sandbox.read_json(file);
    let mut sh = sandbox.program("/bin/sh");
    sh.args(["-c", entries.pointer(pointer).unwrap().as_str().unwrap()]).env("PATH", "/nowhere");
    refusal(client, &Run::of(&mut sh, payload.to_string()))
}

#[test]
#[cfg_attr(windows, ignore = "it needs /bin/sh")]
fn without_terret_only_the_calls_that_could_touch_a_restriction_are_refused() {
    let sandbox = with_settings(
        "permissions.deny = ['Bash(git push:*)', 'Read(./.env)', 'Read(*.{pem,key})', 'mcp__my-db__drop']\n\
         protect = { paths = ['db/migrations/**', 'project'], allow_new = true }\n-- .terret/ignore --\nit's secret/",
    );
    synced(&sandbox);
    for client in ["codex", "copilot", "cursor", "gemini"] {
        let refused = |command: &str| {
            let mut payload = shell(client, command);
            payload["cwd"] = json!(sandbox.root());
            without_terret(&sandbox, client, payload)
        };
        for command in ["ls\ngit -C . push", "cat .env", "cat a.key", "rm db/migrations/1", "cat \"it's secret/a\""] {
            assert!(refused(command).unwrap().contains("install terret"), "{client}: {command}");
        }
        for command in ["git status", "cat .env.example", "grep process.env src", "ls db"] {
            assert_eq!(refused(command), None, "{client}: {command}");
        }
    }
    let refuses = |name, input| without_terret(&sandbox, "gemini", tool(name, input)).is_some();
    assert!(refuses("mcp_my-db_drop", json!({})) && !refuses("mcp_my-db_drop_nothing", json!({})));
    assert!(refuses("write_file", json!({"file_path": "db/migrations/1"})));
    assert!(!refuses("read_file", json!({"file_path": "db/migrations/1"})));
    assert!(!refuses("write_file", json!({"file_path": "a.md", "content": "Then git push it."})));
    let described = |command| json!({"description": "Look before the git push", "command": command});
    assert!(!refuses("run_shell_command", described("ls")) && refuses("run_shell_command", described("git push")));
    assert!(without_terret(&sandbox, "claude", shell("claude", "rm db/migrations/1")).is_some());
    let copilot = sandbox.read_json(".github/hooks/terret.json");
    let script = "git -c alias.terret=!sh terret .terret/without-terret/copilot.sh";
    let powershell =
        format!("terret hook run PreToolUse --client copilot; trap {{try {{{script}}} catch {{}}; continue}}; exit 0");
    assert_eq!(copilot["hooks"]["PreToolUse"][0]["powershell"], powershell);
}

#[test]
#[cfg_attr(windows, ignore = "it needs /bin/sh")]
fn without_terret_the_signs_in_a_rule_do_not_match_the_json_of_a_call() {
    let sandbox = with_settings(
        "permissions.deny = ['Bash(:(){ :|:& };:*)', 'Bash(: > *)', 'Bash(rm -rf /)', 'Bash(curl * | sh)', \
         'Bash(> /dev/sda*)', 'Bash(git checkout -- *)', 'Bash(command:*)', 'Bash(bash:*)', \"Bash(psql -c 'drop*)\"]",
    );
    synced(&sandbox);
    for client in ["codex", "copilot", "cursor", "gemini"] {
        let refuses = |command: &str| without_terret(&sandbox, client, shell(client, command)).is_some();
        for command in [": > a", "rm -rf /", "curl a | sh", "git checkout -- a", "bash a", "psql -c \"drop a\""] {
            assert!(refuses(command), "{client}: {command}");
        }
        for command in ["ls", "echo a > b", "rm -rf build", "rm -rf /tmp/a", "curl a | shasum", "git checkout a"] {
            assert!(!refuses(command), "{client}: {command}");
        }
    }
}

/// What is refused here is what Claude Code 2.1.358 refuses with the same rules.
#[test]
fn a_path_reaches_as_far_as_in_claude_code() {
    let rules = r#"["Read(./.env)", "Read(.env.*)", "Read(!.env.example)", "Read(secrets/**)", "Read(/top)",
                    "Read(flat/*)", "Read(!secrets/open)", "Edit(./uv.lock)"]"#;
    let in_source = with_settings(&format!("permissions.deny = {rules}"));
    let at_home = project(&format!("-- .claude/settings.json --\n{{\"permissions\": {{\"deny\": {rules}}}}}\n"));
    at_home.write(".terret/terret.toml", format!("share_native = true\n{}", at_home.read(".terret/terret.toml")));
    for sandbox in [in_source, at_home] {
        synced(&sandbox);
        let refuses = |payload| refusal("gemini", &before(&sandbox, "gemini", payload)).is_some();
        let reads = |file: &str| refuses(tool("read_file", json!({"file_path": file})));
        assert_eq!([".env", "web/.env", ".env.local", "web/secrets/a", "secrets/open", "top"].map(reads), [true; 6]);
        assert_eq!([".env.example", "web/.env.example", "web/top", "web/flat/a"].map(reads), [false; 4]);
        let writes = |file: &str| refuses(tool("write_file", json!({"file_path": file, "content": "a"})));
        assert_eq!([".env", "web/uv.lock", ".env.example"].map(writes), [true, true, false]);
        let own = &sandbox.read_json(".claude/settings.json")["permissions"]["deny"];
        assert_eq!(*own, serde_json::from_str::<Value>(rules).unwrap());
        let keys = &sandbox.read_json("opencode.json")["permission"]["read"];
        assert!(keys["*/.env"] == "deny" && keys["*/secrets/*"] == "deny" && !keys.to_string().contains('!'), "{keys}");
    }
}

#[test]
#[cfg_attr(windows, ignore = "it needs /bin/sh")]
fn an_entry_finds_terret_where_an_installer_put_it_and_may_be_told_to_allow() {
    let sandbox = with_settings("permissions.deny = ['Bash(git push:*)']");
    synced(&sandbox);
    unpack(&sandbox.home(), &format!("-- .cargo/bin/terret -> {} --\n", env!("CARGO_BIN_EXE_terret")));
    for client in ["codex", "gemini"] {
        assert!(without_terret(&sandbox, client, shell(client, "git push")).unwrap().contains("settings deny"));
        assert_eq!(without_terret(&sandbox, client, shell(client, "echo git push")), None);
    }
    sandbox.write(".terret/settings.toml", "permissions.deny = ['Bash(git push:*)']\nguards.on_error = 'allow'");
    synced(&sandbox);
    assert!(!sandbox.exists(".terret/without-terret"));
    assert_eq!(without_terret(&sandbox, "gemini", shell("gemini", "git push")), None);
}

#[test]
#[cfg_attr(windows, ignore = "it needs /bin/sh")]
fn an_entry_that_cursor_reads_takes_its_payload_from_a_here_document() {
    let sandbox = with_settings("protect = { paths = ['db/**'], allow_new = true }\n-- db/a --");
    synced(&sandbox);
    let claude = sandbox.read_json(".claude/settings.json")["hooks"]["PreToolUse"][0]["hooks"][0]["command"].take();
    let cursor = sandbox.read_json(".cursor/hooks.json")["hooks"]["preToolUse"][0]["command"].take();
    for (client, entry) in [("claude", claude), ("cursor", cursor)] {
        for (with_terret, command) in [(true, "rm db/a"), (true, "ls"), (false, "rm db/a"), (false, "ls")] {
            let line = format!("{} <<'END'\n{}\nEND", entry.as_str().unwrap(), shell(client, command));
            let run = crate::policy::fire(&sandbox, &json!(line), with_terret, &[], json!("not the payload"));
            assert_eq!(refusal(client, &run).is_some(), command != "ls", "{client}: {run:?}");
            assert_eq!(run.stderr.is_empty(), with_terret || client == "claude", "{client}: {run:?}");
        }
    }
}

#[test]
fn an_ignore_file_that_hides_nothing_gets_no_guard() {
    let sandbox = project("-- .terret/ignore --\n!.env.example\n");
    synced(&sandbox);
    assert!(sandbox.exists(".cursorignore") && !sandbox.exists(".codex/hooks.json"));
}

#[test]
#[cfg_attr(windows, ignore = "it needs /bin/sh")]
fn a_servers_tools_are_filtered_by_the_client_or_else_by_a_guard() {
    let servers = json!({"mcpServers": {
        "orders.db": {"command": "a", "tools": ["peek", "count"]},
        "files": {"command": "b", "disabled_tools": ["wipe", "drop_*"]},
        "off": {"command": "c", "disabled": true},
    }});
    let sandbox = with_settings(&format!("permissions.deny = ['mcp__files__move']\n-- .terret/mcp.json --\n{servers}"));
    let report = synced(&sandbox);
    let gemini = sandbox.read_json(".gemini/settings.json")["mcpServers"].clone();
    assert_eq!(gemini["orders.db"]["includeTools"], json!(["peek", "count"]));
    assert_eq!((&gemini["files"]["excludeTools"], &gemini["off"]), (&json!(["move", "wipe"]), &Value::Null));
    assert!(sandbox.read(".codex/config.toml").contains("enabled_tools = [\"peek\", \"count\"]"));
    assert_eq!(sandbox.read_json(".mcp.json")["mcpServers"]["orders.db"]["tools"], json!(["peek", "count"]));
    assert!(sandbox.read(".claude/settings.json").contains("mcp__files__drop_*"));
    let guarantee = |surface| delivery(&report, "permission/tools/orders.db", surface)["guarantee"].as_str().unwrap();
    assert_eq!(
        ["claude", "codex", "copilot.cli", "copilot.vscode", "cursor", "gemini", "opencode.v1"].map(guarantee),
        ["guarded", "enforced", "enforced", "none", "none", "enforced", "guarded"]
    );
    // VS Code may know the server by another name.
    assert_eq!(problems(&report, "permission/tools/orders.db", "copilot.vscode"), ["widened"]);
    assert_eq!(problems(&report, "mcp/orders.db", "copilot.vscode"), [""; 0]);
    let refuses = |client, name| refusal(client, &before(&sandbox, client, tool(name, json!({})))).is_some();
    assert!(refuses("claude", "mcp__orders_db__wipe") && !refuses("claude", "mcp__orders_db__peek"));
    assert!(refuses("gemini", "mcp_files_drop_all") && !refuses("gemini", "mcp_files_read"));
    assert!(without_terret(&sandbox, "claude", tool("mcp__orders_db__wipe", json!({}))).is_some());
    assert!(without_terret(&sandbox, "claude", tool("mcp__orders_db__peek", json!({}))).is_none());
}

#[test]
fn filters_and_switched_off_servers_are_imported() {
    let sandbox = crate::sandbox(
        r#"-- .mcp.json --
{"mcpServers": {"db": {"command": "a"}, "live": {"command": "b"}}}
-- .claude/settings.json --
{"disabledMcpjsonServers": ["live"]}
-- .codex/config.toml --
[mcp_servers.db]
command = "a"
disabled_tools = ["wipe"]
"#,
    );
    sandbox.run("init --import --clients claude,codex,gemini").ok();
    let servers = sandbox.read_json(".gemini/settings.json")["mcpServers"].clone();
    assert_eq!(servers, json!({"db": {"command": "a", "excludeTools": ["wipe"]}}));
    assert!(sandbox.read(".claude/settings.json").contains("mcp__db__wipe"));

    let rulesync = r#"{"mcpServers": {"db": {"command": "a", "enabledTools": ["peek"]}}}"#;
    let sandbox = crate::sandbox(&format!("-- .rulesync/mcp.json --\n{rulesync}\n"));
    sandbox.run("init --import --clients gemini").ok();
    assert_eq!(sandbox.read_json(".gemini/settings.json")["mcpServers"]["db"]["includeTools"], json!(["peek"]));
}

#[test]
fn denied_and_protected_paths_join_the_sandbox() {
    let sandbox = with_settings(
        "sandbox.writable = ['~/.cache']\npermissions.deny = ['Read(*.pem)', 'Read(~/.ssh/**)']\n\
         protect.paths = ['db/**', '*.lock']",
    );
    let report = synced(&sandbox);
    let text = sandbox.read(".codex/config.toml");
    let codex = terret_edit::parse(&RelPath::of("config.toml"), Format::Toml, &text).unwrap();
    let inside = json!({"**/*.pem": "deny", "db": "read"});
    assert_eq!(
        codex["permissions"]["terret"]["filesystem"],
        json!({"~/.cache": "write", "~/.ssh": "deny", ":workspace_roots": inside})
    );
    for surface in ["claude", "codex"] {
        assert_eq!(problems(&report, "setting/sandbox", surface), ["lost"]);
    }
    assert!(sandbox.read(".claude/settings.json").contains("Read(/**/*.pem)"));
    assert_eq!(sandbox.read_json(".claude/settings.json")["sandbox"]["filesystem"]["allowWrite"], json!(["~/.cache"]));
    let guarantee = |surface| delivery(&report, "setting/sandbox", surface)["guarantee"].as_str().unwrap();
    assert_eq!(["claude", "codex", "gemini", "opencode.v1"].map(guarantee), ["enforced", "enforced", "none", "none"]);

    let stops = |own: &str| {
        unpack(&sandbox.home(), &format!("-- .codex/config.toml --\n{own}\n"));
        send(&sandbox, "UserPromptSubmit --client codex", "{}").stdout.contains("would replace")
    };
    assert!(sandbox.read(".codex/hooks.json").contains("UserPromptSubmit"));
    assert!(stops("default_permissions = ':read-only'") && !stops("default_permissions = ':workspace'") && !stops(""));

    sandbox.write(".terret/settings.toml", "[sandbox]\nwritable = ['build']");
    sandbox.run("sync").exits(2).says("settings.toml:2");
}

#[test]
#[cfg_attr(windows, ignore = "it needs /bin/sh")]
fn after_setup_the_guards_hold_in_a_subfolder_and_nothing_of_the_project_runs() {
    let sandbox = with_settings(
        "permissions.deny = ['Bash(git push:*)']\n-- web/a --\n\
         -- .terret/hooks/h/hook.toml --\nevent = 'PreToolUse'\ncommand = 'touch ran'",
    );
    sandbox.run("sync --verbose").ok().says("until you run `terret setup`").says("where terret is not installed");
    sandbox.run("sync").ok().never_says("where terret is not installed");
    let (file, own) = (sandbox.home().join(".claude/settings.json"), "{\n  \"model\": \"opus\"\n}\n");
    unpack(&sandbox.home(), &format!("-- .claude/settings.json --\n{own}"));
    let folder = std::path::Path::new(env!("CARGO_BIN_EXE_terret")).parent().unwrap();
    let setup = |path: &std::path::Path| Run::of(sandbox.command().arg("setup").env("PATH", path), "");
    setup(folder).ok().says("claude, gemini").says("approve its hooks");
    setup(&sandbox.home()).exits(1).says("Nothing to change").says("not on PATH");

    let settings: Value = serde_json::from_str(&std::fs::read_to_string(&file).unwrap()).unwrap();
    let refuses = |start: &str, command: &str| {
        let (entry, start) = (&settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"], sandbox.path(start));
        let variables = [("CLAUDE_PROJECT_DIR", start.to_str().unwrap())];
        refusal("claude", &fire(&sandbox, entry, true, &variables, shell("claude", command))).is_some()
    };
    assert!(refuses("web", "git push") && !refuses("web", "ls") && !refuses("", "git push"));
    assert!(!sandbox.exists("ran"));
    sandbox.run("setup --remove").ok();
    assert_eq!(std::fs::read_to_string(&file).unwrap(), own);
}

#[test]
fn a_client_with_one_script_for_each_event_gets_one_for_windows_too_and_keeps_its_own() {
    let (script, rule) = (".clinerules/hooks/PreToolUse", "permission/deny/Bash(git push:*)");
    let with = |own: &str| {
        let source = "-- .terret/terret.toml --\nclients = ['cline']\n-- .terret/settings.toml --";
        crate::sandbox(&format!("{source}\npermissions.deny = ['Bash(git push:*)']\n{own}"))
    };
    let sandbox = with("");
    assert_eq!(delivery(&synced(&sandbox), rule, "cline.ide")["guarantee"], "guarded");
    assert!(sandbox.read(&format!("{script}.ps1")).contains("\nterret hook run PreToolUse --client cline;"));

    let sandbox = with(&format!("-- {script} +x --\nmine\n"));
    assert_ne!(delivery(&synced(&sandbox), rule, "cline.ide")["guarantee"], "guarded");
    assert_eq!(sandbox.read(script), "mine\n");

    let sandbox = with(&format!("-- {script}.ps1 --\nmine\n"));
    sandbox.run("sync").ok().says("on Windows it runs in place of terret's hooks and guards");
    assert!(sandbox.read(&format!("{script}.ps1")) == "mine\n" && sandbox.exists(script));
}
