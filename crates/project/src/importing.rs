//! An import with the sync that follows it, checked before anything is written.

use terret_apply::Conflict;
use terret_clients::Registry;
use terret_import::{Fate, Kept, Options, Origins, Report};
use terret_insight::effect::{self, Change, ChangeKind, Effect};
use terret_model::{
    Audience, CONFIG_FILE, Code, Diagnostic, Failure, INSTRUCTIONS_FILE, ItemId, Kind, ProblemKind, RelPath, Result,
};
use terret_source::Config;
use terret_tree::Tree;

use crate::environment::Environment;
use crate::machine::USUAL_CLIENTS;
use crate::moves::{is_same_rule, repeated};
use crate::project::{Project, refuse};
use crate::sources::Sources;
use crate::{ejected, sources};

/// Stages the source of an import in a tree. It may be called several times, each time on the untouched tree.
pub type Stage<'a> = &'a dyn Fn(&mut Tree, &Registry, &Options) -> Result<Report>;

/// An import and its sync, staged in the project's tree.
pub struct StagedImport {
    pub found: Report,
    pub project: Project,
    /// For the project's clients, and for the others that it has files of.
    pub effect: Effect,
}

impl StagedImport {
    /// An item that would lose something, or whose output would be in another file's way, stays where and as it was.
    /// A conflict that no such item explains is a failure.
    pub fn checked(env: &Environment, before: &Tree, options: Options, stage: Stage<'_>) -> Result<Self> {
        let registry = sources::registry(env, before)?;
        options.clients.iter().try_for_each(|id| registry.check(id))?;
        let mut options = Options { fallback: USUAL_CLIENTS.map(str::to_owned).to_vec(), ..options };
        let detected = terret_import::detect(before, &registry)?;
        let is_new = !before.is_file(&RelPath::of(CONFIG_FILE))?;
        options.kept.extend(unserved_homes(env, before, &registry));
        // A list that names a client leaves open whether its optional surfaces, such as a cloud agent, are served.
        let (asked, mut added) = (options.clients.clone(), Vec::new());
        let may_add = |surface: &str| asked.is_empty() || asked.iter().any(|id| Audience::covers(id, surface));
        // What terret once made for its own ends is no item. It is made anew, unless somebody would be worse off.
        let in_use = if is_new { registry.targets(&[&asked[..], &detected].concat())? } else { Vec::new() };
        let mut helpers = ejected::helpers(before, &in_use);
        loop {
            let mut tree = before.clone();
            helpers.iter().try_for_each(|path| ejected::remove(&mut tree, path))?;
            let mut found = stage(&mut tree, &registry, &options)?;
            let (project, conflicts) = sync(env, tree, &found)?;
            let surfaces = effect::surfaces(&registry, &[&found.clients[..], &detected].concat())?;
            let mut effect = Effect::between(before, &project.tree, &registry, &surfaces);
            for surface in &mut effect.surfaces {
                surface.changes.retain(|change| !is_lost_banner(&found, change) && !is_hooked_again(&found, change));
            }
            if effect.harms().any(|(_, harm)| helpers.remove(&harm.path)) {
                continue;
            }
            let known = options.kept.len();
            let lost = if is_new { lost_output(&project, &found, &effect) } else { Vec::new() };
            let spared = lost.iter().filter(|(surface, _)| !may_add(surface)).map(|(surface, harm)| Kept {
                path: harm.path.clone(),
                reason: format!("{surface} reads it, and is not among `clients`"),
            });
            // Of a home, the one copy is held back instead.
            let spared =
                spared.chain(if options.share_native { Vec::new() } else { repeating(&project, &found, &effect) });
            for kept in to_keep(before, &project, &found, &effect, &conflicts).into_iter().chain(spared) {
                if options.kept.iter().all(|other| other.path != kept.path) {
                    options.kept.push(kept);
                }
            }
            if options.kept.len() > known {
                continue;
            }
            let mut unserved: Vec<String> = lost.iter().map(|(surface, _)| (*surface).to_owned()).collect();
            unserved.dedup();
            if let Some((surface, harm)) = lost.iter().find(|(surface, _)| !may_add(surface)) {
                return Err(left_out(surface, &harm.path).into());
            }
            if unserved.iter().any(|id| !options.clients.contains(id)) {
                added.extend(unserved.iter().cloned());
                options.clients = [found.clients, unserved].concat();
                continue;
            }
            if !conflicts.is_empty() {
                return Err(Failure(conflicts.iter().map(in_the_way).collect()));
            }
            found.diagnostics.extend(added.iter().map(|id| served_too(id)));
            return Ok(Self { found, project, effect });
        }
    }
}

