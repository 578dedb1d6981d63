//! The base as it would be after a write.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use terret_model::{RelPath, Result};

use crate::layout::Layout;
use crate::links::{Files, name_key};

#[derive(Clone)]
pub struct View<'a> {
    pub layout: &'a Layout,
    /// New content by file; `None` deletes.
    pub staged: BTreeMap<RelPath, Option<Vec<u8>>>,
    /// The files on disk by [`name_key`], listed when the first link needs them.
    names: Rc<OnceCell<HashMap<String, Vec<RelPath>>>>,
}

impl<'a> View<'a> {
    pub fn new(layout: &'a Layout) -> Self {
        Self { layout, staged: BTreeMap::new(), names: Rc::default() }
    }

    /// The base as it is on disk.
    pub fn unchanged(&self) -> Self {
        Self { layout: self.layout, staged: BTreeMap::new(), names: self.names.clone() }
    }

    pub fn read(&self, file: &RelPath) -> Result<Option<Vec<u8>>> {
        self.staged.get(file).map_or_else(|| self.layout.read(file), |content| Ok(content.clone()))
    }

    pub fn text(&self, file: &RelPath) -> Result<Option<String>> {
        self.read(file)?.map(|bytes| Ok(terret_model::text::utf8(file, &bytes)?.to_owned())).transpose()
    }

    pub fn exists(&self, path: &RelPath) -> bool {
        self.is_file(path) || self.is_folder(path)
    }

    pub fn put(&mut self, file: &RelPath, text: String) {
        self.staged.insert(file.clone(), Some(text.into_bytes()));
    }
}

impl Files for View<'_> {
    fn layout(&self) -> &Layout {
        self.layout
    }

    fn is_file(&self, path: &RelPath) -> bool {
        self.staged
            .get(path)
            .map_or_else(|| self.layout.on_disk(path).is_ok_and(|path| path.is_file()), Option::is_some)
    }

    /// A folder goes with its last file.
    fn is_folder(&self, path: &RelPath) -> bool {
        let staged: Vec<_> = self.staged.iter().filter(|(file, _)| *file != path && file.is_within(path)).collect();
        if staged.is_empty() {
            return self.layout.on_disk(path).is_ok_and(|path| path.is_dir());
        }
        staged.iter().any(|(_, content)| content.is_some())
            || self.layout.files(path).iter().any(|file| !self.staged.contains_key(file))
    }

    fn named(&self, key: &str) -> Vec<RelPath> {
        let on_disk = self.names.get_or_init(|| {
            let mut names = HashMap::<_, Vec<_>>::new();
            for file in self.layout.page_folders().iter().flat_map(|folder| self.layout.files(folder)) {
                names.entry(name_key(file.name())).or_default().push(file);
            }
            names
        });
        let kept = on_disk.get(key).into_iter().flatten().filter(|file| !self.staged.contains_key(*file));
        let staged = self.staged.iter().filter(|(file, content)| content.is_some() && name_key(file.name()) == key);
        kept.chain(staged.map(|(file, _)| file)).cloned().collect()
    }
}
