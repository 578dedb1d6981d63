//! The command line: the only crate that prints.

mod bases;
mod cli;
mod commands;
mod context;
mod dashboard;
mod data_folder;
mod example;
mod homes;
mod layout;
mod machine;
mod meanwhile;
mod outcome;
mod packs;
mod progress;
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
