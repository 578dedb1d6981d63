use super::*;

fn skill(folder: &str, keys: &str, body: &str) -> String {
    format!("-- {folder}/ship/SKILL.md --\n---\nname: ship\ndescription: Ship it\n{keys}---\n{body}\n")
}

#[test]
fn cursor_rules_are_read_as_cursor_reads_them() {
    let project = imported(
        "-- .cursor/rules/ui.mdc --\n---\nglobs: *.tsx, **/*.css\n---\nUI.\n\
         -- .cursor/rules/db/sql.mdc --\n---\ndescription: API: handlers\nglobs:\nalwaysApply: false\n---\nSQL.\n\
         -- .cursor/rules/all.mdc --\n---\nglobs: *.rs\nalwaysApply: true\n---\nAll.\n",
        "--clients cursor,claude",
    );
    assert!(project.read(".cursor/rules/ui.mdc").contains("globs: *.tsx,**/*.css\n"));
    assert!(project.read(".claude/rules/ui.md").contains("  - \"*.tsx\"\n  - \"**/*.css\"\n"));
    assert_eq!(
        project.read(".terret/rules/db/sql.md"),
        "---\ndescription: \"API: handlers\"\non_demand: true\n---\nSQL.\n"
    );
    assert_eq!(project.read(".terret/rules/all.md"), "All.\n");
}

#[test]
fn a_file_that_is_source_already_keeps_its_bytes() {
    let text = "\u{feff}---\r\nname: ship\r\ndescription: Run when: tests fail\r\nversion: 1.10\r\nargument-hint: \"[id]\"\r\nx-team: core\r\n---";
    let project = sandbox("-- .claude/skills/ship/run.sh +x --\n#!/bin/sh\n");
    project.write(".claude/skills/ship/SKILL.md", text);
    init(&project, "");
    assert_eq!(project.read(".terret/skills/ship/SKILL.md"), text);
    let keys =
        "name: ship\ndescription: \"Run when: tests fail\"\nversion: 1.10\nargument-hint: \"[id]\"\nx-team: core\n";
    assert_eq!(project.read(".claude/skills/ship/SKILL.md"), format!("---\n{keys}---\n"));
    assert!(project.snapshot()[".terret/skills/ship/run.sh"].starts_with(terret_testkit::EXECUTABLE));
}

#[test]
fn lone_carriage_returns_end_lines_and_a_comment_needs_no_key() {
    let project = sandbox("-- .gemini/commands/go.toml --\n# Why.\nprompt = \"Go.\"\n");
    project.write(".cursor/rules/a.mdc", "---\rglobs: *.rs\r---\rRust.\r");
    init(&project, "--clients claude,cursor,gemini");
    assert!(project.read(".claude/rules/a.md").ends_with("  - \"*.rs\"\n---\nRust.\n"));
    assert_eq!(project.read(".terret/commands/go.md"), "---\n# Why.\ndescription:\n---\nGo.\n");
}

#[test]
fn one_bad_file_hides_nothing_else() {
    let project = sandbox(
        "-- .cursor/rules/bad.mdc --\n---\nglobs: [x\n---\nBad.\n-- .cursor/rules/good.mdc --\n---\nglobs: *.rs\n---\nGood.\n\
         -- .cursor/mcp.json --\n{\"mcpServers\": \n-- .mcp.json --\n{\"mcpServers\": {\"a\": {\"command\": \"a\"}}}\n",
    );
    let before = project.snapshot();
    project.run("init --import").ok().says(".cursor/rules/bad.mdc:2: left as it is").says(".cursor/mcp.json:");
    assert!(project.exists(".terret/rules/good.md") && project.exists(".terret/mcp.json"));
    for path in [".cursor/rules/bad.mdc", ".cursor/mcp.json"] {
        assert_eq!(project.snapshot()[path], before[path]);
    }
}

#[test]
fn copies_and_links_become_one_item() {
    let archive = skill(".agents/skills", "", "Go.")
        + &skill(".cursor/skills", "", "\nGo.")
        + "-- .claude/skills/ship -> ../../.agents/skills/ship --\n";
    let rules = "-- .cursor/rules/ts.mdc --\n---\nglobs: *.{ts,tsx}\n---\nTypes.\n\
        -- .claude/rules/typescript.md --\n---\ndescription: Types\npaths: \"*.ts,*.tsx\"\n---\nTypes.\n";
    let project = imported(&(archive + rules), SIX);
    let in_source =
        |text: &str| holding(&project, text).into_iter().filter(|path| path.starts_with(".terret/")).count();
    assert_eq!((in_source("Go."), in_source("Types.")), (1, 1));
}

