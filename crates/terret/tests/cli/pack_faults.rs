//! A pack that is wrong gets a clear error, and the last good state stays.

use terret_testkit::Run;

use crate::packs::{RULE, Remote, SKILL, project};

/// Updates a good pack after `spoil` has changed its repository.
#[track_caller]
fn refused(reference: &str, spoil: impl FnOnce(&Remote), message: &str) {
    let sandbox = project();
    let team = Remote::new(&sandbox, "team", &[RULE, SKILL].concat());
    team.git("tag v1");
    team.add(&format!("--ref {reference}")).ok();
    let good = sandbox.snapshot();
    spoil(&team);
    sandbox.run("update").exits(2).says(message).says("hint:");
    assert_eq!(sandbox.snapshot(), good);
    sandbox.run("check").ok();
}

/// Commits a tree that `git add` would not make: files of these names in one folder.
fn commit_tree(remote: &Remote, folder: &str, names: &[&str]) {
    let blob = remote.git_reading("hash-object -w --stdin", "text\n");
    let inner: String = names.iter().map(|name| format!("100644 blob {blob}\t{name}\n")).collect();
    let tree = folder.rsplit('/').fold(remote.git_reading("mktree", &inner), |tree, name| {
        remote.git_reading("mktree", &format!("040000 tree {tree}\t{name}\n"))
    });
    let commit = remote.git(&format!("commit-tree {tree} -p HEAD -m odd"));
    remote.git(&format!("update-ref refs/heads/main {commit}"));
}

#[test]
fn a_path_that_climbs_out() {
    refused("main", |team| commit_tree(team, "rules/../..", &["a.md"]), "leaves the pack");
    let manifest = "-- .claude-plugin/plugin.json --\n{\"name\": \"p\", \"skills\": \"../../other\"}\n";
    refused("main", |team| drop(team.commit(manifest)), "leaves the plugin");
}

#[test]
#[cfg_attr(windows, ignore = "it needs symbolic links")]
fn a_link_that_leaves_the_pack() {
    for link in ["skills/deploy/notes -> ../../../home", "rules/more.md -> /no/such/file", "skills/more -> ../.."] {
        refused("main", |team| drop(team.commit(&format!("-- {link} --\n"))), "leaves the pack");
    }
}

#[test]
fn names_that_differ_only_in_case() {
    refused("main", |team| commit_tree(team, "rules", &["a.md", "A.md"]), "differ only in case");
}

#[test]
fn an_oversized_file() {
    let spoil = |team: &Remote| {
        std::fs::File::create(team.folder.join("skills/deploy/big")).unwrap().set_len((64 << 20) + 1).unwrap();
        team.commit("");
    };
    refused("main", spoil, "64 MiB");
}

#[test]
fn a_fault_in_an_item() {
    refused(
        "main",
        |team| drop(team.commit("-- rules/style.md --\n---\nclients: [cluade]\n---\n")),
        "team:rules/style.md:2",
    );
}

#[test]
fn a_moved_tag() {
    let spoil = |team: &Remote| {
        team.commit(&RULE.replace("tabs", "spaces"));
        team.git("tag --force v1");
    };
    refused("v1", spoil, "the tag `v1` moved");
}

#[test]
fn an_unreachable_remote() {
    refused("main", |team| team.vanish(), "cannot fetch");
}

#[test]
fn a_source_or_ref_that_looks_like_an_option() {
    let sandbox = project();
    let before = sandbox.snapshot();
    sandbox.run("add -- --upload-pack=x").exits(2).says("option");
    Remote::new(&sandbox, "team", RULE).add("--ref=--all").exits(2).says("is not a ref");
    sandbox.run("update taem").exits(2).says("no pack is called");
    assert_eq!(sandbox.snapshot(), before);
}

#[test]
fn under_a_pinned_key_only_signed_newer_revisions_pass() {
    let sandbox = project();
    let keygen =
        |name: &str| sandbox.program("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f", name]).status();
    if keygen("../ours").is_err() {
        return eprintln!("skipped: ssh-keygen is not installed");
    }
    keygen("../theirs").unwrap();
    let team = Remote::new(&sandbox, "team", RULE);
    let sign = |key: &str| -> Run { sandbox.run(&format!("sign ../team --key ../{key}")).ok() };
    team.add("--key ../ours.pub").exits(2).says("not signed");
    sandbox.run("add ../team --key ../ours").exits(2).says("not an Ed25519 public key").never_says("PRIVATE");
    sign("ours").says("Revision 1");
    let first = team.commit("");
    team.add("--key ../ours.pub").ok();

    team.commit(&RULE.replace("tabs", "spaces"));
    sandbox.run("update").exits(2).says("`rules/style.md` was changed after the pack was signed");
    sign("theirs");
    team.commit("");
    sandbox.run("update --force").exits(2).says("no pinned key signed");
    sign("ours").says("Revision 2");
    team.commit("");
    sandbox.run("update").ok();

    let good = sandbox.snapshot();
    team.commit(SKILL);
    sandbox.run("update").exits(2).says("was added after the pack was signed");
    team.git(&format!("reset --quiet --hard {first}"));
    sandbox.run("update --force").exits(2).says("revision 1 is older than revision 2");
    assert_eq!(sandbox.snapshot(), good);
}

#[test]
fn a_source_is_no_pack_of_itself() {
    let sandbox = project();
    for source in [".", ".terret", ". --name me", ". --path .terret"] {
        sandbox.run(&format!("add {source}")).exits(2).says("pack of itself");
    }
    sandbox.write(".terret/terret.toml", "clients = [\"claude\"]\n[packs.me]\nsource = \".\"\n");
    sandbox.run("sync").exits(2).says("terret.toml:2").says("pack of itself");
}

#[test]
fn the_folder_above_gives_its_name_to_the_pack() {
    let sandbox = crate::sandbox("-- rules/a.md --\nA.\n-- app/.terret/terret.toml --\nclients = [\"claude\"]\n");
    sandbox.run("-C app add ..").ok();
    assert!(sandbox.read("app/.terret/terret.toml").contains("[packs.my-project]"));
}
