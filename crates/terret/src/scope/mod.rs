//! Where a run applies beyond one project: the home folder, folders that packs are bound to, and many projects.

pub mod bindings;
pub mod bound;
pub mod home;
pub mod many;
pub mod trust;
mod wording;

use terret_clients::Registry;
use terret_model::{CONFIG_FILE, RelPath, Result};
use terret_packs::Packs;
use terret_source::Config;
use terret_tree::Tree;

use self::bound::Bound;
pub use self::wording::{USER_COMMANDS, for_user};
use crate::context::Context;

/// What a source is read with: the clients as they are at this scope, the settings and the packs.
pub struct Scope {
    pub registry: Registry,
    pub config: Config,
    pub packs: Packs,
    pub bound: Bound,
}

impl Scope {
    pub fn read(context: &Context, tree: &mut Tree) -> Result<Self> {
        let registry = terret_source::registry(tree)?;
        let config = Config::read(tree, &registry, context.home().as_deref());
        if tree.is_home() {
            let (mut config, packs) = (config?, crate::packs::resolve(context, tree)?);
            let registry = home::clients(tree, &registry, &config, context.account);
            let bound = Bound::at_home(tree, &registry, &mut config, &packs)?;
            return Ok(Self { registry, config, packs, bound });
        }
        let mut config = if tree.is_file(&RelPath::of(CONFIG_FILE))? { Some(config?) } else { None };
        if let Some(config) = &mut config {
            config.bridge |= is_displaced_from_above(tree, &registry, config)?;
        }
        let bound = Bound::in_folder(context, tree.root(), &registry, &mut config)?;
        Ok(Self { config: config.unwrap_or_default(), packs: crate::packs::resolve(context, tree)?, registry, bound })
    }
}

/// The clients as they are at the tree's scope, whether or not it has a source yet.
pub fn registry(context: &Context, tree: &Tree) -> Result<Registry> {
    let registry = terret_source::registry(tree)?;
    if !tree.is_home() {
        return Ok(registry);
    }
    let config = Config::read(tree, &registry, context.home().as_deref()).unwrap_or_default();
    Ok(home::clients(tree, &registry, &config, context.account))
}

/// Whether this is a package, and a file in a folder above it stops one of its clients from reading AGENTS.md.
fn is_displaced_from_above(tree: &Tree, registry: &Registry, config: &Config) -> Result<bool> {
    let Some(package) = tree.package() else { return Ok(false) };
    let repository = Tree::new(tree.root().ancestors().nth(package.parts().count()).unwrap_or(tree.root()));
    Ok(registry.targets(&config.clients)?.iter().any(|target| {
        let is_shared = |file: &&RelPath| !target.instruction_slots().any(|slot| slot.local && slot.path == **file);
        let files = target.instruction_slots().filter(|slot| slot.unless_above).flat_map(|slot| &slot.unless);
        let exists = |file: &RelPath| package.ancestors().any(|at| repository.is_file(&at.join(file)).unwrap_or(false));
        files.filter(is_shared).any(exists)
    }))
}
