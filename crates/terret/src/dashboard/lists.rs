//! The two lists that only the dashboard has, and what opens from an item.

use std::collections::{HashMap, HashSet};

use terret_model::{Delivery, Form, ItemId, Result, SKILL_FILE, State};

use super::Pane;
use crate::commands::diff;
use crate::layout::{Page, pad};
use crate::sight::Sight;
use crate::style::{BAD, FAINT, GOOD, WARN, paint};
use crate::views::{explain, label};

const LEGEND: &str = "  + has it   ~ as another kind   * inactive   ! problem   x lacks it";

#[derive(Clone)]
pub enum Entry {
    Item(ItemId),
    /// With whether the project serves it.
    Client(String, bool),
}

impl Entry {
    /// Whether both stand for one thing, whatever its state.
    pub fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Item(a), Self::Item(b)) => a == b,
            (Self::Client(a, _), Self::Client(b, _)) => a == b,
            _ => false,
        }
    }
}

/// Items by clients, with a mark for each surface.
pub fn items(sight: &Sight, columns: usize) -> Pane {
    let (items, mut page) = (sight.picture.items(), Page::new(columns));
    let clients: Vec<_> = sight.targets.chunk_by(|a, b| a.client.id == b.client.id).collect();
    let longest = items.iter().map(|item| label(item, columns).chars().count()).max().unwrap_or_default();
    let room = longest.min(columns * 3 / 8);
    let narrow = ((columns - room - 4) / clients.len().max(1)).max(4) - 1;
    let total: usize = clients.iter().map(|surfaces| surfaces[0].client.id.len() + 1).sum();
    let title =
        |id: &str| id.chars().take(if room + 4 + total <= columns { usize::MAX } else { narrow }).collect::<String>();
    let deliveries: HashMap<_, _> = sight.picture.deliveries.iter().map(|it| ((it.item(), &*it.surface), it)).collect();
    let read: HashSet<_> = sight.picture.texts.iter().map(|it| (&it.item, &*it.surface)).collect();
    let header = clients.iter().map(|surfaces| paint(FAINT, title(&surfaces[0].client.id)));
    let mut rows = vec![[String::new()].into_iter().chain(header).collect::<Vec<_>>()];
    for item in &items {
        let mark = |surface: &str| match deliveries.get(&(item.clone(), surface)) {
            Some(delivery) => mark(delivery),
            None if read.contains(&(item, surface)) => paint(GOOD, "+"),
            None => paint(FAINT, "·"),
        };
        let cells = clients.iter().map(|surfaces| surfaces.iter().map(|target| mark(&target.id)).collect());
        rows.push([pad(&label(item, room), room + 1)].into_iter().chain(cells).collect());
    }
    page.tight_table(&"<".repeat(clients.len() + 2), &rows);
    let head = vec![format!("  {}", page.lines.remove(0))];
    let entries = items.into_iter().map(Entry::Item).collect();
    Pane { head, foot: vec![paint(FAINT, LEGEND)], entries, ..Pane::of(page) }
}

fn mark(delivery: &Delivery) -> String {
    match () {
        () if !delivery.arrives() => paint(BAD, "x"),
        () if delivery.problems.iter().any(|problem| !problem.accepted) => paint(WARN, "!"),
        () if delivery.state == State::Inactive => "*".into(),
        () if delivery.form == Form::Fallback => paint(GOOD, "~"),
        () => paint(GOOD, "+"),
    }
}

/// Every known client: first those that are served, then those that were detected.
pub fn clients(sight: &Sight, columns: usize) -> Result<Pane> {
    let (registry, mut rows, mut page) = (terret_source::registry(&sight.tree)?, Vec::new(), Page::new(columns));
    let detected = terret_import::detect(&sight.tree, &registry)?;
    for id in registry.ids() {
        let client = registry.client(id)?;
        let served = sight.managed.is_some() && sight.targets.iter().any(|target| target.client.id == id);
        let signs = [
            (sight.is_installed(&client), "on this machine"),
            (detected.iter().any(|other| other == id), "has files here"),
        ];
        let signs: Vec<&str> = signs.into_iter().filter(|(holds, _)| *holds).map(|(_, sign)| sign).collect();
        let tick = if served { paint(GOOD, "[x]") } else { "[ ]".into() };
        let cells = vec![tick, id.to_owned(), client.name.clone(), paint(FAINT, signs.join(", ")), String::new()];
        rows.push(((!served, signs.is_empty()), Entry::Client(id.to_owned(), served), cells));
    }
    rows.sort_by_key(|(rank, ..)| *rank);
    let (entries, table): (_, Vec<_>) = rows.into_iter().map(|(_, entry, cells)| (entry, cells)).unzip();
    page.table("<<<<<", &table);
    Ok(Pane { entries, ..Pane::of(page) })
}

/// What a sync would change for the item, then how each client gets it.
pub fn explanation(sight: &Sight, item: &ItemId, columns: usize) -> Pane {
    let mut page = Page::new(columns);
    explain::item(&mut page, sight, item);
    let paths: Vec<_> = explain::deliveries(sight, item).into_iter().flat_map(|delivery| &delivery.paths).collect();
    let mut differences =
        sight.managed.iter().flat_map(|it| it.project.tree.differences()).flatten().collect::<Vec<_>>();
    differences.retain(|difference| {
        let in_skill =
            |path: &terret_model::RelPath| path.name() == SKILL_FILE && difference.path.is_within(path.folder());
        let is_folder = difference.after == Some(terret_tree::Node::Folder);
        !is_folder && paths.iter().any(|path| **path == difference.path || in_skill(path))
    });
    if !differences.is_empty() {
        page.lines.insert(1, paint(WARN, "Its files differ from the source; the diff is below."));
        page.heading("What a sync would change");
        let patch: String = differences.iter().map(diff::unified).collect();
        patch.lines().for_each(|line| page.line(diff::coloured(line)));
    }
    Pane::of(page)
}
