//! AGENTS.md: how each surface is led to it, and the blocks that carry always-on rules.

mod files;
mod importers;
mod limits;
mod nested;
mod routes;
mod write;

pub(crate) use files::folders;
pub use nested::{INDEX, is_index};
pub(crate) use routes::{BlockFile, BlockRule, Routes};
