//! Makes a folder a base. What is there already stays as it is.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use serde_json::Value;
use terret_model::{Code, Diagnostic, RelPath, Result};

use crate::git::{Message, Repo};
use crate::layout::{INDEX, LOG, Layout, View};
use crate::page::Page;
use crate::{links, settings};

const OKF_VERSION: &str = "0.3";
const SETTINGS: &str = r#"version = 1

# Checkouts of these repositories get this base without being bound to it.
# repos = ["example.com/team/api"]

# What a folder, with its subfolders, requires of its concepts.
# [folders.decisions]
# types = ["Decision"]
# required = ["title", "description"]
"#;
/// Obsidian keeps each person's window layout in the vault.
const IGNORED: &str = ".obsidian/\n.trash/\n.DS_Store\n";

/// The files that were made.
pub fn init(folder: &Path, title: Option<&str>, description: Option<&str>) -> Result<Vec<RelPath>> {
    std::fs::create_dir_all(folder).map_err(|error| Diagnostic::io("create", folder.display(), &error))?;
    let layout = Layout::open(folder)?;
    let (repo, is_new) = match Repo::find(&layout.root) {
        Err(failure) if failure.0.iter().all(|reason| reason.code == Code::NoRepository) => {
            (Repo::create(&layout.root)?, true)
        }
        found => (found?, false),
    };
    let lock = repo.lock(&layout)?;
    lock.ready()?;
    let title = title.map_or_else(|| crate::name_of(&layout.root), str::to_owned);
    let line = |key: &str, value: &str| format!("{key}: {}\n", terret_edit::yaml_inline(&Value::from(value)));
    let described = description.map(|description| line("description", description)).unwrap_or_default();
    let index = format!("---\n{}{}{described}---\n", line("okf_version", OKF_VERSION), line("title", &title));
    let wanted = [
        (layout.bundle().join(INDEX), index.as_str()),
        (layout.bundle().join(LOG), "# Log\n"),
        (RelPath::of(settings::FILE), SETTINGS),
        (RelPath::of(".gitignore"), IGNORED),
    ];
    let mut view = View::new(&layout);
    wanted.iter().filter(|(file, _)| !layout.exists(file)).for_each(|(file, text)| view.put(file, (*text).to_owned()));
    let pages = if is_new { pages_and_assets(&layout, repo.untracked()?) } else { Vec::new() };
    if !pages.is_empty() {
        lock.commit_files(&pages, &Message { text: "Record the existing pages".into(), author: None })?;
    }
    if !view.staged.is_empty() {
        lock.commit(&view, &BTreeMap::new(), &Message { text: "Start the knowledge base".into(), author: None })?;
    }
    Ok(view.staged.into_keys().collect())
}

/// The pages among `files`, and those that they link to. Anything else in the folder may not be meant for the team.
fn pages_and_assets(layout: &Layout, mut files: Vec<RelPath>) -> Vec<RelPath> {
    let (view, mut linked) = (View::new(layout), HashSet::new());
    for file in files.iter().filter(|file| layout.id(file).is_some()) {
        let text = view.text(file).ok().flatten().unwrap_or_default();
        let links = links::of(layout, &Page::parse(file, &text));
        linked.extend(links.iter().filter_map(|link| link.resolve(|target| layout.exists(target)).cloned()));
    }
    files.retain(|file| layout.id(file).is_some() || (linked.contains(file) && layout.in_bundle(file).is_some()));
    files
}
