//! `terret.toml`, and its personal twin in `local/`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use terret_clients::{Registry, Surface};
use terret_dialects::models::TIERS;
use terret_load::slot::DOCUMENT_KINDS;
use terret_model::{
    Audience, CONFIG_FILE, Code, Diagnostic, Format, Hint, ItemId, LOCAL_DIR, Layer, ProblemKind, RelPath, Result,
    layers, text,
};
use terret_tree::Tree;

use crate::loader::check_client;
use crate::table::{Parsed, Table, every};

const FORMAT_VERSION: u64 = 1;
const KEYS: &[&str] = &[
    "version",
    "clients",
    "share_native",
    "share_from",
    "items",
    "requires",
    "disable",
    "skill_dirs",
    "output",
    "budget",
    "accept",
    "models",
    "paths",
    "packs",
    "plugin",
    "kb",
];
const USER_KEYS: &[&str] = &["accounts"];
/// Nothing that would change a tracked file is among these.
const LOCAL_KEYS: &[&str] = &["version", "clients", "disable", "accept", "paths", "repo_roots"];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum GitMode {
    #[default]
    Commit,
    Ignore,
}

/// What a glob rule becomes for a client that has none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum RuleFallback {
    /// A skill, whose text a hook adds when a matching file is touched.
    #[default]
    Both,
    Skill,
    Hook,
    Inline,
}

#[derive(Debug, Clone, Default)]
pub struct Config {
    pub clients: Vec<String>,
    /// Further clients that only this checkout serves.
    pub personal_clients: Vec<String>,
    /// What lies in the places of `clients` is source too.
    pub share_native: bool,
    /// So is what lies in the places of these clients, for which nothing is written. None of them is in `clients`.
    pub share_from: Vec<String>,
    /// `[items]`: whom an item is for.
    pub items: BTreeMap<ItemId, ItemTable>,
    /// Patterns of `KIND/NAME`.
    pub disable: Vec<String>,
    /// The same for this checkout alone.
    pub personal_disable: Vec<String>,
    pub skill_dirs: Vec<RelPath>,
    pub git: GitMode,
    pub links: bool,
    pub rule_fallback: RuleFallback,
    /// Import AGENTS.md even for a client whose current release would fall back to it. `None` leaves it to the plan.
    pub bridge: Option<bool>,
    pub always_on_tokens: Option<u64>,
    /// Patterns of `PROBLEM:CLIENT:KIND/NAME`, each with its reason.
    pub accept: Vec<(String, String)>,
    /// The model of each tier, by client or surface id.
    pub models: BTreeMap<String, BTreeMap<String, String>>,
    /// What `{{terret.path:NAME}}` stands for on every machine.
    pub paths: BTreeMap<String, String>,
    /// The same for this machine alone.
    pub personal_paths: BTreeMap<String, String>,
    /// Where to look for the clone that `{{terret.repo:NAME}}` means.
    pub repo_roots: Vec<PathBuf>,
    /// At user scope, by client: the folder of each of its accounts.
    pub accounts: BTreeMap<String, Vec<PathBuf>>,
    /// No key: `eject` sets it, to plan files that work without terret.
    pub standalone: bool,
    /// No key: nobody asked for this run, so it shares nothing that is new and that git does not track.
    pub automatic: bool,
    /// No key: which of each client's `accounts` is being read.
    pub account: usize,
}

/// One table of `[items]`.
#[derive(Debug, Clone)]
pub struct ItemTable {
    pub audience: Audience,
    pub line: usize,
    /// The folders of documents of the surfaces under `except` that are not served. Copies go elsewhere if they can.
    pub shunned: Vec<RelPath>,
}

