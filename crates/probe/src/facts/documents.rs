//! The facts about rules, skills, subagents and commands.

use serde_json::{Value, json};
use terret_clients::{Cap, GlobStyle, Keys, Listing, Measure, OtherKeys, SameName, Slot, Syntax, Winner};
use terret_model::text::code_list;
use terret_model::{Format, Kind, RelPath, SKILL_FILE};

use super::experiment::{Check, Experiment, Planted};
use super::list::{FactList, show_keys, show_switch};
use super::scope::Scope;
use crate::marker::Marker;

pub fn list(facts: &mut FactList) {
    for kind in [Kind::Rule, Kind::Skill, Kind::Agent, Kind::Command] {
        let slots: Vec<&Slot> = facts.target.slots(kind).collect();
        for (rank, slot) in slots.iter().enumerate() {
            facts.about(kind, &slot.path, &slot.evidence);
            reading(facts, kind, slot);
            if let Some(earlier) = rank.checked_sub(1).and_then(|rank| slots.get(rank)) {
                same_name(facts, kind, earlier, slot);
            }
            if facts.scope == Scope::Project {
                keys(facts, kind, slot);
                slot.caps.iter().for_each(|cap| capped(facts, kind, slot, cap));
            } else if rank == 0 {
                both_scopes(facts, kind, slot);
            }
        }
        facts.not_read(kind).into_iter().for_each(|path| unread(facts, kind, path, slots.first().copied()));
    }
}

/// A test item. Its marker lies in the part that a client sends: a rule's body, or another item's description.
#[derive(Clone)]
struct Sample<'a> {
    kind: Kind,
    slot: &'a Slot,
    marker: Marker,
    name: String,
    description: String,
    folder: RelPath,
    suffix: &'a str,
    keys: Keys,
}

