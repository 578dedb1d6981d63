//! Instruction files and review texts.

use super::project::{SIX, changed, commit, edit, holding, repository, shared};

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

    edit(&project, "CLAUDE.md", "spaces", "both");
    project.run("adopt").ok().says("CLAUDE.md -> AGENTS.md");
    assert_eq!(holding(&project, "Use both."), ["AGENTS.md", "CLAUDE.md"]);
    project.run("check").ok();
}

#[test]
fn another_version_of_agents_md_is_not_led_to_it() {
    let project = shared(&format!("-- AGENTS.md --\n{LINES}For all.\n-- CLAUDE.md --\n{LINES}For one.\n"), SIX);
    assert!(!project.exists(".claude"));
    let project = shared(&format!("-- AGENTS.md --\n{LINES}-- CLAUDE.md --\nFor one.\n"), SIX);
    assert!(project.read(".claude/CLAUDE.md").contains("@../AGENTS.md"));
}

#[test]
fn init_changes_no_cost_where_it_writes_nothing() {
    for (agents, clients) in [("", "claude,cursor"), (LINES, "claude,codex,cursor")] {
        for own in ["", "For one.\n"] {
            let project = repository(&format!("-- CLAUDE.md --\n{LINES}{own}"));
            if !agents.is_empty() {
                project.write("AGENTS.md", agents);
            }
            let tokens = || {
                let cost = project.run(&format!("cost --json --clients {clients}")).json();
                cost["clients"].as_array().unwrap().iter().map(|it| it["always"].clone()).collect::<Vec<_>>()
            };
            let before = tokens();
            project.run(&format!("init --yes --clients {clients}")).ok();
            assert_eq!(tokens(), before, "{agents:?} beside {own:?}");
        }
    }
}

#[test]
fn the_cure_for_a_second_version_keeps_its_text() {
    let project = repository(&format!("-- AGENTS.md --\n{LINES}-- CLAUDE.md --\n{LINES}For one.\n"));
    project.run("doctor --clients claude,cursor").says("terret init --import");
    project.run("init --yes --clients claude,cursor").ok().says("move what only CLAUDE.md says into AGENTS.md");
    project.write("AGENTS.md", format!("{LINES}For one.\n"));
    project.git("rm -q CLAUDE.md").ok();
    project.run("sync").ok();
    project.run("check --strict").ok();
    assert_eq!(holding(&project, "For one.").len(), 1);
}

#[test]
fn the_cure_for_a_home_and_its_stand_in_is_import() {
    let project = shared("-- AGENTS.md --\nRun the tests.\n", "claude,opencode,cursor");
    project.write("src/CLAUDE.md", "Keep this folder free of unsafe code.\n");
    project.run("sync").ok().says("terret import src/CLAUDE.md");
    project.run("import --yes src/CLAUDE.md").ok();
    project.run("check --strict").ok();
}

#[test]
fn init_names_the_files_that_follow() {
    let project = repository("-- AGENTS.md --\nUse tabs.\n-- CLAUDE.md --\nUse tabs.\n");
    project.run("init --yes --clients claude,codex").ok().says("a home that says the same: CLAUDE.md");
    project.write("CLAUDE.md", "Use spaces.\n");
    project.run("sync").exits(2).says("follows the home of instructions/AGENTS.md");
}

#[test]
fn init_warns_of_a_page_that_names_a_moved_rule() {
    let project = repository(
        "-- CLAUDE.md --\nRead LAB.md first.\n-- LAB.md --\n# Lab\nSee .claude/rules/units.md.\n\
         -- .claude/rules/units.md --\nGive every figure with its unit.\n",
    );
    project.run("init --yes --clients claude,codex").ok().says("LAB.md:2: this names .claude/rules/units.md");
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
fn text_beside_the_block_makes_no_namesake() {
    for (home, clients, files) in [
        (".clinerules", "claude,codex", &["AGENTS.override.md", ".claude/CLAUDE.md", "CLAUDE.md"][..]),
        (".windsurfrules", SIX, &["AGENTS.override.md", "CLAUDE.md", "GEMINI.md"]),
        ("web/CLAUDE.md", "claude,gemini", &["web/GEMINI.md"]),
        ("GEMINI.md", "codex,cursor,opencode", &["AGENTS.md"]),
    ] {
        let project = shared(&format!("-- {home} --\nAnswer in Korean.\n"), clients);
        for file in files {
            let block = if project.exists(file) { project.read(file) } else { String::new() };
            project.write(file, format!("{block}Mind line {}.\n", block.len()));
            let before = project.snapshot();
            project.run("sync").ok();
            assert_eq!(changed(&before, &project), [""; 0], "{file} beside {home}");
        }
        project.run("check").ok();
    }
}

#[test]
fn a_later_file_adds_to_a_home_that_its_client_gets() {
    for (home, clients, later) in [
        ("GEMINI.md", "gemini,cursor", ".cursorrules"),
        ("GEMINI.md", "gemini,windsurf", ".windsurfrules"),
        ("GEMINI.md", SIX, ".github/copilot-instructions.md"),
        ("CLAUDE.md", "claude,copilot", ".github/copilot-instructions.md"),
    ] {
        let project = repository(&format!("-- {home} --\nAnswer in Korean.\n"));
        let clients: Vec<&str> = clients.split(',').collect();
        project.write(".terret/terret.toml", format!("clients = {clients:?}\nshare_native = true\n"));
        project.run("sync").ok();
        project.write(later, "Use pnpm.\n");
        let before = project.snapshot();
        project.run("sync").ok().never_says("duplicate");
        assert_eq!(changed(&before, &project), [""; 0], "{later} beside {home}");
    }
}

#[test]
fn a_new_agents_md_takes_over_only_with_the_homes_text() {
    for (home, agents, clients) in
        [(".clinerules", "AGENTS.md", "claude,codex"), ("web/CLAUDE.md", "web/AGENTS.md", "claude,gemini")]
    {
        let project = shared(&format!("-- {home} --\nAnswer in Korean.\n"), clients);
        project.write(agents, "Use pnpm.\n");
        let before = project.snapshot();
        project.run("sync").exits(2).says(&format!("{agents}: this would replace {home}")).says("sync --force");
        assert_eq!(project.snapshot(), before);

        project.run("sync --force").ok();
        project.run("check").ok();
        project.run("undo").ok();
        project.write(agents, "Use pnpm.\n\nAnswer in Korean.\n");
        project.run("sync").ok();
        assert_eq!(holding(&project, "Korean"), [home.min(agents), home.max(agents)]);
    }
}

#[test]
fn an_edit_of_a_copy_goes_to_the_clients_file() {
    for home in [".clinerules", ".windsurfrules", ".github/copilot-instructions.md"] {
        let project = shared(&format!("-- {home} --\nAnswer in Korean.\n"), "claude,codex");
        edit(&project, "AGENTS.override.md", "Korean", "French");
        project.run("adopt").ok().says(&format!("AGENTS.override.md -> {home}"));
        assert_eq!(project.read(home), "Answer in French.\n");
        assert!(project.read("AGENTS.override.md").contains("terret:begin"));
        project.run("check").ok();
    }
}

#[test]
fn the_summary_counts_one_file_once() {
    let project = repository("-- .windsurfrules --\nAnswer in Korean.\n");
    let init = project.run(&format!("init --yes --clients {SIX}"));
    init.ok().says("instructions; +").never_says("instruction files").never_says("instructions, 1 rule");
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
