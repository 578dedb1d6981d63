//! Following symbolic links without leaving the project.

use std::iter::successors;
use std::path::Path;

use terret_model::{Code, Diagnostic, Hint, RelPath, Result};

use crate::{Entry, Node, Tree, git};

/// As on Linux: a longer chain is taken for a circle.
const MOST_LINKS: usize = 40;

impl Tree {
    /// The real path of `path`, which need not exist. `None` if a link leaves the project or leads in a circle.
    pub fn resolve(&self, path: &RelPath) -> Result<Option<RelPath>> {
        if self.is_known_real(path) {
            return Ok(Some(path.clone()));
        }
        if self.is_known_real(&path.folder()) && self.entry(path)? != Some(Entry::Link) {
            return Ok(Some(path.clone()));
        }
        let mut todo: Vec<String> = path.parts().rev().map(str::to_owned).collect();
        let (mut at, mut followed) = (RelPath::root(), 0);
        while let Some(part) = todo.pop() {
            if part == ".." {
                let Some(up) = self.above(&at) else { return Ok(None) };
                at = up;
                continue;
            }
            let next = self.respelt(at.join(&part));
            if self.entry(&next)? != Some(Entry::Link) {
                at = next;
                continue;
            }
            let Some(Node::Link(mut target)) = self.node(&next)? else { return Ok(None) };
            followed += 1;
            if followed > MOST_LINKS {
                return Ok(None);
            }
            at = self.above(&next).unwrap_or_default();
            if Path::new(&target).has_root() {
                // A `..` may follow a link, so it is left to this loop.
                let start = target.split_inclusive('/').take_while(|part| !matches!(*part, ".." | "../"));
                let start: String = start.collect();
                let Some(inside) = self.name_of(Path::new(&start)) else { return Ok(None) };
                (at, target) = (RelPath::root(), format!("{inside}/{}", &target[start.len()..]));
            }
            todo.extend(target.split('/').rev().map(str::to_owned));
        }
        Ok(Some(at))
    }

    /// Like [`Tree::resolve`], but a link at `path` itself is not followed.
    pub fn locate(&self, path: &RelPath) -> Result<Option<RelPath>> {
        Ok(self.resolve(&path.folder())?.map(|folder| self.respelt(folder.join(path.name()))))
    }

    /// Like [`Tree::resolve`], with an error where terret must not write: outside the project, in git's own folder,
    /// in a nested repository, or below a file.
    pub fn resolve_for_writing(&self, path: &RelPath) -> Result<RelPath> {
        self.writable(path, RelPath::folder)
    }

    /// The same for a folder that is to be written in.
    pub fn resolve_for_writing_in(&self, folder: &RelPath) -> Result<RelPath> {
        self.writable(folder, RelPath::clone)
    }

    /// `written_in` gives the folder that is written in, from the real path.
    fn writable(&self, path: &RelPath, written_in: fn(&RelPath) -> RelPath) -> Result<RelPath> {
        let refuse = |code: Code, message: String, hint: &str| Diagnostic::error(code, message).file(path).hint(hint);
        let real = self.resolve(path)?.ok_or_else(|| {
            let message = "a link on this path leaves the project or leads in a circle".to_owned();
            refuse(
                Code::PathEscapes,
                message,
                "replace the link with a real file or folder, or point it inside the project",
            )
        })?;
        if git::is_own_path(&real) {
            return Err(
                refuse(Code::PathEscapes, "this path leads into git's own folder".into(), "correct the path").into()
            );
        }
        for folder in successors(Some(written_in(&real)), RelPath::parent).filter(|folder| !folder.is_root()) {
            if matches!(self.entry(&folder)?, Some(Entry::File | Entry::Special)) {
                let message = format!("`{}` is a file, where a folder is needed", self.shown(&folder));
                let hint = Hint::command("move it away; if it holds instructions, ", "import", " takes it in");
                return Err(Diagnostic::error(Code::NotAFolder, message).file(path).hint(hint).into());
            }
            // Dotfiles often live in a repository.
            if !self.is_home() && self.entry(&folder.join(git::FOLDER))?.is_some() {
                let message = format!("`{folder}` is another repository, which terret never writes to");
                return Err(refuse(Code::NestedRepository, message, "run terret in that repository instead").into());
            }
        }
        Ok(real)
    }

    /// A relative link to `target`, to be staged at `path`. At user scope, paths do not say where folders really lie.
    pub fn link(&self, path: &RelPath, target: &RelPath) -> Node {
        let on_disk = |path: &RelPath| RelPath::of(&self.absolute(path).to_string_lossy().replace('\\', "/"));
        Node::Link(on_disk(target).relative_to(&on_disk(&path.folder())))
    }

    /// The disk cache holds an entry only below real folders, so a cached path is real unless a link is staged.
    pub(crate) fn is_known_real(&self, path: &RelPath) -> bool {
        !self.is_home()
            && !self.has_staged_link
            && matches!(self.entries.borrow().get(path), Some(Some(Entry::File | Entry::Folder)))
    }
}