/// A client of `share_from` gets no copy, so its files stay the homes of their items.
fn unserved_homes(env: &Environment, tree: &Tree, registry: &Registry) -> Vec<Kept> {
    let has_any = Config::read(tree, registry, None).is_ok_and(|config| !config.share_from.is_empty());
    let Some(Ok(Sources { config, source, .. })) = has_any.then(|| Sources::read(env, tree.clone())) else {
        return Vec::new();
    };
    let metas = source.shared.metas().chain(source.homes.instructions.values());
    let metas = metas.filter(|meta| meta.layer.home().is_some_and(|client| config.only_reads(client)));
    let reason = "its client is in `share_from`; put it in `clients` to import this";
    metas.map(|meta| Kept { path: meta.path.clone(), reason: reason.to_owned() }).collect()
}

/// The sync goes round what cannot be read, so that one bad file does not hold up the rest.
fn sync(env: &Environment, mut tree: Tree, found: &Report) -> Result<(Project, Vec<Conflict>)> {
    let broken: Vec<_> = found.unreadable.iter().filter_map(|path| Some((path, tree.node(path).ok()??))).collect();
    broken.iter().try_for_each(|(path, _)| tree.stage_removal(path))?;
    let mut project = Project::plan(env, tree)?;
    broken.into_iter().try_for_each(|(path, node)| project.tree.stage(path, node))?;
    project.spared.clone_from(&found.unreadable);
    let (edited, conflicts): (Vec<_>, Vec<_>) = project.stage(false)?.into_iter().partition(|conflict| conflict.edited);
    refuse(&edited)?;
    Ok((project, conflicts))
}

/// Of an instruction file that another tool generated, only that tool's banners and indexes are dropped.
fn is_lost_banner(found: &Report, change: &Change) -> bool {
    let is_instructions = change.item.kind == Kind::Instructions;
    is_instructions && change.kind == ChangeKind::Changed && found.fate(&change.path) == Some(Fate::Generated)
}

/// The skill that `eject` left of a folder's instructions comes on touch again.
fn is_hooked_again(found: &Report, change: &Change) -> bool {
    let is_of_instructions = found.source(&change.path).is_some_and(|source| source.name() == INSTRUCTIONS_FILE);
    change.kind == ChangeKind::Trigger && change.item.kind == Kind::Skill && is_of_instructions
}

/// What the surfaces that are not served would lose of another tool's output.
fn lost_output<'a>(project: &Project, found: &Report, effect: &'a Effect) -> Vec<(&'a str, &'a Change)> {
    let is_unserved = |surface: &str| project.targets.iter().all(|target| target.id != surface);
    let is_lost = |it: &Change| it.kind == ChangeKind::Lost && found.fate(&it.path) == Some(Fate::Generated);
    let harms = effect.harms().map(|(surface, harm)| (surface.surface.as_str(), harm));
    harms.filter(|(surface, harm)| is_unserved(surface) && is_lost(harm)).collect()
}

fn left_out(surface: &str, path: &RelPath) -> Diagnostic {
    let message = format!("{surface} is not among `--clients`, and would lose this, which another tool generated");
    let hint = format!("nothing was changed: add {surface} to the list; you can take it out of terret.toml afterwards");
    Diagnostic::error(Code::Conflict, message).file(path).hint(hint)
}

