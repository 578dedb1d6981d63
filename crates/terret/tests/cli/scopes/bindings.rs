//! `bind` and `unbind`

use serde_json::json;
use terret_testkit::{Sandbox, unpack};

use super::{config, home_files, home_json, home_text, skill, with_home};

/// The packs `~/a` and `~/b`, each with one skill of its name, and a committed repository at each of `folders`.
fn prepared(archive: &str, folders: &[&str]) -> Sandbox {
    let sandbox = with_home(&format!("{}{}{}", config(".config/terret", "claude"), skill("a", "a"), skill("b", "b")));
    sandbox.add(archive);
    for folder in folders {
        sandbox.write(&format!("{folder}/README.md"), "Text.\n");
        for command in
            ["init -q", "add .", "commit -qm first", "remote add origin https://me:word@example.com/team/api.git"]
        {
            sandbox.git(&format!("-C {folder} {command}")).ok();
        }
    }
    sandbox
}

#[test]
fn a_folder_gets_a_pack_and_git_sees_nothing() {
    let sandbox = prepared("-- CLAUDE.md --\nOurs.\n-- .mcp.json --\n{}\n", &["."]);
    unpack(
        &sandbox.home(),
        "-- a/rules/r.md --\nA rule.\n-- a/mcp.json --\n{\"mcpServers\": {\"s\": {\"url\": \"https://example.com\"}}}\n",
    );
    let before = (sandbox.snapshot(), home_files(&sandbox));
    sandbox.run("bind ../home/a --dry-run").ok().says("Would bind");
    assert_eq!((sandbox.snapshot(), home_files(&sandbox)), before);
    sandbox.run("bind ../home/a").ok();
    assert!(sandbox.read(".claude/skills/terret-personal/.mcp.json").contains("example.com"));
    assert!(sandbox.exists(".claude/skills/a/SKILL.md") && sandbox.exists(".claude/rules/r.md"));
    assert!(!sandbox.home().join(".claude").exists());
    assert!(!home_text(&sandbox, ".config/terret/bindings.toml").contains("word"));
    assert_eq!(sandbox.git("status --porcelain").ok().stdout, "");
    sandbox.run("check").ok();
    sandbox.run("unbind").ok();
    assert_eq!((sandbox.snapshot(), home_files(&sandbox)), before);
}

#[test]
fn a_project_keeps_its_tracked_files_and_only_the_named_client_is_served() {
    let sandbox = prepared(&format!("{}{}", config(".terret", "claude codex"), skill(".terret", "ours")), &["."]);
    sandbox.run("sync").ok();
    sandbox.git("add .").ok();
    sandbox.git("commit -qm synced").ok();
    sandbox.run("bind ../home/a --clients codex").ok();
    assert!(sandbox.exists(".agents/skills/a") && !sandbox.exists(".claude/skills/a"));
    assert_eq!(sandbox.git("status --porcelain").ok().stdout, "");
}

#[test]
fn one_client_gets_a_pack_at_user_scope() {
    let sandbox = prepared("", &[]);
    sandbox.run("add --user ../home/a").ok();
    assert!(sandbox.home().join(".claude/skills/a").exists());
    sandbox.run("bind --user a --clients codex").ok();
    assert!(sandbox.home().join(".agents/skills/a").exists() && !sandbox.home().join(".claude").exists());
    sandbox.run("unbind --user a").ok();
    assert!(sandbox.home().join(".claude/skills/a").exists() && !sandbox.home().join(".agents").exists());
}

#[test]
fn the_deepest_binding_wins_and_a_vanished_one_is_no_fallback() {
    let sandbox = prepared("", &["one", "two"]);
    sandbox.run("bind ../home/a").ok().says("2 folders");
    sandbox.run("bind ../home/b --folder two").ok();
    let skills = || sandbox.files().into_iter().filter(|path| path.ends_with("SKILL.md")).collect::<Vec<_>>();
    assert_eq!(skills(), ["one/.claude/skills/a/SKILL.md", "two/.claude/skills/b/SKILL.md"]);
    std::fs::rename(sandbox.path("two"), sandbox.path("three")).unwrap();
    sandbox.run("-C three sync").exits(2).says("is gone");
    sandbox.run("bind").exits(1).says("is gone");
    assert!(!sandbox.exists("three/.claude/skills/a"));
    sandbox.run("unbind --folder two").ok();
    sandbox.run("workspace sync --user").ok();
    assert_eq!(skills(), ["one/.claude/skills/a/SKILL.md", "three/.claude/skills/a/SKILL.md"]);
}

