//! Importing terret's own output, with its source and ledger gone, gives that source again.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config as Runs, RngSeed, TestRunner};
use serde_json::json;
use terret_apply::Ledger;
use terret_clients::Registry;
use terret_import::Options;
use terret_model::{CONFIG_FILE, Form, ItemId, RelPath, SOURCE_DIR};
use terret_source::{Config, Items};
use terret_tree::{Entry, Tree};

static REGISTRY: LazyLock<Registry> = LazyLock::new(Registry::default);

type Files = Vec<(String, String)>;

fn text(lines: &'static [&'static str]) -> impl Strategy<Value = String> {
    prop::collection::vec(select(lines), 1..4).prop_map(|lines| lines.join("\n") + "\n")
}

fn any_source() -> impl Strategy<Value = Files> {
    const PROSE: &[&str] = &[
        "# Title",
        "Plain: text, \"quoted\" and 'not'.",
        "```sh\necho \\ ''' \"\"\"\n```",
        "- ünï 日本語",
        "a\n\n---\n\nb",
    ];
    const PROMPTS: &[&str] =
        &["Do it to $ARGUMENTS.", "First $0, then $1.", "Look at !`git status` first.", "It costs $1.50."];
    let about = || select(&["Use it.", "Scope: billing #1.", "\"Quoted\" [text]."][..]).prop_map(|text| json!(text));
    let globs = select(vec![json!(["*.rs"]), json!(["src/**/*.ts", "**/*.css"])]);
    let tools = select(&["", "tools: [Read, Grep, Glob]\n"][..]);
    let server = select(vec![
        json!({"command": "run"}),
        json!({"command": "npx", "args": ["-y", "a b"], "env": {"LEVEL": "debug"}}),
        json!({"type": "http", "url": "https://example.com/mcp", "headers": {"X-Team": "core"}}),
    ]);
    let rules = (text(PROSE), text(PROSE), about(), globs, text(PROSE));
    let others = (about(), any::<bool>(), text(PROSE), tools, select(&["go", "db/go"][..]), text(PROMPTS), server);
    (rules, others).prop_map(
        |((root, always, about, globs, scoped), (what, manual, body, tools, command, prompt, server))| {
            let manual = if manual { "disable-model-invocation: true\n" } else { "" };
            let files = [
                ("AGENTS.md".to_owned(), format!("Root.\n{root}")),
                (".terret/rules/always.md".into(), format!("Always.\n{always}")),
                (
                    ".terret/rules/scoped.md".into(),
                    format!("---\ndescription: {about}\nglobs: {globs}\n---\nScoped.\n{scoped}"),
                ),
                (
                    ".terret/rules/asked.md".into(),
                    format!("---\ndescription: {about}\non_demand: true\n---\nAsked.\n{scoped}"),
                ),
                (
                    ".terret/skills/ship/SKILL.md".into(),
                    format!("---\nname: ship\ndescription: {what}\n{manual}---\n{body}"),
                ),
                (".terret/skills/ship/notes/a.txt".into(), body.clone()),
                (
                    ".terret/agents/critic.md".into(),
                    format!("---\nname: critic\ndescription: {what}\n{tools}---\nCritic.\n{body}"),
                ),
                (format!(".terret/commands/{command}.md"), format!("---\ndescription: {what}\n---\n{prompt}")),
                (".terret/mcp.json".into(), json!({"mcpServers": {"docs": server}}).to_string()),
            ];
            files.to_vec()
        },
    )
}

/// Stages a sync, and gives the source's items with the ids of those that arrived whole.
fn sync(tree: &mut Tree) -> (Items, BTreeMap<ItemId, bool>) {
    let (config, ledger) = (Config::read(tree, &REGISTRY, None).unwrap(), Ledger::read(tree).unwrap());
    let source = terret_source::load(tree, &config, &REGISTRY, &[]).unwrap();
    let targets = REGISTRY.targets(&config.clients).unwrap();
    let input = terret_plan::Input {
        tree,
        ledger: &ledger,
        config: &config,
        source: &source,
        targets: &targets,
        personal_targets: &[],
    };
    let plan = terret_policy::Policy::default().plan(input).unwrap();
    assert_eq!(terret_apply::reconcile(tree, &ledger, &plan.outputs, &Default::default()).unwrap(), []);
    let mut arrived = BTreeMap::new();
    for delivery in plan.deliveries.iter().filter(|delivery| delivery.form != Form::None) {
        *arrived.entry(delivery.item()).or_default() |= delivery.problems.is_empty();
    }
    (source.shared, arrived)
}

