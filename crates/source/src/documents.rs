//! Finds and reads the rules, skills, subagents and commands of a layer.

use std::collections::{BTreeMap, BTreeSet};

use terret_apply::{Ledger, refuse_markers};
use terret_dialects::frontmatter;
use terret_model::{
    Code, Diagnostic, Document, Failure, File, ItemId, Kind, LOCAL_DIR, Layer, Meta, Ownership, RelPath, Result,
    SKILL_FILE, limits, text,
};
use terret_tree::{Entry, Tree};

use crate::loader::{LayerRoot, Loader};
use crate::shared_files::shared_files;
use crate::walk::is_litter;

/// How a file starts that Git LFS has not fetched.
const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";

/// Whether a walk below `folder` takes `path`. An item that git ignores is read, and becomes personal. What git ignores
/// of a skill that it does not ignore stays where it is.
fn is_wanted(tree: &Tree, folder: &RelPath, path: &RelPath) -> Result<bool> {
    if is_litter(&RelPath::of(path.below(folder).unwrap_or_default())) {
        return Ok(false);
    }
    let is_personal = |path: &RelPath| Ok::<_, Failure>(path.is_within(LOCAL_DIR) || tree.is_ignored(path)?);
    if !is_personal(path)? {
        return Ok(true);
    }
    for main in path.ancestors().take_while(|above| above.is_within(folder)).map(|above| above.join(SKILL_FILE)) {
        if tree.is_file(&main)? && !is_personal(&main)? {
            return Ok(false);
        }
    }
    Ok(path.name() != "node_modules")
}

