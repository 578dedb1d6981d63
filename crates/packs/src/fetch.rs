//! One pack: which commit to read, and whether what is there may be used.

use std::fmt;
use std::path::{Path, PathBuf};

use terret_model::{Code, Diagnostic, Failure, Hint, Result, text};
use terret_tree::{System, Tree};

use crate::git::{Cache, Repository};
use crate::item::{Catalogue, Content};
use crate::layout::{Purpose, detect};
use crate::location::Location;
use crate::lock::Pin;
use crate::origin::Origin;
use crate::saved::Saved;
use crate::spec::{Declared, Spec};
use crate::tip::{self, Choice};
use crate::{files, signature};

#[derive(Debug, Clone)]
pub(crate) struct PackRequest {
    pub declared: Declared,
    pub location: Location,
    pub needed_by: Option<String>,
    /// Set for a pack that lies beside the one that needs it.
    pub commit: Option<String>,
}

pub(crate) struct Fetched {
    pub content: Content,
    pub pin: Pin,
    /// The pinned key that signed it.
    pub signer: Option<String>,
    pub newer: Option<String>,
    /// Set if the project's own files stand in for the pack. The content then has no items.
    pub saved: Option<Saved>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Fetching {
    pub update: bool,
    pub force: bool,
    /// Whether the lock's hash was taken in another way, so that only its commit can be held against the pack.
    pub has_other_hash: bool,
}

impl PackRequest {
    pub fn new(declared: Declared, system: &System, base: &Path) -> Result<Self> {
        let location = Location::of(&declared.spec, system, base).map_err(|failure| place(failure, &declared))?;
        Ok(Self { declared, location, needed_by: None, commit: None })
    }

    pub fn name(&self) -> &str {
        &self.declared.name
    }

    /// The same for two requests for the same items.
    pub fn identity(&self) -> (String, &[String]) {
        (self.location.identity(&self.declared.spec.path), &self.declared.spec.plugins)
    }

    pub fn folder(&self) -> Option<PathBuf> {
        match &self.location {
            Location::Folder(folder) => Some(folder.join(self.declared.spec.path.as_str())),
            Location::Git(_) | Location::Server(_) => None,
        }
    }

    pub fn is_same_place(&self, pin: &Pin) -> bool {
        pin.source == self.declared.spec.source && pin.path == self.declared.spec.path
    }

    pub fn error(&self, code: Code, message: String) -> Diagnostic {
        Diagnostic::error(code, message).at(&self.declared.file, self.declared.line)
    }

    pub fn fetch(&self, cache: &Cache, vendor: &str, last: Option<&Pin>, how: Fetching) -> Result<Fetched> {
        let spec = &self.declared.spec;
        let checked = || {
            let locked = last.filter(|pin| pin.reference == spec.reference);
            let choice = self.choose_commit(cache, locked, how)?;
            let (mut origin, content) =
                self.read_after(last, cache, choice.commit.as_ref(), Purpose::Use { vendor })?;
            let hash = format!("sha256:{}", text::sha256(files::listing(origin.digests()).as_bytes()));
            let verified = (!spec.keys.is_empty()).then(|| signature::verify(&mut origin, &spec.keys)).transpose()?;
            let mut pin = Pin {
                source: spec.only_server().unwrap_or(&spec.source).clone(),
                reference: spec.reference.clone(),
                path: spec.path.clone(),
                choice: spec.choice(),
                tag: choice.tag,
                commit: choice.commit,
                hash,
                revision: verified.as_ref().map(|verified| verified.revision),
                ..Pin::default()
            };
            // A base's pages are not pinned, so a commit that changes nothing else is no reason to move.
            let is_same = |last: &&Pin| {
                let earlier = || self.read(cache, last.commit.as_ref(), Purpose::Use { vendor });
                last.hash == pin.hash && earlier().is_ok_and(|(_, earlier)| earlier.about == content.about)
            };
            if let Some(last) = locked.filter(|_| spec.base.is_some() && how.update && !how.force).filter(is_same) {
                (pin.tag, pin.commit) = (last.tag.clone(), last.commit.clone());
            }
            last.map_or(Ok(()), |last| check_against(&pin, last, how))?;
            Ok(Fetched {
                content,
                pin,
                signer: verified.map(|verified| verified.key),
                newer: choice.newer,
                saved: None,
            })
        };
        checked().map_err(|failure| place(failure, &self.declared))
    }

