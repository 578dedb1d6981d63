//! The surface that is probed.

use terret_clients::{Home, Registry, Surface};
use terret_model::Result;

use super::list::{Fact, FactList};
use super::scope::Scope;
use super::{documents, hooks, instructions, restrictions, servers, tools, workplace};
use crate::marker::Markers;

/// A surface at both scopes.
#[derive(Debug, Clone)]
pub struct Subject {
    pub target: Surface,
    user: Option<Surface>,
}

impl Subject {
    /// The surfaces that these ids stand for.
    pub fn all(registry: &Registry, ids: &[impl AsRef<str>]) -> Result<Vec<Self>> {
        let at_home = registry.for_user(Home::default());
        let subject = |target: Surface| {
            // A client or surface that only a project describes has nothing in the home folder.
            let user = at_home.targets(&[&target.id]).ok().and_then(|mut found| found.pop());
            Self { user, target }
        };
        Ok(registry.targets(ids)?.into_iter().map(subject).collect())
    }

    /// Every fact about it, by kind and scope.
    pub fn facts(&self) -> Vec<Fact> {
        let (project, markers) = (&self.target, Markers::default());
        let mut all =
            FactList { project, target: project, scope: Scope::Project, markers, about: None, facts: Vec::new() };
        for (scope, target) in
            [(Scope::Project, project)].into_iter().chain(self.user.iter().map(|user| (Scope::User, user)))
        {
            (all.scope, all.target) = (scope, target);
            for list in [
                instructions::list,
                documents::list,
                servers::list,
                hooks::list,
                restrictions::list,
                tools::list,
                workplace::list,
            ] {
                list(&mut all);
            }
        }
        all.facts.sort_by_key(|fact| (fact.kind, fact.scope));
        all.facts
    }
}
