//! `terret bind` and `terret unbind`

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use terret_model::{CONFIG_FILE, Code, Diagnostic, RelPath, Result};
use terret_packs::Spec;
use terret_source::Config;
use terret_tree::{Tree, real_path};

use super::sync;
use crate::context::Context;
use crate::outcome::{Exit, Outcome};
use crate::project::{Project, Selection, Transaction, refuse};
use crate::scope::bindings::{Binding, Bindings};
use crate::scope::{bound, for_user, many, trust};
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

impl Receiver {
    /// A binding with no packs yet.
    fn binding(&self, context: &Context, home: &Tree) -> Result<Binding> {
        let place = match (&self.folder, context.user) {
            (Some(_), true) => {
                return Err(Diagnostic::error(Code::Usage, "`--user` binds to no folder")
                    .hint("drop `--user` or `--folder`")
                    .into());
            }
            (Some(folder), false) => Some(real_path(
                &folder.strip_prefix("~").map_or(context.folder.join(folder), |rest| home.root().join(rest)),
            )),
            (None, user) => (!user).then(|| context.likely_root().to_owned()),
        };
        let spelt = |place: &Path| {
            let spelt = place.strip_prefix(home.root()).map_or(place.to_owned(), |rest| Path::new("~").join(rest));
            spelt.display().to_string().replace(std::path::MAIN_SEPARATOR, "/").trim_end_matches('/').to_owned()
        };
        let clients = BTreeSet::from_iter(self.clients.iter().cloned()).into_iter().collect();
        let remote = place.as_deref().filter(|place| place.join(".git").exists()).and_then(terret_kb::origin);
        Ok(Binding { folder: place.as_deref().map(spelt), remote, clients, packs: Vec::new() })
    }
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let home = context.home_tree()?;
    bind(args, context).map_err(|failure| for_user(&home, failure))
}

pub fn run_unbind(args: UnbindArgs, context: &Context) -> Result<Outcome> {
    let home = context.home_tree()?;
    unbind(args, context).map_err(|failure| for_user(&home, failure))
}

fn bind(args: Args, context: &Context) -> Result<Outcome> {
    if args.packs.is_empty() && !args.trust_folder {
        return list(&context.home_tree()?);
    }
    let user = &context.at_user_scope();
    let (transaction, mut home) = Transaction::begin(user, user.likely_root(), "bind", args.receiver.dry_run)?;
    let mut binding = args.receiver.binding(context, &home)?;
    let (config, site) = (RelPath::of(CONFIG_FILE), crate::packs::site(&home));
    if !home.is_file(&config)? {
        home.stage_text(&config, "version = 1\nclients = []\n")?;
    }
    let registry = terret_source::registry(&home)?;
    binding.clients.iter().try_for_each(|id| registry.check(id))?;
    check_place(&home, &binding, args.trust_folder)?;
    let mut bindings = Bindings::read(&home)?;
    for given in &args.packs {
        let known = site.names(&home)?;
        let name =
            if known.contains(given) || !(given.contains(['/', '\\', ':']) || context.folder.join(given).is_dir()) {
                site.check_known(&home, given).map(|()| given.clone())?
            } else {
                let spec = Spec::from_argument(given, &context.folder, home.root())?;
                let spec = crate::bases::recognise(spec, home.root(), args.kb)?;
                let name = spec.default_name(home.root());
                site.declare(&mut home, &name, &spec)?;
                bindings.added.extend((!known.contains(&name)).then(|| name.clone()));
                name
            };
        binding.packs.push(name);
    }
    let roots = bound::roots_of(&home, &binding, None);
    let clients = clients_of(context, &home, &binding, &roots)?;
    let mut outcome = Outcome::default();
    if !binding.packs.is_empty() {
        outcome.say(format!("{} {}", if args.receiver.dry_run { "Would bind" } else { "Bound" }, describe(&binding)));
        add(&mut bindings, binding);
        bindings.stage(&mut home)?;
    }
    for (folder, clients) in clients.iter().filter(|_| args.trust_folder) {
        let who = Vec::from_iter(trust::stage(&mut home, folder, clients)?).join(", ");
        let who = if who.is_empty() { "none of its clients keeps such a record" } else { &who };
        outcome.say(format!("Trust in {}: {who}", folder.display()));
    }
    Ok(outcome.and(apply(context, transaction, home, &roots, args.receiver.dry_run)?))
}

fn add(bindings: &mut Bindings, new: Binding) {
    for other in bindings.all.iter_mut().filter(|other| other.folder == new.folder) {
        other.remote.clone_from(&new.remote);
    }
    let at = bindings.all.iter().position(|other| (&other.folder, &other.clients) == (&new.folder, &new.clients));
    let mut packs = at.map(|at| bindings.all.remove(at).packs).unwrap_or_default();
    packs.extend(new.packs.iter().cloned());
    bindings.all.push(Binding { packs: BTreeSet::from_iter(packs).into_iter().collect(), ..new });
}

fn check_place(home: &Tree, binding: &Binding, is_to_be_trusted: bool) -> Result<()> {
    let refuse = |message: &str, hint: String| {
        Err(Diagnostic::error(Code::InvalidValue, message)
            .file(binding.folder.as_deref().unwrap_or("~"))
            .hint(hint)
            .into())
    };
    let Some(place) = binding.place(home) else {
        return if is_to_be_trusted {
            refuse("there is no folder to trust", "drop `--trust-folder`".into())
        } else {
            Ok(())
        };
    };
    let is_root = |at: &&Path| *at != home.root() && (at.join(".git").exists() || at.join(CONFIG_FILE).is_file());
    match place.ancestors().find(is_root) {
        _ if !place.is_dir() => refuse("there is no such folder", "correct the path".into()),
        _ if home.root().starts_with(&place) => {
            refuse("this holds your home folder", "name a folder of repositories, or bind with `--user`".into())
        }
        Some(root) if root != place => {
            refuse("clients read their files from the root of a project", format!("bind `{}` instead", root.display()))
        }
        _ => Ok(()),
    }
}

