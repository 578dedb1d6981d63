//! Takes edits of generated hook entries, settings, ignore files, review guidance and environments into the source.

use serde_json::{Map, Value, json};
use terret_apply::{Entry, Ledger, Thing};
use terret_clients::Target;
use terret_dialects::frontmatter;
use terret_edit::block;
use terret_hook::ignore::IGNORE_FILE;
use terret_hook::import::read_element;
use terret_hook::rule::Decision;
use terret_hook::{Request, entry, event};
use terret_model::text::normalise;
use terret_model::{BlockStyle, Content, ItemId, Kind, Layer, Meta, Output, Ownership, Place, RelPath, Result};
use terret_tree::Tree;

use crate::Policy;
use crate::import::{Taken, add_once, edit, key_of, source, unfill};
use crate::plan::{SHEBANG, heading, mark};

impl Policy {
    /// Stages each edit in the source and claims it in the ledger, which the caller stages. `outputs` are what the
    /// source wants now, and `chosen` picks the files. An edit that cannot be taken stays a conflict.
    pub fn adopt(
        &self,
        tree: &mut Tree,
        ledger: &mut Ledger,
        targets: &[Target],
        outputs: &[Output],
        chosen: &dyn Fn(&RelPath) -> bool,
    ) -> Result<Vec<Taken>> {
        let edited: Vec<Entry> =
            ledger.edited(tree)?.into_iter().filter(|entry| chosen(&entry.path)).cloned().collect();
        let mut adopter = Adopter { policy: self, tree, ledger, targets, taken: Vec::new() };
        for entry in &edited {
            let is_it = |output: &&Output| match (&output.content, &entry.thing) {
                (Content::Key { key, .. }, Thing::Key(own)) => key == own,
                (Content::Block { .. }, Thing::Block(_)) | (Content::File(_), Thing::File) => true,
                _ => false,
            };
            // Where the source has changed too, taking the edit would undo that change.
            if let Some(output) = outputs
                .iter()
                .filter(|output| output.path == entry.path)
                .find(is_it)
                .filter(|output| entry.records(&output.content))
            {
                adopter.edit_of(output)?;
            }
        }
        for output in outputs.iter().filter(|output| chosen(&output.path)) {
            adopter.hook_entry(output)?;
        }
        Ok(adopter.taken)
    }
}

struct Adopter<'a> {
    policy: &'a Policy,
    tree: &'a mut Tree,
    ledger: &'a mut Ledger,
    targets: &'a [Target],
    taken: Vec<Taken>,
}

