//! What the inspecting commands look at: a terret project with its plan, or any repository as its files lie.

use std::path::Path;

use terret_apply::{Change, Conflict};
use terret_clients::{Client, Registry, Target};
use terret_insight::cost::Cost;
use terret_insight::items::LoadedItems;
use terret_model::text::thousands;
use terret_model::{CONFIG_FILE, Code, Diagnostic, ItemId, Kind, RelPath, Result, Trigger};
use terret_probe::Host;
use terret_source::Items;
use terret_tree::Tree;

use crate::context::Context;
use crate::homes::Homes;
use crate::project::{Project, Selection};
use crate::{example, machine, scope};

pub struct Sight {
    /// The files as they are.
    pub tree: Tree,
    pub targets: Vec<Target>,
    pub picture: LoadedItems,
    pub managed: Option<Managed>,
    pub host: Host,
}

pub struct Managed {
    /// Its tree is as `sync --force` would leave it.
    pub project: Project,
    pub items: Items,
    pub changes: Vec<Change>,
    pub conflicts: Vec<Conflict>,
}

impl Sight {
    pub fn look(context: &Context, selection: &Selection) -> Result<Self> {
        if has_source(context) {
            return Self::planned(Project::find(context, selection)?);
        }
        let tree = context.tree_at(repository(context)?)?;
        let (registry, host) = (scope::registry(context, &tree)?, machine::host(tree.root())?);
        let targets = match &selection.clients[..] {
            [] => in_use(&tree, &registry, &host)?,
            chosen => registry.targets(chosen)?,
        };
        let mut picture = LoadedItems::found(&tree, &registry, &targets);
        Homes::new(&registry).activate(&tree, &[], &mut picture.deliveries);
        Ok(Self { tree, targets, picture, managed: None, host })
    }

    pub fn planned(mut project: Project) -> Result<Self> {
        let tree = project.tree.clone();
        let conflicts = project.stage(false)?;
        let changes = terret_apply::changes(&project.tree)?;
        if !conflicts.is_empty() {
            project.tree = tree.clone();
            project.stage(true)?;
        }
        let (items, targets, host) = (project.source.all(), project.targets.clone(), machine::host(tree.root())?);
        let picture = picture(&project, &items);
        Ok(Self { tree, targets, picture, managed: Some(Managed { project, items, changes, conflicts }), host })
    }

    /// A warning for each file that the picture leaves out.
    pub fn gaps(&self) -> impl Iterator<Item = Diagnostic> {
        self.picture.faults.iter().map(|fault| fault.clone().with_severity(terret_model::Severity::Warning))
    }

    pub fn name(&self) -> String {
        let folder = self.tree.root().file_name().unwrap_or_default().to_string_lossy();
        if self.tree.is_home() { "user scope".into() } else { folder.into_owned() }
    }

    pub fn shown(&self, path: &RelPath) -> String {
        self.tree.shown(path)
    }

    pub fn is_installed(&self, client: &Client) -> bool {
        machine::is_installed(&self.host, client)
    }

    pub fn budget(&self) -> Option<usize> {
        budget(&self.managed.as_ref()?.project)
    }

    pub fn cost(&self) -> Cost {
        let tree = self.managed.as_ref().map_or(&self.tree, |managed| &managed.project.tree);
        Cost::of(&self.targets, &self.picture.texts, tree)
    }

    /// The file and line where an item of the source is written.
    pub fn source_of(&self, item: &ItemId) -> Option<(RelPath, usize)> {
        let managed = self.managed.as_ref()?;
        let meta = managed.items.metas().find(|meta| meta.id == *item);
        let folder = RelPath::of(if self.tree.is_home() { terret_model::SOURCE_DIR } else { "" });
        let own = (item.kind == Kind::Instructions).then(|| (folder.join(&item.name), 1));
        meta.map(|meta| (meta.path.clone(), meta.line)).or(own)
    }

