//! A text's links and imports, as they must read in another file.

use std::borrow::Cow;

use terret_clients::Surface;
use terret_dialects::links::{self, Base, Form, Reference};
use terret_load::slot::DOCUMENT_KINDS;
use terret_model::{Document, INSTRUCTIONS_FILE, Kind, Meta, RelPath, SOURCE_DIR, Trigger};

use crate::pass::Pass;
use crate::plan::Input;

impl Pass<'_> {
    /// Where the references of a document's source start.
    pub fn base_of(&self, document: &Document) -> Base {
        terret_source::base_of(document, self.targets, |path| self.is_teams_file(path))
    }

    /// A text of the document for a copy whose references start in `to`.
    pub fn carried<'t>(&self, document: &Document, text: &'t str, from: &Base, to: &Base) -> Cow<'t, str> {
        self.rebased(text, from, to, |target| terret_source::goes_along(document, target))
    }

    /// With each reference that leads from `from` to something leading there from `to`, unless that `goes_along`.
    pub fn rebased<'t>(
        &self,
        text: &'t str,
        from: &Base,
        to: &Base,
        goes_along: impl Fn(&RelPath) -> bool,
    ) -> Cow<'t, str> {
        // At user scope, neither the source nor a client's folder need lie where its name says.
        let real = |path: &RelPath| RelPath::of(&self.user_files.spelt(path));
        links::rewritten(text, |reference| {
            let target = reference.target(from).filter(|target| !goes_along(target))?;
            let is_import = reference.form == Form::Import;
            if is_import && from.imports == to.imports {
                return None;
            }
            let to = Base { links: real(&to.links), imports: real(&to.imports), ..*to };
            if is_import && self.is_always_loaded(&target) {
                return Some(format!("`{}`", real(&target).relative_to(&to.links)));
            }
            let new = reference.leading_to(&real(&target), &to)?;
            let is_gone = self.config.standalone && target.is_within(SOURCE_DIR);
            (!is_gone && self.leads_somewhere(reference, &target)).then_some(new)
        })
    }

    /// The answer must be the same in every checkout, and before and after a sync.
    fn leads_somewhere(&self, reference: &Reference, target: &RelPath) -> bool {
        let slots = self.targets.iter().flat_map(|it| DOCUMENT_KINDS.into_iter().flat_map(|kind| it.slots(kind)));
        let climbs_to_output = reference.path.starts_with("../../")
            && (target.as_str() == INSTRUCTIONS_FILE || slots.into_iter().any(|slot| target.is_within(&slot.path)));
        let tree = self.user_files.tree;
        let is_folder = || tree.is_folder(target) == Ok(true) && tree.is_ignored(target) == Ok(false);
        climbs_to_output || self.is_teams_file(target) || (reference.form != Form::Import && is_folder())
    }

    /// Whether the team has a file there that would outlast `terret clean`.
    pub fn is_teams_file(&self, path: &RelPath) -> bool {
        let Input { tree, ledger, .. } = self.input;
        terret_source::is_teams(tree, ledger, path) && self.user_files.exists(path) == Ok(true)
    }

    /// Whether every client gets the file's text anyway, so that an import would bring it twice.
    pub fn is_always_loaded(&self, path: &RelPath) -> bool {
        *path == self.user_files.instructions(&RelPath::root()) || self.always_on_rule(path).is_some()
    }

    pub fn always_on_rule(&self, path: &RelPath) -> Option<&Meta> {
        let mut rules = self.items.documents.iter().filter(|it| it.meta.path == *path && it.kind() == Kind::Rule);
        rules.find(|rule| rule.trigger() == Trigger::Always).map(|rule| &rule.meta)
    }

    /// With backticks around each `@word` that is no import, if one of the readers would put an error in its place.
    pub fn with_quiet_mentions(&self, text: &str, base: &Base, readers: &[&Surface]) -> String {
        let garbles = readers.iter().flat_map(|it| it.instruction_slots()).any(|slot| slot.garbles_mentions);
        let quoted = |reference: &Reference| {
            // Such a file may be there in some checkouts.
            let is_text = garbles && reference.form == Form::Import && !reference.path.contains('.');
            let leads = reference.target(base).is_some_and(|target| self.is_teams_file(&target));
            (is_text && !leads).then(|| format!("`{}`", &text[reference.span.clone()]))
        };
        links::rewritten(text, quoted).into_owned()
    }
}
