//! Keeps the index equal to the files, whoever changes them.

use std::collections::{BTreeSet, HashMap};
use std::fs::Metadata;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};
use serde_json::Value;
use terret_model::{RelPath, Result, text};

use super::words::Words;
use super::{Index, Watch, failed};
use crate::layout::{LOG, Layout};
use crate::links::{self, Form};
use crate::page::{Page, items, scalar};
use crate::secrets;

/// A network or container mount reports no changes made from its other side.
const RESCAN: Duration = Duration::from_secs(60);
/// A second edit within one tick of the file system's clock would leave the times as they are.
const CLOCK_TICK: Duration = Duration::from_secs(2);
/// The stamp of a file that is too young to be judged by its times.
const UNSETTLED: i64 = 0;

impl Index {
    pub fn refresh(&mut self, layout: &Layout) -> Result<()> {
        let reported = self.watch.as_mut().and_then(Watch::changes);
        // Taken, so that after a failure the next call scans again.
        let scanned = self.scanned.take().filter(|at| at.elapsed() < RESCAN);
        let (scanned, mut changed) = match scanned.zip(reported) {
            Some(known) => known,
            None => (Instant::now(), self.scan(layout).map_err(failed)?),
        };
        changed.retain(|file| is_indexed(layout, file));
        if !changed.is_empty() {
            self.update(layout, &changed).map_err(failed)?;
        }
        self.scanned = Some(scanned);
        Ok(())
    }

    /// The files whose size or times differ from the index's.
    fn scan(&mut self, layout: &Layout) -> rusqlite::Result<BTreeSet<RelPath>> {
        let mut select = self.db.prepare_cached("SELECT file, stamp FROM pages")?;
        let rows = select.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let mut known: HashMap<String, i64> = rows.collect::<rusqlite::Result<_>>()?;
        let mut changed = BTreeSet::new();
        let mut enter = |folder: &RelPath| self.watch.iter_mut().for_each(|watch| watch.add(&layout.root, folder));
        enter(&RelPath::root());
        for folder in layout.page_folders() {
            layout.walk(&folder, &mut enter, &mut |file, entry| {
                let is_page = file.as_str().ends_with(".md");
                if is_page && known.remove(file.as_str()) != Some(entry.metadata().map_or(1, |found| stamp(&found))) {
                    changed.insert(file);
                }
            });
        }
        changed.extend(known.keys().map(|gone| RelPath::of(gone)));
        Ok(changed)
    }

    /// Files are read inside the transaction, so a slower process cannot store an older text over a newer one.
    fn update(&mut self, layout: &Layout, files: &BTreeSet<RelPath>) -> rusqlite::Result<()> {
        let transaction = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        files.iter().try_for_each(|file| update_page(&transaction, layout, file))?;
        if files.len() >= 1000 {
            transaction.execute("INSERT INTO words(words) VALUES('optimize')", [])?;
        }
        transaction.commit()
    }
}

fn is_indexed(layout: &Layout, file: &RelPath) -> bool {
    file.name() != LOG && layout.id(file).is_some()
}

/// Odd, so never [`UNSETTLED`].
fn stamp(file: &Metadata) -> i64 {
    let modified = file.modified().ok().and_then(|at| at.duration_since(UNIX_EPOCH).ok()).unwrap_or_default();
    #[cfg(unix)]
    let identity = {
        use std::os::unix::fs::MetadataExt;
        [file.ino(), file.ctime() as u64, file.ctime_nsec() as u64]
    };
    #[cfg(not(unix))]
    let identity = [0; 3];
    let parts = [file.len(), modified.as_nanos() as u64].into_iter().chain(identity);
    parts.fold(0u64, |mixed, part| (mixed.rotate_left(23) ^ part).wrapping_mul(0x9e37_79b9_7f4a_7c15)) as i64 | 1
}

