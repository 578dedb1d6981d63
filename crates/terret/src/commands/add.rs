//! `terret add`

use terret_model::{Diagnostic, Result};
use terret_packs::{Options, Spec};

use crate::context::Context;
use crate::outcome::Outcome;
use crate::packs::{self, report::Before};
use crate::project::{Project, Selection, Transaction};

#[derive(clap::Args)]
pub struct Args {
    /// A folder, a git URL (`URL#REF`) or `owner/repo[/FOLDER][@REF]` on GitHub
    source: String,
    /// What to call the pack [default: after its source]
    #[arg(long)]
    name: Option<String>,
    /// A branch, tag or commit [default: the repository's default branch]
    #[arg(long = "ref", value_name = "REF")]
    reference: Option<String>,
    /// The pack's folder within the source
    #[arg(long, value_name = "DIR")]
    path: Option<String>,
    /// Take only these plugins of a marketplace
    #[arg(long = "plugin", value_name = "NAME", value_delimiter = ',')]
    plugins: Vec<String>,
    /// Take only these items, as KIND/NAME or NAME; `*` is allowed
    #[arg(long, value_name = "ITEM", value_delimiter = ',')]
    only: Vec<String>,
    /// Leave these items out
    #[arg(long, value_name = "ITEM", value_delimiter = ',')]
    skip: Vec<String>,
    /// Demand a signature by this Ed25519 public key, given as its line or its .pub file
    #[arg(long = "key", value_name = "KEY")]
    keys: Vec<String>,
    /// Take it as a knowledge base; a folder that is one needs no flag
    #[arg(long)]
    kb: bool,
    /// Overwrite edited output and files in the way; `undo` brings them back
    #[arg(long)]
    force: bool,
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let (transaction, mut tree) = Transaction::begin(context, context.project_root()?, "add", args.dry_run)?;
    let typed = Spec::from_argument(&args.source, &context.folder, tree.root())?;
    let spec = Spec {
        reference: args.reference.or(typed.reference.clone()),
        path: args.path.as_deref().map_or(Ok(typed.path.clone()), terret_packs::subfolder)?,
        keys: args.keys.iter().map(|key| key_line(key, context)).collect::<Result<_>>()?,
        plugins: args.plugins,
        only: args.only,
        skip: args.skip,
        ..typed
    };
    let spec = crate::bases::recognise(spec, tree.root(), args.kb)?;
    let name = args.name.unwrap_or_else(|| spec.default_name(tree.root()));
    let before = Before::pinned(&tree)?;
    packs::site(&tree).declare(&mut tree, &name, &spec)?;
    let pinning = context.pinning(Options { force: args.force, ..Options::default() });
    let project = Project::plan(&pinning, tree, &Selection::default())?;
    Ok(before.report(&project.packs, &[name], false).and(project.sync(&transaction, args.force)?))
}

fn key_line(given: &str, context: &Context) -> Result<String> {
    if given.starts_with("ssh-") && given.contains(' ') {
        return terret_packs::key_line(given);
    }
    let line = std::fs::read_to_string(context.folder.join(given));
    terret_packs::key_line(&line.map_err(|error| Diagnostic::io("read", given, &error))?)
}
