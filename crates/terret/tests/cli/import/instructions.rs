use super::*;

#[test]
fn a_lone_file_becomes_everyones_and_a_second_stays_its_clients() {
    let project = imported(
        "-- CLAUDE.md --\nUse tabs.\n-- api/CLAUDE.md --\nIn the API.\n-- templates/CLAUDE.md --\nA sample.\n",
        SIX,
    );
    assert_eq!(
        (project.read("AGENTS.md"), project.read("api/AGENTS.md")),
        ("Use tabs.\n".into(), "In the API.\n".into())
    );
    assert_eq!(holding(&project, "Use tabs."), ["AGENTS.md"]);
    assert_eq!(holding(&project, "A sample."), ["templates/CLAUDE.md"]);

    let project = imported("-- CLAUDE.md --\nUse tabs.\n-- AGENTS.md --\nNever edit gen/.\n", SIX);
    assert_eq!(holding(&project, "Use tabs."), ["CLAUDE.md"]);
    assert_eq!(holding(&project, "Never edit gen/."), ["AGENTS.md"]);
}

#[test]
fn copies_merge_and_a_longer_one_keeps_only_its_own_text() {
    let archive = "-- AGENTS.md --\n# Shop\n\nBe brief.\n-- GEMINI.md --\n# Shop\nBe brief.\n-- CLAUDE.md --\n# Shop\n\nBe brief.\n\nUse plan mode.\n";
    let project = imported(archive, "");
    assert_eq!(holding(&project, "Be brief."), ["AGENTS.md"]);
    assert!(project.read("CLAUDE.md").starts_with("Use plan mode.\n"));
}

#[test]
fn files_that_overlap_are_reported() {
    let shared = "The first line that both have.\nThe second line that both have.\nThe third line that both have.\n";
    let project = sandbox(&format!("-- AGENTS.md --\nFor Codex.\n{shared}-- CLAUDE.md --\nFor Claude.\n{shared}"));
    init(&project, "").says("3 of its lines are also in AGENTS.md");
}

#[test]
fn a_client_with_its_own_version_is_not_led_to_the_same_lines() {
    let shared = "The first line that both have.\nThe second line that both have.\nThe third line that both have.\n";
    let rule = "-- .cursor/rules/a.mdc --\n---\nalwaysApply: true\n---\nA rule.\n";
    let project =
        sandbox(&format!("-- AGENTS.md --\nFor Codex.\n{shared}-- CLAUDE.md --\nFor Claude.\n{shared}{rule}"));
    init(&project, "--clients claude,codex,cursor").says("claude: not led to AGENTS.md");
    assert_eq!(holding(&project, "@../AGENTS.md"), [""; 0]);
    assert_eq!(project.read("CLAUDE.md"), format!("For Claude.\n{shared}"));
    assert!(project.read(".claude/rules/a.md").contains("A rule."));
    replace(&project, ".terret/terret.toml", "except = [\"claude\"]", "");
    project.run("sync").ok();
    project.run("import").ok();
    assert!(project.read(".claude/CLAUDE.md").contains("@../AGENTS.md"));

    let archive = format!("-- CLAUDE.md --\nFor Claude, at length.\n{shared}-- GEMINI.md --\nFor Gemini.\n{shared}");
    let project = imported(&archive, "--clients claude,codex,gemini");
    assert_eq!(holding(&project, "For Claude"), ["AGENTS.md"]);
    assert_eq!(project.read("GEMINI.md"), format!("For Gemini.\n{shared}"));
    assert!(!project.exists(".gemini/settings.json"));

    let archive = format!("-- AGENTS.md --\nFor Codex.\n{shared}-- CLAUDE.md --\n@AGENTS.md\n\n{shared}");
    assert!(!imported(&archive, "--clients claude,codex").read(".terret/terret.toml").contains("except"));
}

#[test]
fn the_file_that_agents_md_would_displace_is_the_one_that_moves() {
    for folder in ["", "api/"] {
        let others = format!(
            "-- {folder}GEMINI.md --\nFor others.\n-- {folder}.github/copilot-instructions.md --\nFor others.\n"
        );
        let project = sandbox(&format!("-- {folder}CLAUDE.md --\nUse tabs.\n{others}"));
        init(&project, SIX).never_says("Not as before");
        assert_eq!(holding(&project, "Use tabs."), [format!("{folder}AGENTS.md")]);
    }
}

