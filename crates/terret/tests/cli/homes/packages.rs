//! A package's own rules and skills as homes.

use serde_json::{Value, json};
use terret_testkit::Sandbox;

use super::project::{SIX, commit, edit, holding, repository, shared};

fn skill(folder: &str, text: &str) -> String {
    format!("-- {folder}/ship/SKILL.md --\n---\nname: ship\ndescription: Ships it\n---\n{text}\n")
}

/// The files through which the surface gets the item, which must arrive with no problem.
fn ways(project: &Sandbox, name: &str, surface: &str) -> Value {
    let report = project.run("sync --json").ok().json();
    let mut all = report["deliveries"].as_array().unwrap().iter();
    let delivery = all.find(|it| it["name"] == name && it["surface"] == surface).unwrap();
    assert_eq!(delivery["problems"], json!([]), "{name} in {surface}");
    delivery["paths"].clone()
}

#[test]
fn a_rule_that_is_added_later_is_shared_until_it_is_deleted() {
    let project = shared("-- AGENTS.md --\nAt the root.\n", SIX);
    project.write("web/.claude/rules/tabs.md", "Use tabs.\n");
    project.run("check").exits(1);
    project.run("sync").ok();
    project.run("check").ok();
    assert!(project.read(".cursor/rules/web/tabs.mdc").contains("globs: web/**\n"));
    for surface in ["claude", "copilot.cli"] {
        assert_eq!(ways(&project, "web/tabs", surface), json!(["web/.claude/rules/tabs.md"]));
    }
    assert_eq!(ways(&project, "web/tabs", "copilot.vscode"), json!([".github/instructions/web/tabs.instructions.md"]));
    project.run("explain web/a.ts").ok().says("rule/web/tabs");
    project.run("explain a.ts").ok().says("do not match");

    edit(&project, ".cursor/rules/web/tabs.mdc", "Use tabs.", "Use wide tabs.");
    project.run("adopt").ok();
    assert_eq!(project.read("web/.claude/rules/tabs.md"), "Use wide tabs.\n");
    project.remove("web/.claude/rules/tabs.md");
    project.run("sync").ok();
    assert_eq!(holding(&project, "wide tabs"), [""; 0]);
}

#[test]
fn a_client_that_matches_from_the_root_gets_a_copy_with_the_package_in_its_globs() {
    let project =
        shared("-- web/.claude/rules/ts.md --\n---\npaths: ['src/**']\n---\nBe strict.\n", "claude,copilot.cli");
    let copy = ".github/instructions/web/ts.instructions.md";
    assert_eq!(ways(&project, "web/ts", "copilot.cli"), json!([copy]));
    assert!(project.read(copy).contains("web/src/**"));
    edit(&project, "web/.claude/rules/ts.md", "'src/**'", "'src/**', '**/*.css'");
    project.run("sync").says("takes some of the globs otherwise");
}

#[test]
fn equal_copies_follow_only_within_their_package() {
    let project = shared(
        "-- web/.claude/rules/tabs.md --\nUse tabs.\n-- api/.claude/rules/tabs.md --\nUse tabs.\n\
         -- web/.cursor/rules/tabs.mdc --\n---\nalwaysApply: true\n---\nUse tabs.\n",
        "claude,cursor",
    );
    edit(&project, "web/.claude/rules/tabs.md", "tabs", "spaces");
    project.run("sync").ok();
    assert_eq!(holding(&project, "Use spaces."), ["web/.claude/rules/tabs.md", "web/.cursor/rules/tabs.mdc"]);
    assert_eq!(holding(&project, "Use tabs."), [".cursor/rules/api/tabs.mdc", "api/.claude/rules/tabs.md"]);
}

#[test]
fn a_skill_names_its_package_and_gives_way_to_a_namesake() {
    let project = shared(&skill("web/.claude/skills", "Ship the site."), "claude,codex");
    assert!(project.read(".agents/skills/ship/SKILL.md").contains("For work in web/. Ships it"));
    assert_eq!(ways(&project, "ship", "claude"), json!(["web/.claude/skills/ship/SKILL.md"]));

    project.write(".claude/skills/ship/SKILL.md", "---\nname: ship\ndescription: Ships all\n---\nShip all.\n");
    project.run("sync").ok();
    assert!(project.read(".agents/skills/ship/SKILL.md").contains("Ship all."));
    let renamed = project.read(".agents/skills/web-ship/SKILL.md");
    assert!(renamed.contains("name: web-ship") && renamed.contains("Ship the site."), "{renamed}");
    project.run("doctor").ok().never_says("ship");
}

#[test]
fn a_sample_and_a_repeat_of_the_roots_skill_are_no_items() {
    let files =
        [(".claude/skills", "Ship."), ("web/.claude/skills", "Ship."), ("examples/a/.claude/skills", "A sample.")];
    let project = shared(&files.map(|(folder, text)| skill(folder, text)).concat(), "claude,codex");
    let copies: Vec<_> = project.files().into_iter().filter(|file| file.starts_with(".agents/")).collect();
    assert_eq!(copies, [".agents/skills/ship/SKILL.md"]);
}

