//! Embeds every file of `data/` and `data/runs/`, so that a new client needs no Rust.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=data");
    let as_json = |text: String| Ok(serde_json::to_string(&text.parse::<toml::Table>()?)?);
    embed("data", "built_in.rs", Ok)?;
    embed("data", "as_json.rs", as_json)?;
    embed("data/runs", "runs.rs", Ok)
}

fn embed(folder: &str, module: &str, convert: fn(String) -> Result<String>) -> Result<()> {
    let names =
        fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|entry| entry.file_name().into_string().ok());
    let mut ids: Vec<String> = names.filter_map(|name| Some(name.strip_suffix(".toml")?.to_owned())).collect();
    ids.sort();
    let row = |id: &String| {
        let file = format!("{folder}/{id}.toml");
        let text = convert(fs::read_to_string(&file)?).map_err(|error| format!("{file}: {error}"))?;
        Ok(format!("({id:?}, {text:?}),\n"))
    };
    let table = format!("&[\n{}]\n", ids.iter().map(row).collect::<Result<String>>()?);
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join(module), table)?)
}
