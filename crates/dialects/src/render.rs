//! One rule, skill, subagent or command as one slot of one client wants it.

use std::borrow::Cow;
use std::sync::Arc;

use terret_clients::names::BEHAVIOUR_KEYS;
use terret_clients::{Keys, Measure, Negation, OtherKeys, Role, Sidecar, Slot, Surface, Syntax};
use terret_model::{Document, Field, Front, INSTRUCTIONS_FILE, Kind, Problem, ProblemKind, RelPath, Trigger, text};

use crate::tools::Grant;
use crate::{Remarks, SurfaceSlot, Vocabulary, addressed_to, arguments, body, globs, models, shield};

/// The portable key that leaves a skill, command or rule on demand to the user alone.
pub const MANUAL: &str = "disable-model-invocation";
/// What the description of a skill that stands in for a glob rule ends with, before the globs. The first form follows
/// a description that has no full stop.
pub const WHEN: [&str; 2] = ["; read before working on files matching ", "Read before working on files matching "];

/// The keys that terret itself acts on in an item of this kind.
pub fn known_keys(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Rule => &["description", "globs", "paths", "alwaysApply", "order", "on_demand", "critical", MANUAL],
        Kind::Agent => {
            &["name", "description", "tools", "disallowedTools", "readonly", "strict_tools", "model", "effort"]
        }
        Kind::Skill => &["name", "description", MANUAL, "argument-hint", "allowed-tools", "model", "effort"],
        _ => &["description", MANUAL, "argument-hint", "allowed-tools", "model", "effort"],
    }
}

/// An item in a client's own terms, not yet in its file syntax.
#[derive(Debug, Clone, PartialEq)]
pub struct Native {
    /// Its file or skill folder below the slot, without a suffix.
    pub place: RelPath,
    pub front: Front,
    pub body: Arc<str>,
    /// The body after sections and placeholders, before the client's own spellings.
    pub wording: Arc<str>,
    pub sidecar: Option<Sidecar>,
    pub remarks: Remarks,
}

/// A name as the Agent Skills format wants it: lowercase, with single hyphens between words.
pub fn plain_name(name: &str) -> String {
    let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    Some(words.collect::<Vec<_>>().join("-").to_lowercase())
        .filter(|plain| !plain.is_empty())
        .unwrap_or_else(|| name.replace('/', "-"))
}

/// What stands for a subagent's name that no file on Windows can have.
fn file_name(name: &str) -> String {
    let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let plain = words.collect::<Vec<_>>().join("-");
    if !plain.is_empty() && RelPath::of(&plain).fits_windows() { plain } else { format!("{plain}_") }
}

