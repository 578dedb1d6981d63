//! The link graph: a concept's neighbours, the path between two, and what surrounds a topic.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use serde::Deserialize;
use serde_json::{Value, json};
use terret_model::{RelPath, Result};

use crate::arguments::{bounded, invalid};
use crate::index::Index;
use crate::paths::not_found;

const PATH_HOPS: usize = 12;
/// The search hits from which a topic's surroundings are explored.
const SEEDS: usize = 5;
/// The share of its weight that a concept keeps; the rest flows along its links.
const KEPT: f64 = 0.3;
/// Weight too small to change the order.
const NEGLIGIBLE: f64 = 1e-3;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Graph {
    id: Option<String>,
    to: Option<String>,
    query: Option<String>,
    direction: Option<Direction>,
    depth: Option<usize>,
    limit: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, serde::Serialize)]
#[serde(rename_all = "lowercase")]
enum Direction {
    Out,
    In,
    Both,
}

/// A concept reached by a walk, with the position of the step before it.
struct Step {
    id: String,
    from: usize,
    distance: usize,
    direction: Direction,
}

pub fn graph(index: &Index, graph: &Graph) -> Result<Value> {
    let (direction, limit) = (graph.direction.unwrap_or(Direction::Both), bounded(graph.limit, 30, 200));
    let known = |id: &str| {
        Ok::<_, terret_model::Failure>(index.page(id.trim_end_matches(".md"))?.ok_or_else(|| not_found(id))?.id)
    };
    let shown = |step: &Step| -> Result<Value> {
        let mut node = json!(index.page(&step.id)?);
        if step.distance > 0 {
            (node["distance"], node["direction"]) = (step.distance.into(), json!(step.direction));
        }
        Ok(node)
    };
    match (&graph.id, &graph.to, &graph.query) {
        (Some(id), None, None) => {
            let steps =
                walk(index, known(id)?, direction, bounded(graph.depth, 1, 6), |steps| steps.len() > limit + 1)?;
            let neighbours = steps.iter().skip(1).take(limit).map(shown).collect::<Result<Vec<_>>>()?;
            Ok(json!({"neighbours": neighbours, "truncated": steps.len() > limit + 1}))
        }
        (Some(id), Some(to), None) => {
            let to = known(to)?;
            let arrived = |steps: &[Step]| steps.last().is_some_and(|last| last.id == to);
            let steps = walk(index, known(id)?, direction, bounded(graph.depth, PATH_HOPS, PATH_HOPS), arrived)?;
            let end = steps.last().filter(|_| arrived(&steps));
            let back: Vec<_> =
                std::iter::successors(end, |step| steps.get(step.from).filter(|_| step.distance > 0)).collect();
            Ok(json!({"path": back.into_iter().rev().map(shown).collect::<Result<Vec<_>>>()?}))
        }
        (None, None, Some(query)) => context(index, query, direction, bounded(graph.limit, 10, 200)),
        _ => Err(invalid("give `id` for neighbours, `id` and `to` for a path, or `query` for context")),
    }
}

fn neighbours(index: &Index, id: &str, direction: Direction) -> Result<BTreeMap<String, Direction>> {
    let mut found = BTreeMap::new();
    let Some(page) = index.page(id)? else { return Ok(found) };
    if direction != Direction::In {
        found.extend(index.outbound(&page)?.into_iter().map(|id| (id, Direction::Out)));
    }
    for id in if direction == Direction::Out { BTreeSet::new() } else { index.inbound(&page)? } {
        found.entry(id).and_modify(|known| *known = Direction::Both).or_insert(Direction::In);
    }
    Ok(found)
}

/// Breadth first, until `done`.
fn walk(
    index: &Index,
    start: String,
    direction: Direction,
    depth: usize,
    done: impl Fn(&[Step]) -> bool,
) -> Result<Vec<Step>> {
    let mut seen = std::collections::HashSet::from([start.clone()]);
    let (mut steps, mut from) = (vec![Step { id: start, from: 0, distance: 0, direction }], 0);
    while let Some(step) = steps.get(from).filter(|step| step.distance < depth && !done(&steps)) {
        let distance = step.distance + 1;
        for (id, direction) in neighbours(index, &step.id, direction)? {
            if !done(&steps) && seen.insert(id.clone()) {
                steps.push(Step { id, from, distance, direction });
            }
        }
        from += 1;
    }
    Ok(steps)
}

/// Personalised PageRank from the best hits, by pushing weight outwards: its cost does not grow with the base.
fn context(index: &Index, query: &str, direction: Direction, limit: usize) -> Result<Value> {
    let hits = index.search(query, &RelPath::root(), SEEDS)?.hits;
    let mut pending: VecDeque<_> =
        hits.iter().zip(1..).map(|(hit, rank)| (hit.id.clone(), 1.0 / f64::from(rank))).collect();
    let (mut scores, mut links) = (BTreeMap::<String, f64>::new(), HashMap::new());
    while let Some((id, weight)) = pending.pop_front() {
        *scores.entry(id.clone()).or_default() += KEPT * weight;
        if weight > NEGLIGIBLE && !links.contains_key(&id) {
            links.insert(id.clone(), neighbours(index, &id, direction)?);
        }
        if let Some(next) = links.get(&id).filter(|_| weight > NEGLIGIBLE) {
            pending.extend(next.keys().map(|id| (id.clone(), (1.0 - KEPT) * weight / next.len() as f64)));
        }
    }
    let mut ranked: Vec<_> = scores.into_iter().collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    let concepts = ranked.iter().take(limit).map(|(id, _)| index.page(id)).collect::<Result<Vec<_>>>()?;
    Ok(json!({"context": concepts}))
}
