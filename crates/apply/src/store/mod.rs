//! A project's lock, journal and history, which live outside the project.

pub(crate) mod effects;
mod exclude;
mod journal;
mod reverse;
mod revived;
mod transaction;
pub(crate) mod undo;

use std::fs;
use std::path::{Path, PathBuf};

use terret_model::{Code, Diagnostic, Failure, Ownership, Result};
use terret_tree::{Difference, Node, Tree, forget_modes};

use self::effects::{Disk, Effect, Effects, Mode, make_private_folder};
use self::journal::Journal;
use self::reverse::Reversal;
use self::transaction::{Step, Writer};
use crate::history::machine::{self, HISTORY};
use crate::{Entry, Ledger, Reconciled, fingerprint, is_ledger};

/// The journal of the run under way. Renaming it into the history is what commits the run.
const PENDING: &str = "pending";
const UNDO: &str = "undo";

/// Holds the project's lock until it is dropped.
pub struct Store {
    root: PathBuf,
    /// At user scope nothing is hidden from git.
    is_home: bool,
    state_dir: PathBuf,
    folder: PathBuf,
    temporary: String,
    effects: Box<dyn Effects>,
    /// The command that was interrupted, and what was done about it.
    recovered: Option<(String, Diagnostic)>,
    _lock: fs::File,
}

impl Store {
    /// Waits for the project's lock, then rolls back any run that was interrupted. Read the project only after this.
    pub fn open(state_dir: &Path, root: &Path) -> Result<Self> {
        Self::open_with(state_dir, root, Box::new(Disk))
    }

    /// Like [`Store::open`], for the project or the user scope that `tree` stands for. Nothing is read through it.
    pub fn of(state_dir: &Path, tree: &Tree) -> Result<Self> {
        let store = Self::open(state_dir, tree.user_source().unwrap_or(tree.root()))?;
        Ok(Self { is_home: tree.is_home(), ..store })
    }

    pub(crate) fn open_with(state_dir: &Path, root: &Path, effects: Box<dyn Effects>) -> Result<Self> {
        let (key, folder) = (fingerprint::of_path(root), machine::folder_of(state_dir, root));
        let _lock = lock(&folder)?;
        let (root, state_dir, temporary) = (root.to_owned(), state_dir.to_owned(), format!(".terret-{key}.tmp"));
        let mut store = Self { root, is_home: false, state_dir, folder, temporary, effects, recovered: None, _lock };
        if store.folder.join(PENDING).exists() {
            store.recovered = Some(store.recover()?);
        }
        Ok(store)
    }

    /// What [`Store::open`] did about an interrupted run, if there was one.
    pub fn recovered(&self) -> Option<Diagnostic> {
        self.recovered.as_ref().map(|(_, report)| report.clone())
    }

    /// Whether opening took back a run, as an undo would have. Rolling back half an undo takes back none.
    pub fn has_undone(&self) -> bool {
        self.recovered.as_ref().is_some_and(|(command, _)| command != UNDO)
    }

    /// Writes what is staged in `tree`, all of it or nothing. `command` is the name that `undo` will report.
    ///
    /// It also keeps git's `info/exclude` in step with the local ledger, so call it even if nothing is staged.
    pub fn commit(&self, tree: &Tree, command: &str) -> Result<()> {
        let ledger = Ledger::read(tree);
        self.write(tree, ledger.as_ref().ok(), &[], command)
    }

    /// The same for a tree whose ledger is at hand.
    pub fn commit_reconciled(&self, tree: &Tree, reconciled: &Reconciled, command: &str) -> Result<()> {
        self.write(tree, Some(&reconciled.ledger), &reconciled.sightings, command)
    }

    /// Without a ledger, git's `info/exclude` stays as it is.
    fn write(&self, tree: &Tree, readable: Option<&Ledger>, sightings: &[String], command: &str) -> Result<()> {
        let differences = tree.differences()?;
        self.write_files(tree, &differences, readable, sightings, command)?;
        tree.store_modes(&differences)
    }

