//! The layer of homes: what people keep in the places of the chosen clients, read through each client's dialect.

mod documents;
pub(crate) mod entries;
mod files;
pub(crate) mod followers;
pub(crate) mod found;
pub(crate) mod held;
pub(crate) mod instructions;
pub(crate) mod layer;
pub(crate) mod packages;
mod portable;
mod reviews;
mod search;
mod texts;
