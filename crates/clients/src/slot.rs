//! A folder from which a client reads rules, skills, subagents or commands, and the format that it expects there.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use terret_model::{Format, RelPath};

use crate::{Keys, SkillList, Switch};

/// Whether terret writes to a slot for this client's sake.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// A place that several vendors agree on; preferred among equals.
    Common,
    #[default]
    Own,
    /// Another client's place. Used when that client needs it anyway.
    Borrowed,
    /// Still read, and imported, but never written.
    Legacy,
}

/// What a client does with two items of one name.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SameName {
    /// The one in the earliest slot is loaded.
    First,
    /// One is loaded, and there is no telling which.
    Any,
    /// All are loaded.
    All,
    /// Not known, so it is planned for and reported like `all`.
    #[default]
    Unknown,
}

/// Where the globs of a package's own rule start.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum InPackages {
    FromPackage,
    FromRoot,
    /// Not known, so it is taken to be where the rule's author meant.
    Unknown,
}

/// What the model is told of a skill or subagent before it is used.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Listing {
    #[default]
    Descriptions,
    Names,
    /// Nothing: the instructions or the user must name it.
    None,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ItemList {
    pub key: Vec<String>,
    /// The key by which the client tells elements apart.
    pub name_key: String,
}

/// What a client does with a key that it does not know.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OtherKeys {
    /// It ignores them, so they are kept.
    Keep,
    /// It refuses or misuses them, or nobody knows, so they are left out.
    #[default]
    Drop,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Syntax {
    /// YAML frontmatter, then the body.
    #[default]
    Markdown,
    /// Frontmatter that the client reads line by line, where a YAML comment is not known to be safe.
    Lines,
    /// The body alone: the client would send frontmatter to the model as text.
    Plain,
    /// One table, with the body under `body_key`.
    Toml,
    Json,
    Yaml,
}

