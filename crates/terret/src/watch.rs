//! `terret sync --watch`: a sync after each change of the source, or of a pack or knowledge base in a folder.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher};
use terret_model::{CONFIG_FILE, Code, Diagnostic, Failure, Kind, RelPath, Result, SOURCE_DIR};
use terret_packs::Pages;
use terret_project::{Environment, Options, Project, Synced, Transaction, packs, roots};
use terret_source::Config;
use terret_tree::Tree;

use crate::context::Context;
use crate::output::{Failed, Printed};

/// An editor or a checkout writes many files at once, so a sync waits for this much quiet, but not for ever.
const QUIET: Duration = Duration::from_millis(100);
const LONGEST_WAIT: Duration = Duration::from_secs(2);

type Events = Receiver<notify::Result<Event>>;

/// Returns only if watching fails. A sync that fails is reported, and tried again after the next change.
pub fn run(context: &Context, options: &Options) -> Result<Printed> {
    let env = &Environment { automatic: true, ..context.env.clone() };
    let root = roots::project(env)?;
    let is_project = env.tree_at(root)?.is_file(&RelPath::of(CONFIG_FILE))?;
    let (mut folders, mut watching, mut reported) = (BTreeSet::new(), None, None);
    loop {
        wait_for_git(context, root);
        let known = folders.clone();
        let (has_changes, findings, mut printed) = match sync(env, root, is_project, options, &mut folders) {
            Ok(synced) => (!synced.changes.files.is_empty(), synced.diagnostics.clone(), context.present(synced)),
            Err(failure) => (false, failure.0.clone(), context.present(Failed::from(failure))),
        };
        if reported.is_none() && !context.format.json && !context.format.quiet {
            printed.stdout.push_str("Watching for changes. Ctrl-C stops.\n");
        }
        // Its own writes cause one more sync, which has nothing new to say.
        if has_changes || reported.as_ref() != Some(&findings) {
            let _ = printed.print();
        }
        reported = Some(findings);
        match &watching {
            Some((_, events)) if folders == known => {
                // A folder that git removed and made again is another one, which nothing watches yet.
                if wait(events, &folders).iter().any(|path| folders.iter().any(|folder| folder.starts_with(path))) {
                    watching = Some(watch(root, &folders)?);
                }
            }
            // What changed before a folder was watched is caught by going round once more.
            _ => watching = Some(watch(root, &folders)?),
        }
    }
}

/// Half-merged sources must not be synced, and git's next step must not find files changed.
fn wait_for_git(context: &Context, root: &Path) {
    let is_busy = || !context.env.user && terret_auto::git::is_busy(root, false);
    if is_busy() {
        let busy = Diagnostic::warning(Code::AutoBusy, "git is in the middle of a merge, rebase or bisection");
        let _ = context.present(Failed::from(Failure::from(busy.hint("finish that; a sync follows")))).print();
    }
    while is_busy() {
        std::thread::sleep(QUIET);
    }
}

/// Also adds to `folders` what the source is read from, as far as it gets.
fn sync(
    env: &Environment,
    root: &Path,
    is_project: bool,
    options: &Options,
    folders: &mut BTreeSet<PathBuf>,
) -> Result<Synced> {
    let (transaction, tree) = Transaction::begin(env, root, "sync", false)?;
    folders.insert(tree.absolute(&RelPath::of(SOURCE_DIR)));
    // Without its source, a project would be taken for a folder that is to have no output.
    if is_project && !tree.is_file(&RelPath::of(CONFIG_FILE))? {
        let error = Diagnostic::error(Code::NoProject, "there is no terret project here now").file(CONFIG_FILE);
        return Err(error.hint("the watch goes on when it is back").into());
    }
    folders.extend(local_packs(&tree)?);
    folders.extend(places_of_homes(env, &tree)?.iter().map(|place| tree.absolute(place)));
    let project = Project::plan_with(env, tree, options)?;
    let elsewhere = project.source.homes.paths.values().map(|home| project.tree.absolute(home));
    folders.extend(elsewhere.filter(|home| !folders.iter().any(|it| home.starts_with(it))).collect::<Vec<_>>());
    folders.extend(project.packs.followed().cloned());
    folders.extend(project.config.skill_dirs.iter().map(|folder| project.tree.absolute(folder)));
    project.sync(&transaction, false)
}

