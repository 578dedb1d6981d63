//! What `init` moves, and what it holds back.

use std::fmt::Write;

use super::project::{SIX, SKILL, changed, edit, holding, repository, shared};
use crate::sandbox;

#[test]
fn instructions_move_only_for_a_client_that_needs_agents_md() {
    let project = repository("-- CLAUDE.md --\nUse tabs.\n-- api/CLAUDE.md --\nVersion it.\n");
    let before = project.snapshot();
    project.run(&format!("init --yes --clients {SIX}")).ok();
    assert_eq!(changed(&before, &project), ["CLAUDE.md", "api/CLAUDE.md"]);
    assert_eq!(holding(&project, "Use tabs."), ["AGENTS.md"]);
    assert_eq!(holding(&project, "Version it."), ["api/AGENTS.md"]);
    project.run("check --strict").ok();
    project.run("undo").ok();
    assert_eq!(project.snapshot(), before);
}

#[test]
fn instructions_stay_where_git_ignores_the_way_to_them() {
    let project = shared("-- CLAUDE.md --\nUse tabs.\n-- .gitignore --\n.claude/\n", SIX);
    assert!(!project.exists("AGENTS.md"));
    project.run("check --strict").ok();
}

#[test]
fn an_always_on_rule_moves_only_if_it_would_be_doubled() {
    let archive = "-- AGENTS.md --\nUse tabs.\n-- .cursor/rules/style.mdc --\n---\nalwaysApply: true\n---\nBe brief.\n";
    let project = shared(archive, "claude,cursor");
    assert_eq!(holding(&project, "Be brief."), [".claude/rules/style.md", ".cursor/rules/style.mdc"]);

    let project = repository(archive);
    project.run(&format!("init --yes --clients {SIX}")).ok();
    assert_eq!(holding(&project, "Be brief."), [".terret/rules/style.md", "AGENTS.md"]);
    project.run("check --strict").ok();
}

#[test]
fn a_link_to_agents_md_gives_way_where_it_would_double_a_rule() {
    for way in ["-- CLAUDE.md -> AGENTS.md --\n", "-- CLAUDE.md --\n@AGENTS.md\n", "-- CLAUDE.md --\nUse tabs.\n"] {
        let project =
            repository(&format!("-- AGENTS.md --\nUse tabs.\n{way}-- .claude/rules/style.md --\nBe brief.\n"));
        project.run(&format!("init --yes --clients {SIX}")).ok();
        assert_eq!(holding(&project, "Be brief."), [".terret/rules/style.md", "AGENTS.md"], "{way}");
        assert!(project.read(".claude/CLAUDE.md").contains("@../AGENTS.md"));
        project.run("check --strict").ok();
    }
}

#[test]
fn a_rule_that_cannot_move_is_held_back_from_those_who_would_double_it() {
    let archive = "-- AGENTS.md --\nUse tabs.\n-- .claude/rules/api.md --\nKeep to @../../api.md\n-- api.md --\nAPI\n";
    let project = shared(archive, "claude,codex,cursor");
    assert_eq!(holding(&project, "Keep to"), [".claude/rules/api.md", ".cursor/rules/api.mdc"]);
    assert!(project.read(".terret/terret.toml").contains("\"rule/api\" = { except = [\"codex\"] }"));
}

#[test]
fn copies_crowd_nothing_out_of_a_list() {
    let mut archive = String::new();
    for (folder, name) in [(".github", "own"), (".gemini", "new")] {
        for number in 0..10 {
            let (name, about) = (format!("{name}{number}"), "word ".repeat(180));
            let _ = write!(
                archive,
                "-- {folder}/skills/{name}/SKILL.md --\n---\nname: {name}\ndescription: {about}\n---\nDo.\n"
            );
        }
    }
    archive = archive.replace(".github/skills", ".claude/skills");
    let project = shared(&archive, "copilot,claude,codex,gemini");
    assert!(project.read(".terret/terret.toml").contains("crowd out"));
    assert!((0..10).all(|at| [".agents", ".codex"].iter().any(|it| project.exists(&format!("{it}/skills/new{at}")))));
}

