//! `terret kb`: makes, serves, checks, searches and draws a knowledge base.

mod choice;
mod serve;

use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use terret_kb::{Base, Hub, Picture};
use terret_model::text::count;
use terret_model::{Code, Diagnostic, RelPath, Result, Severity, limits};
use terret_packs::Spec;

use self::choice::Choice;
use crate::bases::writer;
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
    },
    /// Search a base
    Search {
        /// Words, "a phrase" or a prefix*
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

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    match args.action {
        Action::Init { dir, title, description } => {
            init(&context.folder.join(dir.unwrap_or_default()), title.as_deref(), description.as_deref(), context)
        }
        Action::Serve(args) => serve::run(args, context),
        Action::Lint { base, strict } => lint(&base.folder(context)?, strict),
        Action::Search { query, base, limit } => search(&base.hub(context)?, &query, limit),
        Action::Graph { base, out } => {
            graph(Base::open(&base.folder(context)?, &context.cache_dir()?)?, out.map(|out| context.folder.join(out)))
        }
        Action::Exec { id, base, command } => exec(&base.folder(context)?, &id, &command, context),
        Action::Findings => Ok(findings()),
    }
}

fn init(folder: &Path, title: Option<&str>, description: Option<&str>, context: &Context) -> Result<Outcome> {
    let (created, mut outcome) = (terret_kb::init(folder, title, description)?, Outcome::default());
    if created.is_empty() {
        outcome.say("This is a knowledge base already.");
    } else {
        outcome.say(format!("Committed {}.", created.iter().map(RelPath::as_str).collect::<Vec<_>>().join(", ")));
        let source =
            Spec::from_argument(".", folder, context.find_project().map_or(Path::new(""), |_| &context.folder))?.source;
        outcome
            .say(format!("Give it to a project's clients with `terret add {}`.", terret_hook::shell::quote(&source)));
    }
    outcome.set("created", created);
    Ok(outcome)
}

fn lint(folder: &Path, strict: bool) -> Result<Outcome> {
    let mut outcome = Outcome::default();
    outcome.diagnostics.extend(terret_kb::lint(folder)?);
    let number = |severity| outcome.diagnostics.iter().filter(|finding| finding.severity == severity).count();
    let (errors, warnings) = (number(Severity::Error), number(Severity::Warning));
    outcome.say(format!("{}, {}", count(errors, "error"), count(warnings, "warning")));
    outcome.exit = if errors > 0 || (strict && warnings > 0) { Exit::Found } else { Exit::Fine };
    Ok(outcome)
}

fn search(hub: &Hub, query: &str, limit: u8) -> Result<Outcome> {
    let arguments = [("query".to_owned(), query.into()), ("limit".to_owned(), limit.into())];
    let (found, mut outcome) = (hub.call("search", arguments.into_iter().collect(), &writer()), Outcome::default());
    let hits = found.value["hits"].as_array().map_or(&[][..], Vec::as_slice);
    (outcome.diagnostics, outcome.exit) = (found.errors, if found.is_error { Exit::Failed } else { Exit::Fine });
    if hits.is_empty() && !found.is_error {
        outcome.say("Nothing matches.");
    } else if found.value["matched"] == "any" {
        outcome.say(paint(FAINT, "No concept has every word. These have some:"));
    }
    for hit in hits {
        let field = |key: &str| Some(hit[key].as_str()?.replace(char::is_control, " "));
        let base = field("kb").map(|name| format!("{name}: ")).unwrap_or_default();
        let status = field("status").filter(|status| status != "stable").map(|status| format!(" ({status})"));
        let [id, title, snippet] = ["id", "title", "snippet"].map(|key| field(key).unwrap_or_default());
        outcome.say(format!("{base}{}  {title}{}", paint(STRONG, id), status.unwrap_or_default()));
        outcome.say(format!("  {}", paint(FAINT, snippet)));
    }
    outcome.set("hits", hits);
    outcome.set("matched", &found.value["matched"]);
    Ok(outcome)
}

fn graph(mut base: Base, out: Option<PathBuf>) -> Result<Outcome> {
    let (picture, mut outcome) = (base.picture()?, Outcome::default());
    outcome.set("concepts", picture.concepts);
    outcome.set("links", picture.links);
    if let Some(file) = out {
        if !Picture::may_replace(&file) {
            let problem = Diagnostic::error(Code::Conflict, "this file is not a graph, and would be lost");
            return Err(problem.file(file.display()).hint("give `--out` another name, or delete the file").into());
        }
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

/// Anything unexpected is passed over in silence: the write itself has succeeded.
fn findings() -> Outcome {
    let (payload, mut outcome) = (std::io::stdin().lock().take(limits::FILE_BYTES), Outcome::default());
    let payload: Value = serde_json::from_reader(BufReader::new(payload)).unwrap_or_default();
    if let Some(reminder) = terret_kb::reminder(&payload["tool_response"]) {
        outcome.say(json!({"hookSpecificOutput": {"hookEventName": "PostToolUse", "additionalContext": reminder}}));
    }
    outcome
}
