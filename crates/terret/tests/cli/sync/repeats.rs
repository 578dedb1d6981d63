//! A sync that has nothing to change is answered from a cache, which must notice every change.

use std::fs;
use std::path::PathBuf;

use terret_testkit::{Run, Sandbox, unpack};

use super::{SKILL, project};

const MORE: &str =
    "-- AGENTS.md --\nBe brief.\n-- .gitignore --\nout/\n-- out/AGENTS.md --\nOut.\n-- src/deep/a.rs --\n";
const HIT: &str = "debug: cache hit";

/// Repeats a sync until the cache answers it. Files are trusted to their times only once they are a moment old.
fn settle(project: &Sandbox, sync: &str) {
    let mut log = String::new();
    for _ in 0..200 {
        log = project.run(&format!("{sync} --verbose")).ok().stderr;
        if log.contains(HIT) {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    panic!("no answer was kept: {log}");
}

/// A project whose sync has been kept, and the file that it is kept in.
fn remembered() -> (Sandbox, PathBuf) {
    let project = project("claude gemini", &format!("{SKILL}{MORE}"));
    settle(&project, "sync");
    let answer = fs::read_dir(project.home().join(".cache/terret/answers")).unwrap().next().unwrap().unwrap().path();
    (project, answer)
}

#[test]
fn an_unchanged_project_gets_the_kept_answer_and_a_damaged_one_is_dropped() {
    let (project, answer) = remembered();
    let kept = fs::read_to_string(&answer).unwrap();
    fs::write(&answer, kept.replace("Nothing to change.", "Nothing to chance.")).unwrap();
    project.run("sync --verbose").ok().says("Nothing to chance.");
    fs::write(&answer, &kept[..kept.len() - 9]).unwrap();
    project.run("sync --verbose").ok().says("Nothing to change.").says("cache miss: the kept answer is damaged");
}

#[test]
fn check_always_reads_the_project_and_keeps_no_answer() {
    let (project, answer) = remembered();
    fs::remove_file(&answer).unwrap();
    for _ in 0..2 {
        project.run("check --verbose").ok().says("SKILL.md").never_says("debug: cache");
    }
    assert_eq!(fs::read_dir(answer.parent().unwrap()).unwrap().count(), 0);
}

#[test]
fn damage_to_the_header_or_the_first_stamp_never_changes_the_answer() {
    let (project, answer) = remembered();
    let (kept, right) = (fs::read(&answer).unwrap(), project.run("sync").stdout);
    for at in 0..kept.iter().position(|byte| *byte == b'\n').unwrap() + 20 {
        let junk = ["é".as_bytes(), b"\0", b"\xff", b"99999999999999999999"][at % 4];
        fs::write(&answer, [&kept[..at], junk, &kept[at + 1..]].concat()).unwrap();
        assert_eq!(project.run("sync").ok().stdout, right, "at {at}");
    }
}

#[test]
fn every_kind_of_change_is_noticed() {
    let changes: [fn(&Sandbox); 8] = [
        |project| project.write(".terret/rules/new.md", "New.\n"),
        |project| project.write("src/deep/AGENTS.md", "Deep.\n"),
        |project| project.write(".gitignore", "oot/\n"),
        |project| project.write("CLAUDE.md", "Mine.\n"),
        |project| project.remove(".claude/skills/ship/SKILL.md"),
        |project| project.write(".terret/local/terret.toml", "clients = ['codex', 'cursor']\n[x"),
        |project| unpack(&project.home(), "-- .claude/skills/ship/SKILL.md --\nMine.\n"),
        |project| {
            // The same size, and the same time of modification.
            let path = project.path(".terret/skills/ship/SKILL.md");
            let time = path.metadata().unwrap().modified().unwrap();
            fs::write(&path, fs::read_to_string(&path).unwrap().replace("Ship.", "Shop.")).unwrap();
            fs::File::options().write(true).open(&path).unwrap().set_modified(time).unwrap();
        },
    ];
    for (number, change) in changes.iter().take(if cfg!(unix) { 8 } else { 7 }).enumerate() {
        let (project, _) = remembered();
        change(&project);
        let log = project.run("sync --verbose").stderr;
        assert!(log.contains("debug: cache miss") && log.contains("has changed"), "change {number}: {log}");
    }
}

#[test]
fn a_variable_that_a_client_names_is_noticed_and_any_other_is_not() {
    let project = crate::sandbox("");
    unpack(
        &project.home(),
        "-- .config/terret/terret.toml --\nversion = 1\nclients = ['claude']\n-- .config/terret/rules/a.md --\nText.\n\
         -- .config/terret/clients/claude.toml --\n[user]\nmoves = [{ variable = 'ACME_ROOT', from = '.claude' }]\n",
    );
    settle(&project, "sync --user");
    let with = |variable: &str, command: &str| {
        Run::of(project.command().env(variable, project.home().join("acme")).args([command, "--user", "--verbose"]), "")
    };
    with("OTHER_HOME_DIR", "sync").ok().says(HIT);
    with("ACME_ROOT", "check").exits(1);
    with("ACME_ROOT", "sync").ok().says("cache miss: ACME_ROOT has changed").says("created ~/acme/rules/a.md");
}

#[test]
#[cfg_attr(windows, ignore = "it needs symbolic links")]
fn a_link_that_leads_elsewhere_now_is_noticed() {
    let project = project("claude", "-- a/rules/a.md --\nA.\n-- b/rules/b.md --\nB.\n-- team -> a --\n");
    project.run("add ./team").ok();
    let config = project.read(".terret/terret.toml").replace("\"./a\"", "\"./team\"");
    project.write(".terret/terret.toml", config);
    settle(&project, "sync");
    project.remove("team");
    project.add("-- team -> b --\n");
    project.run("sync").ok();
    assert!(project.read("AGENTS.md").contains("B."));
}
