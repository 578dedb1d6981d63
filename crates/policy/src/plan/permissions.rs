//! Allow, ask and deny rules and protected paths: in the client's own form where it has one, else through a guard.

use serde_json::{Value, json};
use terret_clients::{PermissionLayout, Permissions, Reply, Target};
use terret_hook::native::{self, Native};
use terret_hook::rule::{self, Decision};
use terret_hook::{Permission, event};
use terret_model::text::wildcard;
use terret_model::{
    Content, Delivery, File, Form, Guarantee, Meta, Output, Place, Problem, ProblemKind, RelPath, Result,
};

use super::entries::dialect_for;
use super::hooks::has_tool;
use super::{Obstacle, Pass, Sheet, arrives};

const RULES_HEADER: &str = "# Written by terret from .terret/settings.toml.\n";

impl<'a> Pass<'a> {
    pub(super) fn permissions(&mut self) -> Result<()> {
        let mut items: Vec<_> = self.policy.permissions.iter().collect();
        // Where the last match wins, the strictest rules must come last.
        items.sort_by_key(|item| item.value.decision);
        for item in items {
            let restricts = item.value.decision != Decision::Allow;
            if restricts && self.lists(&item.meta) {
                self.manifest.permissions.push(item.value.clone());
            }
            for target in self.audience(&item.meta) {
                let mut delivery = Delivery::new(&item.meta.id, &target.id, Form::None);
                let native = self.native_rule(&item.meta, &item.value, target, &mut delivery)?;
                match native {
                    _ if restricts => self.restrict(&item.meta, &item.value, target, native.ok(), &mut delivery)?,
                    Ok(_) => {}
                    Err(obstacle) => obstacle.report(&mut delivery, ProblemKind::Unsupported, None),
                }
                self.plan.deliveries.push(delivery);
            }
        }
        Ok(())
    }

    /// Adds a guard where the client's own rule is absent or can be got round, and says how firmly the two hold.
    fn restrict(
        &mut self,
        meta: &Meta,
        permission: &Permission,
        target: &'a Target,
        native: Option<&Permissions>,
        delivery: &mut Delivery,
    ) -> Result<()> {
        let asks = permission.decision == Decision::Ask;
        let holds = native.is_some_and(|dialect| !dialect.partial);
        delivery.guarantee = Some(if holds { Guarantee::Enforced } else { Guarantee::None });
        if holds && (asks || native.is_some_and(|dialect| dialect.portable)) {
            return Ok(());
        }
        let spells = |dialect: &Permissions| {
            !dialect.partial && native::spell(dialect, permission, meta.is_personal()).is_some()
        };
        // The runner leaves to the client every question that it has a form for.
        if asks && target.client.permissions.as_ref().is_some_and(spells) {
            let problem =
                Problem::new(ProblemKind::Widened, "another entry is in the place of the rule, and decides instead");
            delivery.report(problem.hint("remove one of the two"));
            return Ok(());
        }
        let guarded = match unseen(permission, target) {
            Some(obstacle) => Err(obstacle),
            None => self.guard(target, &[(event::PRE_TOOL, Some(Reply::Deny))], meta.is_personal(), delivery)?,
        };
        match guarded {
            _ if holds => {}
            Ok(()) => {
                delivery.guarantee = Some(Guarantee::Guarded);
                let events = target.client.hooks.as_ref().and_then(|dialect| dialect.events.get(event::PRE_TOOL));
                if asks && !events.is_some_and(|event| event.obeyed_on(Reply::Ask, &target.id)) {
                    delivery.report(Problem::new(
                        ProblemKind::Lost,
                        "a hook cannot ask here, so the call is refused instead",
                    ));
                }
            }
            Err(Obstacle::Lacks(what)) => {
                let message = format!("the rule does not hold: it has no native form, and {what}");
                Obstacle::Lacks(message).report(delivery, ProblemKind::Widened, None);
            }
            Err(obstacle) => obstacle.report(delivery, ProblemKind::Widened, None),
        }
        Ok(())
    }

