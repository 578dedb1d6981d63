//! What a command learns from its surroundings.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use etcetera::base_strategy::Xdg;
use terret_model::{CONFIG_FILE, Diagnostic, Result};

use crate::cli::Global;

#[derive(Clone)]
pub struct Context {
    /// The working folder, after `-C`, with its links resolved.
    pub folder: PathBuf,
    /// Whether a person can answer a question.
    pub interactive: bool,
}

impl Context {
    pub fn new(global: &Global) -> Result<Self> {
        let folder = global.directory.as_deref().unwrap_or(Path::new("."));
        let folder = folder.canonicalize().map_err(|error| Diagnostic::io("enter", folder.display(), &error))?;
        let interactive = !global.json && std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
        Ok(Self { folder, interactive })
    }

    /// The nearest folder at or above the working folder that has a source, within this repository.
    pub fn find_project(&self) -> Option<&Path> {
        let boundary = self.folder.ancestors().find(|at| at.join(CONFIG_FILE).is_file() || at.join(".git").exists())?;
        boundary.join(CONFIG_FILE).is_file().then_some(boundary)
    }

    /// The user's own source.
    pub fn config_dir(&self) -> Result<PathBuf> {
        Ok(base()?.config_dir().join("terret"))
    }

    /// Where journals and backups go.
    pub fn state_dir(&self) -> Result<PathBuf> {
        let base = base()?;
        Ok(base.state_dir().unwrap_or_else(|| base.data_dir()).join("terret"))
    }

    /// Where anything goes that can be made again.
    pub fn cache_dir(&self) -> Result<PathBuf> {
        Ok(base()?.cache_dir().join("terret"))
    }
}

fn base() -> Result<Xdg> {
    Xdg::new().map_err(|_| Diagnostic::error("no-home", "there is no home folder").hint("set `HOME`").into())
}
