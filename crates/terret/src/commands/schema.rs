//! `terret schema`: the JSON Schema of one of the files that people write.

use terret_model::Result;

use crate::outcome::Outcome;

#[derive(clap::Args)]
pub struct Args {
    /// The file, by its name without the ending
    #[arg(default_value = "terret")]
    file: File,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum File {
    Terret,
    Settings,
    Hook,
    Mcp,
    Environment,
    Client,
}

pub fn run(args: Args) -> Result<Outcome> {
    let text = match args.file {
        File::Terret => include_str!("../../../../schemas/terret.json"),
        File::Settings => include_str!("../../../../schemas/settings.json"),
        File::Hook => include_str!("../../../../schemas/hook.json"),
        File::Mcp => include_str!("../../../../schemas/mcp.json"),
        File::Environment => include_str!("../../../../schemas/environment.json"),
        File::Client => include_str!("../../../../schemas/client.json"),
    };
    let mut outcome = Outcome::default();
    outcome.say(text.trim_end());
    outcome.set("schema", serde_json::from_str::<serde_json::Value>(text).ok());
    Ok(outcome)
}
