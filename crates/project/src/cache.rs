//! Repeats the answer of a sync that had nothing to change, for as long as nothing that it read has changed.
#![expect(clippy::disallowed_methods, reason = "the cache's own files are no input of a sync")]

use std::error::Error;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use crate::environment::Environment;
use crate::transaction::Transaction;

/// Answers that are kept, for all projects together.
const KEPT: usize = 256;
const DAMAGED: &str = "the kept answer is damaged";

/// The place for the answer to one question about one project.
pub struct SyncCache<'a> {
    env: &'a Environment,
    name: String,
}

/// What a sync printed.
pub struct Answer {
    pub stdout: String,
    pub stderr: String,
}

impl<'a> SyncCache<'a> {
    /// `env` is [recording](Environment::recording), and the sync reads through it. `question` holds all else that
    /// the answer depends on, such as flags.
    pub fn new(env: &'a Environment, question: impl Hash) -> Self {
        Self { env, name: digest((&env.folder, env.user, env.offline, question)) }
    }

    fn folder(&self) -> terret_model::Result<PathBuf> {
        Ok(self.env.cache_dir()?.join("answers"))
    }

    /// The last answer, if it still holds. The transaction's lock keeps other runs from writing meanwhile.
    pub fn recall(&self, transaction: &Transaction) -> Option<Answer> {
        let answer = if transaction.recovered().is_some() { Err("a run was interrupted".into()) } else { self.read() };
        match &answer {
            Ok(_) => log::debug!("cache hit: nothing that the last sync read has changed"),
            Err(reason) => log::debug!("cache miss: {reason}"),
        }
        answer.ok()
    }

    /// The first line is `CIRCUMSTANCES STAMPS STDOUT STDERR`, the last three being the sizes of what follows it.
    fn read(&self) -> Result<Answer, Box<dyn Error>> {
        let file = self.folder()?.join(&self.name);
        let text = fs::read_to_string(&file).map_err(|_| "no answer is kept")?;
        let (header, rest) = text.split_once('\n').ok_or(DAMAGED)?;
        let (circumstances, sizes) = header.split_once(' ').ok_or(DAMAGED)?;
        if circumstances != self.circumstances()? {
            return Err("terret or the home folder has changed".into());
        }
        let sizes: Vec<usize> = sizes.split(' ').map_while(|size| size.parse().ok()).collect();
        let [stamps, stdout, stderr_size] = sizes[..] else { return Err(DAMAGED.into()) };
        let (stamps, rest) = rest.split_at_checked(stamps).ok_or(DAMAGED)?;
        let (stdout, stderr) = rest.split_at_checked(stdout).ok_or(DAMAGED)?;
        if stderr.len() != stderr_size {
            return Err(DAMAGED.into());
        }
        // Edits come in a row, and the next sync need not find out again.
        self.env.system.stamps_hold(stamps).inspect_err(|_| drop(fs::remove_file(&file)))?;
        Ok(Answer { stdout: stdout.to_owned(), stderr: stderr.to_owned() })
    }

    /// Keeps the answer of an idle sync. A failure to keep it is no failure of the command.
    pub fn keep(&self, stdout: &str, stderr: &str) {
        match self.write(stdout, stderr) {
            Ok(()) => log::debug!("cache: the answer is kept"),
            Err(reason) => log::debug!("cache: the answer is not kept: {reason}"),
        }
    }

    fn write(&self, stdout: &str, stderr: &str) -> Result<(), Box<dyn Error>> {
        let stamps = self.env.system.stamps()?;
        let header = format!("{} {} {} {}", self.circumstances()?, stamps.len(), stdout.len(), stderr.len());
        let folder = self.folder()?;
        let draft = folder.join(format!("{}.{}", self.name, std::process::id()));
        fs::create_dir_all(&folder)?;
        fs::write(&draft, format!("{header}\n{stamps}{stdout}{stderr}"))?;
        fs::rename(&draft, folder.join(&self.name))?;
        forget_oldest(&folder)
    }

    fn circumstances(&self) -> Result<String, Box<dyn Error>> {
        let program = fs::metadata(self.env.program()?)?;
        Ok(digest((program.len(), program.modified()?, &self.env.home)))
    }
}

fn forget_oldest(folder: &Path) -> Result<(), Box<dyn Error>> {
    let mut kept: Vec<_> = fs::read_dir(folder)?.flatten().collect();
    if kept.len() > KEPT {
        kept.sort_by_cached_key(|entry| entry.metadata().and_then(|found| found.modified()).ok());
        kept[..KEPT / 2].iter().try_for_each(|old| fs::remove_file(old.path()))?;
    }
    Ok(())
}

fn digest(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}
