//! Reading on other cores what is about to be asked for. This changes no answer of the tree, only how soon it comes.

use std::thread;

use foldhash::HashMap;
use terret_model::RelPath;

use crate::parallel::in_parallel;
use crate::tree::Seen;
use crate::{Entry, Tree};

/// Fewer files than this are read sooner than a thread starts.
const READS_PER_THREAD: usize = 100;

impl Tree {
    /// Reads the files among `paths` on all cores, for a caller that is about to ask for each. An error waits until then.
    pub fn read_ahead<'a>(&self, paths: impl Iterator<Item = &'a RelPath>) {
        let mut files = Vec::new();
        for path in paths {
            if self.entry_on_disk(path) == Ok(Some(Entry::File))
                && !self.nodes.borrow().contains_key(path)
                && self.is_outside_checkout(path) == Ok(false)
            {
                files.push((path, self.absolute(path)));
            }
        }
        let system = &self.system;
        let read = in_parallel(&files, READS_PER_THREAD, |files| {
            let mut nodes = Vec::with_capacity(files.len());
            for (path, absolute) in files {
                if let Ok(node) = system.node(absolute, path, Entry::File) {
                    nodes.push((RelPath::clone(path), node));
                }
            }
            nodes
        });
        for (path, node) in read.into_iter().flatten() {
            if let Ok(node) = self.with_mode(&path, node) {
                self.nodes.borrow_mut().insert(path, Some(node));
            }
        }
    }

    /// Does `work` while another core runs `reads` on a tree of its own, and then remembers what that one saw.
    pub fn reading_meanwhile<R>(&self, reads: impl FnOnce(&Self) + Send, work: impl FnOnce() -> R) -> R {
        if self.system.revision.is_some() {
            return work();
        }
        let (system, root, source) = (&self.system, &self.root, self.source.clone());
        let read = move || {
            let disk = Self { source, ..Self::on(system, root) };
            reads(&disk);
            (disk.entries.take(), disk.nodes.take(), disk.permissions.take())
        };
        thread::scope(|scope| {
            let reader = thread::Builder::new().spawn_scoped(scope, read);
            let result = work();
            if let Ok(Ok((entries, nodes, permissions))) = reader.map(thread::ScopedJoinHandle::join) {
                remember(&self.entries, entries);
                remember(&self.nodes, nodes);
                remember(&self.permissions, permissions);
            }
            result
        })
    }
}

/// What was seen before stays, since decisions may rest on it.
fn remember<T>(seen: &Seen<T>, mut more: HashMap<RelPath, Option<T>>) {
    more.extend(seen.take());
    seen.replace(more);
}