/// `None` if the slot cannot carry the item. `trigger` is when a rule is to apply, which may be wider than it asks.
pub fn render(document: &Document, trigger: &Trigger, reader: &SurfaceSlot<'_>) -> Option<Native> {
    let (kind, slot) = (document.kind(), reader.slot);
    let mut remarks = Remarks::default();
    let mut place = place(document, reader, &mut remarks)?;
    let mut front = Front::default();
    identity(document, trigger, reader, place.name(), &mut front);
    // A subagent's name comes from its text, so the source may fit Windows where a copy would not.
    if reader.kind == Kind::Agent && slot.list.is_none() && !RelPath::of(place.name()).fits_windows() {
        place = place.folder().join(file_name(place.name()));
        if !slot.requires.iter().any(|key| key == "name") {
            remarks.notes.push(format!("its file is called `{}` here", place.name()));
        }
    }
    for field in &document.front.0 {
        translate(document, field, reader, &mut front, &mut remarks);
    }
    if reader.kind == Kind::Rule {
        activation(document, trigger, slot, &mut front)?;
    }
    if let Some(grant) = Grant::of(&document.front).filter(|_| kind == Kind::Agent) {
        grant.render(&document.front, reader, &mut front, &mut remarks);
    }
    let sidecar = manual(document, reader, &mut front, &mut remarks);
    set(&mut front, &slot.set);
    for (key, value) in &slot.defaults {
        if front.field(key).is_none() {
            front.set(key, value.clone());
        }
    }
    // The source's order first, so that an unchanged item keeps its bytes.
    let position = |field: &Field| document.front.0.iter().position(|own| own.key == field.key);
    front.0.sort_by_key(|field| {
        position(field).map_or(if matches!(&*field.key, "name" | "description") { 0 } else { usize::MAX }, |at| at + 1)
    });
    for field in addressed_to(&document.native, reader.target).flat_map(|keys| &keys.0) {
        // Native keys of another kind mean nothing to a skill, and a null removes a key.
        if reader.kind != kind || slot.syntax == Syntax::Plain {
            let restricts = !field.value.is_null() && reader.target.slots(kind).any(|own| own.restricts(&field.key));
            let loss = if restricts { ProblemKind::Widened } else { ProblemKind::Lost };
            let problem = Problem::new(loss, format!("the `x-` key `{}` has no place in this form", field.key));
            remarks.problems.push(Problem { is_minor: !restricts, ..problem.hint("remove the key") });
        } else if field.value.is_null() {
            front.take(&field.key);
        } else {
            front.put(field.clone());
        }
    }
    let wording = with_exceptions(wording(document, reader), trigger, reader, &mut remarks);
    let is_announced = document.front.field("argument-hint").is_some();
    let needs_way = kind == Kind::Skill && slot.arguments.skill_dir.is_none() && document.meta.layer.pack().is_some();
    let anchored =
        needs_way.then(|| arguments::with_way_to_packs(&wording, &reader.vocabulary.in_repository)).flatten();
    let body = match kind {
        Kind::Command => arguments::in_command(&wording, &slot.arguments, is_announced, &mut remarks).into(),
        Kind::Skill => {
            let text = anchored.as_deref().unwrap_or(&wording);
            arguments::in_skill(text, &slot.arguments, &reader.folder_of(&place), &mut remarks)
        }
        _ => shield::covered(&wording, &slot.arguments),
    };
    let body = match body {
        Cow::Owned(text) => text.into(),
        Cow::Borrowed(text) if anchored.is_some() => text.into(),
        Cow::Borrowed(_) => wording.clone(),
    };
    let mut native = Native { place, front, body, wording, sidecar, remarks };
    check_caps(&mut native, slot);
    Some(native)
}

fn place(document: &Document, reader: &SurfaceSlot<'_>, remarks: &mut Remarks) -> Option<RelPath> {
    let (kind, slot, name) = (document.kind(), reader.slot, &document.name().to_owned());
    let path = match kind {
        Kind::Skill => name.clone(),
        _ if reader.kind == Kind::Skill => plain_name(name),
        Kind::Agent if slot.plain_names => {
            let is_plain = |name: &str| {
                !slot.skips_name(name)
                    && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c))
            };
            let plain =
                if is_plain(name) { name.clone() } else { Some(plain_name(name)).filter(|plain| is_plain(plain))? };
            remarks.notes.extend((plain != *name).then(|| format!("it is called `{plain}` here")));
            plain
        }
        Kind::Agent if slot.nested => document.folder.join(name).to_string(),
        _ if slot.nested => name.clone(),
        // Another client's file stays where that client wants it, and this one does not look into subfolders.
        _ if slot.role == Role::Borrowed && !document.folder.is_root() => return None,
        _ => document.flat_name(),
    };
    Some(RelPath::of(&path))
}

