//! No client gets less, other or more leave than before.

use super::*;

#[test]
fn a_rule_that_an_unserved_surface_would_lose_stays() {
    let (path, rule) =
        (".github/instructions/tests.instructions.md", "---\napplyTo: 'test/**'\n---\nUse fake timers.\n");
    let project = sandbox(&format!("-- {path} --\n{rule}"));
    init(&project, SIX).says("if it moved, copilot.cloud would lose it");
    assert_eq!(project.read(path), rule);
    assert!(!project.exists(".terret/rules"));
}

#[test]
fn a_client_whose_command_stays_gets_no_second_version_of_it() {
    let front = "---\ndescription: Apply a change\n---\n";
    let project = imported(
        &format!(
            "-- .claude/commands/spec/apply.md --\n{front}Apply it.\n\
             -- .cursor/commands/spec-apply.md --\n---\nname: /spec-apply\nid: spec-apply\n---\nApply it.\n\
             -- .factory/commands/spec-apply.md --\n{front}Apply it.\n\n$ARGUMENTS\n"
        ),
        SIX,
    );
    let within = |folder: &str| holding(&project, "Apply it.").into_iter().filter(|it| it.starts_with(folder)).count();
    assert_eq!([".claude/", ".cursor/", ".gemini/"].map(within), [1, 1, 1], "{:?}", holding(&project, "Apply it."));
}

#[test]
fn a_rule_that_another_client_has_in_its_instructions_stays() {
    let text = "Give every image a description.\nGive every button a type.\n";
    let others = format!("-- CLAUDE.md --\nUse tabs.\n-- .github/copilot-instructions.md --\n{text}");
    for (path, keys) in [(".clinerules", ""), (".cursor/rules/a.mdc", "---\nalwaysApply: true\n---\n")] {
        let project = sandbox(&format!("{others}-- {path} --\n{keys}{text}"));
        init(&project, SIX).says("if it moved, copilot would get some of its lines twice").never_says("Not as before");
        assert_eq!(holding(&project, "Give every image"), [path, ".github/copilot-instructions.md"]);
        assert_eq!(project.read("AGENTS.md"), "Use tabs.\n");
    }
}

#[test]
fn text_that_was_hidden_from_a_client_stays_hidden() {
    for value in ["\"coding-agent\"", "[coding-agent]"] {
        let path = ".github/instructions/review.instructions.md";
        let project =
            imported(&format!("-- {path} --\n---\napplyTo: \"**\"\nexcludeAgent: {value}\n---\nOnly comment.\n"), SIX);
        assert_eq!(holding(&project, "Only comment."), [path]);
    }
}

#[test]
fn a_rule_keeps_what_it_imports() {
    let rule = "Keep to the contract.\n\n@../../docs/contract.md\n";
    let project = imported(
        &format!("-- .claude/rules/api.md --\n{rule}-- docs/contract.md --\nThe contract.\n"),
        "--clients claude,codex",
    );
    assert!(project.read(".terret/rules/api.md").ends_with(rule));
    assert!(project.read("AGENTS.md").contains("\n@docs/contract.md\n"));
    assert!(project.read(".claude/CLAUDE.md").contains("@../AGENTS.md"));
}

#[test]
fn a_manual_rule_is_manual_everywhere() {
    for keys in ["alwaysApply: false\n", "description:\nglobs:\nalwaysApply: false\n"] {
        let project = imported(
            &format!("-- .cursor/rules/reset.mdc --\n---\n{keys}---\n# Reset\n\nDrop every table.\n"),
            "--clients claude,codex,cursor",
        );
        assert!(project.read(".terret/rules/reset.md").contains("disable-model-invocation: true"));
        assert!(!project.read(".cursor/rules/reset.mdc").contains("description"));
        assert!(project.read(".claude/skills/reset/SKILL.md").contains("disable-model-invocation: true"));
        assert!(project.read(".agents/skills/reset/agents/openai.yaml").contains("allow_implicit_invocation: false"));
    }
}

