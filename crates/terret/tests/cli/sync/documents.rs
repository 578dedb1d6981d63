//! Glob rules, skills, subagents and commands.

use super::{SIX, SKILL, configured, project, synced};

const GLOB_RULE: &str = "-- .terret/rules/ui.md --\n---\ndescription: Scope: billing code\nglobs: *.tsx, **/*.{css,less}\n---\nUse tokens.\n";
const AGENT: &str = "-- .terret/agents/qa/checker.md --\n---\nname: checker\ndescription: Checks\ntools: Read, Grep\ncolor: blue\nmodel: sonnet\n---\nCheck.\n";

#[test]
fn a_glob_rule_is_native_or_a_skill_in_a_private_folder() {
    let project = project(SIX, GLOB_RULE);
    let report = synced(&project);
    for (surface, expected) in [
        ("claude", "native .claude/rules/ui.md"),
        ("copilot.cli", "shared .claude/rules/ui.md"),
        ("cursor", "native .cursor/rules/ui.mdc"),
        ("codex", "fallback .codex/skills/ui/SKILL.md .codex/hooks.json"),
        ("gemini", "fallback .gemini/skills/ui/SKILL.md .gemini/settings.json"),
        ("opencode.v2", "fallback .opencode/skills/ui/SKILL.md .opencode/plugins/terret.js"),
    ] {
        assert_eq!(report.of("rule/ui", surface), expected);
    }
    let cursor = project.read(".cursor/rules/ui.mdc");
    assert!(
        cursor.contains("\nglobs: *.tsx,**/*.css,**/*.less\n")
            && cursor.contains("description: \"Scope: billing code\"\n"),
        "{cursor}"
    );
    assert!(project.read(".codex/config.toml").contains("omit_skill_descriptions = false"));
    assert!(project.read(".claude/rules/ui.md").contains("from .terret/rules/ui.md\n"));
}

#[test]
fn a_rule_that_becomes_a_skill_gives_way_to_a_skill_of_its_name() {
    let project = project("codex", &format!("{SKILL}-- .terret/rules/ship.md --\n---\nglobs: a\n---\nRule.\n"));
    assert_eq!(
        synced(&project).of("rule/ship", "codex"),
        "fallback .agents/skills/ship-rule/SKILL.md .codex/hooks.json"
    );
}

#[test]
fn a_skill_goes_to_the_fewest_folders_and_overlap_is_reported() {
    let three = project("claude codex cursor", SKILL);
    let expected = "shared .claude/skills/ship/SKILL.md .agents/skills/ship/SKILL.md duplicate";
    assert_eq!(synced(&three).of("skill/ship", "cursor"), expected);
    let two = project("claude cursor", SKILL);
    synced(&two);
    assert_eq!(two.files(), [".claude/skills/ship/SKILL.md"]);
}

#[test]
fn a_skill_keeps_its_files_modes_and_spelling() {
    let text =
        "---\nname: ship\ndescription: Ships\nversion: 1.10\nargument-hint: \"[id]\"\nx-team: core\n---\nShip.\n";
    let project = project(
        "claude",
        &format!("-- .terret/skills/ship/SKILL.md --\n{text}-- .terret/skills/ship/bin/go.sh +x --\ngo\n"),
    );
    synced(&project);
    let all = project.snapshot();
    assert_eq!(project.read(".claude/skills/ship/SKILL.md"), text);
    assert_eq!(all[".claude/skills/ship/bin/go.sh"], all[".terret/skills/ship/bin/go.sh"]);
}

#[test]
fn ordinary_variants_of_a_file_give_the_same_output() {
    let clean = "---\nname: café\ndescription: \"Run when: tests fail\"\n---\n";
    let output = |text: &str| {
        let project = project(SIX, "");
        project.write(".terret/skills/café/SKILL.md", text);
        project.write(".terret/rules/my rules/a b.md", text.replace("name: café", "globs: a"));
        synced(&project);
        project.files().into_iter().map(|path| (project.read(&path), path)).collect::<Vec<_>>()
    };
    let expected = output(clean);
    assert!(expected.iter().any(|(_, path)| path == ".claude/rules/my rules/a b.md"));
    for variant in [
        format!("\u{feff}{}", clean.trim_end().replace('\n', "\r\n")),
        clean.replace('"', ""),
        clean.replace('\n', "\r"),
    ] {
        assert_eq!(output(&variant), expected);
    }
}

#[test]
fn a_skill_folder_that_is_also_a_slot_is_used_where_it_lies() {
    let project = configured("claude codex", "skill_dirs = ['.agents/skills']", "");
    let text = "\u{feff}---\nname: notes\ndescription: Notes\n---\n";
    project.write(".agents/skills/notes/SKILL.md", text);
    project.run("sync").ok().says("byte-order mark");
    assert_eq!(synced(&project).of("skill/notes", "codex"), "native .agents/skills/notes/SKILL.md");
    assert!(project.exists(".claude/skills/notes/SKILL.md"));
    project.run("clean").ok();
    assert_eq!((project.files().len(), project.read(".agents/skills/notes/SKILL.md").as_str()), (1, text));
}