    fn write_files(
        &self,
        tree: &Tree,
        differences: &[Difference],
        readable: Option<&Ledger>,
        sightings: &[String],
        command: &str,
    ) -> Result<()> {
        let empty = Ledger::default();
        let ledger = readable.unwrap_or(&empty);
        tree.refuse_outside_checkout(differences)?;
        let step = |Difference { path, before, after }| {
            let is_new = before.is_none();
            let bookkeeping = ledger.created(&path) || is_ledger(&path);
            let flush = !(ledger.owns_file(&path) || (is_new && bookkeeping));
            Step { flush, ..Step::new(Some(path.clone()), tree.absolute(&path), before, after) }
        };
        let mut steps: Vec<Step> =
            differences.iter().cloned().map(step).filter(|step| step.before != step.after).collect();
        if self.is_home {
            steps.sort_by(|a, b| a.at.cmp(&b.at));
        }
        let undoable = !steps.is_empty();
        close_private_files(tree, &mut steps)?;
        let _exclude_lock = self.hide_personal_files(tree, readable, &mut steps)?;
        let journal = (!steps.is_empty()).then(|| self.next_in_history()).transpose()?;
        let are_all = sightings.len() >= ledger.entries().filter(|entry| !entry.thing.is_container()).count();
        let _ = machine::remember_seen(&self.folder, sightings, are_all, journal.as_deref());
        let Some(journal) = journal else { return Ok(()) };
        self.transact(command, undoable, &steps, &journal).inspect_err(|failure| {
            let _ = machine::forget_seen(&self.folder, &journal);
            // Should this fail too, the worst outcome is a conflict that `--force` settles.
            let _ = self.keep_claims(tree, ledger, &steps, failure);
        })?;
        let generated = tree.staged_files().filter(|(path, _)| !ledger.at(path).is_empty());
        let _ = machine::remember_written(&self.folder, &journal, &generated.collect::<Vec<_>>());
        // The run is committed, and the next one trims whatever is left over here.
        for (_, old) in self.history().unwrap_or_default().iter().rev().skip(HISTORY) {
            let _ = self.effects.perform(Effect::RemoveFile(old));
        }
        Ok(())
    }

    /// A running client may rewrite a file that this run had edited before it failed. That edit cannot be rolled
    /// back, so the ledger has to know of it, or it would count as the user's from then on. In a home folder that
    /// goes for an edit that was rolled back too: a client may have read it, and write it back later.
    fn keep_claims(&self, tree: &Tree, wanted: &Ledger, steps: &[Step], failure: &Failure) -> Result<()> {
        let Some(cause) = failure.0.first().filter(|cause| cause.code == Code::ChangedMeanwhile) else { return Ok(()) };
        // The client may have overtaken the rollback too. A second one leaves its file alone.
        if self.folder.join(PENDING).exists() {
            self.roll_back()?;
        }
        let mut now = tree.afresh();
        let mut ledger = Ledger::read(&now)?;
        let failed = steps.iter().position(|step| cause.file == Some(step.shown())).unwrap_or(steps.len());
        for (index, step) in steps.iter().enumerate().take(failed + 1) {
            let Some(path) = &step.path else { continue };
            let has_stuck = index < failed && now.node(path).is_ok_and(|it| it != step.before);
            let parts = wanted.at(path).iter().filter(|entry| entry.thing.is_part());
            let may_stay = |entry: &&Entry| has_stuck || (self.is_home && !entry.thing.is_container());
            parts.filter(may_stay).for_each(|entry| ledger.add(entry.clone()));
        }
        if ledger == Ledger::read(&now)? {
            return Ok(());
        }
        ledger.stage(&mut now)?;
        let step = |it: Difference| Step::new(Some(it.path.clone()), now.absolute(&it.path), it.before, it.after);
        let steps: Vec<Step> = now.differences()?.into_iter().map(step).collect();
        self.transact("sync", false, &steps, &self.next_in_history()?)
    }

    /// Journals `steps`, carries them out, and commits them by moving the journal to `finished`.
    fn transact(&self, command: &str, undoable: bool, steps: &[Step], finished: &Path) -> Result<()> {
        let (draft, pending) = (self.folder.join(&self.temporary), self.folder.join(PENDING));
        let bytes = journal::encode(&self.root, command, undoable, steps);
        let bytes = bytes.map_err(|error| Diagnostic::io("write", pending.display(), &error))?;
        self.writer().sweep(&pending)?;
        let outcome: Result<()> = (|| {
            let mode = Mode::Exactly(0o600);
            self.perform(Effect::Write { path: &draft, bytes: &bytes, mode, replacing: None, flush: true })?;
            self.perform(Effect::Rename { from: &draft, to: &pending })?;
            if steps.iter().any(|step| matches!(step.before, Some(Node::File(_)))) {
                self.perform(Effect::FlushFolder(&self.folder))?;
            }
            self.writer().run(steps)?;
            self.perform(Effect::Rename { from: &pending, to: finished })?;
            let removed =
                steps.iter().filter(|step| matches!((&step.before, &step.after), (Some(Node::File(_)), None)));
            forget_modes(
                &self.root,
                &removed.filter_map(|step| Some(step.path.as_ref()?.as_str())).collect::<Vec<_>>(),
            );
            Ok(())
        })();
        outcome.map_err(|mut failure| {
            let _ = self.writer().sweep(&pending);
            if let Some(Err(stuck)) = pending.exists().then(|| self.roll_back()) {
                let unfinished =
                    Diagnostic::error(Code::Interrupted, "the changes so far could not be rolled back yet");
                failure.0.push(unfinished.hint("the next run rolls them back, once the cause is cured"));
                failure.0.extend(stuck.0);
            }
            failure
        })
    }

