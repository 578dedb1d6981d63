//! Which knowledge bases belong to a folder, and how each is reached.

use std::path::{Path, PathBuf};

use terret_kb::{Base, Remote, ServedBase, Token, Writer};
use terret_model::{CONFIG_FILE, Code, Diagnostic, RelPath, Result, text};
use terret_packs::{BaseServer, Declared, Pages, Spec};
use terret_tree::Tree;

use crate::bindings::Bindings;
use crate::environment::Environment;

/// A base that a `[kb.NAME]` table names.
#[derive(Clone)]
pub struct Named {
    declared: Declared,
    pages: Pages,
    env: Environment,
    /// It is for some clients only, so the entry that all of them have leaves it out.
    pub has_own_entry: bool,
}

/// The bases of the working folder: the project's, except with `--user`, then the user's that are for this folder.
pub fn of(env: &Environment) -> Result<Vec<Named>> {
    let project = env.find_project().filter(|_| !env.user);
    let mut found = project.map_or(Ok(Vec::new()), |root| read(&Tree::on(&env.system, root), env))?;
    let home = env.home_tree()?;
    let bindings = Bindings::read(&home)?;
    for mut base in read(&home, env)? {
        let is_here = bindings.reach(&home, base.name(), &env.folder)?
            && (bindings.names(base.name()) || base.is_for(&env.folder));
        if is_here && found.iter().all(|known| known.name() != base.name()) {
            base.has_own_entry = bindings.singles_out(base.name());
            found.push(base);
        }
    }
    Ok(found)
}

/// Whether the project names a base.
pub(crate) fn has_any(tree: &Tree) -> Result<bool> {
    Ok(!declared(tree)?.is_empty())
}

/// A finding for each base whose checkout holds writes that the team does not have yet. Nothing is cloned or fetched.
pub fn waiting_writes(env: &Environment) -> Vec<Diagnostic> {
    let project = env.find_project().filter(|_| !env.user).map(|root| Tree::on(&env.system, root));
    // A table that cannot be read is reported with the source.
    let bases = project.into_iter().chain(env.home_tree()).flat_map(|tree| read(&tree, env).unwrap_or_default());
    let mut found: Vec<_> = bases.filter_map(|base| base.waiting_writes()).collect();
    found.dedup();
    found
}

/// Settles how clients reach each of the user's bases. `is_given` says that a project has the shared entry.
pub(crate) fn choose_entries(asked: &mut [Declared], bindings: &Bindings, is_given: bool) {
    for Declared { name, spec, .. } in asked {
        let shared = if is_given { BaseServer::Given } else { BaseServer::Shared };
        spec.base
            .iter_mut()
            .for_each(|base| base.entry = if bindings.singles_out(name) { BaseServer::Own } else { shared });
    }
}

/// `spec` as a base if it is said to be one, or is a folder that shows itself to be one.
pub fn recognise(spec: Spec, tree: &Tree, is_said: bool) -> Result<Spec> {
    let is_base = |folder: &Path| spec.path.is_root() && terret_kb::root_of(folder) == Some(folder);
    let shows = matches!(spec.pages(tree), Ok(Pages::Folder(folder)) if is_base(&folder));
    if is_said || shows { spec.into_base() } else { Ok(spec) }
}

fn declared(tree: &Tree) -> Result<Vec<Declared>> {
    let file = RelPath::of(CONFIG_FILE);
    terret_packs::bases(&tree.shown(&file).to_string(), &tree.read_text(&file)?.unwrap_or_default())
}

fn read(tree: &Tree, env: &Environment) -> Result<Vec<Named>> {
    let named = |declared: Declared| {
        Ok(Named { pages: declared.spec.pages(tree)?, declared, env: env.clone(), has_own_entry: false })
    };
    declared(tree)?.into_iter().map(named).collect()
}

impl Named {
    pub fn name(&self) -> &str {
        &self.declared.name
    }

    /// The base's checkout on this machine, which is cloned if it is missing.
    pub fn folder(&self) -> Result<PathBuf> {
        match &self.pages {
            Pages::Folder(folder) => Ok(folder.clone()),
            Pages::Git(url) => terret_kb::clone(url, self.declared.spec.reference.as_deref(), &self.env.state_dir()?),
            Pages::Server(url) => {
                let elsewhere = Diagnostic::error(Code::RemoteBase, format!("the base `{}` is at {url}", self.name()));
                Err(elsewhere.hint("run this in a clone of its repository").into())
            }
        }
    }

    fn waiting_writes(&self) -> Option<Diagnostic> {
        let folder = match &self.pages {
            Pages::Folder(folder) => folder.clone(),
            Pages::Git(url) => {
                terret_kb::clone_folder(url, self.declared.spec.reference.as_deref(), &self.env.state_dir().ok()?)
            }
            Pages::Server(_) => return None,
        };
        let waiting = terret_kb::waiting_writes(&folder)?;
        let has = format!("the base `{}` has {}", self.name(), text::count(waiting.writes, "write"));
        Some(match waiting.branch {
            Some(branch) => Diagnostic::note(Code::NotReviewed, format!("{has} waiting for review"))
                .hint(format!("open a pull request from `{branch}`, or merge it")),
            None => Diagnostic::warning(Code::NotPushed, format!("{has} waiting to be pushed"))
                .hint(format!("its `sync_check` tool tries again and says why; the checkout is {}", folder.display())),
        })
    }

    /// A base that lists repositories is for their checkouts and its own. One that cannot be opened is kept, so that
    /// its tools say why.
    fn is_for(&self, folder: &Path) -> bool {
        let Ok(own) = self.folder() else { return true };
        let repos = terret_kb::declared_repos(&own).unwrap_or_default();
        repos.is_empty() || folder.starts_with(&own) || terret_kb::is_checkout_of(folder, &repos)
    }

    pub fn served(&self) -> ServedBase {
        let base = self.declared.spec.base.clone().unwrap_or_default();
        let served = if let Pages::Server(url) = &self.pages {
            let token = |name: String| variable(&self.env, &name).map_or(Token::Missing(name), Token::Given);
            ServedBase::remote(
                self.name(),
                Remote { url: url.clone(), token: base.token_env.map_or(Token::None, token) },
            )
        } else {
            let named = self.clone();
            ServedBase::local(self.name(), move || Base::open_to_serve(&named.folder()?, &named.env.cache_dir()?))
        };
        served.allowing_writes(!base.read_only)
    }
}

/// The person behind a server on stdio.
pub fn writer(env: &Environment) -> Writer {
    Writer { author: variable(env, "TERRET_KB_AUTHOR"), ..Writer::default() }
}

/// Some clients pass on the reference to a variable that is not set.
pub fn variable(env: &Environment, name: &str) -> Option<String> {
    env.variable(name).filter(|value| !value.is_empty() && !value.starts_with("${"))
}
