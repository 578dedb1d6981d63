//! Which file a link leads to.

use terret_model::RelPath;
use unicode_normalization::UnicodeNormalization;

use super::link::{Reference, Syntax};
use crate::layout::{INDEX, Layout};

/// The pages that a link to their folder opens.
const FOLDER_PAGES: [&str; 2] = [INDEX, "README.md"];

/// The files among which links are resolved: those on disk, those of a write, or those that the index knows.
pub trait Files {
    fn layout(&self) -> &Layout;
    fn is_file(&self, path: &RelPath) -> bool;
    fn is_folder(&self, path: &RelPath) -> bool;
    /// Those whose name has this [`name_key`].
    fn named(&self, key: &str) -> Vec<RelPath>;
}

pub struct Target {
    pub file: RelPath,
    /// False if not every reader finds it: one of several namesakes, or a path that starts from another folder.
    pub is_certain: bool,
}

/// What is the same in a file's name and in every link that may mean it.
pub fn name_key(name: &str) -> String {
    let name = folded(name);
    [".md", ".html"].iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(&name).to_owned()
}

fn folded(text: &str) -> String {
    text.nfc().collect::<String>().to_lowercase()
}

/// The keys of the links that may lead to `file`.
pub fn keys_of(file: &RelPath) -> Vec<String> {
    let folder = FOLDER_PAGES.contains(&file.name()).then(|| name_key(file.folder().name()));
    [name_key(file.name())].into_iter().chain(folder).collect()
}

impl Reference {
    /// The path as it is spelled, from the page `from` or from the root; `None` if it leaves the base.
    pub fn literal(&self, layout: &Layout, from: &RelPath) -> Option<RelPath> {
        let is_relative = match self.syntax {
            Syntax::Wiki => self.path.starts_with("./") || self.path.starts_with("../"),
            Syntax::Markdown | Syntax::Field => !self.path.starts_with('/'),
        };
        if is_relative { from.folder().follow(&self.path) } else { self.rooted(layout) }
    }

    fn rooted(&self, layout: &Layout) -> Option<RelPath> {
        RelPath::root().follow(self.path.trim_start_matches('/')).map(|path| layout.place(&path))
    }

    pub fn key(&self, layout: &Layout, from: &RelPath) -> Option<String> {
        Some(name_key(self.literal(layout, from)?.name()))
    }
}

/// Where `reference` leads from the page `from`.
pub fn resolve(files: &impl Files, from: &RelPath, reference: &Reference) -> Option<Target> {
    let layout = files.layout();
    let literal = reference.literal(layout, from)?;
    let certain = |file| Target { file, is_certain: true };
    let uncertain = |file| Target { file, is_certain: false };
    match reference.syntax {
        Syntax::Markdown => as_path(files, &literal).map(certain).or_else(|| {
            let is_name = layout.is_vault && !reference.path.starts_with(['.', '/']);
            is_name.then(|| by_name(files, from, &reference.path)).flatten().map(|target| uncertain(target.file))
        }),
        Syntax::Field => {
            exactly(files, &literal).map(certain).or_else(|| exactly(files, &reference.rooted(layout)?).map(uncertain))
        }
        Syntax::Wiki => {
            let page = exactly(files, &RelPath::of(&format!("{literal}.md")));
            let found = page.or_else(|| files.is_file(&literal).then_some(literal));
            found.map(certain).or_else(|| by_name(files, from, &reference.path))
        }
    }
}

fn exactly(files: &impl Files, path: &RelPath) -> Option<RelPath> {
    if files.is_file(path) || files.is_folder(path) {
        return Some(path.clone());
    }
    let stem = path.as_str().strip_suffix(".md").filter(|_| files.layout().conventions.pages_become_folders)?;
    Some(RelPath::of(stem).join(INDEX)).filter(|file| files.is_file(file))
}

/// Site generators and wikis let a link name a page's folder, leave out `.md` or put `.html` for it.
fn as_path(files: &impl Files, path: &RelPath) -> Option<RelPath> {
    let page = RelPath::of(&format!("{}.md", path.as_str().strip_suffix(".html").unwrap_or(path.as_str())));
    let mut candidates = [path.clone()].into_iter().chain(FOLDER_PAGES.map(|name| path.join(name))).chain([page]);
    candidates.find(|file| files.is_file(file)).or_else(|| exactly(files, path))
}

/// As Obsidian does: any file whose path ends so, in any case. Of several, the one at the root comes first, then those
/// in or below the page's own folder, then the shortest path.
fn by_name(files: &impl Files, from: &RelPath, path: &str) -> Option<Target> {
    let wanted = folded(path);
    let wanted = wanted.strip_suffix(".md").unwrap_or(&wanted);
    // What comes before `wanted` in a file's path.
    let lead = |file: &RelPath| {
        let path = folded(file.as_str());
        let lead = path.strip_suffix(".md").unwrap_or(&path).strip_suffix(wanted)?;
        (lead.is_empty() || lead.ends_with('/')).then_some(lead.len())
    };
    let mut found = files.named(&name_key(path.rsplit('/').next()?));
    found.retain(|file| lead(file).is_some());
    let is_certain = found.len() == 1;
    let order = |file: &RelPath| (lead(file) != Some(0), !file.is_within(from.folder()), lead(file), file.clone());
    found.into_iter().min_by_key(order).map(|file| Target { file, is_certain })
}
