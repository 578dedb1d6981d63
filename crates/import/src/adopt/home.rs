//! Edits of a copy of a rule, skill, subagent or command whose home is a client's file.

use terret_apply::Entry;
use terret_clients::{InPackages, Slot, Syntax};
use terret_dialects::globs::same_trigger;
use terret_dialects::parse::{self, Page};
use terret_dialects::{SurfaceSlot, file, frontmatter, render};
use terret_model::{Document, File, Front, RelPath, Result, text};
use terret_source::{confine, release};

use super::document::{SlotFolder, carry_keys};
use super::merge::Translation;
use super::{Adopter, clash, no_room};
use crate::servers::update;

impl<'a> Adopter<'a> {
    /// Only what the edit changes is translated, so the home keeps its own keys and spelling.
    pub(super) fn home_page(
        &mut self,
        entry: &Entry,
        document: &Document,
        place: &SlotFolder<'a>,
        found: &File,
    ) -> Result<()> {
        let (path, source, vocabulary) = (&entry.path, &document.meta.path, self.vocabulary.clone());
        let no_room = |what: &str| no_room(self.tree, path, source, what);
        let home = self.slot_of(source).ok_or_else(|| no_room("this edit"))?;
        // A copy at the root has the package in its globs or its description, and the home has not.
        let package = Some(home.package.clone()).filter(|package| *package != place.package && !package.is_root());
        let (copy, home) = (place.reader(&vocabulary), home.reader(&vocabulary));
        let base = parse::file(copy.slot, path, &self.base(entry)?.bytes)?;
        let edited = parse::file(copy.slot, path, &found.bytes)?;
        let text = text::normalise(&self.tree.read_text(source)?.unwrap_or_default()).into_owned();
        let own = parse::file(home.slot, source, text.as_bytes())?;
        let planned = self.planned(entry, place, &base)?;
        let [planned, mut before, mut after] =
            [&planned, &base, &edited].map(|page| self.portable(page, path, place, document));
        let in_line = |line: String| clash(self.tree, path, source, &format!("`{line}`"));

        let old = parse::portable(&own, &home);
        let for_copy = |page: &Page| match &package {
            Some(package) => Page { front: confine(with(document, page), package).front, ..page.clone() },
            None => page.clone(),
        };
        let shown = rendered(document, &for_copy(&old), &copy).front;
        let changed: Vec<&str> = changed_keys(&base.front, &edited.front);
        let has_moved = |key: &&&str| ![&base, &edited].iter().any(|it| it.front.get(key) == shown.get(key));
        if let Some(key) = changed.iter().find(has_moved).filter(|_| !entry.follows) {
            return Err(in_line((*key).to_owned()));
        }
        let to_copy = Translation { source: &document.body, copy: &planned.body };
        let mut new =
            Page { body: to_copy.merge(&before.body, &old.body, &after.body).map_err(in_line)?, ..old.clone() };
        let (trigger_before, trigger) = (with(document, &before).trigger(), with(document, &after).trigger());
        if let Some(package) = &package {
            let names_package = |glob: &String| glob.starts_with(&format!("{package}/"));
            let is_from_root = match home.slot.in_packages {
                Some(InPackages::FromPackage) => false,
                Some(InPackages::FromRoot) => true,
                _ => home.slot.globs_in(&own.front).iter().any(names_package),
            };
            [&mut before, &mut after].into_iter().for_each(|page| release(&mut page.front, package, is_from_root));
        }
        carry_keys(&before.front, &after.front, &mut new.front, |_| false);
        if let Some(package) = package.as_ref().filter(|_| !same_trigger(trigger_before, trigger.clone()))
            && !same_trigger(trigger, with(document, &for_copy(&new)).trigger())
        {
            return Err(no_room(&format!("a rule for files outside {package}/")));
        }

        let (was, now) = (rendered(document, &old, &home), rendered(document, &new, &home));
        let to_home = Translation { source: &own.body, copy: &was.body };
        let mut page = Page { body: to_home.merge(&was.body, &own.body, &now.body).map_err(in_line)?, ..own.clone() };
        for key in changed_keys(&was.front, &now.front) {
            match now.front.field(key) {
                Some(field) => page.front.put(field.clone()),
                None => drop(page.front.take(key)),
            }
        }
        // A file of the user's keeps its own keys. A generated one would lose them with the next sync.
        let again = rendered(document, &for_copy(&parse::portable(&page, &home)), &copy);
        let lost = parse::remainder(&edited.front, &again.front, &copy, false);
        if let Some(field) = lost.0.iter().find(|field| !entry.follows && changed.contains(&field.key.as_str())) {
            return Err(no_room(&format!("`{}`", field.key)));
        }
        let text = spliced(home.slot, source, &text, &own, &page)?;
        self.write_source(source, &text)
    }
}

fn changed_keys<'f>(before: &'f Front, after: &'f Front) -> Vec<&'f str> {
    let keys = before.0.iter().chain(&after.0).map(|field| field.key.as_str());
    keys.filter(|key| before.get(key) != after.get(key)).collect()
}

fn with(document: &Document, page: &Page) -> Document {
    Document { front: page.front.clone(), body: page.body.as_str().into(), ..document.clone() }
}

/// The item with this portable text, as that place has it.
fn rendered(document: &Document, page: &Page, reader: &SurfaceSlot<'_>) -> Page {
    let document = with(document, page);
    let native = render(&document, &document.trigger(), reader);
    native.map_or_else(|| page.clone(), |native| Page { front: native.front, body: native.body.to_string() })
}

/// The file's text with the change from `old` to `new`, and with its layout and comments.
fn spliced(slot: &Slot, path: &RelPath, text: &str, old: &Page, new: &Page) -> Result<String> {
    if let Some(format) = slot.syntax.format() {
        let mut document = terret_edit::Document::open(path, format, text)?;
        let [old, new] = [old, new].map(|page| file::table(slot, &page.front, &page.body));
        update(&mut document, &[], &old, &new)?;
        return Ok(document.text().to_owned());
    }
    Ok(match text.trim_end().strip_suffix(old.body.trim_end()) {
        Some(head) if old.front == new.front && !old.body.trim().is_empty() => format!("{head}{}", new.body),
        _ if slot.syntax == Syntax::Plain => new.body.clone(),
        _ => frontmatter::join(&new.front, &new.body),
    })
}
