//! Edits inside terret's block of an instruction file.

use terret_apply::Entry;
use terret_dialects::frontmatter;
use terret_edit::block;
use terret_model::{BlockStyle, File, ItemId, Kind, RelPath, Result, text};

use super::{Adopter, clash, merge};
use crate::documents::rules_of;
use crate::prose;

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
                changes.push((id, file, before, after));
            }
        }
        for (id, file, before, after) in changes {
            match after {
                None if id.kind == Kind::Rule && prose::same(&self.page_of(&file)?.1, before) => {
                    self.tree.stage_removal(&file)?
                }
                _ => self.merge_body(path, &file, before, after.unwrap_or_default())?,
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

    /// The item and file that a rule's comment names.
    fn source_of(&self, entry: &Entry, source: &str) -> Result<Option<(ItemId, RelPath)>> {
        let named = |meta: &&terret_model::Meta| {
            meta.id.kind == Kind::Rule && terret_dialects::Credit::new(&meta.path).source == source
        };
        if let Some(meta) = self.items.metas().find(named) {
            return self.check_editable(entry, meta).map(|()| Some((meta.id.clone(), meta.path.clone())));
        }
        let file = RelPath::new(source).ok().filter(|file| file.name() == terret_model::INSTRUCTIONS_FILE);
        Ok(file.map(|file| (ItemId::new(Kind::Instructions, source), file)))
    }

    /// A source file's text up to its body, and the body.
    fn page_of(&self, file: &RelPath) -> Result<(String, String)> {
        let mut text = text::normalise(&self.tree.read_text(file)?.unwrap_or_default()).into_owned();
        let is_plain = file.name() == terret_model::INSTRUCTIONS_FILE;
        let body = text.split_off(if is_plain { 0 } else { text.len() - frontmatter::parse(file, &text)?.1.len() });
        Ok((text, body))
    }

    /// Makes in the body of `source` the change from `before` to `after` that was made in `path`.
    pub(super) fn merge_body(&mut self, path: &RelPath, source: &RelPath, before: &str, after: &str) -> Result<()> {
        let (head, body) = self.page_of(source)?;
        let merged =
            merge::body(before, &body, after).map_err(|line| clash(self.tree, path, source, &format!("`{line}`")))?;
        self.write_source(source, &(head + &merged))
    }

    /// Keeps the file's line endings.
    pub(super) fn write_source(&mut self, source: &RelPath, text: &str) -> Result<()> {
        let is_crlf = self.tree.read_text(source)?.is_some_and(|old| old.contains("\r\n"));
        self.tree.stage_text(source, &if is_crlf { text.replace('\n', "\r\n") } else { text.to_owned() })
    }
}