impl Loader<'_> {
    pub(crate) fn documents(&mut self, root: &LayerRoot<'_>, skill_dirs: &[RelPath]) -> Vec<Document> {
        let mut documents = Vec::new();
        for (kind, name) in [(Kind::Rule, "rules"), (Kind::Agent, "agents"), (Kind::Command, "commands")] {
            let folder = root.folder.join(name);
            let files = self.files(root, &folder);
            root.tree.read_ahead(files.iter().filter(|path| path.name().ends_with(".md")));
            for path in files {
                let below = path.below(&folder).unwrap_or_default();
                match below.strip_suffix(".md").filter(|_| !path.name().starts_with('.')) {
                    Some(_) if path.name() == "README.md" => {
                        self.skip(&path, "a README is documentation", "rename it to make it an item")
                    }
                    Some(name) => {
                        let read = self.document(root, ItemId::new(kind, name), &path);
                        documents.extend(self.keep(read));
                    }
                    None => self.skip(
                        &path,
                        &format!("a {} is a `.md` file", kind.noun()),
                        "rename it, or move it elsewhere",
                    ),
                }
            }
        }
        let mut skills = self.skills(root, &root.folder.join("skills"), true);
        let ledger = if skill_dirs.is_empty() { None } else { self.keep(Ledger::read(root.tree)) }.unwrap_or_default();
        let mut known: BTreeSet<ItemId> = skills.iter().map(|skill| skill.meta.id.clone()).collect();
        for folder in skill_dirs {
            if self.keep(root.tree.is_folder(folder)) == Some(false) {
                let warning =
                    Diagnostic::warning(Code::MissingFolder, "this folder is in `skill_dirs` but does not exist")
                        .file(folder);
                self.findings.push(warning.hint("run the installer that fills it, or take it off the list"));
            }
            let mut new = self.skills(root, folder, false);
            new.retain(|skill| {
                let file = skill.location.as_ref().unwrap_or(&skill.meta.path);
                !ledger.owns_file(file)
                    && !ledger.owns_file(&skill.meta.path.folder())
                    && !known.contains(&skill.meta.id)
            });
            known.extend(new.iter().map(|skill| skill.meta.id.clone()));
            skills.extend(new);
        }
        documents.extend(skills);
        documents
    }

    /// The regular files below a folder. A link that cannot be followed is an error: its item would silently vanish.
    pub(crate) fn files(&mut self, root: &LayerRoot<'_>, folder: &RelPath) -> Vec<RelPath> {
        // A pack holds nothing that its own repository ignores.
        let is_pack = root.layer.pack().is_some();
        let keep = |path: &RelPath| if is_pack { Ok(!is_litter(path)) } else { is_wanted(root.tree, folder, path) };
        let mut found = self.keep(root.tree.walk_where(folder, &keep)).unwrap_or_default();
        if self.keep(root.tree.resolve(folder)) == Some(None) {
            found.push((folder.clone(), Entry::Link));
        }
        for (path, _) in found.iter().filter(|(_, entry)| *entry != Entry::File) {
            let message = "this is a special file, or a link that dangles, leaves the project or leads in a circle";
            self.findings
                .push(Diagnostic::error(Code::PathEscapes, message).file(path).hint("replace it with the file itself"));
        }
        found.into_iter().filter(|(_, entry)| *entry == Entry::File).map(|(path, _)| path).collect()
    }

    /// A skill is the outermost folder that has a `SKILL.md`; folders above it only group skills.
    fn skills(&mut self, root: &LayerRoot<'_>, folder: &RelPath, report_strays: bool) -> Vec<Document> {
        let files = self.files(root, folder);
        let homes: BTreeSet<RelPath> = files
            .iter()
            .filter(|path| path.name() == SKILL_FILE)
            .map(RelPath::folder)
            // An entry of `skill_dirs` may be one skill.
            .filter(|home| home != folder || !report_strays)
            .collect();
        let (mut members, mut strays) = (BTreeMap::<RelPath, Vec<RelPath>>::new(), BTreeSet::new());
        for path in files {
            match path.ancestors().filter(|above| homes.contains(above)).last() {
                Some(home) => members.entry(home).or_default().push(path),
                None => strays.extend(report_strays.then_some(path)),
            }
        }
        let mut skills = Vec::new();
        root.tree.read_ahead(members.values().flatten());
        for (home, paths) in members {
            let main = home.join(SKILL_FILE);
            let read = self.document(root, ItemId::new(Kind::Skill, home.name()), &main).and_then(|mut skill| {
                for path in paths.iter().filter(|path| **path != main) {
                    let Some(file) = root.tree.read(path)? else { continue };
                    // A pack's examples and fixtures are not the project's to mend.
                    if let (Ok(text), None) = (str::from_utf8(&file.bytes), root.layer.pack()) {
                        refuse_markers(root.tree, path, text)?;
                    }
                    skill.files.extend([(RelPath::of(path.below(&home).unwrap_or_default()), file)]);
                }
                self.check_pointers(&skill);
                skill.shared = shared_files(root.tree, &home, &skill.body, &skill.files)?;
                for (below, _) in &skill.shared {
                    strays.remove(&home.folder().join(below));
                }
                Ok(skill)
            });
            skills.extend(self.keep(read));
        }
        for path in strays {
            let hint = "move it to `skills/NAME/SKILL.md`, or into a skill";
            self.skip(&path, "it is in no folder that has a SKILL.md, and no skill names it", hint);
        }
        skills
    }

    fn check_pointers(&mut self, skill: &Document) {
        for (path, _) in skill.files.iter().filter(|(_, file)| file.bytes.starts_with(LFS_POINTER)) {
            let hint = match skill.meta.layer.pack() {
                Some(_) => "terret does not fetch from LFS: clone the pack with git, and add that folder",
                None => "run `git lfs pull`",
            };
            let warning = Diagnostic::warning(Code::GitLfs, "clients get a Git LFS pointer in place of this file");
            self.findings.push(warning.file(skill.meta.path.folder().join(path)).hint(hint));
        }
    }

    fn document(&mut self, root: &LayerRoot<'_>, id: ItemId, path: &RelPath) -> Result<Document> {
        let file = root.tree.read(path)?.unwrap_or_else(|| File::text(""));
        if file.bytes.len() > limits::TEXT_ITEM_BYTES {
            let error = Diagnostic::error(Code::Limit, "a text item may be 4 MiB at most").at(path, 1);
            return Err(error.hint("move the bulk into a file beside a skill").into());
        }
        let location = match (&root.layer, id.kind) {
            (Layer::Pack(_) | Layer::Bound(_), _) => None,
            (_, Kind::Skill) => root.tree.resolve(&path.folder())?.map(|home| home.join(SKILL_FILE)),
            _ => root.tree.resolve(path)?,
        };
        let text = text::utf8(path, &file.bytes)?;
        refuse_markers(root.tree, path, text)?;
        let mended = self.find_frontmatter(id.kind, path, text);
        let document = self.parse_document(root.layer.clone(), id, path, mended.as_deref().unwrap_or(text))?;
        Ok(Document { location, ..document })
    }

    pub(crate) fn parse_document(&mut self, layer: Layer, id: ItemId, path: &RelPath, text: &str) -> Result<Document> {
        let mut text = text::normalise(text);
        if !text.is_empty() && !text.ends_with('\n') {
            text.to_mut().push('\n');
        }
        let (front, body) = frontmatter::parse(path, &text)?;
        let folder = RelPath::of(&id.name).folder();
        let meta = Meta { id, path: path.clone(), line: 1, layer, audience: Default::default() };
        let mut document = Document { folder, text: (*text).into(), ..Document::new(meta, front, body) };
        self.check_keys(&mut document)?;
        self.check_body(&document, text::line_at(&text, text.len() - body.len()))?;
        Ok(document)
    }
}
