//! A package's own rules and skills as homes.

use serde_json::{Value, json};
use terret_testkit::Sandbox;

use super::project::{SIX, edit, holding, shared};

fn skill(folder: &str, text: &str) -> String {
    format!("-- {folder}/ship/SKILL.md --\n---\nname: ship\ndescription: Ships it\n---\n{text}\n")
}

/// The files through which the surface gets the item, which must arrive with no problem.
fn ways(project: &Sandbox, name: &str, surface: &str) -> Value {
    let report = project.run("sync --json").ok().json();
    let mut all = report["deliveries"].as_array().unwrap().iter();
    let delivery = all.find(|it| it["name"] == name && it["surface"] == surface).unwrap();
    assert_eq!(delivery["problems"], json!([]), "{name} in {surface}");
    delivery["paths"].clone()
}

#[test]
fn a_rule_that_is_added_later_is_shared_until_it_is_deleted() {
    let project = shared("-- AGENTS.md --\nAt the root.\n", SIX);
    project.write("web/.claude/rules/tabs.md", "Use tabs.\n");
    project.run("check").exits(1);
    project.run("sync").ok();
    project.run("check").ok();
    assert!(project.read(".cursor/rules/web/tabs.mdc").contains("globs: web/**\n"));
    for surface in ["claude", "copilot.cli"] {
        assert_eq!(ways(&project, "web/tabs", surface), json!(["web/.claude/rules/tabs.md"]));
    }
    assert_eq!(ways(&project, "web/tabs", "copilot.vscode"), json!([".github/instructions/web/tabs.instructions.md"]));
    project.run("explain web/a.ts").ok().says("rule/web/tabs");
    project.run("explain a.ts").ok().says("do not match");

    edit(&project, ".cursor/rules/web/tabs.mdc", "Use tabs.", "Use wide tabs.");
    project.run("adopt").ok();
    assert_eq!(project.read("web/.claude/rules/tabs.md"), "Use wide tabs.\n");
    project.remove("web/.claude/rules/tabs.md");
    project.run("sync").ok();
    assert_eq!(holding(&project, "wide tabs"), [""; 0]);
}

#[test]
fn a_client_that_matches_from_the_root_gets_a_copy_with_the_package_in_its_globs() {
    let project =
        shared("-- web/.claude/rules/ts.md --\n---\npaths: ['src/**']\n---\nBe strict.\n", "claude,copilot.cli");
    let copy = ".github/instructions/web/ts.instructions.md";
    assert_eq!(ways(&project, "web/ts", "copilot.cli"), json!([copy]));
    assert!(project.read(copy).contains("web/src/**"));
    edit(&project, "web/.claude/rules/ts.md", "'src/**'", "'src/**', '**/*.css'");
    project.run("sync").says("takes some of the globs otherwise");
}

#[test]
fn equal_copies_follow_only_within_their_package() {
    let project = shared(
        "-- web/.claude/rules/tabs.md --\nUse tabs.\n-- api/.claude/rules/tabs.md --\nUse tabs.\n\
         -- web/.cursor/rules/tabs.mdc --\n---\nalwaysApply: true\n---\nUse tabs.\n",
        "claude,cursor",
    );
    edit(&project, "web/.claude/rules/tabs.md", "tabs", "spaces");
    project.run("sync").ok();
    assert_eq!(holding(&project, "Use spaces."), ["web/.claude/rules/tabs.md", "web/.cursor/rules/tabs.mdc"]);
    assert_eq!(holding(&project, "Use tabs."), [".cursor/rules/api/tabs.mdc", "api/.claude/rules/tabs.md"]);
}

#[test]
fn a_skill_names_its_package_and_gives_way_to_a_namesake() {
    let project = shared(&skill("web/.claude/skills", "Ship the site."), "claude,codex");
    assert!(project.read(".agents/skills/ship/SKILL.md").contains("For work in web/. Ships it"));
    assert_eq!(ways(&project, "ship", "claude"), json!(["web/.claude/skills/ship/SKILL.md"]));

    project.write(".claude/skills/ship/SKILL.md", "---\nname: ship\ndescription: Ships all\n---\nShip all.\n");
    project.run("sync").ok();
    assert!(project.read(".agents/skills/ship/SKILL.md").contains("Ship all."));
    let renamed = project.read(".agents/skills/web-ship/SKILL.md");
    assert!(renamed.contains("name: web-ship") && renamed.contains("Ship the site."), "{renamed}");
    project.run("doctor").ok().never_says("ship");
}

#[test]
fn a_sample_and_a_repeat_of_the_roots_skill_are_no_items() {
    let files =
        [(".claude/skills", "Ship."), ("web/.claude/skills", "Ship."), ("examples/a/.claude/skills", "A sample.")];
    let project = shared(&files.map(|(folder, text)| skill(folder, text)).concat(), "claude,codex");
    let copies: Vec<_> = project.files().into_iter().filter(|file| file.starts_with(".agents/")).collect();
    assert_eq!(copies, [".agents/skills/ship/SKILL.md"]);
}
