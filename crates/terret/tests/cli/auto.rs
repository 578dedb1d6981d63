//! Automatic runs, and `sync --watch`.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use terret_testkit::{Run, Sandbox, snapshot, unpack};

use crate::packs::{PROJECT, RULE, Remote, hook};

const STYLE: &str = ".terret/rules/style.md";

fn project() -> Sandbox {
    let sandbox = crate::sandbox(&format!("{PROJECT}-- {STYLE} --\nFirst.\n"));
    sandbox.run("sync").ok();
    sandbox
}

/// `program`, with terret and the test's own `bin` folder first on `PATH`.
fn with_terret(sandbox: &Sandbox, program: &str, arguments: &str) -> Run {
    let first = [sandbox.base().join("bin"), Path::new(env!("CARGO_BIN_EXE_terret")).parent().unwrap().to_owned()];
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut command: Command = sandbox.program(program);
    command.env("PATH", std::env::join_paths(first.into_iter().chain(std::env::split_paths(&path))).unwrap());
    Run::of(command.args(arguments.split(' ')), "{}")
}

fn start_conversation(sandbox: &Sandbox) {
    let run = with_terret(sandbox, "terret", "hook run SessionStart --client codex").ok();
    assert_eq!((run.stdout.as_str(), run.stderr.as_str()), ("", ""));
}

/// A run that is slow, as on a busy machine, finishes in the background.
#[track_caller]
fn eventually(holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(120), "it never happened");
        std::thread::sleep(Duration::from_millis(50));
    }
}

fn instructs(sandbox: &Sandbox, text: &str) -> bool {
    std::fs::read_to_string(sandbox.path("AGENTS.md")).is_ok_and(|content| content.contains(text))
}

#[test]
fn a_conversation_syncs_only_where_it_is_switched_on() {
    let sandbox = project();
    let before = sandbox.snapshot();
    sandbox.run("auto on session").ok();
    assert!(sandbox.read(".codex/hooks.json").contains("SessionStart"));
    sandbox.run("auto").ok().says(".terret/hooks/terret-auto");
    sandbox.write(STYLE, "Second.\n");
    start_conversation(&sandbox);
    eventually(|| sandbox.run("auto").stdout.contains("The last run"));
    assert!(instructs(&sandbox, "Second."));

    // This is what a teammate has: the hook, but no switch.
    sandbox.run("auto off --keep-hook").ok();
    sandbox.write(STYLE, "First.\n");
    start_conversation(&sandbox);
    sandbox.run("auto run session --foreground").ok();
    assert!(instructs(&sandbox, "Second."));

    sandbox.run("auto off").ok();
    assert_eq!(sandbox.snapshot(), before);
}

#[test]
fn an_edit_is_never_overwritten_and_the_failure_is_shown_later() {
    let sandbox = project();
    sandbox.run("auto on session").ok();
    sandbox.write("AGENTS.md", sandbox.read("AGENTS.md").replace("First.", "Edited."));
    sandbox.write(STYLE, "Second.\n");
    let edited = sandbox.snapshot();
    start_conversation(&sandbox);
    eventually(|| sandbox.run("auto").stdout.contains("failed"));
    sandbox.run("auto").says("AGENTS.md");
    assert_eq!(sandbox.snapshot(), edited);
}

#[test]
fn a_conversation_does_not_wait_for_another_command() {
    let sandbox = project();
    sandbox.run("auto on session").ok();
    sandbox.write(STYLE, "Second.\n");
    let lock = terret_apply::Store::open(&sandbox.home().join(".local/state/terret"), &sandbox.root()).unwrap();
    start_conversation(&sandbox);
    assert!(instructs(&sandbox, "First."));
    drop(lock);
    eventually(|| instructs(&sandbox, "Second."));
}

#[test]
fn an_automatic_update_gives_no_consent() {
    let sandbox = crate::packs::project();
    let team = Remote::new(&sandbox, "team", RULE);
    team.add("").ok();
    team.commit(&[RULE.replace("tabs", "spaces"), hook("new")].concat());
    sandbox.run("auto on session").ok();
    sandbox.run("auto run session --foreground --update").ok();
    assert!(instructs(&sandbox, "Use tabs."));

    sandbox.run("auto on session --update").ok();
    start_conversation(&sandbox);
    eventually(|| sandbox.run("auto").stdout.contains("withheld until you consent"));
    assert!(instructs(&sandbox, "Use spaces.") && !sandbox.exists(".terret/packs"));

    team.vanish();
    sandbox.write(".terret/rules/own.md", "Our own.\n");
    sandbox.run("auto run session --foreground --update --yes").exits(1).says("cannot fetch");
    assert!(instructs(&sandbox, "Our own.") && !sandbox.exists(".terret/packs"));
}

