//! Which knowledge bases belong to a folder, and how each is reached.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use terret_kb::{Base, Mount, Remote, Token, Writer};
use terret_model::{CONFIG_FILE, Diagnostic, Result};
use terret_packs::{Declared, Pages, Spec};

use crate::context::Context;

/// A base that a `[kb.NAME]` table names.
#[derive(Clone)]
pub struct Named {
    declared: Declared,
    pages: Pages,
    context: Context,
}

/// The bases of the working folder: the project's unless `user`, then those of the user's that are for this folder.
pub fn of(context: &Context, user: bool) -> Result<Vec<Named>> {
    let project = context.find_project().filter(|_| !user);
    let mut found = project.map_or(Ok(Vec::new()), |root| read(&root.join(CONFIG_FILE), root, context))?;
    let (home, tree) = (context.home().unwrap_or_default(), context.home_tree()?);
    let bindings = crate::scope::bindings::Bindings::read(&tree)?;
    for base in read(&context.config_dir()?.join("terret.toml"), &home, context)? {
        let is_new = !found.iter().any(|known| known.name() == base.name());
        if is_new
            && bindings.reach(&tree, base.name(), &context.folder)?
            && (bindings.names(base.name()) || base.is_for(&context.folder))
        {
            found.push(base);
        }
    }
    Ok(found)
}

/// `spec` as a base if it is said to be one, or is a folder that shows itself to be one.
pub fn recognise(spec: Spec, root: &Path, is_said: bool) -> Result<Spec> {
    let is_base = |folder: &Path| spec.path.is_root() && terret_kb::root_of(folder) == Some(folder);
    let shows = matches!(spec.pages(root), Ok(Pages::Folder(folder)) if is_base(&folder));
    if is_said || shows { spec.into_base() } else { Ok(spec) }
}

fn read(file: &Path, root: &Path, context: &Context) -> Result<Vec<Named>> {
    let content = match std::fs::read_to_string(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        read => read.map_err(|error| Diagnostic::io("read", file.display(), &error))?,
    };
    let named =
        |declared: Declared| Ok(Named { pages: declared.spec.pages(root)?, declared, context: context.clone() });
    terret_packs::bases(&file.to_string_lossy(), &content)?.into_iter().map(named).collect()
}

impl Named {
    pub fn name(&self) -> &str {
        &self.declared.name
    }

    /// The base's checkout on this machine, which is cloned if it is missing.
    pub fn folder(&self) -> Result<PathBuf> {
        match &self.pages {
            Pages::Folder(folder) => Ok(folder.clone()),
            Pages::Git(url) => {
                terret_kb::clone(url, self.declared.spec.reference.as_deref(), &self.context.state_dir()?)
            }
            Pages::Server(url) => {
                let elsewhere = Diagnostic::error("remote-base", format!("the base `{}` is at {url}", self.name()));
                Err(elsewhere.hint("run this in a clone of its repository").into())
            }
        }
    }

    /// A base that lists repositories is for their checkouts and its own. One that cannot be opened is kept, so that
    /// its tools say why.
    fn is_for(&self, folder: &Path) -> bool {
        let Ok(own) = self.folder() else { return true };
        let repos = terret_kb::declared_repos(&own).unwrap_or_default();
        repos.is_empty() || folder.starts_with(&own) || terret_kb::is_checkout_of(folder, &repos)
    }

    pub fn mount(&self) -> Mount {
        let base = self.declared.spec.base.clone().unwrap_or_default();
        let mount = if let Pages::Server(url) = &self.pages {
            let token = |name: String| variable(&name).map_or(Token::Missing(name), Token::Given);
            Mount::remote(self.name(), Remote { url: url.clone(), token: base.token_env.map_or(Token::None, token) })
        } else {
            let named = self.clone();
            Mount::local(self.name(), move || Base::open_to_serve(&named.folder()?, &named.context.cache_dir()?))
        };
        mount.allowing_writes(!base.read_only)
    }
}

/// The person behind a server on stdio.
pub fn writer() -> Writer {
    Writer { author: variable("TERRET_KB_AUTHOR"), ..Writer::default() }
}

/// Some clients pass on the reference to a variable that is not set.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty() && !value.starts_with("${"))
}
