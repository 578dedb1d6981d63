//! Reads each kind of pack into items in the source layout.

mod base;
pub(crate) mod detect;
mod hooks;
mod marketplace;
mod native;
mod plugin;

use std::collections::BTreeSet;

use serde_json::Value;
use terret_model::{Code, Diagnostic, File, ItemId, Kind, RelPath, Result, SKILL_FILE, text};

use crate::files::{self, Files};
use crate::item::{Content, Item};
use crate::origin::{Origin, bad_path};
use crate::risk;
use crate::spec::Spec;

/// How many folders deep skills are looked for, as in `skills/GROUP/NAME`.
const SKILL_DEPTH: usize = 3;
/// Holds the plugin files that hooks and servers refer to.
pub(crate) const BUNDLES: &str = "plugins";

pub(crate) enum Purpose<'a> {
    /// `vendor` is where the pack's trusted files will lie: relative to the project, or absolute.
    Use { vendor: &'a str },
    /// Reads all that any user could take, even items that exclude each other.
    Signing,
}

struct Reader<'a> {
    origin: &'a mut Origin,
    spec: &'a Spec,
    purpose: &'a Purpose<'a>,
    content: Content,
    /// Every item met, chosen or not.
    offered: Vec<ItemId>,
    /// The plugin being read.
    plugin: Option<OpenPlugin>,
}

/// The plugin whose items are being read.
struct OpenPlugin {
    name: String,
    folder: RelPath,
    /// The names at its top that items refer to; `None` while no item refers to its folder.
    named: Option<BTreeSet<String>>,
}

impl Reader<'_> {
    fn skills(&mut self, folder: &RelPath, depth: usize) -> Result<()> {
        if self.origin.has(&folder.join(SKILL_FILE)) {
            return self.skill(folder);
        }
        let children = if depth == 0 { Vec::new() } else { self.origin.list(folder)? };
        for child in children.iter().filter(|path| !path.name().starts_with('.') && path.name() != "node_modules") {
            if self.origin.is_folder(child) {
                self.skills(child, depth - 1)?;
            } else if folder.name() == "skills" && self.origin.leaves(child) {
                // Reading it reports the link, unless it is skipped.
                self.skill(child)?;
            }
        }
        Ok(())
    }

    fn skill(&mut self, folder: &RelPath) -> Result<()> {
        let name = if folder.is_root() { self.declared_name(&folder.join(SKILL_FILE))? } else { None };
        let id = ItemId::new(Kind::Skill, name.as_deref().unwrap_or(folder.name()));
        if id.name.is_empty() {
            return Err(bad_path(SKILL_FILE, "a skill at the top of a pack needs a `name`"));
        }
        self.take(id.clone(), folder, RelPath::of("skills").join(&id.name))
    }

    /// The Markdown files at or below `from`, each an item of `kind` under `into`.
    fn documents(&mut self, kind: Kind, from: &RelPath, into: &str) -> Result<()> {
        for path in self.origin.walk(from)? {
            let inside = path.below(from).filter(|inside| !inside.is_empty()).unwrap_or(path.name());
            let Some(stem) = inside.strip_suffix(".md").filter(|_| path.name() != "README.md") else {
                if self.origin.leaves(&path) && self.spec.selects(&ItemId::new(kind, inside)) {
                    self.origin.read(&path)?;
                }
                continue;
            };
            let named = kind == Kind::Agent && !self.origin.leaves(&path);
            let name = if named { self.declared_name(&path)? } else { None };
            let id = ItemId::new(kind, name.as_deref().unwrap_or(stem));
            self.take(id.clone(), &path, RelPath::of(into).join(format!("{}.md", id.name)))?;
        }
        Ok(())
    }

    fn declared_name(&mut self, path: &RelPath) -> Result<Option<String>> {
        let keys = self.origin.text(path)?.and_then(|content| risk::frontmatter(&content));
        let name = keys.as_ref().and_then(|keys| keys.text("name"));
        Ok(name.filter(|name| is_plain(name)).map(str::to_owned))
    }

    fn servers(&mut self, servers: &Value, from: &RelPath) -> Result<()> {
        for (name, server) in servers.as_object().into_iter().flatten() {
            if !is_plain(name) {
                return Err(bad_path(from, &format!("`{}` cannot name a server", name.escape_debug())));
            }
            let id = ItemId::new(Kind::Mcp, name);
            if self.chooses(&id) {
                let root = RelPath::of("mcp").join(format!("{name}.json"));
                self.add(id, from, root.clone(), Files::from([(root, File::text(format!("{server:#}\n")))]))?;
            }
        }
        Ok(())
    }

    fn chooses(&mut self, id: &ItemId) -> bool {
        self.offered.push(id.clone());
        self.spec.selects(id)
    }

    /// Makes an item of the file or folder `from`, if it is chosen.
    fn take(&mut self, id: ItemId, from: &RelPath, root: RelPath) -> Result<()> {
        if !self.chooses(&id) {
            return Ok(());
        }
        let files = self.files(from, &root)?;
        self.add(id, from, root, files)
    }

    /// The files at or below `from`, by their paths below `root`.
    fn files(&mut self, from: &RelPath, root: &RelPath) -> Result<Files> {
        let mut files = Files::new();
        for path in self.origin.walk(from)?.iter().filter(|path| !files::is_manifest(path)) {
            files.insert(root.join(path.below(from).unwrap_or_default()), self.origin.read(path)?);
        }
        Ok(files)
    }

    fn add(&mut self, id: ItemId, from: &RelPath, root: RelPath, files: Files) -> Result<()> {
        let mut item = Item { id, files, risk: None, root, bundle: None, from: from.clone() };
        self.relocate(&mut item);
        item.risk = risk::of(&item);
        match self.content.items.get(&item.id) {
            Some(first) if first.files != item.files && matches!(self.purpose, Purpose::Use { .. }) => {
                let message = format!("`{}` is in both `{}` and `{}`", item.id, first.from, item.from);
                let hint = "choose plugins with `--plugin`, or leave the item out with `--skip`";
                return Err(Diagnostic::error(Code::PackClash, message).hint(hint).into());
            }
            Some(_) => {}
            None => drop(self.content.items.insert(item.id.clone(), item)),
        }
        Ok(())
    }

    fn json(&mut self, path: &RelPath) -> Result<Value> {
        let Some(content) = self.origin.text(path)? else { return Ok(Value::Null) };
        terret_edit::parse(path, terret_model::Format::Jsonc, &content)
    }

    fn warn(&mut self, file: &RelPath, message: String) {
        self.content.notes.push(Diagnostic::warning(Code::PackLeftOut, message).file(file));
    }
}

/// Whether a name from inside a file can be one part of a path.
fn is_plain(name: &str) -> bool {
    !name.is_empty() && !name.starts_with('.') && !name.contains(|c: char| c.is_control() || "/\\".contains(c))
}

fn suggest(word: &str, known: &[String]) -> String {
    match text::nearest(word, known.iter().map(String::as_str)) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("there is {}", text::some_of(known, 5)),
    }
}
