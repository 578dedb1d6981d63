//! The hidden command by which `verify` and `probe` start terret inside a scratch run. It is no public interface.

use std::io::{stdin, stdout};
use std::path::PathBuf;

use terret_model::{Code, Diagnostic, Result};
use terret_probe::helper;
use terret_project::Environment;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    job: Job,
}

#[derive(clap::Subcommand)]
enum Job {
    Loopback,
    Run { file: PathBuf },
    Server { tool: String },
    Hook { marker: String, refuses: Option<String> },
}

pub fn run(args: Args, env: &Environment) -> Result<()> {
    let refused = match args.job {
        Job::Loopback => helper::raise_loopback().map(|()| false),
        Job::Run { file } => helper::carry_out(&file, stdin()).map(|()| false),
        Job::Server { tool } => helper::serve(&tool, stdin().lock(), stdout()).map(|()| false),
        Job::Hook { marker, refuses } => helper::record(&env.folder, &marker, refuses.as_deref(), stdin()),
    };
    match refused {
        Ok(false) => Ok(()),
        // Exit 2 with a reason is how a hook says no.
        Ok(true) => Err(Diagnostic::error(Code::Refused, "this call is refused, as a test").into()),
        Err(error) => Err(Diagnostic::error(Code::Io, error.to_string()).into()),
    }
}
