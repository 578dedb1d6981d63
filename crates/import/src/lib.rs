//! Takes what a project already has into the source, takes edits of generated files back, and lets a project go.
//!
//! [`stage`] works on a tree and commits nothing: it writes the source and takes away the native files that the
//! source now stands for. An ordinary sync on the same tree then writes each client's files anew.

mod account;
mod adopt;
mod audience;
mod config;
mod documents;
mod eject;
mod ejected;
mod environment;
mod hooks;
mod import;
mod instructions;
mod links;
mod mentions;
mod options;
mod origins;
mod pointer;
mod rebase;
mod report;
mod servers;
mod settings;
mod source_files;
mod stage;
mod texts;
mod tools;

pub use adopt::{Adoption, adopt};
pub use eject::{Ejection, eject};
pub use mentions::stale_mentions;
pub use options::{Kept, Options};
pub use origins::Origins;
pub use report::{Fate, Item, Report, Seen};
pub use stage::{detect, stage};