#[test]
fn a_clients_own_spelling_goes_under_its_key() {
    let project = imported(
        "-- .claude/agents/critic.md --\n---\nname: critic\ndescription: Judges\ntools: Read, Grep\nmodel: opus\n---\nJudge.\n\
         -- .gemini/agents/critic.md --\n---\nname: critic\ndescription: Judges\ntools: [read_file, grep_search]\nmodel: gemini-2.5-pro\ntemperature: 0.2\n---\nJudge.\n",
        "",
    );
    let keys = "tools: Read, Grep\nmodel: {claude: opus, gemini: gemini-2.5-pro}\nx-gemini:\n  temperature: 0.2\n";
    assert_eq!(
        project.read(".terret/agents/critic.md"),
        format!("---\nname: critic\ndescription: Judges\n{keys}---\nJudge.\n")
    );
    assert!(project.read(".gemini/agents/critic.md").contains("temperature: 0.2"));
}

#[test]
fn a_subagent_stays_a_subagent_even_if_that_costs_a_duplicate() {
    let project = imported(
        "-- .claude/agents/a.md --\n---\nname: a\ndescription: A\nmodel: opus\n---\nAct.\n",
        "--clients claude,copilot,cursor",
    );
    assert!(project.read(".claude/agents/a.md").contains("model: opus"));
    assert!(!project.exists(".claude/skills"));
}

#[test]
fn copies_that_differ_stay_with_their_clients_until_one_is_deleted() {
    let project =
        sandbox(&(skill(".claude/skills", "", "Claude's way.") + &skill(".gemini/skills", "", "Gemini's way.")));
    init(&project, "--clients claude,gemini,codex")
        .says("this differs from .terret/skills/ship, and stays with gemini");
    let gets = |client: &str| {
        let report = project.run("check --json").json();
        let mut own = report["deliveries"].as_array().unwrap().iter().filter(|delivery| delivery["client"] == client);
        let path = own.next().unwrap()["paths"][0].as_str().unwrap().to_owned();
        assert!(own.next().is_none() && path.contains("/ship/"), "{report:#}");
        project.read(&path).lines().last().unwrap().to_owned()
    };
    assert_eq!([gets("claude"), gets("codex"), gets("gemini")], ["Claude's way.", "Claude's way.", "Gemini's way."]);
    project.remove(".terret/skills/ship@gemini");
    project.run("sync").ok();
    assert_eq!(gets("gemini"), "Claude's way.");
}

#[test]
fn names_that_only_some_clients_tell_apart_are_kept_apart() {
    let commands = "-- .claude/commands/ship.md --\nOne.\n-- .claude/commands/db/go.md --\nTwo.\n-- .claude/commands/db-go.md --\nThree.\n";
    let project = sandbox(&(skill(".claude/skills", "", "Go.") + commands));
    init(&project, SIX).says("this is now called `ship-command`");
    for text in ["Go.", "One.", "Two.", "Three."] {
        assert!(holding(&project, text).iter().any(|path| path.starts_with(".claude/")), "{text}");
    }
    let project =
        imported(&(skill(".gemini/skills", "", "Go.") + "-- .gemini/commands/ship.toml --\nprompt = \"One.\"\n"), SIX);
    assert!(project.exists(".gemini/commands/ship.toml"));
}

#[test]
fn a_restriction_reaches_the_other_clients() {
    let project = imported(
        "-- .github/chatmodes/plan.chatmode.md --\n---\ndescription: Plans\ntools: ['codebase', 'fetch']\n---\nPlan.\n\
         -- .github/prompts/fix.prompt.md --\n---\nagent: agent\ndescription: Fixes\n---\nFix.\n\
         -- opencode.json --\n{\"agent\": {\"safe\": {\"description\": \"Safe\", \"prompt\": \"Look.\", \"tools\": {\"bash\": false}}}}\n",
        "--clients claude,copilot,opencode",
    );
    assert!(project.read(".claude/agents/plan.md").contains("tools: [Read, Grep, Glob, WebFetch]"));
    assert!(project.read(".claude/agents/safe.md").contains("disallowedTools: [Bash]"));
    // As a skill it would lose its `agent`.
    assert!(project.read(".github/prompts/fix.prompt.md").contains("agent: agent"));
}

