//! What git ignores, leaves out or converts.

use terret_testkit::Sandbox;

use super::{SKILL, project, synced};

const RULE: &str = "-- .terret/rules/api.md --\n---\nglobs: api/**\n---\nTeam rule.\n";

pub(super) fn repository(clients: &str, archive: &str) -> Sandbox {
    let sandbox = project(clients, archive);
    sandbox.git("init -q -b main").ok();
    sandbox
}

fn commit(sandbox: &Sandbox) {
    sandbox.git("add -A").ok();
    sandbox.git("commit -q -m change").ok();
}

fn attributes(sandbox: &Sandbox, path: &str) -> String {
    let said = sandbox.git(&format!("check-attr linguist-generated eol -- {path}")).ok().stdout;
    said.lines().filter_map(|line| line.rsplit(' ').next()).collect::<Vec<_>>().join(" ")
}

#[test]
fn ignored_output_is_named_once_and_a_clone_passes_check() {
    let servers = "-- .terret/mcp.json --\n{\"mcpServers\": {\"a\": {\"command\": \"a\"}}}\n";
    let sandbox = repository("claude codex", &format!("{RULE}{servers}-- .gitignore --\n.codex/\n"));
    sandbox.run("sync").ok().says("teammates need `terret sync`").says("`!/.codex/config.toml`");
    sandbox.run("sync").ok().never_says("teammates");
    commit(&sandbox);
    sandbox.git("clone -q . ../clone").ok();
    sandbox.run("-C ../clone check").ok();
    sandbox.run("-C ../clone sync").ok();
    assert_eq!(sandbox.git("-C ../clone status --short").ok().stdout, "");
    assert!(sandbox.base().join("clone/.codex/config.toml").is_file());

    sandbox.remove(".codex/config.toml");
    sandbox.run("check").exits(1);
}

#[test]
fn a_generated_skill_beside_a_hand_written_one_takes_one_line_of_attributes() {
    let own = "-- .claude/skills/own/SKILL.md --\n---\nname: own\ndescription: Mine\n---\nGo.\n";
    let sandbox = repository("claude", &format!("{SKILL}{own}-- .terret/skills/ship/more/notes.md --\nNotes.\n"));
    synced(&sandbox);
    assert_eq!(sandbox.read(".gitattributes").matches("/ship").count(), 1);
    assert_eq!(attributes(&sandbox, ".claude/skills/ship/more/notes.md"), "set unspecified");
    assert_eq!(attributes(&sandbox, ".claude/skills/own/SKILL.md"), "unspecified unspecified");
}

#[test]
fn a_folder_of_mostly_copies_is_marked_whole_but_for_what_people_write() {
    let skills: String = ["a", "b", "c", "d"].map(|name| SKILL.replace("ship", name)).concat();
    let own = "-- .claude/skills/own/SKILL.md --\n---\nname: own\ndescription: Mine\n---\nGo.\n\
               -- .claude/skills/own/notes.md --\nNotes.\n";
    let sandbox = repository("claude", &format!("{skills}{own}"));
    synced(&sandbox);
    assert_eq!(sandbox.read(".gitattributes").matches("/.claude/skills/").count(), 2);
    assert_eq!(attributes(&sandbox, ".claude/skills/a/SKILL.md"), "set unspecified");
    assert_eq!(attributes(&sandbox, ".claude/skills/own/notes.md"), "unspecified unspecified");

    let marked = "-- .gitattributes --\n.claude/skills/own/** linguist-generated\n";
    let sandbox = repository("claude", &format!("{skills}{own}{marked}"));
    synced(&sandbox);
    assert_eq!(attributes(&sandbox, ".claude/skills/own/notes.md"), "set unspecified");
}

#[test]
fn clean_says_so_when_only_an_always_on_rule_goes() {
    let sandbox = repository("codex", "-- AGENTS.md --\nHello.\n-- .terret/rules/short.md --\nBe short.\n");
    synced(&sandbox);
    sandbox.run("clean").ok().says("left without the items of the source");
}

