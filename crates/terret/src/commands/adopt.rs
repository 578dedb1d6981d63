//! `terret adopt`

use std::path::{Path, PathBuf};

use terret_import::{Adoption, Options};
use terret_model::text::{count, some_of};
use terret_model::{Code, Diagnostic, RelPath, Result, Severity};
use terret_tree::Tree;

use crate::context::Context;
use crate::outcome::{Exit, Outcome};
use crate::project::{Project, Selection, Transaction, refuse};
use crate::report;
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

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let (transaction, tree) = Transaction::begin(context, context.project_root()?, "adopt", args.dry_run)?;
    let paths = args.paths.iter().map(|path| inside(&tree, &context.folder.join(path))).collect::<Result<Vec<_>>>()?;
    let chosen = |path: &RelPath| paths.is_empty() || paths.iter().any(|asked| path.is_within(asked));
    let Project { mut tree, mut ledger, registry, targets, source, plan, .. } =
        Project::plan(context, tree, &Selection::default())?;
    let (state, root) = (context.state_dir()?, tree.root().to_owned());
    let written = |path: &RelPath| terret_apply::Store::written(&state, &root, path);
    let adoption = Adoption {
        registry: &registry,
        targets: &targets,
        source: &source,
        outputs: &plan.outputs,
        chosen: &chosen,
        written: &written,
    };
    let mut adopted = terret_import::adopt(&mut tree, &mut ledger, &adoption)?;
    ledger.stage(&mut tree)?;
    let mut outcome = Outcome::default();
    let mut offered = Vec::new();
    if paths.is_empty() {
        // What cannot be imported now is for `import` to report.
        let found = terret_import::stage(&mut tree.clone(), &registry, &Options::default()).unwrap_or_default();
        offered.extend(found.items.into_iter().flat_map(|item| item.copies));
        offered.sort();
        offered.dedup();
    } else {
        let found =
            terret_import::stage(&mut tree, &registry, &Options { paths: paths.clone(), ..Options::default() })?;
        adopted.extend(found.items);
        outcome.diagnostics.extend(found.diagnostics);
    }
    let mut project = Project::plan(context, tree, &Selection::default())?;
    let (stuck, others): (Vec<_>, Vec<_>) =
        project.stage(false)?.into_iter().partition(|conflict| conflict.edited && chosen(&conflict.path));
    refuse(&stuck).map_err(|mut failure| {
        let hint = "this edit has no place in the source: make it there by hand, then run `terret sync --force`";
        failure.0.iter_mut().for_each(|cause| cause.hint = Some(hint.into()));
        failure
    })?;
    for item in &adopted {
        let from = item.copies.iter().map(|path| project.tree.shown(path)).collect::<Vec<_>>().join(", ");
        outcome.say(format!("{from} {} {}", paint(FAINT, "->"), project.tree.shown(&item.source)));
    }
    if adopted.is_empty() {
        outcome.say("No generated file has an edit to adopt.");
    }
    outcome.set("adopted", &adopted);
    outcome.set("offered", &offered);
    outcome.set("deliveries", &project.plan.deliveries);
    transaction.commit(&project.tree, &mut outcome)?;
    if !offered.is_empty() {
        let names = some_of(offered.iter().map(|path| project.tree.shown(path)), NAMED);
        let message = format!("the source lacks what is in {} of your own: {names}", count(offered.len(), "file"));
        outcome.diagnostics.push(
            Diagnostic::note(Code::NotImported, message)
                .hint("`terret import` takes all in, and `terret adopt PATH` one"),
        );
    }
    outcome.diagnostics.extend(others.iter().map(|conflict| conflict.diagnostic().with_severity(Severity::Warning)));
    outcome.exit = if others.is_empty() { Exit::Fine } else { Exit::Found };
    report::attention(&project, &mut outcome);
    Ok(outcome)
}

/// The real path of something in the project.
fn inside(tree: &Tree, path: &Path) -> Result<RelPath> {
    let real = path.canonicalize().map_err(|error| Diagnostic::io("read", path.display(), &error))?;
    tree.name_of(&real).ok_or_else(|| {
        Diagnostic::error(Code::PathEscapes, "this is not in the project")
            .file(path.display())
            .hint("name a client's file or folder")
            .into()
    })
}