#[test]
fn what_eject_leaves_at_the_root_follows_the_package() {
    let rules = "-- web/.cursor/rules/tabs.mdc --\n---\nalwaysApply: true\n---\nUse tabs.\n\
        -- api/.cursor/rules/tabs.mdc --\n---\nalwaysApply: true\n---\nUse tabs.\n\
        -- web/.claude/rules/links.md --\nSee [the guide](../../guide.md).\n-- web/guide.md --\nA guide.\n";
    let skills = skill("web/.claude/skills", "Ship the site.") + &skill("api/.claude/skills", "Ship the server.");
    let project = shared(&format!("{rules}{skills}"), "claude,codex,cursor");
    let texts = ["Use tabs.", "the guide", "Ship the"];
    let before = texts.map(|text| holding(&project, text));
    project.run("eject").ok();
    commit(&project);
    project.run("init --yes --clients claude,codex,cursor").ok().never_says("twice").never_says("as well");
    project.run("check").ok();
    assert_eq!(texts.map(|text| holding(&project, text)), before);

    edit(&project, "web/.cursor/rules/tabs.mdc", "tabs", "spaces");
    edit(&project, "web/.claude/skills/ship/SKILL.md", "the site", "the pages");
    edit(&project, "web/.claude/rules/links.md", "See", "Read");
    project.run("sync").ok();
    project.run("check").ok();
    assert!(project.read(".claude/rules/web/tabs.md").contains("Use spaces."));
    assert!(project.read(".claude/rules/api/tabs.md").contains("Use tabs."));
    assert_eq!(holding(&project, "the site"), [""; 0]);
    assert_eq!(holding(&project, "Read [the guide]"), before[1]);
    assert_eq!(texts.map(|text| holding(&project, text))[1..], before[1..]);
}

#[test]
fn adopt_takes_globs_and_descriptions_back_into_the_package() {
    let rules = "-- web/.claude/rules/ts.md --\n---\npaths: ['src/**']\n---\nBe strict.\n-- web/.claude/rules/all.md --\nBe kind.\n";
    let project = shared(&format!("{rules}{}", skill("web/.claude/skills", "Ship.")), "claude,codex,cursor");
    edit(&project, ".cursor/rules/web/ts.mdc", "web/src/**", "web/lib/**,web/main.ts");
    edit(&project, ".cursor/rules/web/all.mdc", "web/**", "web/app/**");
    edit(&project, ".agents/skills/ship/SKILL.md", "Ships it", "Ships the site");
    project.run("adopt").ok();
    project.run("check").ok();
    for (file, text) in [
        ("rules/ts.md", "lib/**"),
        ("rules/ts.md", "/main.ts"),
        ("rules/all.md", "app/**"),
        ("skills/ship/SKILL.md", "description: Ships the site\n"),
    ] {
        let home = project.read(&format!("web/.claude/{file}"));
        assert!(home.contains(text) && !home.contains("web/"), "{home}");
    }
    assert!(project.read(".cursor/rules/web/ts.mdc").contains("globs: web/lib/**,web/main.ts\n"));

    edit(&project, ".cursor/rules/web/ts.mdc", "web/lib/**", "api/**");
    project.run("adopt").exits(2).says("outside web/");
    edit(&project, ".cursor/rules/web/ts.mdc", "api/**", "web/next/**");
    project.run("adopt").ok();
    assert!(project.read("web/.claude/rules/ts.md").contains("next/**"));
}

#[test]
fn an_import_leads_to_its_file_from_the_package_or_from_the_root() {
    let rule = |name: &str, path: &str| {
        format!(
            "-- web/.cursor/rules/{name}.mdc --\n---\nglobs: src/**,!src/gen/**\n---\nIn {name} see @{path} first.\n"
        )
    };
    let files = rule("near", "docs/a.md") + &rule("far", "web/docs/a.md") + "-- web/docs/a.md --\nA guide.\n";
    let project = shared(&files, "claude,cursor");
    for name in ["near", "far"] {
        let copy = project.read(&format!(".claude/rules/web/{name}.md"));
        assert!(copy.contains("@../../../web/docs/a.md"), "{copy}");
        assert_eq!(ways(&project, &format!("web/{name}"), "cursor"), json!([format!("web/.cursor/rules/{name}.mdc")]));
    }
}

#[test]
fn explain_takes_no_skill_for_a_rule_and_finds_a_rule_by_its_short_name() {
    let files = skill("web/.claude/skills", "Ship.") + "-- web/.claude/rules/tabs.md --\nUse tabs.\n";
    let project = shared(&files, "claude,codex");
    project.run("explain web/a.ts").ok().never_says("do not match");
    project.run("explain tabs").exits(2).says("did you mean `rule/web/tabs`?");
}

