//! What git sees of generated and personal files.

use serde_json::json;
use terret_testkit::Run;

use super::*;

fn repository(archive: &str) -> Project {
    let project = Project::new(archive);
    project.git("init -q").ok();
    project
}

fn untracked(project: &Project) -> Vec<String> {
    let listed =
        Run::of(project.program("git").current_dir(&project.root).args(["ls-files", "-oz", "--exclude-standard"]), "");
    listed.ok().stdout.split_terminator('\0').map(str::to_owned).collect()
}

// It needs file names that Windows forbids.
#[cfg(unix)]
#[test]
fn the_ignore_block_matches_generated_files_and_nothing_else() {
    let project = repository("-- .gitignore --\ntarget\n-- r/mine.md --\n-- sub/top.md --\n-- r/x --\n");
    let before = project.snapshot();
    let mut outputs =
        ["top.md", "r/*.md", "r/[x]", "r/end ", "#a", "!b", "r/b\\s"].map(|name| file(name, "1")).to_vec();
    outputs.push(key("s.json", "k", json!(1)));
    project.sync_with(&outputs, &IGNORE);
    assert_eq!(untracked(&project), [".gitignore", ".terret/ledger", "r/mine.md", "r/x", "s.json", "sub/top.md"]);
    assert!(!project.read(".terret/ledger").contains("top.md"));
    project.sync(&outputs);
    assert_eq!(project.read(".gitignore"), "target\n");
    assert!(!project.exists(".terret/local"));
    project.clean();
    assert_eq!(project.snapshot(), before);
}

#[test]
fn a_clone_generates_its_ignored_files_without_changing_a_tracked_one() {
    let project = repository("");
    let outputs = [file("a/b/one", "1"), key("a/s.json", "k", json!(1))];
    project.sync_with(&outputs, &IGNORE);
    for command in ["add -A", "commit -qm all", "clean -qfdx"] {
        project.git(command).ok();
    }
    project.sync_with(&outputs, &IGNORE);
    assert_eq!((project.git("status --porcelain").stdout, project.read("a/b/one")), (String::new(), "1".into()));
}

#[test]
fn personal_output_changes_no_tracked_file() {
    let project = repository("-- .terret/local/rules/mine.md --\n");
    let exclude = project.read(".git/info/exclude");
    let outputs =
        [file("a/team", "1"), personal(file("a/b/mine", "2")), personal(key("c/local.json", "k.l", json!(1)))];
    project.sync(&outputs[..1]);
    let committed = project.read(".terret/ledger");
    project.sync(&outputs);
    assert_eq!(untracked(&project), [".terret/ledger", "a/team"]);
    assert_eq!(project.read(".terret/ledger"), committed);
    project.clean();
    assert_eq!((untracked(&project), project.read(".git/info/exclude")), (vec![], exclude.clone()));
    project.undo();
    assert_eq!(untracked(&project), [".terret/ledger", "a/team"]);
    project.undo();
    assert_eq!(project.read(".git/info/exclude"), exclude);
}

#[test]
fn worktrees_and_subfolder_projects_share_the_exclude_file() {
    let mut project = repository("");
    project.git("commit -q --allow-empty -m first").ok();
    project.git("worktree add -q ../second").ok();
    let (exclude, roots) =
        (project.read(".git/info/exclude"), [project.path("pkg/one"), project.base().join("second")]);
    for (root, name) in roots.iter().zip(["x", "y"]) {
        project.root = root.clone();
        project.sync(&[personal(file(name, "1"))]);
    }
    for root in &roots {
        project.root = root.clone();
        assert_eq!(untracked(&project), [""; 0]);
        project.undo().unwrap();
    }
    assert_eq!(project.read(".git/info/exclude"), exclude);
}

#[test]
fn a_repository_made_after_the_sync_hides_personal_files_at_the_next() {
    let project = Project::new("");
    project.sync(&[personal(file("mine", "1"))]);
    project.git("init -q").ok();
    assert_eq!(project.sync(&[personal(file("mine", "1"))]), []);
    assert_eq!(untracked(&project), [""; 0]);
}

#[test]
fn leaving_ignore_mode_takes_one_sync_and_the_users_rules_still_count() {
    let project = Project::new("-- .gitignore --\nhidden/\n");
    project.sync_with(&[file("a", "one\n"), file("hidden/b", "two\n")], &IGNORE);
    project.sync(&[file("a/b", "one\n"), file("hidden/b", "two\n")]);
    let ledger = project.ledger();
    let sharing = ["a/b", "hidden/b"].map(|path| ledger.at(&RelPath::of(path))[0].sharing);
    assert_eq!(sharing, [crate::Sharing::Committed, crate::Sharing::Ignored]);
}