/// The name and description that the slot needs, whether or not the source has them.
fn identity(document: &Document, trigger: &Trigger, reader: &SurfaceSlot<'_>, name: &str, front: &mut Front) {
    let slot = reader.slot;
    let needs = |key: &str| reader.kind == Kind::Skill || slot.requires.iter().any(|required| required == key);
    let native = |key: &'static str| slot.fields.get(key).map_or(key, String::as_str);
    let own = |key: &str| document.front.field(key).filter(|_| document.front.text(key).is_some());
    match own("name") {
        Some(field) if document.kind() == Kind::Skill || (needs("name") && field.value == name) => {
            front.put(field.renamed(native("name")))
        }
        _ if needs("name") => front.set(native("name"), name),
        _ => {}
    }
    let takes = slot.fields.contains_key("description");
    let about = document.description().trim();
    match (own("description"), trigger) {
        // Without a description, the model cannot pick a rule.
        (_, Trigger::OnDemand) if reader.kind == Kind::Rule && document.is_manual() => {}
        (described, Trigger::Globs(globs)) if reader.kind == Kind::Skill => {
            let lead = match described {
                Some(_) if about.ends_with(['.', '!', '?']) => format!("{about} {}", WHEN[1]),
                Some(_) => format!("{about}{}", WHEN[0]),
                None => WHEN[1].to_owned(),
            };
            front.set("description", format!("{lead}{}.", globs.join(", ")));
        }
        (Some(field), _) if takes || needs("description") || slot.other_keys == OtherKeys::Keep => {
            front.put(field.renamed(native("description")))
        }
        (None, _)
            if needs("description") || (takes && (reader.kind == Kind::Command || *trigger == Trigger::OnDemand)) =>
        {
            front.set(native("description"), about);
        }
        _ => {}
    }
}

/// Carries over one key that has no step of its own.
fn translate(document: &Document, field: &Field, reader: &SurfaceSlot<'_>, front: &mut Front, remarks: &mut Remarks) {
    let (kind, slot, key) = (document.kind(), reader.slot, field.key.as_str());
    let elsewhere = match kind {
        Kind::Rule => known_keys(kind).contains(&key),
        Kind::Agent => known_keys(kind).contains(&key) && !matches!(key, "model" | "effort"),
        _ => matches!(key, "description" | MANUAL),
    };
    if elsewhere
        || (key == "name" && front.field("name").is_some())
        || (field.value.is_null() && BEHAVIOUR_KEYS.contains(&key))
    {
        return;
    }
    // A subagent's model is not the model of a skill that stands in for it.
    let native = slot.fields.get(key).filter(|_| kind != Kind::Agent || reader.kind == kind);
    let mut put = |native: &str, value: Option<String>| match value {
        Some(value) if field.value == value => front.put(field.renamed(native)),
        Some(value) => front.put(Field::new(native, value)),
        None => {}
    };
    let effort = |remarks: &mut Remarks| models::effort(document.front.text("effort")?, reader.target, remarks);
    let model =
        |remarks: &mut Remarks| models::model(document.front.get("model")?, reader.target, reader.vocabulary, remarks);
    let pinned = || model(&mut Remarks::default()).filter(|name| name != "inherit");
    match (key, native, &slot.effort_in_model) {
        ("model", Some(native), Some(pattern)) if pinned().is_some() => {
            let both = pinned()
                .zip(effort(remarks))
                .map(|(model, effort)| pattern.replace("{model}", &model).replace("{effort}", &effort));
            put(native, both.or_else(pinned));
        }
        ("effort", _, Some(_)) if pinned().is_some() => {}
        ("model", Some(native), _) => put(native, model(remarks)),
        ("effort", Some(native), _) if field.value.is_string() => put(native, effort(remarks)),
        (_, Some(native), _) => front.put(field.renamed(native)),
        _ => {
            let behaviour = BEHAVIOUR_KEYS.contains(&key);
            // Outside skills, another client may give one of Claude Code's keys a meaning of its own.
            let kept = slot.other_keys == OtherKeys::Keep && (!behaviour || kind == Kind::Skill);
            if kept {
                front.put(field.clone());
            }
            let is_default = matches!((key, field.value.as_str()), ("model", Some("inherit")))
                || (key == "user-invocable" && field.value == true);
            let for_others = key == "model" && field.value.is_object() && model(&mut Remarks::default()).is_none();
            if (behaviour || !kept) && !is_default && !for_others && key != "name" {
                remarks.lost_key(key);
            }
        }
    }
}

