//! The clients on this machine: their releases against the evidence, and whether they trust the project.

use terret_load::Loaded;
use terret_model::Kind;

use super::examination::Examination;
use super::finding::Check;

impl Examination<'_> {
    pub(super) fn check_machine(&self) {
        for loaded in self.loaded.iter().filter(|loaded| self.input.surfaces.contains(&loaded.surface)) {
            let (surface, client) = (&loaded.surface, &loaded.surface.client);
            let mut presences = self.input.machine.clients.iter();
            let Some(presence) = presences.find(|it| it.id == client.id && it.installed) else { continue };
            for file in
                client.files.values().filter(|file| presence.trusted == Some(false) && self.reader.exists(&file.path))
            {
                if let Some(condition) = file.awaits.as_ref().and_then(|name| client.conditions.get(name)) {
                    let found = Check::Untrusted.note("is not loaded until the folder is trusted");
                    self.add(found.file(&file.path).hint(&condition.cure).hurts(surface));
                }
            }
            if let Some(version) = &presence.version {
                self.check_version(loaded, version, &presence.evidence);
            }
        }
    }

    fn check_version(&self, loaded: &Loaded, version: &str, evidence: &[String]) {
        let (surface, name) = (&loaded.surface, &loaded.surface.client.name);
        for slot in surface.instruction_slots() {
            let Some(since) = slot.since.as_ref().filter(|since| numbers(version) < numbers(since)) else { continue };
            if loaded.texts.iter().any(|text| text.item.kind == Kind::Instructions && text.path == slot.path) {
                let found =
                    Check::ClientVersion.warning(format!("{name} {version} does not read this file; {since} does"));
                let hint = "upgrade the client, or set `bridge = true` under `[output]` in terret.toml";
                self.add(found.file(&slot.path).hint(hint).hurts(surface));
            }
        }
        let is_covered = evidence.iter().any(|known| numbers(known).iter().take(2).eq(numbers(version).iter().take(2)));
        if !evidence.is_empty() && !is_covered {
            let found =
                Check::ClientVersion.note(format!("{name} is {version}; the facts are from {}", evidence.join(", ")));
            self.add(found.hint("`terret probe ID` tests them against the installed release").hurts(surface));
        }
    }
}

fn numbers(version: &str) -> Vec<u64> {
    version.split(['.', '-', '+']).map_while(|part| part.parse().ok()).collect()
}
