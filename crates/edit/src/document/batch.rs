//! Many edits for the price of a few readings of the text.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;
use terret_model::{Place, Result};

use super::Document;
use crate::edit::{Edit, Step};
use crate::get;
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
        let (mut steps, mut splices, mut later) = (Vec::new(), Vec::new(), Vec::new());
        // The end of each removal, by its start, and where each element of the list that loses some stands last.
        let (mut removed, mut positions) = (BTreeMap::<usize, usize>::new(), HashMap::<&Value, usize>::new());
        if let Some(Edit::RemoveElement { key, .. }) = edits.first() {
            positions.extend(get(&self.value, key).and_then(Value::as_array).into_iter().flatten().zip(0..));
        }
        for (index, edit) in edits.iter().enumerate() {
            let step = match *edit {
                Edit::RemoveElement { key, value } => {
                    positions.get(value).map(|index| Step::Pull { key, index: *index })
                }
                edit => self.step(edit).ok()?,
            };
            let Some(step) = step else { continue };
            let new = self.splices(&body, &step)?;
            let appends = matches!(step, Step::Insert { .. } | Step::Push { .. });
            // Adjacent removals share a comma or an empty line.
            if matches!(step, Step::Delete { .. } | Step::Pull { .. }) {
                let touches = |new: &Splice| {
                    removed.range(..=new.range.end).next_back().is_some_and(|(_, end)| *end >= new.range.start)
                };
                if new.iter().any(touches) {
                    later.push(*edit);
                    continue;
                }
                removed.extend(new.iter().map(|new| (new.range.start, new.range.end)));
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
