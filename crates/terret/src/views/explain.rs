//! From an item to each client's file, from a generated file back to its source, and from code to what applies to it.

use std::collections::BTreeMap;

use serde::Serialize;
use terret_insight::tokens;
use terret_load::{LoadedText, When};
use terret_model::text::thousands;
use terret_model::{Delivery, Form, ItemId, Kind, RelPath, State, Trigger};

use super::{form_word, name_surfaces};
use crate::layout::Page;
use crate::sight::Sight;
use crate::style::{BAD, FAINT, GOOD, STRONG, WARN, paint};

/// One generated thing and where it comes from.
#[derive(Serialize)]
pub struct Origin {
    pub path: RelPath,
    pub key: Option<Vec<String>>,
    /// Absent for a setting that delivery as a whole needs.
    pub item: Option<ItemId>,
    pub source: Option<RelPath>,
    pub line: Option<usize>,
}

/// How one surface gets an instruction file or a rule that is meant for a code file.
#[derive(Serialize)]
pub struct Application<'a> {
    #[serde(flatten)]
    item: ItemId,
    client: &'a str,
    surface: &'a str,
    /// `always`, `folder`, `glob`, `offered` (the model decides) or `no`.
    how: &'static str,
    paths: Vec<&'a RelPath>,
}

pub fn deliveries<'a>(sight: &'a Sight, item: &ItemId) -> Vec<&'a Delivery> {
    sight.picture.deliveries.iter().filter(|it| it.kind == item.kind && it.name == item.name).collect()
}

pub fn item(page: &mut Page, sight: &Sight, item: &ItemId) {
    let source = sight.source_of(item).map(|(path, line)| place(sight, &path, line)).unwrap_or_default();
    page.gap();
    page.wrap("", &format!("{}  {}", paint(STRONG, item), paint(FAINT, source)));
    if let Some(Trigger::Globs(globs)) = sight.trigger_of(item) {
        page.wrap("for ", &globs.join(", "));
    }
    let (deliveries, mut groups) = (deliveries(sight, item), Vec::<(Vec<Vec<String>>, Vec<&str>)>::new());
    for target in &sight.targets {
        let own = |reading: &&LoadedText| reading.item == *item && reading.surface == target.id;
        let readings: Vec<&LoadedText> = sight.picture.texts.iter().filter(own).collect();
        let facts = facts(sight, deliveries.iter().copied().find(|it| it.surface == target.id), &readings);
        match groups.iter_mut().find(|(known, _)| *known == facts) {
            Some((_, surfaces)) => surfaces.push(&target.id),
            None => groups.push((facts, vec![&target.id])),
        }
    }
    for (facts, surfaces) in groups {
        page.heading(&name_surfaces(surfaces, &sight.targets));
        facts.iter().for_each(|row| page.wrap(&format!("  {}", crate::layout::pad(&row[0], 13)), &row[1]));
    }
}

/// What there is to say about one surface, as labels with their text.
fn facts(sight: &Sight, delivery: Option<&Delivery>, readings: &[&LoadedText]) -> Vec<Vec<String>> {
    let mut rows = Vec::new();
    let mut row = |label: String, text: String| rows.push(vec![label, text]);
    let faint = |label: &str| paint(FAINT, label);
    let list =
        |paths: &mut dyn Iterator<Item = &RelPath>| paths.map(|it| sight.shown(it)).collect::<Vec<_>>().join(", ");
    match delivery {
        None if !readings.is_empty() => row(paint(GOOD, "your own"), list(&mut readings.iter().map(|it| &it.path))),
        None if sight.managed.is_some() => row(faint("none"), "it is not meant for this client".into()),
        None => row(paint(WARN, "none"), "it is in no file that this client reads".into()),
        Some(delivery) => {
            let style =
                if delivery.arrives() { if delivery.form == Form::Fallback { WARN } else { GOOD } } else { BAD };
            let word = if delivery.state == State::Withheld { "withheld" } else { form_word(delivery.form) };
            let has_paths = !delivery.paths.is_empty();
            row(paint(style, word), if has_paths { list(&mut delivery.paths.iter()) } else { delivery.reason.into() });
            if has_paths && !delivery.reason.is_empty() && sight.managed.is_some() {
                row(faint("why"), delivery.reason.into());
            }
        }
    }
    if let Some(first) = readings.first() {
        let sum = |text: fn(&LoadedText) -> &str| thousands(readings.iter().map(|it| tokens::estimate(text(it))).sum());
        let (always, later) = (sum(|it| &it.always), sum(|it| &it.on_demand));
        let when = match &first.when {
            When::Always => format!("~{always} tokens in every request"),
            When::Below(folder) => format!("~{later} tokens for work below {folder}"),
            When::Globs(_) => format!("~{later} tokens once a matching file is touched"),
            When::OnDemand => format!("~{always} tokens in every request, ~{later} if the model picks it"),
            When::Manual => format!("~{later} tokens when you ask for it"),
        };
        row(faint("loads"), when);
    }
    let Some(delivery) = delivery else { return rows };
    delivery.guarantee.into_iter().for_each(|guarantee| row(faint("guarantee"), guarantee.to_string()));
    delivery.awaits.iter().for_each(|awaits| row(paint(WARN, "inactive"), awaits.cure.clone()));
    for problem in &delivery.problems {
        let accepted = if problem.accepted { faint(" (accepted)") } else { String::new() };
        row(paint(if problem.accepted { FAINT } else { WARN }, problem.kind), format!("{}{accepted}", problem.message));
        let hint = problem.hint.iter().filter(|_| !problem.accepted);
        hint.for_each(|hint| row(String::new(), faint(&format!("→ {hint}"))));
    }
    delivery.notes.iter().for_each(|note| row(faint("note"), note.clone()));
    rows
}

