//! Items whose home is a client's own file.

mod after_eject;
mod documents;
mod init;
mod instructions;
mod packages;
mod project;
mod random;
mod reports;
mod share_from;
