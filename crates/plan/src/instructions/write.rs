//! The blocks, switches and deliveries of the routes that were chosen.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use terret_clients::{Measure, Role, Surface};
use terret_dialects::links::Base;
use terret_dialects::{Credit, RULE_MARK, body};
use terret_model::{
    BlockStyle, Content, Delivery, Document, Form, Hint, INSTRUCTIONS_FILE, ItemId, Kind, Output, Problem, ProblemKind,
    RelPath, Result,
};
use terret_source::{Relation, instructions_as_rule};

use super::routes::{BlockRule, Bridge, LoadedFile, Routes, is_for};
use super::{limits, nested};
use crate::on_touch::{NEEDS_START, STAYS_ON_BRANCH};
use crate::pass::Pass;
use crate::report::LEAK_HINT;
use crate::switches::awaits;

/// An AGENTS.md that some surfaces cannot be led to, as a rule.
pub(crate) struct StandIn {
    pub rule: Document,
    pub id: ItemId,
    pub folder: RelPath,
    /// For each surface, whether it is one of those.
    pub wanted: Vec<bool>,
}

pub(super) fn item(pass: &Pass<'_>, folder: &RelPath) -> ItemId {
    let home = pass.user_files.instruction_homes.get(folder).map(|meta| meta.id.clone());
    home.unwrap_or_else(|| ItemId::new(Kind::Instructions, folder.join(INSTRUCTIONS_FILE).as_str()))
}

fn block_text(rules: &[BlockRule], targets: &[Surface]) -> String {
    let mut rules: Vec<&BlockRule> = rules.iter().collect();
    rules.sort_by_key(|rule| rule.order);
    let marked = |rule: &&BlockRule| {
        let source = limits::tolerable(rule.credit.source.clone(), targets, |letter| format!("\\{letter}"));
        let keys = limits::tolerable(rule.credit.tail(), targets, |letter| format!("\\u{:04x}", u32::from(letter)));
        format!("{RULE_MARK}{source}{keys} -->\n{}\n", rule.text.trim_matches('\n'))
    };
    rules.iter().map(marked).collect::<Vec<_>>().join("\n")
}

impl Routes {
    pub fn stand_ins(&self, pass: &Pass<'_>) -> Vec<StandIn> {
        let mut stand_ins = Vec::new();
        for folder in &self.folders {
            let text = &self.sources[folder].text;
            let wanted: Vec<bool> = pass.targets.iter().map(|target| self.lacks(pass, target, folder)).collect();
            if text.trim().is_empty() || !wanted.contains(&true) {
                continue;
            }
            let rule =
                instructions_as_rule(folder, pass.user_files.instructions(folder), text, pass.input.tree.is_home());
            stand_ins.push(StandIn { rule, id: item(pass, folder), folder: folder.clone(), wanted });
        }
        stand_ins
    }

    pub fn write(&mut self, pass: &mut Pass<'_>) -> Result<()> {
        let shared = if pass.earlier.is_some() { &self.tracked_rules } else { &self.rules };
        let root_block =
            self.root().real.as_ref().and_then(|real| shared.get(real)).map(|rules| block_text(rules, pass.targets));
        if root_block.is_none() && self.root().text.trim().is_empty() {
            self.folders.remove(0);
            self.layout.bridges.retain(|_, bridge| !bridge.folder.is_root());
        }
        let mut blocks: BTreeMap<RelPath, String> =
            self.rules.iter().map(|(path, rules)| (path.clone(), block_text(rules, pass.targets))).collect();
        for (path, bridge) in self.layout.bridges.iter().filter(|(_, bridge)| !bridge.fixed) {
            let lead = self.bridge_text(pass, path, bridge, root_block.as_ref());
            blocks.entry(path.clone()).and_modify(|rules| *rules = format!("{lead}\n{rules}")).or_insert(lead);
        }
        for (path, text) in blocks.clone() {
            pass.plan.outputs.push(Output::new(path, Content::Block { style: BlockStyle::Markdown, text }));
        }
        for output in pass.earlier.iter().flat_map(|earlier| earlier.outputs) {
            if let Content::Block { text, .. } = &output.content {
                blocks.entry(output.path.clone()).or_insert_with(|| text.clone());
            }
        }
        pass.plan.packages = self.packages(pass)?;
        for target in pass.targets {
            self.serve(pass, target, &blocks)?;
        }
        Ok(())
    }

