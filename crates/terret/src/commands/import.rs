//! `terret import`

use terret_apply::Conflict;
use terret_import::{Options, Report};
use terret_model::{Result, Severity};
use terret_tree::Tree;

use crate::context::Context;
use crate::outcome::{Exit, Outcome};
use crate::project::{Project, Selection, Transaction, refuse};
use crate::report;

#[derive(clap::Args)]
pub struct Args {
    /// Only these clients' files, or the source of rulesync, ruler, agnostic-ai, apm or dotagents
    #[arg(long, value_name = "ID", value_delimiter = ',', alias = "clients")]
    from: Vec<String>,
    /// Also take files that git ignores
    #[arg(long)]
    include_ignored: bool,
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let (transaction, mut tree) = Transaction::begin(context, context.likely_root(), "import", args.dry_run)?;
    let fallback = crate::example::CLIENTS.map(str::to_owned).to_vec();
    let options = Options { from: args.from, include_ignored: args.include_ignored, fallback, ..Options::default() };
    let registry = crate::scope::registry(context, &tree)?;
    let found = terret_import::stage(&mut tree, &registry, &options)?;
    let staged = Staged::new(context, tree, found)?;
    let mut outcome = Outcome::default();
    staged.summarise(&mut outcome);
    staged.commit(&transaction, outcome)
}

/// An import and the sync that follows it, not yet written.
pub struct Staged {
    pub found: Report,
    pub project: Project,
    conflicts: Vec<Conflict>,
}

impl Staged {
    /// The sync goes round what cannot be read, so that one bad file does not hold up the rest.
    pub fn new(context: &Context, mut tree: Tree, found: Report) -> Result<Self> {
        let broken: Vec<_> = found.unreadable.iter().filter_map(|path| Some((path, tree.node(path).ok()??))).collect();
        broken.iter().try_for_each(|(path, _)| tree.stage_removal(path))?;
        let mut project = Project::plan(context, tree, &Selection::default())?;
        broken.into_iter().try_for_each(|(path, node)| project.tree.stage(path, node))?;
        project.spared.clone_from(&found.unreadable);
        let (edited, conflicts): (Vec<_>, Vec<_>) =
            project.stage(false)?.into_iter().partition(|conflict| conflict.edited);
        refuse(&edited)?;
        Ok(Self { found, project, conflicts })
    }

    pub fn summarise(&self, outcome: &mut Outcome) {
        report::imported(&self.found, outcome);
        report::clients(&self.project, outcome);
    }

    pub fn commit(self, transaction: &Transaction, mut outcome: Outcome) -> Result<Outcome> {
        let stale = terret_import::stale_mentions(&self.project.tree, &self.found)?;
        transaction.commit(&self.project.tree, &mut outcome)?;
        outcome.diagnostics.extend(self.found.diagnostics.into_iter().chain(stale));
        for conflict in &self.conflicts {
            let warning = conflict.diagnostic().with_severity(Severity::Warning);
            outcome.diagnostics.push(warning.hint("it could not be imported: move it away, then run `terret sync`"));
            outcome.exit = Exit::Found;
        }
        report::attention(&self.project, &mut outcome);
        Ok(outcome)
    }
}
