use terret_testkit::Run;

use crate::sandbox;

#[test]
fn wrong_arguments_are_reported_as_json_when_json_was_asked_for() {
    let report = sandbox("").run("--json --no-such-flag").exits(2).json();
    assert_eq!(report["ok"], false);
    assert_eq!(report["version"], 1);
    assert_eq!(report["diagnostics"][0]["code"], "usage");
}

#[test]
fn verbose_tells_what_was_read_planned_written_and_started_but_no_secret() {
    let project = sandbox(
        "-- .terret/terret.toml --\nversion = 1\nclients = ['claude']\n-- .terret/rules/a.md --\nText.\n\
         -- .terret/mcp.json --\n{\"mcpServers\": {\"db\": {\"command\": \"git\", \"args\": [\"${TOKEN}\"]}}}\n",
    );
    let run = |arguments: &str| Run::of(project.command().env("TOKEN", "hunter2").args(arguments.split(' ')), "");
    let synced = run("sync --verbose --json").ok().never_says("hunter2");
    assert_eq!(synced.json()["ok"], true);
    let synced = synced.says("debug: cache miss: no answer is kept");
    let synced =
        synced.says(&format!("debug: read {}", project.root().join(".terret").join("rules").join("a.md").display()));
    synced.says("debug: plan rule/a for claude in AGENTS.md: always-on rules").says("debug: write ");
    assert_eq!(
        run("mcp exec db --verbose").stderr.lines().rfind(|line| line.starts_with("debug:")),
        Some("debug: start git")
    );
    run("sync").ok().never_says("debug:");
}
