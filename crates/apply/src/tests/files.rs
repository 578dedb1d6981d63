//! Whole files, links and folders.

use serde_json::json;
use terret_model::Code;

use super::*;

#[test]
fn what_leaves_is_pruned_with_the_folders_made_for_it() {
    let project = Project::new("-- kept/mine --\nmine\n");
    let before = project.snapshot();
    let changes = project.sync(&[file("kept/a/b/one", "1"), file("other/two", "2")]);
    let created = |path| json!({"path": path, "action": "create"});
    assert_eq!(json!(changes), json!([created(".terret/ledger"), created("kept/a/b/one"), created("other/two")]));
    project.sync(&[file("other/two", "2")]);
    assert!(!project.exists("kept/a") && project.exists("other/two"));
    project.clean();
    assert_eq!(project.snapshot(), before);
}

#[test]
fn a_folder_that_the_user_added_to_stays() {
    let project = Project::new("");
    project.sync(&[file("a/b/one", "1")]);
    project.write("a/mine", "mine");
    project.clean();
    assert_eq!(project.snapshot().into_keys().collect::<Vec<_>>(), ["a/", "a/mine"]);
}

#[test]
fn equal_bytes_do_not_make_a_file_ours() {
    let project = Project::new("-- a --\nsame\n");
    assert_eq!(project.sync(&[file("a", "same\n")]), []);
    assert_eq!(project.conflicts(&[file("a", "other\n")]), ["a foreign"]);
    project.sync(&[]);
    assert_eq!(project.read("a"), "same\n");
}

#[test]
fn an_edit_is_a_conflict_until_it_is_adopted_or_forced() {
    let project = Project::new("");
    project.sync(&[file("a", "1\n2\n")]);
    project.write("a", "1\nedited\n");
    assert_eq!(project.conflicts(&[]), ["a edited"]);
    let diagnostic = project.plan(&[file("a", "1\n2\n")], &Options::default()).unwrap().1[0].diagnostic();
    assert_eq!(diagnostic.to_string(), "a:2: this was edited after terret generated it from rule/a");
    assert_eq!(project.changed(), 1);

    project.sync_with(&[file("a", "1\n2\n")], &FORCE);
    assert_eq!(project.read("a"), "1\n2\n");
    project.undo();
    project.sync(&[file("a", "1\nedited\n")]);
    project.clean();
    assert!(project.snapshot().is_empty());
}

#[test]
fn a_deleted_file_is_written_again() {
    let project = Project::new("");
    project.sync(&[file("a/b", "1")]);
    project.remove("a");
    assert_eq!(project.sync(&[file("a/b", "1")]).len(), 1);
}

#[test]
fn a_crlf_checkout_is_no_drift() {
    let project = Project::new("");
    let outputs = [file("a", "1\n2\n"), block("b.md", "x\ny\n"), key("c.toml", "a.b", json!("1\n2"))];
    project.sync(&outputs);
    for path in ["a", "b.md", "c.toml", ".terret/ledger"] {
        project.replace(path, "\n", "\r\n");
    }
    assert_eq!(project.sync(&outputs), []);
    project.clean();
    assert!(project.snapshot().is_empty());
}

#[test]
fn a_file_whose_removal_is_staged_is_taken_over() {
    let project = Project::new("-- a --\nsame\n");
    let mut tree = project.tree();
    tree.stage_removal(&RelPath::of("a")).unwrap();
    assert_eq!(
        crate::reconcile(&mut tree, &Ledger::default(), &[file("a", "same\n")], &Options::default()).unwrap().conflicts,
        []
    );
    project.store().commit(&tree, "import").unwrap();
    project.clean();
    assert!(!project.exists("a"));
}

#[test]
fn a_narrowed_run_leaves_the_rest_recorded() {
    let project = Project::new("");
    project.sync(&[file("a/x/one", "1"), file("b/two", "2"), key("b/c.json", "k", json!(1))]);
    let only = Options { only: Some(&|path| path.as_str().starts_with("a/x/o")), ..Options::default() };
    project.sync_with(&[file("b/two", "changed")], &only);
    assert!(!project.exists("a"));
    assert_eq!((project.read("b/two"), project.read_json("b/c.json")), ("2".into(), json!({"k": 1})));
    project.clean();
    assert!(project.snapshot().is_empty());
}

