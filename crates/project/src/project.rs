//! A source with its plan.

use std::collections::{HashMap, HashSet};

use terret_apply::{Change, Conflict, History, Ledger, Reconciled, Rendering};
use terret_clients::{Registry, Surface};
use terret_model::{CONFIG_FILE, Code, Delivery, Diagnostic, Failure, ItemId, RelPath, Result};
use terret_packs::Packs;
use terret_plan::Plan;
use terret_source::{Config, GitMode, Source};
use terret_tree::Tree;

use crate::client_homes::ClientHomes;
use crate::environment::Environment;
use crate::sources::Sources;
use crate::{attributes, pack_copies, packs, private, remnants, roots, user_scope};

#[derive(Debug, Default)]
pub struct Options {
    /// Only these clients; the files of the others stay as they are. Empty: all.
    pub clients: Vec<String>,
    /// What the run may do to the packs' pins and consent; by default, only pin what is new.
    pub pins: terret_packs::Options,
}

impl Options {
    pub fn only(clients: &[String]) -> Self {
        Self { clients: clients.to_vec(), ..Self::default() }
    }

    pub fn pinning(pins: terret_packs::Options) -> Self {
        Self { pins, ..Self::default() }
    }
}

pub struct Project {
    pub tree: Tree,
    pub registry: Registry,
    pub config: Config,
    pub packs: Packs,
    pub source: Source,
    pub ledger: Ledger,
    /// The surfaces that this run is about: the team's, then this checkout's own.
    pub targets: Vec<Surface>,
    /// For every surface, even in a narrowed run; its deliveries are those of `targets`.
    pub plan: Plan,
    /// Files that a sync leaves alone, whatever the plan wants there.
    pub spared: Vec<RelPath>,
    narrowed: bool,
    env: Environment,
    /// Once a sync is staged.
    pub(crate) reconciled: Option<Reconciled>,
}

impl Project {
    /// The project around the working folder, for a command that writes nothing. See [`Options::clients`].
    pub fn find(env: &Environment, clients: &[String]) -> Result<Self> {
        let pins = terret_packs::Options { from_copies: true, ..Default::default() };
        Self::plan_with(env, env.tree_at(roots::project(env)?)?, &Options { pins, ..Options::only(clients) })
    }

    pub fn plan(env: &Environment, tree: Tree) -> Result<Self> {
        Self::plan_with(env, tree, &Options::default())
    }

    pub fn plan_with(env: &Environment, tree: Tree, options: &Options) -> Result<Self> {
        Self::of(env, Sources::read_with(env, tree, &options.pins, 0)?, options)
    }

    pub fn of(env: &Environment, sources: Sources, options: &Options) -> Result<Self> {
        if !options.pins.force {
            sources.refuse_unread_homes()?;
        }
        let mut project = Self::plan_one_account(env, sources, options)?;
        if project.tree.is_home() {
            for account in 1..user_scope::accounts(&project.config) {
                project.add_account(env, account, options)?;
            }
        } else {
            let Self { tree, ledger, config, source, plan, registry, .. } = &mut project;
            let attributes = attributes::block(tree, ledger, config, registry, &source.shared, &plan.outputs)?;
            plan.outputs.extend(attributes);
        }
        project.plan.accept(&project.config.accept);
        project.log_plan();
        Ok(project)
    }

    fn plan_one_account(env: &Environment, sources: Sources, options: &Options) -> Result<Self> {
        let Sources { tree, registry, config, packs, source, ledger } = sources;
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
        let at_home = user_scope::beside(env, &tree);
        let home_registry = at_home.as_ref().map(|(_, registry)| registry);
        let needed_next = |disk: &Tree| {
            ledger.read_ahead(disk);
            private::private_items(disk, &source.shared);
            home_registry.inspect(|registry| drop(registry.targets(&config.clients)));
        };
        let mut plan = tree.reading_meanwhile(needed_next, || terret_plan::plan(input))?;
        remnants::add_to_plan(&tree, &packs, (&team, &personal), &mut plan)?;
        ClientHomes::new(env, &registry).activate(&tree, &plan.outputs, &mut plan.deliveries);
        let targets = narrow(&tree, &registry, [team, personal].concat(), &options.clients)?;
        packs::add_to_plan(&packs, &targets, &mut plan);
        if !tree.is_home() {
            pack_copies::lighten(&mut plan.outputs, &source, &packs, &config);
        }
        plan.deliveries.retain(|delivery| targets.iter().any(|target| target.id == delivery.surface));
        if let Some((home, registry)) = &at_home {
            let targets = Vec::from_iter(targets.iter().filter_map(|it| registry.targets(&[&it.id]).ok()).flatten());
            plan.compare_with_home(&tree, &source, home, &env.home_settings, registry, &targets);
        }
        let narrowed = !options.clients.is_empty();
        Ok(Self {
            tree,
            registry,
            config,
            packs,
            source,
            ledger,
            targets,
            plan,
            spared: Vec::new(),
            narrowed,
            env: env.clone(),
            reconciled: None,
        })
    }

