use serde_json::json;
use terret_testkit::Sandbox;

use super::{Client, assert_clean, base, each, note};

/// A base, and a clone of it in `../other`, which share the bare `../remote.git`.
pub fn pair() -> (Sandbox, Client, Client) {
    let sandbox = base(&format!(
        "-- a.md --\n{}",
        note("A", "one\n\ntwo\n\nthree").replace("title", "generated: {by: x/1, at: 2020-01-01}\ntitle")
    ));
    for command in
        ["clone -q --bare . ../remote.git", "remote add origin ../remote.git", "clone -q ../remote.git ../other"]
    {
        sandbox.git(command).ok();
    }
    let other = Client::start(sandbox.command().args(["kb", "serve", "../other"]), json!({}));
    let here = Client::of(&sandbox);
    (sandbox, here, other)
}

#[track_caller]
pub fn assert_converged(sandbox: &Sandbox, here: &mut Client, other: &mut Client) {
    let states =
        [here.call("sync_check", json!({})), other.call("sync_check", json!({})), here.call("sync_check", json!({}))];
    assert_eq!(each(&json!(states), "sync"), ["synced"; 3], "{states:?}");
    let heads = ["", "-C ../other", "-C ../remote.git"]
        .map(|place| sandbox.git(&format!("{place} rev-parse HEAD")).ok().stdout);
    assert!(heads.iter().all(|head| *head == heads[0]));
    assert_eq!(sandbox.git("rev-list --merges HEAD").stdout, "");
    assert_clean(sandbox);
}

/// Runs `work` while the first clone cannot reach the remote.
fn offline(sandbox: &Sandbox, work: impl FnOnce()) {
    sandbox.git("remote set-url origin ../missing.git").ok();
    work();
    sandbox.git("remote set-url origin ../remote.git").ok();
}

fn replace(client: &mut Client, old: &str, new: &str) -> serde_json::Value {
    client.change("concept_patch", "a", json!({"old_string": old, "new_string": new}))
}

#[test]
fn two_clones_that_write_at_once_converge() {
    let (sandbox, mut here, mut other) = pair();
    std::thread::scope(|scope| {
        for (name, client) in [("here", &mut here), ("other", &mut other)] {
            scope.spawn(move || (0..4).for_each(|n| drop(client.create(&format!("new/{name}{n}"), "needle"))));
        }
    });
    assert_converged(&sandbox, &mut here, &mut other);
    assert_eq!((here.search("needle").len(), other.search("needle").len()), (8, 8));
    assert_eq!(sandbox.read("new/index.md").lines().count(), 2 + 8);
    assert_eq!(sandbox.read("log.md").matches("Creation").count(), 8);
    sandbox.run("kb lint --strict").ok();
}

#[test]
fn a_hash_is_checked_against_the_remote() {
    let (_sandbox, mut here, mut other) = pair();
    here.call("sync_check", json!({}));
    let hash = here.hash("a");
    assert_eq!(replace(&mut other, "one", "1")["sync"], "synced");
    assert_eq!(here.refusal("concept_delete", json!({"id": "a", "if_match": hash})), "stale-hash");
}

#[test]
fn offline_edits_of_different_lines_merge() {
    let (sandbox, mut here, mut other) = pair();
    offline(&sandbox, || assert_eq!(each(&replace(&mut here, "one", "first")["findings"], "code"), ["not-pushed"]));
    other.change(
        "concept_patch",
        "a",
        json!({"append": "last", "frontmatter": {"generated": {"by": "y/1", "at": "2021-01-01"}}}),
    );
    assert_converged(&sandbox, &mut here, &mut other);
    assert!(sandbox.read("a.md").ends_with("first\n\ntwo\n\nthree\nlast\n"));
    sandbox.git("log -1 --format=%B").says("Agent: tester/1");
}

#[test]
fn a_conflict_keeps_both_sides_until_it_is_resolved() {
    let (sandbox, mut here, mut other) = pair();
    offline(&sandbox, || drop([replace(&mut here, "two", "mine"), replace(&mut here, "mine", "mine again")]));
    replace(&mut other, "two", "theirs");
    let written = here.create("b", "");
    assert_eq!((each(&written["findings"], "code"), &written["sync"]), (vec!["conflict".to_owned()], &json!("synced")));
    assert_converged(&sandbox, &mut here, &mut other);

    let read = other.call("concept_read", json!({"id": "a"}));
    let copy = read["findings"][0]["file"].as_str().unwrap().trim_end_matches(".md");
    assert!(
        read["body"].as_str().unwrap().contains("theirs") && sandbox.read(&format!("{copy}.md")).contains("mine again")
    );
    sandbox.run("kb lint").exits(1).says("two clones changed `a.md`");
    replace(&mut other, "theirs", "both");
    other.change("concept_delete", copy, json!({}));
    assert_converged(&sandbox, &mut here, &mut other);
    sandbox.run("kb lint --strict").ok();
}

#[test]
fn a_deletion_does_not_swallow_an_edit() {
    let (sandbox, mut here, mut other) = pair();
    offline(&sandbox, || drop(replace(&mut here, "two", "precious")));
    other.change("concept_delete", "a", json!({}));
    assert_converged(&sandbox, &mut here, &mut other);
    assert!(other.search("precious")[0].starts_with("a.conflict-"));
}

#[test]
fn uncommitted_edits_in_the_way_block_the_pull_and_stay() {
    let (sandbox, mut here, mut other) = pair();
    sandbox.write("a.md", note("A", "unsaved"));
    replace(&mut other, "two", "theirs");
    let state = here.call("sync_check", json!({}));
    assert!(state["sync"] == "blocked" && state["detail"].as_str().unwrap().contains("a.md"));
    assert_eq!(sandbox.read("a.md"), note("A", "unsaved"));
}

#[test]
fn rewritten_history_is_not_pushed_back() {
    let (sandbox, mut here, _other) = pair();
    here.create("mistake", "");
    sandbox.git("-C ../remote.git update-ref HEAD HEAD~").ok();
    let before = sandbox.git("-C ../remote.git rev-parse HEAD").stdout;
    assert_eq!(here.create("b", "")["sync"], "blocked");
    assert_eq!(here.call("sync_check", json!({}))["sync"], "blocked");
    assert_eq!(sandbox.git("-C ../remote.git rev-parse HEAD").stdout, before);
}

#[test]
fn a_folder_of_a_larger_repository_is_committed_but_not_pushed() {
    let (sandbox, ..) = pair();
    sandbox.run("kb init docs/kb").ok();
    let mut client = Client::start(sandbox.command().args(["kb", "serve", "docs/kb"]), json!({}));
    sandbox.write("docs/kb/b.md", note("B", ""));
    assert_eq!(client.change("concept_patch", "b", json!({"append": "x"}))["sync"], "local");
    assert_eq!(client.call("history", json!({}))["commits"][0]["changed"], json!(["b"]));
    sandbox.git("-C ../remote.git ls-tree HEAD").never_says("docs");
    assert_clean(&sandbox);
}
