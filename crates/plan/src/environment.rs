//! Setup, cleanup and dev commands.

use serde_json::{Value, json};
use terret_clients::{EnvironmentFile, Surface};
use terret_hook::shell::quote;
use terret_hook::template::{fill, merge};
use terret_model::{Content, Delivery, File, Form, Output, ProblemKind, Result};
use terret_source::{Dev, SHEBANG, Step};

use crate::obstacle::{EXCEPT, Obstacle, arrives};
use crate::pass::{Pass, SettingsFile};

impl<'a> Pass<'a> {
    pub fn environment(&mut self) -> Result<()> {
        for item in &self.items.environment {
            for target in self.lacking(&item.meta) {
                let mut delivery = Delivery::new(&item.meta.id, &target.id, Form::None);
                let what = match item.value {
                    Step::Setup(_) => "setup",
                    Step::Cleanup(_) => "cleanup",
                    Step::Dev(_) => "dev",
                };
                let mut obstacle = Obstacle::lacks(format!("there is no file for {what} commands at this scope"));
                for file in target.client.environment.iter().filter(|file| target.is_among(&file.surfaces)) {
                    let settings = self.settings_file(target, file.file.as_ref())?;
                    let Some(output) = output(&item.value, file, settings.as_ref(), target) else { continue };
                    let path = output.path.clone();
                    if self.put(settings.and_then(|settings| settings.data), output.carrying(&item.meta))? {
                        arrives(&mut delivery, Form::Native, &path, target, None);
                        delivery.reason = "this is where it reads how to set up a worktree or a cloud machine";
                    } else {
                        obstacle = self.unwritable(&path);
                    }
                }
                // Most clients have no such file, and nobody asked for a home to reach them.
                if delivery.form == Form::None && item.meta.is_home() {
                    continue;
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

fn output(
    step: &Step,
    file: &EnvironmentFile,
    settings: Option<&SettingsFile<'_>>,
    target: &Surface,
) -> Option<Output> {
    let (template, script) = match (step, &file.script) {
        (Step::Setup(script), Some(path)) => {
            let text = format!("{}{}\n", if script.starts_with("#!") { "" } else { SHEBANG }, script.trim_end());
            return Some(Output::new(path.clone(), Content::File(File { executable: true, ..File::text(text) })));
        }
        (Step::Setup(script), _) => (file.setup.as_ref()?, script),
        (Step::Cleanup(script), _) => (file.cleanup.as_ref()?, script),
        (Step::Dev(dev), _) => {
            let (template, settings) = (file.dev.as_ref()?, settings?);
            let element = dev_element(dev, &template.value, target);
            return Some(Output::element(settings.path.clone(), settings.format, template.key.clone(), element));
        }
    };
    let (settings, value) = (settings?, fill(&template.value, &[("script", json!(script))]));
    Some(Output::key(settings.path.clone(), settings.format, template.key.clone(), value))
}

/// A dev command in the form of a client's `template`.
pub fn dev_element(dev: &Dev, template: &Value, target: &Surface) -> Value {
    let plain = dev.command.chars().all(|c| c.is_alphanumeric() || " _-./:,+@".contains(c));
    let words: Vec<&str> =
        if plain { dev.command.split_whitespace().collect() } else { vec!["sh", "-c", &dev.command] };
    let values = [
        ("name", json!(dev.name)),
        ("script", json!(script_of(dev))),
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

/// Shell text that enters the command's folder, sets its variables and runs it.
fn script_of(dev: &Dev) -> String {
    let enter = dev.cwd.iter().map(|folder| format!("cd {} || exit\n", quote(folder)));
    let set = dev.env.iter().flatten().map(|(name, value)| format!("export {}={}\n", quote(name), quote(value)));
    enter.chain(set).chain([dev.command.clone()]).collect()
}
