//! The steps of an import, in their order.

use terret_clients::{Registry, Surface};
use terret_model::{CONFIG_FILE, Code, Diagnostic, Format, Kind, RelPath, Result, text};
use terret_source::Config;
use terret_source::walk::walk;
use terret_tree::Tree;

use crate::import::{Import, NativeFile};
use crate::options::Options;
use crate::report::{Fate, Item, Report};
use crate::tools::{Migration, PORTABLE};
use crate::{config, links, tools};

/// The clients whose files are in the project.
pub fn detect(tree: &Tree, registry: &Registry) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for id in registry.ids() {
        let exists = |path: &RelPath| Ok(tree.locate(path)?.map(|at| tree.entry(&at)).transpose()?.flatten().is_some());
        if registry.client(id)?.detect.iter().map(exists).any(|found: Result<bool>| found.unwrap_or(false)) {
            found.push(id.to_owned());
        }
    }
    Ok(found)
}

/// The other clients that the team has files for.
fn unchosen<'a>(tree: &Tree, registry: &'a Registry, clients: &[String]) -> Result<Vec<&'a str>> {
    let (served, mut found) = (registry.targets(clients)?, Vec::new());
    let is_teams = |path: &RelPath| walk(tree, path).files.iter().any(|file| tree.is_ignored(file) == Ok(false));
    for id in registry.ids().filter(|id| served.iter().all(|surface| surface.client.id != *id)) {
        found.extend(registry.client(id)?.detect.iter().any(is_teams).then_some(id));
    }
    Ok(found)
}

/// Stages the import, and `terret.toml` if there is none. A file that cannot be read is reported and left alone.
pub fn stage(tree: &mut Tree, registry: &Registry, options: &Options) -> Result<Report> {
    if let Some(unknown) =
        options.from.iter().find(|id| !tools::names().any(|tool| tool == *id) && registry.check(id).is_err())
    {
        let known: Vec<&str> = registry.ids().chain(tools::names().map(|name| name as &str)).collect();
        let error = Diagnostic::error(Code::UnknownClient, format!("no client or tool is called `{unknown}`"));
        return Err(error.hint(text::suggest(unknown, known.iter().copied())).into());
    }
    let is_new = !tree.is_file(&RelPath::of(CONFIG_FILE))?;
    if is_new && options.share_native && options.from.is_empty() && !tools::homes(tree).is_empty() {
        let options = migration(tree, registry, options)?;
        return stage(tree, registry, &options);
    }
    let mut report = Report::default();
    let migrations = tools::read(tree, registry, options, is_new, &mut report);
    let mut detected = detect(tree, registry)?;
    detected.extend(migrations.iter().flat_map(|tool| tool.clients.iter().cloned()));
    detected.sort();
    detected.dedup();
    if is_new {
        let lists = [&options.clients, &detected, &options.fallback];
        let clients = lists.into_iter().find(|list| !list.is_empty()).unwrap_or(&detected);
        let mut clients = links::within_reach(tree, registry, clients, &mut report)?;
        if clients.is_empty() && options.clients.is_empty() {
            clients = links::within_reach(tree, registry, &options.fallback, &mut report)?;
        }
        config::create(tree, &clients, options.share_native)?;
        if options.share_native && !tree.is_home() {
            let others = unchosen(tree, registry, &clients)?;
            config::share_from(tree, &others)?;
        }
        report.diagnostics.extend(config::show_source(tree)?);
    }
    let config = Config::read(tree, registry, None)?;
    report.clients.clone_from(&config.clients);
    let every: Vec<&str> = registry.ids().chain(config.clients.iter().map(String::as_str)).collect();
    let targets = registry.targets(&every)?;
    let mut import = Import::new(tree, registry, options, &config, &targets, detected, report)?;
    if is_new {
        import.look_for_orphans()?;
        import.reclaim_plugins();
    }
    let has_source = !import.report.tools.is_empty() || import.is_orphaned || import.existing.metas().next().is_some();
    if options.share_native && !has_source {
        import.reclaim_ejected(false)?;
        note_unreadable(&mut import);
        import.note_unshared(&config.sharing(registry)?);
        return import.finish(is_new);
    }
    import.note_preloaded();
    import.instructions(&migrations)?;
    import.servers(&migrations)?;
    import_settings(&mut import, &migrations, is_new)?;
    import.documents(&migrations)?;
    if !config.share_native {
        import.note_packages();
    }
    import.account(&migrations, config.share_native)?;
    if options.share_native {
        import.note_unshared(&config.sharing(registry)?);
    }
    import.finish(is_new)
}

