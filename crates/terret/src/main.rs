//! The command line: the only crate that reads the environment and prints.

mod bases;
mod cli;
mod commands;
mod context;
mod example;
mod installed;
mod outcome;
mod packs;
mod project;
mod report;
mod runner;
mod style;
mod watch;

use std::process::ExitCode;

fn main() -> ExitCode {
    runner::request().map_or_else(cli::run, |request| runner::main(&request))
}
