//! The clients on this machine: their releases against the evidence, and whether they trust the project.

use serde::Serialize;
use terret_model::{Code, Diagnostic, Kind};

use super::Examination;

/// What doctor may ask of its surroundings. It learns whether a variable is set, never its value.
pub struct Machine<'a> {
    pub has_program: &'a dyn Fn(&str) -> bool,
    pub is_set: &'a dyn Fn(&str) -> bool,
    pub clients: &'a [Presence],
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Presence {
    pub id: String,
    pub installed: bool,
    pub version: Option<String>,
    /// The releases that terret's facts about the client were taken from.
    pub evidence: Vec<String>,
    /// Absent if the client keeps no record that terret can read.
    pub trusted: Option<bool>,
}

impl Examination<'_> {
    pub(super) fn check_machine(&mut self) {
        for target in self.patient.targets {
            let client = &target.client;
            let is_here = |presence: &&Presence| presence.id == client.id && presence.installed;
            let Some(presence) = self.patient.machine.clients.iter().find(is_here) else { continue };
            let awaited = client.files.values().filter(|file| self.files.exists(&file.path));
            let waiting = awaited.filter_map(|file| Some((file, client.conditions.get(file.awaits.as_ref()?)?)));
            for (file, condition) in waiting.filter(|_| presence.trusted == Some(false)).collect::<Vec<_>>() {
                let found = Diagnostic::note(Code::Untrusted, "is not loaded until the folder is trusted");
                self.add(found.file(&file.path).hint(&condition.cure), Some(target));
            }
            let Some(version) = &presence.version else { continue };
            for slot in target.instruction_slots() {
                let mut readings =
                    self.survey.readings.iter().filter(|reading| reading.item.kind == Kind::Instructions);
                let relied_on = readings.any(|reading| reading.surface == target.id && reading.path == slot.path);
                if let Some(since) = slot.since.as_ref().filter(|since| relied_on && numbers(version) < numbers(since))
                {
                    let message = format!("{} {version} does not read this file; {since} does", client.name);
                    let hint = "upgrade the client, or set `bridge = true` under `[output]` in terret.toml";
                    self.add(
                        Diagnostic::warning(Code::ClientVersion, message).file(&slot.path).hint(hint),
                        Some(target),
                    );
                }
            }
            let series = |version: &str| numbers(version).into_iter().take(2).collect::<Vec<_>>();
            if !presence.evidence.is_empty() && !presence.evidence.iter().any(|known| series(known) == series(version))
            {
                let message =
                    format!("{} is {version}; the facts are from {}", client.name, presence.evidence.join(", "));
                let hint = "`terret probe ID` tests them against the installed release";
                self.add(Diagnostic::note(Code::ClientVersion, message).hint(hint), Some(target));
            }
        }
    }
}

fn numbers(version: &str) -> Vec<u64> {
    version.split(['.', '-', '+']).map_while(|part| part.parse().ok()).collect()
}
