//! Makes the scratch copy: the prose with its markers, the settings with recorders, and nothing else.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::json;
use terret_clients::{Client, ConfigFile, Registry, Surface};
use terret_hook::touch::Record;
use terret_hook::without_terret::FALLBACK_FOLDER;
use terret_hook::{Command, ONLY_PROGRAM, Permission, entry, event};
use terret_load::documents::has_manual_file;
use terret_load::{Loaded, Reader, scan};
use terret_model::text::{count, normalise};
use terret_model::{
    Code, Content, Delivery, Diagnostic, Document, Format, ItemId, Kind, Output, RelPath, Result, SKILL_FILE,
    SOURCE_DIR, Trigger,
};
use terret_tree::{Entry, Tree};

use super::hooks::{self, Runner};
use super::item::Items;
use super::originals::{Original, Originals, is_prose};
use super::passages::{self, Carrier};
use super::restrictions::{self, Attempt};
use super::trials::{Trials, Writer};
use super::{inert, listings, settings};
use crate::sandbox::{Files, Scenario, Start, recorder};

/// What terret means the clients to get. It is empty for a repository that does not use terret.
#[derive(Debug, Clone, Copy, Default)]
pub struct Intent<'a> {
    pub documents: &'a [Document],
    pub permissions: &'a [(ItemId, Permission)],
    pub deliveries: &'a [Delivery],
    pub outputs: &'a [Output],
    /// The patterns of `[accept]`, each with its reason.
    pub accept: &'a [(String, String)],
}

impl Intent<'_> {
    /// Whether the item is an imported file that is also a rule. It is observed as that rule.
    fn imports_a_rule(&self, id: &ItemId) -> bool {
        let is_its_file = |it: &Document| it.kind() == Kind::Rule && it.meta.path.as_str() == id.name;
        id.kind == Kind::Instructions && self.documents.iter().any(is_its_file)
    }
}

pub struct Scratch<'a> {
    omissions: Vec<Diagnostic>,
    pub(super) intent: Intent<'a>,
    /// By surface and item.
    pub(super) deliveries: HashMap<(&'a str, ItemId), &'a Delivery>,
    pub(super) planned: BTreeSet<ItemId>,
    pub(super) items: Items,
    pub(super) found: BTreeMap<RelPath, Original>,
    /// What the clients' data says that each surface loads from the project.
    pub(super) loaded: Vec<Loaded>,
    /// The settings files that exist.
    pub(super) settings: BTreeSet<RelPath>,
    /// The texts of those files that decide what is loaded.
    pub(super) mentioned: BTreeSet<String>,
    pub(super) runner: Runner,
    pub(super) trials: Trials,
    /// The calls that try the restrictions, in runs of their own.
    pub(super) attempts: Vec<Attempt>,
    pub(super) scenario: Scenario,
}

