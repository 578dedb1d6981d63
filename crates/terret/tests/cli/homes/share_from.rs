//! Clients whose files are homes, and for which nothing is written.

use super::project::{SIX, SKILL, changed, commit, edit, holding, repository, shared};

const CONFIG: &str = ".terret/terret.toml";
const KIRO: &str =
    "-- .kiro/skills/ship/SKILL.md --\n---\nname: ship\ndescription: d\nallowed-tools: Bash\n---\nTag it.\n";
const STEERING: &str = "---\ninclusion: always\n---\nUse tabs everywhere.\n";

#[test]
fn init_shares_the_files_of_a_client_that_is_not_chosen() {
    let server = r#"{"mcpServers": {"docs": {"command": "serve", "env": {"API_KEY": "hunter2hunter2hunter2"}}}}"#;
    let project = repository(&format!(
        "{KIRO}-- .kiro/settings/mcp.json --\n{server}\n-- .claude/commands/go.md --\nGo.\n\
         -- .gitignore --\n.roo/\n-- .roo/rules/mine.md --\nMine.\n"
    ));
    let before = project.snapshot();
    project.run("init --yes --clients claude,codex").ok().says("The files of kiro are shared too");
    assert!(project.read(CONFIG).contains("share_from = [\"kiro\"]\n"));
    assert_eq!(changed(&before, &project), [""; 0]);
    assert!(project.snapshot().keys().all(|path| !path.starts_with(".kiro/") || before.contains_key(path)));
    assert!(project.read(".claude/skills/ship/SKILL.md").contains("Tag it."));
    assert!(project.read(".mcp.json").contains("${API_KEY}"));
    assert_eq!(holding(&project, "allowed-tools"), [".kiro/skills/ship/SKILL.md"]);
    assert_eq!(holding(&project, "hunter2"), [".kiro/settings/mcp.json"]);

    edit(&project, ".kiro/skills/ship/SKILL.md", "Tag it.", "Sign it.");
    project.run("check").exits(1);
    project.run("sync").ok();
    assert!(project.read(".agents/skills/ship/SKILL.md").contains("Sign it."));
}

#[test]
fn such_a_client_gets_nothing_twice_at_a_later_sync_either() {
    let project = shared(KIRO, "claude,codex");
    project.write(".kiro/steering/tabs.md", STEERING);
    project.run("sync").ok().says("kiro would get it twice");
    assert_eq!(holding(&project, "Use tabs everywhere."), [".claude/rules/tabs.md", ".kiro/steering/tabs.md"]);

    let project = shared(&SKILL.replace(".claude/", ".windsurf/"), "codex");
    assert_eq!(holding(&project, "Tag it."), [".codex/skills/ship/SKILL.md", ".windsurf/skills/ship/SKILL.md"]);
}

#[test]
fn its_instructions_are_neither_moved_nor_doubled() {
    let text = "Use tabs everywhere, and run the tests before each commit.\n";
    let project = shared(&format!("-- CLAUDE.md --\n{text}"), "codex");
    assert_eq!(holding(&project, "Use tabs"), ["AGENTS.override.md", "CLAUDE.md"]);

    // Cline reads AGENTS.md as well as its own file.
    for other in [String::new(), format!("-- CLAUDE.md --\n{text}")] {
        let project = shared(&format!("-- .clinerules --\n{text}{other}"), "claude,codex,opencode");
        assert!(!project.exists("AGENTS.md"));
        assert!(project.read("AGENTS.override.md").contains("Use tabs"));
    }
    let project = shared(&format!("-- .windsurfrules --\n{text}"), SIX);
    assert!(!project.exists("AGENTS.md") && project.read("AGENTS.override.md").contains("Use tabs"));
}

#[test]
#[cfg_attr(windows, ignore = "it needs symbolic links")]
fn instructions_do_not_move_from_under_its_link() {
    let project = shared("-- CLAUDE.md --\nUse tabs everywhere.\n-- .rules -> CLAUDE.md --\n", SIX);
    assert_eq!(project.read(".rules"), "Use tabs everywhere.\n");
}

#[test]
fn a_rule_that_it_has_too_stays_out_of_agents_md() {
    let project = shared(
        &format!(
            "-- .claude/rules/tabs.md --\nUse tabs everywhere.\n-- .kiro/steering/tabs.md --\n{STEERING}-- CLAUDE.md --\nHi.\n-- AGENTS.md --\nHo.\n"
        ),
        "claude,codex",
    );
    assert_eq!(holding(&project, "Use tabs"), [".claude/rules/tabs.md", ".kiro/steering/tabs.md"]);
}

#[test]
fn init_names_its_own_version_of_the_instructions() {
    let common = "Validate every input first.\nNever log a credential at all.\nEscape what you put into HTML.\n";
    let project = repository(&format!("-- AGENTS.md --\n{common}-- .clinerules --\n{common}Plan first.\n"));
    project.run("init --yes --verbose --clients claude").ok().says("cline has this for instructions/AGENTS.md");
    let rule = format!("-- .cursor/rules/safe.mdc --\n---\nalwaysApply: true\n---\n{common}");
    let project = repository(&format!("-- .windsurfrules --\n{common}Plan first.\n{rule}"));
    project.run("init --yes --verbose --clients cursor").ok().says("cursor has this for instructions/.windsurfrules");
}

