//! A copy that the user had beside a home: whether it says the same, and what it must become to do so again.

use std::borrow::Cow;

use terret_clients::Slot;
use terret_dialects::links::{self, Base};
use terret_dialects::parse::{self, Page};
use terret_dialects::{MANUAL, SurfaceSlot, Vocabulary, globs, prose, render};
use terret_model::{Document, Field, File, Front, Kind, RelPath, text};

use super::files::NativeFile;
use super::search::Search;
use crate::references::{base_of, goes_along, is_teams};

/// The keys whose absence says something too, so that they are never a follower's own.
const STEERING_KEYS: [&str; 5] = ["tools", "disallowedTools", "readonly", "argument-hint", MANUAL];

impl Search<'_> {
    /// The item with its links and imports as they must read in the copy. `own` is the copy in portable terms.
    pub(super) fn seen_from<'d>(&self, home: &'d Document, copy: &NativeFile<'_>, own: &Document) -> Cow<'d, Document> {
        let from = base_of(home, self.surfaces, |path| is_teams(self.tree, self.ledger, path));
        let to = Base::in_slot(&copy.path, copy.kind, Some(copy.owner().slot));
        let mut seen = Cow::Borrowed(home);
        if let Some(body) = self.respelt(home, (&home.body, &from), (&own.body, &to)) {
            seen.to_mut().body = body.into();
        }
        for (at, (below, file)) in home.files.iter().enumerate().filter(|(_, it)| it.0.name().ends_with(".md")) {
            let [from, to] = [&from, &to].map(|it| Base::in_slot(&it.links.join(below), Kind::Skill, None));
            let its = copy.files.iter().find(|(path, _)| path == below).map_or(&[][..], |(_, its)| &its.bytes);
            let [text, its] = [&file.bytes, its].map(|bytes| str::from_utf8(bytes).unwrap_or_default());
            if let Some(text) = self.respelt(home, (text, &from), (its, &to)) {
                seen.to_mut().files[at].1.bytes = text.into_bytes().into();
            }
        }
        seen
    }

    /// A text of the home's, if it must read otherwise in the copy. A reference that the copy has keeps its spelling.
    fn respelt(&self, home: &Document, (text, from): (&str, &Base), (copy, to): (&str, &Base)) -> Option<String> {
        let has = (text != copy).then(|| links::references(copy))?;
        let respelt = links::rewritten(text, |reference| {
            let is_there = has.iter().any(|it| copy[it.span.clone()] == text[reference.span.clone()]);
            let target = reference.target(from).filter(|target| !is_there && !goes_along(home, target))?;
            match has.iter().find(|it| it.form == reference.form && it.target(to).as_ref() == Some(&target)) {
                Some(kept) => Some(copy[kept.span.clone()].to_owned()),
                None => reference.leading_to(&target, to).filter(|_| is_teams(self.tree, self.ledger, &target)),
            }
        });
        (respelt != text).then(|| respelt.into_owned())
    }
}

/// The copy's own keys, with all that the home says. `own` is the copy in portable terms. `None` if its place cannot
/// carry the item.
pub(super) fn in_step(home: &Document, copy: &NativeFile<'_>, own: &Document, vocabulary: &Vocabulary) -> Option<Page> {
    let dialect = copy.dialect(vocabulary);
    let wanted = render(home, &home.trigger(), &dialect)?;
    let mut page = copy.page.clone();
    // A skill that stands in for another kind is made manual so that a client which has the item does not list it too.
    let hides = copy.kind == Kind::Skill && home.kind() != Kind::Skill && own.is_manual();
    let is_hiding = |key: &str| hides && (key == MANUAL || dialect.slot.manual.contains_key(key));
    for field in parse::remainder(&wanted.front, &copy.page.front, &dialect, false).0 {
        let is_described = copy.page.front.text("description").is_some() && home.front.text("description").is_some();
        let is_its_own = field.key == "name" || (field.key == "description" && !is_described);
        if !is_its_own && !is_hiding(&field.key) && !dialect.slot.set.contains_key(&field.key) {
            page.front.put(field);
        }
    }
    if copy.kind != Kind::Rule {
        let mut steering = steering_keys(own, &dialect);
        steering.retain(|key| !is_hiding(key));
        page.front.0.retain(|field| !steering.contains(&field.key) || wanted.front.field(&field.key).is_some());
    }
    let applies_alike = globs::same_trigger(home.trigger(), own.trigger()) && home.is_manual() == own.is_manual();
    if copy.kind == Kind::Rule && !applies_alike {
        // A manual rule is one without a description, which no rendering gives.
        if home.is_manual() {
            return None;
        }
        set_activation(&mut page.front, wanted.front, dialect.slot);
    }
    if !prose::same(&copy.page.body, &wanted.body) && !prose::same(&own.body, &home.body) {
        page.body = wanted.body.to_string();
    }
    Some(page)
}

/// The native keys that the document's [`STEERING_KEYS`] become.
fn steering_keys(document: &Document, dialect: &SurfaceSlot<'_>) -> Vec<String> {
    if STEERING_KEYS.iter().all(|key| document.front.field(key).is_none()) {
        return Vec::new();
    }
    let mut bare = document.clone();
    bare.front.0.retain(|field| !STEERING_KEYS.contains(&field.key.as_str()));
    let keys = |it: &Document| render(it, &it.trigger(), dialect).map(|native| native.front).unwrap_or_default();
    let without = keys(&bare);
    keys(document).0.into_iter().map(|field| field.key).filter(|key| without.field(key).is_none()).collect()
}

fn set_activation(front: &mut Front, wanted: Front, slot: &Slot) {
    let is_activation = |field: &Field| slot.knows(&field.key) && !slot.hide.contains_key(&field.key);
    front.0.retain(|field| field.key == "description" || !is_activation(field));
    wanted.0.into_iter().filter(is_activation).for_each(|field| front.put(field));
}

/// Whether a skill's other files are the home's.
pub(super) fn has_same_files(home: &Document, copy: &NativeFile<'_>) -> bool {
    let has = |files: &[(RelPath, File)], (path, file): &(RelPath, File)| {
        is_sidecar(copy, path) || files.iter().any(|(other, its)| other == path && is_same_file(file, its))
    };
    home.files.iter().all(|file| has(&copy.files, file)) && copy.files.iter().all(|file| has(&home.files, file))
}

/// Whether the file holds keys of the copy's own client.
pub(super) fn is_sidecar(copy: &NativeFile<'_>, path: &RelPath) -> bool {
    copy.readers.iter().filter_map(|reader| reader.slot.manual_file.as_ref()).any(|sidecar| sidecar.path == *path)
}

/// Whether two files differ at most in their line endings.
pub fn is_same_file(one: &File, other: &File) -> bool {
    let texts = str::from_utf8(&one.bytes).ok().zip(str::from_utf8(&other.bytes).ok());
    one.bytes == other.bytes || texts.is_some_and(|(one, other)| text::normalise(one) == text::normalise(other))
}
