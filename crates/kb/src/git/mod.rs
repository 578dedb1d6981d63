//! The base's repository, through the `git` program, so that credential helpers, SSH settings and proxies work.

mod clone;
mod command;
mod commit;
mod files;
mod history;
mod lock;
mod rebase;
mod remote;
mod repo;
mod review;
mod state;

pub use clone::{clone, clone_folder, is_checkout_of, origin};
pub use commit::Message;
pub use repo::{Ignored, Repo};
pub use state::{SyncState, Waiting};
