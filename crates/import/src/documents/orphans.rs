//! terret's own output whose source and ledger are gone. Its comments say what it was made from.

use terret_clients::Slot;
use terret_dialects::arguments;
use terret_dialects::parse::Page;
use terret_edit::block;
use terret_model::{BlockStyle, Front, INSTRUCTIONS_FILE, ItemId, Kind, RelPath, Result, SOURCE_DIR, split_list};
use terret_plan::RULE_MARK;

use super::{Copy, Finds, KINDS, Origin, key};
use crate::import::Import;
use crate::prose;

const TERRET: &str = "terret";
const WHEN: &str = "Read before working on files matching ";

/// The item whose source file has this path. A variant's label is left out.
pub(crate) fn item_at(source: &str) -> Option<ItemId> {
    let (folder, name) = source.strip_prefix(SOURCE_DIR)?.strip_prefix('/')?.strip_suffix(".md")?.split_once('/')?;
    let kind =
        KINDS.into_iter().find(|kind| folder.strip_suffix('s') == Some(kind.as_str()) && *kind != Kind::Skill)?;
    Some(ItemId::new(kind, RelPath::new(name.split('@').next()?).ok()?.as_str()))
}

/// The text of a block before its first rule, and each rule with the source file that its comment names.
pub(crate) fn rules_of(inner: &str) -> (String, Vec<(String, String)>) {
    let (mut lead, mut rules) = (String::new(), Vec::<(String, String)>::new());
    for line in inner.split_inclusive('\n') {
        match line.trim_end().strip_prefix(RULE_MARK).and_then(|rest| rest.strip_suffix(".md -->")) {
            Some(source) => rules.push((format!("{source}.md").replace('\\', ""), String::new())),
            None => rules.last_mut().map_or(&mut lead, |(_, text)| text).push_str(line),
        }
    }
    (lead, rules.into_iter().map(|(source, text)| (source, prose::join([text]))).collect())
}

impl<'a> Import<'a> {
    /// Takes the block out of an instruction file that no ledger knows, and keeps its rules.
    pub(crate) fn reclaim_block(&mut self, path: &RelPath) -> Result<()> {
        let is_orphan = self.ledger.at(path).is_empty()
            && self.tree.resolve(path)?.as_ref() == Some(path)
            && self.options.from.is_empty();
        let Some(text) = self.tree.read_text(path).ok().flatten().filter(|_| is_orphan && !self.is_ignored(path))
        else {
            return Ok(());
        };
        let Some(inner) = block::read(path, BlockStyle::Markdown, &text).ok().flatten() else { return Ok(()) };
        let (lead, rules) = rules_of(&inner);
        let mut kept = vec![block::remove(path, BlockStyle::Markdown, &text)?];
        let is_bridge = prose::lines(&lead).all(|line| line.starts_with('@'));
        kept.extend((!is_bridge).then_some(lead));
        let in_order = rules.is_sorted_by_key(|(source, _)| source.clone());
        for (order, (source, body)) in rules.into_iter().enumerate() {
            let mut front = Front::default();
            (!in_order).then(|| front.set("order", order));
            match item_at(&source) {
                Some(id) => self.orphans.push((id, path.clone(), Page { front, body })),
                None if source.ends_with(INSTRUCTIONS_FILE) && self.tree.is_file(&RelPath::of(&source))? => {}
                None => kept.push(body),
            }
        }
        self.report.generated(path, TERRET, None);
        match if kept.len() == 1 { kept.remove(0) } else { prose::join(kept) } {
            rest if rest.trim().is_empty() => self.remove(path),
            rest => self.tree.stage_text(path, &rest),
        }
    }

    /// Adds the rules of blocks, and the items of which only a skill that stood in for them is left.
    pub(super) fn recover_orphans(&mut self, finds: &mut Finds<'a>) -> Result<()> {
        for (id, path, page) in std::mem::take(&mut self.orphans) {
            finds.copies.push(Copy::new(id.kind, &id.name, Origin::Block, path, page));
        }
        let stands_in_for_instructions = |copy: &mut Copy<'_>| {
            let source = copy.made_from.as_deref().filter(|source| source.ends_with(INSTRUCTIONS_FILE));
            source
                .and_then(|source| self.tree.read_text(&RelPath::of(source)).ok()?)
                .is_some_and(|text| prose::same(&text, &copy.native.body))
        };
        for copy in finds.copies.extract_if(.., stands_in_for_instructions).collect::<Vec<_>>() {
            self.take_copy(&copy, &RelPath::of(copy.made_from.as_deref().unwrap_or_default()), Some(TERRET))?;
        }
        for at in 0..finds.copies.len() {
            let Some(id) = finds.copies[at].made_from.as_deref().and_then(item_at) else { continue };
            let is_known = finds.copies.iter().any(|copy| copy.kind == id.kind && copy.key() == key(id.kind, &id.name));
            let copy = &mut finds.copies[at];
            if copy.kind == id.kind && id.kind != Kind::Agent {
                copy.name = id.name;
            } else if copy.kind == Kind::Skill && !is_known {
                let original = Copy::new(
                    id.kind,
                    &id.name,
                    Origin::Block,
                    copy.path.clone(),
                    stood_in_for(id.kind, copy.portable.clone(), copy.seats[0].slot),
                );
                finds.copies.push(original);
            }
        }
        Ok(())
    }
}

/// The rule, command or subagent that a skill of this slot stood in for.
pub(crate) fn stood_in_for(kind: Kind, mut page: Page, slot: &Slot) -> Page {
    if kind == Kind::Command {
        page.body = arguments::from_command(&page.body, &slot.arguments);
    }
    unskill(kind, &mut page.front);
    page
}

/// Takes out the keys that an item of another kind got only because it became a skill.
fn unskill(kind: Kind, front: &mut Front) {
    front.0.retain(|field| (field.key != "name" || kind == Kind::Agent) && field.key != "disable-model-invocation");
    let description = front.text("description").unwrap_or_default().to_owned();
    match description.rsplit_once(WHEN).filter(|_| kind == Kind::Rule) {
        Some((about, globs)) => {
            front.set("description", about.trim_end());
            front.0.retain(|field| field.value != "");
            front.set("globs", split_list(globs.strip_suffix('.').unwrap_or(globs)));
        }
        None if kind == Kind::Rule => front.set("on_demand", true),
        None => {}
    }
}
