//! The native entries that call the runner. Hooks and guards ask for them, and those of one event share one.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use terret_clients::{HookLayout, Hooks, Matcher, Surface};
use terret_hook::entry::{self, Entry};
use terret_hook::{GUARDS, MANIFEST_FILE, Request, event, without_terret};
use terret_model::{
    Code, Content, Delivery, Diagnostic, File, Form, Format, Hint, ItemId, LOCAL_DIR, Output, Ownership, RelPath,
    Result, SOURCE_DIR,
};

use crate::obstacle::{Arrival, Obstacle, arrives};
use crate::pass::{EntryKey, Pass, SettingsFile};

/// The client's `[hooks]`, if that event fires on this surface.
pub(crate) fn dialect_for<'t>(target: &'t Surface, event: &str) -> Arrival<&'t Hooks> {
    let dialect = target.client.hooks.as_ref().filter(|dialect| dialect.runs_on(&target.id) && dialect.path.is_some());
    let dialect = dialect.ok_or_else(|| Obstacle::lacks("there are no hooks at this scope"))?;
    dialect
        .event_on(event, &target.id)
        .map(|_| dialect)
        .ok_or_else(|| Obstacle::lacks(format!("there is no `{event}` event")))
}

pub(crate) fn has_lists(dialect: &Hooks) -> bool {
    matches!(dialect.layout, HookLayout::Groups | HookLayout::Flat)
}

/// The key path of an event's list.
pub(crate) fn list_key(dialect: &Hooks, event: &str) -> Vec<String> {
    dialect.key_path().iter().map(|part| part.replace("{event}", dialect.native_event(event))).collect()
}

impl<'a> Pass<'a> {
    /// The file for an event's entries, and whether it is the client's personal one.
    pub fn hooks_file(
        &self,
        target: &'a Surface,
        dialect: &Hooks,
        event: &str,
        personal: bool,
    ) -> Result<(SettingsFile<'a>, bool)> {
        let local = personal && dialect.local_path.is_some();
        let (name, path) =
            if local { (&dialect.local_file, &dialect.local_path) } else { (&dialect.file, &dialect.path) };
        let path = path.clone().unwrap_or_default().as_str().replace("{event}", dialect.native_event(event));
        let whole = SettingsFile { path: RelPath::of(&path), format: Format::Json, data: None };
        Ok((self.settings_file(target, name.as_ref())?.unwrap_or(whole), local))
    }

    /// Records in `delivery` that it arrives through a file of hooks.
    pub fn through_hooks(
        &self,
        delivery: &mut Delivery,
        form: Form,
        target: &Surface,
        dialect: &Hooks,
        file: &SettingsFile<'_>,
    ) {
        let own = target.id.split_once('.').and_then(|(_, surface)| dialect.awaits_on.get(surface));
        let awaits = own.or(dialect.awaits.as_ref()).or(file.data.and_then(|data| data.awaits.as_ref()));
        arrives(delivery, form, &file.path, target, awaits);
        dialect.conditions.iter().for_each(|condition| delivery.note(condition));
    }

    /// The surface that the entries name. Editions of a client that read one file would each run all of its entries,
    /// so the first stands for the others.
    pub fn first_edition(&self, target: &'a Surface) -> &'a Surface {
        let shares_hooks =
            |first: &&Surface| first.client.id == target.client.id || first.client.hooks == target.client.hooks;
        self.targets.iter().find(shares_hooks).unwrap_or(target)
    }

    /// Asks for an entry that does at least what `wanted` does, and gives its file.
    pub fn add_entry(
        &mut self,
        target: &'a Surface,
        dialect: &Hooks,
        mut wanted: Entry,
        item: Option<&ItemId>,
        personal: bool,
    ) -> Result<Arrival<SettingsFile<'a>>> {
        let (file, local) = self.hooks_file(target, dialect, &wanted.request.event, personal)?;
        if dialect.layout == HookLayout::Scripts && self.is_users_script(&file.path)? {
            let event = &wanted.request.event;
            return Ok(Err(Obstacle::lacks(format!("it runs one script on `{event}`, and `{}` is yours", file.path))));
        }
        let package = self.input.tree.package().map(|folder| folder.to_string());
        wanted.request = Request {
            client: self.first_edition(target).client.id.clone(),
            user: self.input.tree.is_home(),
            local,
            package,
            ..wanted.request
        };
        let Request { client, event, name, .. } = wanted.request.clone();
        let key = EntryKey { client, local, event, name };
        if !self.may_write(&file.path)? {
            let there = self.earlier.and_then(|tracked| tracked.gathered.entries.get(&key));
            let is_covered = there.is_some_and(|(there, _)| covers(dialect, there, &wanted));
            return Ok(if is_covered { Ok(file) } else { Err(self.unwritable(&file.path)) });
        }
        match self.gathered.entries.get_mut(&key) {
            Some((entry, _)) => widen(entry, wanted),
            None => drop(self.gathered.entries.insert(key, (wanted, item.cloned()))),
        }
        Ok(Ok(file))
    }

    /// Gives the guards' entries the script that stands in for a missing terret.
    fn write_fallbacks(&mut self) -> Result<()> {
        let mut scripts = Vec::new();
        for (key, (entry, _)) in &mut self.gathered.entries {
            let is_guards =
                key.event == event::PRE_TOOL && !key.local && key.name.as_deref().is_none_or(|it| it == GUARDS);
            let restrictions = self.gathered.watched.get(&key.client).filter(|_| is_guards && entry.on_error.allows());
            let target = self.targets.iter().find(|target| target.client.id == key.client);
            if let Some((restrictions, dialect)) = restrictions.zip(target.and_then(|it| it.client.hooks.as_ref())) {
                entry.fallback = Some(self.input.tree.in_repository());
                let text =
                    without_terret::script(dialect, &key.client, &entry::invocation(&entry.request), restrictions);
                let script = Content::File(File { executable: true, ..File::text(text) });
                scripts.push(Output::new(without_terret::path(&key.client), script));
            }
        }
        scripts.into_iter().try_for_each(|script| self.put(None, script).map(drop))
    }