#[test]
fn terrets_own_output_in_a_skill_folder_is_no_source() {
    let project = configured(
        "codex",
        "skill_dirs = ['.agents/skills']",
        &format!("{SKILL}{GLOB_RULE}-- .agents/skills/.keep --\n"),
    );
    synced(&project);
    project.remove(".terret/skills");
    synced(&project);
    assert!(!project.exists(".agents/skills/ship") && project.exists(".agents/skills/ui"));
}

#[test]
fn a_link_makes_two_slots_one_and_a_dangling_one_gets_its_target() {
    let project = project("claude codex", "-- .claude/skills -> ../.agents/skills --\n");
    synced(&project);
    assert!(project.path(".agents/skills").is_dir());
    project.add(SKILL);
    assert_eq!(synced(&project).of("skill/ship", "claude"), "native .agents/skills/ship/SKILL.md");
}

#[test]
fn links_stand_for_identical_copies_only() {
    let project = configured("claude codex", "[output]\nlinks = true", &format!("{SKILL}{AGENT}"));
    synced(&project);
    let all = project.snapshot();
    assert_eq!(all[".agents/skills/ship"], "-> ../../.terret/skills/ship");
    assert_eq!(all[".claude/agents/qa/checker.md"], "-> ../../../.terret/agents/qa/checker.md");
    assert!(!all[".codex/agents/qa/checker.toml"].starts_with("->"));
    project.write(".terret/terret.toml", "clients = ['claude', 'codex']");
    synced(&project);
    assert!(project.snapshot().values().all(|content| !content.starts_with("->")));
    assert!(project.exists(".terret/skills/ship/SKILL.md") && project.exists(".agents/skills/ship/SKILL.md"));
}

#[test]
fn the_users_own_copy_counts() {
    let copies = "-- .codex/skills/ship/SKILL.md --\n---\nname: ship\ndescription: Mine\n---\n\
                  -- .claude/rules/copied.md --\nUse tokens.\n";
    let project = project("claude codex", &format!("{SKILL}{GLOB_RULE}{copies}"));
    let report = synced(&project);
    assert_eq!(
        report.of("skill/ship", "codex"),
        "native .agents/skills/ship/SKILL.md .codex/skills/ship/SKILL.md duplicate"
    );
    assert_eq!(report.of("rule/ui", "claude"), "native .claude/rules/ui.md .claude/rules/copied.md duplicate");
}

#[test]
fn a_subagent_gets_each_clients_own_tool_names_and_is_never_widened_silently() {
    let project = project("claude codex gemini opencode", AGENT);
    let report = synced(&project);
    assert_eq!(report.of("agent/checker", "claude"), "native .claude/agents/qa/checker.md");
    assert!(report.of("agent/checker", "codex").contains("widened"));
    assert!(project.read(".gemini/agents/checker.md").contains("read_file"));
    let opencode = project.read(".opencode/agents/checker.md");
    assert!(
        opencode.contains("  edit: deny\n")
            && opencode.contains("  bash: deny\n")
            && opencode.contains("mode: subagent"),
        "{opencode}"
    );
    assert!(["color", "sonnet", "read: deny"].iter().all(|word| !opencode.contains(word)), "{opencode}");
    assert_eq!(report.of("agent/checker", "opencode.v1"), "native .opencode/agents/checker.md lost lost");
}

#[test]
fn strict_tools_withholds_a_subagent() {
    let project = project("claude codex", &AGENT.replace("color: blue", "strict_tools: true"));
    let report = synced(&project);
    assert_eq!(report.find("agent/checker", "codex").unwrap()["state"], "withheld");
    assert_eq!(project.files(), [".claude/agents/qa/checker.md"]);
}

#[test]
fn a_command_keeps_its_namespace_or_becomes_a_manual_skill() {
    let project = project(
        "claude codex gemini",
        "-- .terret/commands/db/reset.md --\n---\ndescription: Reset\n---\nReset $ARGUMENTS\n",
    );
    let report = synced(&project);
    assert_eq!(report.of("command/db/reset", "claude"), "native .claude/commands/db/reset.md");
    assert!(project.read(".gemini/commands/db/reset.toml").contains("Reset {{args}}"));
    assert_eq!(report.of("command/db/reset", "codex"), "fallback .codex/skills/db-reset/SKILL.md");
    assert!(project.read(".codex/skills/db-reset/agents/openai.yaml").contains("allow_implicit_invocation: false"));
}

