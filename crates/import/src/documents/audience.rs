//! The `clients` and `except` keys of an imported document.

use terret_clients::{Role, Surface};
use terret_dialects::parse::Page;
use terret_dialects::plain_name;
use terret_model::{Document, Front, INSTRUCTIONS_FILE, ItemId, Kind, Result, Trigger};

use super::copy::{Copy, Origin, SlotReader, Version};
use crate::audience::inferred;
use crate::import::Import;

impl Copy<'_> {
    /// Takes out the keys by which terret hid its file from other clients, and those clients from its readers.
    pub(super) fn drop_hiding_keys(&mut self) {
        let front = self.native.front.clone();
        for reader in self.readers.extract_if(1.., |reader| front.holds(&reader.slot.hide)) {
            self.native.front.0.retain(|field| !reader.slot.hide.contains_key(&field.key));
        }
    }

    /// Whether the surface gets an item of this kind through this copy.
    fn reaches(&self, kind: Kind, target: &Surface) -> bool {
        if self.origin == Origin::Block && self.kind == Kind::Rule {
            return self.path.as_str() == INSTRUCTIONS_FILE
                || target.instruction_slots().any(|slot| slot.path == self.path);
        }
        // A skill that stands in for a rule or subagent is hidden by being manual.
        let is_hidden = |reader: &SlotReader<'_>| {
            self.kind != kind
                && matches!(kind, Kind::Rule | Kind::Agent)
                && self.native.front.holds(&reader.slot.manual)
        };
        self.readers.iter().any(|reader| reader.target.id == target.id && !is_hidden(reader))
    }
}

impl<'a> Import<'a> {
    /// Sets the `clients` of a variant, and keeps the item from clients that have something else of its name.
    pub(super) fn set_audience(&self, version: &Version<'a>, reserved: &[(Kind, String, String)], front: &mut Front) {
        let base = &version.copies[0];
        if let Some(clients) = &version.clients {
            return front.set("clients", clients.clone());
        }
        let owners = version
            .copies
            .iter()
            .flat_map(|copy| &copy.readers)
            .filter(|reader| !reader.borrowed && self.serves(reader.target));
        let mut owners: Vec<String> = owners.map(|reader| reader.target.client.id.clone()).collect();
        owners.dedup();
        let before = front.list("except").unwrap_or_default();
        let mut except = before.clone();
        except.extend(
            reserved
                .iter()
                .filter(|(kind, name, _)| *kind == base.kind && plain_name(name) == plain_name(&base.key()))
                .map(|(.., client)| client.clone()),
        );
        except.retain(|id| !owners.contains(id));
        let mut seen = std::collections::HashSet::new();
        except.retain(|id| seen.insert(id.clone()));
        match except {
            except if except == before => {}
            except if except.is_empty() => drop(front.take("except")),
            except => front.set("except", except),
        }
        if let Some(only) = front
            .list("clients")
            .filter(|only| base.origin == Origin::Source && owners.iter().any(|id| !only.contains(id)))
        {
            owners.retain(|id| !only.contains(id));
            front.set("clients", [only, owners].concat());
        }
    }

    /// Gives back the audience of terret's own output: as a comment in it says, or else as its copies show.
    pub(super) fn recover_audience(
        &mut self,
        version: &Version<'a>,
        all: &[Version<'a>],
        page: &mut Page,
    ) -> Result<()> {
        let base = &version.copies[0];
        if !base.is_native() && base.origin != Origin::Block {
            return Ok(());
        }
        let credits = version.copies.iter().filter_map(|copy| copy.credit.as_ref());
        let stated = credits.map(|credit| &credit.keys).find(|keys| !keys.is_empty());
        if let Some(keys) = stated.filter(|_| version.clients.is_none()) {
            // A variant takes its clients out of this version's audience by itself.
            let theirs: Vec<&String> = all.iter().flat_map(|other| other.clients.iter().flatten()).collect();
            for key in ["clients", "except"] {
                let Some(Ok(mut ids)) = keys.get(key).cloned().map(serde_json::from_value::<Vec<String>>) else {
                    continue;
                };
                ids.retain(|id| self.registry.check(id).is_ok() && (key == "clients" || !theirs.contains(&id)));
                (key == "clients" || !ids.is_empty()).then(|| page.front.set(key, ids));
            }
        } else if self.is_orphaned && all.len() == 1 && !base.is_in_place() {
            let document = self.document(base, &mut page.clone())?;
            let has = |target: &Surface| version.copies.iter().any(|copy| copy.reaches(base.kind, target));
            if let Some((key, ids)) = self.infer_audience(has, |target| self.could_have(&document, target)) {
                page.front.set(key, ids);
                self.report.diagnostics.push(inferred(&ItemId::new(base.kind, &base.name), key));
            }
        }
        Ok(())
    }

    /// Whether the surface has a place for the item that a sync would use.
    fn could_have(&self, document: &Document, target: &Surface) -> bool {
        let kind = document.kind();
        let holds = |kind: Kind| {
            let slots = target.slots(kind).filter(|slot| slot.role <= Role::Own);
            let mut readers =
                slots.map(|slot| terret_dialects::SurfaceSlot { target, slot, kind, vocabulary: &self.vocabulary });
            let trigger = if document.kind() == Kind::Rule { document.trigger() } else { Trigger::OnDemand };
            readers.any(|reader| terret_dialects::render(document, &trigger, &reader).is_some())
        };
        match (kind, document.trigger()) {
            (Kind::Rule, Trigger::Always) => true,
            // Through a hook it would have had the rule without any copy.
            (Kind::Rule, Trigger::Globs(_)) if !holds(kind) && self.calls_runner(target) => false,
            _ => holds(kind) || holds(Kind::Skill),
        }
    }

    fn calls_runner(&self, target: &Surface) -> bool {
        let file = target.client.hooks.as_ref().and_then(|hooks| self.tree.read_text(hooks.path.as_ref()?).ok()?);
        file.is_some_and(|text| text.contains("terret"))
    }
}