#[test]
fn outputs_that_exclude_each_other_are_refused() {
    let project = Project::new("");
    for outputs in [
        [file("a", "1"), file("a", "2")],
        [file("a", "1"), file("A", "1")],
        [file("a", "1"), block("a", "1")],
        [file("a", "1"), file("a/b", "1")],
        [file("a", "1"), file(".terret/ledger", "1")],
        [key("a.json", "k", json!({})), key("a.json", "k.l", json!(1))],
        [key("a.json", "k", json!([])), element("a.json", "k", json!(1))],
    ] {
        assert_eq!(project.refusal(&outputs), Code::OutputClash, "{outputs:?}");
    }
    project.sync(&[file("a", "1"), file("a", "1")]);
}

#[test]
fn nothing_is_written_into_a_repository_or_below_a_foreign_file() {
    let project = Project::new("-- sub/.git/HEAD --\n-- plain --\n");
    assert_eq!(project.refusal(&[file("sub/a", "1")]), Code::NestedRepository);
    assert_eq!(project.refusal(&[file("sub", "1")]), Code::NestedRepository);
    assert_eq!(project.refusal(&[file(".git/hooks/a", "1")]), Code::PathEscapes);
    assert_eq!(project.refusal(&[file("plain/a", "1")]), Code::NotAFolder);
}

#[test]
fn a_path_may_change_its_kind_between_runs() {
    let project = Project::new("");
    for output in
        [file("a", "1"), block("a", "2"), file("a/b", "3"), block("a", "4"), file("a", "5"), file("a/b/c", "6")]
    {
        project.sync(&[output]);
    }
    assert_eq!(project.files(), ["a/b/c"]);
    project.clean();
    assert!(project.snapshot().is_empty());
}

// It needs symbolic links.
#[cfg(unix)]
mod links {
    use super::*;

    #[test]
    fn a_copy_becomes_a_link_and_back_without_touching_the_target() {
        let project = Project::new("-- source/f --\n1\n");
        let before = project.snapshot();
        project.sync(&[file("to/copy/f", "1\n")]);
        let copied = project.snapshot();
        project.sync(&[link("to/copy", "../source")]);
        assert_eq!(project.snapshot()["to/copy"], "-> ../source");
        project.sync(&[file("to/copy/f", "1\n")]);
        assert_eq!(project.snapshot(), copied);
        while project.undo().is_some() {}
        assert_eq!(project.snapshot(), before);
    }

    #[test]
    fn the_users_links_are_followed_and_kept() {
        let project =
            Project::new("-- notes.md -> real.md --\n-- real.md --\nmine\n-- skills -> not/yet --\n-- out -> .. --\n");
        let before = project.snapshot();
        project.sync(&[block("notes.md", "ours\n"), file("skills/a", "1")]);
        assert!(project.read("real.md").contains("ours") && project.read("not/yet/a") == "1");
        assert_eq!(project.refusal(&[file("out/a", "1")]), Code::PathEscapes);
        project.clean();
        assert_eq!(project.snapshot(), before);
    }

    #[test]
    fn a_folder_replaced_by_a_link_to_the_source_does_not_cost_the_source() {
        let project = Project::new("-- source/f --\n1\n");
        project.sync(&[file("copy/f", "1\n")]);
        project.remove("copy");
        project.add("-- copy -> source --\n");
        project.sync(&[file("copy/f", "1\n")]);
        project.clean();
        assert_eq!(project.files(), ["copy", "source/f"]);
    }

    #[test]
    fn a_link_pointed_elsewhere_is_an_edit() {
        let project = Project::new("");
        project.sync(&[link("a", "b")]);
        project.remove("a");
        project.add("-- a -> c --\n");
        assert_eq!(project.conflicts(&[link("a", "b")]), ["a edited"]);
        assert_eq!(project.conflicts(&[file("a", "1")]), ["a edited"]);
        assert_eq!(project.conflicts(&[file("a/f", "1")]), ["a edited"]);
    }

    #[test]
    fn a_link_checked_out_as_text_is_still_ours() {
        let project = Project::new("");
        project.sync(&[link("a", "b")]);
        project.remove("a");
        project.write("a", "b");
        project.sync(&[file("a/f", "1")]);
        assert_eq!(project.files(), ["a/f"]);
    }

    #[test]
    fn the_executable_bit_is_content() {
        let project = Project::new("");
        let script = output("a", Content::File(File { executable: true, ..File::text("1") }));
        project.sync(&[file("a", "1")]);
        assert_eq!(project.sync(&[script]).len(), 2);
        assert!(project.snapshot()["a"].starts_with('7'));
    }
}
