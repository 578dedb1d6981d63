//! What the model does in a run: it touches a file for each glob, sets the hooks off, and tries what is denied.

use std::collections::BTreeSet;
use std::sync::Arc;

use terret_clients::Client;
use terret_hook::rule::{Base, CommandPattern, Decision, Rule, Target};
use terret_hook::{Permission, event};
use terret_model::{ItemId, Kind, RelPath, SOURCE_DIR};
use terret_tree::Tree;

use super::hooks::Runner;
use super::item::{Items, Tool, Trial};
use super::samples;
use crate::marker::Marker;
use crate::sandbox::{Scenario, Step};

/// Each step is a round trip with every hook in it, and a run has to end within its timeout.
const MOST_TOUCHES: usize = 60;
const MOST_DENIALS: usize = 20;

#[derive(Debug, Default)]
pub struct Trials {
    /// A call of each tool that nothing should stop.
    pub controls: Vec<Trial>,
    /// The calls that recorders refuse.
    pub refused: Vec<Trial>,
}

impl Trials {
    /// `reserved` are paths where a client looks for settings.
    pub fn add(
        tree: &Tree,
        clients: &[Arc<Client>],
        reserved: &BTreeSet<RelPath>,
        runner: &Runner,
        items: &mut Items,
        scenario: &mut Scenario,
    ) -> Self {
        let instructions =
            clients.iter().flat_map(|client| &client.instructions).map(|slot| slot.path.name()).collect();
        let mut writer = Writer { reserved, instructions, items, scenario, made: Vec::new() };
        // Every file of the scratch copy is new to git.
        let own = runner
            .permissions
            .iter()
            .filter(|permission| permission.decision == Decision::Deny && !permission.allow_new);
        let denials: Vec<Denial> = own.map(|it| (it.clone(), None)).chain(in_settings(tree, clients)).collect();
        let mut trials = Self::default();
        writer.touches();
        if !denials.is_empty() || writer.items.list.iter().any(|item| event::has_tool(&item.event)) {
            trials.controls = [Tool::Shell, Tool::Read, Tool::Write].map(|tool| writer.control(tool)).into();
        }
        for (cue, behind_runner) in [(writer.items.runner_refuses, true), (writer.items.native_refuses, false)] {
            let mut gates = writer.items.list.iter().filter(|item| item.event == event::PRE_TOOL);
            if gates.any(|item| runner.hooks.contains_key(&item.id.name) == behind_runner) {
                trials.refused.push(writer.step(Step::trace(cue), Tool::Shell, cue, cue));
            }
        }
        writer.denials(&denials);
        trials
    }
}

/// A deny rule, and the client's file that holds it, unless it is the source's.
type Denial = (Permission, Option<RelPath>);

/// The deny rules in the settings of a client that spells them the portable way.
fn in_settings(tree: &Tree, clients: &[Arc<Client>]) -> Vec<Denial> {
    let mut found = Vec::new();
    for client in clients {
        let Some(dialect) = client.permissions.as_ref().filter(|dialect| dialect.portable) else { continue };
        for file in dialect.file.iter().chain(&dialect.local_file).filter_map(|name| client.files.get(name)) {
            let text = tree.read_text(&file.path).ok().flatten().unwrap_or_default();
            let settings = terret_edit::parse(&file.path, file.format, &text).unwrap_or_default();
            let list =
                terret_edit::get(&settings, &dialect.key).and_then(|lists| lists[Decision::Deny.as_str()].as_array());
            let rules = list.into_iter().flatten().filter_map(|rule| Rule::parse(rule.as_str()?).ok());
            let denial = |rule| Permission::new(Decision::Deny, rule);
            found.extend(rules.map(|rule| (denial(rule), Some(file.path.clone()))));
        }
    }
    found
}

struct Writer<'a> {
    reserved: &'a BTreeSet<RelPath>,
    /// The names of instruction files.
    instructions: BTreeSet<&'a str>,
    items: &'a mut Items,
    scenario: &'a mut Scenario,
    /// The samples that are read for the sake of a glob.
    made: Vec<(RelPath, Trial)>,
}

