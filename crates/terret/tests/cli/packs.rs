//! Packs, with real git repositories.

use std::path::PathBuf;

use serde_json::{Value, json};
use terret_testkit::{Run, Sandbox, unpack};

pub const PROJECT: &str = "-- .terret/terret.toml --\n# Ours.\nversion = 1\nclients = [\"claude\", \"codex\"]\n";
pub const RULE: &str = "-- rules/style.md --\nUse tabs.\n";
pub const SKILL: &str = "-- skills/deploy/SKILL.md --\n---\nname: deploy\ndescription: Deploys.\n---\nShip it.\n";

pub fn hook(word: &str) -> String {
    format!(
        "-- hooks/guard/hook.toml --\nevent = \"PreToolUse\"\ncommand = \"./guard.sh\"\n\
         -- hooks/guard/guard.sh +x --\n#!/bin/sh\necho {word} > \"$HOME/ran\"\n"
    )
}

/// A git repository beside the project.
pub struct Remote<'a> {
    sandbox: &'a Sandbox,
    pub folder: PathBuf,
}

impl<'a> Remote<'a> {
    pub fn new(sandbox: &'a Sandbox, name: &str, archive: &str) -> Self {
        let remote = Self { sandbox, folder: sandbox.base().join(name) };
        std::fs::create_dir(&remote.folder).unwrap();
        remote.git("init --quiet --initial-branch main");
        remote.commit(archive);
        remote
    }

    pub fn url(&self) -> String {
        format!("file://{}", self.folder.display()).replace(std::path::MAIN_SEPARATOR, "/")
    }

    pub fn git(&self, arguments: &str) -> String {
        self.git_reading(arguments, "")
    }

    pub fn git_reading(&self, arguments: &str, input: &str) -> String {
        let mut git = self.sandbox.program("git");
        Run::of(git.current_dir(&self.folder).args(arguments.split(' ')), input).ok().stdout.trim().to_owned()
    }

    pub fn commit(&self, archive: &str) -> String {
        unpack(&self.folder, archive);
        self.git("add --all");
        self.git("commit --quiet --allow-empty --message next");
        self.git("rev-parse HEAD")
    }

    pub fn add(&self, more: &str) -> Run {
        self.sandbox.run(&format!("add {} {more}", self.url()))
    }

    pub fn vanish(&self) {
        std::fs::rename(&self.folder, self.folder.with_extension("gone")).unwrap();
    }
}

pub fn project() -> Sandbox {
    crate::sandbox(PROJECT)
}

/// What the pack's hook writes when a client calls it; empty if it does not run.
fn fire(sandbox: &Sandbox) -> String {
    let mark = sandbox.home().join("ran");
    assert!(!mark.exists(), "a command ran the pack's hook");
    let payload = json!({"tool_name": "Bash", "tool_input": {"command": "ls"}}).to_string();
    Run::of(sandbox.command().args("hook run PreToolUse --client codex".split(' ')), payload).ok();
    let word = std::fs::read_to_string(&mark).unwrap_or_default();
    let _ = std::fs::remove_file(mark);
    word.trim().to_owned()
}

fn states(report: &Value, name: &str) -> Vec<String> {
    let deliveries = report["deliveries"].as_array().unwrap().iter().filter(|delivery| delivery["name"] == name);
    deliveries.map(|delivery| delivery["state"].as_str().unwrap().to_owned()).collect()
}

