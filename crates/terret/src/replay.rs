//! Repeats the answer of a run that had nothing to change, for as long as nothing that it read has changed.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use terret_tree::seen;

use crate::context::Context;
use crate::outcome::Printed;

/// Answers that are kept, for all projects together.
const KEPT: usize = 256;
/// A variable whose name holds one of these may move a folder that terret reads. Others cannot change an answer.
const VARIABLES: [&str; 5] = ["HOME", "DIR", "CONFIG", "TERRET", "PROFILE"];

/// The place for the answer to these arguments in this folder.
pub struct Replay {
    file: PathBuf,
    /// Of the binary and the environment.
    circumstances: u64,
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Replay {
    pub fn new(context: &Context) -> Option<Self> {
        let question = digest((&context.folder, std::env::args_os().skip(1).collect::<Vec<_>>()));
        let binary = std::env::current_exe().and_then(fs::metadata).ok()?;
        let matters = |name: &str| VARIABLES.iter().any(|word| name.contains(word));
        let mut variables: Vec<_> =
            std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(matters)).collect();
        variables.sort();
        let circumstances = digest((binary.len(), binary.modified().ok()?, variables, context.find_project()));
        Some(Self { file: context.cache_dir().ok()?.join("answers").join(format!("{question:016x}")), circumstances })
    }

    /// The last answer, if it still holds. If not, the disk is watched from here on, for [`Replay::keep`].
    pub fn recall(&self) -> Option<Printed> {
        let answer = fs::read(&self.file).ok().and_then(|bytes| self.decode(&bytes));
        if answer.is_none() {
            seen::start();
        }
        answer
    }

    /// A header `CIRCUMSTANCES EXIT STAMPS STDOUT STDERR`, the last three being the sizes of what follows it.
    fn decode(&self, bytes: &[u8]) -> Option<Printed> {
        let (header, rest) = str::from_utf8(bytes).ok()?.split_once('\n')?;
        let numbers: Vec<u64> = header.split(' ').map(|number| number.parse().ok()).collect::<Option<_>>()?;
        let [circumstances, exit, stamps, stdout, stderr] = numbers[..] else { return None };
        let (stamps, rest) = rest.split_at_checked(stamps.try_into().ok()?)?;
        let (stdout, rest) = rest.split_at_checked(stdout.try_into().ok()?)?;
        let holds =
            circumstances == self.circumstances && rest.len() as u64 == stderr && seen::holds(stamps.as_bytes());
        holds.then_some(Printed { exit: exit.try_into().ok()?, stdout: stdout.to_owned(), stderr: rest.to_owned() })
    }

    /// It is only a cache, so a failure to keep the answer is no failure of the command.
    pub fn keep(&self, Printed { exit, stdout, stderr }: &Printed) -> Option<()> {
        let (stamps, folder) = (seen::finish()?, self.file.parent()?);
        let header = format!("{} {exit} {} {} {}\n", self.circumstances, stamps.len(), stdout.len(), stderr.len());
        fs::create_dir_all(folder).ok()?;
        let draft = self.file.with_extension(std::process::id().to_string());
        fs::write(&draft, [header.as_bytes(), &stamps, stdout.as_bytes(), stderr.as_bytes()].concat()).ok()?;
        fs::rename(&draft, &self.file).ok()?;
        let mut kept: Vec<_> = fs::read_dir(folder).ok()?.flatten().collect();
        if kept.len() > KEPT {
            kept.sort_by_cached_key(|entry| entry.metadata().and_then(|found| found.modified()).ok());
            kept[..KEPT / 2].iter().for_each(|old| drop(fs::remove_file(old.path())));
        }
        Some(())
    }
}
