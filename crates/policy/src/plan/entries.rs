//! The native entries that call the runner. Hooks and guards ask for them, and those of one event share one.

use std::collections::BTreeMap;

use terret_clients::{HookLayout, Hooks, Matcher, Target};
use terret_hook::Request;
use terret_hook::entry::{self, Entry};
use terret_model::{
    Code, Content, Delivery, Diagnostic, File, Form, Format, ItemId, Output, Ownership, RelPath, Result,
};

use super::{Obstacle, Pass, Sheet, arrives};

/// The client, whether the entry is in its personal file, the event, and the entry's own name if it has one.
type Key = (String, bool, String, Option<String>);
pub(super) type Entries = BTreeMap<Key, (Entry, Option<ItemId>)>;

/// The client's `[hooks]`, if that event fires on this surface.
pub(super) fn dialect_for<'t>(target: &'t Target, event: &str) -> std::result::Result<&'t Hooks, Obstacle> {
    let dialect = target.client.hooks.as_ref().filter(|dialect| dialect.runs_on(&target.id) && dialect.path.is_some());
    let dialect = dialect.ok_or_else(|| Obstacle::lacks("there are no hooks at this scope"))?;
    dialect
        .event_on(event, &target.id)
        .map(|_| dialect)
        .ok_or_else(|| Obstacle::lacks(format!("there is no `{event}` event")))
}

pub(super) fn has_lists(dialect: &Hooks) -> bool {
    matches!(dialect.layout, HookLayout::Groups | HookLayout::Flat)
}

/// The key path of an event's list.
pub(crate) fn list_key(dialect: &Hooks, event: &str) -> Vec<String> {
    dialect.key_path().iter().map(|part| part.replace("{event}", dialect.native_event(event))).collect()
}

impl<'a> Pass<'a> {
    /// The file for an event's entries, and whether it is the client's personal one.
    pub(super) fn hook_sheet(
        &self,
        target: &'a Target,
        dialect: &Hooks,
        event: &str,
        personal: bool,
    ) -> Result<(Sheet<'a>, bool)> {
        let local = personal && dialect.local_path.is_some();
        let (name, path) =
            if local { (&dialect.local_file, &dialect.local_path) } else { (&dialect.file, &dialect.path) };
        let path = path.clone().unwrap_or_default().as_str().replace("{event}", dialect.native_event(event));
        let whole = Sheet { path: RelPath::of(&path), format: Format::Json, file: None };
        Ok((self.sheet(target, name.as_ref())?.unwrap_or(whole), local))
    }

    /// Records in `delivery` that it arrives through a file of hooks.
    pub(super) fn through_hooks(
        &self,
        delivery: &mut Delivery,
        form: Form,
        target: &Target,
        dialect: &Hooks,
        sheet: &Sheet<'_>,
    ) {
        let own = target.id.split_once('.').and_then(|(_, surface)| dialect.awaits_on.get(surface));
        let awaits = own.or(dialect.awaits.as_ref()).or(sheet.file.and_then(|file| file.awaits.as_ref()));
        arrives(delivery, form, &sheet.path, target, awaits);
        dialect.conditions.iter().for_each(|condition| delivery.note(condition));
    }

    /// The surface that the entries name. Editions of a client that read one file would each run all of its entries,
    /// so the first stands for the others.
    pub(super) fn speaker(&self, target: &'a Target) -> &'a Target {
        self.targets.iter().find(|first| first.client.hooks == target.client.hooks).unwrap_or(target)
    }

    /// Asks for an entry that does at least what `wanted` does, and gives its file.
    pub(super) fn enter(
        &mut self,
        target: &'a Target,
        dialect: &Hooks,
        mut wanted: Entry,
        item: Option<&ItemId>,
        personal: bool,
    ) -> Result<std::result::Result<Sheet<'a>, Obstacle>> {
        let (sheet, local) = self.hook_sheet(target, dialect, &wanted.request.event, personal)?;
        let package = self.input.tree.package().map(|folder| folder.to_string());
        wanted.request = Request {
            client: self.speaker(target).client.id.clone(),
            user: self.user,
            local,
            package,
            ..wanted.request
        };
        let Request { client, event, name, .. } = wanted.request.clone();
        let key = (client, local, event, name);
        if !self.may_write(&sheet.path)? {
            let there = self.tracked.and_then(|tracked| tracked.entries.get(&key));
            return Ok(there
                .filter(|(there, _)| covers(dialect, there, &wanted))
                .map(|_| sheet)
                .ok_or(Obstacle::Tracked));
        }
        match self.entries.get_mut(&key) {
            Some((entry, _)) => widen(entry, wanted),
            None => drop(self.entries.insert(key, (wanted, item.cloned()))),
        }
        Ok(Ok(sheet))
    }

