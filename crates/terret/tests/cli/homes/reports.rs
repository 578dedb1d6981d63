//! What `init` says of the things that it moves, adds or leaves.

use std::fmt::Write;

use super::project::{SKILL, commit, edit, holding, repository};
use crate::sandbox;

#[test]
fn init_says_what_stays_with_its_client() {
    let hooks = r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "./log.sh .transcript_path"}]}]}}"#;
    let project = sandbox(&format!("-- .cursorignore --\n.env\n-- .claude/settings.json --\n{hooks}\n"));
    let run = project.run("init --clients claude,codex,cursor").ok();
    run.says(".cursorignore").says("[items.\"ignore/cursor\"]").says("no other client gets hook/log");
}

#[test]
fn init_says_when_git_ignores_what_it_wrote() {
    for start in ["init", "init --import"] {
        let project = repository(&format!("{SKILL}-- .gitignore --\n.agents/\n"));
        let run = project.run(&format!("{start} --yes --clients claude,codex")).ok();
        run.says("git ignores .agents/skills/ship").says("Teammates need terret").never_says("only pull");
    }
}

#[test]
fn the_summary_counts_what_a_hook_imports() {
    let rule = "Say each thing once, and in plain words.\n".repeat(200);
    let project =
        repository(&format!("-- AGENTS.md --\n@.claude/rules/style.md\n-- .claude/rules/style.md --\n{rule}"));
    let report = project.run("init --dry-run --json --clients claude,codex").ok().stdout;
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    let codex = report["effect"].as_array().unwrap().iter().find(|it| it["surface"] == "codex").unwrap();
    assert!(codex["tokens_after"].as_u64().unwrap() > 1500, "{codex}");
    project.run("init --yes --clients claude,codex").ok().never_says("no copy").says("Teammates need terret");
}

#[test]
fn a_removed_text_that_another_file_still_gives_is_reported_as_that() {
    let rule = "-- .claude/rules/api.md --\n---\npaths: [api/**]\n---\nVersion it.\n";
    let project = repository(&format!("{rule}-- .claude/rules/all.md --\nVersion it.\n"));
    project.git("add -A").ok();
    project.git("commit -q --allow-empty -m rules").ok();
    project.remove(".claude/rules/all.md");
    project.run("diff --base HEAD").says("rule/all: another file still gives its text on touch of `api/**`");
}

#[test]
fn the_source_is_committed_unless_an_ignore_rule_names_it() {
    for (rules, is_tracked) in
        [("/*/\n!/.claude/\n", true), ("*\n!.gitignore\n!*/\n!*.md\n", true), (".terret/\n", false)]
    {
        let skill = "-- .claude/skills/ship/SKILL.md --\n---\nname: ship\ndescription: d\n---\nTag it.\n";
        let project = repository(&format!("-- .gitignore --\n{rules}{skill}"));
        project.run("init --yes --clients claude,codex").ok();
        commit(&project);
        project.git("clone -q . ../clone").ok();
        project.run("-C ../clone check").exits(if is_tracked { 0 } else { 2 });
        assert_eq!(project.read(".gitignore") == rules, !is_tracked);
    }
}

#[test]
fn the_same_warning_about_many_files_is_given_once() {
    let agents = ["a", "b", "c", "d"].map(|name| format!("-- .codex/agents/{name}.toml --\nname = '{name}'\n"));
    let project = repository(&agents.concat());
    let said = |flag: &str| project.run(&format!("init --dry-run --clients claude,codex {flag}")).ok().stderr.clone();
    assert_eq!(said("").matches("not shared").count(), 1);
    assert!(said("").contains(".codex/agents/b.toml:1 and 2 more: not shared"));
    assert_eq!(said("--verbose").matches("not shared").count(), 4);
}

#[test]
fn a_skill_that_its_own_client_skips_is_named_as_not_shared() {
    let project = repository("-- .cursor/skills/net/SKILL.md --\n# Net\n\nStart it.\n");
    project.run("init --yes --json --clients claude,cursor").ok().says("its own client skips this skill");
    assert_eq!(holding(&project, "Start it."), [".cursor/skills/net/SKILL.md"]);
}

#[test]
fn a_command_with_the_name_of_a_skill_is_named_as_not_shared() {
    let project = repository(
        "-- .claude/skills/tidy/SKILL.md --\n---\nname: tidy\ndescription: d\n---\nTidy up.\n\
         -- .claude/commands/tidy.md --\nFollow the skill for $ARGUMENTS.\n",
    );
    project.run("init --yes --clients claude,gemini").ok().says("in place of .claude/commands/tidy.md");
}

#[test]
fn init_says_where_instructions_went_and_explain_what_holds_a_copy_back() {
    let project = repository("-- CLAUDE.md --\nUse tabs.\n-- .claude/commands/ship.md --\nTag it.\n");
    project.run("init --yes --clients claude,codex").ok().says("from CLAUDE.md to AGENTS.md");
    let held = "share_native = true\n[items]\n'command/ship' = { except = ['codex'] }";
    edit(&project, ".terret/terret.toml", "share_native = true", held);
    project.run("explain ship").ok().says("terret.toml keeps it from this client");
}

#[test]
fn init_names_the_items_that_lie_too_deep() {
    let files =
        [".claude/skills/group/deep/SKILL.md", ".gemini/agents/group/deep.md", ".claude/skills/ship/sample/SKILL.md"];
    let deep = files.map(|file| format!("-- {file} --\n---\nname: deep\ndescription: d\n---\nDeep.\n")).concat();
    let report = repository(&format!("{SKILL}{deep}")).run("init --yes --json --clients claude,gemini").ok().json();
    let left: Vec<_> = report["files"].as_array().unwrap().iter().map(|it| it["path"].as_str().unwrap()).collect();
    assert_eq!(left, files[..2]);
    assert!(report["files"][0]["reason"].as_str().unwrap().contains("subfolder"));
}

#[test]
fn init_shares_or_names_every_subagent() {
    let project = repository(
        "-- .agents/agents/other.md --\n---\nname: other\ndescription: d\n---\nOf another client.\n\
         -- .claude/agents/bare.md --\nWithout keys.\n\
         -- .github/chatmodes/old.chatmode.md --\n---\ndescription: d\n---\nAn old mode.\n",
    );
    let run = project.run("init --yes --verbose --clients claude,codex,copilot").ok();
    run.says(".agents/agents/other.md: its client is not among").says("its own client skips this subagent");
    assert!(project.read(".claude/agents/old.md").contains("An old mode."));
}

#[test]
fn a_note_names_only_a_few_of_many_files() {
    let mut files = String::new();
    for name in 'a'..='h' {
        let _ = writeln!(files, "-- .claude/skills/{name}/SKILL.md --\n---\nname: {name}\ndescription: d\n---\nDo.");
        let _ = writeln!(files, "-- .opencode/commands/{name}.md --\nCall it.");
    }
    repository(&files).run("init --yes").ok().says(".opencode/commands/e.md and 3 more");
}

#[test]
fn a_rule_that_a_stricter_one_overrides_is_named() {
    let rules = r#"{"permissions": {"deny": ["Bash(git push:*)"], "ask": ["Bash(git push:*)"]}}"#;
    let project = repository(&format!("-- .claude/settings.json --\n{rules}\n"));
    project.run("init --yes --verbose --clients claude,codex").ok().says("deny/Bash(git push:*) overrides it");
    project.run("check").ok();
}
