//! The one timer of a user, for systemd or launchd.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use terret_model::{Code, Diagnostic, Hint, Result};

use crate::file;

const NAME: &str = "terret-auto";
const MARK: &str = "Written by `terret auto on timer`";
const EVERY: &str = "Run terret every ";
const ARGUMENTS: [&str; 3] = ["auto", "run", "timer"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Scheduler {
    Systemd,
    Launchd,
}

pub struct Timer {
    scheduler: Scheduler,
    folder: PathBuf,
}

impl Timer {
    /// This system's. `config_home` is `$XDG_CONFIG_HOME`.
    pub fn here(home: &Path, config_home: &Path) -> Result<Self> {
        match std::env::consts::OS {
            "linux" => Ok(Self { scheduler: Scheduler::Systemd, folder: config_home.join("systemd/user") }),
            "macos" => Ok(Self { scheduler: Scheduler::Launchd, folder: home.join("Library/LaunchAgents") }),
            _ => {
                let problem = Diagnostic::error(Code::AutoTimer, "terret sets timers with systemd and launchd only");
                Err(problem.hint(Hint::command("use the `session` or `git` trigger, or ", "sync --watch", "")).into())
            }
        }
    }

    /// Its files; the last is the one that is started.
    pub fn paths(&self) -> Vec<PathBuf> {
        let extensions: &[&str] = match self.scheduler {
            Scheduler::Systemd => &["service", "timer"],
            Scheduler::Launchd => &["plist"],
        };
        extensions.iter().map(|extension| self.folder.join(NAME).with_extension(extension)).collect()
    }

    /// The file that is started, if all are there.
    pub fn installed(&self) -> Option<PathBuf> {
        self.paths().pop().filter(|_| self.paths().iter().all(|path| path.is_file()))
    }

    /// The interval of the installed timer.
    pub fn minutes(&self) -> Option<u32> {
        let text = file::read(&self.installed()?).ok()??;
        text.split_once(EVERY)?.1.split(' ').next()?.parse().ok()
    }

    /// Writes and starts the timer, or leaves everything as it was. The runs get `variables` as their environment.
    pub fn install(&self, program: &Path, variables: &[(String, String)], minutes: u32) -> Result<()> {
        let before = self.own_files()?;
        let texts = self.texts(&program.to_string_lossy(), variables, minutes);
        let mut files = self.paths().into_iter().zip(texts);
        let started = files.try_for_each(|(path, text)| file::write(&path, &text, 0o644)).and_then(|()| self.start());
        started.or_else(|failure| {
            for (path, text) in before {
                text.map_or_else(|| file::remove(&path), |text| file::write(&path, &text, 0o644))?;
            }
            Err(failure)
        })
    }

    pub fn uninstall(&self) -> Result<()> {
        let files = self.own_files()?;
        if files.iter().any(|(_, text)| text.is_some()) {
            // A timer that cannot be stopped now finds nothing switched on, and is gone after the next login.
            let _ = self.stop();
        }
        files.iter().try_for_each(|(path, _)| file::remove(path))
    }

    fn own_files(&self) -> Result<Vec<(PathBuf, Option<String>)>> {
        let own = |path: PathBuf| match file::read(&path)? {
            Some(text) if !text.contains(MARK) => {
                let problem = Diagnostic::error(Code::AutoTimer, "terret did not write this file").file(path.display());
                Err(problem.hint("move it away, and run the command again").into())
            }
            text => Ok((path, text)),
        };
        self.paths().into_iter().map(own).collect()
    }

    fn start(&self) -> Result<()> {
        let unit = format!("{NAME}.timer");
        match self.scheduler {
            Scheduler::Systemd => {
                let steps: [&[&str]; 3] = [&["daemon-reload"], &["enable", &unit], &["restart", &unit]];
                steps.iter().try_for_each(|step| run(Command::new("systemctl").arg("--user").args(*step)))
            }
            Scheduler::Launchd => {
                // It fails where none was loaded before.
                let _ = self.stop();
                run(Command::new("launchctl").args(["load", "-w"]).args(self.paths()))
            }
        }
    }

    fn stop(&self) -> Result<()> {
        match self.scheduler {
            Scheduler::Systemd => {
                run(Command::new("systemctl").args(["--user", "disable", "--now", &format!("{NAME}.timer")]))
            }
            Scheduler::Launchd => run(Command::new("launchctl").arg("unload").args(self.paths())),
        }
    }

    fn texts(&self, program: &str, variables: &[(String, String)], minutes: u32) -> Vec<String> {
        match self.scheduler {
            Scheduler::Systemd => vec![service(program, variables), schedule(minutes)],
            Scheduler::Launchd => vec![property_list(program, variables, minutes)],
        }
    }
}

fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().to_string_lossy().into_owned();
    let reason = match terret_tree::logged(command).stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or("it failed").to_owned(),
        Err(error) => error.to_string(),
    };
    let problem = Diagnostic::error(Code::AutoTimer, format!("`{program}` could not set the timer: {reason}"));
    Err(problem.hint("run the command in a login session, or use the `session` or `git` trigger").into())
}

