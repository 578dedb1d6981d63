//! Commits, recovery and undo.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;
use terret_model::Code;

use super::*;
use crate::history::machine::HISTORY;
use crate::store::effects::{Disk, Effect, Effects};

/// A disk on which one write fails. After a crash every later one does too, so nothing can be tidied up.
pub(super) struct Faulty {
    done: AtomicUsize,
    at: usize,
    crash: bool,
}

impl Effects for Faulty {
    fn perform(&self, effect: Effect) -> io::Result<()> {
        let number = self.done.fetch_add(1, Ordering::Relaxed);
        if number == self.at
            && let Effect::Write { path, bytes, mode, replacing, .. } = effect
        {
            Disk.perform(Effect::Write { path, bytes: &bytes[..bytes.len() / 2], mode, replacing, flush: false })?;
        }
        if number == self.at || (self.crash && number > self.at) {
            return Err(io::ErrorKind::StorageFull.into());
        }
        Unflushed.perform(effect)
    }
}

/// Flushes cannot be observed here, and thousands of them are slow.
struct Unflushed;

impl Effects for Unflushed {
    fn perform(&self, effect: Effect) -> io::Result<()> {
        match effect {
            Effect::Write { path, bytes, mode, replacing, .. } => {
                Disk.perform(Effect::Write { path, bytes, mode, replacing, flush: false })
            }
            Effect::FlushFolder(_) => Ok(()),
            other => Disk.perform(other),
        }
    }
}

impl Project {
    fn faulty_store(&self, at: usize, crash: bool) -> Result<Store> {
        Store::open_with(&self.home(), &self.root, Box::new(Faulty { done: AtomicUsize::new(0), at, crash }))
    }

    /// Runs `action` with a fault at each write in turn, and at last without one.
    #[track_caller]
    pub(super) fn survives_every_fault(&self, crash: bool, action: impl Fn(&Store) -> Result<()>) {
        let before = self.snapshot();
        for at in 0.. {
            if action(&self.faulty_store(at, crash).unwrap()).is_ok() {
                return;
            }
            // Recovery may be interrupted too.
            assert!(!crash || (0..).any(|at| self.faulty_store(at, true).is_ok()));
            assert_eq!(self.snapshot(), before, "after a fault at write {at}");
        }
    }
}

#[test]
fn an_interrupted_run_is_reported_and_later_edits_are_kept() {
    let project = Project::new("-- a.md --\nmine\n-- b.md --\nmine\n");
    let (tree, _) = project.plan(&[block("a.md", "x\n"), block("b.md", "x\n"), file("c", "1")], &FORCE).unwrap();
    project.faulty_store(10, true).unwrap().commit(&tree, "sync").unwrap_err();
    project.replace("b.md", "x\n", "edited\n");
    let recovered = project.store().recovered().unwrap();
    assert_eq!(recovered.message, "an interrupted `terret sync` was rolled back, except what has changed since: b.md");
    assert!(project.read("a.md") == "mine\n" && project.read("b.md").contains("edited"));
    assert_eq!(project.store().recovered(), None);
    assert_eq!(project.undo(), None);
}

#[test]
fn many_new_files_come_whole_or_not_at_all() {
    let paths = ["old/a/N", "old/a.N", "old/N/a", "new/a/b/N", "new/a.N", "new.N"];
    let paths: Vec<String> = (0..2).flat_map(|n| paths.map(|path| path.replace('N', &n.to_string()))).collect();
    let outputs: Vec<_> = paths.iter().map(|path| file(path, path)).collect();
    for crash in [false, true] {
        let project = Project::new("-- old/mine --\nmine\n");
        let (tree, _) = project.plan(&outputs, &FORCE).unwrap();
        project.survives_every_fault(crash, |store| store.commit(&tree, "sync"));
        assert!(paths.iter().all(|path| project.read(path) == *path));
        assert!(!format!("{:?}", project.snapshot()).contains(".terret-"));
    }
    let project = Project::new("");
    let (tree, _) = project.plan(&outputs, &FORCE).unwrap();
    tree.differences().unwrap();
    project.write("old/mine", "mine\n");
    let before = project.snapshot();
    assert_eq!(project.store().commit(&tree, "sync").unwrap_err().0[0].code, Code::ChangedMeanwhile);
    assert_eq!(project.snapshot(), before);
}

#[test]
fn a_change_during_the_run_rolls_it_back() {
    for (path, text) in [("z.json", "{\"new\": 1}"), ("y", "appeared")] {
        let project = Project::new("-- z.json --\n{}\n");
        let (tree, _) =
            project.plan(&[file("a/b", "1"), file("y", "1"), key("z.json", "k", json!(1))], &FORCE).unwrap();
        project.write(path, text);
        let before = project.snapshot();
        let failure = project.store().commit(&tree, "sync").unwrap_err();
        assert_eq!((failure.0[0].code, failure.0[0].file.as_deref()), (Code::ChangedMeanwhile, Some(path)));
        assert_eq!((project.snapshot(), project.undo()), (before, None));
    }
}

