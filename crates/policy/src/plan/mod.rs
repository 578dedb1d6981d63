//! Outputs, deliveries and guarantees. Like the other kinds, these are planned in a tracked pass and a personal one.

mod entries;
mod environment;
mod guards;
pub(crate) mod hooks;
mod ignore;
mod pasted;
mod permissions;
mod reviews;
mod settings;
mod standalone;

use std::collections::HashSet;

use terret_clients::{ConfigFile, Target};
use terret_dialects::Vocabulary;
use terret_hook::{MANIFEST_FILE, Manifest};
use terret_model::{
    Content, Delivery, Document, File, Form, Format, Kind, LOCAL_DIR, Meta, Output, Problem, ProblemKind, RelPath,
    Result, SOURCE_DIR,
};
use terret_plan::{Extension, Ground, Input, Plan};
use terret_source::Items;

use self::entries::Entries;
pub(crate) use self::environment::{SHEBANG, dev_element};
pub(crate) use self::reviews::{heading, mark};
pub(crate) use self::standalone::EJECTED_HOOKS;
use crate::Policy;

impl Policy {
    /// The whole plan: these kinds and the others.
    pub fn plan(&self, input: Input<'_>) -> Result<Plan> {
        let mut plan = terret_plan::plan_with(input, &mut Passes { policy: self, input, tracked: None })?;
        plan.warnings.extend(self.warnings.iter().cloned());
        // Unlike the other stable sorts, this one needs no scratch copy of the deliveries.
        plan.deliveries.sort_by_cached_key(|delivery| delivery.kind);
        Ok(plan)
    }
}

struct Passes<'a> {
    policy: &'a Policy,
    input: Input<'a>,
    tracked: Option<Tracked>,
}

/// What the tracked pass decided.
struct Tracked {
    outputs: Vec<Output>,
    entries: Entries,
    manifest: Manifest,
}

impl Extension for Passes<'_> {
    fn has_personal(&self) -> bool {
        self.policy.metas().any(Meta::is_personal)
    }

    fn extend(&mut self, ground: &Ground<'_>, targets: &[Target], items: &Items, plan: &mut Plan) -> Result<()> {
        let (outputs, entries, headed) = Default::default();
        let manifest = Manifest { version: Manifest::VERSION, ..Manifest::default() };
        let (policy, input, user) = (self.policy, self.input, self.input.tree.is_home());
        let tracked = self.tracked.as_ref();
        let mut pass =
            Pass { policy, input, user, ground, targets, items, tracked, plan, outputs, entries, manifest, headed };
        pass.permissions()?;
        pass.ignore()?;
        pass.guards()?;
        pass.hooks()?;
        pass.write_entries()?;
        pass.write_manifest();
        pass.settings()?;
        pass.complete_lists()?;
        pass.reviews()?;
        pass.environment()?;
        pass.pasted_servers();
        let Pass { outputs, entries, manifest, .. } = pass;
        plan.outputs.extend(outputs.iter().cloned());
        self.tracked = Some(Tracked { outputs, entries, manifest });
        Ok(())
    }
}

struct Pass<'a> {
    policy: &'a Policy,
    input: Input<'a>,
    /// The root is the home folder.
    user: bool,
    ground: &'a Ground<'a>,
    targets: &'a [Target],
    /// The items of the other kinds.
    items: &'a Items,
    /// Present in the personal pass.
    tracked: Option<&'a Tracked>,
    plan: &'a mut Plan,
    outputs: Vec<Output>,
    entries: Entries,
    manifest: Manifest,
    /// The shared files whose header has been seen to.
    headed: HashSet<RelPath>,
}

/// A structured file that is shared with the user.
#[derive(Clone)]
struct Sheet<'a> {
    path: RelPath,
    format: Format,
    file: Option<&'a ConfigFile>,
}

impl<'a> Pass<'a> {
    /// Whether this pass plans the item: the tracked one sees no personal item, and the other no item that one replaces.
    fn sees(&self, meta: &Meta) -> bool {
        match self.tracked {
            None => !meta.is_personal(),
            Some(_) => {
                meta.is_personal() || !self.policy.metas().any(|other| other.is_personal() && other.id == meta.id)
            }
        }
    }

    /// Whether the item goes into this pass's manifest: the runner does not read packs.
    fn lists(&self, meta: &Meta) -> bool {
        match meta.layer {
            terret_model::Layer::Pack(_) => self.tracked.is_none(),
            terret_model::Layer::Bound(_) => self.tracked.is_some(),
            _ => false,
        }
    }

