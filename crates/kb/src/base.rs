//! An open knowledge base.

use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::thread::JoinHandle;

use terret_model::{Code, Result};

use crate::git::Repo;
use crate::index::Index;
use crate::layout::Layout;

/// Calls share it. None holds the index while it waits for the remote, so a reader never waits for a push.
pub struct Base {
    pub(crate) layout: Layout,
    index: Mutex<Index>,
    /// As found at the start; only for work that a read does on the side.
    repo: Option<Repo>,
    fetch: Mutex<Option<JoinHandle<()>>>,
}

impl Base {
    /// For one question. The index goes below `cache`.
    pub fn open(folder: &Path, cache: &Path) -> Result<Self> {
        Self::new(folder, cache, false)
    }

    /// For many questions: changes to the files are watched for.
    pub fn open_to_serve(folder: &Path, cache: &Path) -> Result<Self> {
        Self::new(folder, cache, true)
    }

    fn new(folder: &Path, cache: &Path, watch: bool) -> Result<Self> {
        let layout = Layout::open(folder)?;
        let index = Mutex::new(Index::open(&layout, cache, watch)?);
        Ok(Self { index, repo: Repo::find(&layout.root).ok(), layout, fetch: Mutex::default() })
    }

    /// Answers from an index that is up to date, which is built again if it proves damaged.
    pub(crate) fn indexed<T>(&self, answer: impl Fn(&Index) -> Result<T>) -> Result<T> {
        self.repo.iter().for_each(|repo| repo.recover(&self.layout));
        match self.with_index(&answer) {
            Err(failure) if failure.0.iter().any(|reason| reason.code == Code::IndexDamaged) => {
                self.index.lock().unwrap_or_else(PoisonError::into_inner).reset()?;
                self.with_index(&answer)
            }
            answered => answered,
        }
    }

    pub(crate) fn with_index<T>(&self, work: impl FnOnce(&Index) -> Result<T>) -> Result<T> {
        let mut index = self.index.lock().unwrap_or_else(PoisonError::into_inner);
        index.refresh()?;
        work(&index)
    }

    /// Takes in teammates' writes without making the reader wait for the network.
    pub(crate) fn fetch_in_background(&self) {
        let mut fetch = self.fetch.lock().unwrap_or_else(PoisonError::into_inner);
        let is_idle = fetch.as_ref().is_none_or(JoinHandle::is_finished);
        if let Some(repo) = self.repo.as_ref().filter(|repo| is_idle && repo.is_fetch_due()) {
            let (repo, layout) = (repo.clone(), self.layout.clone());
            *fetch = Some(std::thread::spawn(move || drop(repo.try_lock(&layout).map(|lock| lock.catch_up()))));
        }
    }
}