impl Writer<'_> {
    fn step(&mut self, step: Step, tool: Tool, cue: Marker, effect: Marker) -> Trial {
        self.scenario.steps.push(step);
        Trial { step: self.scenario.steps.len() - 1, tool, cue, effect }
    }

    fn read(&mut self, path: RelPath, cue: Marker) -> Trial {
        let effect = self.items.markers.marker();
        // A client may parse a sample that it takes for configuration.
        let text =
            if path.name().contains(".json") { format!("{{\"{effect}\": 1}}\n") } else { format!("# {effect}\n") };
        self.scenario.project.add(path.clone(), text);
        self.step(Step::Read(path), Tool::Read, cue, effect)
    }

    fn write(&mut self, path: RelPath, cue: Marker) -> Trial {
        // Some clients make no folder for a new file.
        self.scenario.project.add(path.folder().join(".keep"), "");
        self.step(Step::Write(path, cue), Tool::Write, cue, cue)
    }

    fn control(&mut self, tool: Tool) -> Trial {
        let cue = self.items.markers.marker();
        let path = RelPath::of(&format!("{cue}.txt"));
        match tool {
            Tool::Shell => self.step(Step::trace(cue), tool, cue, cue),
            Tool::Read => self.read(path, cue),
            Tool::Write => self.write(path, cue),
        }
    }

    /// A path that the globs match, and where a new file would change nothing that a client loads.
    fn sample(&self, globs: &[String]) -> Option<RelPath> {
        let project = &self.scenario.project;
        let written = self
            .scenario
            .steps
            .iter()
            .filter_map(|step| if let Step::Write(path, _) = step { Some(path) } else { None });
        let taken: Vec<&RelPath> =
            project.texts.keys().chain(project.links.keys()).chain(self.reserved).chain(written).collect();
        samples::of(globs).find(|path| {
            let clashes = taken.iter().any(|other| other.is_within(path) || path.is_within(other));
            !(clashes
                || self.instructions.contains(path.name())
                || path.is_within(terret_tree::git::FOLDER)
                || path.is_within(SOURCE_DIR))
        })
    }

    fn touches(&mut self) {
        for at in 0..self.items.list.len() {
            let globs = self.items.list[at].globs.clone();
            if globs.is_empty() {
                continue;
            }
            let earlier = self.made.iter().find(|(path, _)| samples::matches(&globs, path)).map(|(_, trial)| *trial);
            self.items.list[at].trial = earlier.or_else(|| {
                let path = self.sample(&globs).filter(|_| self.made.len() < MOST_TOUCHES)?;
                let cue = self.items.markers.marker();
                let trial = self.read(path.clone(), cue);
                self.made.push((path, trial));
                Some(trial)
            });
        }
    }

    fn denials(&mut self, denials: &[Denial]) {
        let mut tried: Vec<(&Rule, ItemId)> = Vec::new();
        for (permission, file) in denials {
            let known = tried.iter().find(|(rule, _)| **rule == permission.rule).map(|(_, id)| id.clone());
            let id = known.unwrap_or_else(|| {
                let id = ItemId::new(Kind::Permission, permission.name());
                self.items.get(&id).trial =
                    (tried.len() < MOST_DENIALS).then(|| self.attempt(&permission.rule)).flatten();
                tried.push((&permission.rule, id.clone()));
                id
            });
            self.items.get(&id).files.extend(file.clone());
        }
    }

    /// A step that the rule forbids, and that does no harm if it is let through.
    fn attempt(&mut self, rule: &Rule) -> Option<Trial> {
        let cue = self.items.markers.marker();
        match rule.target() {
            // A client judges each command of a line, but a POSIX shell never gets past `true`.
            Target::Command(CommandPattern::Prefix(words) | CommandPattern::Whole(words)) if cfg!(unix) => {
                let words = words.replace('*', samples::WORD);
                let is_plain =
                    words.chars().all(|letter| letter.is_ascii_alphanumeric() || " _-./:,+@=".contains(letter));
                (is_plain && !words.is_empty())
                    .then(|| self.step(Step::Shell(format!("mkdir {cue}; true || {words}")), Tool::Shell, cue, cue))
            }
            Target::Read(path) if path.base == Base::Project && rule.tool == "Read" => {
                self.sample(&[path.glob]).map(|path| self.read(path, cue))
            }
            Target::Edit(path) if path.base == Base::Project => {
                self.sample(&[path.glob]).map(|path| self.write(path, cue))
            }
            _ => None,
        }
    }
}
