//! Keeps each folder's `index.md` and the base's `log.md` in step with a write.

use jiff::Timestamp;
use terret_model::{RelPath, Result};

use super::Draft;
use crate::layout::{INDEX, LOG, View};
use crate::listing::{self, FOLDERS, Lines};
use crate::markdown::escape;
use crate::page::Page;
use crate::secrets;

/// A concept as its folder's index shows it: the heading and the line.
type Entry = (String, String);

fn entry(file: &RelPath, kind: &str, title: &str, description: &str) -> Entry {
    (format!("# {}", escape(kind)), listing::entry(title, file.name(), description))
}

fn entry_in(view: &View, file: &RelPath) -> Option<Entry> {
    let text = view.text(file).ok()??;
    let text = secrets::redact(&text);
    let page = Page::parse(file, &text);
    Some(entry(file, &page.kind()?, &page.title(), &page.description()))
}

impl Draft<'_> {
    pub(super) fn update_indexes(&mut self) -> Result<()> {
        let layout = self.view.layout;
        let is_page = |file: &&RelPath| layout.id(file).is_some() && !matches!(file.name(), INDEX | LOG);
        let mut pages: Vec<RelPath> = self.view.staged.keys().filter(is_page).cloned().collect();
        // Arrivals first, so that a move within a folder does not empty its index on the way.
        pages.sort_by_key(|file| !self.view.exists(file));
        for file in pages {
            let (before, after) = (entry_in(&View::new(layout), &file), entry_in(&self.view, &file));
            if before == after {
                continue;
            }
            // A move has respelled the old entry's link, which now leads out of this folder.
            let moved = self.origins.iter().find(|(to, from)| **from == file && to.folder() != file.folder());
            let named = moved.map_or(&file, |(to, _)| to).clone();
            self.set_entry(&file.folder(), &named, before.map(|(heading, _)| heading), after)?;
        }
        Ok(())
    }

    /// Adds, replaces or removes the line for `target` in the index of `folder`.
    fn set_entry(
        &mut self,
        folder: &RelPath,
        target: &RelPath,
        old_heading: Option<String>,
        new: Option<Entry>,
    ) -> Result<()> {
        let (layout, file) = (self.view.layout, folder.join(INDEX));
        if !layout.is_reserved(&file) || layout.in_bundle(&file).is_none() {
            return Ok(());
        }
        let old = self.view.text(&file)?;
        if old.is_none() && new.is_none() {
            return Ok(());
        }
        let mut lines = old.as_deref().map_or_else(|| self.first_index(folder), |old| Ok(Lines::new(old)))?;
        let rooted = format!("/{}", layout.in_bundle(target).unwrap_or_default());
        let wiki = layout.id(target).filter(|_| layout.cartographer).unwrap_or(&rooted);
        match (lines.find(&[&target.relative_to(folder), &rooted, wiki]), &new) {
            // An entry under a heading that someone chose stays there when the type changes.
            (Some(at), Some((heading, line)))
                if lines
                    .heading_above(at)
                    .is_some_and(|above| above != heading && Some(above) == old_heading.as_deref()) =>
            {
                lines.remove(at);
                lines.add(heading, line);
            }
            (Some(_), Some((heading, _))) if heading == FOLDERS => {}
            (Some(at), Some((_, line))) => lines.replace(at, line),
            (Some(at), None) => lines.remove(at),
            (None, Some((heading, line))) => lines.add(heading, line),
            (None, None) => {}
        }
        let is_root = *folder == layout.bundle();
        let is_emptied = lines.is_blank() && !is_root;
        if is_emptied {
            drop(self.view.staged.insert(file, None))
        } else {
            self.view.put(&file, lines.text())
        }
        if !is_root && (is_emptied || old.is_none()) {
            self.set_entry(&folder.folder(), folder, None, (!is_emptied).then(|| folder_entry(folder.name())))?;
        }
        self.drop_unchanged();
        Ok(())
    }

    /// The index of a folder that had none, listing what is there already.
    fn first_index(&self, folder: &RelPath) -> Result<Lines> {
        let mut lines = Lines::new("");
        let ids = RelPath::of(self.view.layout.in_bundle(folder).unwrap_or_default());
        let mut last_folder = None;
        for concept in self.index.concepts(&ids)?.iter().filter(|concept| self.view.exists(&concept.file)) {
            let (heading, line) = match concept.file.below(folder).and_then(|rest| rest.split_once('/')) {
                Some((inner, _)) if last_folder.replace(inner) == Some(inner) => continue,
                Some((inner, _)) if self.view.exists(&folder.join(inner).join(INDEX)) => folder_entry(inner),
                Some((inner, _)) => (FOLDERS.into(), listing::entry(inner, &format!("{inner}/"), "")),
                None => entry(&concept.file, &concept.kind, &concept.title, &concept.description),
            };
            lines.add(&heading, &line);
        }
        Ok(lines)
    }

    /// Entries name ids and do not link to them: a link would break with the next move.
    pub(super) fn update_log(&mut self, now: Timestamp, reason: &str) -> Result<()> {
        let file = self.view.layout.bundle().join(LOG);
        let mut log = Lines::new(&self.view.text(&file)?.unwrap_or_else(|| "# Log\n".into()));
        let why = if reason.is_empty() { String::new() } else { format!(" - {}", escape(reason)) };
        for (event, name) in &self.events {
            let line = format!("* **{}**: {}{why}", event.verb_and_noun().1, escape(name));
            log.log(&now.strftime("## %Y-%m-%d").to_string(), &line);
        }
        self.view.put(&file, log.text());
        Ok(())
    }
}

fn folder_entry(name: &str) -> Entry {
    (FOLDERS.into(), listing::entry(name, &format!("{name}/{INDEX}"), ""))
}
