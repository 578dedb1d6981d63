//! Writes: each is drafted in memory, checked, and committed whole or not at all.

mod artifacts;
mod draft;
mod findings;
mod fix;
mod listings;
mod moves;
mod pages;
mod transaction;

pub use artifacts::write as artifact;
pub use fix::Fixed;
pub use pages::{Operation, apply};
