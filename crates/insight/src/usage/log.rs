//! Reads one log as a stream, with one row in memory at a time.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::Value;
use terret_clients::{Shape, Transcripts, UseForm};
use terret_model::ItemId;

use super::rows;

/// A longer row is not parsed. Such rows hold pictures and tool results.
const ROW_BYTES: u64 = 2 * 1024 * 1024;
/// A session that the model never answered has fewer rows than this.
const OPENING_ROWS: usize = 40;

/// A client's format, made ready for many logs.
pub struct Reader<'a> {
    format: &'a Transcripts,
    forms: Vec<(&'a UseForm, Vec<String>)>,
}

pub struct Call {
    pub item: ItemId,
    pub id: Option<String>,
    pub time: Option<Timestamp>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    Read,
    /// Nobody spoke in it.
    Empty,
    /// It belongs to another project.
    Elsewhere,
    /// The line, and what is not understood there.
    Unknown(usize, String),
}

impl<'a> Reader<'a> {
    pub fn new(format: &'a Transcripts) -> Self {
        Self { format, forms: format.uses.iter().map(|form| (form, rows::clues(form))).collect() }
    }

    /// Passes on each call in the log, if its session ran in `project`.
    pub fn read(&self, path: &Path, project: Option<&Path>, found: &mut dyn FnMut(Call)) -> io::Result<Verdict> {
        let is_outside = |folder: &Path| {
            project.is_some_and(|root| !terret_tree::real_path(folder).starts_with(terret_tree::real_path(root)))
        };
        if self.marked_folder(path).is_some_and(|folder| is_outside(&folder)) {
            return Ok(Verdict::Elsewhere);
        }
        let mut wanted_folder = self.format.folder.as_deref().filter(|_| project.is_some());
        let mut file = BufReader::with_capacity(256 * 1024, File::open(path)?);
        let (mut line, mut bytes, mut spoke, mut opened, mut unknown) = (0, Vec::new(), false, false, None);
        while let Some(whole) = next_row(&mut file, &mut bytes)? {
            line += 1;
            let text = String::from_utf8_lossy(&bytes);
            let has = |clues: &[String]| clues.iter().all(|clue| text.contains(clue.as_str()));
            let forms: Vec<_> = self.forms.iter().filter(|(_, clues)| has(clues)).map(|(form, _)| *form).collect();
            let may_hold_use = forms.iter().any(|form| form.pattern.is_none());
            if !whole && may_hold_use {
                unknown.get_or_insert((line, "a row that may hold a use is over 2 MiB".to_owned()));
            }
            if !whole || (spoke && wanted_folder.is_none() && forms.is_empty()) {
                continue;
            }
            let Ok(row) = serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}')) else {
                // The last row of a running session may be half written.
                if may_hold_use && text.ends_with('\n') {
                    unknown.get_or_insert((line, "a row that may hold a use is not JSON".to_owned()));
                }
                continue;
            };
            let is_among = |shapes: &[Shape]| shapes.iter().any(|shape| rows::fits(&row, shape));
            spoke = spoke || is_among(&self.format.turns);
            opened = opened || is_among(&self.format.openings);
            if let Some(folder) = wanted_folder.and_then(|field| rows::text_at(&row, field)) {
                if is_outside(Path::new(&folder)) {
                    return Ok(Verdict::Elsewhere);
                }
                wanted_folder = None;
            }
            if let Some(field) = wanted_folder.filter(|_| spoke) {
                return Ok(Verdict::Unknown(line, format!("no `{field}` says where the session ran")));
            }
            for form in forms.into_iter().filter(|form| wanted_folder.is_none() && rows::fits(&row, &form.row)) {
                if !self.calls(&row, form, found) {
                    unknown.get_or_insert((line, format!("a call of a {} has no `{}`", form.kind.noun(), form.name)));
                }
            }
        }
        Ok(match unknown {
            Some((line, reason)) => Verdict::Unknown(line, reason),
            None if spoke => Verdict::Read,
            None if line == 0 || (opened && line < OPENING_ROWS) => Verdict::Empty,
            None => Verdict::Unknown(1, "no row is a turn of the model".into()),
        })
    }

    /// False if a call lacks its name.
    fn calls(&self, row: &Value, form: &UseForm, found: &mut dyn FnMut(Call)) -> bool {
        let time = rows::text_at(row, &self.format.time).and_then(|time| time.parse().ok());
        let mut understood = true;
        rows::each(row, form.calls.as_deref().unwrap_or_default(), &mut |call| {
            if !rows::fits(call, &form.call) {
                return;
            }
            let names = rows::names(call, form);
            understood &= names.is_some() || form.optional;
            for name in names.unwrap_or_default() {
                let id = form.id.as_deref().and_then(|field| rows::text_at(call, field));
                found(Call { item: ItemId::new(form.kind, name), id, time });
            }
        });
        understood
    }

    fn marked_folder(&self, log: &Path) -> Option<PathBuf> {
        let name = self.format.folder_file.as_deref()?;
        let text = log.ancestors().skip(1).take(4).find_map(|above| std::fs::read_to_string(above.join(name)).ok())?;
        Some(text.trim().into())
    }
}

/// Puts the next row, or its start, in `bytes`, and says whether it is whole.
fn next_row(file: &mut impl BufRead, bytes: &mut Vec<u8>) -> io::Result<Option<bool>> {
    bytes.clear();
    let length = file.by_ref().take(ROW_BYTES).read_until(b'\n', bytes)?;
    let whole = (length as u64) < ROW_BYTES || bytes.ends_with(b"\n");
    if !whole {
        file.skip_until(b'\n')?;
    }
    Ok((length > 0).then_some(whole))
}