#[test]
fn a_commands_arguments_and_comments_come_along() {
    let project = imported(
        "-- .gemini/commands/git/log.toml --\n# Ask ops first.\ndescription = \"Log\"\nprompt = \"Read !{git log} for {{args}}\"\n",
        "",
    );
    assert_eq!(
        project.read(".terret/commands/git/log.md"),
        "---\n# Ask ops first.\ndescription: Log\n---\nRead !`git log` for $ARGUMENTS\n"
    );
    assert!(project.read(".gemini/commands/git/log.toml").contains("Read !{git log} for {{args}}"));
}

#[test]
fn skills_that_something_else_depends_on_are_used_where_they_lie() {
    let archives = [
        (".agents/skills", "-- skills-lock.json --\n{\"skills\": {\"ship\": {}}}\n"),
        (".gemini/skills", "-- .gemini/skills/ship/run.sh --\n-- AGENTS.md --\nRun .gemini/skills/ship/run.sh.\n"),
        ("skills", "-- .claude/skills -> ../skills --\n"),
    ];
    for (folder, more) in archives {
        let project = imported(&(skill(folder, "", "Go.") + more), SIX);
        assert!(project.read(".terret/terret.toml").contains(&format!("\"{folder}/ship\"")), "{folder}");
        assert!(!project.exists(".terret/skills") && project.read(".claude/skills/ship/SKILL.md").contains("Go."));
        project.run("clean").ok();
        assert!(project.read(&format!("{folder}/ship/SKILL.md")).contains("Go."));
    }
}

#[test]
fn a_client_that_is_not_served_keeps_its_files() {
    let rule = "---\nglobs: *.rs\n---\nRust.\n";
    let project = imported(&format!("-- .cursor/rules/rust.mdc --\n{rule}"), "--clients claude");
    assert_eq!(project.read(".cursor/rules/rust.mdc"), rule);
    assert!(project.read(".claude/rules/rust.md").contains("Rust."));
}

#[test]
fn an_item_with_a_credential_is_left() {
    let token = format!("ghp_{}", "Zq7Xk2Lm9Pw4Rt8Vb3Nc6Hd5Jf1Gs0YaEuKo");
    let project =
        sandbox(&(skill(".claude/skills", "", "Go.") + &format!("-- .claude/skills/ship/env --\nTOKEN={token}\n")));
    init(&project, SIX).says(".claude/skills/ship/env:1: this looks like a credential").never_says(&token);
    assert_eq!(holding(&project, &token), [".claude/skills/ship/env"]);
}

#[test]
fn importing_the_output_again_folds_nothing_into_the_instructions() {
    let project = sandbox(
        "-- .terret/terret.toml --\nclients = [\"claude\", \"codex\", \"copilot\", \"cursor\", \"gemini\", \"opencode\"]\n-- AGENTS.md --\nText.\n\
         -- .terret/rules/a.md --\nA rule.\n-- .terret/rules/b.md --\n---\nglobs: [\"*.rs\"]\n---\nScoped.\n-- README.md --\nRead me.\n\
         -- .terret/agents/critic.md --\n---\nname: critic\ndescription: Judges\n---\nJudge.\n-- .terret/commands/db/go.md --\nGo $ARGUMENTS\n",
    );
    project.run("sync").ok();
    // The lines that lead to AGENTS.md come back as the user's own.
    let is_output = |path: &str| !path.starts_with(".terret/") && ![".claude/CLAUDE.md", "GEMINI.md"].contains(&path);
    let output = || project.snapshot().into_iter().filter(|(path, _)| is_output(path)).collect::<Vec<_>>();
    let first = output();
    project.remove(".terret");
    init(&project, SIX);
    assert_eq!(output(), first);
    assert_eq!(project.read(".terret/rules/a.md"), "A rule.\n");
    assert!(!project.exists(".terret/skills") && !project.read("AGENTS.md").contains("Judge."));
}