#[test]
#[cfg_attr(windows, ignore = "it needs /bin/sh")]
fn a_pack_from_add_to_remove() {
    let sandbox = project();
    sandbox.git("init --quiet").ok();
    let untouched = sandbox.snapshot();
    let team = Remote::new(&sandbox, "team", &[RULE, SKILL, &hook("first")].concat());

    let added = team.add("--json").ok().json();
    assert_eq!(states(&added, "guard"), ["withheld", "withheld"]);
    assert!(sandbox.read("AGENTS.md").contains("Use tabs.") && sandbox.exists(".claude/skills/deploy/SKILL.md"));
    assert!(sandbox.read(".terret/packs.lock").contains(&team.git("rev-parse HEAD")));
    assert_eq!(fire(&sandbox), "");
    sandbox.run("trust team").exits(2).says("hook/guard  runs on PreToolUse").says("./guard.sh").says("--yes");
    sandbox.run("trust team --yes").ok();
    assert_eq!(fire(&sandbox), "first");

    // A fresh clone that holds only the configuration and the lock, after the pack has moved on.
    let second = team.commit(&[&RULE.replace("tabs", "spaces"), hook("second").as_str()].concat());
    let synced = sandbox.snapshot();
    sandbox.git("add .terret/terret.toml .terret/packs.lock").ok();
    sandbox.git("commit --quiet --message packs").ok();
    let clone = sandbox.base().join("clone");
    sandbox.git(&format!("clone --quiet . {}", clone.display())).ok();
    team.vanish();
    sandbox.run(&format!("-C {} sync --locked --offline", clone.display())).ok();
    assert_eq!(terret_testkit::snapshot(&clone), synced);
    std::fs::rename(team.folder.with_extension("gone"), &team.folder).unwrap();

    sandbox.run("sync").ok().says("Nothing to change");
    sandbox
        .run("update --dry-run --diff")
        .ok()
        .says("changed rule/style")
        .says("+Use spaces.")
        .says("hook/guard (needs consent)");
    assert_eq!(sandbox.snapshot(), synced);
    sandbox.run("update --yes").ok().says("the trusted version stays");
    assert!(sandbox.read("AGENTS.md").contains("Use spaces.") && sandbox.read(".terret/packs.lock").contains(&second));
    assert_eq!(fire(&sandbox), "first");

    // The held-back version comes back even where its copy and the cache are lost.
    sandbox.remove(".terret/packs");
    std::fs::remove_dir_all(sandbox.home().join(".cache")).unwrap();
    sandbox.run("sync --locked").ok();
    assert_eq!(fire(&sandbox), "first");

    sandbox.run("trust team --yes --diff").ok().says("-echo first").says("+echo second");
    assert_eq!(fire(&sandbox), "second");
    sandbox.run("check").ok().never_says("consent");

    sandbox.run("remove team").ok();
    sandbox.run("clean").ok();
    assert_eq!(sandbox.snapshot(), untouched);
}

#[test]
fn the_lock_holds_a_new_machine_to_the_pinned_commit() {
    let sandbox = project();
    let team = Remote::new(&sandbox, "team", RULE);
    team.add("").ok();
    team.commit(&RULE.replace("tabs", "spaces"));
    let synced = sandbox.snapshot();
    std::fs::remove_dir_all(sandbox.home().join(".cache")).unwrap();
    sandbox.run("sync --offline").exits(2).says("the cache does not have");

    // Eight checkouts fill one cache at once.
    let checkout = |number: usize| {
        let folder = sandbox.base().join(format!("checkout-{number}"));
        let files = ["terret.toml", "packs.lock"]
            .map(|name| format!("-- .terret/{name} --\n{}", sandbox.read(&format!(".terret/{name}"))));
        unpack(&folder, &files.concat());
        sandbox.run(&format!("-C {} sync --locked", folder.display())).ok();
        assert_eq!(terret_testkit::snapshot(&folder), synced);
    };
    std::thread::scope(|scope| (0..8).for_each(|number| drop(scope.spawn(move || checkout(number)))));

    sandbox.write(".terret/packs.lock", sandbox.read(".terret/packs.lock").replace("sha256:", "sha256:0"));
    sandbox.run("sync").exits(2).says("does not give the content that the lock records");
    sandbox.remove(".terret/packs.lock");
    sandbox.run("sync --locked").exits(2).says("the lock does not match");
}

#[test]
fn a_ref_a_subfolder_and_a_choice_of_items() {
    let sandbox = project();
    let team = Remote::new(
        &sandbox,
        "team",
        &[RULE, SKILL].concat().replace("-- rules", "-- web/rules").replace("-- skills", "-- web/skills"),
    );
    team.git("tag v1");
    team.commit("-- web/rules/style.md --\nUse spaces.\n");
    team.add("--ref v1 --path web --only rule/*").ok().says("web");
    assert!(sandbox.read("AGENTS.md").contains("Use tabs.") && !sandbox.exists(".claude/skills"));
    assert!(sandbox.read(".terret/terret.toml").starts_with("# Ours.\n"));
    assert!(sandbox.read(".terret/terret.toml").contains("[packs.web]\nsource = "));

    team.add("--ref main --path web --only deploy").ok();
    assert!(sandbox.read("AGENTS.md").contains("Use spaces.") && sandbox.exists(".claude/skills/deploy"));
    team.add("--path web --only deplyo").exits(2).says("skill/deploy");
    sandbox.run("undo").ok();
    assert!(sandbox.read("AGENTS.md").contains("Use tabs."));
}