#[test]
fn no_agents_md_is_made_that_would_displace_a_file_which_stays() {
    let stays = "-- .gitignore --\n.claude/\n-- CLAUDE.md --\nUse tabs.\n";
    for (path, text) in
        [("GEMINI.md", "For Gemini.\n"), (".cursor/rules/a.mdc", "---\nalwaysApply: true\n---\nA rule.\n")]
    {
        let project = sandbox(&format!("{stays}-- {path} --\n{text}"));
        init(&project, SIX).says("opencode.v1 would read AGENTS.md in place of CLAUDE.md").never_says("Not as before");
        assert!(!project.exists("AGENTS.md"), "{path}");
        assert_eq!(project.read(path), text);
    }
}

#[test]
fn differing_files_are_shared_only_if_a_client_would_have_none() {
    let archive = "-- CLAUDE.md --\nFor Claude, at length.\n-- GEMINI.md --\nFor Gemini.\n";
    assert!(!imported(archive, "").exists("AGENTS.md"));
    let project = imported(archive, "--clients claude,gemini,codex");
    assert_eq!(holding(&project, "For Claude"), ["AGENTS.md"]);
    assert_eq!(holding(&project, "For Gemini"), ["GEMINI.md"]);
}

#[test]
fn a_moved_file_keeps_its_imports_and_a_pointer_is_no_text() {
    let project = imported("-- .claude/CLAUDE.md --\nSee @../docs/a.md now.\n-- docs/a.md --\nA.\n", "");
    assert_eq!(project.read("AGENTS.md"), "See @docs/a.md now.\n");
    let project = imported("-- AGENTS.md --\n@CLAUDE.md\n-- CLAUDE.md --\nThe real text.\n", SIX);
    assert_eq!(project.read("AGENTS.md"), "The real text.\n");
}

#[test]
fn links_stay_whichever_way_they_point() {
    for archive in [
        "-- AGENTS.md --\nText.\n-- CLAUDE.md -> AGENTS.md --\n",
        "-- CLAUDE.md --\nText.\n-- AGENTS.md -> CLAUDE.md --\n",
    ] {
        let project = imported(archive, SIX);
        assert_eq!((project.read("AGENTS.md"), project.read("CLAUDE.md")), ("Text.\n".into(), "Text.\n".into()));
    }
}

#[test]
fn a_link_checked_out_as_text_is_not_imported() {
    let project = sandbox("-- AGENTS.md --\nText.\n");
    project.write("CLAUDE.md", "AGENTS.md");
    init(&project, "").says("a link that git checked out as text");
    assert_eq!((project.read("AGENTS.md"), project.read("CLAUDE.md")), ("Text.\n".into(), "AGENTS.md".into()));
    assert!(!project.exists(".terret/rules"));
}

#[test]
fn a_file_where_a_folder_is_needed_moves_out_of_the_way() {
    let project = imported("-- .clinerules --\nBe brief.\n", "");
    assert_eq!(holding(&project, "Be brief."), ["AGENTS.md"]);
    let project =
        imported("-- .clinerules --\nBe brief.\n-- AGENTS.md --\nText.\n-- .claude/commands/go.md --\nGo.\n", "");
    assert!(project.read(".terret/rules/clinerules.md").contains("Be brief."));
    assert!(project.exists(".clinerules/workflows/go.md"));
}

#[test]
fn what_git_ignores_and_other_repositories_are_left_alone() {
    let project = sandbox(
        "-- .gitignore --\nbuild/\n.claude/commands/mine.md\n-- build/CLAUDE.md --\nBuilt.\n-- lib/.git/HEAD --\n-- lib/CLAUDE.md --\nTheirs.\n\
         -- .claude/commands/mine.md --\nMine.\n-- CLAUDE.local.md --\nPrivate.\n-- .claude/skills/x/.git --\n-- .claude/skills/x/SKILL.md --\nCloned.\n",
    );
    init(&project, SIX);
    for text in ["Built.", "Theirs.", "Mine.", "Private.", "Cloned."] {
        assert!(
            matches!(&holding(&project, text)[..], [only] if !only.starts_with(".terret") && !only.ends_with("AGENTS.md")),
            "{text}"
        );
    }
    project.run("import --include-ignored").ok();
    assert!(project.read(".terret/commands/mine.md").ends_with("\nMine.\n"));
}

#[test]
fn another_tools_block_stays() {
    let text = "Text.\n\n<!-- other:start -->\nTheirs.\n<!-- other:end -->\n";
    let project = imported(&format!("-- AGENTS.md --\n{text}-- .claude/rules/a.md --\nA rule.\n"), SIX);
    assert!(project.read("AGENTS.md").starts_with(text));
}
