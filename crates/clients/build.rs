//! Embeds every file of `data/`, so that a new client needs no Rust.

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=data");
    let names = fs::read_dir("data")?.flatten().filter_map(|entry| entry.file_name().into_string().ok());
    let mut ids: Vec<String> = names.filter_map(|name| Some(name.strip_suffix(".toml")?.to_owned())).collect();
    ids.sort();
    let row =
        |id: &String| format!("({id:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/data/{id}.toml\"))),\n");
    let table = format!("&[\n{}]\n", ids.iter().map(row).collect::<String>());
    fs::write(Path::new(&env::var_os("OUT_DIR").unwrap_or_default()).join("built_in.rs"), table)
}