#[test]
fn clean_leaves_what_was_there() {
    let archive = "-- .claude/skills/ship/SKILL.md --\n---\nname: ship\ndescription: d\n---\nTag it.\n";
    let project = shared(archive, SIX);
    project.run("clean").ok();
    assert_eq!(holding(&project, "Tag it."), [".claude/skills/ship/SKILL.md"]);
    project.run("sync").ok();
    assert!(project.exists(".agents/skills/ship/SKILL.md"));
}

#[test]
fn another_tools_source_is_migrated_and_the_rest_stays() {
    let project = repository(
        "
-- .rulesync/commands/test.md --
Run the tests.
-- .claude/commands/test.md --
Run the tests.
-- .claude/commands/mine.md --
Written by hand.
",
    );
    project.run("init --yes --clients claude,gemini").ok().says("rulesync");
    assert!(project.exists(".terret/commands/test.md") && !project.exists(".terret/commands/mine.md"));
    assert_eq!(holding(&project, "by hand"), [".claude/commands/mine.md", ".gemini/commands/mine.toml"]);
    project.run("check").ok();
}

#[test]
#[cfg_attr(windows, ignore = "it needs symbolic links")]
fn a_clone_passes_without_the_empty_folder_that_a_link_leads_to() {
    let project = shared("-- .claude/skills -> ../.agents/skills --\n-- AGENTS.md --\nBe brief.\n", "claude,codex");
    project.remove(".agents");
    project.run("check").ok();
}

#[test]
fn an_edit_is_a_conflict_again_once_its_adoption_is_undone() {
    for start in ["init", "init --import"] {
        let project = repository(SKILL);
        project.run(&format!("{start} --yes --clients claude,codex")).ok();
        let copy = ".agents/skills/ship/SKILL.md";
        edit(&project, copy, "Tag it.", "Sign it.");
        for command in ["adopt", "sync", "undo"] {
            project.run(command).ok();
        }
        project.run("sync").exits(2).says(copy);
        assert_eq!(holding(&project, "Sign it."), [copy]);
        project.run("adopt").ok();
        assert!(holding(&project, "Tag it.").is_empty());
    }
}

#[test]
fn adopt_does_not_offer_to_import_a_home() {
    shared(SKILL, "claude,codex").run("adopt").ok().never_says("import");
}

#[test]
fn a_rule_that_the_instructions_import_stays_and_arrives_once() {
    let rest = "Use tabs.\n\n@.claude/rules/style.md\n-- .claude/rules/style.md --\nBe brief.\n";
    for (start, file) in ["init", "init --import"].into_iter().flat_map(|it| [(it, "AGENTS.md"), (it, "CLAUDE.md")]) {
        let project = repository(&format!("-- {file} --\n{rest}"));
        project.run(&format!("{start} --yes --clients claude,codex")).ok().never_says("update the text");
        assert_eq!(holding(&project, "Be brief."), [".claude/rules/style.md"], "{start}");
        project.run("check").ok();
        let mut start = project.command();
        start.args(["hook", "run", "SessionStart", "--client", "codex"]);
        terret_testkit::Run::of(&mut start, "{}").says("Be brief.");
        assert!(project.read(".codex/hooks.json").contains("\"additionalContextLimit\": 0"));
    }
}

#[test]
fn instructions_do_not_move_into_an_agents_file_that_git_ignores() {
    let project = repository("-- .gitignore --\nAGENTS.md\n-- .github/copilot-instructions.md --\nUse tabs.\n");
    project.run("init --yes --clients claude,codex,copilot").ok();
    assert_eq!(project.read(".gitignore"), "AGENTS.md\n");
    assert_eq!(project.read(".github/copilot-instructions.md"), "Use tabs.\n");
    assert!(!project.exists("AGENTS.md") && project.read("AGENTS.override.md").contains("Use tabs."));
    project.run("check").ok();
}

#[test]
fn a_subagent_that_a_client_declares_in_its_settings_is_a_namesake() {
    for text in ["model_instructions_file = 'critic.md'", "developer_instructions = 'Be harsh.'"] {
        let project = repository(&format!(
            "-- .claude/agents/critic.md --\n---\nname: critic\ndescription: d\n---\nFind faults.\n\
             -- .codex/config.toml --\n[agents.critic]\ndescription = 'd'\nconfig_file = 'agents/critic.toml'\n\
             -- .codex/agents/critic.toml --\n{text}\n",
        ));
        project.run("init --yes --clients claude,codex").ok().never_says("loaded as well");
        assert_eq!(holding(&project, "Find faults."), [".claude/agents/critic.md"]);
        project.run("explain agent/critic").ok().says("it has its own version");
    }
}