fn output(tree: &Tree) -> BTreeMap<RelPath, String> {
    let files = tree
        .walk(&RelPath::root())
        .unwrap()
        .into_iter()
        .filter(|(path, entry)| *entry == Entry::File && !path.is_within(SOURCE_DIR));
    files.map(|(path, _)| (path.clone(), tree.read_text(&path).unwrap().unwrap())).collect()
}

/// What an item says, whatever its spelling. A form without keys has no place for a description.
fn meaning(items: &Items, id: &ItemId, whole: bool, described: bool) -> String {
    if let Some(server) = items.servers.iter().find(|server| server.meta.id == *id) {
        return format!(
            "{:?}",
            (server.transport, &server.target, &server.args, &server.values, &server.other, &server.native)
        );
    }
    let Some(item) = items.documents.iter().find(|item| item.meta.id == *id) else { return "absent".into() };
    let keys = whole.then(|| (item.trigger(), item.is_manual(), item.front.list("tools"), &item.native, &item.files));
    format!("{:?}", (item.body.trim(), keys, described.then(|| item.description())))
}

fn round_trip(clients: &[&str], files: &Files) -> Result<(), TestCaseError> {
    let folder = tempfile::tempdir().unwrap();
    let mut tree = Tree::new(folder.path());
    tree.stage_text(&RelPath::of(CONFIG_FILE), &format!("clients = {}\n", json!(clients))).unwrap();
    files.iter().for_each(|(path, text)| tree.stage_text(&RelPath::of(path), text).unwrap());
    let (source, arrived) = sync(&mut tree);
    let first = output(&tree);
    tree.stage_removal(&RelPath::of(SOURCE_DIR)).unwrap();
    let options = Options { clients: clients.iter().map(|id| (*id).to_owned()).collect(), ..Options::default() };
    terret_import::stage(&mut tree, &REGISTRY, &options).unwrap();
    let (mut again, _) = sync(&mut tree);
    // A format that has neither subfolders nor comments keeps only the flat name.
    for item in &mut again.documents {
        let flat = |own: &&terret_model::Document| own.kind() == item.kind() && own.flat_name() == item.name();
        let has_comment = first.values().any(|text| text.contains("from .terret/commands/"));
        if let Some(own) = source.documents.iter().find(flat).filter(|_| !has_comment) {
            item.meta.id = own.meta.id.clone();
        }
    }
    for id in source.metas().map(|meta| &meta.id).filter(|id| arrived.contains_key(id)) {
        let described =
            again.documents.iter().any(|item| item.meta.id == *id && item.front.text("description").is_some());
        prop_assert_eq!(
            meaning(&again, id, arrived[id], described),
            meaning(&source, id, arrived[id], described),
            "{}",
            id
        );
    }
    prop_assert_eq!(
        again.metas().filter(|meta| !arrived.contains_key(&meta.id)).collect::<Vec<_>>(),
        Vec::<&terret_model::Meta>::new()
    );
    let second = output(&tree);
    for path in first.keys().chain(second.keys()) {
        prop_assert_eq!(second.get(path), first.get(path), "{}", path);
    }
    Ok(())
}

#[test]
fn every_dialect_reads_back_what_it_wrote() {
    let cases = std::env::var("PROPTEST_CASES").ok().and_then(|more| more.parse().ok()).unwrap_or(6);
    let six = vec!["claude", "codex", "copilot", "cursor", "gemini", "opencode"];
    let mut failures = Vec::new();
    for clients in REGISTRY.ids().map(|id| vec![id]).chain([six]) {
        let runs = Runs {
            cases,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            max_shrink_iters: 0,
            ..Runs::default()
        };
        let outcome = TestRunner::new(runs).run(&any_source(), |files| round_trip(&clients, &files));
        failures.extend(
            outcome
                .err()
                .map(|error| format!("{clients:?}: {}", error.to_string().split("minimal failing").next().unwrap())),
        );
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
