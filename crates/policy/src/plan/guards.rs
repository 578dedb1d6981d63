//! The built-in guards: which events each needs, and what they must be told.

use terret_clients::{Reply, Target};
use terret_dialects::tools::Grant;
use terret_hook::entry::Entry;
use terret_hook::{AgentTools, GUARDS, Guards, Hook, Request, ScopedRule, event};
use terret_model::{Code, Delivery, Diagnostic, Document, Form, Guarantee, ItemId, Kind, ProblemKind, Result, Trigger};

use super::entries::{dialect_for, has_lists};
use super::{Obstacle, Pass};

/// An event, with the answer to it that must be obeyed.
type Need = (&'static str, Option<Reply>);

impl<'a> Pass<'a> {
    /// The `[guards]` of the layers that this pass sees, and whether the personal one is among them.
    fn switches(&self) -> (Guards, bool) {
        let layers = self.policy.guards.iter().filter(|item| self.tracked.is_some() || !item.meta.is_personal());
        layers.fold(Default::default(), |(mut guards, _): (Guards, bool), item| {
            guards.overlay(&item.value);
            (guards, item.meta.is_personal())
        })
    }

    /// Asks for the entries through which a guard works, and records them in `delivery`.
    pub(super) fn guard(
        &mut self,
        target: &'a Target,
        needs: &[Need],
        personal: bool,
        delivery: &mut Delivery,
    ) -> Result<std::result::Result<(), Obstacle>> {
        if self.policy.standalone {
            return Ok(Err(Obstacle::lacks("the guards are part of terret")));
        }
        let obeyed = |(event, reply): &Need| {
            let dialect = dialect_for(target, event)?;
            match reply.filter(|reply| !dialect.events[*event].obeyed_on(*reply, &target.id)) {
                Some(reply) => Err(Obstacle::lacks(format!("a hook's `{}` on `{event}` is ignored", reply.as_str()))),
                None => Ok((*event, dialect)),
            }
        };
        let dialects = match needs.iter().map(obeyed).collect::<std::result::Result<Vec<_>, _>>() {
            Ok(dialects) => dialects,
            Err(obstacle) => return Ok(Err(obstacle)),
        };
        let on_error = self.switches().0.on_error.unwrap_or_default();
        for (event, dialect) in dialects {
            let name = (dialect.portable && has_lists(dialect)).then(|| GUARDS.to_owned());
            let request = Request { event: event.to_owned(), name, ..Request::default() };
            let entry = Entry { request, seconds: Hook::default().seconds(), on_error, ..Entry::default() };
            match self.enter(target, dialect, entry, None, personal)? {
                Ok(sheet) => self.through_hooks(delivery, Form::Fallback, target, dialect, &sheet),
                Err(obstacle) => return Ok(Err(obstacle)),
            }
        }
        if delivery.reason.is_empty() {
            delivery.reason = "the client has no form of its own for it, so a built-in hook stands in";
        }
        if on_error.allows() {
            delivery.note("the built-in hook runs only where terret is on PATH");
        }
        Ok(Ok(()))
    }

    pub(super) fn guards(&mut self) -> Result<()> {
        for item in &self.policy.guards {
            if self.lists(&item.meta) {
                self.manifest.guards.get_or_insert_default().overlay(&item.value);
            }
        }
        let (switches, personal) = self.switches();
        if let Some(reviewer) = switches.reviewer.as_ref().filter(|name| !name.is_empty()) {
            self.check_reviewer(reviewer);
            self.switch("reviewer", &[(event::SUBAGENT_STOP, None), (event::STOP, Some(Reply::Deny))], &[], personal)?;
        }
        if switches.tamper == Some(true) && !self.user {
            let needs = [(event::SESSION_START, Some(Reply::Context))];
            self.switch(
                "tamper",
                &needs,
                &[(event::PRE_TOOL, Some(Reply::Deny)), (event::CONFIG_CHANGE, None)],
                personal,
            )?;
        }
        let documents = &self.items.documents;
        for agent in documents.iter().filter(|document| document.kind() == Kind::Agent) {
            self.subagent(agent, switches.subagent_tools == Some(true), personal || agent.meta.is_personal())?;
        }
        for (id, surface) in self.plan.by_hook.clone() {
            if let Some(rule) = documents.iter().find(|document| document.meta.id == id) {
                self.scoped_rule(rule, &surface)?;
            }
        }
        Ok(())
    }

    /// A guard that is an item of its own. `extras` are used where the client has them.
    fn switch(&mut self, name: &str, needs: &[Need], extras: &[Need], personal: bool) -> Result<()> {
        for target in self.targets {
            let mut delivery = Delivery::new(&ItemId::new(Kind::Setting, name), &target.id, Form::None);
            let guarded = self.guard(target, needs, personal, &mut delivery)?;
            for extra in extras {
                self.guard(target, std::slice::from_ref(extra), personal, &mut delivery)?.ok();
            }
            delivery.guarantee = Some(if delivery.form == Form::None { Guarantee::None } else { Guarantee::Guarded });
            guarded.unwrap_or_else(|obstacle| obstacle.report(&mut delivery, ProblemKind::Widened, None));
            self.plan.deliveries.push(delivery);
        }
        Ok(())
    }

    fn check_reviewer(&mut self, reviewer: &str) {
        let agents = self.items.documents.iter().filter(|document| document.kind() == Kind::Agent);
        let names: Vec<String> = agents.map(Document::flat_name).collect();
        let setter = self.policy.guards.iter().rfind(|item| item.value.reviewer.as_deref() == Some(reviewer));
        if let Some(item) = setter.filter(|_| !names.iter().any(|name| name == reviewer)) {
            let warning = Diagnostic::warning(Code::UnknownAgent, format!("the source has no subagent `{reviewer}`"));
            let hint = format!(
                "`terret new agent {reviewer}` makes it; its last line must be `Verdict: approve` or another verdict"
            );
            self.plan.warnings.push(warning.at(&item.meta.path, item.meta.line).hint(hint));
        }
    }

    /// Takes the delivery of another kind's item out of the plan for a moment, to add a guard to it.
    fn amend(
        &mut self,
        id: &ItemId,
        target: &Target,
        change: impl FnOnce(&mut Self, &mut Delivery) -> Result<()>,
    ) -> Result<()> {
        let is_it =
            |delivery: &Delivery| (delivery.kind, &delivery.name, &delivery.surface) == (id.kind, &id.name, &target.id);
        let Some(at) = self.plan.deliveries.iter().position(is_it) else { return Ok(()) };
        let mut delivery = self.plan.deliveries[at].clone();
        change(self, &mut delivery)?;
        self.plan.deliveries[at] = delivery;
        Ok(())
    }

    fn subagent(&mut self, agent: &Document, guard: bool, personal: bool) -> Result<()> {
        let Some((tools, except)) = Grant::of(&agent.front).map(Grant::into_lists) else { return Ok(()) };
        let mut clients = Vec::new();
        for target in self.targets {
            self.amend(&agent.meta.id, target, |pass, delivery| {
                if !delivery.has(ProblemKind::Widened) {
                    delivery.guarantee = (delivery.form != Form::None).then_some(Guarantee::Enforced);
                    return Ok(());
                }
                let named = target.client.hooks.as_ref().is_some_and(|dialect| dialect.names_subagent_on(&target.id));
                if named
                    && guard
                    && pass.guard(target, &[(event::PRE_TOOL, Some(Reply::Deny))], personal, delivery)?.is_ok()
                {
                    delivery.problems.retain(|problem| problem.kind != ProblemKind::Widened);
                    delivery.note("there is no tool list, so a built-in hook refuses the other tools");
                    delivery.guarantee = Some(Guarantee::Guarded);
                    clients.push(target.client.id.clone());
                    return Ok(());
                }
                for problem in delivery.problems.iter_mut().filter(|problem| problem.kind == ProblemKind::Widened) {
                    delivery.guarantee =
                        Some(if problem.message.contains("read-only") { Guarantee::Advised } else { Guarantee::None });
                    if named && !guard {
                        problem.hint =
                            Some("`subagent_tools = true` under `[guards]` in settings.toml holds it by a hook".into());
                    }
                }
                Ok(())
            })?;
        }
        clients.dedup();
        if !clients.is_empty() {
            self.manifest.agents.push(AgentTools { name: agent.flat_name(), clients, tools, except });
        }
        Ok(())
    }

    fn scoped_rule(&mut self, rule: &Document, surface: &str) -> Result<()> {
        let target = self.targets.iter().find(|target| target.id == surface);
        let (Some(target), Trigger::Globs(globs)) = (target, rule.trigger()) else { return Ok(()) };
        self.amend(&rule.meta.id, target, |pass, delivery| {
            let form = std::mem::replace(&mut delivery.form, Form::None);
            let needs = [(event::POST_TOOL, Some(Reply::Context))];
            if let Err(obstacle) = pass.guard(target, &needs, rule.meta.is_personal(), delivery)? {
                obstacle.report(delivery, ProblemKind::Unsupported, Some("choose another `rule_fallback`"));
                return Ok(());
            }
            delivery.form = form;
            let (name, client) = (&rule.meta.id.name, &target.client.id);
            let text = pass.vocabulary().word(&rule.body, &[target], None);
            match pass.manifest.rules.iter_mut().find(|known| known.name == *name && known.text == text) {
                Some(known) if known.clients.contains(client) => {}
                Some(known) => known.clients.push(client.clone()),
                None => pass.manifest.rules.push(ScopedRule {
                    name: name.clone(),
                    clients: vec![client.clone()],
                    globs,
                    text,
                }),
            }
            Ok(())
        })
    }
}
