//! One file per command.

use terret_model::Result;

use crate::context::Context;
use crate::outcome::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self, context: &Context) -> Result<Outcome> {
        match self {}
    }
}
