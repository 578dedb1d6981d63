//! The executable bit on Windows, whose disks have none. Git's index has it there.

use std::path::Path;

use terret_model::{Code, Diagnostic, RelPath, Result};

use crate::{Difference, Node, Tree, git, logged};

/// The start of git's line for an executable that is announced and not yet added, with SHA-1 ids and with SHA-256.
const ANNOUNCED: [&str; 2] = ["100755 e69de29bb2d1", "100755 473a0f4c3be8"];
/// Windows limits the length of a command.
const PATHS_PER_CALL: usize = 50;

impl Tree {
    /// Whether this file's executable bit is stored, and not guessed from a `#!`.
    pub fn has_mode(&self, path: &RelPath) -> Result<bool> {
        Ok(cfg!(unix) || (self.repository().is_some() && self.is_tracked(path)?))
    }

    /// Whether it would be stored if it were changed.
    pub fn keeps_mode(&self, path: &RelPath) -> Result<bool> {
        Ok(cfg!(unix) || (self.repository().is_some() && !self.is_ignored(path)?))
    }

    /// A node from the disk, with the bit that other checkouts have or will get.
    pub(crate) fn with_mode(&self, path: &RelPath, mut node: Node) -> Result<Node> {
        if let (Node::File(file), false) = (&mut node, cfg!(unix) || self.system.revision.is_some()) {
            file.executable = self.mode_in_git(path)?.unwrap_or_else(|| file.bytes.starts_with(b"#!"));
        }
        Ok(node)
    }

    fn mode_in_git(&self, path: &RelPath) -> Result<Option<bool>> {
        if self.repository().is_none() {
            return Ok(None);
        }
        let index = self.git().index()?;
        match path.ancestors().find(|folder| index.has(folder)) {
            Some(submodule) => Self::on(&self.system, self.absolute(&submodule))
                .mode_in_git(&RelPath::of(path.below(&submodule).unwrap_or_default())),
            None => Ok(Some(index.executable.contains(path.as_str()))),
        }
    }

    /// Tells git the bits of files that have been written. No content is staged: a new file is only announced.
    pub fn store_modes(&self, differences: &[Difference]) -> Result<()> {
        let is_executable = |node: &Option<Node>| matches!(node, Some(Node::File(file)) if file.executable);
        for (wanted, flag) in [(true, "--chmod=+x"), (false, "--chmod=-x")] {
            let mut paths = Vec::new();
            for Difference { path, after, .. } in differences.iter().filter(|_| !cfg!(unix)) {
                let is_wanted = matches!(after, Some(Node::File(_))) && is_executable(after) == wanted;
                if is_wanted && self.mode_in_git(path)? == Some(!wanted) && self.keeps_mode(path)? {
                    paths.push(path.as_str());
                }
            }
            for paths in paths.chunks(PATHS_PER_CALL) {
                run(&self.root, &["add", "--intent-to-add", flag], paths)?;
            }
        }
        Ok(())
    }
}

/// Takes back what [`Tree::store_modes`] announced of these files, which are gone.
pub fn forget_modes(root: &Path, removed: &[&str]) {
    for paths in removed.chunks(PATHS_PER_CALL).filter(|_| !cfg!(unix) && git::worktree(root).is_some()) {
        let listed = run(root, &["ls-files", "--stage", "-z"], paths).unwrap_or_default();
        let lines = listed.split('\0').filter(|line| ANNOUNCED.iter().any(|start| line.starts_with(start)));
        let announced: Vec<&str> = lines.filter_map(|line| Some(line.split_once('\t')?.1)).collect();
        if !announced.is_empty() {
            // If this fails, git shows a deleted file until the next `git add`.
            let _ = run(root, &["update-index", "--force-remove"], &announced);
        }
    }
}

fn run(root: &Path, words: &[&str], paths: &[&str]) -> Result<String> {
    let mut git = git::command();
    git.current_dir(root).arg("--literal-pathspecs").args(words).arg("--").args(paths);
    let output = logged(&mut git).output().map_err(git::cannot_start)?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        let said = said.lines().next().unwrap_or_default();
        let error =
            Diagnostic::error(Code::Git, format!("the files are written, but git did not take their modes: {said}"));
        return Err(error.hint(format!("run `git {} {}`", words.join(" "), paths.join(" "))).into());
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
