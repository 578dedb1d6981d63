//! The facts about rules, skills, subagents and commands.

use serde_json::{Value, json};
use terret_clients::{Cap, GlobStyle, Keys, Listing, Measure, OtherKeys, SameName, Slot, Syntax, Winner};
use terret_model::{Format, Kind, RelPath, SKILL_FILE};

use super::experiment::{Check, Experiment, Planted};
use super::{Scope, Sheet, code_list, show_keys, show_switch};
use crate::marker::Marker;

pub fn list(sheet: &mut Sheet) {
    for kind in [Kind::Rule, Kind::Skill, Kind::Agent, Kind::Command] {
        let slots: Vec<&Slot> = sheet.target.slots(kind).collect();
        for (rank, slot) in slots.iter().enumerate() {
            sheet.about(kind, &slot.path, &slot.evidence);
            reading(sheet, kind, slot);
            if let Some(earlier) = rank.checked_sub(1).and_then(|rank| slots.get(rank)) {
                same_name(sheet, kind, earlier, slot);
            }
            if sheet.scope == Scope::Project {
                keys(sheet, kind, slot);
                slot.caps.iter().for_each(|cap| capped(sheet, kind, slot, cap));
            } else if rank == 0 {
                both_scopes(sheet, kind, slot);
            }
        }
        sheet.not_read(kind).iter().for_each(|path| unread(sheet, kind, path, slots.first().copied()));
    }
}

/// A test item. Its marker lies in the part that a client sends: a rule's body, or another item's description.
#[derive(Clone)]
struct Specimen<'a> {
    kind: Kind,
    slot: &'a Slot,
    marker: Marker,
    name: String,
    description: String,
    folder: RelPath,
    suffix: &'a str,
    keys: Keys,
}

impl<'a> Specimen<'a> {
    fn new(sheet: &mut Sheet, kind: Kind, slot: &'a Slot) -> Self {
        let marker = sheet.marker();
        let description = if kind == Kind::Rule { "A test".to_owned() } else { marker.to_string() };
        let name = if slot.listing == Listing::Names { marker.to_string() } else { marker.name() };
        let suffix = slot.suffixes.first().map_or("", String::as_str);
        let keys = slot.always.clone().unwrap_or_default();
        Self { kind, slot, marker, name, description, folder: slot.path.clone(), suffix, keys }
    }

    fn with(mut self, keys: &Keys) -> Self {
        self.keys.extend(keys.clone());
        self
    }

    fn path(&self) -> RelPath {
        let file = self.folder.join(format!("{}{}", self.name, self.suffix));
        if self.kind == Kind::Skill { file.join(SKILL_FILE) } else { file }
    }

    /// A command that is not listed shows itself only when it is run.
    fn is_run(&self) -> bool {
        self.kind == Kind::Command && !self.slot.among_skills
    }

    fn text(&self) -> String {
        let body = if self.kind == Kind::Rule || self.is_run() {
            format!("{}\n", self.marker)
        } else {
            "This is a test.\n".into()
        };
        let fields = [("name", &self.name), ("description", &self.description)];
        let native = |(field, text): (&str, &String)| Some((self.slot.fields.get(field)?.clone(), json!(text)));
        let mut keys: Keys = fields.into_iter().filter_map(native).collect();
        keys.extend(self.slot.defaults.clone());
        keys.extend(self.slot.set.clone().into_iter().chain(self.keys.clone()));
        let format = match self.slot.syntax {
            Syntax::Plain => return body,
            Syntax::Markdown | Syntax::Lines if keys.is_empty() => return body,
            Syntax::Markdown | Syntax::Lines => {
                return format!("---\n{}---\n{body}", terret_edit::render(Format::Yaml, &Value::Object(keys)));
            }
            Syntax::Toml => Format::Toml,
            Syntax::Json => Format::Json,
            Syntax::Yaml => Format::Yaml,
        };
        keys.extend(self.slot.body_key.clone().map(|key| (key, json!(body))));
        terret_edit::render(format, &Value::Object(keys))
    }

    fn planted(&self, sheet: &Sheet) -> Experiment {
        let experiment = Experiment { without: self.slot.unless.clone(), ..Experiment::default() };
        let mut experiment = experiment.plant(sheet.scope, self.path(), Planted::Whole(self.text()));
        if self.kind == Kind::Agent && sheet.scope == Scope::Project {
            experiment.agents.push((self.name.clone(), self.path()));
        }
        experiment.command = self.is_run().then(|| self.name.clone());
        self.slot
            .switches
            .iter()
            .fold(experiment, |experiment, switch| sheet.switched(experiment, switch, &self.path()))
    }

