//! `terret doctor`

use std::collections::{BTreeSet, HashSet};
use std::env;

use terret_apply::{Conflict, Ledger};
use terret_insight::doctor::{Finding, Input, Machine, Presence, examine};
use terret_model::{Code, Delivery, Diagnostic, Ownership, ProblemKind, RelPath, Result, Severity, text};
use terret_source::Items;
use terret_tree::Tree;

use crate::context::Context;
use crate::homes::Homes;
use crate::layout::{Page, terminal_width};
use crate::outcome::{Exit, Outcome};
use crate::project::{Project, Selection, Transaction};
use crate::style::{GOOD, paint};
use crate::{example, machine, scope, sight, views};

#[derive(clap::Args)]
pub struct Args {
    /// Make the repairs that are safe; `terret undo` takes them back
    #[arg(long)]
    fix: bool,
    /// With --fix: show what would change, and write nothing
    #[arg(long, requires = "fix")]
    dry_run: bool,
    /// List every finding
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    selection: Selection,
}

pub struct Checkup {
    clients: Vec<Presence>,
    findings: Vec<Finding>,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let (root, mut outcome) = (sight::repository(context)?, Outcome::default());
    let (transaction, mut tree) = Transaction::begin(context, root, "doctor --fix", !args.fix || args.dry_run)?;
    let mut checkup = Checkup::of(context, &tree, &args.selection, None)?;
    if args.fix {
        let fixes: Vec<_> = checkup.findings.iter().filter_map(|finding| finding.fix.as_ref()).collect();
        fixes.iter().try_for_each(|fix| fix.stage(&mut tree))?;
        transaction.commit(&tree, &mut outcome)?;
        outcome.say("");
        if !args.dry_run && !fixes.is_empty() {
            checkup = Checkup::of(context, &context.tree_at(root)?, &args.selection, Some(checkup.clients))?;
        }
    }
    outcome.say(checkup.page(args.all, terminal_width()).text());
    if checkup.findings.iter().any(|finding| finding.diagnostic.severity != Severity::Note) {
        outcome.exit = Exit::Found;
    }
    outcome.tell(checkup.findings.iter().map(|finding| finding.diagnostic.clone()));
    outcome.set("clients", checkup.clients);
    outcome.set("findings", checkup.findings);
    Ok(outcome)
}

impl Checkup {
    /// A source that cannot be read is a finding like any other. `known` spares asking the clients again.
    pub fn of(context: &Context, tree: &Tree, selection: &Selection, known: Option<Vec<Presence>>) -> Result<Self> {
        let (registry, host) = (scope::registry(context, tree)?, machine::host(tree.root())?);
        let (mut found, mut source, mut planned, mut doubled) = (Vec::new(), None, None, HashSet::new());
        if sight::has_source(context) {
            let mut items = Items::default();
            match Project::plan(context, tree.clone(), selection) {
                Ok(mut project) => {
                    found = of_project(&mut project);
                    let twice = project.plan.deliveries.iter().filter(|it| it.has(ProblemKind::Duplicate));
                    doubled.extend(twice.flat_map(|delivery| &delivery.paths).map(RelPath::to_string));
                    (items, planned) = (project.source.all(), Some(project.targets));
                }
                Err(failure) => found = failure.0,
            }
            source = Some((items, Ledger::read(tree).unwrap_or_default()));
        }
        let (targets, mut bystanders) = match (planned, &selection.clients[..]) {
            (Some(targets), _) => (targets, Vec::new()),
            (None, []) => (sight::in_use(tree, &registry, &host)?, registry.targets(&example::CLIENTS)?),
            (None, chosen) => (registry.targets(chosen)?, Vec::new()),
        };
        bystanders.retain(|other| source.is_none() && targets.iter().all(|target| target.id != other.id));
        let clients = known.unwrap_or_else(|| machine::presences(&host, &Homes::new(&registry), &targets, tree.root()));
        // Nothing is started, so a program in the project's own folders counts here.
        let on_path =
            |name: &str| env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|at| at.join(name).is_file());
        let has_program = |name: &str| on_path(name) || !host.find(name).is_empty();
        let is_set = |name: &str| env::var_os(name).is_some_and(|value| !value.is_empty());
        let mut findings = examine(&Input {
            tree,
            registry: &registry,
            surfaces: &targets,
            bystanders: &bystanders,
            source: source.as_ref().map(|(items, ledger)| (items, ledger as &dyn Ownership)),
            machine: &Machine { has_program: &has_program, is_set: &is_set, clients: &clients },
        });
        let place = |it: &Diagnostic| (it.code, it.file.clone(), it.line);
        findings.retain(|finding| found.iter().all(|other| place(other) != place(&finding.diagnostic)));
        // The plan has spoken of these, or the project has accepted them.
        let is_planned =
            |it: &Diagnostic| it.code == Code::Duplicate && it.file.as_ref().is_some_and(|file| doubled.contains(file));
        findings.retain(|finding| !is_planned(&finding.diagnostic));
        findings.extend(found.into_iter().map(Finding::from));
        for file in findings.iter_mut().filter_map(|finding| finding.diagnostic.file.as_mut()) {
            *file = RelPath::new(file).map_or(file.clone(), |path| tree.shown(&path));
        }
        findings.sort_by_key(|it| (it.diagnostic.severity, terret_insight::doctor::title(it.diagnostic.code)));
        Ok(Self { clients, findings })
    }

    pub fn page(&self, all: bool, columns: usize) -> Page {
        let mut page = Page::new(columns);
        views::doctor::clients(&mut page, &self.clients);
        views::doctor::findings(&mut page, &self.findings, all);
        page.gap();
        page.line(views::doctor::verdict(&self.findings).unwrap_or_else(|| paint(GOOD, "Nothing is wrong.")));
        page
    }
}

/// What the source's own reading, the plan and the ledger find.
fn of_project(project: &mut Project) -> Vec<Diagnostic> {
    let mut found: Vec<Diagnostic> = project.source.warnings.iter().chain(&project.plan.warnings).cloned().collect();
    for kind in ProblemKind::ALL {
        let is_open = |it: &&Delivery| it.problems.iter().any(|problem| problem.kind == kind && !problem.accepted);
        let affected = || project.plan.deliveries.iter().filter(is_open);
        let items: BTreeSet<_> = affected().map(Delivery::item).collect();
        let what = match items.first() {
            Some(only) if items.len() == 1 => only.to_string(),
            Some(_) => views::count_kinds(items.iter().map(|item| item.kind)),
            None => continue,
        };
        let who = views::name_surfaces(affected().map(|delivery| &*delivery.surface), &project.targets);
        let warning = Diagnostic::warning(Code::Problem, format!("{kind}: {what} ({who})"));
        found.push(warning.hint("`terret check` gives each cause, with its cure and the id that accepts it"));
    }
    match project.stage(false).and_then(|conflicts| Ok((conflicts, terret_apply::changes(&project.tree)?))) {
        Ok((conflicts, changes)) => {
            found.extend(conflicts.iter().map(Conflict::diagnostic));
            let message = format!("{} to write or remove", text::count(changes.len(), "file"));
            found.extend(
                (!changes.is_empty()).then(|| Diagnostic::warning(Code::Drift, message).hint("run `terret sync`")),
            );
        }
        Err(failure) => found.extend(failure.0),
    }
    found.extend(sight::over_budget(project));
    found
}
