//! Reads the layers. Every fault is collected, so that one run shows them all.

mod environment;
mod hooks;
mod settings;
mod texts;

use serde_json::Value;
use terret_clients::Registry;
use terret_hook::ignore::IgnorePattern;
use terret_hook::{Guards, Permission};
use terret_model::{
    Audience, Code, Diagnostic, Failure, ItemId, Kind, LOCAL_DIR, Layer, Meta, RelPath, Result, SOURCE_DIR, Severity,
    limits, text,
};
use terret_source::{Config, LayerRoot};
use terret_tree::Tree;

pub use environment::ENVIRONMENT_FILE;
pub(crate) use environment::{Dev, Step, script};
pub use hooks::{HookItem, in_project};

#[derive(Debug, Clone)]
pub(crate) struct Item<T> {
    pub meta: Meta,
    pub value: T,
}

#[derive(Debug, Clone)]
pub(crate) enum Setting {
    Model(Value),
    Effort(Value),
    /// Keys for the settings file of the item's one client.
    Native(Value),
}

/// The team's items, lowest layer first, and then the personal ones. A team item that a personal one replaces is
/// still there, since tracked files do not depend on the personal layer.
#[derive(Debug, Clone, Default)]
pub struct Policy {
    pub hooks: Vec<HookItem>,
    pub(crate) permissions: Vec<Item<Permission>>,
    pub(crate) settings: Vec<Item<Setting>>,
    pub(crate) guards: Vec<Item<Guards>>,
    pub(crate) ignores: Vec<Item<Vec<IgnorePattern>>>,
    pub(crate) reviews: Vec<Item<String>>,
    pub(crate) environment: Vec<Item<Step>>,
    pub warnings: Vec<Diagnostic>,
    /// Set to plan for a project that leaves terret.
    pub standalone: bool,
}

impl Policy {
    /// Reads the project's layers over `packs`, which are given lowest first.
    pub fn load(tree: &Tree, config: &Config, registry: &Registry, packs: &[LayerRoot<'_>]) -> Result<Self> {
        let own = [(Layer::Project, SOURCE_DIR), (Layer::Local, LOCAL_DIR)];
        let own = own.map(|(layer, folder)| LayerRoot { layer, tree, folder: RelPath::of(folder) });
        let mut policy = Self::default();
        for root in packs.iter().chain(&own) {
            if !root.tree.is_folder(&root.folder)? {
                continue;
            }
            let mut reader = Reader { root, project: tree, config, registry, policy: &mut policy };
            for read in [Reader::hooks, Reader::settings, Reader::ignore, Reader::reviews, Reader::environment] {
                let done = read(&mut reader);
                reader.keep(done);
            }
        }
        let errors: Vec<_> = policy.warnings.extract_if(.., |found| found.severity == Severity::Error).collect();
        if errors.is_empty() { Ok(policy) } else { Err(Failure(errors)) }
    }

    pub fn metas(&self) -> impl Iterator<Item = &Meta> {
        fn of<T>(items: &[Item<T>]) -> impl Iterator<Item = &Meta> {
            items.iter().map(|item| &item.meta)
        }
        (self.hooks.iter().map(|item| &item.meta).chain(of(&self.permissions)).chain(of(&self.settings)))
            .chain(of(&self.guards).chain(of(&self.ignores)).chain(of(&self.reviews)).chain(of(&self.environment)))
    }

    /// Lets `narrow` change whom each item is for.
    pub fn narrow(&mut self, narrow: impl Fn(&mut Meta)) {
        for HookItem { meta, hook, .. } in &mut self.hooks {
            let before = meta.audience.clone();
            narrow(meta);
            if meta.audience != before {
                hook.clients.clone_from(&meta.audience.only);
            }
        }
        self.permissions.iter_mut().for_each(|item| narrow(&mut item.meta));
        self.settings.iter_mut().for_each(|item| narrow(&mut item.meta));
        self.reviews.iter_mut().for_each(|item| narrow(&mut item.meta));
        self.environment.iter_mut().for_each(|item| narrow(&mut item.meta));
    }

    /// The hook of that name that this checkout gets.
    pub fn hook(&self, name: &str) -> Option<&HookItem> {
        self.hooks.iter().rfind(|item| item.meta.id.name == name)
    }
}

/// Reads one layer into a policy.
struct Reader<'a> {
    root: &'a LayerRoot<'a>,
    project: &'a Tree,
    config: &'a Config,
    registry: &'a Registry,
    policy: &'a mut Policy,
}

impl Reader<'_> {
    /// The value, or else `None` with the failure recorded.
    fn keep<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|failure| self.policy.warnings.extend(failure.0)).ok()
    }

    fn text(&self, path: &RelPath) -> Result<Option<String>> {
        if self.root.tree.resolve(path)?.is_none() {
            let error = Diagnostic::error(Code::PathEscapes, "this link leaves the project or leads in a circle");
            return Err(error.file(path).hint("replace it with the file itself").into());
        }
        let Some(found) = self.root.tree.read_text(path)? else { return Ok(None) };
        if found.len() > limits::TEXT_ITEM_BYTES {
            let error = Diagnostic::error(Code::Limit, "a text item may be 4 MiB at most").at(path, 1);
            return Err(error.hint("shorten it").into());
        }
        Ok(Some(text::normalise(&found).into_owned()))
    }

    /// `None` if the item is switched off.
    fn meta(&self, kind: Kind, name: &str, path: &RelPath, line: usize) -> Option<Meta> {
        let (id, layer) = (ItemId::new(kind, name), self.root.layer.clone());
        (layer == Layer::Local || !self.config.disables(&id)).then(|| Meta {
            id,
            path: path.clone(),
            line,
            layer,
            audience: Audience::default(),
        })
    }

    /// Fails, at that line, unless each id is a client or a surface.
    fn check_clients<'i>(&self, ids: impl IntoIterator<Item = &'i str>, path: &RelPath, line: usize) -> Result<()> {
        let place = |found: Diagnostic| if found.file.is_none() { found.at(path, line) } else { found };
        let checked = ids.into_iter().try_for_each(|id| self.registry.check(id));
        checked.map_err(|failure| Failure(failure.0.into_iter().map(place).collect()))
    }
}

/// Whether an item of a higher layer takes the place of one that is there.
fn replaces(higher: &Meta, lower: &Meta) -> bool {
    higher.id == lower.id && higher.is_personal() == lower.is_personal()
}

fn add<T>(items: &mut Vec<Item<T>>, meta: Option<Meta>, value: T) {
    if let Some(meta) = meta {
        items.retain(|item| !replaces(&meta, &item.meta));
        items.push(Item { meta, value });
    }
}

/// Refuses native keys that hold a literal credential.
fn refuse_secrets(keys: &Value, path: &RelPath, text: &str) -> Result<()> {
    let Some(key) = terret_source::secrets::find("", keys).and_then(|key| key.last().cloned()) else { return Ok(()) };
    let error = Diagnostic::error(Code::Secret, format!("`{key}` holds what looks like a credential"));
    Err(error.at(path, terret_hook::line_of_key(text, &key)).hint("refer to an environment variable instead").into())
}
