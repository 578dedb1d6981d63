//! Runs an installed client on scratch folders, with a cleared environment, against the stand-in model.

mod host;
pub mod isolation;
pub mod job;
pub mod recorder;
mod scenario;

use std::collections::BTreeMap;
use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fmt, fs, io};

use serde_json::{Map, Value, json};
use terret_clients::{Launch, Surface, ToolCall};
use terret_hook::event;
use terret_hook::shell::quote;
use terret_model::{Format, RelPath, text};

use crate::marker::{Marker, Tally};
use crate::model::Script;
pub use host::Host;
pub use isolation::HELPER;
use isolation::Isolation;
use job::{Job, Transcript, URL};
use scenario::below;
pub use scenario::{Files, Recording, Scenario, Start, Step};

/// The hook events that every run sets off once.
pub const ONCE_A_RUN: [&str; 4] = [event::SESSION_START, event::PROMPT, event::STOP, "SessionEnd"];
const PROMPT: &str = "hello";
/// Enough of a repository for git, and for clients that look for its root.
const GIT: [(&str, &str); 3] =
    [(".git/HEAD", "ref: refs/heads/main\n"), (".git/objects/info/packs", ""), (".git/refs/heads/.keep", "")];

/// Why a surface could not be run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unavailable(pub String);

impl From<io::Error> for Unavailable {
    fn from(error: io::Error) -> Self {
        Self(format!("the scratch run failed: {error}"))
    }
}

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// One installed surface and a scratch folder, which is removed on drop.
pub struct Sandbox<'a> {
    pub version: String,
    host: &'a Host,
    launch: &'a Launch,
    program: PathBuf,
    root: PathBuf,
    _folder: tempfile::TempDir,
}

impl<'a> Sandbox<'a> {
    /// Finds the program that is this surface, and its version.
    pub fn open(host: &'a Host, target: &'a Surface) -> Result<Self, Unavailable> {
        let launch = target.launch().ok_or_else(|| Unavailable("it cannot run offline".into()))?;
        let mut reason = format!("`{}` is not on PATH", launch.program);
        for program in host.find(&launch.program) {
            if let Some(other) = launch.needs.iter().find(|other| host.find(other).is_empty()) {
                return Err(Unavailable(format!("it needs `{other}` on PATH too")));
            }
            if launch.driver.is_some() && host.isolation() != Isolation::Namespaces {
                return Err(Unavailable("an editor is run only in network and process namespaces".into()));
            }
            let folder = tempfile::Builder::new().prefix("terret-").tempdir_in(&host.temp)?;
            let root = if cfg!(windows) { folder.path().to_owned() } else { folder.path().canonicalize()? };
            let mut sandbox = Self { version: String::new(), host, launch, program, root, _folder: folder };
            sandbox.make_lasting_folders()?;
            let answer = sandbox.start(sandbox.program.clone(), vec!["--version".into()], &Scenario::default())?;
            // A warning before it may hold another version.
            let named = answer
                .output
                .lines()
                .filter(|line| line.to_lowercase().starts_with(&launch.program))
                .find_map(version_in);
            let Some(version) = named.or_else(|| version_in(&answer.output)).filter(|_| answer.exit == Some(0)) else {
                reason = format!(
                    "`{} --version` gave no version in a cleared environment; {}",
                    launch.program,
                    answer.ending()
                );
                continue;
            };
            match &launch.versions {
                Some(versions) if !is_among(version, versions) => {
                    reason = format!("`{}` on PATH is {version}, not {versions}", launch.program);
                }
                _ => {
                    sandbox.version = version.to_owned();
                    return Ok(sandbox);
                }
            }
        }
        Err(Unavailable(reason))
    }

