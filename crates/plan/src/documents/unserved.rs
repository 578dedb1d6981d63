//! The clients of `share_from`. One that has an item must not come across a copy of it too.

use terret_clients::Surface;
use terret_load::slot::{DOCUMENT_KINDS, Fate, after_namesake, name_in, skip};
use terret_source::OwnFile;

use super::homes::is_alike;
use super::job::{Draft, PlacementContext, Recipe, Shape};

impl<'a> PlacementContext<'a> {
    /// The client of the item's home, if it is one of those.
    pub fn unserved_owner(self) -> Option<&'a str> {
        self.job.document.meta.layer.home().filter(|client| self.pass.config.only_reads(client))
    }

    /// Drops the drafts that such a client would load as well. Where the home is a served client's, a surface keeps
    /// its only ways to the item, as it would if that client were served too.
    pub fn spare_unserved(self, drafts: &mut Vec<(Recipe, Draft)>) {
        let is_seen = |draft: &Draft| {
            self.own_files().iter().any(|own| own.unserved.iter().any(|surface| loads_too(surface, own, draft)))
        };
        let target = |recipe: &Recipe| match recipe {
            Recipe::File { slot, .. } => Some(self.index.slots[*slot].target),
            Recipe::Block { .. } => None,
        };
        let unseen: Vec<_> = drafts.iter().filter(|it| !is_seen(&it.1)).filter_map(|it| target(&it.0)).collect();
        let may_go = |recipe| self.unserved_owner().is_some() || target(&recipe).is_some_and(|it| unseen.contains(&it));
        drafts.retain(|(recipe, draft)| !(is_seen(draft) && may_go(*recipe)));
    }
}

/// Whether the surface would load the draft beside its own file, or in place of one that differs.
fn loads_too(surface: &Surface, own: &OwnFile, draft: &Draft) -> bool {
    let Shape::File { native, .. } = &draft.shape else {
        return surface.instruction_slots().any(|slot| slot.path == draft.path);
    };
    let mut slots = DOCUMENT_KINDS.into_iter().flat_map(|kind| surface.slots(kind).map(move |slot| (kind, slot)));
    slots.any(|(kind, slot)| {
        let Some(name) = draft.path.below(&slot.path).and_then(|below| name_in(slot, kind, below)) else {
            return false;
        };
        let is_merged = name == own.item.name && after_namesake(slot.same_name) != Fate::Loaded;
        skip(slot, kind, &native.front, false).is_none() && !(is_merged && is_alike(native, own, kind, slot))
    })
}
