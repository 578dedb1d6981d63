//! Staging a binding, or its end, in the user's source.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use terret_model::{CONFIG_FILE, Code, Diagnostic, RelPath, Result};
use terret_packs::Spec;
use terret_source::Config;
use terret_tree::Tree;

use crate::bindings::{self, Binding, Bindings};
use crate::environment::Environment;
use crate::{bases, packs, roots, trust};

/// What `bind` or `unbind` has staged.
#[derive(Default)]
pub struct Staged {
    /// Each with the packs that come or go.
    pub bindings: Vec<Binding>,
    /// By folder: the clients that now have trust in it on record.
    pub trusted: Vec<(PathBuf, BTreeSet<String>)>,
    /// The folders that need a sync once this is written.
    pub roots: Vec<PathBuf>,
}

/// A binding with no packs yet: to `folder`, or else to the project around the working folder, or at user scope to none.
pub fn receiver(env: &Environment, home: &Tree, folder: Option<&Path>, clients: &[String]) -> Result<Binding> {
    let clients = BTreeSet::from_iter(clients).into_iter().cloned().collect();
    let place = match folder {
        Some(_) if env.user => {
            let error = Diagnostic::error(Code::Usage, "`--user` binds to no folder");
            return Err(error.hint("drop `--user` or `--folder`").into());
        }
        None if env.user => return Ok(Binding { clients, ..Binding::default() }),
        Some(folder) => env
            .system
            .real_path(&folder.strip_prefix("~").map_or(env.folder.join(folder), |rest| home.root().join(rest))),
        None => env.likely_root().to_owned(),
    };
    let spelt = place.strip_prefix(home.root()).map_or(place.clone(), |rest| Path::new("~").join(rest));
    let folder = spelt.display().to_string().replace(std::path::MAIN_SEPARATOR, "/").trim_end_matches('/').to_owned();
    let remote = if env.is_repository(&place) { bindings::origin(&env.system, &place) } else { None };
    Ok(Binding { folder: Some(folder), remote, clients, packs: Vec::new() })
}

pub struct Request<'a> {
    /// Names of the user's packs, or sources as for `add`.
    pub packs: &'a [String],
    /// The sources are knowledge bases.
    pub kb: bool,
    pub trust_folder: bool,
}

pub fn bind(env: &Environment, home: &mut Tree, mut binding: Binding, request: &Request<'_>) -> Result<Staged> {
    let config = RelPath::of(CONFIG_FILE);
    if !home.is_file(&config)? {
        home.stage_text(&config, "version = 1\nclients = []\n")?;
    }
    let registry = terret_source::registry(home)?;
    binding.clients.iter().try_for_each(|id| registry.check(id))?;
    check_place(env, home, &binding, request.trust_folder)?;
    let mut bindings = Bindings::read(home)?;
    for given in request.packs {
        binding.packs.push(pack_name(env, home, &mut bindings, given, request.kb)?);
    }
    let mut staged = Staged { roots: roots::of_binding(env, home, &binding, None), ..Staged::default() };
    let clients = clients_of(env, home, &binding, &staged.roots)?;
    if !binding.packs.is_empty() {
        staged.bindings.push(binding.clone());
        add(&mut bindings, binding);
        bindings.stage(home)?;
    }
    if request.trust_folder {
        for (folder, clients) in staged.roots.iter().zip(&clients) {
            staged.trusted.push((folder.clone(), trust::stage(env, home, folder, clients)?));
        }
    }
    Ok(staged)
}