    fn recover(&self) -> Result<(String, Diagnostic)> {
        self.forget_seen(&self.next_in_history()?)?;
        let (command, kept) = self.roll_back()?;
        let message = format!("an interrupted `terret {command}` was rolled back");
        let report = match kept {
            None => Diagnostic::note(Code::Recovered, message),
            Some((changed, backup)) => {
                Diagnostic::warning(Code::Recovered, format!("{message}, except what has changed since: {changed}"))
                    .hint(format!("the earlier content is in `{}`", backup.display()))
            }
        };
        Ok((command, report))
    }

    /// Reverses the pending run and gives its command. Paths that someone else has changed are left as they are;
    /// they are then returned, with the place where the journal is kept for its backups.
    fn roll_back(&self) -> Result<(String, Option<(String, PathBuf)>)> {
        let pending = self.folder.join(PENDING);
        let Journal { header, records } = Journal::read(&pending, &self.root)?;
        records.iter().try_for_each(|record| self.writer().sweep(&record.at))?;
        let reversal = Reversal::of(records.iter(), false)?;
        let changed = reversal.changed.join(", ");
        // What the run made goes first: on a full disk, that gives the room to write back what it replaced.
        let (removals, writes): (Vec<_>, Vec<_>) =
            reversal.into_steps().into_iter().partition(|step| step.after.is_none());
        self.writer().run(&removals)?;
        self.writer().run(&writes)?;
        if changed.is_empty() {
            self.perform(Effect::RemoveFile(&pending))?;
            return Ok((header.command, None));
        }
        let backup = self.next_in_history()?.with_extension("backup");
        self.perform(Effect::Rename { from: &pending, to: &backup })?;
        Ok((header.command, Some((changed, backup))))
    }

    fn forget_seen(&self, run: &Path) -> Result<()> {
        machine::forget_seen(&self.folder, run)
            .map_err(|error| Diagnostic::io("write in", self.folder.display(), &error).into())
    }

    fn history(&self) -> Result<Vec<(u64, PathBuf)>> {
        history_in(&self.folder)
    }

    fn next_in_history(&self) -> Result<PathBuf> {
        let number = self.history()?.last().map_or(1, |(last, _)| last.saturating_add(1));
        Ok(self.folder.join(format!("{number:06}.run")))
    }

    fn writer(&self) -> Writer<'_> {
        Writer { effects: &*self.effects, temporary: &self.temporary }
    }

    fn perform(&self, effect: Effect) -> Result<()> {
        let failed = |error| Diagnostic::io("write the journal in", self.folder.display(), &error).into();
        self.effects.perform(effect).map_err(failed)
    }
}

/// The numbered journals, oldest first.
fn history_in(folder: &Path) -> Result<Vec<(u64, PathBuf)>> {
    let entries = fs::read_dir(folder).map_err(|error| Diagnostic::io("list", folder.display(), &error))?;
    let numbered = |file: PathBuf| Some((file.file_stem()?.to_str()?.parse().ok()?, file));
    let mut history: Vec<_> = entries.flatten().filter_map(|entry| numbered(entry.path())).collect();
    history.sort();
    Ok(history)
}

/// A file that is too open is written again, even if its content stays.
fn close_private_files(tree: &Tree, steps: &mut Vec<Step>) -> Result<()> {
    let mut closed = tree.closed().clone();
    for step in steps.iter_mut() {
        step.closed = step.path.as_ref().and_then(|path| closed.remove(path)).unwrap_or_default();
    }
    for (path, closed) in closed {
        let (at, node) = (tree.absolute(&path), tree.node(&path)?);
        let step = Step { closed, ..Step::new(Some(path), at, node.clone(), node) };
        if matches!(step.before, Some(Node::File(_))) && step.old_mode.is_some_and(|mode| mode & closed != 0) {
            steps.push(step);
        }
    }
    Ok(())
}

/// Waits for the lock in `folder`. The system releases it when its holder dies.
fn lock(folder: &Path) -> Result<fs::File> {
    let path = folder.join("lock");
    let take = || {
        make_private_folder(folder)?;
        let file = fs::File::options().create(true).truncate(false).write(true).open(&path)?;
        file.lock().map(|()| file)
    };
    take().map_err(|error| {
        let hint = "terret keeps its journal there: make it writable, or point `XDG_STATE_HOME` at another folder";
        Diagnostic::io("lock", path.display(), &error).hint(hint).into()
    })
}
