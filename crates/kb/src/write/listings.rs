//! Keeps each folder's `index.md` and the base's `log.md` in step with a write.
//!
//! Only a page with a `type` gets an entry, and only an entry that says no more than its page is replaced or removed.

use jiff::Timestamp;
use terret_model::{RelPath, Result, credentials};

use super::draft::Draft;
use crate::layout::{INDEX, LOG};
use crate::listing::{self, FOLDERS, Lines};
use crate::markdown::{self, escape};
use crate::page::Page;

#[derive(PartialEq)]
struct Entry {
    heading: String,
    line: String,
}

impl Entry {
    fn new(file: &RelPath, kind: &str, title: &str, description: &str) -> Self {
        Self { heading: format!("# {}", escape(kind)), line: listing::entry(title, file.name(), description) }
    }

    fn of(draft: &Draft, file: &RelPath, text: &str) -> Option<Self> {
        let text = credentials::redact(text);
        let page = Page::parse(file, &text);
        let is_listed = !matches!(file.name(), INDEX | LOG) && has_index(draft, &file.folder());
        Some(Self::new(file, &page.kind().filter(|_| is_listed)?, &page.title(), &page.description()))
    }

    fn of_folder(name: &str) -> Self {
        Self { heading: FOLDERS.into(), line: listing::entry(name, &format!("{name}/{INDEX}"), "") }
    }
}

/// The index of the folder that holds `file`.
pub fn index_of(file: &RelPath) -> RelPath {
    file.folder().join(INDEX)
}

/// Whether `index.md` in `folder` is a listing's place, and not that of a concept or outside the bundle.
fn has_index(draft: &Draft, folder: &RelPath) -> bool {
    let (layout, file) = (draft.view.layout, folder.join(INDEX));
    // Where case does not count, a new index would be written over an `Index.md`.
    let is_free = || draft.view.exists(&file) || draft.check_new_name(&file).is_ok();
    layout.is_reserved(&file) && layout.in_bundle(&file).is_some() && is_free()
}

/// The index that lists the file or folder `target`, and the place of its entry.
fn find(draft: &Draft, target: &RelPath) -> Result<Option<(Lines, usize)>> {
    let Some(text) = draft.view.text(&index_of(target))? else { return Ok(None) };
    let (layout, lines) = (draft.view.layout, Lines::new(&text));
    let rooted = format!("/{}", layout.in_bundle(target).unwrap_or_default());
    let spellings =
        [target.name(), &rooted, layout.id(target).unwrap_or(&rooted), target.name().trim_end_matches(".md")];
    // Without `.md`, a page's name may be that of a folder beside it.
    let is_folder_too = draft.view.exists(&target.folder().join(spellings[3]));
    let at = lines.find(&spellings[..if is_folder_too { 2 } else { 4 }]);
    Ok(at.map(|at| (lines, at)))
}

/// After `file`, whose text was `old`, has been written or deleted.
pub fn page_changed(draft: &mut Draft, file: &RelPath, old: Option<&str>) -> Result<()> {
    let before = old.and_then(|old| Entry::of(draft, file, old));
    let after = draft.view.text(file)?.and_then(|new| Entry::of(draft, file, &new));
    if before == after {
        return Ok(());
    }
    let Some((mut lines, at)) = find(draft, file)? else { return after.map_or(Ok(()), |it| add(draft, file, &it)) };
    if lines.is_continued(at) || !listing::is_generated(lines.line(at), &Page::parse(file, old.unwrap_or_default())) {
        return Ok(());
    }
    let old_heading = before.map(|entry| entry.heading).unwrap_or_default();
    match after {
        // An entry under a heading that someone chose stays there when the type changes.
        Some(new) if new.heading == old_heading || lines.heading_above(at) != Some(&old_heading) => {
            lines.replace(at, &new.line)
        }
        Some(new) => {
            lines.remove(at, &old_heading);
            lines.add(&new.heading, &new.line);
        }
        None => lines.remove(at, &old_heading),
    }
    draft.view.put(&index_of(file), lines.text());
    drop_if_empty(draft, &file.folder())
}

/// Takes the entry of a page that leaves its folder for `to` out of the index. Gives it if it is hand-written, to be
/// carried along. One that stays is respelled like any link.
pub fn page_leaves(draft: &mut Draft, page: &Page, to: &RelPath) -> Result<Option<String>> {
    let Some(old) = Entry::of(draft, page.file, page.text) else { return Ok(None) };
    let Some((mut lines, at)) = find(draft, page.file)? else { return Ok(None) };
    let hand_written = (!listing::is_generated(lines.line(at), page)).then(|| lines.line(at).to_owned());
    if lines.is_continued(at) || (hand_written.is_some() && !has_index(draft, &to.folder())) {
        return Ok(None);
    }
    lines.remove(at, &old.heading);
    draft.view.put(&index_of(page.file), lines.text());
    Ok(hand_written)
}

