//! Allow rules, which are left out wherever they would give more than the user meant to.

use serde_json::Value;
use terret_clients::{PermissionLayout, Surface};
use terret_hook::rule::{self, Decision};
use terret_hook::{Permission, native};
use terret_model::text::wildcard;
use terret_model::{Content, Delivery, Form, Output, Ownership, Problem, ProblemKind, Result};
use terret_source::Item;

use crate::guards::REFUSAL;
use crate::pass::Pass;

/// Whether the rule stands under `[permissions.x-ID]`, where a user asks for it with whatever else it does.
pub(crate) fn is_for_one_client(item: &Item<Permission>) -> bool {
    item.meta.id.name.starts_with("x-")
}

/// The problem with a rule whose native form does more than spare a question.
pub(crate) fn side_effect(item: &Item<Permission>, target: &Surface) -> Option<Problem> {
    let dialect = target.client.permissions.as_ref()?;
    let also = dialect.allowing_a_command.as_ref().filter(|_| !is_for_one_client(item))?;
    let is_command = matches!(item.value.rule.target(), rule::Target::Command(_));
    (is_command && native::spell(dialect, &item.value, false).is_some()).then(|| {
        let hint = format!("if you want that, put it in `allow` under `[permissions.x-{}]`", target.client.id);
        Problem::new(ProblemKind::Unsupported, format!("not written, since the client's own rule {also}")).hint(hint)
    })
}

impl<'a> Pass<'a> {
    /// Whether the output is an allow rule that the client's file lacks, while it has a narrower one of the user's.
    pub fn is_narrowed(&self, target: &Surface, output: &Output, delivery: &mut Delivery) -> Result<bool> {
        Ok(self.narrowed(target, output)?.map(|problem| delivery.report(problem)).is_some())
    }

    fn narrowed(&self, target: &Surface, output: &Output) -> Result<Option<Problem>> {
        let (Content::Key { format, key, value, .. } | Content::Element { format, key, value, .. }) = &output.content
        else {
            return Ok(None);
        };
        let Some(dialect) = target.client.permissions.as_ref() else { return Ok(None) };
        let (Some(word), Some((last, parent)), Some(text)) =
            (dialect.decisions.get(&Decision::Allow), key.split_last(), value.as_str())
        else {
            return Ok(None);
        };
        let is_map = dialect.layout == PermissionLayout::ToolMap;
        if !key.starts_with(&dialect.key) || word != if is_map { text } else { last.as_str() } {
            return Ok(None);
        }
        let content = self.user_files.parse(&output.path, *format)?;
        let found = terret_edit::get(&content, key);
        if found.is_some_and(|found| found.as_array().is_none_or(|list| list.contains(value))) {
            return Ok(None);
        }
        let users = self.user_files.users_value(&output.path, *format, if is_map { parent } else { &key[..] })?;
        let read = |text: &str| native::read_listed(dialect, Decision::Allow, text);
        let narrower = match &users {
            Some(Value::Object(map)) => {
                let mut allowed =
                    map.iter().filter(|(_, verdict)| *verdict == word).map(|(pattern, _)| pattern.as_str());
                allowed.find(|pattern| wildcard(last, pattern) && !self.is_ours(output, parent, pattern))
            }
            Some(Value::Array(list)) => list
                .iter()
                .filter_map(Value::as_str)
                .find(|own| read(text).zip(read(own)).is_some_and(|(broad, narrow)| broad.includes(&narrow))),
            _ => None,
        };
        Ok(narrower.map(|own| {
            let broad = if is_map { last.as_str() } else { text };
            let message = format!("`{broad}` is not written, since `{}` has the narrower `{own}`", output.path);
            Problem::new(ProblemKind::Lost, message).hint("narrow the rule in settings.toml too, or delete that entry")
        }))
    }

    fn is_ours(&self, output: &Output, parent: &[String], name: &str) -> bool {
        self.user_files.ledger.owns_key(&output.path, &[parent, &[name.to_owned()]].concat())
    }

    /// In a tool map a project's rule beats the user's own, so a guard holds the user's.
    pub fn guard_users_rules(&mut self, item: &Item<Permission>, target: &'a Surface) -> Result<()> {
        let is_map = target.client.permissions.as_ref().is_some_and(|it| it.layout == PermissionLayout::ToolMap);
        if is_map && !self.input.tree.is_home() {
            if self.gathered.manifest.allows.last() != Some(&item.value.rule) {
                self.gathered.manifest.allows.push(item.value.rule.clone());
            }
            let mut unreported = Delivery::new(&item.meta.id, &target.id, Form::None);
            self.guard(target, &[REFUSAL], item.meta.is_personal(), &mut unreported)?.ok();
        }
        Ok(())
    }
}
