//! `terret kb`: makes, serves, checks, searches and draws a knowledge base.

mod choice;
mod reports;
mod serve;

use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use serde_json::Value;
use terret_kb::{Base, Bases, Drawing};
use terret_model::{Code, Diagnostic, Result, limits};
use terret_packs::Spec;
use terret_project::Environment;
use terret_project::bases::writer;

use self::choice::Choice;
use self::reports::{Found, Graph, GraphPage, Linted, Made, Reminder};
use crate::context::Context;
use crate::output::Printed;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a folder a knowledge base, keeping what is in it
    Init {
        /// The folder; the current one by default
        dir: Option<PathBuf>,
        /// The base's title; the folder's name by default
        #[arg(long)]
        title: Option<String>,
        /// One sentence that tells agents when to use it
        #[arg(long)]
        description: Option<String>,
    },
    /// Serve bases over MCP, on stdio or HTTP
    Serve(serve::Args),
    /// Check every page; exit 1 on an error
    Lint {
        #[command(flatten)]
        base: Choice,
        /// Exit 1 on a warning too
        #[arg(long)]
        strict: bool,
        /// First make the pages conform to OKF, in one commit: add types, and turn wikilinks into Markdown links
        #[arg(long)]
        fix: bool,
    },
    /// Search a base
    Search {
        /// A question, words, "a phrase" or a prefix*
        query: String,
        #[command(flatten)]
        base: Choice,
        /// The most hits to show
        #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u8).range(1..=50))]
        limit: u8,
    },
    /// Draw the links as one self-contained HTML page
    Graph {
        #[command(flatten)]
        base: Choice,
        /// Write the page to FILE instead of printing it
        #[arg(long, short, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Run a command with the SOPS secrets that a concept names in its environment
    Exec {
        /// The concept's id
        id: String,
        #[command(flatten)]
        base: Choice,
        /// The program and its arguments
        #[arg(last = true, required = true)]
        command: Vec<String>,
    },
    /// The hook that repeats a write's findings to the model
    #[command(hide = true)]
    Findings,
}

pub fn run(args: Args, context: &Context) -> Result<Printed> {
    let env = &context.env;
    Ok(match args.action {
        Action::Init { dir, title, description } => context.present(init(
            &env.folder.join(dir.unwrap_or_default()),
            title.as_deref(),
            description.as_deref(),
            env,
        )?),
        Action::Serve(args) => serve::run(args, env).map(|()| context.present(()))?,
        Action::Lint { base, strict, fix } => context.present(lint(&base.folder(env)?, strict, fix, env)?),
        Action::Search { query, base, limit } => context.present(search(&base.served(env)?, &query, limit, env)),
        Action::Graph { base, out } => {
            let base = Base::open(&base.folder(env)?, &env.cache_dir()?)?;
            context.present(graph(base, out.map(|out| env.folder.join(out)))?)
        }
        Action::Exec { id, base, command } => exec(&base.folder(env)?, &id, &command, env)?,
        Action::Findings => context.present(findings()),
    })
}

fn init(folder: &Path, title: Option<&str>, description: Option<&str>, env: &Environment) -> Result<Made> {
    let created = terret_kb::init(folder, title, description)?;
    let source = Spec::from_argument(".", folder, env.find_project().map_or(Path::new(""), |_| &env.folder))?.source;
    Ok(Made { created, source })
}

fn lint(folder: &Path, strict: bool, fix: bool, env: &Environment) -> Result<Linted> {
    let fixed = if fix { Some(Base::open(folder, &env.cache_dir()?)?.fix(&writer(env))?) } else { None };
    Ok(Linted { fixed, findings: terret_kb::lint(folder)?, strict })
}

fn search(served: &Bases, query: &str, limit: u8, env: &Environment) -> Found {
    let arguments = [("query".to_owned(), query.into()), ("limit".to_owned(), limit.into())];
    let found = served.call("search", arguments.into_iter().collect(), &writer(env));
    let hits = found.value["hits"].as_array().cloned().unwrap_or_default();
    Found { hits, matched: found.value["matched"].clone(), errors: found.errors, has_failed: found.is_error }
}

fn graph(base: Base, out: Option<PathBuf>) -> Result<Graph> {
    let Drawing { concepts, links, html, .. } = Drawing::of(&base)?;
    let Some(file) = out else { return Ok(Graph { concepts, links, page: GraphPage::Html(html) }) };
    if !Drawing::may_replace(&file) {
        let problem = Diagnostic::error(Code::Conflict, "this file is not a graph, and would be lost");
        return Err(problem.file(file.display()).hint("give `--out` another name, or delete the file").into());
    }
    std::fs::write(&file, html).map_err(|error| Diagnostic::io("write", file.display(), &error))?;
    Ok(Graph { concepts, links, page: GraphPage::File(file.display().to_string()) })
}

/// Ends with the command's own exit code.
fn exec(folder: &Path, id: &str, command: &[String], env: &Environment) -> Result<Printed> {
    let (program, arguments) = command.split_first().map_or(("", command), |(first, rest)| (first, rest));
    log::debug!("start {program}");
    let mut child = terret_hook::program::command(program, &env.folder);
    let status = child.args(arguments).envs(terret_kb::secrets(folder, id)?).status();
    std::process::exit(status.map_err(|error| Diagnostic::io("run", program, &error))?.code().unwrap_or(1))
}

/// Anything unexpected is passed over in silence: the write itself has succeeded.
fn findings() -> Option<Reminder> {
    let payload = std::io::stdin().lock().take(limits::FILE_BYTES);
    let payload: Value = serde_json::from_reader(BufReader::new(payload)).ok()?;
    Some(Reminder { text: terret_kb::reminder(&payload["tool_response"])? })
}
