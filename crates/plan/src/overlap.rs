//! Items of a project that a client also finds in the home folder, whoever put them there.
//!
//! This changes reports only: what a checkout tracks never depends on a home folder.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;
use terret_clients::{McpShape, McpSlot, Target, Winner};
use terret_dialects::plain_name;
use terret_model::{
    Code, Delivery, Diagnostic, Document, INSTRUCTIONS_FILE, Kind, Problem, ProblemKind, RelPath, SKILL_FILE,
    SOURCE_DIR, Server, Severity, Transport, Trigger, text,
};
use terret_source::Source;
use terret_tree::Tree;

use crate::plan::Plan;

/// Shorter texts, such as a heading, are in two files by chance.
const TELLING_BYTES: usize = 16;
const WAY_OUT: &str = "keep it at one scope, or rename one of the two";

/// What one surface finds in the home folder. A file that cannot be read holds nothing.
#[derive(Default)]
struct Holdings<'a> {
    /// The folder or file that has each name, by kind.
    names: HashMap<(Kind, String), RelPath>,
    /// Its instruction files and rules.
    texts: Vec<(RelPath, String)>,
    /// The files that hold servers, each with its map of them.
    servers: Vec<(RelPath, &'a McpSlot, Value)>,
}

impl<'a> Holdings<'a> {
    fn of(home: &Tree, target: &'a Target, with_servers: bool) -> Self {
        let mut found = Self::default();
        let exists = |path: &RelPath| home.is_file(path).unwrap_or(false);
        let read = |path: &RelPath| Some(text::normalise(&home.read_text(path).ok()??).into_owned());
        let loaded = target.instruction_slots().filter(|slot| slot.switch.is_none() && !slot.unless.iter().any(exists));
        found.texts.extend(loaded.filter_map(|slot| Some((slot.path.clone(), read(&slot.path)?))));
        for slot in target.slots(Kind::Skill) {
            let names = home.list(&slot.path).unwrap_or_default().into_iter().map(|(name, _)| name);
            let skills = names.filter(|name| exists(&slot.path.join(name).join(SKILL_FILE)));
            found.names.extend(skills.map(|name| ((Kind::Skill, plain_name(&name)), slot.path.clone())));
        }
        for kind in [Kind::Rule, Kind::Agent, Kind::Command] {
            for slot in target.slots(kind) {
                for (path, _) in home.walk(&slot.path).unwrap_or_default() {
                    match path.below(&slot.path).and_then(|below| slot.stem(below)) {
                        Some(_) if kind == Kind::Rule => {
                            found.texts.extend(read(&path).map(|it| (slot.path.clone(), it)))
                        }
                        Some(name) => drop(found.names.insert((kind, plain_name(name)), slot.path.clone())),
                        None => {}
                    }
                }
            }
        }
        for slot in target.mcp_slots().filter(|_| with_servers) {
            let Some(file) = target.client.files.get(&slot.file) else { continue };
            let Some(path) = file.instead.iter().chain([&file.path]).find(|path| exists(path)) else { continue };
            let map = |text: String| {
                terret_edit::get(&terret_edit::parse(path, file.format, &text).ok()?, &slot.key).cloned()
            };
            found.servers.extend(read(path).and_then(map).map(|servers| (path.clone(), slot, servers)));
        }
        let hooks = target.client.hooks.as_ref().and_then(|hooks| hooks.path.as_ref());
        if let Some(file) = hooks.filter(|file| read(file).is_some_and(|text| text.contains("--user"))) {
            let names = home.list(&RelPath::of(SOURCE_DIR).join("hooks")).unwrap_or_default();
            found.names.extend(names.into_iter().map(|(name, _)| ((Kind::Hook, plain_name(&name)), file.clone())));
        }
        found
    }

    fn is_empty(&self) -> bool {
        self.names.is_empty() && self.texts.is_empty() && self.servers.is_empty()
    }

    fn holding(&self, text: &str) -> Option<&RelPath> {
        let text = Some(text.trim()).filter(|text| text.len() >= TELLING_BYTES)?;
        self.texts.iter().find(|(_, whole)| whole.contains(text)).map(|(path, _)| path)
    }

