//! Parses the arguments, runs one command and prints its outcome.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgMatches, ColorChoice, CommandFactory, FromArgMatches, Parser};
use terret_model::{Code, Diagnostic, Result};

use crate::commands::Command;
use crate::context::Context;
use crate::outcome::{Exit, Outcome, exit_after};
use crate::replay::Replay;
use crate::scope::USER_COMMANDS;

const TRIES: usize = 5;

/// Write agent configuration once; every AI coding client gets it exactly once.
#[derive(Parser)]
#[command(name = "terret", version)]
pub struct Cli {
    #[command(flatten)]
    global: Global,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// Run as if started in DIR
    #[arg(short = 'C', global = true, value_name = "DIR")]
    pub directory: Option<PathBuf>,
    /// Act on your user scope, ~/.config/terret, and on the clients' files in the home folder
    #[arg(long, global = true)]
    pub user: bool,
    /// Print one JSON object on stdout
    #[arg(long, global = true)]
    pub json: bool,
    /// Print errors only
    #[arg(long, short, global = true)]
    pub quiet: bool,
    /// Answer yes to every question
    #[arg(long, short, global = true)]
    pub yes: bool,
    /// Take packs from the cache alone
    #[arg(long, global = true)]
    pub offline: bool,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    pub color: ColorChoice,
}

pub fn run() -> ExitCode {
    let parsed = Cli::command().try_get_matches().and_then(|found| Ok((Cli::from_arg_matches(&found)?, found)));
    let (Cli { global, .. }, matches) = match parsed {
        Ok(parsed) => parsed,
        Err(error) => return refuse(&error),
    };
    match global.color {
        ColorChoice::Auto => {}
        ColorChoice::Always => anstream::ColorChoice::Always.write_global(),
        ColorChoice::Never => anstream::ColorChoice::Never.write_global(),
    }
    let (context, name) = (Context::new(&global), command_name(&matches));
    let replay = context.as_ref().ok().filter(|_| matches!(&*name, "sync" | "check")).and_then(Replay::new);
    if let Some(printed) = replay.as_ref().and_then(Replay::recall) {
        return printed.print();
    }
    let outcome = context.and_then(|context| run_command(&matches, &context)).unwrap_or_else(Outcome::from);
    let replay = replay.filter(|_| outcome.is_repeatable);
    let printed = if global.json { outcome.as_json(&name) } else { outcome.for_people(global.quiet) };
    replay.and_then(|replay| replay.keep(&printed));
    printed.print()
}

fn run_command(matches: &ArgMatches, context: &Context) -> Result<Outcome> {
    let name = matches.subcommand_name().unwrap_or("status");
    if context.user && !USER_COMMANDS.contains(&name) {
        let error = Diagnostic::error(Code::Usage, format!("`terret {name}` has no user scope"));
        return Err(error.hint("leave out `--user`").into());
    }
    let usage = |error: clap::Error| Diagnostic::error(Code::Usage, error.to_string());
    let mut outcome = patiently(|| match Cli::from_arg_matches(matches).map_err(usage)?.command {
        Some(command) => command.run(context),
        None if context.interactive && !context.quiet && !context.user && crate::dashboard::can_open() => {
            crate::dashboard::run(context)
        }
        None => Command::Status(Default::default()).run(context),
    });
    outcome.diagnostics.iter_mut().for_each(crate::packs::blame);
    Ok(if context.user { outcome.at_user_scope(&context.home_tree()?, name) } else { outcome })
}

/// Runs a command, and again if a running client rewrote one of its files meanwhile: it has then changed nothing.
pub fn patiently(command: impl Fn() -> Result<Outcome>) -> Outcome {
    let was_overtaken = |result: &Result<Outcome>| {
        result.as_ref().is_err_and(|it| it.0.iter().any(|it| it.code == Code::ChangedMeanwhile))
    };
    let settled = (1..TRIES).map(|_| command()).find(|result| !was_overtaken(result));
    settled.unwrap_or_else(command).unwrap_or_else(Outcome::from)
}

/// `sync`, or `kb lint`.
fn command_name(matches: &ArgMatches) -> String {
    if matches.subcommand().is_none() {
        return "status".into();
    }
    let chain = std::iter::successors(matches.subcommand(), |(_, inner)| inner.subcommand());
    chain.map(|(name, _)| name).collect::<Vec<_>>().join(" ")
}

/// A program that asked for JSON gets JSON, even when its arguments are wrong.
fn refuse(error: &clap::Error) -> ExitCode {
    if !error.use_stderr() || !std::env::args_os().any(|argument| argument == "--json") {
        return exit_after(error.print(), if error.use_stderr() { Exit::Failed } else { Exit::Fine } as u8);
    }
    let text = error.to_string();
    let message = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
    let name = Cli::command().ignore_errors(true).try_get_matches().ok();
    let name = name.filter(|found| found.subcommand().is_some()).map(|found| command_name(&found));
    let failure = Diagnostic::error(Code::Usage, message).hint("see `terret --help`");
    Outcome::from(terret_model::Failure::from(failure)).as_json(&name.unwrap_or_default()).print()
}
