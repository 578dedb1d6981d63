//! Rules, skills, subagents and commands in daily use.

use super::project::{SIX, changed, commit, edit, holding, repository, shared};

const SKILL: &str = "
-- .claude/skills/ship/SKILL.md --
---
name: ship
description: Ships a release.
---
Tag it.
-- .claude/skills/ship/notes.md --
First notes.
";

const TWINS: &str = "
-- .claude/rules/tests.md --
---
paths: [\"test/**\"]
---
Use fake timers.
-- .cursor/rules/timers.mdc --
---
description: Cursor's own words
globs: test/**
alwaysApply: false
---
Use fake timers.
";

#[test]
fn a_home_reaches_only_the_clients_that_lack_it() {
    let project = shared(SKILL, SIX);
    assert_eq!(holding(&project, "Tag it."), [".agents/skills/ship/SKILL.md", ".claude/skills/ship/SKILL.md"]);
    edit(&project, ".claude/skills/ship/notes.md", "First", "Second");
    project.run("check").exits(1);
    project.run("sync").ok();
    assert_eq!(project.read(".agents/skills/ship/notes.md"), "Second notes.\n");

    project.remove(".claude/skills/ship");
    project.run("sync").ok();
    assert!(!project.exists(".agents"));
}

#[test]
fn a_new_file_is_shared_at_the_next_sync() {
    let project = shared(SKILL, "claude,cursor");
    project.write(".cursor/rules/api.mdc", "---\nglobs: api/**\n---\nVersion it.\n");
    project.run("check").exits(1);
    project.run("sync").ok();
    assert!(project.read(".claude/rules/api.md").contains("api/**"));
    assert_eq!(project.read(".cursor/rules/api.mdc"), "---\nglobs: api/**\n---\nVersion it.\n");
}

#[test]
fn an_equal_copy_follows_with_its_own_keys() {
    let project = shared(TWINS, "claude,cursor");
    assert_eq!(holding(&project, "fake timers"), [".claude/rules/tests.md", ".cursor/rules/timers.mdc"]);
    commit(&project);
    edit(&project, ".claude/rules/tests.md", "fake", "real");
    edit(&project, ".claude/rules/tests.md", "test/", "spec/");
    project.run("sync").ok();
    let follower = "---\ndescription: Cursor's own words\nglobs: spec/**\nalwaysApply: false\n---\nUse real timers.\n";
    assert_eq!(project.read(".cursor/rules/timers.mdc"), follower);

    project.run("clean").ok();
    assert_eq!(project.read(".cursor/rules/timers.mdc"), follower);
    project.run("sync").ok();
    edit(&project, ".cursor/rules/timers.mdc", "real", "no");
    project.run("sync").exits(2).says("timers.mdc");
    project.write(".cursor/rules/timers.mdc", follower);
    project.remove(".claude/rules/tests.md");
    project.run("sync").ok();
    assert!(!project.exists(".cursor/rules/timers.mdc"));
}

#[test]
fn a_namesake_stays_its_clients_and_displaces_no_home() {
    let project =
        shared("-- .cursor/rules/api.mdc --\n---\nglobs: api/**\n---\nFor Cursor.\n", "claude,cursor,windsurf");
    project.run("clean").ok();
    project.write(".claude/rules/api.md", "---\npaths: [\"api/**\"]\n---\nFor Claude.\n");
    project.run("sync").ok();
    assert_eq!(holding(&project, "For Claude."), [".claude/rules/api.md"]);
    assert_eq!(holding(&project, "For Cursor.").len(), 2);
    project.run("doctor").says("claude has this for rule/api");
}

#[test]
fn grants_and_a_clients_own_keys_stay_in_the_home() {
    let project = shared(
        "
-- .github/skills/run/SKILL.md --
---
name: run
description: Runs it.
allowed-tools: Bash
---
Run.
-- .claude/agents/fixer.md --
---
name: fixer
description: Fixes.
permissionMode: bypassPermissions
model: opus
color: teal
---
Fix.
",
        SIX,
    );
    assert_eq!(holding(&project, "allowed-tools"), [".github/skills/run/SKILL.md"]);
    assert!(project.exists(".claude/skills/run/SKILL.md") && project.exists(".codex/agents/fixer.toml"));
    for word in ["bypassPermissions", "opus", "teal"] {
        assert_eq!(holding(&project, word), [".claude/agents/fixer.md"]);
    }
    project.run("check --json").ok().never_says("has no equivalent").never_says("another client's model");
}

#[test]
fn what_is_personal_hidden_or_secret_is_not_shared() {
    let token = ["ghp_", "x7Kq2LmN9pR4sT6vW8yZ1bC3dF5gH0jAeIuO"].concat();
    let project = repository(&format!(
        "
-- .gitignore --
mine.md
-- .claude/commands/mine.md --
WORD ignored
-- .claude/commands/deploy.md --
WORD {token}
-- .claude/commands/outside.md -> ../../../outside.md --
-- .github/instructions/review.instructions.md --
---
applyTo: '**'
excludeAgent: coding-agent
---
WORD for reviews
"
    ));
    std::fs::write(project.base().join("outside.md"), "WORD outside\n").unwrap();
    let before = holding(&project, "WORD");
    project.run(&format!("init --yes --clients {SIX}")).ok().says("deploy.md:1").never_says(&token);
    assert_eq!(holding(&project, "WORD"), before);
}

#[test]
fn a_manual_rule_stays_manual() {
    let project = shared("-- .cursor/rules/reset.mdc --\n---\nalwaysApply: false\n---\nDrop every table.\n", SIX);
    assert!(project.read(".claude/skills/reset/SKILL.md").contains("disable-model-invocation: true"));
    assert!(!project.exists("AGENTS.md") && !project.exists(".claude/rules"));
}

#[test]
fn a_home_that_is_broken_or_empty_keeps_its_copies() {
    let project = shared(SKILL, "claude,codex");
    for text in ["", "---\nname: ship\ndescription: d\n---\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n"] {
        project.write(".claude/skills/ship/SKILL.md", text);
        project.run("sync").exits(2).says(".claude/skills/ship/SKILL.md");
        assert!(project.read(".agents/skills/ship/SKILL.md").contains("Tag it."));
    }
}

#[test]
fn a_home_is_not_dropped_by_a_change_of_the_settings() {
    for (old, new) in [("\"claude\", ", ""), ("share_native = true", "")] {
        let project = shared(&format!("{SKILL}{TWINS}"), "claude,codex,cursor");
        edit(&project, ".terret/terret.toml", old, new);
        project.run("sync").exits(2).says("skill/ship").says("terret import").says("--force");
        project.run("sync --force").ok();
        assert!(project.exists(".claude/skills/ship/SKILL.md") && !project.exists(".agents/skills/ship"));
        assert!(project.exists(".cursor/rules/timers.mdc"));
        project.run("check").ok();
    }
}

#[test]
fn a_narrowed_run_reads_every_home() {
    let project = shared(SKILL, "claude,codex");
    edit(&project, ".claude/skills/ship/SKILL.md", "Tag it.", "Sign it.");
    project.run("sync --clients codex").ok();
    assert!(project.read(".agents/skills/ship/SKILL.md").contains("Sign it."));
}

#[test]
fn items_says_whom_a_home_is_for() {
    let project = shared(SKILL, "claude,codex,copilot");
    let config = project.read(".terret/terret.toml");
    project
        .write(".terret/terret.toml", format!("{config}[items.\"skill/ship\"]\nexcept = [\"codex\", \"copilot\"]\n"));
    project.run("sync").ok();
    project.run("check --strict").exits(1).says("leak:copilot:skill/ship");
    assert!(!project.exists(".agents"));
    edit(&project, ".terret/terret.toml", "skill/ship", "skill/shop");
    project.run("sync").exits(2).says("terret.toml:4").says("did you mean `skill/ship`");
}

#[test]
fn the_source_folder_goes_over_a_home() {
    let project = shared(SKILL, "claude,codex");
    let before = project.snapshot();
    project.write(".terret/skills/ship/SKILL.md", "---\nname: ship\ndescription: Ours.\n---\nOurs.\n");
    project.run("sync").ok();
    assert!(project.read(".agents/skills/ship/SKILL.md").contains("Ours."));
    assert!(changed(&before, &project).iter().all(|path| !path.starts_with(".claude")));
}

#[test]
fn strays_are_named_without_share_native() {
    let project = repository(&format!("{SKILL}-- .terret/terret.toml --\nclients = [\"claude\", \"codex\"]\n"));
    project.run("sync").ok();
    assert!(!project.exists(".agents"));
    project.run("check").ok().never_says("skill/ship");
    project.run("check --strict").exits(1).says(".claude/skills/ship/SKILL.md").says("share_native");
    project.run("doctor").says("skill/ship is in a place of claude");
}

#[test]
fn entries_of_a_clients_settings_are_homes() {
    let settings = "{\"command\": {\"test\": {\"template\": \"Run the tests.\", \"description\": \"Tests\"}}}\n";
    let project = shared(&format!("-- opencode.json --\n{settings}"), "claude,opencode");
    assert_eq!(holding(&project, "Run the tests."), [".claude/commands/test.md", "opencode.json"]);
}

#[test]
fn the_users_own_files_are_homes() {
    let project = repository("");
    terret_testkit::unpack(&project.home(), &format!("{SKILL}-- .claude/CLAUDE.md --\nBe terse.\n"));
    project.run("init --user --yes --clients claude,codex").ok();
    let read = |path: &str| std::fs::read_to_string(project.home().join(path)).unwrap();
    assert_eq!(read(".claude/CLAUDE.md"), "Be terse.\n");
    assert!(read(".codex/AGENTS.md").contains("Be terse.") && read(".agents/skills/ship/SKILL.md").contains("Tag it."));
    project.run("check --user").ok();
}

#[test]
fn doctor_names_two_subagents_of_one_name() {
    let agent =
        |file: &str| format!("-- .claude/agents/{file}.md --\n---\nname: fixer\ndescription: d\n---\nAs {file}.\n");
    let project = repository(&(agent("one") + &agent("two")));
    project.run("doctor --clients claude").says(".claude/agents/two.md:2").says("both named `fixer`");
}

#[test]
fn claude_codes_copy_of_a_subagent_is_hidden_from_copilot() {
    let (home, copy) = (".github/agents/critic.agent.md", ".claude/agents/critic.md");
    let text = "---\nname: critic\ndescription: d\n---\nFind faults.\n";
    let project = shared(&format!("-- {home} --\n{text}"), "claude,copilot");
    for key in ["user-invocable: false", "disable-model-invocation: true"] {
        assert!(project.read(copy).contains(key), "{key}");
    }
    project.run("check --strict").ok();
    edit(&project, copy, "faults", "flaws");
    project.run("adopt").ok();
    assert_eq!(project.read(home), text.replace("faults", "flaws"));
    project.run("sync").ok();

    // The keys stay with that file, once it is the user's.
    project.run("eject --yes").ok();
    for start in ["init", "init --import"] {
        project.run(&format!("{start} --yes --clients claude,copilot,gemini")).ok();
        project.run("check --strict").ok();
        assert!(project.read(copy).contains("user-invocable: false"), "{start}");
        assert!([home, ".gemini/agents/critic.md"].iter().all(|path| !project.read(path).contains("invoca")));
        project.run("undo").ok();
    }
}

#[test]
fn one_file_of_a_subagent_serves_claude_code_and_copilot_where_neither_has_its_own() {
    let project = shared("-- .gemini/agents/critic.md --\n---\nname: critic\ndescription: d\n---\nFind faults.\n", SIX);
    assert!(!project.exists(".github/agents") && !project.read(".claude/agents/critic.md").contains("invoca"));
}

#[test]
fn no_copy_goes_beside_a_file_whose_name_differs_only_in_case() {
    let (home, twin) = (SKILL.replace(".claude/", ".agents/"), SKILL.replace("SKILL.md", "skill.md"));
    let project = shared(&format!("{home}{twin}"), "claude,codex");
    assert_eq!(holding(&project, "Tag it."), [".agents/skills/ship/SKILL.md", ".claude/skills/ship/skill.md"]);
}

#[test]
fn init_writes_no_copy_for_vs_code_that_copilot_cli_would_list_as_well() {
    let project = shared(
        "
-- .claude/agents/spec/tasks.md --
---
name: task-writer
description: Writes the tasks.
---
Write them.
-- .claude/commands/spec.plan.md --
---
description: Plans the work.
---
Plan it.
-- .claude/commands/ship.md --
---
description: Ships the work.
---
Ship it.
",
        SIX,
    );
    for (text, copies) in [("Writes the tasks.", 0), ("Plans the work.", 0), ("Ships the work.", 1)] {
        let in_github = holding(&project, text).into_iter().filter(|path| path.starts_with(".github/"));
        assert_eq!(in_github.count(), copies, "{text}");
    }
    assert!(project.read(".gemini/commands/spec.plan.toml").contains("Plan it."));
    assert!(project.read(".terret/terret.toml").contains(r#""agent/task-writer" = { except = ["copilot.vscode"] }"#));
    project.run("check").ok();
}

#[test]
fn copilot_cli_finds_one_file_of_a_subagent_in_a_subfolder() {
    let project = shared("", "claude,copilot");
    project
        .write(".terret/agents/spec/tasks.md", "---\nname: tasks\ndescription: Writes the tasks.\n---\nWrite them.\n");
    project.run("sync").ok();
    assert!(project.read(".claude/agents/spec/tasks.md").contains("disable-model-invocation: true"));
    assert!(project.read(".github/agents/tasks.agent.md").contains("Write them."));
    project.run("check --strict").ok();
}
