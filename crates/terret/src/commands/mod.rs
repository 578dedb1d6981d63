//! One file per command.

mod clients;
mod hook;
mod kb;
mod probe;
mod stand_in;

use terret_model::Result;

use crate::context::Context;
use crate::outcome::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show what each client reads, with the evidence
    Clients(clients::Args),
    /// Run hooks, or try one against every client
    Hook(hook::Args),
    /// Test a client's data against the installed client
    Probe(probe::Args),
    /// Make, serve, check and search the team's knowledge base
    Kb(kb::Args),
    #[command(name = terret_probe::HELPER, hide = true)]
    StandIn(stand_in::Args),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Outcome> {
        match self {
            Self::Clients(args) => clients::run(args, context),
            Self::Hook(args) => hook::run(args, context),
            Self::Probe(args) => probe::run(args, context),
            Self::Kb(args) => kb::run(args, context),
            Self::StandIn(args) => stand_in::run(args, context),
        }
    }
}
