//! Bad input gets exit 2 with a file, a line and a hint, and no file changes.

use terret_testkit::Sandbox;

use super::{SKILL, project};

/// The error's `FILE:LINE` and its hint.
#[track_caller]
fn refusal(project: &Sandbox) -> (String, String) {
    let before = project.snapshot();
    let report = project.run("sync --json").exits(2).json();
    assert_eq!(project.snapshot(), before);
    let error = &report["diagnostics"][0];
    (format!("{}:{}", error["file"].as_str().unwrap(), error["line"]), error["hint"].as_str().unwrap().to_owned())
}

#[test]
fn a_fault_in_the_source_is_named_with_its_line() {
    for (file, text, line) in [
        ("rules/a.md", "---\ndescription: a\n", 1),
        ("rules/a.md", "---\nglobs: a\nglobs: b\n---\n", 3),
        ("rules/a.md", "---\ndescription: a\nclients: [nobody]\n---\n", 3),
        ("rules/a.md", "Text.\n<!-- terret:only claude -->\n", 2),
        ("rules/a.md", "Text.\n\n{{terret.nothing}}\n", 3),
        ("agents/a.md", "---\ndescription: a\nname: ../../out\n---\n", 3),
        ("mcp.json", "{\n\"mcpServers\": {,}\n}", 2),
        ("mcp.json", "{\"mcpServers\": {\n\"a\": {\"command\": \"a\"},\n\"a\": {\"command\": \"b\"}}}", 3),
        (
            "mcp.json",
            "{\"mcpServers\": {\"a\": {\"command\": \"a\",\n\"env\": {\"API_TOKEN\": \"ghp_0123456789abcdefghijABCDEFGHIJ012345\"}}}}",
            2,
        ),
        ("terret.toml", "clients = ['claude']\n[output]\ngti = 'ignore'\n", 3),
        ("terret.toml", "clients = ['claude']\nskill_dirs = ['../out']\n", 2),
        ("commands/ship.md", "Ship.\n", 1),
    ] {
        let project = project("claude", SKILL);
        project.write(&format!(".terret/{file}"), text);
        assert_eq!(refusal(&project).0, format!(".terret/{file}:{line}"), "{text}");
    }
}

#[test]
fn an_unknown_client_gets_the_nearest_id() {
    assert_eq!(refusal(&project("geminicli", "")), (".terret/terret.toml:2".into(), "did you mean `gemini`?".into()));
}

#[test]
fn two_items_that_end_with_one_name_are_refused() {
    let project = project("claude", "-- .terret/commands/db/reset.md --\nA.\n-- .terret/commands/db-reset.md --\nB.\n");
    assert_eq!(refusal(&project).1, "rename one of the two");
}

#[test]
fn a_link_out_of_the_project_is_never_written_through() {
    let project = project("claude", &format!("{SKILL}-- .claude -> ../home --\n"));
    assert!(refusal(&project).0.starts_with(".claude/skills"));
    assert!(!project.home().join("skills").exists());
}

// It needs Unix modes.
#[cfg(unix)]
#[test]
fn a_read_only_folder_stops_the_whole_run() {
    use std::os::unix::fs::PermissionsExt;
    let project = project("claude codex", &format!("{SKILL}-- .claude/keep --\n"));
    std::fs::set_permissions(project.path(".claude"), PermissionsExt::from_mode(0o555)).unwrap();
    if std::fs::write(project.path(".claude/probe"), "").is_ok() {
        return eprintln!("skipped: permissions do not bind this user");
    }
    assert!(refusal(&project).1.contains("permissions"));
    std::fs::set_permissions(project.path(".claude"), PermissionsExt::from_mode(0o755)).unwrap();
}

#[test]
fn one_run_shows_the_faults_of_every_kind() {
    let faults = [
        ("rules/a.md", "---\nclients: [nobody]\n---\n"),
        ("mcp.json", "{,}"),
        ("hooks/a/hook.toml", "event = 'Never'\ncommand = 'x'\n"),
        ("settings.toml", "effort = 'none at all'\n"),
        ("reviews/a.md", "---\nexcept: [nobody]\n---\nText.\n"),
        ("environment.toml", "setpu = 'x'\n"),
        ("local/hooks/b/hook.toml", "event = \n"),
        ("clients/claude.toml", "nmae = 'Mine'\n"),
    ];
    let project = project("claude", "");
    faults.iter().for_each(|(file, text)| project.write(&format!(".terret/{file}"), text));
    let report = project.run("sync --json").exits(2).json();
    let files: Vec<_> = report["diagnostics"].as_array().unwrap().iter().map(|found| found["file"].clone()).collect();
    assert_eq!(files, faults.map(|(file, _)| format!(".terret/{file}")));
}

#[test]
fn a_placeholder_in_a_clients_path_does_not_become_a_folder() {
    for text in [
        "[skills]\nslots = [{ path = '.acme/{name}' }]\n",
        "[instructions]\nslots = [{ path = '{project}/ACME.md' }]\n",
        "[files]\nmcp = { path = '{home}/mcp.json' }\n",
    ] {
        let project = project("claude", SKILL);
        project.write(".terret/clients/claude.toml", text);
        let run = project.run("sync").exits(2);
        run.says(".terret/clients/claude.toml:2").says("is not a placeholder here");
    }
}
