//! What a command does to the packs.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use terret_apply::Action;
use terret_model::{ItemId, Result};
use terret_packs::{Files, Pack, Packs, Pin, short};
use terret_tree::{Difference, Node, Tree};

use crate::commands::diff::{coloured, unified};
use crate::context::Context;
use crate::outcome::Outcome;
use crate::style::{FAINT, STRONG, paint};
use crate::views::count_kinds;

/// The packs before a command.
pub struct Before {
    pins: BTreeMap<String, Pin>,
    /// Empty where their content is not known.
    packs: Packs,
}

impl Before {
    pub fn pinned(tree: &Tree) -> Result<Self> {
        Ok(Self { pins: super::site(tree).pins(tree)?, packs: Packs::default() })
    }

    /// With their content, if that can still be had: a pin that broke is a reason to update.
    pub fn read(context: &Context, tree: &Tree) -> Result<Self> {
        Ok(Self { packs: super::resolve(context, &mut tree.clone()).unwrap_or_default(), ..Self::pinned(tree)? })
    }

    /// A line for each pack that is new, changed, gone or among `named`, and the `packs` field.
    pub fn report(&self, after: &Packs, named: &[String], with_lines: bool) -> Outcome {
        let (mut outcome, mut entries) = (Outcome::default(), Vec::new());
        for pack in &after.all {
            let old = self.pins.get(&pack.name);
            let action = match old {
                None => Some(Action::Create),
                Some(old) => (old.hash != pack.pin.hash || old.commit != pack.pin.commit).then_some(Action::Update),
            };
            if action.is_some() || named.contains(&pack.name) {
                outcome.say(format!("{}  {}", paint(STRONG, &pack.name), headline(pack, old, action)));
            }
            let items = self.packs.get(&pack.name).map(|old| items(old, pack, with_lines, &mut outcome));
            let withheld: Vec<_> = pack.pending.iter().map(|pending| &pending.item.id).collect();
            entries.push(json!({
                "name": pack.name, "action": action, "source": pack.pin.source, "ref": pack.pin.reference,
                "commit": pack.pin.commit, "previous_commit": old.and_then(|old| old.commit.as_ref()),
                "needed_by": pack.needed_by, "items": items.unwrap_or_default(), "withheld": withheld,
            }));
        }
        for (name, pin) in self.pins.iter().filter(|(name, _)| after.get(name).is_none()) {
            outcome.say(format!("{}  no longer used", paint(STRONG, name)));
            entries.push(json!({ "name": name, "action": Action::Delete, "source": pin.source }));
        }
        outcome.set("packs", entries);
        outcome
    }
}

fn headline(pack: &Pack, old: Option<&Pin>, action: Option<Action>) -> String {
    let commit = pack.pin.commit.as_deref().map(short);
    let at = commit.map(|commit| format!(" at {commit}")).unwrap_or_default();
    match (action, old.and_then(|old| old.commit.as_deref()).map(short).zip(commit)) {
        (None, _) => format!("is up to date{at}"),
        (Some(Action::Update), Some((from, to))) if from != to => format!("{from} -> {to}"),
        _ => {
            let by = pack.needed_by.as_ref().map(|name| format!(", needed by {name}")).unwrap_or_default();
            format!("{}{at}{by}: {}", visible(&pack.pin.source), contents(pack))
        }
    }
}

fn contents(pack: &Pack) -> String {
    if pack.items.is_empty() {
        "no items of its own".to_owned()
    } else {
        count_kinds(pack.items.keys().map(|id| id.kind))
    }
}

/// Lists the items that differ.
fn items(old: &Pack, new: &Pack, with_lines: bool, outcome: &mut Outcome) -> Vec<Value> {
    let (ids, none): (BTreeSet<&ItemId>, _) = (old.items.keys().chain(new.items.keys()).collect(), Files::new());
    let mut changed = Vec::new();
    for id in ids {
        let [before, after] = [old, new].map(|pack| pack.items.get(id).map(|item| &item.files));
        let (action, word) = match (before, after) {
            _ if before == after => continue,
            (None, _) => (Action::Create, "new    "),
            (_, None) => (Action::Delete, "gone   "),
            _ => (Action::Update, "changed"),
        };
        let held = if new.pending.iter().any(|pending| pending.item.id == *id) { " (needs consent)" } else { "" };
        outcome.say(format!("  {} {}{held}", paint(FAINT, word), visible(&id.to_string())));
        if with_lines {
            show(&patch(before.unwrap_or(&none), after.unwrap_or(&none)), outcome);
        }
        changed.push(json!({ "kind": id.kind, "name": id.name, "action": action }));
    }
    changed
}

/// A unified diff of two sets of files.
pub fn patch(before: &Files, after: &Files) -> String {
    let paths: BTreeSet<_> =
        before.keys().chain(after.keys()).filter(|path| before.get(*path) != after.get(*path)).collect();
    let node = |files: &Files, path| files.get(path).cloned().map(Node::File);
    let difference =
        |path| Difference { before: node(before, path), after: node(after, path), path: Clone::clone(path) };
    paths.into_iter().map(|path| unified(&difference(path))).collect()
}

pub fn show(patch: &str, outcome: &mut Outcome) {
    patch.lines().for_each(|line| outcome.say(coloured(&visible(line))));
}

/// A pack's text, with everything spelt out that could hide or reorder it on a terminal.
pub fn visible(text: &str) -> String {
    let hides = |c: char| {
        (c.is_control() && c != '\t')
            || matches!(c, '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{e0000}'..='\u{e007f}')
    };
    text.chars().map(|c| if hides(c) { c.escape_unicode().to_string() } else { c.to_string() }).collect()
}
