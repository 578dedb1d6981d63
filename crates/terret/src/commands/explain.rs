//! `terret explain`

use std::collections::BTreeSet;

use serde::Serialize;
use terret_model::{Code, Content, Diagnostic, ItemId, Kind, RelPath, Result, SKILL_FILE, SOURCE_DIR, text};
use terret_project::{Environment, Inspection, Managed, ShownDelivery};

use crate::arguments::Selection;
use crate::layout::Page;
use crate::output::{Report, Ui};
use crate::views::explain::{self, Application, Origin};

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

#[derive(Serialize)]
pub struct Explanation {
    subject: Subject,
    items: Vec<Described>,
    deliveries: Vec<Reasoned>,
    origins: Vec<Origin>,
    applies: Vec<Application>,
    /// The file that was asked about.
    #[serde(skip)]
    path: RelPath,
    #[serde(skip)]
    inspection: Inspection,
}

#[derive(PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Subject {
    Item,
    Generated,
    Code,
}

#[derive(Serialize)]
struct Described {
    #[serde(flatten)]
    id: ItemId,
    source: Option<RelPath>,
    line: Option<usize>,
}

#[derive(Serialize)]
struct Reasoned {
    #[serde(flatten)]
    delivery: ShownDelivery,
    reason: &'static str,
}

impl Report for Explanation {
    fn render(&self, ui: &mut Ui) {
        ui.page(|columns| {
            let mut page = Page::new(columns);
            match self.subject {
                Subject::Item => {}
                Subject::Generated => explain::origins(&mut page, &self.inspection, &self.path, &self.origins),
                Subject::Code => explain::code_file(&mut page, &self.inspection, &self.path, &self.applies),
            }
            self.items.iter().for_each(|item| explain::item(&mut page, &self.inspection, &item.id));
            page
        });
        ui.diagnose(&self.inspection.gaps());
    }
}

pub fn run(args: Args, env: &Environment) -> Result<Explanation> {
    let inspection = Inspection::of(env, &args.selection.clients)?;
    let (asked, known, tree) = (args.subject.as_str(), inspection.loaded.items(), &inspection.tree);
    let path = locate(&inspection, env, asked);
    let exists = path.as_ref().is_some_and(|path| tree.kind(path).is_ok_and(|kind| kind.is_some()));
    let mut ids: Vec<ItemId> = known.iter().filter(|item| item.to_string() == asked).cloned().collect();
    if ids.is_empty() && !exists {
        ids = known.iter().filter(|item| item.name == asked).cloned().collect();
    }
    let (mut origins, mut applies, mut subject) = (Vec::new(), Vec::new(), Subject::Item);
    if let Some(path) = path.as_ref().filter(|_| ids.is_empty()) {
        origins = inspection.managed.as_ref().map(|managed| origins_of(&inspection, managed, path)).unwrap_or_default();
        ids = known.iter().filter(|item| is_written_in(&inspection, item, path)).cloned().collect();
        let is_at_key = |item: &ItemId| args.key.as_ref().is_some_and(|key| key.ends_with(&format!(".{}", item.name)));
        if ids.iter().any(is_at_key) {
            ids.retain(is_at_key);
            origins.clear();
        } else if let Some(key) = &args.key {
            origins = narrowed(origins, key, asked)?;
            ids.clear();
        }
        if !origins.is_empty() {
            subject = Subject::Generated;
            if ids.is_empty() && origins.iter().all(|origin| origin.item == origins[0].item) {
                ids.extend(origins[0].item.clone());
            }
        } else if ids.is_empty() && !path.is_within(SOURCE_DIR) && (exists || looks_like_a_file(asked)) {
            subject = Subject::Code;
            applies = explain::applications(&inspection, path);
        }
    }
    if subject == Subject::Item && ids.is_empty() {
        return Err(unknown(&inspection, asked, &known).into());
    }
    let (mut items, mut deliveries) = (Vec::new(), Vec::new());
    for id in ids {
        for delivery in inspection.deliveries_of(&id) {
            deliveries.push(Reasoned { delivery: ShownDelivery::new(tree, delivery), reason: delivery.reason });
        }
        let (source, line) = inspection.source_of(&id).unzip();
        items.push(Described { id, source, line });
    }
    Ok(Explanation { subject, items, deliveries, origins, applies, path: path.unwrap_or_default(), inspection })
}

