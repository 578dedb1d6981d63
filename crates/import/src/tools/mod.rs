//! The sources of other tools that generate clients' files, and the records of those that install skills.
//!
//! Another tool's source is copied and stays in place. What it generated is known by its text, and is taken over.

mod agnostic;
mod apm;
mod dotagents;
mod reader;
mod ruler;
mod rulesync;

use serde_json::{Map, Value};
use terret_clients::Registry;
use terret_dialects::parse::Page;
use terret_model::{Code, Diagnostic, File, Format, ItemId, Kind, RelPath, Result};
use terret_tree::Tree;

pub(crate) use self::reader::PORTABLE;
use self::reader::Reader;
use crate::import::Import;
use crate::walk::walk;
use crate::{Options, Report, prose};

struct Tool {
    name: &'static str,
    /// Its files and folders. Any one shows that it is in use.
    homes: &'static [&'static str],
    /// Text that marks a file as its output: inside a comment, or at the start of a line that wraps an item.
    banners: &'static [&'static str],
    /// Whether a line of a generated instruction file is its own addition.
    adds: fn(&str) -> bool,
    /// Folders of copies that only its own output leads to.
    leftovers: &'static [&'static str],
    read: fn(&mut Reader<'_>),
}

const TOOLS: [&Tool; 5] = [&rulesync::TOOL, &ruler::TOOL, &agnostic::TOOL, &apm::TOOL, &dotagents::TOOL];
/// An installer with no source to migrate.
const SKILLS_CLI: Tool = Tool {
    name: "the skills CLI",
    homes: &["skills-lock.json", ".agents/.skill-lock.json"],
    banners: &[],
    adds: |_| false,
    leftovers: &[],
    read: |reader| {
        if let Some((_, lock)) = reader.config(SKILLS_CLI.homes, Format::Jsonc) {
            reader.found.installed_skills.extend(lock["skills"].as_object().into_iter().flat_map(Map::keys).cloned());
        }
    },
};

pub(crate) fn names() -> impl Iterator<Item = &'static str> + Clone {
    TOOLS.iter().map(|tool| tool.name)
}

/// An item of another tool's source, in portable terms.
pub(crate) struct Incoming {
    pub id: ItemId,
    pub path: RelPath,
    pub page: Page,
    pub files: Vec<(RelPath, File)>,
}

/// What one tool has in the project.
#[derive(Default)]
pub(crate) struct Migration {
    pub name: &'static str,
    /// Absent unless its source is being taken over.
    tool: Option<&'static Tool>,
    pub clients: Vec<String>,
    /// The folder that they are for, their file and their text.
    pub instructions: Vec<(RelPath, RelPath, String)>,
    pub documents: Vec<Incoming>,
    pub servers: Vec<(String, RelPath, Map<String, Value>)>,
    /// Hooks and permissions, in the form of the portable client's settings.
    pub settings: Vec<(RelPath, Value)>,
    /// Files, each with its place in the source and the text to add there.
    pub texts: Vec<(RelPath, RelPath, String)>,
    /// What it fetched from elsewhere, and will update.
    installed_skills: Vec<String>,
    installed_files: Vec<RelPath>,
}

pub(crate) fn read(
    tree: &Tree,
    registry: &Registry,
    options: &Options,
    is_new: bool,
    report: &mut Report,
) -> Vec<Migration> {
    let mut migrations = Vec::new();
    for tool in TOOLS.into_iter().chain([&SKILLS_CLI]) {
        let homes: Vec<RelPath> = tool
            .homes
            .iter()
            .map(|home| RelPath::of(home))
            .filter(|home| tree.kind(home).is_ok_and(|kind| kind.is_some()))
            .collect();
        if homes.is_empty() || tree.is_home() {
            continue;
        }
        let mut own = Report::default();
        let mut reader =
            Reader { tree, registry, report: &mut own, found: Migration { name: tool.name, ..Migration::default() } };
        (tool.read)(&mut reader);
        let found = reader.found;
        let by_default = options.from.is_empty() && options.paths.is_empty();
        // Once it is migrated, the old source only falls behind.
        if names().any(|name| name == tool.name)
            && (options.from.iter().any(|id| id == tool.name) || (is_new && by_default))
        {
            report.absorb(own);
            report.tools.push(tool.name);
            migrations.push(Migration { tool: Some(tool), ..found });
            continue;
        }
        for home in homes.iter().filter(|_| by_default) {
            let how = if tool.name == SKILLS_CLI.name {
                String::new()
            } else {
                format!(" (`import --from {}` takes it)", tool.name)
            };
            report.left(home, format!("it belongs to {}{how}", tool.name));
        }
        let Migration { name, installed_skills, installed_files, .. } = found;
        migrations.push(Migration { name, installed_skills, installed_files, ..Migration::default() });
    }
    migrations
}