    /// Adds what goes into the folders of each client's further account of this number.
    fn add_account(&mut self, env: &Environment, account: usize, options: &Options) -> Result<()> {
        let (mut clients, mut folders) = (HashSet::new(), Vec::new());
        for (id, accounts) in &self.config.accounts {
            let Some(folder) = accounts.get(account).and_then(|folder| self.tree.name_of(folder)) else { continue };
            // The usual account may keep a file beside its folder.
            let user = &self.registry.client(id)?.user;
            if user.moves_here().next().is_some_and(|first| folder.join(&first.to) == first.from) {
                folders.extend(user.moves_here().map(|it| it.from.clone()));
            }
            clients.insert(id.clone());
            folders.push(folder);
        }
        let sources = Sources::read_with(env, self.tree.clone(), &options.pins, account)?;
        let Self { mut targets, mut plan, .. } = Self::plan_one_account(env, sources, options)?;
        targets.retain(|target| clients.contains(&target.client.id));
        // The paths of outputs have their links resolved, and a link in the account's folder may lead anywhere.
        let places = plan.places_of(&targets);
        let known: HashSet<RelPath> = self.plan.outputs.iter().map(|output| output.path.clone()).collect();
        for output in plan.outputs {
            let is_the_accounts = places.cover(&output.path) || folders.iter().any(|it| output.path.is_within(it));
            if is_the_accounts && !known.contains(&output.path) {
                self.plan.outputs.push(output);
            }
        }
        plan.deliveries.retain(|delivery| clients.contains(&delivery.client));
        merge(&mut self.plan.deliveries, plan.deliveries);
        Ok(())
    }

    fn log_plan(&self) {
        if !log::log_enabled!(log::Level::Debug) {
            return;
        }
        for delivery in &self.plan.deliveries {
            let paths: Vec<String> = delivery.paths.iter().map(|path| self.tree.shown(path)).collect();
            let place = if paths.is_empty() { "no file".to_owned() } else { paths.join(", ") };
            let colon = if delivery.reason.is_empty() { "" } else { ": " };
            log::debug!("plan {} for {} in {place}{colon}{}", delivery.item(), delivery.surface, delivery.reason);
        }
    }

    /// Stages what a sync would do. What is in conflict stays as it is, and is returned.
    pub fn stage(&mut self, force: bool) -> Result<Vec<Conflict>> {
        self.stage_with(force, false)
    }

    /// See [`terret_apply::Options::exact`].
    pub(crate) fn stage_with(&mut self, force: bool, exact: bool) -> Result<Vec<Conflict>> {
        self.release_followers()?;
        let history = history(&self.env, &self.tree);
        let from_packs = self.source.shared.metas().filter(|meta| meta.layer.pack().is_some());
        let remnants = self.packs.all.iter().flat_map(|pack| &pack.remnants).map(|remnant| &remnant.id);
        let from_packs: HashSet<&ItemId> = from_packs.map(|meta| &meta.id).chain(remnants).collect();
        let places = self.narrowed.then(|| self.plan.places_of(&self.targets));
        let covers =
            |path: &RelPath| places.as_ref().is_none_or(|places| places.cover(path)) && !self.spared.contains(path);
        let only = (self.narrowed || !self.spared.is_empty()).then_some(&covers as _);
        let options = terret_apply::Options {
            force,
            git_ignore: self.config.git == GitMode::Ignore,
            only,
            exact,
            history: Some(&history),
            from_packs: Some(&|item| from_packs.contains(item)),
            homes: Some(&self.source.homes.paths),
        };
        let reconciled = terret_apply::reconcile(&mut self.tree, &self.ledger, &self.plan.outputs, &options)?;
        private::close_copies(&mut self.tree, &self.source, &self.plan);
        Ok(self.reconciled.insert(reconciled).conflicts.clone())
    }