    /// Runs the client once, on fresh folders.
    pub fn run(&self, scenario: &Scenario) -> Result<Recording, Unavailable> {
        let prompt = match (&scenario.command, &self.launch.command) {
            (Some(name), Some(words)) => words.iter().map(|word| word.replace("{name}", name)).collect(),
            _ => vec![PROMPT.to_owned()],
        };
        let words = |word: &String| if word == "{prompt}" { prompt.clone() } else { vec![self.fill(word)] };
        let mut args: Vec<String> = self.launch.args.iter().flat_map(words).collect();
        if !scenario.start.folder.is_root() {
            args.extend(self.launch.subfolder_args.iter().map(|word| self.fill(word)));
        }
        for server in scenario.called_servers() {
            args.extend(self.launch.server_args.iter().map(|word| word.replace("{server}", server)));
        }
        let mut program = self.program.clone();
        if let Some(driver) = &self.launch.driver {
            let words = [below(&self.home(), driver), std::mem::replace(&mut program, "sh".into())];
            args.splice(..0, words.map(|word| word.to_string_lossy().into_owned()));
        }
        let transcript = self.start(program, args, scenario)?;
        let names: Vec<_> = fs::read_dir(self.folder(scenario))?
            .flatten()
            .filter(|entry| entry.path().is_dir())
            .map(|entry| entry.file_name())
            .collect();
        let folders = names.iter().filter_map(|name| Some(Marker::find(name.to_str()?).next()?.1));
        let written = scenario.steps.iter().filter_map(Step::written).filter_map(|(path, marker)| {
            fs::read_to_string(below(&self.project(), path)).ok()?.contains(&marker.to_string()).then_some(marker)
        });
        Ok(Recording {
            tallies: transcript.requests.iter().map(|request| Tally::of(request)).collect(),
            transcript,
            firings: recorder::firings(&fs::read_to_string(self.root.join(recorder::LOG))?),
            traces: folders.chain(written).collect(),
            steps: self.script(scenario).calls.len(),
        })
    }

    /// Checks that the client works here at all, so that a failure on other files can be laid to those files. Gives
    /// the size of its first request in an empty project.
    pub fn run_empty(&self) -> Result<usize, Unavailable> {
        let recording = self.run(&Scenario { steps: vec![Step::Shell("echo".into())], ..Scenario::default() })?;
        let reason = || {
            Unavailable(format!("it does not run offline, even in an empty project; {}", recording.transcript.ending()))
        };
        recording.is_complete().then_some(recording.first_request().len()).ok_or_else(reason)
    }

    fn project(&self) -> PathBuf {
        self.root.join("project")
    }

    /// Where the client is started.
    fn folder(&self, scenario: &Scenario) -> PathBuf {
        below(&self.project(), &scenario.start.folder)
    }

    fn home(&self) -> PathBuf {
        self.root.join("home")
    }

    fn fill(&self, text: &str) -> String {
        // The text may be JSON, in which a backslash would not stand for itself.
        let shown = |folder: PathBuf| folder.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        text.replace("{home}", &shown(self.home()))
            .replace("{project}", &shown(self.project()))
            .replace("{url}", URL)
            .replace("{prompt}", PROMPT)
    }

    fn script(&self, scenario: &Scenario) -> Script {
        let absolute = |path: &RelPath| below(&self.project(), path).to_string_lossy().into_owned();
        let Some(shell) = &self.launch.shell else { return Script { without_tools: true, ..Script::default() } };
        let shell = |command: &str| shell.with("{command}", command);
        let relative = |path: &RelPath| quote(&format!("./{}", path.relative_to(&scenario.start.folder)));
        let call = |step: &Step| -> ToolCall {
            match (step, &self.launch.read) {
                (Step::Shell(command), _) => shell(command),
                (Step::Read(path), Some(read)) => read.with("{path}", &absolute(path)),
                (Step::Write(path, marker), _) => match &self.launch.write {
                    Some(write) => write.with("{text}", &marker.to_string()).with("{path}", &absolute(path)),
                    None => shell("echo"),
                },
                (Step::Read(path), None) => shell(&format!("cat {}", relative(path))),
                (Step::Append(path, marker), _) => shell(&format!("echo {marker} >> {}", relative(path))),
                (Step::Mcp { server, tool }, _) => match &self.launch.mcp {
                    Some(call) => call.with("{server}", server).with("{tool}", tool),
                    None => shell("echo"),
                },
            }
        };
        Script {
            calls: scenario.steps.iter().map(call).collect(),
            awaited: scenario.tools.iter().map(Marker::to_string).collect(),
            awaits_first: !scenario.called_servers().is_empty(),
            idle: Some(self.launch.list_tools.clone().unwrap_or_else(|| shell("echo {turn}"))),
            without_tools: false,
            side_tools: self.launch.side_tools.clone(),
        }
    }

    /// Makes the folders that last from run to run. A client may unpack itself into the cache.
    fn make_lasting_folders(&self) -> io::Result<()> {
        ["bin", "recorder", "cache", "tmp"].into_iter().try_for_each(|name| fs::create_dir(self.root.join(name)))?;
        for (folder, name) in [("bin", "terret"), ("recorder", recorder::PROGRAM)] {
            provide(&self.host.terret, &self.root.join(folder).join(format!("{name}{EXE_SUFFIX}")))?;
        }
        Ok(())
    }

