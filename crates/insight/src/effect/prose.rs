//! Instructions and rules, line by line: which file holds a line does not matter.

use std::collections::{BTreeMap, HashMap, HashSet};

use terret_dialects::prose::SENTENCE;
use terret_load::documents::Verdict;
use terret_load::slot::Skip;
use terret_load::{Loaded, When};
use terret_model::{ItemId, RelPath};

use super::change::{Change, ChangeKind};
use super::text::{Line, Text, describe, edited, lines, retriggered};

/// For each line, when each of its occurrences is loaded.
struct Pool<'a>(HashMap<Line<'a>, Vec<&'a When>>);

impl<'a> Pool<'a> {
    fn of(texts: &'a [Text<'a>]) -> Self {
        let mut pool = HashMap::<_, Vec<_>>::new();
        for text in texts.iter().filter(|text| text.is_prose()) {
            text.lines().into_iter().for_each(|line| pool.entry(line).or_default().push(&text.when));
        }
        Self(pool)
    }

    fn whens(&self, line: &str) -> &[&'a When] {
        self.0.get(line).map_or(&[], Vec::as_slice)
    }
}

/// What one item has that the other side lacks.
struct Surplus<'a> {
    path: &'a RelPath,
    when: &'a When,
    lines: usize,
}

/// Compares the texts that are not paired yet.
pub(super) fn compare(before: &Loaded, old: &[Text<'_>], new: &[Text<'_>]) -> Vec<Change> {
    let (old_pool, new_pool) = (Pool::of(old), Pool::of(new));
    let (mut changes, mut removed, mut added) =
        (unhidden(before, &old_pool, &new_pool), BTreeMap::new(), BTreeMap::new());
    for text in old.iter().filter(|text| text.is_prose() && !text.is_paired) {
        let mut missing = text.lines();
        missing.retain(|line| {
            let is_always = |pool: &Pool<'_>| pool.whens(line).contains(&&When::Always);
            !(new_pool.whens(line).contains(&&text.when) || (is_always(&old_pool) && is_always(&new_pool)))
        });
        let elsewhere: Option<Vec<&When>> = missing.iter().map(|line| new_pool.whens(line).first().copied()).collect();
        // A line that was in another text all along has not moved there.
        let has_moved = missing.iter().all(|line| new_pool.whens(line).len() >= old_pool.whens(line).len());
        match elsewhere.as_deref() {
            Some([now, ..]) if has_moved => {
                changes.push(Change::new(ChangeKind::Trigger, &text.item, &text.path, retriggered(&text.when, now)));
            }
            _ => note(&mut removed, text, missing.len()),
        }
    }
    for text in new.iter().filter(|text| text.is_prose() && !text.is_paired) {
        let lines = text.lines();
        let was_there = |line: &str| old_pool.whens(line).iter().filter(|when| ***when == text.when).count();
        let is_there = |line: &str| new_pool.whens(line).iter().filter(|when| ***when == text.when).count();
        // By size, since short lines such as fences recur by chance.
        let repeated: Vec<_> = lines.iter().filter(|line| (1..is_there(line)).contains(&was_there(line))).collect();
        let size: usize = repeated.iter().map(|line| line.len()).sum();
        let (old_ways, new_ways) = (ways(old, &text.item), ways(new, &text.item));
        let is_known = old_ways.contains(&text.path) || old_ways.len() >= new_ways.len();
        if size * 2 > lines.iter().map(|line| line.len()).sum() && !is_known {
            changes.push(Change::new(ChangeKind::Repeated, &text.item, &text.path, "its text is loaded already"));
            continue;
        }
        let sentences: HashSet<_> = repeated.into_iter().filter(|line| line.len() >= SENTENCE).collect();
        // One line in common is chance.
        if sentences.len() > 1 && text.when == When::Always && !is_known {
            let detail = format!("{} of its lines are loaded already", sentences.len());
            changes.push(Change::new(ChangeKind::Repeated, &text.item, &text.path, detail));
        }
        let is_new = |line: &&Line<'_>| was_there(line) == 0 && new_pool.whens(line).len() > old_pool.whens(line).len();
        note(&mut added, text, lines.iter().filter(is_new).count());
    }
    let (old_items, new_items) = (items(old), items(new));
    for (item, gone) in removed {
        let more = added.remove(item).map_or(0, |surplus| surplus.lines);
        let all: usize = old.iter().filter(|text| text.item == *item).map(|text| text.lines().len()).sum();
        changes.push(if new_items.contains(item) || gone.lines * 2 <= all {
            Change::new(ChangeKind::Changed, item, gone.path, edited(more, gone.lines))
        } else {
            Change::new(ChangeKind::Lost, item, gone.path, still_loaded(old, item, &new_pool).unwrap_or_default())
        });
    }
    for (item, more) in added {
        let detail =
            if old_items.contains(item) { edited(more.lines, 0) } else { format!("loaded {}", describe(more.when)) };
        changes.push(Change::new(ChangeKind::Gained, item, more.path, detail));
    }
    changes
}

/// When another file gives the whole text of an item that has gone.
fn still_loaded(old: &[Text<'_>], item: &ItemId, new: &Pool<'_>) -> Option<String> {
    let lines: Vec<Line<'_>> = old.iter().filter(|text| text.item == *item).flat_map(Text::lines).collect();
    let mut whens = new.whens(lines.first()?).iter();
    let when = whens.find(|when| lines.iter().all(|line| new.whens(line).contains(when)))?;
    Some(format!("another file still gives its text {}", describe(when)))
}

/// The files through which an item arrives.
fn ways<'a>(texts: &'a [Text<'_>], item: &ItemId) -> HashSet<&'a RelPath> {
    texts.iter().filter(|text| text.item == *item).map(|text| &text.path).collect()
}

fn note<'a>(surplus: &mut BTreeMap<&'a ItemId, Surplus<'a>>, text: &'a Text<'a>, lines: usize) {
    if lines > 0 {
        surplus.entry(&text.item).or_insert(Surplus { path: &text.path, when: &text.when, lines: 0 }).lines += lines;
    }
}

fn items<'a>(texts: &'a [Text<'a>]) -> HashSet<&'a ItemId> {
    texts.iter().filter(|text| text.is_prose() && !text.lines().is_empty()).map(|text| &text.item).collect()
}

/// The files whose keys hid them from the surface, and whose text it gets now.
fn unhidden(before: &Loaded, old: &Pool<'_>, new: &Pool<'_>) -> Vec<Change> {
    let mut changes = Vec::new();
    for hidden in before.documents.iter().filter(|it| it.verdict == Verdict::Skipped(Skip::Hidden)) {
        let mut lines = lines(&hidden.page.body);
        lines.retain(|line| old.whens(line).is_empty());
        if !lines.is_empty() && lines.iter().all(|line| !new.whens(line).is_empty()) {
            let detail = format!("loaded {}, no longer hidden", describe(new.whens(&lines[0])[0]));
            changes.push(Change::new(ChangeKind::Trigger, &hidden.item, &hidden.path, detail));
        }
    }
    changes
}
