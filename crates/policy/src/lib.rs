//! The kinds that govern an agent instead of instructing it: hooks, `settings.toml`, `ignore`, `reviews/` and
//! `environment.toml`. [`Policy::load`] reads them, and [`Policy::plan`] plans them together with the other kinds.

mod adopt;
mod import;
mod plan;
mod source;

pub use import::{Imported, Taken, import, import_ignore_files, import_portable, reclaim};
pub use plan::hooks::report_answers;
pub use source::{ENVIRONMENT_FILE, HookItem, Policy, in_project};