/// The clients' files and folders that can hold homes. Known before they are read, so that a fault's repair is seen.
fn places_of_homes(env: &Environment, tree: &Tree) -> Result<Vec<RelPath>> {
    let registry = terret_project::registry(env, tree)?;
    let config = Config::read(tree, &registry, env.home.as_deref())?;
    let mut places = Vec::new();
    for target in config.sharing(&registry)?.iter().filter(|_| config.share_native) {
        let client = &target.client;
        places.extend(Kind::ALL.into_iter().flat_map(|kind| target.slots(kind)).map(|slot| slot.path.clone()));
        places.extend(client.files.values().flat_map(|file| file.instead.iter().chain([&file.path])).cloned());
        places.extend(client.permissions.iter().filter_map(|rules| Some(rules.path.as_ref()?.folder())));
    }
    Ok(places)
}

/// Known before the packs are read, so that one with a fault is watched too.
fn local_packs(tree: &Tree) -> Result<Vec<PathBuf>> {
    let asked = packs::source_folder(tree).asked(tree)?.unwrap_or_default();
    let folder = |declared: terret_packs::Declared| match declared.spec.pages(tree) {
        Ok(Pages::Folder(folder)) => Some(folder.join(declared.spec.path.as_str())),
        _ => None,
    };
    Ok(asked.into_iter().filter_map(folder).collect())
}

fn watch(root: &Path, folders: &BTreeSet<PathBuf>) -> Result<(RecommendedWatcher, Events)> {
    let failed = |error: notify::Error| {
        let hint = "raise the system's limit on watched folders, or use `terret auto on timer`";
        Diagnostic::error(Code::Watch, format!("cannot watch for changes: {error}")).hint(hint)
    };
    let (sender, events) = channel();
    let mut watcher = notify::recommended_watcher(sender).map_err(failed)?;
    watcher.watch(root, RecursiveMode::NonRecursive).map_err(failed)?;
    for folder in folders {
        // The folder above tells when this one comes or goes. Either may go at any moment.
        let above = folder.ancestors().skip(1).find(|above| above.is_dir());
        let above = above.filter(|above| !folders.iter().any(|other| above.starts_with(other)));
        let places = above.map(|above| (above, RecursiveMode::NonRecursive));
        for (place, mode) in places.into_iter().chain([(folder.as_path(), RecursiveMode::Recursive)]) {
            watcher.watch(place, mode).or_else(|error| if place.is_dir() { Err(failed(error)) } else { Ok(()) })?;
        }
    }
    Ok((watcher, events))
}

/// Gives the paths that changed. Of the files beside the source, only instruction files and `.gitignore` count.
fn wait(events: &Events, folders: &BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
    let counts = |path: &PathBuf| match folders.iter().find_map(|folder| path.strip_prefix(folder).ok()) {
        Some(inside) => inside.iter().all(|part| part != terret_tree::git::FOLDER),
        None => {
            path.extension().is_some_and(|it| it == "md")
                || path.ends_with(".gitignore")
                || folders.iter().any(|folder| folder.starts_with(path))
        }
    };
    let changed = |event: notify::Result<Event>| match event {
        Ok(event) if matches!(event.kind, EventKind::Access(_)) => Vec::new(),
        Ok(event) if !event.need_rescan() => event.paths.into_iter().filter(counts).collect(),
        // After an error or an overflow, anything may have changed.
        _ => folders.iter().cloned().collect(),
    };
    let mut paths: BTreeSet<_> = events.iter().map(changed).find(|it| !it.is_empty()).into_iter().flatten().collect();
    let first = Instant::now();
    while first.elapsed() < LONGEST_WAIT
        && let Ok(event) = events.recv_timeout(QUIET)
    {
        paths.extend(changed(event));
    }
    paths
}
