//! Asks the real clients, offline: what a project's files deliver, and whether a client's data is true.
//!
//! A client runs on scratch folders against a stand-in model. terret starts itself again as the helper that holds the
//! model and the client inside the namespaces, and as the recorders that replace hooks and servers.

pub mod facts;
mod marker;
mod model;
pub mod pages;
mod sandbox;
pub mod verify;

pub use model::{Script, StandIn};
pub use sandbox::isolation::Isolation;
pub use sandbox::{HELPER, Host, Unavailable};

/// The release of an installed surface, asked of it in a scratch home.
pub fn version(host: &Host, target: &terret_clients::Surface) -> Option<String> {
    sandbox::Sandbox::open(host, target).ok().map(|sandbox| sandbox.version.clone())
}

/// The jobs of terret's hidden command, [`HELPER`].
pub mod helper {
    pub use crate::model::mcp::serve_lines as serve;
    pub use crate::sandbox::isolation::raise_loopback;
    pub use crate::sandbox::job::carry_out;
    pub use crate::sandbox::recorder::record;
}
