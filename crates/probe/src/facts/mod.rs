//! A client's data as a list of facts, each with the experiment that would show it false.
//!
//! The wording of a fact is its identity in a recorded run, so it names every value that its experiment rests on.

mod documents;
mod experiment;
mod hooks;
mod instructions;
mod list;
mod probe;
mod restrictions;
mod scope;
mod servers;
mod subject;
mod tools;
mod workplace;

pub use list::Fact;
pub use probe::{Finding, Probe, probe};
pub use scope::Scope;
pub use subject::Subject;
