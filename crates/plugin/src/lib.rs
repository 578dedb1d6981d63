//! The source as a plugin of each client that has plugins, for people who do not use terret.
//!
//! Building is pure, and depends on nothing but the shared source: every clone gives the same bytes.

mod about;
mod container;
mod documents;
mod hooks;
mod packer;
mod servers;

use terret_clients::Registry;
use terret_dialects::Vocabulary;
use terret_model::{Delivery, Document, Kind, Output, RelPath, Result};
use terret_source::{Config, Items, LayerRoot};
use terret_tree::Tree;

pub use about::About;
pub use container::{Container, containers};

/// Where a pack's trusted files lie in a project.
const PACKS_FOLDER: &str = ".terret/packs/";
const AS_A_PACK: &str = "those who need it can take the source as a pack, with `terret add`";

pub struct Input<'a> {
    pub project: &'a Tree,
    pub packs: &'a [LayerRoot<'a>],
    pub config: &'a Config,
    pub registry: &'a Registry,
    pub items: &'a Items,
    pub about: &'a About,
}

/// One plugin. Paths start in the output folder.
pub struct Built {
    pub container: Container,
    pub folder: RelPath,
    /// Its files, and its marketplace.
    pub outputs: Vec<Output>,
    pub deliveries: Vec<Delivery>,
}

pub fn build(containers: &[Container], input: &Input<'_>) -> Result<Vec<Built>> {
    let commands = input.items.documents.iter().filter(|document| document.kind() == Kind::Command);
    let vocabulary = Vocabulary {
        tiers: input.config.models.clone(),
        commands: commands.map(Document::flat_name).collect(),
        servers: input.items.servers.iter().map(|server| server.meta.id.name.clone()).collect(),
        ..Vocabulary::default()
    };
    containers.iter().map(|container| packer::Packer::pack(container, input, &vocabulary)).collect()
}