    /// When a rule is meant to apply.
    pub fn trigger_of(&self, item: &ItemId) -> Option<Trigger> {
        let mut documents = self.managed.iter().flat_map(|managed| &managed.items.documents);
        let written = documents.find(|document| document.meta.id == *item).map(terret_model::Document::trigger);
        let found = || {
            self.picture.texts.iter().find_map(|reading| match &reading.when {
                terret_load::When::Globs(globs) if reading.item == *item => Some(Trigger::Globs(globs.clone())),
                _ => None,
            })
        };
        written.or_else(found).filter(|_| item.kind == Kind::Rule)
    }
}

/// Whether there is a plan to look at: that of a project, a bound folder or the user scope.
pub fn has_source(context: &Context) -> bool {
    let has_config = |home: Tree| home.is_file(&RelPath::of(CONFIG_FILE)) == Ok(true);
    if context.user { context.home_tree().is_ok_and(has_config) } else { context.project_root().is_ok() }
}

/// The root of the repository around the working folder, which need not use terret.
pub fn repository(context: &Context) -> Result<&Path> {
    let root = context.likely_root();
    if !context.user && context.home().is_some_and(|home| terret_tree::real_path(&home).starts_with(root)) {
        let error = Diagnostic::error(Code::NoProject, "this folder is no project: it holds your home folder");
        return Err(error.hint("go to a repository, or add `--user` for your own configuration").into());
    }
    Ok(root)
}

/// Without a source: the clients that the repository has files for or that are on this machine, or else the usual ones.
pub fn in_use(tree: &Tree, registry: &Registry, host: &Host) -> Result<Vec<Target>> {
    let mut ids = if tree.is_home() { Vec::new() } else { terret_import::detect(tree, registry)? };
    for id in registry.ids() {
        ids.extend(machine::is_installed(host, &*registry.client(id)?).then(|| id.to_owned()));
    }
    if ids.is_empty() { registry.targets(&example::CLIENTS) } else { registry.targets(&ids) }
}

/// `project` has its sync staged.
fn picture(project: &Project, items: &Items) -> LoadedItems {
    LoadedItems::planned(
        &project.tree,
        &project.registry,
        &project.targets,
        project.plan.deliveries.clone(),
        items,
        &project.plan.outputs,
    )
}

fn budget(project: &Project) -> Option<usize> {
    project.config.always_on_tokens.map(|tokens| tokens.try_into().unwrap_or(usize::MAX))
}

/// An error for each surface that always loads more than `[budget]` allows. `project` has its sync staged.
pub fn over_budget(project: &Project) -> Vec<Diagnostic> {
    let Some(budget) = budget(project) else { return Vec::new() };
    let readings = picture(project, &project.source.all()).texts;
    let cost = Cost::of(&project.targets, &readings, &project.tree);
    let config = project.tree.read_text(&RelPath::of(CONFIG_FILE)).ok().flatten().unwrap_or_default();
    let line = terret_edit::line_of(terret_model::Format::Toml, &config, &["budget", "always_on_tokens"]).unwrap_or(1);
    let over: Vec<String> =
        cost.over(budget).map(|it| format!("{} ~{}", it.surface, thousands(it.tokens.always))).collect();
    let message = format!("every request carries more than {} tokens: {}", thousands(budget), over.join(", "));
    let error =
        Diagnostic::error(Code::Budget, message).at(CONFIG_FILE, line).hint("`terret cost` names the largest savings");
    Vec::from_iter((!over.is_empty()).then_some(error))
}

/// Stages a client's entry into, or out of, `clients` in terret.toml.
pub fn stage_client(tree: &mut Tree, id: &str, wanted: bool) -> Result<()> {
    let (path, key) = (RelPath::of(CONFIG_FILE), ["clients".to_owned()]);
    let text = tree.read_text(&path)?.unwrap_or_default();
    let mut config = terret_edit::Document::open(&path, terret_model::Format::Toml, &text)?;
    let listed = config.value()["clients"].as_array().cloned().unwrap_or_default();
    if wanted {
        config.add_element(&key, &id.into(), terret_model::Place::Last)?;
    }
    for entry in
        listed.iter().filter(|entry| !wanted && terret_model::Audience::covers(id, entry.as_str().unwrap_or_default()))
    {
        config.remove_element(&key, entry)?;
    }
    tree.stage_text(&path, config.text())
}
