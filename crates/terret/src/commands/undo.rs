//! `terret undo`

use serde::Serialize;
use terret_apply::Store;
use terret_model::{Code, Diagnostic, Result};
use terret_project::{Changes, Environment};

use crate::output::{Report, Ui};

#[derive(clap::Args)]
pub struct Args {
    /// Go ahead even if the files have changed since; their content is kept in a backup
    #[arg(long)]
    force: bool,
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Default, Serialize)]
pub struct Undone {
    /// The command that was taken back.
    undone: Option<String>,
    #[serde(flatten)]
    changes: Changes,
    #[serde(skip)]
    was_interrupted: bool,
    #[serde(skip)]
    notes: Vec<Diagnostic>,
}

impl Report for Undone {
    fn render(&self, ui: &mut Ui) {
        ui.diagnose(&self.notes);
        let Some(command) = &self.undone else {
            return ui.say(if self.was_interrupted { "Took back the interrupted run." } else { "Nothing to undo." });
        };
        let verb = if self.changes.are_made { "Took back" } else { "Would take back" };
        // A binding is made at user scope, whichever scope it is for.
        let command = if command.ends_with("bind") { format!("terret {command}") } else { ui.command(command) };
        ui.say(format!("{verb} `{command}`."));
        self.changes.render(ui);
    }
}

pub fn run(args: Args, env: &Environment) -> Result<Undone> {
    let tree = env.tree_at(env.likely_root())?;
    let store = Store::of(&env.state_dir()?, &tree)?;
    let notes = Vec::from_iter(store.recovered());
    let mut report = Undone { was_interrupted: store.has_undone(), notes, ..Undone::default() };
    // Rolling back an interrupted run is the undo that was asked for.
    if !report.was_interrupted
        && let Some(undone) = store.undo(args.force, args.dry_run)?
    {
        report.undone = Some(undone.command);
        report.changes = Changes { are_made: !args.dry_run, ..Changes::pending(&tree, &undone.changes) };
        if let Some(backup) = undone.backup {
            report
                .notes
                .push(Diagnostic::note(Code::Backup, format!("what was overwritten is in {}", backup.display())));
        }
    }
    Ok(report)
}
