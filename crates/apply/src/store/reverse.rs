//! The steps that take the disk, as it is now, back to where a journal began.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use terret_model::{RelPath, Result};
use terret_tree::{Node, read_node};

use super::journal::{Record, State};
use super::transaction::Step;

#[derive(Default)]
pub(super) struct Reversal {
    steps: BTreeMap<PathBuf, Step>,
    /// The paths that hold neither what the run found nor what it left.
    pub changed: Vec<String>,
}

impl Reversal {
    /// With `force`, changed paths are taken back too, where their folders allow it.
    pub fn of<'a>(records: impl Iterator<Item = &'a Record>, force: bool) -> Result<Self> {
        let mut reversal = Self::default();
        for record in records {
            let found = read_real(&record.at)?;
            if found == record.before {
                continue;
            }
            let is_folder = (record.before == Some(Node::Folder), record.line.after == Some(State::Folder));
            let half_done = found.is_none() && is_folder.0 != is_folder.1;
            let untouched = half_done || found.as_ref().map(State::of) == record.line.after;
            let mut step = Step::new(record.line.path.clone(), record.at.clone(), found, record.before.clone());
            step.new_mode = record.line.mode;
            let possible = (untouched || force) && (step.after.is_none() || reversal.make_folders(&step)?);
            if !untouched || !possible {
                reversal.changed.push(step.shown());
            }
            if possible {
                reversal.steps.insert(step.at.clone(), step);
            }
        }
        Ok(reversal)
    }

    /// Adds the folders above `step` that have gone since. False if something else has taken the place of one.
    fn make_folders(&mut self, step: &Step) -> Result<bool> {
        let (mut missing, mut path) = (Vec::new(), step.path.clone());
        for at in step.at.ancestors().skip(1) {
            path = path.as_ref().and_then(RelPath::parent);
            match self.steps.get(at).map_or_else(|| read_real(at), |planned| Ok(planned.after.clone()))? {
                Some(Node::Folder) => break,
                Some(_) => return Ok(false),
                None => missing.push(Step::new(path.clone(), at.to_owned(), None, Some(Node::Folder))),
            }
        }
        self.steps.extend(missing.into_iter().map(|step| (step.at.clone(), step)));
        Ok(true)
    }

    pub fn into_steps(self) -> Vec<Step> {
        self.steps.into_values().collect()
    }
}

/// Journals hold real paths. What is seen through a link that has since replaced a folder is another file.
fn read_real(at: &Path) -> Result<Option<Node>> {
    // Nothing lies at a name that the disk refuses, and the run that tried it must still be taken back.
    let is_refused = at.symlink_metadata().is_err_and(|error| error.kind() == std::io::ErrorKind::InvalidFilename);
    if is_refused || at.ancestors().skip(1).any(Path::is_symlink) { Ok(None) } else { read_node(at) }
}
