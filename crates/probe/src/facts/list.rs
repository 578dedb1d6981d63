//! One fact, and the list that each kind adds its own to.

use serde_json::{Value, json};
use terret_clients::{Keys, Level, Run, Surface, Switch};
use terret_model::text::code_list;
use terret_model::{Kind, RelPath};

use super::experiment::Experiment;
use super::scope::Scope;
use crate::marker::{Marker, Markers};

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
    pub(super) experiment: Option<Experiment>,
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

/// The facts as they are being listed.
pub(super) struct FactList<'a> {
    pub project: &'a Surface,
    /// The surface at this scope. Formats are the same at both, so at the user's only places are listed.
    pub target: &'a Surface,
    pub scope: Scope,
    pub markers: Markers,
    pub about: Option<(Kind, String, Option<String>)>,
    pub facts: Vec<Fact>,
}

impl<'a> FactList<'a> {
    /// Sets the place that the next facts are about.
    pub(super) fn about(&mut self, kind: Kind, path: &RelPath, evidence: &Option<String>) {
        self.about = Some((kind, self.scope.show(path), evidence.clone()));
    }

    pub(super) fn marker(&mut self) -> Marker {
        self.markers.marker()
    }

    pub(super) fn push(&mut self, is_slot: bool, statement: String, experiment: Option<Experiment>) {
        let has_tools = self.target.launch().is_some_and(|launch| launch.shell.is_some());
        let experiment = experiment.filter(|it| has_tools || it.steps.is_empty());
        if let Some((kind, place, evidence)) = self.about.clone() {
            self.facts.push(Fact { kind, scope: self.scope, place, statement, is_slot, evidence, experiment });
        }
    }

    pub(super) fn slot(&mut self, statement: impl Into<String>, experiment: impl Into<Option<Experiment>>) {
        self.push(true, statement.into(), experiment.into());
    }

    pub(super) fn detail(&mut self, statement: impl Into<String>, experiment: impl Into<Option<Experiment>>) {
        self.push(false, statement.into(), experiment.into());
    }

    pub(super) fn awaits(&mut self, condition: Option<&String>) {
        if let Some(condition) = condition.and_then(|name| self.target.client.conditions.get(name)) {
            self.detail(format!("is inactive until you {}", condition.cure), None);
        }
    }

    /// The places of this kind that the client is said not to read, but for those that this surface does.
    pub(super) fn not_read(&self, kind: Kind) -> Vec<&'a RelPath> {
        self.target.not_read(kind).filter(|_| self.scope == Scope::Project).collect()
    }

    /// The experiment with a setting made for the file at `path`.
    pub(super) fn switched(&self, experiment: Experiment, switch: &Switch, path: &RelPath) -> Experiment {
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

pub(super) fn show_keys(keys: &Keys) -> String {
    code_list(keys.iter().map(|(key, value): (_, &Value)| format!("{key}: {value}")))
}

pub(super) fn show_switch(switch: &Switch) -> String {
    format!("`{}` {} `{}`", switch.key.join("."), if switch.element { "holding" } else { "set to" }, switch.value)
}