    /// The experiment that it arrives this often, if this client can be made to show that.
    fn arrives(&self, sheet: &Sheet, times: usize) -> Option<Experiment> {
        let runs_commands = sheet.target.launch().is_some_and(|launch| launch.command.is_some());
        let scoped_only = self.kind == Kind::Rule && self.slot.always.is_none();
        (!scoped_only && self.slot.listing != Listing::None && (runs_commands || !self.is_run()))
            .then(|| self.planted(sheet).expect(Check::AtStart(self.marker, times)))
    }
}

fn reading(sheet: &mut Sheet, kind: Kind, slot: &Slot) {
    let plain = Specimen::new(sheet, kind, slot);
    let pattern = match &slot.list {
        Some(list) => list.key.join("."),
        None if kind == Kind::Skill => format!("*/{SKILL_FILE}"),
        None => format!("*{}", plain.suffix),
    };
    let mut conditions: Vec<String> = slot.switches.iter().map(show_switch).collect();
    conditions.extend([&slot.set, &plain.keys].into_iter().filter(|keys| !keys.is_empty()).map(show_keys));
    let conditions = if conditions.is_empty() { String::new() } else { format!(", with {}", conditions.join(" and ")) };
    sheet.slot(format!("`{pattern}` is read{conditions}"), plain.arrives(sheet, 1));
    for suffix in slot.suffixes.iter().skip(1) {
        let other = Specimen { suffix, ..Specimen::new(sheet, kind, slot) };
        sheet.detail(format!("`*{suffix}` is read too"), other.arrives(sheet, 1));
    }
    if slot.nested {
        let deep = Specimen { folder: slot.path.join("group"), ..Specimen::new(sheet, kind, slot) };
        // Clients differ in how they spell a nested command's name.
        sheet.detail("subfolders are read", deep.arrives(sheet, 1).filter(|_| !deep.is_run()));
    }
    if let Some(globs) = &slot.globs {
        let mut scoped = Specimen::new(sheet, kind, slot);
        let glob = format!("{}/**/*.txt", scoped.name);
        scoped.keys = globs.set.clone();
        scoped.keys.insert(globs.key.clone(), if globs.style == GlobStyle::List { json!([glob]) } else { json!(glob) });
        let touched = scoped.planted(sheet).touch(RelPath::of(&scoped.name).join("deep/sample.txt"));
        let touched = touched.expect(Check::AtStart(scoped.marker, 0)).expect(Check::InAll(scoped.marker, 1));
        sheet.detail(format!("with `{}`, a rule arrives once a matching file is read", globs.key), touched);
    }
    match slot.listing {
        Listing::Descriptions => {}
        Listing::Names => sheet.detail("the model sees names, but no descriptions", None),
        Listing::None => sheet.detail("the model is not told what is there", None),
    }
    if !slot.unless.is_empty() {
        sheet.detail(format!("is not read if one of {} exists", code_list(&slot.unless)), None);
    }
    sheet.awaits(slot.awaits.as_ref());
}

fn keys(sheet: &mut Sheet, kind: Kind, slot: &Slot) {
    if !slot.fields.is_empty() {
        sheet.detail(format!("has the fields {}", code_list(slot.fields.values())), None);
    }
    if !slot.requires.is_empty() {
        sheet.detail(format!("needs {}", code_list(&slot.requires)), None);
    }
    if slot.other_keys == OtherKeys::Keep {
        let odd = Specimen::new(sheet, kind, slot).with(&Keys::from_iter([("unheard-of".into(), json!("value"))]));
        sheet.detail("an unknown key does no harm", odd.arrives(sheet, 1));
    }
    for (keys, effect) in [(&slot.hide, "hides a file"), (&slot.manual, "leaves it to the user")] {
        if !keys.is_empty() {
            let hidden = Specimen::new(sheet, kind, slot).with(keys);
            sheet
                .detail(format!("{} {effect}", show_keys(keys)), hidden.arrives(sheet, 0).filter(|_| !hidden.is_run()));
        }
    }
    if let Some(sidecar) = &slot.manual_file {
        let manual = Specimen::new(sheet, kind, slot);
        let file = manual.path().folder().join(sidecar.path.as_str());
        let hidden = manual
            .arrives(sheet, 0)
            .map(|it| it.set(sheet.scope, file, Format::Yaml, &sidecar.key, sidecar.value.clone()));
        sheet.detail(
            format!("`{}: {}` in `{}` leaves it to the user", sidecar.key.join("."), sidecar.value, sidecar.path),
            hidden,
        );
    }
}

