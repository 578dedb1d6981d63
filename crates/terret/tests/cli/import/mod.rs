//! `init`, `import`, `adopt` and `eject`.

mod adopt;
mod audiences;
mod documents;
mod eject;
mod harm;
mod instructions;
mod servers;
mod tools;

use serde_json::Value;
use terret_testkit::{Run, Sandbox};

use crate::sandbox;

const SIX: &str = "--clients claude,codex,copilot,cursor,gemini,opencode";

/// Runs `init`, and holds it to what is true of every import: `check` passes, a second import changes nothing, and
/// `undo` gives back every byte.
#[track_caller]
fn init(project: &Sandbox, flags: &str) -> Run {
    let before = project.snapshot();
    project.run(&format!("init --import {flags}")).ok();
    let after = project.snapshot();
    project.run("check").ok();
    project.run("import").ok();
    assert_eq!(project.snapshot(), after, "a second import changed something");
    project.run("undo").ok();
    assert_eq!(project.snapshot(), before);
    project.run(&format!("init --import {flags}")).ok()
}

#[track_caller]
fn imported(archive: &str, flags: &str) -> Sandbox {
    let project = sandbox(archive);
    init(&project, flags);
    project
}

/// The files that hold `text`.
fn holding(project: &Sandbox, text: &str) -> Vec<String> {
    project.snapshot().into_iter().filter(|(_, content)| content.contains(text)).map(|(path, _)| path).collect()
}

#[track_caller]
fn replace(project: &Sandbox, path: &str, old: &str, new: &str) {
    let text = project.read(path);
    assert!(text.contains(old), "no `{old}` in {path}:\n{text}");
    project.write(path, text.replace(old, new));
}

/// What the report says of a file.
#[track_caller]
fn fate(report: &Value, path: &str) -> String {
    let files = report["files"].as_array().unwrap();
    let seen = files.iter().find(|seen| seen["path"] == path).unwrap_or_else(|| panic!("no {path} in {files:#?}"));
    format!("{}: {}", seen["fate"].as_str().unwrap(), seen["reason"].as_str().unwrap_or_default())
}

const UNTIDY: &str = r#"
-- AGENTS.md --
Never edit gen/.
-- CLAUDE.md --
Use tabs.
-- .claude/skills/ship/SKILL.md --
---
name: ship
description: Ship it
---
Tag the release.
-- .agents/skills/notes/SKILL.md --
---
name: notes
description: Take notes
---
Write it down.
-- .claude/settings.json --
{
  "statusLine": {"type": "command", "command": ".claude/bar.sh"},
  "permissions": {"deny": ["Bash(git push:*)"]},
  "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "./check.sh", "timeout": 20}]}]}
}
-- .claude/bar.sh +x --
#!/bin/sh
-- .mcp.json --
{"mcpServers": {"one": {"command": "server-one"}}}
-- .cursor/mcp.json --
{"mcpServers": {"two": {"url": "https://two.example.com/mcp"}}}
-- .codex/config.toml --
[mcp_servers.three]
command = "server-three"
"#;

#[test]
fn a_quick_start_destroys_nothing() {
    let project = sandbox(UNTIDY);
    let before = project.snapshot();
    let pieces = [
        "Never edit gen/.",
        "Use tabs.",
        "Tag the release.",
        "Write it down.",
        "git push",
        "check.sh",
        "server-one",
        "two.example",
        "server-three",
    ];
    for command in ["init --import", "sync", "sync", "undo"] {
        project.run(command).ok();
        for piece in pieces {
            assert!(!holding(&project, piece).is_empty(), "`{piece}` is gone after {command}");
        }
        if command == "init --import" {
            let servers = project.read_json(".terret/mcp.json");
            assert_eq!(servers["mcpServers"].as_object().unwrap().len(), 3);
            assert!(project.read_json(".claude/settings.json")["permissions"]["allow"].is_null());
        }
    }
    assert_eq!(project.snapshot(), before);
}

#[test]
fn what_is_not_taken_is_listed_and_stays() {
    let project = sandbox(UNTIDY);
    let report = project.run("init --import --json").ok().json();
    assert_eq!(fate(&report, ".claude/bar.sh"), "left: terret manages nothing in it");
    assert_eq!(fate(&report, ".claude/skills/ship/SKILL.md"), "taken: ");
    assert!(project.snapshot()[".claude/bar.sh"].starts_with(terret_testkit::EXECUTABLE));
    assert_eq!(project.read_json(".claude/settings.json")["statusLine"]["command"], ".claude/bar.sh");
    assert!(project.read(".terret/hooks/check/hook.toml").contains("timeout = 20"));
    assert!(project.read(".terret/settings.toml").contains("Bash(git push:*)"));
}