#[test]
fn global_ignores_change_no_tracked_byte() {
    let [plain, hiding] = [(); 2].map(|()| repository("claude codex", &format!("{RULE}{SKILL}")));
    terret_testkit::unpack(&hiding.home(), "-- .config/git/ignore --\n.claude/\n*.mine.md\n");
    hiding.add("-- .terret/rules/a.mine.md --\nPRIVATE\n-- .terret/skills/ship/b.mine.md --\nPRIVATE\n");
    plain.run("sync").ok();
    hiding.run("sync").ok().says("your global ignore file hides .claude/").says("git add --force");
    hiding.git("add --force .claude/rules/api.md .claude/skills").ok();
    let [plain, hiding] = [plain, hiding].map(|sandbox| {
        sandbox.git("add -A").ok();
        sandbox.git("ls-files --stage").ok().stdout
    });
    assert_eq!(plain, hiding);
}

#[test]
fn a_sparse_checkout_plans_what_a_full_one_does_and_changes_nothing_outside() {
    let settings = "-- .terret/settings.toml --\n[permissions]\ndeny = [\"Bash(git push:*)\"]\n";
    let own = "-- .claude/settings.json --\n{\"env\": {\"TEAM\": \"1\"}}\n-- app/AGENTS.md --\nApp.\n-- api/x --\n";
    let sandbox = repository("claude cline.ide gemini", &format!("{RULE}{SKILL}{settings}{own}"));
    synced(&sandbox);
    commit(&sandbox);
    sandbox.git("sparse-checkout set api .terret .clinerules").ok();
    sandbox.run("check").ok();
    sandbox.run("sync").ok().says("git sparse-checkout add").says(".claude");
    assert_eq!(sandbox.git("status --short").ok().stdout, "");
    assert!(!sandbox.exists(".claude") && !sandbox.exists("app"));

    sandbox.write(".terret/settings.toml", "[permissions]\ndeny = [\"Bash(rm:*)\"]\n");
    sandbox.run("sync").exits(2).says("outside your sparse checkout").says("git sparse-checkout add .claude");
    sandbox.git("sparse-checkout add .claude .gemini .cline").ok();
    synced(&sandbox);
    assert!(sandbox.read(".claude/settings.json").contains("TEAM"));
}

#[test]
fn tracked_instructions_in_an_ignored_folder_are_found_without_starting_git() {
    let sandbox = repository("gemini", "-- .gitignore --\nbuild/\n-- build/AGENTS.md --\nBuild.\n");
    sandbox.git("add --force build/AGENTS.md").ok();
    sandbox.run("sync --verbose").ok().never_says("start git").says("plan instructions/build/AGENTS.md");
}

#[test]
fn generated_files_are_marked_and_those_of_people_are_not() {
    let script = "-- .terret/skills/ship/run me +x --\n#!/bin/sh\n";
    let sandbox = repository("claude gemini", &format!("{RULE}{SKILL}{script}-- .gitattributes --\n*.png binary\n"));
    sandbox.add("-- AGENTS.md --\nHello.\n-- .claude/rules/mine.md --\nMine.\n");
    synced(&sandbox);
    for generated in
        [".claude/rules/api.md", ".claude/skills/ship/SKILL.md", ".terret/ledger", ".terret/records/rule-api"]
    {
        assert_eq!(attributes(&sandbox, generated), "set unspecified", "{generated}");
    }
    for own in [".claude/rules/mine.md", "AGENTS.md", ".terret/rules/api.md"] {
        assert_eq!(attributes(&sandbox, own), "unspecified unspecified", "{own}");
    }
    assert_eq!(attributes(&sandbox, ".claude/skills/ship/run-me"), "set lf");

    let before = sandbox.read(".gitattributes");
    sandbox.add(&SKILL.replace("ship", "test"));
    synced(&sandbox);
    assert_eq!(sandbox.read(".gitattributes"), before);
    sandbox.remove(".git");
    sandbox.run("check").ok();
    sandbox.run("clean").ok();
    assert_eq!(sandbox.read(".gitattributes"), "*.png binary\n");
}

#[test]
fn an_ending_that_the_project_gives_crlf_keeps_it() {
    let scripts = "-- .terret/skills/ship/a.ps1 --\n#!/usr/bin/env pwsh\n-- .terret/skills/ship/a.rb --\n#!/bin/ruby\n";
    let lines = "-- .gitattributes --\n* text=auto eol=crlf\n*.ps1  text eol=crlf\n";
    let sandbox = repository("claude", &format!("{SKILL}{scripts}{lines}"));
    synced(&sandbox);
    assert_eq!(attributes(&sandbox, ".github/mine.ps1"), "unspecified crlf");
    assert_eq!(attributes(&sandbox, ".claude/skills/ship/a.rb"), "set lf");
}

