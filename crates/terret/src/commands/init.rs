//! `terret init`

use std::path::{Path, PathBuf};

use terret_clients::Registry;
use terret_model::{CONFIG_FILE, Diagnostic, RelPath, Result};
use terret_tree::Tree;

use crate::context::Context;
use crate::example;
use crate::outcome::Outcome;
use crate::project::{Project, Selection, Transaction};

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
    let root = args.dir.as_deref().map_or(context.likely_root().to_owned(), |dir| real_path(&context.folder.join(dir)));
    let (transaction, mut tree) = Transaction::begin(context, &root, "init", args.dry_run)?;
    let config = RelPath::of(CONFIG_FILE);
    if tree.is_file(&config)? {
        let error = Diagnostic::error("already-initialised", "this project uses terret already").file(&config);
        return Err(error.hint("run `terret sync`").into());
    }
    let registry = terret_source::registry(&tree)?;
    args.clients.iter().try_for_each(|id| registry.check(id))?;
    let mut clients = if args.clients.is_empty() && !args.example { detect(&tree, &registry)? } else { args.clients };
    if clients.is_empty() {
        clients = example::CLIENTS.map(str::to_owned).to_vec();
    }
    let list = clients.iter().map(|id| format!("\"{id}\"")).collect::<Vec<_>>().join(", ");
    let accept = if args.example { example::ACCEPT } else { "" };
    tree.stage_text(&config, &format!("version = 1\nclients = [{list}]\n{accept}"))?;
    if args.example {
        example::stage(&mut tree)?;
    }
    let mut outcome = Project::plan(context, tree, &Selection::default())?.sync(&transaction, false)?;
    if !args.dry_run {
        let folder = args.dir.map(|dir| format!(" in {}", dir.display())).unwrap_or_default();
        outcome.say(format!("Edit AGENTS.md and .terret/{folder}, then run `terret sync`."));
    }
    Ok(outcome)
}

fn detect(tree: &Tree, registry: &Registry) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for id in registry.ids() {
        if registry.client(id)?.detect.iter().any(|path| tree.kind(path).is_ok_and(|kind| kind.is_some())) {
            found.push(id.to_owned());
        }
    }
    Ok(found)
}

/// The path with the links resolved in the part of it that exists.
fn real_path(path: &Path) -> PathBuf {
    match (path.canonicalize(), path.parent(), path.file_name()) {
        (Ok(real), ..) => real,
        (_, Some(parent), Some(name)) => real_path(parent).join(name),
        _ => path.to_owned(),
    }
}
