//! Where a document's links and imports start, and which of their targets a copy takes along.

use terret_apply::Ledger;
use terret_clients::Surface;
use terret_dialects::links::{self, Base, Form};
use terret_model::{Document, Kind, Ownership, RelPath};
use terret_tree::Tree;

/// Where the references of a document's source start. `is_there` says whether the team has a file.
pub fn base_of(document: &Document, surfaces: &[Surface], is_there: impl Fn(&RelPath) -> bool) -> Base {
    let path = document.location.as_ref().unwrap_or(&document.meta.path);
    let slots = || surfaces.iter().flat_map(|surface| surface.slots(document.kind()));
    let place = |top: RelPath| Some((slots().find(|slot| path.is_within(top.join(&slot.path)))?, top));
    let own = path.ancestors().filter(|_| document.meta.is_home()).filter_map(place).last();
    let base = Base::in_slot(path, document.kind(), own.as_ref().map(|(slot, _)| *slot));
    let Some((_, package)) = own.filter(|(_, top)| !top.is_root() && base.imports.is_root()) else { return base };
    // Such imports start where the client does, and the author may have started it in the package.
    let mut imports = links::references(&document.body);
    imports.retain(|it| it.form == Form::Import || it.is_mdc);
    let found = |base: &Base| imports.iter().filter_map(|it| it.target(base)).filter(&is_there).count();
    let inside = Base { imports: package, ..base.clone() };
    if found(&inside) >= found(&base).max(1) { inside } else { base }
}

/// What lies in a skill goes along with it, and so does what lies beside it among the skills.
pub fn goes_along(document: &Document, target: &RelPath) -> bool {
    let folder = document.location.as_ref().unwrap_or(&document.meta.path).folder();
    let along = if folder.folder().name() == "skills" { folder.folder() } else { folder };
    document.kind() == Kind::Skill && target.is_within(&along)
}

/// Whether people keep a file or folder there that every checkout has.
pub fn is_teams(tree: &Tree, ledger: &Ledger, path: &RelPath) -> bool {
    let Ok(Some(real)) = tree.resolve(path) else { return false };
    let is_shared = |path: &RelPath| !ledger.owns_file(path) && tree.is_ignored(path) == Ok(false);
    tree.entry(&real).is_ok_and(|entry| entry.is_some()) && is_shared(path) && is_shared(&real)
}
