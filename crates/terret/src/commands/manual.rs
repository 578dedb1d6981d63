//! `terret manual`: the command reference, from the same definitions as `--help`.

use std::fmt::Write;
use std::path::PathBuf;

use clap::{Arg, Command};
use serde::Serialize;
use terret_model::{Diagnostic, Result};
use terret_project::Environment;

use crate::arguments::USER_COMMANDS;
use crate::output::{Report, Ui};

#[derive(clap::Args)]
pub struct Args {
    /// Write man pages into DIR instead
    #[arg(long, value_name = "DIR")]
    man: Option<PathBuf>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Manual {
    Reference {
        markdown: String,
    },
    ManPages {
        folder: String,
        #[serde(skip)]
        given: PathBuf,
    },
}

impl Report for Manual {
    fn render(&self, ui: &mut Ui) {
        match self {
            Self::Reference { markdown } => ui.say(markdown.trim_end()),
            Self::ManPages { given, .. } => ui.say(format!("Wrote the man pages to {}", given.display())),
        }
    }
}

pub fn run(args: Args, env: &Environment, cli: Command) -> Result<Manual> {
    let mut root = cli.disable_help_subcommand(true);
    if let Some(given) = args.man {
        let folder = env.folder.join(&given);
        std::fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(root, &folder))
            .map_err(|error| Diagnostic::io("write", given.display(), &error))?;
        return Ok(Manual::ManPages { folder: folder.to_string_lossy().into_owned(), given });
    }
    root.build();
    let mut page = String::from(
        "# Commands\n\nMade by `terret manual`. With no command, terret opens the dashboard on a terminal and prints \
         `status` elsewhere.\nA command exits with 0 if all is well, 1 if it found something, and 2 if it could not \
         run and changed nothing.\n\n| Command | Does |\n|---|---|\n",
    );
    for command in visible(&root) {
        let name = command.get_name();
        let _ = writeln!(page, "| [`{name}`](#terret-{name}) | {} |", cell(command.get_about()));
    }
    let unscoped = visible(&root).map(Command::get_name).filter(|name| !USER_COMMANDS.contains(name));
    let unscoped = terret_model::text::code_list(unscoped);
    let _ = writeln!(page, "\nEvery command takes these options, except that `--user` is refused by\n{unscoped}.");
    options(&mut page, root.get_arguments().filter(|argument| argument.is_global_set()));
    visible(&root).for_each(|command| section(&mut page, command, "##"));
    Ok(Manual::Reference { markdown: page })
}

fn visible(command: &Command) -> impl Iterator<Item = &Command> {
    command.get_subcommands().filter(|inner| !inner.is_hide_set() && inner.get_name() != "help")
}

fn section(page: &mut String, command: &Command, level: &str) {
    let (name, usage) = (command.get_bin_name().unwrap_or_default(), command.clone().render_usage().to_string());
    let usage: Vec<&str> = usage.trim_start_matches("Usage:").lines().map(str::trim).collect();
    let about = command.get_long_about().or(command.get_about()).map(ToString::to_string).unwrap_or_default();
    let _ = write!(page, "\n{level} {name}\n\n{}.\n\n```\n{}\n```\n", about.trim_end_matches('.'), usage.join("\n"));
    let is_own = |argument: &&Arg| !argument.is_global_set() && !argument.is_hide_set() && argument.get_id() != "help";
    options(page, command.get_arguments().filter(is_own));
    visible(command).for_each(|inner| section(page, inner, "###"));
}

fn options<'a>(page: &mut String, arguments: impl Iterator<Item = &'a Arg>) {
    for (index, argument) in arguments.enumerate() {
        page.push_str(if index == 0 { "\n| Argument | Meaning |\n|---|---|\n" } else { "" });
        let short = argument.get_short().filter(|_| argument.get_long().is_some());
        let mut meaning = cell(argument.get_help());
        if argument.get_action().takes_values() {
            let values = argument.get_possible_values();
            let values: Vec<String> = values.iter().map(|value| format!("`{}`", value.get_name())).collect();
            meaning.extend((!values.is_empty()).then(|| format!(": {}", values.join(", "))));
            meaning.extend(argument.get_default_values().first().map(|it| format!(" (default `{}`)", it.display())));
        }
        let short = short.map(|letter| format!("`-{letter}`, ")).unwrap_or_default();
        let _ = writeln!(page, "| {short}`{}` | {meaning} |", cell(Some(argument)));
    }
}

fn cell(text: Option<impl ToString>) -> String {
    text.map(|text| text.to_string().replace('|', "\\|").replace('\n', " ")).unwrap_or_default()
}
