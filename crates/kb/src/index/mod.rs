//! The index: a disposable SQLite file outside the base, shared by every process that serves it.

mod database;
mod language;
mod lookup;
mod postings;
mod query;
mod ranking;
mod record;
mod refresh;
mod search;
mod snippet;
mod watch;
mod words;

pub use database::Index;
pub use lookup::Summary;
