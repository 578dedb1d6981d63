//! `terret auto`: which triggers sync a scope by themselves.

mod run;
mod switch;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use serde_json::json;
use terret_auto::{HOOK_NAME, LastRun, Scope, Switch, Switches, Timer, Trigger, git};
use terret_model::{RelPath, Result, SOURCE_DIR, text};

use crate::context::Context;
use crate::outcome::Outcome;
use crate::style::{FAINT, GOOD, STRONG, WARN, paint};

#[derive(clap::Args)]
pub struct Args {
    /// Without one, shows what is switched on
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Switch triggers on, for this scope on this machine
    On(switch::On),
    /// Switch triggers off, and remove what they installed
    Off(switch::Off),
    /// Sync the scopes that are switched on for a trigger; the triggers call this
    Run(run::Args),
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let switches = Switches::new(&context.state_dir()?);
    match args.action {
        None => show(&switches, context),
        Some(Action::On(args)) => switch::on(args, &switches, context),
        Some(Action::Off(args)) => switch::off(args, &switches, context),
        Some(Action::Run(args)) => Ok(run::run(&args, &switches, context)),
    }
}

fn trigger() -> impl TypedValueParser<Value = Trigger> {
    let values = Trigger::ALL.map(|trigger| PossibleValue::new(trigger.as_str()).help(when(trigger)));
    PossibleValuesParser::new(values).try_map(|name| Trigger::parse(&name).ok_or("no such trigger"))
}

fn when(trigger: Trigger) -> &'static str {
    match trigger {
        Trigger::Session => "when a client starts a conversation",
        Trigger::Git => "after a checkout, merge or rebase",
        Trigger::Timer => "at intervals, through systemd or launchd",
    }
}

fn scope(context: &Context) -> Result<Scope> {
    Ok(Scope { root: context.project_root()?.to_owned(), user: context.user })
}

fn hook_folder() -> RelPath {
    RelPath::of(SOURCE_DIR).join("hooks").join(HOOK_NAME)
}

fn timer(context: &Context) -> Result<Timer> {
    let config = context.config_dir()?;
    Timer::here(&context.home().unwrap_or_default(), config.parent().unwrap_or(&config))
}

fn show(switches: &Switches, context: &Context) -> Result<Outcome> {
    let mut outcome = Outcome::default();
    let own = scope(context).ok();
    if let Some(scope) = &own {
        show_triggers(&switches.of(scope)?, context, &mut outcome)?;
        switches.last_run(scope).iter().for_each(|last| show_last(last, &mut outcome));
    }
    let all = switches.all();
    for switch in all.iter().filter(|switch| own.as_ref() != Some(&switch.scope)) {
        let triggers: Vec<_> = switch.triggers.iter().map(|trigger| trigger.as_str()).collect();
        outcome.say(format!("Elsewhere: {} ({})", name(&switch.scope), triggers.join(", ")));
    }
    if all.is_empty() {
        outcome.say("Nothing is switched on. Try `terret auto on session git`.");
    }
    outcome.set("scopes", all.iter().map(|switch| entry(switch, switches)).collect::<Vec<_>>());
    Ok(outcome)
}

fn entry(Switch { scope, triggers, update, .. }: &Switch, switches: &Switches) -> serde_json::Value {
    let last = switches.last_run(scope);
    json!({ "root": scope.root, "user": scope.user, "triggers": triggers, "update": update, "last_run": last })
}

fn name(scope: &Scope) -> String {
    if scope.user { "the user scope".to_owned() } else { scope.root.display().to_string() }
}

fn show_triggers(switch: &Switch, context: &Context, outcome: &mut Outcome) -> Result<()> {
    let tree = context.tree_at(&switch.scope.root)?;
    let mut entries = Vec::new();
    for trigger in Trigger::ALL {
        // Where it is installed, if it is.
        let place = match trigger {
            Trigger::Session => tree.is_folder(&hook_folder())?.then(|| tree.shown(&hook_folder())),
            Trigger::Git => {
                switch.git_hooks.as_ref().filter(|it| git::is_installed(it)).map(|it| it.display().to_string())
            }
            Trigger::Timer => {
                timer(context).ok().and_then(|timer| timer.installed()).map(|it| it.display().to_string())
            }
        };
        let (word, on) = (trigger.as_str(), switch.triggers.contains(&trigger));
        let state = match &place {
            _ if !on => format!("{}  {}", paint(FAINT, "off"), when(trigger)),
            Some(place) => format!("{}   {}: {place}", paint(GOOD, "on"), when(trigger)),
            None => format!("{}, but no longer installed: run `terret auto on {word}`", paint(WARN, "on")),
        };
        outcome.say(format!("{}  {state}", paint(STRONG, format!("{word:7}"))));
        entries.push(json!({ "name": word, "on": on, "installed": place }));
    }
    if switch.update {
        outcome.say("Runs also move packs to the tips of their refs.");
    }
    outcome.set("triggers", entries);
    Ok(())
}

fn show_last(last: &LastRun, outcome: &mut Outcome) {
    let result = if last.ok { format!("changed {}", text::count(last.changed, "file")) } else { paint(WARN, "failed") };
    outcome.say(format!("The last run ({}, {}) {result}.", last.trigger.as_str(), last.at));
    last.messages.iter().for_each(|message| outcome.say(format!("  {message}")));
}
