//! Items whose home is a client's own file.

mod documents;
mod init;
mod instructions;
mod packages;
mod project;
mod random;
