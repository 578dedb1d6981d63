//! Hiding files from git: ignore patterns, and a project's section of `info/exclude`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use terret_edit::block;
use terret_model::{BlockStyle, RelPath, Result};

const SECTION: &str = "# personal files of ";

/// The ignore pattern that matches this path alone. No pattern can hold a line break, so `?` stands for one.
pub(crate) fn pattern(path: &RelPath) -> String {
    let mut pattern = String::from("/");
    for c in path.as_str().chars() {
        match c {
            '\n' | '\r' => pattern.push('?'),
            '\\' | '*' | '?' | '[' | ']' | ' ' => pattern.extend(['\\', c]),
            _ => pattern.push(c),
        }
    }
    pattern + "\n"
}

/// A repository's `info/exclude`. All its worktrees and all projects in them share the file, each with a section.
pub(crate) struct Exclude {
    pub file: PathBuf,
    /// The project's folder in the worktree.
    prefix: RelPath,
    /// Names the project without its absolute path, so that a moved checkout finds its section.
    section: String,
}

impl Exclude {
    /// `None` outside a repository.
    pub fn find(root: &Path) -> Option<Self> {
        let top = terret_tree::git::worktree(root)?;
        let pointed = |file: PathBuf, label: &str| {
            Some(fs::read_to_string(file).ok()?.strip_prefix(label)?.trim_end_matches(['\n', '\r']).to_owned())
        };
        let own = top.join(pointed(top.join(".git"), "gitdir: ").as_deref().unwrap_or(".git"));
        let common = pointed(own.join("commondir"), "").map(|common| own.join(common));
        let worktree = common.as_ref().and(own.file_name()).map(|name| format!(" in worktree {}", name.display()));
        let common = common.as_ref().unwrap_or(&own).canonicalize().ok().filter(|git| git.join("HEAD").is_file())?;
        let prefix = RelPath::of(&root.strip_prefix(top).ok()?.to_str()?.replace(std::path::MAIN_SEPARATOR, "/"));
        let section = format!("{SECTION}{}{}", pattern(&prefix).trim_end(), worktree.unwrap_or_default());
        let file = common.join("info").join("exclude");
        Some(Self { file: file.canonicalize().unwrap_or(file), prefix, section })
    }

    /// The file's `text` with this project's section hiding exactly `paths`.
    pub fn hiding<'a>(&self, text: &str, paths: impl Iterator<Item = &'a RelPath>) -> Result<String> {
        let shown = RelPath::of(".git/info/exclude");
        let found = block::read(&shown, BlockStyle::Hash, text)?.unwrap_or_default();
        let (mut sections, mut section) = (BTreeMap::<&str, String>::new(), SECTION);
        for line in found.lines().filter(|line| !line.is_empty()) {
            if line.starts_with(SECTION) {
                section = line;
            } else {
                sections.entry(section).or_default().extend([line, "\n"]);
            }
        }
        let own: String = paths.map(|path| pattern(&self.prefix.join(path))).collect();
        if sections.remove(self.section.as_str()).unwrap_or_default() == own {
            return Ok(text.to_owned());
        }
        sections.extend((!own.is_empty()).then_some((self.section.as_str(), own)));
        let inner: String = sections.iter().map(|(section, patterns)| format!("{section}\n{patterns}")).collect();
        if inner.is_empty() {
            block::remove(&shown, BlockStyle::Hash, text)
        } else {
            block::write(&shown, BlockStyle::Hash, text, &inner)
        }
    }
}
