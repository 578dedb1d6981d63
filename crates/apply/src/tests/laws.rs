//! What holds for any series of plans.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use super::*;

const USER: &str = "-- d/mine --\nmine\n-- n.md --\n# Mine\r\n\r\ntext\r\n\
    -- u.jsonc --\n{\n  // mine\n  \"a\": {\"mine\": 1},\n  \"l\": [0,],\n}\n\
    -- u.toml --\n# mine\nl = [0]\n\n[a] # too\nmine = 1\n\
    -- u.yaml --\n# mine\na:\n  mine: 1\nl:\n  - 0\n";

fn any_output() -> impl Strategy<Value = Output> {
    let place = || select(&["a", "a/b", "a/b/c", "a/c", "d/a", "d/e/f", "g h"][..]);
    let structured = || select(&["u.jsonc", "u.toml", "u.yaml", "new.json", "a/new.toml", "d/e/new.yaml"][..]);
    let value = || select(vec![json!(1), json!("two\nlines"), json!({"x": [1, 2], "y": {"z": true}})]);
    let text = || select(&["one\n", "two\n"][..]);
    #[cfg(not(unix))]
    use super::file as link;
    let content = prop_oneof![
        3 => (place(), text()).prop_map(|(path, text)| file(path, text)),
        1 => (place(), select(&["nowhere", "."][..])).prop_map(|(path, target)| link(path, target)),
        1 => place().prop_map(|path| output(path, Content::Folder)),
        1 => (select(&["n.md", "a/b", "d/new.md"][..]), text()).prop_map(|(path, text)| block(path, text)),
        3 => (structured(), select(&["k", "a.k", "b.c", "b.c.d", "b.e"][..]), value()).prop_map(|(p, k, v)| key(p, k, v)),
        2 => (structured(), select(&["l", "a.l", "b.c"][..]), value()).prop_map(|(p, k, v)| element(p, k, v)),
    ];
    (content, prop::bool::weighted(0.2)).prop_map(|(output, personal)| Output { personal, ..output })
}

fn any_plans(most: usize) -> impl Strategy<Value = Vec<(Vec<Output>, bool)>> {
    prop::collection::vec((prop::collection::vec(any_output(), 0..7), prop::bool::weighted(0.3)), 1..=most)
}

/// The outputs without those that contradict an earlier one.
fn consistent(outputs: Vec<Output>) -> Vec<Output> {
    let (empty, mut kept) = (Project::new(""), Vec::new());
    for output in outputs {
        kept.push(output);
        if empty.plan(&kept, &FORCE).is_err() {
            kept.pop();
        }
    }
    kept
}

/// Syncs each plan, which also checks that a second run stages nothing. Gives the state before each change.
fn sync_all(project: &Project, plans: Vec<(Vec<Output>, bool)>) -> Vec<Snapshot> {
    let sync = |(outputs, git_ignore)| {
        let before = project.snapshot();
        let changes = project.sync_with(&consistent(outputs), &Options { git_ignore, ..Options::default() });
        (!changes.is_empty()).then_some(before)
    };
    plans.into_iter().filter_map(sync).collect()
}

fn seeded(cases: u32) -> Config {
    let cases = std::env::var("PROPTEST_CASES").ok().and_then(|more| more.parse().ok()).unwrap_or(cases);
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn clean_restores_every_byte(plans in any_plans(4)) {
        let project = Project::new(USER);
        let before = project.snapshot();
        sync_all(&project, plans);
        project.clean();
        prop_assert_eq!(project.snapshot(), before);
    }

    #[test]
    fn undo_restores_every_byte(plans in any_plans(4)) {
        let project = Project::new(USER);
        for before in sync_all(&project, plans).into_iter().rev() {
            project.undo();
            prop_assert_eq!(project.snapshot(), before);
        }
    }
}

proptest! {
    #![proptest_config(seeded(10))]

    #[test]
    fn a_fault_at_any_write_recovers(earlier in any_plans(1), plans in any_plans(1), crash: bool) {
        let project = Project::new(USER);
        sync_all(&project, earlier);
        let (before, outputs) = (project.snapshot(), consistent(plans[0].0.clone()));
        let (tree, _) = project.plan(&outputs, &Options::default()).unwrap();
        project.survives_every_fault(crash, |store| store.commit(&tree, "sync"));
        prop_assert_eq!(project.sync(&outputs), []);
        if project.snapshot() != before {
            project.survives_every_fault(crash, |store| store.undo(false, false).map(drop));
            prop_assert_eq!(project.snapshot(), before);
        }
    }
}