impl Config {
    /// `home` is what a leading `~` stands for.
    pub fn read(tree: &Tree, registry: &Registry, home: Option<&Path>) -> Result<Self> {
        let missing = || {
            if tree.is_home() {
                let error = Diagnostic::error(Code::NoProject, "you have no user scope yet").file(CONFIG_FILE);
                return error.hint("run `terret init --user`");
            }
            Diagnostic::error(Code::NoProject, "there is no terret project here")
                .file(CONFIG_FILE)
                .hint("run `terret init`")
        };
        let parsed = Parsed::read(tree, RelPath::of(CONFIG_FILE), Format::Toml)?.ok_or_else(missing)?;
        let mut config = Self::default();
        let absolute = |path: String| match (path.strip_prefix("~/"), home) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => tree.root().join(path),
        };
        let table = parsed.root()?;
        // A newer terret may know the keys that this one would refuse.
        check_version(&table)?;
        check_requires(&table)?;
        every([
            table.allow(&[KEYS, if tree.is_home() { USER_KEYS } else { &[] }].concat()),
            config.read_clients(&table, registry),
            config.read_item_keys(&table, registry),
            config.read_output(&table),
            config.read_budget(&table),
            accepted(&table).map(|accept| config.accept = accept),
            table.table("paths").and_then(string_map).map(|paths| config.paths = paths),
            config.read_models(&table, registry),
            config.read_accounts(&table, registry, absolute),
            config.read_local(tree, registry, absolute),
        ])?;
        if tree.is_home() {
            config.clients.append(&mut config.personal_clients);
        }
        Ok(config)
    }

    fn read_accounts(
        &mut self,
        table: &Table<'_>,
        registry: &Registry,
        absolute: impl Fn(String) -> PathBuf,
    ) -> Result<()> {
        let Some(accounts) = table.table("accounts")? else { return Ok(()) };
        for id in accounts.map.keys() {
            check_client(registry, id, accounts.file(), || accounts.line(id))?;
            if registry.client(id)?.user.moves_here().next().is_none() {
                let error =
                    accounts.error(id, Code::InvalidValue, format!("no variable is known to move the files of `{id}`"));
                return Err(error.hint("remove this line: the client has one folder only").into());
            }
            self.accounts.insert(id.clone(), accounts.strings(id)?.into_iter().flatten().map(&absolute).collect());
        }
        Ok(())
    }

    /// The surfaces whose places can hold homes: those of `clients`, then those of `share_from`.
    pub fn sharing(&self, registry: &Registry) -> Result<Vec<Surface>> {
        Ok([registry.targets(&self.clients)?, registry.targets(&self.share_from)?].concat())
    }

    /// Whether the client's files are read as homes, and never written.
    pub fn only_reads(&self, client: &str) -> bool {
        self.share_from.iter().any(|id| id == client)
    }

    /// Whether `disable` names this item of a pack or of the project.
    pub fn disables(&self, item: &ItemId) -> bool {
        layers::is_disabled(&self.disable, item, &Layer::Project)
    }

    fn read_local(&mut self, tree: &Tree, registry: &Registry, absolute: impl Fn(String) -> PathBuf) -> Result<()> {
        let Some(parsed) = Parsed::read(tree, RelPath::of(LOCAL_DIR).join("terret.toml"), Format::Toml)? else {
            return Ok(());
        };
        let local = parsed.root()?;
        check_version(&local)?;
        local.allow(LOCAL_KEYS)?;
        self.personal_clients = local.clients("clients", registry)?.unwrap_or_default();
        self.personal_disable = disabled(&local)?;
        self.accept.extend(accepted(&local)?);
        self.personal_paths = string_map(local.table("paths")?)?;
        self.repo_roots = local.strings("repo_roots")?.into_iter().flatten().map(absolute).collect();
        Ok(())
    }

    fn read_clients(&mut self, table: &Table<'_>, registry: &Registry) -> Result<()> {
        let no_clients = || {
            table
                .error("clients", Code::MissingKey, "`clients` is missing")
                .hint("add a line such as `clients = [\"claude\", \"codex\"]`")
        };
        self.clients = table.clients("clients", registry)?.ok_or_else(no_clients)?;
        let served = registry.targets(&self.clients).unwrap_or_default();
        let mut others = registry.targets(&table.clients("share_from", registry)?.unwrap_or_default())?;
        others.retain(|other| served.iter().all(|surface| surface.client.id != other.client.id));
        self.share_from = others.iter().map(|other| other.client.id.clone()).collect();
        self.share_from.dedup();
        Ok(())
    }

    /// The keys that say which items there are, and for whom.
    fn read_item_keys(&mut self, table: &Table<'_>, registry: &Registry) -> Result<()> {
        self.share_native = table.boolean("share_native")?.unwrap_or_default();
        self.items =
            table.table("items")?.map_or(Ok(BTreeMap::new()), |items| item_tables(&items, registry, &self.clients))?;
        self.disable = disabled(table)?;
        for folder in table.strings("skill_dirs")?.unwrap_or_default() {
            let escapes = |error: terret_model::PathError| {
                table
                    .error("skill_dirs", Code::PathEscapes, error.to_string())
                    .hint("name a folder below the project's root")
            };
            self.skill_dirs.push(RelPath::new(&folder).map_err(escapes)?);
        }
        Ok(())
    }

    fn read_output(&mut self, table: &Table<'_>) -> Result<()> {
        if let Some(output) = table.table("output")? {
            output.allow(&["git", "links", "rule_fallback", "bridge"])?;
            self.git =
                output.choice("git", &[("commit", GitMode::Commit), ("ignore", GitMode::Ignore)])?.unwrap_or_default();
            self.links = output.boolean("links")?.unwrap_or_default();
            self.bridge = output.boolean("bridge")?;
            let fallbacks = [
                ("both", RuleFallback::Both),
                ("skill", RuleFallback::Skill),
                ("hook", RuleFallback::Hook),
                ("inline", RuleFallback::Inline),
            ];
            self.rule_fallback = output.choice("rule_fallback", &fallbacks)?.unwrap_or_default();
        }
        Ok(())
    }

    fn read_budget(&mut self, table: &Table<'_>) -> Result<()> {
        if let Some(budget) = table.table("budget")? {
            budget.allow(&["always_on_tokens"])?;
            self.always_on_tokens = budget.number("always_on_tokens")?;
        }
        Ok(())
    }

    /// Both `[models.TIER] CLIENT = …` and `[models.CLIENT] TIER = …` are natural, so both are read.
    fn read_models(&mut self, table: &Table<'_>, registry: &Registry) -> Result<()> {
        let Some(models) = table.table("models")? else { return Ok(()) };
        for outer in models.map.keys() {
            let Some(table) = models.table(outer)? else { continue };
            let by_tier = TIERS.contains(&outer.as_str());
            if !by_tier {
                if registry.check(outer).is_err() {
                    let hint = text::suggest(outer, TIERS.into_iter().chain(registry.ids()));
                    return Err(models
                        .error(outer, Code::UnknownKey, format!("`{outer}` is neither a tier nor a client"))
                        .hint(hint)
                        .into());
                }
                table.allow(&TIERS)?;
            }
            for (inner, model) in string_map(Some(table.clone()))? {
                let (tier, client) = if by_tier { (outer, &inner) } else { (&inner, outer) };
                check_client(registry, client, table.file(), || table.line(&inner))?;
                self.models.entry(tier.clone()).or_default().insert(client.clone(), model);
            }
        }
        Ok(())
    }
}

