//! What a run has to say about the clients' own files: strays, namesakes and followers.

use std::collections::{BTreeSet, HashSet};

use terret_model::text::some_of;
use terret_model::{Code, Diagnostic, Hint, ItemId, Kind, Meta, Output, Result, SKILL_FILE};
use terret_source::{Config, Namesake};

use crate::project::Project;
use crate::withheld::NAMED;

impl Project {
    /// Without `share_native`: a warning for each item in a client's place that another client would get with it.
    /// The sync must not be staged yet.
    pub fn strays(&self) -> Vec<Diagnostic> {
        let strays = if self.config.share_native { None } else { self.would_share().ok() };
        let warning = |meta: Meta| {
            let hint = Hint::command("set `share_native = true`, run ", "import", ", or name it in `disable`");
            let message = format!(
                "{} is in a place of {}, and other clients lack it",
                meta.id,
                meta.layer.home().unwrap_or_default()
            );
            Diagnostic::warning(Code::Stray, message).at(&meta.path, meta.line).hint(hint)
        };
        strays.into_iter().flatten().map(warning).collect()
    }

    fn would_share(&self) -> Result<Vec<Meta>> {
        let Self { tree, registry, ledger, .. } = self;
        let config = &Config { share_native: true, ..self.config.clone() };
        let layers = crate::packs::layers(&self.packs);
        let source = &terret_source::load_with_homes(tree, config, registry, &layers, ledger)?;
        if source.homes.paths.is_empty() {
            return Ok(Vec::new());
        }
        let targets = &registry.targets(&config.clients)?;
        let plan =
            terret_plan::plan(terret_plan::Input { tree, ledger, config, source, targets, personal_targets: &[] })?;
        let written: HashSet<_> = plan.outputs.iter().filter(|output| !output.follows).map(|it| &it.path).collect();
        let mut copied: HashSet<ItemId> = HashSet::new();
        for delivery in plan.deliveries.iter().filter(|delivery| delivery.arrives()) {
            let home = source.homes.paths.get(&delivery.item());
            if home.is_some() && delivery.paths.iter().any(|path| Some(path) != home && written.contains(path)) {
                copied.insert(delivery.item());
            }
        }
        let metas = source.shared.metas().chain(source.homes.instructions.values());
        Ok(metas.filter(|meta| copied.contains(&meta.id)).cloned().collect())
    }

    /// A note for each client's own version of an item, among those that are `wanted`.
    pub(crate) fn namesakes(&self, wanted: impl Fn(&Namesake) -> bool) -> Vec<Diagnostic> {
        let mut notes = Vec::new();
        for namesake in self.source.homes.namesakes.iter().filter(|it| wanted(it)) {
            let (item, home) = (&namesake.item, self.tree.shown(&namesake.home));
            let message = format!("{} has this for {item}, and the other clients have {home}", namesake.client);
            let note = Diagnostic::note(Code::Namesake, message).file(&namesake.path);
            notes.push(
                note.hint(format!("to give all the same, move what you want to keep into {home} and delete this")),
            );
        }
        notes
    }

    /// A note that names the user's files which are updated with a home from now on.
    pub(crate) fn followers(&self) -> Option<Diagnostic> {
        let goes_along =
            |it: &Output| it.item.as_ref().is_some_and(|item| item.kind == Kind::Skill) && it.path.name() != SKILL_FILE;
        let followers = self.source.homes.followers.iter().filter(|output| !goes_along(output));
        let paths: BTreeSet<String> = followers.map(|output| self.tree.shown(&output.path)).collect();
        let message = format!("updated from now on with a home that says the same: {}", some_of(&paths, NAMED));
        let hint = Hint::command("edit the home, which ", "explain NAME", " shows").and(Hint::command(
            ", or run ",
            "adopt",
            " after an edit to such a file",
        ));
        (!paths.is_empty()).then(|| Diagnostic::note(Code::Follower, message).hint(hint))
    }
}
