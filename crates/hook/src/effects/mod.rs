//! What a call would read, change and run, as far as its arguments and the files on disk show.

mod code;
mod diff;
mod disk;
mod expand;
mod find;
mod git;
mod programs;
mod record;
mod script;
mod search;
mod tool;
mod windows;

pub use disk::{Access, Disk, Restricted};
pub use git::is_new;
pub use record::{Effects, Typed};
pub use tool::of;