/// The keys that say when a rule applies. `None` if the slot has no such rules.
fn activation(document: &Document, trigger: &Trigger, slot: &Slot, front: &mut Front) -> Option<()> {
    match trigger {
        Trigger::Always => set(front, slot.always.as_ref()?),
        Trigger::OnDemand => set(front, slot.on_demand.as_ref()?),
        Trigger::Globs(patterns) => {
            let native = slot.globs.as_ref()?;
            let is_read = |glob: &&String| native.negation == Negation::Excludes || !glob.starts_with('!');
            let patterns: Vec<String> = patterns.iter().filter(is_read).cloned().collect();
            patterns.first()?;
            let field = globs::field(native, &patterns);
            let same = document.front.field(&native.key).filter(|own| own.value.is_array() && own.value == field.value);
            front.put(same.cloned().unwrap_or(field));
            set(front, &native.set);
        }
    }
    Some(())
}

/// A rule's text, led by the files that its `!` patterns leave out, where the slot's globs cannot.
fn with_exceptions(text: Arc<str>, trigger: &Trigger, reader: &SurfaceSlot<'_>, remarks: &mut Remarks) -> Arc<str> {
    let Trigger::Globs(globs) = trigger else { return text };
    let left_out: Vec<&str> = globs.iter().filter_map(|glob| glob.strip_prefix('!')).collect();
    if left_out.is_empty() || reader.kind != Kind::Rule || reader.slot.negation() == Negation::Excludes {
        return text;
    }
    remarks.notes.push("it loads the rule for the files of a `!` pattern too, so the first line excepts them".into());
    let left_out = left_out.join("`, `");
    format!("This rule does not apply to files matching `{left_out}`.\n\n{}", text.trim_start_matches('\n')).into()
}

/// Leaves a manual skill to the user alone, and so a command that became a skill, unless it says otherwise.
fn manual(document: &Document, reader: &SurfaceSlot<'_>, front: &mut Front, remarks: &mut Remarks) -> Option<Sidecar> {
    let slot = reader.slot;
    let as_skill = reader.kind == Kind::Skill;
    let may_be_manual = match document.kind() {
        Kind::Rule => as_skill && document.trigger() == Trigger::OnDemand,
        kind => kind != Kind::Agent,
    };
    let own = document.front.field(MANUAL).filter(|_| may_be_manual);
    if let Some(field) =
        own.filter(|_| slot.manual.contains_key(MANUAL) || (as_skill && slot.other_keys == OtherKeys::Keep))
    {
        front.put(field.clone());
    }
    let stands_in = as_skill && document.kind() == Kind::Command && own.is_none_or(|field| field.value != false);
    if !stands_in && own.is_none_or(|field| field.value != true) {
        return None;
    }
    if stands_in && slot.other_keys == OtherKeys::Keep {
        front.set(MANUAL, true);
    }
    set(front, &slot.manual);
    if slot.manual.is_empty() && slot.manual_file.is_none() && (as_skill || slot.among_skills) {
        let kind = if document.is_manual() { ProblemKind::Widened } else { ProblemKind::Lost };
        let problem = Problem::new(kind, "there are no manual-only skills, so the model may use it unasked");
        remarks.problems.push(problem.hint("leave this client out with `except`"));
    }
    slot.manual_file.clone()
}

fn set(front: &mut Front, keys: &Keys) {
    keys.iter().for_each(|(key, value)| front.set(key, value.clone()));
}

/// The body with this surface's sections and placeholders.
fn wording(document: &Document, reader: &SurfaceSlot<'_>) -> Arc<str> {
    if !body::varies(&document.body) {
        return document.body.clone();
    }
    let skills_dir = (reader.kind == Kind::Skill).then_some(&reader.slot.path);
    reader.vocabulary.word(&document.body, &[reader.target], skills_dir).into()
}

