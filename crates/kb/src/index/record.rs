//! What the index stores of one page.

use std::collections::{BTreeSet, HashMap};

use rusqlite::{Connection, params};
use serde_json::Value;

use super::language::Language;
use super::postings::{Changes, Posting};
use super::words::{self, Words};
use crate::layout::{INDEX, LOG, Layout};
use crate::page::{Page, items, scalar};
use crate::view::View;
use crate::{links, listing};

/// How many times a word counts in the title, and in the id, the tags and the description.
const TITLE_WEIGHT: u16 = 3;
const LABEL_WEIGHT: u16 = 2;
const LABELS: [&str; 3] = ["type", "tags", "aliases"];
const UNSEARCHED: [&str; 2] = ["generated", "verified"];
/// Stands between two fields in `texts`, so that no phrase runs from one into the next.
pub const BREAK: &str = "|";

/// The state of a page's file.
pub struct FileState {
    pub stamp: i64,
    pub hash: String,
}

pub fn remove(db: &Connection, row: u32, changes: &mut Changes) -> rusqlite::Result<()> {
    let words: String = db.prepare_cached("SELECT words FROM texts WHERE row = ?")?.query_row([row], |it| it.get(0))?;
    changes.remove(row, words.split_terminator(' '));
    for table in ["pages", "fields", "links", "texts"] {
        db.prepare_cached(&format!("DELETE FROM {table} WHERE row = ?"))?.execute([row])?;
    }
    Ok(())
}

pub fn insert(
    db: &Connection,
    layout: &Layout,
    page: &Page,
    state: &FileState,
    changes: &mut Changes,
) -> rusqlite::Result<()> {
    let (id, is_reserved) = (layout.id(page.file).unwrap_or_default(), layout.is_reserved(page.file));
    let is_listing = is_reserved && is_listing(page);
    let body = if is_reserved { written_by_people(layout, page) } else { page.readable_body().to_owned() };
    let is_searched = !is_listing || !body.trim().is_empty();
    let (title, description) = (page.title(), page.description());
    let fields = if is_searched { weighted_fields(id, page, &title, body) } else { Vec::new() };

    let words = || fields.iter().flat_map(|(words, _)| words.ordered.split_terminator(' '));
    let length = u16::try_from(words().count()).unwrap_or(u16::MAX);
    let said = page.text_field("lang").or(page.text_field("language")).and_then(|tag| Language::named(&tag));
    let language = said.unwrap_or_else(|| Language::of(words()));
    let row =
        db.prepare_cached("INSERT INTO pages VALUES(NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?.insert(params![
            page.file.as_str(),
            state.stamp,
            state.hash,
            links::name_key(page.file.name()),
            id,
            is_listing,
            page.kind().unwrap_or_default(),
            title,
            if is_searched { words::key(&title) } else { String::new() },
            description,
            page.text_field("status"),
            language.code(),
            length
        ])? as u32;
    let json = serde_json::to_string(&page.fields).unwrap_or_default();
    db.prepare_cached("INSERT INTO fields VALUES(?, ?)")?.execute(params![row, json])?;
    for reference in links::of(page).into_iter().map(|link| link.reference).collect::<BTreeSet<_>>() {
        let Some(key) = reference.key(layout, page.file) else { continue };
        let json = serde_json::to_string(&reference).unwrap_or_default();
        db.prepare_cached("INSERT INTO links VALUES(?, ?, ?)")?.execute(params![row, key, json])?;
    }

    let (mut text, mut counts) = (String::new(), HashMap::<&str, u16>::new());
    for (words, weight) in &fields {
        text.extend([&words.ordered, BREAK, " ", &words.parts, BREAK, " "]);
        for word in words.all() {
            let count = counts.entry(word).or_default();
            *count = count.saturating_add(*weight);
        }
    }
    counts.into_iter().for_each(|(word, count)| changes.add(word, language, Posting { row, count, length }));
    db.prepare_cached("INSERT INTO texts VALUES(?, ?)")?.execute(params![row, text]).map(drop)
}

/// Whether a file with a reserved name is what the format means by that name, and no page in its own right.
fn is_listing(page: &Page) -> bool {
    let has_day = |line: &str| line.strip_prefix("## ").and_then(|rest| rest.get(..10)).is_some_and(listing::is_day);
    let is_entry = |line: &str| line.trim().is_empty() || line.starts_with('#') || line.starts_with("* [");
    match page.file.name() {
        LOG if page.body().lines().any(has_day) => true,
        LOG | INDEX => page.body().lines().all(is_entry),
        _ => true,
    }
}

fn weighted_fields(id: &str, page: &Page, title: &str, mut body: String) -> Vec<(Words, u16)> {
    let labels = LABELS.iter().flat_map(|key| items(page.field(key))).filter_map(scalar);
    let labels = labels.fold(id.to_owned(), |all, label| all + " " + &label);
    let is_other = |key: &str| !["title", "description"].iter().chain(&LABELS).chain(&UNSEARCHED).any(|it| *it == key);
    page.fields.iter().filter(|(key, _)| is_other(key)).for_each(|(_, value)| add_strings(value, &mut body));
    let description = page.text_field("description").unwrap_or_default();
    let fields = [
        (title, TITLE_WEIGHT),
        (labels.as_str(), LABEL_WEIGHT),
        (description.as_str(), LABEL_WEIGHT),
        (body.as_str(), 1),
    ];
    fields.into_iter().map(|(text, weight)| (Words::of(text), weight)).collect()
}

/// An index or a log without the lines that only repeat other pages, which would come second in every search.
fn written_by_people(layout: &Layout, page: &Page) -> String {
    let repeats = |line: &str| {
        if page.file.name() == LOG {
            return line.starts_with("* **") || line.strip_prefix("## ").is_some_and(listing::is_day);
        }
        let Some(file) = listing::target(line).and_then(|path| page.file.folder().follow(&path)) else { return false };
        let text = || View::new(layout).text(&file).ok().flatten();
        (line.starts_with('*') && !line.contains(") "))
            || text().is_some_and(|text| listing::is_generated(line, &Page::parse(&file, &text)))
    };
    let lines: Vec<&str> = page.body().lines().filter(|line| !repeats(line.trim_end())).collect();
    let has_text = lines.iter().any(|line| !line.trim().is_empty() && !line.starts_with('#'));
    if has_text { lines.join("\n") } else { String::new() }
}

fn add_strings(value: &Value, all: &mut String) {
    match value {
        Value::String(text) => all.extend([" ", text]),
        Value::Array(items) => items.iter().for_each(|item| add_strings(item, all)),
        Value::Object(fields) => fields.values().for_each(|value| add_strings(value, all)),
        _ => {}
    }
}
