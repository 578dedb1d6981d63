//! The pages that the inspecting commands print and the dashboard shows.

pub mod compare;
pub mod cost;
pub mod doctor;
pub mod explain;
pub mod status;
pub mod usage;

use std::collections::BTreeSet;

use terret_clients::Target;
use terret_model::{Form, ItemId, Kind, text};

use crate::layout::{Page, shorten};
use crate::style::{FAINT, STRONG, paint};

/// How many rows of a list are shown without `--all`.
const FEW: usize = 3;

/// Some surfaces by name: a client stands for all of its own, and `all` for every one.
pub fn name_surfaces<'a>(ids: impl IntoIterator<Item = &'a str>, targets: &[Target]) -> String {
    let ids: BTreeSet<&str> = ids.into_iter().collect();
    let has = |target: &Target| ids.contains(target.id.as_str());
    let clients = || targets.chunk_by(|a, b| a.client.id == b.client.id);
    let names = |wanted: bool| {
        let of = |surfaces: &'_ [Target]| match surfaces.iter().all(|target| has(target) == wanted) {
            true => vec![surfaces[0].client.id.clone()],
            false => surfaces.iter().filter(|target| has(target) == wanted).map(|target| target.id.clone()).collect(),
        };
        clients().flat_map(of).collect::<Vec<_>>()
    };
    match (names(true), names(false)) {
        (_, without) if without.is_empty() && clients().count() > 1 => "all".into(),
        (with, without) if without.len() + 2 < with.len() => format!("all but {}", without.join(", ")),
        (with, _) => with.join(", "),
    }
}

/// An item in little room: an instruction file is known by its path.
pub fn label(item: &ItemId, columns: usize) -> String {
    shorten(&if item.kind == Kind::Instructions { item.name.clone() } else { item.to_string() }, columns)
}

/// `2 skills, 1 subagent`.
pub fn count_kinds(kinds: impl IntoIterator<Item = Kind>) -> String {
    let mut kinds: Vec<Kind> = kinds.into_iter().collect();
    kinds.sort();
    kinds.chunk_by(Kind::eq).map(|same| text::count(same.len(), same[0].noun())).collect::<Vec<_>>().join(", ")
}

pub fn form_word(form: Form) -> &'static str {
    match form {
        Form::Native => "native",
        Form::Shared => "shared",
        Form::Fallback => "fallback",
        Form::None => "none",
    }
}

impl Page {
    pub fn heading(&mut self, title: &str) {
        self.gap();
        self.line(paint(STRONG, title));
    }

    pub fn aside(&mut self, text: &str) {
        self.wrap("", &paint(FAINT, text));
    }

    /// Says how many rows of `total` were left out, and how to see them.
    fn more(&mut self, shown: usize, total: usize) {
        if total > shown {
            self.line(paint(FAINT, format!("  … and {} more (--all)", total - shown)));
        }
    }
}