impl SurfaceSlot<'_> {
    /// The folder of the skill at `place`, as a text names it.
    pub fn folder_of(&self, place: &RelPath) -> String {
        format!("{}/{place}", self.vocabulary.spell(self.slot.path.as_str()))
    }
}

impl Vocabulary {
    /// A body for surfaces that share one file: the sections that any of them is meant to get, and for each
    /// placeholder the value that they agree on or else a neutral phrase.
    pub fn word(&self, text: &str, targets: &[&Surface], skills_dir: Option<&RelPath>) -> String {
        let sections = body::sections(text).unwrap_or_default();
        let wanted =
            sections.iter().filter(|section| targets.iter().any(|target| section.audience.includes(&target.id)));
        body::fill(&wanted.map(|section| section.text.as_str()).collect::<String>(), |name, _| {
            let mut values = targets.iter().map(|target| self.placeholder(name, Some(target), skills_dir));
            let first = values.next()?;
            if values.all(|value| value == first) { first } else { self.placeholder(name, None, skills_dir) }
        })
    }

    fn spell<'a>(&'a self, place: &'a str) -> &'a str {
        self.absolute.get(place).map_or(place, String::as_str)
    }

    fn placeholder(&self, name: &str, target: Option<&Surface>, skills_dir: Option<&RelPath>) -> Option<String> {
        let words = target.map(|target| &target.client.words);
        let prefix = words.and_then(|words| words.command_prefix.as_deref()).unwrap_or("/");
        Some(match name {
            "client" => target.map_or("your coding client", |target| &target.client.name).to_owned(),
            "model" => words.and_then(|words| words.model_name.as_deref()).unwrap_or("the model").to_owned(),
            "ask_tool" => {
                words.and_then(|words| words.ask_tool.as_deref()).unwrap_or("a question in the chat").to_owned()
            }
            // Every client is led to it, so it is the one to edit.
            "instructions_file" => self.absolute.get(".terret/AGENTS.md").map_or(INSTRUCTIONS_FILE, |it| it).to_owned(),
            "command_prefix" => prefix.to_owned(),
            "commands" => {
                self.commands.iter().map(|command| format!("{prefix}{command}")).collect::<Vec<_>>().join(", ")
            }
            "skills_dir" => {
                let own = skills_dir.or_else(|| self.skills_dirs.get(&target?.id));
                self.spell(own.map_or(".terret/skills", RelPath::as_str)).to_owned()
            }
            _ => return None,
        })
    }
}

fn check_caps(native: &mut Native, slot: &Slot) {
    let description = native.front.text("description").unwrap_or_default();
    if let Some(limit) = slot.refuses_description(description) {
        // The client may count UTF-16 units, of which an emoji has two.
        let wide = description.chars().take(limit).filter(|c| c.len_utf16() > 1).count();
        let short = text::one_line(description, limit.saturating_sub(wide + 1));
        native.front.set("description", short);
        let message = format!("the description is cut to {limit} characters, beyond which the client skips the skill");
        native.remarks.problems.push(Problem::new(ProblemKind::Lost, message).hint("shorten the description"));
    }
    for cap in &slot.caps {
        let (what, measured) = match cap.of {
            Measure::Name => ("name", native.front.text("name").unwrap_or(native.place.name())),
            Measure::Description => ("description", native.front.text("description").unwrap_or_default()),
            Measure::Body => ("body", &*native.body),
            Measure::Catalogue | Measure::Chain => continue,
        };
        let size = if measured.len() > cap.limit { measured.chars().count() } else { 0 };
        if size > cap.limit {
            let message = format!(
                "the {what} has {}; beyond {} the client {}",
                text::count(size, "character"),
                cap.limit,
                cap.beyond
            );
            native
                .remarks
                .problems
                .push(Problem::new(ProblemKind::OverCap, message).hint(format!("shorten the {what}")));
        }
    }
}
