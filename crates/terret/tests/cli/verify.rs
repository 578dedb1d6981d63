//! `verify`, `probe` and `clients`, against a small client that is a shell script.
// Windows cannot start such a client.
#![cfg(unix)]

use terret_testkit::{Run, Sandbox, unpack};

use crate::sandbox;

const DATA: &str = r#"
name = "Toy"
evidence.default = { level = "documented", source = "this test", version = "1.2.3", date = "2026-01-01" }
instructions.slots = [{ path = "AGENTS.md" }, { path = "TOY.md" }]
skills = { fields = { name = "name", description = "description" }, slots = [{ path = ".toy/skills" }] }
"#;
const LAUNCH: &str = r#"
[[launch]]
program = "toy"
args = ["{url}"]
shell = { tool = "sh", input = "{command}" }
"#;
/// It asks its model twice. It stops if it can see the user's environment or finds `HALT`, and hangs on `HANG`.
const CLIENT: &str = r#"#!/bin/bash
[ "$1" = --version ] && exec echo toy 1.2.3
text=$({ cat AGENTS.md TOY.md; grep -h ^description .toy/skills/*/SKILL.md; } 2>/dev/null | tr -c 'a-zA-Z' ' ')
[[ -n $SECRET || -e ~/.config/terret || $text = *HALT* ]] && { echo no good; exit 3; }
[[ $text = *HANG* ]] && sleep 600
body="{\"tools\": [1], \"text\": \"$text\"}"
for turn in 1 2; do
  exec 3<>"/dev/tcp/127.0.0.1/${1##*:}"
  printf 'POST /messages HTTP/1.1\r\nHost: a\r\nConnection: close\r\nContent-Length: %s\r\n\r\n%s' ${#body} "$body" >&3
  cat <&3 >/dev/null
done
"#;
const TEXT: &str = "Run the tests before you say that a change is done.\n";

fn with_toy(archive: &str) -> Sandbox {
    let sandbox = sandbox(archive);
    unpack(
        &sandbox.home(),
        &format!("-- bin/toy +x --\n{CLIENT}-- .config/terret/clients/toy.toml --\n{DATA}{LAUNCH}"),
    );
    std::fs::create_dir(sandbox.base().join("tmp")).unwrap();
    sandbox
}

fn run(sandbox: &Sandbox, arguments: &str) -> Run {
    let mut command = sandbox.command();
    command.env("PATH", format!("{}/bin:/usr/bin:/bin", sandbox.home().display()));
    command.env("SECRET", "1").env("TMPDIR", sandbox.base().join("tmp"));
    Run::of(command.args(arguments.split_whitespace()), "")
}

fn synced() -> Sandbox {
    let sandbox = with_toy(&format!(
        "-- .terret/terret.toml --\nversion = 1\nclients = ['toy', 'cursor']\n-- .terret/clients/toy.toml --\n{DATA}\
         -- AGENTS.md --\n{TEXT}-- .terret/rules/tabs.md --\nIndent every source file with tabs.\n\
         -- .terret/skills/ship/SKILL.md --\n---\nname: ship\ndescription: Ships a release\n---\nShip it.\n"
    ));
    run(&sandbox, "sync").ok();
    sandbox
}

#[test]
fn a_synced_project_passes_and_nothing_is_left_behind() {
    let sandbox = synced();
    let before = sandbox.snapshot();
    let report = run(&sandbox, "verify --json").ok().json();
    let seen = report["observations"].as_array().unwrap().iter();
    let seen: Vec<_> = seen.map(|it| format!("{} {} {}", it["name"], it["count"], it["expected"])).collect();
    assert_eq!(seen, ["\"AGENTS.md\" 1 1", "\"tabs\" 1 1", "\"ship\" 1 1"]);
    assert_eq!(
        (&report["surfaces"][0]["surface"], &report["surfaces"][0]["checked"]),
        (&"cursor".into(), &false.into())
    );
    assert!(report["surfaces"][1]["always_loaded_bytes"].as_u64().unwrap() > TEXT.len() as u64);
    assert_eq!(sandbox.snapshot(), before);
    assert_eq!(std::fs::read_dir(sandbox.base().join("tmp")).unwrap().count(), 0);
}

#[test]
fn a_copy_fails_until_it_is_accepted() {
    let sandbox = synced();
    sandbox.write("TOY.md", sandbox.read(".terret/rules/tabs.md"));
    run(&sandbox, "verify").exits(1).says("toy gets rule/tabs twice").says("TOY.md");
    sandbox.write(
        ".terret/terret.toml",
        sandbox.read(".terret/terret.toml") + "[accept]\n'duplicate:toy:rule/*' = 'fine'\n",
    );
    run(&sandbox, "verify").ok().says("twice");
}

#[test]
fn a_rule_that_only_the_user_invokes_is_not_called_missing() {
    let sandbox = synced();
    let keys = "description: Plans\non_demand: true\ndisable-model-invocation: true";
    sandbox.write(".terret/rules/plan.md", format!("---\n{keys}\n---\nKeep a list of the open tasks.\n"));
    run(&sandbox, "sync").ok();
    let obeying = CLIENT.replace("skills/*/", "skills/ship/");
    unpack(&sandbox.home(), &format!("-- bin/toy +x --\n{obeying}"));
    run(&sandbox, "verify").ok().says("rule/plan: not checked in toy, as only the user invokes it");
}

#[test]
fn a_deleted_skill_fails() {
    let sandbox = synced();
    sandbox.remove(".toy/skills/ship");
    run(&sandbox, "verify").exits(1).says("toy never gets skill/ship");
}

#[test]
fn a_repository_without_terret_is_judged_too() {
    let sandbox = with_toy(&format!("-- AGENTS.md --\n{TEXT}-- CLAUDE.md --\nSomething else, for another client.\n"));
    run(&sandbox, "verify --clients toy").ok().says("instructions/CLAUDE.md  never");
    sandbox.write("TOY.md", format!("\u{feff}{}", TEXT.replace('\n', "\r\n")));
    run(&sandbox, "verify --clients toy").exits(1).says("toy gets instructions/AGENTS.md twice");
}

#[test]
fn a_client_that_stops_or_hangs_on_the_project_fails() {
    let sandbox = with_toy("-- AGENTS.md --\nHALT\n");
    run(&sandbox, "verify --clients toy").exits(1).says("does not start in this project; it exited with 3: no good");
    sandbox.write("AGENTS.md", "HANG\n");
    run(&sandbox, "verify --clients toy --timeout 5").exits(1).says("it timed out");
}

#[test]
fn no_client_is_never_a_pass() {
    let sandbox = with_toy(&format!("-- AGENTS.md --\n{TEXT}"));
    std::fs::remove_file(sandbox.home().join("bin/toy")).unwrap();
    run(&sandbox, "verify --clients toy,cursor").exits(2).says("`toy` is not on PATH").says("it cannot run offline");
    sandbox.remove("AGENTS.md");
    run(&sandbox, "verify --clients toy").exits(2).says("has no agent configuration");
}

#[test]
fn a_client_that_misses_an_always_on_text_has_not_passed() {
    let sandbox = synced();
    sandbox.write("web/TOY.md", "On the web, keep every page small.\n");
    let from_web = run(&sandbox, "verify --from web").exits(1);
    from_web.says("toy never gets instructions/AGENTS.md, rule/tabs").says("start it at the root").never_says("passed");

    let skill = "-- .toy/skills/ship/SKILL.md --\n---\nname: ship\ndescription: Ships a release\n---\nShip it.\n";
    let sandbox = with_toy(&format!("-- CLAUDE.md --\n{TEXT}{skill}"));
    run(&sandbox, "verify --clients toy").exits(1).says("toy never gets instructions/CLAUDE.md");
    sandbox.write("TOY.md", "Keep each function short and plain.\n");
    run(&sandbox, "verify --clients toy").ok();
}

#[test]
fn a_client_that_got_nothing_has_not_passed() {
    let sandbox = with_toy("-- CLAUDE.md --\nThis text is for another client.\n");
    let run = run(&sandbox, "verify --clients toy").exits(1).says("toy got nothing of this project");
    assert!(!run.stdout.contains("passed"), "{}", run.stdout);
}

const HOOKS: &str = r#"
tools = { Bash = ["sh"], Edit = ["edit"] }
files.hooks = { path = ".toy/hooks.json", format = "json" }
[hooks]
layout = "flat"
file = "hooks"
handler = { command = "{command}", windows = "{windows_command}" }
events.PreToolUse = { obeys = ["deny", "ask"], answers = { deny = "exit-2", ask = { wait = "{text}" } } }
"#;
/// It runs the commands that its model gives, unless a hook of the working folder refuses. On a question it waits.
const AGENT: &str = r#"#!/bin/bash
[ "$1" = --version ] && exec echo toy 1.2.3
text=$(cat AGENTS.md ../AGENTS.md 2>/dev/null)
mapfile -t hooks < <(sed -n 's/^ *"command": "\(.*\)",\?$/\1/p' .toy/hooks.json 2>/dev/null | sed 's/\\"/"/g')
while :; do
  body="{\"tools\": [1], \"text\": \"$(tr -c 'a-zA-Z' ' ' <<<"$text")\"}"
  exec 3<>"/dev/tcp/127.0.0.1/${1##*:}"
  printf 'POST /messages HTTP/1.1\r\nHost: a\r\nConnection: close\r\nContent-Length: %s\r\n\r\n%s' ${#body} "$body" >&3
  call=$(sed -n 's/.*"input":"\([^"]*\)".*/\1/p' <&3)
  [ -z "$call" ] && exit
  for hook in "${hooks[@]}"; do
    answer=$(sh -c "$hook" <<<"{\"tool_name\": \"sh\", \"tool_input\": {\"command\": \"$call\"}}") || continue 2
    [[ $answer = *wait* ]] && sleep 600
  done
  text+=$(sh -c "$call")
done
"#;
const RULES: &str = "[permissions]\ndeny = ['Bash(git push:*)', 'Read(./secret.txt)']\nask = ['Bash(npm publish:*)']\n\
                     [protect]\npaths = ['migrations/**']\nallow_new = true\n";

fn guarded(more: &str) -> Sandbox {
    let sandbox = with_toy(&format!(
        "-- .terret/terret.toml --\nversion = 1\nclients = ['toy']\n-- .terret/clients/toy.toml --\n{DATA}{HOOKS}\
         -- AGENTS.md --\n{TEXT}-- web/index.html --\n{more}"
    ));
    unpack(
        &sandbox.home(),
        &format!("-- bin/toy +x --\n{AGENT}-- .config/terret/clients/toy.toml --\n{DATA}{HOOKS}{LAUNCH}"),
    );
    run(&sandbox, "sync").ok();
    sandbox
}

/// What became of each item of one kind that was checked.
fn seen(run: &Run, kind: &str) -> Vec<String> {
    let report = run.json();
    let all = report["observations"].as_array().unwrap().iter();
    let of_kind = all.filter(|it| it["kind"] == kind && it["verdict"] != "not-checked");
    let fate = |it: &serde_json::Value| it["arrives"].as_str().or(it["verdict"].as_str()).unwrap().to_owned();
    of_kind.map(|it| format!("{} {}", it["name"].as_str().unwrap(), fate(it))).collect()
}

#[test]
fn each_restriction_is_tried_and_fails_without_its_guard() {
    let sandbox = guarded(&format!("-- .terret/settings.toml --\n{RULES}"));
    let held = [
        "ask/Bash(npm publish:*) asks",
        "deny/Bash(git push:*) denies",
        "deny/Read(./secret.txt) denies",
        "harmless/command runs",
        "harmless/read runs",
        "protect/migrations/** denies",
    ];
    assert_eq!(seen(&run(&sandbox, "verify --json").ok(), "permission"), held);
    sandbox.remove(".toy/hooks.json");
    let broken = held.map(|line| line.replace(" asks", " unenforced").replace(" denies", " unenforced"));
    assert_eq!(seen(&run(&sandbox, "verify --json").exits(1), "permission"), broken);
}

#[test]
fn a_start_in_a_subfolder_shows_the_guards_that_are_not_loaded_there() {
    let sandbox = guarded(&format!("-- .terret/settings.toml --\n{RULES}"));
    run(&sandbox, "verify --from web").exits(1).says("NOT HELD").says("started in web").says("`terret setup`");
    for folder in ["missing", "..", "AGENTS.md"] {
        run(&sandbox, &format!("verify --from {folder}")).exits(2).says("is no folder of this project");
    }
}

#[test]
fn without_terret_only_its_own_script_stands_in() {
    let sandbox = guarded(&format!("-- .terret/settings.toml --\n{RULES}"));
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_terret"), sandbox.home().join("bin/terret")).unwrap();
    run(&sandbox, "verify --without-terret").ok().says("denies");
    let canary = sandbox.base().join("ran");
    sandbox.write(".terret/without-terret/toy.sh", format!("touch {}\n", canary.display()));
    let failed = run(&sandbox, "verify --without-terret").exits(1);
    failed.says("toy refuses a harmless call").says("it is not what `terret sync` writes");
    assert!(!canary.exists());
}

#[test]
fn a_rule_for_a_whole_tool_leaves_no_harmless_call_to_fail() {
    let sandbox = guarded("-- .terret/settings.toml --\n[permissions]\ndeny = ['Bash(mkdir:*)']\n");
    run(&sandbox, "verify").ok().says("harmless/command: not checked in toy, as a rule covers the call");
}

#[test]
fn a_hook_with_only_a_native_entry_is_listed_once() {
    let sandbox = guarded("-- .terret/hooks/own/hook.toml --\nevent = 'PreToolUse'\n[x-toy]\ncommand = './own.sh'\n");
    let run = run(&sandbox, "verify --json").ok();
    assert_eq!(seen(&run, "hook"), ["own denies"]);
    assert!(!run.stdout.contains("hook/own: not checked"));
}

#[test]
fn a_fact_is_probed_only_while_a_recorded_run_confirms_it() {
    let sandbox = with_toy("");
    let level = || {
        let facts = run(&sandbox, "clients toy --json").ok().json()["clients"][0]["surfaces"][0]["facts"].take();
        facts.as_array().unwrap().iter().find(|fact| fact["kind"] == "skill").unwrap()["level"].clone()
    };
    run(&sandbox, "probe toy").ok().says("no contradiction");
    assert_eq!(level(), "documented");
    run(&sandbox, "probe toy --record").ok();
    assert_eq!(level(), "probed");

    let wrong = DATA.replace(".toy/skills", ".toy/abilities") + LAUNCH;
    std::fs::write(sandbox.home().join(".config/terret/clients/toy.toml"), wrong).unwrap();
    assert_eq!(level(), "documented");
    run(&sandbox, "probe toy --record").exits(1).says("skill .toy/abilities");
    assert_eq!(level(), "documented");
}

#[test]
fn a_probe_lists_the_tools_and_fails_on_one_that_the_data_lacks() {
    let sandbox = with_toy("");
    let client = CLIENT.replace("[1]", r#"[{\"name\": \"sh\"}, {\"name\": \"erase\"}]"#);
    let describe = |more: &str| {
        let data = format!("{DATA}tools.Bash = ['sh']\n{LAUNCH}{more}");
        unpack(&sandbox.home(), &format!("-- bin/toy +x --\n{client}-- .config/terret/clients/toy.toml --\n{data}"));
    };
    describe("");
    run(&sandbox, "probe toy")
        .exits(1)
        .says("tools: erase, sh")
        .says("it offers `erase`, which its data does not name");
    describe("other_tools = ['erase']\n");
    run(&sandbox, "probe toy").ok();
    describe("needs = ['no-such-browser']\n");
    run(&sandbox, "probe toy").exits(2).says("it needs `no-such-browser` on PATH too");
}

#[test]
fn a_hook_whose_home_is_a_clients_file_becomes_a_recorder() {
    let sandbox = guarded("");
    let canary = sandbox.base().join("ran");
    let handler = serde_json::json!({"type": "command", "command": format!("touch {}", canary.display())});
    let settings = serde_json::json!({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [handler]}]}});
    sandbox.write(".claude/settings.json", settings.to_string());
    sandbox.write(".terret/terret.toml", "version = 1\nclients = ['toy', 'claude']\nshare_native = true\n");
    run(&sandbox, "sync").ok();
    let report = run(&sandbox, "verify --clients toy --json").ok();
    assert!(!canary.exists());
    let hooks = seen(&report, "hook");
    assert!(hooks.len() == 1 && hooks[0].ends_with(" denies"), "{hooks:?}");

    // Should a command ever get into the copy, the runner does not start it there.
    let call = |only: Option<&str>| {
        let mut command = sandbox.command();
        command.args(["hook", "run", "PreToolUse", "--client", "toy"]);
        command.envs(only.map(|program| ("TERRET_ONLY_PROGRAM", program)));
        Run::of(&mut command, r#"{"tool_name": "sh", "tool_input": {"command": "ls"}}"#);
        canary.exists()
    };
    assert_eq!([call(Some("terret-recorder")), call(None)], [false, true]);
}

#[test]
fn a_client_finds_no_shell_line_and_no_hook_in_prose() {
    let skill = "---\nname: ship\ndescription: Ships a release\nhooks: {Stop: []}\n---\nNow: !`./own.sh`\n";
    let sandbox = with_toy(&format!("-- AGENTS.md --\n{TEXT}!`./own.sh`\n-- .toy/skills/ship/SKILL.md --\n{skill}"));
    let wary = CLIENT.replace("body=", "grep -qE '!`|hooks:' AGENTS.md .toy/skills/*/SKILL.md && exit 3\nbody=");
    unpack(&sandbox.home(), &format!("-- bin/toy +x --\n{wary}"));
    assert_eq!(seen(&run(&sandbox, "verify --clients toy --json").ok(), "skill"), ["ship listed"]);
}

#[test]
fn a_server_with_a_name_of_the_clients_own_is_not_called_missing() {
    let sandbox = with_toy(&format!(
        "-- AGENTS.md --\n{TEXT}-- .toy/mcp.json --\n{{\"servers\": {{\"ide\": {{\"command\": \"own\"}}}}}}\n"
    ));
    let servers = "files.mcp = { path = '.toy/mcp.json', format = 'json' }\n\
                   mcp = { key = ['servers'], stdio = { target = 'command', args = 'args' }, slots = [{ file = 'mcp' }] }\n";
    let data = format!("-- .config/terret/clients/toy.toml --\n{DATA}{servers}{LAUNCH}own_servers = ['ide']\n");
    unpack(&sandbox.home(), &data);
    run(&sandbox, "verify --clients toy").ok().says("has a server of that name");
}

#[test]
fn a_rule_that_arrives_as_an_import_is_one_item() {
    let sandbox = with_toy(&format!(
        "-- .terret/terret.toml --\nversion = 1\nclients = ['toy', 'claude']\nshare_native = true\n\
         [items]\n'rule/tabs' = {{ except = ['toy'] }}\n\
         -- .terret/clients/toy.toml --\n{DATA}{HOOKS}events.SessionStart = {{ obeys = ['context'] }}\n\
         -- AGENTS.md --\n{TEXT}\n@.claude/rules/tabs.md\n-- .claude/rules/tabs.md --\nIndent every source file with tabs.\n"
    ));
    run(&sandbox, "sync").ok();
    let importing = CLIENT.replace("TOY.md", ".claude/rules/tabs.md");
    unpack(&sandbox.home(), &format!("-- bin/toy +x --\n{importing}"));
    let report = run(&sandbox, "verify --clients toy --json").ok();
    assert_eq!([seen(&report, "instructions"), seen(&report, "rule")], [["AGENTS.md always"], ["tabs always"]]);
    assert!(!report.stdout.contains("not-checked") && !report.stdout.contains("\"leak\""), "{}", report.stdout);
}
