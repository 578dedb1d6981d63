//! A knowledge base: its pages, the arguments of its tools, and what its server is sent.

use serde_json::{Value, json};
use terret_kb::server::{Tokens, messages};
use terret_kb::{Base, Bases, Writer};
use terret_model::{Code, Result};

use crate::input::parts;
use crate::project::{self, Folder, accepted};

/// Each is a concept, then the index beside it.
pub const PAGES: &[&str] = &[
    "---\ntype: Note\ntitle: \"A\"\ntags: [a, b]\ntimestamp: 2026-01-02T03:04:05Z\n---\n# A\n[b](/b.md#c) [[d|e]] \
     ![i](<a%20b.png>)\n\n[r]: ../x.md\n```\n[no](no.md)\n```\n¦# Index\n* [A](a.md) - text\n",
    "\u{feff}---\r\ntype: x\r\nsources:\r\n  - resource: ./a.md\r\n---\r\ntoken = ghp_0123456789\r\n[b](gone.md)\r\n¦---\nokf_version: \"0.1\"\n---\n",
];
pub const QUERIES: &[&str] =
    &["\"use tabs\" conf* c++ 日本語 pre-commit", "type=Note", "tags!=x", "at>2026-01-01", "## Why"];
pub const LINKING: &[&str] = &[
    "---\ntype: Note # kind\ntags: [a, b]\nsources:\n  - resource: ./b.md\n---\n[b](b.md#c \"t\") [[b|e]] [x](</b.md>) \
     [r] `[no](b.md)` [self](a.md)\n\n[r]: ./b.md\n",
];
/// Each is what stands before a credential, then what follows it.
pub const AROUND: &[&str] =
    &["Set é `KEY=¦` first.\n", "-----BEGIN PRIVATE KEY-----\nshort\n-----END\n\"¦\" AKIAEXAMPLE"];
pub const MESSAGES: &[&str] = &[
    r#"{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "search", "arguments": {"query": "a"}}}"#,
    r#"{"method": "tools/list", "params": {"cursor": "a"}, "jsonrpc": "2.0", "id": "b"}"#,
];
pub const TOKENS: &[&str] = &[
    "version = 1\n[tokens.ci]\nenv = \"A\"\nwrite = [\"*\"]\n[tokens.guest]\nread = []\n\
     sha256 = \"0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef\"\n",
    "version = 1\n[tokens]\n\"the build\" = { env = \"BUILD_TOKEN\" }\n",
];

fn call(base: &Base, tool: &str, arguments: Value) -> Result<Value> {
    let writer = Writer { author: Some("A <a@example.com>".into()), ..Writer::default() };
    base.call(tool, arguments.as_object().cloned().unwrap_or_default(), &writer)
}

fn open(folder: &Folder) -> Base {
    Base::open(&folder.root(), &folder.beside("cache")).expect("a base with damaged pages still opens")
}

/// Any page can be checked, and each finding names its file.
pub fn pages_are_linted(input: &str) -> bool {
    let base = Folder::of("");
    for (name, text) in ["a.md", "index.md"].into_iter().zip(parts::<2>(input)) {
        project::write(&base.root().join(name), text);
    }
    let findings = terret_kb::lint(&base.root()).expect("a base with damaged pages can still be checked");
    assert!(findings.iter().all(|finding| finding.file.is_some()));
    !findings.is_empty()
}

/// No text is syntax to the index: a page is found by its own words, and a filter or a heading is at worst refused.
pub fn queries_are_text(input: &str) -> bool {
    let folder = Folder::of("");
    project::write(&folder.root().join("a.md"), &format!("---\ntype: Note\ntags: [a]\n---\nneedle {input}\n"));
    let base = open(&folder);
    let found = call(&base, "search", json!({"query": format!("{input} needle")}));
    let found = found.unwrap_or_else(|failure| panic!("search: {failure}"));
    assert!(input.contains('"') || found["hits"][0]["id"] == "a", "{found}");
    for (tool, arguments) in
        [("concept_list", json!({"where": [input]})), ("concept_read", json!({"id": "a", "section": input}))]
    {
        let codes = call(&base, tool, arguments).err().into_iter().flat_map(|failure| failure.0).map(|it| it.code);
        codes.for_each(|code| assert!([Code::InvalidArguments, Code::NoSection].contains(&code), "{tool}: {code}"));
    }
    true
}