#[test]
fn a_client_that_would_lose_what_rulesync_gave_it_is_added_to_no_list_that_leaves_it_out() {
    let project = repository(
        "-- rulesync.jsonc --\n{\"targets\": [\"copilot\", \"codexcli\"], \"features\": [\"rules\"]}\n\
         -- .rulesync/rules/root.md --\n---\nroot: true\n---\nUse tabs.\n\
         -- .rulesync/rules/api.md --\n---\nglobs: ['api/**']\n---\nVersion it.\n\
         -- .codex/memories/api.md --\nVersion it.\n\
         -- .github/instructions/api.instructions.md --\n---\napplyTo: api/**\n---\nVersion it.\n\
         -- AGENTS.md --\nPlease also reference the following rules as needed. The list below is provided in TOON \
         format, and `@` stands for the project root directory.\n\n\
         rules[1]:\n  - path: @.codex/memories/api.md\n    applyTo[1]: api/**\n\nUse tabs.\n",
    );
    let before = project.snapshot();
    for start in ["init", "init --import"] {
        project.run(&format!("{start} --yes --clients codex")).exits(2).says("copilot.cli is not among `--clients`");
        assert_eq!(project.snapshot(), before);
    }
    project.run("init --yes --clients codex,copilot.cli").ok().never_says("removed:");
    project.run("check").ok();
}

#[test]
fn a_rule_is_held_back_where_a_client_has_several_of_its_lines_already() {
    let common = "Validate every input first.\nNever log a credential at all.\nEscape what you put into HTML.\n";
    let own =
        ["key", "token", "password", "certificate"].map(|it| format!("Rotate each {it} once a quarter.\n")).concat();
    let rule = format!("-- .cursor/rules/safe.mdc --\n---\nalwaysApply: true\n---\n{common}{own}");
    let other = "-- .cursor/rules/brief.mdc --\n---\nalwaysApply: true\n---\nBe brief.\n";
    let project = repository(&format!("-- AGENTS.md --\nUse tabs.\n\n{common}{rule}{other}"));
    project.run("init --yes --clients claude,codex,cursor").ok().says("no copy of rule/safe").never_says("item twice");
    assert_eq!(holding(&project, "Rotate each key"), [".cursor/rules/safe.mdc"]);
    assert!(project.read("AGENTS.md").contains("Be brief."));
}

#[test]
fn a_packages_settings_count_as_generated_until_somebody_adds_to_them() {
    let project = shared("-- AGENTS.md --\nUse tabs.\n-- api/AGENTS.md --\nVersion it.\n", "gemini");
    let is_marked = |path: &str| project.git(&format!("check-attr linguist-generated {path}")).stdout.contains(": set");
    assert!(is_marked("api/.gemini/settings.json") && !is_marked(".gemini/settings.json"));
    edit(&project, "api/.gemini/settings.json", "\"context\"", "\"theme\": \"dark\", \"context\"");
    project.run("sync").ok();
    assert!(!is_marked("api/.gemini/settings.json"));
}

#[test]
fn an_import_of_a_rule_that_is_in_the_block_is_a_duplicate() {
    let project = sandbox(
        "-- .terret/terret.toml --\nversion = 1\nclients = ['claude', 'codex']\n\
         -- AGENTS.md --\n@.terret/rules/style.md\n-- .terret/rules/style.md --\nBe brief.\n",
    );
    project.run("sync").ok();
    project.run("check --strict").exits(1).says("claude: rule/style").says("imports").never_says("codex: rule/style");
}

#[test]
fn a_client_that_is_not_chosen_is_no_worse_off() {
    let archive = "-- .claude/commands/ship.md --\n---\ndescription: d\n---\nTag it.\n\
                   -- .github/copilot-instructions.md --\nUse tabs.\n";
    let project = repository(archive);
    project.run("init --yes --clients claude,codex").ok().never_says("Not as before");
    assert_eq!(holding(&project, "Tag it."), [".claude/commands/ship.md", ".codex/skills/ship/SKILL.md"]);
    project.run("check --strict").ok();
}

