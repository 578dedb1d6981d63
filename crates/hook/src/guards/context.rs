//! What every guard is given.

use std::path::{Path, PathBuf};

use serde_json::Value;
use terret_clients::Hooks;

use crate::call::Call;
use crate::effects::{self, Disk, Effects, Restricted};
use crate::paths::resolved;
use crate::project::{Places, Project};
use crate::request::Surroundings;
use crate::rule::Base;

pub struct Context<'a> {
    pub project: &'a Project,
    pub places: &'a Places,
    pub client: &'a str,
    pub dialect: &'a Hooks,
    pub around: &'a Surroundings<'a>,
    /// Reads the client's settings file in the home folder.
    pub user_settings: &'a dyn Fn() -> Option<Value>,
}

impl Context<'_> {
    pub fn is_among(&self, clients: &[String]) -> bool {
        clients.iter().any(|client| client == self.client)
    }

    /// The folder in which a rule's path starts.
    pub fn base(&self, base: Base) -> Option<&Path> {
        match base {
            Base::Project => Some(&self.places.root),
            Base::Home => self.around.home.as_deref(),
            Base::Absolute => self.places.root.ancestors().last(),
        }
    }

    /// What the call would do. Of the folders that it works on, only the `restricted` files are listed.
    pub fn effects(&self, call: &Call, restricted: Vec<Restricted>) -> Effects {
        let text = |path: &PathBuf| path.to_string_lossy().into_owned();
        let environment = |name: &str| match name {
            "HOME" => self.around.home.as_ref().map(text),
            _ => (self.around.variable)(name),
        };
        effects::of(call, &Disk::new(resolved(&self.places.root), restricted), &environment)
    }
}
