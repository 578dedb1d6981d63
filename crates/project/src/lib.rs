//! The pipeline that every command shares: read the source, plan, stage, commit.
//!
//! It parses no arguments and prints nothing. All that it knows of the machine comes through an [`Environment`].
#![deny(clippy::disallowed_methods)]

mod accept;
mod attention;
mod attributes;
pub mod bases;
pub mod bind;
pub mod bindings;
mod bound;
mod budget;
mod cache;
mod checkup;
mod client_homes;
mod deliveries;
mod ejected;
mod environment;
mod git_notes;
mod homes;
mod importing;
mod inspection;
pub mod machine;
mod moves;
pub mod naming;
mod pack_copies;
pub mod packs;
mod private;
mod programs;
mod project;
mod remnants;
mod review;
pub mod roots;
pub mod server_tools;
mod sharing;
mod sources;
mod sync;
mod transaction;
mod trust;
mod unshared;
mod user_scope;
mod withheld;

pub use accept::accept_problems;
pub use attention::{attention, waiting};
pub use budget::over_budget;
pub use cache::{Answer, SyncCache};
pub use checkup::Checkup;
pub use client_homes::ClientHomes;
pub use deliveries::{Deliveries, ShownDelivery};
pub use environment::Environment;
pub use importing::StagedImport;
pub use inspection::{Inspection, Managed};
pub use private::private_items;
pub use programs::NewProgram;
pub use project::{Options, Project, history, narrow, refuse};
pub use review::review;
pub use sources::{Sources, registry, stage_client};
pub use sync::Synced;
pub use transaction::{Changes, ShownChange, Transaction, retry_if_changed};
