//! The whole answer for a surface.

use terret_clients::{Registry, Surface};
use terret_hook::event;
use terret_hook::touch::ScopedText;
use terret_model::{ItemId, Kind, RelPath};

use crate::documents::{self, FoundDocument, Verdict};
use crate::hooks::{Entries, FoundHook};
use crate::imports::MissingImport;
use crate::reader::Reader;
use crate::restrictions::{self, FoundRestriction};
use crate::runner::{RunnerLayer, runner_layers};
use crate::servers::{self, FoundServer};
use crate::settings::{self, FoundSetting};
use crate::text::{LoadedText, When};
use crate::{instructions, packages};

/// What one surface gets from one tree. It does not refer to the tree, so that two answers can be compared.
#[derive(Debug, Clone, PartialEq)]
pub struct Loaded {
    pub surface: Surface,
    /// Each instruction file, rule, skill, subagent and command that reaches the model, once for every copy.
    pub texts: Vec<LoadedText>,
    /// The imported files that terret's runner adds when a conversation starts. No cap on its own files counts them.
    pub added_at_start: Vec<LoadedText>,
    /// All that lies in its slots, loaded or not.
    pub documents: Vec<FoundDocument>,
    pub servers: Vec<FoundServer>,
    pub hooks: Vec<FoundHook>,
    pub restrictions: Vec<FoundRestriction>,
    pub settings: Vec<FoundSetting>,
    pub missing_imports: Vec<MissingImport>,
}

/// One answer for each surface. The faults of files that could not be read stay with the reader.
pub fn scan(reader: &Reader<'_>, registry: &Registry, surfaces: &[Surface]) -> Vec<Loaded> {
    let named =
        reader.files.find_named(&[instructions::file_names(surfaces), packages::folder_names(surfaces)].concat());
    let packages = packages::packages(surfaces, &named);
    let folders = instructions::folders(reader.files, surfaces, &named);
    let layers = runner_layers(reader);
    let mut answers = Vec::new();
    for surface in surfaces {
        let (mut texts, mut missing_imports) = (Vec::new(), Vec::new());
        for folder in &folders {
            let (found, missing) = instructions::find(reader, surface, folder);
            texts.extend(found);
            missing_imports.extend(missing);
        }
        let documents = documents::find(reader, surface, &texts.iter().map(|text| &text.path).collect(), &packages);
        for document in documents.iter().filter(|it| it.verdict == Verdict::Loaded) {
            texts.push(document.text(surface));
            texts.extend(document.imported(reader, surface));
        }
        let entries = Entries::read(reader, registry, surface);
        for (record, scoped) in layers.iter().filter(|layer| entries.adds_on_touch(layer)).flat_map(|it| &it.scoped) {
            let own = scoped.iter().filter(|scoped| scoped.clients.contains(&surface.client.id));
            own.for_each(|scoped| add_on_touch(&mut texts, surface, record, scoped));
        }
        answers.push(Loaded {
            surface: surface.clone(),
            texts,
            added_at_start: layers.iter().flat_map(|layer| added_at_start(reader, surface, &entries, layer)).collect(),
            documents,
            servers: servers::find(reader, surface),
            hooks: entries.hooks(&layers),
            restrictions: restrictions::find(reader, surface, &entries, &layers),
            settings: settings::find(reader, surface),
            missing_imports,
        });
    }
    answers
}

fn added_at_start(
    reader: &Reader<'_>,
    surface: &Surface,
    entries: &Entries<'_>,
    layer: &RunnerLayer,
) -> Vec<LoadedText> {
    let mark = surface.client.hooks.as_ref().and_then(|dialect| dialect.mark_of(&surface.id));
    let has_entry = entries.guard(event::SESSION_START, layer).is_some();
    let own = layer.imports.iter().filter(|it| has_entry && it.client == surface.client.id);
    let lacking = own.filter(|it| mark.is_none_or(|mark| !it.unless.contains(mark)));
    let text = |path: &RelPath| {
        let item = ItemId::new(Kind::Instructions, path.as_str());
        Some(LoadedText::new(item, &surface.id, path.clone(), When::Always, "", reader.text(path)?))
    };
    lacking.filter_map(|it| text(&it.path)).collect()
}

/// The runner gives a file that the surface has anyway, as a skill or from its start, or else a text of its own.
fn add_on_touch(texts: &mut Vec<LoadedText>, surface: &Surface, record: &RelPath, scoped: &ScopedText) {
    let (kind, when) = match &scoped.folder {
        Some(folder) => (Kind::Instructions, When::Below(folder.clone())),
        None => (Kind::Rule, When::Globs(scoped.globs.clone())),
    };
    let Some(file) = &scoped.file else {
        let (item, text) = (ItemId::new(kind, &scoped.name), scoped.text.as_str().into());
        return texts.push(LoadedText::new(item, &surface.id, record.clone(), when, "", text));
    };
    if let Some(text) = texts.iter_mut().find(|text| text.path == *file) {
        (text.when, text.needs_start) = (when, false);
    }
}
