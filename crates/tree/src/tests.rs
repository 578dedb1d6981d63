use std::fs;
#[cfg(unix)]
use std::path::Path;

use terret_model::{Code, RelPath};

use super::*;

fn project(files: &[&str]) -> (tempfile::TempDir, Tree) {
    let dir = tempfile::tempdir().unwrap();
    for file in files {
        let path = dir.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, if file.ends_with(".gitignore") { "build/\n" } else { file }).unwrap();
    }
    let tree = Tree::new(dir.path().canonicalize().unwrap());
    (dir, tree)
}

fn path(text: &str) -> RelPath {
    RelPath::of(text)
}

#[test]
fn staged_changes_are_seen_but_not_written() {
    let (dir, mut tree) = project(&["a/old", "a/same"]);
    tree.stage_removal(&path("a/old")).unwrap();
    tree.stage_text(&path("a/b/new"), "x").unwrap();
    tree.stage_text(&path("a/same"), "a/same").unwrap();
    assert_eq!(tree.walk(&path("a")).unwrap(), [(path("a/b/new"), Entry::File), (path("a/same"), Entry::File)]);
    let changed: Vec<_> = tree.differences().unwrap().into_iter().map(|d| d.path.to_string()).collect();
    assert_eq!(changed, ["a/b", "a/b/new", "a/old"]);
    assert!(dir.path().join("a/old").exists());
}

#[test]
fn what_is_read_meanwhile_is_remembered_but_replaces_nothing() {
    let (dir, tree) = project(&["early", "late"]);
    let text = |tree: &Tree, name: &str| tree.read_text(&path(name)).unwrap().unwrap();
    assert_eq!(text(&tree, "early"), "early");
    fs::write(dir.path().join("early"), "changed").unwrap();
    tree.reading_meanwhile(|disk| drop([text(disk, "early"), text(disk, "late")]), || ());
    fs::write(dir.path().join("late"), "changed").unwrap();
    assert_eq!([text(&tree, "early"), text(&tree, "late")], ["early", "late"]);
}

#[test]
fn a_search_leaves_out_folders_with_what_is_staged_there() {
    let (_dir, mut tree) = project(&["a/NOTES", "a/skills/x/NOTES", "a/skills-too/NOTES"]);
    tree.stage_text(&path("a/skills/y/NOTES"), "").unwrap();
    assert_eq!(tree.find_named_outside(&["NOTES"], &[&path("a/skills")]), ["a/NOTES", "a/skills-too/NOTES"].map(path));
}

// It needs symbolic links.
#[cfg(unix)]
#[test]
fn links_are_followed_inside_the_project_only() {
    let (dir, mut tree) = project(&["real/f"]);
    for (link, target) in [("in", "real"), ("out", ".."), ("loop", "loop"), ("real/up", "..")] {
        std::os::unix::fs::symlink(target, dir.path().join(link)).unwrap();
    }
    assert_eq!(tree.resolve(&path("in/new")).unwrap(), Some(path("real/new")));
    assert_eq!(tree.resolve(&path("loop")).unwrap(), None);
    assert_eq!(tree.resolve_for_writing(&path("out/x")).unwrap_err().0[0].code, Code::PathEscapes);
    assert_eq!(tree.walk(&path("in")).unwrap(), [(path("in/f"), Entry::File), (path("in/up"), Entry::Link)]);
    tree.stage(&path("in"), Node::Folder).unwrap();
    assert_eq!(tree.read(&path("in/f")).unwrap(), None);
}

#[test]
fn the_search_stays_in_this_project() {
    let (_dir, tree) = project(&[
        "N",
        ".gitignore",
        "a/N",
        "build/N",
        "repo/.git/HEAD",
        "repo/N",
        "pkg/.terret/x",
        "pkg/N",
        ".terret/N",
    ]);
    assert_eq!(tree.find_named(&["N"]), [path("N"), path("a/N")]);
    assert_eq!(tree.resolve_for_writing(&path("repo/x")).unwrap_err().0[0].code, Code::NestedRepository);
}

// It needs symbolic links.
#[cfg(unix)]
#[test]
fn at_user_scope_links_lead_anywhere_and_each_place_has_one_name() {
    let (dir, _) = project(&["home/real/x", "dotfiles/.git/HEAD", "dotfiles/terret/terret.toml", "dotfiles/a.json"]);
    let base = dir.path().canonicalize().unwrap();
    let link = |at: &str, target: &Path| std::os::unix::fs::symlink(target, base.join(at)).unwrap();
    link("home/.config", Path::new("../dotfiles"));
    link("home/a.json", &base.join("home/../dotfiles/a.json"));
    link("dotfiles/back", Path::new("../home/real"));
    let tree = Tree::home(&Default::default(), &base.join("home"), &base.join("home/.config/terret"));

    assert_eq!(tree.read_text(&path(".terret/terret.toml")).unwrap().unwrap(), "dotfiles/terret/terret.toml");
    assert_eq!(tree.resolve(&path(".config/terret/rules")).unwrap(), Some(path(".terret/rules")));
    assert_eq!(tree.resolve(&path(".config/back/x")).unwrap(), Some(path("real/x")));
    let outside = tree.resolve_for_writing(&path("a.json")).unwrap();
    assert_eq!(tree.absolute(&outside), base.join("dotfiles/a.json"));
    assert_eq!(tree.shown(&outside), base.join("dotfiles/a.json").display().to_string());
    assert_eq!(tree.shown(&path("real/x")), "~/real/x");
    assert!(tree.resolve_for_writing(&path(".config/.git/config")).is_err());
    assert_eq!(Tree::new(base.join("home")).resolve(&path("a.json")).unwrap(), None);
}

#[test]
fn a_revision_shows_what_git_has_and_not_the_disk() {
    let (dir, _) = project(&["top", "p/a/old", "p/.gitignore", "p/build/forced"]);
    let git = |words: &str| {
        let mut git = git::command();
        git.current_dir(dir.path()).args(["-c", "user.name=t", "-c", "user.email=t@example.com"]);
        assert!(git.args(words.split(' ')).output().unwrap().status.success(), "{words}");
    };
    ["init", "add --force .", "commit --no-gpg-sign -m first", "mv p/a/old p/a/new"].into_iter().for_each(git);
    fs::write(dir.path().join("p/a/new"), "edited").unwrap();
    let tree = Tree::new(dir.path().canonicalize().unwrap().join("p"));
    let [head, index] = ["HEAD", git::INDEX].map(|name| tree.at_revision(name).unwrap());
    assert_eq!(head.find_named(&["old", "new", "top"]), [path("a/old")]);
    assert_eq!(index.read_text(&path("a/new")).unwrap().unwrap(), "p/a/old");
    assert!(!head.is_ignored(&path("build/forced")).unwrap() && tree.at_revision("missing").is_err());
    let log = tree.objects().unwrap().log(&["a"], 5).unwrap();
    assert_eq!(log[0].paths, [".gitignore", "a/old", "build/forced"].map(path));
}