impl Migration {
    pub fn installed(&self, kind: Kind, name: &str, path: &RelPath) -> bool {
        (kind == Kind::Skill && self.installed_skills.iter().any(|own| own == name))
            || self.installed_files.iter().any(|own| path.is_within(own))
    }

    fn rule_texts(&self) -> impl Iterator<Item = &str> + Clone {
        let rules = self.documents.iter().filter(|item| item.id.kind == Kind::Rule).map(|item| item.page.body.as_str());
        self.instructions.iter().map(|(.., text)| text.as_str()).chain(rules)
    }

    /// If the tool generated this instruction text: the paragraphs of it that its source does not have.
    pub fn beyond_its_source(&self, text: &str) -> Option<String> {
        let tool = self.tool?;
        let is_banner =
            |line: &str| line.starts_with("<!--") && tool.banners.iter().any(|banner| line.contains(banner));
        (text.lines().any(is_banner) || self.rule_texts().any(|own| prose::without(text, own).is_some()))
            .then_some(())?;
        let said: String =
            text.split_inclusive('\n').filter(|line| !is_banner(line) && !(tool.adds)(line.trim_end())).collect();
        let rest = prose::beyond(&said, &prose::index(self.rule_texts()));
        // Headings and rules with nothing between them only arranged the source's texts.
        let says_something = prose::lines(&rest).any(|line| !line.starts_with('#') && line != "---");
        Some(if says_something { rest } else { String::new() })
    }

    /// The body of one of its generated items without its additions, if there are any.
    pub fn unwrapped(&self, body: &str) -> Option<String> {
        let banners = self.tool?.banners;
        let is_added = |line: &&str| {
            banners.iter().any(|banner| line.starts_with(banner) || (line.starts_with("<!--") && line.contains(banner)))
        };
        Some(body.split_inclusive('\n').filter(|line| !is_added(line)).collect::<String>())
            .filter(|plain| plain != body)
    }
}

impl Import<'_> {
    /// Takes away the copies that only the tool's output led to, and accounts for the rest of its files.
    pub fn retire(&mut self, migration: &Migration) -> Result<()> {
        let Some(tool) = migration.tool else { return Ok(()) };
        for path in
            tool.leftovers.iter().flat_map(|folder| walk(self.tree, &RelPath::of(folder)).files).collect::<Vec<_>>()
        {
            let text = self.tree.read_text(&path).ok().flatten().unwrap_or_default();
            let body = terret_dialects::frontmatter::parse(&path, &text).map_or(text.as_str(), |(_, body)| body);
            let runs_hooks =
                path.name().starts_with(tool.name) && self.report.items.iter().any(|item| item.id.kind == Kind::Hook);
            if self.tree.resolve(&path)?.as_ref() == Some(&path)
                && (runs_hooks || migration.beyond_its_source(body).is_some_and(|rest| rest.is_empty()))
            {
                self.report.generated(&path, tool.name, None);
                self.remove(&path)?;
            }
        }
        let homes: Vec<RelPath> = tool
            .homes
            .iter()
            .map(|home| RelPath::of(home))
            .filter(|home| self.tree.kind(home).is_ok_and(|kind| kind.is_some()))
            .collect();
        for path in homes.iter().flat_map(|home| walk(self.tree, home).files) {
            self.report.left(&path, format!("it means something only to {}", tool.name));
        }
        let shown = prose::and(&homes.iter().map(RelPath::as_str).collect::<Vec<_>>());
        let hint = match migration.installed_skills.is_empty() && migration.installed_files.is_empty() {
            true => format!(
                "delete {shown} once you are content, and stop running {}: it would overwrite terret's files",
                tool.name
            ),
            false => format!("keep {} for what it installs, and take the rest out of {shown}", tool.name),
        };
        self.report.diagnostics.push(
            Diagnostic::note(Code::Migrated, format!("the source of {} was copied, and is no longer read", tool.name))
                .hint(hint),
        );
        Ok(())
    }
}
