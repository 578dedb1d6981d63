//! Servers and hooks: their programs, variables, transports and credentials. Nothing is started.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use terret_clients::Surface;
use terret_hook::{Command, HOOK_FILE, Hook, entry, import, shell};
use terret_load::SettingsFile;
use terret_load::servers::FoundServer;
use terret_model::{LOCAL_DIR, RelPath, SOURCE_DIR, Severity, Transport, credentials, text};

use super::examination::Examination;
use super::finding::{Check, Finding};
use super::fix::Fix;
use super::input::Machine;

/// Programs whose first argument is a script.
const INTERPRETERS: [&str; 10] = ["sh", "bash", "zsh", "node", "python", "python3", "bun", "deno", "ruby", "pwsh"];
/// Programs that download a package and run it.
const FETCHERS: [&str; 5] = ["npx", "bunx", "pnpx", "dlx", "uvx"];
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
    /// Asked only for a finding, since it takes a search of the file.
    line: &'a dyn Fn() -> usize,
    surface: Option<&'a Surface>,
    /// On Windows it finds the shells of Git, which are not on `PATH`.
    finds_shells: bool,
}

impl Examination<'_> {
    pub(super) fn check_programs(&self) {
        self.check_servers();
        self.check_transports();
        self.check_source_hooks();
        for surface in self.surfaces().filter(|it| it.client.hooks.as_ref().is_some_and(|hooks| hooks.runs_on(&it.id)))
        {
            for file in terret_load::hooks::files(self.reader, &surface.client) {
                self.check_native_hooks(surface, &file);
            }
        }
    }

    fn check_servers(&self) {
        let mut known = BTreeSet::new();
        for server in self.input.source.iter().flat_map(|(items, _)| &items.servers) {
            known.insert(server.meta.id.name.as_str());
            let line = || server.meta.line;
            let starter = Starter::server(&server.meta.id.name, &server.meta.path, &line, None);
            let words: Vec<&str> = [&server.target].into_iter().chain(&server.args).map(String::as_str).collect();
            if server.transport == Transport::Stdio {
                self.check_words(&starter, &words, &RelPath::root());
                self.check_pin(&starter, &words);
            }
            terret_dialects::variables::required(server).iter().for_each(|name| self.check_variable(&starter, name));
        }
        for (surface, server) in self.servers() {
            if let Some(key) = credentials::find(&server.name, &server.entry) {
                let message = format!("`{}` looks like a credential", key.join("."));
                self.secret(message, &server.path, self.server_line(surface, server));
            }
            if !server.is_off && !known.contains(server.name.as_str()) {
                self.check_native_server(surface, server);
            }
        }
    }

    fn check_native_server(&self, surface: &Surface, server: &FoundServer) {
        let (entry, line) = (&server.entry, || self.server_line(surface, server));
        let starter = Starter::server(&server.name, &server.path, &line, Some(surface));
        let words: Vec<&str> = server.words.iter().map(String::as_str).collect();
        if entry.get("cwd").is_none() {
            self.check_words(&starter, &words, &RelPath::root());
        }
        self.check_pin(&starter, &words);
        server.variables.iter().for_each(|name| self.check_variable(&starter, name));
        if let Some((key, value)) = server.slot(surface).http.as_ref().and_then(|shape| shape.set.iter().next())
            && entry.get(key).is_none()
            && entry.get("url").is_some()
            && server.transports.is_empty()
        {
            let found = starter.warning(Check::SkippedFile, &format!("has no `{key}`"));
            self.add(found.hint(format!("add `\"{key}\": {value}`")));
        }
    }

    /// A package with no version may be the project's own dependency, so only `@latest` is certain.
    fn check_pin(&self, starter: &Starter<'_>, words: &[&str]) {
        let fetches = words.iter().any(|word| FETCHERS.contains(word));
        if let Some(package) = words.iter().find_map(|word| word.strip_suffix("@latest")).filter(|_| fetches) {
            let found = starter.warning(Check::Unpinned, &format!("runs {package}@latest")).about(package);
            self.add(found.hint("name a version, so that everyone runs code that someone has chosen"));
        }
    }

    fn server_line(&self, surface: &Surface, server: &FoundServer) -> usize {
        let slot = server.slot(surface);
        let key: Vec<&str> = slot.key.iter().chain([&server.name]).map(String::as_str).collect();
        self.reader.settings(&surface.client, &slot.file).map_or(1, |file| self.line_of(&file, &key))
    }

    fn check_variable(&self, starter: &Starter<'_>, name: &str) {
        if !(self.input.machine.is_set)(name) {
            let found = starter.warning(Check::UnsetVariable, &format!("needs {name}"));
            self.add(found.hint("set it where the client starts, or give the reference a default"));
        }
    }

    fn check_transports(&self) {
        let mut first = BTreeMap::new();
        for (surface, server) in self.servers().filter(|(_, server)| !server.transports.is_empty()) {
            let other = *first.entry(&server.name).or_insert(server);
            let key = [&server.slot(surface).key[..], std::slice::from_ref(&server.name)].concat();
            let is_planned = self.input.source.is_some_and(|(_, ledger)| ledger.owns_key(&server.path, &key));
            if !is_planned && !server.transports.iter().any(|transport| other.transports.contains(transport)) {
                let (own, others) = (server.transports[0].as_str(), other.transports[0].as_str());
                let message =
                    format!("`{}` is {own} here and {others} in {}", server.name, self.input.tree.shown(&other.path));
                let found =
                    Check::TransportMismatch.warning(message).at(&server.path, self.server_line(surface, server));
                self.add(found.hint("make the two the same, or give one another name"));
            }
        }
    }

    fn check_source_hooks(&self) {
        for layer in [SOURCE_DIR, LOCAL_DIR].map(|layer| RelPath::of(layer).join("hooks")) {
            for (name, _) in self.input.tree.list(&layer).unwrap_or_default() {
                let (folder, file) = (layer.join(&name), layer.join(&name).join(HOOK_FILE));
                let Some(text) = self.reader.text(&file) else { continue };
                let line = &|| terret_hook::line_of_key(&text, "command");
                let starter = Starter::hook(format!("the hook `{name}`"), &file, line, None);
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

    fn check_native_hooks(&self, surface: &Surface, file: &SettingsFile) {
        let (client, machine) = (&surface.client, self.input.machine);
        let Some(hooks) = &client.hooks else { return };
        if entry::calls_runner(&file.text) && !(machine.has_program)("terret") {
            let is_here = machine.clients.iter().any(|it| it.id == client.id && it.installed);
            let severity = if is_here { Severity::Warning } else { Severity::Note };
            let found = Check::MissingProgram.finding(severity, "hooks need `terret`, which is not on PATH");
            self.add(found.hint("install it, or put it on PATH").hurts(surface));
        }
        let is_personal = client.files.values().any(|known| known.local && known.path == file.path);
        if let Some(key) = file.value.get("env").and_then(|variables| credentials::find("env", variables))
            && !is_personal
        {
            let line = self.line_of(file, &[&key[0], &key[key.len() - 1]]);
            self.secret(format!("`{}` looks like a credential", key.join(".")), &file.path, line);
        }
        let mut template = hooks.handler.as_object().into_iter().flatten();
        let windows_key = template.find(|(_, value)| machine.is_windows && *value == "{windows_command}");
        let runs_here = |handler: &&Value| windows_key.is_none_or(|(key, _)| handler.get(key).is_none());
        for found in import::entries(hooks, &client.id, &file.value) {
            let grouped = found.element.get("hooks").and_then(Value::as_array);
            let handlers = grouped.map_or(std::slice::from_ref(&found.element), Vec::as_slice);
            let scripts = handlers.iter().filter(runs_here).filter(|handler| handler.get("cwd").is_none());
            for script in scripts.filter_map(|handler| handler.get("command").or(handler.get("bash"))?.as_str()) {
                let line = &|| text::line_at(&file.text, file.text.find(&Value::from(script).to_string()).unwrap_or(0));
                let starter = Starter::hook("a hook".into(), &file.path, line, Some(surface));
                self.check_script(&starter, script, &RelPath::root(), hooks.root_variable.as_deref());
            }
        }
    }

    fn check_script(&self, starter: &Starter<'_>, script: &str, dot: &RelPath, root_variable: Option<&str>) {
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
    fn check_words(&self, starter: &Starter<'_>, words: &[&str], dot: &RelPath) {
        let Some(program) = words.first().copied().filter(|word| is_literal(word)) else { return };
        let is_interpreter = INTERPRETERS.contains(&program);
        let script = words
            .get(1)
            .filter(|word| is_interpreter && is_literal(word) && !word.starts_with('-') && word.contains('.'));
        let script = script.and_then(|word| in_project(word, dot));
        let own = in_project(program, dot).filter(|_| program.contains('/'));
        let Machine { has_program, is_windows, .. } = *self.input.machine;
        let is_gits = is_windows && starter.finds_shells && matches!(program, "sh" | "bash") && has_program("git");
        if own.is_none() && !is_gits && !has_program(program) {
            self.add(starter.runs(&format!("`{program}`, which is not on PATH")).hint("install it, or put it on PATH"));
        }
        let tree = self.input.tree;
        for path in own.iter().chain(&script).filter(|path| !tree.absolute(path).exists()) {
            let found = starter.runs(&format!("{path}, which does not exist"));
            self.add(found.hint("restore or build the file, or correct the path"));
        }
        if let Some(path) = own
            && cfg!(unix)
            && matches!(tree.read(&path), Ok(Some(file)) if !file.executable)
        {
            let found = starter.runs(&format!("{path}, which is not executable")).hint("run `chmod +x` on it");
            self.add(found.fixed_by(Some(Fix::MakeExecutable(path))));
        }
    }
}

impl<'a> Starter<'a> {
    fn server(name: &str, file: &'a RelPath, line: &'a dyn Fn() -> usize, surface: Option<&'a Surface>) -> Self {
        Self { what: format!("the server `{name}`"), file, line, surface, finds_shells: false }
    }

    /// Without a surface it is a hook of the source, which the runner starts.
    fn hook(what: String, file: &'a RelPath, line: &'a dyn Fn() -> usize, surface: Option<&'a Surface>) -> Self {
        let finds_shells = surface.is_none_or(|it| it.client.is_portable());
        Self { what, file, line, surface, finds_shells }
    }

    /// A warning that goes on from what the starter is.
    fn warning(&self, check: Check, rest: &str) -> Finding {
        check.warning(format!("{} {rest}", self.what)).at(self.file, (self.line)()).hurts(self.surface)
    }

    fn runs(&self, fault: &str) -> Finding {
        self.warning(Check::MissingProgram, &format!("runs {fault}"))
    }
}

fn is_literal(word: &str) -> bool {
    !word.contains(['$', '{', '*', '~', '`', '('])
}

fn in_project(word: &str, dot: &RelPath) -> Option<RelPath> {
    if word.starts_with("./") && !word.starts_with("././") { dot.follow(word) } else { RelPath::root().follow(word) }
}
