//! Native hook entries. Their scripts stay where they are, since other things may run them too.

use std::collections::{HashMap, HashSet};

use terret_clients::Client;
use terret_hook::import::{Imported, calls_to_runner, entries};
use terret_hook::{Command, HOOK_FILE, Hook};
use terret_model::layers::HOOKS_FOLDER;
use terret_model::{Code, Diagnostic, Format, ItemId, Kind, Ownership, RelPath, Result, credentials};
use terret_source::in_project;
use terret_tree::{Entry, Tree};

use crate::import::{Import, NativeFile};
use crate::source_files::{add_elements, edit, key_of, source};

/// Only an entry that runs a hook's script without the runner sets this.
const DIRECT_MARK: &str = " TERRET_HOOK_DIR=";

pub(crate) fn hook_file(name: &str) -> RelPath {
    source(HOOKS_FOLDER).join(name).join(HOOK_FILE)
}

/// Keeps a hook of the source from these clients.
pub(crate) fn add_exceptions<'c>(tree: &mut Tree, name: &str, clients: impl Iterator<Item = &'c Client>) -> Result<()> {
    let elements: Vec<_> = clients.map(|client| (key_of(["except"]), client.id.as_str().into())).collect();
    edit(tree, &hook_file(name), |document| add_elements(document, &elements))
}

/// The hooks that the source has so far.
#[derive(Default)]
struct KnownHooks {
    hooks: HashMap<String, Hook>,
    /// Their names, by the words that they run.
    by_command: HashMap<Vec<String>, Vec<String>>,
    /// In lowercase, with those of folders that hold no valid hook.
    names: HashSet<String>,
    /// The last number that was put after each name.
    numbers: HashMap<String, usize>,
}

impl KnownHooks {
    fn read(&mut self, tree: &Tree, name: &str, client: &Client) {
        self.names.insert(name.to_ascii_lowercase());
        let text = tree.read_text(&hook_file(name)).ok().flatten();
        let Some(hook) = text.and_then(|text| Hook::parse(HOOK_FILE, &text).ok()) else { return };
        self.by_command.entry(words_of(&hook, client)).or_default().push(name.to_owned());
        self.hooks.insert(name.to_owned(), hook);
    }

    /// `name`, or else `second_choice`, or else `name` with a number.
    fn free_name(&mut self, name: &str, second_choice: Option<String>) -> String {
        let is_free = |name: &String| !self.names.contains(&name.to_ascii_lowercase());
        let number = self.numbers.entry(name.to_owned()).or_insert(1);
        let numbered = std::iter::repeat_with(|| {
            *number += 1;
            format!("{name}-{number}")
        });
        [name.to_owned()].into_iter().chain(second_choice).chain(numbered).find(is_free).unwrap_or_default()
    }
}

impl Import<'_> {
    pub fn hooks(&mut self, client: &Client) -> Result<()> {
        let Some(dialect) = &client.hooks else { return Ok(()) };
        let own = self.settings_file(client, dialect.file.as_ref());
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
                let Some(file) = self.native_file(&path, Format::Json) else { continue };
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
    pub fn hooks_in(&mut self, client: &Client, file: &NativeFile) -> Result<bool> {
        let Some(dialect) = &client.hooks else { return Ok(false) };
        let found = entries(dialect, &client.id, &file.value);
        if calls_to_runner(dialect, &file.value).any(|(key, it)| !self.ledger.owns_element(&file.path, &key, it)) {
            self.report.left(
                &file.path,
                "the ledger lacks an entry that calls `terret hook run`; delete it if its hook is gone",
            );
        }
        let (mut taken, mut known) = (0, KnownHooks::default());
        for (name, _) in self.tree.list(&source(HOOKS_FOLDER))? {
            known.read(self.tree, &name, client);
        }
        for found in found
            .iter()
            .filter(|found| !self.ledger.owns_element(&file.path, &found.key, &found.element))
            .collect::<Vec<_>>()
        {
            let is_valid = |it: &Imported| {
                it.hook.check("", "").iter().all(|fault| fault.severity != terret_model::Severity::Error)
            };
            if found.element.to_string().contains(DIRECT_MARK) {
                self.report.left(&file.path, "an entry that `eject` wrote has changed, or its hook.toml is gone");
            } else if credentials::find("", &found.element).is_some() {
                self.report.left(
                    &file.path,
                    format!("a hook in `{}` holds what looks like a credential", found.key.join(".")),
                );
            } else if !found.hooks.iter().all(is_valid) {
                self.report.left(
                    &file.path,
                    format!("a hook in `{}` has a form that hook.toml cannot hold", found.key.join(".")),
                );
            } else {
                found.hooks.iter().try_for_each(|hook| self.hook(client, hook.clone(), &file.path, &mut known))?;
                self.ledger.claim_element(&file.path, file.format, &found.key, &found.element, None);
                taken += 1;
            }
        }
        Ok(taken > 0 && taken == terret_hook::import::count(dialect, &file.value))
    }

    fn hook(&mut self, client: &Client, imported: Imported, from: &RelPath, known: &mut KnownHooks) -> Result<()> {
        let Imported { name, mut hook, native_because } = imported;
        hook.clients = native_because.map(|_| vec![client.id.clone()]);
        let (command, words) = (command_of(&hook, &client.id), words_of(&hook, client));
        let event =
            client.hooks.as_ref().and_then(|dialect| dialect.portable_event(&hook.event)).unwrap_or(&hook.event);
        // A portable hook that this client gets, where the new one is for it alone.
        let is_twin = |other: &Hook| {
            hook.command.is_none() && other.command.is_some() && other.event == event && other.is_for(&client.id)
        };
        let is_same = |other: &Hook| *other == hook || (is_twin(other) && other.command == command);
        let alike = known.by_command.get(&words).into_iter().flatten();
        if let Some(same) = alike.filter(|other| is_same(&known.hooks[*other])).min() {
            self.report.took(&ItemId::new(Kind::Hook, same), &hook_file(same), from);
            return Ok(());
        }
        // The client has its own version of that script, and must not run both.
        if let Some(twin) = known.hooks.get_mut(&name).filter(|other| is_twin(other)) {
            twin.except.push(client.id.clone());
            add_exceptions(self.tree, &name, [client].into_iter())?;
        }
        let name = known.free_name(&name, native_because.map(|_| format!("{name}-{}", client.id)));
        let path = hook_file(&name);
        self.tree.stage_text(&path, &hook.to_toml())?;
        known.read(self.tree, &name, client);
        for script in words.iter().filter_map(|word| in_project(word)) {
            if self.tree.is_file(&script)? {
                self.report.left(&script, "a hook runs it from there");
            }
        }
        if let Some(because) = native_because {
            let note =
                Diagnostic::note(Code::NativeHook, format!("hooks stay with {} alone where {because}", client.name));
            let note = note.file(from).hint("to share one, give its hook.toml a `command` and remove `clients`");
            self.report.diagnostics.extend((!self.report.diagnostics.contains(&note)).then_some(note));
        }
        self.report.took(&ItemId::new(Kind::Hook, name), &path, from);
        Ok(())
    }
}

/// What the hook runs in that client.
fn command_of(hook: &Hook, client: &str) -> Option<Command> {
    let native = || ["command", "bash"].into_iter().find_map(|key| hook.native(client)?.get(key)?.as_str());
    hook.command.clone().or_else(|| native().map(|line| Command::Shell(line.to_owned())))
}

fn words_of(hook: &Hook, client: &Client) -> Vec<String> {
    command_of(hook, &client.id).map(|command| command.words()).unwrap_or_default()
}