#[test]
fn a_few_short_lines_in_common_make_no_rule_a_repeat() {
    let code = "```\ncd web\nmake\n```\n";
    let rule = "---\nalwaysApply: true\n---\nRun each command from the root of the repository, but for this one:\n";
    let project = repository(&format!("-- AGENTS.md --\nBuild:\n{code}-- .cursor/rules/run.mdc --\n{rule}{code}"));
    project.run("init --yes --clients claude,codex,cursor").ok().never_says("twice");
}

#[test]
fn instructions_move_although_they_import_a_rule() {
    let project =
        repository("-- CLAUDE.md --\nUse tabs.\n\n@.claude/rules/style.md\n-- .claude/rules/style.md --\nBe brief.\n");
    project.run(&format!("init --yes --clients {SIX}")).ok();
    assert_eq!(holding(&project, "Use tabs."), ["AGENTS.md"]);
    assert!(!project.exists(".terret/rules"));
    project.run("check").ok();
}

#[test]
fn a_client_that_reads_the_instructions_gets_no_copy_of_them_as_a_rule() {
    let project = shared("-- CLAUDE.md --\nUse tabs.\n-- .gitignore --\nAGENTS.md\n", SIX);
    assert_eq!(holding(&project, "Use tabs."), ["AGENTS.override.md", "CLAUDE.md"]);
}

#[test]
fn copies_of_skills_that_a_client_skips_do_not_crowd_out_those_that_it_lists() {
    let skill = |name: String, words: usize| {
        let about = "word ".repeat(words);
        format!("-- .agents/skills/{name}/SKILL.md --\n---\nname: {name}\ndescription: {about}end\n---\nDo {name}.\n")
    };
    let skills = (0..16).flat_map(|at| [skill(format!("long-{at}"), 220), skill(format!("short-{at}"), 100)]);
    let project = repository(&skills.collect::<String>());
    project.run("init --yes --clients codex,copilot").ok().says("crowd out").never_says("Not as before");
}

#[test]
fn a_rule_that_waits_for_any_file_does_not_become_always_on() {
    let rules = [
        (".cursor/rules/any.mdc", "globs: **/*\nalwaysApply: false"),
        (".claude/rules/any.md", "paths:\n  - \"**/*\""),
    ];
    for (path, keys) in rules {
        let archive = format!("-- {path} --\n---\n{keys}\n---\nBe brief.\n");
        let (plain, imported) = (shared(&archive, "claude,codex,cursor"), repository(&archive));
        imported.run("init --yes --import --clients claude,codex,cursor").ok();
        for project in [plain, imported] {
            let rule = project.read(".cursor/rules/any.mdc");
            assert!(rule.contains("globs: **/*\n") && rule.contains("alwaysApply: false\n"), "{rule}");
            assert!(project.read(".claude/rules/any.md").contains("**/*"));
            let copies = holding(&project, "Be brief.");
            assert!(copies.iter().any(|path| path.ends_with("SKILL.md")), "{copies:?}");
            assert!(copies.iter().all(|path| path != "AGENTS.md"), "{copies:?}");
            project.run("check").ok();
        }
    }
}

#[test]
fn a_rule_keeps_the_globs_that_only_one_surface_of_its_client_honours() {
    let project = shared("-- .clinerules/api.md --\n---\npaths: ['api/**']\n---\nVersion it.\n", "cline,cursor");
    assert!(project.read(".cursor/rules/api.mdc").contains("globs: api/**\nalwaysApply: false"));
}

#[test]
fn a_rule_that_mentions_the_instructions_in_passing_is_shared() {
    let rule = "---\nalwaysApply: true\n---\nAfter a task:\n\n1. Update AGENTS.md\n2. Note lessons\n3. Tag it\n";
    let project =
        shared(&format!("-- AGENTS.md --\nUse tabs.\n-- .cursor/rules/after.mdc --\n{rule}"), "claude,cursor");
    assert_eq!(holding(&project, "Note lessons"), [".claude/rules/after.md", ".cursor/rules/after.mdc"]);
}

