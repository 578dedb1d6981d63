//! What `eject` left: hooks' folders, and entries that a source which is still there would write.

use serde_json::Value;
use terret_apply::Ledger;
use terret_clients::{Client, Registry, Target};
use terret_hook::{HOOK_FILE, Hook};
use terret_model::{Content, Format, ItemId, Kind, Output, Ownership, RelPath, Result, Severity};
use terret_source::{Config, Source};
use terret_tree::{Entry, Node, Tree};

use super::{Imported, Importer, add_once, edit, key_of, source};
use crate::Policy;
use crate::plan::EJECTED_HOOKS;

/// Only an entry that runs a hook's script without the runner sets this.
pub(super) const DIRECT_MARK: &str = " TERRET_HOOK_DIR=";

/// Moves ejected hooks back into the source, and claims in the ledger what the source would write without terret and
/// is there already. `known` are the surfaces of all clients, served or not. With `always`, the second is done even if
/// there is no such hook.
pub fn reclaim(
    tree: &mut Tree,
    ledger: &mut Ledger,
    registry: &Registry,
    known: &[Target],
    always: bool,
) -> Result<Imported> {
    let mut importer = Importer { tree, ledger, report: Imported::default() };
    let hooks = importer.ejected_hooks(registry);
    if hooks.is_empty() && !always {
        return Ok(importer.report);
    }
    for name in &hooks {
        let from = RelPath::of(EJECTED_HOOKS).join(name);
        for (path, _) in importer.tree.walk(&from)? {
            let Some(file) = importer.tree.read(&path)? else { continue };
            let to = source("hooks").join(name).join(path.below(&from).unwrap_or_default());
            importer.tree.stage(&importer.tree.resolve_for_writing(&to)?, Node::File(file))?;
            importer.took(ItemId::new(Kind::Hook, name), source("hooks").join(name).join(HOOK_FILE), &path);
        }
    }
    // What keeps the source from being planned is for the sync to report.
    for output in importer.standalone_outputs(registry).unwrap_or_default() {
        importer.claim(&output)?;
    }
    hooks.iter().try_for_each(|name| importer.clear_away(name, known))?;
    Ok(importer.report)
}

impl Importer<'_> {
    /// The names of the folders with a valid `hook.toml` that the source has no hook of.
    fn ejected_hooks(&mut self, registry: &Registry) -> Vec<String> {
        let home = RelPath::of(EJECTED_HOOKS);
        let mut names = Vec::new();
        for (name, _) in self.tree.list(&home).unwrap_or_default().into_iter().filter(|(_, it)| *it == Entry::Folder) {
            let path = home.join(&name).join(HOOK_FILE);
            let Some(text) = self.tree.read_text(&path).ok().flatten() else { continue };
            let is_valid = |hook: Hook| {
                let ids = hook.clients.iter().flatten().chain(&hook.except).map(String::as_str);
                ids.chain(hook.native_clients()).all(|id| registry.check(id).is_ok())
                    && hook.check("", "").iter().all(|fault| fault.severity != Severity::Error)
            };
            if !Hook::parse(path.as_str(), &text).is_ok_and(is_valid) {
                self.leave(&path, "it is no valid hook");
            } else if self.tree.entry(&source("hooks").join(&name)).is_ok_and(|entry| entry.is_none()) {
                names.push(name);
            }
        }
        names
    }

    fn standalone_outputs(&self, registry: &Registry) -> Result<Vec<Output>> {
        let (tree, ledger) = (&*self.tree, &*self.ledger);
        let config = &Config::read(tree, registry, None)?;
        let policy = Policy { standalone: true, ..Policy::load(tree, config, registry, &[])? };
        let (source, targets) = (&Source::default(), &registry.targets(&config.clients)?);
        Ok(policy.plan(terret_plan::Input { tree, ledger, config, source, targets, personal_targets: &[] })?.outputs)
    }

    /// What is there now. A key that carries no item, such as a file's header, is never claimed.
    fn value_at(&mut self, output: &Output, format: Format, key: &[String]) -> Option<Value> {
        let file = self.native(&output.path, format).ok().flatten().filter(|_| output.item.is_some())?;
        terret_edit::get(&file.value, key).cloned()
    }

    fn claim(&mut self, output: &Output) -> Result<()> {
        let (path, item) = (&output.path, output.item.clone());
        match &output.content {
            _ if output.personal => {}
            Content::File(file) if self.tree.read(path).is_ok_and(|there| there.as_ref() == Some(file)) => {
                self.ledger.claim_node(path, &Node::File(file.clone()))
            }
            Content::Key { format, key, value, .. } if self.value_at(output, *format, key).as_ref() == Some(value) => {
                self.ledger.claim_key(path, *format, key, value, item)
            }
            Content::Element { format, key, value, .. }
                if self
                    .value_at(output, *format, key)
                    .is_some_and(|list| list.as_array().is_some_and(|list| list.contains(value))) =>
            {
                self.ledger.claim_element(path, *format, key, value, item)
            }
            _ => {}
        }
        Ok(())
    }

    /// Whether the client still has an entry of its own that runs a script of that folder.
    fn still_runs(&mut self, client: &Client, folder: &RelPath) -> Result<bool> {
        let Some((dialect, path)) = client.hooks.as_ref().and_then(|hooks| Some((hooks, hooks.path.as_ref()?))) else {
            return Ok(false);
        };
        let names_it = |text: &str| text.contains(&format!("/{folder} "));
        let Some(file) = self.named(client, dialect.file.as_ref())? else {
            let text = self.tree.read_text(path).ok().flatten();
            return Ok(!self.ledger.owns_file(path) && text.is_some_and(|text| names_it(&text)));
        };
        let mut entries = terret_hook::import::entries(dialect, &client.id, &file.value).into_iter();
        Ok(entries
            .any(|it| names_it(&it.element.to_string()) && !self.ledger.owns_element(&file.path, &it.key, &it.element)))
    }

    /// Removes the ejected folder. Where an entry that was edited needs the scripts, they stay, and whoever runs that
    /// entry gets no second one.
    fn clear_away(&mut self, name: &str, known: &[Target]) -> Result<()> {
        let (folder, mut keepers) = (RelPath::of(EJECTED_HOOKS).join(name), Vec::new());
        for target in known {
            keepers.extend(self.still_runs(&target.client, &folder)?.then_some(&target.client.id));
        }
        if keepers.is_empty() {
            self.tree.stage_removal(&folder)?;
            for above in folder.ancestors().filter(|above| !above.is_root()) {
                if self.tree.entry(&above)? == Some(Entry::Folder) && self.tree.list(&above)?.is_empty() {
                    self.tree.stage_removal(&above)?;
                }
            }
            return Ok(());
        }
        self.tree.stage_removal(&folder.join(HOOK_FILE))?;
        let runs_one = |client: &&Client| {
            let hosts = client.hooks.iter().flat_map(|hooks| &hooks.guest).flat_map(|guest| &guest.of);
            hosts.chain([&client.id]).any(|id| keepers.contains(&id))
        };
        edit(self.tree, &source("hooks").join(name).join(HOOK_FILE), |document| {
            let mut clients = known.iter().map(|target| &*target.client).filter(runs_one);
            clients.try_for_each(|client| add_once(document, &key_of(["except"]), &client.id.as_str().into()))
        })
    }
}