fn item_tables(items: &Table<'_>, registry: &Registry, clients: &[String]) -> Result<BTreeMap<ItemId, ItemTable>> {
    let served = registry.targets(clients)?;
    let mut tables = BTreeMap::new();
    for key in items.map.keys() {
        let Some(id) = ItemId::parse(key) else {
            let error = items.error(key, Code::InvalidValue, format!("`{key}` is not KIND/NAME"));
            return Err(error.hint("write it like `[items.\"rule/review\"]`").into());
        };
        let Some(table) = items.table(key)? else { continue };
        table.allow(&["clients", "except"])?;
        let audience = table.audience(registry)?;
        let mut others = registry.targets(&audience.except)?;
        others.retain(|other| served.iter().all(|surface| surface.id != other.id));
        let slots = others.iter().flat_map(|other| DOCUMENT_KINDS.iter().flat_map(|kind| other.slots(*kind)));
        let shunned = slots.map(|slot| slot.path.clone()).collect();
        tables.insert(id, ItemTable { audience, line: items.line(key), shunned });
    }
    Ok(tables)
}

fn check_version(table: &Table<'_>) -> Result<()> {
    match table.number("version")? {
        None | Some(FORMAT_VERSION) => Ok(()),
        Some(other) => {
            let message = format!("this terret reads version {FORMAT_VERSION} of the format, not {other}");
            Err(table
                .error("version", Code::FormatVersion, message)
                .hint("upgrade terret, or correct `version`")
                .into())
        }
    }
}

