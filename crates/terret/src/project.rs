//! The pipeline that every command shares: read the source, plan, stage, commit.

use std::path::Path;

use terret_apply::{Change, Conflict, Ledger, Store};
use terret_clients::{Registry, Target};
use terret_model::{Code, Diagnostic, Failure, RelPath, Result};
use terret_packs::Packs;
use terret_plan::{Places, Plan};
use terret_source::{Config, GitMode, Source};
use terret_tree::Tree;

use crate::context::Context;
use crate::meanwhile;
use crate::outcome::Outcome;
use crate::scope::{self, Scope};

/// The flags that narrow a run.
#[derive(clap::Args, Clone, Default)]
pub struct Selection {
    /// Only these clients; the files of the others stay as they are
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub clients: Vec<String>,
}

/// A project's source, read from a tree that may have changes staged.
pub struct Sources {
    pub tree: Tree,
    pub registry: Registry,
    pub config: Config,
    pub packs: Packs,
    pub source: Source,
}

/// A project with its plan.
pub struct Project {
    pub tree: Tree,
    pub registry: Registry,
    pub config: Config,
    pub packs: Packs,
    pub source: Source,
    pub ledger: Ledger,
    /// The surfaces that this run is about: the team's, then this checkout's own.
    pub targets: Vec<Target>,
    /// For every surface, even in a narrowed run; its deliveries are those of `targets`.
    pub plan: Plan,
    /// Whether reports need their JSON fields, which take time to build.
    pub json: bool,
    /// Files that a sync leaves alone, whatever the plan wants there.
    pub spared: Vec<RelPath>,
    narrowed: bool,
}

impl Sources {
    pub fn read(context: &Context, mut tree: Tree) -> Result<Self> {
        let Scope { registry, config, mut packs, bound } = Scope::read(context, &mut tree)?;
        let layers = bound.layers(&packs);
        let load = || terret_source::load(&tree, &config, &registry, &layers);
        let mut source = meanwhile::parsing(&registry, &config.clients, load)?;
        bound.apply_to(&mut source);
        crate::packs::forget_unwanted(&mut packs, &config, source.shared.metas());
        Ok(Self { tree, registry, config, packs, source })
    }
}

impl Project {
    /// The project around the working folder, for a command that writes nothing.
    pub fn find(context: &Context, selection: &Selection) -> Result<Self> {
        Self::plan(context, context.tree_at(context.project_root()?)?, selection)
    }

    pub fn plan(context: &Context, tree: Tree, selection: &Selection) -> Result<Self> {
        Self::of(context, Sources::read(context, tree)?, selection)
    }

    pub fn of(context: &Context, sources: Sources, selection: &Selection) -> Result<Self> {
        let plan = if sources.tree.is_home() { scope::home::plan_accounts } else { scope::home::plan_and_compare };
        let mut project = plan(context, sources, selection)?;
        project.plan.accept(&project.config.accept);
        Ok(project)
    }

    /// The plan for one account of each client, without a look at any other scope.
    pub fn plan_once(context: &Context, sources: Sources, selection: &Selection) -> Result<Self> {
        let Sources { tree, registry, config, packs, source } = sources;
        let ledger = context.ledger(&tree)?;
        let team = registry.targets(&config.clients)?;
        let mut personal = registry.targets(&config.personal_clients)?;
        personal.retain(|target| team.iter().all(|other| other.id != target.id));
        let input = terret_plan::Input {
            tree: &tree,
            ledger: &ledger,
            config: &config,
            source: &source,
            targets: &team,
            personal_targets: &personal,
        };
        let mut plan = terret_plan::plan(input)?;
        crate::homes::Homes::new(&registry).activate(&tree, &plan.outputs, &mut plan.deliveries);
        let targets = selection.narrow(&registry, [team, personal].concat())?;
        crate::packs::add_to_plan(&packs, &targets, &mut plan);
        plan.deliveries.retain(|delivery| targets.iter().any(|target| target.id == delivery.surface));
        Ok(Self {
            tree,
            registry,
            config,
            packs,
            source,
            ledger,
            targets,
            plan,
            json: context.json,
            spared: Vec::new(),
            narrowed: !selection.clients.is_empty(),
        })
    }

