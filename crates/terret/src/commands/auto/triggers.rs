//! The triggers as the command line names them, and where each is installed.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use terret_auto::{HOOK_NAME, Scope, Timer, Trigger};
use terret_model::{RelPath, Result, SOURCE_DIR};
use terret_project::{Environment, roots};

pub fn trigger() -> impl TypedValueParser<Value = Trigger> {
    let values = Trigger::ALL.map(|trigger| PossibleValue::new(trigger.as_str()).help(when(trigger)));
    PossibleValuesParser::new(values).try_map(|name| Trigger::parse(&name).ok_or("no such trigger"))
}

pub fn when(trigger: Trigger) -> &'static str {
    match trigger {
        Trigger::Session => "when a client starts a conversation",
        Trigger::Git => "after a checkout, merge or rebase",
        Trigger::Timer => "at intervals, through systemd or launchd",
    }
}

pub fn scope(env: &Environment) -> Result<Scope> {
    Ok(Scope { root: roots::project(env)?.to_owned(), user: env.user })
}

pub fn hook_folder() -> RelPath {
    RelPath::of(SOURCE_DIR).join("hooks").join(HOOK_NAME)
}

pub fn timer(env: &Environment) -> Result<Timer> {
    let config = env.config_dir()?;
    Timer::here(&env.home.clone().unwrap_or_default(), config.parent().unwrap_or(&config))
}
