//! `terret adopt`

use std::path::PathBuf;

use serde::Serialize;
use terret_import::{Adoption, Fate, Item, Options};
use terret_model::text::{count, some_of};
use terret_model::{Code, Diagnostic, Failure, RelPath, Result, Severity};
use terret_project::{Environment, Project, Synced, Transaction, roots};

use crate::arguments::paths_in;
use crate::output::{Exit, Report, Ui};
use crate::style::{FAINT, paint};

/// Up to this many new files are named.
const NAMED: usize = 5;

#[derive(clap::Args)]
pub struct Args {
    /// Only these files or folders; one that terret did not generate is imported [default: every edited file]
    paths: Vec<PathBuf>,
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Serialize)]
pub struct Adopted {
    adopted: Vec<Item>,
    /// The user's own files that `import` would take. With `share_native` they are homes, and none is offered.
    offered: Vec<RelPath>,
    #[serde(flatten)]
    synced: Synced,
    #[serde(skip)]
    has_conflicts: bool,
}

impl Report for Adopted {
    fn render(&self, ui: &mut Ui) {
        for item in &self.adopted {
            let from = item.copies.iter().map(|path| ui.path(path.as_str())).collect::<Vec<_>>().join(", ");
            ui.say(format!("{from} {} {}", paint(FAINT, "->"), ui.path(item.source.as_str())));
        }
        if self.adopted.is_empty() {
            ui.say("No generated file has an edit to adopt.");
        }
        self.synced.changes.render(ui);
        ui.diagnose(&self.synced.diagnostics);
    }

    fn exit(&self) -> Exit {
        Exit::found_if(self.has_conflicts)
    }
}

pub fn run(args: Args, env: &Environment) -> Result<Adopted> {
    let (transaction, tree) = Transaction::begin(env, roots::project(env)?, "adopt", args.dry_run)?;
    let paths = paths_in(&tree, env, &args.paths)?;
    let chosen = |path: &RelPath| paths.is_empty() || paths.iter().any(|asked| path.is_within(asked));
    let Project { mut tree, mut ledger, registry, config, targets, source, plan, .. } = Project::plan(env, tree)?;
    let history = terret_project::history(env, &tree);
    let adoption = Adoption {
        registry: &registry,
        targets: &[&targets[..], &source.homes.unserved].concat(),
        source: &source,
        outputs: &plan.outputs,
        chosen: &chosen,
        history: &history,
    };
    let mut adopted = terret_import::adopt(&mut tree, &mut ledger, &adoption)?;
    ledger.stage(&mut tree)?;
    let (mut offered, mut diagnostics) = (Vec::new(), Vec::new());
    if !paths.is_empty() {
        let found =
            terret_import::stage(&mut tree, &registry, &Options { paths: paths.clone(), ..Options::default() })?;
        adopted.extend(found.items.iter().cloned());
        diagnostics = left_out(&found, &paths);
        diagnostics.extend(found.diagnostics);
    } else if !config.share_native {
        // What cannot be imported now is for `import` to report.
        let found = terret_import::stage(&mut tree.clone(), &registry, &Options::default()).unwrap_or_default();
        offered.extend(found.items.into_iter().flat_map(|item| item.copies));
        offered.sort();
        offered.dedup();
    }
    let mut project = Project::plan(env, tree)?;
    let (stuck, others): (Vec<_>, Vec<_>) =
        project.stage(false)?.into_iter().partition(|conflict| conflict.edited && chosen(&conflict.path));
    let tree = &project.tree;
    if !stuck.is_empty() {
        let force = tree.command("sync --force");
        let hint = format!("this edit has no place in the source: make it there by hand, then run `{force}`");
        return Err(Failure(stuck.iter().map(|conflict| conflict.diagnostic().hint(hint.as_str())).collect()));
    }
    let changes = project.commit(&transaction)?;
    if !offered.is_empty() {
        let names = some_of(offered.iter().map(|path| tree.shown(path)), NAMED);
        let message = format!("the source lacks what is in {} of your own: {names}", count(offered.len(), "file"));
        let hint = format!("`{}` takes all in, and `{}` one", tree.command("import"), tree.command("adopt PATH"));
        diagnostics.push(Diagnostic::note(Code::NotImported, message).hint(hint));
    }
    diagnostics.extend(others.iter().map(|conflict| conflict.diagnostic().with_severity(Severity::Warning)));
    let mut synced = project.into_report(changes);
    synced.diagnostics.splice(..0, diagnostics);
    Ok(Adopted { adopted, offered, synced, has_conflicts: !others.is_empty() })
}

/// Says why each file that was asked for by name is not taken, unless the import has said so.
fn left_out(found: &terret_import::Report, asked: &[RelPath]) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    for seen in found.files().filter(|seen| seen.fate == Fate::Left && asked.contains(&seen.path)) {
        let is_explained = found.diagnostics.iter().any(|told| told.file.as_deref() == Some(seen.path.as_str()));
        if !is_explained && let Some(reason) = &seen.reason {
            let message = format!("this was left where it is: {reason}");
            warnings.push(Diagnostic::warning(Code::NotImported, message).file(&seen.path));
        }
    }
    warnings
}
