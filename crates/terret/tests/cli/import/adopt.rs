use super::*;

const SOURCE: &str = r#"
-- .terret/terret.toml --
clients = ["claude", "codex", "cursor", "gemini"]
-- AGENTS.md --
Mine.
-- .terret/rules/always.md --
Always one.
-- .terret/rules/rust.md --
---
# Why it is here.
globs: ["*.rs"]
---
First.
Second.
<!-- terret:only codex -->
For Codex.
<!-- terret:end -->
-- .terret/commands/go.md --
---
description: Go
---

Go to $ARGUMENTS.
-- .terret/agents/critic.md --
---
name: critic
description: Judges
tools: Read
---
Judge.
-- .terret/skills/ship/SKILL.md --
---
name: ship
description: Ship it
---
Ship.
-- .terret/skills/ship/run.sh +x --
echo one
-- .terret/mcp.json --
{"mcpServers": {"a": {
  // Keep this.
  "command": "a", "args": ["one"]
}}}
"#;

fn synced() -> Sandbox {
    let project = sandbox(SOURCE);
    project.run("sync").ok();
    project
}

fn adopt(project: &Sandbox) -> Run {
    project.run("sync").exits(2).says("terret adopt");
    let run = project.run("adopt").ok();
    project.run("check").ok();
    run
}

#[test]
fn an_edit_goes_to_the_source_and_on_to_the_others() {
    let project = synced();
    replace(&project, ".cursor/rules/rust.mdc", "Second.", "Second, edited.");
    replace(&project, ".cursor/rules/rust.mdc", "*.rs", "*.rs,*.toml");
    replace(&project, ".gemini/commands/go.toml", "Go to {{args}}.", "Run to {{args}} after !{pwd}.");
    replace(&project, ".gemini/agents/critic.md", "[read_file]", "[read_file, grep_search]\ntemperature: 0.2");
    replace(&project, "AGENTS.md", "Always one.", "Always two.");
    let before = project.snapshot();
    adopt(&project).says(".cursor/rules/rust.mdc -> .terret/rules/rust.md");
    assert!(
        ["Second, edited.\n<!-- terret:only codex -->", "# Why it is here."]
            .iter()
            .all(|text| project.read(".terret/rules/rust.md").contains(text))
    );
    assert!(["Second, edited.", "\"*.toml\""].iter().all(|text| project.read(".claude/rules/rust.md").contains(text)));
    assert_eq!(
        project.read(".terret/commands/go.md"),
        "---\ndescription: Go\n---\n\nRun to $ARGUMENTS after !`pwd`.\n"
    );
    assert!(project.read(".terret/agents/critic.md").contains("tools: [Read, Grep]\nx-gemini:\n  temperature: 0.2\n"));
    assert_eq!(project.read(".terret/rules/always.md"), "Always two.\n");
    project.run("undo").ok();
    assert_eq!(project.snapshot(), before);
}

#[test]
fn edits_of_the_source_and_of_two_copies_all_merge() {
    let project = synced();
    replace(&project, ".terret/rules/rust.md", "First.", "Zeroth.\nFirst.");
    replace(&project, ".claude/rules/rust.md", "First.", "First, by Claude.");
    replace(&project, ".cursor/rules/rust.mdc", "Second.", "Second, by Cursor.");
    adopt(&project);
    assert!(project.read(".terret/rules/rust.md").contains("Zeroth.\nFirst, by Claude.\nSecond, by Cursor.\n"));
}

#[test]
fn a_fresh_clone_finds_what_was_written_in_git() {
    let project = synced();
    for command in ["init", "add -A", "commit -m first"] {
        project.git(command).ok();
    }
    std::fs::remove_dir_all(project.home().join(".local")).unwrap();
    replace(&project, ".terret/rules/rust.md", "First.", "First, in the source.");
    replace(&project, ".claude/rules/rust.md", "Second.", "Second, in the copy.");
    adopt(&project);
    assert!(project.read(".cursor/rules/rust.mdc").contains("First, in the source.\nSecond, in the copy.\n"));
}

#[test]
fn edits_that_clash_change_nothing() {
    let project = synced();
    replace(&project, ".terret/rules/rust.md", "First.", "One way.");
    replace(&project, ".claude/rules/rust.md", "First.", "Another way.");
    replace(&project, "AGENTS.md", "Always one.", "Always two.");
    let before = project.snapshot();
    project.run("adopt").exits(2).says("`First.` was edited both here and in .terret/rules/rust.md");
    assert_eq!(project.snapshot(), before);
    project.run("adopt AGENTS.md").exits(1);
    assert_eq!(project.read(".terret/rules/always.md"), "Always two.\n");
    assert!(project.read(".claude/rules/rust.md").contains("Another way."));
}

#[test]
fn a_skills_files_and_a_skill_that_stands_in() {
    let project = synced();
    replace(&project, ".claude/skills/ship/run.sh", "one", "two");
    project.write(".claude/skills/ship/notes.md", "New.\n");
    replace(&project, ".gemini/skills/rust/SKILL.md", "First.", "First, as a skill.");
    adopt(&project);
    assert_eq!(project.read(".agents/skills/ship/run.sh"), "echo two\n");
    assert_eq!(project.read(".agents/skills/ship/notes.md"), "New.\n");
    assert!(project.read(".terret/rules/rust.md").contains("globs: [\"*.rs\"]\n---\nFirst, as a skill.\n"));
}

#[test]
fn a_servers_edit_is_translated_and_a_credential_is_refused() {
    let project = synced();
    replace(&project, ".codex/config.toml", "[\"one\"]", "[\"two\"]\nstartup_timeout_sec = 5");
    adopt(&project);
    assert_eq!(project.read_json(".mcp.json")["mcpServers"]["a"], serde_json::json!({"command": "a", "args": ["two"]}));
    assert!(["// Keep this.", "x-codex"].iter().all(|text| project.read(".terret/mcp.json").contains(text)));
    replace(&project, ".mcp.json", "\"two\"", "\"--token=9f8e7d6c5b4a\"");
    project.run("adopt").exits(2).says("literal credential").never_says("9f8e7d");
}

#[test]
fn a_new_file_is_offered_and_never_deleted() {
    let project = synced();
    project.write(".claude/commands/mine.md", "By hand.\n");
    project.run("adopt").ok().says(".claude/commands/mine.md").says("terret import");
    project.run("sync --force").ok();
    assert_eq!(holding(&project, "By hand."), [".claude/commands/mine.md"]);
    project.run("adopt .claude/commands/mine.md").ok();
    assert!(project.read(".gemini/commands/mine.toml").contains("By hand."));
}
