//! Text that a client puts before its model, and when.

use std::collections::HashMap;
use std::sync::Arc;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::Serialize;
use terret_model::{ItemId, RelPath};

use crate::tokens;

/// Shorter lines, such as headings and fences, recur by chance.
const TELLING_LINE: usize = 24;
/// Two texts that share less than this, and less than half, are no copies of each other.
const TELLING_TOKENS: usize = 150;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "when", content = "scope", rename_all = "kebab-case")]
pub enum When {
    Always,
    /// When the client works below this folder.
    Below(RelPath),
    Globs(Vec<String>),
    /// When the model picks it from a list.
    Picked,
    /// When the user asks for it.
    Asked,
}

/// One item as one surface loads it.
#[derive(Debug, Clone)]
pub struct Reading {
    pub item: ItemId,
    pub surface: String,
    pub path: RelPath,
    pub when: When,
    /// What every request carries: the text itself, or its entry in a list.
    pub always: Arc<str>,
    pub on_demand: Arc<str>,
}

impl Reading {
    /// `listing` is what stands for the text until it is loaded.
    pub fn new(item: ItemId, surface: &str, path: RelPath, when: When, listing: &str, text: Arc<str>) -> Self {
        let (always, on_demand) = match when {
            When::Always => (text, "".into()),
            When::Picked => (listing.into(), text),
            _ => ("".into(), text),
        };
        Self { item, surface: surface.to_owned(), path, when, always, on_demand }
    }

    /// Whether it is loaded, without anyone choosing it, when the client works on this file.
    pub fn applies_to(&self, file: &RelPath) -> bool {
        match &self.when {
            When::Always => true,
            When::Below(folder) => file.is_within(folder),
            When::Globs(globs) => glob_set(globs).is_match(file.as_str()),
            When::Picked | When::Asked => false,
        }
    }

    /// The text that is loaded without anyone choosing it.
    fn unasked(&self) -> &str {
        if matches!(self.when, When::Below(_) | When::Globs(_)) { &self.on_demand } else { &self.always }
    }
}

/// Globs as clients read them: one without a slash matches in any folder. An invalid one matches nothing.
pub fn glob_set(globs: &[String]) -> GlobSet {
    let mut set = GlobSetBuilder::new();
    for glob in globs {
        let rooted = glob.trim_start_matches("./").trim_matches('/');
        let anywhere = if glob.trim_end_matches('/').contains('/') { "" } else { "**/" };
        for form in [format!("{anywhere}{rooted}"), format!("{anywhere}{rooted}/**")] {
            if let Ok(glob) = GlobBuilder::new(&form).literal_separator(true).build() {
                set.add(glob);
            }
        }
    }
    set.build().unwrap_or_default()
}

/// Text that a surface gets although it has it already.
#[derive(Debug, Clone)]
pub struct Repeat<'a> {
    pub reading: &'a Reading,
    pub of: &'a Reading,
    pub tokens: usize,
}

/// The repeats among the loads of one surface.
pub fn repeats<'a>(readings: &[&'a Reading]) -> Vec<Repeat<'a>> {
    let mut ordered = readings.to_vec();
    ordered.sort_by_key(|reading| reading.when != When::Always);
    let (mut found, mut listed, mut seen) = (Vec::new(), HashMap::new(), HashMap::<&str, Vec<usize>>::new());
    for (at, reading) in ordered.iter().copied().enumerate() {
        if reading.when == When::Picked {
            let of = *listed.entry(&reading.item).or_insert(at);
            found.extend((of != at).then(|| Repeat {
                reading,
                of: ordered[of],
                tokens: tokens::estimate(&reading.always),
            }));
            continue;
        }
        let lines: Vec<&str> = reading.unasked().lines().map(str::trim).filter(|it| it.len() >= TELLING_LINE).collect();
        let together = |other: &&usize| ordered[**other].when == When::Always || ordered[**other].when == reading.when;
        let mut shared = std::collections::BTreeMap::<usize, usize>::new();
        for line in &lines {
            if let Some(other) = seen.get(line).and_then(|others| others.iter().find(together)) {
                *shared.entry(*other).or_default() += line.len();
            }
        }
        if let Some((of, _)) = shared.iter().max_by_key(|(_, bytes)| **bytes) {
            let (part, whole) = (shared.values().sum::<usize>(), lines.iter().map(|line| line.len()).sum::<usize>());
            let tokens = tokens::estimate(reading.unasked()) * part / whole;
            let copied = part * 2 > whole || tokens >= TELLING_TOKENS;
            found.extend(copied.then(|| Repeat { reading, of: ordered[*of], tokens }));
        }
        for line in lines {
            // Boilerplate that thousands of scoped rules share must not make this quadratic.
            let others = seen.entry(line).or_default();
            others.extend((others.len() < 8 && others.last() != Some(&at)).then_some(at));
        }
    }
    found
}