fn check_requires(table: &Table<'_>) -> Result<()> {
    let parse = |value: &serde_json::Value| semver::VersionReq::parse(value.as_str()?).ok();
    let Some(wanted) = table.typed("requires", "a version range such as \">=0.1\"", parse)? else { return Ok(()) };
    let own = env!("CARGO_PKG_VERSION");
    if semver::Version::parse(own).is_ok_and(|version| wanted.matches(&version)) {
        return Ok(());
    }
    let message = format!("this project needs terret {wanted}, and this is {own}");
    Err(table.error("requires", Code::Requires, message).hint("install a matching version of terret").into())
}

fn string_map(table: Option<Table<'_>>) -> Result<BTreeMap<String, String>> {
    let Some(table) = table else { return Ok(BTreeMap::new()) };
    table.map.keys().map(|key| Ok((key.clone(), table.string(key)?.unwrap_or_default().to_owned()))).collect()
}

fn disabled(table: &Table<'_>) -> Result<Vec<String>> {
    let patterns = table.strings("disable")?.unwrap_or_default();
    if let Some(bad) = patterns.iter().find(|id| ItemId::parse(id).is_none() && !id.starts_with('*')) {
        let error = table.error("disable", Code::InvalidValue, format!("`{bad}` is not KIND/NAME"));
        return Err(error.hint("write it like `rule/legacy`").into());
    }
    Ok(patterns)
}

fn accepted(table: &Table<'_>) -> Result<Vec<(String, String)>> {
    let Some(accept) = table.table("accept")? else { return Ok(Vec::new()) };
    let entries = string_map(Some(accept.clone()))?;
    for (id, reason) in &entries {
        let kinds = ProblemKind::ALL.map(ProblemKind::as_str);
        let problem = id.split(':').next().unwrap_or_default();
        let is_problem = kinds.iter().any(|kind| text::wildcard(problem, kind));
        // Any other code stands for findings of `doctor`.
        let (message, hint) = if !is_problem && !Code::NAMES.contains(&problem) {
            let near =
                text::nearest(problem, Code::NAMES.iter().copied()).map(|near| format!("did you mean `{near}`?"));
            let hint = near.unwrap_or_else(|| text::suggest(problem, kinds));
            (format!("there is no problem called `{problem}`"), hint.into())
        } else if is_problem && id.matches(':').count() < 2 && !id.ends_with('*') {
            (format!("`{id}` is not PROBLEM:CLIENT:KIND/NAME"), Hint::command("copy the id that ", "check", " prints"))
        } else if reason.trim().is_empty() {
            (format!("`{id}` is accepted without a reason"), "say in a few words why it is all right".into())
        } else {
            continue;
        };
        return Err(accept.error(id, Code::InvalidValue, message).hint(hint).into());
    }
    Ok(entries.into_iter().collect())
}
