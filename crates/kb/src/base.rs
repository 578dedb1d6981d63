//! An open knowledge base, and who is writing to it.

use std::path::Path;
use std::thread::JoinHandle;

use terret_model::text::one_line;
use terret_model::{Code, Diagnostic, Result};

use crate::git::Repo;
use crate::index::Index;
use crate::layout::{Layout, excerpt};

pub struct Base {
    pub(crate) layout: Layout,
    pub(crate) index: Index,
    /// As found at the start; only for work that a read does on the side.
    repo: Option<Repo>,
    fetch: Option<JoinHandle<()>>,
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
        Ok(Self {
            index: Index::open(&layout, cache, watch)?,
            repo: Repo::find(&layout.root).ok(),
            layout,
            fetch: None,
        })
    }

    /// Answers from an index that is up to date, which is built again if it proves damaged.
    pub(crate) fn indexed<T>(&mut self, answer: impl Fn(&Self) -> Result<T>) -> Result<T> {
        self.repo.iter().for_each(|repo| repo.recover(&self.layout));
        let attempt = |base: &mut Self| base.index.refresh(&base.layout).and_then(|()| answer(base));
        match attempt(self) {
            Err(failure) if failure.0.iter().any(|reason| reason.code == Code::IndexDamaged) => {
                self.index.reset()?;
                attempt(self)
            }
            answered => answered,
        }
    }

    /// Takes in teammates' writes without making the reader wait for the network.
    pub(crate) fn fetch_in_background(&mut self) {
        let is_idle = self.fetch.as_ref().is_none_or(JoinHandle::is_finished);
        if let Some(repo) = self.repo.as_ref().filter(|repo| is_idle && repo.is_fetch_due()) {
            let (repo, layout) = (repo.clone(), self.layout.clone());
            self.fetch = Some(std::thread::spawn(move || drop(repo.try_lock(&layout).map(|lock| lock.catch_up()))));
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Writer {
    /// The person, as `Name <address>`. Without one, git's own setting counts.
    pub author: Option<String>,
    /// The client, as `name/version`.
    pub agent: Option<String>,
    /// The name of the HTTP token that was used.
    pub token: Option<String>,
}

impl Writer {
    /// Who wrote a text, in the format's spelling.
    pub(crate) fn actor(&self) -> String {
        let agent = self.agent.as_deref().map(|agent| one_line(agent, 100).replace([' ', ':'], "-"));
        agent.unwrap_or_else(|| concat!("terret/", env!("CARGO_PKG_VERSION")).into())
    }

    pub(crate) fn git_author(&self) -> Result<Option<String>> {
        let Some(author) = &self.author else { return Ok(self.token.as_ref().map(|token| format!("{token} <>"))) };
        let author = one_line(author, 200);
        let parts = author.strip_suffix('>').map_or(Some((author.as_str(), "")), |rest| rest.split_once('<'));
        match parts.filter(|(name, address)| {
            name.contains(char::is_alphanumeric) && !format!("{name}{address}").contains(['<', '>'])
        }) {
            Some((name, address)) => Ok(Some(format!("{} <{address}>", name.trim()))),
            None => Err(Diagnostic::error(Code::InvalidAuthor, format!("`{}` is not an author", excerpt(&author)))
                .hint("set `TERRET_KB_AUTHOR` to `Name <address>`")
                .into()),
        }
    }
}
