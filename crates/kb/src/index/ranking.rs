//! Scores pages: all by BM25, and the best of them again by how close together they have the query's words.

use std::collections::HashMap;

use terret_model::Result;

use super::database::Index;
use super::language::Language;
use super::query::{Query, Role, Term};
use super::record::BREAK;

/// BM25's usual constants: how soon repeating a word stops counting, and how much a page's length counts.
const SATURATION: f64 = 1.2;
const LENGTH_EFFECT: f64 = 0.75;
const PART_WEIGHT: f64 = 0.5;
/// The shares of a score, besides BM25's, for the best passage and for neighbours that are neighbours in the query too.
const PASSAGE_SHARE: f64 = 0.12;
const PAIR_SHARE: f64 = 0.08;
/// The length of a long sentence.
const PASSAGE_WORDS: usize = 30;

/// What BM25 needs to know of the whole base.
pub struct Totals {
    /// The commonest first.
    pub languages: Vec<Language>,
    pages: f64,
    mean_length: f64,
    rows: usize,
}

/// A page that has a word of the query.
#[derive(Clone, Copy, Default)]
pub struct Candidate {
    pub row: u32,
    /// From 0 to 1: the share of what a page that had every word without end would score. That makes the scores of
    /// two bases comparable.
    pub score: f64,
    /// How many of the query's telling words it has.
    pub words: usize,
    /// How many of those in quotation marks.
    pub quoted_words: usize,
}

pub struct Ranking {
    pub candidates: Vec<Candidate>,
    /// For each term, its share of the query; a rare word has a large one.
    pub weights: Vec<f64>,
}

impl Index {
    pub(super) fn totals(&self) -> Result<Totals> {
        let sql = "SELECT language, pages, length FROM languages WHERE pages > 0 ORDER BY pages DESC, language";
        let found =
            self.rows(sql, [], |row| Ok((row.get::<_, String>(0)?, row.get::<_, f64>(1)?, row.get::<_, f64>(2)?)))?;
        let pages: f64 = found.iter().map(|(_, pages, _)| pages).sum();
        let last_row = self.rows("SELECT coalesce(max(row), 0) FROM pages", [], |row| row.get::<_, u32>(0))?.pop();
        Ok(Totals {
            languages: found.iter().filter_map(|(code, ..)| Language::named(code)).collect(),
            mean_length: found.iter().map(|(.., length)| length).sum::<f64>() / pages.max(1.0),
            rows: last_row.unwrap_or_default() as usize + 1,
            pages,
        })
    }

    pub(super) fn rank(&self, query: &Query, totals: &Totals) -> Result<Ranking> {
        let (mut candidates, mut weights) = (vec![Candidate::default(); totals.rows], vec![0.0; query.terms.len()]);
        for (place, term) in query.terms.iter().enumerate().filter(|(_, term)| term.role != Role::StopWord) {
            let found = self.occurrences(term, totals)?;
            let pages: f64 = found.iter().map(|it| it.likeness).sum();
            let rarity = (1.0 + (totals.pages - pages + 0.5).max(0.5) / (pages + 0.5)).ln();
            weights[place] = rarity * term.count as f64 * if term.role == Role::Part { PART_WEIGHT } else { 1.0 };
            let is_quoted = query.phrases.iter().any(|phrase| query.order[phrase.clone()].contains(&place));
            for (row, it) in found.iter().enumerate().filter(|(_, it)| it.count > 0.0) {
                let (candidate, has_word) = (&mut candidates[row], term.role == Role::Word && it.likeness >= 1.0);
                candidate.row = row as u32;
                candidate.score += weights[place] * it.count / (it.count + SATURATION * it.length_factor);
                candidate.words += usize::from(has_word);
                candidate.quoted_words += usize::from(has_word && is_quoted);
            }
        }
        let total: f64 = weights.iter().sum();
        candidates.retain(|candidate| candidate.score > 0.0);
        candidates.iter_mut().for_each(|candidate| candidate.score /= total);
        weights.iter_mut().for_each(|weight| *weight /= total);
        Ok(Ranking { candidates, weights })
    }