    /// The surfaces that an item is for; none if this pass does not plan it.
    fn audience(&self, meta: &Meta) -> Vec<&'a Target> {
        let sees = self.sees(meta);
        self.targets.iter().filter(|target| sees && meta.audience.includes(&target.id)).collect()
    }

    fn vocabulary(&self) -> Vocabulary {
        let commands = self.items.documents.iter().filter(|document| document.kind() == Kind::Command);
        let (tiers, commands) = (self.input.config.models.clone(), commands.map(Document::flat_name).collect());
        Vocabulary { tiers, commands, ..Vocabulary::default() }
    }

    /// The file of that name in the client's data.
    fn sheet(&self, target: &'a Target, name: Option<&String>) -> Result<Option<Sheet<'a>>> {
        let Some(file) = name.and_then(|name| target.client.files.get(name)) else { return Ok(None) };
        Ok(Some(Sheet { path: self.ground.config_path(file)?, format: file.format, file: Some(file) }))
    }

    fn may_write(&self, path: &RelPath) -> Result<bool> {
        self.ground.may_write(&self.ground.real(path)?.unwrap_or_else(|| path.clone()))
    }

    /// Adds outputs for one file. False if that cannot be, because the file is tracked and they are personal.
    fn put(&mut self, file: Option<&ConfigFile>, mut outputs: Vec<Output>) -> Result<bool> {
        if let Some(tracked) = self.tracked {
            outputs.retain(|new| !tracked.outputs.iter().any(|old| old.path == new.path && old.content == new.content));
        }
        let Some(path) = outputs.first().map(|output| output.path.clone()) else { return Ok(true) };
        if !self.may_write(&path)? {
            return Ok(false);
        }
        if let Some(file) = file.filter(|_| self.headed.insert(path.clone())) {
            self.outputs.extend(self.ground.header(file, &path)?);
        }
        self.outputs.append(&mut outputs);
        Ok(true)
    }

    /// The personal manifest holds only what the team's lacks.
    fn write_manifest(&mut self) {
        let mut manifest = self.manifest.clone();
        if let Some(Tracked { manifest: shared, .. }) = self.tracked {
            manifest.agents.retain(|agent| !shared.agents.contains(agent));
            let differs = |name: &String| {
                self.manifest.rules.iter().any(|rule| rule.name == *name && !shared.rules.contains(rule))
            };
            manifest.rules.retain(|rule| differs(&rule.name));
        }
        if !manifest.is_empty() && !self.policy.standalone {
            let path = RelPath::of(if self.tracked.is_some() { LOCAL_DIR } else { SOURCE_DIR }).join(MANIFEST_FILE);
            let text = terret_edit::render(Format::Json, &serde_json::json!(manifest));
            self.outputs.push(Output::new(path, Content::File(File::text(text))));
        }
    }
}

/// Records that the item arrives through `path`, once the condition of that name holds.
fn arrives(delivery: &mut Delivery, form: Form, path: &RelPath, target: &Target, awaits: Option<&String>) {
    if delivery.form == Form::None {
        delivery.form = form;
        if let Some((name, condition)) = awaits.and_then(|name| target.client.conditions.get_key_value(name)) {
            delivery.wait_for(name, &condition.cure);
        }
    }
    if !delivery.paths.contains(path) {
        delivery.paths.push(path.clone());
    }
}

/// Why an item does not reach a surface.
#[derive(Debug, Clone)]
enum Obstacle {
    /// It is personal, and the only file for it is tracked.
    Tracked,
    /// What the client lacks, as a clause.
    Lacks(String),
}

impl Obstacle {
    fn lacks(what: impl Into<String>) -> Self {
        Self::Lacks(what.into())
    }

    /// `way_out` is the hint where the client is the cause.
    fn report(self, delivery: &mut Delivery, kind: ProblemKind, way_out: Option<&str>) {
        let problem = match self {
            Self::Tracked => {
                delivery.reason = "personal configuration never goes into a tracked file";
                let problem = Problem::new(kind, "it is personal, and every file that could carry it is tracked");
                problem.hint("share it with the team, or put it in your user scope")
            }
            Self::Lacks(what) => {
                delivery.reason = "the client reads no file that could carry it";
                Problem { hint: way_out.map(str::to_owned), ..Problem::new(kind, what) }
            }
        };
        delivery.report(problem);
    }
}

const EXCEPT: &str = "leave this client out with `except`";
