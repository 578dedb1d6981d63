//! The user's own client files and recorded probe runs.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use terret_clients::{Registry, Run};
use terret_model::{Diagnostic, RelPath, Result, text};
use terret_project::Environment;

#[derive(clap::Args)]
pub struct DataArgs {
    /// Your own client files and recorded runs [default: ~/.config/terret/clients]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
}

/// A folder of client files that the user vouches for, with their runs in `runs/`.
pub struct DataFolder(PathBuf);

impl DataFolder {
    pub fn open(args: &DataArgs, env: &Environment) -> Result<Self> {
        let Some(given) = &args.data else { return Ok(Self(env.config_dir()?.join("clients"))) };
        let folder = env.folder.join(given);
        fs::read_dir(&folder).map_err(|error| Diagnostic::io("read", given.display(), &error))?;
        Ok(Self(folder))
    }

    /// The user's usual folder.
    pub fn own(env: &Environment) -> Result<Self> {
        Self::open(&DataArgs { data: None }, env)
    }

    pub fn add_to(&self, registry: &mut Registry) -> Result<()> {
        for entry in fs::read_dir(&self.0).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if let (Some(id), Ok(file)) = (name.strip_suffix(".toml"), RelPath::new(&name)) {
                registry.add_trusted(id, file, read(&entry.path())?.unwrap_or_default());
            }
        }
        Ok(())
    }

    fn run_file(&self, surface: &str) -> PathBuf {
        self.0.join("runs").join(format!("{surface}.toml"))
    }

    /// The surface's run as recorded here, or else as terret shipped it.
    pub fn run(&self, surface: &str) -> Result<Option<Run>> {
        let file = self.run_file(surface);
        let own = read(&file)?.map(|text| Run::parse(&file.to_string_lossy(), &text)).transpose()?;
        Ok(own.or_else(|| Run::built_in(surface)))
    }

    pub fn record(&self, surface: &str, run: &Run) -> Result<PathBuf> {
        let (file, draft) = (self.run_file(surface), self.run_file(surface).with_extension("new"));
        fs::create_dir_all(self.0.join("runs"))
            .and_then(|()| fs::write(&draft, run.render()))
            .and_then(|()| fs::rename(&draft, &file))
            .map_err(|error| Diagnostic::io("write", file.display(), &error))?;
        Ok(file)
    }
}

fn read(file: &Path) -> Result<Option<String>> {
    match fs::read(file) {
        Ok(bytes) => Ok(Some(text::normalise(text::utf8(file.display(), &bytes)?).into_owned())),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Diagnostic::io("read", file.display(), &error).into()),
    }
}
