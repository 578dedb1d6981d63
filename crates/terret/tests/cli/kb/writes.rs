use serde_json::json;

use super::{Client, assert_clean, base, each, note};

#[test]
fn a_write_is_one_commit_with_its_author_its_reason_and_the_listings() {
    let sandbox = base("");
    let before = sandbox.git("rev-parse HEAD").stdout;
    let author = "Test Writer <writer@example.com>";
    let mut client = Client::start(sandbox.command().args(["kb", "serve"]).env("TERRET_KB_AUTHOR", author), json!({}));
    let fields = json!({"title": "Use [it]: now", "description": "Why.", "type": "Decision", "tags": ["db"]});
    let reason = "Agreed\nAgent: forged";
    let written = client.call(
        "concept_write",
        json!({"id": "adr/db/first one", "frontmatter": fields, "body": "Text", "reason": reason}),
    );
    assert_eq!((&written["findings"], &written["sync"]), (&json!([]), &json!("local")));
    assert_eq!(written["content_hash"], client.hash("adr/db/first one"));

    let page = sandbox.read("adr/db/first one.md");
    let start = "---\ntype: Decision\ntitle: \"Use [it]: now\"\ndescription: Why.\ntags: [db]\ngenerated: {";
    assert!(page.starts_with(start) && page.contains("tester/1") && page.ends_with("\n---\nText\n"), "{page}");
    assert_eq!(sandbox.read("adr/db/index.md"), "# Decision\n\n* [Use \\[it\\]: now](first%20one.md) - Why.\n");
    assert_eq!(sandbox.read("adr/index.md"), "# Subdirectories\n\n* [db](db/index.md)\n");
    assert!(sandbox.read("index.md").ends_with("---\n\n# Subdirectories\n\n* [adr](adr/index.md)\n"));
    assert!(sandbox.read("log.md").ends_with("\n\n* **Creation**: adr/db/first one - Agreed Agent: forged\n"));
    assert_eq!(sandbox.git("rev-parse HEAD~").stdout, before);
    let commit = &client.call("history", json!({"id": "adr/db/first one"}))["commits"][0];
    assert_eq!([&commit["author"], &commit["agent"], &commit["reason"]], [author, "tester/1", "Agreed Agent: forged"]);
    assert_eq!((&commit["commit"], &commit["changed"]), (&written["commit"], &json!(["adr/db/first one"])));
    sandbox.run("kb lint --strict").ok();

    client.change("concept_delete", "adr/db/first one", json!({}));
    assert!(!sandbox.exists("adr") && !sandbox.read("index.md").contains("adr"));
    let old = client.call("concept_read", json!({"id": "adr/db/first one", "commit": written["commit"]}));
    assert_eq!(old["body"], "Text\n");
    assert_clean(&sandbox);
}

#[test]
fn untouched_bytes_stay() {
    let sandbox = base("");
    let text = "\u{feff}---\r\n# mine\r\ntype:   'Note'\r\nx-acme: {a: 1.10,  b: [no]}  # why\r\nstatus: draft\r\nold: 1\r\n---\r\n\r\nOne\r\nTwo  \r\nEnd";
    sandbox.write("a.md", text);
    let mut client = Client::of(&sandbox);
    client.change("concept_patch", "a", json!({"old_string": "One\nTwo", "new_string": "1\n2"}));
    client.change(
        "concept_write",
        "a",
        json!({"frontmatter": {"type": "Note", "status": "stable", "old": null, "new": "x"}}),
    );
    let expected = text.replace("One\r\nTwo", "1\r\n2").replace("draft", "stable").replace("old: 1", "new: x");
    assert_eq!(sandbox.read("a.md"), expected);
    let read = client.call("concept_read", json!({"id": "a"}));
    let again = client.change("concept_write", "a", json!({"frontmatter": read["frontmatter"], "body": read["body"]}));
    assert_eq!((&again["commit"], sandbox.read("a.md")), (&json!(null), expected));
}

#[test]
fn rewriting_a_reviewed_concept_ends_its_review() {
    let sandbox = base("-- a.md --\n---\ntype: Note\nverified: {by: 'human:x', at: 2020-01-01}\n---\nText\n");
    let mut client = Client::of(&sandbox);
    client.change("concept_patch", "a", json!({"frontmatter": {"tags": ["x"]}}));
    assert_eq!(client.call("concept_read", json!({"id": "a"}))["trust"], "human-reviewed");
    client.change("concept_patch", "a", json!({"append": "More"}));
    assert_eq!(client.call("concept_read", json!({"id": "a"}))["trust"], "unverified");
}

