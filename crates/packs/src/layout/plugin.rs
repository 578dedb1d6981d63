//! A plugin in Claude Code's layout, or an Agent Plugin.

use serde_json::{Value, json};
use terret_model::{File, Kind, RelPath, Result};

use super::{BUNDLES, OpenPlugin, Purpose, Reader, SKILL_DEPTH};
use crate::files::{as_text, is_manifest};
use crate::item::Item;
use crate::origin::{Origin, bad_path};
use crate::spec::slug;

const MANIFESTS: [&str; 3] = [".claude-plugin/plugin.json", "plugin.json", ".codex-plugin/plugin.json"];
pub(super) const ROOT_VARIABLES: [&str; 2] = ["CLAUDE_PLUGIN_ROOT", "PLUGIN_ROOT"];
/// Not copied with a plugin's scripts, unless an item names them.
const NOT_SCRIPTS: [&str; 6] = ["skills", "agents", "commands", "docs", "test", "tests"];
/// Parts of a plugin that terret has no kind of item for, as a manifest key and a default path.
const UNSUPPORTED: [(&str, &str); 3] = [("lspServers", ".lsp.json"), ("outputStyles", "output-styles"), ("bin", "bin")];

pub(super) fn is_plugin(origin: &Origin, folder: &RelPath) -> bool {
    MANIFESTS.iter().any(|name| origin.has(&folder.join(name)))
}

