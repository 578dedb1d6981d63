//! The index: a disposable SQLite file outside the base, shared by every process that serves it.

mod lookup;
mod refresh;
mod search;
mod watch;
mod words;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode};
use terret_model::{Code, Diagnostic, Failure, Result, text};

use crate::layout::Layout;
use watch::Watch;

/// Part of the file's name, so that two versions of terret never share a file. Raise it with any change to the
/// schema or to what is stored.
const VERSION: u32 = 1;
/// `pages.id` is null for a page that is no concept. `links` holds ids, whether or not they exist.
const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS pages(
        row INTEGER PRIMARY KEY, file TEXT NOT NULL, stamp INTEGER NOT NULL, hash TEXT NOT NULL,
        id TEXT, type TEXT, title TEXT, title_words TEXT, description TEXT, status TEXT);
    CREATE UNIQUE INDEX IF NOT EXISTS pages_by_file ON pages(file);
    CREATE INDEX IF NOT EXISTS pages_by_id ON pages(id);
    CREATE INDEX IF NOT EXISTS pages_by_title ON pages(title_words);
    CREATE TABLE IF NOT EXISTS fields(row INTEGER PRIMARY KEY, json TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS links(row INTEGER NOT NULL, target TEXT NOT NULL, fallback TEXT);
    CREATE INDEX IF NOT EXISTS links_by_row ON links(row);
    CREATE INDEX IF NOT EXISTS links_by_target ON links(target);
    CREATE INDEX IF NOT EXISTS links_by_fallback ON links(fallback) WHERE fallback IS NOT NULL;
    CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(
        title, labels, description, body, content='', contentless_delete=1, tokenize=\"porter ascii tokenchars '+#'\");
";
/// Another process may be building the index of a large base.
const PATIENCE: Duration = Duration::from_secs(300);

pub struct Index {
    db: Connection,
    file: PathBuf,
    watch: Option<Watch>,
    scanned: Option<Instant>,
}

impl Index {
    /// Falls back on memory where the cache cannot be written. `watch` pays off from the second call on.
    pub fn open(layout: &Layout, cache: &Path, watch: bool) -> Result<Self> {
        let key = text::sha256(format!("{} {}", layout.root.display(), layout.cartographer).as_bytes());
        let file = cache.join("kb").join(format!("{}.v{VERSION}.sqlite", &key[..24]));
        Ok(Self { db: connect(&file, false)?, file, watch: watch.then(Watch::new).flatten(), scanned: None })
    }

    /// Throws a damaged file away and starts again.
    pub fn reset(&mut self) -> Result<()> {
        self.db = Connection::open_in_memory().map_err(failed)?;
        (self.db, self.scanned) = (connect(&self.file, true)?, None);
        Ok(())
    }
}

fn connect(file: &Path, mut discard: bool) -> Result<Connection> {
    // Switching a new file to WAL does not wait for other processes, so they take turns here.
    let turn = private_folder(file).and_then(|()| std::fs::File::create(file.with_extension("lock")));
    if turn.as_ref().is_ok_and(|turn| turn.lock().is_ok()) {
        for _ in 0..2 {
            for extension in ["sqlite", "sqlite-wal", "sqlite-shm"].into_iter().filter(|_| discard) {
                let _ = std::fs::remove_file(file.with_extension(extension));
            }
            match Connection::open(file).and_then(prepare) {
                Ok(db) => return Ok(db),
                Err(error) => discard = is_damage(&error),
            }
        }
    }
    Connection::open_in_memory().and_then(prepare).map_err(failed)
}

fn prepare(db: Connection) -> rusqlite::Result<Connection> {
    db.busy_timeout(PATIENCE)?;
    db.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -16000;")?;
    db.execute_batch(SCHEMA)?;
    Ok(db)
}

/// Makes the folder of `file`, which will hold words of a base that other users of the machine may not be meant to read.
pub fn private_folder(file: &Path) -> std::io::Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(file.parent().unwrap_or(file))
}

fn is_damage(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

fn failed(error: rusqlite::Error) -> Failure {
    Diagnostic::error(
        if is_damage(&error) { Code::IndexDamaged } else { Code::Index },
        format!("the search index failed: {error}"),
    )
    .hint("check the free space, or delete `kb` in terret's cache folder: it is made again")
    .into()
}