#[test]
fn bad_input_is_a_tool_error_and_changes_no_byte() {
    let contract = "version = 1\n[folders.adr]\ntypes = [\"Decision\"]\nrequired_for.Decision = [\"owner\"]\n";
    let sandbox = base(&format!("-- .terret/kb.toml --\n{contract}-- a.md --\n{}", note("A", "x x")));
    let mut client = Client::of(&sandbox);
    let (hash, head) = (client.hash("a"), sandbox.git("rev-parse HEAD").stdout);
    let (before, typed) = (sandbox.snapshot(), json!({"type": "Note"}));
    let ids = [
        "../out",
        "/abs",
        "a/../../b",
        "..\\b",
        "C:/b",
        ".git/config",
        ".terret/x",
        "",
        "a//b",
        "a\nb",
        "x/index",
        "x/LOG",
        "aux",
        "a?",
        "a.md/b",
    ];
    for id in ids {
        assert_eq!(client.refusal("concept_write", json!({"id": id, "frontmatter": typed})), "invalid-id", "{id}");
    }
    // Where the disk ignores letter case, `A` is the page `a`.
    let other_case = if sandbox.exists("A.md") { "exists" } else { "invalid-id" };
    let cases = [
        ("concept_write", json!({"id": "A", "frontmatter": typed}), other_case),
        ("concept_read", json!({"id": "../home/x"}), "invalid-id"),
        ("concept_read", json!({"id": 5}), "invalid-arguments"),
        ("concept_read", json!({"id": "a", "commit": "--output=x"}), "not-found"),
        ("concept_write", json!({"id": "a", "body": "y"}), "exists"),
        ("concept_write", json!({"id": "a", "body": "y", "if_match": "0"}), "stale-hash"),
        ("concept_write", json!({"id": "a", "body": "y", "ifmatch": hash}), "invalid-arguments"),
        ("concept_write", json!({"id": "b", "body": "y"}), "missing-type"),
        ("concept_write", json!({"id": "b", "frontmatter": typed, "body": "y".repeat(5 << 20)}), "too-large"),
        (
            "concept_write",
            json!({"id": "b", "frontmatter": {"type": "N", "x": "y".repeat(70_000)}}),
            "invalid-frontmatter",
        ),
        ("concept_write", json!({"id": "b", "frontmatter": {"type": "N", "stale_after": "soon"}}), "invalid-field"),
        ("concept_write", json!({"id": "adr/x/b", "frontmatter": typed}), "type-not-allowed"),
        ("concept_write", json!({"id": "adr/b", "frontmatter": {"type": "Decision"}}), "missing-field"),
        ("concept_patch", json!({"id": "a", "if_match": hash, "old_string": "x", "new_string": ""}), "ambiguous"),
        ("concept_patch", json!({"id": "a", "if_match": hash, "old_string": "z", "new_string": ""}), "no-match"),
        (
            "concept_patch",
            json!({"id": "a", "if_match": hash, "old_string": ": A", "new_string": ": ["}),
            "invalid-frontmatter",
        ),
        ("concept_move", json!({"id": "a", "if_match": hash, "to": "../b"}), "invalid-id"),
        ("concept_move", json!({"id": "a", "if_match": hash, "to": "adr/a"}), "type-not-allowed"),
        ("concept_delete", json!({"id": "a"}), "invalid-arguments"),
        (
            "concept_batch",
            json!({"operations": [{"op": "write", "id": "b", "frontmatter": typed}, {"op": "delete", "id": "a"}]}),
            "exists",
        ),
        (
            "concept_batch",
            json!({"operations": [{"op": "delete", "id": "a", "if_match": hash, "force": true}]}),
            "invalid-arguments",
        ),
        ("artifact_write", json!({"path": ".git/hooks/pre-commit", "content": "x"}), "invalid-path"),
        ("artifact_write", json!({"path": ".terret/kb.toml", "content": "x"}), "invalid-path"),
        ("artifact_write", json!({"path": "b.md", "content": "x"}), "invalid-path"),
        ("artifact_write", json!({"path": ".terret/skills/s/SKILL.md", "content": "x"}), "missing-field"),
        ("artifact_read", json!({"path": ".git/config"}), "invalid-path"),
    ];
    for (tool, arguments, code) in cases {
        assert_eq!(client.refusal(tool, arguments), code, "{tool}");
    }
    for (line, id, code) in super::bad_requests() {
        client.send_line(line);
        let reply = client.receive();
        assert_eq!((&reply["id"], super::error_code(&reply)), (&id, &code), "{reply}");
    }
    for unanswered in ["", "\r", r#"{"method": "notifications/cancelled", "params": 1}"#, r#"{"error": {"co"#] {
        client.send_line(unanswered);
    }
    client.send("ping", json!({}));
    assert_eq!(client.receive()["id"], client.sent);
    assert_eq!(client.hash("a"), hash);
    assert_eq!((sandbox.snapshot(), sandbox.git("rev-parse HEAD").stdout), (before, head));
}