#[test]
fn no_file_gets_a_name_that_windows_cannot_check_out() {
    let agents = "-- .terret/agents/a.md --\n---\nname: kit:plan\ndescription: A\n---\nA.\n\
        -- .terret/agents/b.md --\n---\nname: aux\ndescription: B\n---\nB.\n";
    let sandbox = repository("claude codex gemini opencode", agents);
    synced(&sandbox);
    for (folder, ending) in [("claude", "md"), ("codex", "toml"), ("gemini", "md"), ("opencode", "md")] {
        for name in ["kit-plan", "aux_"] {
            assert!(sandbox.exists(&format!(".{folder}/agents/{name}.{ending}")), "{:?}", sandbox.files());
        }
    }
    assert!(sandbox.read(".claude/agents/kit-plan.md").contains("kit:plan"));
    assert!(sandbox.read(".codex/agents/aux_.toml").contains("name = \"aux\""));
    for item in ["skill aux", "rule db/COM1", "command why?", "hook a."] {
        sandbox.run(&format!("new {item}")).exits(2).says("git on Windows cannot check out");
    }
    sandbox.run("new skill auxiliary").ok();
}

#[test]
fn a_clone_with_autocrlf_passes_check_and_its_scripts_run() {
    let hook = "-- .terret/hooks/a/hook.toml --\nevent = \"PreToolUse\"\ncommand = [\"./run\"]\n\
        -- .terret/hooks/a/run +x --\n#!/bin/sh\nexit 0\n";
    let sandbox = repository("claude cline", &format!("{RULE}{SKILL}{hook}-- AGENTS.md --\nHello.\n"));
    synced(&sandbox);
    commit(&sandbox);
    sandbox.git("clone -q -c core.autocrlf=true . ../clone").ok();
    sandbox.run("-C ../clone check").ok();
    let files = terret_testkit::snapshot(&sandbox.base().join("clone"));
    let scripts: Vec<_> = files.iter().filter(|(_, content)| content.contains(" #!")).collect();
    assert!(scripts.len() > 1 && scripts.iter().all(|(_, content)| !content.contains("\\r\\n")), "{scripts:?}");
    assert!(files["AGENTS.md"].contains("\\r\\n"));
}

#[test]
fn new_copies_that_code_owners_would_not_review_are_named() {
    let owners = "-- .github/CODEOWNERS --\n* @all\n/.terret/ @security # agents\n/.claude/skills @security\n";
    let sandbox = repository("claude", &format!("{RULE}{SKILL}{owners}"));
    sandbox.run("sync").ok().says("`/.claude/rules @security`").never_says("/.claude/skills @");
    sandbox.run("sync").ok().never_says("CODEOWNERS");
}

#[test]
fn a_pointer_of_git_lfs_is_named() {
    let pointer = "-- .terret/skills/ship/logo.png --\nversion https://git-lfs.github.com/spec/v1\nsize 3000\n";
    project("claude", &format!("{SKILL}{pointer}")).run("sync").ok().says("logo.png").says("git lfs pull");
}

#[test]
fn a_sparse_checkout_without_the_source_is_told_to_add_it() {
    let sandbox = crate::sandbox("-- .terret/terret.toml --\nversion = 1\nclients = ['claude']\n-- src/a --\n");
    for command in ["init -q", "add -A", "commit -qm first", "sparse-checkout set src"] {
        sandbox.git(command).ok();
    }
    sandbox.run("check").exits(2).says("git sparse-checkout add .terret").never_says("terret init");
}

#[test]
fn the_table_of_a_deleted_item_is_not_only_taken_for_a_slip() {
    let sandbox = crate::sandbox(
        "-- .terret/terret.toml --\nversion = 1\nclients = ['claude']\n[items]\n'rule/tab' = { except = ['codex'] }\n\
         -- .terret/rules/tabs.md --\nUse tabs.\n",
    );
    sandbox.run("sync").exits(2).says("did you mean `rule/tabs`? If the item is gone, remove this table");
}
