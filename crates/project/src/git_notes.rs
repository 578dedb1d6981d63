//! What a sync has to say about generated files that git hides, leaves out or has nobody review.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use terret_apply::{Action, Change, Sharing};
use terret_hook::touch::TOUCH;
use terret_model::text::some_of;
use terret_model::{CONFIG_FILE, Code, Content, Diagnostic, LOCAL_DIR, Meta, Output, RelPath, Result};
use terret_source::GitMode;
use terret_tree::git::{CodeOwners, IgnoredBy};

use crate::project::Project;
use crate::transaction::Changes;

/// Up to this many files are named, and four times as many lines to add.
const NAMED: usize = 3;

impl Project {
    /// What `check` holds against a staged sync. A clone that has never been synced cannot have what git ignores.
    pub fn due_changes(&self) -> Result<Vec<Change>> {
        let mut changes = terret_apply::changes(&self.tree)?;
        // Nor does git carry an empty folder.
        let folders = Vec::from_iter(self.plan.outputs.iter().filter(|output| output.content == Content::Folder));
        changes.retain(|change| change.action != Action::Create || folders.iter().all(|it| it.path != change.path));
        if !self.tree.afresh().is_folder(&RelPath::of(LOCAL_DIR))? && self.source.personal.metas().next().is_none() {
            changes.retain(|change| self.tree.ignored_by(&change.path) != Ok(Some(IgnoredBy::Repository)));
        }
        Ok(changes)
    }

    /// Whether a teammate who only pulls lacks output that counts. The hook on touch has a second way, and a package's
    /// settings serve only a start there.
    pub fn has_ignored_output(&self) -> bool {
        let is_extra = |output: &Output| match &output.content {
            Content::Element { value, .. } if value.to_string().contains(TOUCH) => true,
            Content::Key { .. } | Content::Element { .. } => {
                self.plan.packages.iter().any(|it| output.path.is_within(it))
            }
            _ => false,
        };
        self.team_outputs().any(|it| self.tree.ignored_by(&it.path) == Ok(Some(IgnoredBy::Repository)) && !is_extra(it))
    }

    pub fn git_notes(&self, changes: &Changes) -> Vec<Diagnostic> {
        if self.tree.repository().is_none() {
            return Vec::new();
        }
        let created = changes.files.iter().filter(|change| change.action == Action::Create);
        let created: HashSet<&str> = created.map(|change| change.path.as_str()).collect();
        let mut hidden: BTreeMap<IgnoredBy, BTreeSet<&RelPath>> = BTreeMap::new();
        for Output { path, .. } in self.team_outputs() {
            if let Ok(Some(by)) = self.tree.ignored_by(path) {
                hidden.entry(by).or_default().insert(path);
            }
        }
        let notes = hidden.iter().filter_map(|(by, paths)| match by {
            IgnoredBy::Repository => self.hidden_from_all(paths),
            IgnoredBy::Exclude => self.hidden_from_one(paths, "this clone's info/exclude"),
            IgnoredBy::Global => self.hidden_from_one(paths, "your global ignore file"),
        });
        notes.chain(self.tracked_personal()).chain(self.outside_checkout()).chain(self.unowned(&created)).collect()
    }

    fn team_outputs(&self) -> impl Iterator<Item = &Output> {
        self.plan.outputs.iter().filter(|output| !output.personal && output.content != Content::Folder)
    }

    /// Said in the run that first writes such files, unless the project asks for ignored output.
    fn hidden_from_all(&self, paths: &BTreeSet<&RelPath>) -> Option<Diagnostic> {
        let is_known = |path: &&RelPath| self.ledger.at(path).iter().any(|it| it.sharing != Sharing::Committed);
        if self.config.git == GitMode::Ignore || paths.iter().any(is_known) {
            return None;
        }
        // Below a client's own folder, such as `.claude`, nothing is personal.
        let lines = self.tree.lines_to_track(paths.iter().copied(), |folder| folder.parts().count() > 1);
        let outcome = match self.has_ignored_output() {
            true => "so teammates need `terret sync`",
            false => "so teammates go without terret's entries there until they run `terret sync`",
        };
        let message = format!("git ignores {}, {outcome}", some_of(paths, NAMED));
        let hint = format!("to commit that instead, add to .gitignore: {}", some_of(lines, 4 * NAMED));
        Some(Diagnostic::warning(Code::Ignored, message).hint(hint))
    }

