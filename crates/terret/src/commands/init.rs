//! `terret init`

use std::path::PathBuf;

use serde::Serialize;
use terret_clients::Registry;
use terret_import::Options;
use terret_model::text::count;
use terret_model::{CONFIG_FILE, Code, Diagnostic, RelPath, Result, SOURCE_DIR};
use terret_project::machine::USUAL_CLIENTS;
use terret_project::{StagedImport, Transaction};
use terret_tree::{Tree, real_path};

use super::import::{self, Written};
use crate::context::Context;
use crate::example;
use crate::output::{Confirmed, Report, Ui};
use crate::report::imported::Imported;

#[derive(clap::Args)]
pub struct Args {
    /// The project's folder; it is made if it does not exist [default: the repository around the working folder]
    dir: Option<PathBuf>,
    /// The clients to serve [default: those that the project has files for]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    clients: Vec<String>,
    /// Move what the clients have into .terret/, in place of sharing it from where it is
    #[arg(long)]
    import: bool,
    /// Start from a small example
    #[arg(long)]
    example: bool,
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Serialize)]
pub struct Started {
    #[serde(flatten)]
    written: Written,
    #[serde(skip)]
    args: Args,
    /// The file of the user's instructions.
    #[serde(skip)]
    instructions: &'static str,
    #[serde(skip)]
    has_homes: bool,
    #[serde(skip)]
    has_instructions: bool,
}

impl Report for Started {
    fn render(&self, ui: &mut Ui) {
        self.written.render(ui);
        if !self.args.dry_run {
            let folder = self.args.dir.as_ref().map(|dir| format!(" in {}", dir.display())).unwrap_or_default();
            let (instructions, source) = (ui.path(self.instructions), ui.path(SOURCE_DIR));
            let files = match (self.has_homes, self.has_instructions) {
                (true, _) => "Go on editing the files that you have".to_owned(),
                (false, true) => format!("Edit {instructions} and {source}/"),
                (false, false) => format!("Create {instructions} or add to {source}/"),
            };
            ui.say(format!("{files}{folder}, then run `{}`.", ui.command("sync")));
        }
    }
}

pub fn run(args: Args, context: &Context) -> Result<Confirmed<Imported, Started>> {
    let env = &context.env;
    if env.user && (args.example || args.dir.is_some()) {
        let error = Diagnostic::error(Code::Usage, "a folder and `--example` are for a project");
        return Err(error.hint("leave them out, or leave out `--user`").into());
    }
    let root = args.dir.as_ref().map_or(env.likely_root().to_owned(), |dir| real_path(&env.folder.join(dir)));
    let (transaction, tree) = Transaction::begin(env, &root, "init", args.dry_run)?;
    let config = RelPath::of(CONFIG_FILE);
    if tree.is_file(&config)? {
        let error = Diagnostic::error(Code::AlreadyInitialised, "this project uses terret already").file(&config);
        let hint = format!("run `{}` to take in new files, or `{}`", tree.command("import"), tree.command("sync"));
        return Err(error.hint(hint).into());
    }
    let mut clients = args.clients.clone();
    if args.example && clients.is_empty() {
        clients = USUAL_CLIENTS.map(str::to_owned).to_vec();
    }
    let stage = |tree: &mut Tree, registry: &Registry, options: &Options| {
        let found = terret_import::stage(tree, registry, options)?;
        if args.example {
            tree.stage_text(&config, &(tree.read_text(&config)?.unwrap_or_default() + example::ACCEPT))?;
            example::stage(tree)?;
        }
        Ok(found)
    };
    let options = Options { clients, ..Options::default() };
    let staged = if args.import {
        StagedImport::checked(env, &tree, options, &stage)?
    } else {
        StagedImport::shared(env, &tree, options, &stage)?
    };
    let mut question = None;
    if !args.dry_run && !staged.found.items.is_empty() {
        let files = count(terret_apply::changes(&staged.project.tree)?.len(), "file");
        question =
            Some(format!("Go ahead? It changes {files}; `{}` takes it back.", staged.project.tree.command("undo")));
    }
    let instructions = if env.user { ".terret/AGENTS.md" } else { "AGENTS.md" };
    let has_homes = !staged.project.source.homes.paths.is_empty();
    let has_instructions = staged.project.tree.is_file(&RelPath::of(instructions))?;
    context.confirm(Imported::new(&staged), question.as_deref(), || {
        Ok(Started { written: import::commit(staged, &transaction)?, args, instructions, has_homes, has_instructions })
    })
}