#[test]
#[cfg_attr(windows, ignore = "it needs /bin/sh")]
fn git_hooks_sync_after_a_checkout_and_a_merge_and_keep_the_users_own() {
    let sandbox = crate::sandbox(&format!(
        "{PROJECT}-- {STYLE} --\nFirst.\n-- .gitignore --\nledger\n.claude/\n.codex/\n.agents/\n"
    ));
    let git = |arguments: &str| with_terret(&sandbox, "git", arguments).ok();
    let skill = |text: &str| format!("---\nname: s\ndescription: d\n---\n{text}\n");
    let has = |text: &str| {
        std::fs::read_to_string(sandbox.path(".claude/skills/s/SKILL.md")).is_ok_and(|it| it.contains(text))
    };
    sandbox.run("auto on git").exits(2).says("not in a git repository");
    git("init --quiet --initial-branch main");
    sandbox.remove(STYLE);
    for (branch, text) in [("main", "Main."), ("next", "Next.")] {
        git(&format!("checkout --quiet -B {branch}"));
        sandbox.write(".terret/skills/s/SKILL.md", skill(text));
        git("add --all");
        git("commit --quiet --message next");
    }
    sandbox.add("-- .git/hooks/post-merge +x --\n#!/bin/sh\nexec touch .git/own-hook-ran\n");
    let hooks = snapshot(&sandbox.path(".git/hooks"));
    sandbox.run("auto on git").ok();
    sandbox.run("auto on git").ok();

    git("checkout --quiet main");
    eventually(|| has("Main."));
    git("merge --quiet next");
    eventually(|| has("Next."));
    assert!(sandbox.exists(".git/own-hook-ran"));

    sandbox.run("auto off git").ok();
    assert_eq!(snapshot(&sandbox.path(".git/hooks")), hooks);
    sandbox.add("-- .git/hooks/post-rewrite +x --\n#!/usr/bin/env python3\n");
    sandbox.run("auto on git").exits(2).says("not a shell script");
    assert!(!sandbox.exists(".git/hooks/post-checkout"));
}

#[cfg(target_os = "linux")]
#[test]
fn one_timer_serves_every_scope_that_asks_for_it() {
    let sandbox = project();
    let terret = |arguments: &str| with_terret(&sandbox, "terret", arguments);
    let (units, other) = (sandbox.home().join(".config/systemd/user"), sandbox.base().join("other"));
    let systemctl = |script: &str| unpack(&sandbox.base(), &format!("-- bin/systemctl +x --\n#!/bin/sh\n{script}\n"));
    unpack(&other, &format!("{PROJECT}-- {STYLE} --\nOther.\n"));

    systemctl("echo 'no bus' >&2; exit 1");
    terret("auto on timer").exits(2).says("no bus");
    assert!(snapshot(&units).is_empty());
    terret("auto").says("Nothing is switched on");

    systemctl("echo \"$@\" >> \"$HOME/calls\"");
    terret("auto on timer --every 5").ok();
    sandbox.write(STYLE, "Second.\n");
    terret("-C .. auto run timer").ok();
    assert!(instructs(&sandbox, "Second.") && !other.join("AGENTS.md").exists());

    terret("-C ../other auto on timer").ok();
    terret("auto off timer").ok();
    assert!(std::fs::read_to_string(units.join("terret-auto.timer")).unwrap().contains("OnUnitInactiveSec=5min"));
    std::fs::remove_dir_all(&other).unwrap();
    terret("auto run timer").exits(1);
    assert!(!other.exists());
    terret("auto off --all").ok();
    assert!(snapshot(&units).is_empty());
    let calls = std::fs::read_to_string(sandbox.home().join("calls")).unwrap();
    assert!(calls.contains("--user enable terret-auto.timer") && calls.ends_with("disable --now terret-auto.timer\n"));
}