fn served_too(surface: &str) -> Diagnostic {
    let message = format!("{surface} is in `clients` too, since it would lose what the other tool generated for it");
    Diagnostic::note(Code::Migrated, message).file(CONFIG_FILE).hint("if nobody uses it, take it out")
}

/// The files of the items that cause a harm or a conflict.
fn to_keep(before: &Tree, project: &Project, found: &Report, effect: &Effect, conflicts: &[Conflict]) -> Vec<Kept> {
    let (origins, mut kept) = (found.origins(), Vec::new());
    // An item that others crowd out of a list gains nothing by staying.
    for (surface, harm) in effect.harms().filter(|(_, harm)| harm.kind != ChangeKind::Unlisted) {
        let real = before.resolve(&harm.path).ok().flatten().unwrap_or_else(|| harm.path.clone());
        log::debug!("harm to {} in {}: {} {:?} {}", surface.surface, harm.path, harm.item, harm.kind, harm.detail);
        let own = origins.of(&harm.item, &real);
        if own.is_empty() {
            let reason =
                format!("if it moved, {} would read AGENTS.md in place of {}", surface.surface, harm.path.name());
            let causes = displacing(before, project, &origins, harm).into_iter();
            kept.extend(causes.map(|path| Kept { path: path.clone(), reason: reason.clone() }));
        }
        kept.extend(own.into_iter().map(|path| Kept { path: path.clone(), reason: reason(&surface.surface, harm) }));
    }
    for conflict in conflicts {
        for path in conflict.item.iter().flat_map(|item| origins.of(item, &conflict.path)) {
            let reason = format!("{} is in the way of its copy", before.shown(&conflict.path));
            kept.push(Kept { path: path.clone(), reason });
        }
    }
    kept
}

/// The files of the rules whose lines a served surface has in a file of its own. The plan knows nothing of those.
fn repeating(project: &Project, found: &Report, effect: &Effect) -> Vec<Kept> {
    let (origins, mut kept) = (found.origins(), Vec::new());
    for (surface, loaded) in repeated(effect).filter(|(_, loaded)| loaded.item.kind == Kind::Rule) {
        let own = project.plan.deliveries.iter().filter(|it| it.surface == surface && !it.has(ProblemKind::Duplicate));
        for rule in own.filter(|it| it.paths.contains(&loaded.path) && is_same_rule(&loaded.item, &it.item())) {
            let reason = format!("if it moved, {} would get some of its lines twice", rule.client);
            let files = origins.of(&rule.item(), &loaded.path).into_iter();
            kept.extend(files.map(|path| Kept { path: path.clone(), reason: reason.clone() }));
        }
    }
    kept
}

/// Some clients read an instruction file only while there is no AGENTS.md beside it. These are the files whose text
/// makes one: instructions, or else the rules of its block.
fn displacing<'a>(before: &Tree, project: &Project, origins: &Origins<'a>, harm: &Change) -> Vec<&'a RelPath> {
    let agents = harm.path.folder().join(INSTRUCTIONS_FILE);
    if harm.item.kind != Kind::Instructions || before.is_file(&agents) != Ok(false) {
        return Vec::new();
    }
    let files = origins.of(&ItemId::new(Kind::Instructions, agents.as_str()), &agents);
    if !files.is_empty() {
        return files;
    }
    let in_block = project.plan.deliveries.iter().filter(|it| it.kind == Kind::Rule && it.paths.contains(&agents));
    in_block.flat_map(|rule| origins.of(&rule.item(), &agents)).collect()
}

fn reason(surface: &str, harm: &Change) -> String {
    let what = match harm.kind {
        ChangeKind::Lost => "would lose it, or a part of it",
        ChangeKind::Loosened => "would be allowed more",
        _ => "would get it otherwise",
    };
    let detail = if harm.detail.is_empty() { String::new() } else { format!(" ({})", harm.detail) };
    format!("if it moved, {surface} {what}{detail}")
}

fn in_the_way(conflict: &Conflict) -> Diagnostic {
    conflict.diagnostic().hint("nothing was changed: move it away, and try again")
}
