//! `terret completions`: a shell's completion script.

use clap_complete::Shell;
use serde::Serialize;

use crate::output::{Report, Ui};

#[derive(clap::Args)]
pub struct Args {
    /// The shell to write a script for
    shell: Shell,
}

#[derive(Serialize)]
pub struct Completions {
    script: String,
}

impl Report for Completions {
    fn render(&self, ui: &mut Ui) {
        ui.say(self.script.trim_end());
    }
}

pub fn run(args: Args, mut cli: clap::Command) -> Completions {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut cli, "terret", &mut script);
    Completions { script: String::from_utf8_lossy(&script).into_owned() }
}
