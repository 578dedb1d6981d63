//! `bindings.toml` in the user's source: which of the user's packs go to which folders and clients.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;
use terret_edit::Document;
use terret_model::{Code, Diagnostic, Failure, Format, Place, RelPath, Result};
use terret_tree::{System, Tree};

use crate::environment::Environment;
use crate::naming;

const FILE: &str = ".terret/bindings.toml";
const VERSION: u64 = 1;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Binding {
    /// Absolute, or from `~`. Absent: the clients' files in the home folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    /// The `origin` that the folder's repository had when it was bound.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remote: Option<String>,
    /// Empty: all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub clients: Vec<String>,
    pub packs: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bindings {
    version: u64,
    /// The packs that `bind` put into the user's source. They leave it with their last binding.
    #[serde(default)]
    pub added: Vec<String>,
    #[serde(default, rename = "binding")]
    pub all: Vec<Binding>,
}

impl Binding {
    pub fn place(&self, home: &Tree) -> Option<PathBuf> {
        let folder = self.folder.as_deref()?;
        Some(home.system().real_path(&home.root().join(if folder == "~" {
            ""
        } else {
            folder.trim_start_matches("~/")
        })))
    }

    /// Where its packs go, in words: `in ~/work for claude`.
    pub fn receiver(&self) -> String {
        let place = self.folder.as_ref().map_or("at user scope".to_owned(), |folder| format!("in {folder}"));
        if self.clients.is_empty() { place } else { format!("{place} for {}", self.clients.join(", ")) }
    }

    pub fn is_for(&self, surface: &str) -> bool {
        self.clients.is_empty() || self.clients.iter().any(|id| terret_model::Audience::covers(id, surface))
    }

    /// Fails if the folder is gone or has become another repository: its packs may be meant for nobody else.
    fn check(&self, home: &Tree) -> Result<()> {
        let (Some(folder), Some(place)) = (&self.folder, self.place(home)) else { return Ok(()) };
        let unbind = format!(
            "`terret unbind --folder {}`",
            if folder.contains(' ') { format!("'{folder}'") } else { folder.clone() }
        );
        let error = if !home.system().is_folder(&place) {
            Diagnostic::error(Code::BindingVanished, format!("the bound folder `{folder}` is gone"))
                .hint(format!("bring it back, or run {unbind} and bind its new place"))
        } else if let Some(bound) = &self.remote
            && let now = origin(home.system(), &place)
            && now.as_ref() != Some(bound)
        {
            let now = now.map_or("has no remote".to_owned(), |now| format!("is a checkout of {now}"));
            Diagnostic::error(
                Code::BindingMoved,
                format!("`{folder}` was bound as a checkout of {bound}, and now {now}"),
            )
            .hint(format!("if the packs still belong there, run `terret bind` with them again; else {unbind}"))
        } else {
            return Ok(());
        };
        let file = RelPath::of(FILE);
        let text = home.read_text(&file)?.unwrap_or_default();
        let line = text.lines().position(|line| line.contains(&json!(folder).to_string())).unwrap_or(0) + 1;
        Err(error.at(home.shown(&file), line).into())
    }
}

impl Bindings {
    pub fn read(home: &Tree) -> Result<Self> {
        let file = RelPath::of(FILE);
        let Some(text) = home.read_text(&file)? else { return Ok(Self::default()) };
        let worded = |failure| naming::failure(home, failure);
        let value = terret_edit::parse(&file, Format::Toml, &text).map_err(worded)?;
        let error = match (value["version"].as_u64(), serde_json::from_value::<Self>(value)) {
            (Some(version), _) if version > VERSION => Diagnostic::error(
                Code::NewerFormat,
                format!("this file has format {version}, and this terret reads format {VERSION}"),
            )
            .line(1)
            .hint("update terret"),
            (_, Ok(bindings)) => return Ok(bindings),
            (_, Err(error)) => {
                let message = error.to_string();
                let at = message.split(['`', '"']).nth(1).and_then(|word| text.find(word)).unwrap_or(0);
                Diagnostic::error(Code::InvalidValue, message)
                    .line(terret_model::text::line_at(&text, at))
                    .hint("the file has `version = 1`, and each `[[binding]]` takes `folder`, `clients` and `packs`")
            }
        };
        Err(error.file(home.shown(&file)).into())
    }

    /// What is wrong with the bindings' folders.
    pub fn faults(&self, home: &Tree) -> Vec<Diagnostic> {
        self.all.iter().filter_map(|binding| binding.check(home).err()).flat_map(|failure| failure.0).collect()
    }

    /// Stages the file. The bindings that stay as they were keep their comments.
    pub fn stage(&self, home: &mut Tree) -> Result<()> {
        let (file, old) = (RelPath::of(FILE), Self::read(home)?);
        if self.all.is_empty() {
            return home.stage_removal(&home.locate(&file)?.unwrap_or(file));
        }
        let text = home.read_text(&file)?.unwrap_or_else(|| format!("version = {VERSION}\n"));
        let (mut document, list, added) =
            (Document::open(&file, Format::Toml, &text)?, ["binding".to_owned()], ["added".to_owned()]);
        let written = document.value()["binding"].as_array().cloned().unwrap_or_default();
        for (_, element) in old.all.iter().zip(&written).filter(|(binding, _)| !self.all.contains(binding)) {
            document.remove_element(&list, element)?;
        }
        document.remove_if_empty(&list)?;
        if self.added.is_empty() {
            document.remove(&added)?
        } else {
            document.set(&added, &json!(self.added), Place::Last)?
        }
        for binding in self.all.iter().filter(|binding| !old.all.contains(binding)) {
            document.add_element(&list, &json!(binding), Place::Last)?;
        }
        home.stage_text(&file, document.text())
    }

    /// Whether a pack is for some client in `folder`: it is bound there, or to no folder at all.
    pub fn reach(&self, home: &Tree, pack: &str, folder: &Path) -> Result<bool> {
        let holds = |binding: &Binding| binding.packs.iter().any(|name| name == pack);
        if !self.names(pack) || self.all.iter().any(|binding| binding.folder.is_none() && holds(binding)) {
            return Ok(true);
        }
        let around = self.around(home, folder)?;
        let named = around.iter().flat_map(|(_, binding)| &binding.clients).map(String::as_str);
        Ok(named.chain([""]).any(|surface| packs_for(&around, surface).iter().any(|name| *name == pack)))
    }

    /// Whether some binding of a pack is for chosen clients only.
    pub fn singles_out(&self, pack: &str) -> bool {
        self.all.iter().any(|binding| !binding.clients.is_empty() && binding.packs.iter().any(|name| name == pack))
    }

    pub fn names(&self, pack: &str) -> bool {
        self.all.iter().any(|binding| binding.packs.iter().any(|name| name == pack))
    }

    /// The bindings of `folder` and of the folders above it, each with its depth. A shallower one never stands in for
    /// one whose folder is gone, so that is an error.
    pub fn around(&self, home: &Tree, folder: &Path) -> Result<Vec<(usize, &Binding)>> {
        let placed: Vec<_> = self.all.iter().filter_map(|binding| Some((binding.place(home)?, binding))).collect();
        let above: Vec<_> = placed.iter().filter(|(place, _)| folder.starts_with(place)).collect();
        let deepest = above.iter().map(|(place, _)| place).max();
        for (place, binding) in &placed {
            let may_have_been_here =
                !home.system().is_folder(place) && deepest.is_some_and(|deepest| place.starts_with(deepest));
            if folder.starts_with(place) || may_have_been_here {
                binding.check(home)?;
            }
        }
        Ok(above.into_iter().map(|(place, binding)| (place.components().count(), *binding)).collect())
    }
}

/// The packs that a surface gets: those of the deepest bindings that are for it.
pub fn packs_for<'a>(bindings: &[(usize, &'a Binding)], surface: &str) -> Vec<&'a String> {
    let own = || bindings.iter().filter(|(_, binding)| binding.is_for(surface));
    let deepest = own().map(|(depth, _)| *depth).max();
    own().filter(|(depth, _)| Some(*depth) == deepest).flat_map(|(_, binding)| &binding.packs).collect()
}

/// The `origin` of the repository in `folder`.
#[expect(clippy::disallowed_methods, reason = "the record of reads ends here")]
pub(crate) fn origin(system: &System, folder: &Path) -> Option<String> {
    system.stop_recording("git is asked for a bound folder's remote");
    terret_kb::origin(folder)
}

/// At user scope, fails if a bound folder is gone or has become another repository.
pub fn refuse_broken(env: &Environment) -> Result<()> {
    if !env.user {
        return Ok(());
    }
    let home = env.home_tree()?;
    let faults = Bindings::read(&home)?.faults(&home);
    if faults.is_empty() { Ok(()) } else { Err(Failure(faults)) }
}