    /// The folders of the client's `PATH`. Without terret, one that holds it gives way to a likeness that does not.
    fn path(&self, start: &Start) -> io::Result<Vec<PathBuf>> {
        let mut folders = vec![self.root.join("recorder")];
        if !start.without_terret {
            folders.push(self.root.join("bin"));
            return Ok([folders, self.host.path.clone()].concat());
        }
        let is_terret = |file: &PathBuf| file.file_stem().is_some_and(|stem| stem == "terret");
        for (at, folder) in self.host.path.iter().enumerate() {
            let files: Vec<PathBuf> =
                fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()).collect();
            if !files.iter().any(is_terret) {
                folders.push(folder.clone());
                continue;
            }
            let likeness = self.root.join(format!("path-{at}"));
            if !likeness.exists() {
                fs::create_dir(&likeness)?;
                for file in files.iter().filter(|file| file.is_file() && !is_terret(file)) {
                    provide(file, &likeness.join(file.file_name().unwrap_or_default()))?;
                }
            }
            folders.push(likeness);
        }
        Ok(folders)
    }

    /// Where there is no git, a guard takes every file that exists for a committed one.
    fn commit(&self, files: &[RelPath]) -> io::Result<()> {
        let Some(git) = self.host.find("git").into_iter().next().filter(|_| !files.is_empty()) else { return Ok(()) };
        let add = ["add", "--force", "--"].into_iter().chain(files.iter().map(RelPath::as_str)).collect();
        let commit = vec!["-c", "user.name=terret", "-c", "user.email=terret@example.invalid", "commit", "-m", "Start"];
        for args in [add, commit] {
            let mut command = Command::new(&git);
            command.args(args).env_clear().envs(&self.host.system).env("GIT_CONFIG_NOSYSTEM", "1");
            let ended = terret_tree::logged(command.current_dir(self.project())).output()?;
            if !ended.status.success() {
                return Err(io::Error::other(String::from_utf8_lossy(&ended.stderr).trim().to_owned()));
            }
        }
        Ok(())
    }

    /// Writes the scenario's folders, and gives the files that wait for the stand-in's address.
    fn set(&self, scenario: &Scenario) -> io::Result<Vec<PathBuf>> {
        let (mut project, mut home) = (scenario.project.clone(), scenario.home.clone());
        GIT.into_iter().for_each(|(path, text)| project.add(RelPath::of(path), text));
        home.texts.values_mut().for_each(|text| *text = text.replace("{home}", &self.home().to_string_lossy()));
        // A login shell may reset PATH, and with it lose the recorders.
        home.add(RelPath::of(".profile"), "export PATH=\"$TERRET_STAGE_PATH\"\n");
        let folder = self.folder(scenario);
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        let hash = text::sha256(folder.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/").as_bytes());
        for (path, text) in &self.launch.files {
            let path =
                &RelPath::of(&path.as_str().replace("{folder_name}", &name).replace("{folder_hash}", &hash[..12]));
            let text = self.fill(text);
            home.add(path.clone(), home.texts.get(path).and_then(|first| joined(path, first, &text)).unwrap_or(text));
        }
        if let Some(path) = &self.launch.agent_approvals {
            let hash = |(name, file): &(String, RelPath)| {
                Some((name.clone(), json!(text::sha256(project.texts.get(file)?.as_bytes()))))
            };
            let approvals: Map<String, Value> = scenario.agents.iter().filter_map(hash).collect();
            home.add(path.clone(), json!({self.project().to_string_lossy(): approvals}).to_string());
        }
        fs::write(self.root.join(recorder::LOG), "")?;
        let mut addressed = Vec::new();
        for (files, root) in [(project, self.project()), (home, self.home())] {
            if root.exists() {
                fs::remove_dir_all(&root)?;
            }
            files.write(&root)?;
            addressed
                .extend(files.texts.iter().filter(|(_, text)| text.contains(URL)).map(|(path, _)| below(&root, path)));
        }
        fs::create_dir_all(self.folder(scenario))?;
        self.commit(&scenario.committed)?;
        Ok(addressed)
    }

    fn environment(&self, scenario: &Scenario) -> io::Result<BTreeMap<String, String>> {
        let shown = |path: &Path| path.to_string_lossy().into_owned();
        let folders = self.path(&scenario.start)?;
        let path = std::env::join_paths(folders).map_err(io::Error::other)?.to_string_lossy().into_owned();
        let shell = self.host.find("bash").first().map(|bash| shown(bash));
        let proxied = self.host.isolation() == Isolation::Proxy;
        let groups: [(&[&str], Option<String>); 10] = [
            (&["HOME", "USERPROFILE"], Some(shown(&self.home()))),
            (&["APPDATA", "LOCALAPPDATA"], cfg!(windows).then(|| shown(&self.home().join("AppData")))),
            (&["TMPDIR", "TEMP", "TMP"], Some(shown(&self.root.join("tmp")))),
            (&["XDG_CACHE_HOME"], Some(shown(&self.root.join("cache")))),
            (&["PATH", "TERRET_STAGE_PATH"], Some(path)),
            (&["PWD"], Some(shown(&self.folder(scenario)))),
            (&["SHELL"], shell),
            (&["TERM"], Some("dumb".into())),
            (&["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy"], proxied.then(|| URL.into())),
            (&["NO_PROXY", "no_proxy"], proxied.then(|| "127.0.0.1".into())),
        ];
        let mut env = self.host.system.clone();
        env.insert("LANG".into(), "C.UTF-8".into());
        for (names, value) in groups {
            env.extend(names.iter().filter_map(|name| Some(((*name).to_owned(), value.clone()?))));
        }
        env.extend(self.launch.env.iter().map(|(name, value)| (name.clone(), self.fill(value))));
        Ok(env)
    }

    fn start(&self, program: PathBuf, args: Vec<String>, scenario: &Scenario) -> io::Result<Transcript> {
        let job = Job {
            isolation: self.host.isolation(),
            sandbox: self.root.clone(),
            program,
            args,
            env: self.environment(scenario)?.into_iter().chain(scenario.env.clone()).collect(),
            folder: self.folder(scenario),
            addressed: self.set(scenario)?,
            script: self.script(scenario),
            to_the_end: scenario.to_the_end,
            first_question: scenario.first_question,
            timeout: self.host.timeout,
        };
        let file = self.root.join("job.json");
        fs::write(&file, serde_json::to_vec(&job)?)?;
        let mut command = self.host.wrapper().command(&self.host.terret);
        command.args([HELPER, "run"]).arg(&file).env_clear().envs(&self.host.system).current_dir(&self.host.temp);
        let mut helper = isolation::detach(
            terret_tree::logged(&mut command).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()),
        )
        .spawn()?;
        let _lifeline = helper.stdin.take();
        let ended = helper.wait_with_output()?;
        if !ended.status.success() {
            return Err(io::Error::other(String::from_utf8_lossy(&ended.stderr).trim().to_owned()));
        }
        Ok(serde_json::from_slice(&fs::read(file)?)?)
    }
}

