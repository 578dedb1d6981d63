//! Writes that wait for a pull request.

use serde_json::{Value, json};
use terret_testkit::Sandbox;

use super::remotes::pair;
use super::{Client, assert_clean};

/// The first clone's base wants review.
fn reviewed() -> (Sandbox, Client) {
    let (sandbox, here, _) = pair();
    sandbox.write(".terret/kb.toml", "version = 1\nreview = true\n");
    sandbox.git("commit -qam review").ok();
    sandbox.git("push -q origin HEAD").ok();
    (sandbox, here)
}

/// Runs git in the second clone, as a reviewer, and pushes the result.
fn as_reviewer(sandbox: &Sandbox, commands: &[&str]) {
    for command in ["pull -q"].iter().chain(commands).chain(&["push -q origin HEAD"]) {
        sandbox.git(&format!("-C ../other {command}")).ok();
    }
}

fn branch(written: &Value) -> String {
    assert_eq!((&written["sync"], &written["findings"]), (&json!("review"), &json!([])), "{written}");
    written["branch"].as_str().unwrap().to_owned()
}

#[track_caller]
fn assert_nothing_waits(sandbox: &Sandbox, here: &mut Client) {
    assert_eq!(here.call("sync_check", json!({}))["sync"], "synced");
    assert_eq!(sandbox.git("rev-parse HEAD").stdout, sandbox.git("-C ../remote.git rev-parse HEAD").stdout);
    assert_clean(sandbox);
}

#[test]
fn writes_gather_on_one_branch_until_it_is_merged_and_the_writer_reads_them() {
    let (sandbox, mut here) = reviewed();
    let first = branch(&here.create("b", "needle"));
    sandbox.write("../other/c.md", "A teammate's needle.\n");
    as_reviewer(&sandbox, &["add c.md", "commit -qm c"]);
    assert_eq!(branch(&here.create("d", "needle")), first);
    assert_eq!(here.search("needle").len(), 3);
    sandbox.git("-C ../remote.git ls-tree HEAD").never_says("b.md");
    sandbox.git(&format!("-C ../remote.git ls-tree {first}")).says("b.md").says("d.md");

    as_reviewer(&sandbox, &[&format!("merge -q --no-ff -m merged origin/{first}")]);
    assert_nothing_waits(&sandbox, &mut here);
    assert_ne!(branch(&here.create("e", "")), first);
}

#[test]
fn after_a_squash_only_later_writes_still_wait() {
    let (sandbox, mut here) = reviewed();
    here.create("b", "one");
    let first = branch(&here.change("concept_patch", "b", json!({"append": "two"})));
    sandbox.git("-C ../other pull -q").ok();
    sandbox.git(&format!("-C ../other merge -q --squash origin/{first}")).ok();
    sandbox.git("-C ../other commit -qm squashed").ok();
    here.change("concept_patch", "b", json!({"append": "three"}));
    sandbox.git("-C ../other push -q origin HEAD").ok();

    let second = branch(&here.call("sync_check", json!({})));
    assert_ne!(second, first);
    assert_eq!(sandbox.git(&format!("-C ../remote.git rev-list --count HEAD..{second}")).stdout, "1\n");
    assert!(sandbox.read("b.md").ends_with("one\ntwo\nthree\n"));
    assert_eq!(sandbox.read("log.md").matches("* **").count(), 3);
    as_reviewer(&sandbox, &[&format!("merge -q --squash origin/{second}"), "commit -qm squashed"]);
    assert_nothing_waits(&sandbox, &mut here);
}

#[test]
fn a_reviewers_correction_reaches_the_writer() {
    let (sandbox, mut here) = reviewed();
    let first = branch(&here.create("b", "wrong"));
    sandbox.git("-C ../other fetch -q").ok();
    sandbox.git(&format!("-C ../other switch -q {first}")).ok();
    sandbox.write("../other/b.md", sandbox.read("b.md").replace("wrong", "right"));
    as_reviewer(&sandbox, &["commit -qam corrected"]);
    assert_eq!(branch(&here.create("c", "")), first);
    assert!(sandbox.read("b.md").ends_with("right\n"));
}

#[cfg(unix)]
fn remote_hook(sandbox: &Sandbox, script: &str) {
    let hook = sandbox.base().join("remote.git/hooks/pre-receive");
    std::fs::create_dir_all(hook.parent().unwrap()).unwrap();
    std::fs::write(&hook, format!("#!/bin/sh\n{script}\n")).unwrap();
    std::fs::set_permissions(&hook, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
}

// It needs scripts that start by their `#!`.
#[cfg(unix)]
#[test]
fn a_remote_that_protects_its_branch_gets_the_writes_for_review() {
    let (sandbox, mut here, _) = pair();
    remote_hook(&sandbox, "exit 1");
    assert_eq!(here.create("b", "")["sync"], "pending");
    remote_hook(&sandbox, "grep -q refs/heads/terret/");
    let name = branch(&here.create("c", ""));
    sandbox.git(&format!("-C ../remote.git ls-tree {name}")).says("b.md").says("c.md");
}

// It needs scripts that start by their `#!`.
#[cfg(unix)]
#[test]
fn a_reader_does_not_wait_for_a_push() {
    let (sandbox, mut here, _) = pair();
    here.call("sync_check", json!({}));
    // The push ends only once the read has been answered.
    remote_hook(&sandbox, "mkfifo ../go; read line < ../go");
    here.send(
        "tools/call",
        json!({"name": "concept_write", "arguments": {"id": "b", "frontmatter": {"type": "N"}, "body": "needle"}}),
    );
    let go = sandbox.base().join("go");
    assert!((0..3000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(20));
        go.exists()
    }));
    assert_eq!(here.search("needle"), ["b"]);
    assert_eq!(here.call("sync_check", json!({}))["detail"], "a write is being pushed");
    std::fs::write(go, "\n").unwrap();
    assert_eq!(here.receive()["result"]["structuredContent"]["sync"], "synced");
}

#[test]
fn status_and_doctor_show_writes_that_wait() {
    let (sandbox, mut here) = reviewed();
    sandbox.write(
        "../app/.terret/terret.toml",
        format!("version = 1\nclients = []\n[kb.team]\nsource = '{}'\n", sandbox.root().display()),
    );
    let each_says =
        |words: &str| ["status", "doctor"].map(|command| sandbox.run(&format!("-C ../app {command}")).says(words));
    sandbox.run("-C ../app status").never_says("waiting");
    let name = branch(&here.create("b", ""));
    each_says("1 write waiting for review").into_iter().for_each(|run| drop(run.says(&name)));
    sandbox.git("remote set-url origin ../missing.git").ok();
    here.create("c", "");
    each_says("2 writes waiting to be pushed");
}
