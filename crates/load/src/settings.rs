//! The keys of a surface's settings that hold no server, hook or permission rule.

use serde_json::Value;
use terret_clients::{PermissionLayout, Surface};
use terret_model::text::wildcard;
use terret_model::{Format, RelPath};

use crate::reader::{Reader, SettingsFile};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FoundSetting {
    /// Its parts are joined by dots.
    pub key: String,
    /// A string as it is, and anything else as JSON.
    pub value: String,
    /// The key holds a list, and this is one element.
    pub is_element: bool,
    pub path: RelPath,
}

pub(crate) fn find(reader: &Reader<'_>, surface: &Surface) -> Vec<FoundSetting> {
    let (client, mut found) = (&surface.client, Vec::new());
    let Some(settings) = &client.settings else { return found };
    // It has a reader of its own, since what is wrong with an editor's file is no finding of ours.
    if let Some(editor) = settings.editor.as_ref().filter(|it| surface.is_among(&it.surfaces))
        && let Some(file) = Reader::new(reader.files).settings_at(&editor.path, Format::Jsonc)
    {
        found.extend(flattened(&file, &[]).into_iter().filter(|it| wildcard(&editor.keys, &it.key)));
    }
    if !surface.is_among(&settings.surfaces) {
        return found;
    }
    let mut elsewhere: Vec<Vec<String>> = surface.mcp_slots().map(|slot| slot.key.clone()).collect();
    elsewhere.extend(client.hooks.iter().map(|hooks| hooks.key_path()[..1].to_vec()));
    elsewhere.push(vec!["$schema".to_owned()]);
    if let Some(rules) = client.permissions.as_ref().filter(|rules| rules.file.is_some()) {
        let lists = rules.decisions.values().map(|word| [&rules.key[..], std::slice::from_ref(word)].concat());
        elsewhere.extend(if rules.layout == PermissionLayout::Lists {
            lists.collect()
        } else {
            vec![rules.key.clone()]
        });
    }
    for file in settings.local_file.iter().chain([&settings.file]).filter_map(|name| reader.settings(client, name)) {
        found.extend(flattened(&file, &elsewhere));
    }
    found
}

fn flattened(file: &SettingsFile, elsewhere: &[Vec<String>]) -> Vec<FoundSetting> {
    let mut found = Vec::new();
    let mut open = vec![(Vec::new(), &file.value)];
    while let Some((key, value)) = open.pop() {
        let values = match value {
            _ if elsewhere.contains(&key) => continue,
            Value::Object(map) => {
                open.extend(map.iter().map(|(name, inner)| ([&key[..], std::slice::from_ref(name)].concat(), inner)));
                continue;
            }
            Value::Array(list) => list.as_slice(),
            single => std::slice::from_ref(single),
        };
        found.extend(values.iter().map(|element| FoundSetting {
            key: key.join("."),
            value: element.as_str().map_or_else(|| element.to_string(), str::to_owned),
            is_element: value.is_array(),
            path: file.path.clone(),
        }));
    }
    found
}
