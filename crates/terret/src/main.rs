//! The command line: the only crate that reads the environment and prints.

mod cli;
mod commands;
mod context;
mod installed;
mod outcome;
mod style;

use std::process::ExitCode;

fn main() -> ExitCode {
    cli::run()
}
