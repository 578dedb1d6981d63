//! Cuts the `[hooks]` section out of each built-in client file, so that the runner parses one small JSON text.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use serde_json::{Map, Value, json};

const DATA: &str = "../clients/data";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={DATA}");
    let mut files = fs::read_dir(DATA)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    files.sort();
    let (mut sections, mut signs) = (String::new(), Map::new());
    for file in files.iter().filter(|file| file.extension().is_some_and(|extension| extension == "toml")) {
        let id = file.file_stem().unwrap_or_default().to_string_lossy();
        let client = read(file)?;
        let base =
            client["like"].as_str().map(|like| read(&file.with_file_name(format!("{like}.toml")))).transpose()?;
        let inherited = |key| client.get(key).or(base.as_ref().and_then(|base| base.get(key)));
        let Some(hooks) = inherited("hooks") else { continue };
        let section = |key| inherited(key).cloned().unwrap_or(json!({}));
        let parts = json!([hooks, section("tools"), section("files"), inherited("permissions")]);
        write!(sections, "({id:?}, {:?}),", parts.to_string())?;
        if let Some(guest) = client["hooks"].get("guest") {
            signs.insert(id.into_owned(), guest.clone());
        }
    }
    let guests = Value::Object(signs).to_string();
    let code = format!("const SECTIONS: &[(&str, &str)] = &[{sections}];\nconst GUESTS: &str = {guests:?};\n");
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("sections.rs"), code)?)
}

fn read(file: &Path) -> Result<Value, Box<dyn Error>> {
    Ok(toml::from_str(&fs::read_to_string(file)?).map_err(|error| format!("{}: {error}", file.display()))?)
}
