//! What a page refers to, where that leads, and how to respell it after a move.

mod destinations;
mod html;
mod link;
mod resolve;
mod respell;

pub use destinations::destinations;
pub use link::{Link, Reference, Syntax, encode, local_path, of};
pub use resolve::{Files, keys_of, name_key, resolve};
pub use respell::{Move, without_wikilinks};
