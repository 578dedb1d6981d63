//! Where a base keeps its pages, and the one guarded way from an id or a path to the disk.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use terret_model::{Code, Diagnostic, Format, RelPath, Result, SOURCE_DIR, limits};

use crate::paths::{excerpt, inside, too_large};

pub const INDEX: &str = "index.md";
pub const LOG: &str = "log.md";
pub const SETTINGS: &str = ".terret/kb.toml";
/// Markdown under another name. Such a page keeps its extension in its id.
const OTHER_EXTENSIONS: [&str; 3] = [".markdown", ".mdx", ".MD"];

/// What sets one kind of base apart from another.
#[derive(Debug)]
pub struct Conventions {
    pub name: &'static str,
    /// The folder that ids, and links with a leading `/`, start from.
    bundle: &'static str,
    /// Folders beside the bundle that hold pages too.
    other_page_folders: &'static [&'static str],
    /// The folder that holds skills, subagents, hooks and templates.
    artifacts: &'static str,
    /// Names besides `index.md` and `log.md` that are never concepts.
    reserved: &'static [&'static str],
    /// The file in which a folder states what it requires.
    pub contract_file: Option<&'static str>,
    /// `a/b.md` may have become `a/b/index.md`, which keeps its id and the links to it.
    pub pages_become_folders: bool,
    /// A wikilink may give a page's name alone, and not its whole id.
    pub short_wikilinks: bool,
    /// A write records itself in `generated`.
    pub stamps_pages: bool,
    /// `status` is draft, stable or deprecated.
    pub okf_statuses: bool,
    /// `index.md` and `log.md` have no frontmatter, and a log's headings are dates.
    pub okf_listings: bool,
}

const OKF: Conventions = Conventions {
    name: "OKF",
    bundle: "",
    other_page_folders: &[],
    artifacts: SOURCE_DIR,
    reserved: &[],
    contract_file: None,
    pages_become_folders: false,
    short_wikilinks: true,
    stamps_pages: true,
    okf_statuses: true,
    okf_listings: true,
};

const CARTOGRAPHER: Conventions = Conventions {
    name: "Cartographer",
    bundle: "data",
    other_page_folders: &["services"],
    artifacts: "",
    reserved: &["_map.md", "_archive.md"],
    contract_file: Some("_map.md"),
    pages_become_folders: true,
    short_wikilinks: false,
    stamps_pages: false,
    okf_statuses: false,
    okf_listings: false,
};

#[derive(Debug, Clone)]
pub struct Layout {
    pub root: PathBuf,
    pub conventions: &'static Conventions,
    /// An Obsidian vault, where a Markdown link too may give a file's name alone.
    pub is_vault: bool,
}

impl Layout {
    pub fn open(folder: &Path) -> Result<Self> {
        let hint = "name the base's folder, or make one with `terret kb init`";
        let root = folder
            .canonicalize()
            .map(|real| terret_tree::real_path(&real))
            .map_err(|error| Diagnostic::io("open", folder.display(), &error).hint(hint))?;
        if !root.is_dir() {
            return Err(Diagnostic::error(Code::NotABase, "this is not a folder")
                .file(folder.display())
                .hint(hint)
                .into());
        }
        let has_listings = |bundle: &str| [INDEX, LOG].iter().all(|file| root.join(bundle).join(file).is_file());
        let conventions =
            if !root.join(INDEX).exists() && has_listings(CARTOGRAPHER.bundle) { &CARTOGRAPHER } else { &OKF };
        let mut layout = Self { is_vault: root.join(".obsidian").is_dir(), root, conventions };
        // Git ignores that folder, so a clone knows only from the settings.
        layout.is_vault |= layout.raw_settings().is_some_and(|settings| settings["obsidian"] == true);
        Ok(layout)
    }

    fn raw_settings(&self) -> Option<serde_json::Value> {
        let file = RelPath::of(SETTINGS);
        terret_edit::parse(&file, Format::Toml, &String::from_utf8(self.read(&file).ok()??).ok()?).ok()
    }

    /// The name that the base has if it is given none: its folder's.
    pub fn name(&self) -> String {
        self.root.file_name().map_or("kb".into(), |name| name.to_string_lossy().into_owned())
    }

    pub fn bundle(&self) -> RelPath {
        RelPath::of(self.conventions.bundle)
    }

    /// The folders that hold pages.
    pub fn page_folders(&self) -> Vec<RelPath> {
        [self.conventions.bundle].iter().chain(self.conventions.other_page_folders).map(|it| RelPath::of(it)).collect()
    }

    pub fn artifacts(&self) -> RelPath {
        RelPath::of(self.conventions.artifacts)
    }

    fn is_beside_bundle(&self, path: &RelPath) -> bool {
        self.conventions.other_page_folders.iter().any(|folder| path.is_within(folder))
    }

    /// The file that a path from the bundle's root stands for.
    pub fn place(&self, path: &RelPath) -> RelPath {
        if self.is_beside_bundle(path) { path.clone() } else { self.bundle().join(path) }
    }