#[test]
fn watch_follows_the_source_and_a_local_pack_and_outlives_a_fault() {
    struct Watching(std::process::Child);
    impl Drop for Watching {
        fn drop(&mut self) {
            let _ = self.0.kill().and_then(|()| self.0.wait());
        }
    }
    let sandbox = project();
    unpack(&sandbox.base(), "-- kit/rules/kit.md --\nKit one.\n");
    sandbox.run("add ../kit").ok();
    let mut watching =
        Watching(sandbox.command().args(["sync", "--watch", "--json"]).stdout(Stdio::piped()).spawn().unwrap());
    let (sender, reports) = std::sync::mpsc::channel();
    let lines = BufReader::new(watching.0.stdout.take().unwrap()).lines();
    std::thread::spawn(move || lines.map_while(Result::ok).try_for_each(|line| sender.send(line)));
    let reported = |text: &str| while !reports.recv_timeout(Duration::from_secs(120)).unwrap().contains(text) {};

    reported("\"ok\":true");
    sandbox.write(STYLE, "Second.\n");
    eventually(|| instructs(&sandbox, "Second."));
    unpack(&sandbox.base(), "-- kit/rules/kit.md --\n---\nclients: [cluade]\n---\n");
    reported("cluade");
    unpack(&sandbox.base(), "-- kit/rules/kit.md --\nKit two.\n");
    eventually(|| instructs(&sandbox, "Kit two."));

    // As a checkout of an older branch does.
    std::fs::rename(sandbox.path(".terret"), sandbox.base().join("away")).unwrap();
    reported("no-project");
    std::fs::rename(sandbox.base().join("away"), sandbox.path(".terret")).unwrap();
    reported("\"ok\":true");
    sandbox.write(STYLE, "Third.\n");
    eventually(|| instructs(&sandbox, "Third."));
}

#[test]
fn the_git_trigger_goes_where_hook_managers_keep_it() {
    let husky = project();
    husky.git("init -q").ok();
    husky.git("config core.hooksPath .husky/_").ok();
    husky.add("-- .husky/_/h --\n-- .husky/_/post-merge +x --\n. ./h\n-- .husky/post-merge --\nnpm install\n");
    husky.run("auto on git").ok();
    assert!(husky.read(".husky/post-merge").contains("terret auto run git"));
    assert_eq!(husky.read(".husky/_/post-merge"), ". ./h\n");
    husky.run("auto off").ok();
    assert_eq!(husky.read(".husky/post-merge"), "npm install\n");

    let lefthook = project();
    lefthook.git("init -q").ok();
    lefthook
        .add("-- lefthook.yml --\npost-merge: {commands: {a: {run: make}}}\n-- .gitattributes --\n*.png filter=lfs\n");
    let job = "post-merge: {commands: {terret: {run: terret auto run git}}}";
    lefthook.run("auto on git").exits(2).says(job);
    lefthook.write("lefthook-local.yml", job);
    lefthook.run("auto on git").ok().says("git lfs install");
    assert!(lefthook.exists(".git/hooks/post-checkout") && !lefthook.exists(".git/hooks/post-merge"));
}

#[test]
fn the_reason_why_git_refuses_a_repository_is_passed_on() {
    let sandbox = project();
    sandbox.git("init -q").ok();
    let mut terret = sandbox.command();
    terret.env("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1").args(["auto", "on", "git"]);
    Run::of(&mut terret, "").exits(2).says("dubious ownership").never_says("git init");
}

#[test]
fn the_user_scope_has_its_own_switch_and_packs() {
    let sandbox = project();
    unpack(
        &sandbox.home(),
        "-- .config/terret/terret.toml --\nversion = 1\nclients = [\"codex\"]\n-- kit/rules/kit.md --\nOne.\n",
    );
    sandbox.run("add ../home/kit --user").ok();
    sandbox.run("auto on git --user").exits(2);
    sandbox.run("auto on session --user").ok();
    unpack(&sandbox.home(), "-- kit/rules/kit.md --\nTwo.\n");
    sandbox.write(STYLE, "Second.\n");
    with_terret(&sandbox, "terret", "hook run SessionStart --client codex --user").ok();
    eventually(|| sandbox.run("auto --user").stdout.contains("The last run"));
    assert!(std::fs::read_to_string(sandbox.home().join(".codex/AGENTS.md")).unwrap().contains("Two."));
    assert!(instructs(&sandbox, "First."));
}

#[test]
fn an_edited_session_hook_is_not_removed() {
    let (sandbox, file) = (project(), ".terret/hooks/terret-auto/hook.toml");
    sandbox.run("auto on session --every 5").exits(2).says("`timer`");
    sandbox.run("auto on session").ok();
    let written = sandbox.read(file);
    sandbox.write(file, format!("{written}# Mine.\n"));
    let edited = sandbox.snapshot();
    sandbox.run("auto off").exits(2).says(file).says("--keep-hook");
    assert_eq!(sandbox.snapshot(), edited);
    sandbox.write(file, written.replace('\n', "\r\n"));
    sandbox.run("auto off").ok();
    assert!(!sandbox.exists(file));
}