    /// An import of the folder's AGENTS.md, or a copy of it.
    fn bridge_text(&self, pass: &Pass<'_>, path: &RelPath, bridge: &Bridge, root_block: Option<&String>) -> String {
        if let Some(line) = &bridge.import {
            return format!("{line}\n");
        }
        let source = pass.user_files.credit(&pass.user_files.instructions(&bridge.folder));
        let (text, mut parts) = (self.sources[&bridge.folder].text.as_str(), Vec::new());
        if !text.trim().is_empty() {
            let from = Base::of(&pass.user_files.instructions(&bridge.folder));
            let text = pass.rebased(text, &from, &Base::of(path), |_| false);
            parts.push(block_text(
                &[BlockRule { order: 0, credit: Credit::new(&source), text: text.into() }],
                pass.targets,
            ));
        }
        if bridge.folder.is_root() && !pass.user_files.tree.is_home() {
            let rebased =
                |block: &String| pass.rebased(block, &Base::default(), &Base::of(path), |_| false).into_owned();
            parts.extend(root_block.map(rebased));
        }
        parts.join("\n")
    }

    /// `blocks` gives the text that terret adds to each file, in this pass or the tracked one.
    fn serve(&self, pass: &mut Pass<'_>, target: &Surface, blocks: &BTreeMap<RelPath, String>) -> Result<()> {
        let (begin, end) = terret_edit::block::markers(BlockStyle::Markdown);
        let (mut sizes, mut problems) = (HashMap::<&RelPath, usize>::new(), HashMap::<RelPath, Vec<Problem>>::new());
        for folder in &self.folders {
            let loads = self.loads(target, folder);
            for loaded in &loads {
                let (slot, block) = (loaded.slot, blocks.get(loaded.real));
                let added = block.map_or(0, |block| block.len() + begin.len() + end.len() + 4);
                *sizes.entry(folder).or_default() += loaded.file.text.len() + added;
                if let Some(switch) = &slot.switch {
                    pass.turn_on(target, switch, Some(&slot.path))?;
                    if pass.plan.packages.contains(folder) {
                        pass.turn_on_in_package(target, switch, &slot.path, folder)?;
                    }
                }
                let path = folder.join(&slot.path);
                let shown = pass.input.tree.shown(&path);
                for problem in limits::problems(slot, &shown, &loaded.file.text, block.map_or("", String::as_str)) {
                    problems.entry(path.clone()).or_default().push(problem.clone());
                    problems.entry(loaded.real.clone()).or_default().push(problem);
                }
            }
            let delivery = self.delivery(pass, target, folder, &loads);
            pass.plan
                .on_touch
                .extend(delivery.as_ref().and_then(|it| nested::on_touch(pass, target, it, folder, &loads)));
            pass.plan.deliveries.extend(delivery);
        }
        for delivery in pass.plan.deliveries.iter_mut().filter(|it| !problems.is_empty() && it.surface == target.id) {
            let found: Vec<&Problem> = delivery.paths.iter().filter_map(|path| problems.get(path)).flatten().collect();
            found.into_iter().for_each(|problem| delivery.report(problem.clone()));
        }
        let chains = sizes
            .iter()
            .map(|(folder, size)| size + folder.ancestors().filter_map(|above| sizes.get(&above)).sum::<usize>());
        let longest = chains.max().unwrap_or(0);
        if let Some(cap) = target.instruction_slots().flat_map(|slot| &slot.caps).find(|cap| cap.of == Measure::Chain) {
            let affected = |delivery: &Delivery| {
                delivery.kind == Kind::Instructions || delivery.paths.iter().any(|path| blocks.contains_key(path))
            };
            let way_out = "shorten AGENTS.md, or give always-on rules globs";
            pass.fit(target, cap, longest, "the bytes of instructions from the root down come to", way_out, affected)?;
        }
        Ok(())
    }

