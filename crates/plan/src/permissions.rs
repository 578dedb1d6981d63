//! Allow, ask and deny rules and protected paths: in the client's own form where it has one, else through a guard.

use std::collections::HashMap;

use serde_json::{Value, json};
use terret_clients::{PermissionLayout, Permissions, Reply, Surface};
use terret_hook::native::{self, Native};
use terret_hook::rule::{self, Decision};
use terret_hook::{Permission, event};
use terret_model::text::wildcard;
use terret_model::{
    Content, Delivery, File, Form, Guarantee, Meta, Output, Ownership, Place, Problem, ProblemKind, RelPath, Result,
};
use terret_source::{Has, Item};

use crate::allows::{is_for_one_client, side_effect};
use crate::hook_entries::dialect_for;
use crate::hooks::has_tool;
use crate::obstacle::{Arrival, Obstacle, arrives};
use crate::pass::{Pass, SettingsFile};

const RULES_HEADER: &str = "# Written by terret from .terret/settings.toml.\n";

/// For a client whose rules are keys of a map: the strictest decision that the source has for each key.
pub(crate) type Strictest = HashMap<Vec<String>, Decision>;

impl<'a> Pass<'a> {
    pub fn permissions(&mut self) -> Result<()> {
        let mut items: Vec<_> = self.items.permissions.iter().collect();
        // Where the last match wins, the strictest rules must come last.
        items.sort_by_key(|item| item.value.decision);
        let mut strictest = vec![Strictest::new(); self.targets.len()];
        for (target, keys) in self.targets.iter().zip(&mut strictest) {
            let dialect = target.client.permissions.as_ref();
            let Some(dialect) = dialect.filter(|dialect| dialect.layout == PermissionLayout::ToolMap) else { continue };
            for item in &items {
                if let Some(Native::Keys(own)) = native::spell(dialect, &item.value, false) {
                    keys.extend(own.into_iter().map(|key| (key, item.value.decision)));
                }
            }
        }
        let mut asked_for = Vec::new();
        for item in self.items.permissions.iter().filter(|item| is_for_one_client(item)) {
            asked_for.extend(item.meta.audience.only.iter().flatten().map(|client| (&item.value.rule, client)));
        }
        for item in items {
            let restricts = item.value.decision != Decision::Allow;
            if restricts && self.needs_manifest(&item.meta) {
                self.gathered.manifest.permissions.push(item.value.clone());
            }
            let lacking = self.lacking(&item.meta);
            self.list_home_rule(item, &lacking);
            for (target, strictest) in self.targets.iter().zip(&strictest) {
                if lacking.iter().all(|other| other.id != target.id) {
                    continue;
                }
                let mut delivery = Delivery::new(&item.meta.id, &target.id, Form::None);
                let is_portable = target.client.permissions.as_ref().is_some_and(|dialect| dialect.portable);
                if let Some(filtered) = self.filtered(&item.meta, target) {
                    delivery = filtered.clone();
                } else if !is_portable && matches!(item.value.target(), rule::Target::Exception(_)) {
                    delivery.reason = "the guard of the rules before it makes the exception";
                } else if restricts {
                    let native = self.native_rule(&item.meta, &item.value, target, strictest, &mut delivery)?;
                    self.restrict(&item.meta, &item.value, target, native.ok(), &mut delivery)?;
                } else if asked_for.contains(&(&item.value.rule, &target.client.id)) && !is_for_one_client(item) {
                    continue;
                } else if let Some(problem) = side_effect(item, target) {
                    delivery.reason = "the client's own rule would do more than spare a question";
                    delivery.report(problem);
                } else {
                    match self.native_rule(&item.meta, &item.value, target, strictest, &mut delivery)? {
                        Ok(_) => self.guard_users_rules(item, target)?,
                        Err(_) if !delivery.problems.is_empty() => {}
                        Err(obstacle) => obstacle.report(&mut delivery, ProblemKind::Unsupported, None),
                    }
                }
                self.plan.deliveries.push(delivery);
            }
        }
        Ok(())
    }

