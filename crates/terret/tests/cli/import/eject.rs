use super::*;

#[test]
fn what_is_left_has_no_trace_of_terret_and_undo_brings_it_back() {
    for output in ["", "[output]\nlinks = true\ngit = \"ignore\"\n"] {
        let project = sandbox(&format!(
            r#"
-- .terret/terret.toml --
clients = ["claude", "codex", "copilot", "cursor", "gemini", "opencode"]
{output}
-- AGENTS.md --
Mine.
-- .terret/rules/always.md --
Always.
-- .terret/rules/rust.md --
---
globs: "*.rs"
---
Rust.
-- .terret/skills/ship/SKILL.md --
---
name: ship
description: Ship it
---
Ship.
-- .terret/hooks/guard/hook.toml --
event = "PreToolUse"
command = "./guard.sh"
-- .terret/hooks/guard/guard.sh +x --
#!/bin/sh
-- .terret/mcp.json --
{{"mcpServers": {{"a": {{"command": "echo", "args": ["say \"$it\"", "${{WORD:-none}}"]}}}}}}
"#
        ));
        project.run("sync").ok();
        let before = project.snapshot();
        project.run("eject").ok();
        assert!(!project.exists(".terret"), "{:?}", project.snapshot().keys());
        for trace in ["terret:", "by terret", ".terret", "terret hook", "\\\"exec\\\""] {
            assert_eq!(holding(&project, trace), [""; 0], "{trace}");
        }
        assert_eq!(project.read("AGENTS.md"), "Mine.\n\nAlways.\n");
        assert!(project.read(".claude/skills/ship/SKILL.md").contains("Ship."));
        assert!(project.snapshot()[".agents/hooks/guard/guard.sh"].starts_with(terret_testkit::EXECUTABLE));
        let entry = project.read_json(".cursor/mcp.json")["mcpServers"]["a"].take();
        let mut server = project.program(entry["command"].as_str().unwrap());
        server.args(entry["args"].as_array().unwrap().iter().filter_map(Value::as_str)).env("WORD", "two words");
        assert_eq!(Run::of(&mut server, "").ok().stdout, "say \"$it\" two words\n");
        project.run("undo").ok();
        assert_eq!(project.snapshot(), before);
    }
}

#[test]
fn what_no_client_has_is_kept() {
    let project = sandbox(
        "-- .terret/terret.toml --\nclients = [\"claude\"]\n-- .terret/rules/a.md --\n---\nclients: [codex]\n---\nFor Codex.\n-- .terret/notes.txt --\nMine.\n",
    );
    project.run("eject").ok().says(".terret/rules/a.md: this stays");
    assert!(
        project.exists(".terret/rules/a.md")
            && project.exists(".terret/notes.txt")
            && !project.exists(".terret/terret.toml")
    );
}

#[test]
fn a_section_that_no_client_has_is_kept() {
    let project = sandbox("-- .terret/terret.toml --\nclients = [\"claude\"]\n");
    for id in ["claude", "codex"] {
        let text = format!("For all.\n<!-- terret:only {id} -->\nFor one.\n<!-- terret:end -->\n");
        project.write(&format!(".terret/commands/{id}.md"), text);
    }
    project.run("eject").ok().says(".terret/commands/codex.md: this stays");
    assert!(project.read(".terret/commands/codex.md").contains("For one."));
    assert!(!project.exists(".terret/commands/claude.md"));
}

#[test]
fn what_was_ejected_can_be_imported_again() {
    let project = imported("-- AGENTS.md --\nRoot.\n-- api/AGENTS.md --\nIn the API.\n", "--clients claude,cline");
    let copies = holding(&project, "In the API.");
    assert!(copies.len() > 1, "no client needs a copy of the nested file");
    project.run("eject").ok();
    init(&project, "--clients claude,cline");
    assert_eq!(holding(&project, "In the API."), copies);
}

const RUNNING: &str = r#"
-- .terret/terret.toml --
clients = ["claude", "cursor", "gemini"]
-- .terret/hooks/guard/hook.toml --
event = "PreToolUse"
command = "./guard.sh"
-- .terret/hooks/guard/guard.sh +x --
#!/bin/sh
-- .terret/mcp.json --
{"mcpServers": {"a": {"command": "echo", "args": ["${WORD:-none}"]}}}
"#;

#[test]
fn the_hook_entries_of_a_deleted_source_are_reported() {
    let project = sandbox(RUNNING);
    project.run("sync").ok();
    project.run("import").ok().never_says("delete it if its hook is gone");
    std::fs::remove_dir_all(project.path(".terret")).unwrap();
    project.run("init --import").ok().says("delete it if its hook is gone");
}

#[test]
fn ejected_hooks_and_launchers_come_back_as_they_were() {
    let project = sandbox(RUNNING);
    project.run("sync").ok();
    let state = || {
        let hooks =
            ["hook.toml", "guard.sh"].map(|name| project.snapshot()[&format!(".terret/hooks/guard/{name}")].clone());
        let files = [".terret/mcp.json", ".cursor/mcp.json", ".claude/settings.json", ".gemini/settings.json"];
        (hooks, files.map(|path| project.read_json(path)))
    };
    let before = state();
    project.run("eject").ok();
    init(&project, "");
    assert_eq!(state(), before);
    assert!(!project.exists(".agents"));
}

#[test]
fn an_ejected_entry_that_was_edited_keeps_its_script_and_runs_once() {
    let project = sandbox(RUNNING);
    project.run("eject").ok();
    replace(&project, ".gemini/settings.json", "30000", "5000");
    let edited = project.read_json(".gemini/settings.json")["hooks"].take();
    init(&project, "");
    assert_eq!(project.read_json(".gemini/settings.json")["hooks"], edited);
    assert!(project.exists(".agents/hooks/guard/guard.sh"));
    assert!(project.read(".terret/hooks/guard/hook.toml").contains("except = [\"gemini\"]"));
}

#[test]
fn settings_that_an_import_would_not_give_back_are_kept() {
    for (comment, stays) in [("", false), ("# Ask ops first.\n", true)] {
        let project = sandbox("-- .terret/terret.toml --\nclients = [\"claude\"]\n");
        project.write(".terret/settings.toml", format!("{comment}[permissions]\ndeny = [\"Bash(git push:*)\"]\n"));
        project.run("eject").ok();
        assert_eq!(project.exists(".terret/settings.toml"), stays);
        init(&project, "");
        assert_eq!(project.read(".terret/settings.toml").matches("git push").count(), 1);
    }
}

#[test]
fn a_rule_that_stayed_in_the_source_is_not_doubled() {
    let project = sandbox(
        "-- .terret/terret.toml --\nclients = [\"codex\"]\n-- AGENTS.md --\nRoot.\n-- .terret/rules/a.md --\n\
         For all.\n<!-- terret:only claude -->\nFor one.\n<!-- terret:end -->\n",
    );
    project.run("eject").ok().says(".terret/rules/a.md: this stays");
    init(&project, "--clients codex");
    assert_eq!(project.read("AGENTS.md").matches("For all.").count(), 1);
}
