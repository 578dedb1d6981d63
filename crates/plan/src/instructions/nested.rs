//! Nested instructions, for the clients that load only those of the folders down to where they are started.

use std::collections::HashSet;

use terret_clients::{InstructionSlot, Surface};
use terret_dialects::prose;
use terret_hook::touch::ScopedText;
use terret_model::{
    Audience, CONFIG_FILE, Delivery, Document, Front, INSTRUCTIONS_FILE, ItemId, Kind, Layer, Meta, RelPath, Result,
};
use terret_source::{RuleFallback, is_sample};

use super::routes::{LoadedFile, Routes};
use crate::pass::Pass;
use crate::plan::OnTouch;

pub const INDEX: &str = "folder-instructions";
const ABOUT: &str =
    "Lists the folders that have instructions of their own. Read it before you work on files in a subfolder.";
const LEAD: &str = "Before you work on a file below one of these folders, read the folder's instructions, unless you have them already.";

/// Whether the text is that of the index, for whichever folders.
pub fn is_index(text: &str) -> bool {
    let mut lines = prose::lines(text);
    lines.next() == Some(LEAD) && lines.all(|line| line.starts_with("- `") && line.ends_with(".md`"))
}

impl Routes {
    /// The nested folders that have something to say.
    fn nested(&self) -> impl Iterator<Item = &RelPath> {
        self.folders.iter().filter(|folder| !folder.is_root() && !self.sources[*folder].text.trim().is_empty())
    }

    /// The folders in which people may start a client. One that is a project has settings of its own.
    pub(super) fn packages(&self, pass: &Pass<'_>) -> Result<Vec<RelPath>> {
        let mut packages = Vec::new();
        for folder in self.nested().filter(|folder| !is_sample(folder)) {
            if !pass.input.tree.is_file(&folder.join(CONFIG_FILE))? {
                packages.push(folder.clone());
            }
        }
        Ok(packages)
    }

    fn needs_start(&self, target: &Surface, folder: &RelPath) -> bool {
        comes_only_through(&self.loads(target, folder), |slot| slot.needs_start)
    }

    /// A rule on demand that names the nested files, and for each surface whether it needs that where no hook runs.
    /// `taken` has the names of the other skills.
    pub fn index(&self, pass: &Pass<'_>, taken: &HashSet<String>) -> Option<(Document, Vec<bool>)> {
        let needs = |target| self.nested().any(|folder| self.needs_start(target, folder));
        let wanted: Vec<bool> = pass.targets.iter().map(needs).collect();
        if !wanted.contains(&true) || taken.contains(INDEX) {
            return None;
        }
        let line = |folder| format!("- `{folder}/`: `{}`\n", pass.user_files.instructions(folder));
        let body = format!("{LEAD}\n\n{}", self.nested().map(line).collect::<String>());
        let mut front = Front::default();
        front.set("description", ABOUT);
        front.set("on_demand", true);
        let (id, path) = (ItemId::new(Kind::Rule, INDEX), pass.user_files.instructions(&RelPath::root()));
        let meta = Meta { id, path, line: 1, layer: Layer::Project, audience: Audience::default() };
        Some((Document::new(meta, front, &body), wanted))
    }
}

/// Whether a client that is started in another package misses the folder's instructions.
pub(super) fn stays_on_branch(folder: &RelPath, loads: &[LoadedFile<'_>]) -> bool {
    !folder.is_root() && comes_only_through(loads, |slot| slot.stays_on_branch)
}

/// Whether the text arrives, and only through such slots.
fn comes_only_through(loads: &[LoadedFile<'_>], is_such: fn(&InstructionSlot) -> bool) -> bool {
    let mut carriers = loads.iter().filter(|loaded| loaded.brings_text).peekable();
    carriers.peek().is_some() && carriers.all(|loaded| is_such(loaded.slot))
}

/// What a hook is to add to this delivery of a folder's instructions.
pub(super) fn on_touch(
    pass: &Pass<'_>,
    target: &Surface,
    delivery: &Delivery,
    folder: &RelPath,
    loads: &[LoadedFile<'_>],
) -> Option<OnTouch> {
    let first = delivery.paths.first().filter(|_| pass.config.rule_fallback != RuleFallback::Skill)?;
    let unless_started = delivery.load.needs_start;
    let is_imported = loads.iter().any(|it| it.imports) && comes_only_through(loads, |it| it.imports_need_approval);
    let file = if is_imported { pass.user_files.instructions(folder) } else { first.clone() };
    // A client that runs only the hooks of its start folder has them in the packages, and nowhere else.
    let starts = |is_such: &dyn Fn(&RelPath) -> bool| {
        target.client.hooks.as_ref().is_some_and(|hooks| !hooks.root_only || pass.plan.packages.iter().any(is_such))
    };
    // The folder counts as a start itself, so that its output stays right when a merge adds or removes other packages.
    let off_branch = delivery.load.stays_on_branch && file.name() == INSTRUCTIONS_FILE && starts(&|_| true);
    let above_start = is_imported && starts(&|start| start.is_within(folder));
    if !unless_started && !off_branch && !above_start {
        return None;
    }
    let (name, folder, file) = (delivery.name.clone(), Some(folder.clone()), Some(file));
    let scoped = ScopedText { name, folder, file, unless_started, off_branch, above_start, ..ScopedText::default() };
    Some(OnTouch { item: delivery.item(), surface: delivery.surface.clone(), is_personal: false, scoped })
}
