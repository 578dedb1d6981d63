//! `terret kb`: makes, serves, checks, searches and draws a knowledge base.

use std::path::{Path, PathBuf};

use terret_kb::server::{self, Http, Tokens};
use terret_kb::{Base, Hub, Mount, Writer};
use terret_model::text::count;
use terret_model::{Diagnostic, RelPath, Result, Severity};

use crate::context::Context;
use crate::outcome::{Exit, Outcome};
use crate::style::{FAINT, STRONG, paint};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a folder a knowledge base, keeping what is in it
    Init {
        dir: Option<PathBuf>,
        /// The base's title; the folder's name by default
        #[arg(long)]
        title: Option<String>,
        /// One sentence that tells agents when to use it
        #[arg(long)]
        description: Option<String>,
    },
    /// Serve bases over MCP, on stdio or HTTP
    Serve(Serve),
    /// Check every page; exit 1 on an error
    Lint {
        dir: Option<PathBuf>,
        /// Exit 1 on a warning too
        #[arg(long)]
        strict: bool,
    },
    /// Search a base
    Search {
        query: String,
        dir: Option<PathBuf>,
        #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..))]
        limit: u16,
    },
    /// Draw the links as one self-contained HTML page
    Graph {
        dir: Option<PathBuf>,
        /// Write the page to FILE instead of printing it
        #[arg(long, short, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Run a command with the SOPS secrets that a concept names in its environment
    Exec {
        /// The concept's id
        id: String,
        dir: Option<PathBuf>,
        #[arg(last = true, required = true)]
        command: Vec<String>,
    },
}

#[derive(clap::Args)]
struct Serve {
    /// Each base's folder, or NAME=DIR to give it another name than the folder's
    #[arg(value_name = "DIR")]
    bases: Vec<String>,
    /// Listen on HOST:PORT, or on a loopback PORT, instead of stdio
    #[arg(long, value_name = "ADDR")]
    http: Option<String>,
    /// The bearer tokens and what each may do; required beyond loopback
    #[arg(long, value_name = "FILE", requires = "http")]
    tokens: Option<PathBuf>,
    /// Accept requests from web pages of this origin
    #[arg(long, value_name = "ORIGIN", requires = "http")]
    allow_origin: Vec<String>,
    /// Offer no tool that writes
    #[arg(long)]
    read_only: bool,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let root = |dir: Option<PathBuf>| {
        dir.map_or_else(|| terret_kb::root_of(&context.folder).to_owned(), |dir| context.folder.join(dir))
    };
    match args.action {
        Action::Init { dir, title, description } => {
            init(&context.folder.join(dir.unwrap_or_default()), title.as_deref(), description.as_deref())
        }
        Action::Serve(args) => serve(args, context),
        Action::Lint { dir, strict } => lint(&root(dir), strict),
        Action::Search { query, dir, limit } => search(Base::open(&root(dir), &context.cache_dir()?)?, &query, limit),
        Action::Graph { dir, out } => {
            graph(Base::open(&root(dir), &context.cache_dir()?)?, out.map(|out| context.folder.join(out)))
        }
        Action::Exec { id, dir, command } => exec(&root(dir), &id, &command, context),
    }
}

fn init(folder: &Path, title: Option<&str>, description: Option<&str>) -> Result<Outcome> {
    let (created, mut outcome) = (terret_kb::init(folder, title, description)?, Outcome::default());
    if created.is_empty() {
        outcome.say("This is a knowledge base already.");
    } else {
        outcome.say(format!("Committed {}.", created.iter().map(RelPath::as_str).collect::<Vec<_>>().join(", ")));
        outcome.say("To give it to a project's clients, add this to its .terret/terret.toml and run `terret sync`:");
        let name = terret_kb::name_of(folder).to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let path = serde_json::Value::from(folder.components().collect::<PathBuf>().to_string_lossy());
        outcome.say(format!("\n  [kb.{name}]\n  path = {path}"));
    }
    outcome.set("created", created);
    Ok(outcome)
}

