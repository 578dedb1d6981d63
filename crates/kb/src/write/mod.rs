//! A write: take the lock, pull, stage the change, check it, commit it, push it.

mod concepts;
mod listings;

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::{Value, json};
use terret_model::text::one_line;
use terret_model::{Code, Diagnostic, Failure, RelPath, Result, Severity, limits, text};

use crate::base::{Base, Writer};
use crate::check::Checker;
use crate::git::{Message, Repo, Synced};
use crate::index::Index;
use crate::layout::{self, View};
use crate::secrets;
pub use concepts::Operation;

const FINDINGS_SHOWN: usize = 30;
const REASON_CHARACTERS: usize = 500;

/// A write that has not reached the disk.
pub struct Draft<'a> {
    pub view: View<'a>,
    pub executable: BTreeMap<RelPath, bool>,
    index: &'a Index,
    /// The value of `generated` for this write.
    stamp: Value,
    /// For each moved file, where it was.
    origins: BTreeMap<RelPath, RelPath>,
    /// The files whose findings the writer is told.
    subjects: Vec<RelPath>,
    findings: Vec<Diagnostic>,
    /// What happened, for the commit and the log.
    events: Vec<(Event, String)>,
}

#[derive(Clone, Copy)]
pub enum Event {
    Creation,
    Update,
    Move,
    Deletion,
}

impl Event {
    fn verb_and_noun(self) -> (&'static str, &'static str) {
        match self {
            Self::Creation => ("Add", "Creation"),
            Self::Update => ("Update", "Update"),
            Self::Move => ("Move", "Move"),
            Self::Deletion => ("Delete", "Deletion"),
        }
    }
}

impl Base {
    /// Runs `change` on a draft and commits the result. Its value is the start of the answer.
    pub(crate) fn write(
        &mut self,
        writer: &Writer,
        reason: Option<&str>,
        change: impl FnOnce(&mut Draft) -> Result<Value>,
    ) -> Result<Value> {
        let reason = one_line(&secrets::redact(reason.unwrap_or_default()), REASON_CHARACTERS);
        let author = writer.git_author()?;
        let repo = Repo::find(&self.layout.root)?;
        let lock = repo.lock(&self.layout)?;
        let (branch, mut synced) = (lock.ready()?, Synced::default());
        lock.pull(&branch, &mut synced);
        self.index.refresh(&self.layout)?;

        let now = Timestamp::now();
        let mut draft = Draft::new(View::new(&self.layout), &self.index, writer, now);
        let mut answer = change(&mut draft)?;
        draft.drop_unchanged();
        let findings = draft.check()?;
        let is_change = !draft.view.staged.is_empty();
        if is_change {
            draft.update_indexes()?;
            draft.update_log(now, &reason)?;
            lock.owe_push(&synced)?;
            lock.commit(&draft.view, &draft.executable, &Message { text: draft.message(writer, &reason), author })?;
            lock.push(&branch, &mut synced);
        }
        let mut findings = [std::mem::take(&mut synced.conflicts), findings].concat();
        findings.extend(synced.detail.as_ref().filter(|_| is_change).map(|detail| {
            Diagnostic::warning(Code::NotPushed, format!("the write is committed here, but not yet pushed: {detail}"))
                .hint("do not repeat it; the next call tries again")
        }));
        findings.truncate(FINDINGS_SHOWN);
        answer["commit"] = json!(is_change.then(|| repo.head()).flatten());
        (answer["sync"], answer["findings"]) = (json!(synced.state), json!(findings));
        Ok(answer)
    }
}

impl<'a> Draft<'a> {
    fn new(view: View<'a>, index: &'a Index, writer: &Writer, now: Timestamp) -> Self {
        let stamp = json!({"by": writer.actor(), "at": format!("{now:.0}")});
        let (executable, origins, subjects, findings, events) = Default::default();
        Self { view, executable, index, stamp, origins, subjects, findings, events }
    }

    /// Notes an operation on `file`, which the writer knows as `name`.
    pub fn record(&mut self, event: Event, file: &RelPath, name: String) {
        self.subjects.push(file.clone());
        self.events.push((event, name));
    }

    /// Compares `if_match` with the file as it was before this call, so a batch may change one file twice.
    pub fn guard(&self, file: &RelPath, if_match: Option<&str>) -> Result<()> {
        let hash = |content: Option<Vec<u8>>| content.map(|content| text::sha256(&content));
        let is_staged = self.view.staged.contains_key(file);
        let (code, message, hint) =
            match (hash(self.view.layout.read(self.origins.get(file).unwrap_or(file))?), if_match) {
                (Some(current), Some(given)) if current == given => return Ok(()),
                (_, None) if is_staged => return Ok(()),
                (None, None) => return self.check_new_name(file),
                (Some(_), Some(_)) => {
                    (Code::StaleHash, "it has changed since it was read", "read it again and redo the change")
                }
                (Some(_), None) => {
                    (Code::Exists, "it exists already", "read it, and pass its `content_hash` as `if_match`")
                }
                (None, Some(_)) => {
                    (Code::StaleHash, "it does not exist, or no longer", "leave out `if_match` to create it")
                }
            };
        Err(Diagnostic::error(code, message).file(file).hint(hint).into())
    }