/// The clients that the binding is for in each of its folders. Fails if it would reach none.
fn clients_of(
    context: &Context,
    home: &Tree,
    binding: &Binding,
    roots: &[PathBuf],
) -> Result<Vec<(PathBuf, Vec<String>)>> {
    let read = |tree: &Tree| {
        let config = Config::read(tree, &terret_source::registry(tree)?, context.home().as_deref())?;
        Result::Ok([config.clients, config.personal_clients].concat())
    };
    let own = read(home)?;
    let of = |root: &PathBuf| match binding.clients.is_empty() {
        true => (root.clone(), read(&Tree::new(root)).unwrap_or_else(|_| own.clone())),
        false => (root.clone(), binding.clients.clone()),
    };
    let found: Vec<_> = roots.iter().map(of).collect();
    if binding.clients.is_empty() && own.is_empty() && found.iter().all(|(_, clients)| clients.is_empty()) {
        let error = Diagnostic::error(Code::MissingKey, "neither this folder nor your user scope names a client");
        return Err(error.hint("add `--clients claude,codex`, or whichever you use").into());
    }
    Ok(found)
}

fn unbind(args: UnbindArgs, context: &Context) -> Result<Outcome> {
    let user = &context.at_user_scope();
    let (transaction, mut home) = Transaction::begin(user, user.likely_root(), "unbind", args.receiver.dry_run)?;
    let (wanted, mut bindings) = (args.receiver.binding(context, &home)?, Bindings::read(&home)?);
    let (mut outcome, mut is_changed) = (Outcome::default(), false);
    let is_meant = |it: &Binding| {
        it.place(&home) == wanted.place(&home) && (wanted.clients.is_empty() || it.clients == wanted.clients)
    };
    bindings.all.retain_mut(|binding| {
        let (going, staying): (Vec<_>, Vec<_>) =
            binding.packs.iter().cloned().partition(|name| args.packs.is_empty() || args.packs.contains(name));
        if !is_meant(binding) || (going.is_empty() && !args.packs.is_empty()) {
            return true;
        }
        let verb = if args.receiver.dry_run { "Would unbind" } else { "Unbound" };
        outcome.say(format!("{verb} {}", describe(&Binding { packs: going, ..binding.clone() })));
        (binding.packs, is_changed) = (staying, true);
        !binding.packs.is_empty()
    });
    if !is_changed {
        let message =
            format!("there is no binding {}", describe(&Binding { packs: args.packs, ..wanted }).trim_start());
        return Err(Diagnostic::error(Code::NoBinding, message).hint("`terret bind` lists the bindings").into());
    }
    let site = crate::packs::site(&home);
    for name in bindings.added.clone().iter().filter(|name| !bindings.names(name)).collect::<Vec<_>>() {
        bindings.added.retain(|other| other != name);
        if site.names(&home)?.contains(name) {
            site.withdraw(&mut home, name)?;
        }
    }
    bindings.stage(&mut home)?;
    let mut roots = bound::roots_of(&home, &wanted, None);
    roots.retain(|root| root.join(terret_apply::LOCAL_LEDGER_FILE).is_file() || root.join(CONFIG_FILE).is_file());
    Ok(outcome.and(apply(context, transaction, home, &roots, args.receiver.dry_run)?))
}

/// Syncs the user scope, which holds the bindings, and then the folders.
fn apply(context: &Context, transaction: Transaction, home: Tree, roots: &[PathBuf], dry_run: bool) -> Result<Outcome> {
    let shown = home.afresh();
    let mut project = Project::plan(&context.at_user_scope(), home, &Selection::default())?;
    refuse(&project.stage(false)?)?;
    let mut outcome = Outcome::default();
    transaction.commit(&project.tree, &mut outcome)?;
    drop(transaction);
    if roots.is_empty() {
        crate::report::attention(&project, &mut outcome);
    }
    let outcome = outcome.at_user_scope(&shown, "sync");
    let mut folders = match roots {
        [] => return Ok(outcome),
        _ if dry_run => {
            let mut more = Outcome::default();
            roots.iter().for_each(|root| more.say(format!("Would sync {}", many::name(context, root))));
            more
        }
        [root] => sync::once(&context.unattended_in(root), false, false).unwrap_or_else(Outcome::from),
        _ => many::run(context, roots, "changed", |at| sync::once(at, false, false)),
    };
    // The binding is stored by now, so this is no run that changed nothing.
    folders.exit = folders.exit.min(Exit::Found);
    Ok(outcome.and(folders))
}

fn describe(binding: &Binding) -> String {
    let clients =
        if binding.clients.is_empty() { String::new() } else { format!(" for {}", binding.clients.join(", ")) };
    let place = binding.folder.as_ref().map_or("at user scope".to_owned(), |folder| format!("in {folder}"));
    format!("{} {place}{clients}", paint(STRONG, binding.packs.join(", ")))
}

fn list(home: &Tree) -> Result<Outcome> {
    let (bindings, mut outcome) = (Bindings::read(home)?, Outcome::default());
    bindings.all.iter().for_each(|binding| outcome.say(describe(binding)));
    outcome.diagnostics = bindings.faults(home);
    if bindings.all.is_empty() {
        outcome.say("Nothing is bound. `terret bind PACK` binds a pack to this folder.");
    }
    outcome.exit = if outcome.diagnostics.is_empty() { Exit::Fine } else { Exit::Found };
    outcome.set("bindings", bindings.all);
    Ok(outcome)
}
