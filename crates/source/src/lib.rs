//! `.terret/` and its layers, read into items. Every fault is collected, so that one run shows them all.
#![cfg_attr(not(test), deny(clippy::disallowed_methods))]

mod config;
mod documents;
mod environment;
mod homes;
mod hooks;
mod ignored;
mod items;
mod keys;
mod load;
mod loader;
mod near_misses;
mod places;
mod references;
mod reviews;
mod servers;
mod settings;
mod shared_files;
pub mod table;
mod variants;
pub mod walk;

pub use config::{Config, GitMode, RuleFallback};
pub use environment::{ENVIRONMENT_FILE, shell_text};
pub use homes::entries::{SHEBANG, unfill};
pub use homes::followers::is_same_file;
pub use homes::found::{Homes, InPackage, Namesake, OwnFile, Relation};
pub use homes::held::{Has, Held, Holder};
pub use homes::instructions::{instructions_as_rule, is_sample, rule_name_of_instructions};
pub use homes::packages::{confine, release};
pub use hooks::in_project;
pub use items::{Dev, HookItem, Item, Items, Setting, Source, Step};
pub use load::{load, load_with_homes, parse_document, registry};
pub use loader::LayerRoot;
pub use references::{base_of, goes_along, is_teams};
pub use servers::parse_server;
pub use settings::join;
pub use shared_files::shared_files;
pub use walk::is_litter;