    /// Whether the pinned commit would have to be fetched.
    pub fn is_remote(&self, cache: &Cache, pin: &Pin) -> bool {
        let Location::Git(url) = &self.location else { return false };
        pin.commit.as_ref().is_some_and(|commit| !Repository::new(cache, url).has(commit))
    }

    pub fn read(&self, cache: &Cache, commit: Option<&String>, purpose: Purpose<'_>) -> Result<(Origin, Content)> {
        self.read_after(None, cache, commit, purpose)
    }

    fn read_after(
        &self,
        last: Option<&Pin>,
        cache: &Cache,
        commit: Option<&String>,
        purpose: Purpose<'_>,
    ) -> Result<(Origin, Content)> {
        let spec = &self.declared.spec;
        let mut origin = match (&self.location, commit) {
            (Location::Git(url), Some(commit)) => Origin::commit(&Repository::new(cache, url), commit, &spec.path)?,
            (Location::Server(_), _) => Origin::empty(),
            _ => {
                Origin::folder(&cache.system, &self.folder().unwrap_or_default())?.knowing(last.map(|pin| &pin.trusted))
            }
        };
        let content = detect::read(&mut origin, spec, purpose)?;
        Ok((origin, content))
    }

    fn choose_commit(&self, cache: &Cache, locked: Option<&Pin>, how: Fetching) -> Result<Choice> {
        let Location::Git(url) = &self.location else { return Ok(Choice::default()) };
        if self.commit.is_some() {
            return Ok(Choice { commit: self.commit.clone(), ..Choice::default() });
        }
        match locked.filter(|pin| pin.commit.is_some()) {
            Some(pin) if !how.update => Ok(Choice { commit: pin.commit.clone(), tag: pin.tag.clone(), newer: None }),
            locked => tip::choose(&Repository::new(cache, url), &self.declared, locked, how.force),
        }
    }
}

/// What a source offers at the tip of its ref. Nothing is taken.
pub fn catalogue(tree: &Tree, spec: &Spec, cache: &Cache) -> Result<Catalogue> {
    let declared = Declared { name: String::new(), spec: spec.clone(), file: String::new(), line: 1 };
    let request = PackRequest::new(declared, tree.system(), tree.root())?;
    let commit = request.choose_commit(cache, None, Fetching::default())?.commit;
    Ok(request.read(cache, commit.as_ref(), Purpose::Listing)?.1.catalogue)
}

fn check_against(pin: &Pin, last: &Pin, how: Fetching) -> Result<()> {
    if let (Some(now), Some(before)) = (pin.revision, last.revision)
        && now < before
    {
        let message = format!("revision {now} is older than revision {before}, which is in use");
        let hint = "to go back on purpose, remove the pack and add it again";
        return Err(Diagnostic::error(Code::PackRollback, message).hint(hint).into());
    }
    let pinned = pin.commit.is_some() && pin.commit == last.commit && pin.choice == last.choice;
    if pinned && pin.hash != last.hash && !how.update && !how.has_other_hash {
        let problem =
            Diagnostic::error(Code::PackHash, "the pinned commit does not give the content that the lock records");
        return Err(problem.hint(Hint::command("restore packs.lock from git, or pin anew with ", "update", "")).into());
    }
    Ok(())
}

/// Says which pack a failure is about, and where it was asked for unless a file of the pack is at fault.
pub(crate) fn place(failure: Failure, declared: &Declared) -> Failure {
    let placed = failure.0.into_iter().map(|problem| match problem.file {
        Some(_) => in_pack(problem, &declared.name),
        None => in_pack(problem, &declared.name).at(&declared.file, declared.line),
    });
    Failure(placed.collect())
}

/// A file of a pack is shown as `PACK:PATH`.
pub(crate) fn in_pack(mut diagnostic: Diagnostic, name: &str) -> Diagnostic {
    match &mut diagnostic.file {
        Some(file) if !Path::new(file).is_absolute() => *file = format!("{name}:{file}"),
        _ => diagnostic.message = format!("pack `{name}`: {}", diagnostic.message),
    }
    diagnostic
}

impl fmt::Display for PackRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Declared { spec, file, .. } = &self.declared;
        write!(f, "`{}`", spec.source)?;
        spec.reference.iter().try_for_each(|reference| write!(f, " at `{reference}`"))?;
        if !spec.path.is_root() {
            write!(f, " in `{}`", spec.path)?;
        }
        write!(f, " (from {file})")
    }
}
