//! The ledger's format, and ledgers that cannot be trusted.

use serde_json::json;
use terret_model::{Code, Ownership};

use super::*;

const LEDGER: &str = ".terret/ledger";

/// Later releases must go on reading this.
const VERSION_1: &str = r#"# What terret generated. In a merge conflict, run `terret sync`: it reads both sides.
version 1
n.md created
n.md block markdown 6b86b273ff34fce19d6b804eff5a3f57
rules folder
"rules/a b.md" file 6b86b273ff34fce19d6b804eff5a3f57 rule/a
s.json created
s.json parent json /list
s.json parent json /servers
s.json key json /servers/a~1b 6b86b273ff34fce19d6b804eff5a3f57
s.json element json /list 6b86b273ff34fce19d6b804eff5a3f57
"#;

fn sample() -> [Output; 4] {
    let (server, listed) = (key("s.json", "servers.a/b", json!(1)), element("s.json", "list", json!(1)));
    [file("rules/a b.md", "1"), block("n.md", "1\n"), server, listed]
}

#[test]
fn version_2_has_a_record_for_each_item_and_no_hash_of_content() {
    let project = Project::new("-- .terret/terret.toml --\n");
    project.sync(&sample()[..3]);
    let mut records =
        project.snapshot().into_keys().filter(|path| path.starts_with(".terret/records/") && !path.ends_with('/'));
    assert_eq!(project.read(&records.next().unwrap()), "n.md block markdown made=1\n");
    assert_eq!(records.next().unwrap(), ".terret/records/rule-a");
    assert_eq!(project.read(".terret/records/rule-a"), "\"rules/a b.md\" file rule/a made=1\n");
    assert_eq!(project.read(&records.next().unwrap()), "s.json key json /servers/a~1b made=3\n");
    assert!(project.read(LEDGER).contains("\nversion 2\nrelease "));
}

#[test]
fn homes_and_their_followers_outlast_clean() {
    let project = Project::new("-- .terret/terret.toml --\n-- equal --\n1\n");
    let (item, equal) = (ItemId::parse("rule/a").unwrap(), RelPath::of("equal"));
    let homes = BTreeMap::from([(item.clone(), RelPath::of("home"))]);
    project.sync_with(&[Output { follows: true, ..file("equal", "1\n") }], &Options { homes: Some(&homes), ..USUAL });
    project.clean();
    let ledger = project.ledger();
    assert_eq!((ledger.home(&item), ledger.followed(&equal)), (homes.get(&item), Some(&item)));
    assert!(!ledger.owns_file(&equal) && project.exists("equal"));
    project.sync_with(&[], &FORCE);
    assert!(!project.exists("equal"));
}

#[test]
fn version_1_is_read() {
    let project = Project::new("");
    project.sync(&sample());
    project.write(LEDGER, VERSION_1);
    let (ledger, shared) = (project.ledger(), RelPath::of("s.json"));
    assert!(ledger.owns_file(&RelPath::of("rules/a b.md")) && !ledger.owns_file(&shared) && ledger.created(&shared));
    assert!(ledger.owns_key(&shared, &["servers".into(), "a/b".into()]));
    assert!(ledger.owns_element(&shared, &["list".into()], &json!(1)));
    assert!(!ledger.owns_element(&shared, &["list".into()], &json!(2)));
    assert_eq!(project.sync(&sample()).len(), 1);
    project.clean();
    assert!(project.snapshot().is_empty());
}

// It needs file names that Windows forbids.
#[cfg(unix)]
#[test]
fn odd_names_survive() {
    let project = Project::new("");
    let names =
        ["a b", "t\tb", "q\"q", "n\nl", "#c", "<<<<<<< x", "=======", "version", "é\u{2028}", "b\\s", " e ", "~0"];
    let both = |name: &&str| {
        [Output { item: ItemId::parse(&format!("rule/{name}")), ..file(name, "1") }, key("s.json", name, json!(1))]
    };
    project.sync(&names.iter().flat_map(both).collect::<Vec<_>>());
    project.clean();
    assert!(project.snapshot().is_empty());
}

#[test]
fn both_sides_of_a_merge_conflict_count() {
    for side in ["ours", "theirs"] {
        let project = Project::new("");
        let ledger_of = |text: &str| {
            project.sync(&[file("a", text)]);
            project.read(LEDGER)
        };
        project.write(
            LEDGER,
            format!("<<<<<<< HEAD\n{}=======\n{}>>>>>>> other\n", ledger_of("ours"), ledger_of("theirs")),
        );
        project.write("a", side);
        project.sync(&[file("a", "merged")]);
        assert_eq!(project.read(LEDGER).lines().count(), 3);
    }
}

#[test]
fn a_newer_or_damaged_ledger_is_refused_with_its_line() {
    let hash = "0".repeat(32);
    let cases = [
        ("version 3\n".to_owned(), Code::NewerFormat, 1),
        ("a folder\n".to_owned(), Code::BadLedger, 1),
        ("version 1\na file short\n".to_owned(), Code::BadLedger, 2),
        ("version 1\n\"a folder\n".to_owned(), Code::BadLedger, 2),
    ];
    let escapes = ["../a", "/etc/a", ".git/config", "a/.GIT/b", "."];
    for (text, code, line) in
        escapes.map(|path| (format!("version 1\n{path} file {hash}\n"), Code::BadLedger, 2)).into_iter().chain(cases)
    {
        let project = Project::new("");
        project.write(LEDGER, &text);
        let failure = Ledger::read(&project.tree()).unwrap_err();
        assert_eq!((failure.0[0].code, failure.0[0].line), (code, Some(line)), "{text}");
    }
}

// It needs symbolic links.
#[cfg(unix)]
#[test]
fn a_ledger_cannot_reach_what_is_not_terrets() {
    let project = Project::new("-- out -> ../home --\n-- sub/.git/HEAD --\n-- full/mine --\n");
    for path in ["out/a", "sub/a"] {
        project.write(path, "1");
    }
    let (before, hash) = (project.snapshot(), crate::fingerprint::of_bytes(b"1"));
    project.write(
        LEDGER,
        format!("version 1\nout/a file {hash}\nsub/a file {hash}\nfull file {hash}\nfull folder\nout folder\n"),
    );
    project.sync_with(&[], &FORCE);
    assert_eq!((project.snapshot(), project.read("out/a")), (before, "1".into()));
}
