//! Consent: what needs it, how it is asked for, and how long it holds.

use terret_testkit::Run;

use crate::packs::{Remote, SKILL, hook, project};

const FIRST_FORMAT: &str = include_str!("../samples/plugin-1.txt");
const SCRIPT: &str = "-- skills/deploy/go.py --\nprint('first')\n";

#[test]
fn consent_is_for_single_items_and_a_waiting_guard_fails_a_strict_check() {
    let sandbox = project();
    let team = Remote::new(&sandbox, "team", &[SKILL, SCRIPT, &hook("first")].concat());
    team.add("").ok().says("2 items withheld");
    sandbox.run("trust team --only skill/deplyo --yes").exits(2).says("did you mean `skill/deploy`");
    sandbox.run("trust team --only deploy --yes").ok().says("go.py").never_says("guard.sh").says("1 item withheld");
    assert!(sandbox.exists(".claude/skills/deploy/go.py") && !sandbox.exists(".terret/packs/team/skills"));
    sandbox.run("check").ok();
    sandbox.run("check --strict").exits(1).says("hook/guard");
    sandbox.run("trust team --yes").ok();
    sandbox.run("check --strict").ok();

    // The trusted script stays, and from then on the project holds it.
    team.commit(&SCRIPT.replace("first", "second"));
    sandbox.run("update").ok().says("the trusted version stays");
    assert_eq!(sandbox.read(".claude/skills/deploy/go.py"), sandbox.read(".terret/packs/team/skills/deploy/go.py"));
    sandbox.run("trust team --yes --diff").ok().says("-print('first')").says("+print('second')");
    assert!(!sandbox.exists(".terret/packs/team/skills"));
}

#[test]
fn an_item_that_comes_to_need_consent_stays_as_it_was() {
    let sandbox = project();
    let deny = "-- settings.toml --\n[permissions]\ndeny = [\"Bash(rm *)\"]\n";
    let team = Remote::new(&sandbox, "team", &[SKILL, deny].concat());
    team.add("").ok();
    team.commit(&format!(
        "{}-- skills/deploy/go.py --\n{deny}allow = [\"Bash\"]\n",
        SKILL.replace("Ship it", "Run it")
    ));
    sandbox.run("update --yes").ok().says("skill/deploy (the trusted version stays)");
    sandbox.remove(".terret/packs");
    sandbox.run("sync --locked").ok();
    assert!(sandbox.read(".claude/skills/deploy/SKILL.md").contains("Ship it"));
    assert!(!sandbox.exists(".claude/skills/deploy/go.py"));
    let permissions = &sandbox.read_json(".claude/settings.json")["permissions"];
    assert!(permissions["deny"][0] == "Bash(rm *)" && permissions["allow"].is_null(), "{permissions}");
    sandbox.run("trust team --yes").ok();
    assert!(sandbox.exists(".claude/skills/deploy/go.py"));
}

#[test]
fn the_question_fits_two_screens() {
    let sandbox = project();
    let skills: String =
        (0..90).map(|number| [SKILL, SCRIPT].concat().replace("deploy", &format!("s{number}"))).collect();
    Remote::new(&sandbox, "team", &(skills + &hook("first"))).add("").ok();
    let asked = sandbox.run("trust team").exits(2).says("and 54 skills");
    assert!(
        asked.stdout.lines().count() < 48 && asked.stdout.lines().nth(1).unwrap().contains("./guard.sh"),
        "{}",
        asked.stdout
    );
    sandbox.run("trust team --diff --only s7").exits(2).says("+++ b/skills/s7/go.py").never_says("s8");
}

#[test]
fn consent_to_a_key_covers_what_it_signs_later() {
    let sandbox = project();
    let keygen =
        |name: &str| sandbox.program("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f", name]).status();
    if keygen("../ours").is_err() {
        return eprintln!("skipped: ssh-keygen is not installed");
    }
    keygen("../theirs").unwrap();
    let team = Remote::new(&sandbox, "team", "");
    let publish = |word: &str, key: &str| {
        team.commit(&hook(word));
        sandbox.run(&format!("sign ../team --key ../{key}")).ok();
        team.commit("");
    };
    publish("first", "ours");
    team.add("--key ../ours.pub --key ../theirs.pub").ok().says("withheld");
    sandbox.run("trust team --key ../ours.pub").exits(2).says("without a question");
    sandbox.run("trust team --key ../ours.pub --yes").ok();
    publish("second", "ours");
    sandbox.run("update").ok().never_says("withheld");
    publish("third", "theirs");
    sandbox.run("update").ok().says("the trusted version stays");
    assert!(sandbox.read(".terret/packs/team/hooks/guard/guard.sh").contains("second"));
}

#[test]
fn a_lock_of_format_1_keeps_its_consent() {
    for (is_in_git, first) in [(false, "sync --locked"), (true, "sync --locked"), (true, "update")] {
        let sandbox = crate::sandbox(FIRST_FORMAT);
        if is_in_git {
            let kit = Remote::new(
                &sandbox,
                "kit",
                &FIRST_FORMAT[FIRST_FORMAT.find("-- kit/").unwrap()..].replace("-- kit/", "-- "),
            );
            let source = format!("source = \"{}\"", kit.url());
            let pin = format!("{source}\ncommit = \"{}\"", kit.git("rev-parse HEAD"));
            for (path, new) in [(".terret/terret.toml", source), (".terret/packs.lock", pin)] {
                sandbox.write(path, sandbox.read(path).replace("source = \"./kit\"", &new));
            }
            kit.commit("-- skills/count/count.py --\nprint(2)\n");
        }
        let lock = sandbox.read(".terret/packs.lock");
        let run = sandbox.run(first).ok();
        if first == "update" {
            run.says("skill/count (the trusted version stays)");
        } else {
            run.never_says("consent");
            assert_eq!(sandbox.read(".terret/packs.lock"), lock);
            sandbox.run("sync").ok().never_says("consent");
        }
        sandbox.run("check").ok();
        assert_eq!(sandbox.read(".claude/skills/count/count.py"), "print(1)\n");
        assert!(sandbox.exists(".claude/skills/ship/ship.sh") && sandbox.exists(".claude/commands/go.md"));
        sandbox.run("mcp exec db").ok();
        let payload = r#"{"tool_name": "Bash", "tool_input": {"command": "ls"}}"#;
        let arguments = "hook run PreToolUse kit-pre-tool-use --client claude".split(' ');
        Run::of(sandbox.command().args(arguments), payload).says("refused by the gate");
    }
}

#[test]
fn a_lock_of_format_1_gives_no_consent_to_what_changed() {
    let sandbox = crate::sandbox(FIRST_FORMAT);
    sandbox.write("kit/hooks/gate.sh", "echo other\n");
    sandbox.run("sync").ok().says("hook/kit-pre-tool-use (the trusted version stays)");
    assert!(sandbox.read(".terret/packs/kit/plugins/kit/hooks/gate.sh").contains("refused by the gate"));
}
