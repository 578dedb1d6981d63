//! A package's own rules and skills as items of the project: what they are called, and what ties them to the package.

use std::collections::HashMap;
use std::sync::Arc;

use terret_dialects::{plain_name, prose};
use terret_load::packages::confined;
use terret_model::{Document, Kind, RelPath, Trigger};

use super::files::NativeFile;

/// The names that items have so far. Commands count as skills, which they become in many clients.
pub(super) struct Names(HashMap<(bool, String), Option<Arc<str>>>);

fn key(kind: Kind, name: &str) -> (bool, String) {
    (kind == Kind::Rule, plain_name(name))
}

impl Names {
    /// Those of the root's items, with their texts.
    pub fn of<'d>(documents: impl Iterator<Item = &'d Document>) -> Self {
        let documents = documents.filter(|it| it.kind() != Kind::Agent);
        Self(documents.map(|it| (key(it.kind(), it.name()), Some(it.body.clone()))).collect())
    }

    pub fn take(&mut self, document: &Document) {
        self.0.insert(key(document.kind(), document.name()), None);
    }

    /// The name of the file's item, unless it only repeats the root's item of that name. A skill keeps its own where
    /// it can, so that a client which is started in the package takes the home and its copy for one.
    pub fn free(&self, file: &NativeFile<'_>, package: &RelPath) -> Option<String> {
        let long = package.join(&file.name).to_string();
        let (own, long) =
            if file.kind == Kind::Rule { (long.clone(), long) } else { (file.name.clone(), plain_name(&long)) };
        if self.0.get(&key(file.kind, &own)).and_then(Option::as_ref).is_some_and(|it| prose::same(it, &file.page.body))
        {
            return None;
        }
        let numbered = (2..).map(|number| format!("{long}-{number}"));
        [own, long.clone()].into_iter().chain(numbered).find(|name| !self.0.contains_key(&key(file.kind, name)))
    }
}

/// The item as it must be at the root: with the package in its globs, or else in its description.
pub(super) fn confine(mut document: Document, package: &RelPath) -> Document {
    let globs = match document.trigger() {
        _ if document.kind() == Kind::Skill => return described(document, package),
        Trigger::OnDemand => return described(document, package),
        Trigger::Always => Vec::new(),
        Trigger::Globs(globs) => globs,
    };
    document.front.0.retain(|field| !["paths", "alwaysApply"].contains(&field.key.as_str()));
    document.front.set("globs", confined(package, &globs));
    document
}

fn described(mut document: Document, package: &RelPath) -> Document {
    if document.kind() == Kind::Skill || !document.is_manual() {
        let description = format!("For work in {package}/. {}", document.description().trim());
        document.front.set("description", description);
    }
    if let Some(globs) = document.front.list("paths") {
        document.front.set("paths", confined(package, &globs));
    }
    if document.kind() == Kind::Skill && document.meta.path.folder().name() != document.name() {
        let name = document.name().to_owned();
        document.front.set("name", name);
    }
    document
}
