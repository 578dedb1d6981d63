//! Hooks and the other governing kinds on their way into the source, back from an edit, and out again.

use serde_json::json;
use terret_testkit::Sandbox;

use crate::hook_run::{before, project, refusal, shell};
use crate::policy::{GUARD, claude_entry, fire};

const NATIVE: &str = r#"-- .claude/settings.json --
{"model": "sonnet", "permissions": {"deny": ["Bash(git push:*)"], "ask": ["Edit"], "allow": ["Bash(ls:*)"]},
 "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [
   {"type": "command", "command": "\"$CLAUDE_PROJECT_DIR\"/tools/g.sh ./why.txt", "timeout": 20}]}]}}
-- tools/g.sh +x --
#!/bin/sh
grep -q '"command":"rm' || exit 0
cat "$1" >&2; exit 2
-- why.txt --
not rm
-- .github/hooks/x.json --
{"version": 1, "hooks": {"preToolUse": [{"type": "command", "matcher": "bash", "bash": "./x.sh"}]}}
-- .codex/rules/a.rules --
prefix_rule(
    pattern = ["dd"],
    decision = "forbidden",
)
-- opencode.json --
{"permission": {"bash": {"*": "deny", "git *": "allow"}}}
-- .cursorignore --
# keys
.env
-- api/.cursor/BUGBOT.md --
Mind joins.
-- .cursor/worktrees.json --
{"setup-worktree": ["npm ci", "make"]}
"#;

fn imported() -> Sandbox {
    let sandbox = crate::sandbox(NATIVE);
    sandbox.run("init --import --yes --clients claude,codex,copilot,cursor,gemini,opencode").ok();
    sandbox.run("check").ok();
    sandbox
}

fn replace(sandbox: &Sandbox, path: &str, old: &str, new: &str) {
    assert!(sandbox.read(path).contains(old), "{path}");
    sandbox.write(path, sandbox.read(path).replace(old, new));
}

#[test]
#[cfg_attr(windows, ignore = "it needs /bin/sh")]
fn an_imported_hook_works_everywhere_and_without_terret() {
    let sandbox = imported();
    for client in ["codex", "copilot", "cursor", "gemini", "opencode.v1"] {
        assert_eq!(refusal(client, &before(&sandbox, client, shell(client, "rm x"))).unwrap(), "not rm");
    }
    assert_eq!(sandbox.read_json(".claude/settings.json")["hooks"]["PreToolUse"].as_array().unwrap().len(), 1);
    fire(&sandbox, &claude_entry(&sandbox, "PreToolUse"), false, &[], shell("claude", "rm x")).exits(2).says("not rm");
    let native = json!([{"type": "command", "matcher": "bash", "bash": "./x.sh"}]);
    assert_eq!(sandbox.read_json(".github/hooks/terret.json")["hooks"]["preToolUse"], native);
    assert!(!sandbox.exists(".github/hooks/x.json"));
}

#[test]
fn restrictions_are_shared_and_leave_is_not() {
    let sandbox = imported();
    let refused = |command| refusal("codex", &before(&sandbox, "codex", shell("codex", command))).is_some();
    assert_eq!(["git push", "dd", "git log", "make"].map(refused), [true, true, false, false]);
    let claude = sandbox.read_json(".claude/settings.json");
    assert_eq!((&claude["permissions"]["allow"], &claude["model"]), (&json!(["Bash(ls:*)"]), &json!("sonnet")));
    assert!(!sandbox.read(".codex/rules/terret.rules").contains("allow"));
    assert_eq!(sandbox.read(".terret/ignore"), "# keys\n.env\n");
    assert!(sandbox.read(".geminiignore").contains(".env") && sandbox.read("REVIEW.md").contains("Mind joins."));
    assert!(sandbox.read(".codex/environments/environment.toml").contains("npm ci && make"));
}

#[test]
fn edits_of_generated_settings_are_adopted() {
    let sandbox = imported();
    replace(&sandbox, ".claude/settings.json", "sonnet", "opus");
    replace(&sandbox, ".cursorignore", ".env\n", ".env\nkeys/\n");
    replace(&sandbox, "REVIEW.md", "joins", "locks");
    replace(&sandbox, ".cursor/environment.json", "npm ci", "pnpm i");
    sandbox.run("sync").exits(2);
    replace(&sandbox, ".claude/settings.json", "20", "9");
    sandbox.run("adopt --yes").ok();
    sandbox.run("check").ok();
    assert!(sandbox.read(".terret/settings.toml").contains("claude = \"opus\""));
    assert_eq!(sandbox.read(".terret/ignore"), "# keys\n.env\nkeys/\n");
    assert!(sandbox.read("api/.cursor/BUGBOT.md").contains("Mind locks."));
    assert!(sandbox.read(".cursor/worktrees.json").contains("pnpm i && make"));
    assert!(sandbox.read(".terret/hooks/g/hook.toml").contains("timeout = 9"));
    assert_eq!(sandbox.read_json(".claude/settings.json")["hooks"]["PreToolUse"].as_array().unwrap().len(), 1);
}

