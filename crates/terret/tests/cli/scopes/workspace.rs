//! `workspace`, and packages with a source of their own.

use super::{config, skill};

fn project(folder: &str, name: &str) -> String {
    let source = format!("{folder}/.terret");
    format!("{}{}-- {folder}/AGENTS.md --\nAbout {name}.\n", config(&source, "claude codex"), skill(&source, name))
}

#[test]
fn one_failure_does_not_stop_the_others() {
    let broken = config("b/.terret", "cluade");
    let sandbox = crate::sandbox(&format!(
        "{}{broken}{}{}",
        project("a", "a"),
        project("c/d", "d"),
        project("node_modules/e", "e")
    ));
    sandbox.run("workspace status a c").ok().says("to change");
    sandbox.run("workspace check a").exits(1);
    sandbox.run("workspace sync --dry-run a").ok();
    assert!(!sandbox.exists("a/.claude"));
    sandbox.run("workspace sync").exits(1).says("b/.terret/terret.toml:2").says("3 folders: 2 changed, 1 failed.");
    assert!(
        sandbox.exists("a/.claude/skills/a")
            && sandbox.exists("c/d/.claude/skills/d")
            && !sandbox.exists("node_modules/e/.claude")
    );
    let report = sandbox.run("workspace check --json").exits(1).json();
    assert_eq!(report["projects"].as_array().unwrap().iter().map(|it| &it["exit"]).collect::<Vec<_>>(), [0, 2, 0]);
    sandbox.run("workspace check a c").ok();
    sandbox.run("workspace sync b").exits(2);
    sandbox.run("workspace sync missing").exits(2).says("missing");
}

#[test]
fn a_package_and_its_repository_each_keep_to_their_own_files() {
    let sandbox = crate::sandbox(&format!("{}{}", project(".", "root"), project("packages/api", "api")));
    sandbox.git("init -q").ok();
    sandbox.run("sync").ok();
    assert!(!sandbox.exists("packages/api/.claude") && !sandbox.read(".terret/ledger").contains("packages"));
    sandbox.run("workspace sync").ok().says("packages/api");
    assert!(sandbox.exists("packages/api/.claude/skills/api") && !sandbox.exists("packages/api/.claude/skills/root"));
    let package = || Vec::from_iter(sandbox.snapshot().into_iter().filter(|(path, _)| path.starts_with("packages")));
    let before = package();
    sandbox.run("-C packages/api/.claude check").ok();
    sandbox.run("clean").ok();
    assert_eq!(package(), before);
}

#[test]
fn in_a_package_each_entry_runs_the_hooks_of_its_own_source() {
    let hooks = super::refusing_hook(".terret", "root") + &super::refusing_hook("api/.terret", "api");
    let sandbox =
        crate::sandbox(&format!("{}{}{hooks}-- CLAUDE.md --\nOurs.\n", project(".", "root"), project("api", "api")));
    sandbox.git("init -q").ok();
    sandbox.run("workspace sync").ok();
    super::answer_of(&sandbox, ".codex/hooks.json", "api").says("refused by root").never_says("by api");
    super::answer_of(&sandbox, "api/.codex/hooks.json", "api").says("refused by api").never_says("by root");
    // The repository's CLAUDE.md stops Claude Code from reading any AGENTS.md below it.
    assert!(sandbox.files().iter().any(|path| path.starts_with("api/") && path.ends_with("CLAUDE.md")));
}
