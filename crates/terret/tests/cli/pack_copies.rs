//! What a pack leaves in git, and what a clone can do with that alone.

use terret_testkit::Sandbox;

use crate::packs::{RULE, Remote, SKILL, hook, project};

const MORE: &str = "-- skills/deploy/notes.txt --\nNotes.\n-- agents/checker.md --\n---\nname: checker\ndescription: Checks.\n---\nCheck.\n\
                    -- skills/idle/SKILL.md --\n---\nname: idle\ndescription: Waits.\n---\nWait.\n-- skills/idle/more.txt --\nMore.\n\
                    -- mcp.json --\n{\"mcpServers\": {\"db\": {\"command\": \"db\"}}}\n";

/// Commits the project, and leaves it as a fresh clone on a machine that has no cache.
fn as_clone(sandbox: &Sandbox) -> String {
    sandbox.git("add --all").ok();
    sandbox.git("commit --quiet --message packs").ok();
    sandbox.git("clean -dfxq").ok();
    for folder in [".cache", ".local"] {
        std::fs::remove_dir_all(sandbox.home().join(folder)).unwrap();
    }
    sandbox.git("ls-files").ok().stdout
}

#[test]
fn a_clone_is_checked_without_its_packs() {
    let sandbox = project();
    sandbox.git("init --quiet").ok();
    let config = sandbox.read(".terret/terret.toml") + "disable = [\"skill/idle\"]\n";
    sandbox.write(".terret/terret.toml", config);
    sandbox.write(".terret/rules/own.md", "Our own.\n");
    let base = Remote::new(&sandbox, "base", RULE);
    let needs = format!("-- terret.toml --\n[packs.base]\nsource = \"{}\"\n", base.url());
    let team = Remote::new(&sandbox, "team", &[SKILL, MORE, &hook("first"), &needs].concat());
    let pages = Remote::new(&sandbox, "pages", "-- .terret/kb.toml --\nversion = 1\ndescription = \"Decisions\"\n");
    team.add("").ok();
    pages.add("--kb").ok();
    sandbox.run("trust team --only guard --yes").ok();
    as_clone(&sandbox);
    [&base, &team, &pages].iter().for_each(|remote| remote.vanish());

    sandbox.run("check").ok().says("mcp/db");
    assert!(
        !sandbox.read(".terret/packs.json").contains("Ship it.")
            && !sandbox.read(".terret/packs.json").contains("Check.")
    );
    for (path, from, to, code, said) in [
        (".terret/rules/own.md", "Our", "My", 1, "AGENTS.md"),
        ("AGENTS.md", "tabs", "spaces", 1, "AGENTS.md"),
        (".claude/skills/deploy/notes.txt", "Notes", "Mine", 1, "notes.txt"),
        (".terret/terret.toml", "skill/idle", "skill/none", 1, "idle"),
        (".terret/terret.toml", "\"codex\"", "\"codex\", \"gemini\"", 1, "gemini"),
        (".terret/packs/team/hooks/guard/guard.sh", "first", "mine", 2, "guard.sh: this copy from a pack"),
        (".terret/terret.toml", "[packs.team]", "[packs.team]\nskip = [\"db\"]", 2, "cannot fetch"),
    ] {
        let before = sandbox.read(path);
        sandbox.write(path, before.replace(from, to));
        sandbox.run("check").exits(code).says(said);
        sandbox.write(path, before);
    }
}

#[test]
fn one_packs_copies_can_stay_out_of_git() {
    let sandbox = project();
    sandbox.git("init --quiet").ok();
    sandbox.add(&SKILL.replace("-- skills/deploy", "-- .terret/skills/own").replace("deploy", "own"));
    Remote::new(&sandbox, "team", &[SKILL, MORE].concat()).add("--git ignore").ok();
    let (synced, tracked) = (sandbox.read(".claude/skills/deploy/SKILL.md"), as_clone(&sandbox));
    assert!(
        tracked.contains(".claude/skills/own/") && !tracked.contains("deploy") && !tracked.contains("checker"),
        "{tracked}"
    );
    sandbox.run("check").ok();
    sandbox.run("sync --locked").ok();
    assert_eq!(sandbox.read(".claude/skills/deploy/SKILL.md"), synced);
    assert_eq!(sandbox.git("status --porcelain").ok().stdout, "");
}

#[test]
fn a_project_with_only_an_ignored_pack_is_restored_in_a_clone() {
    let sandbox = project();
    sandbox.git("init --quiet").ok();
    Remote::new(&sandbox, "team", SKILL).add("--git ignore").ok();
    sandbox.run("check").ok();
    as_clone(&sandbox);
    sandbox.run("sync --locked").ok();
    assert!(sandbox.exists(".claude/skills/deploy/SKILL.md"));
    assert_eq!(sandbox.git("status --porcelain").ok().stdout, "");
}

#[test]
#[cfg_attr(windows, ignore = "it needs symbolic links")]
fn with_links_a_skill_is_stored_once() {
    let sandbox = project();
    sandbox.git("init --quiet").ok();
    let team = Remote::new(&sandbox, "team", &[SKILL, MORE].concat());
    team.add("").ok();
    sandbox.write(".terret/terret.toml", sandbox.read(".terret/terret.toml") + "[output]\nlinks = true\n");
    sandbox.run("sync").ok();
    let tracked = as_clone(&sandbox);
    assert_eq!(tracked.matches(".terret/records/skill-deploy").count(), 1, "{tracked}");
    assert_eq!(
        (tracked.matches("notes.txt").count(), sandbox.read(".claude/skills/deploy/notes.txt")),
        (1, "Notes.\n".into())
    );
    team.vanish();
    sandbox.run("check").ok();
}