    /// Stages what a sync would do. What is in conflict stays as it is, and is returned.
    pub fn stage(&mut self, force: bool) -> Result<Vec<Conflict>> {
        self.stage_within(self.places(), force)
    }

    /// What a narrowed run may change.
    fn places(&self) -> Option<Places> {
        self.narrowed.then(|| self.plan.places_of(&self.targets))
    }

    fn stage_within(&mut self, places: Option<Places>, force: bool) -> Result<Vec<Conflict>> {
        let covers =
            |path: &RelPath| places.as_ref().is_none_or(|places| places.cover(path)) && !self.spared.contains(path);
        let only = (self.narrowed || !self.spared.is_empty()).then_some(covers);
        let options = terret_apply::Options {
            force,
            git_ignore: self.config.git == GitMode::Ignore,
            only: only.as_ref().map(|only| only as _),
        };
        terret_apply::reconcile(&mut self.tree, &self.ledger, &self.plan.outputs, &options)
    }

    /// Stages and commits a sync, and reports it. A conflict is a failure.
    pub fn sync(mut self, transaction: &Transaction, force: bool) -> Result<Outcome> {
        let (mut outcome, mut findings, places) = (Outcome::default(), Outcome::default(), self.places());
        crate::report::clients(&self, &mut outcome);
        crate::report::attention(&self, &mut findings);
        // Each step takes about as much memory as the one before has done with.
        (self.source, self.plan.deliveries) = Default::default();
        refuse(&self.stage_within(places, force)?)?;
        drop((self.plan, self.ledger));
        outcome.is_repeatable =
            transaction.commit(&self.tree, &mut outcome)?.is_empty() && outcome.diagnostics.is_empty();
        meanwhile::free((self.tree, self.registry, self.targets));
        Ok(outcome.and(findings))
    }
}

impl Selection {
    pub fn only(clients: Vec<String>) -> Self {
        Self { clients }
    }

    /// Those of `targets` that are selected.
    pub fn narrow(&self, registry: &Registry, mut targets: Vec<Target>) -> Result<Vec<Target>> {
        for id in &self.clients {
            registry.check(id)?;
            if !targets.iter().any(|target| target.answers_to(id)) {
                let error =
                    Diagnostic::error(Code::UnknownClient, format!("`{id}` is not one of this project's clients"));
                let hint = "add it to `clients`, or to `clients` in .terret/local/terret.toml for yourself alone";
                return Err(error.file(terret_model::CONFIG_FILE).hint(hint).into());
            }
        }
        targets.retain(|target| self.clients.is_empty() || self.clients.iter().any(|id| target.answers_to(id)));
        Ok(targets)
    }
}

/// Fails if there is any conflict.
pub fn refuse(conflicts: &[Conflict]) -> Result<()> {
    if conflicts.is_empty() { Ok(()) } else { Err(Failure(conflicts.iter().map(Conflict::diagnostic).collect())) }
}

/// One command's right to change a project. Begin it before reading anything: it holds the lock.
pub struct Transaction {
    command: &'static str,
    /// `None` in a dry run.
    store: Option<Store>,
}

impl Transaction {
    /// Also gives the tree to stage the changes in. `command` is the name that `undo` will report.
    pub fn begin(context: &Context, root: &Path, command: &'static str, dry_run: bool) -> Result<(Self, Tree)> {
        let tree = context.tree_at(root)?;
        let store = (!dry_run).then(|| Store::of(&context.state_dir()?, &tree)).transpose()?;
        Ok((Self { command, store }, tree))
    }

    /// Writes what is staged, unless this is a dry run, and reports the changes.
    pub fn commit(&self, tree: &Tree, outcome: &mut Outcome) -> Result<Vec<Change>> {
        let changes = terret_apply::changes(tree)?;
        if let Some(store) = &self.store {
            store.commit(tree, self.command)?;
            outcome.diagnostics.extend(store.recovered());
        }
        crate::report::changes(&changes, self.store.is_some(), outcome);
        Ok(changes)
    }
}
