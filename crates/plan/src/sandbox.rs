//! `[sandbox]`, as native keys. Denied and protected paths join it, since a script gets round any guard.

use serde_json::Value;
use terret_clients::{SandboxKeys, Surface};
use terret_hook::rule::{self, Base, Decision};
use terret_hook::{Sandbox, event};
use terret_model::{Delivery, Form, Guarantee, Meta, Problem, ProblemKind, Result};
use terret_source::join;

use crate::pass::Pass;

impl<'a> Pass<'a> {
    pub fn sandbox_keys(&self, meta: &Meta, sandbox: &Sandbox, keys: &SandboxKeys, delivery: &mut Delivery) -> Value {
        let mut all = keys.set.clone();
        let mut add = |template: &Option<Value>, path: &str| {
            template.iter().for_each(|template| join(&mut all, with_path(template, path)));
            template.is_some()
        };
        delivery.guarantee = Some(Guarantee::Enforced);
        for folder in sandbox.writable.iter().filter(|folder| !add(&keys.writable, folder)) {
            delivery.report(Problem::new(ProblemKind::Lost, format!("this sandbox cannot make `{folder}` writable")));
        }
        match (sandbox.network, add(if sandbox.network { &keys.online } else { &keys.offline }, "")) {
            (_, true) => {}
            (true, false) => delivery.note("the network stays as the client's own settings have it"),
            (false, false) => {
                delivery.report(Problem::new(ProblemKind::Widened, "this sandbox does not close the network"));
                delivery.guarantee = Some(Guarantee::None);
            }
        }
        let rules = self.items.permissions.iter().filter(|item| meta.is_personal() || !item.meta.is_personal());
        for rule in rules.map(|item| &item.value).filter(|it| it.decision == Decision::Deny) {
            let (template, path) = match rule.rule.target() {
                rule::Target::Read(path) if path.base == Base::Project => (&keys.unreadable, path),
                rule::Target::Read(path) => (&keys.unreadable_outside, path),
                rule::Target::Edit(path) if path.base == Base::Project && !rule.allow_new => (&keys.read_only, path),
                _ => continue,
            };
            let glob = path.glob.trim_end_matches("/**");
            let start = match path.base {
                Base::Project => "",
                Base::Home => "~/",
                Base::Absolute => "/",
            };
            // A sandbox can hide the files that a glob finds, but makes only whole paths read-only.
            let is_read = matches!(rule.rule.target(), rule::Target::Read(_));
            let can_say = !glob.contains('{') && (is_read || !glob.contains(['*', '?', '[']));
            let is_bare_name = rule.rule.detail.as_ref().is_some_and(|it| !it.trim_end_matches('/').contains('/'));
            let joins_itself = keys.follows_rules && !is_bare_name;
            if !can_say || !(joins_itself || add(template, &format!("{start}{glob}"))) {
                let message = format!("`{}` cannot join this sandbox, so a script gets round it", rule.rule);
                delivery.report(Problem::new(ProblemKind::Lost, message));
            }
        }
        keys.conditions.iter().for_each(|condition| delivery.note(condition));
        all
    }

    /// Where a project's sandbox takes the place of the user's own, a guard stops the conversation first.
    pub fn guard_users_sandbox(&mut self, meta: &Meta, target: &'a Surface) -> Result<()> {
        let replaces = target.client.hooks.as_ref().is_some_and(|dialect| dialect.sandbox_choice.is_some());
        if replaces && !self.input.tree.is_home() {
            self.gathered.manifest.sandbox = true;
            let mut unreported = Delivery::new(&meta.id, &target.id, Form::None);
            self.guard(target, &[(event::PROMPT, None)], meta.is_personal(), &mut unreported)?.ok();
        }
        Ok(())
    }
}

fn with_path(template: &Value, path: &str) -> Value {
    match template {
        Value::String(text) => text.replace("{path}", path).into(),
        Value::Array(list) => list.iter().map(|inner| with_path(inner, path)).collect(),
        Value::Object(map) => {
            map.iter().map(|(key, inner)| (key.replace("{path}", path), with_path(inner, path))).collect()
        }
        other => other.clone(),
    }
}
