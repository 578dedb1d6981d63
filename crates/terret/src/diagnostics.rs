//! Errors, warnings and notes as text: which are given in full, and which are only counted.

use std::collections::HashMap;

use terret_model::text::{count, some_of};
use terret_model::{Code, Diagnostic, Severity};

use crate::layout::{cut_short, fitted, width};
use crate::style::{BAD, FAINT, STRONG, WARN, paint};

/// With a line for the result and one for the counts, a run that changed nothing prints five.
const BRIEF_LINES: usize = 3;
/// Up to this many files with the same warning or note get one each.
const ALIKE: usize = 2;

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    All,
    /// Minor findings are counted, and those that differ only in their file are given as one.
    Decisions,
    /// So are the others, but for the first few.
    Brief,
}

/// `columns` is the terminal's width, and `status` the command that lists everything.
pub fn text(all: &[Diagnostic], detail: Detail, columns: Option<usize>, status: &str) -> String {
    let (mut counted, shown): (Vec<_>, Vec<_>) = all.iter().partition(|it| it.is_minor && detail != Detail::All);
    let merged = if detail == Detail::All { all.to_vec() } else { merged(&shown) };
    let mut shown: Vec<&Diagnostic> = merged.iter().collect();
    let mut text: String = shown.iter().map(|found| describe(found, columns)).collect();
    let is_cut = detail == Detail::Brief && text.lines().count() > BRIEF_LINES;
    if is_cut {
        counted.extend(shown.split_off(shown.len().min(BRIEF_LINES)));
        text = shown.iter().map(|found| headline(found, columns)).collect();
    }
    if is_cut || !counted.is_empty() {
        let line =
            format!("`{status}` has {}", if counted.is_empty() { "the details".into() } else { counts(&counted) });
        text += &fitted("", &paint(FAINT, columns.map_or(line.clone(), |columns| cut_short(&line, columns))), None);
    }
    text
}

/// Puts one in the place of many warnings or notes that say the same of several files.
fn merged(all: &[&Diagnostic]) -> Vec<Diagnostic> {
    let cause = |found: &Diagnostic| (found.message.clone(), found.hint.as_ref().map(ToString::to_string));
    let mut places = HashMap::<_, Vec<String>>::new();
    for found in all.iter().filter(|found| found.severity != Severity::Error) {
        let place = |file: &String| found.line.map_or(file.clone(), |line| format!("{file}:{line}"));
        places.entry(cause(found)).or_default().extend(found.file.as_ref().map(place));
    }
    places.retain(|_, places| places.len() > ALIKE);
    let one = |found: &&Diagnostic| match places.get_mut(&cause(found)).filter(|_| found.file.is_some()) {
        None => Some((*found).clone()),
        Some(places) if places.is_empty() => None,
        Some(places) => {
            Some(Diagnostic { file: Some(some_of(places.drain(..), ALIKE)), line: None, ..(*found).clone() })
        }
    };
    all.iter().filter_map(one).collect()
}

/// `2 more warnings, 1 minor warning, 1 pending approval`.
fn counts(all: &[&Diagnostic]) -> String {
    let noun = |found: &Diagnostic| match (found.severity, found.is_minor) {
        (Severity::Note, _) if found.code == Code::Inactive => "pending approval",
        (Severity::Note, _) => "note",
        (_, true) => "minor warning",
        (_, false) => "more warning",
    };
    let mut parts = Vec::new();
    for word in ["more warning", "minor warning", "pending approval", "note"] {
        match all.iter().filter(|found| noun(found) == word).count() {
            0 => {}
            number => parts.push(count(number, word)),
        }
    }
    parts.join(", ")
}

fn label(severity: Severity) -> String {
    match severity {
        Severity::Error => paint(BAD, "error"),
        Severity::Warning => paint(WARN, "warning"),
        Severity::Note => paint(STRONG, "note"),
    }
}

pub fn describe(found: &Diagnostic, columns: Option<usize>) -> String {
    let hint = found.hint.as_ref().map(|hint| fitted(&format!("  {} ", paint(FAINT, "hint:")), hint, columns));
    fitted(&format!("{}: ", label(found.severity)), &found.to_string(), columns) + &hint.unwrap_or_default()
}

/// One line, without the hint.
fn headline(found: &Diagnostic, columns: Option<usize>) -> String {
    let (lead, whole) = (format!("{}: ", label(found.severity)), found.to_string());
    let line = whole.lines().next().unwrap_or_default();
    fitted(&lead, &cut_short(line, columns.map_or(usize::MAX, |columns| columns.saturating_sub(width(&lead)))), None)
}