// It needs symbolic links.
#[cfg(unix)]
#[test]
fn a_symbolic_link_leads_nowhere() {
    let sandbox = base("");
    std::fs::write(sandbox.home().join("private.md"), note("Private", "needle")).unwrap();
    std::os::unix::fs::symlink(sandbox.home(), sandbox.path("out")).unwrap();
    std::os::unix::fs::symlink(sandbox.home().join("private.md"), sandbox.path("one.md")).unwrap();
    let mut client = Client::of(&sandbox);
    assert!(client.search("needle").is_empty());
    assert_eq!(client.refusal("concept_read", json!({"id": "one"})), "symlink");
    assert_eq!(client.refusal("concept_write", json!({"id": "out/new", "frontmatter": {"type": "N"}})), "symlink");
}

#[test]
fn only_a_new_error_refuses_a_write() {
    let sandbox = base("-- a.md --\n---\ntype: Note\nstale_after: soon\n---\n-- b.md --\n---\ntype: [\n---\n");
    let mut client = Client::of(&sandbox);
    let written = client.change("concept_patch", "a", json!({"append": "[gone](gone.md) [[b]] [up](../x.md)"}));
    assert_eq!(each(&written["findings"], "code"), ["broken-link", "outside-link"]);
    let repaired = client.change("concept_patch", "b", json!({"old_string": "[", "new_string": "Note"}));
    assert_eq!(repaired["findings"], json!([]));
}

#[test]
fn a_move_rewrites_links_both_ways_and_nothing_else() {
    let user = "---\ntype: Note\nsources:\n  - { resource: /x/a.md,  id: s }  # mine\n---\n[a](./x/a.md#top \"t\") [r] `[a](x/a.md)` x/a.md\n\n[r]: </x/a.md>\n";
    let sandbox = base(&format!("-- user.md --\n{user}-- x/p.png --\n"));
    let mut client = Client::of(&sandbox);
    client.create("x/b", "[a](a.md)");
    client.create("x/a", "[b](b.md) ![p](./p.png) [u](/user.md) [me](a.md#x) [web](https://example.com/a.md)");
    let moved = client.change("concept_move", "x/a", json!({"to": "y/z/a b"}));
    assert_eq!((&moved["relinked"], &moved["content_hash"]), (&json!(2), &client.hash("y/z/a b")));
    assert_eq!(sandbox.read("user.md"), user.replace("/x/a.md", "/y/z/a%20b.md"));
    assert!(sandbox.read("x/b.md").ends_with("[a](../y/z/a%20b.md)\n"));
    let links =
        "[b](../../x/b.md) ![p](../../x/p.png) [u](/user.md) [me](a%20b.md#x) [web](https://example.com/a.md)\n";
    assert!(sandbox.read("y/z/a b.md").ends_with(links));
    assert_eq!(sandbox.read("x/index.md"), "# Note\n\n* [b](b.md)\n");
    client.change("concept_move", "x/b", json!({"to": "x/c"}));
    assert_eq!(sandbox.read("x/index.md"), "# Note\n\n* [c](c.md)\n");
    sandbox.run("kb lint --strict").ok();
    let deleted = client.change("concept_delete", "x/c", json!({"break_links": true}));
    assert_eq!(each(&deleted["findings"], "file"), ["y/z/a b.md"]);
    assert_clean(&sandbox);
}

#[test]
fn a_batch_is_one_commit_whose_pages_see_each_other() {
    let sandbox = base(&format!("-- old.md --\n{}", note("Old", "one two")));
    let mut client = Client::of(&sandbox);
    let (hash, head) = (client.hash("old"), sandbox.git("rev-parse HEAD").stdout);
    let operations = json!([
        {"op": "write", "id": "a", "frontmatter": {"type": "Note"}, "body": "[b](b.md) [old](old.md)"},
        {"op": "write", "id": "b", "frontmatter": {"type": "Note"}},
        {"op": "patch", "id": "old", "if_match": hash, "old_string": "one", "new_string": "1"},
        {"op": "move", "id": "old", "if_match": hash, "to": "new"},
    ]);
    let done = client.call("concept_batch", json!({"operations": operations}));
    assert_eq!(done["findings"], json!([]));
    for result in [0, 1, 3].map(|n| &done["results"][n]) {
        assert_eq!(result["content_hash"], client.hash(result["id"].as_str().unwrap()));
    }
    assert!(sandbox.read("a.md").contains("(new.md)") && sandbox.read("new.md").contains("1 two"));
    assert_eq!(sandbox.git("rev-parse HEAD~").stdout, head);
}

