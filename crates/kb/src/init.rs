//! Makes a folder a base. Its pages stay as they are.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use serde_json::Value;
use terret_edit::Document;
use terret_model::{Code, Diagnostic, Format, Place, RelPath, Result};

use crate::git::{Message, Repo};
use crate::layout::{INDEX, LOG, Layout, SETTINGS};
use crate::links;
use crate::page::Page;
use crate::settings::OKF_VERSION;
use crate::view::View;

const FIRST_SETTINGS: &str = r#"version = 1

# Checkouts of these repositories get this base without being bound to it.
# repos = ["example.com/team/api"]

# Agents' writes go to a branch, for a pull request.
# review = true

# What a folder, with its subfolders, requires of its concepts.
# [folders.decisions]
# types = ["Decision"]
# required = ["title", "description"]
"#;
/// Obsidian keeps each person's window layout in the vault.
const IGNORED: &str = ".obsidian/\n.trash/\n.DS_Store\n";

/// The files that were made or changed.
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
    let view = first_files(&layout, title, description)?;
    let pages = if is_new { pages_and_assets(&layout, repo.untracked()?) } else { Vec::new() };
    if !pages.is_empty() {
        lock.commit_files(&pages, &Message { text: "Record the existing pages".into(), author: None })?;
    }
    if !view.staged.is_empty() {
        lock.commit(&view, &BTreeMap::new(), &Message { text: "Start the knowledge base".into(), author: None })?;
    }
    Ok(view.staged.into_keys().collect())
}

/// The title and the description go into a new index. One that is there is the team's page, so then the settings get them.
fn first_files<'a>(layout: &'a Layout, title: Option<&str>, description: Option<&str>) -> Result<View<'a>> {
    let (mut view, mut keys) = (View::new(layout), Vec::new());
    // Where case does not count, `Index.md` is the same file.
    let is_missing = |file: &RelPath| {
        let mut entries = std::fs::read_dir(layout.root.join(file.folder().as_str())).into_iter().flatten().flatten();
        !entries.any(|entry| entry.file_name().eq_ignore_ascii_case(file.name()))
    };
    let about = |title: Option<&str>| {
        [("title", title), ("description", description)]
            .map(|(key, value)| value.map(|value| (key, Value::from(value))))
    };
    let index = layout.bundle().join(INDEX);
    if is_missing(&index) {
        let fields =
            [Some(("okf_version", OKF_VERSION.into()))].into_iter().chain(about(title.or(Some(&layout.name()))));
        let lines: String =
            fields.flatten().map(|(key, value)| format!("{key}: {}\n", terret_edit::yaml_inline(&value))).collect();
        view.put(&index, format!("---\n{lines}---\n"));
    } else {
        keys.extend(about(title).into_iter().flatten());
    }
    for (file, text) in [(layout.bundle().join(LOG), "# Log\n"), (RelPath::of(".gitignore"), IGNORED)] {
        if is_missing(&file) {
            view.put(&file, text.to_owned());
        }
    }

    let file = RelPath::of(SETTINGS);
    let old = view.text(&file)?;
    keys.extend((layout.is_vault && old.is_none()).then_some(("obsidian", true.into())));
    let mut settings = Document::open(&file, Format::Toml, old.as_deref().unwrap_or(FIRST_SETTINGS))?;
    for (key, value) in keys {
        settings.set(&[key.to_owned()], &value, Place::Last)?;
    }
    if old.as_deref() != Some(settings.text()) {
        view.put(&file, settings.text().to_owned());
    }
    Ok(view)
}

/// The pages among `files`, and those that they link to. Anything else in the folder may not be meant for the team.
fn pages_and_assets(layout: &Layout, mut files: Vec<RelPath>) -> Vec<RelPath> {
    let (view, mut linked) = (View::new(layout), HashSet::new());
    for file in files.iter().filter(|file| layout.id(file).is_some()) {
        let text = view.text(file).ok().flatten().unwrap_or_default();
        let links = links::of(&Page::parse(file, &text));
        linked.extend(
            links.iter().filter_map(|link| links::resolve(&view, file, &link.reference)).map(|target| target.file),
        );
    }
    files.retain(|file| layout.id(file).is_some() || (linked.contains(file) && layout.in_bundle(file).is_some()));
    files
}
