//! A write: take the lock, pull, draft the change, check it, commit it, push it.

use jiff::Timestamp;
use serde_json::{Value, json};
use terret_model::text::one_line;
use terret_model::{Code, Diagnostic, Result, credentials, text};

use super::draft::Draft;
use super::{findings, listings};
use crate::base::Base;
use crate::git::{Ignored, Message, Repo, SyncState};
use crate::view::View;
use crate::writer::Writer;

const REASON_CHARACTERS: usize = 500;

impl Base {
    /// Runs `change` on a draft and commits the result. Its value is the start of the answer.
    pub(crate) fn write(
        &self,
        writer: &Writer,
        reason: Option<&str>,
        change: impl FnOnce(&mut Draft) -> Result<Value>,
    ) -> Result<Value> {
        // Outside the lock, so that other writers do not wait for a first indexing.
        self.indexed(|_| Ok(()))?;
        let reason = one_line(&credentials::redact(reason.unwrap_or_default()), REASON_CHARACTERS);
        let author = writer.git_author()?;
        let repo = Repo::find(&self.layout.root)?;
        let lock = repo.lock(&self.layout)?;
        let (branch, mut sync) = (lock.ready()?, SyncState::default());
        lock.pull(&branch, &mut sync);

        let (mut findings, mut is_change) = (Vec::new(), false);
        let mut answer = self.with_index(|index| {
            let now = Timestamp::now();
            let stamp = json!({"by": writer.actor(), "at": format!("{now:.0}")});
            let mut draft = Draft::new(View::new(&self.layout), index, stamp);
            let answer = change(&mut draft)?;
            draft.drop_unchanged();
            (findings, is_change) = (findings::caused(&draft)?, !draft.view.staged.is_empty());
            if is_change {
                listings::update_log(&mut draft, now, &reason)?;
                leave_out_ignored(&mut draft, &repo)?;
                lock.mark_unpushed(&sync)?;
                lock.commit(
                    &draft.view,
                    &draft.executable,
                    &Message { text: message(&draft, writer, &reason), author },
                )?;
            }
            Ok(answer)
        })?;
        if is_change {
            lock.push(&branch, &mut sync);
        }

        let mut findings = [std::mem::take(&mut sync.conflicts), findings].concat();
        findings.extend(sync.detail.as_ref().filter(|_| is_change).map(|detail| {
            Diagnostic::warning(Code::NotPushed, format!("the write is committed here, but not yet pushed: {detail}"))
                .hint("do not repeat it; the next call tries again")
        }));
        answer["commit"] = json!(is_change.then(|| repo.head()).flatten());
        (answer["sync"], answer["findings"]) = (json!(sync.state), json!(findings));
        sync.branch.into_iter().for_each(|branch| answer["branch"] = branch.into());
        Ok(answer)
    }
}

/// A commit would give the team what git was told to keep from it.
fn leave_out_ignored(draft: &mut Draft, repo: &Repo) -> Result<()> {
    let ignored = Ignored::among(repo, draft.view.staged.keys());
    if let Some(file) = draft.subjects.iter().chain(draft.origins.values()).find(|file| ignored.holds(file)) {
        let refusal = Diagnostic::error(Code::InvalidId, "git ignores this file, so it is no part of the base");
        return Err(refusal.file(file).hint("choose another id, or change `.gitignore`").into());
    }
    draft.view.staged.retain(|file, _| !ignored.holds(file));
    Ok(())
}

fn message(draft: &Draft, writer: &Writer, reason: &str) -> String {
    let lines: Vec<_> = draft.events.iter().map(|(event, name)| format!("{} {name}", event.verb())).collect();
    let head = match lines.as_slice() {
        [only] => only.clone(),
        all => format!("Make {}\n\n{}", text::count(all.len(), "change"), all.join("\n")),
    };
    let trailers = [("Reason", Some(reason)), ("Agent", writer.agent.as_deref()), ("Token", writer.token.as_deref())];
    let trailers = trailers.into_iter().filter_map(|(key, value)| {
        value
            .filter(|value| !value.is_empty())
            .map(|value| format!("{key}: {}\n", one_line(value, REASON_CHARACTERS + 1)))
    });
    format!("{head}\n\n{}", trailers.collect::<String>())
}