    /// Writes the rule in the client's own form.
    pub(super) fn native_rule(
        &mut self,
        meta: &Meta,
        permission: &Permission,
        target: &'a Target,
        delivery: &mut Delivery,
    ) -> Result<std::result::Result<&'a Permissions, Obstacle>> {
        let dialect = target.client.permissions.as_ref().filter(|dialect| target.is_among(&dialect.surfaces));
        // The runner cannot tell whether a shared file could take a personal question, and must not put it twice.
        let asks_alone = meta.is_personal() && permission.decision == Decision::Ask;
        let Some((dialect, spelt)) =
            dialect.and_then(|dialect| Some((dialect, native::spell(dialect, permission, asks_alone)?)))
        else {
            let sort = if dialect.is_some() {
                "no native rule says the same"
            } else {
                "there are no permission rules at this scope"
            };
            return Ok(Err(Obstacle::lacks(format!("{sort}, so the client asks as usual"))));
        };
        let local = meta.is_personal() && (dialect.local_file.is_some() || dialect.local_path.is_some());
        let (name, whole) =
            if local { (&dialect.local_file, &dialect.local_path) } else { (&dialect.file, &dialect.path) };
        let word = dialect.decisions.get(permission.decision.as_str()).cloned().unwrap_or_default();
        let sheet = self.sheet(target, name.as_ref())?;
        let carrying = |output: Output| Output { item: Some(meta.id.clone()), ..output };
        let written = match (spelt, &sheet, whole) {
            (Native::Listed(text), Some(sheet), _) => {
                let key = [&dialect.key[..], &[word]].concat();
                // In the user's own file, `/` stands for the client's folder and `./` for the project.
                let text =
                    if self.user && permission.protects.is_some() { text.replacen("(/", "(./", 1) } else { text };
                self.put(
                    sheet.file,
                    vec![carrying(Output::element(sheet.path.clone(), sheet.format, key, text.into()))],
                )?
            }
            (Native::Keys(keys), Some(sheet), _) => {
                let Some(outputs) = self.map_keys(dialect, sheet, &keys, permission.decision, &word)? else {
                    let what = "a stricter rule, or an entry of your own, is in the place of its native form";
                    return Ok(Err(Obstacle::lacks(what)));
                };
                self.put(sheet.file, outputs.into_iter().map(carrying).collect())?
            }
            (Native::Prefix(words), _, Some(path)) => {
                let (words, why) = (
                    json!(words).to_string().replace("\",\"", "\", \""),
                    json!(format!("terret: {}", permission.name())),
                );
                self.add_line(
                    path,
                    &format!("prefix_rule(pattern={words}, decision={}, justification={why})\n", json!(word)),
                )?
            }
            _ => return Ok(Err(Obstacle::lacks("there are no permission rules at this scope"))),
        };
        if !written {
            return Ok(Err(Obstacle::Tracked));
        }
        let awaits = dialect.awaits.as_ref().or(sheet.as_ref().and_then(|sheet| sheet.file?.awaits.as_ref()));
        let path = sheet.map(|sheet| sheet.path).or(whole.clone()).unwrap_or_default();
        arrives(delivery, Form::Native, &path, target, awaits);
        delivery.reason = "the client has a rule that says the same";
        dialect.conditions.iter().for_each(|condition| delivery.note(condition));
        Ok(Ok(dialect))
    }

    /// Adds a line to a file of rules that is wholly terret's.
    fn add_line(&mut self, path: &RelPath, line: &str) -> Result<bool> {
        let text_in = |outputs: &[Output]| {
            outputs.iter().find(|output| output.path == *path).and_then(|output| match &output.content {
                Content::File(file) => Some(String::from_utf8_lossy(&file.bytes).into_owned()),
                _ => None,
            })
        };
        if !self.may_write(path)? {
            return Ok(self
                .tracked
                .and_then(|tracked| text_in(&tracked.outputs))
                .is_some_and(|text| text.contains(line)));
        }
        let text = text_in(&self.outputs).unwrap_or_else(|| RULES_HEADER.into());
        if !text.contains(line) {
            self.outputs.retain(|output| output.path != *path);
            self.outputs.push(Output::new(path.clone(), Content::File(File::text(text + line))));
        }
        Ok(true)
    }

    /// The keys of a map in which the last match wins. `None` if there is no room for them.
    fn map_keys(
        &self,
        dialect: &Permissions,
        sheet: &Sheet<'_>,
        keys: &[Vec<String>],
        decision: Decision,
        word: &str,
    ) -> Result<Option<Vec<Output>>> {
        let stricter: Vec<&String> = Decision::ALL
            .iter()
            .filter(|other| **other > decision)
            .filter_map(|other| dialect.decisions.get(other.as_str()))
            .collect();
        let rules =
            self.policy.permissions.iter().filter(|item| item.value.decision > decision && self.sees(&item.meta));
        let taken: Vec<_> = rules.filter_map(|item| native::spell(dialect, &item.value, false)).collect();
        let mut outputs = Vec::new();
        for own in keys {
            let key = [&dialect.key[..], own].concat();
            let Some((last, parent)) = key.split_last() else { continue };
            let siblings = self.ground.users_value(&sheet.path, sheet.format, parent)?;
            let above = self.ground.users_value(&sheet.path, sheet.format, &dialect.key)?;
            let users = self.ground.users_value(&sheet.path, sheet.format, &key)?;
            let blocked = siblings.iter().chain(&above).any(|found| !found.is_object())
                || users.is_some_and(|found| found != word);
            if blocked || taken.iter().any(|native| matches!(native, Native::Keys(keys) if keys.contains(own))) {
                return Ok(None);
            }
            let defeats = |(pattern, verdict): (&String, &Value)| {
                let is_stricter = verdict.as_str().is_none_or(|verdict| stricter.iter().any(|word| *word == verdict));
                // A catch-all is the default to which rules are exceptions.
                is_stricter && pattern != "*" && pattern != last && (wildcard(pattern, last) || wildcard(last, pattern))
            };
            let first = siblings.as_ref().and_then(Value::as_object).is_some_and(|map| map.iter().any(defeats));
            let place = if first || (last == "*" && decision != Decision::Deny) { Place::First } else { Place::Last };
            outputs.push(Output::new(
                sheet.path.clone(),
                Content::Key { format: sheet.format, key, value: word.into(), place },
            ));
        }
        Ok(Some(outputs))
    }

    /// Adds the empty lists without which a client would refuse a file of rules.
    pub(super) fn complete_lists(&mut self) -> Result<()> {
        for target in self.targets {
            let dialect = target.client.permissions.as_ref();
            let Some(dialect) =
                dialect.filter(|dialect| dialect.all_lists && dialect.layout == PermissionLayout::Lists)
            else {
                continue;
            };
            let Some(sheet) = self.sheet(target, dialect.file.as_ref())? else { continue };
            for word in dialect.decisions.values() {
                let list = [&dialect.key[..], std::slice::from_ref(word)].concat();
                let keys = self.outputs.iter().filter(|output| output.path == sheet.path).filter_map(|output| {
                    match &output.content {
                        Content::Element { key, .. } | Content::Key { key, .. } => {
                            Some(key).filter(|key| key.starts_with(&dialect.key))
                        }
                        _ => None,
                    }
                });
                let keys: Vec<_> = keys.collect();
                let users = self.ground.users_value(&sheet.path, sheet.format, &list)?;
                let is_ours = self.ground.ledger.get(&sheet.path, &terret_apply::Thing::Parent(list.clone())).is_some();
                if !keys.is_empty() && !keys.contains(&&list) && users.is_none_or(|found| is_ours && found == json!([]))
                {
                    self.outputs.push(Output::key(sheet.path.clone(), sheet.format, list, json!([])));
                }
            }
        }
        Ok(())
    }
}

/// Why a guard would never see a call that the rule is about.
fn unseen(permission: &Permission, target: &Target) -> Option<Obstacle> {
    let dialect = dialect_for(target, event::PRE_TOOL).ok()?;
    let tool = match permission.rule.target() {
        rule::Target::Other => return Some(Obstacle::lacks("guards do not know rules of its sort")),
        rule::Target::Mcp { .. } => {
            return dialect.mcp.is_none().then(|| Obstacle::lacks("hooks are not known to see MCP tools"));
        }
        rule::Target::Read(_) if has_tool(dialect, "Bash") => return None,
        _ => &permission.rule.tool,
    };
    (!has_tool(dialect, tool)).then(|| Obstacle::lacks(format!("no tool that hooks see answers to `{tool}`")))
}
