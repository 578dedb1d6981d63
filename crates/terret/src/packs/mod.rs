//! Packs in the pipeline: fetched before the source is read, and reported beside it.

pub mod report;

use std::collections::HashSet;

use terret_clients::Target;
use terret_model::{Code, Delivery, Diagnostic, Form, Layer, Meta, Result, State};
use terret_packs::{Cache, Options, Packs, Site};
use terret_plan::Plan;
use terret_source::{Config, LayerRoot};
use terret_tree::Tree;

use crate::context::Context;
use crate::scope::bindings::Bindings;

/// The reason of a delivery that is withheld. The pack's own warning covers all of them.
pub const AWAITS_CONSENT: &str = "its pack awaits `terret trust`";
/// The codes of findings that are about the copy of a trusted file.
const ABOUT_THE_COPY: [Code; 4] = [Code::PackEdited, Code::Io, Code::PathEscapes, Code::ChangedMeanwhile];

pub fn site(tree: &Tree) -> Site {
    Site { absolute: tree.user_source().map(ToOwned::to_owned), ..Site::project() }
}

/// Reads the packs that the source asks for, as far as `context.pins` allows, and stages the lock.
pub fn resolve(context: &Context, tree: &mut Tree) -> Result<Packs> {
    resolve_beside(context, tree, false)
}

/// The same for the user's packs in a folder, whose project may have the entry for knowledge bases already.
pub fn resolve_beside(context: &Context, tree: &mut Tree, has_entry: bool) -> Result<Packs> {
    let site = site(tree);
    let Some(mut asked) = site.asked(tree)? else { return Ok(Packs::default()) };
    if tree.is_home() {
        crate::bases::choose_entries(&mut asked, &Bindings::read(tree)?, has_entry);
    }
    let cache = Cache { folder: context.cache_dir()?, offline: context.offline, prompt: context.interactive };
    terret_packs::resolve(tree, &site, &asked, &cache, &context.pins)
}

pub fn layers(packs: &Packs) -> Vec<LayerRoot<'_>> {
    let layers = packs.all.iter();
    layers
        .map(|pack| LayerRoot { layer: Layer::Pack(pack.name.clone()), tree: &pack.tree, folder: pack.folder.clone() })
        .collect()
}

/// An item that is switched off, or that the project replaces, would not be delivered with consent either.
pub fn forget_unwanted<'a>(packs: &mut Packs, config: &Config, items: impl Iterator<Item = &'a Meta>) {
    if packs.all.iter().all(|pack| pack.pending.is_empty()) {
        return;
    }
    let own: HashSet<_> = items.filter(|meta| meta.layer == Layer::Project).map(|meta| &meta.id).collect();
    for pack in &mut packs.all {
        pack.pending.retain(|pending| !config.disables(&pending.item.id) && !own.contains(&pending.item.id));
    }
}

/// Adds what the packs have to say, and a delivery for each item of which no version has consent.
pub fn add_to_plan(packs: &Packs, targets: &[Target], plan: &mut Plan) {
    plan.warnings.extend(packs.diagnostics());
    for pending in packs.all.iter().flat_map(|pack| &pack.pending).filter(|pending| !pending.kept) {
        let delivery = |target: &Target| Delivery::new(&pending.item.id, &target.id, Form::None);
        let withheld = |target| Delivery { state: State::Withheld, reason: AWAITS_CONSENT, ..delivery(target) };
        plan.deliveries.extend(targets.iter().map(withheld));
    }
}

/// A finding about an item of a pack names it as `PACK:PATH`: no such file need lie in the project, or be the user's.
pub fn blame(found: &mut Diagnostic) {
    let inside = found.file.as_deref().and_then(|file| file.strip_prefix(".terret/packs/")?.split_once('/'));
    let Some((pack, path)) = inside.filter(|_| !ABOUT_THE_COPY.contains(&found.code)) else { return };
    let skip = format!("in the pack `{pack}` (`skip` leaves an item out)");
    found.hint = Some(found.hint.as_ref().map_or(format!("correct it {skip}"), |hint| format!("{skip}: {hint}")));
    found.file = Some(format!("{pack}:{path}"));
}

pub fn is_blamed(file: &str) -> bool {
    file.split_once(':').is_some_and(|(pack, _)| terret_packs::check_name(pack).is_ok())
}

impl Context {
    /// The same surroundings, for a run that may do this to the pins.
    pub fn pinning(&self, pins: Options) -> Self {
        Self { pins, ..self.clone() }
    }
}
