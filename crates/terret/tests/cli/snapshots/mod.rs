//! What every reporting command prints, as text and as JSON, and the files that every client gets.
//!
//! `INSTA_UPDATE=always` rewrites `expected/`. Read the difference before you commit it.
// The expected files hold Unix modes and paths.
#![cfg(unix)]

mod transcript;

use self::transcript::{Transcript, archive_of, assert_snapshot, run, sandbox_without_clients};

const NATIVE: &str = include_str!("fixtures/native.txt");
const PACK: &str = include_str!("fixtures/pack.txt");
const USER_SOURCE: &str = ".config/terret";

fn config(folder: &str, clients: &str) -> String {
    format!("-- {folder}/terret.toml --\nversion = 1\nclients = {:?}\n", Vec::from_iter(clients.split(' ')))
}

/// A source in `folder` with an item of every kind.
fn source(folder: &str, clients: &str) -> String {
    let items = include_str!("fixtures/source.txt").replace("\n-- ", &format!("\n-- {folder}/"));
    items + &config(folder, clients)
}

fn project(clients: &str) -> String {
    source(".terret", clients) + "-- AGENTS.md --\nBe brief.\n-- db/AGENTS.md --\nNever drop a table.\n-- db/a.sql --\n"
}

fn user_source(clients: &str) -> String {
    source(USER_SOURCE, clients) + &format!("-- {USER_SOURCE}/AGENTS.md --\nBe brief.\n")
}

fn every_client() -> String {
    let report = crate::sandbox("").run("clients --json").ok().json();
    let ids: Vec<&str> = report["clients"].as_array().unwrap().iter().map(|it| it["id"].as_str().unwrap()).collect();
    ids.join(" ")
}

#[test]
fn the_files_of_every_client() {
    let sandbox = sandbox_without_clients(&project(&every_client()));
    let report = run(&sandbox, "sync").ok();
    let files = archive_of(&sandbox, &sandbox.root(), |path| !path.starts_with(".terret/"));
    assert_snapshot("project_files", &[report.stdout, run(&sandbox, "check --strict").stderr, files].join("\n"));
}

#[test]
fn the_home_files_of_every_client() {
    let sandbox = sandbox_without_clients("");
    terret_testkit::unpack(&sandbox.home(), &user_source(&every_client()));
    let report = run(&sandbox, "sync --user").ok();
    let is_a_clients = |path: &str| [USER_SOURCE, ".local/state", ".cache"].iter().all(|own| !path.starts_with(own));
    let files = archive_of(&sandbox, &sandbox.home(), is_a_clients);
    assert_snapshot("home_files", &[report.stdout, run(&sandbox, "check --strict --user").stderr, files].join("\n"));
}

#[test]
fn syncing() {
    let mut shell = Transcript::new(&project("claude codex"));
    shell.run("check\n sync --dry-run\n sync\n sync\n check --strict\n check --clients claude");
    shell.add("-- .terret/rules/commits.md --\nSign each commit.\n");
    shell.run("diff\n check --format github\n sync\n undo --dry-run\n undo\n sync");
    shell.add("-- .claude/commands/why.md --\nExplain it all.\n-- .claude/rules/own.md --\nMine.\n");
    shell.run("sync\n check\n diff\n status\n adopt\n adopt .claude/rules/own.md");
    shell.run("new rule db/locks\n new hook late --local\n clean --clients codex\n clean --dry-run\n eject");
    shell.assert("syncing");
}

#[test]
fn inspecting() {
    let mut shell = Transcript::new(&project("claude codex cursor"));
    shell.add(&(config(".terret", "claude codex cursor") + "[budget]\nalways_on_tokens = 20\n"));
    shell.run("status");
    shell.run_silently("sync");
    shell.run("status\n doctor\n cost\n compare claude codex\n compare claude gemini --all\n hook test gate\n usage");
    shell.run("explain rule/sql\n explain critic\n explain db/a.sql\n explain .mcp.json\n explain AGENTS.md");
    shell.run("explain .claude/skills/ship/go.sh\n explain rule/sqll\n hook test gat");
    shell.add_home(concat!(
        "-- .claude/projects/p/a.jsonl --\n",
        r#"{"type":"assistant","sessionId":"s","cwd":"/x","timestamp":"2020-01-02T03:04:05Z","message":{"content":"#,
        r#"[{"type":"tool_use","id":"1","name":"Skill","input":{"skill":"ship"}}]}}"#,
    ));
    shell.run("usage --everywhere");
    shell.assert("inspecting");
}