fn update_page(db: &Connection, layout: &Layout, file: &RelPath) -> rusqlite::Result<()> {
    let mut select = db.prepare_cached("SELECT row, hash FROM pages WHERE file = ?")?;
    let known: Option<(i64, String)> =
        select.query_row([file.as_str()], |row| Ok((row.get(0)?, row.get(1)?))).optional()?;
    let found = layout.root.join(file.as_str()).symlink_metadata().ok().filter(Metadata::is_file).map(|found| {
        let age = found.modified().ok().and_then(|at| SystemTime::now().duration_since(at).ok());
        let stamp = if age.is_some_and(|age| age < CLOCK_TICK) { UNSETTLED } else { stamp(&found) };
        // A file that cannot be read is no concept; `lint` says why.
        let bytes = layout.read(file).ok().flatten().unwrap_or_default();
        (stamp, text::sha256(&bytes), bytes)
    });
    if let Some((row, known_hash)) = known {
        if let Some((stamp, ..)) = found.as_ref().filter(|(_, hash, _)| *hash == known_hash) {
            let mut restamp = db.prepare_cached("UPDATE pages SET stamp = ?1 WHERE row = ?2 AND stamp != ?1")?;
            return restamp.execute([stamp, &row]).map(drop);
        }
        for table in ["pages WHERE row", "fields WHERE row", "links WHERE row", "words WHERE rowid"] {
            db.prepare_cached(&format!("DELETE FROM {table} = ?"))?.execute([row])?;
        }
    }
    let Some((stamp, hash, bytes)) = found else { return Ok(()) };
    let text = secrets::redact(std::str::from_utf8(&bytes).unwrap_or_default());
    insert(db, layout, &Page::parse(file, &text), stamp, &hash)
}

fn insert(db: &Connection, layout: &Layout, page: &Page, stamp: i64, hash: &str) -> rusqlite::Result<()> {
    let (kind, title, description) = (page.kind(), page.title(), page.description());
    let id = layout.id(page.file).filter(|_| kind.is_some() && !layout.is_reserved(page.file));
    let (title_words, status) = (Words::of(&title).ordered, page.text_field("status"));
    let row = db.prepare_cached("INSERT INTO pages VALUES(NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?.insert(params![
        page.file.as_str(),
        stamp,
        hash,
        id,
        kind,
        title,
        title_words,
        description,
        status
    ])?;
    let links = links::of(layout, page);
    let real = links.iter().filter(|link| layout.cartographer || !matches!(link.form, Form::Wiki(_)));
    let ids = real.filter_map(|link| {
        let fallback = link.fallback.as_ref().and_then(|file| layout.id(file));
        Some((link.target.as_ref().and_then(|file| layout.id(file))?, fallback))
    });
    for (target, fallback) in ids.collect::<BTreeSet<_>>() {
        db.prepare_cached("INSERT INTO links VALUES(?, ?, ?)")?.execute(params![row, target, fallback])?;
    }
    let Some(id) = id else { return Ok(()) };
    let json = serde_json::to_string(&page.fields).unwrap_or_default();
    db.prepare_cached("INSERT INTO fields VALUES(?, ?)")?.execute(params![row, json])?;
    let labels = ["type", "tags", "aliases"].iter().flat_map(|key| items(page.field(key))).filter_map(scalar);
    let labels = labels.fold(id.to_owned(), |all, label| all + " " + &label);
    let mut body = page.body().to_owned();
    let own_column = |key: &str| ["type", "tags", "title", "description", "generated", "verified"].contains(&key);
    page.fields.iter().filter(|(key, _)| !own_column(key)).for_each(|(_, value)| add_strings(value, &mut body));
    let [title, labels, description, body] = [title, labels, description, body].map(|text| Words::all(&text));
    db.prepare_cached("INSERT INTO words(rowid, title, labels, description, body) VALUES(?, ?, ?, ?, ?)")?
        .execute(params![row, title, labels, description, body])
        .map(drop)
}

fn add_strings(value: &Value, all: &mut String) {
    match value {
        Value::String(text) => all.extend([" ", text]),
        Value::Array(items) => items.iter().for_each(|item| add_strings(item, all)),
        Value::Object(fields) => fields.values().for_each(|value| add_strings(value, all)),
        _ => {}
    }
}