#[test]
#[cfg_attr(windows, ignore = "it needs /bin/sh")]
fn an_ejected_hook_runs_without_terret_and_lost_guards_are_named() {
    let sandbox = project(&format!("{GUARD}-- .terret/settings.toml --\nprotect.paths = ['db/**']\n"));
    sandbox.run("sync").ok();
    sandbox.run("eject --yes").ok().says("permission/protect/db/**");
    for (client, file, event) in [
        ("claude", ".claude/settings.json", "PreToolUse"),
        ("codex", ".codex/hooks.json", "PreToolUse"),
        ("gemini", ".gemini/settings.json", "BeforeTool"),
    ] {
        let entry = &sandbox.read_json(file)["hooks"][event][0]["hooks"][0]["command"];
        fire(&sandbox, entry, false, &[], shell(client, "rm x")).exits(2).says("not rm");
        fire(&sandbox, entry, false, &[], shell(client, "ls")).ok();
    }
}

/// A file of each kind that `import` takes from clients' settings, with a word that then is in a file of the source.
const SETTINGS_FILES: [(&str, &str, &str); 8] = [
    (".claude/settings.json", "settings.toml", "git push"),
    (".claude/settings.json", "hooks/g/hook.toml", "g.sh"),
    (".github/hooks/x.json", "hooks/x/hook.toml", "x.sh"),
    (".codex/rules/a.rules", "settings.toml", "Bash(dd"),
    (".cursorignore", "ignore", ".env"),
    (".cursor/BUGBOT.md", "reviews/bugbot.md", "Mind keys"),
    (".cursor/worktrees.json", "environment.toml", "npm ci"),
    (".agents/hooks/old/hook.toml", "hooks/old/hook.toml", "old.sh"),
];
const MORE_NATIVE: &str =
    "-- .cursor/BUGBOT.md --\nMind keys.\n-- .agents/hooks/old/hook.toml --\nevent = 'Stop'\ncommand = 'old.sh'\n";

fn source_has(sandbox: &Sandbox, file: &str, word: &str) -> bool {
    let path = format!(".terret/{file}");
    sandbox.exists(&path) && sandbox.read(&path).contains(word)
}

fn with_ignored_settings() -> Sandbox {
    let patterns = ".claude/\n.github/\n.codex/\n.cursor/\n.cursorignore\n.agents/\n";
    let sandbox = crate::sandbox(&format!("{NATIVE}{MORE_NATIVE}-- .gitignore --\n{patterns}"));
    sandbox.git("init -q").ok();
    sandbox
}

#[test]
fn a_tracked_file_is_imported_whatever_ignores_it() {
    let sandbox = with_ignored_settings();
    sandbox.git("add -f .").ok();
    sandbox.run("init --import --yes --clients claude,codex,copilot,cursor").ok();
    for (native, file, word) in SETTINGS_FILES {
        assert!(source_has(&sandbox, file, word), "{native}");
    }
    assert!(sandbox.read(".codex/rules/terret.rules").contains("\"git\", \"push\""));
}

#[test]
fn an_ignored_file_is_left_for_that_reason_until_it_is_asked_for() {
    let sandbox = with_ignored_settings();
    let report = sandbox.run("init --import --yes --clients claude,codex,copilot,cursor --json").ok().json();
    for (native, file, word) in SETTINGS_FILES {
        let seen = report["files"].as_array().unwrap().iter().find(|seen| seen["path"] == native).unwrap();
        assert!(seen["reason"].as_str().unwrap().starts_with("git ignores it"), "{seen}");
        assert!(!source_has(&sandbox, file, word), "{native}");
    }
    sandbox.run("import --include-ignored --yes").ok();
    for (native, file, word) in SETTINGS_FILES {
        assert!(source_has(&sandbox, file, word), "{native}");
    }
}

#[test]
fn adopting_a_file_takes_what_is_in_it_and_nothing_else() {
    for (asked, ..) in &SETTINGS_FILES {
        let sandbox = project(&format!("{NATIVE}{MORE_NATIVE}"));
        sandbox.run(&format!("adopt {asked}")).ok();
        for (native, file, word) in SETTINGS_FILES {
            assert_eq!(source_has(&sandbox, file, word), native == *asked, "{native} after `adopt {asked}`");
        }
    }
}

#[test]
fn adopt_says_why_it_leaves_a_file_that_was_asked_for() {
    let sandbox = with_ignored_settings();
    sandbox.run("init --import --yes --clients claude").ok();
    sandbox
        .run("adopt .claude/settings.json")
        .ok()
        .says(".claude/settings.json: this was left where it is: git ignores");
}

#[test]
fn import_keeps_each_use_of_a_script_and_a_clients_own_version() {
    let guard = json!({"type": "command", "command": "./guard.sh"});
    let conditional = json!({"type": "command", "command": "./guard.sh", "if": "Bash(git tag*)"});
    let claude = json!([{"matcher": "Edit", "hooks": [guard]}, {"matcher": "Bash", "hooks": [conditional]}]);
    let codex = json!({"hooks": {"PreToolUse": [{"matcher": "apply_patch", "hooks": [guard]}]}});
    let sandbox = project("");
    sandbox.write(".claude/settings.json", json!({"hooks": {"PreToolUse": claude}}).to_string());
    sandbox.write(".codex/hooks.json", codex.to_string());
    sandbox.run("import --yes").ok();
    assert!(sandbox.read(".claude/settings.json").contains("Bash(git tag*)"));
    assert!(sandbox.read(".terret/hooks/guard-edit/hook.toml").contains("except = [\"codex\"]"));
    assert_eq!(sandbox.read_json(".codex/hooks.json"), codex);
}
