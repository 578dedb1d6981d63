//! A client's data as a list of facts, each with the experiment that would show it false.
//!
//! The wording of a fact is its identity in a recorded run, so it names every value that its experiment rests on.

mod documents;
mod experiment;
mod hooks;
mod instructions;
mod probe;
mod restrictions;
mod servers;
mod workplace;

use serde::Serialize;
use serde_json::{Value, json};
use terret_clients::{Home, Keys, Level, Registry, Run, Switch, Target};
use terret_model::{Kind, RelPath, Result};

use crate::marker::{Marker, Mint};
use crate::stage::{Files, Scene};
use experiment::Experiment;
pub use probe::{Finding, Probe, probe};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    Project,
    User,
}

impl Scope {
    fn of(self, scene: &mut Scene) -> &mut Files {
        match self {
            Self::Project => &mut scene.project,
            Self::User => &mut scene.home,
        }
    }

    fn show(self, path: &RelPath) -> String {
        if self == Self::User { format!("~/{path}") } else { path.to_string() }
    }
}

#[derive(Debug, Clone)]
pub struct Fact {
    pub kind: Kind,
    pub scope: Scope,
    /// The file or folder that it is about.
    pub place: String,
    /// What holds there.
    pub statement: String,
    /// It says that the place is read; the other facts about a place are details.
    pub is_slot: bool,
    /// A name in the client's `evidence`.
    pub evidence: Option<String>,
    experiment: Option<Experiment>,
}

impl Fact {
    pub fn claim(&self) -> String {
        format!("{} {}: {}", self.kind, self.place, self.statement)
    }

    pub fn level(&self, run: Option<&Run>) -> Level {
        let confirmed = self.experiment.is_some() && run.is_some_and(|run| run.confirmed.contains(&self.claim()));
        if confirmed { Level::Probed } else { Level::Documented }
    }
}

/// A surface at both scopes.
#[derive(Debug, Clone)]
pub struct Subject {
    pub target: Target,
    user: Option<Target>,
}

impl Subject {
    /// The surfaces that these ids stand for.
    pub fn all(registry: &Registry, ids: &[impl AsRef<str>]) -> Result<Vec<Self>> {
        let at_home = registry.for_user(Home::default());
        let subject = |target: Target| {
            // A client or surface that only a project describes has nothing in the home folder.
            let user = at_home.targets(&[&target.id]).ok().and_then(|mut found| found.pop());
            Self { user, target }
        };
        Ok(registry.targets(ids)?.into_iter().map(subject).collect())
    }

    /// Every fact about it, by kind and scope.
    pub fn facts(&self) -> Vec<Fact> {
        let (project, mint) = (&self.target, Mint::default());
        let mut sheet = Sheet { project, target: project, scope: Scope::Project, mint, about: None, facts: Vec::new() };
        for (scope, target) in
            [(Scope::Project, project)].into_iter().chain(self.user.iter().map(|user| (Scope::User, user)))
        {
            (sheet.scope, sheet.target) = (scope, target);
            for list in
                [instructions::list, documents::list, servers::list, hooks::list, restrictions::list, workplace::list]
            {
                list(&mut sheet);
            }
        }
        sheet.facts.sort_by_key(|fact| (fact.kind, fact.scope));
        sheet.facts
    }
}

/// The facts as they are being listed.
struct Sheet<'a> {
    project: &'a Target,
    /// The surface at this scope. Formats are the same at both, so at the user's only places are listed.
    target: &'a Target,
    scope: Scope,
    mint: Mint,
    about: Option<(Kind, String, Option<String>)>,
    facts: Vec<Fact>,
}

impl<'a> Sheet<'a> {
    /// Sets the place that the next facts are about.
    fn about(&mut self, kind: Kind, path: &RelPath, evidence: &Option<String>) {
        self.about = Some((kind, self.scope.show(path), evidence.clone()));
    }

    fn marker(&mut self) -> Marker {
        self.mint.marker()
    }

    fn push(&mut self, is_slot: bool, statement: String, experiment: Option<Experiment>) {
        let has_tools = self.target.launch().is_some_and(|launch| launch.shell.is_some());
        let experiment = experiment.filter(|it| has_tools || it.steps.is_empty());
        if let Some((kind, place, evidence)) = self.about.clone() {
            self.facts.push(Fact { kind, scope: self.scope, place, statement, is_slot, evidence, experiment });
        }
    }

    fn slot(&mut self, statement: impl Into<String>, experiment: impl Into<Option<Experiment>>) {
        self.push(true, statement.into(), experiment.into());
    }

    fn detail(&mut self, statement: impl Into<String>, experiment: impl Into<Option<Experiment>>) {
        self.push(false, statement.into(), experiment.into());
    }

    fn awaits(&mut self, condition: Option<&String>) {
        if let Some(condition) = condition.and_then(|name| self.target.client.conditions.get(name)) {
            self.detail(format!("is inactive until you {}", condition.cure), None);
        }
    }

    /// The places of this kind that the client is said not to read.
    fn not_read(&self, kind: Kind) -> &'a [RelPath] {
        self.target.client.not_read.get(&kind).filter(|_| self.scope == Scope::Project).map_or(&[], Vec::as_slice)
    }

    /// The experiment with a setting made for the file at `path`.
    fn switched(&self, experiment: Experiment, switch: &Switch, path: &RelPath) -> Experiment {
        let Some(file) = self.target.client.files.get(&switch.file) else { return experiment };
        let from_home = switch.value == "{path}" && self.scope == Scope::User;
        let spelt = if from_home { format!("{{home}}/{path}") } else { path.to_string() };
        let value = if switch.value == "{path}" { json!(spelt) } else { switch.value.clone() };
        // A project's list may replace the user's.
        let experiment = Experiment { alone: experiment.alone || from_home, ..experiment };
        let value = if switch.element { json!([value]) } else { value };
        experiment.set(self.scope, file.path.clone(), file.format, &switch.key, value)
    }
}

/// `a`, `b` as code.
fn code_list(words: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    words.into_iter().map(|word| format!("`{word}`")).collect::<Vec<_>>().join(", ")
}

fn show_keys(keys: &Keys) -> String {
    code_list(keys.iter().map(|(key, value): (_, &Value)| format!("{key}: {value}")))
}

fn show_switch(switch: &Switch) -> String {
    format!("`{}` {} `{}`", switch.key.join("."), if switch.element { "holding" } else { "set to" }, switch.value)
}
