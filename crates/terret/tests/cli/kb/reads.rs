use serde_json::json;

use super::{Client, base, each, note};

const NONE: [&str; 0] = [];

#[test]
fn search_copes_with_code_accents_and_japanese() {
    let sandbox = crate::sandbox("");
    let pages = [
        ("cpp", "We build with C++17."),
        ("c", "Plain C is for drivers; commit before the pre release."),
        ("hooks", "Run pre-commit in CI."),
        ("parser", "Call `parseConfig` first."),
        ("cafe", "Le café est fermé."),
        ("tokyo", "東京の設定ファイルを読み込む。"),
        ("deploy", "Deploying takes an hour."),
    ];
    pages.iter().enumerate().for_each(|(n, (_, body))| sandbox.write(&format!("p{n}.md"), note("Page", body)));
    let mut client = Client::of(&sandbox);
    let queries = [
        ("c++", "cpp"),
        ("pre-commit", "hooks"),
        ("CI", "hooks"),
        ("parseConfig", "parser"),
        ("parseconfig", "parser"),
        ("config", "parser"),
        ("CAFE ferme", "cafe"),
        ("cafe\u{301}", "cafe"),
        ("設定", "tokyo"),
        ("ファイル", "tokyo"),
        ("京", "tokyo"),
        ("how do we deploy?", "deploy"),
        ("driv", "c"),
        ("drivers zeppelin", "c"),
    ];
    for (query, name) in queries {
        let position = pages.iter().position(|(known, _)| *known == name).unwrap();
        let found = client.call("search", json!({"query": query}));
        assert_eq!(found["hits"][0]["id"], format!("p{position}"), "{query}");
        assert_eq!(found["hits"][0]["snippet"], pages[position].1.replace('`', ""));
    }
    for query in ["", "\"", "AND OR NEAR (", "title:* ^", "\0"] {
        assert_eq!(client.search(query), NONE, "{query}");
    }
}

#[test]
fn a_title_beats_a_mention_and_a_current_concept_a_retired_one() {
    let sandbox =
        crate::sandbox("-- a/old.md --\n---\ntype: Note\ntitle: Cache rules\nstatus: deprecated\n---\ncache\n");
    sandbox.write("a/mention.md", note("Other", "A cache, once."));
    sandbox.write("a/new.md", note("Cache policy", "cache"));
    sandbox.write("b/exact.md", note("Cache", "Text"));
    (0..8).for_each(|n| sandbox.write(&format!("filler{n}.md"), note("Filler", "Text")));
    let mut client = Client::of(&sandbox);
    let found = client.search("cache");
    assert_eq!((&found[..2], found.len()), (&["b/exact".to_owned(), "a/new".into()][..], 4));
    assert_eq!(each(&client.call("search", json!({"query": "cache", "folder": "b/"}))["hits"], "id"), ["b/exact"]);
}

#[test]
fn edits_by_hand_show_at_once() {
    let sandbox = base("");
    sandbox.write("a.md", note("A", "first"));
    let mut client = Client::of(&sandbox);
    assert_eq!(client.search("first"), ["a"]);
    sandbox.write("a.md", note("A", "other"));
    assert_eq!((client.search("first"), client.search("other")), (vec![], vec!["a".to_owned()]));
    sandbox.write("new/deep/b.md", note("B", "second"));
    assert_eq!(client.search("second"), ["new/deep/b"]);
    std::fs::rename(sandbox.path("new"), sandbox.path("moved")).unwrap();
    assert_eq!(client.search("second"), ["moved/deep/b"]);
    sandbox.write("moved/deep/b.md", note("B", "third"));
    assert_eq!(client.search("third"), ["moved/deep/b"]);
    sandbox.remove("a.md");
    assert_eq!(client.search("other"), NONE);
}