/// The person behind a server on stdio.
pub fn writer() -> Writer {
    Writer { author: variable("TERRET_KB_AUTHOR"), ..Writer::default() }
}

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn serve(args: Serve, context: &Context) -> Result<Outcome> {
    let here = [terret_kb::root_of(&context.folder).to_string_lossy().into_owned()];
    let mut hub = Hub::default();
    for given in if args.bases.is_empty() { &here } else { args.bases.as_slice() } {
        let named = given.split_once('=').filter(|_| !context.folder.join(given).exists());
        let folder = context.folder.join(named.map_or(given.as_str(), |(_, dir)| dir));
        let base = Base::open_to_serve(&folder, &context.cache_dir()?)?;
        let name = named.map_or_else(|| terret_kb::name_of(&folder), |(name, _)| name.to_owned());
        if hub.0.iter().any(|mount| mount.name == name) {
            let twice = Diagnostic::error("duplicate-base", format!("two bases are called `{name}`"));
            return Err(twice.hint("name them with NAME=DIR").into());
        }
        hub.0.push(Mount::local(&name, Ok(base)).allowing_writes(!args.read_only));
    }
    let Some(address) = args.http else { return server::stdio(hub, writer(), None).map(|()| Outcome::default()) };
    let tokens = args.tokens.map(|file| {
        let read = std::fs::read_to_string(context.folder.join(&file));
        let source = read.map_err(|error| Diagnostic::io("read", file.display(), &error))?;
        Tokens::parse(&file.to_string_lossy(), &source, &hub, variable)
    });
    let names = hub.0.iter().map(|mount| mount.name.clone()).collect::<Vec<_>>().join(", ");
    let http = Http::bind(&address, hub, tokens.transpose()?, &args.allow_origin)?;
    anstream::eprintln!("Serving {names} at http://{}/mcp", http.address);
    http.serve().map(|()| Outcome::default())
}

fn lint(folder: &Path, strict: bool) -> Result<Outcome> {
    let mut outcome = Outcome::default();
    outcome.diagnostics = terret_kb::lint(folder)?;
    let number = |severity| outcome.diagnostics.iter().filter(|finding| finding.severity == severity).count();
    let (errors, warnings) = (number(Severity::Error), number(Severity::Warning));
    outcome.say(format!("{}, {}", count(errors, "error"), count(warnings, "warning")));
    outcome.exit = if errors > 0 || (strict && warnings > 0) { Exit::Found } else { Exit::Fine };
    Ok(outcome)
}

fn search(mut base: Base, query: &str, limit: u16) -> Result<Outcome> {
    let (found, mut outcome) = (base.search(query, &RelPath::root(), limit.into())?, Outcome::default());
    if found.hits.is_empty() {
        outcome.say("Nothing matches.");
    } else if found.matched == "any" {
        outcome.say(paint(FAINT, "No concept has every word. These have some:"));
    }
    for hit in &found.hits {
        let status = hit.status.as_ref().filter(|status| *status != "stable").map(|status| format!(" ({status})"));
        outcome.say(format!("{}  {}{}", paint(STRONG, hit.id.escape_debug()), hit.title, status.unwrap_or_default()));
        outcome.say(format!("  {}", paint(FAINT, &hit.snippet)));
    }
    outcome.set("hits", found.hits);
    outcome.set("matched", found.matched);
    Ok(outcome)
}

fn graph(mut base: Base, out: Option<PathBuf>) -> Result<Outcome> {
    let (picture, mut outcome) = (base.picture()?, Outcome::default());
    outcome.set("concepts", picture.concepts);
    outcome.set("links", picture.links);
    if let Some(file) = out {
        std::fs::write(&file, picture.html).map_err(|error| Diagnostic::io("write", file.display(), &error))?;
        let (concepts, links) = (count(picture.concepts, "concept"), count(picture.links, "link"));
        outcome.say(format!("Drew {concepts} and {links} in {}", file.display()));
        outcome.set("file", file);
    } else {
        outcome.say(picture.html.trim_end());
        outcome.set("html", picture.html);
    }
    Ok(outcome)
}

/// Ends with the command's own exit code.
fn exec(folder: &Path, id: &str, command: &[String], context: &Context) -> Result<Outcome> {
    let (program, arguments) = command.split_first().map_or(("", command), |(first, rest)| (first, rest));
    let mut child = std::process::Command::new(program);
    let status = child.args(arguments).envs(terret_kb::secrets(folder, id)?).current_dir(&context.folder).status();
    std::process::exit(status.map_err(|error| Diagnostic::io("run", program, &error))?.code().unwrap_or(1))
}