impl<'a> Scratch<'a> {
    /// `surfaces` are those to be run. The files of all clients are copied, since one may read another's.
    pub fn of(
        tree: &Tree,
        registry: &Registry,
        surfaces: &[Surface],
        intent: Intent<'a>,
        start: Start,
    ) -> Result<Self> {
        let clients = &registry.ids().map(|id| registry.client(id)).collect::<Result<Vec<_>>>()?;
        let ids: Vec<&str> = registry.ids().chain(surfaces.iter().map(|surface| surface.id.as_str())).collect();
        let loaded = scan(&Reader::new(tree), registry, surfaces);
        let launches = clients.iter().flat_map(|client| &client.launch);
        let active = launches.flat_map(|launch| &launch.active_fields).map(String::as_str).collect();
        let (files, items, omissions) = Default::default();
        let mut copier = Copier { tree, clients, active, files, items, omissions };
        let mut originals = Originals::of(tree, &registry.targets(&ids)?)?;
        let mut runner = Runner::copy(tree, &mut copier.items, &mut copier.files)?;
        let planned: BTreeSet<ItemId> = intent.deliveries.iter().map(Delivery::item).collect();
        for hook in loaded.iter().flat_map(|loaded| &loaded.hooks).filter(|hook| !hook.is_behind_runner) {
            let id = ItemId::new(Kind::Hook, &hook.name);
            if let Some(Command::Shell(command)) = &hook.command
                && planned.contains(&id)
            {
                copier.items.native_hooks.entry((hook.event.clone(), command.clone())).or_insert(id);
            }
        }
        let rules = restrictions::of(tree, clients, intent.permissions);
        restrictions::name_tools(&rules, &loaded, &mut copier.items);
        let roles = settings::files(tree, clients)?;
        let (mut settings, mut mentioned) = (BTreeSet::new(), BTreeSet::new());
        for (path, roles) in &roles {
            let Some(file) = tree.read(path)? else { continue };
            let rebuilt = settings::rebuild(path, &String::from_utf8_lossy(&file.bytes), roles, &mut copier.items);
            if !rebuilt.dropped.is_empty() {
                let keys = terret_model::text::code_list(&rebuilt.dropped);
                copier.omit(path, &format!("the text under {keys}, since it could name a program or an address"));
            }
            rebuilt.kept.iter().try_for_each(|value| originals.named_by_setting(value))?;
            mentioned.extend(rebuilt.kept);
            copier.put(path, rebuilt.text)?;
            settings.insert(path.clone());
        }
        for (path, roles) in roles.iter().filter(|_| !start.folder.is_root()) {
            let path = start.folder.join(path);
            let Some(text) = tree.read_text(&path).ok().flatten() else { continue };
            let rebuilt = settings::rebuild(&path, &text, roles, &mut copier.items);
            copier.put(&path, rebuilt.text)?;
        }
        copier.plain_files()?;
        copier.fallbacks(intent.outputs)?;
        copier.prose(&mut originals.files, &mut runner, intent)?;
        let approvals = copier.listings(&originals.files, intent)?;
        for path in originals.strays.iter().collect::<BTreeSet<_>>() {
            copier.omit(path, "this link, since it leads out of the project or nowhere");
        }

        let Copier { files, mut items, omissions, .. } = copier;
        let mut scenario = Scenario { project: files, agents: approvals, start, ..Scenario::default() };
        scenario.env.extend([(ONLY_PROGRAM.to_owned(), recorder::PROGRAM.to_owned())]);
        let mut writer = Writer::new(clients, roles.into_keys().collect(), &mut items, &mut scenario);
        let trials = Trials::add(&mut writer);
        let could_refuse = !trials.controls.is_empty()
            || !rules.is_empty()
            || loaded.iter().any(|loaded| !loaded.restrictions.is_empty());
        let attempts = if could_refuse { restrictions::attempts(&rules, &mut writer) } else { Vec::new() };
        // What the plan delivers and no file holds must show as missing.
        for id in planned.iter().filter(|id| id.kind <= Kind::Hook && !intent.imports_a_rule(id)) {
            items.place(id);
            if id.kind == Kind::Instructions && !is_prose(&RelPath::of(&id.name)) {
                items.get(id).unchecked =
                    Some("only prose is copied, and this is an imported file of another kind".into());
            }
        }
        scenario.to_the_end = items.list.iter().any(|item| !item.event.is_empty() && !event::has_tool(&item.event));
        items.list.sort_by(|a, b| a.id.cmp(&b.id));
        let deliveries = intent.deliveries.iter().map(|it| ((it.surface.as_str(), it.item()), it)).collect();
        let found = originals.files;
        Ok(Self {
            omissions,
            intent,
            deliveries,
            planned,
            items,
            found,
            loaded,
            settings,
            mentioned,
            runner,
            trials,
            attempts,
            scenario,
        })
    }