    /// The place in the home folder that has this item too, and the kind that it has there.
    fn twin(&self, project: &Tree, delivery: &Delivery, document: Option<&Document>) -> Option<(&RelPath, Kind)> {
        let named = |kind, name: &str| Some((self.names.get(&(kind, plain_name(name)))?, kind));
        let is_skill = delivery.paths.first().filter(|path| path.name() == SKILL_FILE);
        match (delivery.kind, is_skill, document) {
            (_, Some(path), _) => named(Kind::Skill, path.folder().name()),
            (Kind::Rule, _, Some(rule)) if rule.trigger() != Trigger::OnDemand => {
                Some((self.holding(&rule.body)?, Kind::Rule))
            }
            (Kind::Instructions, ..) if delivery.name == INSTRUCTIONS_FILE => {
                let file = RelPath::of(INSTRUCTIONS_FILE);
                let whole = project.read_text(&file).ok()??;
                let own =
                    terret_edit::block::remove(&file, terret_model::BlockStyle::Markdown, &text::normalise(&whole));
                Some((self.holding(&own.ok()?)?, Kind::Instructions))
            }
            (Kind::Mcp, ..) => Some((self.server(&delivery.name)?.0, Kind::Mcp)),
            (kind, _, document) => named(kind, document.map_or(&delivery.name, Document::name)),
        }
    }

    /// The file that has a server of this name, and whether that one is a program.
    fn server(&self, name: &str) -> Option<(&RelPath, bool)> {
        self.servers.iter().find_map(|(path, slot, servers)| {
            let entry = servers.get(name)?;
            Some((path, slot.stdio.as_ref().is_some_and(|McpShape { target, .. }| entry.get(target).is_some())))
        })
    }
}

impl Plan {
    /// Reports each item that a client would load twice, or in one version only, because the home folder has it too.
    /// `user` are the project's surfaces as they read `home`.
    pub fn compare_with_home(&mut self, project: &Tree, source: &Source, home: &Tree, user: &[Target]) {
        let layers = [&source.shared, &source.personal];
        let documents: HashMap<_, _> = layers.iter().flat_map(|it| &it.documents).map(|it| (&it.meta.id, it)).collect();
        let servers: HashMap<_, &Server> =
            layers.iter().flat_map(|it| &it.servers).map(|it| (&it.meta.id.name, it)).collect();
        let mut shadowed: BTreeMap<_, BTreeSet<&str>> = BTreeMap::new();
        for target in user {
            let holdings = Holdings::of(home, target, !servers.is_empty());
            let arrives = |it: &&mut Delivery| it.surface == target.id && it.arrives();
            for delivery in self.deliveries.iter_mut().take_while(|_| !holdings.is_empty()).filter(arrives) {
                let document = documents.get(&delivery.item()).copied();
                let Some((place, kind)) = holdings.twin(project, delivery, document) else { continue };
                let place = home.shown(place);
                let is_program = servers.get(&delivery.name).map(|server| server.transport == Transport::Stdio);
                let differs = kind == Kind::Mcp && holdings.server(&delivery.name).map(|it| it.1) != is_program;
                let always_both = matches!(kind, Kind::Instructions | Kind::Rule | Kind::Hook).then_some(Winner::Both);
                let how = match always_both.or(target.client.user.wins.get(&kind).copied()) {
                    Some(Winner::Both) => Err("and both are loaded"),
                    Some(Winner::Merged) if differs => {
                        Err("with another transport, and the two merge into an invalid server")
                    }
                    None => Err("and both may be loaded"),
                    Some(Winner::Merged) => {
                        Ok((Severity::Warning, "and keys that the project's lacks are taken from there"))
                    }
                    Some(Winner::User) => Ok((Severity::Warning, "and that one is used instead of the project's")),
                    Some(Winner::Either) => Ok((Severity::Warning, "and either may be used")),
                    Some(Winner::Project) => Ok((Severity::Note, "and the project's is used instead")),
                };
                let message = format!("it is also in `{place}`, {}", how.map_or_else(|how| how, |(_, how)| how));
                match how {
                    Err(_) => delivery.report(Problem::new(ProblemKind::Duplicate, message).hint(WAY_OUT)),
                    Ok((severity, _)) => {
                        delivery.note(&message);
                        shadowed.entry((delivery.item(), severity, message)).or_default().insert(&target.client.id);
                    }
                }
            }
        }
        for ((item, severity, message), clients) in shadowed {
            let message = format!("{}: {item}: {message}", Vec::from_iter(clients).join(", "));
            let found = Diagnostic::new(severity, Code::Shadowed, message);
            self.warnings.push(if severity == Severity::Note { found } else { found.hint(WAY_OUT) });
        }
    }
}
