//! Scratch projects and homes for tests. Fixtures are text archives, so no live agent configuration is committed.

mod archive;
mod run;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use archive::unpack;
pub use run::Run;

/// How a [`snapshot`] starts for an executable file. Windows has no modes.
pub const EXECUTABLE: &str = if cfg!(unix) { "755" } else { "0" };

/// A project folder and a home folder of their own, removed on drop.
pub struct Sandbox {
    base: tempfile::TempDir,
    binary: PathBuf,
}

impl Sandbox {
    /// Unpacks `archive` (see [`unpack`]) as the project. `binary` is the terret to run.
    pub fn new(binary: impl Into<PathBuf>, archive: &str) -> Self {
        let sandbox = Self { base: tempfile::tempdir().expect("a temporary folder"), binary: binary.into() };
        for folder in [sandbox.root(), sandbox.home()] {
            fs::create_dir(folder).expect("a scratch folder");
        }
        sandbox.add(archive);
        sandbox
    }

    /// The folder that holds the project and the home.
    pub fn base(&self) -> PathBuf {
        let real = self.base.path().canonicalize().expect("the scratch folder exists");
        // Git refuses the form that Windows gives.
        real.to_str().and_then(|text| text.strip_prefix(r"\\?\")).map_or(real.clone(), PathBuf::from)
    }

    /// The project. Its name has a space, so that every test covers that.
    pub fn root(&self) -> PathBuf {
        self.base().join("my project")
    }

    pub fn home(&self) -> PathBuf {
        self.base().join("home")
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root().join(path)
    }

    pub fn add(&self, archive: &str) {
        unpack(&self.root(), archive);
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        archive::write(&self.path(path), content.as_ref());
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path))
            .unwrap_or_else(|error| panic!("{path}: {error}; there is {:#?}", self.files()))
    }

    #[track_caller]
    pub fn read_json(&self, path: &str) -> serde_json::Value {
        serde_json::from_str(&self.read(path)).expect("valid JSON")
    }

    pub fn exists(&self, path: &str) -> bool {
        self.path(path).symlink_metadata().is_ok()
    }

    pub fn remove(&self, path: &str) {
        let path = self.path(path);
        fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).expect("something to remove");
    }

    /// `program` in the project, with the scratch home and no other environment but `PATH`.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.root()).env_clear().env("HOME", self.home()).env("GIT_CONFIG_NOSYSTEM", "1");
        let kept = ["PATH", "SYSTEMROOT", "COMSPEC", "PATHEXT"];
        command.envs(kept.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        if cfg!(windows) {
            let data = |name| self.home().join("AppData").join(name);
            command.env("USERPROFILE", self.home()).env("APPDATA", data("Roaming")).env("LOCALAPPDATA", data("Local"));
            command.env("TMP", std::env::temp_dir());
        }
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), "test").env(format!("GIT_{role}_EMAIL"), "test@example.com");
        }
        command
    }

    /// terret, not yet started, for a test that needs to set more.
    pub fn command(&self) -> Command {
        self.program(&self.binary)
    }

    /// Runs terret with arguments split at spaces.
    pub fn run(&self, arguments: &str) -> Run {
        Run::of(self.command().args(arguments.split_whitespace()), "")
    }

    /// Runs git with arguments split at spaces.
    pub fn git(&self, arguments: &str) -> Run {
        Run::of(self.program("git").args(arguments.split_whitespace()), "")
    }

    /// Everything in the project but `.git`: see [`snapshot`].
    pub fn snapshot(&self) -> BTreeMap<String, String> {
        snapshot(&self.root())
    }

    /// The project's files and links outside `.terret/`.
    pub fn files(&self) -> Vec<String> {
        self.snapshot().into_keys().filter(|path| !path.ends_with('/') && !path.starts_with(".terret/")).collect()
    }
}

/// Every file, link and folder (with a final `/`) below `root` but `.git`, with its mode and exact content.
pub fn snapshot(root: &Path) -> BTreeMap<String, String> {
    fn visit(folder: &Path, prefix: &str, found: &mut BTreeMap<String, String>) {
        for entry in fs::read_dir(folder).expect("a readable folder").flatten().filter(|e| e.file_name() != ".git") {
            let (path, name) = (entry.path(), format!("{prefix}{}", entry.file_name().to_string_lossy()));
            if let Ok(target) = fs::read_link(&path) {
                found.insert(name, format!("-> {}", target.display()));
            } else if path.is_dir() {
                found.insert(format!("{name}/"), String::new());
                visit(&path, &format!("{name}/"), found);
            } else {
                let content = fs::read(&path).expect("a readable file");
                found.insert(name, format!("{:o} {}", archive::mode(&path), content.escape_ascii()));
            }
        }
    }
    let mut found = BTreeMap::new();
    visit(root, "", &mut found);
    found
}

#[cfg(test)]
mod imports;
