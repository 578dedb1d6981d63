//! The two settings of git that decide what it ignores. Plain values are read without starting git.

use std::env;
use std::path::{Path, PathBuf};

use super::command::command;
use super::repository::Repository;
use crate::process::logged;
use crate::system::System;

pub(super) struct Config {
    /// `core.excludesFile`, or its default.
    pub global_rules: PathBuf,
    /// `core.ignoreCase`
    pub ignores_case: bool,
}

impl Config {
    pub fn of(system: &System, repository: &Repository) -> Self {
        let variable = |name: &str| system.variable(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let home = variable("HOME").or_else(env::home_dir).unwrap_or_default();
        let folder = variable("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config")).join("git");
        let mut files = Vec::new();
        if variable("GIT_CONFIG_NOSYSTEM").is_none() {
            files.push(variable("GIT_CONFIG_SYSTEM").unwrap_or_else(|| "/etc/gitconfig".into()));
        }
        match variable("GIT_CONFIG_GLOBAL") {
            Some(file) => files.push(file),
            None => files.extend([folder.join("config"), home.join(".gitconfig")]),
        }
        files.extend([repository.common_dir.join("config"), repository.git_dir.join("config.worktree")]);

        let expand = |value: &str, from: &Path| value.strip_prefix("~/").map_or(from.join(value), |it| home.join(it));
        let mut config = Self { global_rules: folder.join("ignore"), ignores_case: false };
        // Quotes, escapes and included files, which may have a condition, are left to git.
        let mut needs_git = false;
        for file in files {
            for line in system.read_text(&file).lines() {
                let Some((key, value)) = line.split_once('=') else { continue };
                let value = value.trim();
                match key.rsplit(']').next().unwrap_or(key).trim().to_lowercase().as_str() {
                    "ignorecase" => config.ignores_case = value == "true",
                    "excludesfile" => {
                        config.global_rules = expand(value, &repository.top);
                        needs_git |= value.contains(['"', '\\', '#', ';', '%']);
                    }
                    "path" => {
                        let included = expand(value.trim_matches('"'), file.parent().unwrap_or(&file));
                        let included = system.read_text(&included).to_lowercase();
                        needs_git |= included.contains("excludesfile") || included.contains("[include");
                    }
                    _ => {}
                }
            }
        }
        if needs_git {
            system.stop_recording("git is asked for its file of ignore rules");
            config.global_rules = ask_git(&repository.top).unwrap_or(config.global_rules);
        }
        config
    }
}

fn ask_git(top: &Path) -> Option<PathBuf> {
    let output = logged(command().current_dir(top).args(["config", "--path", "core.excludesFile"])).output().ok()?;
    output.status.success().then(|| top.join(String::from_utf8_lossy(&output.stdout).trim_end()))
}