#[test]
fn reads_are_bounded_and_can_be_continued() {
    let sandbox = crate::sandbox("");
    let long = "ünïcode line\n".repeat(4000);
    let body = format!("# Short one\nText\n## Inner\nMore\n# Long\n{long}");
    sandbox.write("a.md", note("A", body.trim_end()));
    let mut client = Client::of(&sandbox);
    let section = client.call("concept_read", json!({"id": "a", "section": "#short-one"}));
    assert_eq!(section["body"], "# Short one\nText\n## Inner\nMore\n");
    assert_eq!(client.refusal("concept_read", json!({"id": "a", "section": "Nope"})), "no-section");
    let mut part = client.call("concept_read", json!({"id": "a"}));
    assert_eq!(each(&part["outline"], "heading"), ["Short one", "Inner", "Long"]);
    let mut whole = part["body"].as_str().unwrap().to_owned();
    assert!(whole.len() <= 24_000);
    while let Some(offset) = part.get("next_offset") {
        part = client.call("concept_read", json!({"id": "a", "offset": offset}));
        whole += part["body"].as_str().unwrap();
    }
    assert_eq!(whole, body);
}

#[test]
fn frontmatter_can_be_queried() {
    let sandbox = crate::sandbox(
        "-- a.md --\n---\ntype: Decision\ntags: [db, ops]\nrank: 10\ngenerated: {by: x/1, at: 2026-03-01T10:00:00Z}\n---\n\
         -- d/b.md --\n---\ntype: Decision\ntags: db\nrank: 9\nstatus: draft\n---\n\
         -- d/c.md --\n---\ntype: Note\n---\n\
         -- d/index.md --\n---\ntype: Note\n---\n\
         -- README.md --\nNo type.\n\
         -- .hidden/e.md --\n---\ntype: Note\n---\n",
    );
    let mut client = Client::of(&sandbox);
    let mut ids =
        |conditions| each(&client.call("concept_list", json!({"where": conditions}))["concepts"], "id").join(" ");
    assert_eq!(ids(json!([])), "README a d/b d/c");
    assert_eq!(ids(json!({"type": "Decision"})), "a d/b");
    assert_eq!(ids(json!(["tags=db", "tags!=ops"])), "d/b");
    assert_eq!(ids(json!("rank > 9")), "a");
    assert_eq!(ids(json!("generated.at>=2026-03-01")), "a");
    assert_eq!(ids(json!("status=stable")), "README a d/c");
    assert_eq!(ids(json!("tags=")), "README d/c");
    let page = client.call("concept_list", json!({"folder": "d", "limit": 1, "fields": ["rank"]}));
    assert_eq!(
        (&page["total"], &page["next_offset"], &page["concepts"][0]["fields"]),
        (&json!(2), &json!(1), &json!({"rank": 9}))
    );
    assert_eq!(client.refusal("concept_list", json!({"where": ["nonsense"]})), "invalid-arguments");
    assert_eq!(client.call("overview", json!({}))["types"], json!({"Decision": 2, "Note": 1}));
}

#[test]
fn the_graph_follows_links_and_path_fields() {
    let sandbox = crate::sandbox("-- x/c d.md --\n---\ntype: Note\nsources: [{resource: y/e.md}]\n---\n");
    sandbox.write("a.md", note("Alpha", "[b](/x/b.md#top) `[no](y/e.md)` [gone](gone.md)"));
    sandbox.write("x/b.md", note("B", "[c][c]\n\n[c]: c%20d.md"));
    sandbox.write("y/e.md", note("E", ""));
    sandbox.write("alone.md", note("Alone", ""));
    let mut client = Client::of(&sandbox);
    let near = client.call("graph", json!({"id": "x/b"}));
    assert_eq!(each(&near["neighbours"], "id"), ["a", "x/c d"]);
    assert_eq!(each(&near["neighbours"], "direction"), ["in", "out"]);
    assert_eq!(
        each(&client.call("graph", json!({"id": "a", "to": "y/e"}))["path"], "id"),
        ["a", "x/b", "x/c d", "y/e"]
    );
    assert_eq!(client.call("graph", json!({"id": "y/e", "to": "a", "direction": "out"}))["path"], json!([]));
    let context = each(&client.call("graph", json!({"query": "alpha"}))["context"], "id");
    assert_eq!(context, ["a", "x/b", "x/c d", "y/e"]);
}