#[test]
fn a_timeout_in_milliseconds_becomes_seconds() {
    let settings =
        r#"{"hooks": {"BeforeTool": [{"hooks": [{"type": "command", "command": "./lint.sh", "timeout": 45000}]}]}}"#;
    let project = imported(&format!("-- .gemini/settings.json --\n{settings}\n"), "");
    assert!(project.read(".terret/hooks/lint/hook.toml").contains("timeout = 45\n"));
    assert_eq!(project.read_json(".gemini/settings.json")["hooks"]["BeforeTool"][0]["hooks"][0]["timeout"], 45000);
}

#[test]
fn a_null_does_not_tie_a_hook_to_its_client() {
    let settings =
        r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "./lint.sh", "timeout": null}]}]}}"#;
    let project = imported(&format!("-- .claude/settings.json --\n{settings}\n"), "--clients claude,codex");
    assert!(project.read(".codex/hooks.json").contains("Stop"));
}

#[test]
fn a_rules_program_is_read_behind_a_byte_order_mark_or_named_as_unreadable() {
    let project = sandbox("");
    project.write(".codex/rules/a.rules", "\u{feff}prefix_rule(pattern = [\"rm\"], decision = \"forbidden\")\r\n");
    project.write(".codex/rules/b.rules", b"\xff\xfep\0");
    init(&project, "").says(".codex/rules/b.rules:1: left as it is: this file is not UTF-8 text");
    assert!(project.read(".terret/settings.toml").contains("Bash(rm:*)"));
}

#[test]
fn a_client_that_ran_its_own_hook_and_a_borrowed_one_keeps_both() {
    let project = sandbox(
        r#"
-- .claude/settings.json --
{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "./guard.sh"}]}]}}
-- .cursor/hooks.json --
{"version": 1, "hooks": {"beforeShellExecution": [{"command": "./guard.sh"}], "afterFileEdit": [{"command": "./fmt.sh"}]}}
"#,
    );
    let settings = project.read(".claude/settings.json");
    project.run("init --import").ok().says("if it moved, cursor would lose it");
    assert_eq!(project.read(".claude/settings.json"), settings);
    assert!(project.read(".cursor/hooks.json").contains("./guard.sh"));
    assert_eq!(project.read_json(".cursor/hooks.json")["hooks"]["afterFileEdit"][0]["command"], "./fmt.sh");
}

#[test]
fn a_dry_run_shows_the_summary_and_writes_nothing() {
    let project = sandbox(UNTIDY);
    let before = project.snapshot();
    let summary = |run: Run| run.ok().stdout.split("\n\n").next().unwrap().to_owned();
    let dry = summary(project.run("init --import --dry-run"));
    assert_eq!(project.snapshot(), before);
    assert!(dry.contains("3 MCP servers"), "{dry}");
    assert_eq!(summary(project.run("init --import")), dry);
}

#[test]
fn import_can_be_narrowed_to_one_client() {
    let project = imported("-- AGENTS.md --\nHello.\n", "--clients claude,cursor");
    project.add("-- .claude/commands/a.md --\nDo a.\n-- .cursor/commands/b.md --\nDo b.\n");
    project.run("import --from cursr").exits(2).says("did you mean `cursor`?");
    project.run("import --from cursor").ok();
    assert!(project.exists(".terret/commands/b.md") && !project.exists(".terret/commands/a.md"));
}

#[test]
fn the_user_scope_imports_the_home_folder_and_no_project_in_it() {
    let project = sandbox("");
    let home = project.home();
    let archive =
        "-- .claude/CLAUDE.md --\nMy way.\n-- .claude/commands/go.md --\nGo.\n-- src/app/CLAUDE.md --\nThe app.\n";
    terret_testkit::unpack(&home, archive);
    let read = |path: &str| std::fs::read_to_string(home.join(path)).unwrap();
    project.run("init --import --user --clients claude,codex").ok();
    project.run("check --user").ok();
    assert_eq!(
        (read(".config/terret/AGENTS.md"), read("src/app/CLAUDE.md")),
        ("My way.\n".into(), "The app.\n".into())
    );
    assert!(read(".codex/AGENTS.md").contains("My way."));
    std::fs::write(home.join(".claude/commands/go.md"), read(".claude/commands/go.md") + "Fast.\n").unwrap();
    project.run("adopt --user").ok();
    assert_eq!(read(".config/terret/commands/go.md"), "Go.\nFast.\n");
}
