//! The commands' own behaviour: exit codes, narrowing, pruning, conflicts.

use serde_json::json;

use super::{SIX, SKILL, configured, project, synced};

const AGENT: &str = "-- .terret/agents/a.md --\n---\ndescription: A\ntools: Read\n---\nA.\n";

#[test]
fn the_example_passes_a_strict_check_and_can_be_undone() {
    let sandbox = crate::sandbox("");
    sandbox.run("init demo --example --dry-run").ok().says("create .mcp.json");
    assert!(sandbox.snapshot().is_empty());
    sandbox.run("init demo --example").ok().never_says("warning");
    sandbox.run("-C demo/.terret/rules check --strict").ok();
    sandbox.run("-C demo undo").ok().says("terret init");
    assert!(sandbox.snapshot().keys().all(|path| path == "demo/"));
}

#[test]
fn check_and_diff_find_drift_and_write_nothing() {
    let project = project("claude", SKILL);
    let before = project.snapshot();
    let check = project.run("check --json").exits(1).json();
    assert_eq!((&check["ok"], &check["command"]), (&json!(false), &json!("check")));
    assert_eq!(check["changes"][0], json!({ "path": ".claude/skills/ship/SKILL.md", "action": "create" }));
    project.run("diff").exits(1).says("+++ b/.claude/skills/ship/SKILL.md").says("+Ship.");
    project.run("sync --dry-run").ok();
    assert_eq!(project.snapshot(), before);
    synced(&project);
    assert_eq!(project.run("diff").ok().stdout, "");
}

#[test]
fn a_problem_fails_a_strict_check_until_it_is_accepted() {
    let open = project("codex", AGENT);
    open.run("sync").ok().says("accept \"widened:codex:agent/a\"");
    open.run("check --strict").exits(1);
    let accepted = configured("codex", "[accept]\n'widened:codex:agent/*' = 'no tool lists'", AGENT);
    accepted.run("sync").ok().never_says("warning");
    accepted.run("check --strict").ok();
}

#[test]
fn an_edit_is_a_conflict_until_forced_and_undo_brings_it_back() {
    let project = project("claude codex", SKILL);
    synced(&project);
    project.write(".claude/skills/ship/SKILL.md", "Mine.\n");
    project.add(AGENT);
    let edited = project.snapshot();
    project.run("sync").exits(2).says("terret adopt").says("--force");
    project.run("clean").exits(2);
    project.run("check").exits(1);
    project.run("diff").exits(1).says("-Mine.");
    assert_eq!(project.snapshot(), edited);
    project.run("sync --force").ok();
    project.run("undo").ok();
    assert_eq!(project.snapshot(), edited);
}

#[test]
fn a_client_taken_off_the_list_loses_its_files_and_nothing_else() {
    let project = project("claude gemini", &format!("{SKILL}{AGENT}-- .gemini/agents/mine.md --\nMine.\n"));
    synced(&project);
    project.write(".terret/terret.toml", "clients = ['claude']\n");
    project.run("check").exits(1);
    synced(&project);
    assert_eq!(project.files(), [".claude/agents/a.md", ".claude/skills/ship/SKILL.md", ".gemini/agents/mine.md"]);
}

#[test]
fn a_narrowed_run_leaves_the_other_clients_alone() {
    let project = project("claude gemini", &format!("{SKILL}{AGENT}"));
    project.run("sync --clients gemini").ok().never_says("claude");
    assert_eq!(project.files(), [".agents/skills/ship/SKILL.md", ".gemini/agents/a.md"]);
    synced(&project);
    project.remove(".terret/agents");
    project.run("sync --clients claude").ok();
    assert!(project.exists(".gemini/agents/a.md") && !project.exists(".claude/agents"));
    project.run("clean --clients gemini").ok();
    assert_eq!(project.files(), [".claude/skills/ship/SKILL.md"]);
    project.run("sync --clients codex").exits(2).says("not one of this project's clients");
}

#[test]
fn files_move_when_a_client_moves_its_folder() {
    let project = project("claude", SKILL);
    synced(&project);
    project.add("-- .terret/clients/claude.toml --\n[skills]\nslots = [{ path = '.new/skills' }]\n");
    synced(&project);
    assert_eq!(project.files(), [".new/skills/ship/SKILL.md"]);
    assert!(!project.exists(".claude"));
}

#[test]
fn clean_needs_only_the_ledger() {
    let project = project(SIX, &format!("{SKILL}{AGENT}-- .terret/rules/a.md --\nA.\n"));
    project.write("AGENTS.md", "No final newline");
    synced(&project);
    project.write(".terret/terret.toml", "broken [");
    project.run("clean").ok();
    assert_eq!((project.files().len(), project.read("AGENTS.md").as_str()), (1, "No final newline"));
    assert!(!project.exists(".terret/ledger"));
}

#[test]
fn a_project_run_writes_only_its_own_records_in_the_home_folder() {
    let project = project(SIX, &format!("{SKILL}{AGENT}"));
    synced(&project);
    let home = terret_testkit::snapshot(&project.home());
    assert!(home.keys().all(|path| path.ends_with('/') || path.contains("/terret/")), "{:?}", home.keys());
}

#[test]
fn every_scaffold_syncs_without_a_warning() {
    let project = project("claude", "");
    for kind in ["rule", "skill", "agent", "command"] {
        project.run(&format!("new {kind} my-{kind}")).ok();
    }
    project.run("sync").ok().says("1 rule, 1 skill, 1 subagent, 1 command").never_says("warning");
    project.run("new rule my-rule").exits(2).says("exists already");
    project.run("new rule ../out").exits(2);
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_is_lost_is_a_failure_unless_its_reader_left() {
    let project = project("claude", SKILL);
    for arguments in ["sync", "sync --json", "schema", "--help"] {
        let run =
            |stdout: std::process::Stdio| project.command().args(arguments.split(' ')).stdout(stdout).output().unwrap();
        let full = run(std::fs::File::create("/dev/full").unwrap().into());
        assert_eq!(full.status.code(), Some(1), "{arguments}");
        assert!(String::from_utf8_lossy(&full.stderr).contains("cannot write the output"));
        let (_, writer) = std::io::pipe().unwrap();
        assert_eq!(run(writer.into()).status.code(), Some(0), "{arguments}");
    }
}

#[test]
fn a_finding_passes_no_control_character_to_the_terminal() {
    let project = project("claude", "");
    project.write(".terret/terret.toml", "clients = [\"a\\u001b[2Jb\"]\n");
    project.run("sync --color always").exits(2).says("[2Jb").never_says("\x1b[2J");
}
