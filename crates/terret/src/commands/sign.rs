//! `terret sign`

use std::path::PathBuf;

use serde::Serialize;
use terret_model::{Diagnostic, Result, text};
use terret_project::{Changes, Environment, Transaction};

use crate::output::{Report, Ui};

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

#[derive(Serialize)]
pub struct Signed {
    #[serde(flatten)]
    changes: Changes,
    revision: u64,
    key: String,
    #[serde(skip)]
    files: usize,
}

impl Report for Signed {
    fn render(&self, ui: &mut Ui) {
        ui.say(format!("Revision {} covers {}.", self.revision, text::count(self.files, "file")));
        self.changes.render(ui);
        ui.say(format!("Users pin your key with: terret add SOURCE --key '{}'", self.key));
    }
}

pub fn run(args: Args, env: &Environment) -> Result<Signed> {
    let root = args.dir.map_or(env.likely_root().to_owned(), |dir| env.folder.join(dir));
    let root = root.canonicalize().map_err(|error| Diagnostic::io("enter", root.display(), &error))?;
    let (transaction, mut tree) = Transaction::begin(env, &terret_tree::real_path(&root), "sign", args.dry_run)?;
    let signed = terret_packs::sign(&mut tree, &env.folder.join(args.key), args.revision)?;
    Ok(Signed { changes: transaction.commit(&tree)?, revision: signed.revision, key: signed.key, files: signed.files })
}
