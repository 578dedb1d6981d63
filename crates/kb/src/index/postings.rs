//! For each word, the pages that have it.
//!
//! SQLite's own full-text search has one fixed formula, whose scores mean nothing in a small base, and looks up each
//! matching page to work it out. A whole question matches most of a base, so here a word's pages are one read.

use std::collections::{BTreeMap, HashMap, HashSet};

use rusqlite::{Connection, OptionalExtension, params};
use terret_model::Result;

use super::database::Index;
use super::language::Language;
use super::words::unaccented;

/// The pages of a word are stored in blocks of so many rows, so that a write rewrites little.
pub const BLOCK: u32 = 1024;
const POSTING_BYTES: usize = 8;

#[derive(Clone, Copy)]
pub struct Posting {
    pub row: u32,
    /// How often the page has the word; a title's words count several times.
    pub count: u16,
    /// The page's length in words.
    pub length: u16,
}

impl Posting {
    fn to_bytes(self) -> impl Iterator<Item = u8> {
        self.row.to_le_bytes().into_iter().chain(self.count.to_le_bytes()).chain(self.length.to_le_bytes())
    }

    fn all_in(bytes: &[u8]) -> impl Iterator<Item = Self> {
        bytes.as_chunks::<POSTING_BYTES>().0.iter().map(|&[a, b, c, d, e, f, g, h]| Self {
            row: u32::from_le_bytes([a, b, c, d]),
            count: u16::from_le_bytes([e, f]),
            length: u16::from_le_bytes([g, h]),
        })
    }
}

/// The key in `stems` of the words that are `word` but for their accents.
pub fn accent_key(word: &str) -> String {
    format!(":{}", unaccented(word))
}

/// Changes to the postings, gathered so that each block is written once.
#[derive(Default)]
pub struct Changes {
    removed: HashSet<u32>,
    /// By block and word.
    added: BTreeMap<u32, HashMap<String, Added>>,
}

#[derive(Default)]
struct Added {
    postings: Vec<Posting>,
    languages: Vec<Language>,
}

impl Changes {
    fn of(&mut self, row: u32, word: &str) -> &mut Added {
        self.added.entry(row / BLOCK).or_default().entry(word.to_owned()).or_default()
    }

    pub fn remove<'a>(&mut self, row: u32, words: impl Iterator<Item = &'a str>) {
        self.removed.insert(row);
        words.for_each(|word| _ = self.of(row, word));
    }

    pub fn add(&mut self, word: &str, language: Language, posting: Posting) {
        let added = self.of(posting.row, word);
        added.postings.push(posting);
        if !added.languages.contains(&language) {
            added.languages.push(language);
        }
    }

    pub fn store(self, db: &Connection) -> rusqlite::Result<()> {
        let mut select = db.prepare_cached("SELECT pages FROM postings WHERE word = ? AND block = ?")?;
        let mut replace = db.prepare_cached("INSERT OR REPLACE INTO postings VALUES(?, ?, ?)")?;
        let mut add_stem = db.prepare_cached("INSERT OR IGNORE INTO stems VALUES(?, ?)")?;
        for (block, words) in self.added {
            for (word, added) in words.into_iter().collect::<BTreeMap<_, _>>() {
                let old: Vec<u8> =
                    select.query_row(params![word, block], |row| row.get(0)).optional()?.unwrap_or_default();
                let kept = Posting::all_in(&old).filter(|posting| !self.removed.contains(&posting.row));
                let new: Vec<u8> = kept.chain(added.postings).flat_map(Posting::to_bytes).collect();
                if new.is_empty() {
                    forget(db, &word, block)?;
                    continue;
                }
                replace.execute(params![word, block, new])?;
                let accents = (unaccented(&word) != word).then(|| accent_key(&word));
                for stem in added.languages.iter().map(|language| language.stem(&word)).chain(accents) {
                    add_stem.execute([&stem, &word])?;
                }
            }
        }
        Ok(())
    }
}

fn forget(db: &Connection, word: &str, block: u32) -> rusqlite::Result<()> {
    db.prepare_cached("DELETE FROM postings WHERE word = ? AND block = ?")?.execute(params![word, block])?;
    let unused = "DELETE FROM stems WHERE word = ?1 AND NOT EXISTS(SELECT 1 FROM postings WHERE word = ?1)";
    db.prepare_cached(unused)?.execute([word]).map(drop)
}

impl Index {
    pub(super) fn each_posting(&self, word: &str, mut visit: impl FnMut(Posting)) -> Result<()> {
        let read = |row: &rusqlite::Row| {
            Posting::all_in(row.get_ref(0)?.as_blob()?).for_each(&mut visit);
            Ok(())
        };
        self.rows("SELECT pages FROM postings WHERE word = ?", [word], read).map(drop)
    }
}