#[test]
fn the_users_own_work_is_neither_swept_up_nor_lost() {
    let sandbox = base("");
    sandbox.write("staged.md", note("Staged", ""));
    sandbox.git("add staged.md").ok();
    sandbox.write("draft.md", note("Draft", "never committed"));
    Client::of(&sandbox).change("concept_delete", "draft", json!({}));
    assert_eq!(sandbox.git("status --porcelain").stdout, "A  staged.md\n");
    sandbox.git("show HEAD~:draft.md").ok().says("never committed");
}

#[test]
fn a_commit_that_fails_takes_its_files_back() {
    let sandbox = base("");
    sandbox.git("config commit.gpgsign true").ok();
    sandbox.git("config gpg.program no-such-program").ok();
    let before = sandbox.snapshot();
    assert_eq!(
        Client::of(&sandbox).refusal("concept_write", json!({"id": "x/a", "frontmatter": {"type": "N"}})),
        "git"
    );
    assert_eq!(sandbox.snapshot(), before);
    assert_clean(&sandbox);
}

#[test]
fn without_a_repository_a_base_is_only_read() {
    let sandbox = crate::sandbox("");
    let refusal = Client::of(&sandbox).refusal("concept_write", json!({"id": "a", "frontmatter": {"type": "N"}}));
    assert_eq!((refusal.as_str(), sandbox.snapshot().len()), ("no-repository", 0));
}

#[test]
fn artifacts_change_the_revision_and_pages_do_not() {
    let sandbox = base("");
    let mut client = Client::of(&sandbox);
    let first = client.call("sync_check", json!({}))["revision"].take();
    client.create("a", "");
    client.call("artifact_write", json!({"path": "img/a.bin", "content": "AP8=", "base64": true}));
    assert_eq!(client.call("sync_check", json!({"applied_revision": first}))["up_to_date"], true);
    let asset = client.call("artifact_read", json!({"path": "img/a.bin"}));
    assert_eq!((&asset["content"], &asset["base64"]), (&json!("AP8="), &json!(true)));

    let path = ".terret/hooks/h/run.sh";
    let written = client.call("artifact_write", json!({"path": path, "content": "true\n", "executable": true}));
    assert_eq!(client.call("sync_check", json!({"applied_revision": first}))["up_to_date"], false);
    assert_eq!(client.call("artifact_read", json!({"path": path}))["executable"], cfg!(unix));
    assert_eq!(client.refusal("artifact_write", json!({"path": path, "content": "x"})), "exists");
    client.call("artifact_write", json!({"path": path, "delete": true, "if_match": written["content_hash"]}));
    assert_eq!(client.call("sync_check", json!({}))["revision"], first);
    assert_clean(&sandbox);
}

#[test]
fn a_secrets_value_goes_nowhere() {
    let token = format!("ghp_{}", "k7".repeat(18));
    let sandbox = base("-- secrets/db.sops.yaml --\ndb: {password: 'ENC[AES256_GCM,data:x]', user: plain}\n");
    let mut client = Client::of(&sandbox);
    let service = |secret: &str| json!({"id": "db", "frontmatter": {"type": "Service", "x-terret-secrets": {"PASSWORD": secret}}, "reason": token});
    for wrong in ["plain", "/secrets/db.sops.yaml#db.user", "/secrets/db.sops.yaml#nope", "/none.yaml#a"] {
        assert_eq!(client.refusal("concept_write", service(wrong)), "invalid-secret");
    }
    client.call("concept_write", service("/secrets/db.sops.yaml#db.password"));
    assert_eq!(
        client.refusal("concept_write", json!({"id": "a", "frontmatter": {"type": "N"}, "body": token})),
        "secret"
    );
    for body in ["postgres://app:Xk29fj3kSl2@db/x", "DB_PASSWORD=Xk29fj3kSl2"] {
        assert_eq!(
            client.refusal("concept_write", json!({"id": "a", "frontmatter": {"type": "N"}, "body": body})),
            "secret"
        );
    }
    assert_eq!(client.refusal("artifact_write", json!({"path": "a.txt", "content": token})), "secret");
    sandbox.git("log --patch").never_says(&token);

    sandbox.write("leak.md", note(&token, &format!("needle {token}")));
    let answers =
        [client.call("search", json!({"query": "needle"})), client.call("concept_read", json!({"id": "leak"}))];
    assert!(
        answers
            .iter()
            .all(|answer| answer.to_string().contains("needle REDACTED") && !answer.to_string().contains("k7k7"))
    );
    sandbox.run("kb lint").exits(1).says("leak.md:3").never_says(&token);
    sandbox.run("kb graph").ok().never_says(&token);
    assert!(terret_testkit::snapshot(&sandbox.home()).values().all(|content| !content.contains("k7k7")));
}