impl Syntax {
    /// The format of a file that is one table.
    pub fn format(self) -> Option<Format> {
        match self {
            Self::Toml => Some(Format::Toml),
            Self::Json => Some(Format::Json),
            Self::Yaml => Some(Format::Yaml),
            Self::Markdown | Self::Lines | Self::Plain => None,
        }
    }
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Slot {
    pub path: RelPath,
    /// The surfaces that read it, by the part after the dot. Empty: all of them.
    pub surfaces: Vec<String>,
    pub role: Role,
    pub evidence: Option<String>,
    /// File name endings that are read; the first is written. Skills are folders and have none.
    pub suffixes: Vec<String>,
    /// Those of them that the client is not sure to read.
    pub doubtful_suffixes: Vec<String>,
    /// A file whose frontmatter is not valid YAML is skipped.
    pub strict_yaml: bool,
    /// Subfolders are read, and written.
    pub nested: bool,
    /// The same folder in a package, such as `web/.claude/rules`, is read when a file of the package is touched.
    pub in_packages: Option<InPackages>,
    /// Where that folder is a link to the root's, a file is not loaded again.
    pub links_once: bool,
    pub same_name: SameName,
    /// Subagents are namesakes only if their files have the same path below the folder, whatever their `name`.
    pub known_by_path: bool,
    /// Its items are listed among the skills, and a skill of the same name wins.
    pub among_skills: bool,
    pub listing: Listing,
    /// An item without a description is listed by this many of its first lines, headings aside. Absent: by its first.
    pub summary_lines: Option<usize>,
    /// Files whose existence switches this slot off.
    pub unless: Vec<RelPath>,
    /// `path` is no folder but one structured file, with an element of this list for each item.
    pub list: Option<ItemList>,
    /// A name in `conditions`.
    pub awaits: Option<String>,
    /// Settings that terret makes when it delivers through this slot.
    pub switches: Vec<Switch>,
    /// The slot is read only once its switches are set.
    pub needs_switches: bool,
    pub caps: Vec<Cap>,
    /// Where the client's settings may declare further items of this kind. `import` reads them; nothing writes there.
    pub declared: Option<Declared>,

    pub syntax: Syntax,
    pub body_key: Option<String>,
    /// The portable keys that the client honours here, each with its native spelling.
    pub fields: BTreeMap<String, String>,
    /// Portable keys without which the client skips the file: `name`, `description`.
    pub requires: Vec<String>,
    pub other_keys: OtherKeys,
    /// Keys that every file gets.
    pub set: Keys,
    /// Keys that a file gets unless its item gives them a value.
    pub defaults: Keys,
    /// Keys that make the client skip a file. A list is matched by any list or string that has its words.
    pub hide: Keys,
    /// Names may hold only lowercase ASCII letters, digits, `-` and `_`.
    pub plain_names: bool,
    /// A file whose name starts with this is not read.
    pub skips_prefix: Option<String>,

    /// `@path` in a rule is replaced by that file.
    pub imports: bool,
    /// So it is, but the path starts at the project's root.
    pub imports_from_root: bool,
    /// The keys of a rule that is always on. Absent: the slot has no such rules.
    pub always: Option<Keys>,
    /// A rule without those keys is always on too.
    pub always_by_default: bool,
    /// How a rule is tied to files. Absent: it cannot be.
    pub globs: Option<Globs>,
    /// The keys of a rule that the model picks by its description. Absent: the slot has no such rules.
    pub on_demand: Option<Keys>,
    /// A rule without the keys of `always` is skipped. Otherwise a scope that the client does not know is ignored.
    pub skips_scoped: bool,

    /// The keys that leave a skill to the user alone.
    pub manual: Keys,
    /// A file in the skill's folder that does the same.
    pub manual_file: Option<Sidecar>,
    pub arguments: Arguments,

    /// The form of a subagent's tool list, under the key that `fields` gives for `tools`.
    pub tool_style: ToolStyle,
    /// The names in that list, where they are not the client's `tools`.
    pub tool_names: BTreeMap<String, Vec<String>>,
    /// Older or narrower names in that list, which `import` reads and nothing writes. `*` is every tool.
    pub tool_aliases: BTreeMap<String, Vec<String>>,
    /// The keys that make a subagent read-only, where there is no tool list.
    pub readonly: Keys,
    /// Those keys are no more than a wish.
    pub readonly_is_weak: bool,
    /// The effort is part of the model's name, after this pattern with `{model}` and `{effort}`.
    pub effort_in_model: Option<String>,
}

/// A map from names to items in a structured file.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Declared {
    /// A name in `files`.
    pub file: String,
    pub key: Vec<String>,
    /// The key of an item's text. An entry without it only adjusts or points to another item.
    pub body_key: Option<String>,
    /// How that text includes a file, with `{path}` from the folder of the settings.
    pub include: Option<String>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Globs {
    pub key: String,
    pub style: GlobStyle,
    /// A key that the client reads in its place, where a file has both.
    pub overridden_by: Option<String>,
    /// A glob that starts with `/` would be taken for an absolute path.
    #[serde(default)]
    pub unrooted: bool,
    /// The model gets a list of these rules, with their globs, and is told to read one before it changes such a file.
    #[serde(default)]
    pub listed: bool,
    #[serde(default)]
    pub negation: Negation,
    /// Other keys that such a rule gets.
    #[serde(default)]
    pub set: Keys,
}

/// What a client makes of a pattern that starts with `!`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Negation {
    /// It takes its files out of what the patterns before it match.
    Excludes,
    /// It matches every other file, so the rule is loaded nearly everywhere.
    Inverts,
    /// Not known, so it is taken to match nothing.
    #[default]
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum GlobStyle {
    List,
    /// One quoted string, joined by commas. Braces are expanded, since the client splits at every comma.
    String,
    /// The same, unquoted.
    Bare,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sidecar {
    pub path: RelPath,
    /// The YAML key path that is set to `value`.
    pub key: Vec<String>,
    pub value: serde_json::Value,
}

/// The client's spelling of what a body can refer to. Absent: it has none.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Arguments {
    /// For `$ARGUMENTS`.
    pub all: Option<String>,
    /// The number of the first argument in `$N`.
    pub first: Option<usize>,
    /// For `` !`cmd` ``, with `{command}`.
    pub shell: Option<String>,
    /// For `@path`, with `{path}`.
    pub file: Option<String>,
    /// For `${CLAUDE_SKILL_DIR}`.
    pub skill_dir: Option<String>,
    /// For `${CLAUDE_PROJECT_DIR}`.
    pub project_dir: Option<String>,
    /// What else the client would not leave as it is. `{word}` stands for any word.
    pub reserved: Vec<String>,
    /// Text that the client turns into nothing, which can part the letters of what only looks like its syntax.
    pub gap: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ToolStyle {
    /// No tool list.
    #[default]
    None,
    /// The portable names as they are.
    Portable,
    /// A list of native names.
    List,
    /// Native names in one string, joined by commas.
    String,
    /// A map that says `deny` for each native name that is not allowed.
    DenyMap,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Cap {
    pub of: Measure,
    pub limit: usize,
    /// What the client does beyond it.
    pub beyond: String,
    /// The client does not always apply it, so it is only ever a reason to warn.
    #[serde(default)]
    pub doubtful: bool,
    /// For a cap on the description: the client passes over the file, so its copy gets a shorter one.
    #[serde(default)]
    pub skips: bool,
    /// The setting that raises it.
    pub raise: Option<Switch>,
    /// For a cap on the catalogue.
    #[serde(default)]
    pub list: SkillList,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Measure {
    /// Characters of the name.
    Name,
    /// Characters of the description.
    Description,
    /// Characters of the body.
    Body,
    /// Characters of the list of skills.
    Catalogue,
    /// Bytes of the instruction files from the root down to a folder.
    Chain,
}

impl Slot {
    /// Whether the client gives this native key a meaning here.
    pub fn knows(&self, key: &str) -> bool {
        let maps = [&self.set, &self.defaults, &self.hide, &self.manual, &self.readonly];
        let modes = [self.always.as_ref(), self.on_demand.as_ref(), self.globs.as_ref().map(|globs| &globs.set)];
        self.fields.values().any(|native| native == key)
            || self.globs.as_ref().is_some_and(|globs| globs.key == key)
            || maps.into_iter().chain(modes.into_iter().flatten()).any(|keys| keys.contains_key(key))
    }

    /// Whether these keys make the client skip a file.
    pub fn hides(&self, front: &terret_model::Front) -> bool {
        let has = |(key, value): (&String, &serde_json::Value)| match (value.as_array(), front.list(key)) {
            (Some(words), Some(own)) => words.iter().all(|word| own.iter().any(|it| word == it)),
            _ => front.get(key) == Some(value),
        };
        !self.hide.is_empty() && self.hide.iter().all(has)
    }

    /// The limit that this description passes, if the client then skips the file.
    pub fn refuses_description(&self, description: &str) -> Option<usize> {
        let limits = self.caps.iter().filter(|cap| cap.skips && cap.of == Measure::Description).map(|cap| cap.limit);
        limits.min().filter(|limit| description.chars().nth(*limit).is_some())
    }

    /// Whether this native key limits what a subagent may do.
    pub fn restricts(&self, key: &str) -> bool {
        let limits = |portable: &&str| self.fields.get(*portable).is_some_and(|native| native == key);
        self.readonly.contains_key(key) || ["tools", "disallowedTools"].iter().any(limits)
    }

    /// The globs that the client finds in a rule's keys.
    pub fn globs_in(&self, front: &terret_model::Front) -> Vec<String> {
        let mut keys = self.globs.iter().flat_map(|globs| globs.overridden_by.iter().chain([&globs.key]));
        keys.find_map(|key| front.list(key)).unwrap_or_default()
    }

    pub fn negation(&self) -> Negation {
        self.globs.as_ref().map(|globs| globs.negation).unwrap_or_default()
    }

    /// The name of the item in a file of this name, if the client reads such a file here.
    pub fn stem<'a>(&self, file: &'a str) -> Option<&'a str> {
        self.suffixes.iter().find_map(|suffix| file.strip_suffix(suffix.as_str())).filter(|name| !self.skips_name(name))
    }

    pub fn skips_name(&self, name: &str) -> bool {
        self.skips_prefix.as_deref().is_some_and(|prefix| name.starts_with(prefix))
    }
}