    /// A follower goes only with its home. One that terret no longer reads, or whose home it no longer reads, stays.
    fn release_followers(&mut self) -> Result<()> {
        if !self.ledger.entries().any(|entry| entry.follows) {
            return Ok(());
        }
        let Self { config, source, plan, .. } = self;
        let unread: HashSet<&ItemId> = source.homes.unread.iter().map(|meta| &meta.id).collect();
        let mut items: HashSet<ItemId> = plan.deliveries.iter().map(Delivery::item).collect();
        items.extend(source.shared.metas().map(|meta| meta.id.clone()));
        let wanted: HashSet<&RelPath> = plan.outputs.iter().filter(|it| it.follows).map(|it| &it.path).collect();
        let places = plan.places_of(&self.registry.targets(&config.clients)?);
        let is_read = |path: &RelPath| config.share_native && (wanted.contains(path) || places.cover(path));
        self.ledger.release_followers(|path, item| unread.contains(item) || (items.contains(item) && !is_read(path)));
        Ok(())
    }

    /// Stages what `sync --force` would do, and gives what a plain sync would change and what is in its way.
    pub fn stage_over_conflicts(&mut self) -> Result<(Vec<Change>, Vec<Conflict>)> {
        let before = self.tree.clone();
        let conflicts = self.stage(false)?;
        let changes = terret_apply::changes(&self.tree)?;
        if !conflicts.is_empty() {
            self.tree = before;
            self.stage(true)?;
        }
        Ok((changes, conflicts))
    }
}

/// What is known of the earlier output in `tree`.
pub fn history(env: &Environment, tree: &Tree) -> History {
    let state_dir = env.state_dir().ok();
    let env = Environment { offline: true, interactive: false, automatic: false, ..env.clone() };
    History::new(tree, state_dir.as_deref(), move |tree| {
        let mut project = Project::plan(&env, tree)?;
        project.stage(true)?;
        Ok(Rendering { tree: project.tree, ledger: project.reconciled.unwrap_or_default().ledger })
    })
}

/// An item has one delivery for a surface, whatever the number of its accounts.
fn merge(deliveries: &mut Vec<Delivery>, more: Vec<Delivery>) {
    let key = |delivery: &Delivery| (delivery.item(), delivery.surface.clone());
    let positions: HashMap<_, _> = deliveries.iter().map(key).zip(0..).collect();
    for delivery in more {
        let Some(known) = positions.get(&key(&delivery)).and_then(|at: &usize| deliveries.get_mut(*at)) else {
            deliveries.push(delivery);
            continue;
        };
        for path in delivery.paths {
            if !known.paths.contains(&path) {
                known.paths.push(path);
            }
        }
        delivery.problems.into_iter().for_each(|problem| known.report(problem));
    }
}

/// Those of `targets` that `clients` names, or all if it is empty.
pub fn narrow(tree: &Tree, registry: &Registry, mut targets: Vec<Surface>, clients: &[String]) -> Result<Vec<Surface>> {
    for id in clients {
        registry.check(id)?;
        if !targets.iter().any(|target| target.answers_to(id)) {
            let error = Diagnostic::error(Code::UnknownClient, format!("`{id}` is not one of this project's clients"));
            let local = tree.shown(&RelPath::of(".terret/local/terret.toml"));
            let hint = format!("add it to `clients`, or to `clients` in {local} for yourself alone");
            return Err(error.file(CONFIG_FILE).hint(hint).into());
        }
    }
    targets.retain(|target| clients.is_empty() || clients.iter().any(|id| target.answers_to(id)));
    Ok(targets)
}

/// Fails if there is any conflict.
pub fn refuse(conflicts: &[Conflict]) -> Result<()> {
    if conflicts.is_empty() { Ok(()) } else { Err(Failure(conflicts.iter().map(Conflict::diagnostic).collect())) }
}
