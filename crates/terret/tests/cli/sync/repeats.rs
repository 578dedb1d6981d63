//! A run that has nothing to change is answered from a cache, which must notice every change.

use std::fs;

use terret_testkit::Sandbox;

use super::{SKILL, project};

const MORE: &str =
    "-- AGENTS.md --\nBe brief.\n-- .gitignore --\nout/\n-- out/AGENTS.md --\nOut.\n-- src/deep/a.rs --\n";

/// A synced project whose `check` has been kept, and the file that it is kept in.
fn remembered() -> (Sandbox, std::path::PathBuf) {
    let project = project("claude gemini", &format!("{SKILL}{MORE}"));
    project.run("sync").ok();
    // Files are trusted to their times only once they are a moment old.
    for _ in 0..200 {
        project.run("check").ok();
        if let Some(Ok(answer)) =
            fs::read_dir(project.home().join(".cache/terret/answers")).into_iter().flatten().next()
        {
            return (project, answer.path());
        }
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    panic!("no answer was kept");
}

#[test]
fn an_unchanged_project_gets_the_kept_answer_and_a_damaged_one_is_dropped() {
    let (project, answer) = remembered();
    let kept = fs::read_to_string(&answer).unwrap();
    fs::write(&answer, kept.replace("Nothing to change.", "Nothing to chance.")).unwrap();
    project.run("check").ok().says("Nothing to chance.");
    fs::write(&answer, &kept[..kept.len() - 9]).unwrap();
    project.run("check").ok().says("Nothing to change.");
}

#[test]
fn damage_to_the_header_or_the_first_stamp_never_changes_the_answer() {
    let (project, answer) = remembered();
    let (kept, right) = (fs::read(&answer).unwrap(), project.run("check").stdout);
    for at in 0..kept.iter().position(|byte| *byte == b'\n').unwrap() + 20 {
        let junk = ["é".as_bytes(), b"\0", b"\xff", b" 99999999999999999999 "][at % 4];
        fs::write(&answer, [&kept[..at], junk, &kept[at + 1..]].concat()).unwrap();
        assert_eq!(project.run("check").ok().stdout, right, "at {at}");
    }
}

#[test]
fn every_kind_of_change_is_noticed() {
    let changes: [fn(&Sandbox); 7] = [
        |project| project.write(".terret/rules/new.md", "New.\n"),
        |project| project.write("src/deep/AGENTS.md", "Deep.\n"),
        |project| project.write(".gitignore", "oot/\n"),
        |project| project.write("CLAUDE.md", "Mine.\n"),
        |project| project.remove(".claude/skills/ship/SKILL.md"),
        |project| project.write(".terret/local/terret.toml", "clients = ['codex', 'cursor']\n[x"),
        |project| {
            // The same size, and the same time of modification.
            let path = project.path(".terret/skills/ship/SKILL.md");
            let time = path.metadata().unwrap().modified().unwrap();
            fs::write(&path, fs::read_to_string(&path).unwrap().replace("Ship.", "Shop.")).unwrap();
            fs::File::options().write(true).open(&path).unwrap().set_modified(time).unwrap();
        },
    ];
    for (number, change) in changes.iter().take(if cfg!(unix) { 7 } else { 6 }).enumerate() {
        let (project, _) = remembered();
        change(&project);
        assert_ne!(project.run("check").code, Some(0), "change {number}");
    }
}
