//! Permission rules, and the default model and effort.
//!
//! A restriction goes to every client. Leave that was given to one client stays that client's, under `x-ID`.

use serde_json::Value;
use terret_clients::{Client, PermissionLayout, Permissions};
use terret_dialects::models::EFFORTS;
use terret_hook::rule::{Decision, Rule};
use terret_hook::{SETTINGS_FILE, native};
use terret_model::text::wildcard;
use terret_model::{Code, Diagnostic, ItemId, Kind, Ownership, Place, RelPath, Result, credentials};

use crate::import::{Import, NativeFile};
use crate::source_files::{add_elements, edit, key_of, source};

/// Where a client cannot ask, a question becomes a refusal; one about every use of a tool would lock it out.
fn is_for_all(decision: Decision, rule: &Rule) -> bool {
    decision == Decision::Deny
        || (decision == Decision::Ask && rule.detail.as_ref().is_some_and(|detail| detail != "*"))
}

fn id_of(decision: Decision, rule: &Rule) -> ItemId {
    ItemId::new(Kind::Permission, format!("{}/{rule}", decision.as_str()))
}

fn decisions(dialect: &Permissions) -> impl Iterator<Item = (Decision, &String)> {
    dialect.decisions.iter().rev().map(|(decision, word)| (*decision, word))
}