/// After `page` has become `to` in the same folder. Its title may have been its name.
pub fn page_renamed(draft: &mut Draft, page: &Page, to: &RelPath) -> Result<()> {
    if let (Some(new), Some((mut lines, at))) = (Entry::of(draft, to, page.text), find(draft, to)?)
        && listing::is_generated(lines.line(at), page)
    {
        lines.replace(at, &new.line);
        draft.view.put(&index_of(to), lines.text());
    }
    Ok(())
}

/// Lists a page that has come from another folder, with the line that was `carried` from there.
pub fn page_arrives(draft: &mut Draft, file: &RelPath, carried: Option<String>) -> Result<()> {
    let Some(entry) = draft.view.text(file)?.and_then(|text| Entry::of(draft, file, &text)) else { return Ok(()) };
    match carried {
        Some(line) => add(draft, file, &Entry { line, ..entry }),
        None if find(draft, file)?.is_some() => Ok(()),
        None => add(draft, file, &entry),
    }
}

/// Adds the entry for the file or folder `target`. An index that is new gets its own entry in the folder above.
fn add(draft: &mut Draft, target: &RelPath, entry: &Entry) -> Result<()> {
    let (folder, file) = (target.folder(), index_of(target));
    let old = draft.view.text(&file)?;
    if !has_index(draft, &folder) {
        return Ok(());
    }
    let mut lines = old.as_deref().map_or_else(|| first_index(draft, &folder, target), |old| Ok(Lines::new(old)))?;
    lines.add(&entry.heading, &entry.line);
    draft.view.put(&file, lines.text());
    if old.is_none() && folder != draft.view.layout.bundle() && find(draft, &folder)?.is_none() {
        add(draft, &folder, &Entry::of_folder(folder.name()))?;
    }
    Ok(())
}

/// The index of a folder that had none, listing the concepts that are there already, but for `new`.
fn first_index(draft: &Draft, folder: &RelPath, new: &RelPath) -> Result<Lines> {
    let (mut lines, mut last_folder) = (Lines::new(""), None);
    let pages = draft.index.pages(&RelPath::of(draft.view.layout.in_bundle(folder).unwrap_or_default()))?;
    for page in pages.iter().filter(|it| !it.kind.is_empty() && !it.file.is_within(new) && draft.view.exists(&it.file))
    {
        let entry = match page.file.below(folder).and_then(|rest| rest.split_once('/')) {
            Some((inner, _)) if last_folder.replace(inner) == Some(inner) => continue,
            Some((inner, _)) if draft.view.exists(&folder.join(inner).join(INDEX)) => Entry::of_folder(inner),
            Some((inner, _)) => {
                Entry { heading: FOLDERS.into(), line: listing::entry(inner, &format!("{inner}/"), "") }
            }
            None => Entry::new(&page.file, &page.kind, &page.title, &page.description),
        };
        lines.add(&entry.heading, &entry.line);
    }
    Ok(lines)
}

/// Deletes an index that this write has emptied, and its entry in the folder above, unless someone has linked to it.
pub fn drop_if_empty(draft: &mut Draft, folder: &RelPath) -> Result<()> {
    let file = folder.join(INDEX);
    let is_emptied = draft.view.staged.get(&file).into_iter().flatten().any(|content| content.trim_ascii().is_empty());
    if !is_emptied || *folder == draft.view.layout.bundle() {
        return Ok(());
    }
    let entry =
        find(draft, folder)?.filter(|(lines, at)| listing::is_generated(lines.line(*at), &Page::parse(&file, "")));
    if draft.links_to(&file)?.len() > usize::from(entry.is_some()) {
        return Ok(());
    }
    draft.view.staged.insert(file, None);
    let Some((mut lines, at)) = entry else { return Ok(()) };
    lines.remove(at, FOLDERS);
    draft.view.put(&index_of(folder), lines.text());
    drop_if_empty(draft, &folder.folder())
}

/// Entries name ids and do not link to them: a link would break with the next move.
pub fn update_log(draft: &mut Draft, now: Timestamp, reason: &str) -> Result<()> {
    let layout = draft.view.layout;
    let file = layout.bundle().join(LOG);
    let old = draft.view.text(&file)?;
    // A page of the team's may have this name, or one that differs in case alone.
    let is_taken = match &old {
        Some(old) if layout.conventions.okf_listings => {
            let days: Vec<_> = markdown::sections(old).into_iter().filter(|section| section.level == 2).collect();
            !days.is_empty() && !days.iter().any(|section| listing::is_day(&section.heading))
        }
        Some(_) => false,
        None => draft.check_new_name(&file).is_err(),
    };
    if is_taken {
        return Ok(());
    }
    let mut log = Lines::new(old.as_deref().unwrap_or("# Log\n"));
    let why = if reason.is_empty() { String::new() } else { format!(" - {}", escape(reason)) };
    for (event, name) in &draft.events {
        log.log(&now.strftime("## %Y-%m-%d").to_string(), &format!("* **{}**: {}{why}", event.noun(), escape(name)));
    }
    draft.view.put(&file, log.text());
    Ok(())
}
