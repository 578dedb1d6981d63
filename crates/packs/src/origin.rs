//! A pack's files as its author wrote them, in a folder or a commit. Only what is asked for is read, every read is
//! checked, and the reads together make the content hash.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use terret_model::{Code, Diagnostic, Failure, File, LOCAL_DIR, RelPath, Result, SOURCE_DIR, limits, text};
use terret_tree::{Node, System, Tree, git};

use crate::files::{self, Digests};
use crate::git::{Blobs, Repository};

/// Left by file managers and interpreters; never part of a pack.
pub(crate) const LITTER: [&str; 2] = [".DS_Store", "__pycache__"];
/// Packs are held in memory, and a small repository can unpack to far more than this.
const PACK_BYTES: u64 = 512 * 1024 * 1024;
const LINK_BYTES: u64 = 4096;

/// The object id and size of each file.
type Objects = HashMap<RelPath, (String, u64)>;

pub(crate) struct Origin {
    /// For a commit, the files here are empty stand-ins for those in `objects`.
    tree: Tree,
    objects: Option<(Blobs, Objects)>,
    /// Digests from a lock or a manifest, which give a file its executable bit where neither disk nor git has one.
    known: HashSet<String>,
    read: Digests,
    bytes: u64,
}

/// A tree that holds only what is staged in it.
pub(crate) fn memory() -> Tree {
    // The empty path names nothing on any system.
    Tree::on(&System::default(), "")
}

impl Origin {
    pub fn folder(system: &System, folder: &Path) -> Result<Self> {
        let root = Some(system.real_path(folder)).filter(|root| system.is_folder(root)).ok_or_else(|| {
            let message = format!("there is no folder `{}`", folder.components().collect::<PathBuf>().display());
            Diagnostic::error(Code::PackSource, message).hint("correct the source, or put the folder there")
        })?;
        Ok(Self { tree: Tree::on(system, root), ..Self::empty() })
    }

    /// The same, with the modes that `pinned` or the pack's manifest has for its files.
    pub fn knowing(mut self, pinned: Option<&Digests>) -> Self {
        let signed =
            self.tree.read_text(&self.manifest_folder().join(files::MANIFEST)).ok().flatten().unwrap_or_default();
        self.known.extend(signed.lines().filter_map(|line| Some(line.split_once('\t')?.0.to_owned())));
        self.known.extend(pinned.into_iter().flat_map(Digests::values).cloned());
        self
    }

    pub fn empty() -> Self {
        Self { tree: memory(), objects: None, known: HashSet::new(), read: Digests::new(), bytes: 0 }
    }

    pub fn commit(repository: &Repository, commit: &str, folder: &RelPath) -> Result<Self> {
        let listing = repository.list(commit, folder)?;
        let (mut tree, mut blobs, mut objects) = (memory(), repository.blobs()?, HashMap::new());
        for line in listing.split(|byte| *byte == 0).filter_map(|line| std::str::from_utf8(line).ok()) {
            let Some((facts, name)) = line.split_once('\t') else { continue };
            let [mode, _, id, size] = facts.split_whitespace().collect::<Vec<_>>()[..] else { continue };
            let path = RelPath::new(name).ok().filter(|path| path.as_str() == name && !git::is_own_path(path));
            let path = path.ok_or_else(|| bad_path(name.escape_debug(), "this path leaves the pack"))?;
            let outside = Node::Link("../".repeat(path.parts().count()));
            let node = match (mode, size.parse::<u64>()) {
                ("120000", Ok(..=LINK_BYTES)) => {
                    let target = String::from_utf8_lossy(&blobs.read(id)?).into_owned();
                    if Path::new(&target).has_root() { outside } else { Node::Link(target) }
                }
                (_, Ok(size)) => {
                    objects.insert(path.clone(), (id.to_owned(), size));
                    Node::File(File { executable: mode == "100755", ..File::text("") })
                }
                // A submodule.
                (_, Err(_)) => outside,
            };
            tree.stage(&path, node)?;
        }
        Ok(Self { tree, objects: Some((blobs, objects)), ..Self::empty() })
    }

    /// Whether anything is there, even a link that leads nowhere.
    pub fn has(&self, path: &RelPath) -> bool {
        matches!(self.tree.locate(path).map(|at| at.map(|at| self.tree.entry(&at))), Ok(Some(Ok(Some(_)))))
    }

    /// Whether this is a link that leads out of the pack, or to nothing.
    pub fn leaves(&self, path: &RelPath) -> bool {
        self.has(path) && !self.real(path).is_ok_and(|real| self.has(&real))
    }

