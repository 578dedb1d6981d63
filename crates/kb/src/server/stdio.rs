//! Serves one client on this process's input and output.

use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use terret_model::Result;

use super::handler::{FromRoots, Handler};
use super::lines;
use super::runtime::{failed, run};
use crate::bases::Bases;
use crate::writer::Writer;

/// Serves until the client closes its end. With `from_roots`, `bases` is only for a client that names no roots.
pub fn stdio(bases: Bases, writer: Writer, from_roots: Option<FromRoots>) -> Result<()> {
    let handler = Handler::new(bases, writer, from_roots);
    run(async {
        match handler.serve(lines::Lines::open()).await {
            Ok(service) => service.waiting().await.map(drop).map_err(failed),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(failed(error)),
        }
    })
}
