//! Instruction files and review texts.

use super::project::{SIX, commit, edit, holding, shared};

const LINES: &str =
    "Always run the whole test suite.\nNever commit generated files.\nKeep every function short and plain.\n";

#[test]
fn a_clients_file_is_the_home_where_all_can_be_led_to_it() {
    let project = shared("-- CLAUDE.md --\nUse tabs.\n", "claude,cursor,gemini");
    assert!(project.read("GEMINI.md").contains("@CLAUDE.md") && !project.exists("AGENTS.md"));

    edit(&project, ".terret/terret.toml", "\"cursor\"", "\"cursor\", \"codex\"");
    project.run("sync").ok();
    assert_eq!(holding(&project, "Use tabs."), ["AGENTS.override.md", "CLAUDE.md"]);
    assert_eq!(project.read("CLAUDE.md"), "Use tabs.\n");
}

#[test]
fn an_equal_file_follows_agents_md() {
    let project = shared("-- AGENTS.md --\nUse tabs.\n-- CLAUDE.md --\nUse tabs.\n", "claude,codex");
    commit(&project);
    project.write("AGENTS.md", "Use spaces.\n");
    project.run("sync").ok();
    assert_eq!(project.read("CLAUDE.md"), "Use spaces.\n");
    assert!(!project.exists(".claude"));
}

#[test]
fn another_version_of_agents_md_is_not_led_to_it() {
    let project = shared(&format!("-- AGENTS.md --\n{LINES}For all.\n-- CLAUDE.md --\n{LINES}For one.\n"), SIX);
    assert!(!project.exists(".claude"));
    let project = shared(&format!("-- AGENTS.md --\n{LINES}-- CLAUDE.md --\nFor one.\n"), SIX);
    assert!(project.read(".claude/CLAUDE.md").contains("@../AGENTS.md"));
}

#[test]
fn a_rule_that_repeats_the_instructions_is_no_item() {
    let rule = "-- .cursor/rules/main.mdc --\n---\nalwaysApply: true\n---\n";
    for body in [LINES, "Follow AGENTS.md.\n"] {
        let project = shared(&format!("-- AGENTS.md --\n{LINES}{rule}{body}"), SIX);
        assert!(!project.exists(".claude/rules") && !project.exists(".terret/rules"));
    }
}

#[test]
fn review_texts_reach_the_other_bots() {
    let project = shared("-- AGENTS.md --\nUse tabs.\n-- .cursor/BUGBOT.md --\nFlag panics.\n", SIX);
    assert_eq!(holding(&project, "Flag panics."), [".cursor/BUGBOT.md", ".gemini/styleguide.md", "REVIEW.md"]);
    let project = shared("-- REVIEW.md --\nFlag leaks.\n-- .cursor/BUGBOT.md --\nFlag panics.\n", SIX);
    assert_eq!(holding(&project, "Flag panics."), [".cursor/BUGBOT.md"]);
}

#[test]
fn instructions_stay_where_a_client_has_their_text_from_another_file() {
    let common = "Format the code before every commit.\nName each test after what it shows.\n";
    let project = shared(&format!("-- GEMINI.md --\n{common}-- .claude/CLAUDE.md --\nBe brief.\n{common}"), SIX);
    assert!(project.read(".claude/CLAUDE.md").contains("Be brief."));
    assert!(!project.exists("AGENTS.md"), "Copilot CLI would read it beside GEMINI.md");
    assert!(project.read("AGENTS.override.md").contains("Be brief."));
    project.run("check").ok();
}
