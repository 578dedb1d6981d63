//! Native hook entries. Their scripts stay where they are, since other things may run them too.

use terret_clients::Client;
use terret_hook::import::{Imported, calls_to_runner, entries};
use terret_hook::{Command, HOOK_FILE, Hook};
use terret_model::{Code, Diagnostic, Format, ItemId, Kind, Ownership, Place, RelPath, Result};
use terret_source::secrets;
use terret_tree::Entry;

use super::ejected::DIRECT_MARK;
use super::{Importer, Native, edit, key_of, source};
use crate::source::in_project;

impl Importer<'_> {
    pub(super) fn hooks(&mut self, client: &Client) -> Result<()> {
        let Some(dialect) = &client.hooks else { return Ok(()) };
        let own = self.named(client, dialect.file.as_ref())?;
        own.iter().try_for_each(|file| self.hooks_in(client, file).map(drop))?;
        for place in &dialect.import_from {
            let inside = self.tree.walk(place)?.into_iter().filter(|(_, entry)| *entry == Entry::File);
            let is_terrets =
                |path: &RelPath| [&dialect.path, &dialect.local_path].iter().any(|own| own.as_ref() == Some(path));
            let paths = inside
                .map(|(path, _)| path)
                .chain([place.clone()])
                .filter(|path| path.name().ends_with(".json") && !is_terrets(path));
            for path in paths.collect::<Vec<_>>() {
                let Some(file) = self.native(&path, Format::Json)? else { continue };
                let header = dialect.file.as_ref().and_then(|name| client.files.get(name));
                let is_frame = |key: &String| {
                    dialect.key_path().first() == Some(key) || header.is_some_and(|file| file.header.contains_key(key))
                };
                // A file that held nothing but the hooks goes with them.
                if self.hooks_in(client, &file)? && file.value.as_object().is_some_and(|keys| keys.keys().all(is_frame))
                {
                    self.tree.stage_removal(&path)?;
                }
            }
        }
        Ok(())
    }

    /// Whether there were entries, and all of them were taken.
    pub(super) fn hooks_in(&mut self, client: &Client, file: &Native) -> Result<bool> {
        let Some(dialect) = &client.hooks else { return Ok(false) };
        let found = entries(dialect, &client.id, &file.value);
        if calls_to_runner(dialect, &file.value).any(|(key, it)| !self.ledger.owns_element(&file.path, &key, it)) {
            self.leave(
                &file.path,
                "the ledger lacks an entry that calls `terret hook run`; delete it if its hook is gone",
            );
        }
        let mut taken = 0;
        for found in found
            .iter()
            .filter(|found| !self.ledger.owns_element(&file.path, &found.key, &found.element))
            .collect::<Vec<_>>()
        {
            let is_valid = |it: &Imported| {
                it.hook.check("", "").iter().all(|fault| fault.severity != terret_model::Severity::Error)
            };
            if found.element.to_string().contains(DIRECT_MARK) {
                self.leave(&file.path, "an entry that `eject` wrote has changed, or its hook.toml is gone");
            } else if secrets::find("", &found.element).is_some() {
                self.leave(
                    &file.path,
                    format!("a hook in `{}` holds what looks like a credential", found.key.join(".")),
                );
            } else if !found.hooks.iter().all(is_valid) {
                self.leave(
                    &file.path,
                    format!("a hook in `{}` has a form that hook.toml cannot hold", found.key.join(".")),
                );
            } else {
                found.hooks.iter().try_for_each(|hook| self.hook(client, hook.clone(), &file.path))?;
                self.ledger.claim_element(&file.path, file.format, &found.key, &found.element, None);
                taken += 1;
            }
        }
        Ok(taken > 0 && taken == terret_hook::import::count(dialect, &file.value))
    }

    fn hook(&mut self, client: &Client, imported: Imported, from: &RelPath) -> Result<()> {
        let Imported { name, mut hook, native_because } = imported;
        hook.clients = native_because.map(|_| vec![client.id.clone()]);
        let command = command_of(&hook, &client.id);
        let mut known = Vec::new();
        for (name, _) in self.tree.list(&source("hooks"))? {
            let path = source("hooks").join(&name).join(HOOK_FILE);
            let hook =
                self.tree.read_text(&path).ok().flatten().and_then(|text| Hook::parse(path.as_str(), &text).ok());
            known.push((name, path, hook));
        }
        let event =
            client.hooks.as_ref().and_then(|dialect| dialect.portable_event(&hook.event)).unwrap_or(&hook.event);
        for (other_name, path, other) in &known {
            let Some(other) = other else { continue };
            let is_twin =
                hook.command.is_none() && other.command.is_some() && other.event == event && other.is_for(&client.id);
            if *other == hook || (is_twin && command_of(other, "") == command) {
                self.took(ItemId::new(Kind::Hook, other_name), path.clone(), from);
                return Ok(());
            }
            // The client has its own version of that script, and must not run both.
            if is_twin && *other_name == name {
                edit(self.tree, path, |document| {
                    document.add_element(&key_of(["except"]), &client.id.as_str().into(), Place::Last)
                })?;
            }
        }
        let names =
            [name.clone(), format!("{name}-{}", client.id)].into_iter().take(1 + usize::from(native_because.is_some()));
        let mut names = names.chain((2..).map(|number| format!("{name}-{number}")));
        let name =
            names.find(|name| known.iter().all(|(other, ..)| !other.eq_ignore_ascii_case(name))).unwrap_or_default();
        let path = source("hooks").join(&name).join(HOOK_FILE);
        self.tree.stage_text(&path, &hook.to_toml())?;
        for script in command.iter().flat_map(Command::words).filter_map(|word| in_project(&word)) {
            if self.tree.is_file(&script)? {
                self.leave(&script, "a hook runs it from there");
            }
        }
        if let Some(because) = native_because {
            let note =
                Diagnostic::note(Code::NativeHook, format!("hooks stay with {} alone where {because}", client.name));
            let note = note.file(from).hint("to share one, give its hook.toml a `command` and remove `clients`");
            self.report.diagnostics.extend((!self.report.diagnostics.contains(&note)).then_some(note));
        }
        self.took(ItemId::new(Kind::Hook, name), path, from);
        Ok(())
    }
}

/// What the hook runs in that client.
fn command_of(hook: &Hook, client: &str) -> Option<Command> {
    let native = || ["command", "bash"].into_iter().find_map(|key| hook.native(client)?.get(key)?.as_str());
    hook.command.clone().or_else(|| native().map(|line| Command::Shell(line.to_owned())))
}