    /// What the copy lacks of the project, apart from the settings of other clients than these.
    pub fn omissions(&self, targets: &[Surface]) -> Vec<Diagnostic> {
        let files = || targets.iter().flat_map(|target| target.client.files.values());
        let is_read = |path: &RelPath| files().any(|file| file.path == *path || file.instead.contains(path));
        let others: Vec<&str> = self.settings.iter().filter(|path| !is_read(path)).map(RelPath::as_str).collect();
        let matters = |note: &&Diagnostic| note.file.as_deref().is_none_or(|file| !others.contains(&file));
        self.omissions.iter().filter(matters).cloned().collect()
    }

    /// Puts a file into the scratch home.
    pub fn add_to_home(&mut self, path: RelPath, text: String) {
        self.scenario.home.add(path, text);
    }

    pub fn is_empty(&self) -> bool {
        self.items.list.is_empty()
    }
}

struct Copier<'a> {
    tree: &'a Tree,
    clients: &'a [Arc<Client>],
    /// The keys of frontmatter by which any client could start a program.
    active: BTreeSet<&'a str>,
    files: Files,
    items: Items,
    omissions: Vec<Diagnostic>,
}

impl Copier<'_> {
    fn omit(&mut self, file: &RelPath, what: &str) {
        self.omissions.push(Diagnostic::note(Code::LeftOut, format!("the scratch copy lacks {what}")).file(file));
    }

    /// Writes a file behind the same links as in the project, since clients treat links and copies differently.
    fn put(&mut self, path: &RelPath, text: String) -> Result<()> {
        let mut at = RelPath::root();
        for (depth, part) in path.parts().enumerate() {
            at = at.join(part);
            if self.tree.entry(&at)? == Some(Entry::Link) {
                let Some(real) = self.tree.resolve(&at)? else { return Ok(()) };
                // Prose is copied as it is, so it must never land in a file that a client takes for settings.
                let is_last = depth + 1 == path.parts().count();
                if !is_last || (is_prose(path) && is_prose(&real)) {
                    self.files.links.insert(std::mem::replace(&mut at, real.clone()), real);
                }
            }
        }
        self.files.add(at, if is_prose(path) { inert::prose(path, &text, &self.active) } else { text });
        Ok(())
    }

    /// The files that run nothing by their nature, and terret's own plugins.
    fn plain_files(&mut self) -> Result<()> {
        let (mut plain, mut plugins) = (BTreeSet::from([RelPath::of(".gitignore")]), BTreeSet::new());
        for client in self.clients {
            plain.extend(client.ignore.iter().map(|file| file.path.clone()));
            plain.extend(client.permissions.iter().flat_map(|it| it.path.iter().chain(&it.local_path)).cloned());
            let hooks = client.hooks.iter().filter(|hooks| entry::module(hooks, &[], 0).is_some());
            plugins.extend(hooks.filter_map(|hooks| Some(hooks.path.as_ref()?.folder())));
        }
        // A project's own client file can name any path, such as that of a script.
        let is_inert = |path: &RelPath| path.name().ends_with("ignore") || path.name().ends_with(".rules");
        for path in plain.iter().filter(|path| is_inert(path)) {
            self.tree.read_text(path).ok().flatten().map_or(Ok(()), |text| self.put(path, text))?;
        }
        for manifest in self.clients.iter().flat_map(|client| client.files.values()).flat_map(ConfigFile::manifests) {
            if self.tree.is_file(&manifest.path)? {
                self.put(&manifest.path, terret_edit::render(manifest.format, &json!(manifest.header)))?;
            }
        }
        for dialect in self.clients.iter().flat_map(|client| &client.hooks) {
            for (path, script) in hooks::own_scripts(self.tree, dialect, &self.items) {
                self.put(&path, script)?;
            }
        }
        for folder in plugins {
            let mut foreign = 0;
            for (path, _) in self.tree.walk(&folder)? {
                match self.tree.read_text(&path).ok().flatten().filter(|text| hooks::is_own_plugin(&path, text)) {
                    Some(text) => self.put(&path, text)?,
                    None => foreign += 1,
                }
            }
            if foreign > 0 {
                self.omit(&folder, &format!("{} here: no code is run but terret's", count(foreign, "file")));
            }
        }
        Ok(())
    }

    /// The scripts that stand in for a missing terret, where they are what terret itself would write.
    fn fallbacks(&mut self, outputs: &[Output]) -> Result<()> {
        let folder = RelPath::of(SOURCE_DIR).join(FALLBACK_FOLDER);
        for output in outputs.iter().filter(|output| output.path.is_within(&folder)) {
            let (Content::File(own), Some(found)) = (&output.content, self.tree.read(&output.path)?) else { continue };
            let text = String::from_utf8_lossy(&found.bytes);
            if normalise(&text).as_bytes() == &*own.bytes {
                // It looks in the machine's own folders too, and must find no terret there.
                self.files.add(output.path.clone(), text.replace("$folder/terret", "$folder/no-terret"));
                self.files.scripts.extend(found.executable.then(|| output.path.clone()));
            } else {
                self.omit(&output.path, "this script, since it is not what `terret sync` writes");
            }
        }
        Ok(())
    }

    /// Instruction files and rules, and the rules that the runner adds.
    fn prose(
        &mut self,
        found: &mut BTreeMap<RelPath, Original>,
        runner: &mut Runner,
        intent: Intent<'_>,
    ) -> Result<()> {
        let files = || found.iter().filter(|(_, file)| matches!(file.kind, Kind::Instructions | Kind::Rule));
        let slots = self.clients.iter().flat_map(|client| &client.rules);
        let glob_keys: BTreeSet<&str> = slots.filter_map(|slot| Some(slot.globs.as_ref()?.key.as_str())).collect();
        let carrier = |(path, file): (&RelPath, &Original)| Carrier {
            path: path.clone(),
            id: Some(ItemId::new(file.kind, &file.name)),
            folder: file.folder.clone(),
            globs: file.globs(&glob_keys),
            body: file.body(),
        };
        let mut carriers: Vec<Carrier> = files().map(carrier).collect();
        let mut skills = BTreeSet::new();
        for (path, record) in &runner.records {
            let body = record.iter().map(|scoped| format!("{}\n", scoped.text)).collect();
            carriers.push(Carrier { path: path.clone(), id: None, folder: RelPath::root(), globs: Vec::new(), body });
            for scoped in record {
                let skill = scoped.file.as_ref().and_then(|file| found.get_key_value(file));
                if let Some((path, skill)) =
                    skill.filter(|(path, it)| it.kind == Kind::Skill && skills.insert((*path).clone()))
                {
                    let folder = scoped.folder.clone().unwrap_or_default();
                    carriers.push(Carrier {
                        path: path.clone(),
                        id: None,
                        folder,
                        globs: Vec::new(),
                        body: skill.body(),
                    });
                }
            }
        }
        let rule = |document: &Document| Carrier {
            path: document.meta.path.clone(),
            id: Some(document.meta.id.clone()),
            folder: RelPath::root(),
            globs: if let Trigger::Globs(globs) = document.trigger() { globs } else { Vec::new() },
            body: document.body.to_string(),
        };
        let rules = intent.documents.iter().filter(|document| document.kind() == Kind::Rule).map(rule);
        let planned = intent.deliveries.iter().filter(|it| it.kind == Kind::Instructions);
        let planned: BTreeSet<&str> =
            planned.filter(|it| !intent.imports_a_rule(&it.item())).map(|it| it.name.as_str()).collect();
        let sources: Vec<Carrier> =
            rules.chain(files().filter(|(path, _)| planned.contains(path.as_str())).map(carrier)).collect();
        let mut marks = passages::recognise(&mut self.items, &sources, &carriers);
        for (path, record) in &mut runner.records {
            let marks = marks.remove(path).unwrap_or_default();
            record.iter_mut().for_each(|scoped| scoped.text = passages::mark(&scoped.text, &marks));
            self.files.add(path.clone(), json!(Record::new(record.clone())).to_string());
        }
        let mut by_real = BTreeMap::<&RelPath, passages::Marks>::new();
        files().for_each(|(path, file)| {
            by_real.entry(&file.real).or_default().extend(marks.remove(path).unwrap_or_default())
        });
        for (path, file) in files().filter(|(_, file)| file.table.is_none()) {
            self.put(path, passages::mark(&file.text, &by_real[&file.real]))?;
        }
        for (path, skill) in found.iter_mut().filter(|(path, _)| skills.contains(*path)) {
            skill.text = passages::mark(&skill.text, &marks.remove(path).unwrap_or_default());
        }
        Ok(())
    }

    /// Skills, subagents and commands. Gives the name and file of each subagent.
    fn listings(&mut self, found: &BTreeMap<RelPath, Original>, intent: Intent<'_>) -> Result<Vec<(String, RelPath)>> {
        let delivered: HashMap<&RelPath, ItemId> =
            intent.deliveries.iter().flat_map(|it| it.paths.iter().map(|path| (path, it.item()))).collect();
        // A copy that the plan does not know is taken for the item of its name. A skill may stand for any kind.
        let mut named = HashMap::new();
        for document in intent.documents {
            named.insert((document.kind(), document.flat_name()), &document.meta.id);
            if matches!(document.kind(), Kind::Rule | Kind::Command) {
                named.entry((Kind::Skill, document.flat_name())).or_insert(&document.meta.id);
            }
        }
        let mut agents = Vec::new();
        for (path, file) in
            found.iter().filter(|(_, file)| matches!(file.kind, Kind::Skill | Kind::Agent | Kind::Command))
        {
            let name = file.front.text("name").unwrap_or(&file.name).replace('/', "-");
            // Each package may have a skill of this name.
            let known_as = if file.folder.is_root() { &name } else { &file.name };
            let id = (delivered.get(path))
                .or_else(|| delivered.get(&path.folder()).filter(|_| path.name() == SKILL_FILE))
                .or_else(|| {
                    intent
                        .documents
                        .iter()
                        .find(|it| it.meta.path == file.real && !file.folder.is_root())
                        .map(|it| &it.meta.id)
                })
                .or_else(|| named.get(&(file.kind, known_as.clone())).copied())
                .map_or_else(|| ItemId::new(file.kind, known_as), ItemId::clone);
            let marker = self.items.mark(&id, path);
            let item = self.items.get(&id);
            item.names.extend([name.clone(), file.name.replace('/', "-")]);
            if id.kind == Kind::Skill {
                item.globs.extend(file.globs(&BTreeSet::from(["paths"])));
            }
            if let Some(field) = self.active.iter().find(|field| file.kind == Kind::Agent && file.may_have(field)) {
                item.unchecked = Some(format!("its `{field}` could start a program, so it is not copied"));
                continue;
            }
            let text = match &file.table {
                Some((format, slot)) => Some(listings::table(&file.front, *format, slot, marker)),
                None => {
                    listings::mark(&file.text, marker).or_else(|| listings::mark_body(&file.text, &file.body(), marker))
                }
            };
            self.put(path, text.unwrap_or_else(|| file.text.clone()))?;
            match file.kind {
                Kind::Agent => agents.push((name, path.clone())),
                Kind::Skill => self.sidecars(path)?,
                _ => {}
            }
        }
        Ok(agents)
    }

    /// Of a skill's other files only the key that makes it manual is kept.
    fn sidecars(&mut self, skill: &RelPath) -> Result<()> {
        let reader = Reader::new(self.tree);
        for slot in self.clients.iter().flat_map(|client| &client.skills) {
            if let Some(sidecar) = &slot.manual_file
                && sidecar.value.is_boolean()
                && has_manual_file(&reader, slot, skill)
            {
                let only = sidecar.key.iter().rev().fold(sidecar.value.clone(), |inner, part| json!({part: inner}));
                self.put(&skill.folder().join(&sidecar.path), terret_edit::render(Format::Yaml, &only))?;
            }
        }
        Ok(())
    }
}
