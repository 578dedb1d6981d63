//! `terret verify`: what the installed clients really send their models in this project.

mod findings;
mod table;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;

use serde_json::json;
use terret_clients::{Registry, Target};
use terret_model::{Code, Diagnostic, Failure, Result};
use terret_probe::verify::{Intent, Report, Scratch, verify};
use terret_probe::{Host, Unavailable};
use terret_tree::Tree;

use crate::context::Context;
use crate::data_folder::{DataArgs, DataFolder};
use crate::machine::RunArgs;
use crate::outcome::{Exit, Outcome};
use crate::progress::Progress;
use crate::project::{Project, Selection};
use crate::style::{BAD, FAINT, GOOD, STRONG, paint};

/// Clients spend much of a run waiting, so even a small machine runs this many at once.
const AT_ONCE: usize = 6;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Give each item a row, even where neighbours fare alike
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    run: RunArgs,
}

type Checked<'a> = (&'a Target, std::result::Result<Report, Unavailable>);

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let project = context.find_project().map(|_| Project::find(context, &args.selection)).transpose()?;
    let root = context.find_project().unwrap_or_else(|| context.likely_root());
    let host = args.run.host(Some(root))?;
    let tree = Tree::new(root);
    let mut registry = if project.is_some() { terret_source::registry(&tree)? } else { Registry::default() };
    DataFolder::open(&args.data, context)?.add_to(&mut registry)?;
    let documents = project.as_ref().map(|project| project.source.all().documents).unwrap_or_default();
    let intent = project.as_ref().map_or_else(Intent::default, |project| Intent {
        documents: &documents,
        deliveries: &project.plan.deliveries,
        accept: &project.config.accept,
    });
    let targets = match &project {
        Some(project) => registry.targets(&project.targets.iter().map(|target| &target.id).collect::<Vec<_>>())?,
        None if args.selection.clients.is_empty() => present(&registry, &host)?,
        None => registry.targets(&args.selection.clients)?,
    };

    let scratch = Scratch::of(&tree, &registry, &targets, intent)?;
    if scratch.is_empty() {
        let error = Diagnostic::error(Code::NothingToVerify, format!("{} has no agent configuration", root.display()));
        return Err(error.hint("run it in a project, or start one with `terret init`").into());
    }
    let checked = run_all(&host, &targets, &scratch, &Progress::new(context));
    if checked.iter().all(|(_, result)| result.is_err()) {
        return Err(none_checked(&checked));
    }
    let mut outcome = Outcome::default();
    table::show(&mut outcome, &checked, args.all);
    summarise(&mut outcome, &host, &checked);
    outcome.diagnostics = [findings::of(&checked), scratch.omissions(&targets)].concat();
    Ok(outcome)
}

/// The surfaces that can run offline and whose program is on `PATH`.
fn present(registry: &Registry, host: &Host) -> Result<Vec<Target>> {
    let mut targets = registry.targets(&registry.ids().collect::<Vec<_>>())?;
    targets.retain(|target| target.launch().is_some_and(|launch| !host.find(&launch.program).is_empty()));
    Ok(targets)
}

fn run_all<'a>(host: &Host, targets: &'a [Target], scratch: &Scratch<'_>, progress: &Progress) -> Vec<Checked<'a>> {
    let (next, (sender, results)) = (AtomicUsize::new(0), mpsc::channel());
    let mut checked = std::collections::BTreeMap::new();
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(0, usize::from).max(AT_ONCE).min(targets.len()) {
            let (next, sender) = (&next, sender.clone());
            scope.spawn(move || {
                let turns = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
                for (at, target) in turns.map_while(|at| Some((at, targets.get(at)?))) {
                    let _ = sender.send((at, (target, verify(host, target, scratch))));
                }
            });
        }
        drop(sender);
        loop {
            let waiting = targets.iter().enumerate().filter(|(at, _)| !checked.contains_key(at));
            let names: Vec<&str> = waiting.take(4).map(|(_, target)| target.id.as_str()).collect();
            progress.show(&format!("{} of {} done; running {}", checked.len(), targets.len(), names.join(", ")));
            let Ok((at, result)) = results.recv() else { break };
            checked.insert(at, result);
        }
    });
    checked.into_values().collect()
}

fn none_checked(checked: &[Checked<'_>]) -> Failure {
    let reasons = checked.iter().filter_map(|(target, result)| {
        Some(Diagnostic::note(Code::NotChecked, format!("{}: {}", target.id, result.as_ref().err()?)))
    });
    let error = Diagnostic::error(Code::NotChecked, "no client could be run, so nothing is verified");
    Failure(reasons.chain([error.hint("put one on PATH; `terret clients` shows which run offline")]).collect())
}

fn summarise(outcome: &mut Outcome, host: &Host, checked: &[Checked<'_>]) {
    let width = checked.iter().map(|(target, _)| target.id.len()).max().unwrap_or_default();
    let (mut surfaces, mut trusted) = (Vec::new(), Vec::new());
    for (target, result) in checked {
        let name = paint(STRONG, format!("{:width$}", target.id));
        let (client, surface) = (&target.client.id, &target.id);
        let report = match result {
            Ok(report) => report,
            Err(reason) => {
                outcome.say(format!("{name}  {}", paint(FAINT, format!("not checked: {reason}"))));
                surfaces.push(json!({"client": client, "surface": surface, "checked": false, "reason": reason.0}));
                continue;
            }
        };
        let verdict = if report.passed() { paint(GOOD, "passed") } else { paint(BAD, "failed") };
        let loaded = match report.stopped {
            Some(_) => "does not start here".to_owned(),
            None => format!("{:.1} kB always loaded", report.always_loaded_bytes as f64 / 1000.0),
        };
        outcome.say(format!("{name}  {verdict}  {loaded}  {}", paint(FAINT, &report.client_version)));
        outcome.exit = outcome.exit.max(if report.passed() { Exit::Fine } else { Exit::Found });
        let trusts = target.launch().map(|launch| launch.trusts.clone()).unwrap_or_default();
        trusted.extend((!trusts.is_empty()).then(|| format!("{surface} ({})", trusts.join(", "))));
        surfaces.push(json!({
            "client": client, "surface": surface, "checked": true, "passed": report.passed(), "trusted": trusts,
            "client_version": report.client_version, "always_loaded_bytes": report.always_loaded_bytes,
        }));
    }
    let isolation = host.isolation();
    let safety = "Scratch home and copy, no credentials, recorders for hooks and servers";
    outcome.say(paint(FAINT, format!("\n{safety}, {}.", isolation.describe())));
    if !trusted.is_empty() {
        outcome.say(paint(FAINT, format!("Trust was granted in the scratch home only: {}.", trusted.join(", "))));
    }
    let reports = checked.iter().filter_map(|(_, result)| result.as_ref().ok());
    outcome.set("isolation", isolation);
    outcome.set("surfaces", surfaces);
    outcome.set("observations", reports.flat_map(|report| &report.observations).collect::<Vec<_>>());
}
