//! `terret sign`

use std::path::PathBuf;

use terret_model::{Diagnostic, Result, text};

use crate::context::Context;
use crate::outcome::Outcome;
use crate::project::Transaction;

#[derive(clap::Args)]
pub struct Args {
    /// The pack's folder [default: the project or repository around the working folder]
    dir: Option<PathBuf>,
    /// An Ed25519 private key, or the .pub file of one in your SSH agent
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
    /// The revision to sign [default: one more than the last, if anything changed]
    #[arg(long, value_name = "N")]
    revision: Option<u64>,
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let root = args.dir.map_or(context.likely_root().to_owned(), |dir| context.folder.join(dir));
    let root = root.canonicalize().map_err(|error| Diagnostic::io("enter", root.display(), &error))?;
    let (transaction, mut tree) = Transaction::begin(context, &terret_tree::real_path(&root), "sign", args.dry_run)?;
    let signed = terret_packs::sign(&mut tree, &context.folder.join(args.key), args.revision)?;
    let mut outcome = Outcome::default();
    outcome.say(format!("Revision {} covers {}.", signed.revision, text::count(signed.files, "file")));
    transaction.commit(&tree, &mut outcome)?;
    outcome.say(format!("Users pin your key with: terret add SOURCE --key '{}'", signed.key));
    outcome.set("revision", signed.revision);
    outcome.set("key", signed.key);
    Ok(outcome)
}
