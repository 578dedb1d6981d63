//! Questions about concepts and their links.

use rusqlite::{Params, Row};
use serde::Serialize;
use terret_model::{RelPath, Result};

use super::{Index, failed};
use crate::page::Fields;

/// The columns that [`Summary::of`] reads.
pub(super) const SUMMARY: &str = "p.id, p.title, p.type, p.description, p.status, p.file";
/// Whether the link `l` leads to the concept `t`.
const LEADS: &str = "t.id = coalesce((SELECT id FROM pages WHERE id = l.target), l.fallback)";

#[derive(Debug, Clone, Serialize)]
pub struct Summary {
    pub id: String,
    pub title: String,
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
    pub(super) fn rows<T>(
        &self,
        sql: &str,
        parameters: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        self.db.prepare_cached(sql).and_then(|mut select| select.query_map(parameters, read)?.collect()).map_err(failed)
    }

    pub fn concept(&self, id: &str) -> Result<Option<Summary>> {
        Ok(self.rows(&format!("SELECT {SUMMARY} FROM pages p WHERE id = ?"), [id], Summary::of)?.pop())
    }

    /// The concepts below `folder`, by id.
    pub fn concepts(&self, folder: &RelPath) -> Result<Vec<Summary>> {
        let sql = format!("SELECT {SUMMARY} FROM pages p WHERE id >= ? AND id < ? ORDER BY id");
        self.rows(&sql, below(folder), Summary::of)
    }

    /// Calls `visit` with each concept below `folder`, by id, and its frontmatter.
    pub fn each_with_fields(&self, folder: &RelPath, mut visit: impl FnMut(Summary, Fields)) -> Result<()> {
        let sql =
            format!("SELECT {SUMMARY}, json FROM pages p JOIN fields USING(row) WHERE id >= ? AND id < ? ORDER BY id");
        let read = |row: &Row| {
            visit(Summary::of(row)?, serde_json::from_str(&row.get::<_, String>(6)?).unwrap_or_default());
            Ok(())
        };
        self.rows(&sql, below(folder), read).map(drop)
    }

    /// The concepts whose id starts with `prefix`.
    pub fn ids_starting(&self, prefix: &str) -> Result<Vec<String>> {
        self.rows("SELECT id FROM pages WHERE id >= ?1 AND id < ?1 || char(1114111)", [prefix], |row| row.get(0))
    }

    /// Other concepts with the same title.
    pub fn namesakes(&self, id: &str, title: &str) -> Result<Vec<String>> {
        let words = super::words::Words::of(title).ordered;
        let sql = "SELECT id FROM pages WHERE title_words = ? AND id != ? ORDER BY id LIMIT 3";
        self.rows(sql, [words.as_str(), id], |row| row.get(0))
    }

    /// The concepts that `id` links to.
    pub fn outbound(&self, id: &str) -> Result<Vec<String>> {
        let sql = format!(
            "SELECT DISTINCT t.id FROM pages s JOIN links l USING(row) JOIN pages t ON {LEADS}
             WHERE s.id = ?1 AND t.id != ?1 ORDER BY 1"
        );
        self.rows(&sql, [id], |row| row.get(0))
    }

    /// The concepts that link to `id`.
    pub fn inbound(&self, id: &str) -> Result<Vec<String>> {
        let sql = format!(
            "SELECT DISTINCT s.id FROM links l CROSS JOIN pages s USING(row) CROSS JOIN pages t ON {LEADS}
             WHERE (l.target = ?1 OR l.fallback = ?1) AND t.id = ?1 AND s.id != ?1 ORDER BY 1"
        );
        self.rows(&sql, [id], |row| row.get(0))
    }

    /// Every link from one concept to another.
    pub fn edges(&self) -> Result<Vec<(String, String)>> {
        let sql = format!(
            "SELECT DISTINCT s.id, t.id FROM pages s JOIN links l USING(row) JOIN pages t ON {LEADS}
             WHERE s.id != t.id ORDER BY 1, 2"
        );
        self.rows(&sql, [], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// The pages of any kind that may link to `id`.
    pub fn referrers(&self, id: &str) -> Result<Vec<RelPath>> {
        let sql = "SELECT DISTINCT file FROM links JOIN pages USING(row) WHERE target = ?1 OR fallback = ?1 ORDER BY 1";
        self.rows(sql, [id], |row| Ok(RelPath::of(&row.get::<_, String>(0)?)))
    }
}
