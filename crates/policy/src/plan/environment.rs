//! Setup, cleanup and dev commands.

use serde_json::{Value, json};
use terret_clients::{EnvironmentFile, Target};
use terret_hook::template::{fill, merge};
use terret_model::{Content, Delivery, File, Form, Output, ProblemKind, RelPath, Result};

use super::{EXCEPT, Obstacle, Pass, arrives};
use crate::source::{Dev, Step};

impl<'a> Pass<'a> {
    pub(super) fn environment(&mut self) -> Result<()> {
        for item in &self.policy.environment {
            for target in self.audience(&item.meta) {
                let mut delivery = Delivery::new(&item.meta.id, &target.id, Form::None);
                let what = match item.value {
                    Step::Setup(_) => "setup",
                    Step::Cleanup(_) => "cleanup",
                    Step::Dev(_) => "dev",
                };
                let mut obstacle = Obstacle::lacks(format!("there is no file for {what} commands at this scope"));
                for file in target.client.environment.iter().filter(|file| target.is_among(&file.surfaces)) {
                    let sheet = self.sheet(target, file.file.as_ref())?;
                    let place = sheet.as_ref().map(|sheet| (sheet.path.clone(), sheet.format));
                    let Some(output) = output(&item.value, file, place, target) else { continue };
                    let path = output.path.clone();
                    if self.put(
                        sheet.and_then(|sheet| sheet.file),
                        vec![Output { item: Some(item.meta.id.clone()), ..output }],
                    )? {
                        arrives(&mut delivery, Form::Native, &path, target, None);
                        delivery.reason = "this is where it reads how to set up a worktree or a cloud machine";
                    } else {
                        obstacle = Obstacle::Tracked;
                    }
                }
                if delivery.form == Form::None {
                    obstacle.report(&mut delivery, ProblemKind::Unsupported, Some(EXCEPT));
                }
                self.plan.deliveries.push(delivery);
            }
        }
        Ok(())
    }
}

/// The first line of a setup script that does not bring its own.
pub(crate) const SHEBANG: &str = "#!/usr/bin/env bash\n";

fn output(
    step: &Step,
    file: &EnvironmentFile,
    place: Option<(RelPath, terret_model::Format)>,
    target: &Target,
) -> Option<Output> {
    let (template, script) = match (step, &file.script) {
        (Step::Setup(script), Some(path)) => {
            let text = format!("{}{}\n", if script.starts_with("#!") { "" } else { SHEBANG }, script.trim_end());
            return Some(Output::new(path.clone(), Content::File(File { executable: true, ..File::text(text) })));
        }
        (Step::Setup(script), _) => (file.setup.as_ref()?, script),
        (Step::Cleanup(script), _) => (file.cleanup.as_ref()?, script),
        (Step::Dev(dev), _) => {
            let (template, (path, format)) = (file.dev.as_ref()?, place?);
            return Some(Output::element(
                path,
                format,
                template.key.clone(),
                dev_element(dev, &template.value, target),
            ));
        }
    };
    let (path, format) = place?;
    Some(Output::key(path, format, template.key.clone(), fill(&template.value, &[("script", json!(script))])))
}

pub(crate) fn dev_element(dev: &Dev, template: &Value, target: &Target) -> Value {
    let plain = dev.command.chars().all(|c| c.is_alphanumeric() || " _-./:,+@".contains(c));
    let words: Vec<&str> =
        if plain { dev.command.split_whitespace().collect() } else { vec!["sh", "-c", &dev.command] };
    let values = [
        ("name", json!(dev.name)),
        ("script", json!(dev.script())),
        ("program", json!(words.first())),
        ("arguments", json!(words.get(1..))),
        ("cwd", json!(dev.cwd)),
        ("port", json!(dev.port)),
        ("env", json!(dev.env)),
    ];
    let mut element = fill(template, &values);
    for (_, keys) in dev.native.iter().filter(|(key, _)| key.strip_prefix("x-").is_some_and(|id| target.answers_to(id)))
    {
        merge(&mut element, keys.clone());
    }
    element
}
