//! The items that are Markdown with frontmatter: rules, skills, subagents and commands.

use std::sync::Arc;

use crate::{File, Front, Kind, Meta, RelPath};

/// The file that makes a folder a skill.
pub const SKILL_FILE: &str = "SKILL.md";
/// The user's own instructions, at the root and in any folder.
pub const INSTRUCTIONS_FILE: &str = "AGENTS.md";

#[derive(Debug, Clone, PartialEq)]
pub struct Document {
    pub meta: Meta,
    /// The subfolder of its kind's folder that it lies in.
    pub folder: RelPath,
    /// Every key but `clients`, `except` and `x-ID`.
    pub front: Front,
    /// The `x-ID` keys, by client or surface id.
    pub native: Vec<(String, Front)>,
    pub body: Arc<str>,
    /// The whole source file, with LF endings and no byte-order mark.
    pub text: Arc<str>,
    /// A skill's other files, relative to its folder.
    pub files: Vec<(RelPath, File)>,
    /// The files beside a skill's folder that it uses, relative to the folder of skills.
    pub shared: Vec<(RelPath, File)>,
    /// Where the source file really lies in the project, links resolved. Clients that look there read it as it is.
    pub location: Option<RelPath>,
}

/// When a rule applies.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Trigger {
    Always,
    Globs(Vec<String>),
    OnDemand,
}

/// Whether a rule with these globs leaves no file out.
pub fn is_for_every_file(globs: &[String]) -> bool {
    globs.iter().rev().take_while(|glob| !glob.starts_with('!')).any(|glob| glob == "**" || glob == "**/*")
}

impl Document {
    /// An item made by terret itself, with no source file to read.
    pub fn new(meta: Meta, front: Front, body: &str) -> Self {
        let (folder, native, files, shared) = Default::default();
        Self { meta, folder, front, native, body: body.into(), text: "".into(), files, shared, location: None }
    }

    pub fn kind(&self) -> Kind {
        self.meta.id.kind
    }

    /// Whether it is called `NAME@LABEL` and names its clients, for whom it takes the place of `NAME`.
    pub fn is_variant(&self) -> bool {
        self.name().len() < self.meta.id.name.len()
    }

    /// The name that clients know it by: a variant's has no label.
    pub fn name(&self) -> &str {
        let name = self.meta.id.name.as_str();
        let parts = name.rsplit_once('@').filter(|_| self.meta.audience.only.is_some());
        parts
            .filter(|(own, label)| !own.is_empty() && !own.ends_with('/') && !label.contains('/'))
            .map_or(name, |(own, _)| own)
    }

    /// The last part of its name: `reset` for `db/reset`.
    pub fn stem(&self) -> &str {
        self.name().rsplit('/').next().unwrap_or_default()
    }

    /// Its name where names are flat: `db-reset` for `db/reset`.
    pub fn flat_name(&self) -> String {
        self.name().replace('/', "-")
    }

    /// The description, or as in Claude Code the body's first line.
    pub fn description(&self) -> &str {
        self.front.text("description").unwrap_or_else(|| {
            let mut lines = self.body.lines().map(|line| line.trim_start_matches('#').trim());
            let first = lines.find(|line| !line.is_empty() && !line.starts_with("<!--")).unwrap_or(self.stem());
            first.char_indices().nth(200).map_or(first, |(end, _)| &first[..end])
        })
    }

    pub fn trigger(&self) -> Trigger {
        let globs: Vec<String> =
            ["globs", "paths"].into_iter().filter_map(|key| self.front.list(key)).flatten().collect();
        let awaits_a_file = self.front.get("alwaysApply") == Some(&false.into());
        match () {
            () if self.front.flag("alwaysApply") => Trigger::Always,
            () if !globs.is_empty() && (awaits_a_file || !is_for_every_file(&globs)) => Trigger::Globs(globs),
            () if self.front.flag("on_demand") && !self.front.flag("critical") => Trigger::OnDemand,
            () => Trigger::Always,
        }
    }

    /// Whether only the user may invoke it.
    pub fn is_manual(&self) -> bool {
        self.front.flag("disable-model-invocation")
    }
}
