//! What `init` says of the entries that stay their own client's.

use std::collections::{BTreeMap, BTreeSet};

use terret_hook::ignore::IgnorePattern;
use terret_model::text::some_of;
use terret_model::{Code, Diagnostic, ItemId, Kind, Ownership};
use terret_source::Relation;

use crate::project::Project;
use crate::withheld::NAMED;

impl Project {
    /// A note for each file and reason, for commands with a skill's name, for each instruction file that adds to the
    /// shared one, and for each ignore file.
    pub fn unshared_entries(&self) -> Vec<Diagnostic> {
        let (homes, mut causes) = (&self.source.homes, BTreeMap::<_, Vec<String>>::new());
        for (item, path) in &homes.paths {
            if let Some(reason) = homes.held.get(item).and_then(|held| held.stays) {
                causes.entry((path, reason)).or_default().push(item.to_string());
            }
        }
        let mut notes = Vec::new();
        for ((path, reason), items) in causes {
            let message = format!("no other client gets {}: {reason}", some_of(items, NAMED));
            notes.push(Diagnostic::note(Code::NotShared, message).file(path));
        }
        let of_skills =
            homes.documents.iter().filter(|(item, _)| item.kind == Kind::Skill).flat_map(|(_, files)| files);
        let commands = of_skills.filter(|file| file.item.kind == Kind::Command && file.relation == Relation::Namesake);
        let commands: BTreeSet<String> = commands.map(|file| self.tree.shown(&file.path).to_string()).collect();
        if !commands.is_empty() {
            let message =
                format!("the other clients get the skill of the same name in place of {}", some_of(commands, NAMED));
            notes.push(Diagnostic::note(Code::Namesake, message).hint("to share such a command too, rename it"));
        }
        let is_several = self.config.clients.len() + self.config.share_from.len() > 1;
        for (path, home) in homes.additions.iter().filter(|_| is_several) {
            let note = Diagnostic::note(Code::NotShared, "only the clients that read this file get its text");
            notes.push(note.file(path).hint(format!("to give it to all, move it into {}", self.tree.shown(home))));
        }
        // Nothing else tells of the instructions of a client that is not served.
        let is_unserved = |client: &str| self.config.only_reads(client);
        let has_unserved_home = |item: &ItemId| {
            homes.instructions.values().any(|it| it.id == *item && it.layer.home().is_some_and(is_unserved))
        };
        notes.extend(self.namesakes(|it| {
            it.item.kind == Kind::Instructions && (is_unserved(&it.client) || has_unserved_home(&it.item))
        }));
        let sharing = self.config.sharing(&self.registry).unwrap_or_default();
        for client in sharing.chunk_by(|a, b| a.client.id == b.client.id).map(|surfaces| &surfaces[0].client) {
            let Some(file) = client.ignore.as_ref().filter(|file| !self.ledger.created(&file.path)) else { continue };
            let text = self.tree.afresh().read_text(&file.path).ok().flatten().unwrap_or_default();
            if !IgnorePattern::all(&text).is_empty() && !homes.paths.values().any(|home| *home == file.path) {
                let note =
                    Diagnostic::note(Code::NotShared, format!("this ignore file restricts only {}", client.name));
                let hint = format!("to hold every client to it, add `[items.\"ignore/{}\"]` to terret.toml", client.id);
                notes.push(note.file(&file.path).hint(hint));
            }
        }
        notes
    }
}