#[test]
fn a_changed_remote_is_an_error_until_it_is_bound_again() {
    let sandbox = prepared("", &["."]);
    sandbox.run("bind ../home/a").ok();
    sandbox.git("remote set-url origin git@example.com:team/api").ok();
    sandbox.run("sync").ok();
    sandbox.run("sync").ok();
    sandbox.git("remote set-url origin git@example.com:other/thing").ok();
    sandbox.run("sync").exits(2).says("example.com/team/api").says("example.com/other/thing");
    sandbox.run("bind a").ok();
    sandbox.run("sync").ok();
}

#[test]
fn trust_is_recorded_on_request_only() {
    let sandbox = prepared("", &["."]);
    unpack(&sandbox.home(), "-- .codex/config.toml --\n# mine\n");
    sandbox.run("bind ../home/a --clients claude,codex,copilot").ok();
    assert_eq!(home_text(&sandbox, ".codex/config.toml"), "# mine\n");
    for _ in 0..2 {
        sandbox.run("bind --trust-folder --clients claude,codex,copilot").ok();
    }
    let root = terret_tree::real_path(&sandbox.root()).display().to_string();
    assert_eq!(home_json(&sandbox, ".claude.json")["projects"][&root]["hasTrustDialogAccepted"], true);
    assert_eq!(home_json(&sandbox, ".copilot/config.json")["trustedFolders"], json!([root]));
    assert!(home_text(&sandbox, ".codex/config.toml").ends_with("trust_level = \"trusted\"\n"));
    sandbox.run("undo --user").ok();
    assert_eq!(home_text(&sandbox, ".codex/config.toml"), "# mine\n");
}

#[test]
fn mistakes_are_refused_and_store_nothing() {
    let sandbox = prepared("-- src/a --\n", &["."]);
    let before = home_files(&sandbox);
    for (arguments, says) in [
        ("bind nothing", "no pack is called"),
        ("bind ../home/a --folder missing", "no such folder"),
        ("bind ../home/a --folder src", "root of a project"),
        ("bind ../home/a --clients cluade", "did you mean"),
        ("bind ../home/a --user --trust-folder", "no folder to trust"),
        ("unbind", "no binding"),
    ] {
        sandbox.run(arguments).exits(2).says(says);
        assert_eq!(home_files(&sandbox), before, "{arguments}");
    }
}

#[test]
fn a_bound_hook_runs_once_it_has_consent() {
    let sandbox = prepared("", &["."]);
    unpack(&sandbox.home(), &super::refusing_hook("a", "gate"));
    sandbox.run("bind ../home/a --clients codex").ok().says("`terret trust a --user`");
    assert!(!sandbox.exists(".codex/hooks.json"));
    sandbox.run("trust a --user --yes").ok();
    sandbox.run("sync").ok();
    super::answer_of(&sandbox, ".codex/hooks.json", ".").says("refused by gate");
    assert_eq!(sandbox.git("status --porcelain").ok().stdout, "");
}

#[test]
fn a_bound_restriction_is_guarded() {
    let sandbox = prepared("", &["."]);
    unpack(&sandbox.home(), "-- a/settings.toml --\n[permissions]\ndeny = [\"Bash(git push:*)\"]\n");
    sandbox.run("bind ../home/a --clients codex").ok();
    sandbox.run("trust a --user --yes").ok();
    sandbox.run("sync").ok();
    super::answer_of(&sandbox, ".codex/hooks.json", ".").says("git push");
}

#[test]
fn a_broken_binding_stops_the_user_scope_and_each_can_be_mended() {
    let sandbox = prepared("", &["one", "two"]);
    sandbox.run("bind ../home/a --folder one").ok();
    sandbox.run("bind ../home/b --folder two").ok();
    sandbox.run("sync --user").ok();
    sandbox.remove("one");
    sandbox.remove("two");
    for command in ["sync --user", "check --user"] {
        sandbox.run(command).exits(2).says("one` is gone").says("two` is gone");
    }
    sandbox.run("unbind --folder one").ok();
    sandbox.run("sync --user").exits(2).never_says("one` is gone");
    sandbox.run("unbind --folder two").ok();
    sandbox.run("sync --user").ok();
}
