//! What earlier releases stored still opens. The samples are kept as they were written; a new format adds its own.

use terret_testkit::{Run, Sandbox};

const PROJECT: &str = include_str!("../samples/project-1.txt");
const EVERY_KIND: &str = include_str!("../samples/every-kind-1.txt");
const OTHERS: &str = include_str!("../samples/others-1.txt");

fn generated(project: &Sandbox) -> Vec<String> {
    project.files().into_iter().filter(|path| path.starts_with('.')).collect()
}

#[test]
fn the_source_and_the_lock_are_read_and_consent_holds() {
    crate::sandbox(PROJECT).run("sync --locked").ok().says("2 hooks").never_says("consent");
}

#[test]
fn the_ledger_still_tells_terrets_text_from_the_users() {
    let project = crate::sandbox(PROJECT);
    project.run("clean").ok();
    assert_eq!((generated(&project), project.read("AGENTS.md")), (vec![], "Ours.\n".into()));
}

#[test]
fn a_ledger_of_format_1_moves_to_format_2_with_all_that_it_owned() {
    let [migrated, untouched] = [EVERY_KIND; 2].map(crate::sandbox);
    migrated.write(".terret/rules/api.md", "---\nglobs: api/**\n---\nChanged before the upgrade.\n");
    migrated.remove(".terret/hooks/check");
    migrated.run("sync").ok();
    assert!(
        migrated.read(".terret/ledger").contains("version 2")
            && !migrated.read(".claude/settings.json").contains("Stop")
    );
    let is_hash = |word: &str| word.len() >= 32 && word.chars().take(32).all(|digit| digit.is_ascii_hexdigit());
    for (path, text) in migrated.snapshot().iter().filter(|(path, _)| path.starts_with(".terret/records/")) {
        assert!(!text.split(' ').any(is_hash), "{path}: {text}");
    }
    for project in [&migrated, &untouched] {
        project.run("clean").ok();
        let left = project.snapshot().into_keys().filter(|path| !path.starts_with(".terret/")).collect::<Vec<_>>();
        assert_eq!(left, [".claude/", ".claude/settings.json", ".gitignore", "AGENTS.md"]);
        assert_eq!(project.read(".claude/settings.json"), "{\"permissions\": {\"deny\": [\"Bash(mine)\"]}}\n");
    }
}

#[test]
fn an_edit_made_before_the_upgrade_is_still_a_conflict_and_can_be_adopted() {
    let project = crate::sandbox(PROJECT);
    project.write(".mcp.json", project.read(".mcp.json").replace("example.com", "my-host.example"));
    project.run("sync").exits(2).says(".mcp.json");
    project.run("adopt").ok();
    assert!(project.read(".terret/mcp.json").contains("my-"));
}

#[test]
fn the_entries_and_the_manifest_still_run_a_hook() {
    let project = crate::sandbox(PROJECT);
    for entry in ["PreToolUse --client codex", "PreToolUse gate --client claude"] {
        let payload = r#"{"tool_name": "Bash", "tool_input": {"command": "ls"}}"#;
        Run::of(project.command().args(["hook", "run"]).args(entry.split(' ')), payload).says("refused by the gate");
    }
}

#[test]
fn a_manifest_of_format_2_still_serves_its_homes_and_imports() {
    let project = crate::sandbox(include_str!("../samples/runner-2.txt"));
    let call = |event: &str, client: &str, command: &str| {
        let payload = format!(r#"{{"tool_name": "Bash", "tool_input": {{"command": "{command}"}}}}"#);
        Run::of(project.command().args(["hook", "run", event, "--client", client]), &payload)
    };
    call("PreToolUse", "codex", "make deploy").says("refused by the gate");
    call("PreToolUse", "claude", "make deploy").never_says("refused by the gate");
    call("PreToolUse", "codex", "cat .env").says("Read(./.env)");
    call("SessionStart", "codex", "").says("Write plainly.");
}

#[test]
fn the_journal_is_undone() {
    let (project, others) = (crate::sandbox(PROJECT), crate::sandbox(OTHERS));
    project.run("undo").ok().says("Nothing to undo");
    let state = std::fs::read_dir(project.home().join(".local/state/terret/projects")).unwrap().next().unwrap();
    std::fs::copy(others.path("journal"), state.unwrap().path().join("000001.run")).unwrap();
    project.run("undo").ok();
    assert_eq!((generated(&project), project.read("AGENTS.md")), (vec![], "Ours.\n".into()));
}

#[test]
fn a_signature_still_verifies() {
    let project = crate::sandbox(OTHERS);
    project.write(".terret/terret.toml", "version = 1\nclients = [\"codex\"]\n");
    project.run("add ./signed --key signed.pub").ok();
    assert!(project.read("AGENTS.md").contains("Signed text."));
}

#[test]
fn bindings_probe_records_and_a_bases_files_are_read() {
    let others = crate::sandbox(OTHERS);
    terret_testkit::unpack(
        &others.home(),
        &format!("-- .config/terret/bindings.toml --\n{}", others.read("bindings.toml")),
    );
    others.run("bind").exits(1).says("team at user scope for codex").says("`~/work/api` is gone");
    others.run("clients claude --data data --json").ok().says("0.0.7");
    others.run("kb lint base").exits(1).says("Decision");
    let token = |_: &str| Some("0123456789abcdef".to_owned());
    assert!(
        terret_kb::server::Tokens::parse("tokens.toml", &others.read("tokens.toml"), &Default::default(), token)
            .is_ok()
    );
}

#[test]
fn a_switch_of_auto_is_read() {
    let project = crate::sandbox("");
    terret_testkit::unpack(&project.home(), include_str!("../samples/auto-1.txt"));
    project.run("auto").ok().says("the user scope (session, timer)");
}

#[test]
fn recorded_tools_are_still_counted() {
    let project = crate::sandbox("-- .terret/terret.toml --\nclients = [\"codex\"]\n");
    project.write(".terret/mcp.json", r#"{"mcpServers": {"tickets": {"command": "tickets"}}}"#);
    project.write(".terret/tools/tickets.json", include_str!("../samples/tools-1.json"));
    assert_eq!(project.run("cost --json").ok().json()["items"][0]["name"], "tickets");
}
