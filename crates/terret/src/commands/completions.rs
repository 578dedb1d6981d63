//! `terret completions`: a shell's completion script.

use clap::CommandFactory;
use clap_complete::Shell;
use terret_model::Result;

use crate::cli::Cli;
use crate::outcome::Outcome;

#[derive(clap::Args)]
pub struct Args {
    /// The shell to write a script for
    shell: Shell,
}

pub fn run(args: Args) -> Result<Outcome> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "terret", &mut script);
    let (script, mut outcome) = (String::from_utf8_lossy(&script), Outcome::default());
    outcome.say(script.trim_end());
    outcome.set("script", script);
    Ok(outcome)
}
