//! Text that a client gets twice, in two versions, in part, or not at all.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use terret_clients::Surface;
use terret_load::documents::FoundDocument;
use terret_load::{Loaded, LoadedText, When, fixed_folder};
use terret_model::{Hint, ItemId, Kind, RelPath, Severity, text};

use super::documents::description;
use super::examination::Examination;
use super::finding::Check;
use crate::cost;
use crate::repeats::repeats;

/// A file, with the surface that finds it.
type Copy<'a> = (&'a Surface, &'a FoundDocument);

impl Examination<'_> {
    pub(super) fn check_reach(&self) {
        // The first of the user's own instructions for each folder, and the first file of each of their skills.
        let (mut instructions, mut skills) = (HashMap::new(), HashMap::new());
        for text in self.texts().filter(|text| text.item.kind == Kind::Instructions && !is_for_a_tools_folder(text)) {
            if !self.is_generated(&text.path) {
                instructions.entry(&text.when).or_insert(text);
            }
        }
        let in_source = self.source_items();
        for (_, found) in
            self.documents().filter(|(_, found)| found.item.kind == Kind::Skill && found.package.is_root())
        {
            if !in_source.contains(&found.item) && !self.is_generated(&found.path) {
                skills.entry(&found.item).or_insert(&found.path);
            }
        }
        for loaded in self.loaded {
            self.check_repeats(loaded);
            self.check_instructions(loaded, &instructions);
            self.check_skills_of(loaded, &skills);
            self.check_totals(loaded);
        }
        self.check_copies();
        self.check_stray_skills();
    }

    /// The cure for a text that a client lacks.
    fn share(&self) -> Hint {
        match self.input.source {
            Some(_) => Hint::command("run ", "import", ", which takes the files in and gives every client one copy"),
            None => Hint::command("run ", "init", ", which gives every client what it lacks"),
        }
    }

    /// The cure for too many copies. Plain `init` would leave them where they are, and no command merges two versions.
    fn rearrange(&self) -> Hint {
        let command = if self.input.source.is_some() { "import" } else { "init --import" };
        Hint::command("run ", command, ", which merges copies that agree; merge the others by hand")
    }

    fn check_repeats(&self, loaded: &Loaded) {
        for repeat in repeats(loaded.texts.iter().filter(|text| !is_for_a_tools_folder(text))) {
            let (path, of, is_listed) = (&repeat.text.path, &repeat.of.path, repeat.text.when == When::OnDemand);
            // Two forms of one item in one folder are reported as copies.
            if (is_listed && path.folder() == of.folder()) || (self.is_generated(path) && self.is_generated(of)) {
                continue;
            }
            let of = self.input.tree.shown(of);
            let message = if is_listed {
                format!("is listed beside {of}")
            } else {
                format!("repeats ~{} tokens of {of}", text::thousands(repeat.tokens))
            };
            self.add(Check::Duplicate.warning(message).file(path).hint(self.rearrange()).hurts(&loaded.surface));
        }
    }

    /// Folders whose instructions other clients get, and this one does not.
    fn check_instructions(&self, loaded: &Loaded, all: &HashMap<&When, &LoadedText>) {
        let covered: HashSet<&When> = loaded.texts.iter().map(|text| &text.when).collect();
        let mut rules_by_folder = HashMap::<RelPath, Vec<&LoadedText>>::new();
        for text in &loaded.texts {
            if let When::Globs(globs) = &text.when {
                globs.iter().for_each(|glob| rules_by_folder.entry(fixed_folder(glob)).or_default().push(text));
            }
        }
        for (when, other) in all.iter().filter(|(when, _)| !covered.contains(*when)) {
            let could = loaded.surface.instruction_slots().any(|slot| slot.nested || **when == When::Always);
            let mut rules = other.path.ancestors().filter_map(|folder| rules_by_folder.get(&folder)).flatten();
            if could
                && !rules.any(|rule| rule.on_demand.contains(other.on_demand.trim()) && rule.applies_to(&other.path))
            {
                let found = Check::NotDelivered.warning("these instructions are not loaded");
                self.add(found.file(self.reader.real(&other.path)).hint(self.share()).hurts(&loaded.surface));
            }
        }
    }

    fn check_skills_of(&self, loaded: &Loaded, all: &HashMap<&ItemId, &RelPath>) {
        let own: HashSet<&ItemId> = loaded.documents.iter().map(|found| &found.item).collect();
        let has_skills = loaded.surface.slots(Kind::Skill).next().is_some();
        for (_, path) in all.iter().filter(|(item, _)| has_skills && !own.contains(*item)) {
            let found = Check::NotDelivered.warning("this skill is not listed");
            self.add(found.file(path.folder()).hint(self.share()).hurts(&loaded.surface));
        }
    }

    fn check_totals(&self, loaded: &Loaded) {
        let (surface, texts) = (&loaded.surface, Vec::from_iter(&loaded.texts));
        let mut caps = cost::caps(surface, &texts, self.reader, &Default::default());
        caps.retain(|cap| cap.size > cap.limit);
        // The smallest window stands for the others.
        caps.dedup_by_key(|cap| cap.of);
        for cap in caps {
            let mut found = Check::OverCap.warning(format!("{cap}; {} {}", surface.client.name, cap.beyond));
            found.diagnostic.file = cap.file.as_ref().map(RelPath::to_string);
            self.add(
                found.hint(Hint::command("shorten the text; ", "cost", " names the largest parts")).hurts(surface),
            );
        }
    }

    /// One name with two texts. It hurts a client that finds both, which takes one of them or lists both.
    fn check_copies(&self) {
        let mut by_item = BTreeMap::<&ItemId, Vec<Copy<'_>>>::new();
        for (surface, found) in self.documents().filter(|(_, found)| found.item.kind != Kind::Rule) {
            by_item.entry(&found.item).or_default().push((surface, found));
        }
        for (item, copies) in by_item {
            let is_skill = item.kind == Kind::Skill;
            for (at, &(surface, copy)) in copies.iter().enumerate() {
                let mut earlier = copies[..at].iter().filter(|(finder, _)| *finder == surface);
                let twin = earlier.clone().find(|(_, other)| other.slot(surface).path == copy.slot(surface).path);
                let beside = twin.or_else(|| earlier.find(|other| differ(**other, copies[at])));
                let elsewhere = copies.first().filter(|first| is_skill && differ(**first, copies[at]));
                let Some((_, other)) = beside.or(elsewhere) else { continue };
                if self.is_generated(&copy.path) && self.is_generated(&other.path) {
                    continue;
                }
                let mut pair =
                    [&copy.path, &other.path].map(|path| if is_skill { path.folder() } else { path.clone() });
                pair.sort();
                let verb = if twin.is_some() { "has the name of" } else { "differs from" };
                let found =
                    Check::DivergedCopies.warning(format!("{verb} {}", self.input.tree.shown(&pair[0]))).file(&pair[1]);
                self.add(found.hint(self.rearrange()).hurts(beside.map(|_| surface)));
            }
        }
    }

    /// Skills in a folder that no client reads, such as another tool's source.
    fn check_stray_skills(&self) {
        let found = self.loaded.iter().flat_map(|loaded| &loaded.documents).map(|found| &found.item);
        let items = found.filter(|item| item.kind == Kind::Skill).chain(self.source_items());
        let known: BTreeSet<&str> = items.map(|item| item.name.as_str()).collect();
        let mut strays = BTreeMap::<&str, usize>::new();
        for path in self.skill_files().filter(|path| !path.folder().is_root() && !known.contains(path.folder().name()))
        {
            // A package's own client folder is read by a client that starts there.
            if !path.ancestors().any(|above| self.skill_folders.iter().any(|slot| path.is_within(above.join(slot)))) {
                *strays.entry(path.parts().next().unwrap_or_default()).or_default() += 1;
            }
        }
        for (folder, count) in strays {
            let message = format!("holds {} that no client lists", text::count(count, "skill"));
            let hint = Hint::command("if they are meant for this project, ", "init", " or `skill_dirs` delivers them");
            let severity = if folder.starts_with('.') { Severity::Warning } else { Severity::Note };
            self.add(Check::UnreadFile.finding(severity, message).file(folder).hint(hint));
        }
    }
}

/// Hardly anyone works in a hidden folder, and what lies there is often a tool's input, so it is no cause to warn.
fn is_for_a_tools_folder(text: &LoadedText) -> bool {
    matches!(&text.when, When::Below(folder) if folder.parts().any(|part| part.starts_with('.') && part != ".github"))
}

fn differ(one: Copy<'_>, other: Copy<'_>) -> bool {
    let [own_words, other_words] = [one, other].map(|(surface, found)| description(surface, found).split_whitespace());
    one.1.page.body.trim() != other.1.page.body.trim()
        || (one.1.item.kind == Kind::Skill && !own_words.flat_map(str::chars).eq(other_words.flat_map(str::chars)))
}
