//! `terret hook run`, without the argument parser: it starts on every tool call of an agent.

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use terret_hook::{Ledger, Request, Surroundings};
use terret_model::RelPath;
use terret_project::Environment;

use crate::context::environment;

/// The request, if the arguments are exactly those of a native entry. Anything else is for the full parser.
pub fn request() -> Option<Request> {
    let mut words = std::env::args_os().skip(1).map(|word| word.into_string().unwrap_or_else(|_| "-".into()));
    (words.next()? == "hook" && words.next()? == "run").then_some(())?;
    let mut request = Request::default();
    while let Some(word) = words.next() {
        match word.as_str() {
            _ if terret_hook::is_remainder(&word) => break,
            "--client" => request.client = words.next()?,
            "--plugin" => request.plugin = Some(words.next()?),
            "--user" => request.user = true,
            "--local" => request.local = true,
            _ if word.starts_with("--package=") => request.package = word.split_once('=').map(|(_, it)| it.into()),
            _ if word.starts_with('-') => return None,
            _ if request.event.is_empty() => request.event = word,
            _ if request.name.is_none() => request.name = Some(word),
            _ => return None,
        }
    }
    (!request.event.is_empty() && !request.client.is_empty()).then_some(request)
}

/// Answers the client and gives the exit code.
pub fn run(request: &Request, folder: &Path) -> u8 {
    let env = environment(folder.to_owned());
    let around = Surroundings {
        cwd: folder.to_owned(),
        home: env.home.clone(),
        user_source: env.config_dir().ok(),
        state: env.state_dir().ok(),
        variable: &|name| std::env::var(name).ok(),
        ledger: &Generated(&env),
    };
    // Exit code 2 would be taken for a refusal, so a wrong request ends with 1.
    let (code, stdout, stderr) = match terret_hook::run(request, std::io::stdin().lock(), &around) {
        Ok(response) => (response.code, response.stdout, response.stderr),
        Err(error) => (1, String::new(), format!("error: {error}")),
    };
    let line = |text: String| if text.is_empty() { text } else { text + "\n" };
    let _ = std::io::stdout().write_all(line(stdout).as_bytes());
    let _ = std::io::stderr().write_all(line(stderr).as_bytes());
    code
}

pub fn main(request: &Request) -> ExitCode {
    ExitCode::from(run(request, &std::env::current_dir().unwrap_or_default()))
}

struct Generated<'a>(&'a Environment);

impl Ledger for Generated<'_> {
    fn generated(&self, root: &Path, files: &[RelPath]) -> Option<RelPath> {
        use terret_model::Ownership;
        let ledger = terret_apply::Ledger::read(&terret_tree::Tree::new(root)).ok()?;
        files.iter().find(|file| ledger.owns_file(file)).cloned()
    }

    fn changed(&self, root: &Path) -> Result<Vec<RelPath>, String> {
        let tree = terret_tree::Tree::new(root);
        let ledger = terret_apply::Ledger::read(&tree).map_err(|error| error.to_string())?;
        if ledger.is_empty() {
            return Err("there is no ledger".into());
        }
        let changed =
            terret_project::history(self.0, &tree).changed(&ledger, &tree).map_err(|error| error.to_string())?;
        let mut files: Vec<RelPath> = changed.into_iter().map(|(entry, _)| entry.path.clone()).collect();
        files.dedup();
        Ok(files)
    }
}
