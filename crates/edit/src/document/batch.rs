//! Many edits for the price of a few readings of the text.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::Range;

use terret_model::{Place, Result};

use super::Document;
use crate::edit::{Edit, Step};
use crate::lines::Splice;
use crate::toml::write::is_section;

impl Document {
    /// Makes all the edits in order, or none. The text is the same as after making them one by one,
    /// but neighbours that do the same to one map or list are spliced together.
    pub fn apply(&mut self, edits: &[Edit]) -> Result<()> {
        let mut draft = self.clone();
        for run in edits.chunk_by(alike) {
            draft.run(run)?;
        }
        *self = draft;
        Ok(())
    }

    fn run(&mut self, run: &[Edit]) -> Result<()> {
        let mut pending = run.to_vec();
        let mut appended = false;
        if independent(run) {
            while pending.len() > 1
                && let Some((document, later)) = self.round(&pending, &mut appended)
            {
                (*self, pending) = (document, later);
            }
        }
        // This also finds the edit to blame when a round has failed.
        pending.into_iter().try_for_each(|edit| self.edit(edit))
    }

    /// Makes the edits that do not get in each other's way, and returns the others.
    fn round<'a>(&self, edits: &[Edit<'a>], appended: &mut bool) -> Option<(Self, Vec<Edit<'a>>)> {
        let body = self.body();
        let (mut steps, mut splices, mut later) = (Vec::new(), Vec::<Splice>::new(), Vec::new());
        for (index, edit) in edits.iter().enumerate() {
            let Some(step) = self.step(*edit).ok()? else { continue };
            let new = self.splices(&body, &step)?;
            let appends = matches!(step, Step::Insert { .. } | Step::Push { .. });
            // Adjacent removals share a comma or an empty line.
            let removes = matches!(step, Step::Delete { .. } | Step::Pull { .. });
            if removes && new.iter().any(|new| splices.iter().any(|old| touch(&old.range, &new.range))) {
                later.push(*edit);
                continue;
            }
            steps.push(step);
            splices.extend(new);
            // The first new entry settles commas and layout; the rest simply line up behind it.
            if appends && !std::mem::replace(appended, true) {
                later.extend(&edits[index + 1..]);
                break;
            }
        }
        steps.sort_by_key(|step| if let Step::Pull { index, .. } = step { Reverse(*index) } else { Reverse(0) });
        Some((self.spliced(&body, splices, &steps)?, later))
    }
}

fn alike(first: &Edit, second: &Edit) -> bool {
    use Edit::{AddElement, Remove, RemoveElement, Set};
    match (first, second) {
        // TOML keeps pairs and tables in different places.
        (Set { value: a, .. }, Set { value: b, .. }) if is_section(a) != is_section(b) => false,
        (Set { key: [a @ .., _], place: Place::Last, .. }, Set { key: [b @ .., _], place: Place::Last, .. })
        | (Remove { key: [a @ .., _] }, Remove { key: [b @ .., _] }) => a == b,
        (AddElement { key: a, place: Place::Last, .. }, AddElement { key: b, place: Place::Last, .. })
        | (RemoveElement { key: a, .. }, RemoveElement { key: b, .. }) => a == b,
        _ => false,
    }
}

/// Whether no edit of a run depends on the outcome of another.
fn independent(run: &[Edit]) -> bool {
    let (mut keys, mut elements) = (HashSet::new(), HashSet::new());
    run.iter().all(|edit| match edit {
        Edit::Set { key, .. } | Edit::Remove { key } => keys.insert(*key),
        Edit::RemoveElement { value, .. } => elements.insert(*value),
        Edit::AddElement { .. } => true,
    })
}

fn touch(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start <= b.end && b.start <= a.end
}