/// The name of one of the user's packs. A source that is none of them yet becomes one.
fn pack_name(env: &Environment, home: &mut Tree, bindings: &mut Bindings, given: &String, kb: bool) -> Result<String> {
    let source_folder = packs::source_folder(home);
    let known = source_folder.names(home)?;
    let is_source = given.contains(['/', '\\', ':']) || env.system.is_folder(&env.folder.join(given));
    if known.contains(given) || !is_source {
        source_folder.check_known(home, given)?;
        return Ok(given.clone());
    }
    let spec = bases::recognise(Spec::from_argument(given, &env.folder, home.root())?, home, kb)?;
    let name = spec.default_name(home.root());
    source_folder.declare(home, &name, &spec)?;
    if !known.contains(&name) {
        bindings.added.push(name.clone());
    }
    Ok(name)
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

fn check_place(env: &Environment, home: &Tree, binding: &Binding, is_to_be_trusted: bool) -> Result<()> {
    let (message, hint) = match binding.place(home) {
        None if is_to_be_trusted => ("there is no folder to trust", "drop `--trust-folder`".to_owned()),
        None => return Ok(()),
        Some(place) if !env.system.is_folder(&place) => ("there is no such folder", "correct the path".to_owned()),
        Some(place) if home.root().starts_with(&place) => {
            ("this holds your home folder", "name a folder of repositories, or bind with `--user`".to_owned())
        }
        Some(place) => {
            let root = place.ancestors().find(|at| *at != home.root() && (env.is_repository(at) || env.has_source(at)));
            let Some(root) = root.filter(|root| *root != place) else { return Ok(()) };
            ("clients read their files from the root of a project", format!("bind `{}` instead", root.display()))
        }
    };
    Err(Diagnostic::error(Code::InvalidValue, message).file(binding.folder.as_deref().unwrap_or("~")).hint(hint).into())
}

/// The clients that the binding is for in each of its folders. Fails if it would reach none.
fn clients_of(env: &Environment, home: &Tree, binding: &Binding, roots: &[PathBuf]) -> Result<Vec<Vec<String>>> {
    let own = configured_clients(env, home)?;
    if !binding.clients.is_empty() {
        return Ok(vec![binding.clients.clone(); roots.len()]);
    }
    let in_folders = roots.iter().map(|root| configured_clients(env, &Tree::on(&env.system, root)));
    let found: Vec<_> = in_folders.map(|clients| clients.unwrap_or_else(|_| own.clone())).collect();
    if own.is_empty() && found.iter().all(Vec::is_empty) {
        let error = Diagnostic::error(Code::MissingKey, "neither this folder nor your user scope names a client");
        return Err(error.hint("add `--clients claude,codex`, or whichever you use").into());
    }
    Ok(found)
}

fn configured_clients(env: &Environment, tree: &Tree) -> Result<Vec<String>> {
    let config = Config::read(tree, &terret_source::registry(tree)?, env.home.as_deref())?;
    Ok([config.clients, config.personal_clients].concat())
}

/// Takes the packs of `wanted`, or all if it has none, from the bindings of its folder and clients.
pub fn unbind(env: &Environment, home: &mut Tree, wanted: &Binding) -> Result<Staged> {
    let (mut bindings, mut staged) = (Bindings::read(home)?, Staged::default());
    for mut binding in std::mem::take(&mut bindings.all) {
        let is_meant = binding.place(home) == wanted.place(home)
            && (wanted.clients.is_empty() || binding.clients == wanted.clients)
            && (wanted.packs.is_empty() || binding.packs.iter().any(|name| wanted.packs.contains(name)));
        if is_meant {
            let going = binding.packs.extract_if(.., |name| wanted.packs.is_empty() || wanted.packs.contains(name));
            staged.bindings.push(Binding { packs: going.collect(), ..binding.clone() });
        }
        if !is_meant || !binding.packs.is_empty() {
            bindings.all.push(binding);
        }
    }
    if staged.bindings.is_empty() {
        let what = format!("{} {}", wanted.packs.join(", "), wanted.receiver());
        let error = Diagnostic::error(Code::NoBinding, format!("there is no binding {}", what.trim_start()));
        return Err(error.hint("`terret bind` lists the bindings").into());
    }
    let source_folder = packs::source_folder(home);
    for name in std::mem::take(&mut bindings.added) {
        if bindings.names(&name) {
            bindings.added.push(name);
        } else if source_folder.names(home)?.contains(&name) {
            source_folder.withdraw(home, &name)?;
        }
    }
    bindings.stage(home)?;
    staged.roots = roots::of_binding(env, home, wanted, None);
    staged.roots.retain(|root| roots::is_served(env, root));
    Ok(staged)
}