impl<'a> Sample<'a> {
    fn new(facts: &mut FactList, kind: Kind, slot: &'a Slot) -> Self {
        let marker = facts.marker();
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

    fn planted(&self, facts: &FactList) -> Experiment {
        let experiment = Experiment { without: self.slot.unless.clone(), ..Experiment::default() };
        let mut experiment = experiment.plant(facts.scope, self.path(), Planted::Whole(self.text()));
        if self.kind == Kind::Agent && facts.scope == Scope::Project {
            experiment.agents.push((self.name.clone(), self.path()));
        }
        experiment.command = self.is_run().then(|| self.name.clone());
        self.slot
            .switches
            .iter()
            .fold(experiment, |experiment, switch| facts.switched(experiment, switch, &self.path()))
    }

    /// The experiment that it arrives this often, if this client can be made to show that.
    fn arrives(&self, facts: &FactList, times: usize) -> Option<Experiment> {
        let runs_commands = facts.target.launch().is_some_and(|launch| launch.command.is_some());
        let scoped_only = self.kind == Kind::Rule && self.slot.always.is_none();
        (!scoped_only && self.slot.listing != Listing::None && (runs_commands || !self.is_run()))
            .then(|| self.planted(facts).expect(Check::AtStart(self.marker, times)))
    }
}

fn reading(facts: &mut FactList, kind: Kind, slot: &Slot) {
    let plain = Sample::new(facts, kind, slot);
    let pattern = match &slot.list {
        Some(list) => list.key.join("."),
        None if kind == Kind::Skill => format!("*/{SKILL_FILE}"),
        None => format!("*{}", plain.suffix),
    };
    let mut conditions: Vec<String> = slot.switches.iter().map(show_switch).collect();
    conditions.extend([&slot.set, &plain.keys].into_iter().filter(|keys| !keys.is_empty()).map(show_keys));
    let conditions = if conditions.is_empty() { String::new() } else { format!(", with {}", conditions.join(" and ")) };
    facts.slot(format!("`{pattern}` is read{conditions}"), plain.arrives(facts, 1));
    for suffix in slot.suffixes.iter().skip(1) {
        let other = Sample { suffix, ..Sample::new(facts, kind, slot) };
        facts.detail(format!("`*{suffix}` is read too"), other.arrives(facts, 1));
    }
    if slot.nested {
        let deep = Sample { folder: slot.path.join("group"), ..Sample::new(facts, kind, slot) };
        // Clients differ in how they spell a nested command's name.
        facts.detail("subfolders are read", deep.arrives(facts, 1).filter(|_| !deep.is_run()));
    }
    if let Some(globs) = &slot.globs {
        let mut scoped = Sample::new(facts, kind, slot);
        // A list shows the glob, so its folder is what to look for.
        let folder = facts.marker();
        let glob = format!("{folder}/**/*.txt");
        scoped.keys = globs.set.clone();
        scoped.keys.insert(globs.key.clone(), if globs.style == GlobStyle::List { json!([glob]) } else { json!(glob) });
        let waits = scoped.planted(facts).expect(Check::AtStart(scoped.marker, 0));
        let (how, experiment) = if globs.listed {
            ("is listed, for the model to read", waits.expect(Check::AtStart(folder, 1)))
        } else {
            let touched = waits.touch(RelPath::of(&format!("{folder}/deep/sample.txt")));
            ("arrives once a matching file is read", touched.expect(Check::InAll(scoped.marker, 1)))
        };
        facts.detail(format!("with `{}`, a rule {how}", globs.key), experiment);
    }
    match slot.listing {
        Listing::Descriptions => {}
        Listing::Names => facts.detail("the model sees names, but no descriptions", None),
        Listing::None => facts.detail("the model is not told what is there", None),
    }
    if !slot.unless.is_empty() {
        facts.detail(format!("is not read if one of {} exists", code_list(&slot.unless)), None);
    }
    facts.awaits(slot.awaits.as_ref());
}

fn keys(facts: &mut FactList, kind: Kind, slot: &Slot) {
    if !slot.fields.is_empty() {
        facts.detail(format!("has the fields {}", code_list(slot.fields.values())), None);
    }
    if !slot.requires.is_empty() {
        facts.detail(format!("needs {}", code_list(&slot.requires)), None);
    }
    if slot.other_keys == OtherKeys::Keep {
        let odd = Sample::new(facts, kind, slot).with(&Keys::from_iter([("unheard-of".into(), json!("value"))]));
        facts.detail("an unknown key does no harm", odd.arrives(facts, 1));
    }
    for (keys, effect) in [(&slot.hide, "hides a file"), (&slot.manual, "leaves it to the user")] {
        if !keys.is_empty() {
            let hidden = Sample::new(facts, kind, slot).with(keys);
            facts
                .detail(format!("{} {effect}", show_keys(keys)), hidden.arrives(facts, 0).filter(|_| !hidden.is_run()));
        }
    }
    if let Some(sidecar) = &slot.manual_file {
        let manual = Sample::new(facts, kind, slot);
        let file = manual.path().folder().join(sidecar.path.as_str());
        let hidden = manual
            .arrives(facts, 0)
            .map(|it| it.set(facts.scope, file, Format::Yaml, &sidecar.key, sidecar.value.clone()));
        facts.detail(
            format!("`{}: {}` in `{}` leaves it to the user", sidecar.key.join("."), sidecar.value, sidecar.path),
            hidden,
        );
    }
}

fn same_name(facts: &mut FactList, kind: Kind, earlier: &Slot, slot: &Slot) {
    let first = Sample::new(facts, kind, earlier);
    let second = Sample { name: first.name.clone(), ..Sample::new(facts, kind, slot) };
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
        .arrives(facts, 1)
        .zip(second.arrives(facts, 1))
        .map(|(one, other)| Experiment { checks, ..one.beside(other) });
    facts.detail(format!("if `{}` has the same name, {outcome}", facts.scope.show(&earlier.path)), both);
}

fn both_scopes(facts: &mut FactList, kind: Kind, slot: &Slot) {
    let (user, project) = (facts.target, facts.project);
    let Some((winner, near)) = user.winner(kind).zip(project.slots(kind).next()) else { return };
    let own = Sample::new(facts, kind, slot);
    let rival = Sample { name: own.name.clone(), ..Sample::new(facts, kind, near) };
    (facts.scope, facts.target) = (Scope::Project, project);
    let planted = rival.arrives(facts, 1);
    (facts.scope, facts.target) = (Scope::User, user);
    let counts = |mine, theirs| vec![Check::AtStart(own.marker, mine), Check::AtStart(rival.marker, theirs)];
    let (outcome, checks) = match winner {
        Winner::User => ("the user's is loaded", counts(1, 0)),
        Winner::Project => ("the project's is loaded", counts(0, 1)),
        Winner::Both => ("both are loaded", counts(1, 1)),
        Winner::Either | Winner::Merged => ("one of the two is loaded", vec![Check::Either(own.marker, rival.marker)]),
    };
    // Where both commands are kept, a client renames one.
    let both = own.arrives(facts, 1).zip(planted).filter(|_| !own.is_run());
    let both = both.map(|(one, other)| Experiment { checks, ..one.beside(other) });
    facts.detail(format!("if the project's `{}` has the same name, {outcome}", near.path), both);
}

fn capped(facts: &mut FactList, kind: Kind, slot: &Slot, cap: &Cap) {
    /// Room for the dots that a client puts where it cuts.
    const MARGIN: usize = 4;
    let padded = |facts: &mut FactList, length: usize| {
        let mut long = Sample::new(facts, kind, slot);
        match cap.of {
            Measure::Description => long.description = format!("{:x>length$}", long.description),
            Measure::Name => long.name = format!("{:x<length$}", long.name),
            _ => return None,
        }
        Some(long)
    };
    let testable = |facts: &mut FactList| {
        let (fits, too_long) = (padded(facts, cap.limit.checked_sub(MARGIN)?)?, padded(facts, cap.limit + MARGIN)?);
        let both = fits.arrives(facts, 1)?.beside(too_long.planted(facts)).expect(Check::AtStart(too_long.marker, 0));
        // Long descriptions would crowd others out of a client's catalogue.
        Some(Experiment { alone: cap.of == Measure::Description, ..both })
    };
    let experiment = if cap.limit < 10_000 { testable(facts) } else { None };
    let part = json!(cap.of).as_str().unwrap_or_default().to_owned();
    facts.detail(format!("beyond {} characters of {part} the client {}", cap.limit, cap.beyond), experiment);
}

/// Plants the item in the client's own format and in each that is common among the others.
fn unread(facts: &mut FactList, kind: Kind, path: &RelPath, own: Option<&Slot>) {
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
        let stray = Sample { folder: path.clone(), ..Sample::new(facts, kind, &slot) };
        experiment = experiment.beside(stray.planted(facts)).expect(Check::InAll(stray.marker, 0));
    }
    facts.about(kind, path, &None);
    facts.detail("is not read", experiment);
}
