//! What is private stays so.

use terret_testkit::{Run, Sandbox};

use super::git::repository;
use super::{SKILL, project, synced};

#[track_caller]
fn assert_nothing_private_is_staged(sandbox: &Sandbox) {
    sandbox.git("add -A").ok();
    assert_eq!(sandbox.git("grep --cached -il private").stdout, "");
}

#[test]
fn ignored_source_is_personal_and_reaches_no_tracked_file_or_plugin() {
    let sandbox = repository("claude codex", SKILL);
    sandbox.add(
        "-- .gitignore --\n*.local.md\n.env\nmcp.json\nsettings.toml\n/.terret/hooks/p*/\n/dist\n\
         -- .terret/rules/me.local.md --\nPRIVATE rule\n\
         -- .terret/skills/ship/.env --\nPRIVATE=1\n\
         -- .terret/mcp.json --\n{\"mcpServers\": {\"private\": {\"command\": \"a\"}}}\n\
         -- .terret/settings.toml --\n[permissions]\ndeny = [\"Bash(private:*)\"]\n\
         -- .terret/hooks/private/hook.toml --\nevent = \"PreToolUse\"\ncommand = [\"sh\", \"./run\"]\n\
         -- .terret/hooks/private/run --\necho mine >&2; exit 2\n\
         -- .terret/hooks/team/hook.toml --\nevent = \"Stop\"\ncommand = [\"true\"]\n\
         -- .terret/hooks/team/.env --\nPRIVATE=1\n",
    );
    sandbox.run("sync").ok().says("so that is personal").says("`!/.terret/rules/me.local.md`");
    synced(&sandbox);
    assert_nothing_private_is_staged(&sandbox);
    assert!(sandbox.read(".claude/settings.local.json").contains("Bash(private"));
    assert!(sandbox.files().iter().any(|file| sandbox.read(file).contains("PRIVATE rule")));

    let call = r#"{"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "ls"}}"#;
    Run::of(sandbox.command().args("hook run PreToolUse --client claude --local".split(' ')), call).says("mine");

    sandbox.run("plugin build --out dist").ok();
    let built = terret_testkit::snapshot(&sandbox.path("dist"));
    assert!(built.keys().any(|path| path.contains("hooks/team/")));
    assert!(!format!("{built:?}").to_lowercase().contains("private"), "{built:#?}");
}

#[test]
fn diff_prints_no_credential() {
    let own = "-- .mcp.json --\n{\"mcpServers\": {\"mine\": {\"command\": \"a\", \"args\": [\"--token\",\n\
        \"q7Lm2Xv9Rt4K\"], \"env\": {\"DB_PASSWORD\": \"sunshine\", \"MODE\": \"fast\"}}}}\n";
    let servers = "-- .terret/mcp.json --\n{\"mcpServers\": {\"a\": {\"command\": \"a\"}}}\n";
    let sandbox = project("claude", &format!("{own}{servers}"));
    for command in ["diff", "diff --json"] {
        sandbox.run(command).exits(1).says("fast").says("REDACTED").never_says("q7Lm2").never_says("sunshine");
    }
}

// It needs Unix modes.
#[cfg(unix)]
#[test]
fn a_copy_is_readable_by_no_more_people_than_its_original() {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::PermissionsExt;

    let set = |sandbox: &Sandbox, path, mode| fs::set_permissions(sandbox.path(path), Permissions::from_mode(mode));
    let open_to = |sandbox: &Sandbox, path| fs::metadata(sandbox.path(path)).unwrap().permissions().mode() & 0o077;
    let rules = "-- .terret/rules/always.md --\nAlways.\n-- .terret/rules/api.md --\n---\nglobs: api/**\n---\nApi.\n";
    let sandbox = project("claude codex", &format!("{SKILL}{rules}-- .terret/skills/ship/key --\nkey\n"));
    set(&sandbox, ".terret/skills/ship/key", 0o600).unwrap();
    synced(&sandbox);
    assert_eq!(open_to(&sandbox, ".claude/skills/ship/key"), 0);
    assert_eq!(open_to(&sandbox, ".claude/rules/api.md"), open_to(&sandbox, ".terret/rules/api.md"));

    set(&sandbox, ".terret/rules", 0o750).unwrap();
    synced(&sandbox);
    assert_eq!([".claude/rules/api.md", "AGENTS.md"].map(|path| open_to(&sandbox, path) & 0o007), [0, 0]);

    let native = crate::sandbox("-- .mcp.json --\n{\"mcpServers\": {\"a\": {\"command\": \"a\"}}}\n");
    set(&native, ".mcp.json", 0o600).unwrap();
    native.run("init --clients claude,cursor").ok();
    native.run("import").ok();
    assert_eq!([".terret/mcp.json", ".cursor/mcp.json"].map(|path| open_to(&native, path)), [0, 0]);
}
