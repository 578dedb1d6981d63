//! The project as it would be without terret's output: what a plan has to build on and around.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use serde_json::Value;
use terret_apply::{Ledger, OwnedPart, Sharing};
use terret_clients::ConfigFile;
use terret_edit::block;
use terret_model::{BlockStyle, Code, Content, INSTRUCTIONS_FILE, Meta, Output, Ownership, RelPath, Result, text};
use terret_tree::{Entry, Tree};

pub struct UserFiles<'a> {
    pub tree: &'a Tree,
    pub ledger: &'a Ledger,
    /// By folder: the client's file that is the home of its instructions.
    pub(crate) instruction_homes: BTreeMap<RelPath, Meta>,
    /// What the tracked pass wrote to, once it is over. From then on ignored files count.
    tracked: Option<HashSet<RelPath>>,
    passed_over: Cell<bool>,
    parsed: RefCell<HashMap<RelPath, Rc<Value>>>,
    /// By file and key: the lists without terret's own elements, of which they may hold thousands.
    users_lists: RefCell<HashMap<(RelPath, Vec<String>), Value>>,
    /// For each shared file that terret created, whether the user has added to it.
    added_to: RefCell<HashMap<RelPath, bool>>,
}

impl<'a> UserFiles<'a> {
    /// The view for tracked output, in which ignored files do not exist.
    pub fn new(tree: &'a Tree, ledger: &'a Ledger) -> Self {
        let (passed_over, parsed, users_lists, added_to) = Default::default();
        Self {
            tree,
            ledger,
            instruction_homes: BTreeMap::new(),
            tracked: None,
            passed_over,
            parsed,
            users_lists,
            added_to,
        }
    }

    /// The view for personal output, given the tracked outputs.
    pub fn after(self, outputs: &[Output]) -> Self {
        Self { tracked: Some(outputs.iter().map(|output| output.path.clone()).collect()), ..self }
    }

    /// The user's own instructions for a folder. The home folder's lie in the user's source.
    pub(crate) fn instructions(&self, folder: &RelPath) -> RelPath {
        if let Some(home) = self.instruction_homes.get(folder) {
            return home.path.clone();
        }
        if self.tree.is_home() { RelPath::of(terret_model::SOURCE_DIR) } else { folder.clone() }.join(INSTRUCTIONS_FILE)
    }

    /// A path as a client is told it: from the project's root, or at user scope absolute.
    pub(crate) fn spelt(&self, path: &RelPath) -> String {
        let absolute = || self.tree.absolute(path).display().to_string().replace(std::path::MAIN_SEPARATOR, "/");
        if self.tree.is_home() { absolute() } else { path.to_string() }
    }

    /// A source file as the comment in generated text names it.
    pub(crate) fn credit(&self, source: &RelPath) -> RelPath {
        let shown =
            Some(self.tree).filter(|tree| tree.is_home()).and_then(|tree| RelPath::new(&tree.shown(source)).ok());
        shown.unwrap_or_else(|| source.clone())
    }

    pub(crate) fn is_personal(&self) -> bool {
        self.tracked.is_some()
    }

    /// Whether an ignored file was treated as absent since this was last asked.
    pub(crate) fn take_passed_over(&self) -> bool {
        self.passed_over.take()
    }

    /// Where `path` really is. terret's own links are not followed, since they may go.
    /// `None` if a link leaves the project.
    pub fn real(&self, path: &RelPath) -> Result<Option<RelPath>> {
        match self.tree.locate(path)? {
            Some(located) if !self.ledger.owns_file(&located) => self.tree.resolve(&located),
            located => Ok(located),
        }
    }

    /// What has the place of a folder that `path` needs, as a clause: a file, or another repository.
    /// That stays, and the client goes without.
    pub(crate) fn in_the_way(&self, path: &RelPath) -> Option<String> {
        let mut faults = self.tree.resolve_for_writing(path).err()?.0.into_iter();
        faults.find(|it| matches!(it.code, Code::NotAFolder | Code::NestedRepository)).map(|it| it.message)
    }

    /// Whether this pass may write to the real path `path`.
    pub fn may_write(&self, path: &RelPath) -> Result<bool> {
        if self.in_the_way(path).is_some() {
            return Ok(false);
        }
        let Some(tracked) = &self.tracked else { return Ok(true) };
        let is_personal = |entry: &terret_apply::Entry| {
            entry.sharing == Sharing::Personal
                && matches!(entry.thing, OwnedPart::File | OwnedPart::Link | OwnedPart::Created)
        };
        Ok(!tracked.contains(path)
            && !tracked.contains(&path.folder())
            && (self.ledger.owns_file(path)
                || self.ledger.at(path).iter().any(is_personal)
                || !self.is_users(path)?
                || self.tree.is_ignored(path)?))
    }

    /// Whether the user has a file at `path`, ignored or not.
    pub fn exists(&self, path: &RelPath) -> Result<bool> {
        self.real(path)?.map_or(Ok(true), |real| self.is_users(&real))
    }

    /// Whether the user has a file at `path` that this pass should reckon with.
    /// `local` says that it is personal by its client's convention.
    pub fn has(&self, path: &RelPath, local: bool) -> Result<bool> {
        if !self.exists(path)? {
            return Ok(false);
        }
        let hidden = !self.is_personal() && (local || self.tree.is_ignored(path)?);
        self.passed_over.set(self.passed_over.get() || hidden);
        Ok(!hidden)
    }

