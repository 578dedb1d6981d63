//! Servers and hooks: their programs, variables, transports and credentials. Nothing is started.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use terret_clients::{Hooks, Target};
use terret_hook::{Command, HOOK_FILE, Hook, entry, import, shell};
use terret_model::{Code, Diagnostic, LOCAL_DIR, Piece, RelPath, SOURCE_DIR, Transport, pieces, text};
use terret_source::secrets;

use super::{Examination, Fix};
use crate::survey::Entry;

/// Programs whose first argument is a script.
const INTERPRETERS: [&str; 10] = ["sh", "bash", "zsh", "node", "python", "python3", "bun", "deno", "ruby", "pwsh"];
/// Words of the shell itself. What follows one may be conditional, so it is not judged.
const SHELL_WORDS: [&str; 20] = [
    "if", "for", "while", "case", "cd", "[", "[[", "test", "echo", "printf", "exit", "true", ":", ".", "source", "set",
    "command", "export", "exec", "eval",
];

/// What starts a program, and where that is written.
struct Starter<'a> {
    /// Such as "the server `db`".
    what: String,
    file: &'a RelPath,
    line: usize,
    target: Option<&'a Target>,
}

impl Examination<'_> {
    pub(super) fn check_programs(&mut self) {
        self.check_servers();
        self.check_transports();
        self.check_source_hooks();
        for target in self.targets {
            target.client.hooks.iter().for_each(|hooks| self.check_native_hooks(target, hooks));
        }
    }

    fn check_servers(&mut self) {
        let mut known = BTreeSet::new();
        for server in self.patient.source.iter().flat_map(|(items, _)| &items.servers) {
            known.insert(server.meta.id.name.as_str());
            let what = format!("the server `{}`", server.meta.id.name);
            let starter = Starter { what, file: &server.meta.path, line: server.meta.line, target: None };
            let words: Vec<&str> = [&server.target].into_iter().chain(&server.args).map(String::as_str).collect();
            if server.transport == Transport::Stdio {
                self.check_words(&starter, &words, &RelPath::root());
            }
            let texts = words.into_iter().chain(server.values.iter().map(|(_, value)| value.as_str()));
            for piece in texts.flat_map(pieces) {
                if let Piece::Variable { name, default: None } = piece {
                    self.check_variable(&starter, name);
                }
            }
        }
        for server in &self.survey.servers {
            let (what, file, target) = (format!("the server `{}`", server.name), &server.file.path, server.target);
            if let Some(key) = secrets::find(&server.name, &server.value) {
                let found = Diagnostic::error(Code::Secret, format!("`{}` looks like a credential", key.join(".")));
                self.add(found.at(file, server.line()).hint("revoke it, and refer to a variable instead"), None);
            }
            if server.is_off() || known.contains(server.name.as_str()) {
                continue;
            }
            let starter = Starter { what, file, line: server.line(), target: Some(target) };
            if server.value.get("cwd").is_none() {
                self.check_words(&starter, &server.words(), &RelPath::root());
            }
            server.variables().into_iter().for_each(|name| self.check_variable(&starter, name));
            let needed = server.slot.http.as_ref().and_then(|shape| shape.set.iter().next());
            let is_bare = |key: &str| server.value.get(key).is_none() && server.value.get("url").is_some();
            if let Some((key, value)) = needed.filter(|(key, _)| is_bare(key) && server.transports().is_empty()) {
                let found = Diagnostic::warning(Code::SkippedFile, format!("{} has no `{key}`", starter.what));
                self.add(found.at(file, starter.line).hint(format!("add `\"{key}\": {value}`")), Some(target));
            }
        }
    }

    fn check_variable(&mut self, starter: &Starter<'_>, name: &str) {
        if !(self.patient.machine.is_set)(name) {
            let found = Diagnostic::warning(Code::UnsetVariable, format!("{} needs {name}", starter.what));
            let hint = "set it where the client starts, or give the reference a default";
            self.add(found.at(starter.file, starter.line).hint(hint), starter.target);
        }
    }

    fn check_transports(&mut self) {
        let mut first = BTreeMap::<&str, &Entry<'_>>::new();
        for server in self.survey.servers.iter().filter(|server| !server.transports().is_empty()) {
            let other = *first.entry(&server.name).or_insert(server);
            let (own, others) = (server.transports(), other.transports());
            let is_planned = self.patient.source.is_some_and(|(_, ledger)| {
                ledger.owns_key(&server.file.path, &[&server.slot.key[..], std::slice::from_ref(&server.name)].concat())
            });
            if !is_planned && !own.iter().any(|transport| others.contains(transport)) {
                let (own, others) = (own[0].as_str(), others[0].as_str());
                let message = format!("`{}` is {own} here and {others} in {}", server.name, other.file.path);
                let found = Diagnostic::warning(Code::TransportMismatch, message).at(&server.file.path, server.line());
                self.add(found.hint("make the two the same, or give one another name"), None);
            }
        }
    }

    fn check_source_hooks(&mut self) {
        for layer in [SOURCE_DIR, LOCAL_DIR].map(|layer| RelPath::of(layer).join("hooks")) {
            for (name, _) in self.patient.tree.list(&layer).unwrap_or_default() {
                let (folder, file) = (layer.join(&name), layer.join(&name).join(HOOK_FILE));
                let Some(text) = self.files.text(&file) else { continue };
                let line = terret_hook::line_of_key(&text, "command");
                let starter = Starter { what: format!("the hook `{name}`"), file: &file, line, target: None };
                match Hook::parse(file.as_str(), &text).ok().and_then(|hook| hook.command) {
                    Some(Command::Shell(script)) => self.check_script(&starter, &script, &folder, None),
                    Some(Command::Words(words)) => {
                        self.check_words(&starter, &words.iter().map(String::as_str).collect::<Vec<_>>(), &folder);
                    }
                    None => {}
                }
            }
        }
    }

    fn check_native_hooks(&mut self, target: &Target, hooks: &Hooks) {
        for file in self.files.hook_files(target) {
            if entry::calls_runner(&file.text) && !(self.patient.machine.has_program)("terret") {
                let is_here = self.patient.machine.clients.iter().any(|it| it.id == target.client.id && it.installed);
                let severity = if is_here { Diagnostic::warning } else { Diagnostic::note };
                let found = severity(Code::MissingProgram, "hooks need `terret`, which is not on PATH");
                self.add(found.hint("install it, or put it on PATH"), Some(target));
            }
            if let Some(key) = file.value.get("env").and_then(|variables| secrets::find("env", variables)) {
                let line = terret_edit::line_of(file.format, &file.text, &[&key[0], &key[key.len() - 1]]).unwrap_or(1);
                let found = Diagnostic::error(Code::Secret, format!("`{}` looks like a credential", key.join(".")));
                let is_personal = target.client.files.values().any(|known| known.local && known.path == file.path);
                if !is_personal {
                    self.add(found.at(&file.path, line).hint("revoke it, and refer to a variable instead"), None);
                }
            }
            for found in import::entries(hooks, &target.client.id, &file.value) {
                let grouped = found.element.get("hooks").and_then(Value::as_array);
                let handlers = grouped.map_or(std::slice::from_ref(&found.element), Vec::as_slice);
                let scripts = handlers.iter().filter(|handler| handler.get("cwd").is_none());
                for script in scripts.filter_map(|handler| handler.get("command").or(handler.get("bash"))?.as_str()) {
                    let at = file.text.find(&Value::from(script).to_string()).unwrap_or(0);
                    let line = text::line_at(&file.text, at);
                    let starter = Starter { what: "a hook".into(), file: &file.path, line, target: Some(target) };
                    self.check_script(&starter, script, &RelPath::root(), hooks.root_variable.as_deref());
                }
            }
        }
    }

    fn check_script(&mut self, starter: &Starter<'_>, script: &str, dot: &RelPath, root_variable: Option<&str>) {
        let roots = root_variable.into_iter().chain(["TERRET_PROJECT_DIR", "CLAUDE_PROJECT_DIR"]);
        let roots: Vec<String> = roots.flat_map(|name| [format!("${name}/"), format!("${{{name}}}/")]).collect();
        let Some(first) = shell::split(script).into_iter().next() else { return };
        let from_root = |word: &str| roots.iter().find_map(|root| Some(format!("././{}", word.strip_prefix(root)?)));
        let words: Vec<String> =
            first.words.into_iter().map(|word| from_root(&word.text).unwrap_or(word.text)).collect();
        let words: Vec<&str> = words.iter().map(String::as_str).skip_while(|word| word.contains('=')).collect();
        if words.first().is_some_and(|word| !SHELL_WORDS.contains(word)) {
            self.check_words(starter, &words, dot);
        }
    }

    /// `dot` is what a leading `./` stands for; `././` is always the root.
    fn check_words(&mut self, starter: &Starter<'_>, words: &[&str], dot: &RelPath) {
        let is_literal = |word: &&str| !word.contains(['$', '{', '*', '~', '`', '(']);
        let Some(program) = words.first().copied().filter(is_literal) else { return };
        let in_project = |word: &str| {
            let from = if word.starts_with("./") && !word.starts_with("././") { dot.clone() } else { RelPath::root() };
            from.follow(word)
        };
        let is_script = |word: &&str| INTERPRETERS.contains(&program) && !word.starts_with('-') && word.contains('.');
        let script = words.get(1).copied().filter(is_literal).filter(is_script).and_then(in_project);
        let own = in_project(program).filter(|_| program.contains('/'));
        let (files, machine) = (self.files, self.patient.machine);
        let mut report = |fault: String, hint: &str, fix: Option<Fix>| {
            let found = Diagnostic::warning(Code::MissingProgram, format!("{} runs {fault}", starter.what));
            self.add(found.at(starter.file, starter.line).hint(hint), starter.target).fix = fix;
        };
        if own.is_none() && !(machine.has_program)(program) {
            report(format!("`{program}`, which is not on PATH"), "install it, or put it on PATH", None);
        }
        for path in own.iter().chain(&script).filter(|path| !files.tree.absolute(path).exists()) {
            report(format!("{path}, which does not exist"), "restore or build the file, or correct the path", None);
        }
        let is_inert =
            |path: &RelPath| cfg!(unix) && files.tree.read(path).is_ok_and(|it| it.is_some_and(|it| !it.executable));
        if let Some(path) = own.filter(is_inert) {
            let fix = Fix::MakeExecutable(path.clone());
            report(format!("{path}, which is not executable"), "run `chmod +x` on it", Some(fix));
        }
    }
}
