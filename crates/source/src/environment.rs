//! `environment.toml`: how a worktree or a cloud agent's machine is set up.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::Value;
use terret_hook::shell::quote;
use terret_model::text::suggest;
use terret_model::{Audience, Code, Diagnostic, Format, Kind, Meta, Result};

use crate::items::{Dev, Item, Step};
use crate::loader::{LayerRoot, Loader};
use crate::table::Parsed;

pub const ENVIRONMENT_FILE: &str = "environment.toml";
const KEYS: [&str; 5] = ["setup", "cleanup", "dev", "clients", "except"];
const DEV_KEYS: [&str; 7] = ["name", "command", "cwd", "port", "env", "clients", "except"];

impl Loader<'_> {
    pub(crate) fn environment(&mut self, root: &LayerRoot<'_>) -> Result<Vec<Item<Step>>> {
        let (path, mut items) = (root.folder.join(ENVIRONMENT_FILE), Vec::new());
        let Some(text) = root.text(&path)? else { return Ok(items) };
        let Some(parsed) = Parsed::read(root.tree, path.clone(), Format::Toml)? else { return Ok(items) };
        let table = parsed.root()?;
        table.allow(&KEYS)?;
        self.check_secrets(&table.map.clone().into(), &path, &text);
        let audience = table.audience(self.registry)?;
        for (key, step) in [("setup", Step::Setup as fn(String) -> Step), ("cleanup", Step::Cleanup)] {
            let script = table.typed(key, "shell text, or a list of commands", shell_text)?;
            if let Some(script) = script.filter(|script| !script.trim().is_empty()) {
                let meta = root.meta(Kind::Environment, key, &path, table.line(key));
                items.push(Item { meta: Meta { audience: audience.clone(), ..meta }, value: step(script) });
            }
        }
        let mut names = HashSet::new();
        let list = table.typed("dev", "a list of tables, each written `[[dev]]`", Value::as_array)?;
        for (index, keys) in list.into_iter().flatten().enumerate() {
            let line = parsed.line_of(&["dev", &index.to_string()]).unwrap_or(1);
            let refuse =
                |message: String, hint: &str| Diagnostic::error(Code::InvalidValue, message).at(&path, line).hint(hint);
            let dev = Dev::deserialize(keys).map_err(|error| {
                refuse(error.to_string(), "a dev command needs the strings `name` and `command`; `port` is a number")
            })?;
            for (key, value) in &dev.native {
                match key.strip_prefix("x-").filter(|_| value.is_object()) {
                    Some(id) => self.check_clients([id], &path, line),
                    None => return Err(refuse(format!("there is no key `{key}` here"), &suggest(key, DEV_KEYS)).into()),
                }
            }
            self.check_clients(dev.clients.iter().chain(&dev.except).flatten(), &path, line);
            if !names.insert(dev.name.clone()) {
                return Err(refuse(format!("two dev commands are called `{}`", dev.name), "rename one of them").into());
            }
            let own = Audience {
                only: dev.clients.clone().or(audience.only.clone()),
                except: dev.except.clone().unwrap_or(audience.except.clone()),
            };
            let meta = root.meta(Kind::Environment, &format!("dev/{}", dev.name), &path, line);
            items.push(Item { meta: Meta { audience: own, ..meta }, value: Step::Dev(dev) });
        }
        items.retain(|item| self.is_enabled(&item.meta));
        Ok(items)
    }
}

/// Shell text as it is, or for a list of commands the text that stops at the first that fails.
pub fn shell_text(value: &Value) -> Option<String> {
    let Value::Array(list) = value else { return value.as_str().map(str::to_owned) };
    let mut commands = list.iter().map(Value::as_str).collect::<Option<Vec<_>>>()?;
    commands.retain(|command| !command.trim().is_empty());
    match commands[..] {
        [only] => Some(only.to_owned()),
        _ => Some(commands.into_iter().map(link).collect::<Vec<_>>().join(" && ")),
    }
}

/// The command as one link of a chain of `&&`, which it can neither end nor swallow.
fn link(command: &str) -> String {
    let bare = command.replace("&&", "").replace(">&", "");
    let reaches_out = bare.contains(['#', ';', '&', '\n']) || bare.contains("||") || bare.ends_with('\\');
    if reaches_out { format!("eval {}", quote(command)) } else { command.to_owned() }
}