fn same_name(sheet: &mut Sheet, kind: Kind, earlier: &Slot, slot: &Slot) {
    let first = Specimen::new(sheet, kind, earlier);
    let second = Specimen { name: first.name.clone(), ..Specimen::new(sheet, kind, slot) };
    let counts = |later| vec![Check::AtStart(first.marker, 1), Check::AtStart(second.marker, later)];
    let (outcome, checks) = match slot.same_name {
        SameName::First | SameName::Any if slot.listing == Listing::Names => {
            ("the name is listed once", vec![Check::AtStart(first.marker, 1)])
        }
        SameName::First => ("only that one is loaded", counts(0)),
        SameName::All => ("both are loaded", counts(1)),
        SameName::Any => ("one of the two is loaded", vec![Check::Either(first.marker, second.marker)]),
        SameName::Unknown => return,
    };
    let both = first
        .arrives(sheet, 1)
        .zip(second.arrives(sheet, 1))
        .map(|(one, other)| Experiment { checks, ..one.beside(other) });
    sheet.detail(format!("if `{}` has the same name, {outcome}", sheet.scope.show(&earlier.path)), both);
}

fn both_scopes(sheet: &mut Sheet, kind: Kind, slot: &Slot) {
    let (user, project) = (sheet.target, sheet.project);
    let Some((winner, near)) = user.client.user.wins.get(&kind).zip(project.slots(kind).next()) else { return };
    let own = Specimen::new(sheet, kind, slot);
    let rival = Specimen { name: own.name.clone(), ..Specimen::new(sheet, kind, near) };
    (sheet.scope, sheet.target) = (Scope::Project, project);
    let planted = rival.arrives(sheet, 1);
    (sheet.scope, sheet.target) = (Scope::User, user);
    let counts = |mine, theirs| vec![Check::AtStart(own.marker, mine), Check::AtStart(rival.marker, theirs)];
    let (outcome, checks) = match winner {
        Winner::User => ("the user's is loaded", counts(1, 0)),
        Winner::Project => ("the project's is loaded", counts(0, 1)),
        Winner::Both => ("both are loaded", counts(1, 1)),
        Winner::Either | Winner::Merged => ("one of the two is loaded", vec![Check::Either(own.marker, rival.marker)]),
    };
    // Where both commands are kept, a client renames one.
    let both = own.arrives(sheet, 1).zip(planted).filter(|_| !own.is_run());
    let both = both.map(|(one, other)| Experiment { checks, ..one.beside(other) });
    sheet.detail(format!("if the project's `{}` has the same name, {outcome}", near.path), both);
}

fn capped(sheet: &mut Sheet, kind: Kind, slot: &Slot, cap: &Cap) {
    /// Room for the dots that a client puts where it cuts.
    const MARGIN: usize = 4;
    let padded = |sheet: &mut Sheet, length: usize| {
        let mut long = Specimen::new(sheet, kind, slot);
        match cap.of {
            Measure::Description => long.description = format!("{:x>length$}", long.description),
            Measure::Name => long.name = format!("{:x<length$}", long.name),
            _ => return None,
        }
        Some(long)
    };
    let testable = |sheet: &mut Sheet| {
        let (fits, too_long) = (padded(sheet, cap.limit.checked_sub(MARGIN)?)?, padded(sheet, cap.limit + MARGIN)?);
        let both = fits.arrives(sheet, 1)?.beside(too_long.planted(sheet)).expect(Check::AtStart(too_long.marker, 0));
        // Long descriptions would crowd others out of a client's catalogue.
        Some(Experiment { alone: cap.of == Measure::Description, ..both })
    };
    let experiment = if cap.limit < 10_000 { testable(sheet) } else { None };
    let part = json!(cap.of).as_str().unwrap_or_default().to_owned();
    sheet.detail(format!("beyond {} characters of {part} the client {}", cap.limit, cap.beyond), experiment);
}

/// Plants the item in the client's own format and in each that is common among the others.
fn unread(sheet: &mut Sheet, kind: Kind, path: &RelPath, own: Option<&Slot>) {
    let common = |suffix: &str| Slot {
        suffixes: if kind == Kind::Skill { Vec::new() } else { vec![suffix.to_owned()] },
        fields: ["name", "description"].map(|field| (field.to_owned(), field.to_owned())).into(),
        always: Some(Keys::from_iter((suffix == ".mdc").then(|| ("alwaysApply".to_owned(), json!(true))))),
        among_skills: true,
        ..Slot::default()
    };
    let suffixes: &[&str] = if kind == Kind::Rule { &[".md", ".mdc", ".instructions.md"] } else { &[".md"] };
    let own = own.filter(|slot| !slot.needs_switches && kind != Kind::Command).cloned();
    let mut experiment = Experiment::default();
    for slot in own.into_iter().chain(suffixes.iter().map(|suffix| common(suffix))) {
        let stray = Specimen { folder: path.clone(), ..Specimen::new(sheet, kind, &slot) };
        experiment = experiment.beside(stray.planted(sheet)).expect(Check::InAll(stray.marker, 0));
    }
    sheet.about(kind, path, &None);
    sheet.detail("is not read", experiment);
}
