//! What an import found, and what became of each file.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;
use terret_import::{Fate, Item};
use terret_insight::effect::{Change, SurfaceEffect};
use terret_model::text::{count, some_of};
use terret_model::{Kind, RelPath, Server};
use terret_project::{Deliveries, Project, StagedImport};
use terret_source::Source;
use terret_tree::Tree;

use super::effect::summary;
use crate::output::{Report, Ui};
use crate::style::{FAINT, STRONG, paint};

/// Up to this many places are named on a line.
const NAMED: usize = 4;

#[derive(Serialize)]
pub struct Imported {
    imported: Vec<Item>,
    files: Vec<SeenFile>,
    deliveries: Deliveries,
    /// For the project's surfaces, and for any other that is worse off.
    effect: Vec<SurfaceEffect>,
    /// The variables that everybody has to set, each with the servers that need it.
    variables: BTreeMap<String, Vec<String>>,
    #[serde(skip)]
    share_from: Vec<String>,
    #[serde(skip)]
    has_ignored_output: bool,
    #[serde(skip)]
    tree: Tree,
}

#[derive(Serialize)]
struct SeenFile {
    #[serde(skip)]
    in_tree: RelPath,
    path: String,
    fate: Fate,
    reason: Option<String>,
    source: Option<RelPath>,
}

impl Imported {
    pub fn new(StagedImport { found, project, effect }: &StagedImport) -> Self {
        let tree = project.tree.afresh();
        let files = found.files().cloned().map(|seen| SeenFile {
            path: tree.shown(&seen.path),
            in_tree: seen.path,
            fate: seen.fate,
            reason: seen.reason,
            source: seen.source,
        });
        let deliveries = Deliveries::new(&tree, project.targets.clone(), project.plan.deliveries.clone());
        let mut effect = effect.surfaces.clone();
        effect.retain(|it| {
            let is_served = project.targets.iter().any(|target| target.id == it.surface);
            let is_read = project.config.only_reads(&it.client) && !it.changes.is_empty();
            is_served || is_read || it.changes.iter().any(Change::is_harm)
        });
        Self {
            imported: found.items.clone(),
            files: files.collect(),
            deliveries,
            effect,
            variables: variables(project),
            share_from: project.config.share_from.clone(),
            has_ignored_output: project.has_ignored_output(),
            tree,
        }
    }

    /// A row for each kind that was taken.
    fn taken(&self) -> Vec<(String, String)> {
        let mut rows = Vec::new();
        for kind in Kind::ALL {
            let items: Vec<_> = self.imported.iter().filter(|item| item.id.kind == kind).collect();
            let copies: Vec<&RelPath> = items.iter().flat_map(|item| &item.copies).collect();
            let mut detail = format!("from {}", places(&self.tree, &copies));
            let new: Vec<&RelPath> = items.iter().map(|item| &item.source).filter(|it| !copies.contains(it)).collect();
            // These are the kinds that plain `init` may move.
            if matches!(kind, Kind::Instructions | Kind::Rule) && !new.is_empty() {
                detail += &format!(" to {}", places(&self.tree, &new));
            }
            if !items.is_empty() {
                rows.push((count(items.len(), kind.noun()), detail));
            }
        }
        rows
    }

    /// A row for each reason that files had this fate.
    fn reasons(&self, fate: Fate) -> Vec<(String, String)> {
        let mut reasons = BTreeMap::<&str, Vec<&RelPath>>::new();
        for file in self.files.iter().filter(|file| file.fate == fate) {
            reasons.entry(file.reason.as_deref().unwrap_or_default()).or_default().push(&file.in_tree);
        }
        let rows = reasons.into_iter().map(|(reason, paths)| {
            (count(paths.len(), "file"), format!("{}: {}", places(&self.tree, &paths), paint(FAINT, reason)))
        });
        rows.collect()
    }
}

impl Report for Imported {
    fn render(&self, ui: &mut Ui) {
        let mut sections = vec![
            ("Into the source", self.taken()),
            ("Taken over", self.reasons(Fate::Generated)),
            ("Left in place", self.reasons(Fate::Left)),
        ];
        sections.retain(|(_, rows)| !rows.is_empty());
        for (title, rows) in &sections {
            ui.say(paint(STRONG, title));
            let width = rows.iter().map(|(what, _)| what.len()).max().unwrap_or(0);
            rows.iter().for_each(|(what, detail)| ui.say(format!("  {what:width$}  {detail}")));
        }
        if !sections.is_empty() {
            ui.say("");
        }
        summary(&self.effect, self.has_ignored_output, ui);
        if !self.share_from.is_empty() {
            let clients = self.share_from.join(", ");
            ui.say(format!("The files of {clients} are shared too (`share_from`), and stay as they are."));
        }
        let named = |(name, servers): (&String, &Vec<String>)| format!("{name} ({})", servers.join(", "));
        if !self.variables.is_empty() {
            let lead = if ui.is_at_home() { "Set these variables" } else { "Everybody sets these variables" };
            let names: Vec<String> = self.variables.iter().map(named).collect();
            ui.say(format!("{lead} for the servers: {}.", names.join(", ")));
        }
    }
}

fn variables(project: &Project) -> BTreeMap<String, Vec<String>> {
    let (Source { shared, homes, .. }, mut all) = (&project.source, BTreeMap::<_, Vec<_>>::new());
    let is_shared = |server: &&Server| homes.held.get(&server.meta.id).is_none_or(|held| held.stays.is_none());
    for server in shared.servers.iter().filter(is_shared) {
        for name in terret_dialects::variables::required(server) {
            all.entry(name).or_default().push(server.meta.id.name.clone());
        }
    }
    all
}

/// The paths, with those that share a client's folder shown as that folder.
fn places(tree: &Tree, paths: &[&RelPath]) -> String {
    let mut in_folder = HashMap::<RelPath, usize>::new();
    for path in paths {
        *in_folder.entry(path.folder()).or_default() += 1;
    }
    let mut groups = BTreeMap::<RelPath, Vec<&RelPath>>::new();
    for &path in paths {
        let folder = path.folder();
        // Outside the home folder, a path's first parts say nothing of a client.
        let group = if !tree.absolute(path).starts_with(tree.root()) {
            folder
        } else if path.parts().count() > 2 {
            path.parts().take(2).fold(RelPath::root(), |above, part| above.join(part))
        } else if !folder.is_root() && in_folder[&folder] >= NAMED {
            folder
        } else {
            path.clone()
        };
        groups.entry(group).or_default().push(path);
    }
    let mut names = Vec::new();
    for (group, members) in groups {
        let is_one_file = members.iter().all(|member| *member == members[0]);
        names.push(if is_one_file { tree.shown(members[0]) } else { tree.shown(&group) + "/" });
    }
    names.sort_by_cached_key(|name| (name.matches('/').count(), name.clone()));
    some_of(&names, if names.len() > NAMED + 1 { NAMED } else { names.len() })
}
