//! `terret auto`: which triggers sync a scope by themselves.

mod run;
mod show;
mod switch;
mod triggers;

use terret_auto::Switches;
use terret_model::Result;

use crate::context::Context;
use crate::output::Printed;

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

pub fn run(args: Args, context: &Context) -> Result<Printed> {
    let (env, switches) = (&context.env, &Switches::new(&context.env.state_dir()?));
    Ok(match args.action {
        None => context.present(show::run(switches, env)?),
        Some(Action::On(args)) => context.present(switch::on(args, switches, env)?),
        Some(Action::Off(args)) => context.present(switch::off(args, switches, env)?),
        Some(Action::Run(args)) => context.present(run::run(&args, switches, env)),
    })
}
