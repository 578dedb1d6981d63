//! What `eject` left: hooks' folders, and entries that a source which is still there would write.

use std::collections::{HashMap, HashSet};

use terret_clients::Client;
use terret_hook::{HOOK_FILE, Hook};
use terret_model::{Content, ItemId, Kind, Output, Ownership, RelPath, Result, Severity};
use terret_plan::{EJECTED_HOOKS, Input};
use terret_source::{Config, Items, Source};
use terret_tree::{Entry, Node};

use crate::hooks::{add_exceptions, hook_file};
use crate::import::Import;

impl Import<'_> {
    /// Moves ejected hooks back into the source, and claims in the ledger what the source would write without terret
    /// and is there already. With `always`, the second is done even if there is no such hook.
    pub fn reclaim_ejected(&mut self, always: bool) -> Result<()> {
        let hooks = self.ejected_hooks();
        if hooks.is_empty() && !always {
            return Ok(());
        }
        for name in &hooks {
            let (from, source) = (RelPath::of(EJECTED_HOOKS).join(name), hook_file(name));
            for path in self.tree.files_beside(&from.join(source.name()))? {
                let Some(file) = self.tree.read(&path)? else { continue };
                let to = source.folder().join(path.below(&from).unwrap_or_default());
                self.tree.stage(&self.tree.resolve_for_writing(&to)?, Node::File(file))?;
                self.report.took(&ItemId::new(Kind::Hook, name), &source, &path);
            }
        }
        // What keeps the source from being planned is for the sync to report.
        self.claim(&self.standalone_outputs(false).unwrap_or_default());
        if hooks.is_empty() {
            return Ok(());
        }
        // One plugin runs these hooks and those that have homes.
        self.reclaim_plugins();
        let mut leftovers = Vec::new();
        for target in self.targets {
            leftovers.push((&*target.client, self.own_hook_entries(&target.client)));
        }
        hooks.iter().try_for_each(|name| self.clear_away(name, &leftovers))
    }

    /// The names of the folders with a valid `hook.toml` that the source has no hook of.
    fn ejected_hooks(&mut self) -> Vec<String> {
        let home = RelPath::of(EJECTED_HOOKS);
        let mut names = Vec::new();
        for (name, _) in self.tree.list(&home).unwrap_or_default().into_iter().filter(|(_, it)| *it == Entry::Folder) {
            let path = home.join(&name).join(HOOK_FILE);
            let Some(text) = self.native_text(&path) else { continue };
            let is_valid = |hook: Hook| {
                let ids = hook.clients.iter().flatten().chain(&hook.except).map(String::as_str);
                ids.chain(hook.native_clients()).all(|id| self.registry.check(id).is_ok())
                    && hook.check("", "").iter().all(|fault| fault.severity != Severity::Error)
            };
            if !Hook::parse(path.as_str(), &text).is_ok_and(is_valid) {
                self.report.left(&path, "it is no valid hook");
            } else if self.tree.entry(&hook_file(&name).folder()).is_ok_and(|entry| entry.is_none()) {
                names.push(name);
            }
        }
        names
    }

    /// Claims the plugins that `eject` wrote for hooks whose homes are other clients' entries.
    pub fn reclaim_plugins(&mut self) {
        let paths = self.served().filter_map(|target| target.client.hooks.as_ref()?.path.clone());
        let paths: Vec<RelPath> =
            paths.filter(|path| self.tree.is_file(path) == Ok(true) && !self.is_generated(path)).collect();
        if !paths.is_empty() {
            let mut outputs = self.standalone_outputs(true).unwrap_or_default();
            outputs.retain(|output| paths.contains(&output.path) && matches!(output.content, Content::File(_)));
            self.claim(&outputs);
        }
    }

    fn standalone_outputs(&self, share_native: bool) -> Result<Vec<Output>> {
        let (tree, ledger) = (&*self.tree, &self.ledger);
        let config = &Config { standalone: true, share_native, ..Config::read(tree, self.registry, None)? };
        let Source { shared, homes, .. } = match share_native {
            true => terret_source::load_with_homes(tree, config, self.registry, &[], ledger)?,
            false => terret_source::load(tree, config, self.registry, &[])?,
        };
        let shared = Items { documents: Vec::new(), servers: Vec::new(), ..shared };
        let source = &Source { shared, homes, ..Source::default() };
        let targets = &self.registry.targets(&config.clients)?;
        Ok(terret_plan::plan(Input { tree, ledger, config, source, targets, personal_targets: &[] })?.outputs)
    }

    /// Claims those of the outputs that are there. A key that carries no item, such as a file's header, never is.
    fn claim(&mut self, outputs: &[Output]) {
        let (mut files, mut lists) = (HashMap::new(), HashMap::new());
        for Output { path, content, item, .. } in outputs.iter().filter(|output| !output.personal) {
            match content {
                Content::File(file) if self.tree.read(path).is_ok_and(|there| there.as_ref() == Some(file)) => {
                    self.ledger.claim_node(path, &Node::File(file.clone()))
                }
                Content::Key { format, key, value, .. } | Content::Element { format, key, value, .. }
                    if item.is_some() =>
                {
                    let file = files.entry(path).or_insert_with(|| self.native_file(path, *format));
                    let Some(there) = file.as_ref().and_then(|file| terret_edit::get(&file.value, key)) else {
                        continue;
                    };
                    let elements = || there.as_array().into_iter().flatten().cloned().collect::<HashSet<_>>();
                    if matches!(content, Content::Element { .. }) {
                        if lists.entry((path, key)).or_insert_with(elements).contains(value) {
                            self.ledger.claim_element(path, *format, key, value, item.clone());
                        }
                    } else if there == value {
                        self.ledger.claim_key(path, *format, key, value, item.clone());
                    }
                }
                _ => {}
            }
        }
    }

    /// The text of the client's hook entries that are not terret's.
    fn own_hook_entries(&mut self, client: &Client) -> String {
        let Some((dialect, path)) = client.hooks.as_ref().and_then(|hooks| Some((hooks, hooks.path.as_ref()?))) else {
            return String::new();
        };
        let Some(file) = self.settings_file(client, dialect.file.as_ref()) else {
            return self.tree.read_text(path).ok().flatten().filter(|_| !self.is_generated(path)).unwrap_or_default();
        };
        let entries = terret_hook::import::entries(dialect, &client.id, &file.value).into_iter();
        let own = entries.filter(|found| !self.ledger.owns_element(&file.path, &found.key, &found.element));
        own.map(|found| found.element.to_string()).collect()
    }

    /// Removes the ejected folder. Where an entry that was edited needs the scripts, they stay, and whoever runs that
    /// entry gets no second one. `entries` holds [`Self::own_hook_entries`] of every client.
    fn clear_away(&mut self, name: &str, entries: &[(&Client, String)]) -> Result<()> {
        let folder = RelPath::of(EJECTED_HOOKS).join(name);
        let needing = entries.iter().filter(|(_, text)| text.contains(&format!("/{folder} ")));
        let keepers: Vec<&String> = needing.map(|(client, _)| &client.id).collect();
        if keepers.is_empty() {
            return self.remove(&folder);
        }
        self.tree.stage_removal(&folder.join(HOOK_FILE))?;
        let runs_one = |client: &&Client| {
            let hosts = client.hooks.iter().flat_map(|hooks| &hooks.guest).flat_map(|guest| &guest.of);
            hosts.chain([&client.id]).any(|id| keepers.contains(&id))
        };
        add_exceptions(self.tree, name, entries.iter().map(|(client, _)| *client).filter(runs_one))
    }
}
