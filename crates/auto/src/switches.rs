//! The scopes that the user switched on, and how their last automatic run went.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use terret_model::{Code, Diagnostic, Hint, Result, text};

use crate::file;

const VERSION: u32 = 1;
const PRIVATE: u32 = 0o600;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Trigger {
    Session,
    Git,
    Timer,
}

impl Trigger {
    pub const ALL: [Self; 3] = [Self::Session, Self::Git, Self::Timer];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Session => "session",
            Self::Git => "git",
            Self::Timer => "timer",
        }
    }

    pub fn parse(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|trigger| trigger.as_str() == name)
    }
}

/// A project, or the user scope with the home folder as its root.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Scope {
    pub root: PathBuf,
    pub user: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Switch {
    version: u32,
    #[serde(flatten)]
    pub scope: Scope,
    pub triggers: BTreeSet<Trigger>,
    /// Whether runs also move packs to the tips of their refs.
    pub update: bool,
    /// The folder of the git hooks that were given terret's line.
    pub git_hooks: Option<PathBuf>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LastRun {
    /// RFC 3339.
    pub at: String,
    pub trigger: Trigger,
    pub ok: bool,
    /// How many files it changed.
    pub changed: usize,
    /// Why it changed nothing, or what awaits the user.
    pub messages: Vec<String>,
}

pub struct Switches {
    folder: PathBuf,
}

impl Switches {
    pub fn new(state_dir: &Path) -> Self {
        Self { folder: state_dir.join("auto") }
    }

    /// A scope that was never switched on has no triggers.
    pub fn of(&self, scope: &Scope) -> Result<Switch> {
        let triggers = BTreeSet::new();
        let off = || Switch { version: VERSION, scope: scope.clone(), triggers, update: false, git_hooks: None };
        Ok(read(&self.file(scope, "switch"))?.unwrap_or_else(off))
    }

    /// Every scope that is switched on and whose switch can be read, sorted.
    pub fn all(&self) -> Vec<Switch> {
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let files = files.filter(|path| path.extension().is_some_and(|extension| extension == "switch"));
        let mut all: Vec<Switch> = files.filter_map(|path| read(&path).ok()?).collect();
        all.sort_by(|a, b| a.scope.cmp(&b.scope));
        all
    }

    pub fn save(&self, switch: &Switch) -> Result<()> {
        if switch.triggers.is_empty() {
            return ["switch", "last", "updated"].iter().try_for_each(|it| file::remove(&self.file(&switch.scope, it)));
        }
        write(&self.file(&switch.scope, "switch"), switch)
    }

    pub fn last_run(&self, scope: &Scope) -> Option<LastRun> {
        serde_json::from_str(&file::read(&self.file(scope, "last")).ok()??).ok()
    }

    pub fn record(&self, scope: &Scope, run: &LastRun) -> Result<()> {
        write(&self.file(scope, "last"), run)
    }

    /// Whether packs were last looked for at least `pause` ago. If so, that time becomes now.
    pub fn claim_update(&self, scope: &Scope, pause: Duration) -> bool {
        let stamp = self.file(scope, "updated");
        let since = fs::metadata(&stamp).and_then(|found| found.modified()).ok().and_then(|at| at.elapsed().ok());
        since.is_none_or(|since| since >= pause) && file::write(&stamp, "", PRIVATE).is_ok()
    }

    fn file(&self, scope: &Scope, extension: &str) -> PathBuf {
        let hash = text::sha256(scope.root.as_os_str().as_encoded_bytes());
        self.folder.join(if scope.user { "user" } else { &hash[..16] }).with_extension(extension)
    }
}

fn read(path: &Path) -> Result<Option<Switch>> {
    let Some(content) = file::read(path)? else { return Ok(None) };
    let unreadable = |line: usize, reason: String| {
        let problem = Diagnostic::error(Code::AutoSwitch, format!("this switch cannot be read: {reason}"));
        problem.at(path.display(), line).hint(Hint::command(
            "upgrade terret, or delete the file and run ",
            "auto on",
            " again",
        ))
    };
    let switch: Switch = serde_json::from_str(&content).map_err(|error| unreadable(error.line(), error.to_string()))?;
    if switch.version != VERSION {
        return Err(unreadable(1, format!("it has format {}", switch.version)).into());
    }
    Ok(Some(switch))
}

fn write(path: &Path, value: &impl Serialize) -> Result<()> {
    let json = serde_json::to_string_pretty(value);
    file::write(path, &json.map_err(|error| Diagnostic::io("write", path.display(), &error.into()))?, PRIVATE)
}
