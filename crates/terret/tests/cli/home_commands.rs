//! What `sync`, `new`, `explain`, `adopt`, `clean` and `eject` do where items have homes in the clients' files.

use serde_json::json;

use crate::entries::{HOOK, SERVER, replace, sharing};
use crate::hook_run::shell;
use crate::policy::fire;

const SKILL: &str =
    "-- .claude/skills/ship/SKILL.md --\n---\nname: ship\ndescription: Ships it\nmodel: opus\n---\n\nTag it.\n";

#[test]
fn sync_names_each_program_that_newly_runs() {
    let sandbox = sharing("");
    sandbox.add(&format!("{SERVER}{HOOK}"));
    let run = sandbox.run("sync").ok().says("mcp/db now runs in codex, cursor, gemini, opencode: `db-server --ro`");
    run.says("hook/guard now runs in codex, gemini, opencode: `cd tools && ./guard.sh` on PreToolUse of Bash");
    replace(&sandbox, ".mcp.json", "--ro", "--rw");
    sandbox.run("sync").ok().says("db-server --rw").never_says("guard.sh");
    sandbox.run("sync").ok().never_says("now runs");
}

#[test]
fn an_automatic_run_shares_no_new_or_changed_program() {
    let sandbox = sharing(&format!("{SERVER}{SKILL}"));
    sandbox.git("init -q").ok();
    sandbox.run("auto on git").ok();
    sandbox.add(HOOK);
    sandbox.git("add -A").ok();
    replace(&sandbox, ".mcp.json", "--ro", "--rw");
    replace(&sandbox, ".claude/skills/ship/SKILL.md", "Tag it", "Sign it");
    sandbox.run("auto run git --foreground").ok().says("db-server --rw").says("hook/guard");
    assert!(sandbox.read(".codex/config.toml").contains("--ro") && !sandbox.exists(".codex/hooks.json"));
    assert!(sandbox.read(".agents/skills/ship/SKILL.md").contains("Sign it"));
    sandbox.run("sync").ok();
    assert!(sandbox.read(".codex/config.toml").contains("--rw") && sandbox.exists(".codex/hooks.json"));
}

#[test]
fn a_new_item_goes_beside_its_kin() {
    let rule = "-- .cursor/rules/a.mdc --\n---\nglobs: src/**\n---\nA.\n";
    let sandbox = sharing(&format!("{SERVER}{HOOK}{SKILL}{rule}"));
    for (arguments, path) in [
        ("skill pack", ".claude/skills/pack/SKILL.md"),
        ("rule b", ".cursor/rules/b.mdc"),
        ("hook late", ".terret/hooks/late/hook.toml"),
        ("mcp docs -- https://docs.example/mcp", ".mcp.json"),
        ("mcp mine --local -- my-server --fast", ".terret/local/mcp.json"),
        ("agent critic", ".terret/agents/critic.md"),
    ] {
        assert_eq!(sandbox.run(&format!("--json new {arguments}")).ok().json()["path"], path);
    }
    sandbox.run("new skill ship").exits(2).says("exists already");
    sandbox.run("sync").ok();
    assert_eq!(sandbox.read_json(".cursor/mcp.json")["mcpServers"]["docs"], json!({"url": "https://docs.example/mcp"}));
    assert!(sandbox.exists(".agents/skills/pack/SKILL.md"));
}

#[test]
fn a_new_hook_gets_a_plain_entry_if_no_other_client_runs_that() {
    let sandbox = sharing(HOOK);
    sandbox.write(".terret/terret.toml", "share_native = true\nclients = ['claude', 'codex']\n");
    assert_eq!(sandbox.run("--json new hook late").ok().json()["path"], ".claude/hooks/late.sh");
    sandbox.run("sync").ok().says("hook/late now runs in");
}

#[test]
fn a_copy_leads_to_its_home() {
    let sandbox = sharing(&format!("{SERVER}{SKILL}"));
    assert!(sandbox.read(".agents/skills/ship/SKILL.md").contains("from .claude/skills/ship/SKILL.md"));
    sandbox.run("explain .agents/skills/ship").ok().says(".claude/skills/ship/SKILL.md").says("its home");
    sandbox.run("explain .codex/config.toml mcp_servers.db").ok().says(".mcp.json");
    sandbox.run("explain .mcp.json mcpServers.db").ok().says("mcp/db");
}

