//! Whole projects on their way through `sync`, `import`, `adopt` and `doctor`.
//!
//! In the samples, each `KEEP` with a number marks text that a person wrote.

use terret_apply::{Ledger, Options};
use terret_import::Adoption;
use terret_insight::doctor::{self, Input, Machine};
use terret_model::{Code, RelPath, SOURCE_DIR};
use terret_project::{Environment, Project, Transaction};
use terret_tree::Tree;

use crate::project::{self, Folder, REGISTRY, accepted, differing, texts};

const SOURCE: &str = include_str!("../samples/source.txt");
const POLICY: &str = include_str!("../samples/policy.txt");
pub const SOURCES: &[&str] = &[SOURCE, POLICY];
pub const NATIVE: &[&str] = &[
    include_str!("../samples/native-documents.txt"),
    include_str!("../samples/native-servers.txt"),
    include_str!("../samples/native-policy.txt"),
];
pub const TOOLS: &[&str] = &[
    include_str!("../samples/rulesync.txt"),
    include_str!("../samples/ruler.txt"),
    include_str!("../samples/apm.txt"),
    include_str!("../samples/agnostic-ai.txt"),
    include_str!("../samples/dotagents.txt"),
];
/// Each is a generated file, a text in it, and what a person puts in its place.
pub const EDITS: &[&str] = &[
    "AGENTS.md¦Always KEEP2.¦Always KEEP2, and more.\n\n## A heading\n\n- a list, with `code` and a [link](a.md)\n",
    ".claude/agents/critic.md¦description: Judges¦# why\ndescription: \"Judges: all\"\ncolor: red\nmaxTurns: 3",
    ".codex/agents/critic.toml¦Judge KEEP5.¦Judge KEEP5 well, with \\\"quotes\\\".\nThen stop, and say what you found.",
    ".gemini/commands/db/go.toml¦Go KEEP6¦Go KEEP6 to {{args}} after !{git status} and @{README.md}, then report",
    ".mcp.json¦\"command\": \"server\"¦\"command\": \"other\", \"timeout\": 5, \"cwd\": \"${HOME:-.}/a\", \"x\": [1]",
];

/// A second sync has nothing to do, and `clean` gives back every byte.
pub fn syncs_settle_and_reverse(input: &str) -> bool {
    let folder = Folder::of(input);
    let (mut tree, before) = (folder.tree(), texts(&folder.tree()));
    if !accepted(project::sync(&mut tree, &[])).is_some_and(|conflicts| conflicts.is_empty()) {
        return false;
    }
    assert_settled(&tree);
    let ledger = Ledger::read(&tree).expect("the ledger that was just written");
    terret_apply::clean(&mut tree, &ledger, &Options { force: true, ..Options::default() })
        .expect("what was just written can go");
    assert_eq!(differing(&before, &texts(&tree)), [], "left by clean");
    true
}

fn assert_settled(tree: &Tree) {
    let mut again = tree.clone();
    let conflicts = project::sync(&mut again, &[]).unwrap_or_else(|failure| panic!("second sync: {failure}"));
    assert!(conflicts.is_empty(), "second sync: {conflicts:?}");
    assert_eq!(differing(&texts(tree), &texts(&again)), [], "changed by a second sync");
}

/// Import writes a source that a sync accepts, and no marked text is gone after both.
pub fn imports_lose_nothing(input: &str) -> bool {
    let folder = Folder::of(input);
    let (mut tree, before) = (folder.tree(), texts(&folder.tree()));
    let options = terret_import::Options { fallback: vec!["claude".into()], ..Default::default() };
    let Some(report) = accepted(terret_import::stage(&mut tree, &REGISTRY, &options)) else { return false };
    if !report.unreadable.is_empty() {
        assert!(differing(&before, &texts(&tree)).iter().all(|path| !report.unreadable.contains(path)), "unreadable");
        report.unreadable.iter().for_each(|path| drop(tree.stage_removal(path)));
    }
    let conflicts = match project::sync(&mut tree, &[]) {
        Ok(conflicts) => conflicts,
        // A file of the user's lies in the way, which no import can help.
        Err(failure) if failure.0.iter().all(|error| error.code == Code::NotAFolder) => return false,
        Err(failure) => panic!("{} after import: {failure}", failure.0[0].code),
    };
    let after = texts(&tree);
    for (path, text) in before.iter().filter(|(path, _)| !report.unreadable.contains(path)) {
        for mark in text.match_indices("KEEP").filter_map(|(at, _)| text.get(at..at + 5)) {
            let is_kept = after.iter().any(|(_, text)| text.contains(mark));
            assert!(is_kept || !mark.ends_with(|it: char| it.is_ascii_digit()), "lost from {path}: {mark}");
        }
    }
    if conflicts.is_empty() {
        assert_settled(&tree);
    }
    !report.items.is_empty()
}