impl Reader<'_> {
    /// `entry` is the plugin's entry in a marketplace, which may stand in for its manifest.
    pub(super) fn plugin(&mut self, folder: &RelPath, entry: &Value) -> Result<()> {
        let file = MANIFESTS.iter().map(|name| folder.join(name)).find(|path| self.origin.has(path));
        let manifest = file.as_ref().map_or(Ok(Value::Null), |file| self.json(file))?;
        let file = file.unwrap_or_else(|| folder.clone());
        let given = |key: &str| -> Vec<Value> {
            let values = [&manifest[key], &entry[key]].into_iter().filter(|value| !value.is_null());
            values.flat_map(|value| value.as_array().cloned().unwrap_or_else(|| vec![value.clone()])).collect()
        };
        let paths = |key: &str| -> Result<Vec<RelPath>> {
            given(key).iter().filter_map(Value::as_str).map(|text| inside(folder, text, &file)).collect()
        };
        let or_default =
            |key: &str| paths(key).map(|paths| if paths.is_empty() { vec![folder.join(key)] } else { paths });
        self.begin(entry["name"].as_str().or(manifest["name"].as_str()).unwrap_or(folder.name()), folder);
        // Several entries of a marketplace may share one folder, each listing its own skills.
        let usual = (entry["skills"].is_null() || !folder.is_root()).then(|| folder.join("skills"));
        for path in paths("skills")?.into_iter().chain(usual) {
            self.skills(&path, SKILL_DEPTH)?;
        }
        for (kind, key) in [(Kind::Agent, "agents"), (Kind::Command, "commands"), (Kind::Rule, "rules")] {
            or_default(key)?.iter().try_for_each(|path| self.documents(kind, path, key))?;
        }
        let definitions = self.definitions(folder, &file, &["hooks/hooks.json"], given("hooks"))?;
        self.hooks(&definitions)?;
        for (from, servers) in self.definitions(folder, &file, &[".mcp.json", "mcp.json"], given("mcpServers"))? {
            self.servers(&portable(servers), &from)?;
        }
        for (key, path) in UNSUPPORTED {
            if !given(key).is_empty() || self.origin.has(&folder.join(path)) {
                self.warn(&file, format!("terret cannot deliver a plugin's `{key}`, so that is left out"));
            }
        }
        self.end()
    }

    /// A plugin needs no manifest, so a folder in the source layout may hold a plugin's hooks and servers.
    pub(super) fn plugin_parts(&mut self, folder: &RelPath) -> Result<()> {
        if self.offered.is_empty() {
            return Ok(());
        }
        self.begin("plugin", folder);
        let definitions = self.definitions(folder, folder, &["hooks/hooks.json"], Vec::new())?;
        self.hooks(&definitions)?;
        if self.origin.has(&folder.join(".mcp.json")) {
            self.warn(
                &folder.join(".mcp.json"),
                "left out: without a plugin manifest, servers go in `mcp.json`".into(),
            );
        }
        self.end()
    }

    /// The first usual file that exists, and what the manifest adds in files or in place.
    fn definitions(
        &mut self,
        folder: &RelPath,
        manifest: &RelPath,
        usual: &[&str],
        given: Vec<Value>,
    ) -> Result<Vec<(RelPath, Value)>> {
        let usual = usual.iter().find(|name| self.origin.has(&folder.join(name))).map(|name| json!(name));
        let mut found = Vec::new();
        for value in usual.into_iter().chain(given) {
            let definition = match value.as_str().map(|text| inside(folder, text, manifest)).transpose()? {
                Some(path) if !self.origin.has(&path) => {
                    self.warn(manifest, format!("`{path}` is named here, but missing"));
                    continue;
                }
                Some(path) => (path.clone(), self.json(&path)?),
                None => (manifest.clone(), value),
            };
            if !found.contains(&definition) {
                found.push(definition);
            }
        }
        Ok(found)
    }

    fn begin(&mut self, name: &str, folder: &RelPath) {
        let name = Some(slug(name)).filter(|name| !name.is_empty()).unwrap_or_else(|| "plugin".into());
        self.plugin = Some(OpenPlugin { name, folder: folder.clone(), named: None });
    }

    /// Takes the plugin's other files if an item refers to its folder: a script may load any of them.
    fn end(&mut self) -> Result<()> {
        let Some(OpenPlugin { name, folder, named: Some(named) }) = self.plugin.take() else { return Ok(()) };
        for top in self.origin.list(&folder)?.iter().filter(|path| !is_manifest(path)) {
            let aside = top.name().starts_with('.') || top.name().ends_with(".md") || NOT_SCRIPTS.contains(&top.name());
            for path in if aside && !named.contains(top.name()) { Vec::new() } else { self.origin.walk(top)? } {
                let copy = RelPath::of(BUNDLES).join(&name).join(path.below(&folder).unwrap_or_default());
                self.content.bundles.insert(copy, self.origin.read(&path)?);
            }
        }
        Ok(())
    }

    /// Where the current plugin's files will lie.
    pub(super) fn plugin_root(&self) -> String {
        let vendor = match self.purpose {
            Purpose::Use { vendor } => vendor,
            Purpose::Signing => ".",
        };
        format!("{vendor}/{BUNDLES}/{}", self.plugin.as_ref().map_or("", |plugin| &plugin.name))
    }

    /// Points an item's references to the plugin's folder at the place where its files will be.
    pub(super) fn relocate(&mut self, item: &mut Item) {
        let root = self.plugin_root();
        let Some(plugin) = &mut self.plugin else { return };
        let own = item.from.below(&plugin.folder).filter(|_| item.id.kind == Kind::Skill);
        let definitions = item.files.iter_mut().filter(|(path, _)| own.is_none() || path.name() == super::SKILL_FILE);
        for (_, file) in definitions {
            let Some(mut content) = as_text(file).filter(|it| it.contains("PLUGIN_ROOT")).map(str::to_owned) else {
                continue;
            };
            for variable in ROOT_VARIABLES.iter().flat_map(|name| [format!("${{{name}}}"), format!("${name}")]) {
                if let Some(own) = own {
                    content = content.replace(&format!("{variable}/{own}/"), "${CLAUDE_SKILL_DIR}/");
                }
                for rest in content.split(&variable).skip(1) {
                    let word = rest.trim_start_matches(['/', '"', '\\']).split(['/', '"', '\\', '\'', '`', ' ', '\n']);
                    plugin.named.get_or_insert_default().extend(word.take(1).map(str::to_owned));
                    item.bundle = Some(RelPath::of(BUNDLES).join(&plugin.name));
                }
                content = match item.id.kind {
                    // Its shell sets the variables.
                    Kind::Hook => content,
                    Kind::Mcp => content.replace(&variable, &root.replace('\\', "/").replace('"', "\\\"")),
                    _ => content.replace(&variable, &root),
                };
            }
            *file = File { executable: file.executable, ..File::text(content) };
        }
    }
}

fn inside(folder: &RelPath, text: &str, manifest: &RelPath) -> Result<RelPath> {
    let path =
        RelPath::new(text).map_err(|_| bad_path(manifest, &format!("`{}` leaves the plugin", text.escape_debug())));
    Ok(folder.join(path?))
}

/// The servers of a plugin's file, as `mcp.json` spells them.
fn portable(mut file: Value) -> Value {
    let mut servers = if let Some(servers) = file.get_mut("mcpServers") { servers.take() } else { file };
    for server in servers.as_object_mut().into_iter().flat_map(|all| all.values_mut()).filter_map(Value::as_object_mut)
    {
        for (key, value) in server {
            match (key.as_str(), value.as_str()) {
                ("type", Some("streamable-http")) => *value = json!("http"),
                ("command" | "cwd", Some(path)) if path.starts_with("./") => {
                    *value = json!(format!("${{PLUGIN_ROOT}}{}", &path[1..]));
                }
                _ => {}
            }
        }
    }
    servers
}
