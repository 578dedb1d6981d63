//! A source as it is read for one run: the clients at this scope, the settings, the packs and the items.

use std::collections::BTreeMap;

use terret_apply::Ledger;
use terret_clients::Registry;
use terret_model::{Audience, CONFIG_FILE, Code, Diagnostic, Failure, Format, Meta, Place, RelPath, Result, text};
use terret_packs::{Options, Packs};
use terret_source::{Config, Source};
use terret_tree::Tree;

use crate::bound::Bound;
use crate::environment::Environment;
use crate::{packs, user_scope};

/// Up to this many items are named in an error.
const NAMED: usize = 5;

/// A project's source, read from a tree that may have changes staged.
pub struct Sources {
    pub tree: Tree,
    pub registry: Registry,
    pub config: Config,
    pub packs: Packs,
    pub source: Source,
    pub ledger: Ledger,
}

impl Sources {
    /// Of the packs' pins, it only stages those that are new.
    pub fn read(env: &Environment, tree: Tree) -> Result<Self> {
        Self::read_with(env, tree, &Options::default(), 0)
    }

    /// The same for a run that writes nothing, which need not fetch a pack that the project has copies of.
    pub fn read_committed(env: &Environment, tree: Tree) -> Result<Self> {
        Self::read_with(env, tree, &Options { from_copies: true, ..Options::default() }, 0)
    }

    /// The same, with the packs' items as they are in a plugin that is built from the source.
    pub fn read_for_plugin(env: &Environment, tree: Tree) -> Result<Self> {
        Self::read_with(env, tree, &Options { for_plugin: true, ..Options::default() }, 0)
    }

    /// `account` says which account of each client is meant, at user scope.
    pub(crate) fn read_with(env: &Environment, mut tree: Tree, pins: &Options, account: usize) -> Result<Self> {
        let mut registry = terret_source::registry(&tree)?;
        let (mut config, mut packs, bound);
        if tree.is_home() {
            let mut own = read_config(env, &tree, &registry)?;
            packs = packs::resolve(env, &mut tree, pins)?;
            registry = user_scope::clients(env, &tree, &registry, &own, account);
            bound = Bound::at_home(&tree, &registry, &mut own, &packs)?;
            config = own;
        } else {
            let mut own = project_config(env, &tree, &registry)?;
            bound = Bound::in_folder(env, tree.root(), &registry, &mut own)?;
            packs = packs::resolve(env, &mut tree, pins)?;
            config = own.unwrap_or_default();
        }
        let layers = bound.layers(&packs);
        (config.automatic, config.account) = (env.automatic, account);
        let mut ledger = env.ledger(&tree)?;
        // Only the ledger tells a copy from a home. A project that is being started has lost none.
        if config.share_native && !tree.is_home() && env.has_source(tree.root()) {
            ledger.restore(&tree)?;
        }
        ledger.settle_merge(&mut tree)?;
        let mut source = terret_source::load_with_homes(&tree, &config, &registry, &layers, &ledger)?;
        bound.apply_to(&mut source);
        bound.narrow_remnants(&mut packs);
        packs::forget_unwanted(&mut packs, &config, source.shared.metas());
        Ok(Self { tree, registry, config, packs, source, ledger })
    }