fn place(sight: &Sight, path: &RelPath, line: usize) -> String {
    if line > 1 { format!("{}:{line}", sight.shown(path)) } else { sight.shown(path) }
}

pub fn origins(page: &mut Page, sight: &Sight, path: &RelPath, origins: &[Origin]) {
    let reads = |it: &&Delivery| it.paths.iter().any(|own| own == path || origins.iter().any(|from| from.path == *own));
    let readers = name_surfaces(sight.picture.deliveries.iter().filter(reads).map(|it| &*it.surface), &sight.targets);
    let readers = if readers.is_empty() { readers } else { format!("read by {readers}") };
    page.wrap("", &format!("{}  {}", paint(STRONG, sight.shown(path)), paint(FAINT, readers)));
    let row = |origin: &Origin| {
        let from = match (&origin.item, &origin.source) {
            (Some(item), Some(source)) => {
                format!("{item}  {}", paint(FAINT, place(sight, source, origin.line.unwrap_or(1))))
            }
            (Some(item), None) => item.to_string(),
            (None, _) => paint(FAINT, "terret, so that the client loads what is delivered"),
        };
        vec![format!("  {}", origin.key.as_ref().map_or("comes".into(), |key| key.join("."))), format!("from {from}")]
    };
    let mut rows: Vec<Vec<String>> = origins.iter().map(row).collect();
    rows.dedup();
    if origins.iter().all(|origin| origin.key.is_none()) {
        rows.iter().for_each(|row| page.wrap("  ", &row[1]));
    } else {
        page.table("<<", &rows);
    }
}

/// Each instruction file and rule that is meant for the file or that some surface loads for it, in every surface.
pub fn applications<'a>(sight: &'a Sight, file: &RelPath) -> Vec<Application<'a>> {
    let mut by_item = BTreeMap::<&ItemId, Vec<&LoadedText>>::new();
    for reading in sight.picture.texts.iter().filter(|reading| reading.item.kind <= Kind::Rule) {
        by_item.entry(&reading.item).or_default().push(reading);
    }
    let mut found = Vec::new();
    for (item, readings) in by_item {
        let is_meant = match (sight.trigger_of(item), item.kind) {
            (Some(Trigger::Globs(globs)), _) => terret_load::glob_set(&globs).is_match(file.as_str()),
            (_, Kind::Instructions) => file.is_within(RelPath::of(&item.name).folder()),
            _ => false,
        };
        if !is_meant && !readings.iter().any(|reading| reading.applies_to(file)) {
            continue;
        }
        for target in &sight.targets {
            let mut own: Vec<&LoadedText> = readings.iter().copied().filter(|it| it.surface == target.id).collect();
            own.retain(|reading| reading.applies_to(file) || (is_meant && reading.when == When::OnDemand));
            let how = match own.first().map(|reading| &reading.when) {
                Some(When::Always) => "always",
                Some(When::Below(_)) => "folder",
                Some(When::Globs(_)) => "glob",
                Some(_) => "offered",
                None => "no",
            };
            let paths = own.iter().map(|reading| &reading.path).collect();
            found.push(Application { item: item.clone(), client: &target.client.id, surface: &target.id, how, paths });
        }
    }
    found
}

pub fn code_file(page: &mut Page, sight: &Sight, file: &RelPath, found: &[Application<'_>]) {
    page.wrap("", &format!("What applies to {}", paint(STRONG, sight.shown(file))));
    page.gap();
    let mut rows = Vec::new();
    for same in found.chunk_by(|a, b| a.item == b.item) {
        let mut name = super::label(&same[0].item, page.columns * 2 / 5);
        for (how, style, words) in [
            ("always", GOOD, "always"),
            ("folder", GOOD, "by its folder"),
            ("glob", GOOD, "by its globs"),
            ("offered", WARN, "if picked"),
            ("no", BAD, "not loaded"),
        ] {
            let surfaces: Vec<&str> = same.iter().filter(|it| it.how == how).map(|it| it.surface).collect();
            if !surfaces.is_empty() {
                rows.push(vec![
                    std::mem::take(&mut name),
                    paint(style, words),
                    name_surfaces(surfaces, &sight.targets),
                ]);
            }
        }
    }
    page.table("<<<", &rows);
    if rows.is_empty() {
        page.line("No instructions and no rules, in any client.");
    }
    let is_scoped =
        |it: &&LoadedText| matches!(it.when, When::Globs(_)) && found.iter().all(|other| other.item != it.item);
    let others: std::collections::BTreeSet<_> =
        sight.picture.texts.iter().filter(is_scoped).map(|it| &it.item).collect();
    if let Some(first) = others.first() {
        page.gap();
        let rules = terret_model::text::count(others.len(), "rule");
        page.aside(&format!("The globs of {rules} do not match; `terret explain {first}` shows them."));
    }
}
