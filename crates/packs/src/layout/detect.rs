//! Tells which kind of pack this is, and has it read.

use serde_json::Value;
use terret_model::{Code, Diagnostic, ItemId, RelPath, Result, SKILL_FILE, SOURCE_DIR};

use super::{Purpose, Reader, SKILL_DEPTH, marketplace, plugin, suggest};
use crate::files;
use crate::item::Content;
use crate::origin::Origin;
use crate::spec::{self, Spec};

pub(crate) fn read(origin: &mut Origin, spec: &Spec, purpose: &Purpose) -> Result<Content> {
    let mut reader = Reader { origin, spec, purpose, content: Content::default(), offered: Vec::new(), plugin: None };
    reader.any_layout()?;
    let Reader { content, offered, .. } = reader;
    if offered.is_empty() && content.needs.is_empty() && spec.base.is_none() {
        let hint =
            "a pack is a terret source, a plugin, a marketplace or a folder of skills; `--path` names a subfolder";
        return Err(Diagnostic::error(Code::PackEmpty, "there is nothing here that terret can use").hint(hint).into());
    }
    if let Some(pattern) = spec.only.iter().find(|pattern| !offered.iter().any(|id| spec::matches(pattern, id))) {
        let ids: Vec<_> = offered.iter().map(ItemId::to_string).collect();
        let problem = Diagnostic::error(Code::PackItem, format!("no item matches `{pattern}`"));
        return Err(problem.hint(suggest(pattern, &ids)).into());
    }
    files::check_case(content.items.values().flat_map(|item| item.files.keys()).chain(content.bundles.keys()))?;
    Ok(content)
}

impl Reader<'_> {
    fn any_layout(&mut self) -> Result<()> {
        let (root, source) = (RelPath::root(), RelPath::of(SOURCE_DIR));
        if self.is_base() {
            return self.base();
        }
        // A plugin's repository may keep a source only to work on the plugin, so what it publishes comes first.
        if let Some(catalog) = marketplace::find(self.origin) {
            return self.marketplace(&catalog);
        }
        if !self.spec.plugins.is_empty() {
            let problem = Diagnostic::error(Code::PackPlugin, "plugins are chosen, but this is no marketplace");
            return Err(problem.hint("choose items with `only` instead").into());
        }
        if plugin::is_plugin(self.origin, &root) {
            self.plugin(&root, &Value::Null)
        } else if self.origin.is_folder(&source) {
            self.native(&source)
        } else if self.origin.has(&root.join(SKILL_FILE)) {
            self.skill(&root)
        } else {
            self.native(&root)?;
            if self.offered.is_empty() { self.loose_skills() } else { Ok(()) }
        }
    }

    /// Skills with nothing around them: in plain folders, or else in a hidden one such as `.agents/skills`.
    fn loose_skills(&mut self) -> Result<()> {
        self.skills(&RelPath::root(), SKILL_DEPTH)?;
        for hidden in self.origin.list(&RelPath::root())?.iter().filter(|path| path.name().starts_with('.')) {
            if self.offered.is_empty() {
                self.skills(&hidden.join("skills"), 1)?;
            }
        }
        Ok(())
    }
}
