//! `hooks/NAME/hook.toml`.

use serde_json::json;
use terret_clients::Reply;
use terret_hook::{Command, GUARDS, HOOK_FILE, Hook, event, line_of_key};
use terret_model::{Code, Diagnostic, Kind, Meta, RelPath, Result};
use terret_tree::Entry;

use super::{Reader, refuse_secrets, replaces};

/// Text in a script that shows which answers it gives.
const SIGNS: [(Reply, &[&str]); 4] = [
    (Reply::Deny, &["exit 2", "exit(2)", "\"deny\"", "'deny'", "\"block\"", "'block'"]),
    (Reply::Ask, &["\"ask\"", "'ask'"]),
    (Reply::Context, &["additionalContext"]),
    (Reply::Input, &["updatedInput"]),
];

#[derive(Debug, Clone)]
pub struct HookItem {
    pub meta: Meta,
    pub hook: Hook,
    /// The words of its command that name a file in its folder.
    pub own_files: Vec<String>,
    /// What it answers: as it says, or else as its script's text shows.
    pub(crate) answers: Vec<Reply>,
}

impl Reader<'_> {
    pub(super) fn hooks(&mut self) -> Result<()> {
        let folder = self.root.folder.join("hooks");
        for (name, entry) in self.root.tree.list(&folder)? {
            let path = folder.join(&name).join(HOOK_FILE);
            if name.starts_with('.') || name == "README.md" {
                continue;
            }
            let text = if entry == Entry::File { Ok(None) } else { self.text(&path) };
            let read = text.and_then(|text| match text {
                Some(text) => self.hook(&name, &path, &text),
                None => {
                    let warning =
                        Diagnostic::warning(Code::Skipped, "skipped, since a hook is a folder with a hook.toml");
                    Err(warning.file(folder.join(&name)).hint("`terret new hook NAME` makes one").into())
                }
            });
            self.keep(read);
        }
        Ok(())
    }

    fn hook(&mut self, name: &str, path: &RelPath, text: &str) -> Result<()> {
        let plain = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
        if name == GUARDS || name.starts_with('-') || !name.chars().all(plain) {
            let error = Diagnostic::error(Code::BadHook, format!("a hook cannot be called `{}`", name.escape_debug()));
            return Err(error.at(path, 1).hint("rename its folder, with letters, digits and hyphens").into());
        }
        let Some(meta) = self.meta(Kind::Hook, name, path, 1) else { return Ok(()) };
        let hook = Hook::parse(path.as_str(), text)?;
        self.policy.warnings.extend(hook.check(path.as_str(), text));
        self.check_clients(hook.clients.iter().flatten().map(String::as_str), path, line_of_key(text, "clients"))?;
        self.check_clients(hook.except.iter().map(String::as_str), path, line_of_key(text, "except"))?;
        for id in hook.native_clients() {
            self.check_clients([id], path, line_of_key(text, &format!("x-{id}")))?;
        }
        refuse_secrets(&json!(hook.rest), path, text)?;

        let words = hook.command.as_ref().map(Command::words).unwrap_or_default();
        let (mut own_files, mut scripts) = (Vec::new(), json!(hook.command).to_string().replace("\\\"", "\""));
        for (index, word) in words.iter().enumerate() {
            let own = word.strip_prefix("./").and_then(|name| path.folder().follow(name));
            let own = own.filter(|own| self.root.tree.kind(own).is_ok_and(|kind| kind.is_some()));
            let file = match &own {
                Some(own) => self.root.tree.read(own).ok().flatten(),
                None => in_project(word).and_then(|path| self.project.read(&path).ok()?),
            };
            if index == 0
                && word.starts_with("./")
                && !file.as_ref().is_some_and(|file| file.executable || cfg!(windows))
            {
                let (fault, hint) = match file {
                    Some(_) => ("is not executable", "run `chmod +x` on it, or start the command with its interpreter"),
                    None => ("does not exist", "put it beside hook.toml"),
                };
                let warning = Diagnostic::warning(Code::HookScript, format!("`{word}` {fault}"));
                self.policy.warnings.push(warning.at(path, line_of_key(text, "command")).hint(hint));
            }
            scripts.extend(file.map(|file| String::from_utf8_lossy(&file.bytes).into_owned()));
            own_files.extend(own.map(|_| word.clone()));
        }
        let answers = hook.answers.clone().unwrap_or_else(|| shown_answers(&hook.event, &scripts));
        let meta = Meta { audience: hook.audience(), ..meta };
        self.policy.hooks.retain(|item| !replaces(&meta, &item.meta));
        self.policy.hooks.push(HookItem { meta, hook, own_files, answers });
        Ok(())
    }
}

/// The file of the project that a word of a command may name.
pub fn in_project(word: &str) -> Option<RelPath> {
    let rooted =
        word.strip_prefix('$').and_then(|rest| rest.split_once('/')).filter(|(name, _)| name.contains("_PROJECT_DIR"));
    let path = rooted.map_or(word, |(_, path)| path);
    RelPath::root().follow(path).filter(|_| path.contains(['/', '.']) && !path.starts_with(['/', '$', '-']))
}

fn shown_answers(event: &str, scripts: &str) -> Vec<Reply> {
    let shown = SIGNS.iter().filter(|(_, signs)| signs.iter().any(|sign| scripts.contains(sign)));
    shown.map(|(reply, _)| *reply).filter(|reply| event::usual_answers(event).contains(reply)).collect()
}