    pub fn write_entries(&mut self) -> Result<()> {
        self.write_fallbacks()?;
        let entries: Vec<_> = self.gathered.entries.values().cloned().collect();
        let same_file =
            |a: &Entry, b: &Entry| (&a.request.client, a.request.local) == (&b.request.client, b.request.local);
        for group in entries.chunk_by(|(a, _), (b, _)| same_file(a, b)) {
            let Request { client, local, event, .. } = &group[0].0.request;
            let Some(target) = self.targets.iter().find(|target| target.client.id == *client) else { continue };
            let Some(dialect) = &target.client.hooks else { continue };
            let all: Vec<Entry> = group.iter().map(|(entry, _)| entry.clone()).collect();
            let (file, _) = self.hooks_file(target, dialect, event, *local)?;
            if let Some(text) = entry::module(dialect, &all, file.path.parts().count() - 1) {
                self.put(None, Output::new(file.path, Content::File(File::text(text))))?;
                continue;
            }
            let mut strays = HashMap::new();
            for (entry, item) in group {
                let (file, _) = self.hooks_file(target, dialect, &entry.request.event, *local)?;
                let output = match has_lists(dialect) {
                    true => Output::element(
                        file.path.clone(),
                        file.format,
                        list_key(dialect, &entry.request.event),
                        entry.element(dialect),
                    ),
                    false => Output::new(
                        file.path.clone(),
                        Content::File(File { executable: true, ..File::text(entry.script(dialect)) }),
                    ),
                };
                self.warn_of_strays(&output, &entry.request, &mut strays)?;
                self.put(file.data, Output { item: item.clone(), ..output })?;
                if dialect.layout == HookLayout::Scripts {
                    self.put_windows_script(&file.path, entry.windows_script(dialect), item.clone())?;
                }
            }
        }
        Ok(())
    }

    fn is_users_script(&self, path: &RelPath) -> Result<bool> {
        let script = self.input.tree.read(path)?.filter(|_| !self.input.ledger.owns_file(path));
        Ok(script.is_some_and(|script| !entry::calls_runner(&String::from_utf8_lossy(&script.bytes))))
    }

    fn put_windows_script(&mut self, beside: &RelPath, text: String, item: Option<ItemId>) -> Result<()> {
        let path = RelPath::of(&format!("{beside}.ps1"));
        if !self.is_users_script(&path)? {
            return self.put(None, Output { item, ..Output::new(path, Content::File(File::text(text))) }).map(drop);
        }
        let message = "this script is yours, so on Windows it runs in place of terret's hooks and guards";
        let warning = Diagnostic::warning(Code::Unsupported, message).file(&path);
        self.plan.warnings.push(warning.hint("make it a hook in .terret/hooks, and delete it here"));
        Ok(())
    }

    /// An entry that someone edited is theirs, and would run the hooks a second time beside the one that is wanted.
    /// `strays` keeps the user's own elements that call the runner, by event.
    fn warn_of_strays(
        &mut self,
        output: &Output,
        request: &Request,
        strays: &mut HashMap<String, Vec<Value>>,
    ) -> Result<()> {
        let Content::Element { format, key, value, .. } = &output.content else { return Ok(()) };
        if !strays.contains_key(&request.event) {
            let list = self.user_files.users_value(&output.path, *format, key)?.unwrap_or_default();
            let calls =
                list.as_array().into_iter().flatten().filter(|element| entry::calls_runner(&element.to_string()));
            strays.insert(request.event.clone(), calls.cloned().collect());
        }
        let (strays, call) = (&strays[&request.event], entry::invocation(request));
        if strays.iter().any(|stray| stray != value && stray.to_string().contains(&call)) {
            let message = format!("an edited copy of terret's entry is in `{}`, so its hooks run twice", key.join("."));
            let warning = Diagnostic::warning(Code::Duplicate, message).file(&output.path);
            self.plan.warnings.push(warning.hint(Hint::command("run ", "adopt", ", or delete that copy")));
        }
        Ok(())
    }

    /// The personal manifest holds only what the team's lacks.
    pub fn write_manifest(&mut self) {
        let mut manifest = self.gathered.manifest.clone();
        if let Some(shared) = self.earlier.map(|earlier| &earlier.gathered.manifest) {
            let agents: HashSet<_> = shared.agents.iter().collect();
            manifest.allows.retain(|rule| !shared.allows.contains(rule));
            manifest.imports.retain(|import| !shared.imports.contains(import));
            manifest.sandbox &= !shared.sandbox;
            manifest.agents.retain(|agent| !agents.contains(agent));
        }
        manifest.version = manifest.least_version();
        if !manifest.is_empty() && !self.config.standalone {
            let path = RelPath::of(if self.earlier.is_some() { LOCAL_DIR } else { SOURCE_DIR }).join(MANIFEST_FILE);
            let text = terret_edit::render(Format::Json, &serde_json::json!(manifest));
            self.plan.outputs.push(Output::new(path, Content::File(File::text(text))));
        }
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
    entry.native.extend(wanted.native);
    entry.seconds = entry.seconds.max(wanted.seconds);
    entry.on_error = entry.on_error.max(wanted.on_error);
}