fn service(program: &str, variables: &[(String, String)]) -> String {
    let quote = |text: &str| {
        let escaped = text.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%");
        // systemd ends a line at either.
        format!("\"{}\"", escaped.replace('\n', r"\n").replace('\r', r"\r"))
    };
    let setting = |(name, value): &(String, String)| format!("Environment={}\n", quote(&format!("{name}={value}")));
    format!(
        "# {MARK}.\n[Unit]\nDescription=Sync agent configuration with terret\n\n\
         [Service]\nType=oneshot\nTimeoutStartSec=15min\n{}ExecStart={} {}\n",
        variables.iter().map(setting).collect::<String>(),
        quote(program),
        ARGUMENTS.join(" "),
    )
}

fn schedule(minutes: u32) -> String {
    format!(
        "# {MARK}.\n[Unit]\nDescription={EVERY}{minutes} minutes\n\n\
         [Timer]\nOnActiveSec=1min\nOnUnitInactiveSec={minutes}min\n\n[Install]\nWantedBy=timers.target\n"
    )
}

fn property_list(program: &str, variables: &[(String, String)], minutes: u32) -> String {
    let escape =
        |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('\r', "&#13;");
    let string = |text: &str| format!("<string>{}</string>", escape(text));
    let words: String = [program].into_iter().chain(ARGUMENTS).map(string).collect();
    let setting = |(name, value): &(String, String)| format!("    <key>{}</key>{}\n", escape(name), string(value));
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!-- {MARK}. {EVERY}{minutes} minutes. -->\n\
         <plist version=\"1.0\">\n<dict>\n  \
         <key>Label</key><string>{NAME}</string>\n  <key>ProgramArguments</key><array>{words}</array>\n  \
         <key>StartInterval</key><integer>{}</integer>\n  <key>RunAtLoad</key><true/>\n  \
         <key>EnvironmentVariables</key>\n  <dict>\n{}  </dict>\n</dict>\n</plist>\n",
        u64::from(minutes) * 60,
        variables.iter().map(setting).collect::<String>(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_paths_stay_text() {
        let variables = [("PATH".to_owned(), "/a \"b\"/100%\n<c>&".to_owned())];
        let unit = service("/my tools/terret", &variables);
        assert!(unit.contains("\nEnvironment=\"PATH=/a \\\"b\\\"/100%%\\n<c>&\"\n"), "{unit}");
        assert!(unit.ends_with("\nExecStart=\"/my tools/terret\" auto run timer\n"), "{unit}");
        let list = property_list("/my tools/terret", &variables, 30);
        assert!(list.contains("&lt;c&gt;&amp;</string>") && list.contains("<integer>1800</integer>"), "{list}");
    }
}
