//! The default model and effort, and native keys.

use std::collections::HashSet;

use serde_json::Value;
use terret_clients::{Settings, Surface};
use terret_dialects::{Remarks, models};
use terret_model::{Content, Delivery, Form, Guarantee, Output, ProblemKind, Result};
use terret_source::{Item, Setting};

use crate::obstacle::{Arrival, Obstacle, arrives};
use crate::pass::{Pass, SettingsFile};

const BY_CLIENT: &str = "write a table by client that leaves this one out";

impl<'a> Pass<'a> {
    /// A setting takes the place of an output for the same key, from `first_output` on.
    pub fn settings(&mut self, first_output: usize) -> Result<()> {
        // A personal `x-ID` adds to the team's, where a personal model replaces the team's.
        for item in &self.input.source.shared.settings {
            let is_replaced = self.items.settings.iter().all(|own| own.meta != item.meta);
            if is_replaced && matches!(item.value, Setting::Native(_)) {
                for target in self.audience(&item.meta) {
                    self.setting(
                        item,
                        target,
                        first_output,
                        &mut Delivery::new(&item.meta.id, &target.id, Form::None),
                    )?
                    .ok();
                }
            }
        }
        for item in &self.items.settings {
            for target in self.audience(&item.meta) {
                let mut delivery = Delivery::new(&item.meta.id, &target.id, Form::None);
                if let Err(obstacle) = self.setting(item, target, first_output, &mut delivery)? {
                    match item.value {
                        Setting::Native(_) => obstacle.report(&mut delivery, ProblemKind::Unsupported, None),
                        Setting::Sandbox(_) => {
                            obstacle.report(&mut delivery, ProblemKind::Widened, None);
                            delivery.guarantee = Some(Guarantee::None);
                        }
                        _ => obstacle.report(&mut delivery, ProblemKind::Unsupported, Some(BY_CLIENT)),
                    }
                }
                self.plan.deliveries.push(delivery);
            }
        }
        Ok(())
    }

    fn setting(
        &mut self,
        item: &Item<Setting>,
        target: &'a Surface,
        first_output: usize,
        delivery: &mut Delivery,
    ) -> Result<Arrival> {
        let section = target.client.settings.as_ref().filter(|section| target.is_among(&section.surfaces));
        let name = section
            .map(|section| section.local_file.as_ref().filter(|_| item.meta.is_personal()).unwrap_or(&section.file));
        // A client with no settings of its own still takes native keys in its file of rules.
        let rules = target
            .client
            .permissions
            .as_ref()
            .and_then(|rules| rules.file.as_ref())
            .filter(|_| target.client.settings.is_none());
        let lacks = || Ok(Err(Obstacle::lacks("there is no such setting at this scope")));
        let Some(file) = self.settings_file(target, name.or(rules))? else { return lacks() };
        let (mut remarks, mut outputs) = (Remarks::default(), Vec::new());
        let mut set = |key: &Vec<String>, value: Option<String>| {
            outputs.extend(value.map(|value| Output::key(file.path.clone(), file.format, key.clone(), value.into())));
        };
        match (&item.value, section) {
            (Setting::Model(model), Some(Settings { model: Some(key), .. })) => {
                set(key, models::model(model, target, &self.vocabulary, &mut remarks).filter(|name| name != "inherit"));
            }
            (Setting::Effort(effort), Some(Settings { effort: Some(key), efforts, .. })) => {
                let own = [&target.id, &target.client.id].into_iter().find_map(|id| effort.get(id));
                let scale = if efforts.is_empty() { &target.client.models.efforts } else { efforts };
                set(
                    key,
                    own.unwrap_or(effort).as_str().and_then(|level| models::effort_among(level, scale, &mut remarks)),
                );
            }
            (Setting::Sandbox(sandbox), Some(Settings { sandbox: Some(keys), .. })) => {
                spread(&file, &mut Vec::new(), &self.sandbox_keys(&item.meta, sandbox, keys, delivery), &mut outputs);
            }
            (Setting::Native(keys), _) => {
                let mut all = Vec::new();
                spread(&file, &mut Vec::new(), keys, &mut all);
                for output in all {
                    outputs.extend((!self.is_narrowed(target, &output, delivery)?).then_some(output));
                }
            }
            _ => return lacks(),
        }
        remarks.problems.into_iter().for_each(|problem| delivery.report(problem));
        delivery.notes.extend(remarks.notes);
        if outputs.is_empty() {
            return Ok(Ok(()));
        }
        // Native keys are the more exact, so they win over what was translated.
        let keys: HashSet<&[String]> = outputs.iter().filter_map(key_of).collect();
        let mut others = self.plan.outputs.split_off(first_output);
        others.retain(|other| {
            let is_own = other.item.as_ref() == Some(&item.meta.id) && !item.meta.is_personal();
            is_own || other.path != file.path || key_of(other).is_none_or(|key| !keys.contains(key))
        });
        self.plan.outputs.append(&mut others);
        if !self.put_all(&file, &item.meta, outputs)? {
            return Ok(Err(self.unwritable(&file.path)));
        }
        arrives(delivery, Form::Native, &file.path, target, file.data.and_then(|data| data.awaits.as_ref()));
        delivery.reason = "this is the client's own setting";
        Ok(Ok(()))
    }
}

fn key_of(output: &Output) -> Option<&[String]> {
    if let Content::Key { key, .. } = &output.content { Some(key) } else { None }
}

/// One output for each value and each element of a list, so that the user's own beside them stay.
fn spread(file: &SettingsFile<'_>, key: &mut Vec<String>, value: &Value, outputs: &mut Vec<Output>) {
    match value {
        Value::Object(map) => {
            for (name, inner) in map {
                key.push(name.clone());
                spread(file, key, inner, outputs);
                key.pop();
            }
        }
        Value::Array(list) => {
            let element = |value: &Value| Output::element(file.path.clone(), file.format, key.clone(), value.clone());
            outputs.extend(list.iter().map(element));
        }
        _ => outputs.push(Output::key(file.path.clone(), file.format, key.clone(), value.clone())),
    }
}