    fn delivery(
        &self,
        pass: &Pass<'_>,
        target: &Surface,
        folder: &RelPath,
        loads: &[LoadedFile<'_>],
    ) -> Option<Delivery> {
        let (source, id) = (&self.sources[folder], item(pass, folder));
        if source.text.trim().is_empty() {
            return None;
        }
        let stood_in = self.stood_in.get(&(target.id.clone(), id.name.clone()));
        let carriers: Vec<&LoadedFile<'_>> = loads.iter().filter(|loaded| loaded.brings_text).collect();
        let Some(first) = carriers.first() else { return stood_in.cloned() };
        let is_direct = first.file.real == source.real;
        let mut delivery = Delivery::new(
            &id,
            &target.id,
            if is_direct && first.slot.role == Role::Borrowed { Form::Shared } else { Form::Native },
        );
        delivery.reason = match (is_direct, first.imports) {
            (true, _) if first.slot.switch.is_some() => "a setting makes it read AGENTS.md",
            (true, _) => "it reads this file itself",
            _ if self.versions.get(first.real) == Some(&Relation::Namesake) => "it has its own version",
            (false, true) => "it does not read AGENTS.md here, so its own file imports it",
            (false, false) if pass.user_files.tree.is_home() => "its own file in the home folder holds a copy",
            (false, false) => "it neither reads AGENTS.md here nor imports it, so its own file holds a copy",
        };
        delivery.paths = carriers.iter().map(|loaded| folder.join(&loaded.slot.path)).collect();
        delivery.paths.extend(stood_in.iter().flat_map(|delivery| &delivery.paths).cloned());
        let is_version =
            |loaded: &&LoadedFile<'_>| !loaded.brings_block && !self.layout.bridges.contains_key(loaded.real);
        let shared: Arc<str> = Arc::from(source.text.as_str());
        let text_of = |loaded| if is_version(loaded) { Arc::from(loaded.file.text.as_str()) } else { shared.clone() };
        let mut texts: Vec<Arc<str>> = carriers.iter().map(text_of).collect();
        texts.resize(delivery.paths.len(), shared);
        if folder.is_root() {
            delivery.load.always = texts;
        } else {
            delivery.load.on_demand = texts;
            delivery.load.needs_start = carriers.iter().all(|loaded| loaded.slot.needs_start);
        }
        if delivery.load.needs_start {
            delivery.note(NEEDS_START);
        } else if nested::stays_on_branch(folder, loads) {
            delivery.load.stays_on_branch = true;
            delivery.note(STAYS_ON_BRANCH);
        }
        let notes = [
            first.slot.nested_note.as_ref().filter(|_| !folder.is_root()),
            first.slot.import_note.as_ref().filter(|_| first.imports),
            first.slot.switch.as_ref().map(|switch| &switch.otherwise),
        ];
        if let Some(awaits) = awaits(target, first.slot.awaits.as_ref()) {
            delivery.wait_for(&awaits.condition, &awaits.cure);
        }
        notes.into_iter().flatten().for_each(|note| delivery.note(note));
        if delivery.paths.len() > 1 {
            let shown = |path: &RelPath| {
                format!("`{}`", pass.input.tree.shown(&RelPath::of(path.below(folder).unwrap_or(path.as_str()))))
            };
            let files = delivery.paths.iter().map(shown).collect::<Vec<_>>().join(" and ");
            let problem = Problem::new(ProblemKind::Duplicate, format!("it is loaded through {files}"));
            delivery.report(problem.hint(self.cure_for_duplicate(pass, folder, &carriers)));
        }
        if !is_for(pass, target, folder) {
            let message =
                format!("not for this client, which reads `{}` all the same", pass.input.tree.shown(first.real));
            delivery.report(Problem::new(ProblemKind::Leak, message).hint(LEAK_HINT));
        }
        let base = Base::of(&pass.user_files.instructions(folder));
        let quiet = first.slot.garbles_mentions.then(|| pass.with_quiet_mentions(&source.text, &base, &[target]));
        let mut words = source.text.split_whitespace().zip(quiet.iter().flat_map(|text| text.split_whitespace()));
        if let Some((word, _)) = words.find(|(word, quoted)| word != quoted) {
            let problem =
                Problem::new(ProblemKind::Lost, "it puts an error in the place of an `@word` that is no file");
            delivery.report(problem.hint(format!("put such words in backticks, starting with {word}")).minor());
        }
        let sections = body::sections(&source.text).unwrap_or_default();
        if sections.iter().any(|section| !section.audience.includes(&target.id)) {
            let problem =
                Problem::new(ProblemKind::Leak, "AGENTS.md is read as it is, with every `terret:only` section");
            delivery.report(problem.hint("move the section into a rule"));
        }
        Some(delivery)
    }

    fn cure_for_duplicate(&self, pass: &Pass<'_>, folder: &RelPath, carriers: &[&LoadedFile<'_>]) -> Hint {
        let is_users = |loaded: &LoadedFile<'_>| {
            loaded.slot.path.as_str() != INSTRUCTIONS_FILE && !self.layout.bridges.contains_key(loaded.real)
        };
        let drops_anchor = |loaded: &LoadedFile<'_>| {
            let mut slots = pass.targets.iter().flat_map(Surface::instruction_slots);
            loaded.imports && slots.any(|slot| slot.path == loaded.slot.path && slot.drops_anchors)
        };
        let holding = |relation| carriers.iter().find(|loaded| self.versions.get(loaded.real) == Some(&relation));
        if carriers.iter().any(|loaded| is_users(loaded) && drops_anchor(loaded)) {
            "add `#once` to your import of AGENTS.md, as in `@AGENTS.md#once`: only the file's own client follows that"
                .into()
        } else if let Some(own) = holding(Relation::Namesake) {
            let [own, home] = [own.real, &pass.user_files.instructions(folder)].map(|path| pass.input.tree.shown(path));
            format!("move what only {own} says into {home}, and then delete {own}").into()
        } else if let Some(own) = holding(Relation::Home) {
            let import = format!("import {}", pass.input.tree.shown(own.real));
            Hint::command("run ", &import, ", which keeps its text and gives every client one copy")
        } else if carriers.iter().any(|loaded| is_users(loaded)) {
            "remove your own link, copy or `@AGENTS.md` line: terret leads each client to AGENTS.md itself".into()
        } else {
            "no layout avoids this: another client needs the second file".into()
        }
    }
}