#[test]
fn starting() {
    let mut shell = Transcript::new(NATIVE);
    shell.run("status\n doctor\n cost\n compare claude cursor\n explain db/a.sql\n explain ship\n doctor --fix\n undo");
    shell.run("init --dry-run\n init --import --dry-run\n init\n init");
    shell.add("-- .claude/commands/why.md --\nExplain it.\n-- .claude/agents/bad.md --\n---\nname: [\n---\n");
    shell.run("import\n init example --example --clients claude");
    shell.assert("starting");
}

#[test]
fn errors() {
    let mut shell = Transcript::new("");
    shell.run(
        "sync\n status\n undo\n sync --user\n eject --user\n init --clients cursr\n workspace sync\n -C gone sync",
    );
    shell.add(&config(".terret", "claude"));
    shell.run("sync --clients codex\n new rule .x\n add ./gone\n trust gone\n update\n compare claude claude");
    shell.add("-- .terret/rules/bad.md --\n---\nglobs: [\n---\n-- .terret/hooks/bad/hook.toml --\nevent = 'Stpo'\n");
    shell.run("sync\n sync --quiet\n doctor");
    shell.add("-- .terret/terret.toml --\nversion = 1\nclient = []\n");
    shell.run("check");
    shell.assert("errors");
}

#[test]
fn packs() {
    let mut shell = Transcript::new(&(config(".terret", "claude") + PACK));
    shell.run("add ./team\n status\n trust team\n trust team --yes\n trust team");
    shell.add("-- team/rules/tabs.md --\nUse spaces.\n");
    shell.run("sync --locked\n update --diff");
    shell.add("-- team/rules/tabs.md --\n---\nglobs: [\n---\n");
    shell.run("sync\n remove team");
    shell.assert("packs");
}

#[test]
fn bindings_and_workspaces() {
    let mut shell = Transcript::new(&(config("a/.terret", "claude") + &config("b/.terret", "gemini")));
    shell.add_home(PACK);
    shell.add("-- a/AGENTS.md --\nA.\n-- b/AGENTS.md --\nB.\n");
    shell.run("workspace status\n workspace sync\n bind\n bind ../home/team --folder a --dry-run");
    shell.run("bind ../home/team --folder a --trust-folder\n bind\n -C a status\n bind team --user --clients codex");
    shell.add("-- b/.terret/rules/bad.md --\n---\nglobs: [\n---\n");
    shell.run("workspace check\n bind gone\n unbind --folder a\n unbind --folder a\n unbind --user");
    shell.assert("bindings_and_workspaces");
}

#[test]
fn the_user_scope() {
    let mut shell = Transcript::new("");
    shell.add_home("-- .claude/CLAUDE.md --\nBe kind.\n-- .claude/commands/own.md --\nMine.\n");
    shell.run("status --user\n init --user --clients claude,codex\n undo --user");
    shell.add_home(&user_source("claude codex"));
    shell.run("check --user\n import --user\n sync --user\n status --user\n doctor --user\n cost --user");
    shell.run("explain rule/sql --user\n explain ../home/.claude.json --user\n compare claude codex --user");
    shell.run("hook test gate --user\n new rule more --user\n diff --user\n check --user --format github");
    shell.add_home("-- .claude/commands/why.md --\nExplain it all.\n");
    shell.run("sync --user\n status --user\n adopt --user\n auto on session --user\n auto --user");
    shell.add_home(&format!("-- {USER_SOURCE}/rules/more.md --\n---\nglobs: [\n---\n"));
    shell.run("sync --user\n doctor --user\n clean --user");
    shell.assert("user_scope");
}

#[test]
fn plugins_triggers_and_clients() {
    let mut shell = Transcript::new(&(source(".terret", "claude") + "[plugin]\nname = 'kit'\n"));
    shell.run("plugin build --out dist --clients claude,gemini\n plugin build --out .terret");
    shell.run("auto\n auto on session git\n auto\n auto off\n clients aider");
    shell.assert("plugins_triggers_and_clients");
}
