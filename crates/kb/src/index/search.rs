//! Ranked search, with snippets cut from the files themselves.

use std::cmp::Reverse;

use rusqlite::params;
use serde::Serialize;
use terret_model::text::one_line;
use terret_model::{RelPath, Result};

use super::Index;
use super::lookup::{SUMMARY, Summary, below};
use super::words::{Query, Words};
use crate::layout::{Layout, View};
use crate::page::Page;
use crate::{markdown, secrets};

/// The weights of the title, the labels, the description and the body.
const SCORE: &str = "-bm25(words, 10, 4, 3, 1)";
const RETIRED: [&str; 3] = ["deprecated", "superseded", "archived"];
const SNIPPET_CHARACTERS: usize = 200;
/// How far into a page a snippet is looked for.
const SNIPPET_REACH: usize = 256 * 1024;

#[derive(Serialize)]
pub struct Hits {
    pub hits: Vec<Hit>,
    /// Whether the hits have `all` words, all as `prefixes` of longer ones, or `any`.
    pub matched: &'static str,
}

#[derive(Serialize)]
pub struct Hit {
    pub id: String,
    pub title: String,
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    pub snippet: String,
}

impl Index {
    pub fn search(&self, layout: &Layout, text: &str, folder: &RelPath, limit: usize) -> Result<Hits> {
        let query = Query::parse(text);
        let (mut matched, mut found) = ("all", Vec::new());
        for (asked, expression) in query.expressions() {
            (matched, found) = (asked, self.ranked(&expression, folder, limit)?);
            if !found.is_empty() {
                break;
            }
        }
        let [from, to] = below(folder);
        let by_title = format!("SELECT {SUMMARY} FROM pages p WHERE title_words = ? AND +id >= ? AND +id < ? LIMIT 50");
        let mut named = self.rows(&by_title, [Words::of(text).ordered, from, to], Summary::of)?;
        named.sort_by_key(|concept| (is_retired(concept), found.iter().position(|hit| hit.id == concept.id).ok_or(())));
        found.retain(|hit| !named.iter().any(|concept| concept.id == hit.id));
        let hit = |concept: Summary| {
            let snippet = snippet(layout, &concept, &query);
            Hit { id: concept.id, title: concept.title, kind: concept.kind, status: concept.status, snippet }
        };
        Ok(Hits { hits: named.into_iter().chain(found).take(limit).map(hit).collect(), matched })
    }

    fn ranked(&self, expression: &str, folder: &RelPath, limit: usize) -> Result<Vec<Summary>> {
        // Only the best rows are joined: a common word matches most of the base.
        let scope =
            if folder.is_root() { "?2 < ?3" } else { "+rowid IN (SELECT row FROM pages WHERE id >= ?2 AND id < ?3)" };
        let sql = format!(
            "SELECT {SUMMARY}, score FROM (
                SELECT rowid AS row, {SCORE} AS score FROM words WHERE words MATCH ?1 AND {scope}
                ORDER BY score DESC LIMIT ?4
             ) CROSS JOIN pages p USING(row)"
        );
        let [from, to] = below(folder);
        let parameters = params![expression, from, to, (2 * limit + 10) as i64];
        let mut scored = self.rows(&sql, parameters, |row| Ok((Summary::of(row)?, row.get::<_, f64>(6)?)))?;
        scored.iter_mut().filter(|(concept, _)| is_retired(concept)).for_each(|(_, score)| *score /= 2.0);
        scored.sort_by(|a, b| b.1.total_cmp(&a.1).then_with(|| a.0.id.cmp(&b.0.id)));
        Ok(scored.into_iter().map(|(concept, _)| concept).collect())
    }
}

fn is_retired(concept: &Summary) -> bool {
    concept.status.as_deref().is_some_and(|status| RETIRED.contains(&status))
}

/// The description, or the line of the body that has more of the query's words.
fn snippet(layout: &Layout, concept: &Summary, query: &Query) -> String {
    let stems: Vec<String> = query.words().map(|word| format!(" {}", stem(word))).collect();
    let score = |text: &str| {
        let words = format!(" {}", Words::all(text));
        stems.iter().filter(|stem| words.contains(*stem)).count()
    };
    let mut best = (score(&concept.description), concept.description.clone());
    if best.0 < stems.len() {
        let text = View::new(layout).text(&concept.file).ok().flatten().unwrap_or_default();
        let text = secrets::redact(&text);
        let body = Page::body_of(&text);
        for line in body[..body.floor_char_boundary(SNIPPET_REACH)].lines().filter(|line| !line.trim().is_empty()) {
            let found = score(line);
            if found > best.0 || best.1.is_empty() {
                best = (found, markdown::plain(line.trim()));
            }
            if found == stems.len() {
                break;
            }
        }
    }
    window(&best.1, score)
}

/// Enough of a word to find its other forms.
fn stem(word: &str) -> &str {
    let shorter = ["ing", "ies", "ed", "es", "s", "y", "e"].iter().find_map(|ending| word.strip_suffix(ending));
    shorter.filter(|stem| stem.len() >= 3).unwrap_or(word)
}

/// The part of a long line with the best score.
fn window(line: &str, score: impl Fn(&str) -> usize) -> String {
    let characters: Vec<char> = line.chars().collect();
    if characters.len() <= SNIPPET_CHARACTERS {
        return one_line(line, SNIPPET_CHARACTERS);
    }
    let from = |start: usize, length: usize| characters[start..].iter().take(length).collect::<String>();
    let starts = (0..characters.len()).step_by(SNIPPET_CHARACTERS / 2);
    let start = starts.min_by_key(|start| Reverse(score(&from(*start, SNIPPET_CHARACTERS - 20)))).unwrap_or_default();
    let word_start = (start.saturating_sub(20)..start).rev().find(|at| characters[*at] == ' ').unwrap_or(start);
    let cut = if start > 0 { "…" } else { "" };
    format!("{cut}{}", one_line(&from(word_start, 2 * SNIPPET_CHARACTERS), SNIPPET_CHARACTERS))
}