#[test]
fn an_edit_of_a_servers_copy_goes_to_its_home() {
    let sandbox = sharing(SERVER);
    replace(&sandbox, ".codex/config.toml", "\"--ro\"]", "\"--rw\"]\nstartup_timeout_sec = 40");
    sandbox.run("sync").exits(2);
    sandbox.run("adopt").ok();
    assert_eq!(sandbox.read(".mcp.json"), SERVER.split_once('\n').unwrap().1.replace("--ro", "--rw"));
    assert!(sandbox.read(".cursor/mcp.json").contains("--rw"));
    // The key that only Codex has stays there, and the entry still follows.
    replace(&sandbox, ".mcp.json", "--rw", "--all");
    sandbox.run("sync").ok();
    let codex = sandbox.read(".codex/config.toml");
    assert!(codex.contains("--all") && codex.contains("startup_timeout_sec = 40"), "{codex}");
}

#[test]
fn an_edit_of_a_documents_copy_goes_to_its_home_in_that_clients_spelling() {
    let command = "# Ours.\ndescription = 'Fixes it'\nprompt = \"\"\"\nFix {{args}}.\nBe quick.\n\"\"\"\n";
    let rule = "-- .cursor/rules/a.mdc --\n---\nglobs: src/**\nalwaysApply: false\n---\nUse tabs.\n";
    let sandbox = sharing(&format!("{SKILL}{rule}-- .gemini/commands/fix.toml --\n{command}"));
    replace(&sandbox, ".agents/skills/ship/SKILL.md", "Ships it", "Ships all");
    replace(&sandbox, ".claude/rules/a.md", "src/**", "lib/**");
    replace(&sandbox, ".opencode/commands/fix.md", "quick", "careful");
    sandbox.run("adopt").ok();
    sandbox.run("check").ok();
    assert_eq!(
        sandbox.read(".claude/skills/ship/SKILL.md"),
        SKILL.split_once('\n').unwrap().1.replace("Ships it", "Ships all")
    );
    assert_eq!(sandbox.read(".cursor/rules/a.mdc"), rule.split_once('\n').unwrap().1.replace("src/", "lib/"));
    let toml = sandbox.read(".gemini/commands/fix.toml");
    assert!(toml.starts_with("# Ours.\n") && toml.contains("{{args}}") && toml.contains("careful"), "{toml}");

    replace(&sandbox, ".opencode/commands/fix.md", "description", "subtask: true\ndescription");
    let before = sandbox.snapshot();
    sandbox.run("adopt").exits(2).says("`subtask` has no place in its home");
    assert_eq!(sandbox.snapshot(), before);
}

#[test]
fn an_edited_setup_script_goes_to_its_home_and_an_edited_restriction_does_not() {
    let deny = "-- .claude/settings.json --\n{\"permissions\": {\"deny\": [\"Bash(dd:*)\"]}}\n";
    let sandbox = sharing(&format!("{deny}-- .cursor/worktrees.json --\n{{\"setup-worktree\": [\"npm ci\"]}}\n"));
    replace(&sandbox, ".codex/environments/environment.toml", "npm ci", "pnpm i");
    sandbox.run("adopt").ok();
    assert_eq!(sandbox.read_json(".cursor/worktrees.json"), json!({"setup-worktree": ["pnpm i"]}));
    replace(&sandbox, "opencode.json", "deny", "allow");
    sandbox.run("adopt").exits(2).says("no place in its home, .claude/settings.json");
}

#[test]
#[cfg_attr(windows, ignore = "it needs /bin/sh")]
fn clean_and_eject_leave_every_home() {
    let native = format!("{SERVER}{HOOK}{SKILL}");
    let original = crate::sandbox(&native).snapshot();
    for command in ["clean", "eject --yes"] {
        let sandbox = sharing(&native);
        sandbox.run(command).ok();
        let mut after = sandbox.snapshot();
        after.retain(|path, _| !path.starts_with(".terret"));
        assert!(original.iter().all(|(path, content)| after.get(path) == Some(content)), "{command}");
        if command == "clean" {
            assert_eq!(after, original);
            continue;
        }
        assert!(!sandbox.exists(".terret") && !sandbox.exists("settings.json") && !sandbox.exists(".agents/hooks"));
        let entry = &sandbox.read_json(".codex/hooks.json")["hooks"]["PreToolUse"][0]["hooks"][0]["command"];
        fire(&sandbox, entry, false, &[], shell("codex", "rm x")).exits(2).says("not rm");
        let ejected = sandbox.read(".codex/hooks.json");
        sandbox.run("init --yes --clients claude,codex,opencode").ok();
        assert_eq!(sandbox.read(".codex/hooks.json"), ejected);
    }
}
