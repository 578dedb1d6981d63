//! A project's files, with changes staged over them.
//!
//! Every command reads through a [`Tree`] and stages what it wants to change. Later steps of the same command see
//! the staged state, a dry run prints it, and `terret-apply` commits it as one transaction. The disk is read once
//! per path, so the tree also remembers what a file held when the decision about it was made.

mod ahead;
mod find;
pub mod git;
mod home;
mod ignored;
mod links;
mod modes;
mod node;
mod parallel;
mod past;
mod private;
mod process;
mod reads;
mod real_path;
mod roots;
mod sparse;
mod system;
mod tree;

pub use modes::forget_modes;
pub use node::{Entry, Node};
pub use parallel::in_parallel;
pub use process::logged;
pub use real_path::real_path;
pub use roots::find_roots;
pub use system::{System, read_node};
pub use tree::{Difference, Tree};

#[cfg(test)]
mod tests;
