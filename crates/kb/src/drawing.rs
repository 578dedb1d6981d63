//! The links of a base as one HTML page that loads nothing.

use serde_json::json;
use terret_model::{RelPath, Result};

use crate::base::Base;
use crate::index::{Index, Summary};
use crate::settings::About;

pub struct Drawing {
    pub html: String,
    pub concepts: usize,
    pub links: usize,
}

impl Drawing {
    pub fn of(base: &Base) -> Result<Self> {
        let title = About::load(&base.layout).title.unwrap_or_else(|| base.layout.name());
        base.indexed(|index| {
            let pages = index.pages(&RelPath::root())?;
            let links = links(index, &pages)?;
            // No `<` may reach the script element that holds the data.
            let data = json!({"title": title, "concepts": pages, "links": links}).to_string().replace('<', "\\u003c");
            let html = include_str!("graph.html").replacen("{{data}}", &data, 1);
            Ok(Self { html, concepts: pages.len(), links: links.len() })
        })
    }

    /// Whether writing one to `file` loses nothing: it is new, empty or an earlier drawing.
    pub fn may_replace(file: &std::path::Path) -> bool {
        let is_spare = |text: String| text.is_empty() || text.contains("<title>Knowledge base</title>");
        !file.is_file() || std::fs::read_to_string(file).is_ok_and(is_spare)
    }
}

/// Each as two places in `pages`, which is sorted by id.
fn links(index: &Index, pages: &[Summary]) -> Result<Vec<[usize; 2]>> {
    let mut links = Vec::new();
    for (from, page) in pages.iter().enumerate() {
        let place = |id: String| pages.binary_search_by(|page| page.id.cmp(&id)).ok();
        links.extend(index.outbound(page)?.into_iter().filter_map(place).map(|to| [from, to]));
    }
    Ok(links)
}
