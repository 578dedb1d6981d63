//! Chooses the slots to write, and says how each item reaches each surface. It reads a tree and writes nothing.
#![cfg_attr(not(test), deny(clippy::disallowed_methods))]

mod allows;
mod cost;
mod disable;
mod documents;
mod environment;
mod guards;
mod held;
mod hook_entries;
mod hooks;
mod ignore_files;
mod imports;
mod instructions;
mod obstacle;
mod on_touch;
mod overlap;
mod pass;
mod passes;
mod pasted_servers;
mod permissions;
mod plan;
mod references;
mod report;
mod reviews;
mod sandbox;
mod servers;
mod settings;
mod skill_list;
mod solve;
mod standalone;
mod switches;
mod tool_filters;
mod user_files;

pub use environment::dev_element;
pub use guards::WITHOUT_TERRET;
pub use hooks::report_answers;
pub use instructions::{INDEX, is_index};
pub use passes::plan;
pub use plan::{Input, Places, Plan};
pub use reviews::{review_heading, review_mark};
pub use standalone::{EJECTED_HOOKS, ejected_folder};
pub use terret_hook::without_terret::FALLBACK_FOLDER;
pub use user_files::UserFiles;