    /// By row.
    fn occurrences(&self, term: &Term, totals: &Totals) -> Result<Vec<Occurrences>> {
        let mut found = vec![Occurrences::default(); totals.rows];
        for (form, likeness) in &term.forms {
            self.each_posting(form, |posting| {
                let Some(page) = found.get_mut(posting.row as usize) else { return };
                page.count += f64::from(posting.count) * likeness;
                page.likeness = page.likeness.max(*likeness);
                page.length_factor =
                    1.0 - LENGTH_EFFECT + LENGTH_EFFECT * f64::from(posting.length) / totals.mean_length;
            })?;
        }
        Ok(found)
    }
}

/// Those of one term in one page.
#[derive(Clone, Copy, Default)]
struct Occurrences {
    count: f64,
    /// That of the form that is most like the term.
    likeness: f64,
    length_factor: f64,
}

/// Where a page has the terms of a query: for each term, the places of its words, in order.
pub struct Places(Vec<Vec<usize>>);

impl Places {
    /// `words` is the page's entry in `texts`.
    pub fn of(words: &str, query: &Query, terms_by_form: &HashMap<&str, Vec<usize>>) -> Self {
        let (mut places, mut at) = (vec![Vec::new(); query.terms.len()], 0);
        for word in words.split_terminator(' ') {
            terms_by_form.get(word).into_iter().flatten().for_each(|term| places[*term].push(at));
            at += if word == BREAK { PASSAGE_WORDS } else { 1 };
        }
        Self(places)
    }

    pub fn has_phrase(&self, terms: &[usize]) -> bool {
        let follows =
            |start: &usize| terms.iter().zip(*start..).all(|(term, at)| self.0[*term].binary_search(&at).is_ok());
        terms.first().is_some_and(|first| self.0[*first].iter().any(follows))
    }

    /// `score`, which is BM25's, with the shares for closeness.
    pub fn rescore(&self, score: f64, query: &Query, weights: &[f64]) -> f64 {
        (1.0 - PASSAGE_SHARE - PAIR_SHARE) * score
            + PASSAGE_SHARE * self.best_passage(weights)
            + PAIR_SHARE * self.pairs(query, weights)
    }

    /// The greatest share of the query that one passage has.
    fn best_passage(&self, weights: &[f64]) -> f64 {
        let telling = self.0.iter().enumerate().filter(|(term, _)| weights[*term] > 0.0);
        let mut found: Vec<(usize, usize)> =
            telling.flat_map(|(term, places)| places.iter().map(move |at| (*at, term))).collect();
        found.sort_unstable();
        let (mut counts, mut first, mut share, mut best) = (vec![0; weights.len()], 0, 0.0, 0.0);
        for &(at, term) in &found {
            counts[term] += 1;
            share += if counts[term] == 1 { weights[term] } else { 0.0 };
            while found[first].0 + PASSAGE_WORDS <= at {
                let gone = found[first].1;
                counts[gone] -= 1;
                share -= if counts[gone] == 0 { weights[gone] } else { 0.0 };
                first += 1;
            }
            best = f64::max(best, share);
        }
        best
    }

    /// The share of the query's neighbouring words that are neighbours in the page. Two telling words count for more
    /// than one with a stop word.
    fn pairs(&self, query: &Query, weights: &[f64]) -> f64 {
        let (mut found, mut total) = (0.0, 0.0);
        for pair in query.order.windows(2) {
            let (left, right) = (weights[pair[0]], weights[pair[1]]);
            let weight = left.min(right) + left.max(right) / 4.0;
            total += weight;
            found += if self.has_phrase(pair) { weight } else { 0.0 };
        }
        if total > 0.0 { found / total } else { 0.0 }
    }
}
