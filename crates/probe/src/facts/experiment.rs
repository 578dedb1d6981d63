//! A test of one fact: files to plant, things to do, and what must then be seen.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use terret_clients::Hooks;
use terret_model::text::code_list;
use terret_model::{Format, RelPath};

use super::scope::Scope;
use crate::marker::Marker;
use crate::sandbox::{Recording, Scenario, Step, merge};

#[derive(Debug, Clone)]
pub enum Planted {
    /// Text that other experiments may add to.
    Lines(String),
    /// A file whose every byte matters.
    Whole(String),
    /// A file that several experiments need, each with the same text.
    Common(String),
    Link(RelPath),
    /// Settings that other experiments may add to.
    Settings(Format, Value),
}

#[derive(Debug, Clone)]
pub enum Check {
    /// The first request holds the marker this often.
    AtStart(Marker, usize),
    /// So does the request that holds it most often.
    InAll(Marker, usize),
    /// The marker comes at some point, or never.
    Seen(Marker, bool),
    /// Exactly one of the two arrives.
    Either(Marker, Marker),
    Offered(Marker, bool),
    /// The recorder is called, for this cause if one is given.
    Fired(Marker, Option<Marker>, bool),
    /// The call that leaves this trace is carried out.
    Ran(Marker, bool),
    /// The client offers no tool but these, in any run of the probe.
    Tools(BTreeSet<String>),
}