/// An edit that was adopted leaves a source that a sync accepts. Text that was not edited stays in it.
pub fn adopted_edits_sync(input: &str) -> bool {
    let [path, old, new] = crate::input::parts(input);
    let folder = Folder::of(SOURCE);
    let env = Environment { home: Some(folder.beside("home")), ..Environment::default() };
    let (transaction, tree) = Transaction::begin(&env, &folder.root(), "sync", false).expect("a new store");
    Project::plan(&env, tree).and_then(|project| project.sync(&transaction, false)).expect("a valid sample");
    let (mut tree, path) = (folder.tree(), RelPath::of(path));
    let Ok(Some(text)) = tree.read_text(&path) else { return false };
    let marks = |tree: &Tree| {
        let source: String = texts(tree).into_iter().filter(|it| it.0.is_within(SOURCE_DIR)).map(|it| it.1).collect();
        (2..=6).filter(|n| source.contains(&format!("KEEP{n}")) || old.contains(&format!("KEEP{n}"))).count()
    };
    tree.stage_text(&path, &text.replacen(old, new, 1)).expect("a file that is there");
    let Ok(Project { source, targets, mut ledger, plan, .. }) = project::plan(&tree, &[]) else { return false };
    let (source, outputs, chosen) = (&source, &plan.outputs, &|_: &RelPath| true);
    let history = &terret_project::history(&env, &tree);
    let adoption = Adoption { registry: &REGISTRY, targets: &targets, source, outputs, chosen, history };
    let Some(taken) = accepted(terret_import::adopt(&mut tree, &mut ledger, &adoption)) else { return false };
    ledger.stage(&mut tree).expect("a writable ledger");
    assert!(marks(&tree) == 5 || !old.contains(char::is_alphabetic), "text that was not edited is gone");
    if accepted(project::sync(&mut tree, &[])).is_some_and(|conflicts| conflicts.is_empty()) {
        assert_settled(&tree);
    }
    !taken.is_empty()
}

/// Each finding has a cure, and one that was repaired does not come back.
pub fn findings_have_cures(input: &str) -> bool {
    let folder = Folder::of(input);
    let targets = REGISTRY.targets(&["claude", "codex", "copilot", "cursor", "gemini", "opencode"]).expect("clients");
    let machine = &Machine { has_program: &|_| false, is_set: &|_| false, clients: &[], is_windows: false };
    let examine = |tree: &Tree| {
        doctor::examine(&Input {
            tree,
            registry: &REGISTRY,
            surfaces: &targets,
            bystanders: &[],
            source: None,
            machine,
        })
    };
    let mut tree = folder.tree();
    let findings = examine(&tree);
    for finding in &findings {
        assert!(finding.diagnostic.hint.is_some(), "no cure: {:?}", finding.diagnostic);
        finding.fix.iter().for_each(|fix| fix.stage(&mut tree).expect("a repair"));
    }
    if findings.iter().any(|finding| finding.fix.is_some()) {
        let made: Vec<_> = findings.iter().filter_map(|finding| finding.fix.as_ref()).collect();
        assert!(examine(&tree).iter().filter_map(|it| it.fix.as_ref()).all(|fix| !made.contains(&fix)), "not repaired");
    }
    !findings.is_empty()
}
