//! From an item to each client's file, from a generated file back to its source, and from code to what applies to it.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::Serialize;
use terret_clients::Surface;
use terret_insight::tokens;
use terret_load::{LoadedText, When};
use terret_model::text::thousands;
use terret_model::{Delivery, Form, ItemId, Kind, RelPath, State, Trigger};
use terret_project::Inspection;
use terret_project::naming::name_surfaces;

use crate::layout::{Page, label, pad};
use crate::style::{BAD, FAINT, GOOD, STRONG, WARN, paint};

/// One generated thing and where it comes from.
#[derive(Serialize)]
pub struct Origin {
    #[serde(skip)]
    pub in_tree: RelPath,
    pub path: String,
    pub key: Option<Vec<String>>,
    /// Absent for a setting that delivery as a whole needs.
    pub item: Option<ItemId>,
    pub source: Option<RelPath>,
    pub line: Option<usize>,
}

/// How one surface gets an instruction file or a rule that is meant for a code file.
#[derive(Serialize)]
pub struct Application {
    #[serde(flatten)]
    item: ItemId,
    client: String,
    surface: String,
    /// `always`, `folder`, `glob`, `started` (only if the client is started in its folder), `offered` (the model decides) or `no`.
    how: &'static str,
    /// It is not loaded if the client was started in another package.
    stays_on_branch: bool,
    paths: Vec<String>,
}

pub fn item(page: &mut Page, inspection: &Inspection, item: &ItemId) {
    let source = inspection.source_of(item).map(|(path, line)| place(inspection, &path, line)).unwrap_or_default();
    page.gap();
    page.wrap("", &format!("{}  {}", paint(STRONG, item), paint(FAINT, source)));
    if inspection.home_of(item).is_some() {
        page.aside("That is its home: edit it there, and the next sync brings the other clients in step.");
    }
    if let Some(Trigger::Globs(globs)) = inspection.trigger_of(item) {
        page.wrap("for ", &globs.join(", "));
    }
    let (deliveries, mut groups) = (inspection.deliveries_of(item), Vec::<(Vec<Vec<String>>, Vec<&str>)>::new());
    for target in &inspection.targets {
        let mut texts = inspection.texts_of(item);
        texts.retain(|text| text.surface == target.id);
        let facts = facts(inspection, item, deliveries.iter().copied().find(|it| it.surface == target.id), &texts);
        match groups.iter_mut().find(|(known, _)| *known == facts) {
            Some((_, surfaces)) => surfaces.push(&target.id),
            None => groups.push((facts, vec![&target.id])),
        }
    }
    for (facts, surfaces) in groups {
        page.heading(&name_surfaces(surfaces, &inspection.targets));
        facts.iter().for_each(|row| page.wrap(&format!("  {}", pad(&row[0], 13)), &row[1]));
    }
}

/// What there is to say about one surface, as labels with their text.
fn facts(
    inspection: &Inspection,
    item: &ItemId,
    delivery: Option<&Delivery>,
    texts: &[&LoadedText],
) -> Vec<Vec<String>> {
    let mut rows = Vec::new();
    let mut row = |label: String, text: String| rows.push(vec![label, text]);
    let faint = |label: &str| paint(FAINT, label);
    let list = |paths: &mut dyn Iterator<Item = &RelPath>| {
        paths.map(|it| inspection.tree.shown(it)).collect::<Vec<_>>().join(", ")
    };
    match delivery {
        None if !texts.is_empty() => row(paint(GOOD, "your own"), list(&mut texts.iter().map(|it| &it.path))),
        None if inspection.managed.as_ref().is_some_and(|it| it.project.config.items.contains_key(item)) => {
            row(faint("none"), "`[items]` in terret.toml keeps it from this client".into());
        }
        None if inspection.managed.is_some() && inspection.source_of(item).is_some() => {
            row(faint("none"), "it is not meant for this client".into());
        }
        None => row(paint(WARN, "none"), "it is in no file that this client reads".into()),
        Some(delivery) => {
            let style =
                if delivery.arrives() { if delivery.form == Form::Fallback { WARN } else { GOOD } } else { BAD };
            let word = if delivery.state == State::Withheld { "withheld" } else { form_word(delivery.form) };
            let has_paths = !delivery.paths.is_empty();
            row(paint(style, word), if has_paths { list(&mut delivery.paths.iter()) } else { delivery.reason.into() });
            if has_paths && !delivery.reason.is_empty() && inspection.managed.is_some() {
                row(faint("why"), delivery.reason.into());
            }
        }
    }
    if let Some(first) = texts.first() {
        let sum = |text: fn(&LoadedText) -> &str| thousands(texts.iter().map(|it| tokens::estimate(text(it))).sum());
        let (always, later) = (sum(|it| &it.always), sum(|it| &it.on_demand));
        let when = match &first.when {
            When::Always => format!("~{always} tokens in every request"),
            When::Below(folder) if first.needs_start => format!("~{later} tokens if started in or below {folder}"),
            When::Below(_) | When::Globs(_) if !first.always.is_empty() => {
                format!("~{always} tokens in every request, ~{later} once a matching file is touched")
            }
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
        let hint = problem.hint.iter().filter(|_| !problem.accepted).cloned();
        let hint = hint.map(|hint| if inspection.tree.is_home() { hint.at_user_scope() } else { hint });
        hint.for_each(|hint| row(String::new(), faint(&format!("→ {hint}"))));
    }
    delivery.notes.iter().for_each(|note| row(faint("note"), note.clone()));
    rows
}

fn form_word(form: Form) -> &'static str {
    match form {
        Form::Native => "native",
        Form::Shared => "shared",
        Form::Fallback => "fallback",
        Form::None => "none",
    }
}

