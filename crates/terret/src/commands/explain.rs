//! `terret explain`

use std::collections::BTreeSet;

use serde_json::json;
use terret_model::{Code, Content, Diagnostic, ItemId, Kind, RelPath, Result, SKILL_FILE, SOURCE_DIR, text};

use crate::context::Context;
use crate::layout::{Page, terminal_width};
use crate::outcome::Outcome;
use crate::project::Selection;
use crate::sight::{Managed, Sight};
use crate::views::explain::{self, Origin};

#[derive(clap::Args)]
pub struct Args {
    /// An item such as `rule/style`, its name alone, or a file: source, generated or code
    #[arg(value_name = "ITEM|PATH")]
    subject: String,
    /// One key of a generated file, such as `mcpServers.docs`
    key: Option<String>,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let (sight, mut page) = (Sight::look(context, &args.selection)?, Page::new(terminal_width()));
    let (subject, known, mut outcome) = (args.subject.as_str(), sight.picture.items(), Outcome::default());
    let path = locate(&sight, context, subject);
    let exists = path.as_ref().is_some_and(|path| sight.tree.kind(path).is_ok_and(|kind| kind.is_some()));
    let mut items: Vec<ItemId> = known.iter().filter(|item| item.to_string() == subject).cloned().collect();
    if items.is_empty() && !exists {
        items = known.iter().filter(|item| item.name == subject).cloned().collect();
    }
    let (mut origins, mut applies, mut kind) = (Vec::new(), Vec::new(), "item");
    if let Some(path) = path.as_ref().filter(|_| items.is_empty()) {
        origins = sight.managed.as_ref().map(|managed| origins_of(&sight, managed, path)).unwrap_or_default();
        items = known.iter().filter(|item| is_written_in(&sight, item, path)).cloned().collect();
        if let Some(key) = &args.key {
            origins = narrowed(origins, key, subject)?;
            items.clear();
        }
        if !origins.is_empty() {
            kind = "generated";
            explain::origins(&mut page, &sight, path, &origins);
            let is_one_item = items.is_empty() && origins.iter().all(|origin| origin.item == origins[0].item);
            items.extend(origins[0].item.clone().filter(|_| is_one_item));
        } else if items.is_empty() && !path.is_within(SOURCE_DIR) && (exists || looks_like_a_file(subject)) {
            (kind, applies) = ("code", explain::applications(&sight, path));
            explain::code_file(&mut page, &sight, path, &applies);
        }
    }
    if page.lines.is_empty() && items.is_empty() {
        return Err(unknown(&sight, subject, &known).into());
    }
    items.iter().for_each(|item| explain::item(&mut page, &sight, item));
    outcome.say(page.text());
    let described = items.iter().map(|item| {
        let (source, line) = sight.source_of(item).unzip();
        json!({"kind": item.kind, "name": item.name, "source": source, "line": line})
    });
    let reasoned = items.iter().flat_map(|item| explain::deliveries(&sight, item)).map(|delivery| {
        let mut fields = json!(delivery);
        fields["reason"] = delivery.reason.into();
        fields
    });
    outcome.diagnostics.extend(sight.gaps());
    outcome.set("subject", kind);
    outcome.set("items", described.collect::<Vec<_>>());
    outcome.set("deliveries", reasoned.collect::<Vec<_>>());
    outcome.set("origins", origins);
    outcome.set("applies", applies);
    Ok(outcome)
}

/// The path from the working folder, or failing that from the root. It need not exist.
fn locate(sight: &Sight, context: &Context, subject: &str) -> Option<RelPath> {
    let given = context.folder.join(subject);
    let near = sight.tree.name_of(&given).or_else(|| sight.tree.name_of(&terret_tree::real_path(&given)));
    let exists = |path: &RelPath| sight.tree.kind(path).is_ok_and(|kind| kind.is_some());
    near.clone().filter(exists).or_else(|| RelPath::new(subject).ok().filter(exists)).or(near)
}

fn looks_like_a_file(subject: &str) -> bool {
    let has_suffix = subject.rsplit('/').next().is_some_and(|name| name.contains('.'));
    has_suffix || (subject.contains('/') && subject.split('/').next().is_some_and(|first| as_kind(first).is_none()))
}

fn as_kind(word: &str) -> Option<Kind> {
    Kind::parse(word).or_else(|| Kind::parse(word.strip_suffix('s')?))
}

