//! `terret init`

use std::path::PathBuf;

use terret_import::Options;
use terret_model::text::count;
use terret_model::{CONFIG_FILE, Code, Diagnostic, RelPath, Result};

use super::import::Staged;
use crate::context::Context;
use crate::example;
use crate::outcome::Outcome;
use crate::project::Transaction;

#[derive(clap::Args)]
pub struct Args {
    /// The project's folder; it is made if it does not exist [default: the repository around the working folder]
    dir: Option<PathBuf>,
    /// The clients to serve [default: those that the project has files for]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    clients: Vec<String>,
    /// Start from a small example
    #[arg(long)]
    example: bool,
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    if context.user && (args.example || args.dir.is_some()) {
        let error = Diagnostic::error(Code::Usage, "a folder and `--example` are for a project");
        return Err(error.hint("leave them out, or leave out `--user`").into());
    }
    let root = args
        .dir
        .as_deref()
        .map_or(context.likely_root().to_owned(), |dir| terret_tree::real_path(&context.folder.join(dir)));
    let (transaction, mut tree) = Transaction::begin(context, &root, "init", args.dry_run)?;
    let config = RelPath::of(CONFIG_FILE);
    if tree.is_file(&config)? {
        let error = Diagnostic::error(Code::AlreadyInitialised, "this project uses terret already").file(&config);
        return Err(error.hint("run `terret import` to take in new files, or `terret sync`").into());
    }
    let registry = crate::scope::registry(context, &tree)?;
    args.clients.iter().try_for_each(|id| registry.check(id))?;
    let fallback = example::CLIENTS.map(str::to_owned).to_vec();
    let clients = if args.example && args.clients.is_empty() { fallback.clone() } else { args.clients };
    let found = terret_import::stage(&mut tree, &registry, &Options { clients, fallback, ..Options::default() })?;
    if args.example {
        tree.stage_text(&config, &(tree.read_text(&config)?.unwrap_or_default() + example::ACCEPT))?;
        example::stage(&mut tree)?;
    }
    let staged = Staged::new(context, tree, found)?;
    let mut outcome = Outcome::default();
    staged.summarise(&mut outcome);
    if !args.dry_run && !staged.found.items.is_empty() {
        let question = format!(
            "Go ahead? It changes {}; `terret undo` takes it back.",
            count(terret_apply::changes(&staged.project.tree)?.len(), "file")
        );
        if !context.confirm(&mut outcome, &question, true) {
            outcome.say("Nothing was changed.");
            return Ok(outcome);
        }
    }
    let mut outcome = staged.commit(&transaction, outcome)?;
    if !args.dry_run {
        let folder = args.dir.map(|dir| format!(" in {}", dir.display())).unwrap_or_default();
        let own = if context.user { ".terret/" } else { "" };
        outcome.say(format!("Edit {own}AGENTS.md and .terret/{folder}, then run `terret sync`."));
    }
    Ok(outcome)
}