impl Import<'_> {
    pub fn permissions(&mut self, client: &Client) -> Result<()> {
        let Some(dialect) = &client.permissions else { return Ok(()) };
        match (dialect.layout, self.settings_file(client, dialect.file.as_ref())) {
            (PermissionLayout::Lists, Some(file)) => self.permission_lists(client, &file, false),
            (PermissionLayout::ToolMap, Some(file)) => self.tool_map(dialect, &file),
            (PermissionLayout::PrefixRules, _) => self.prefix_rules(dialect),
            _ => Ok(()),
        }
    }

    /// Adds rules from the file `from` to `[permissions]`.
    fn share(&mut self, rules: &[(Decision, Rule)], from: &RelPath) -> Result<()> {
        let (path, mut elements) = (source(SETTINGS_FILE), Vec::new());
        for (decision, rule) in rules {
            elements.push((key_of(["permissions", decision.as_str()]), rule.to_string().into()));
            self.report.took(&id_of(*decision, rule), &path, from);
        }
        edit(self.tree, &path, |document| add_elements(document, &elements))
    }

    /// `for_all` says that the rules were written for every client.
    pub fn permission_lists(&mut self, client: &Client, file: &NativeFile, for_all: bool) -> Result<()> {
        let Some(dialect) = &client.permissions else { return Ok(()) };
        let takes_native =
            client.settings.as_ref().is_none_or(|settings| Some(&settings.file) == dialect.file.as_ref());
        let (own, mut shared, mut kept) = (format!("x-{}", client.id), Vec::new(), Vec::new());
        for (decision, word) in decisions(dialect) {
            let key = [&dialect.key[..], std::slice::from_ref(word)].concat();
            for element in terret_edit::get(&file.value, &key).and_then(Value::as_array).into_iter().flatten() {
                let Some(text) = element.as_str().filter(|_| !self.ledger.owns_element(&file.path, &key, element))
                else {
                    continue;
                };
                let id = match native::read_listed(dialect, decision, text) {
                    _ if credentials::has_token(text) || credentials::find("", element).is_some() => {
                        self.report.left(&file.path, "a permission rule holds what looks like a credential");
                        continue;
                    }
                    Some(rule) if for_all || is_for_all(decision, &rule) => {
                        let id = id_of(decision, &rule);
                        shared.push((decision, rule));
                        id
                    }
                    _ if takes_native => {
                        kept.push(([std::slice::from_ref(&own), &key].concat(), element.clone()));
                        ItemId::new(Kind::Setting, &own)
                    }
                    _ => {
                        self.report
                            .left(&file.path, format!("rules in `{}` are for {} alone", key.join("."), client.name));
                        continue;
                    }
                };
                self.ledger.claim_element(&file.path, file.format, &key, element, Some(id));
            }
        }
        self.share(&shared, &file.path)?;
        if !kept.is_empty() {
            let path = source(SETTINGS_FILE);
            edit(self.tree, &path, |document| add_elements(document, &kept))?;
            let message = format!(
                "{} rules that allow something, or have no portable form, stay {}'s alone",
                kept.len(),
                client.name
            );
            let hint = format!("move one from `[{own}]` to `[permissions]` to give it to every client");
            self.report.diagnostics.push(Diagnostic::note(Code::NativePermissions, message).file(&path).hint(hint));
            self.report.took(&ItemId::new(Kind::Setting, own), &path, &file.path);
        }
        Ok(())
    }

    /// The last match wins there, so a restriction is taken only if no later entry makes an exception to it.
    fn tool_map(&mut self, dialect: &Permissions, file: &NativeFile) -> Result<()> {
        let tools = terret_edit::get(&file.value, &dialect.key).and_then(Value::as_object);
        let mut entries: Vec<(Vec<String>, &Value)> = Vec::new();
        for (tool, inner) in tools.into_iter().flatten() {
            match inner.as_object() {
                Some(patterns) => entries
                    .extend(patterns.iter().map(|(pattern, verdict)| (vec![tool.clone(), pattern.clone()], verdict))),
                None => entries.push((vec![tool.clone()], inner)),
            }
        }
        let mut shared = Vec::new();
        for (index, (own, verdict)) in entries.iter().enumerate() {
            let key = [&dialect.key[..], own].concat();
            let overlaps = |other: &[String]| own.iter().zip(other).all(|(a, b)| wildcard(a, b) || wildcard(b, a));
            let is_excepted = || entries[index + 1..].iter().any(|(other, later)| later != verdict && overlaps(other));
            let decision = decisions(dialect).find(|(_, word)| *verdict == *word).map(|(decision, _)| decision);
            match decision.and_then(|decision| Some((decision, native::read_key(dialect, decision, own)?))) {
                _ if self.ledger.owns_key(&file.path, &key) => {}
                Some((decision, rule)) if is_for_all(decision, &rule) && !is_excepted() => {
                    self.ledger.claim_key(&file.path, file.format, &key, verdict, Some(id_of(decision, &rule)));
                    shared.push((decision, rule));
                }
                _ => self.report.left(
                    &file.path,
                    "rules that allow something, or that depend on their order, stay that client's alone",
                ),
            }
        }
        self.share(&shared, &file.path)
    }

    /// Such a file is a program, so it stays; the plain restrictions in it are copied.
    fn prefix_rules(&mut self, dialect: &Permissions) -> Result<()> {
        let Some(own) = &dialect.path else { return Ok(()) };
        let suffix = own.name().rfind('.').map_or("", |at| &own.name()[at..]);
        for (name, _) in self.tree.list(&own.folder())? {
            let path = own.folder().join(&name);
            let Some(text) = name.ends_with(suffix).then(|| self.native_text(&path)).flatten() else { continue };
            let mut shared = Vec::new();
            for (words, word) in native::read_prefix_rules(&terret_model::text::normalise(&text)) {
                let decision =
                    decisions(dialect).find(|(decision, known)| **known == word && *decision != Decision::Allow);
                let rule = Rule::parse(&format!("Bash({}:*)", words.join(" "))).ok();
                shared.extend(decision.map(|(decision, _)| decision).zip(rule));
            }
            self.share(&shared, &path)?;
            self.report.left(&path, "it is a program; only its plain restrictions are copied");
        }
        Ok(())
    }

    /// A model's name means nothing to another client, so each default goes into a table by client.
    pub fn defaults(&mut self, client: &Client) -> Result<()> {
        let Some(settings) = &client.settings else { return Ok(()) };
        let Some(file) = self.settings_file(client, Some(&settings.file)) else { return Ok(()) };
        let scale = if settings.efforts.is_empty() { &client.models.efforts } else { &settings.efforts };
        for (name, key) in [("model", &settings.model), ("effort", &settings.effort)] {
            let Some(key) = key.as_ref().filter(|key| !self.ledger.owns_key(&file.path, key)) else { continue };
            let means_the_same = |text: &str| match name {
                "model" => text != "inherit" && !terret_dialects::models::TIERS.contains(&text),
                _ => EFFORTS.contains(&text) && scale.iter().any(|level| level == text),
            };
            let Some(value) =
                terret_edit::get(&file.value, key).filter(|value| value.as_str().is_some_and(means_the_same))
            else {
                continue;
            };
            let path = source(SETTINGS_FILE);
            let is_set =
                edit(self.tree, &path, |document| match document.value().get(name).is_none_or(Value::is_object) {
                    true => document.set(&key_of([name, &client.id]), value, Place::Last).map(|()| true),
                    false => Ok(false),
                })?;
            if is_set {
                let id = ItemId::new(Kind::Setting, name);
                self.ledger.claim_key(&file.path, file.format, key, value, Some(id.clone()));
                self.report.took(&id, &path, &file.path);
            } else {
                self.report.left(&file.path, format!("settings.toml already names one `{name}` for all clients"));
            }
        }
        Ok(())
    }
}
