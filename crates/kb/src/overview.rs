//! What a base covers.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use terret_model::{RelPath, Result};

use crate::artifacts;
use crate::index::Index;
use crate::layout::Layout;
use crate::settings::{About, Settings};

const GROUPS_SHOWN: usize = 60;

pub fn overview(layout: &Layout, index: &Index) -> Result<Value> {
    let pages = index.pages(&RelPath::root())?;
    let (mut folders, mut types) = (BTreeMap::new(), BTreeMap::new());
    for page in &pages {
        *folders.entry(RelPath::of(&page.id).folder().to_string()).or_insert(0) += 1;
        *types.entry(page.kind.clone()).or_insert(0) += 1;
    }
    types.remove("");
    let mut answer = json!(About::load(layout));
    (answer["concepts"], answer["folders"], answer["types"]) = (pages.len().into(), largest(folders), largest(types));
    answer["contracts"] = json!(Settings::load(layout)?.folders);
    answer["artifacts"] = artifacts::list(layout).len().into();
    Ok(answer)
}

fn largest(counts: BTreeMap<String, usize>) -> Value {
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    counts.into_iter().take(GROUPS_SHOWN).collect()
}