    /// The reverse of [`Self::place`]; `None` outside the bundle.
    pub fn in_bundle<'a>(&self, file: &'a RelPath) -> Option<&'a str> {
        let hidden = file.parts().any(|part| part.starts_with('.'));
        let path = if self.is_beside_bundle(file) { Some(file.as_str()) } else { file.below(self.conventions.bundle) };
        path.filter(|_| !hidden)
    }

    /// The id of the page in `file`.
    pub fn id<'a>(&self, file: &'a RelPath) -> Option<&'a str> {
        let path = self.in_bundle(file)?;
        let id = path.strip_suffix(".md").or(other_extension(path).map(|_| path))?;
        let folder = id.strip_suffix("/index").filter(|_| self.conventions.pages_become_folders);
        Some(folder.filter(|folder| folder.contains('/')).unwrap_or(id))
    }

    /// Whether `file` has the name of an index, a log or a folder's description, which the format gives no `type`.
    pub fn is_reserved(&self, file: &RelPath) -> bool {
        match file.name() {
            INDEX => self.id(file).is_none_or(|id| id == "index" || id.ends_with("/index")),
            name => name == LOG || self.conventions.reserved.contains(&name),
        }
    }

    /// The file of an untrusted id, whether or not it exists.
    pub fn file(&self, id: &str) -> Result<RelPath> {
        let path =
            inside(id.strip_suffix(".md").unwrap_or(id)).filter(|path| !path.parts().any(|p| p.starts_with('.')));
        let path = self.place(&path.ok_or_else(|| {
            Diagnostic::error(Code::InvalidId, format!("`{}` is not an id inside this base", excerpt(id)))
                .hint("an id is a path such as `decisions/use-postgres`, with no `..` and no leading `/` or `.`")
        })?);
        let (plain, expanded) = (RelPath::of(&format!("{path}.md")), path.join(INDEX));
        if self.exists(&plain) {
            Ok(plain)
        } else if other_extension(path.as_str()).is_some() {
            Ok(path)
        } else {
            Ok(if !self.is_reserved(&expanded) && self.exists(&expanded) { expanded } else { plain })
        }
    }

    /// The place of `file` on disk. No symbolic link is followed, so none can lead out of the base.
    pub fn on_disk(&self, file: &RelPath) -> Result<PathBuf> {
        let mut at = self.root.clone();
        for part in file.parts() {
            at.push(part);
            if at.is_symlink() {
                let problem = Diagnostic::error(Code::Symlink, "this path goes through a symbolic link").file(file);
                return Err(problem.hint("use the path of the real file").into());
            }
        }
        Ok(at)
    }

    pub fn exists(&self, file: &RelPath) -> bool {
        self.on_disk(file).is_ok_and(|path| path.exists())
    }

    pub fn read(&self, file: &RelPath) -> Result<Option<Vec<u8>>> {
        let path = self.on_disk(file)?;
        // A log only ever grows, and must not come to block writes.
        let limit = if file.name() == LOG { limits::FILE_BYTES } else { limits::TEXT_ITEM_BYTES as u64 };
        match path.metadata() {
            Ok(found) if !found.is_file() => {
                Err(Diagnostic::error(Code::NotAFile, "this is no file").file(file).into())
            }
            Ok(found) if found.len() > limit => Err(too_large(file).into()),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
            _ => Ok(Some(std::fs::read(path).map_err(|error| Diagnostic::io("read", file, &error))?)),
        }
    }

    /// Every regular file below `folder` but hidden ones, sorted.
    pub fn files(&self, folder: &RelPath) -> Vec<RelPath> {
        let mut found = Vec::new();
        self.walk(folder, &mut |_| true, &mut |file, _| found.push(file));
        found.sort();
        found
    }

    /// The files of the base, its artifacts included.
    pub fn all_files(&self) -> Vec<RelPath> {
        [self.files(&RelPath::root()), self.files(&RelPath::of(SOURCE_DIR))].concat()
    }

    pub fn is_executable(&self, file: &RelPath) -> bool {
        let found = self.root.join(file.as_str()).metadata();
        #[cfg(unix)]
        return found.is_ok_and(|found| std::os::unix::fs::MetadataExt::mode(&found) & 0o100 != 0);
        #[cfg(not(unix))]
        found.is_ok_and(|_| false)
    }

    /// Lists each folder for which `enter` is true, and calls `visit` for each regular file that is not hidden.
    pub fn walk(
        &self,
        folder: &RelPath,
        enter: &mut impl FnMut(&RelPath) -> bool,
        visit: &mut impl FnMut(RelPath, &std::fs::DirEntry),
    ) {
        let mut pending = Vec::from_iter(self.exists(folder).then(|| folder.clone()));
        while let Some(folder) = pending.pop() {
            if !enter(&folder) {
                continue;
            }
            for entry in std::fs::read_dir(self.root.join(folder.as_str())).into_iter().flatten().flatten() {
                let name = entry.file_name();
                let Some(name) = name.to_str().filter(|name| !name.starts_with('.')) else { continue };
                match entry.file_type() {
                    Ok(kind) if kind.is_dir() => pending.push(folder.join(name)),
                    Ok(kind) if kind.is_file() => visit(folder.join(name), &entry),
                    _ => {}
                }
            }
        }
    }
}

/// The extension of a page that does not end in `.md`.
pub fn other_extension(path: &str) -> Option<&'static str> {
    OTHER_EXTENSIONS.into_iter().find(|extension| path.ends_with(extension))
}
