//! One pack: which commit to read, and whether what is there may be used.

use std::fmt;
use std::path::{Path, PathBuf};

use terret_model::{Code, Diagnostic, Failure, Hint, Result, text};
use terret_tree::System;

use crate::git::{Cache, Repository, short};
use crate::item::Content;
use crate::layout::{Purpose, detect};
use crate::location::Location;
use crate::lock::Pin;
use crate::origin::Origin;
use crate::spec::Declared;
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

    /// `last` is what the lock holds for this place.
    pub fn fetch(&self, cache: &Cache, vendor: &str, last: Option<&Pin>, update: bool, force: bool) -> Result<Fetched> {
        let spec = &self.declared.spec;
        let checked = || {
            let locked = last.filter(|pin| pin.reference == spec.reference).and_then(|pin| pin.commit.as_ref());
            let commit = self.choose_commit(cache, locked, update, force)?;
            let (mut origin, content) = self.read(cache, vendor, commit.as_ref())?;
            let pin = Pin {
                source: spec.only_server().unwrap_or(&spec.source).clone(),
                reference: spec.reference.clone(),
                path: spec.path.clone(),
                choice: spec.choice(),
                commit,
                hash: format!("sha256:{}", text::sha256(files::listing(origin.digests()).as_bytes())),
                revision: (!spec.keys.is_empty()).then(|| signature::verify(&mut origin, &spec.keys)).transpose()?,
                ..Pin::default()
            };
            last.map_or(Ok(()), |last| check_against(&pin, last, update))?;
            Ok(Fetched { content, pin })
        };
        checked().map_err(|failure| place(failure, &self.declared))
    }

    pub fn read(&self, cache: &Cache, vendor: &str, commit: Option<&String>) -> Result<(Origin, Content)> {
        let spec = &self.declared.spec;
        let mut origin = match (&self.location, commit) {
            (Location::Git(url), Some(commit)) => Origin::commit(&Repository::new(cache, url), commit, &spec.path)?,
            (Location::Server(_), _) => Origin::empty(),
            _ => Origin::folder(&cache.system, &self.folder().unwrap_or_default())?,
        };
        let content = detect::read(&mut origin, spec, &Purpose::Use { vendor })?;
        Ok((origin, content))
    }

    fn choose_commit(
        &self,
        cache: &Cache,
        locked: Option<&String>,
        update: bool,
        force: bool,
    ) -> Result<Option<String>> {
        let Location::Git(url) = &self.location else { return Ok(None) };
        if let Some(commit) = self.commit.as_ref().or(locked.filter(|_| !update)) {
            return Ok(Some(commit.clone()));
        }
        let reference = self.declared.spec.reference.as_deref();
        let tip = Repository::new(cache, url).tip(reference)?;
        if let Some(locked) = locked.filter(|locked| tip.is_tag && **locked != tip.commit && !force) {
            let tag = reference.unwrap_or_default();
            let message = format!("the tag `{tag}` moved from {} to {}", short(locked), short(&tip.commit));
            let hint =
                Hint::command("find out why, then accept it with ", &format!("update {} --force", self.name()), "");
            return Err(Diagnostic::error(Code::PackTagMoved, message).hint(hint).into());
        }
        Ok(Some(tip.commit))
    }
}

fn check_against(pin: &Pin, last: &Pin, update: bool) -> Result<()> {
    if let (Some(now), Some(before)) = (pin.revision, last.revision)
        && now < before
    {
        let message = format!("revision {now} is older than revision {before}, which is in use");
        let hint = "to go back on purpose, remove the pack and add it again";
        return Err(Diagnostic::error(Code::PackRollback, message).hint(hint).into());
    }
    let pinned = pin.commit.is_some() && pin.commit == last.commit && pin.choice == last.choice;
    if pinned && pin.hash != last.hash && !update {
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
