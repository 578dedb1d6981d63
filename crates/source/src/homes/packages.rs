//! A package's own rules and skills as items of the project: what they are called, and what ties them to the package.

use std::collections::HashMap;

use terret_dialects::links::bare;
use terret_dialects::{plain_name, prose};
use terret_load::packages::confined;
use terret_model::{Document, Front, Kind, RelPath, Trigger};

use super::files::NativeFile;

/// What has a name already.
enum Holder<'d> {
    /// An item of the root's.
    Item(&'d Document),
    /// A client's file at the root that is no home yet. It may be the copy of a package's item, as `eject` leaves one.
    File(&'d Document),
    Package,
}

/// The names that are in use so far. Commands count as skills, which they become in many clients.
pub(super) struct Names<'d>(HashMap<(bool, String), Vec<Holder<'d>>>);

fn key(kind: Kind, name: &str) -> (bool, String) {
    (kind == Kind::Rule, plain_name(name))
}

impl<'d> Names<'d> {
    /// Those of the root's items, and of its other files.
    pub fn of(items: impl Iterator<Item = &'d Document>, files: impl Iterator<Item = &'d Document>) -> Self {
        let mut names = Self(HashMap::new());
        items.for_each(|it| names.add(it, Holder::Item(it)));
        files.for_each(|it| names.add(it, Holder::File(it)));
        names
    }

    pub fn take(&mut self, document: &Document) {
        self.add(document, Holder::Package);
    }

    fn add(&mut self, document: &Document, holder: Holder<'d>) {
        if document.kind() != Kind::Agent {
            self.0.entry(key(document.kind(), document.name())).or_default().push(holder);
        }
    }

    /// The name of the file's item, unless it only repeats the root's item of that name. A skill keeps its own where
    /// it can, so that a client which is started in the package takes the home and its copy for one. `is_shared` says
    /// whether the item of a name has had its home in this package.
    pub fn free(&self, file: &NativeFile<'_>, package: &RelPath, is_shared: impl Fn(&str) -> bool) -> Option<String> {
        let long = package.join(&file.name).to_string();
        let (own, long) =
            if file.kind == Kind::Rule { (long.clone(), long) } else { (file.name.clone(), plain_name(&long)) };
        let others = |name: &str| -> Vec<&Holder<'d>> {
            let is_copy = |it: &Document| {
                is_confined(it, package) && (is_shared(name) || prose::same(&bare(&it.body), &bare(&file.page.body)))
            };
            let holders = self.0.get(&key(file.kind, name)).into_iter().flatten();
            holders.filter(|holder| !matches!(holder, Holder::File(it) if is_copy(it))).collect()
        };
        let is_repeated = |holder: &Holder<'d>| matches!(holder, Holder::Item(it) | Holder::File(it) if prose::same(&it.body, &file.page.body));
        if others(&own).into_iter().any(is_repeated) {
            return None;
        }
        let numbered = (2..).map(|number| format!("{long}-{number}"));
        [own, long.clone()].into_iter().chain(numbered).find(|name| others(name).is_empty())
    }
}

/// What a description starts with.
fn lead(package: &RelPath) -> String {
    format!("For work in {package}/.")
}

/// Whether a document at the root is as [`confine`] leaves it.
fn is_confined(document: &Document, package: &RelPath) -> bool {
    match (document.kind(), document.trigger()) {
        (Kind::Rule, Trigger::Always) => false,
        (Kind::Rule, Trigger::Globs(globs)) => confined(package, &globs) == globs,
        (Kind::Rule, _) if document.is_manual() => true,
        _ => document.description().starts_with(&lead(package)),
    }
}

/// Takes out of the keys of a copy what [`confine`] has put in. Globs stay as they are for a home whose own start at
/// the root.
pub fn release(front: &mut Front, package: &RelPath, is_from_root: bool) {
    if let Some(own) = front.text("description").and_then(|text| text.strip_prefix(&lead(package))) {
        front.set("description", own.trim_start().to_owned());
    }
    for key in ["globs", "paths"] {
        if let Some(globs) = front.list(key).filter(|_| !is_from_root) {
            front.set(key, terret_load::packages::released(package, &globs));
        }
    }
}

/// The item as it must be at the root: with the package in its globs, or else in its description.
pub fn confine(mut document: Document, package: &RelPath) -> Document {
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
        let description = format!("{} {}", lead(package), document.description().trim());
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
