//! Where a base keeps its pages, and the one guarded way from an id or a path to the disk.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use terret_model::text::one_line;
use terret_model::{Code, Diagnostic, RelPath, Result, SOURCE_DIR, limits};

pub const INDEX: &str = "index.md";
pub const LOG: &str = "log.md";
/// Cartographer's description of a folder.
pub const MAP: &str = "_map.md";
const DATA: &str = "data";
const SERVICES: &str = "services";

#[derive(Debug, Clone)]
pub struct Layout {
    pub root: PathBuf,
    /// Cartographer's layout: pages in `data/` and `services/`, artifacts beside them, and `[[id]]` as a link.
    pub cartographer: bool,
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
        let cartographer = !root.join(INDEX).exists() && [INDEX, LOG].iter().all(|f| root.join(DATA).join(f).is_file());
        Ok(Self { root, cartographer })
    }

    /// The folder that a link with a leading `/` starts from.
    pub fn bundle(&self) -> RelPath {
        RelPath::of(if self.cartographer { DATA } else { "" })
    }

    /// The folders that hold pages.
    pub fn page_folders(&self) -> Vec<RelPath> {
        if self.cartographer { vec![RelPath::of(DATA), RelPath::of(SERVICES)] } else { vec![RelPath::root()] }
    }

    /// The folder that holds skills, subagents, hooks and templates.
    pub fn artifacts(&self) -> RelPath {
        RelPath::of(if self.cartographer { "" } else { SOURCE_DIR })
    }

    /// The file that a path from the bundle's root stands for.
    pub fn place(&self, path: &RelPath) -> RelPath {
        if path.is_within(SERVICES) { path.clone() } else { self.bundle().join(path) }
    }

    /// The reverse of [`Self::place`]; `None` outside the bundle.
    pub fn in_bundle<'a>(&self, file: &'a RelPath) -> Option<&'a str> {
        let hidden = file.parts().any(|part| part.starts_with('.'));
        let path = if file.is_within(SERVICES) { Some(file.as_str()) } else { file.below(self.bundle()) };
        path.filter(|_| !hidden)
    }

    /// The id of the page in `file`.
    pub fn id<'a>(&self, file: &'a RelPath) -> Option<&'a str> {
        let id = self.in_bundle(file)?.strip_suffix(".md")?;
        Some(id.strip_suffix("/index").filter(|outer| self.cartographer && outer.contains('/')).unwrap_or(id))
    }

    /// Whether `file` is a listing, a log or a folder's description, which are never concepts.
    pub fn is_reserved(&self, file: &RelPath) -> bool {
        match file.name() {
            INDEX => self.id(file).is_none_or(|id| id == "index" || id.ends_with("/index")),
            LOG => true,
            MAP | "_archive.md" => self.cartographer,
            _ => false,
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
        let is_expanded = !self.is_reserved(&expanded) && !self.exists(&plain) && self.exists(&expanded);
        Ok(if is_expanded { expanded } else { plain })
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
        self.walk(folder, &mut |_| {}, &mut |file, _| found.push(file));
        found.sort();
        found
    }

    /// Calls `enter` before it lists a folder, and `visit` for each regular file that is not hidden.
    pub fn walk(
        &self,
        folder: &RelPath,
        enter: &mut impl FnMut(&RelPath),
        visit: &mut impl FnMut(RelPath, &std::fs::DirEntry),
    ) {
        let mut pending = Vec::from_iter(self.exists(folder).then(|| folder.clone()));
        while let Some(folder) = pending.pop() {
            enter(&folder);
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

/// The base as it would be after a write.
pub struct View<'a> {
    pub layout: &'a Layout,
    /// New content by file; `None` deletes.
    pub staged: BTreeMap<RelPath, Option<Vec<u8>>>,
}

impl<'a> View<'a> {
    pub fn new(layout: &'a Layout) -> Self {
        Self { layout, staged: BTreeMap::new() }
    }

    pub fn read(&self, file: &RelPath) -> Result<Option<Vec<u8>>> {
        self.staged.get(file).map_or_else(|| self.layout.read(file), |content| Ok(content.clone()))
    }

    pub fn text(&self, file: &RelPath) -> Result<Option<String>> {
        self.read(file)?.map(|bytes| Ok(terret_model::text::utf8(file, &bytes)?.to_owned())).transpose()
    }

    pub fn exists(&self, path: &RelPath) -> bool {
        let staged_below = || self.staged.iter().any(|(file, content)| content.is_some() && file.is_within(path));
        self.staged.get(path).map_or_else(|| self.layout.exists(path) || staged_below(), Option::is_some)
    }

    pub fn put(&mut self, file: &RelPath, text: String) {
        self.staged.insert(file.clone(), Some(text.into_bytes()));
    }
}

/// An untrusted path, if it is spelled plainly and stays below its root.
pub fn inside(text: &str) -> Option<RelPath> {
    let plain = !text.is_empty() && text.len() <= 1024 && !text.contains(|c: char| c == '\\' || c.is_control());
    RelPath::new(text).ok().filter(|path| plain && path.as_str() == text)
}

/// Refuses a new name that a teammate on another system could not check out.
pub fn portable(file: &RelPath) -> Result<()> {
    let unfit = |part: &str| {
        let stem = part.split('.').next().unwrap_or_default().to_ascii_lowercase();
        let device = matches!(stem.as_bytes(), b"con" | b"prn" | b"aux" | b"nul")
            || matches!(stem.as_bytes(), [b'c', b'o', b'm', b'1'..=b'9'] | [b'l', b'p', b't', b'1'..=b'9']);
        device || part.len() > 200 || part.contains(['<', '>', ':', '"', '|', '?', '*']) || part.ends_with([' ', '.'])
    };
    match file.parts().find(|part| unfit(part)) {
        Some(part) => {
            Err(Diagnostic::error(Code::InvalidId, format!("`{}` is no name on every system", excerpt(part)))
                .hint("use at most 200 letters, digits and hyphens, and no Windows device name such as `aux`")
                .into())
        }
        None => Ok(()),
    }
}

pub fn too_large(file: &RelPath) -> Diagnostic {
    let message = format!("this file is over the limit of {} MiB", limits::TEXT_ITEM_BYTES >> 20);
    Diagnostic::error(Code::TooLarge, message).file(file).hint("split it")
}

/// Untrusted text, short enough to quote in a message.
pub fn excerpt(text: &str) -> String {
    one_line(text, 120)
}
