//! Ignore files and review guidance. The user's text moves into the source, and comes back in terret's block.

use terret_clients::Client;
use terret_edit::block;
use terret_hook::ignore::{IGNORE_FILE, IgnorePattern};
use terret_model::text::normalise;
use terret_model::{BlockStyle, Code, Diagnostic, ItemId, Kind, RelPath, Result};
use terret_plan::Ground;
use terret_tree::Entry;

use super::{Importer, source};

impl Importer<'_> {
    /// The text of a regular file outside terret's block, if there is any.
    fn users_text(&mut self, path: &RelPath, style: BlockStyle) -> Result<Option<String>> {
        let is_plain = self.tree.resolve(path)?.as_ref() == Some(path) && self.tree.entry(path)? == Some(Entry::File);
        if !is_plain || !Ground::new(self.tree, self.ledger).has(path, false)? {
            return Ok(None);
        }
        match self
            .tree
            .read_text(path)
            .and_then(|text| block::remove(path, style, &normalise(&text.unwrap_or_default())))
        {
            Ok(text) => Ok(Some(format!("{}\n", text.trim_matches('\n'))).filter(|text| !text.trim().is_empty())),
            Err(failure) => {
                self.leave(path, format!("it cannot be read: {failure}"));
                Ok(None)
            }
        }
    }

    /// Leaves of a file only terret's block.
    fn empty(&mut self, path: &RelPath, style: BlockStyle) -> Result<()> {
        match block::read(path, style, &self.tree.read_text(path)?.unwrap_or_default())? {
            Some(inner) => self.tree.stage_text(path, &block::write(path, style, "", &inner)?),
            None => self.tree.stage_removal(path),
        }
    }

    pub(super) fn ignore(&mut self, client: &Client) -> Result<()> {
        let Some(file) = &client.ignore else { return Ok(()) };
        for path in file.import_from.iter().chain([&file.path]) {
            let Some(text) = self.users_text(path, BlockStyle::Hash)? else { continue };
            if file.advisory || IgnorePattern::all(&text).is_empty() {
                self.leave(path, "it keeps no agent from reading a file, as `.terret/ignore` would");
                continue;
            }
            let own = source(IGNORE_FILE);
            let known = normalise(&self.tree.read_text(&own)?.unwrap_or_default()).trim_end_matches('\n').to_owned();
            // Where there are exceptions, order counts, so a line that is known may be needed again.
            let in_order =
                !known.contains(text.trim_end()) && known.lines().chain(text.lines()).any(|line| line.starts_with('!'));
            let new =
                text.lines().filter(|line| in_order || known.is_empty() || !known.lines().any(|old| old == *line));
            let all: String = known.lines().chain(new).flat_map(|line| [line, "\n"]).collect();
            self.tree.stage_text(&own, &all)?;
            if *path == file.path {
                self.empty(path, BlockStyle::Hash)?;
            }
            let note =
                Diagnostic::note(Code::IgnoreShared, format!("no client's agent may now read what `{path}` lists"));
            self.report
                .diagnostics
                .push(note.file(&own).hint("remove the lines that were only meant to keep an index small"));
            self.took(ItemId::new(Kind::Ignore, "project"), own, path);
        }
        Ok(())
    }

    pub(super) fn reviews(&mut self, client: &Client) -> Result<()> {
        let Some(file) = client.reviews.as_ref().filter(|file| file.preamble.is_none()) else { return Ok(()) };
        let mut paths = if file.nested { self.tree.find_named(&[file.path.name()]) } else { Vec::new() };
        paths.retain(|path| path.as_str().ends_with(&format!("/{}", file.path)));
        for path in [file.path.clone()].into_iter().chain(paths) {
            let Some(text) = self.users_text(&path, BlockStyle::Markdown)? else { continue };
            let scope = RelPath::of(path.as_str().strip_suffix(file.path.as_str()).unwrap_or_default());
            // A leading rule would be read as frontmatter.
            let text = if text.starts_with("---") { format!("---\n---\n{text}") } else { text };
            let stem = path.name().trim_start_matches('.').trim_end_matches(".md").to_lowercase();
            let folder = source("reviews").join(&scope);
            let files = self.tree.list(&folder)?;
            let holds = |name: &String| {
                self.tree.read_text(&folder.join(name)).is_ok_and(|known| known.as_ref() == Some(&text))
            };
            let mut free =
                (1..).map(|number| if number == 1 { format!("{stem}.md") } else { format!("{stem}-{number}.md") });
            let same = files.iter().map(|(name, _)| name).find(|name| holds(name)).cloned();
            let name =
                same.or_else(|| free.find(|name| files.iter().all(|(other, _)| other != name))).unwrap_or_default();
            self.tree.stage_text(&folder.join(&name), &text)?;
            self.empty(&path, BlockStyle::Markdown)?;
            self.took(
                ItemId::new(Kind::Review, scope.join(name.trim_end_matches(".md")).as_str()),
                folder.join(&name),
                &path,
            );
        }
        Ok(())
    }
}