impl<'a> Adopter<'a> {
    /// The item that an output carries, if its file is the project's to change.
    fn item(&self, output: &Output) -> Option<&'a Meta> {
        let meta = self
            .policy
            .metas()
            .filter(|meta| Some(&meta.id) == output.item.as_ref() && (output.personal || !meta.is_personal()))
            .last();
        meta.filter(|meta| !matches!(meta.layer, Layer::Pack(_) | Layer::Bound(_)))
    }

    /// The surface whose file that is.
    fn owner(&self, path: &RelPath) -> Option<&'a Target> {
        self.targets
            .iter()
            .find(|target| target.client.files.values().any(|file| file.path == *path || file.instead.contains(path)))
    }

    fn took(&mut self, id: &ItemId, source: &RelPath, output: &Output) {
        self.taken.push(Taken { id: id.clone(), source: source.clone(), from: output.path.clone() });
    }

    fn edit_of(&mut self, output: &Output) -> Result<()> {
        let (path, text) = (&output.path, self.tree.read_text(&output.path).ok().flatten().unwrap_or_default());
        match (&output.content, self.item(output)) {
            (Content::Key { format, key, .. }, Some(meta)) => {
                let found =
                    terret_edit::get(&terret_edit::parse(path, *format, &text)?, key).cloned().unwrap_or_default();
                if self.key(meta, path, key, &found)? {
                    self.ledger.claim_key(path, *format, key, &found, Some(meta.id.clone()));
                    self.took(&meta.id, &meta.path, output);
                }
            }
            (Content::Block { style, text: wanted }, _) => {
                let found = block::read(path, *style, &text)?.unwrap_or_default();
                let is_ignore = self
                    .targets
                    .iter()
                    .any(|target| target.client.ignore.as_ref().is_some_and(|file| file.path == *path));
                let taken = match style {
                    BlockStyle::Hash => is_ignore && self.patterns(output, wanted, &found)?,
                    BlockStyle::Markdown => self.reviews(output, wanted, &found)?,
                };
                if taken {
                    self.ledger.claim_block(path, *style, &found);
                }
            }
            (Content::File(_), Some(meta)) if meta.id.kind == Kind::Environment => {
                let script = json!(text.strip_prefix(SHEBANG).unwrap_or(&text).trim_end());
                edit(self.tree, &meta.path, |document| document.set(&key_of(["setup"]), &script, Place::Last))?;
                self.tree.node(path)?.iter().for_each(|node| self.ledger.claim_node(path, node));
                self.took(&meta.id, &meta.path, output);
            }
            _ => {}
        }
        Ok(())
    }

    /// Whether the new value of a key has a place in the source.
    fn key(&mut self, meta: &Meta, path: &RelPath, key: &[String], found: &Value) -> Result<bool> {
        let (Some(target), name) = (self.owner(path), meta.id.name.as_str()) else { return Ok(false) };
        let (client, targets) = (&target.client, self.targets);
        edit(self.tree, &meta.path, |document| {
            let (key, value) = match (meta.id.kind, name.split_once('/')) {
                (Kind::Setting, _) if name.starts_with("x-") => ([&key_of([name]), key].concat(), found.clone()),
                (Kind::Setting, _) if found.is_string() => match document.value().get(name) {
                    Some(one @ Value::String(_)) if targets.iter().any(|other| other.client.id != client.id) => {
                        let mut by_client: Map<_, _> =
                            targets.iter().map(|other| (other.client.id.clone(), one.clone())).collect();
                        by_client.insert(client.id.clone(), found.clone());
                        (key_of([name]), by_client.into())
                    }
                    Some(Value::Object(_)) => (key_of([name, &client.id]), found.clone()),
                    _ => (key_of([name]), found.clone()),
                },
                (Kind::Environment, None) => {
                    let mut templates =
                        client.environment.iter().flat_map(|file| file.setup.iter().chain(&file.cleanup));
                    let script = templates
                        .find(|template| template.key == key)
                        .and_then(|template| unfill(&template.value, found));
                    let Some(script) = script else { return Ok(false) };
                    (key_of([name]), script.into())
                }
                (Kind::Permission, Some((old, rule))) if old != "protect" => {
                    let says = |decision: &Decision| {
                        client
                            .permissions
                            .as_ref()
                            .and_then(|it| it.decisions.get(decision.as_str()))
                            .is_some_and(|word| found == word)
                    };
                    let Some(new) = Decision::ALL.into_iter().find(says) else { return Ok(false) };
                    document.remove_element(&key_of(["permissions", old]), &rule.into())?;
                    return add_once(document, &key_of(["permissions", new.as_str()]), &rule.into()).map(|()| true);
                }
                _ => return Ok(false),
            };
            document.set(&key, &value, Place::Last).map(|()| true)
        })
    }

    /// Removed lines leave the project's file, and a new one follows the line that it follows in the block.
    fn patterns(&mut self, output: &Output, wanted: &str, found: &str) -> Result<bool> {
        let path = source(IGNORE_FILE);
        let text = normalise(&self.tree.read_text(&path)?.unwrap_or_default()).into_owned();
        let has = |text: &str, line: &str| text.lines().any(|other| other.trim_end() == line.trim_end());
        if wanted.lines().any(|line| !has(found, line) && !has(&text, line)) {
            return Ok(false);
        }
        let mut lines: Vec<&str> = text.lines().filter(|line| has(found, line) || !has(wanted, line)).collect();
        let mut at = 0;
        for line in found.lines() {
            match lines.iter().position(|other| other.trim_end() == line.trim_end()) {
                Some(known) => at = known + 1,
                None if has(wanted, line) => {}
                None => {
                    lines.insert(at, line);
                    at += 1;
                }
            }
        }
        self.tree.stage_text(&path, &lines.iter().flat_map(|line| [line, "\n"]).collect::<String>())?;
        self.took(&ItemId::new(Kind::Ignore, "project"), &path, output);
        Ok(true)
    }

    /// Each piece of guidance runs from its mark to the next.
    fn reviews(&mut self, output: &Output, wanted: &str, found: &str) -> Result<bool> {
        let mut marked: Vec<_> = self
            .policy
            .reviews
            .iter()
            .filter_map(|review| Some((wanted.find(&mark(&review.meta.path))?, review)))
            .collect();
        marked.sort_by_key(|(at, _)| *at);
        let (mut rest, mut changes) = (found, Vec::new());
        for (_, review) in marked.iter().rev() {
            let Some((before, piece)) = rest.rsplit_once(&mark(&review.meta.path)) else { return Ok(false) };
            let piece = piece.strip_prefix(&heading(&RelPath::of(&review.meta.id.name).folder())).unwrap_or(piece);
            let body = format!("{}\n", piece.trim_matches('\n'));
            changes.extend((body != review.value).then_some((&review.meta, body)));
            rest = before;
        }
        if marked.is_empty() || !rest.trim().is_empty() || changes.iter().any(|(meta, _)| meta.layer != Layer::Project)
        {
            return Ok(false);
        }
        for (meta, body) in changes {
            let text = normalise(&self.tree.read_text(&meta.path)?.unwrap_or_default()).into_owned();
            let front = &text[..text.len() - frontmatter::parse(&meta.path, &text)?.1.len()];
            self.tree.stage_text(&meta.path, &format!("{front}{body}"))?;
            self.took(&meta.id, &meta.path, output);
        }
        Ok(true)
    }

    /// An edited entry is another element that makes the same call. A hook's own entry gives its timeout and tools.
    fn hook_entry(&mut self, output: &Output) -> Result<()> {
        let (Content::Element { format, key, value, .. }, Some(meta)) = (&output.content, self.item(output)) else {
            return Ok(());
        };
        let item = self.policy.hooks.iter().find(|item| item.meta == *meta && item.hook.command.is_some());
        let owner =
            self.owner(&output.path).and_then(|target| Some((&target.client.id, target.client.hooks.as_ref()?)));
        let Some((item, (client, dialect))) = item.zip(owner) else { return Ok(()) };
        let request = Request {
            event: item.hook.event.clone(),
            name: Some(meta.id.name.clone()),
            client: client.clone(),
            ..Request::default()
        };
        let file = terret_edit::parse(&output.path, *format, &self.tree.read_text(&output.path)?.unwrap_or_default())?;
        let list = terret_edit::get(&file, key).and_then(Value::as_array).into_iter().flatten();
        let mut strays =
            list.filter(|element| *element != value && !self.ledger.owns_element(&output.path, key, element));
        let Some(stray) = strays.find(|element| element.to_string().contains(&entry::invocation(&request))) else {
            return Ok(());
        };
        let read = |element| {
            let mut hooks = read_element(dialect, client, Some(dialect.native_event(&request.event)), element)?;
            hooks.pop().filter(|_| hooks.is_empty()).map(|imported| imported.hook)
        };
        let Some((new, old)) = read(stray).zip(read(value)) else { return Ok(()) };
        if new.command != old.command || new.rest != old.rest {
            return Ok(());
        }
        let filter = if event::has_tool(&new.event) {
            ("tools", &new.tools, &old.tools)
        } else {
            ("match", &new.subjects, &old.subjects)
        };
        edit(self.tree, &meta.path, |document| {
            if new.timeout != old.timeout {
                document.set(&key_of(["timeout"]), &json!(new.timeout.unwrap_or(new.seconds())), Place::Last)?;
            }
            if filter.1 == filter.2 { Ok(()) } else { document.set(&key_of([filter.0]), &json!(filter.1), Place::Last) }
        })?;
        self.ledger.claim_element(&output.path, *format, key, stray, Some(meta.id.clone()));
        self.took(&meta.id, &meta.path, output);
        Ok(())
    }
}