#[test]
fn each_layout_is_a_source() {
    let skill = SKILL.split_once('\n').unwrap().1;
    for archive in [
        format!("-- .terret/skills/deploy/SKILL.md --\n{skill}"),
        format!("-- deploy/SKILL.md --\n{skill}"),
        format!("-- SKILL.md --\n{skill}"),
        format!("-- .claude-plugin/plugin.json --\n{{\"name\": \"p\"}}\n{SKILL}"),
        format!("-- plugin.json --\n{{\"name\": \"p\"}}\n{SKILL}"),
        format!(
            "-- .claude-plugin/marketplace.json --\n{{\"plugins\": [{{\"name\": \"p\", \"source\": \"./p\"}}]}}\n\
             -- p/skills/deploy/SKILL.md --\n{skill}"
        ),
    ] {
        let sandbox = project();
        unpack(&sandbox.base().join("kit"), &archive);
        sandbox.run("add ../kit").ok();
        assert!(sandbox.read(".agents/skills/deploy/SKILL.md").contains("Ship it."), "{archive}");
    }
}

#[test]
#[cfg_attr(windows, ignore = "it needs /bin/sh")]
fn a_plugins_hook_finds_its_files_and_its_server_awaits_consent() {
    let sandbox = project();
    let hooks = json!({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [
        {"type": "command", "command": "\"${CLAUDE_PLUGIN_ROOT}\"/scripts/run.sh"}]}]}});
    let archive = format!(
        "-- .claude-plugin/plugin.json --\n{{\"name\": \"kit\"}}\n-- hooks/hooks.json --\n{hooks}\n\
         -- .mcp.json --\n{{\"mcpServers\": {{\"db\": {{\"command\": \"db-server\"}}}}}}\n\
         -- scripts/run.sh +x --\n#!/bin/sh\necho first > \"$HOME/ran\"\n"
    );
    let kit = Remote::new(&sandbox, "kit", &archive);
    kit.add("").ok().says("2 items withheld");
    assert!(!sandbox.exists(".mcp.json"));
    sandbox.run("trust kit --yes").ok().says("starts a program").says("db-server");
    assert!(sandbox.read(".mcp.json").contains("db-server"));
    assert_eq!(fire(&sandbox), "first");

    kit.commit(&archive.replace("first", "second"));
    sandbox.run("update").ok().says("1 item withheld");
    assert_eq!(fire(&sandbox), "first");
}

#[test]
fn the_project_overrides_and_disables_a_packs_items() {
    let sandbox =
        crate::sandbox(&format!("{PROJECT}disable = [\"hook/guard\"]\n-- .terret/rules/style.md --\nOur way.\n"));
    Remote::new(&sandbox, "team", &[RULE, &hook("first")].concat()).add("").ok().never_says("consent");
    assert!(sandbox.read("AGENTS.md").contains("Our way.") && !sandbox.read("AGENTS.md").contains("tabs"));
}

#[test]
#[cfg_attr(windows, ignore = "it needs /bin/sh")]
fn an_edited_copy_of_a_trusted_script_is_kept_until_forced() {
    let sandbox = project();
    Remote::new(&sandbox, "team", &hook("first")).add("").ok();
    sandbox.run("trust team --yes").ok();
    sandbox.write(".terret/packs/team/hooks/guard/guard.sh", "mine");
    sandbox.run("sync").exits(2).says("not the file that was trusted");
    sandbox.run("remove team").exits(2);
    sandbox.run("sync --force").ok();
    assert_eq!(fire(&sandbox), "first");
}

#[test]
fn trust_spells_out_what_would_hide_text() {
    let sandbox = project();
    Remote::new(&sandbox, "team", &hook("a\u{1b}[2K\rb\u{202e}")).add("").ok();
    sandbox.run("trust team --diff --dry-run --color always").ok().says(r"a\u{1b}[2K").says(r"b\u{202e}");
    assert!(!sandbox.exists(".terret/packs"));
}

#[test]
fn packs_need_packs() {
    let sandbox = project();
    let base = Remote::new(&sandbox, "base", RULE);
    let needs = |name: &str, url: &str| format!("-- terret.toml --\n[packs.{name}]\nsource = \"{url}\"\n");
    let team = Remote::new(&sandbox, "team", &format!("{SKILL}{}", needs("base", &base.url())));
    team.add("").ok().says("needed by team");
    assert!(sandbox.read("AGENTS.md").contains("Use tabs."));
    sandbox.run("remove base").exits(2).says("remove the pack that needs it");

    Remote::new(&sandbox, "other", &hook("first")).add("").ok();
    let synced = sandbox.snapshot();
    let twin = Remote::new(&sandbox, "twin", &hook("second"));
    twin.add("").exits(2).says("`hook/guard` is in both the pack `other` and the pack `twin`");
    base.add("--name team").exits(2).says(&team.url()).says(&base.url());
    base.commit(&needs("team", &team.url()));
    sandbox.run("update").exits(2).says("`team` needs `base` needs `team`");
    assert_eq!(sandbox.snapshot(), synced);

    sandbox.run("remove team other").ok();
    assert!(!sandbox.exists(".terret/packs.lock"));
}
