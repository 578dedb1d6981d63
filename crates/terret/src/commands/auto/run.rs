//! `terret auto run`. A client or git is waiting for it, so it hands the work to a process of its own.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use terret_auto::{LastRun, Scope, Switch, Switches, Trigger, git};
use terret_model::{Code, Diagnostic, Result, Severity};
use terret_packs::Options;
use terret_tree::git::worktree;

use crate::context::Context;
use crate::outcome::{Exit, Outcome, Printed};
use crate::project::{Project, Selection, Transaction};
use crate::replay::Replay;
use crate::style::{STRONG, paint};

/// How long the caller is kept waiting, at most. A slower run finishes in the background.
const PATIENCE: Duration = Duration::from_secs(2);
/// How long a run waits for git to finish a rebase or the like.
const GIT_PATIENCE: Duration = Duration::from_secs(5);
/// Conversations and checkouts can follow each other quickly, and each update asks every remote.
const UPDATE_PAUSE: Duration = Duration::from_secs(30 * 60);

#[derive(clap::Args)]
pub struct Args {
    /// The trigger that has fired
    #[arg(value_parser = super::trigger())]
    trigger: Trigger,
    /// Do the work in this process, and report it
    #[arg(long)]
    foreground: bool,
    /// Update the packs, where that is switched on
    #[arg(long, requires = "foreground")]
    update: bool,
}

pub fn run(args: &Args, switches: &Switches, context: &Context) -> Outcome {
    let due = due(args.trigger, switches, context);
    let is_timer = args.trigger == Trigger::Timer;
    if args.foreground || is_timer {
        let one = |switch: &Switch| {
            realign(switch, args.trigger, switch.update && (args.update || is_timer), switches, context)
        };
        let mut outcome = due.iter().map(one).fold(Outcome::default(), Outcome::and);
        outcome.set("scopes", due.iter().map(|switch| super::entry(switch, switches)).collect::<Vec<_>>());
        return outcome;
    }
    let Some(first) = due.first() else { return Outcome::default() };
    // Git cannot finish while its hook is waiting for it to.
    if let Some(mut worker) = start(args.trigger, false, context).filter(|_| !is_busy(&first.scope, args.trigger)) {
        let (sender, ended) = std::sync::mpsc::channel();
        std::thread::spawn(move || sender.send(worker.wait()));
        let _ = ended.recv_timeout(PATIENCE);
    }
    if due.iter().filter(|switch| switch.update && switches.claim_update(&switch.scope, UPDATE_PAUSE)).count() > 0 {
        drop(start(args.trigger, true, context));
    }
    Outcome::default()
}

fn due(trigger: Trigger, switches: &Switches, context: &Context) -> Vec<Switch> {
    let mut due = match trigger {
        Trigger::Session => super::scope(context).and_then(|scope| switches.of(&scope)).into_iter().collect(),
        Trigger::Git | Trigger::Timer => switches.all(),
    };
    let here = |switch: &Switch| worktree(&switch.scope.root) == worktree(&context.folder);
    due.retain(|switch| switch.triggers.contains(&trigger) && (trigger != Trigger::Git || here(switch)));
    due
}

/// The process shares no stream and no process group with the caller, which may end both.
fn start(trigger: Trigger, update: bool, context: &Context) -> Option<Child> {
    let mut worker = Command::new(std::env::current_exe().ok()?);
    worker.current_dir(&context.folder).args(["auto", "run", trigger.as_str(), "--foreground"]);
    let flags = [(update, "--update"), (context.user, "--user"), (context.offline, "--offline")];
    worker.args(flags.into_iter().filter_map(|(set, flag)| set.then_some(flag)));
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut worker, 0);
    worker.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()
}

fn is_busy(scope: &Scope, trigger: Trigger) -> bool {
    !scope.user && git::is_busy(&scope.root, trigger == Trigger::Git)
}

/// Syncs one scope and records how that went.
fn realign(switch: &Switch, trigger: Trigger, update: bool, switches: &Switches, context: &Context) -> Outcome {
    let Scope { root, user } = &switch.scope;
    let context = &Context { folder: root.clone(), user: *user, interactive: false, yes: false, ..context.clone() };
    let mut last =
        LastRun { at: format!("{:.0}", jiff::Timestamp::now()), trigger, ok: true, changed: 0, messages: Vec::new() };
    let replay = Replay::new(context).filter(|_| !update);
    if let Some(unchanged) = replay.as_ref().and_then(Replay::recall) {
        last.messages = unchanged.stdout.lines().map(str::to_owned).collect();
    } else {
        let synced = sync_as_far_as_possible(&switch.scope, trigger, update, context);
        let matters = |found: &&Diagnostic| found.severity == Severity::Error || found.code == Code::PackUntrusted;
        last.messages = synced.diagnostics.iter().filter(matters).map(Diagnostic::to_string).collect();
        (last.ok, last.changed) = (synced.exit == Exit::Fine, synced.changed());
        let printed = Printed { exit: 0, stdout: last.messages.join("\n"), stderr: String::new() };
        replay.filter(|_| synced.is_repeatable).and_then(|replay| replay.keep(&printed));
    }
    let mut outcome = Outcome::default();
    outcome.say(paint(STRONG, super::name(&switch.scope)));
    super::show_last(&last, &mut outcome);
    outcome.exit = if last.ok { Exit::Fine } else { Exit::Found };
    outcome.diagnostics.extend(switches.record(&switch.scope, &last).err().into_iter().flat_map(|failure| failure.0));
    outcome
}

/// A remote that cannot be reached is no reason to leave the rest out of step.
fn sync_as_far_as_possible(scope: &Scope, trigger: Trigger, update: bool, context: &Context) -> Outcome {
    let attempt = |update: bool| crate::cli::patiently(|| sync(scope, trigger, update, context));
    let first = attempt(update);
    if !update || first.exit == Exit::Fine {
        return first;
    }
    let pinned = attempt(false);
    if pinned.exit == Exit::Fine { pinned.and(first) } else { pinned }
}

/// It never forces, asks or trusts.
fn sync(scope: &Scope, trigger: Trigger, update: bool, context: &Context) -> Result<Outcome> {
    if context.project_root().ok() != Some(scope.root.as_path()) {
        let problem = Diagnostic::error(Code::NoProject, "there is no terret project here any more");
        return Err(problem.hint("`terret auto off --all` forgets every scope, this one too").into());
    }
    let started = Instant::now();
    while is_busy(scope, trigger) {
        if started.elapsed() > GIT_PATIENCE {
            let problem = Diagnostic::error(Code::AutoBusy, "git is in the middle of a merge, rebase or bisection");
            return Err(problem.hint("finish that; the next run catches up").into());
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    let (transaction, tree) = Transaction::begin(context, &scope.root, "auto run", false)?;
    let update = if update { crate::packs::site(&tree).names(&tree)? } else { Vec::new() };
    let context = context.pinning(Options { update, ..Options::default() });
    Project::plan(&context, tree, &Selection::default())?.sync(&transaction, false)
}