fn place(inspection: &Inspection, path: &RelPath, line: usize) -> String {
    if line > 1 { format!("{}:{line}", inspection.tree.shown(path)) } else { inspection.tree.shown(path) }
}

pub fn origins(page: &mut Page, inspection: &Inspection, path: &RelPath, origins: &[Origin]) {
    let files: HashSet<&RelPath> = origins.iter().map(|origin| &origin.in_tree).chain([path]).collect();
    let reads = |it: &&Delivery| it.paths.iter().any(|own| files.contains(own));
    let readers =
        name_surfaces(inspection.loaded.deliveries.iter().filter(reads).map(|it| &*it.surface), &inspection.targets);
    let readers = if readers.is_empty() { readers } else { format!("read by {readers}") };
    page.wrap("", &format!("{}  {}", paint(STRONG, inspection.tree.shown(path)), paint(FAINT, readers)));
    let row = |origin: &Origin| {
        let from = match (&origin.item, &origin.source) {
            (Some(item), Some(source)) => {
                format!("{item}  {}", paint(FAINT, place(inspection, source, origin.line.unwrap_or(1))))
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
pub fn applications(inspection: &Inspection, file: &RelPath) -> Vec<Application> {
    let mut by_item = BTreeMap::<&ItemId, Vec<&LoadedText>>::new();
    for text in inspection.loaded.texts.iter().filter(|text| text.item.kind <= Kind::Rule) {
        by_item.entry(&text.item).or_default().push(text);
    }
    let mut found = Vec::new();
    for (item, texts) in by_item {
        let is_meant = match (inspection.trigger_of(item), item.kind) {
            (Some(Trigger::Globs(globs)), _) => terret_hook::touch::is_in_scope(globs, file.as_str()),
            (_, Kind::Instructions) => file.is_within(RelPath::of(&item.name).folder()),
            _ => false,
        };
        if !is_meant && !texts.iter().any(|text| text.applies_to(file)) {
            continue;
        }
        for target in &inspection.targets {
            let mut own: Vec<&LoadedText> = texts.iter().copied().filter(|it| it.surface == target.id).collect();
            own.retain(|text| text.applies_to(file) || (is_meant && text.when == When::OnDemand));
            if own.is_empty() && !is_meant {
                continue;
            }
            let how = match own.first().map(|text| &text.when) {
                Some(When::Always) => "always",
                Some(_) if own[0].needs_start => "started",
                Some(When::Below(_)) => "folder",
                Some(When::Globs(_)) => "glob",
                Some(_) => "offered",
                None => "no",
            };
            let paths = own.iter().map(|text| inspection.tree.shown(&text.path)).collect();
            found.push(Application {
                item: item.clone(),
                client: target.client.id.clone(),
                surface: target.id.clone(),
                how,
                stays_on_branch: own.first().is_some_and(|text| stays_on_branch(inspection, target, text)),
                paths,
            });
        }
    }
    found
}

/// Whether a client that is started in another package misses this text, with no hook to make up for it.
fn stays_on_branch(inspection: &Inspection, target: &Surface, text: &LoadedText) -> bool {
    let mut deliveries = inspection.deliveries_of(&text.item);
    deliveries.retain(|it| it.surface == target.id && inspection.managed.is_some());
    match deliveries.first() {
        Some(delivery) => delivery.load.stays_on_branch,
        None => target.instruction_slots_at(false).any(|slot| {
            let is_its_file = |folder: &RelPath| folder.join(&slot.path) == text.path;
            slot.stays_on_branch && matches!(&text.when, When::Below(folder) if is_its_file(folder))
        }),
    }
}

pub fn code_file(page: &mut Page, inspection: &Inspection, file: &RelPath, found: &[Application]) {
    page.wrap("", &format!("What applies to {}", paint(STRONG, inspection.tree.shown(file))));
    page.gap();
    let mut rows = Vec::new();
    for same in found.chunk_by(|a, b| a.item == b.item) {
        let mut name = label(&inspection.tree, &same[0].item, page.columns * 2 / 5);
        for (how, style, words) in [
            ("always", GOOD, "always"),
            ("folder", GOOD, "by its folder"),
            ("glob", GOOD, "by its globs"),
            ("started", WARN, "if started there"),
            ("offered", WARN, "if picked"),
            ("no", BAD, "not loaded"),
        ] {
            let surfaces: Vec<&str> = same.iter().filter(|it| it.how == how).map(|it| it.surface.as_str()).collect();
            if !surfaces.is_empty() {
                rows.push(vec![
                    std::mem::take(&mut name),
                    paint(style, words),
                    name_surfaces(surfaces, &inspection.targets),
                ]);
            }
        }
    }
    page.table("<<<", &rows);
    if rows.is_empty() {
        page.line("No instructions and no rules, in any client.");
    }
    let confined: BTreeSet<&str> = found.iter().filter(|it| it.stays_on_branch).map(|it| it.surface.as_str()).collect();
    if !confined.is_empty() {
        page.gap();
        let surfaces = name_surfaces(confined, &inspection.targets);
        page.aside(&format!(
            "If started in another package, not all of these in: {surfaces}. Start at the root to work across packages."
        ));
    }
    let applied: HashSet<&ItemId> = found.iter().map(|it| &it.item).collect();
    let is_scoped = |it: &&LoadedText| {
        it.item.kind != Kind::Skill && matches!(it.when, When::Globs(_)) && !applied.contains(&it.item)
    };
    let others: BTreeSet<_> = inspection.loaded.texts.iter().filter(is_scoped).map(|it| &it.item).collect();
    if let Some(first) = others.first() {
        page.gap();
        let rules = terret_model::text::count(others.len(), "rule");
        let explain = inspection.tree.command(&format!("explain {first}"));
        page.aside(&format!("The globs of {rules} do not match; `{explain}` shows them."));
    }
}