/// The path from the working folder, or failing that from the root. It need not exist.
fn locate(inspection: &Inspection, env: &Environment, subject: &str) -> Option<RelPath> {
    let given = env.folder.join(subject);
    let near = inspection.tree.name_of(&given).or_else(|| inspection.tree.name_of(&terret_tree::real_path(&given)));
    let exists = |path: &RelPath| inspection.tree.kind(path).is_ok_and(|kind| kind.is_some());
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
fn is_written_in(inspection: &Inspection, item: &ItemId, path: &RelPath) -> bool {
    let holds = |own: &RelPath| {
        let has_folder = own.name() == SKILL_FILE || own.name() == terret_hook::HOOK_FILE;
        own == path || (has_folder && path.is_within(own.folder()))
    };
    if let Some((own, _)) = inspection.source_of(item) {
        return holds(&own);
    }
    let read = inspection.texts_of(item).into_iter().map(|text| &text.path);
    let found = inspection.deliveries_of(item).into_iter().filter(|_| inspection.managed.is_none());
    read.chain(found.flat_map(|delivery| &delivery.paths)).any(holds)
}

/// What terret writes at `path`, or in the folder of a skill.
fn origins_of(inspection: &Inspection, managed: &Managed, path: &RelPath) -> Vec<Origin> {
    let real = |path: &RelPath| inspection.tree.locate(path).ok().flatten().unwrap_or_else(|| path.clone());
    let wanted = [real(path), real(&path.join(SKILL_FILE))];
    let mut origins = Vec::new();
    for output in managed.project.plan.outputs.iter().filter(|output| wanted.contains(&real(&output.path))) {
        let key = match &output.content {
            Content::Key { key, .. } | Content::Element { key, .. } => Some(key.clone()),
            _ => None,
        };
        let mut items = vec![output.item.clone()];
        if output.item.is_none() && key.is_none() {
            let carried = inspection.loaded.deliveries.iter().filter(|delivery| delivery.paths.contains(&output.path));
            let others = carried.filter(|it| it.kind != Kind::Instructions || it.name != output.path.as_str());
            let carried: BTreeSet<_> = others.map(|delivery| Some(delivery.item())).collect();
            items = if carried.is_empty() { items } else { carried.into_iter().collect() };
        }
        for item in items {
            let (mut source, line) = item.as_ref().and_then(|item| inspection.source_of(item)).unzip();
            // A skill's other files come from their twins.
            if let Some(skill) = source.clone().filter(|it| it.name() == SKILL_FILE && output.path.name() != SKILL_FILE)
            {
                let twins =
                    output.path.ancestors().filter_map(|above| Some(skill.folder().join(output.path.below(above)?)));
                source = twins.into_iter().find(|twin| inspection.tree.is_file(twin) == Ok(true)).or(source);
            }
            origins.push(Origin {
                in_tree: output.path.clone(),
                path: inspection.tree.shown(&output.path),
                key: key.clone(),
                item,
                source,
                line,
            });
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

fn unknown(inspection: &Inspection, subject: &str, known: &[ItemId]) -> Diagnostic {
    let is_disabled = |item: ItemId| inspection.managed.as_ref().is_some_and(|it| it.project.config.disables(&item));
    if ItemId::parse(subject).is_some_and(is_disabled) {
        let error = Diagnostic::error(Code::UnknownItem, format!("`{subject}` is switched off by `disable`"));
        return error.file(terret_model::CONFIG_FILE).hint("take it off that list to deliver it");
    }
    let name = subject.split_once('/').filter(|(kind, _)| as_kind(kind).is_some()).map_or(subject, |(_, name)| name);
    let names = || known.iter().map(|item| item.name.as_str());
    let in_folder = || names().find(|it| it.rsplit_once('/').is_some_and(|(_, last)| last == name));
    let near = in_folder().or_else(|| text::nearest(name, names()));
    let hint = match known.iter().find(|item| Some(item.name.as_str()) == near) {
        Some(item) => format!("did you mean `{item}`?"),
        None => format!(
            "name an item as KIND/NAME, or a file in the project; `{}` lists the items",
            inspection.tree.command("cost --all")
        ),
    };
    Diagnostic::error(Code::UnknownItem, format!("`{subject}` is neither an item nor a file that holds one")).hint(hint)
}