#[test]
fn no_grant_leaves_its_client() {
    for folder in [".github/skills", ".agents/skills"] {
        let skill = format!(
            "-- {folder}/ship/SKILL.md --\n---\nname: ship\ndescription: Ship\nallowed-tools: Bash\n---\nGo.\n"
        );
        let project = imported(&skill, "--clients claude,codex,copilot");
        assert!(!project.read(".claude/skills/ship/SKILL.md").contains("allowed-tools"), "{folder}");
        assert!(holding(&project, "allowed-tools: Bash").iter().any(|path| !path.starts_with(".terret")), "{folder}");
    }
    let keys = "permissionMode: bypassPermissions\nhooks:\n  Stop: [{hooks: [{type: command, command: ./a.sh}]}]\n";
    let project = imported(
        &format!("-- .claude/agents/a.md --\n---\nname: a\ndescription: A\n{keys}---\nAct.\n"),
        "--clients claude,qwen",
    );
    assert!(project.exists(".qwen/agents/a.md"));
    for grant in ["bypassPermissions", "./a.sh"] {
        assert_eq!(holding(&project, grant), [".claude/agents/a.md", ".terret/agents/a.md"]);
    }
}

#[test]
fn the_report_says_what_is_new_for_each_client() {
    let settings = r#"{"permissions": {"deny": ["Read(./.env)"]}, "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "./notify.sh"}]}]}}"#;
    let skill = "-- .claude/skills/ship/SKILL.md --\n---\nname: ship\ndescription: Ship\n---\nGo.\n";
    let project = sandbox(&format!("-- CLAUDE.md --\nUse tabs.\n{skill}-- .claude/settings.json --\n{settings}\n"));
    init(&project, "--clients claude,codex")
        .says("  codex   instructions, 1 skill; now runs hook/notify; 1 restriction; +")
        .says("Teammates need terret installed for the hooks, guards or servers of codex.")
        .never_says("Not as before");
    init(&sandbox(skill), "--clients claude,codex").says("  claude  nothing\n").says("Teammates only pull");
}

#[test]
fn moved_instructions_keep_a_tracked_way_to_them() {
    let project = imported("-- CLAUDE.md --\nUse tabs.\n-- api/CLAUDE.md --\nIn the API.\n", SIX);
    for command in ["sync", "clean"] {
        project.run(command).ok();
        assert_eq!(project.read(".claude/CLAUDE.md"), "@../AGENTS.md\n", "after {command}");
        assert_eq!(project.read("api/.claude/CLAUDE.md"), "@../AGENTS.md#once\n", "after {command}");
    }
    let project = imported("-- .gitignore --\n.claude/\n-- CLAUDE.md --\nUse tabs.\n", SIX);
    assert_eq!(project.read("CLAUDE.md"), "Use tabs.\n");
}

#[test]
fn a_relative_link_in_the_home_folder_stays_whole() {
    let project = sandbox("");
    let archive = "-- dotfiles/CLAUDE.md --\nBe terse.\n-- .claude/CLAUDE.md -> ../dotfiles/CLAUDE.md --\n-- .codex/config.toml --\n";
    terret_testkit::unpack(&project.home(), archive);
    project.run("init --import --user --clients claude,codex").ok();
    for path in [".config/terret/AGENTS.md", ".codex/AGENTS.md"] {
        assert!(std::fs::read_to_string(project.home().join(path)).unwrap().contains("Be terse."), "{path}");
    }
}

#[test]
fn files_of_a_client_that_is_not_served_are_called_that() {
    let project =
        sandbox("-- .cursor/hooks.json --\n{\"version\": 1, \"hooks\": {\"stop\": [{\"command\": \"a\"}]}}\n");
    let report = project.run("init --clients claude --json --dry-run --import").ok().json();
    assert_eq!(fate(&report, ".cursor/hooks.json"), "left: its client is not among `clients`");
    // Plain `init` reads them, and says why this one goes no further.
    project.run("init --clients claude --dry-run --verbose").ok().says("no other client gets hook/");
}

#[test]
fn only_the_named_paths_are_taken() {
    let project = sandbox(
        "-- .terret/terret.toml --\nclients = [\"claude\"]\n-- .claude/commands/a.md --\nA.\n-- .claude/commands/b.md --\nB.\n",
    );
    project.run("import .claude/commands/a.md").ok();
    assert!(project.exists(".terret/commands/a.md") && !project.exists(".terret/commands/b.md"));
    project.run("import nowhere").exits(2);
}

#[test]
fn a_link_into_a_skill_follows_it_out_of_another_tools_source() {
    let rule = "-- .rulesync/rules/a.md --\n---\ntargets: ['*']\n---\nSee [it](../skills/ship/notes/a.md).\n";
    let skill = "-- .rulesync/skills/ship/SKILL.md --\n---\nname: ship\ndescription: Ship\n---\nGo.\n";
    let project = imported(&format!("{rule}{skill}-- .rulesync/skills/ship/notes/a.md --\nA.\n"), "--clients codex");
    assert!(project.read("AGENTS.md").contains("[it](.terret/skills/ship/notes/a.md)"));
}