#[test]
fn native_keys_tiers_and_sections_go_to_their_own_client() {
    let agent = "-- .terret/agents/a.md --\n---\ndescription: A\nmodel: deep\neffort: max\nx-codex:\n  sandbox_mode: workspace-write\n---\n\
                 You are in {{terret.client}}.\n<!-- terret:only codex -->\nPatch.\n<!-- terret:end -->\n";
    let project = configured("claude codex", "[models.deep]\ncodex = 'gpt-9'", agent);
    synced(&project);
    let (claude, codex) = (project.read(".claude/agents/a.md"), project.read(".codex/agents/a.toml"));
    assert!(
        claude.contains("model: opus") && claude.ends_with("You are in Claude Code.\n") && !claude.contains("sandbox"),
        "{claude}"
    );
    assert!(
        ["\"gpt-9\"", "\"xhigh\"", "workspace-write", "You are in Codex.\nPatch."]
            .iter()
            .all(|text| codex.contains(text)),
        "{codex}"
    );
}

#[test]
fn caps_without_a_setting_are_reported_with_size_and_limit() {
    let project = project("copilot.cli codex", "");
    project.write(".terret/agents/long.md", format!("---\ndescription: Long\n---\n{}", "word\n".repeat(6001)));
    for number in 0..15 {
        project.write(
            &format!(".terret/skills/s{number}/SKILL.md"),
            format!("---\ndescription: {}\n---\n", "x".repeat(1000)),
        );
    }
    project.run("sync").ok().says("30005 characters; beyond 30000").says("takes 16,445 of 14,231 characters");
}

#[test]
fn a_client_that_would_skip_a_long_description_gets_it_cut() {
    let project = project("claude copilot.cli", "");
    let long = "word ".repeat(220) + "end";
    project.write(".terret/skills/a-short/SKILL.md", "---\ndescription: Short.\n---\nText.\n");
    project.write(".terret/skills/long/SKILL.md", format!("---\ndescription: {long}\n---\nText.\n"));
    let report = synced(&project);
    let text = |client| project.read(report.find("skill/long", client).unwrap()["paths"][0].as_str().unwrap());
    assert!(text("claude").contains(&long));
    assert!(text("copilot.cli").contains(&format!("{}…", &long[..1023])), "{}", text("copilot.cli"));
    project.run("check").ok();
}

#[test]
fn one_vendors_model_name_never_reaches_another_client() {
    let project = project("claude copilot", &AGENT.replace("qa/", ""));
    assert_eq!(
        synced(&project).find("agent/checker", "copilot.cli").unwrap()["paths"][0],
        ".github/agents/checker.agent.md"
    );
    assert!(!project.read(".github/agents/checker.agent.md").contains("sonnet"));
}

#[test]
fn a_subagent_gets_a_file_name_that_gemini_does_not_skip() {
    let project = project("gemini", "-- .terret/agents/_team.md --\n---\ndescription: Leads\n---\nLead.\n");
    synced(&project);
    assert!(project.read(".gemini/agents/team.md").contains("name: team\n"));
    assert!(!project.exists(".gemini/agents/_team.md"));
}

#[test]
fn no_copy_makes_a_rule_of_the_source_always_on() {
    let rules = "-- .terret/rules/api.md --\n---\nglobs: api/**\n---\nWhen touched.\n\
         -- .terret/rules/picked.md --\n---\ndescription: d\non_demand: true\n---\nWhen picked.\n\
         -- .terret/rules/manual.md --\n---\non_demand: true\ndisable-model-invocation: true\n---\nWhen called.\n\
         -- AGENTS.md --\nAt the root.\n-- web/AGENTS.md --\nOn the web.\n";
    for (clients, folder) in
        [("cursor crush", ".cursor/rules"), ("claude grok", ".claude/rules"), ("cline", ".clinerules")]
    {
        let project = project(clients, rules);
        synced(&project);
        let mut copies = project.snapshot();
        copies.retain(|path, _| !path.starts_with(".terret") && path != "web/AGENTS.md");
        for text in ["When touched.", "When picked.", "When called."] {
            assert!(copies.iter().any(|(path, it)| path.ends_with("SKILL.md") && it.contains(text)), "{copies:?}");
        }
        assert!(copies.keys().all(|path| !path.starts_with(folder) || !path.contains(".md")), "{copies:?}");
        project.run("status").never_says("loads it always");
    }
}

#[test]
fn a_critical_rule_stays_a_rule_whoever_else_reads_its_folder() {
    let rule = "-- .terret/rules/api.md --\n---\nglobs: api/**\ncritical: true\nclients: [cursor]\n---\nVersion it.\n";
    assert_eq!(synced(&project("cursor crush", rule)).of("rule/api", "cursor"), "native .cursor/rules/api.mdc");
}
