//! Projects that share their clients' files.

use std::collections::BTreeMap;

use terret_testkit::Sandbox;

use crate::sandbox;

pub const SIX: &str = "claude,codex,copilot,cursor,gemini,opencode";
pub const SKILL: &str = "-- .claude/skills/ship/SKILL.md --\n---\nname: ship\ndescription: d\n---\nTag it.\n";

pub fn repository(archive: &str) -> Sandbox {
    let project = sandbox(archive);
    project.git("init -q").ok();
    commit(&project);
    project
}

pub fn commit(project: &Sandbox) {
    project.git("add -A").ok();
    project.git("commit -q --allow-empty -m more").ok();
}

/// A repository after `init`, which must have changed no file that was there.
pub fn shared(archive: &str, clients: &str) -> Sandbox {
    let project = repository(archive);
    let before = project.snapshot();
    project.run(&format!("init --yes --clients {clients}")).ok();
    assert_eq!(changed(&before, &project), [""; 0]);
    project.run("check").ok();
    project
}

/// The paths of `before` that are gone or different.
pub fn changed(before: &BTreeMap<String, String>, project: &Sandbox) -> Vec<String> {
    let after = project.snapshot();
    before.iter().filter(|(path, content)| after.get(*path) != Some(content)).map(|(path, _)| path.clone()).collect()
}

/// The files that hold this text.
pub fn holding(project: &Sandbox, text: &str) -> Vec<String> {
    project.snapshot().into_iter().filter(|(_, content)| content.contains(text)).map(|(path, _)| path).collect()
}

pub fn edit(project: &Sandbox, path: &str, old: &str, new: &str) {
    let text = project.read(path);
    assert!(text.contains(old), "{path} lacks `{old}`: {text}");
    project.write(path, text.replace(old, new));
}
