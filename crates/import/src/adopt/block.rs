//! Edits inside terret's block of an instruction file.

use terret_apply::Entry;
use terret_dialects::links::{self, Base};
use terret_dialects::{frontmatter, prose};
use terret_edit::block;
use terret_model::{BlockStyle, File, ItemId, Kind, RelPath, Result, text};
use terret_tree::Node;

use super::merge::Translation;
use super::{Adopter, clash};
use crate::documents::rules_of;
use crate::rebase::rebased;

const STYLE: BlockStyle = BlockStyle::Markdown;

impl Adopter<'_> {
    /// False if the block, or the part of it that was edited, is of another kind.
    pub(super) fn instructions_block(&mut self, entry: &Entry) -> Result<bool> {
        let path = &entry.path;
        let is_instructions = self
            .project
            .targets
            .iter()
            .flat_map(|target| target.instruction_slots())
            .any(|slot| slot.path.name() == path.name());
        if !is_instructions && self.tree.resolve(&RelPath::of(terret_model::INSTRUCTIONS_FILE))?.as_ref() != Some(path)
        {
            return Ok(false);
        }
        let inner = |file: &File| {
            Ok::<_, terret_model::Failure>(
                block::read(path, STYLE, text::utf8(path, &file.bytes)?)?.unwrap_or_default(),
            )
        };
        let whole = self.tree.read_text(path)?.unwrap_or_default();
        let (found, base) = (inner(&File::text(&whole))?, inner(&self.base(entry)?)?);
        let rules = |inner: &str| {
            let (lead, rules) = rules_of(inner);
            (lead, rules.into_iter().map(|(credit, text)| (credit.source, text)).collect::<Vec<_>>())
        };
        let ((old_lead, old), (lead, new)) = (rules(&base), rules(&found));
        let planned = self.wanted(entry).map_or_else(|| Ok(Vec::new()), |file| inner(&file).map(|it| rules(&it).1))?;
        let mut strays: Vec<&str> = new
            .iter()
            .filter(|(source, _)| old.iter().all(|(known, _)| known != source))
            .map(|(_, text)| text.as_str())
            .collect();
        let mut changes = Vec::new();
        for (source, before) in &old {
            let after = new.iter().find(|(other, _)| other == source).map(|(_, text)| text.as_str());
            if after != Some(before) {
                // What is no rule's or folder's belongs to another kind, such as review guidance.
                let Some((id, file)) = self.source_of(entry, source)? else { return Ok(false) };
                let planned = planned.iter().find(|(other, _)| other == source).map_or(before, |(_, text)| text);
                changes.push((id, file, planned, before, after));
            }
        }
        for (id, file, planned, before, after) in changes {
            match after {
                None if id.kind == Kind::Rule && self.is_all_there(&file, before)? => self.tree.stage_removal(&file)?,
                _ => self.merge_body(path, &Base::of(path), &file, [planned, before, after.unwrap_or_default()])?,
            }
            self.took(&id, &file, path);
        }
        // Text above the first rule has no source but the file itself.
        let added: String = lead
            .split_inclusive('\n')
            .filter(|line| line.trim().is_empty() || !old_lead.lines().any(|own| own == line.trim_end()))
            .collect();
        strays.insert(0, &added);
        let strays = prose::join(strays);
        if !strays.is_empty() {
            let own = prose::join([&text::normalise(&block::remove(path, STYLE, &whole)?).into_owned(), &strays]);
            self.tree.stage_text(path, &block::write(path, STYLE, &own, &found)?)?;
            self.took(&ItemId::new(Kind::Instructions, path.as_str()), path, path);
        }
        self.ledger.claim_block(path, STYLE, &found);
        Ok(true)
    }

    /// An edit of a client's instruction file that follows the home, and so spells references as that does.
    pub(super) fn follower(&mut self, entry: &Entry, id: &ItemId) -> Result<()> {
        let (path, home) = (&entry.path, RelPath::of(&id.name));
        let Some(found) = self.tree.read(path)? else { return Ok(()) };
        let said = |file: &File| text::utf8(path, &file.bytes).map(|it| text::normalise(it).into_owned());
        let (before, after) = (said(&self.base(entry)?)?, said(&found)?);
        let planned = said(&self.wanted(entry).unwrap_or_else(|| File::text(&before)))?;
        self.merge_body(path, &Base::of(&home), &home, [&planned, &before, &after])?;
        self.ledger.claim_node(path, &Node::File(found));
        self.took(id, &home, path);
        Ok(())
    }

    /// The item and file that a rule's comment names.
    fn source_of(&self, entry: &Entry, source: &str) -> Result<Option<(ItemId, RelPath)>> {
        let named = |meta: &&terret_model::Meta| {
            meta.id.kind == Kind::Rule && terret_dialects::Credit::new(&meta.path).source == source
        };
        if let Some(meta) = self.items.metas().find(named) {
            return self.check_editable(entry, meta).map(|()| Some((meta.id.clone(), meta.path.clone())));
        }
        // It may be a file that the instructions import.
        let is_imported =
            |file: &RelPath| self.tree.is_file(file) == Ok(true) && self.items.metas().all(|meta| meta.path != *file);
        let file =
            RelPath::new(source).ok().filter(|it| it.name() == terret_model::INSTRUCTIONS_FILE || is_imported(it));
        Ok(file.map(|file| (ItemId::new(Kind::Instructions, source), file)))
    }

    /// A source file's text up to its body, and the body.
    fn page_of(&self, file: &RelPath) -> Result<(String, String)> {
        let mut text = text::normalise(&self.tree.read_text(file)?.unwrap_or_default()).into_owned();
        let mut homes = self.project.source.homes.instructions.values();
        let is_plain = file.name() == terret_model::INSTRUCTIONS_FILE || homes.any(|home| home.path == *file);
        let body = text.split_off(if is_plain { 0 } else { text.len() - frontmatter::parse(file, &text)?.1.len() });
        Ok((text, body))
    }

    /// Whether `text`, from a block, has all that the rule in `file` says.
    fn is_all_there(&self, file: &RelPath, text: &str) -> Result<bool> {
        let plain = |text: &str| links::bare(&text.replace('`', ""));
        Ok(prose::same(&plain(&self.page_of(file)?.1), &plain(text)))
    }

    /// Makes in the body of `source` the change that was made in `path`, whose references start in `base`. The texts are
    /// what the source wants there now, what terret wrote, and what is there.
    pub(super) fn merge_body(&mut self, path: &RelPath, base: &Base, source: &RelPath, texts: [&str; 3]) -> Result<()> {
        let (head, body) = self.page_of(source)?;
        let to = self.slot_of(source).map_or_else(|| Base::of(source), |home| home.base(source));
        let [planned, before, after] = texts.map(|text| rebased(self.tree, text, base, &to, None));
        // Another copy's edit may have been taken since the source was read.
        let is_as_planned = self.taken.iter().all(|item| item.source != *source);
        let merged = Translation { source: if is_as_planned { &body } else { &planned }, copy: &planned }
            .merge(&before, &body, &after)
            .map_err(|line| clash(self.tree, path, source, &format!("`{line}`")))?;
        self.write_source(source, &(head + &merged))
    }

    /// Keeps the file's line endings.
    pub(super) fn write_source(&mut self, source: &RelPath, text: &str) -> Result<()> {
        let is_crlf = self.tree.read_text(source)?.is_some_and(|old| old.contains("\r\n"));
        self.tree.stage_text(source, &if is_crlf { text.replace('\n', "\r\n") } else { text.to_owned() })
    }
}
