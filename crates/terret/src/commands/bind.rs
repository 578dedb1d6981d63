//! `terret bind` and `terret unbind`

use std::path::PathBuf;

use serde::Serialize;
use terret_model::{Diagnostic, Result};
use terret_project::bind::{self, Request, Staged};
use terret_project::bindings::{Binding, Bindings};
use terret_project::{Changes, Deliveries, Environment, Project, Synced, Transaction, naming};
use terret_tree::Tree;

use super::sync;
use crate::context::Context;
use crate::output::{Exit, Failed, Printed, Report, Ui};
use crate::report::synced::clients;
use crate::report::workspace::{Workspace, name};
use crate::style::{STRONG, paint};

#[derive(clap::Args)]
pub struct Args {
    /// Packs or knowledge bases of your user scope, or sources as for `add` [default: list the bindings]
    packs: Vec<String>,
    #[command(flatten)]
    receiver: Receiver,
    /// Take the sources as knowledge bases; a folder that is one needs no flag
    #[arg(long)]
    kb: bool,
    /// Also record in each client's own settings that you trust the folder
    #[arg(long)]
    trust_folder: bool,
}

#[derive(clap::Args)]
pub struct UnbindArgs {
    /// The packs to take away [default: all]
    packs: Vec<String>,
    #[command(flatten)]
    receiver: Receiver,
}

#[derive(clap::Args)]
struct Receiver {
    /// A repository, or a folder of repositories [default: the one around the working folder; with --user, none]
    #[arg(long, value_name = "DIR")]
    folder: Option<PathBuf>,
    /// Only these clients [default: the project's, or else those of your user scope]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    clients: Vec<String>,
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Serialize)]
struct Listed {
    bindings: Vec<Binding>,
    #[serde(skip)]
    faults: Vec<Diagnostic>,
}

impl Report for Listed {
    fn render(&self, ui: &mut Ui) {
        self.bindings.iter().for_each(|binding| ui.say(describe(binding)));
        if self.bindings.is_empty() {
            ui.say("Nothing is bound. `terret bind PACK` binds a pack to this folder.");
        }
        ui.diagnose(&self.faults);
    }

    fn exit(&self) -> Exit {
        Exit::found_if(!self.faults.is_empty())
    }
}

/// A change of the bindings, and the syncs that follow it.
#[derive(Serialize)]
pub struct Rebound {
    /// Those of the folder, if just one was synced, or else those of the user scope.
    #[serde(flatten)]
    changes: Changes,
    #[serde(flatten)]
    folders: Folders,
    #[serde(skip)]
    verb: &'static str,
    #[serde(skip)]
    staged: Staged,
    #[serde(skip)]
    user_changes: Changes,
    #[serde(skip)]
    diagnostics: Vec<Diagnostic>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Folders {
    /// Their names in a dry run, or none.
    NotSynced {
        #[serde(skip)]
        names: Vec<String>,
    },
    One {
        deliveries: Box<Deliveries>,
    },
    Failed(Failed),
    Many(Workspace),
}

impl Report for Rebound {
    fn render(&self, ui: &mut Ui) {
        self.staged.bindings.iter().for_each(|binding| ui.say(format!("{} {}", self.verb, describe(binding))));
        for (folder, clients) in &self.staged.trusted {
            let who = clients.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
            let who = if who.is_empty() { "none of its clients keeps such a record" } else { &who };
            ui.say(format!("Trust in {}: {who}", folder.display()));
        }
        self.user_changes.render(ui);
        match &self.folders {
            Folders::NotSynced { names } => names.iter().for_each(|name| ui.say(format!("Would sync {name}"))),
            Folders::One { deliveries } => {
                clients(deliveries, ui);
                self.changes.render(ui);
            }
            Folders::Failed(failure) => failure.render(ui),
            Folders::Many(workspace) => workspace.render(ui),
        }
        ui.diagnose(&self.diagnostics);
    }

    /// The binding is stored by now, so this is no run that changed nothing.
    fn exit(&self) -> Exit {
        match &self.folders {
            Folders::Failed(_) => Exit::Found,
            Folders::Many(workspace) => workspace.exit().min(Exit::Found),
            _ => Exit::Fine,
        }
    }
}

pub fn run(args: Args, context: &Context) -> Result<Printed> {
    let env = &context.env;
    if args.packs.is_empty() && !args.trust_folder {
        let home = env.home_tree()?;
        let bindings = Bindings::read(&home)?;
        return Ok(context.present(Listed { faults: bindings.faults(&home), bindings: bindings.all }));
    }
    let request = Request { packs: &args.packs, kb: args.kb, trust_folder: args.trust_folder };
    let verb = if args.receiver.dry_run { "Would bind" } else { "Bound" };
    let report = args.receiver.change(env, "bind", verb, |home, binding| bind::bind(env, home, binding, &request))?;
    Ok(context.present(report))
}

pub fn unbind(args: UnbindArgs, env: &Environment) -> Result<Rebound> {
    let verb = if args.receiver.dry_run { "Would unbind" } else { "Unbound" };
    let packs = args.packs;
    args.receiver.change(env, "unbind", verb, |home, binding| bind::unbind(env, home, &Binding { packs, ..binding }))
}

impl Receiver {
    /// Syncs the user scope with what `stage` does to its bindings, and then the folders.
    fn change(
        &self,
        env: &Environment,
        command: &'static str,
        verb: &'static str,
        stage: impl FnOnce(&mut Tree, Binding) -> Result<Staged>,
    ) -> Result<Rebound> {
        let home = env.home_tree()?;
        let (staged, user) = self.change_user_scope(env, command, stage).map_err(|it| naming::failure(&home, it))?;
        let (mut changes, mut diagnostics) = (user.changes.clone(), Vec::new());
        let sync = |env: &Environment| sync::once(env, Default::default(), false);
        let folders = match &staged.roots[..] {
            [] => {
                diagnostics = user.diagnostics;
                Folders::NotSynced { names: Vec::new() }
            }
            roots if self.dry_run => Folders::NotSynced { names: roots.iter().map(|root| name(env, root)).collect() },
            [root] => match sync(&env.unattended_in(root)) {
                Ok(synced) => {
                    (changes, diagnostics) = (synced.changes, synced.diagnostics);
                    Folders::One { deliveries: Box::new(synced.deliveries) }
                }
                Err(failure) => Folders::Failed(failure.into()),
            },
            roots => Folders::Many(Workspace::run(env, roots, "changed", |env| Ok((Exit::Fine, sync(env)?)))),
        };
        Ok(Rebound { changes, folders, verb, staged, user_changes: user.changes, diagnostics })
    }

    fn change_user_scope(
        &self,
        env: &Environment,
        command: &'static str,
        stage: impl FnOnce(&mut Tree, Binding) -> Result<Staged>,
    ) -> Result<(Staged, Synced)> {
        let user = &env.at_user_scope();
        let (transaction, mut home) = Transaction::begin(user, user.likely_root(), command, self.dry_run)?;
        let binding = bind::receiver(env, &home, self.folder.as_deref(), &self.clients)?;
        let staged = stage(&mut home, binding)?;
        Ok((staged, Project::plan(user, home)?.sync(&transaction, false)?))
    }
}

fn describe(binding: &Binding) -> String {
    format!("{} {}", paint(STRONG, binding.packs.join(", ")), binding.receiver())
}
