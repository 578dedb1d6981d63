//! What an import found, and what became of each file.

use std::collections::BTreeMap;

use terret_import::{Fate, Report};
use terret_model::text::{count, some_of};
use terret_model::{Kind, RelPath};

use crate::outcome::Outcome;
use crate::style::{FAINT, STRONG, paint};

/// Up to this many places are named on a line.
const NAMED: usize = 4;

/// A line for each kind that was taken and for each reason to leave a file, and the `imported` and `files` fields.
pub fn imported(report: &Report, outcome: &mut Outcome) {
    outcome.set("imported", &report.items);
    outcome.set("files", report.files().collect::<Vec<_>>());
    let mut taken = Vec::new();
    for kind in Kind::ALL {
        let items: Vec<_> = report.items.iter().filter(|item| item.id.kind == kind).collect();
        let copies: Vec<&RelPath> = items.iter().flat_map(|item| &item.copies).collect();
        taken.extend(
            (!items.is_empty()).then(|| (count(items.len(), kind.noun()), format!("from {}", places(&copies)))),
        );
    }
    let mut reasons = BTreeMap::<(Fate, &str), Vec<&RelPath>>::new();
    for seen in report.files().filter(|seen| seen.fate != Fate::Taken) {
        reasons.entry((seen.fate, seen.reason.as_deref().unwrap_or_default())).or_default().push(&seen.path);
    }
    let of = |wanted: Fate| {
        let own = reasons.iter().filter(move |((fate, _), _)| *fate == wanted);
        own.map(|((_, reason), paths)| {
            (count(paths.len(), "file"), format!("{}: {}", places(paths), paint(FAINT, reason)))
        })
    };
    let sections = [
        ("Into the source", taken),
        ("Taken over", of(Fate::Generated).collect()),
        ("Left in place", of(Fate::Left).collect()),
    ];
    for (title, lines) in sections.iter().filter(|(_, lines)| !lines.is_empty()) {
        outcome.say(paint(STRONG, title));
        let width = lines.iter().map(|(what, _)| what.len()).max().unwrap_or(0);
        lines.iter().for_each(|(what, detail)| outcome.say(format!("  {what:width$}  {detail}")));
    }
    if sections.iter().any(|(_, lines)| !lines.is_empty()) {
        outcome.say("");
    }
}

/// The paths, with those that share a client's folder shown as that folder.
fn places(paths: &[&RelPath]) -> String {
    let mut groups = BTreeMap::<String, Vec<&RelPath>>::new();
    for path in paths {
        let siblings = paths.iter().filter(|other| other.folder() == path.folder()).take(NAMED).count();
        let depth =
            if path.parts().count() > 2 { 2 } else { usize::from(siblings == NAMED && !path.folder().is_root()) };
        let group = if depth > 0 {
            path.parts().take(depth).map(|part| format!("{part}/")).collect()
        } else {
            path.to_string()
        };
        groups.entry(group).or_default().push(path);
    }
    let shown = |(group, members): (&String, &Vec<&RelPath>)| {
        if members.iter().all(|member| *member == members[0]) { members[0].to_string() } else { group.clone() }
    };
    let mut names: Vec<String> = groups.iter().map(shown).collect();
    names.sort_by_key(|name| name.matches('/').count());
    some_of(&names, if names.len() > NAMED + 1 { NAMED } else { names.len() })
}
