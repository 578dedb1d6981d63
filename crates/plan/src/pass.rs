//! One pass of planning: the tracked one, or the personal one on top of it.

use std::collections::{HashMap, HashSet};

use terret_clients::Target;
use terret_dialects::Vocabulary;
use terret_model::{Delivery, Form, Kind, Meta, Problem, ProblemKind, RelPath, Result};
use terret_source::{Config, Items};

use crate::ground::Ground;
use crate::instructions::Routes;
use crate::{Input, Plan, documents, servers};

pub(crate) struct Pass<'a> {
    pub config: &'a Config,
    pub ground: &'a Ground<'a>,
    pub targets: &'a [Target],
    pub earlier: Option<&'a Finished>,
    /// No pass follows, so the drafts, which take much memory, need not be kept.
    pub is_last: bool,
    pub vocabulary: Vocabulary,
    pub plan: Plan,
    /// The shared files whose header has been seen to.
    pub headed: HashSet<RelPath>,
    /// Whether each switch that was asked for is on, by surface and key.
    pub switched: HashMap<(String, Vec<String>), bool>,
}

/// Where a pass stands among the passes of a plan.
#[derive(Clone, Copy)]
pub(crate) enum Turn<'a> {
    Only,
    First,
    After(&'a Finished),
}

/// What a pass decided.
pub(crate) struct Finished {
    /// How many surfaces it served. They are the first of the next pass.
    pub surfaces: usize,
    pub plan: Plan,
    pub routes: Routes,
    pub documents: documents::Placed,
    pub servers: servers::Placed,
}

impl<'a> Pass<'a> {
    /// `folders` are those that have an AGENTS.md, outermost first.
    pub fn run(
        input: Input<'a>,
        ground: &'a Ground<'a>,
        targets: &'a [Target],
        items: &Items,
        folders: &[RelPath],
        turn: Turn<'a>,
    ) -> Result<Finished> {
        let (earlier, is_last) = match turn {
            Turn::Only => (None, true),
            Turn::First => (None, false),
            Turn::After(earlier) => (Some(earlier), true),
        };
        let commands = items.documents.iter().filter(|document| document.kind() == Kind::Command);
        let skills = targets.iter().flat_map(|target| target.slots(Kind::Skill)).map(|slot| slot.path.clone());
        let named = skills.chain([RelPath::of(".terret/skills"), ground.instructions(&RelPath::root())]);
        let vocabulary = Vocabulary {
            absolute: named.filter(|_| input.tree.is_home()).map(|path| (path.clone(), ground.spelt(&path))).collect(),
            tiers: input.config.models.clone(),
            commands: commands.map(terret_model::Document::flat_name).collect(),
            servers: items.servers.iter().map(|server| server.meta.id.name.clone()).collect(),
            skills_dirs: Default::default(),
        };
        let (plan, headed, switched) = Default::default();
        let mut pass =
            Self { config: input.config, ground, targets, earlier, is_last, vocabulary, plan, headed, switched };
        let mut routes = Routes::choose(&pass, folders, &items.documents)?;
        let documents = documents::place(&mut pass, &mut routes, &items.documents)?;
        routes.write(&mut pass)?;
        let servers = servers::place(&mut pass, &items.servers)?;
        pass.plan.deliveries.sort_by_cached_key(|delivery| (delivery.kind, delivery.name.clone()));
        Ok(Finished { surfaces: targets.len(), plan: pass.plan, routes, documents, servers })
    }

    /// For each surface, whether the item is for it.
    pub fn wanted(&self, meta: &Meta) -> Vec<bool> {
        self.targets.iter().map(|target| meta.audience.includes(&target.id)).collect()
    }

    /// Says why an item does not arrive. `obstacle` is the reason where the client itself is the cause.
    pub fn explain_absence(&self, delivery: &mut Delivery, blocked_as_personal: bool, obstacle: &str) {
        if delivery.form != Form::None || !delivery.problems.is_empty() {
            return;
        }
        let (message, hint) = if blocked_as_personal {
            delivery.reason = "personal configuration never goes into a tracked file";
            (
                "not delivered: personal, and every file that would do is tracked",
                "share it with the team, or put it in your user scope",
            )
        } else {
            delivery.reason = "the client reads no file that could carry it";
            (obstacle, "leave this client out with `except`")
        };
        delivery.report(Problem::new(ProblemKind::Unsupported, message).hint(hint));
    }
}
