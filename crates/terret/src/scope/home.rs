//! The user scope: the clients as they read this machine's home folder, and their accounts.

use std::path::Path;

use terret_clients::{Home, Registry, Target};
use terret_model::{Delivery, RelPath, Result};
use terret_source::Config;
use terret_tree::Tree;

use crate::context::Context;
use crate::meanwhile;
use crate::project::{Project, Selection, Sources};

/// `registry` as it reads the home folder, with each client at its account of this number, or else at its first.
pub fn clients(home: &Tree, registry: &Registry, config: &Config, account: usize) -> Registry {
    let folder = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        let value = Some(Path::new(&value)).filter(|value| value.is_absolute())?;
        Some((name.into_string().ok()?, home.name_of(value)?))
    };
    let chosen = |(id, folders): (&String, &Vec<std::path::PathBuf>)| {
        Some((id.clone(), home.name_of(folders.get(account).or(folders.first())?)?))
    };
    let variables = std::env::vars_os().filter_map(folder).collect();
    registry.for_user(Home { variables, accounts: config.accounts.iter().filter_map(chosen).collect() })
}

/// Plans the user scope, with what goes into the folders of each client's further accounts.
pub fn plan_accounts(context: &Context, sources: Sources, selection: &Selection) -> Result<Project> {
    let mut project = Project::plan_once(context, sources, selection)?;
    for account in 1..project.config.accounts.values().map(Vec::len).max().unwrap_or(0) {
        let tree = &project.tree;
        let mut folders: Vec<(&String, RelPath)> = Vec::new();
        for (id, folder) in project.config.accounts.iter().filter_map(|(id, all)| Some((id, all.get(account)?))) {
            let client = project.registry.client(id)?;
            let Some(folder) = tree.name_of(folder) else { continue };
            // The usual account may keep a file beside its folder.
            let is_usual = client.user.moves.first().is_some_and(|first| folder.join(&first.to) == first.from);
            let usual = client.user.moves.iter().filter(|_| is_usual).map(|it| it.from.clone());
            folders.extend(usual.chain([folder]).map(|place| (id, place)));
        }
        let other = Project::plan_once(context, Sources::read(&context.at_account(account), tree.clone())?, selection)?;
        // The paths of outputs have their links resolved, and a link in the account's folder may lead anywhere.
        let places =
            other.plan.places_of(&other.targets.iter().filter(|it| has(&folders, it)).cloned().collect::<Vec<_>>());
        let first: std::collections::HashSet<_> =
            project.plan.outputs.iter().map(|output| output.path.clone()).collect();
        let is_new = |path: &RelPath| {
            !first.contains(path) && (places.cover(path) || folders.iter().any(|(_, folder)| path.is_within(folder)))
        };
        project.plan.outputs.extend(other.plan.outputs.into_iter().filter(|output| is_new(&output.path)));
        for delivery in other.plan.deliveries.into_iter().filter(|it| folders.iter().any(|(id, _)| **id == it.client)) {
            merge(&mut project.plan.deliveries, delivery);
        }
    }
    Ok(project)
}

fn has(folders: &[(&String, RelPath)], target: &Target) -> bool {
    folders.iter().any(|(id, _)| **id == target.client.id)
}

/// An item has one delivery for a surface, whatever the number of its accounts.
fn merge(deliveries: &mut Vec<Delivery>, more: Delivery) {
    let same = |it: &&mut Delivery| (it.kind, &it.name, &it.surface) == (more.kind, &more.name, &more.surface);
    let Some(known) = deliveries.iter_mut().find(same) else { return deliveries.push(more) };
    let paths: Vec<_> = more.paths.into_iter().filter(|path| !known.paths.contains(path)).collect();
    known.paths.extend(paths);
    more.problems.into_iter().for_each(|problem| known.report(problem));
}

/// Plans a project, and reports the items that its clients also find in the home folder. A home that cannot be read
/// has none.
pub fn plan_and_compare(context: &Context, sources: Sources, selection: &Selection) -> Result<Project> {
    let home = context.home_tree().ok().filter(|home| home.root() != sources.tree.root());
    let Some((Ok(registry), home)) = home.map(|home| (terret_source::registry(&home), home)) else {
        return Project::plan_once(context, sources, selection);
    };
    let (registry, ids) = (clients(&home, &registry, &Config::default(), 0), sources.config.clients.clone());
    let mut project = meanwhile::parsing(&registry, &ids, || Project::plan_once(context, sources, selection))?;
    let targets: Vec<Target> =
        project.targets.iter().filter_map(|it| registry.targets(&[&it.id]).ok()).flatten().collect();
    project.plan.compare_with_home(&project.tree, &project.source, &home, &registry, &targets);
    meanwhile::free((registry, targets));
    Ok(project)
}
