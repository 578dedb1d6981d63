//! `terret auto on` and `terret auto off`

use std::path::PathBuf;

use serde::Serialize;
use terret_auto::{Switch, Switches, Trigger, git};
use terret_hook::{HOOK_FILE, Hook};
use terret_model::text::normalise;
use terret_model::{Code, Diagnostic, Result};
use terret_project::{Environment, Project, Synced, Transaction, refuse, roots};

use super::triggers::{hook_folder, scope, timer, trigger};
use crate::output::{Report, Ui};

const DEFAULT_MINUTES: u32 = 30;
/// A timer's runs must find git, and terret's own folders, where this process does.
const PASSED_ON: [&str; 4] = ["PATH", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"];

#[derive(clap::Args)]
pub struct On {
    /// What starts a sync
    #[arg(required = true, value_name = "TRIGGER", value_parser = trigger())]
    triggers: Vec<Trigger>,
    /// Also move packs to the tips of their refs; what can run still awaits your consent
    #[arg(long)]
    update: bool,
    /// Stop doing that
    #[arg(long, conflicts_with = "update")]
    no_update: bool,
    /// The timer's interval, for all scopes [default: 30]
    #[arg(long, value_name = "MINUTES", value_parser = clap::value_parser!(u32).range(1..=525_600))]
    every: Option<u32>,
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
pub struct Off {
    /// The triggers to switch off [default: all]
    #[arg(value_name = "TRIGGER", value_parser = trigger())]
    triggers: Vec<Trigger>,
    /// Leave the session hook in the source, for teammates who use it
    #[arg(long)]
    keep_hook: bool,
    /// Every scope on this machine, those that are gone too; session hooks stay in their sources
    #[arg(long)]
    all: bool,
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Serialize)]
pub struct Switched {
    /// The sync that adds or removes the session hook.
    #[serde(flatten)]
    synced: Option<Synced>,
    triggers: Vec<Trigger>,
    /// Those outside the source and the clients' folders.
    files: Vec<String>,
    #[serde(skip)]
    state: &'static str,
    #[serde(skip)]
    dry_run: bool,
    #[serde(skip)]
    notes: Vec<Diagnostic>,
}

impl Report for Switched {
    fn render(&self, ui: &mut Ui) {
        ui.diagnose(&self.notes);
        self.synced.render(ui);
        let (change, switch) = if self.dry_run { ("change", "Would switch") } else { ("changed", "Switched") };
        self.files.iter().for_each(|file| ui.say(format!("  {change} {file}")));
        let names: Vec<_> = self.triggers.iter().map(|trigger| trigger.as_str()).collect();
        ui.say(format!("{switch} {}: {}.", self.state, names.join(", ")));
    }
}

pub fn on(args: On, switches: &Switches, env: &Environment) -> Result<Switched> {
    let (mut switch, wanted) = (switches.of(&scope(env)?)?, |trigger| args.triggers.contains(&trigger));
    if env.user && wanted(Trigger::Git) {
        let problem = Diagnostic::error(Code::AutoGit, "git hooks belong to a project, not to the user scope");
        return Err(problem.hint("use `session` or `timer` here").into());
    }
    if args.every.is_some() && !wanted(Trigger::Timer) {
        let problem = Diagnostic::error(Code::Usage, "`--every` is the interval of the `timer` trigger");
        return Err(problem.hint("add `timer`, or leave out `--every`").into());
    }
    // Whatever can refuse comes before the first write.
    let hooks = wanted(Trigger::Git).then(|| git::Edits::adding(&switch.scope.root)).transpose()?;
    let (transaction, mut tree) = Transaction::begin(env, &switch.scope.root, "auto on", args.dry_run)?;
    let (mut project, mut notes) = (None, Vec::new());
    if wanted(Trigger::Session) {
        let file = hook_folder().join(HOOK_FILE);
        if !tree.is_file(&file)? {
            let except = without_session_hook(&Project::plan(env, tree.clone())?);
            if !except.is_empty() {
                let message = format!("{}: no hook runs when a conversation starts", except.join(", "));
                let hint = format!("`{}` covers every client", tree.command("auto on timer"));
                notes.push(Diagnostic::note(Code::AutoSession, message).hint(hint));
            }
            tree.stage_text(&file, &terret_auto::session_hook(env.user, &except))?;
        }
        let planned = project.insert(Project::plan(env, tree)?);
        refuse(&planned.stage(false)?)?;
    }
    let mut written = Vec::new();
    if wanted(Trigger::Timer) {
        written.extend(set_timer(&args, env)?);
    }
    if let Some(hooks) = hooks {
        written.extend(hooks.paths().map(PathBuf::from));
        (!args.dry_run).then(|| hooks.apply()).transpose()?;
        notes.extend(hooks.note);
        switch.git_hooks = Some(hooks.folder);
    }
    let mut synced = None;
    if let Some(project) = project {
        let changes = project.commit(&transaction)?;
        synced = Some(project.into_report(changes));
    }
    switch.triggers.extend(&args.triggers);
    switch.update = (switch.update || args.update) && !args.no_update;
    (!args.dry_run).then(|| switches.save(&switch)).transpose()?;
    let files = written.iter().map(|file| file.display().to_string()).collect();
    Ok(Switched { synced, triggers: args.triggers, files, state: "on", dry_run: args.dry_run, notes })
}

/// The surfaces that run nothing at the start of a conversation.
fn without_session_hook(project: &Project) -> Vec<String> {
    let lacks = |target: &&terret_clients::Surface| {
        let hooks = target.client.hooks.as_ref().filter(|hooks| hooks.path.is_some());
        hooks.and_then(|hooks| hooks.event_on(terret_auto::SESSION_EVENT, &target.id)).is_none()
    };
    project.targets.iter().filter(lacks).map(|target| target.id.clone()).collect()
}

fn set_timer(args: &On, env: &Environment) -> Result<Vec<PathBuf>> {
    let timer = timer(env)?;
    let minutes = args.every.or_else(|| timer.minutes()).unwrap_or(DEFAULT_MINUTES);
    let program = env.program()?;
    // The clients' home variables decide where the user scope is written.
    let registry = terret_clients::Registry::default();
    let clients = registry.ids().map(|id| registry.client(id)).collect::<Result<Vec<_>>>()?;
    let moves = clients.iter().flat_map(|client| client.user.moves_here()).map(|moved| moved.variable.as_str());
    let names: std::collections::BTreeSet<&str> = PASSED_ON.into_iter().chain(moves).collect();
    let set = |name: &str| Some((name.to_owned(), env.variable(name)?));
    let variables: Vec<_> = names.into_iter().filter_map(set).collect();
    (!args.dry_run).then(|| timer.install(program, &variables, minutes)).transpose()?;
    Ok(timer.paths())
}

pub fn off(args: Off, switches: &Switches, env: &Environment) -> Result<Switched> {
    let triggers = if args.triggers.is_empty() { &Trigger::ALL[..] } else { &args.triggers[..] };
    let own = if args.all { switches.all() } else { vec![switches.of(&scope(env)?)?] };
    let others: Vec<Switch> =
        switches.all().into_iter().filter(|other| own.iter().all(|it| it.scope != other.scope)).collect();
    let removes_hook = triggers.contains(&Trigger::Session) && !args.keep_hook && !args.all;
    let synced = if removes_hook { remove_hook(env, args.dry_run)? } else { None };
    let mut touched = Vec::new();
    for mut switch in own {
        let folder = switch.git_hooks.take_if(|_| triggers.contains(&Trigger::Git));
        // Projects of one repository, and its worktrees, share the hooks.
        if let Some(folder) =
            folder.filter(|folder| others.iter().all(|other| other.git_hooks.as_ref() != Some(folder)))
        {
            let hooks = git::Edits::removing(&folder);
            touched.extend(hooks.paths().map(PathBuf::from));
            (!args.dry_run).then(|| hooks.apply()).transpose()?;
        }
        switch.triggers.retain(|trigger| !triggers.contains(trigger));
        (!args.dry_run).then(|| switches.save(&switch)).transpose()?;
    }
    let unused =
        triggers.contains(&Trigger::Timer) && others.iter().all(|other| !other.triggers.contains(&Trigger::Timer));
    if let Some(timer) = timer(env).ok().filter(|timer| unused && timer.installed().is_some()) {
        touched.extend(timer.paths());
        (!args.dry_run).then(|| timer.uninstall()).transpose()?;
    }
    let files = touched.iter().map(|file| file.display().to_string()).collect();
    Ok(Switched { synced, triggers: triggers.to_vec(), files, state: "off", dry_run: args.dry_run, notes: Vec::new() })
}

fn remove_hook(env: &Environment, dry_run: bool) -> Result<Option<Synced>> {
    let (transaction, mut tree) = Transaction::begin(env, roots::project(env)?, "auto off", dry_run)?;
    if !tree.is_folder(&hook_folder())? {
        return Ok(None);
    }
    let hooks = tree.resolve_for_writing(&hook_folder().folder())?;
    let own = hooks.join(terret_auto::HOOK_NAME);
    let file = own.join(HOOK_FILE);
    if tree.read_text(&file)?.is_some_and(|text| !is_unedited(&text, env.user)) {
        let problem = Diagnostic::error(Code::Conflict, "the session hook has been edited").file(&file);
        return Err(problem.hint("`--keep-hook` switches it off and leaves the file; or delete the file first").into());
    }
    tree.stage_removal(&file)?;
    for folder in [own, hooks] {
        if tree.list(&folder)?.is_empty() {
            tree.stage_removal(&folder)?;
        }
    }
    Project::plan(env, tree)?.sync(&transaction, false).map(Some).map_err(|mut failure| {
        let note = Diagnostic::note(Code::AutoSession, "removing the session hook needs a sync");
        failure.0.push(note.hint("`--keep-hook` switches it off without one"));
        failure
    })
}

/// Whether `auto on` could have written this `hook.toml`, for whichever clients the project had then.
fn is_unedited(text: &str, user: bool) -> bool {
    Hook::parse(HOOK_FILE, text).is_ok_and(|hook| normalise(text) == terret_auto::session_hook(user, &hook.except))
}
