//! Questions about pages and their links.

use std::collections::BTreeSet;

use rusqlite::Row;
use serde::Serialize;
use terret_model::{RelPath, Result};

use super::database::Index;
use super::words;
use crate::layout::Layout;
use crate::links::{self, Files, Reference};
use crate::yaml::Fields;

/// The columns that [`Summary::of`] reads.
pub(super) const SUMMARY: &str = "p.id, p.title, p.type, p.description, p.status, p.file";

#[derive(Debug, Clone, Serialize)]
pub struct Summary {
    pub id: String,
    pub title: String,
    /// Empty for a page that has none.
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub description: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    #[serde(skip)]
    pub file: RelPath,
}

impl Summary {
    pub(super) fn of(row: &Row) -> rusqlite::Result<Self> {
        let (id, title, kind, description) = (row.get(0)?, row.get(1)?, row.get(2)?, row.get(3)?);
        Ok(Self { id, title, kind, description, status: row.get(4)?, file: RelPath::of(&row.get::<_, String>(5)?) })
    }
}

/// The range of the ids below `folder`; `0` is the character after `/`.
pub(super) fn below(folder: &RelPath) -> [String; 2] {
    if folder.is_root() { [String::new(), char::MAX.into()] } else { [format!("{folder}/"), format!("{folder}0")] }
}

impl Index {
    pub fn page(&self, id: &str) -> Result<Option<Summary>> {
        Ok(self.rows(&format!("SELECT {SUMMARY} FROM pages p WHERE id = ?"), [id], Summary::of)?.pop())
    }

    /// The pages below `folder`, by id, but for listings.
    pub fn pages(&self, folder: &RelPath) -> Result<Vec<Summary>> {
        let sql = format!("SELECT {SUMMARY} FROM pages p WHERE id >= ? AND id < ? AND NOT is_listing ORDER BY id");
        self.rows(&sql, below(folder), Summary::of)
    }

    /// Calls `visit` with each of those pages and its frontmatter.
    pub fn each_with_fields(&self, folder: &RelPath, mut visit: impl FnMut(Summary, Fields)) -> Result<()> {
        let sql = format!(
            "SELECT {SUMMARY}, json FROM pages p JOIN fields USING(row) WHERE id >= ? AND id < ? AND NOT is_listing ORDER BY id"
        );
        let read = |row: &Row| {
            visit(Summary::of(row)?, serde_json::from_str(&row.get::<_, String>(6)?).unwrap_or_default());
            Ok(())
        };
        self.rows(&sql, below(folder), read).map(drop)
    }

    /// The pages whose id starts with `prefix`.
    pub fn ids_starting(&self, prefix: &str) -> Result<Vec<String>> {
        self.rows("SELECT id FROM pages WHERE id >= ?1 AND id < ?1 || char(1114111)", [prefix], |row| row.get(0))
    }

    /// Other pages with the same title.
    pub fn namesakes(&self, id: &str, title: &str) -> Result<Vec<String>> {
        let words = words::key(title);
        let sql = "SELECT id FROM pages WHERE title_words = ? AND id != ? AND NOT is_listing ORDER BY id LIMIT 3";
        self.rows(sql, [words.as_str(), id], |row| row.get(0))
    }

    /// The pages that have a link with one of these keys.
    pub fn pages_linking(&self, keys: &[String]) -> Result<BTreeSet<RelPath>> {
        let mut found = BTreeSet::new();
        for key in keys {
            found.extend(self.rows("SELECT file FROM links JOIN pages USING(row) WHERE key = ?", [key], file)?);
        }
        Ok(found)
    }

    /// The ids of the pages that `page` links to. Listings are left out, since they would join everything.
    pub fn outbound(&self, page: &Summary) -> Result<BTreeSet<String>> {
        let mut found = BTreeSet::new();
        for link in self.links("file = ?", page.file.as_str())?.iter().filter(|link| link.to != page.file) {
            let sql = "SELECT id FROM pages WHERE file = ? AND NOT is_listing";
            found.extend(self.rows(sql, [link.to.as_str()], |row| row.get::<_, String>(0))?);
        }
        Ok(found)
    }

    /// The ids of the pages that link to `page`, but for listings.
    pub fn inbound(&self, page: &Summary) -> Result<BTreeSet<String>> {
        let mut found = BTreeSet::new();
        for key in links::keys_of(&page.file) {
            let mut links = self.links("key = ? AND NOT is_listing", &key)?;
            links.retain(|link| link.to == page.file && link.from != page.file);
            found.extend(links.iter().filter_map(|link| self.layout.id(&link.from)).map(str::to_owned));
        }
        Ok(found)
    }

    /// The links that meet `condition` and lead to a page.
    fn links(&self, condition: &str, parameter: &str) -> Result<Vec<Edge>> {
        let sql = format!("SELECT file, reference FROM links JOIN pages USING(row) WHERE {condition}");
        let rows = self.rows(&sql, [parameter], |row| Ok((file(row)?, row.get::<_, String>(1)?)))?;
        let edge = |(from, reference): (RelPath, String)| {
            let reference: Reference = serde_json::from_str(&reference).ok()?;
            Some(Edge { to: links::resolve(self, &from, &reference)?.file, from })
        };
        Ok(rows.into_iter().filter_map(edge).collect())
    }
}

struct Edge {
    from: RelPath,
    to: RelPath,
}

fn file(row: &Row) -> rusqlite::Result<RelPath> {
    Ok(RelPath::of(&row.get::<_, String>(0)?))
}

/// The index knows pages only, and the graph needs no more.
impl Files for Index {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn is_file(&self, path: &RelPath) -> bool {
        self.rows("SELECT file FROM pages WHERE file = ?", [path.as_str()], file).is_ok_and(|rows| !rows.is_empty())
    }

    fn is_folder(&self, _: &RelPath) -> bool {
        false
    }

    fn named(&self, key: &str) -> Vec<RelPath> {
        self.rows("SELECT file FROM pages WHERE name_key = ?", [key], file).unwrap_or_default()
    }
}
