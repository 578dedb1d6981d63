//! Which base a `kb` command is about.

use std::path::PathBuf;

use terret_kb::{Base, Bases, ServedBase};
use terret_model::{Code, Diagnostic, Result, text};
use terret_project::Environment;
use terret_project::bases::{self, Named};

#[derive(clap::Args)]
pub struct Choice {
    /// A base's folder, or its name in terret.toml; by default the base you are in, or else the project's
    #[arg(value_name = "DIR")]
    base: Option<PathBuf>,
}

enum Chosen {
    Folder(PathBuf),
    Named(Vec<Named>),
}

impl Choice {
    fn resolve(&self, env: &Environment) -> Result<Chosen> {
        let here = &env.folder;
        let given = self.base.as_ref().map(|dir| here.join(dir));
        // An older bundle does not say that it is one.
        let is_bundle = || here.join("index.md").is_file() && env.find_project().is_none();
        // A name wins over a folder of that name, unless the folder is a base.
        let marked = match &given {
            Some(folder) => terret_kb::root_of(folder).filter(|root| root == folder),
            None => terret_kb::root_of(here).or(is_bundle().then_some(here)),
        };
        if let Some(root) = marked {
            return Ok(Chosen::Folder(root.to_owned()));
        }
        let mut named = bases::of(env)?;
        named.retain(|base| self.base.as_ref().is_none_or(|name| name.as_os_str() == base.name()));
        if named.is_empty() && given.is_none() && env.find_project().is_some() {
            let problem = Diagnostic::error(Code::NotABase, "this project has no knowledge base");
            return Err(problem.hint("name a base's folder, or give the project one with `terret add`").into());
        }
        Ok(if named.is_empty() { Chosen::Folder(given.unwrap_or_else(|| here.clone())) } else { Chosen::Named(named) })
    }

    /// The checkout of exactly one base.
    pub fn folder(&self, env: &Environment) -> Result<PathBuf> {
        match self.resolve(env)? {
            Chosen::Folder(folder) => Ok(folder),
            Chosen::Named(named) if named.len() == 1 => named[0].folder(),
            Chosen::Named(named) => {
                let problem = Diagnostic::error(Code::WhichBase, "several bases belong to this folder: name one");
                Err(problem.hint(text::suggest("", named.iter().map(Named::name))).into())
            }
        }
    }

    /// Every base that is meant, wherever it is.
    pub fn served(&self, env: &Environment) -> Result<Bases> {
        Ok(Bases(match self.resolve(env)? {
            Chosen::Folder(folder) => vec![ServedBase::opened("", Base::open(&folder, &env.cache_dir()?)?)],
            Chosen::Named(named) => named.iter().map(Named::served).collect(),
        }))
    }
}