#[test]
fn a_link_of_cursors_leads_to_its_file_in_every_copy() {
    let rule = |at: &str, keys: &str| format!("-- {at}.mdc --\n---\n{keys}\n---\nFor {at} see [it](mdc:guide.md).\n");
    let rules = [
        (".cursor/rules/ts", "globs: *.ts"),
        (".cursor/rules/all", "alwaysApply: true"),
        ("web/.cursor/rules/css", "globs: *.css"),
    ];
    let rules = rules.map(|(at, keys)| rule(at, keys)).concat();
    let project = repository(&format!("{rules}-- guide.md --\nA guide.\n-- web/guide.md --\nAnother.\n"));
    project.run("init --yes --clients claude,codex,cursor").ok();
    for (file, link) in [
        (".claude/rules/ts.md", "(../../guide.md)"),
        (".claude/rules/web/css.md", "(../../../web/guide.md)"),
        ("AGENTS.md", "(mdc:guide.md)"),
    ] {
        assert!(project.read(file).contains(link), "{file}");
    }
    edit(&project, ".claude/rules/ts.md", " see ", " read ");
    project.run("adopt").ok();
    assert!(project.read(".cursor/rules/ts.mdc").contains(" read [it](mdc:guide.md)."));
}

#[test]
fn a_file_in_place_of_a_folder_of_hooks_does_not_stop_init() {
    let hook = r#"{"hooks": {"PostToolUse": [{"hooks": [{"type": "command", "command": "./done.sh"}]}]}}"#;
    let files = format!("-- .clinerules --\nBe brief.\n-- .claude/settings.json --\n{hook}\n");
    let project = repository(&format!("{files}-- AGENTS.md --\nAt the root.\n-- web/AGENTS.md --\nOn the web.\n"));
    project.run("init --yes").ok().says("`.clinerules` is a file");
    assert_eq!(project.read(".clinerules"), "Be brief.\n");
}

#[test]
fn a_file_in_place_of_a_clients_folder_costs_only_what_belongs_there() {
    let settings = r#"{"permissions": {"deny": ["Bash(rm:*)"]},
        "hooks": {"PostToolUse": [{"hooks": [{"type": "command", "command": "./done.sh"}]}]}}"#;
    let items = format!(
        "{SKILL}-- AGENTS.md --\nAt the root.\n-- web/AGENTS.md --\nOn the web.\n-- REVIEW.md --\nBe kind.\n\
         -- .claude/settings.json --\n{settings}\n-- .mcp.json --\n{{\"mcpServers\": {{\"db\": {{\"command\": \"db\"}}}}}}\n\
         -- .claude/agents/critic.md --\n---\nname: critic\ndescription: d\n---\nFind faults.\n\
         -- .claude/rules/api.md --\n---\npaths: ['api/**']\n---\nVersion it.\n"
    );
    let folders = [".agents", ".codex", ".cursor", ".gemini", ".github", ".kiro", ".opencode", ".qwen", ".roo"];
    for start in ["init", "init --import"] {
        let project = repository(&(folders.map(|it| format!("-- {it} --\n")).concat() + &items));
        let before = project.snapshot();
        let run = project.run(&format!("{start} --yes --clients {SIX},kiro,qwen,roo")).ok();
        let run =
            run.says("codex: mcp/db, hook/done: not delivered, since `.codex` is a file").never_says("it is personal");
        run.says("it does not hold, since `.gemini` is a file");
        let mut changed = changed(&before, &project);
        changed.retain(|path| start == "init" || folders.contains(&path.as_str()));
        assert_eq!(changed, [""; 0]);
        assert!(project.read("opencode.json").contains("\"db\""));
        project.run("check").ok();
        project.run("status").says("rule/api").never_says("personal");
        project.remove(".codex");
        project.run("sync").ok().never_says("`.codex` is a file");
        assert!(project.read(".codex/config.toml").contains("[mcp_servers.db]"));
    }
}

#[test]
fn no_copy_makes_a_rule_always_on() {
    let rules = "-- .agent/rules/manual.md --\nWhen called.\n\
         -- .agent/rules/picked.md --\n---\ntrigger: model_decision\ndescription: d\n---\nWhen picked.\n\
         -- .agent/rules/api.md --\n---\ntrigger: glob\nglobs: api/**\n---\nWhen touched.\n\
         -- AGENTS.md --\nAt the root.\n-- web/AGENTS.md --\nOn the web.\n";
    for (clients, folder) in
        [("cursor,crush", ".cursor/rules"), ("claude,grok", ".claude/rules"), ("cline", ".clinerules")]
    {
        let project = shared(rules, &format!("antigravity,{clients}"));
        for text in ["When called.", "When picked.", "When touched."] {
            let copies = holding(&project, text);
            assert!(copies.iter().any(|it| it.ends_with("SKILL.md")), "{copies:?}");
            assert!(!copies.iter().any(|it| it.starts_with(folder)), "{copies:?}");
        }
        project.run("status").never_says("loads it always");
    }
    assert!(shared(rules, "antigravity,cursor").read(".cursor/rules/api.mdc").contains("When touched."));
}

