//! What is tracked, what is ignored and what is personal.

use terret_testkit::Sandbox;

use super::{SIX, SKILL, configured, project, synced};

const TEAM: &str = "-- AGENTS.md --\nBe brief.\n-- .terret/rules/tabs.md --\nUse tabs.\n\
                    -- .terret/mcp.json --\n{\"mcpServers\": {\"a\": {\"command\": \"a\"}}}\n";

fn committed(project: Sandbox) -> Sandbox {
    project.git("init -q").ok();
    synced(&project);
    project.git("add -A").ok();
    project.git("commit -qm start").ok();
    project
}

#[track_caller]
fn assert_git_sees_nothing(project: &Sandbox) {
    assert_eq!(project.git("status --porcelain").ok().stdout, "");
}

#[test]
fn personal_items_reach_untracked_files_or_are_reported() {
    let project = committed(project(SIX, TEAM));
    project.add(&SKILL.replace(".terret/", ".terret/local/"));
    project.add("-- .terret/local/rules/me.md --\nCall me Ace.\n-- .terret/local/mcp.json --\n{\"mcpServers\": {\"b\": {\"command\": \"b\"}}}\n");
    let report = synced(&project);
    assert_git_sees_nothing(&project);
    assert_eq!(report.of("rule/me", "claude"), "native .claude/rules/me.md");
    // It is not always on, and the switch for descriptions would go into a tracked file.
    assert_eq!(report.of("rule/me", "codex"), "fallback .codex/skills/me/SKILL.md lost lost");
    assert_eq!(report.of("skill/ship", "gemini"), "shared .agents/skills/ship/SKILL.md");
    assert_eq!(report.of("mcp/b", "claude"), "native .claude/skills/terret-personal/.mcp.json");
    assert_eq!(report.of("mcp/b", "codex"), "none unsupported");
    assert!(!project.exists("CLAUDE.local.md"));
}

#[test]
fn a_personal_version_never_replaces_a_tracked_file() {
    let project = committed(project("claude", SKILL));
    project.add(&SKILL.replace(".terret/", ".terret/local/").replace("Ship.", "Mine."));
    assert_eq!(synced(&project).of("skill/ship", "claude"), "none .claude/skills/ship/SKILL.md unsupported");
    assert_git_sees_nothing(&project);
}

#[test]
fn a_personal_client_changes_no_tracked_file() {
    let project = committed(project("claude", &format!("{TEAM}{SKILL}")));
    let teams = [".claude/CLAUDE.md", ".claude/skills/ship/SKILL.md", ".gitattributes", ".mcp.json", "AGENTS.md"];
    assert_eq!(project.files(), teams);
    project.add("-- .terret/local/terret.toml --\nclients = ['gemini']\n");
    let report = synced(&project);
    assert_git_sees_nothing(&project);
    assert_eq!(report.of("rule/tabs", "gemini"), "shared AGENTS.md");
    assert_eq!(report.of("mcp/a", "gemini"), "native .gemini/settings.json");
    project.remove(".terret/local/terret.toml");
    synced(&project);
    assert_eq!(project.files(), teams);
}

#[test]
fn an_ignored_file_that_hides_the_instructions_gets_an_untracked_bridge() {
    let project = committed(project("claude", &format!("{TEAM}-- .gitignore --\nCLAUDE.local.md\n")));
    project.write("CLAUDE.local.md", "Mine.\n");
    let report = synced(&project);
    assert_git_sees_nothing(&project);
    assert_eq!(report.of("instructions/AGENTS.md", "claude"), "native .claude/CLAUDE.md");
}

#[test]
fn a_tracked_file_counts_for_the_team_whatever_rule_matches_it() {
    for (rule, imported_in) in [("/CLAUDE.md", ".claude/CLAUDE.md"), ("CLAUDE.md", "CLAUDE.md")] {
        let project = project("claude", &format!("{TEAM}-- CLAUDE.md --\nOurs.\n-- .gitignore --\n{rule}\n"));
        project.git("init -q").ok();
        project.git("add -f CLAUDE.md").ok();
        let project = committed(project);
        project.git("clone -q . ../clone").ok();
        project.run("-C ../clone check").ok();
        assert!(project.read(&format!("../clone/{imported_in}")).contains("AGENTS.md\n"), "{rule}");
    }
}

#[test]
fn a_file_that_git_hides_changes_no_tracked_byte() {
    for (folder, personal, rules_file, rules) in [
        ("pkg", "CLAUDE.md", ".gitignore", "pkg/CLAUDE.md"),
        (".", ".claude/CLAUDE.md", ".gitignore", ".claude/\n!.claude/CLAUDE.md"),
        ("pkg", "CLAUDE.md", ".git/info/exclude", "/pkg/CLAUDE.md"),
        (".", "CLAUDE.md", "../home/.config/git/ignore", "CLAUDE.md"),
    ] {
        let project = crate::sandbox("");
        project.git("init -q").ok();
        project.write(rules_file, rules);
        project.write(&format!("{folder}/.terret/terret.toml"), "clients = ['claude']\noutput.bridge = false");
        project.write(&format!("{folder}/AGENTS.md"), "Be brief.\n");
        project.run(&format!("-C {folder} sync")).ok();
        project.git("add -A").ok();
        project.git("commit -qm start").ok();

        project.write(&format!("{folder}/{personal}"), "Mine.\n");
        project.run(&format!("-C {folder} sync")).ok().says("CLAUDE.md");
        assert_eq!(project.git("status --porcelain").ok().stdout, "", "{rules_file}: {rules}");
        project.git("clone -q . ../clone").ok();
        project.run(&format!("-C ../clone/{folder} check")).ok();
    }
}

#[test]
fn a_sync_starts_no_git_unless_the_index_is_unusual() {
    let project =
        committed(project(SIX, &format!("{TEAM}-- CLAUDE.md --\nOurs.\n-- .gitignore --\nout/\n-- out/a --\n")));
    project.write("../home/.gitconfig", "[core]\nexcludesfile = ~/ignored\n");
    let without_git = || terret_testkit::Run::of(project.command().env("PATH", "").arg("sync"), "");
    without_git().ok();
    project.write("../home/ignored", "CLAUDE.md\n");
    without_git().ok();
    project.git("update-index --index-version 4").ok();
    without_git().exits(2).says("cannot run `git`");
}

#[test]
fn ignore_mode_hides_generated_files_and_nothing_else() {
    let files = "-- .terret/rules/web/a.md --\n---\nglobs: a\n---\nA.\n-- .claude/rules/mine.md --\nMine.\n-- web/AGENTS.md --\nWeb.\n";
    let project = committed(configured("claude", "[output]\ngit = 'ignore'", &format!("{TEAM}{files}")));
    assert!(project.read(".gitignore").contains("\n/.claude/rules/web/a.md\n"));
    let ignored = project.git("ls-files --others --ignored --exclude-standard").ok().stdout;
    assert_eq!(
        ignored.lines().filter(|path| !path.starts_with(".terret/local/")).collect::<Vec<_>>(),
        [".claude/rules/web/a.md"]
    );
}

#[test]
fn a_clone_with_crlf_endings_has_nothing_to_change() {
    let project = committed(project(SIX, &format!("{TEAM}{SKILL}")));
    project.git("clone -q -c core.autocrlf=true . ../clone").ok();
    assert!(std::fs::read_to_string(project.base().join("clone/.mcp.json")).unwrap().contains("\r\n"));
    project.run("-C ../clone check").ok();
}
