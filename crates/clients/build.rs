//! Embeds every file of `data/` and `data/runs/`, so that a new client needs no Rust.

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=data");
    embed("data", "built_in.rs")?;
    embed("data/runs", "runs.rs")
}

fn embed(folder: &str, module: &str) -> io::Result<()> {
    let names =
        fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|entry| entry.file_name().into_string().ok());
    let mut ids: Vec<String> = names.filter_map(|name| Some(name.strip_suffix(".toml")?.to_owned())).collect();
    ids.sort();
    let row = |id: &String| {
        format!("({id:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/{folder}/{id}.toml\"))),\n")
    };
    let table = format!("&[\n{}]\n", ids.iter().map(row).collect::<String>());
    fs::write(Path::new(&env::var_os("OUT_DIR").unwrap_or_default()).join(module), table)
}