    /// The ledger names them, so `check` fails for everyone else until they are committed.
    fn hidden_from_one(&self, paths: &BTreeSet<&RelPath>, rules: &str) -> Option<Diagnostic> {
        if self.tree.is_ignored(&RelPath::of(CONFIG_FILE)) == Ok(true) {
            return None;
        }
        let message = format!("{rules} hides {}, which teammates need", some_of(paths, NAMED));
        let hint = "commit that with `git add --force`; or ignore it for all, in .gitignore";
        Some(Diagnostic::warning(Code::Ignored, message).hint(hint))
    }

    /// No ignore file hides what git tracks already.
    fn tracked_personal(&self) -> Option<Diagnostic> {
        let is_tracked = !self.tree.is_home() && self.tree.is_tracked(&RelPath::of(LOCAL_DIR)) == Ok(true);
        is_tracked.then(|| {
            let message = format!("git tracks files in {LOCAL_DIR}/, so teammates get what is personal there");
            Diagnostic::warning(Code::Ignored, message).hint(format!("run `git rm -r --cached {LOCAL_DIR}`"))
        })
    }

    /// What lies in a folder of code matters only to those who check that folder out.
    fn outside_checkout(&self) -> Option<Diagnostic> {
        let outputs = self.team_outputs().filter(|output| output.path.as_str().starts_with('.'));
        let absent = outputs.filter(|output| self.tree.is_outside_checkout(&output.path) == Ok(true));
        let folders: BTreeSet<&str> = absent.filter_map(|output| output.path.parts().next()).collect();
        let folders = Some(Vec::from_iter(folders).join(" ")).filter(|folders| !folders.is_empty())?;
        let warning = Diagnostic::warning(Code::Sparse, "your sparse checkout leaves out files that clients read");
        Some(warning.hint(format!("run `git sparse-checkout add {folders}` in the project's root")))
    }

    /// The new files of an item that its owners elsewhere would not be asked to review.
    fn unowned(&self, created: &HashSet<&str>) -> Option<Diagnostic> {
        let repository = self.tree.repository().filter(|_| !created.is_empty())?;
        let owners = CodeOwners::read(self.tree.system(), repository)?;
        let sources = self.source.shared.metas().filter(|meta| meta.layer.pack().is_none());
        let mut files: BTreeMap<_, Vec<&RelPath>> = sources.map(|Meta { id, path, .. }| (id, vec![path])).collect();
        for output in self.team_outputs().filter(|output| self.tree.is_ignored(&output.path) == Ok(false)) {
            if let Some(files) = output.item.as_ref().and_then(|item| files.get_mut(item)) {
                files.push(&output.path);
            }
        }
        let (mut covered, mut lines) = (BTreeSet::new(), BTreeSet::new());
        for files in files.values() {
            let Some(owned) = files.iter().find(|file| !owners.of(file).is_empty()) else { continue };
            for file in files.iter().filter(|file| created.contains(file.as_str())) {
                if !owners.of(file).iter().any(|owner| owners.of(owned).contains(owner)) {
                    let place = file.ancestors().find(|folder| folder.parts().count() == 2);
                    let place = owners.prefix.join(place.as_ref().unwrap_or(file));
                    lines.insert(format!("`/{place} {}`", owners.of(owned).join(" ")));
                    covered.insert(*owned);
                }
            }
        }
        let message = format!("{} covers {}, and not the new copies", owners.file, some_of(&covered, NAMED));
        let hint = format!("add to it: {}", some_of(&lines, 4 * NAMED));
        (!lines.is_empty()).then(|| Diagnostic::note(Code::Unowned, message).hint(hint))
    }
}