    /// Whether the file at this real path would still be there after `terret clean`.
    fn is_users(&self, path: &RelPath) -> Result<bool> {
        if self.tree.entry(path)? != Some(Entry::File) || self.ledger.owns_file(path) {
            return Ok(false);
        }
        if !self.ledger.created(path) {
            return Ok(true);
        }
        if let Some(known) = self.added_to.borrow().get(path) {
            return Ok(*known);
        }
        let added_to = match self.ledger.at(path).iter().find_map(|entry| entry.format) {
            Some(format) => self.holds_foreign(path, &mut Vec::new(), &*self.parse(path, format)?),
            None => !self.users_text(path)?.trim().is_empty(),
        };
        self.added_to.borrow_mut().insert(path.clone(), added_to);
        Ok(added_to)
    }

    /// Whether any part of `value`, which lies at `key`, is the user's.
    pub(crate) fn holds_foreign(&self, path: &RelPath, key: &mut Vec<String>, value: &Value) -> bool {
        match value {
            _ if self.ledger.owns_key(path, key) => false,
            Value::Array(list) => list.iter().any(|element| !self.ledger.owns_element(path, key, element)),
            Value::Object(map) => map.iter().any(|(name, inner)| {
                key.push(name.clone());
                let foreign = self.holds_foreign(path, key, inner);
                key.pop();
                foreign
            }),
            _ => true,
        }
    }

    /// The Markdown at this real path without terret's block, with LF endings. Empty if there is no such file.
    pub fn users_text(&self, path: &RelPath) -> Result<String> {
        let Some(file) = self.tree.read(path)? else { return Ok(String::new()) };
        let found = String::from_utf8_lossy(&file.bytes);
        block::remove(path, BlockStyle::Markdown, &text::normalise(&found))
    }

    /// The real path at which a client's shared file is edited.
    pub fn config_path(&self, file: &ConfigFile) -> Result<RelPath> {
        let mut chosen = &file.path;
        for other in &file.instead {
            if self.has(other, false)? {
                chosen = other;
                break;
            }
        }
        Ok(self.real(chosen)?.unwrap_or_else(|| chosen.clone()))
    }

    /// The keys that a shared file needs before any other, where the user's file does not settle that.
    pub fn header(&self, file: &ConfigFile, path: &RelPath) -> Result<Vec<Output>> {
        let beside = file.beside.as_ref().map(|other| self.header(other, &self.config_path(other)?));
        let beside = beside.transpose()?.unwrap_or_default();
        if file.header.is_empty() || (self.tree.entry(path)?.is_some() && !self.ledger.created(path)) {
            return Ok(beside);
        }
        let key =
            |(key, value): (&String, &Value)| Output::key(path.clone(), file.format, vec![key.clone()], value.clone());
        Ok(file.header.iter().map(key).chain(beside).collect())
    }

    /// Whether the user has an element in the list at `key` that goes by the name of `ours`, and is not equal to it.
    pub(crate) fn has_namesake(&self, ours: &Output, name_key: &str) -> Result<bool> {
        let Content::Element { format, key, value, .. } = &ours.content else { return Ok(false) };
        let list = self.users_value(&ours.path, *format, key)?.unwrap_or_default();
        let is_namesake = |theirs: &Value| theirs != value && theirs.get(name_key) == value.get(name_key);
        Ok(value.get(name_key).is_some() && list.as_array().is_some_and(|list| list.iter().any(is_namesake)))
    }

    /// The value that the user has at a key of a shared file, without terret's own elements.
    pub fn users_value(&self, path: &RelPath, format: terret_model::Format, key: &[String]) -> Result<Option<Value>> {
        if self.ledger.owns_key(path, key) {
            return Ok(None);
        }
        let file = self.parse(path, format)?;
        let value = terret_edit::get(&file, key);
        let Some(Value::Array(list)) = value else { return Ok(value.cloned()) };
        let mut lists = self.users_lists.borrow_mut();
        let users = lists.entry((path.clone(), key.to_vec())).or_insert_with(|| {
            list.iter().filter(|element| !self.ledger.owns_element(path, key, element)).cloned().collect()
        });
        Ok(Some(users.clone()))
    }

    pub(crate) fn parse(&self, path: &RelPath, format: terret_model::Format) -> Result<Rc<Value>> {
        if let Some(value) = self.parsed.borrow().get(path) {
            return Ok(value.clone());
        }
        let value = Rc::new(terret_edit::parse(path, format, &self.tree.read_text(path)?.unwrap_or_default())?);
        self.parsed.borrow_mut().insert(path.clone(), value.clone());
        Ok(value)
    }

    /// The output that makes the target of a dangling link at `path`, if there is one.
    pub(crate) fn mend(&self, path: &RelPath, real: &RelPath) -> Result<Option<Output>> {
        if path == real || real.is_within(terret_model::SOURCE_DIR) || self.tree.locate(path)?.as_ref() == Some(real) {
            return Ok(None);
        }
        let dangles = self.ledger.get(real, &OwnedPart::Folder).is_some() || self.tree.entry(real)?.is_none();
        Ok(dangles.then(|| Output::new(real.clone(), Content::Folder)))
    }
}
