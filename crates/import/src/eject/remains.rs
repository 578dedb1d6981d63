//! What stays of the source: all that the clients' files do not say.

use serde_json::Value;
use terret_apply::{LEDGER_FILE, Ledger, Sharing};
use terret_clients::Target;
use terret_dialects::body;
use terret_model::{
    Code, Delivery, Diagnostic, Format, Kind, LOCAL_DIR, Layer, Meta, RelPath, Result, SKILL_FILE, SOURCE_DIR,
};
use terret_tree::Tree;

use super::Ejection;
use crate::servers::source_file;
use crate::walk::walk;
use crate::{Options, mentions, prose};

const INCOMPLETE: &str = "no client has a copy of all that is in it";

impl Ejection<'_> {
    /// The surfaces that get the item.
    pub(super) fn readers(&self, meta: &Meta) -> Vec<&Target> {
        let gets = |target: &&Target| {
            let is_it = |it: &&Delivery| it.kind == meta.id.kind && it.name == meta.id.name && it.surface == target.id;
            self.deliveries.iter().filter(is_it).any(Delivery::arrives)
        };
        self.targets.iter().filter(gets).collect()
    }

    /// Whether the item reaches no client, or has a `terret:only` section or `x-ID` keys for one that it does not reach.
    fn has_unread_part(&self, meta: &Meta) -> bool {
        let readers = self.readers(meta);
        let document = self.source.shared.documents.iter().find(|document| document.meta == *meta);
        let server = self.source.shared.servers.iter().find(|server| server.meta == *meta);
        let sections = document.and_then(|document| body::sections(&document.body).ok()).unwrap_or_default();
        let mut named = (document.iter().flat_map(|document| &document.native).map(|(id, _)| id))
            .chain(server.iter().flat_map(|server| &server.native).map(|(id, _)| id));
        readers.is_empty()
            || sections.iter().any(|section| !readers.iter().any(|target| section.audience.includes(&target.id)))
            || named.any(|id| !readers.iter().any(|target| target.answers_to(id)))
    }
}

/// Whether `init` would make this file of the source again, once all but `kept` is gone.
fn comes_back(tree: &Tree, project: &Ejection<'_>, file: &RelPath, kept: &[(RelPath, &str)]) -> Result<bool> {
    let mut trial = tree.clone();
    remove_all_but(&mut trial, &RelPath::of(SOURCE_DIR), kept)?;
    let clients = project.targets.iter().map(|target| target.id.clone()).collect();
    crate::stage(&mut trial, project.registry, &Options { clients, ..Options::default() })?;
    let [before, after] = [tree, &trial].map(|tree| tree.read_text(file).ok().flatten().unwrap_or_default());
    if !file.name().ends_with(".toml") {
        return Ok(prose::same(&before, &after));
    }
    let meaning = |text: &str| terret_edit::parse(file, Format::Toml, text).map(in_order);
    Ok(terret_edit::comments(file, Format::Toml, &before).is_empty() && meaning(&before)? == meaning(&after)?)
}

/// The order of rules means nothing.
fn in_order(mut value: Value) -> Value {
    match &mut value {
        Value::Array(list) => list.sort_by_key(Value::to_string),
        Value::Object(map) => map.values_mut().for_each(|inner| *inner = in_order(inner.take())),
        _ => {}
    }
    value
}

/// What no client has a copy of stays, and so does the personal layer, whose ledger keeps its output out of git.
pub(super) fn remove_source(
    tree: &mut Tree,
    ledger: &Ledger,
    project: &Ejection<'_>,
    notes: &mut Vec<Diagnostic>,
) -> Result<()> {
    let mut kept: Vec<(RelPath, &str)> = Vec::new();
    for meta in
        project.source.shared.metas().filter(|meta| meta.layer == Layer::Project && meta.path.is_within(SOURCE_DIR))
    {
        if project.has_unread_part(meta) {
            let is_in_folder = meta.path.name() == SKILL_FILE || meta.id.kind == Kind::Hook;
            kept.push((if is_in_folder { meta.path.folder() } else { meta.path.clone() }, INCOMPLETE));
        }
    }
    if project.source.personal.metas().chain(project.source.shared.metas()).any(Meta::is_personal)
        || ledger.entries().any(|entry| entry.sharing == Sharing::Personal && !entry.thing.is_container())
    {
        kept.push((RelPath::of(LOCAL_DIR), "it keeps your personal files out of git"));
    }
    let generated: std::collections::BTreeSet<&RelPath> =
        ledger.entries().map(|entry| &entry.path).filter(|path| !path.is_within(SOURCE_DIR)).collect();
    let texts: Vec<String> = generated.into_iter().filter_map(|path| tree.read_text(path).ok().flatten()).collect();
    let servers = source_file();
    let comments = terret_edit::comments(&servers, Format::Jsonc, &tree.read_text(&servers)?.unwrap_or_default());
    if comments.iter().any(|comment| !texts.iter().any(|text| text.contains(comment))) {
        kept.push((servers, "no client's file has its comments"));
    }
    for text in &texts {
        let named = mentions::paths(text)
            .map(|(_, path)| RelPath::of(path))
            .filter(|path| path.is_within(SOURCE_DIR) && path.parts().count() > 2);
        kept.extend(
            named
                .filter(|path| tree.kind(path).is_ok_and(|kind| kind.is_some()))
                .map(|path| (path, "a client's file names it")),
        );
    }
    let home = RelPath::of(SOURCE_DIR);
    let is_known = |path: &RelPath| {
        let own = ["terret.toml", "packs.lock", "packs", "local", "mcp.json"]
            .iter()
            .any(|name| path.is_within(home.join(name)));
        let is_item = |meta: &Meta| {
            meta.path == *path
                || (matches!(meta.id.kind, Kind::Skill | Kind::Hook) && path.is_within(meta.path.folder()))
        };
        own || path.as_str() == LEDGER_FILE
            || !ledger.at(path).is_empty()
            || terret_source::is_litter(path)
            || project.source.shared.metas().chain(project.source.personal.metas()).any(is_item)
    };
    let unknown = walk(tree, &home).files.into_iter().filter(|path| !is_known(path));
    kept.extend(unknown.map(|path| (path, "it is your own, and no client has a copy")));
    for file in ["ignore", "settings.toml"].map(|name| home.join(name)) {
        let is_open = tree.is_file(&file)? && kept.iter().all(|(path, _)| *path != file);
        if is_open && !comes_back(tree, project, &file, &kept).unwrap_or(false) {
            kept.push((file, "the clients' files do not say all that it says"));
        }
    }
    kept.sort();
    kept.dedup_by(|inner, outer| inner.0.is_within(&outer.0));
    remove_all_but(tree, &home, &kept)?;
    notes.extend(
        kept.iter().map(|(path, why)| Diagnostic::note(Code::Kept, format!("this stays, since {why}")).file(path)),
    );
    Ok(())
}

fn remove_all_but(tree: &mut Tree, path: &RelPath, kept: &[(RelPath, &str)]) -> Result<()> {
    if kept.iter().all(|(inner, _)| !inner.is_within(path)) {
        return tree.stage_removal(path);
    }
    let names = if kept.iter().any(|(own, _)| own == path) { Vec::new() } else { tree.list(path)? };
    names.iter().try_for_each(|(name, _)| remove_all_but(tree, &path.join(name), kept))
}
