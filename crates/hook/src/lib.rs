//! Hooks and guards: their source files, their native entries, and the runner that those entries call.
//!
//! The runner is on the path of every tool call. It reads only the hook files, `settings.toml`, the manifest and one
//! client's `[hooks]` section.

mod answer;
mod arguments;
mod call;
mod dialects;
pub mod direct;
mod effects;
pub mod entry;
pub mod event;
mod guards;
mod hook;
pub mod ignore;
pub mod import;
mod manifest;
mod names;
pub mod native;
mod patch;
mod paths;
mod process;
pub mod program;
mod project;
pub mod references;
mod reply;
mod request;
pub mod rule;
mod run;
mod script;
mod settings;
pub mod shell;
mod shells;
mod subfolder;
pub mod template;
mod toml_file;
pub mod touch;
pub mod trial;
mod unattended;
pub mod without_terret;

pub use answer::Answer;
pub use hook::{Command, GUARDS, HOOK_FILE, Hook, OnError};
pub use manifest::{AgentTools, FromHome, ImportedFile, ListedHook, MANIFEST_FILE, Manifest};
pub use project::Places;
pub use reply::Response;
pub use request::{Ledger, Request, Surroundings};
pub use run::run;
pub use script::ONLY_PROGRAM;
pub use settings::{Guards, Permission, SETTINGS_FILE, Sandbox, Settings};
pub use shells::is_remainder;
pub use subfolder::SUBFOLDER_GUARDS;
pub use toml_file::line_of_key;