/// The options that take other tools' sources and what was made from them, and leave the rest as homes.
fn migration(tree: &Tree, registry: &Registry, options: &Options) -> Result<Options> {
    let all = stage(&mut tree.clone(), registry, &Options { share_native: false, ..options.clone() })?;
    let mut paths = tools::homes(tree);
    let is_migrated = |item: &&Item| item.copies.iter().any(|copy| paths.iter().any(|home| copy.is_within(home)));
    let copies: Vec<RelPath> = all.items.iter().filter(is_migrated).flat_map(|item| item.copies.clone()).collect();
    paths.extend(copies);
    paths.extend(all.files().filter(|seen| seen.fate == Fate::Generated).map(|seen| seen.path.clone()));
    Ok(Options { from: all.tools.iter().map(|tool| (*tool).to_owned()).collect(), paths, ..options.clone() })
}

/// Hooks, permissions, defaults, ignore files, review guidance and environments. What is taken from a structured file
/// is claimed in the ledger, so the sync that follows keeps or replaces it in place.
fn import_settings(import: &mut Import<'_>, migrations: &[Migration], is_new: bool) -> Result<()> {
    // Other tools' sources come first, so that what they generated is known for a copy. They are not to be claimed.
    let (portable, ledger) = (import.registry.client(PORTABLE)?, std::mem::take(&mut import.ledger));
    for (path, value) in migrations.iter().flat_map(|tool| &tool.settings) {
        let file = NativeFile { path: path.clone(), format: Format::Json, value: value.clone() };
        import.hooks_in(&portable, &file)?;
        import.permission_lists(&portable, &file, true)?;
    }
    import.ledger = ledger;
    import.texts_of_tools(migrations)?;

    let is_asked_for = |target: &&Surface| !import.passes_over(&RelPath::root(), [*target].into_iter());
    let targets: Vec<&Surface> = import.served().filter(is_asked_for).collect();
    let mut clients: Vec<_> = targets.iter().map(|target| &target.client).collect();
    clients.dedup_by(|a, b| a.id == b.id);
    // Ignore files come early, so that rules which repeat them are known.
    clients.iter().try_for_each(|client| import.ignore_file(client))?;
    if import.options.from.is_empty() {
        import.reclaim_ejected(is_new)?;
    }
    // So do portable hooks, for other clients' copies of them.
    clients.sort_by_key(|client| !client.hooks.as_ref().is_some_and(|hooks| hooks.portable));
    for client in &clients {
        for kind in Kind::ALL {
            match kind {
                Kind::Hook => import.hooks(client)?,
                Kind::Permission => import.permissions(client)?,
                Kind::Setting => import.defaults(client)?,
                Kind::Review => import.reviews(client)?,
                // These are taken from all clients at once.
                Kind::Instructions | Kind::Rule | Kind::Skill | Kind::Agent | Kind::Command => {}
                Kind::Mcp | Kind::Ignore | Kind::Environment => {}
            }
        }
    }
    import.environment(&targets)?;
    note_unreadable(import);
    Ok(())
}

/// The sync has to know of every settings file that it cannot edit.
fn note_unreadable(import: &mut Import<'_>) {
    let served: Vec<&Surface> = import.served().collect();
    for surface in served {
        for file in surface.client.files.values() {
            for path in import.spellings(file) {
                if !import.passes_over(&path, [surface].into_iter()) {
                    import.parse(&path, file.format);
                }
            }
        }
    }
}
