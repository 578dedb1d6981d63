//! The tools: what a client is told about them, and the code that each one runs. No protocol here.

mod call;
mod table;

pub use table::{Access, TOOLS, Tool};
