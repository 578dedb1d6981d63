//! What `init` makes of the files that `eject` left.

use super::project::{SIX, commit, edit, holding, repository, shared};
use crate::sandbox;

#[test]
fn init_follows_eject_for_every_client() {
    let project = sandbox("");
    let every = terret_clients::Registry::default().ids().collect::<Vec<_>>().join(",");
    project.run(&format!("init --example --clients {every}")).ok();
    project.run("eject --yes").ok();
    project.run(&format!("init --yes --clients {every}")).ok();
    project.run("check").ok();
}

#[test]
fn init_after_eject_takes_the_hooks_back_and_copies_nothing_again() {
    let own_hook = r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "./done.sh"}]}]}}"#;
    let project = repository(&format!(
        "-- .terret/terret.toml --\nclients = {:?}\nshare_native = true\n\
         -- .claude/settings.json --\n{own_hook}\n\
         -- .terret/hooks/guard/hook.toml --\nevent = 'PreToolUse'\ncommand = 'true'\n\
         -- .terret/rules/api.md --\n---\nglobs: api/**\n---\nVersion it.\n\
         -- .terret/commands/fix.md --\n---\ndescription: d\n---\nMend $ARGUMENTS\n",
        Vec::from_iter(SIX.split(','))
    ));
    project.run("sync").ok();
    project.run("eject --yes").ok();
    let copies = || ["Version it.", "Mend "].map(|text| holding(&project, text));
    let ejected = copies();
    project.run(&format!("init --yes --clients {SIX}")).ok().never_says("twice").never_says("Not as before");
    assert_eq!(copies(), ejected);
    assert!(project.exists(".terret/hooks/guard/hook.toml") && !project.exists(".agents/hooks"));
    project.run("status").never_says("duplicate");

    edit(&project, ".claude/rules/api.md", "Version it.", "Date it.");
    project.run("sync").ok();
    assert_eq!(holding(&project, "Date it."), ejected[0]);
}

#[test]
fn init_after_eject_knows_every_copy_and_shares_none() {
    let project = shared(
        "-- AGENTS.md --\nAt the root.\n-- web/AGENTS.md --\nOn the web.\n-- web/guide.md --\nA guide.\n\
         -- .cursor/rules/a/b.mdc --\n---\nglobs: src/**\n---\nSee [it](mdc:web/guide.md) and @web/guide.md first.\n\
         -- web/.claude/skills/ship/SKILL.md --\n---\nname: ship\ndescription: Ships it\n---\nShip.\n\
         -- web/.claude/skills/ship/more.md --\nMind [it](../../../guide.md).\n",
        SIX,
    );
    let copies = || ["Before you work", "A guide.", " first.", "Mind [it]"].map(|text| holding(&project, text));
    let before = copies();
    project.run("eject --yes").ok();
    commit(&project);
    project.run(&format!("init --yes --import --clients {SIX}")).ok();
    assert!(!project.exists(".terret/skills/folder-instructions") && !project.exists(".terret/rules/web-guide-md.md"));
    project.run("undo").ok();
    project.run(&format!("init --yes --clients {SIX}")).ok().never_says("twice").never_says("as well");
    assert_eq!(copies(), before);
    project.run("doctor").never_says("has this for");

    project.write("api/AGENTS.md", "In the API.\n");
    edit(&project, ".claude/rules/a/b.md", " first.", " first. Then [this](../../../api/AGENTS.md).");
    edit(&project, "web/.claude/skills/ship/more.md", "Mind", "Do mind");
    project.run("sync").ok();
    assert_eq!(holding(&project, "- `api/`"), before[0]);
    assert_eq!(holding(&project, "Do mind"), before[3]);
    let text = "See [it](mdc:web/guide.md) and @web/guide.md first. Then [this](../../../api/AGENTS.md).";
    assert!(project.read(".cursor/rules/a/b.mdc").contains(text));
}

#[test]
fn an_import_that_eject_wrote_out_is_not_written_again() {
    let project = repository("-- AGENTS.md --\nSee @style.md\n-- style.md --\nUse tabs.\n");
    for command in ["init --yes --clients codex", "eject --yes", "init --yes --clients codex"] {
        project.run(command).ok();
        assert_eq!(project.read("AGENTS.md").matches("Use tabs.").count(), 1, "{command}");
    }
}

#[test]
fn the_copies_of_a_clients_instructions_follow_it_after_eject() {
    for more in [0, 40] {
        let lines: String = (0..more).map(|number| format!("Mind the rule with the number {number}.\n")).collect();
        let project = shared(&format!("-- .windsurfrules --\nAnswer in Korean.\n{lines}"), SIX);
        let copies = holding(&project, "Korean");
        project.run("eject --yes").ok();
        let init = project.run(&format!("init --yes --clients {SIX}")).ok().never_says("warning:");
        assert_eq!(init.stderr.matches("note:").count(), 1);
        init.says("note: updated from now on").says(".cursor/rules/project-instructions.mdc");
        edit(&project, ".windsurfrules", "Korean", "French");
        project.run("sync").ok().never_says("warning:");
        assert_eq!((holding(&project, "French"), holding(&project, "Korean")), (copies, Vec::new()));
    }
}
