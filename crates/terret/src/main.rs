//! The command line: the only crate that reads the environment and prints.

mod bases;
mod cli;
mod commands;
mod context;
mod dashboard;
mod example;
mod installed;
mod layout;
mod machine;
mod outcome;
mod packs;
mod project;
mod replay;
mod report;
mod runner;
mod scope;
mod sight;
mod style;
mod views;
mod watch;

use std::process::ExitCode;

fn main() -> ExitCode {
    runner::request().map_or_else(cli::run, |request| runner::main(&request))
}
