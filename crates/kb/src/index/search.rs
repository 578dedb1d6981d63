//! Search: every page that has a word of the query, the best first.

use std::collections::HashSet;

use serde::Serialize;
use terret_model::{RelPath, Result};

use super::database::{Index, failed};
use super::lookup::{SUMMARY, Summary, below};
use super::query::{Query, Role};
use super::ranking::{Candidate, Places, Ranking};
use super::snippet::Snippets;
use super::words;

const RETIRED: [&str; 3] = ["deprecated", "superseded", "archived"];
/// How many pages are scored a second time. No search gives more.
const RESCORED: usize = 50;

#[derive(Serialize)]
pub struct Hits {
    pub hits: Vec<Hit>,
    pub matched: Matched,
}

/// What the best hit has of the query's words.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Matched {
    All,
    /// All, some as the start of longer ones.
    Prefixes,
    Any,
}

#[derive(Serialize)]
pub struct Hit {
    pub id: String,
    title: String,
    #[serde(rename = "type")]
    kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<String>,
    /// The heading above the snippet, which `concept_read` takes.
    #[serde(skip_serializing_if = "Option::is_none")]
    section: Option<String>,
    snippet: String,
    score: f64,
}

struct Scored {
    page: Summary,
    /// From 0 to 1, and 1 more each for every word, for the phrases in quotation marks, and for the query as its title.
    score: f64,
    has_all_words: bool,
}

impl Index {
    pub fn search(&self, text: &str, folder: &RelPath, limit: usize) -> Result<Hits> {
        // Another process may store a page between two of the questions below.
        let _snapshot = self.db.unchecked_transaction().map_err(failed)?;
        let totals = self.totals()?;
        let query = Query::parse(self, text, &totals.languages)?;
        let mut ranking = self.rank(&query, &totals)?;
        if !folder.is_root() {
            let within = self.row_set("id >= ? AND id < ?", below(folder))?;
            ranking.candidates.retain(|candidate| within.contains(&candidate.row));
        }
        let titled = self.row_set("title_words = ?", [words::key(text)])?;
        let mut scored = self.best(&query, &mut ranking, &titled)?;
        scored.sort_by(|a, b| b.score.total_cmp(&a.score).then_with(|| a.page.id.cmp(&b.page.id)));
        let matched = match scored.first() {
            Some(best) if !best.has_all_words => Matched::Any,
            _ if query.terms.iter().any(|term| term.is_completed && term.role == Role::Word) => Matched::Prefixes,
            _ => Matched::All,
        };
        let snippets = Snippets::new(&self.layout, &query, &ranking.weights);
        let hit = |Scored { page, score, .. }| {
            let snippet = snippets.of(&page);
            let Summary { id, title, kind, status, .. } = page;
            Hit {
                id,
                title,
                kind,
                status,
                section: snippet.section,
                snippet: snippet.text,
                score: (score * 1e4).round() / 1e4,
            }
        };
        Ok(Hits { hits: scored.into_iter().take(limit).map(hit).collect(), matched })
    }

    fn row_set(&self, condition: &str, parameters: impl rusqlite::Params) -> Result<HashSet<u32>> {
        let rows = self.rows(&format!("SELECT row FROM pages WHERE {condition}"), parameters, |row| row.get(0))?;
        Ok(rows.into_iter().collect())
    }

    /// The best candidates with their final scores. One that may have the phrases is looked at wherever it stands.
    fn best(&self, query: &Query, ranking: &mut Ranking, titled: &HashSet<u32>) -> Result<Vec<Scored>> {
        let words = query.terms.iter().filter(|term| term.role == Role::Word).count();
        let quoted: HashSet<_> = query.phrases.iter().flat_map(|phrase| &query.order[phrase.clone()]).collect();
        let is_titled = |it: &Candidate| !titled.is_empty() && titled.contains(&it.row);
        let bonus = |it: &Candidate| f64::from(u8::from(it.words == words) + u8::from(is_titled(it)));
        ranking.candidates.iter_mut().for_each(|it| it.score += bonus(it));
        ranking.candidates.sort_unstable_by(|a, b| b.score.total_cmp(&a.score).then(a.row.cmp(&b.row)));

        let (terms_by_form, mut scored, mut with_phrases) = (query.terms_by_form(), Vec::new(), 0);
        for (rank, candidate) in ranking.candidates.iter().enumerate() {
            let may_have_phrases = !quoted.is_empty() && candidate.quoted_words == quoted.len();
            if rank >= RESCORED && (!may_have_phrases || with_phrases >= RESCORED) {
                continue;
            }
            let sql = format!("SELECT {SUMMARY}, words FROM pages p JOIN texts USING(row) WHERE row = ?");
            let read = |row: &rusqlite::Row| {
                Ok((Summary::of(row)?, Places::of(row.get_ref(6)?.as_str()?, query, &terms_by_form)))
            };
            let Some((page, places)) = self.rows(&sql, [candidate.row], read)?.pop() else { continue };
            let has_phrases =
                may_have_phrases && query.phrases.iter().all(|it| places.has_phrase(&query.order[it.clone()]));
            with_phrases += usize::from(has_phrases);
            let is_retired = page.status.as_deref().is_some_and(|status| RETIRED.contains(&status));
            let share = places.rescore(candidate.score - bonus(candidate), query, &ranking.weights);
            let score = share * if is_retired { 0.5 } else { 1.0 } + bonus(candidate) + f64::from(has_phrases);
            scored.push(Scored { page, score, has_all_words: candidate.words == words });
        }
        Ok(scored)
    }
}
