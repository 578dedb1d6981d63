//! A client's data as a list of facts, each with the experiment that would show it false.
//!
//! The wording of a fact is its identity in a recorded run, so it names every value that its experiment rests on.

mod documents;
mod experiment;
mod instructions;
mod probe;
mod servers;

use serde::Serialize;
use serde_json::{Value, json};
use terret_clients::{Keys, Level, Run, Switch, Target};
use terret_model::{Kind, RelPath};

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

/// Every fact about a surface, by kind and scope.
pub fn facts(target: &Target) -> Vec<Fact> {
    let mut sheet = Sheet { target, scope: Scope::Project, mint: Mint::default(), about: None, facts: Vec::new() };
    instructions::list(&mut sheet);
    documents::list(&mut sheet);
    servers::list(&mut sheet);
    sheet.facts.sort_by_key(|fact| (fact.kind, fact.scope));
    sheet.facts
}

/// The facts as they are being listed.
struct Sheet<'a> {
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

    /// The places of this kind that the client is said not to read.
    fn not_read(&self, kind: Kind) -> &'a [RelPath] {
        self.target.client.not_read.get(&kind).filter(|_| self.scope == Scope::Project).map_or(&[], Vec::as_slice)
    }

    /// The experiment with a setting made for the file at `path`.
    fn switched(&self, experiment: Experiment, switch: &Switch, path: &RelPath) -> Experiment {
        let Some(file) = self.target.client.files.get(&switch.file) else { return experiment };
        let value = if switch.value == "{path}" { json!(self.scope.show(path)) } else { switch.value.clone() };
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
