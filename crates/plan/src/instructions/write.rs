//! The blocks, switches and deliveries of the routes that were chosen.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use terret_clients::{Measure, Role, Target};
use terret_dialects::{Credit, body, plain_name};
use terret_model::{
    BlockStyle, Content, Delivery, Document, Form, Front, INSTRUCTIONS_FILE, ItemId, Kind, Layer, Meta, Output,
    Problem, ProblemKind, RelPath, Result,
};

use super::{Loaded, Routes, limits};
use crate::pass::Pass;
use crate::switches::awaits;

/// How the comment line before each rule of a block begins. The rule's [`Credit`] and ` -->` follow.
/// A backslash in its path stands for nothing.
pub const RULE_MARK: &str = "<!-- from ";

#[derive(Debug, Clone)]
pub(crate) struct BlockRule {
    pub order: i64,
    pub credit: Credit,
    pub text: Arc<str>,
}

fn item(folder: &RelPath) -> ItemId {
    ItemId::new(Kind::Instructions, folder.join(INSTRUCTIONS_FILE).as_str())
}

fn block_text(rules: &[BlockRule], targets: &[Target]) -> String {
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
    /// Each AGENTS.md that some surfaces cannot be led to, as a rule, with the item's id and those surfaces.
    pub fn stand_ins(&self, pass: &Pass<'_>) -> Result<Vec<(Document, ItemId, Vec<bool>)>> {
        let mut stand_ins = Vec::new();
        for folder in &self.folders {
            let text = &self.source(pass, folder)?.text;
            let unreached = |target: &Target| Ok(self.count(pass, &self.layout, target, folder)? == 0);
            let wanted = pass.targets.iter().map(unreached).collect::<Result<Vec<bool>>>()?;
            if text.trim().is_empty() || !wanted.contains(&true) {
                continue;
            }
            let mut front = Front::default();
            if !folder.is_root() {
                front.set("globs", vec![format!("{folder}/**")]);
            }
            let whose = if pass.ground.tree.is_home() { "user" } else { "project" };
            let name = plain_name(&format!("{}-instructions", if folder.is_root() { whose } else { folder.as_str() }));
            let (id, path) = (ItemId::new(Kind::Rule, name), pass.ground.instructions(folder));
            let meta = Meta { id, path, line: 1, layer: Layer::Project, audience: Default::default() };
            stand_ins.push((Document::new(meta, front, &format!("{}\n", text.trim_end())), item(folder), wanted));
        }
        Ok(stand_ins)
    }

    pub fn write(&mut self, pass: &mut Pass<'_>) -> Result<()> {
        let root = self.source(pass, &RelPath::root())?;
        let shared = pass.earlier.map_or(&self.rules, |earlier| &earlier.routes.rules);
        let root_block =
            root.real.as_ref().and_then(|real| shared.get(real)).map(|rules| block_text(rules, pass.targets));
        if root_block.is_none() && root.text.trim().is_empty() {
            self.folders.remove(0);
            self.layout.bridges.retain(|_, bridge| !bridge.folder.is_root());
        }
        let mut blocks: BTreeMap<&RelPath, String> =
            self.rules.iter().map(|(path, rules)| (path, block_text(rules, pass.targets))).collect();
        for (path, bridge) in self.layout.bridges.iter().filter(|(_, bridge)| !bridge.fixed) {
            let source = pass.ground.credit(&pass.ground.instructions(&bridge.folder));
            let lead = if bridge.imports {
                format!("@{}\n", source.relative_to(&path.folder()))
            } else {
                let own = BlockRule {
                    order: 0,
                    credit: Credit::new(&source),
                    text: self.source(pass, &bridge.folder)?.text.as_str().into(),
                };
                let own = (!own.text.trim().is_empty()).then(|| block_text(&[own], pass.targets));
                own.into_iter()
                    .chain(root_block.clone().filter(|_| bridge.folder.is_root() && !pass.ground.tree.is_home()))
                    .collect::<Vec<_>>()
                    .join("\n")
            };
            blocks.entry(path).and_modify(|rules| *rules = format!("{lead}\n{rules}")).or_insert(lead);
        }
        let markers = terret_edit::block::markers(BlockStyle::Markdown);
        let earlier =
            pass.earlier.iter().flat_map(|earlier| earlier.outputs).filter_map(|output| match &output.content {
                Content::Block { text, .. } => Some((&output.path, text)),
                _ => None,
            });
        let sizes: HashMap<RelPath, usize> = earlier
            .chain(blocks.iter().map(|(path, text)| (*path, text)))
            .map(|(path, text)| (path.clone(), text.len() + markers.0.len() + markers.1.len() + 4))
            .collect();
        let block = |(path, text): (&RelPath, String)| {
            Output::new(path.clone(), Content::Block { style: BlockStyle::Markdown, text })
        };
        pass.plan.outputs.extend(blocks.into_iter().map(block));
        for target in pass.targets {
            self.serve(pass, target, &sizes)?;
        }
        Ok(())
    }

    /// `blocks` gives the bytes that terret adds to each file.
    fn serve(&self, pass: &mut Pass<'_>, target: &Target, blocks: &HashMap<RelPath, usize>) -> Result<()> {
        let mut sizes: Vec<(&RelPath, usize)> = Vec::new();
        for folder in &self.folders {
            let loads = self.loads(pass, &self.layout, target, folder)?;
            let size = |loaded: &Loaded<'_>| loaded.spot.text.len() + blocks.get(&loaded.real).unwrap_or(&0);
            sizes.push((folder, loads.iter().map(size).sum()));
            for (slot, switch) in loads.iter().filter_map(|loaded| Some((loaded.slot, loaded.slot.switch.as_ref()?))) {
                pass.turn_on(target, switch, Some(&slot.path))?;
            }
            let delivery = self.delivery(pass, target, folder, &loads)?;
            pass.plan.deliveries.extend(delivery);
            loads.iter().for_each(|loaded| limits::check(pass, target, folder, loaded));
        }
        let root = RelPath::root();
        let source = self.source(pass, &root)?;
        let loads = self.loads(pass, &self.layout, target, &root)?;
        let own = loads.iter().filter(|loaded| loaded.spot.exists && loaded.spot.real != source.real);
        pass.plan.own_instructions.extend(own.map(|loaded| (target.id.clone(), loaded.real.clone())));
        let chain =
            |end: &RelPath| sizes.iter().filter(|(folder, _)| end.is_within(folder)).map(|(_, size)| size).sum();
        let longest = sizes.iter().map(|(folder, _)| chain(folder)).max().unwrap_or(0);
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
        target: &Target,
        folder: &RelPath,
        loads: &[Loaded<'_>],
    ) -> Result<Option<Delivery>> {
        let (source, id) = (self.source(pass, folder)?, item(folder));
        if source.text.trim().is_empty() {
            return Ok(None);
        }
        let stood_in = self.stood_in.iter().find(|delivery| delivery.surface == target.id && delivery.name == id.name);
        let carriers: Vec<&Loaded<'_>> = loads.iter().filter(|loaded| loaded.text).collect();
        let Some(first) = carriers.first() else { return Ok(stood_in.cloned()) };
        let is_direct = first.spot.real == source.real;
        let mut delivery = Delivery::new(
            &id,
            &target.id,
            if is_direct && first.slot.role == Role::Borrowed { Form::Shared } else { Form::Native },
        );
        delivery.reason = match (is_direct, first.imported) {
            (true, _) if first.slot.switch.is_some() => "a setting makes it read AGENTS.md",
            (true, _) => "it reads this file itself",
            (false, true) => "it does not read AGENTS.md here, so its own file imports it",
            (false, false) if pass.ground.tree.is_home() => "its own file in the home folder holds a copy",
            (false, false) => "it neither reads AGENTS.md here nor imports it, so its own file holds a copy",
        };
        delivery.paths = carriers.iter().map(|loaded| folder.join(&loaded.slot.path)).collect();
        delivery.paths.extend(stood_in.iter().flat_map(|delivery| &delivery.paths).cloned());
        let texts = vec![Arc::from(source.text.as_str()); delivery.paths.len()];
        *if folder.is_root() { &mut delivery.load.always } else { &mut delivery.load.on_demand } = texts;
        let notes = [
            first.slot.nested_note.as_ref().filter(|_| !folder.is_root()),
            first.slot.import_note.as_ref().filter(|_| first.imported),
            first.slot.switch.as_ref().map(|switch| &switch.otherwise),
        ];
        if let Some(awaits) = awaits(target, first.slot.awaits.as_ref()) {
            delivery.wait_for(&awaits.condition, &awaits.cure);
        }
        notes.into_iter().flatten().for_each(|note| delivery.note(note));
        if delivery.paths.len() > 1 {
            let shown = |path: &RelPath| format!("`{}`", path.below(folder).unwrap_or(path.as_str()));
            let files = delivery.paths.iter().map(shown).collect::<Vec<_>>().join(" and ");
            let is_users = |loaded: &&Loaded<'_>| {
                loaded.slot.path.as_str() != INSTRUCTIONS_FILE && !self.layout.bridges.contains_key(&loaded.real)
            };
            let hint = if carriers.iter().any(is_users) {
                "remove your own link, copy or `@AGENTS.md` line: terret leads each client to AGENTS.md itself"
            } else {
                "no layout avoids this: another client needs the second file"
            };
            delivery.report(Problem::new(ProblemKind::Duplicate, format!("it is loaded through {files}")).hint(hint));
        }
        let sections = body::sections(&source.text).unwrap_or_default();
        if sections.iter().any(|section| !section.audience.includes(&target.id)) {
            let problem =
                Problem::new(ProblemKind::Leak, "AGENTS.md is read as it is, with every `terret:only` section");
            delivery.report(problem.hint("move the section into a rule"));
        }
        Ok(Some(delivery))
    }
}