    /// macOS and Windows cannot hold two names that differ in case alone, and no system a file as a folder.
    fn check_new_name(&self, file: &RelPath) -> Result<()> {
        layout::portable(file)?;
        let clash = |other: &RelPath| {
            Diagnostic::error(Code::InvalidId, format!("this name collides with `{other}`")).file(file)
        };
        for path in std::iter::once(file.clone()).chain(file.ancestors()).filter(|path| !path.is_root()) {
            let (folder, lower) = (path.folder(), path.name().to_lowercase());
            let on_disk = std::fs::read_dir(self.view.layout.on_disk(&folder)?).into_iter().flatten().flatten();
            let staged = self.view.staged.keys().filter_map(|other| other.below(&folder)?.split('/').next());
            let mut names =
                on_disk.filter_map(|entry| entry.file_name().into_string().ok()).chain(staged.map(str::to_owned));
            if let Some(twin) = names.find(|name| name != path.name() && name.to_lowercase() == lower) {
                return Err(clash(&folder.join(twin)).hint("use that spelling, or another name").into());
            }
            if path != *file && (self.view.layout.on_disk(&path)?.is_file() || self.view.staged.contains_key(&path)) {
                return Err(clash(&path).hint("that is a file, not a folder").into());
            }
        }
        Ok(())
    }

    fn drop_unchanged(&mut self) {
        let (layout, modes) = (self.view.layout, &self.executable);
        self.view.staged.retain(|file, content| {
            let mode_changes =
                modes.get(file).is_some_and(|wanted| *wanted != crate::artifacts::is_executable(layout, file));
            mode_changes || layout.read(file).ok().as_ref() != Some(content)
        });
    }

    /// The findings to report. An error refuses the write only if it is new, so an old one never blocks a repair.
    fn check(&mut self) -> Result<Vec<Diagnostic>> {
        let (checker, before) = (Checker::new(self.view.layout)?, View::new(self.view.layout));
        let mut refusals = Vec::new();
        for (file, content) in self.view.staged.iter().filter_map(|(file, content)| Some((file, content.as_ref()?))) {
            if content.len() > limits::TEXT_ITEM_BYTES {
                return Err(layout::too_large(file).into());
            }
            let origin = self.origins.get(file).unwrap_or(file);
            let (mut old, old_text) =
                (checker.file(&before, origin), before.text(origin).ok().flatten().unwrap_or_default());
            let new_text = String::from_utf8_lossy(content);
            if secrets::find(&new_text).into_iter().any(|span| !old_text.contains(&new_text[span])) {
                old.retain(|finding| finding.code != Code::Secret);
            }
            let errors =
                checker.file(&self.view, file).into_iter().filter(|finding| finding.severity == Severity::Error);
            refusals.extend(
                errors.filter(|new| !old.iter().any(|old| (old.code, &old.message) == (new.code, &new.message))),
            );
        }
        if !refusals.is_empty() {
            refusals.truncate(FINDINGS_SHOWN);
            return Err(Failure(refusals));
        }
        self.subjects.sort();
        self.subjects.dedup();
        let mut findings = std::mem::take(&mut self.findings);
        findings.extend(self.subjects.iter().flat_map(|file| checker.file(&self.view, file)));
        findings.sort_by_key(|finding| finding.severity);
        Ok(findings)
    }

    fn message(&self, writer: &Writer, reason: &str) -> String {
        let lines: Vec<_> =
            self.events.iter().map(|(event, name)| format!("{} {name}", event.verb_and_noun().0)).collect();
        let head = match lines.as_slice() {
            [only] => only.clone(),
            all => format!("Make {}\n\n{}", text::count(all.len(), "change"), all.join("\n")),
        };
        let trailers =
            [("Reason", Some(reason)), ("Agent", writer.agent.as_deref()), ("Token", writer.token.as_deref())];
        let trailers = trailers.into_iter().filter_map(|(key, value)| {
            value
                .filter(|value| !value.is_empty())
                .map(|value| format!("{key}: {}\n", one_line(value, REASON_CHARACTERS + 1)))
        });
        format!("{head}\n\n{}", trailers.collect::<String>())
    }
}
