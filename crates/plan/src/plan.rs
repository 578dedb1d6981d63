//! What the planner is given, and what it gives back.

use std::collections::BTreeSet;

use terret_apply::Ledger;
use terret_clients::{Role, Surface};
use terret_hook::ImportedFile;
use terret_hook::touch::ScopedText;
use terret_model::{Delivery, Diagnostic, ItemId, Kind, Output, RelPath, text};
use terret_source::{Config, Source};
use terret_tree::Tree;

#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub tree: &'a Tree,
    pub ledger: &'a Ledger,
    pub config: &'a Config,
    pub source: &'a Source,
    /// The team's surfaces.
    pub targets: &'a [Surface],
    /// Further surfaces that only this checkout serves.
    pub personal_targets: &'a [Surface],
}

#[derive(Debug, Clone, Default)]
pub struct Plan {
    pub outputs: Vec<Output>,
    /// One for each item and each surface that it is for or that gets it anyway.
    pub deliveries: Vec<Delivery>,
    pub warnings: Vec<Diagnostic>,
    /// What a hook is to add when a file is touched.
    pub on_touch: Vec<OnTouch>,
    /// The imported files that a hook is to add, each with a surface, and whether only personal text imports it.
    pub imports: Vec<(ImportedFile, String, bool)>,
    /// The folders with instructions, in which people may start a client.
    pub packages: Vec<RelPath>,
    /// The clients' places for documents that cannot be written to.
    pub closed_slots: BTreeSet<RelPath>,
}

/// A glob rule or a folder's instructions, for one surface that would not load it on touch.
#[derive(Debug, Clone)]
pub struct OnTouch {
    pub item: ItemId,
    pub surface: String,
    pub is_personal: bool,
    pub scoped: ScopedText,
}

impl Plan {
    /// Marks the problems that these `[accept]` patterns name, by client or by surface.
    pub fn accept(&mut self, patterns: &[(String, String)]) {
        for delivery in &mut self.deliveries {
            for problem in &mut delivery.problems {
                let exact = format!("{}:{}:{}/{}", problem.kind, delivery.surface, delivery.kind, delivery.name);
                let names = |pattern: &str| text::wildcard(pattern, &problem.id) || text::wildcard(pattern, &exact);
                problem.accepted = patterns.iter().any(|(pattern, _)| names(pattern));
            }
        }
    }

    /// The files and folders that are written for these surfaces, or once were: what a narrowed run may change.
    pub fn places_of(&self, targets: &[Surface]) -> Places {
        let served = |delivery: &&Delivery| targets.iter().any(|target| target.id == delivery.surface);
        let mut places: BTreeSet<_> =
            self.deliveries.iter().filter(served).flat_map(|delivery| &delivery.paths).cloned().collect();
        // A skill's delivery names its SKILL.md, and the rest of the folder belongs with it.
        let skills: Vec<_> = places.iter().filter(|path| path.name() == terret_model::SKILL_FILE).cloned().collect();
        places.extend(skills.iter().map(RelPath::folder));
        for target in targets {
            let folders = Kind::ALL.into_iter().flat_map(|kind| target.slots(kind)).map(|slot| (slot.role, &slot.path));
            let files = target.instruction_slots().map(|slot| (slot.role, &slot.path));
            places.extend(folders.chain(files).filter(|(role, _)| *role != Role::Borrowed).map(|(_, at)| at.clone()));
            places
                .extend(target.client.files.values().flat_map(|file| file.instead.iter().chain([&file.path])).cloned());
            let client = &target.client;
            places.extend(self.packages.iter().flat_map(|at| client.files.values().map(|file| at.join(&file.path))));
            let hooks = client.hooks.iter().flat_map(|hooks| hooks.path.iter().chain(&hooks.local_path));
            let rules = client.permissions.iter().flat_map(|rules| rules.path.iter().chain(&rules.local_path));
            places.extend(hooks.chain(rules).chain(client.ignore.iter().map(|file| &file.path)).cloned());
        }
        // What terret keeps for itself in the source serves every client.
        let own = self.outputs.iter().map(|output| &output.path);
        places.extend(own.filter(|path| path.is_within(terret_model::SOURCE_DIR)).cloned());
        Places(places)
    }
}

/// Files and folders, each standing for everything below it.
pub struct Places(BTreeSet<RelPath>);

impl Places {
    pub fn cover(&self, path: &RelPath) -> bool {
        self.0.contains(path) || path.ancestors().any(|above| self.0.contains(&above))
    }
}