#[test]
fn undo_goes_back_run_by_run_within_the_history() {
    let project = Project::new("");
    for number in 0..HISTORY + 2 {
        project.sync(&[file("a", &number.to_string())]);
        project.sync(&[file("a", &number.to_string())]);
    }
    assert_eq!(project.store().undo(false, true).unwrap().unwrap().changes.len(), 2);
    assert_eq!(std::iter::from_fn(|| project.undo()).count(), HISTORY);
    assert_eq!(project.read("a"), "1");
}

#[test]
fn undo_refuses_to_lose_a_later_change_and_force_keeps_it() {
    let project = Project::new("-- d/n.md --\nmine\n");
    project.sync(&[block("d/n.md", "x\n"), file("a", "1")]);
    project.write("a", "precious");
    project.remove("d");
    let edited = project.snapshot();
    assert_eq!(project.store().undo(false, false).unwrap_err().0[0].code, Code::ChangedSince);
    assert_eq!(project.snapshot(), edited);
    let undone = project.store().undo(true, false).unwrap().unwrap();
    assert!(std::fs::read_to_string(undone.backup.unwrap()).unwrap().contains("\nprecious\n"));
    assert_eq!((project.files(), project.read("d/n.md")), (vec!["d/n.md".into()], "mine\n".into()));
}

#[test]
fn the_root_need_not_exist() {
    let mut project = Project::new("");
    project.root = project.path("new/deep");
    project.sync(&[file("a", "1")]);
    assert_eq!(project.read("new/deep/a"), "1");
    project.undo();
    assert!(!project.exists("new/deep"));
}

#[test]
fn runs_at_once_take_turns() {
    let project = Project::new("");
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                let (store, mut tree, path) = (project.store(), project.tree(), RelPath::of("count"));
                let text = tree.read_text(&path).unwrap().unwrap_or_default();
                tree.stage_text(&path, &format!("{text}x")).unwrap();
                store.commit(&tree, "count").unwrap();
            });
        }
    });
    assert_eq!(project.read("count"), "xxxxxxxx");
}

/// Later releases must go on reading this.
const VERSION_1: &str = r#"{"version":1,"command":"sync","root":"/project","undoable":true,"paths":1}
{"path":"a","before":{"type":"file","size":1,"hash":"6b86b273ff34fce19d6b804eff5a3f57","executable":false},"mode":420,"after":null}
1
"#;

#[test]
fn a_version_1_journal_is_read_and_others_are_refused() {
    let project = Project::new("");
    drop(project.store());
    let folder = std::fs::read_dir(project.home().join("projects")).unwrap().next().unwrap().unwrap().path();
    let open = |text: &str| {
        std::fs::write(folder.join("pending"), text).unwrap();
        Store::open(&project.home(), &project.root).map(drop).map_err(|failure| failure.0[0].code)
    };
    assert_eq!(open(&VERSION_1.replace("\"version\":1", "\"version\":2")), Err(Code::NewerFormat));
    assert_eq!(open(&VERSION_1.replace("\n1\n", "\n2\n")), Err(Code::BadJournal));
    assert_eq!((open(VERSION_1), project.read("a")), (Ok(()), "1".into()));
}

// It needs Unix modes.
#[cfg(unix)]
mod modes {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn set(project: &Project, path: &str, bits: u32) {
        std::fs::set_permissions(project.path(path), std::fs::Permissions::from_mode(bits)).unwrap();
    }

    fn bits(path: PathBuf) -> u32 {
        path.metadata().unwrap().permissions().mode() & 0o777
    }

    #[test]
    fn permissions_are_kept_and_restored() {
        let project = Project::new("-- s.json --\n{}\n-- d/secret --\n-- d/link -> secret --\n");
        [("s.json", 0o640), ("d/secret", 0o400), ("d", 0o750)]
            .into_iter()
            .for_each(|(path, bits)| set(&project, path, bits));
        let before = project.snapshot();
        project.sync_with(&[key("s.json", "k", json!(1)), file("d", "1")], &FORCE);
        assert_eq!((bits(project.path("s.json")), bits(project.home().join("projects"))), (0o640, 0o700));
        project.undo();
        assert_eq!((project.snapshot(), bits(project.path("d"))), (before, 0o750));
    }

    #[test]
    fn a_read_only_folder_changes_nothing() {
        let project = Project::new("-- z/mine --\n");
        set(&project, "z", 0o555);
        if std::fs::write(project.path("z/probe"), "").is_ok() {
            return eprintln!("skipped: this user can write anywhere");
        }
        let before = project.snapshot();
        let (tree, _) = project.plan(&[file("a", "1"), file("z/b", "1")], &FORCE).unwrap();
        let failure = project.store().commit(&tree, "sync").unwrap_err();
        assert!(failure.to_string().starts_with("z/b: cannot write `z/b`: Permission denied"), "{failure}");
        assert_eq!(project.snapshot(), before);
        set(&project, "z", 0o755);
    }
}
