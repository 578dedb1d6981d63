//! Making many new folders and generated files at once.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use terret_model::Result;
use terret_tree::{Node, in_parallel};

use super::effects::Effect;
use super::transaction::{Step, Writer};

/// Fewer files than this are written sooner than a thread starts.
const PER_THREAD: usize = 24;

impl Writer<'_> {
    /// Makes what is new and needs no flush, if that is much. Gives back the other steps.
    pub(super) fn create_in_bulk<'s>(&self, steps: Vec<&'s Step>) -> Result<Vec<&'s Step>> {
        let is_new = |step: &&Step| step.before.is_none() && (step.after == Some(Node::Folder) || !step.flush);
        if steps.iter().copied().filter(is_new).count() < 2 * PER_THREAD {
            return Ok(steps);
        }
        let (mut new, others): (Vec<_>, Vec<_>) = steps.into_iter().partition(is_new);
        // Windows cannot rename a folder while a virus scanner reads in it, nor Unix one that is read-only.
        if cfg!(unix) && new.iter().all(|step| step.new_mode.is_none()) {
            new = self.create_folders_whole(new)?;
        }
        side_by_side(new.into_iter().map(|step| (step, ())), |step, ()| self.put(step))?;
        Ok(others)
    }

    /// Fills each new folder under the temporary name and then moves it into place, which saves a rename for each
    /// file. Gives back the files that are in no new folder.
    fn create_folders_whole<'s>(&self, mut steps: Vec<&'s Step>) -> Result<Vec<&'s Step>> {
        let (mut tops, mut inside, mut loose) = (Vec::<&Step>::new(), Vec::new(), Vec::new());
        // In the order of their text, `a.md` would come between `a` and `a/b`.
        steps.sort_by(|a, b| a.at.cmp(&b.at));
        for step in steps {
            match tops.last().filter(|top| step.at.starts_with(&top.at)) {
                Some(top) => inside.push((step, *top)),
                None if step.after == Some(Node::Folder) => {
                    tops.push(step);
                    inside.push((step, step));
                }
                None => loose.push(step),
            }
        }
        let shelter = |top: &Step| top.at.with_file_name(self.temporary);
        let hidden = |step: &Step, top: &Step| {
            shelter(top).join(top.at.parent().and_then(|above| step.at.strip_prefix(above).ok()).unwrap_or(&step.at))
        };
        side_by_side(inside.into_iter(), |step, top| {
            let path = &hidden(step, top);
            let effect = match &step.after {
                Some(Node::File(file)) => {
                    let mode = step.mode(file.executable);
                    Effect::Write { path, bytes: &file.bytes, mode, replacing: None, flush: false }
                }
                _ => Effect::MakeFolder { path, mode: None },
            };
            self.effects.perform(effect).map_err(|error| step.failed("write", &error))
        })?;
        for top in &tops {
            top.expect(None)?;
            self.effects.perform(Effect::Rename { from: &hidden(top, top), to: &top.at }).map_err(|error| {
                if error.kind() == ErrorKind::DirectoryNotEmpty { top.changed() } else { top.failed("write", &error) }
            })?;
        }
        let shelters: BTreeSet<PathBuf> = tops.into_iter().map(shelter).collect();
        shelters.iter().try_for_each(|shelter| self.sweep(shelter)).map(|()| loose)
    }
}

/// Does `work` for each step, outer folders first. A folder takes one writer at a time and has one temporary name, so
/// each folder is one piece of work.
fn side_by_side<'s, T: Sync>(
    steps: impl Iterator<Item = (&'s Step, T)>,
    work: impl Fn(&Step, &T) -> Result<()> + Sync,
) -> Result<()> {
    let mut folders = BTreeMap::<_, Vec<_>>::new();
    for (step, more) in steps {
        let folder = (step.at.components().count(), step.at.parent().map(Path::as_os_str));
        folders.entry(folder).or_default().push((step, more));
    }
    let folders: Vec<_> = folders.into_iter().collect();
    for level in folders.chunk_by(|a, b| a.0.0 == b.0.0) {
        let (next, size) = (AtomicUsize::new(0), level.iter().map(|(_, steps)| steps.len()).sum());
        let take = |_: &[()]| {
            let taken = std::iter::from_fn(|| level.get(next.fetch_add(1, Ordering::Relaxed)));
            taken.flat_map(|(_, steps)| steps).try_for_each(|(step, more)| work(step, more))
        };
        in_parallel(&vec![(); size], PER_THREAD, take).into_iter().collect::<Result<()>>()?;
    }
    Ok(())
}
