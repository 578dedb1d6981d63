//! No client has less after an import than it had before.

use super::*;

const COPILOT: &str = "-- .github/copilot-instructions.md --\nHello.\n";

#[test]
fn a_command_that_a_model_was_told_of_stays_listed() {
    let command = "-- .claude/commands/ship.md --\n# Ship\n\nOne.\n## Steps\nTwo.\nThree.\nFour.\n";
    let project = sandbox(&format!("{COPILOT}{command}"));
    init(&project, "").says("a model could use command/ship unasked");
    let skill = project.read(".agents/skills/ship/SKILL.md");
    assert!(skill.contains("Ship: One. Two. Three.\"\n") && !skill.contains("invocation: true"), "{skill}");

    let project = imported(command, "--clients claude,codex");
    assert!(project.read(".terret/commands/ship.md").starts_with("# Ship\n"));
    assert!(project.read(".agents/skills/ship/SKILL.md").contains("disable-model-invocation: true"));
}

#[test]
fn new_skills_do_not_crowd_out_those_that_a_client_had() {
    let skill = |folder: &str, name: &str, size: usize| {
        format!("-- {folder}/{name}/SKILL.md --\n---\nname: {name}\ndescription: {}\n---\n{name}\n", "a".repeat(size))
    };
    let own: String = (0..12).map(|at| skill(".github/skills", &format!("own{at}"), 1000)).collect();
    let project = sandbox(&(own + &skill(".kiro/skills", "long", 1000) + &skill(".kiro/skills", "short", 10)));
    init(&project, "").says("skill/long").says("crowd out");
    let copies =
        |name: &str| project.files().iter().filter(|path| path.ends_with(&format!("/{name}/SKILL.md"))).count();
    assert_eq!((copies("short"), copies("long")), (2, 1));
    assert!(project.exists(".kiro/skills/long/SKILL.md") && project.exists(".kiro/skills/own0/SKILL.md"));
}

#[test]
fn a_scoped_rule_that_an_index_imported_stays_always_on() {
    let project = sandbox(
        r#"
-- rulesync.jsonc --
{"targets": ["claudecode", "copilot", "geminicli"]}
-- .rulesync/rules/root.md --
---
root: true
---
Root.
-- .rulesync/rules/rust.md --
---
globs: ["*.rs"]
---
Rust.
-- CLAUDE.md --
Root.
-- .codex/memories/rust.md --
Rust.
"#,
    );
    let index = "Please also reference the following rules as needed. The list below is provided in TOON format, and `@` \
        stands for the project root directory.\n\nrules[1]:\n  - path: @.codex/memories/rust.md\n    applyTo[1]: *.rs\n\nRoot.\n";
    project.write("AGENTS.md", index);
    project.write("GEMINI.md", index);
    init(&project, "")
        .says("Copilot CLI loaded rule/rust in every session through an `@` line, and still does")
        .says("Gemini CLI loaded rule/rust in every session through an `@` line, and now does so only on demand");
    assert!(project.read(".claude/rules/rust.md").contains("paths:\n  - \"*.rs\"\napplyTo: \"**\"\n"));
    project.run("explain rule/rust").ok().says("in every request").says("once a matching file is touched");
    replace(&project, ".terret/terret.toml", "\"copilot\"", "\"copilot\", \"copilot.cloud\"");
    project.run("sync").ok();
    assert!(project.read(".github/instructions/rust.instructions.md").contains("applyTo: \"**\""));
}

#[test]
fn one_clients_tool_list_does_not_cost_another_its_subagent() {
    let agent =
        |path: &str, keys: &str| format!("-- {path} --\n---\nname: dev\ndescription: Works\n{keys}---\nWork.\n");
    let project = sandbox(&format!(
        "-- .terret/terret.toml --\nclients = [\"claude\", \"copilot\"]\n{}",
        agent(".terret/agents/dev.md", "x-copilot:\n  tools: [agent/runSubagent]\n")
    ));
    project.run("sync").ok().never_says("widened");
    assert!(project.read(".github/agents/dev.agent.md").contains("agent/runSubagent"));
    assert!(project.exists(".claude/agents/dev.md") && !project.exists(".claude/skills"));
}

#[test]
fn the_common_skill_folder_shows_no_client_and_keeps_its_skills() {
    let skill = "-- .agents/skills/a/SKILL.md --\n---\nname: a\ndescription: A\n---\nGo.\n";
    let project = imported(&format!("{skill}-- CLAUDE.md --\nHello.\n"), "");
    assert!(!project.read(".terret/terret.toml").contains("\"codex\""));
    assert_eq!(holding(&project, "Go."), [".agents/skills/a/SKILL.md", ".claude/skills/a/SKILL.md"]);
}

// It needs symbolic links.
#[cfg(unix)]
#[test]
fn a_folder_that_leads_out_of_the_project_is_left_alone() {
    let archive = "-- .claude/skills/a/SKILL.md --\n---\nname: a\ndescription: A\n---\nGo.\n\
        -- .mcp.json --\n{\"mcpServers\": {\"a\": {\"command\": \"a\"}}}\n";
    for (link, warning) in [(".kiro/skills", "does not get skill/a"), (".gemini", "`gemini` is not served")] {
        let project = sandbox(&format!("{archive}-- .kiro/steering/b.md --\nB.\n"));
        let outside = project.base().join("outside");
        std::fs::create_dir(&outside).unwrap();
        std::os::unix::fs::symlink(&outside, project.path(link)).unwrap();
        init(&project, "--clients claude,gemini,kiro").says("leads out of the project").says(warning);
        assert!(project.exists(".terret/skills/a/SKILL.md"));
        assert_eq!(std::fs::read_dir(&outside).unwrap().count(), 0);
    }
}

#[test]
fn skills_and_servers_of_a_deleted_source_go_to_those_who_had_them() {
    let project = sandbox(
        r#"
-- .terret/terret.toml --
clients = ["claude", "gemini"]
-- .terret/commands/go.md --
Go.
-- .terret/skills/a/SKILL.md --
---
name: a
description: A
clients: [claude]
---
A.
-- .terret/mcp.json --
{"mcpServers": {"a": {"command": "a", "clients": ["gemini"]}}}
"#,
    );
    project.run("sync").ok();
    project.remove(".terret");
    init(&project, "").says("skill/a goes only to the clients that had a copy");
    assert!(project.read(".terret/skills/a/SKILL.md").contains("clients:"));
    assert_eq!(project.read_json(".terret/mcp.json")["mcpServers"]["a"]["clients"], serde_json::json!(["gemini"]));
    assert!(!project.exists(".mcp.json") && !project.exists(".gemini/skills") && !project.exists(".agents"));
}

#[test]
fn a_description_in_the_block_has_no_word_that_a_client_refuses_and_comes_back() {
    let project = sandbox(
        "-- .terret/terret.toml --\nclients = [\"hermes\"]\n-- .terret/rules/a.md --\n---\ndescription: Secret systems\n---\nA.\n",
    );
    project.run("sync").ok().never_says("warning");
    assert!(project.read("AGENTS.md").contains(r#"a.md with {"description":"S\u0065cret s\u0079stems"} -->"#));
    project.remove(".terret");
    init(&project, "--clients hermes");
    assert_eq!(project.read(".terret/rules/a.md"), "---\ndescription: Secret systems\n---\nA.\n");
}