#[test]
fn its_equal_copies_are_no_homes_and_do_not_follow() {
    let server = "{\"mcpServers\": {\"docs\": {\"command\": \"serve\"}}}\n";
    let project = shared(
        &format!(
            "{}{}-- .mcp.json --\n{server}-- .roo/mcp.json --\n{server}\
             -- AGENTS.md --\nUse tabs.\n-- .clinerules --\nUse tabs.\n",
            SKILL.replace(".claude/", ".opencode/"),
            SKILL.replace(".claude/", ".kiro/")
        ),
        SIX,
    );
    edit(&project, ".opencode/skills/ship/SKILL.md", "Tag it.", "Sign it.");
    edit(&project, ".mcp.json", "serve", "start");
    edit(&project, "AGENTS.md", "tabs", "spaces");
    let before = project.snapshot();
    project.run("sync").ok();
    assert_eq!(holding(&project, "Tag it."), [".kiro/skills/ship/SKILL.md"]);
    assert!(changed(&before, &project).iter().all(|path| path != ".roo/mcp.json" && path != ".clinerules"));
}

#[test]
fn a_client_can_move_from_clients_to_share_from_and_is_not_dropped_in_silence() {
    let follower = "-- .kiro/skills/pack/SKILL.md --\n---\nname: pack\ndescription: d\n---\nZip it.\n";
    let home = follower.replace(".kiro/", ".claude/");
    let project = shared(&format!("{KIRO}{follower}{home}-- .claude/rules/api.md --\nVersion it.\n"), "claude,kiro");
    commit(&project);
    edit(&project, CONFIG, ", \"kiro\"]", "]");
    project.run("sync").exits(2).says("name it in `share_from`");

    edit(&project, CONFIG, "share_native", "share_from = [\"kiro\"]\nshare_native");
    edit(&project, ".claude/skills/pack/SKILL.md", "Zip it.", "Tar it.");
    project.run("sync").ok();
    assert_eq!(holding(&project, "Version it."), [".claude/rules/api.md"]);
    assert_eq!(holding(&project, "Zip it."), [".kiro/skills/pack/SKILL.md"]);
    assert!(project.exists(".claude/skills/ship/SKILL.md"));

    edit(&project, CONFIG, "[\"kiro\"]", "[\"kyro\"]");
    project.run("sync").exits(2).says("kiro");
    edit(&project, CONFIG, "[\"kyro\"]", "[]");
    project.run("sync").exits(2).says("would lose skill/ship");
    project.run("sync --force").ok();
    assert_eq!(holding(&project, "Tag it."), [".kiro/skills/ship/SKILL.md"]);
}

#[test]
fn an_edit_of_a_copy_is_adopted_into_such_a_clients_file() {
    let server = r#"{"mcpServers": {"docs": {"command": "serve"}}}"#;
    let archive = format!("-- .kiro/steering/tabs.md --\n{STEERING}-- .kiro/settings/mcp.json --\n{server}\n");
    let project = shared(&archive, "claude,codex");
    edit(&project, ".claude/rules/tabs.md", "tabs everywhere", "spaces");
    edit(&project, ".mcp.json", "serve\"", "start\"");
    project.run("adopt").ok();
    assert_eq!(project.read(".kiro/steering/tabs.md"), STEERING.replace("tabs everywhere", "spaces"));
    assert_eq!(project.read(".kiro/settings/mcp.json").trim(), server.replace("serve\"", "start\""));
}

#[test]
fn an_import_leaves_the_homes_of_such_a_client() {
    let server = r#"{"mcpServers": {"docs": {"command": "serve"}}}"#;
    let archive = format!("{KIRO}-- .kiro/steering/tabs.md --\n{STEERING}-- .kiro/settings/mcp.json --\n{server}\n");
    let project = shared(&archive, "claude,codex");
    commit(&project);
    let before = project.snapshot();
    project.run("import").ok().says("put it in `clients` to import this");
    assert_eq!(project.snapshot(), before);
}

#[test]
fn instructions_do_not_move_to_where_such_a_client_would_get_some_lines_again() {
    let lines = |what: &str, count: usize| (0..count).map(|n| format!("This is {what} line number {n}.\n")).collect();
    let [common, claudes, kiros]: [String; 3] = [lines("a common", 3), lines("Claude's", 9), lines("Kiro's", 9)];
    let archive = format!("-- CLAUDE.md --\n{common}{claudes}-- .kiro/steering/stack.md --\n{common}{kiros}");
    let project = shared(&archive, "claude,codex");
    assert!(!project.exists("AGENTS.md") && project.read("AGENTS.override.md").contains("Claude's line"));

    // The rule was held back from Claude Code, and its line under `[items]` does not hide the cause.
    assert!(project.read(CONFIG).contains("rule/stack"));
    project.write(".kiro/steering/tabs.md", STEERING);
    project.run("sync").ok();
    edit(&project, CONFIG, "[\"kiro\"]", "[]");
    project.run("sync").exits(2).says("`kiro` is not among `clients` or `share_from`");
}

#[test]
fn init_says_what_such_a_client_gains() {
    let project = repository(&format!("{KIRO}-- CLAUDE.md --\nUse tabs.\n"));
    project.run("init --yes --clients claude,codex").ok().says("kiro    instructions");
}