    pub fn is_folder(&self, path: &RelPath) -> bool {
        self.tree.is_folder(path).unwrap_or(false)
    }

    /// The paths in a folder, sorted.
    pub fn list(&self, folder: &RelPath) -> Result<Vec<RelPath>> {
        if self.has(folder) {
            self.real(folder)?;
        }
        let mut paths = Vec::new();
        for (name, _) in self.tree.list(folder)? {
            let path = folder.join(&name);
            let is_litter = name == git::FOLDER || LITTER.contains(&name.as_str());
            // A folder on disk gives what its commit would.
            if !is_litter && (self.objects.is_some() || !self.tree.is_ignored(&path)?) {
                paths.push(path);
            }
        }
        Ok(paths)
    }

    /// The files at or below `path`.
    pub fn walk(&self, path: &RelPath) -> Result<Vec<RelPath>> {
        let (mut found, mut todo, mut visited) = (Vec::new(), Vec::from_iter(self.has(path).then(|| path.clone())), 0);
        while let Some(path) = todo.pop() {
            visited += 1;
            if !self.is_folder(&path) {
                found.push(path);
            } else if path.parts().count() > limits::NESTING_DEPTH || visited > limits::ITEMS {
                return Err(bad_path(
                    path,
                    "folders here lead in a circle, nest over 64 deep or hold over 100,000 files",
                ));
            } else {
                todo.extend(self.list(&path)?.into_iter().rev());
            }
        }
        Ok(found)
    }

    pub fn read(&mut self, path: &RelPath) -> Result<File> {
        let file = self.peek(path)?;
        if self.read.insert(path.clone(), files::digest(&file)).is_none() {
            self.bytes += file.bytes.len() as u64;
        }
        if self.bytes > PACK_BYTES { Err(too_large(path, "a pack may be 512 MiB at most")) } else { Ok(file) }
    }

    /// A read that does not count towards the content hash.
    pub fn peek(&mut self, path: &RelPath) -> Result<File> {
        if path.as_str().contains(|c: char| c.is_control() || c == '\\') {
            return Err(bad_path(path.as_str().escape_debug(), "this name holds a control character or backslash"));
        }
        let real = self.real(path)?;
        let mut file =
            self.tree.read(&real)?.ok_or_else(|| bad_path(path, "this is a special file, or a link to nothing"))?;
        if let Some((blobs, objects)) = &mut self.objects
            && let Some((id, size)) = objects.get(&real)
        {
            if *size > limits::FILE_BYTES {
                return Err(too_large(path, "a file may be 64 MiB at most"));
            }
            file.bytes = blobs.read(id)?.into();
        } else if !self.tree.has_mode(&real)? {
            let forms = [file.executable, !file.executable].map(|executable| File { executable, ..file.clone() });
            return Ok(forms.into_iter().find(|form| self.known.contains(&files::digest(form))).unwrap_or(file));
        }
        Ok(file)
    }

    /// The same for text. A file that cannot be read has none.
    pub fn peek_text(&mut self, path: &RelPath) -> Option<String> {
        let file = self.peek(path).ok()?;
        Some(text::normalise(files::as_text(&file)?).into_owned())
    }

    /// The text at `path` without a byte-order mark or CRLF, if anything is there.
    pub fn text(&mut self, path: &RelPath) -> Result<Option<String>> {
        if !self.has(path) {
            return Ok(None);
        }
        Ok(Some(text::normalise(text::utf8(path, &self.read(path)?.bytes)?).into_owned()))
    }

    pub fn manifest_folder(&self) -> RelPath {
        Some(RelPath::of(SOURCE_DIR)).filter(|folder| self.is_folder(folder)).unwrap_or_default()
    }

    /// Every file that has been read.
    pub fn digests(&self) -> &Digests {
        &self.read
    }

    fn real(&self, path: &RelPath) -> Result<RelPath> {
        let real = self.tree.resolve(path)?.filter(|real| !git::is_own_path(real) && !real.is_within(LOCAL_DIR));
        real.ok_or_else(|| bad_path(path, "this is a link or submodule that leaves the pack"))
    }
}

pub(crate) fn bad_path(path: impl std::fmt::Display, message: &str) -> Failure {
    let hint = "have the pack corrected, or leave the item out with `skip`";
    Diagnostic::error(Code::PackPath, message).file(path).hint(hint).into()
}

fn too_large(path: &RelPath, limit: &str) -> Failure {
    let problem = Diagnostic::error(Code::Limit, format!("this is too large: {limit}")).file(path);
    problem.hint("leave the item out with `skip`").into()
}
