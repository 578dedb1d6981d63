//! What a surface loads from a tree, when, and what restricts it, whoever wrote the files.
//!
//! [`scan`] gives the whole answer for any [`Files`]. The planner weighs files that do not exist yet, so it calls the
//! steps that the scan is made of: those in [`slot`] and [`instructions`].
#![deny(clippy::disallowed_methods)]

pub mod documents;
mod files;
pub mod hooks;
pub mod imports;
pub mod instructions;
pub mod packages;
mod page;
mod reader;
pub mod restrictions;
pub mod rules;
mod runner;
mod scan;
pub mod servers;
pub mod settings;
pub mod skill_list;
pub mod slot;
mod text;

pub use files::Files;
pub use page::Page;
pub use reader::{Reader, SettingsCache, SettingsFile};
pub use runner::records;
pub use scan::{Loaded, scan};
pub use text::{LoadedText, When, fixed_folder, glob_set};