/// Whether `path` is the item's own file, or lies in its own folder.
fn is_written_in(sight: &Sight, item: &ItemId, path: &RelPath) -> bool {
    let holds = |own: &RelPath| {
        let has_folder = own.name() == SKILL_FILE || own.name() == terret_hook::HOOK_FILE;
        own == path || (has_folder && path.is_within(own.folder()))
    };
    if let Some((own, _)) = sight.source_of(item) {
        return holds(&own);
    }
    let read = sight.picture.texts.iter().filter(|reading| reading.item == *item).map(|reading| &reading.path);
    let found = explain::deliveries(sight, item).into_iter().filter(|_| sight.managed.is_none());
    read.chain(found.flat_map(|delivery| &delivery.paths)).any(holds)
}

/// What terret writes at `path`, or in the folder of a skill.
fn origins_of(sight: &Sight, managed: &Managed, path: &RelPath) -> Vec<Origin> {
    let real = |path: &RelPath| sight.tree.locate(path).ok().flatten().unwrap_or_else(|| path.clone());
    let wanted = [real(path), real(&path.join(SKILL_FILE))];
    let mut origins = Vec::new();
    for output in managed.project.plan.outputs.iter().filter(|output| wanted.contains(&real(&output.path))) {
        let key = match &output.content {
            Content::Key { key, .. } | Content::Element { key, .. } => Some(key.clone()),
            _ => None,
        };
        let mut items = vec![output.item.clone()];
        if output.item.is_none() && key.is_none() {
            let carried = sight.picture.deliveries.iter().filter(|delivery| delivery.paths.contains(&output.path));
            let others = carried.filter(|it| it.kind != Kind::Instructions || it.name != output.path.as_str());
            let carried: BTreeSet<_> = others.map(|delivery| Some(delivery.item())).collect();
            items = if carried.is_empty() { items } else { carried.into_iter().collect() };
        }
        for item in items {
            let (mut source, line) = item.as_ref().and_then(|item| sight.source_of(item)).unzip();
            // A skill's other files come from their twins.
            if let Some(skill) = source.clone().filter(|it| it.name() == SKILL_FILE && output.path.name() != SKILL_FILE)
            {
                let twins =
                    output.path.ancestors().filter_map(|above| Some(skill.folder().join(output.path.below(above)?)));
                source = twins.into_iter().find(|twin| sight.tree.is_file(twin) == Ok(true)).or(source);
            }
            origins.push(Origin { path: output.path.clone(), key: key.clone(), item, source, line });
        }
    }
    origins
}

/// Those at, above or below a dotted key.
fn narrowed(mut origins: Vec<Origin>, key: &str, file: &str) -> Result<Vec<Origin>> {
    let dotted = |origin: &Origin| origin.key.as_ref().map(|key| key.join("."));
    let keys: Vec<String> = origins.iter().filter_map(dotted).collect();
    let within = |inner: &str, outer: &str| format!("{inner}.").starts_with(&format!("{outer}."));
    origins.retain(|origin| dotted(origin).is_some_and(|own| within(&own, key) || within(key, &own)));
    let hint =
        if keys.is_empty() { "leave the key out".into() } else { text::suggest(key, keys.iter().map(String::as_str)) };
    let error =
        Diagnostic::error(Code::UnknownItem, format!("terret writes no key `{key}` here")).file(file).hint(hint);
    if origins.is_empty() { Err(error.into()) } else { Ok(origins) }
}

fn unknown(sight: &Sight, subject: &str, known: &[ItemId]) -> Diagnostic {
    let is_disabled = |item: ItemId| sight.managed.as_ref().is_some_and(|it| it.project.config.disables(&item));
    if ItemId::parse(subject).is_some_and(is_disabled) {
        let error = Diagnostic::error(Code::UnknownItem, format!("`{subject}` is switched off by `disable`"));
        return error.file(terret_model::CONFIG_FILE).hint("take it off that list to deliver it");
    }
    let name = subject.split_once('/').filter(|(kind, _)| as_kind(kind).is_some()).map_or(subject, |(_, name)| name);
    let near = text::nearest(name, known.iter().map(|item| item.name.as_str()));
    let hint = match known.iter().find(|item| Some(item.name.as_str()) == near) {
        Some(item) => format!("did you mean `{item}`?"),
        None => "name an item as KIND/NAME, or a file in the project; `terret cost --all` lists the items".into(),
    };
    Diagnostic::error(Code::UnknownItem, format!("`{subject}` is neither an item nor a file that holds one")).hint(hint)
}
