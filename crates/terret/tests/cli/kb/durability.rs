use serde_json::json;

use super::{Client, assert_clean, base, note};

#[test]
fn processes_on_one_checkout_lose_no_write() {
    let sandbox = base("");
    std::thread::scope(|scope| {
        for process in 0..4 {
            let mut client = Client::of(&sandbox);
            scope.spawn(move || (0..4).for_each(|n| drop(client.create(&format!("x/p{process}n{n}"), ""))));
        }
    });
    assert_eq!(sandbox.git("log --format=%s").stdout.matches("Add x/").count(), 16);
    assert_eq!(sandbox.read("x/index.md").matches("* [").count(), 16);
    assert_eq!(sandbox.read("log.md").matches("Creation").count(), 16);
    assert_clean(&sandbox);
}

#[test]
fn of_two_writers_with_one_hash_exactly_one_wins() {
    let sandbox = base(&format!("-- a.md --\n{}", note("A", "")));
    let mut clients = [Client::of(&sandbox), Client::of(&sandbox)];
    for round in 0..3 {
        let hash = clients[0].hash("a");
        for (n, client) in clients.iter_mut().enumerate() {
            let arguments = json!({"id": "a", "if_match": hash, "body": format!("round {round} writer {n}")});
            client.send("tools/call", json!({"name": "concept_write", "arguments": arguments}));
        }
        let won = clients.each_mut().map(|client| client.receive()["result"]["isError"] == false);
        assert_ne!(won[0], won[1]);
        assert!(sandbox.read("a.md").ends_with(&format!("round {round} writer {}\n", usize::from(won[1]))));
    }
}

/// A `git` that kills the server at its Nth call, as a crash would.
#[cfg(unix)]
const KILLING_GIT: &str = r#"#!/bin/sh
PATH=${PATH#*:}
echo >> "$HOME/calls"
[ "$(wc -l < "$HOME/calls")" -eq "$KILL_AT" ] || exec git "$@"
kill -9 $PPID
"#;

// It needs Unix modes.
#[cfg(unix)]
#[test]
fn a_kill_at_any_git_call_leaves_all_of_a_write_or_none() {
    use std::io::BufRead;
    use std::os::unix::fs::PermissionsExt;

    // The interrupted call has to rebase, check out, commit and push.
    let (start, mut here, mut other) = super::remotes::pair();
    start.git("remote set-url origin ../missing.git").ok();
    here.create("offline", "");
    start.git("remote set-url origin ../remote.git").ok();
    other.create("theirs", "");
    drop((here, other));
    let shim = start.home().join("git");
    std::fs::write(&shim, KILLING_GIT).unwrap();
    std::fs::set_permissions(&shim, std::fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", start.home().display(), std::env::var("PATH").unwrap());
    let write = |id: &str| json!({"op": "write", "id": id, "frontmatter": {"type": "Note"}});
    let batch = json!({"name": "concept_batch", "arguments": {"operations": [write("x/one"), write("y/two")]}});

    let was_killed = |call: usize| {
        let sandbox = crate::sandbox("");
        let copy = sandbox
            .program("cp")
            .arg("-R")
            .args([start.root(), start.base().join("remote.git"), sandbox.base()])
            .status();
        assert!(copy.unwrap().success());
        let mut serve = sandbox.command();
        let mut victim =
            Client::start(serve.args(["kb", "serve"]).env("PATH", &path).env("KILL_AT", call.to_string()), json!({}));
        victim.send("tools/call", batch.clone());
        let was_killed = victim.replies.read_line(&mut String::new()).unwrap() == 0;
        drop(victim);

        assert_eq!(Client::of(&sandbox).create("after", "")["sync"], "synced", "killed at call {call}");
        assert_clean(&sandbox);
        assert!(sandbox.exists("offline.md") && sandbox.exists("theirs.md"), "killed at call {call}");
        let traces = [sandbox.exists("x/one.md"), sandbox.exists("y"), sandbox.read("log.md").contains("y/two")];
        assert!(traces == [true; 3] || (was_killed && traces == [false; 3]), "killed at call {call}: {traces:?}");
        was_killed
    };
    let kills = |first: usize| (first..).step_by(8).take_while(|call| was_killed(*call)).count();
    let kills: usize = std::thread::scope(|scope| {
        [1, 2, 3, 4, 5, 6, 7, 8]
            .map(|first| scope.spawn(move || kills(first)))
            .map(|thread| thread.join().unwrap())
            .iter()
            .sum()
    });
    assert!(kills > 30, "{kills}");
}

#[test]
fn clearing_up_after_a_kill_leaves_the_locks_of_a_running_git_command() {
    let sandbox = base(&format!("-- a.md --\n{}", note("A", "needle")));
    let half = note("Half", "");
    let journal = json!({"version": 1, "files": {"half.md": {"sha256": terret_model::text::sha256(half.as_bytes())}}});
    sandbox.write(".git/terret/journal", journal.to_string());
    sandbox.write("half.md", half);
    let locks = [".git/index.lock", ".git/HEAD.lock", ".git/refs/heads/other.lock"];
    locks.iter().for_each(|lock| sandbox.write(lock, ""));

    let mut client = Client::of(&sandbox);
    assert_eq!(client.search("needle"), ["a"]);
    let refused = client.attempt("concept_write", json!({"id": "b", "frontmatter": {"type": "Note"}})).unwrap_err();
    assert_eq!(refused["errors"][0]["code"], "repository-busy");
    assert!(refused["errors"][0]["file"].as_str().unwrap().ends_with("index.lock"));
    assert!(locks.iter().all(|lock| sandbox.exists(lock)));

    locks.iter().for_each(|lock| sandbox.remove(lock));
    client.create("b", "");
    assert!(!sandbox.exists("half.md"));
    assert_clean(&sandbox);
}
