//! The default model and effort, and native keys.

use serde_json::Value;
use terret_clients::{Settings, Target};
use terret_dialects::{Remarks, models};
use terret_model::{Content, Delivery, Form, Output, ProblemKind, Result};

use super::{Obstacle, Pass, Sheet, arrives};
use crate::source::{Item, Setting};

const BY_CLIENT: &str = "write a table by client that leaves this one out";

impl<'a> Pass<'a> {
    pub(super) fn settings(&mut self) -> Result<()> {
        for item in &self.policy.settings {
            // A personal `x-ID` adds to the team's, where a personal model replaces the team's.
            let adds = matches!(item.value, Setting::Native(_)) && !item.meta.is_personal() && !self.sees(&item.meta);
            let targets = self.targets.iter().filter(|target| item.meta.audience.includes(&target.id));
            for target in if adds { targets.collect() } else { self.audience(&item.meta) } {
                let mut delivery = Delivery::new(&item.meta.id, &target.id, Form::None);
                if let Some(obstacle) = self.setting(item, target, &mut delivery)? {
                    let way_out = if matches!(item.value, Setting::Native(_)) { None } else { Some(BY_CLIENT) };
                    obstacle.report(&mut delivery, ProblemKind::Unsupported, way_out);
                }
                self.plan.deliveries.extend((!adds).then_some(delivery));
            }
        }
        Ok(())
    }

    fn setting(
        &mut self,
        item: &Item<Setting>,
        target: &'a Target,
        delivery: &mut Delivery,
    ) -> Result<Option<Obstacle>> {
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
        let lacks = || Ok(Some(Obstacle::lacks("there is no such setting at this scope")));
        let Some(sheet) = self.sheet(target, name.or(rules))? else { return lacks() };
        let (mut remarks, mut outputs) = (Remarks::default(), Vec::new());
        let mut set = |key: &Vec<String>, value: Option<String>| {
            outputs.extend(value.map(|value| Output::key(sheet.path.clone(), sheet.format, key.clone(), value.into())));
        };
        match (&item.value, section) {
            (Setting::Model(model), Some(Settings { model: Some(key), .. })) => {
                set(
                    key,
                    models::model(model, target, &self.vocabulary(), &mut remarks).filter(|name| name != "inherit"),
                );
            }
            (Setting::Effort(effort), Some(Settings { effort: Some(key), efforts, .. })) => {
                let own = [&target.id, &target.client.id].into_iter().find_map(|id| effort.get(id));
                let scale = if efforts.is_empty() { &target.client.models.efforts } else { efforts };
                set(
                    key,
                    own.unwrap_or(effort).as_str().and_then(|level| models::effort_among(level, scale, &mut remarks)),
                );
            }
            (Setting::Native(keys), _) => spread(&sheet, &mut Vec::new(), keys, &mut outputs),
            _ => return lacks(),
        }
        remarks.problems.into_iter().for_each(|problem| delivery.report(problem));
        delivery.notes.extend(remarks.notes);
        if outputs.is_empty() {
            return Ok(None);
        }
        // Native keys are the more exact, so they win over what was translated.
        let key_of = |output: &Output| {
            if let Content::Key { key, .. } = &output.content { Some((output.path.clone(), key.clone())) } else { None }
        };
        let keys: Vec<_> = outputs.iter().filter_map(key_of).collect();
        self.outputs.retain(|other| {
            other.item.as_ref() == Some(&item.meta.id) && !item.meta.is_personal()
                || key_of(other).is_none_or(|key| !keys.contains(&key))
        });
        outputs.iter_mut().for_each(|output| output.item = Some(item.meta.id.clone()));
        if !self.put(sheet.file, outputs)? {
            return Ok(Some(Obstacle::Tracked));
        }
        arrives(delivery, Form::Native, &sheet.path, target, sheet.file.and_then(|file| file.awaits.as_ref()));
        delivery.reason = "this is the client's own setting";
        Ok(None)
    }
}

/// One output for each value and each element of a list, so that the user's own beside them stay.
fn spread(sheet: &Sheet<'_>, key: &mut Vec<String>, value: &Value, outputs: &mut Vec<Output>) {
    match value {
        Value::Object(map) => {
            for (name, inner) in map {
                key.push(name.clone());
                spread(sheet, key, inner, outputs);
                key.pop();
            }
        }
        Value::Array(list) => {
            let element = |value: &Value| Output::element(sheet.path.clone(), sheet.format, key.clone(), value.clone());
            outputs.extend(list.iter().map(element));
        }
        _ => outputs.push(Output::key(sheet.path.clone(), sheet.format, key.clone(), value.clone())),
    }
}
