//! `terret add`

use terret_model::{Diagnostic, Result};
use terret_packs::Spec;
use terret_project::{Environment, Options, Project, Synced, Transaction, bases, packs, roots};

use crate::context::Context;
use crate::output::Confirmed;
use crate::report::packs::{Before, PackChanges};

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

pub fn run(args: Args, context: &Context) -> Result<Confirmed<PackChanges, Synced>> {
    let env = &context.env;
    let (transaction, mut tree) = Transaction::begin(env, roots::project(env)?, "add", args.dry_run)?;
    let typed = Spec::from_argument(&args.source, &env.folder, tree.root())?;
    let spec = Spec {
        reference: args.reference.or(typed.reference.clone()),
        path: args.path.as_deref().map_or(Ok(typed.path.clone()), terret_packs::subfolder)?,
        keys: args.keys.iter().map(|key| key_line(key, env)).collect::<Result<_>>()?,
        plugins: args.plugins,
        only: args.only,
        skip: args.skip,
        ..typed
    };
    let spec = bases::recognise(spec, &tree, args.kb)?;
    let name = args.name.unwrap_or_else(|| spec.default_name(tree.root()));
    let before = Before::pinned(&tree)?;
    packs::source_folder(&tree).declare(&mut tree, &name, &spec)?;
    let pins = terret_packs::Options { force: args.force, ..Default::default() };
    let project = Project::plan_with(env, tree, &Options::pinning(pins))?;
    context.confirm(before.compare(&project.packs, &[name], false), None, || project.sync(&transaction, args.force))
}

fn key_line(given: &str, env: &Environment) -> Result<String> {
    if given.starts_with("ssh-") && given.contains(' ') {
        return terret_packs::key_line(given);
    }
    let line = std::fs::read_to_string(env.folder.join(given));
    terret_packs::key_line(&line.map_err(|error| Diagnostic::io("read", given, &error))?)
}
