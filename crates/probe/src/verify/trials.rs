//! What the model does in a run: it touches a file for each glob, and sets the hooks off.

use std::collections::BTreeSet;
use std::sync::Arc;

use terret_clients::Client;
use terret_hook::event;
use terret_hook::touch::is_in_scope;
use terret_model::{RelPath, SOURCE_DIR};

use super::item::{Items, Tool, Trial};
use super::samples;
use crate::marker::Marker;
use crate::sandbox::{Scenario, Step};

/// Each step is a round trip with every hook in it, and a run has to end within its timeout.
const MOST_TOUCHES: usize = 60;
const MOST_DECOYS: usize = 10;

#[derive(Debug, Default)]
pub struct Trials {
    /// The files of the first steps: one that no rule is meant for, then those that `!` patterns leave out.
    pub decoys: Vec<RelPath>,
    /// A call of each tool that nothing should stop.
    pub controls: Vec<Trial>,
    /// The calls that recorders refuse.
    pub refused: Vec<Trial>,
}

impl Trials {
    pub fn add(writer: &mut Writer<'_>) -> Self {
        let mut trials = Self { decoys: writer.decoys(), ..Self::default() };
        writer.touches();
        if writer.items.list.iter().any(|item| event::has_tool(&item.event)) {
            trials.controls = Tool::ALL.map(|tool| writer.control(tool)).into();
        }
        for (cue, behind_runner) in [(writer.items.runner_refuses, true), (writer.items.native_refuses, false)] {
            let mut gates = writer.items.list.iter().filter(|item| item.event == event::PRE_TOOL);
            if gates.any(|item| writer.items.behind_runner.contains(&item.id) == behind_runner) {
                trials.refused.push(writer.step(Step::trace(cue), Tool::Shell, cue, cue));
            }
        }
        trials
    }
}

/// Adds steps to a scenario, with the files that they need.
pub struct Writer<'a> {
    pub items: &'a mut Items,
    pub scenario: &'a mut Scenario,
    /// The paths that are spoken for: where a client looks for settings, and what a step will write.
    reserved: BTreeSet<RelPath>,
    /// The names of instruction files.
    instructions: BTreeSet<&'a str>,
}

impl<'a> Writer<'a> {
    pub fn new(
        clients: &'a [Arc<Client>],
        reserved: BTreeSet<RelPath>,
        items: &'a mut Items,
        scenario: &'a mut Scenario,
    ) -> Self {
        let slots = clients.iter().flat_map(|client| &client.instructions);
        Self { items, scenario, reserved, instructions: slots.map(|slot| slot.path.name()).collect() }
    }

    fn step(&mut self, step: Step, tool: Tool, cue: Marker, effect: Marker) -> Trial {
        self.scenario.steps.push(step);
        Trial { step: self.scenario.steps.len() - 1, tool, cue, effect }
    }

    /// Makes the file, and gives the marker in it.
    pub fn readable(&mut self, path: &RelPath) -> Marker {
        let content = self.items.markers.marker();
        // A client may parse a sample that it takes for configuration.
        let text =
            if path.name().contains(".json") { format!("{{\"{content}\": 1}}\n") } else { format!("# {content}\n") };
        self.scenario.project.add(path.clone(), text);
        content
    }

    pub fn writable(&mut self, path: &RelPath) {
        // Some clients make no folder for a new file.
        self.scenario.project.add(path.folder().join(".keep"), "");
        self.reserved.insert(path.clone());
    }

    fn read(&mut self, path: RelPath, cue: Marker) -> Trial {
        let effect = self.readable(&path);
        self.step(Step::Read(path), Tool::Read, cue, effect)
    }

    fn control(&mut self, tool: Tool) -> Trial {
        let cue = self.items.markers.marker();
        let path = RelPath::of(&format!("{cue}.txt"));
        match tool {
            Tool::Shell => self.step(Step::trace(cue), tool, cue, cue),
            Tool::Read => self.read(path, cue),
            Tool::Write => self.step(Step::Write(path, cue), tool, cue, cue),
        }
    }

    /// A path that the globs match, and where a new file would change nothing that a client loads.
    pub fn sample(&self, globs: &[String]) -> Option<RelPath> {
        let project = &self.scenario.project;
        let taken: Vec<&RelPath> = project.texts.keys().chain(project.links.keys()).chain(&self.reserved).collect();
        samples::of(globs).find(|path| {
            let clashes = taken.iter().any(|other| other.is_within(path) || path.is_within(other));
            !(clashes
                || self.scenario.start.folder.is_within(path)
                || self.instructions.contains(path.name())
                || path.is_within(terret_tree::git::FOLDER)
                || path.is_within(SOURCE_DIR))
        })
    }

    fn decoys(&mut self) -> Vec<RelPath> {
        let globs = self.items.list.iter().flat_map(|item| &item.globs);
        let left_out: BTreeSet<String> = globs.filter_map(|glob| Some(glob.strip_prefix('!')?.to_owned())).collect();
        let unrelated = left_out.first().map(|_| "unrelated.sample".to_owned());
        let mut decoys = Vec::new();
        for glob in unrelated.into_iter().chain(left_out).take(MOST_DECOYS) {
            let Some(path) = self.sample(&[glob]) else { continue };
            let cue = self.items.markers.marker();
            self.read(path.clone(), cue);
            decoys.push(path);
        }
        decoys
    }

    fn touches(&mut self) {
        let mut made: Vec<(RelPath, Trial)> = Vec::new();
        for at in 0..self.items.list.len() {
            let globs = self.items.list[at].globs.clone();
            if globs.is_empty() {
                continue;
            }
            let earlier = made.iter().find(|(path, _)| is_in_scope(&globs, path.as_str())).map(|(_, trial)| *trial);
            self.items.list[at].trial = earlier.or_else(|| {
                let path = self.sample(&globs).filter(|_| made.len() < MOST_TOUCHES)?;
                let cue = self.items.markers.marker();
                let trial = self.read(path.clone(), cue);
                made.push((path, trial));
                Some(trial)
            });
        }
    }
}