    /// A client that loses its own rules in a subfolder has the runner hold them there.
    fn list_home_rule(&mut self, item: &Item<Permission>, lacking: &[&'a Surface]) {
        let Some(held) = self.held(&item.meta) else { return };
        let mut guarded = self.audience(&item.meta);
        guarded.retain(|target| {
            let loses_it = target.client.hooks.as_ref().is_some_and(|dialect| dialect.root_only);
            loses_it && held.by(&target.id).is_some_and(|holder| holder.has != Has::Namesake)
        });
        if let Some(listed) = self.listed_for(&item.meta, &[lacking, &guarded].concat()) {
            listed.permissions.push(item.value.clone());
        }
    }

    /// The delivery of a rule that a server's own entry holds. The personal pass may not have planned servers again.
    pub fn filtered(&self, meta: &Meta, target: &Surface) -> Option<&Delivery> {
        let key = (meta.id.clone(), target.id.clone());
        let tracked = self.earlier.filter(|_| !meta.is_personal()).map(|earlier| &earlier.gathered.filtered);
        self.gathered.filtered.get(&key).or_else(|| tracked?.get(&key))
    }

    /// Adds a guard where the client's own rule is absent or can be got round, and says how firmly the two hold.
    fn restrict(
        &mut self,
        meta: &Meta,
        permission: &Permission,
        target: &'a Surface,
        native: Option<&Permissions>,
        delivery: &mut Delivery,
    ) -> Result<()> {
        let asks = permission.decision == Decision::Ask;
        let holds = native.is_some_and(|dialect| !dialect.partial);
        delivery.guarantee = Some(if holds { Guarantee::Enforced } else { Guarantee::None });
        if holds && native.is_some_and(|dialect| dialect.portable) && !permission.asks_about_files() {
            return Ok(());
        }
        let spells = |dialect: &Permissions| {
            !dialect.partial && native::spell(dialect, permission, meta.is_personal()).is_some()
        };
        // The runner leaves to the client every question that it has a form for.
        if asks && !holds && target.client.permissions.as_ref().is_some_and(spells) {
            let problem =
                Problem::new(ProblemKind::Widened, "another entry is in the place of the rule, and decides instead");
            delivery.report(problem.hint("remove one of the two"));
            return Ok(());
        }
        let guarded = match unseen(permission, target) {
            Some(obstacle) => Err(obstacle),
            None => self.guard_restrictions(target, meta, std::slice::from_ref(permission), delivery)?,
        };
        match guarded {
            _ if holds => {}
            Ok(()) if may_miss_server(permission, target) => {
                let message = "the rule holds only if the server announces the name that it has in the project";
                let hint = "deny its tools by their own names";
                delivery.report(Problem::new(ProblemKind::Widened, message).hint(hint));
            }
            Ok(()) => {
                delivery.guarantee = Some(Guarantee::Guarded);
                let events = target.client.hooks.as_ref().and_then(|dialect| dialect.events.get(event::PRE_TOOL));
                if asks && !events.is_some_and(|event| event.obeyed_on(Reply::Ask, &target.id)) {
                    delivery.report(
                        Problem::new(ProblemKind::Lost, "a hook cannot ask here, so the call is refused instead")
                            .minor(),
                    );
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
    pub fn native_rule(
        &mut self,
        meta: &Meta,
        permission: &Permission,
        target: &'a Surface,
        strictest: &Strictest,
        delivery: &mut Delivery,
    ) -> Result<Arrival<&'a Permissions>> {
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
        let word = dialect.decisions.get(&permission.decision).cloned().unwrap_or_default();
        let file = self.settings_file(target, name.as_ref())?;
        let written = match (spelt, &file, whole) {
            (Native::Listed(text), Some(file), _) => {
                let key = [&dialect.key[..], &[word]].concat();
                // In the user's own file, `/` stands for the client's folder and `./` for the project.
                let text = if self.input.tree.is_home() && permission.protects.is_some() {
                    text.replacen("(/", "(./", 1)
                } else {
                    text
                };
                let output = Output::element(file.path.clone(), file.format, key, text.into());
                if self.is_narrowed(target, &output, delivery)? {
                    return Ok(Err(Obstacle::lacks("the user's narrower rule stands")));
                }
                self.put(file.data, output.carrying(meta))?
            }
            (Native::Keys(keys), Some(file), _) => {
                let is_taken = keys.iter().any(|key| strictest.get(key).is_some_and(|it| *it > permission.decision));
                let folder = self.input.tree.in_repository();
                let keys: Vec<_> = keys.iter().map(|key| native::in_folder(dialect, key, &folder)).collect();
                let Some(outputs) =
                    self.map_keys(dialect, file, &keys, permission.decision, &word)?.filter(|_| !is_taken)
                else {
                    let what = "a stricter rule, or an entry of your own, is in the place of its native form";
                    return Ok(Err(Obstacle::lacks(what)));
                };
                for output in &outputs {
                    if self.is_narrowed(target, output, delivery)? {
                        return Ok(Err(Obstacle::lacks("the user's narrower rule stands")));
                    }
                }
                self.put_all(file, meta, outputs)?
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
        let awaits = dialect.awaits.as_ref().or(file.as_ref().and_then(|file| file.data?.awaits.as_ref()));
        let path = file.map(|file| file.path).or(whole.clone()).unwrap_or_default();
        if !written {
            return Ok(Err(self.unwritable(&path)));
        }
        arrives(delivery, Form::Native, &path, target, awaits);
        delivery.reason = "the client has a rule that says the same";
        dialect.conditions.iter().for_each(|condition| delivery.note(condition));
        Ok(Ok(dialect))
    }

    /// Adds a line to a file of rules that is wholly terret's.
    fn add_line(&mut self, path: &RelPath, line: &str) -> Result<bool> {
        if !self.may_write(path)? {
            let tracked = self.earlier.and_then(|earlier| earlier.gathered.rule_files.get(path));
            return Ok(tracked.is_some_and(|lines| lines.contains(line)));
        }
        self.gathered.rule_files.entry(path.clone()).or_default().insert(line.to_owned());
        Ok(true)
    }

    pub fn write_rule_files(&mut self) {
        for (path, lines) in &self.gathered.rule_files {
            let text: String = [RULES_HEADER].into_iter().chain(lines.iter().map(String::as_str)).collect();
            self.plan.outputs.push(Output::new(path.clone(), Content::File(File::text(text))));
        }
    }

    /// The keys of a map in which the last match wins. `None` if there is no room for them.
    fn map_keys(
        &self,
        dialect: &Permissions,
        file: &SettingsFile<'_>,
        keys: &[Vec<String>],
        decision: Decision,
        word: &str,
    ) -> Result<Option<Vec<Output>>> {
        let stricter: Vec<&String> =
            dialect.decisions.iter().filter(|(other, _)| **other > decision).map(|(_, word)| word).collect();
        let content = self.user_files.parse(&file.path, file.format)?;
        let users = |key: &[String]| {
            terret_edit::get(&content, key).filter(|_| !self.user_files.ledger.owns_key(&file.path, key))
        };
        let mut outputs = Vec::new();
        for own in keys {
            let key = [&dialect.key[..], own].concat();
            let Some((last, parent)) = key.split_last() else { continue };
            let siblings = users(parent);
            let is_no_map = siblings.into_iter().chain(users(&dialect.key)).any(|found| !found.is_object());
            if is_no_map || users(&key).is_some_and(|found| found != word) {
                return Ok(None);
            }
            let defeats = |(pattern, verdict): (&String, &Value)| {
                let is_stricter = verdict.as_str().is_none_or(|verdict| stricter.iter().any(|word| *word == verdict));
                // A catch-all is the default to which rules are exceptions.
                is_stricter && pattern != "*" && pattern != last && (wildcard(pattern, last) || wildcard(last, pattern))
            };
            // A key that is there stays where it is.
            let is_new = terret_edit::get(&content, &key).is_none();
            let first = is_new && siblings.and_then(Value::as_object).is_some_and(|map| map.iter().any(defeats));
            let place = if first || (last == "*" && decision != Decision::Deny) { Place::First } else { Place::Last };
            outputs.push(Output::new(
                file.path.clone(),
                Content::Key { format: file.format, key, value: word.into(), place },
            ));
        }
        Ok(Some(outputs))
    }

    /// Adds the empty lists without which a client would refuse a file of rules.
    pub fn complete_lists(&mut self) -> Result<()> {
        for target in self.targets {
            let dialect = target.client.permissions.as_ref();
            let Some(dialect) =
                dialect.filter(|dialect| dialect.all_lists && dialect.layout == PermissionLayout::Lists)
            else {
                continue;
            };
            let Some(file) = self.settings_file(target, dialect.file.as_ref())? else { continue };
            for word in dialect.decisions.values() {
                let list = [&dialect.key[..], std::slice::from_ref(word)].concat();
                let keys =
                    self.plan.outputs.iter().filter(|output| output.path == file.path).filter_map(
                        |output| match &output.content {
                            Content::Element { key, .. } | Content::Key { key, .. } => {
                                Some(key).filter(|key| key.starts_with(&dialect.key))
                            }
                            _ => None,
                        },
                    );
                let keys: Vec<_> = keys.collect();
                let users = self.user_files.users_value(&file.path, file.format, &list)?;
                let is_ours =
                    self.user_files.ledger.get(&file.path, &terret_apply::OwnedPart::Parent(list.clone())).is_some();
                if !keys.is_empty() && !keys.contains(&&list) && users.is_none_or(|found| is_ours && found == json!([]))
                {
                    self.plan.outputs.push(Output::key(file.path.clone(), file.format, list, json!([])));
                }
            }
        }
        Ok(())
    }
}

/// Whether the rule is about a whole server, which a guard may see under another name.
fn may_miss_server(permission: &Permission, target: &Surface) -> bool {
    let mut surfaces = target.client.hooks.iter().map(|dialect| &dialect.announced_names);
    matches!(permission.rule.target(), rule::Target::Mcp { tool: "*", .. })
        && surfaces.any(|surfaces| !surfaces.is_empty() && target.is_among(surfaces))
}

/// Why a guard would never see a call that the rule is about.
fn unseen(permission: &Permission, target: &Surface) -> Option<Obstacle> {
    let dialect = dialect_for(target, event::PRE_TOOL).ok()?;
    let tool = match permission.rule.target() {
        rule::Target::Other => return Some(Obstacle::lacks("guards do not know rules of its sort")),
        rule::Target::Mcp { tool, .. } => {
            return match &dialect.mcp {
                None => Some(Obstacle::lacks("hooks are not known to see MCP tools")),
                Some(form) if tool == "*" && form.contains("{tool}") && !form.contains("{server}") => {
                    Some(Obstacle::lacks("hooks are not told which server a tool belongs to"))
                }
                Some(_) => None,
            };
        }
        rule::Target::Read(_) if has_tool(dialect, "Bash") => return None,
        _ => &permission.rule.tool,
    };
    (!has_tool(dialect, tool)).then(|| Obstacle::lacks(format!("no tool that hooks see answers to `{tool}`")))
}
