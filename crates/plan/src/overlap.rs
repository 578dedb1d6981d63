//! Items of a project that a client also finds in the home folder, whoever put them there.
//!
//! This changes reports only: what a checkout tracks never depends on a home folder.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use terret_clients::{Registry, Surface, Winner};
use terret_dialects::plain_name;
use terret_load::hooks::{Entries, runner_layers};
use terret_load::servers::FoundServer;
use terret_load::slot::DOCUMENT_KINDS;
use terret_load::{Reader, SettingsCache, documents, instructions, servers};
use terret_model::{
    BlockStyle, Code, Delivery, Diagnostic, Document, INSTRUCTIONS_FILE, Kind, Problem, ProblemKind, RelPath,
    SKILL_FILE, Severity, Transport, Trigger,
};
use terret_source::Source;
use terret_tree::Tree;

use crate::plan::Plan;

/// Shorter texts, such as a heading, are in two files by chance.
const TELLING_BYTES: usize = 16;
const WAY_OUT: &str = "keep it at one scope, or rename one of the two";

/// What one surface finds in the home folder. A file that cannot be read holds nothing.
#[derive(Default)]
struct AtHome {
    /// The folder or file that has each name, by kind.
    names: HashMap<(Kind, String), RelPath>,
    /// Its instruction files and rules.
    texts: Vec<(RelPath, Arc<str>)>,
    servers: HashMap<String, FoundServer>,
}

/// What comes of an item being at both scopes.
enum Overlap {
    Duplicate(&'static str),
    Shadowed(Severity, &'static str),
}

impl AtHome {
    /// Settings files can be large, so they are read only for a kind that the project has.
    fn read(home: &Reader<'_>, registry: &Registry, target: &Surface, kinds: &BTreeSet<Kind>) -> Self {
        let mut found = Self::default();
        let (texts, _) = instructions::find(home, target, &RelPath::root());
        found.texts.extend(texts.into_iter().map(|text| (text.path, text.always)));
        for kind in DOCUMENT_KINDS {
            for slot in target.slots(kind) {
                for member in documents::members(home, target, kind, slot) {
                    if kind == Kind::Rule {
                        found.texts.extend(home.text(&member.path).map(|text| (slot.path.clone(), text)));
                    } else {
                        found.names.insert((kind, plain_name(&member.name)), slot.path.clone());
                    }
                }
            }
        }
        if kinds.contains(&Kind::Mcp) {
            found.servers = servers::find(home, target).into_iter().rev().map(|it| (it.name.clone(), it)).collect();
        }
        if kinds.contains(&Kind::Hook) {
            let hooks = Entries::read(home, registry, target).hooks(&runner_layers(home));
            for hook in hooks.into_iter().filter(|hook| hook.is_behind_runner) {
                found.names.insert((Kind::Hook, plain_name(&hook.name)), hook.path);
            }
        }
        found
    }

    fn holding(&self, text: &str) -> Option<&RelPath> {
        let text = Some(text.trim()).filter(|text| text.len() >= TELLING_BYTES)?;
        self.texts.iter().find(|(_, whole)| whole.contains(text)).map(|(path, _)| path)
    }

    /// The place in the home folder that has this item too, and the kind that it has there.
    fn twin(&self, delivery: &Delivery, document: Option<&Document>, instructions: &str) -> Option<(&RelPath, Kind)> {
        if let Some(skill) = delivery.paths.first().filter(|path| path.name() == SKILL_FILE) {
            return Some((self.names.get(&(Kind::Skill, plain_name(skill.folder().name())))?, Kind::Skill));
        }
        let place = match (delivery.kind, document) {
            (Kind::Rule, Some(rule)) if rule.trigger() != Trigger::OnDemand => self.holding(&rule.body)?,
            (Kind::Instructions, _) if delivery.name == INSTRUCTIONS_FILE => self.holding(instructions)?,
            (Kind::Mcp, _) => &self.servers.get(&delivery.name)?.path,
            (kind, _) => self.names.get(&(kind, plain_name(document.map_or(&delivery.name, Document::name))))?,
        };
        Some((place, delivery.kind))
    }
}

fn overlap(target: &Surface, kind: Kind, transports_differ: bool) -> Overlap {
    let winner = match kind {
        Kind::Instructions | Kind::Rule | Kind::Hook => Some(Winner::Both),
        _ => target.winner(kind),
    };
    match winner {
        None => Overlap::Duplicate("and both may be loaded"),
        Some(Winner::Both) => Overlap::Duplicate("and both are loaded"),
        Some(Winner::Merged) if transports_differ => {
            Overlap::Duplicate("with another transport, and the two merge into an invalid server")
        }
        Some(Winner::Merged) => {
            Overlap::Shadowed(Severity::Warning, "and keys that the project's lacks are taken from there")
        }
        Some(Winner::User) => Overlap::Shadowed(Severity::Warning, "and that one is used instead of the project's"),
        Some(Winner::Either) => Overlap::Shadowed(Severity::Warning, "and either may be used"),
        Some(Winner::Project) => Overlap::Shadowed(Severity::Note, "and the project's is used instead"),
    }
}

impl Plan {
    /// Reports each item that a client would load twice, or in one version only, because the home folder has it too.
    /// `user` are the project's surfaces as they read `home`, and come from `registry`.
    pub fn compare_with_home(
        &mut self,
        project: &Tree,
        source: &Source,
        home: &Tree,
        settings: &SettingsCache,
        registry: &Registry,
        user: &[Surface],
    ) {
        let layers = [&source.shared, &source.personal];
        let documents: HashMap<_, _> = layers.iter().flat_map(|it| &it.documents).map(|it| (&it.meta.id, it)).collect();
        let transports: HashMap<_, _> =
            layers.iter().flat_map(|it| &it.servers).map(|it| (&it.meta.id.name, it.transport)).collect();
        let file = RelPath::of(INSTRUCTIONS_FILE);
        let whole = Reader::new(project).text(&file).unwrap_or_default();
        let instructions = terret_edit::block::remove(&file, BlockStyle::Markdown, &whole).unwrap_or_default();
        let (reader, kinds) =
            (Reader::sharing(home, settings), self.deliveries.iter().map(|delivery| delivery.kind).collect());
        let mut shadowed: BTreeMap<_, BTreeSet<&str>> = BTreeMap::new();
        for target in user {
            let at_home = AtHome::read(&reader, registry, target, &kinds);
            if at_home.names.is_empty() && at_home.texts.is_empty() && at_home.servers.is_empty() {
                continue;
            }
            for delivery in self.deliveries.iter_mut().filter(|it| it.surface == target.id && it.arrives()) {
                let document = documents.get(&delivery.item()).copied();
                let Some((place, kind)) = at_home.twin(delivery, document, &instructions) else { continue };
                let is_program = transports.get(&delivery.name) == Some(&Transport::Stdio);
                let server = at_home.servers.get(&delivery.name).filter(|_| kind == Kind::Mcp);
                let also = format!("it is also in `{}`", home.shown(place));
                match overlap(target, kind, server.is_some_and(|server| server.words.is_empty() == is_program)) {
                    Overlap::Duplicate(how) => {
                        delivery.report(Problem::new(ProblemKind::Duplicate, format!("{also}, {how}")).hint(WAY_OUT));
                    }
                    Overlap::Shadowed(severity, how) => {
                        let message = format!("{also}, {how}");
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
