//! `terret schema`: the JSON Schema of one of the files that people write.

use serde::Serialize;
use serde_json::Value;

use crate::output::{Report, Ui};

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

#[derive(Serialize)]
pub struct Schema {
    schema: Option<Value>,
    #[serde(skip)]
    text: &'static str,
}

impl Report for Schema {
    fn render(&self, ui: &mut Ui) {
        ui.say(self.text.trim_end());
    }
}

pub fn run(args: Args) -> Schema {
    let text = match args.file {
        File::Terret => include_str!("../../../../schemas/terret.json"),
        File::Settings => include_str!("../../../../schemas/settings.json"),
        File::Hook => include_str!("../../../../schemas/hook.json"),
        File::Mcp => include_str!("../../../../schemas/mcp.json"),
        File::Environment => include_str!("../../../../schemas/environment.json"),
        File::Client => include_str!("../../../../schemas/client.json"),
    };
    Schema { schema: serde_json::from_str(text).ok(), text }
}
