//! A package's own rules and skills, such as `web/.claude/rules`, which hold for the files of that package.

use std::collections::BTreeSet;

use terret_clients::{InPackages, Slot, Surface};
use terret_model::{Kind, RelPath};

use crate::text::When;

/// The kinds that a package can have of its own.
pub const KINDS: [Kind; 2] = [Kind::Rule, Kind::Skill];

/// The client's folder that the slot lies in, unless a package can have no such slot.
pub fn client_folder(slot: &Slot) -> Option<&str> {
    let is_plain = slot.list.is_none() && !slot.needs_switches;
    slot.path.parts().next().filter(|name| is_plain && name.starts_with('.'))
}

/// The names of those folders, to search a tree for.
pub fn folder_names(surfaces: &[Surface]) -> Vec<&str> {
    let slots = surfaces.iter().flat_map(|surface| KINDS.into_iter().flat_map(|kind| surface.slots(kind)));
    slots.filter_map(client_folder).collect::<BTreeSet<_>>().into_iter().collect()
}

/// The folders that hold one of those, among the `found` paths. A hidden folder is no package.
pub fn packages(surfaces: &[Surface], found: &[RelPath]) -> BTreeSet<RelPath> {
    let names = folder_names(surfaces);
    let folders = found.iter().filter(|path| names.contains(&path.name())).map(RelPath::folder);
    folders.filter(|folder| !folder.is_root() && !folder.parts().any(|part| part.starts_with('.'))).collect()
}

/// The globs that say from the root what these mean in the package; for none, the whole package. Some clients match
/// from the root, so a glob may name the package already.
pub fn confined(package: &RelPath, globs: &[String]) -> Vec<String> {
    if globs.is_empty() {
        return vec![below(package, "/**", false)];
    }
    globs.iter().map(|glob| below(package, glob, true)).collect()
}

/// The globs that say in the package what these mean from the root. One that is for other files stays as it is.
pub fn released(package: &RelPath, globs: &[String]) -> Vec<String> {
    let prefix = format!("{}/", as_glob(package));
    let release = |glob: &String| {
        let (sign, rooted) = glob.strip_prefix('!').map_or(("", glob.as_str()), |rest| ("!", rest));
        let Some(rest) = rooted.strip_prefix(&prefix) else { return glob.clone() };
        let anchor = if rest.trim_end_matches('/').contains('/') || rest == "**" { "" } else { "/" };
        format!("{sign}{anchor}{rest}")
    };
    globs.iter().map(release).collect()
}

/// When the slot's client loads a package's file that at the root it would load `when`. `None` if it never does.
pub fn when(package: &RelPath, slot: &Slot, kind: Kind, when: When) -> Option<When> {
    let globs = match (when, slot.in_packages) {
        (When::Always, _) => confined(package, &[]),
        (When::Globs(globs), Some(InPackages::FromPackage)) => {
            globs.iter().map(|glob| below(package, glob, false)).collect()
        }
        (When::Globs(mut globs), Some(InPackages::FromRoot)) => {
            globs.retain(|glob| reaches(package, glob.trim_start_matches('!')));
            globs.iter().any(|glob| !glob.starts_with('!')).then(|| confined(package, &globs))?
        }
        (When::Globs(globs), _) => confined(package, &globs),
        (When::OnDemand, Some(_)) if kind == Kind::Skill => confined(package, &[]),
        (other, _) => return Some(other),
    };
    Some(When::Globs(globs))
}

/// Whether a glob that starts at the root is for files of the package.
pub(crate) fn reaches(package: &RelPath, glob: &str) -> bool {
    let rooted = glob.trim_start_matches("./").trim_start_matches('/');
    !glob.contains('/') || rooted.starts_with("**") || rooted.starts_with(&format!("{package}/"))
}

/// A glob without a slash matches at any depth.
fn below(package: &RelPath, glob: &str, may_name_package: bool) -> String {
    let (sign, glob) = glob.strip_prefix('!').map_or(("", glob), |rest| ("!", rest));
    let depth = if glob.trim_end_matches('/').contains('/') { "" } else { "**/" };
    let glob = glob.trim_start_matches("./").trim_start_matches('/');
    let folder = as_glob(package);
    let named = [package.as_str(), &folder].into_iter().find_map(|name| glob.strip_prefix(name)?.strip_prefix('/'));
    let rest = named.filter(|_| may_name_package).unwrap_or(glob);
    format!("{sign}{folder}/{depth}{rest}")
}

/// Clients do not agree on an escape, so a letter that means something in a glob, as in `[id]`, becomes `?`.
fn as_glob(package: &RelPath) -> String {
    package.as_str().replace(['[', ']', '{', '}', '*', '!', ','], "?")
}
