//! A loaded text as it is compared: without what terret or a move adds to it.

use std::borrow::Cow;
use std::collections::HashMap;

use terret_dialects::links::MDC;
use terret_dialects::{Credit, globs, prose};
use terret_load::documents::{FoundDocument, Verdict};
use terret_load::{Loaded, When};
use terret_model::text::code_list;
use terret_model::{BlockStyle, INSTRUCTIONS_FILE, ItemId, Kind, RelPath};

pub(super) type Line<'a> = Cow<'a, str>;

pub(super) struct Text<'a> {
    pub item: ItemId,
    /// The file in the surface's slot. It may import the one that holds the text.
    pub path: RelPath,
    /// Equal for all ways to say the same.
    pub when: When,
    pub body: &'a str,
    /// `None` for instructions, and for a rule in a block or behind a hook.
    pub document: Option<&'a FoundDocument>,
    /// It has been compared with its counterpart on the other side.
    pub is_paired: bool,
}

impl<'a> Text<'a> {
    /// Each rule in a block is a text of its own.
    pub fn all(loaded: &'a Loaded) -> Vec<Self> {
        let documents = loaded.documents.iter().filter(|it| it.verdict == Verdict::Loaded);
        let documents: HashMap<_, _> = documents.map(|it| ((&it.item, &it.path), it)).collect();
        let mut texts = Vec::new();
        for text in loaded.texts.iter().chain(&loaded.added_at_start) {
            let body: &str = if text.when == When::Always { &text.always } else { &text.on_demand };
            let document = documents.get(&(&text.item, &text.path)).copied();
            let parts = if text.item.kind == Kind::Instructions {
                parts(&text.item, body)
            } else {
                vec![(text.item.clone(), body)]
            };
            for (item, body) in parts {
                texts.push(Self {
                    item,
                    path: text.path.clone(),
                    when: plain(&text.when),
                    body,
                    document,
                    is_paired: false,
                });
            }
        }
        texts
    }

    /// Whether its lines count and its name does not.
    pub fn is_prose(&self) -> bool {
        matches!(self.item.kind, Kind::Instructions | Kind::Rule)
    }

    pub fn lines(&self) -> Vec<Line<'a>> {
        lines(self.body)
    }
}

/// An instruction file in stretches: the user's own, and the rules in terret's block.
fn parts<'a>(file: &ItemId, text: &'a str) -> Vec<(ItemId, &'a str)> {
    let (_, end) = terret_edit::block::markers(BlockStyle::Markdown);
    let (mut parts, mut item, mut start, mut at) = (Vec::new(), file.clone(), 0, 0);
    for line in text.split_inclusive('\n') {
        let next = match Credit::of_rule(line) {
            Some(credit) => Some(item_of(&RelPath::of(&credit.source))),
            None => (line.trim() == end).then(|| file.clone()),
        };
        if let Some(next) = next {
            parts.push((std::mem::replace(&mut item, next), &text[start..at]));
            start = at + line.len();
        }
        at += line.len();
    }
    parts.push((item, &text[start..]));
    parts
}

fn item_of(source: &RelPath) -> ItemId {
    if source.name() == INSTRUCTIONS_FILE || source.name().starts_with('.') {
        return ItemId::new(Kind::Instructions, source.as_str());
    }
    ItemId::new(Kind::Rule, source.name().split('.').next().unwrap_or_default())
}

/// The lines that say something. A link is the same from any folder, and an import counts by what it brings.
pub(super) fn lines(text: &str) -> Vec<Line<'_>> {
    let (begin, end) = terret_edit::block::markers(BlockStyle::Markdown);
    let mut found = Vec::new();
    for line in text.lines().map(str::trim) {
        let is_import = line.strip_prefix('@').is_some_and(prose::is_file_name) && !line.contains(' ');
        if line.is_empty() || line == begin || line == end || is_import || Credit::of_comment(line).is_some() {
            continue;
        }
        let has_path = line.contains("](") || line.contains('@');
        found.push(if has_path { without_folders(line).into() } else { line.into() });
    }
    found
}

/// The line with only the file's name left of each link and import.
fn without_folders(line: &str) -> String {
    let mut plain = String::new();
    for word in line.replace(MDC, "").split_inclusive([' ', ')']) {
        let start = word.find("](").map(|at| at + 2).or(word.starts_with('@').then_some(1));
        match start.zip(word.rfind('/')).filter(|(start, slash)| start <= slash && !word.contains("://")) {
            Some((start, slash)) => plain.extend([&word[..start], &word[slash + 1..]]),
            None => plain.push_str(word),
        }
    }
    plain
}

fn plain(when: &When) -> When {
    match when {
        When::Below(folder) => When::Globs(vec![format!("{folder}/**")]),
        When::Globs(patterns) => {
            let mut patterns: Vec<String> = patterns.iter().flat_map(|glob| globs::expand_braces(glob)).collect();
            patterns.sort();
            patterns.dedup();
            When::Globs(patterns)
        }
        other => other.clone(),
    }
}

pub(super) fn describe(when: &When) -> String {
    match when {
        When::Always => "always".to_owned(),
        When::Below(folder) => format!("on touch of `{folder}/**`"),
        When::Globs(patterns) => format!("on touch of {}", code_list(patterns)),
        When::OnDemand => "on demand".to_owned(),
        When::Manual => "manually".to_owned(),
    }
}

pub(super) fn retriggered(before: &When, after: &When) -> String {
    format!("loaded {}, no longer {}", describe(after), describe(before))
}

/// How many lines one text has that the other lacks, in words.
pub(super) fn edited(added: usize, removed: usize) -> String {
    let count = |number| terret_model::text::count(number, "line");
    match (added, removed) {
        (0, 0) => "its lines are in another order".to_owned(),
        (_, 0) => format!("{} added", count(added)),
        (0, _) => format!("{} removed", count(removed)),
        _ => format!("{} added, {removed} removed", count(added)),
    }
}