    /// Fails if other clients have copies of a home that a change of `terret.toml`, or a new AGENTS.md, leaves unread.
    pub(crate) fn refuse_unread_homes(&self) -> Result<()> {
        let mut by_client = BTreeMap::<&str, Vec<&Meta>>::new();
        for meta in &self.source.homes.unread {
            by_client.entry(meta.layer.home().unwrap_or_default()).or_default().push(meta);
        }
        let mut errors = Vec::new();
        for (client, metas) in by_client {
            let (cause, way_back) = match self.config.share_native {
                true => (
                    format!("`{client}` is not among `clients` or `share_from`"),
                    "name it in `share_from` to go on sharing them, or in `clients`",
                ),
                false => ("`share_native` is not set".to_owned(), "put that back"),
            };
            let items = text::some_of(metas.iter().map(|meta| &meta.id), NAMED);
            let error = Diagnostic::error(Code::UnreadHome, format!("{cause}, so other clients would lose {items}"));
            let (import, force) = (self.tree.command("import"), self.tree.command("sync --force"));
            let hint = format!("{way_back} and run `{import}` first to keep them, or `{force}` to remove the copies");
            errors.push(error.file(&metas[0].path).hint(hint));
        }
        let is_shared = self.config.clients.len() + self.config.share_from.len() > 1;
        for (old, new) in self.source.homes.displaced.iter().filter(|_| is_shared) {
            let (home, force) = (self.tree.shown(old), self.tree.command("sync --force"));
            let message = format!("this would replace {home} as the home of the instructions, and lacks its text");
            let hint = format!(
                "move the text of one file into the other, or run `{force}` to leave {home} to the clients that read it"
            );
            errors.push(Diagnostic::error(Code::UnreadHome, message).file(new).hint(hint));
        }
        if errors.is_empty() { Ok(()) } else { Err(Failure(errors)) }
    }
}

/// A failure also has the faults of the items, unless those may be for a newer terret.
fn read_config(env: &Environment, tree: &Tree, registry: &Registry) -> Result<Config> {
    Config::read(tree, registry, env.home.as_deref()).map_err(|mut failure| {
        if !failure.0.iter().any(|fault| matches!(fault.code, Code::NoProject | Code::FormatVersion | Code::Requires))
            && let Err(more) = terret_source::load(tree, &Config::default(), registry, &[])
        {
            failure.0.extend(more.0);
        }
        failure
    })
}

/// `None` in a bound folder that is no project.
fn project_config(env: &Environment, tree: &Tree, registry: &Registry) -> Result<Option<Config>> {
    if !tree.is_file(&RelPath::of(CONFIG_FILE))? {
        return Ok(None);
    }
    let mut config = read_config(env, tree, registry)?;
    if is_displaced_from_above(tree, registry, &config)? {
        config.bridge = Some(true);
    }
    Ok(Some(config))
}

/// Whether this is a package, and a file in a folder above it stops one of its clients from reading AGENTS.md.
fn is_displaced_from_above(tree: &Tree, registry: &Registry, config: &Config) -> Result<bool> {
    let Some(package) = tree.package() else { return Ok(false) };
    let repository =
        Tree::on(tree.system(), tree.root().ancestors().nth(package.parts().count()).unwrap_or(tree.root()));
    Ok(registry.targets(&config.clients)?.iter().any(|target| {
        let is_shared = |file: &&RelPath| !target.instruction_slots().any(|slot| slot.local && slot.path == **file);
        let files = target.instruction_slots().filter(|slot| slot.unless_above).flat_map(|slot| &slot.unless);
        let exists = |file: &RelPath| package.ancestors().any(|at| repository.is_file(&at.join(file)).unwrap_or(false));
        files.filter(is_shared).any(exists)
    }))
}

/// The clients as they are at the tree's scope, whether or not it has a source yet.
pub fn registry(env: &Environment, tree: &Tree) -> Result<Registry> {
    let registry = terret_source::registry(tree)?;
    if !tree.is_home() {
        return Ok(registry);
    }
    let config = Config::read(tree, &registry, env.home.as_deref()).unwrap_or_default();
    Ok(user_scope::clients(env, tree, &registry, &config, 0))
}

/// Stages a client's entry into, or out of, `clients` in terret.toml.
pub fn stage_client(tree: &mut Tree, id: &str, wanted: bool) -> Result<()> {
    let (path, key) = (RelPath::of(CONFIG_FILE), ["clients".to_owned()]);
    let text = tree.read_text(&path)?.unwrap_or_default();
    let mut config = terret_edit::Document::open(&path, Format::Toml, &text)?;
    if wanted {
        config.add_element(&key, &id.into(), Place::Last)?;
    } else {
        for entry in config.value()["clients"].as_array().cloned().unwrap_or_default() {
            if Audience::covers(id, entry.as_str().unwrap_or_default()) {
                config.remove_element(&key, &entry)?;
            }
        }
    }
    tree.stage_text(&path, config.text())
}
