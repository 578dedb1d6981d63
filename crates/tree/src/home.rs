//! The user scope as a tree. Its root is the home folder, `.terret/` is the user's source wherever that lies, and
//! `@/` leads to the rest of the machine, since variables and dotfile managers move files out of the home folder.

use std::path::{Component, Path, PathBuf, Prefix};

use terret_model::{RelPath, SOURCE_DIR};

use crate::real_path::without_verbatim;
use crate::tree::MACHINE;
use crate::{System, Tree};

impl Tree {
    /// Both paths are absolute, and neither need exist yet.
    pub fn home(system: &System, home: &Path, source: &Path) -> Self {
        Self { source: Some(system.real_path(source)), ..Self::on(system, system.real_path(home)) }
    }

    /// Where `.terret/` really lies, at user scope.
    pub fn user_source(&self) -> Option<&Path> {
        self.source.as_deref()
    }

    pub fn is_home(&self) -> bool {
        self.source.is_some()
    }

    /// This tree's name for an absolute path, whose links are not followed. `None` if it is out of reach.
    pub fn name_of(&self, absolute: &Path) -> Option<RelPath> {
        let below = |folder: &Path, name: &str| {
            let rest = without_verbatim(absolute).strip_prefix(without_verbatim(folder)).ok()?.to_owned();
            RelPath::of(name).follow(&rest.to_str()?.replace(std::path::MAIN_SEPARATOR, "/"))
        };
        let Some(source) = &self.source else { return below(&self.root, "") };
        below(source, SOURCE_DIR).or_else(|| below(&self.root, "")).or_else(|| on_machine(absolute))
    }

    /// The path as people know it: at user scope from `~`, or absolute.
    pub fn shown(&self, path: &RelPath) -> String {
        if !self.is_home() {
            return path.to_string();
        }
        let absolute = self.absolute(path);
        match absolute.strip_prefix(&self.root) {
            Ok(inside) => format!("~/{}", inside.display()).replace(std::path::MAIN_SEPARATOR, "/"),
            Err(_) => absolute.display().to_string(),
        }
    }

    /// A name that may be a path, such as that of an instruction file. Outside the home folder it is absolute.
    pub fn shown_name(&self, name: &str) -> String {
        let path = RelPath::of(name);
        if path.is_within(MACHINE) { self.shown(&path) } else { name.to_owned() }
    }

    /// A command that acts on this tree, as people type it. `words` is what follows `terret`.
    pub fn command(&self, words: &str) -> String {
        format!("terret {words}{}", if self.is_home() { " --user" } else { "" })
    }

    /// The folder that `path` starts from, and the rest of it.
    pub(crate) fn base_of<'p>(&self, path: &'p RelPath) -> (PathBuf, &'p str) {
        match (&self.source, path.below(SOURCE_DIR), path.below(MACHINE)) {
            (Some(source), Some(rest), _) => (source.clone(), rest),
            (Some(_), _, Some(rest)) if cfg!(windows) => {
                let (drive, rest) = rest.split_once('/').unwrap_or((rest, ""));
                (format!("{drive}:\\").into(), rest)
            }
            (Some(_), _, Some(rest)) => ("/".into(), rest),
            _ => (self.root.clone(), path.as_str()),
        }
    }

    /// At user scope a place can be spelt in several ways. This is the one that `resolve` gives.
    pub(crate) fn respelt(&self, path: RelPath) -> RelPath {
        if self.is_home() && path.as_str() != MACHINE {
            self.name_of(&self.absolute(&path)).unwrap_or(path)
        } else {
            path
        }
    }

    /// The folder above `path`, which at user scope may lie outside the home folder.
    pub(crate) fn above(&self, path: &RelPath) -> Option<RelPath> {
        if !self.is_home() {
            return path.parent();
        }
        let absolute = self.absolute(path);
        self.name_of(absolute.parent().unwrap_or(&absolute))
    }
}

fn on_machine(absolute: &Path) -> Option<RelPath> {
    let start = absolute.is_absolute().then(|| RelPath::of(MACHINE))?;
    absolute.components().try_fold(start, |at, component| match component {
        Component::Prefix(prefix) => match prefix.kind() {
            Prefix::Disk(drive) | Prefix::VerbatimDisk(drive) => Some(at.join(char::from(drive).to_string())),
            _ => None,
        },
        Component::RootDir | Component::CurDir => Some(at),
        Component::ParentDir => at.parent().filter(|up| !up.is_root()),
        Component::Normal(name) => Some(at.join(name.to_str()?)),
    })
}