#[test]
fn cartographers_layout_is_read_and_written() {
    let sandbox = base(
        "-- data/index.md --\n# Maps\n-- data/log.md --\n# Log\n\
         -- data/home/_map.md --\n---\ntype: Map\nconcept_types: [Entity]\nrequired_fields.*: [title]\n---\n\
         -- data/home/index.md --\n---\ntype: Index\n---\n* [[home/camera]]\n\
         -- data/home/camera.md --\n---\ntype: Entity\ntitle: Camera\nstatus: active\n---\n[[home/net#Ports]] [[services/login]]\n\
         -- data/home/net/index.md --\n---\ntype: Entity\ntitle: Network\n---\nMesh\n\
         -- services/login.md --\n---\ntype: Service\n---\n\
         -- skills/tidy/SKILL.md --\n---\nname: tidy\ndescription: Tidy up\n---\n",
    );
    sandbox.run("kb lint --strict").ok();
    let mut client = Client::of(&sandbox);
    assert_eq!(
        each(&client.call("concept_list", json!({}))["concepts"], "id"),
        ["home/camera", "home/net", "services/login"]
    );
    assert_eq!(client.call("concept_read", json!({"id": "home/net"}))["body"], "Mesh\n");
    assert_eq!(
        each(&client.call("graph", json!({"id": "home/camera"}))["neighbours"], "id"),
        ["home/net", "services/login"]
    );
    assert_eq!(client.call("artifact_read", json!({}))["paths"], json!(["skills/tidy/SKILL.md"]));
    let wrong = json!({"id": "home/x", "frontmatter": {"type": "Note"}});
    assert_eq!(client.refusal("concept_write", wrong), "type-not-allowed missing-field");
    client.change("concept_move", "home/net", json!({"to": "home/mesh"}));
    assert!(sandbox.read("data/home/camera.md").contains("[[home/mesh#Ports]]"));
    assert!(sandbox.read("data/log.md").contains("home/net to home/mesh"));
    sandbox.run("kb lint --strict").ok();
}

#[test]
fn the_tool_list_is_small_and_a_reader_gets_no_tool_that_writes() {
    let sandbox = crate::sandbox("-- a/x --\n-- b/x --\n");
    let tools = |arguments: &[&str]| {
        let mut client = Client::start(sandbox.command().args(["kb", "serve"]).args(arguments), json!({}));
        client.request("tools/list", json!({}))["result"]["tools"].take()
    };
    let all = tools(&["a", "b"]);
    assert_eq!(each(&all, "name").len(), 15);
    assert!(all.to_string().len() < 8000, "{}", all.to_string().len());
    let reading = tools(&["a", "--read-only"]);
    assert_eq!(each(&reading, "name").len(), 9);
    assert!(reading.as_array().unwrap().iter().all(|tool| tool["annotations"]["readOnlyHint"] == true));
}

#[test]
fn a_damaged_index_is_built_again() {
    let sandbox = crate::sandbox("");
    sandbox.write("a.md", note("A", "needle"));
    let before = sandbox.snapshot();
    sandbox.run("kb search needle").ok().says("needle");
    let files = std::fs::read_dir(sandbox.home().join(".cache/terret/kb")).unwrap().map(|entry| entry.unwrap().path());
    let index = files.into_iter().find(|path| path.extension().is_some_and(|found| found == "sqlite")).unwrap();
    for intact in [0, 4096] {
        let mut bytes = std::fs::read(&index).unwrap();
        bytes[intact..].fill(7);
        std::fs::write(&index, bytes).unwrap();
        sandbox.run("kb search needle").ok().says("needle");
    }
    assert_eq!(sandbox.snapshot(), before);
}