/// A patch changes its own field and no other, and a move breaks no link.
pub fn writes_touch_only_their_part(input: &str) -> bool {
    let folder = Folder::of("-- b.md --\n---\ntype: Note\n---\n# C\n");
    project::write(&folder.root().join("a.md"), input);
    terret_kb::init(&folder.root(), Some("Base"), None).expect("a new base");
    let base = open(&folder);
    let broken =
        || terret_kb::lint(&folder.root()).expect("findings").iter().filter(|it| it.code == Code::BrokenLink).count();
    let (Ok(before), were_broken) = (call(&base, "concept_read", json!({"id": "a"})), broken()) else {
        return false;
    };
    let patch = json!({"id": "a", "if_match": before["content_hash"], "frontmatter": {"owner": "x: #y"}});
    if call(&base, "concept_patch", patch).is_err() {
        return false;
    }
    let after = call(&base, "concept_read", json!({"id": "a"})).expect("the page that was written");
    assert_eq!((&after["frontmatter"]["owner"], &after["body"]), (&json!("x: #y"), &before["body"]));
    for (key, value) in before["frontmatter"].as_object().into_iter().flatten().filter(|(key, _)| *key != "owner") {
        assert_eq!(&after["frontmatter"][key], value, "{key}");
    }
    for (id, to) in [("b", "x y/(b)"), ("a", "z/a")] {
        let hash = call(&base, "concept_read", json!({"id": id})).expect("a page")["content_hash"].take();
        call(&base, "concept_move", json!({"id": id, "to": to, "if_match": hash})).expect("a move");
        assert!(broken() <= were_broken, "moving {id} broke a link");
    }
    true
}

/// Whatever stands around a credential, it is a finding, and neither a read nor a search gives it out.
pub fn credentials_are_withheld(input: &str) -> bool {
    let ([before, after], folder, value) = (parts(input), Folder::of(""), "a1".repeat(18));
    project::write(&folder.root().join("a.md"), &format!("---\ntype: Note\n---\nneedle {before} ghp_{value} {after}"));
    let findings = terret_kb::lint(&folder.root()).expect("findings");
    assert!(findings.iter().any(|finding| finding.code == Code::Secret), "{findings:?}");
    let base = open(&folder);
    let found = call(&base, "search", json!({"query": "needle"}));
    let read = call(&base, "concept_read", json!({"id": "a"}));
    let shown = format!("{findings:?} {found:?} {read:?}");
    assert!(!shown.contains(&value), "{shown}");
    read.is_ok()
}

/// A request is served or answered with its own id, and what is not JSON is not passed on.
pub fn requests_get_an_answer(input: &str) -> bool {
    let sent: Option<Value> = serde_json::from_str(input.strip_prefix('\u{feff}').unwrap_or(input)).ok();
    let (outcome, is_refused) = match messages::read(input.as_bytes()) {
        Ok(message) => (json!(message), false),
        Err(refusal) => (refusal.reply.unwrap_or_default(), true),
    };
    assert!(sent.is_some() || is_refused);
    let Some(sent) = sent.filter(|sent| sent["method"].is_string() && (sent["id"].is_string() || sent["id"].is_i64()))
    else {
        return false;
    };
    // Of two ids, either may count.
    assert!(outcome["id"] == sent["id"] || input.matches("\"id\"").count() > 1, "{outcome}");
    true
}

/// A refusal names the file, and never a token's value.
pub fn tokens_stay_secret(input: &str) -> bool {
    const VALUE: &str = "a-value-that-is-not-to-be-shown";
    let read = Tokens::parse("tokens.toml", input, &Bases::default(), |_| Some(VALUE.into()));
    assert!(read.as_ref().err().is_none_or(|failure| !failure.to_string().contains(VALUE)));
    accepted(read).is_some()
}
