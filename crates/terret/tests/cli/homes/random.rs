//! For random native files and random clients, `init` costs no surface anything, whether it is chosen or only read.

use std::fmt::Write;

use fastrand::Rng;
use terret_clients::{Registry, Slot, Surface};
use terret_dialects::{SurfaceSlot, Vocabulary, file, render};
use terret_insight::effect::{Effect, surfaces};
use terret_model::{ItemId, Kind, RelPath};
use terret_source::Config;
use terret_tree::Tree;

use super::project::{SIX, changed};
use crate::sandbox;

const ROUNDS: u64 = 40;
const NAMES: [&str; 3] = ["alpha", "beta", "deep/gamma"];
const BODIES: [&str; 4] =
    ["Do the first thing.", "Do the other thing.", "Start with $ARGUMENTS.", "Read @docs/guide.md"];

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// A file as the slot's client would have it, or nothing if the slot cannot hold what was drawn.
fn document(rng: &mut Rng, registry: &Registry, target: &Surface, kind: Kind, slot: &Slot) -> Option<String> {
    let keys: &[&str] = match kind {
        Kind::Rule => &["", "globs: src/**", "description: About it\non_demand: true"],
        Kind::Agent => {
            &["description: Helps", "description: Helps\ntools: Read, Grep", "description: Plans\nmaxTurns: 3"]
        }
        Kind::Skill => &[
            "description: Does",
            "description: Does\nallowed-tools: Bash",
            "description: Does\ndisable-model-invocation: true",
        ],
        _ => &["", "description: Runs", "allowed-tools: Bash"],
    };
    let name = pick(rng, if kind == Kind::Skill { &NAMES[..2] } else { &NAMES });
    let text = format!("---\n{}\n---\n{} ({name})\n", pick(rng, keys), pick(rng, &BODIES));
    let source =
        terret_source::parse_document(registry, ItemId::new(kind, name), &RelPath::of("item.md"), &text).unwrap();
    let dialect = SurfaceSlot { target, slot, kind, vocabulary: &Vocabulary::default() };
    let native = render(&source, &source.trigger(), &dialect).filter(|_| slot.list.is_none())?;
    let ending = slot.suffixes.first().map_or("/SKILL.md", String::as_str);
    Some(format!(
        "-- {}/{}{ending} --\n{}",
        slot.path,
        native.place,
        file::render(slot, &native.front, &native.body, None)
    ))
}

fn instructions(rng: &mut Rng, targets: &[Surface]) -> String {
    let mut paths: Vec<&str> = targets.iter().flat_map(Surface::instruction_slots).map(|it| it.path.as_str()).collect();
    paths.sort_unstable();
    paths.dedup();
    paths.retain(|path| !paths_conflict(path) && rng.u8(..3) == 0);
    let mut archive = String::new();
    for path in &paths {
        let text = pick(rng, &["Use tabs.\n", "Use tabs.\n", "Use tabs.\nAnd test.\n", "Be brief.\n", "@AGENTS.md\n"]);
        if *path == "CLAUDE.md" && paths.contains(&"AGENTS.md") && rng.bool() {
            archive.push_str("-- CLAUDE.md -> AGENTS.md --\n");
        } else {
            let _ = write!(archive, "-- {path} --\n{text}");
        }
    }
    archive + pick(rng, &["", "", "-- src/CLAUDE.md --\nKeep it small.\n", "-- src/AGENTS.md --\nKeep it small.\n"])
}

/// Some clients read a file or a folder of this name.
fn paths_conflict(path: &str) -> bool {
    !path.contains('/') && path.starts_with('.') && path.ends_with("rules")
}

fn native_files(rng: &mut Rng, registry: &Registry, targets: &[Surface]) -> String {
    let mut archive = instructions(rng, targets) + "-- docs/guide.md --\nThe guide.\n";
    for _ in 0..rng.usize(1..10) {
        let (target, kind) = (&targets[rng.usize(..targets.len())], pick(rng, &terret_load::slot::DOCUMENT_KINDS));
        let slots: Vec<&Slot> = target.slots(kind).collect();
        if let Some(slot) = rng.choice(slots) {
            archive.extend(document(rng, registry, target, kind, slot));
        }
    }
    for settings in [
        "-- .mcp.json --\n{\"mcpServers\": {\"docs\": {\"command\": \"serve\", \"env\": {\"KEY\": \"${KEY}\"}}}}\n",
        "-- .cursor/mcp.json --\n{\"mcpServers\": {\"docs\": {\"url\": \"https://example.com/mcp\"}}}\n",
        "-- .claude/settings.json --\n{\"permissions\": {\"deny\": [\"Read(./.env)\"], \"allow\": [\"Bash(ls:*)\"]}}\n",
        "-- .cursorignore --\nsecrets/\n",
    ] {
        archive.push_str(if rng.u8(..4) == 0 { settings } else { "" });
    }
    archive
}

#[test]
fn init_harms_no_surface() {
    let registry = Registry::default();
    let (every, usual): (Vec<&str>, Vec<&str>) = (registry.ids().collect(), SIX.split(',').collect());
    let rounds = std::env::var("TERRET_TEST_ROUNDS").map_or(ROUNDS, |rounds| rounds.parse().unwrap());
    let (mut faults, mut with_unserved) = (Vec::new(), 0);
    for seed in 0..rounds {
        let rng = &mut Rng::with_seed(seed);
        let (count, among) = (rng.usize(1..=6), if seed % 4 == 0 { &every } else { &usual });
        let clients = rng.choose_multiple(among.iter().copied(), count);
        let archive = native_files(rng, &registry, &registry.targets(&clients).unwrap());
        let (before, after) = (sandbox(&archive), sandbox(&archive));
        // In every other round, only some of them are chosen. The others end up in `share_from`.
        let chosen = &clients[..if seed % 2 == 0 { rng.usize(1..=count) } else { count }];
        let run = after.run(&format!("init --yes --clients {}", chosen.join(",")));

        let [old, new] = [&before, &after].map(|project| Tree::new(project.root()));
        let read = Config::read(&new, &registry, None).unwrap_or_default().share_from;
        let in_use: Vec<&str> = chosen.iter().copied().chain(read.iter().map(String::as_str)).collect();
        let effect = Effect::between(&old, &new, &registry, &surfaces(&registry, &in_use).unwrap());
        with_unserved += usize::from(!read.is_empty());
        let mut found: Vec<String> = effect.harms().map(|(it, harm)| format!("{}: {harm:?}", it.surface)).collect();
        let may_change =
            |path: &String| !["skills/", "/agents/", "commands/", "prompts/"].iter().any(|it| path.contains(it));
        found.extend(changed(&before.snapshot(), &after).into_iter().filter(|path| !may_change(path)));
        found.extend([run, after.run("check")].into_iter().filter(|run| run.code != Some(0)).map(|run| run.stderr));
        faults.extend((!found.is_empty()).then(|| format!("seed {seed}, {chosen:?}: {found:#?}\n{archive}")));
    }
    assert!(faults.is_empty(), "{} faults\n{}", faults.len(), faults.join("\n"));
    assert!(with_unserved > 0, "no round had a `share_from`");
}