/// Makes a program available under another path.
fn provide(program: &Path, at: &Path) -> io::Result<()> {
    if cfg!(unix) { scenario::link(program, program, at) } else { fs::copy(program, at).map(drop) }
}

/// Two documents as one: in TOML, or else in JSON, which is also YAML.
fn joined(path: &RelPath, first: &str, second: &str) -> Option<String> {
    let parse = |format, text| terret_edit::parse(path, format, text).ok();
    let format = if path.name().ends_with(".toml") { Format::Toml } else { Format::Json };
    let mut whole = parse(format, first).or_else(|| parse(Format::Yaml, first))?;
    merge(&mut whole, parse(format, second)?);
    Some(terret_edit::render(format, &whole))
}

/// Adds the keys and elements of `more` to `into`.
pub fn merge(into: &mut Value, more: Value) {
    match (into, more) {
        (Value::Object(into), Value::Object(more)) => {
            more.into_iter().for_each(|(key, value)| merge(into.entry(key).or_insert(Value::Null), value));
        }
        (Value::Array(into), Value::Array(mut more)) => {
            more.retain(|element| !into.contains(element));
            into.extend(more);
        }
        (into, more) => *into = more,
    }
}

fn is_among(version: &str, requirement: &str) -> bool {
    let both = semver::VersionReq::parse(requirement).ok().zip(semver::Version::parse(version).ok());
    both.is_some_and(|(requirement, version)| requirement.matches(&version))
}

/// The first `N.N.N` that stands as a word, with or without a `v`.
fn version_in(output: &str) -> Option<&str> {
    let words = output.split(|letter: char| letter.is_whitespace() || "(),-+".contains(letter));
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    words
        .map(|word| word.trim_start_matches('v').trim_end_matches('.'))
        .find(|word| word.split('.').count() == 3 && word.split('.').all(is_number))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_is_found_among_other_words() {
        assert_eq!(version_in("WARNING: /tmp/a.b.c\ntool-cli 0.177.3\n"), Some("0.177.3"));
        assert_eq!(version_in("Some CLI 1.0.102.\nRun update"), Some("1.0.102"));
        assert_eq!(version_in("tool v2.2.5-beta (build 7)"), Some("2.2.5"));
        assert_eq!(version_in("usage: tool 1.2"), None);
    }
}