impl Check {
    /// What was seen instead, if the check fails. `tools` are the client's own, from all runs.
    pub fn objection(&self, recording: &Recording, tools: &BTreeSet<String>) -> Option<String> {
        let times = |count| match count {
            0 => "never".to_owned(),
            1 => "once".to_owned(),
            _ => format!("{count} times"),
        };
        let differs = |seen: usize, wanted: usize, when: &str| {
            (seen != wanted)
                .then(|| format!("the test text was sent {}{when}; expected {}", times(seen), times(wanted)))
        };
        let unless = |seen: bool, wanted: bool, subject: &str, verb: &str| {
            (seen != wanted).then(|| format!("the test {subject} was {}{verb}", if seen { "" } else { "not " }))
        };
        match *self {
            Self::AtStart(marker, wanted) => differs(recording.at_start(marker), wanted, " at the start"),
            Self::InAll(marker, wanted) => differs(recording.in_all(marker), wanted, ""),
            Self::Seen(marker, wanted) => unless(recording.in_all(marker) > 0, wanted, "text", "sent"),
            Self::Either(one, other) => differs(recording.in_all(one) + recording.in_all(other), 1, ""),
            Self::Offered(tool, wanted) => unless(recording.offered(tool) > 0, wanted, "server's tool", "offered"),
            Self::Fired(hook, cue, wanted) => unless(recording.fired(hook, cue) > 0, wanted, "hook", "called"),
            Self::Ran(cue, wanted) => unless(recording.ran(cue), wanted, "call", "carried out"),
            Self::Tools(ref known) => {
                let unknown = code_list(tools.difference(known));
                (!unknown.is_empty()).then(|| format!("it offers {unknown}, which its data does not name"))
            }
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Experiment {
    pub files: Vec<(Scope, RelPath, Planted)>,
    /// Files that would spoil it, in any scope.
    pub without: Vec<RelPath>,
    pub agents: Vec<(String, RelPath)>,
    pub command: Option<String>,
    pub env: BTreeMap<String, String>,
    pub steps: Vec<Step>,
    pub checks: Vec<Check>,
    /// It is about a hook on the prompt or the session.
    pub to_the_end: bool,
    /// It would spoil any other.
    pub alone: bool,
    /// Its last step ends the run.
    pub is_cut_short: bool,
}

impl Experiment {
    pub fn plant(mut self, scope: Scope, path: RelPath, content: Planted) -> Self {
        self.files.push((scope, path, content));
        self
    }

    /// Plants `value` at a key path of a settings file.
    pub fn set(self, scope: Scope, path: RelPath, format: Format, key: &[String], value: Value) -> Self {
        self.plant(
            scope,
            path,
            Planted::Settings(format, key.iter().rev().fold(value, |inner, part| json!({part: inner}))),
        )
    }

    /// Has the model read a new file of the project.
    pub fn touch(self, path: RelPath) -> Self {
        self.read(path, "sample")
    }

    /// The same, for a file with this text.
    pub fn read(self, path: RelPath, text: impl std::fmt::Display) -> Self {
        self.step(Step::Read(path.clone())).plant(Scope::Project, path, Planted::Whole(format!("{text}\n")))
    }

    pub fn step(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }

    pub fn expect(mut self, check: Check) -> Self {
        self.checks.push(check);
        self
    }

    /// Adds the files of another experiment, but not its checks.
    pub fn beside(mut self, other: Self) -> Self {
        self.files.extend(other.files);
        self.agents.extend(other.agents);
        self
    }

    /// The same where a hook of this client refuses its last step.
    pub fn refused_by(self, hooks: &Hooks) -> Self {
        Self { alone: self.alone || hooks.refusal_ends_turn, is_cut_short: hooks.refusal_ends_turn, ..self }
    }

    /// Whether the client got as far as it should.
    pub fn was_made(&self, recording: &Recording) -> bool {
        if self.is_cut_short { recording.ends_at_last_step() } else { recording.is_complete() }
    }

    /// Whether both can be made in one run.
    pub fn tolerates(&self, other: &Self) -> bool {
        let spoils = |one: &Self, other: &Self| one.files.iter().any(|(_, path, _)| other.without.contains(path));
        let clash = self.files.iter().any(|(scope, path, mine)| {
            let mut same = other.files.iter().filter(|(at, theirs, _)| at == scope && theirs == path);
            same.any(|(.., theirs)| match (mine, theirs) {
                (Planted::Common(mine), Planted::Common(theirs)) => mine != theirs,
                (Planted::Lines(_), Planted::Lines(_)) | (Planted::Settings(..), Planted::Settings(..)) => false,
                _ => true,
            })
        });
        // One path cannot be both a file and a folder.
        let blocks = |one: &Self, other: &Self| {
            let holds = |file: &RelPath| other.files.iter().any(|(_, path, _)| path != file && path.is_within(file));
            one.files.iter().any(|(_, file, _)| holds(file))
        };
        let clash = clash || blocks(self, other) || blocks(other, self);
        // A hook may put text before the prompt, which is then no command.
        let displaces =
            |one: &Self, other: &Self| one.command.is_some() && (other.command.is_some() || other.to_the_end);
        let both_prompt = displaces(self, other) || displaces(other, self);
        !(self.alone || other.alone || clash || both_prompt || spoils(self, other) || spoils(other, self))
    }
}

/// One run that makes all these experiments, which must tolerate each other.
pub fn scenario(experiments: &[&Experiment]) -> Scenario {
    let mut scenario = Scenario::default();
    let mut settings = BTreeMap::new();
    for experiment in experiments {
        for (scope, path, content) in &experiment.files {
            let files = scope.of(&mut scenario);
            match content {
                Planted::Lines(text) | Planted::Whole(text) => {
                    files.texts.entry(path.clone()).or_default().push_str(text)
                }
                Planted::Common(text) => files.add(path.clone(), text),
                Planted::Link(target) => drop(files.links.insert(path.clone(), target.clone())),
                Planted::Settings(format, value) => {
                    merge(&mut settings.entry((*scope, path)).or_insert((*format, Value::Null)).1, value.clone());
                }
            }
        }
        scenario.agents.extend(experiment.agents.clone());
        scenario.env.extend(experiment.env.clone());
        scenario.steps.extend(experiment.steps.clone());
        scenario.to_the_end |= experiment.to_the_end;
        scenario.command = scenario.command.or(experiment.command.clone());
        for check in &experiment.checks {
            // A server that must not start gets as long to show itself as any other.
            if let Check::Offered(tool, _) = check {
                scenario.tools.push(*tool);
            }
        }
    }
    for ((scope, path), (format, value)) in settings {
        scope.of(&mut scenario).add(path.clone(), terret_edit::render(format, &value));
    }
    scenario
}
