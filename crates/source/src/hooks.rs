//! `hooks/NAME/hook.toml`.

use serde_json::json;
use terret_clients::Reply;
use terret_hook::{Command, GUARDS, HOOK_FILE, Hook, event, line_of_key};
use terret_model::{Code, Diagnostic, Hint, Kind, Meta, RelPath, Result, layers};
use terret_tree::{Entry, Tree};

use crate::items::HookItem;
use crate::loader::{LayerRoot, Loader};

/// Text in a script that shows which answers it gives.
const SIGNS: [(Reply, &[&str]); 4] = [
    (Reply::Deny, &["exit 2", "exit(2)", "\"deny\"", "'deny'", "\"block\"", "'block'"]),
    (Reply::Ask, &["\"ask\"", "'ask'"]),
    (Reply::Context, &["additionalContext"]),
    (Reply::Input, &["updatedInput"]),
];

impl Loader<'_> {
    pub(crate) fn hooks(&mut self, root: &LayerRoot<'_>, project: &Tree) -> Vec<HookItem> {
        let (folder, mut hooks) = (root.folder.join(layers::HOOKS_FOLDER), Vec::new());
        let mut entries = self.keep(root.tree.list(&folder)).unwrap_or_default();
        entries.retain(|(name, _)| layers::is_hook_name(name));
        for (name, entry) in entries {
            let meta = root.meta(Kind::Hook, &name, &folder.join(&name).join(HOOK_FILE), 1);
            match self.keep(if entry == Entry::File { Ok(None) } else { root.text(&meta.path) }) {
                Some(Some(text)) if self.is_enabled(&meta) => {
                    let hook = self.hook(root, project, meta, &text);
                    hooks.extend(self.keep(hook));
                }
                Some(None) => {
                    let reason = "a hook is a folder with a hook.toml";
                    self.skip(&folder.join(&name), reason, Hint::command("", "new hook NAME", " makes one"));
                }
                _ => {}
            }
        }
        hooks
    }

    fn hook(&mut self, root: &LayerRoot<'_>, project: &Tree, meta: Meta, text: &str) -> Result<HookItem> {
        let (name, path) = (&meta.id.name, &meta.path);
        let plain = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
        if name == GUARDS || name.starts_with('-') || !name.chars().all(plain) {
            let error = Diagnostic::error(Code::BadHook, format!("a hook cannot be called `{}`", name.escape_debug()));
            return Err(error.at(path, 1).hint("rename its folder, with letters, digits and hyphens").into());
        }
        let hook = Hook::parse(path.as_str(), text)?;
        self.findings.extend(hook.check(path.as_str(), text));
        self.check_clients(hook.clients.iter().flatten(), path, line_of_key(text, "clients"));
        self.check_clients(&hook.except, path, line_of_key(text, "except"));
        for id in hook.native_clients() {
            self.check_clients([id], path, line_of_key(text, &format!("x-{id}")));
        }
        self.check_secrets(&json!(hook.rest), path, text);

        let words = hook.command.as_ref().map(Command::words).unwrap_or_default();
        let (mut own_files, mut scripts) = (Vec::new(), json!(hook.command).to_string().replace("\\\"", "\""));
        for (index, word) in words.iter().enumerate() {
            let own = word.strip_prefix("./").and_then(|name| path.folder().follow(name));
            let own = own.filter(|own| root.tree.kind(own).is_ok_and(|kind| kind.is_some()));
            let file = match &own {
                Some(own) => root.tree.read(own).ok().flatten(),
                None => in_project(word).and_then(|path| project.read(&path).ok()?),
            };
            // Windows runs it all the same, but other checkouts get the mode that git has.
            let is_judged = cfg!(unix) || own.as_ref().is_some_and(|own| root.tree.has_mode(own) == Ok(true));
            if index == 0 && word.starts_with("./") && !file.as_ref().is_some_and(|file| file.executable || !is_judged)
            {
                let (fault, hint) = match file {
                    Some(_) if cfg!(windows) => ("is not executable in git", "run `git add --chmod=+x` on it"),
                    Some(_) => ("is not executable", "run `chmod +x` on it, or start the command with its interpreter"),
                    None => ("does not exist", "put it beside hook.toml"),
                };
                let warning = Diagnostic::warning(Code::HookScript, format!("`{word}` {fault}"));
                self.findings.push(warning.at(path, line_of_key(text, "command")).hint(hint));
            }
            scripts.extend(file.map(|file| String::from_utf8_lossy(&file.bytes).into_owned()));
            own_files.extend(own.map(|_| word.clone()));
        }
        let answers = hook.answers.clone().unwrap_or_else(|| shown_answers(&hook.event, &scripts));
        Ok(HookItem { meta: Meta { audience: hook.audience(), ..meta }, hook, own_files, answers })
    }
}

/// The file of the project that a word of a command may name.
pub fn in_project(word: &str) -> Option<RelPath> {
    let rooted =
        word.strip_prefix('$').and_then(|rest| rest.split_once('/')).filter(|(name, _)| name.contains("_PROJECT_DIR"));
    let path = rooted.map_or(word, |(_, path)| path);
    RelPath::root().follow(path).filter(|_| path.contains(['/', '.']) && !path.starts_with(['/', '$', '-']))
}

pub(crate) fn shown_answers(event: &str, scripts: &str) -> Vec<Reply> {
    let shown = SIGNS.iter().filter(|(_, signs)| signs.iter().any(|sign| scripts.contains(sign)));
    shown.map(|(reply, _)| *reply).filter(|reply| event::usual_answers(event).contains(reply)).collect()
}