#[test]
fn a_subagent_whose_keys_are_in_the_settings_is_shared() {
    for name in ["critic", "judge"] {
        let files = format!(
            "-- .codex/config.toml --\n[agents.{name}]\ndescription = 'Finds faults.'\nconfig_file = 'agents/critic.toml'\n\
             -- .codex/agents/critic.toml --\ndeveloper_instructions = 'Be harsh.'\n"
        );
        let (project, copy) = (shared(&files, "claude,codex"), format!(".claude/agents/{name}.md"));
        assert_eq!(holding(&project, "Be harsh."), [&copy, ".codex/agents/critic.toml"]);
        edit(&project, ".codex/config.toml", "Finds faults.", "Finds flaws.");
        project.run("sync --verbose").ok().never_says("skips");
        assert!(project.read(&copy).contains("description: Finds flaws."));
        edit(&project, &copy, "harsh", "fair");
        project.run("adopt").ok();
        assert_eq!(holding(&project, "Be fair."), [&copy, ".codex/agents/critic.toml"]);
        project.run("check").ok();
    }
}

#[test]
fn a_skill_with_a_subagents_text_is_a_namesake_of_the_skill_of_its_name() {
    let files = [
        (".github/agents/critic.agent.md", "Find faults."),
        (".agents/skills/critic/SKILL.md", "Find faults."),
        (".claude/skills/critic/SKILL.md", "Find flaws."),
    ];
    let files = files.map(|(path, text)| format!("-- {path} --\n---\nname: critic\ndescription: d\n---\n{text}\n"));
    let project = shared(&files.concat(), "claude,codex,copilot,gemini");
    assert_eq!(holding(&project, "Find flaws."), [".claude/skills/critic/SKILL.md"]);
    project.run("explain skill/critic").ok().says("it has its own version").never_says("loaded as well");
}

#[test]
fn a_header_keeps_its_scheme_before_the_variable() {
    let server =
        r#"{"type": "http", "url": "https://example.com/mcp", "headers": {"Authorization": "Bearer 9f8e7d6c5b4a"}}"#;
    let project =
        shared(&format!("-- .mcp.json --\n{{\"mcpServers\": {{\"db\": {server}}}}}\n"), "augment,claude,gemini");
    assert!(project.read(".gemini/settings.json").contains("\"Bearer ${DB_TOKEN}\""));
    assert_eq!(holding(&project, "9f8e7d6c5b4a"), [".mcp.json"]);
    project.run("explain mcp/db").ok().says("cannot be expressed").never_says("whole value");
}

#[test]
fn a_review_text_takes_no_line_in_the_instructions() {
    let project = shared("-- AGENTS.md --\nUse tabs.\n-- REVIEW.md --\nBe kind.\n", "claude,codex");
    assert!(project.read(".terret/terret.toml").contains("\"review/review\" = { except = [\"codex\"] }"));
}

#[test]
fn a_rule_that_is_held_back_is_not_copied_for_a_client_without_its_folder() {
    let files = "-- AGENTS.md --\nUse tabs.\n-- .clinerules --\nBe brief.\n\
                 -- .cursor/rules/plan.mdc --\n---\nalwaysApply: true\n---\nKeep to @plan.txt\n-- plan.txt --\nA plan.\n";
    let project = shared(files, "cline,codex,cursor,kiro");
    assert_eq!(holding(&project, "Keep to"), [".cursor/rules/plan.mdc", ".kiro/steering/plan.md"]);
}

#[test]
fn init_asks_for_an_edit_only_of_instructions_that_exist() {
    for start in ["init", "init --import", "init --user"] {
        repository("").run(&format!("{start} --yes")).ok().says("Create ").says("AGENTS.md").never_says("Edit");
    }
    repository("-- CLAUDE.md --\nUse tabs.\n")
        .run("init --import --yes --clients claude,codex")
        .ok()
        .says("Edit AGENTS.md");
}