    pub(super) fn write_entries(&mut self) -> Result<()> {
        let entries: Vec<_> = self.entries.values().cloned().collect();
        let same_file =
            |a: &Entry, b: &Entry| (&a.request.client, a.request.local) == (&b.request.client, b.request.local);
        for group in entries.chunk_by(|(a, _), (b, _)| same_file(a, b)) {
            let Request { client, local, event, .. } = &group[0].0.request;
            let Some(target) = self.targets.iter().find(|target| target.client.id == *client) else { continue };
            let Some(dialect) = &target.client.hooks else { continue };
            let all: Vec<Entry> = group.iter().map(|(entry, _)| entry.clone()).collect();
            let (sheet, _) = self.hook_sheet(target, dialect, event, *local)?;
            if let Some(text) = entry::module(dialect, &all, sheet.path.parts().count() - 1) {
                self.put(None, vec![Output::new(sheet.path, Content::File(File::text(text)))])?;
                continue;
            }
            for (entry, item) in group {
                let (sheet, _) = self.hook_sheet(target, dialect, &entry.request.event, *local)?;
                let output = match has_lists(dialect) {
                    true => Output::element(
                        sheet.path.clone(),
                        sheet.format,
                        list_key(dialect, &entry.request.event),
                        entry.element(dialect),
                    ),
                    false => Output::new(
                        sheet.path.clone(),
                        Content::File(File { executable: true, ..File::text(entry.script(dialect)) }),
                    ),
                };
                self.warn_of_strays(&output, &entry.request)?;
                self.put(sheet.file, vec![Output { item: item.clone(), ..output }])?;
            }
        }
        Ok(())
    }

    /// An entry that someone edited is theirs, and would run the hooks a second time beside the one that is wanted.
    fn warn_of_strays(&mut self, output: &Output, request: &Request) -> Result<()> {
        let Content::Element { format, key, value, .. } = &output.content else { return Ok(()) };
        let list = self.ground.users_value(&output.path, *format, key)?.unwrap_or_default();
        let call = entry::invocation(request);
        let is_stray = |element: &serde_json::Value| {
            element != value
                && element.to_string().contains(&call)
                && !self.ground.ledger.owns_element(&output.path, key, element)
        };
        if list.as_array().is_some_and(|list| list.iter().any(is_stray)) {
            let message = format!("an edited copy of terret's entry is in `{}`, so its hooks run twice", key.join("."));
            let warning = Diagnostic::warning(Code::Duplicate, message).file(&output.path);
            self.plan.warnings.push(warning.hint("run `terret adopt`, or delete that copy"));
        }
        Ok(())
    }
}

fn covers(dialect: &Hooks, there: &Entry, wanted: &Entry) -> bool {
    let named = !wanted.filter.is_empty() && wanted.filter.iter().all(|name| there.filter.contains(name));
    (dialect.matcher == Matcher::None || there.filter.is_empty() || named) && there.seconds >= wanted.seconds
}

fn widen(entry: &mut Entry, wanted: Entry) {
    if entry.filter.is_empty() || wanted.filter.is_empty() {
        entry.filter.clear();
    } else {
        entry.filter.extend(wanted.filter);
    }
    entry.seconds = entry.seconds.max(wanted.seconds);
    entry.on_error = entry.on_error.max(wanted.on_error);
}
