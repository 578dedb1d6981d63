//! Text that a client gets twice, in two versions, in part, or not at all.

use std::collections::{BTreeMap, BTreeSet};

use terret_clients::Target;
use terret_model::{Code, Diagnostic, Kind, RelPath, SKILL_FILE, text};

use super::Examination;
use crate::cost;
use crate::reading::{Reading, When, repeats};
use crate::survey::Seen;

impl Examination<'_> {
    pub(super) fn check_reach(&mut self) {
        for target in self.targets {
            let readings: Vec<&Reading> =
                self.survey.readings.iter().filter(|reading| reading.surface == target.id).collect();
            self.check_repeats(target, &readings);
            self.check_instructions(target, &readings);
            self.check_skills_of(target);
            for cap in cost::caps(target, &readings, self.files).into_iter().filter(|cap| cap.size > cap.limit) {
                let mut found =
                    Diagnostic::warning(Code::OverCap, format!("{cap}; {} {}", target.client.name, cap.beyond));
                found.file = cap.file.as_ref().map(RelPath::to_string);
                self.add(found.hint("shorten the text; `terret cost` names the largest parts"), Some(target));
            }
        }
        self.check_copies();
        self.check_stray_skills();
    }

    fn check_repeats(&mut self, target: &Target, readings: &[&Reading]) {
        for repeat in repeats(readings) {
            // Two forms of one item in one folder are reported as copies.
            let (path, of) = (&repeat.reading.path, &repeat.of.path);
            let is_twin = repeat.reading.when == When::Picked && path.folder() == of.folder();
            if is_twin || (self.is_generated(path) && self.is_generated(of)) {
                continue;
            }
            let message = match repeat.reading.when {
                When::Picked => format!("is listed beside {}", repeat.of.path),
                _ => format!("repeats ~{} tokens of {}", text::thousands(repeat.tokens), repeat.of.path),
            };
            let found = Diagnostic::warning(Code::Duplicate, message).file(&repeat.reading.path).hint(self.rearrange());
            self.add(found, Some(target));
        }
    }

    /// Folders whose instructions other clients get, and this one does not.
    fn check_instructions(&mut self, target: &Target, readings: &[&Reading]) {
        let is_instruction = |reading: &&Reading| reading.item.kind == Kind::Instructions;
        let mut scopes = BTreeMap::new();
        for reading in
            self.survey.readings.iter().filter(is_instruction).filter(|reading| !self.is_generated(&reading.path))
        {
            let scope = if let When::Below(folder) = &reading.when { folder.clone() } else { RelPath::root() };
            scopes.entry(scope).or_insert(reading);
        }

        for (folder, other) in scopes {
            let could = target.instruction_slots().any(|slot| slot.nested || folder.is_root());
            let covers = |reading: &&Reading| {
                reading.when == other.when
                    || matches!(reading.when, When::Globs(_) if reading.applies_to(&other.path) && reading.on_demand.contains(other.on_demand.trim()))
            };
            if could && !readings.iter().any(covers) {
                let found = Diagnostic::warning(Code::NotDelivered, "these instructions are not loaded");
                self.add(found.file(self.files.real(&other.path)).hint(self.rearrange()), Some(target));
            }
        }
    }

    fn check_skills_of(&mut self, target: &Target) {
        let skills = || self.survey.documents.iter().filter(|seen| seen.item.kind == Kind::Skill);
        let mut known: BTreeSet<_> = skills().filter(|seen| seen.target.id == target.id).map(|it| &it.item).collect();
        known.extend(self.patient.source.iter().flat_map(|(items, _)| items.metas()).map(|meta| &meta.id));
        let missing: Vec<_> =
            skills().filter(|seen| !self.is_generated(&seen.path) && known.insert(&seen.item)).collect();
        for seen in missing.into_iter().filter(|_| target.slots(Kind::Skill).next().is_some()) {
            let found = Diagnostic::warning(Code::NotDelivered, "this skill is not listed");
            self.add(found.file(seen.path.folder()).hint(self.rearrange()), Some(target));
        }
    }

    /// One name with two texts. It hurts a client that finds both, which takes one of them or lists both.
    fn check_copies(&mut self) {
        let mut named = BTreeMap::<_, Vec<&Seen<'_>>>::new();
        for seen in self.survey.documents.iter().filter(|seen| seen.item.kind != Kind::Rule) {
            named.entry(&seen.item).or_default().push(seen);
        }
        let differ = |a: &Seen<'_>, b: &Seen<'_>| {
            let words =
                |seen: &Seen<'_>| seen.text("description").unwrap_or_default().split_whitespace().collect::<String>();
            a.page.body.trim() != b.page.body.trim() || (a.item.kind == Kind::Skill && words(a) != words(b))
        };
        for (item, copies) in named {
            for (at, copy) in copies.iter().enumerate() {
                let together = |first: &&&Seen<'_>| first.target.id == copy.target.id;
                let twin = copies[..at].iter().filter(together).find(|first| first.slot.path == copy.slot.path);
                let rival = copies[..at].iter().filter(together).find(|first| differ(first, copy));
                let elsewhere = copies.first().filter(|first| item.kind == Kind::Skill && differ(first, copy));
                let Some(other) = twin.or(rival).or(elsewhere) else { continue };
                if self.is_generated(&copy.path) && self.is_generated(&other.path) {
                    continue;
                }
                let home = |path: &RelPath| if item.kind == Kind::Skill { path.folder() } else { path.clone() };
                let mut pair = [home(&copy.path), home(&other.path)];
                pair.sort();
                let verb = if twin.is_some() { "has the name of" } else { "differs from" };
                let found = Diagnostic::warning(Code::DivergedCopies, format!("{verb} {}", pair[0])).file(&pair[1]);
                self.add(found.hint(self.rearrange()), twin.or(rival).map(|_| copy.target));
            }
        }
    }

    /// Skills in a folder that no client reads, such as another tool's source.
    fn check_stray_skills(&mut self) {
        let seen = self.survey.documents.iter().filter(|seen| seen.item.kind == Kind::Skill).map(|seen| &seen.item);
        let source = self.patient.source.iter().flat_map(|(items, _)| &items.documents).map(|it| &it.meta.id);
        let known: BTreeSet<&str> = seen.chain(source).map(|item| item.name.as_str()).collect();
        let mut strays = BTreeMap::<&str, usize>::new();
        for path in self.survey.skills.iter().filter(|path| path.name() == SKILL_FILE) {
            // A package's own client folder is read by a client that starts there.
            let in_slot =
                |above: RelPath| self.patient.skill_folders.iter().any(|slot| path.is_within(above.join(slot)));
            if !known.contains(path.folder().name()) && !path.ancestors().any(in_slot) && path.parts().count() > 1 {
                *strays.entry(path.parts().next().unwrap_or_default()).or_default() += 1;
            }
        }
        for (folder, count) in strays {
            let message = format!("holds {} that no client lists", text::count(count, "skill"));
            let hint = "if they are meant for this project, `terret init` or `skill_dirs` delivers them";
            let severity = if folder.starts_with('.') { Diagnostic::warning } else { Diagnostic::note };
            self.add(severity(Code::UnreadFile, message).file(folder).hint(hint), None);
        }
    }
}