const IMPORTING: &str = "-- AGENTS.md --\nAt the root.\n-- CLAUDE.md --\n@AGENTS.md\n\
    -- web/AGENTS.md --\nOn the web.\n-- web/CLAUDE.md --\n@AGENTS.md\n";

#[test]
fn the_entries_of_a_renamed_package_are_still_cleaned() {
    let settings = "{\n  \"model\": \"opus\"\n}\n";
    let project = repository(&format!("{IMPORTING}-- web/.claude/settings.json --\n{settings}"));
    project.run("init --yes --clients claude,codex").ok();
    commit(&project);
    project.git("mv web site").ok();
    project.run("sync").ok();
    project.run("check").ok();
    assert!(project.read("site/.claude/settings.json").contains("terret-touch"));
    project.run("clean").ok();
    assert_eq!(project.read("site/.claude/settings.json"), settings);
}

#[test]
fn explain_names_a_package_that_switches_hooks_off() {
    let project = repository(&format!("{IMPORTING}-- web/.claude/settings.json --\n{{\"disableAllHooks\": true}}\n"));
    project.run("init --yes --clients claude,codex").ok();
    project.run("explain AGENTS.md").ok().says("`web/.claude/settings.json` switches hooks off");
    edit(&project, "web/.claude/settings.json", "true", "false");
    project.run("explain AGENTS.md").ok().never_says("hooks off");
}

#[test]
fn init_does_not_call_a_packages_rules_left_behind() {
    let project = repository(
        "-- .claude/CLAUDE.md --\nAt the root.\n-- .claude/rules/kind.md --\nBe kind.\n\
         -- web/.claude/CLAUDE.md --\nOn the web.\n-- web/.claude/rules/tabs.md --\nUse tabs.\n-- web/.claude/notes.md --\nNotes.\n",
    );
    project.run("init --yes --clients claude,codex,cursor").ok().never_says("Left in place");
    project.run("import web/.claude").ok().says("web/.claude/notes.md");
}

#[test]
fn a_package_whose_settings_git_ignores_makes_nobody_need_terret() {
    let project = repository(
        "-- AGENTS.md --\nAt the root.\n-- web/AGENTS.md --\nOn the web.\n-- api/AGENTS.md --\nIn the API.\n\
         -- .gitignore --\n/web/.claude/settings.json\n/api/.gemini/\n",
    );
    let run = project.run("init --yes --clients claude,codex,gemini").ok();
    run.says("web/.claude/settings.json").says("Teammates only pull").never_says("need `terret sync`");
}

const LINKED: &str = "-- web/.claude -> ../.claude --\n-- AGENTS.md --\nAt the root.\n";

#[test]
#[cfg_attr(windows, ignore = "it needs symbolic links")]
fn a_link_to_the_roots_folder_brings_no_rule_again() {
    let rules =
        "-- .cursor/rules/ts.mdc --\n---\nglobs: *.ts\n---\nBe strict.\n-- .claude/rules/kind.md --\nBe kind.\n";
    let project = repository(&format!("{LINKED}{rules}"));
    project.run("init --yes --clients claude,cursor").ok().says("claude  1 rule\n").never_says("twice");
    project.run("explain web/a.ts").ok().says("rule/ts").never_says("rule/web/");
}

#[test]
#[cfg_attr(windows, ignore = "it needs symbolic links")]
fn a_packages_instructions_do_not_go_through_its_link_to_the_roots_folder() {
    let own = "-- .claude/CLAUDE.md --\n@../AGENTS.md\n\nFor Claude Code, and longer than the package's text.\n";
    let project = repository(&format!("{LINKED}{own}-- web/CLAUDE.md --\nOn the web.\n"));
    project.run("init --yes --clients claude,codex").ok().never_says("twice");
    project.run("check").ok();
    assert_eq!(project.read("web/AGENTS.md"), "On the web.\n");
    assert!(project.read("web/CLAUDE.md").contains("@AGENTS.md"));
    assert_eq!(project.git("status --porcelain .claude/CLAUDE.md").ok().stdout, "");
}

#[test]
#[cfg_attr(windows, ignore = "it needs symbolic links")]
fn only_claude_code_follows_the_roots_import_through_a_packages_link() {
    for start in ["-- CLAUDE.md --\nAt the root.\n", "-- AGENTS.md --\nAt the root.\n-- .claude/CLAUDE.md --\nOwn.\n"] {
        let project =
            repository(&format!("{start}-- web/.claude -> ../.claude --\n-- .claude/settings.json --\n{{}}\n"));
        project.run("init --yes --clients claude,codex,copilot").ok();
        assert!(project.read(".claude/CLAUDE.md").contains("@../AGENTS.md#once\n"));
    }
}
