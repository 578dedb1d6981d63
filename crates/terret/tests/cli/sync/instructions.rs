//! AGENTS.md and always-on rules.

use super::{SIX, configured, project, synced};

const RULE: &str = "-- .terret/rules/tabs.md --\nUse tabs.\n";
const ROOT: &str = "-- AGENTS.md --\nBe brief.\n";

#[test]
fn an_always_on_rule_is_in_one_file_for_six_clients() {
    let project = project(SIX, &format!("{ROOT}{RULE}"));
    let report = synced(&project);
    assert_eq!(project.files(), [".claude/CLAUDE.md", "AGENTS.md", "GEMINI.md"]);
    assert!(project.read("AGENTS.md").starts_with("Be brief.\n\n<!-- terret:begin -->\n"));
    for surface in ["claude", "codex", "copilot.cli", "copilot.vscode", "cursor", "gemini", "opencode.v2"] {
        assert_eq!(report.of("rule/tabs", surface), "shared AGENTS.md");
    }
}

#[test]
fn only_rules_are_folded_into_the_instructions_in_their_order() {
    let more = "-- .terret/rules/z.md --\n---\norder: -1\n---\nFirst.\n-- .terret/rules/README.md --\nAbout.\n\
                -- .terret/agents/critic.md --\nCriticise.\n";
    let project = project("codex", &format!("{RULE}{more}"));
    synced(&project);
    let expected = "<!-- terret:begin -->\n<!-- from .terret/rules/z.md -->\nFirst.\n\n\
                    <!-- from .terret/rules/tabs.md -->\nUse tabs.\n<!-- terret:end -->\n";
    assert_eq!(project.read("AGENTS.md"), expected);
}

#[test]
fn a_hand_written_claude_file_stays_and_is_bridged_where_copilot_does_not_look() {
    let project = project("claude copilot", &format!("{RULE}-- CLAUDE.md --\nDeploy on Tuesdays only.\n"));
    let report = synced(&project);
    assert_eq!(project.read("CLAUDE.md"), "Deploy on Tuesdays only.\n");
    assert!(project.read(".claude/CLAUDE.md").contains("\n@../AGENTS.md\n"));
    assert_eq!(report.of("rule/tabs", "claude"), "shared AGENTS.md");
    assert_eq!(report.of("rule/tabs", "copilot.cli"), "shared AGENTS.md");
}

#[test]
fn the_users_own_import_or_link_is_the_bridge() {
    for bridge in ["-- CLAUDE.md --\n@AGENTS.md\n", "-- CLAUDE.md -> AGENTS.md --\n"] {
        let project = project("claude", &format!("{ROOT}{RULE}{bridge}"));
        assert_eq!(synced(&project).of("instructions/AGENTS.md", "claude"), "native CLAUDE.md");
        assert_eq!(project.files(), ["AGENTS.md", "CLAUDE.md"]);
    }
}

#[test]
fn an_import_that_doubles_the_text_in_another_client_is_reported() {
    let project = project("claude copilot", &format!("{ROOT}-- CLAUDE.md --\n@AGENTS.md\n"));
    assert_eq!(synced(&project).of("instructions/AGENTS.md", "copilot.cli"), "native AGENTS.md CLAUDE.md duplicate");
}

#[test]
fn a_link_checked_out_as_text_is_left_alone_and_bridged() {
    let project = project("claude", ROOT);
    project.write("CLAUDE.md", "AGENTS.md");
    assert_eq!(synced(&project).of("instructions/AGENTS.md", "claude"), "native .claude/CLAUDE.md");
    assert_eq!(project.read("CLAUDE.md"), "AGENTS.md");
}

#[test]
fn a_teammates_personal_file_cannot_cut_the_instructions_off() {
    let project = project("claude copilot", ROOT);
    let report = synced(&project);
    assert_eq!(project.files(), [".claude/CLAUDE.md", "AGENTS.md"]);
    for surface in ["copilot.cli", "copilot.vscode"] {
        assert_eq!(report.of("instructions/AGENTS.md", surface), "native AGENTS.md");
    }
}

#[test]
fn the_bridge_can_be_forced_or_left_out() {
    for (settings, is_there) in [
        ("[output]\nbridge = false", false),
        ("share_native = true", false),
        ("share_native = true\n[output]\nbridge = true", true),
    ] {
        let project = configured("claude", settings, ROOT);
        synced(&project);
        assert_eq!(project.exists(".claude/CLAUDE.md"), is_there, "{settings}");
    }
}

#[test]
fn nested_instructions_reach_gemini_by_its_setting_and_claude_by_bridges() {
    let nested = "-- web/AGENTS.md --\nWeb.\n-- api/AGENTS.md --\nApi.\n-- CLAUDE.md -> AGENTS.md --\n\
                  -- .gitignore --\nbuild/\n-- build/AGENTS.md --\nBuilt.\n";
    let project = project("claude gemini", &format!("{ROOT}{nested}"));
    let report = synced(&project);
    assert_eq!(project.read_json(".gemini/settings.json")["context"]["fileName"], serde_json::json!(["AGENTS.md"]));
    assert!(!project.exists("GEMINI.md"));
    assert_eq!(report.of("instructions/web/AGENTS.md", "claude"), "native web/.claude/CLAUDE.md");
    assert_eq!(report.of("instructions/build/AGENTS.md", "claude"), "-");
}

#[test]
fn the_size_cap_is_raised_for_the_root_and_nested_files_together() {
    let project = project("codex", "");
    project.write("AGENTS.md", "Root.\n".repeat(4000));
    project.write("web/AGENTS.md", "Web.\n".repeat(3200));
    project.run("sync --verbose").ok().says("40000").says("project_doc_max_bytes");
    assert_eq!(project.read(".codex/config.toml").lines().next(), Some("project_doc_max_bytes = 65536"));
    project.remove("web");
    synced(&project);
    assert!(!project.exists(".codex"));
}

#[test]
fn a_cap_that_the_user_set_too_low_is_kept_and_reported() {
    let project = project("codex", "-- .codex/config.toml --\nproject_doc_max_bytes = 100\n");
    project.write("AGENTS.md", "Root.\n".repeat(7000));
    assert_eq!(synced(&project).of("instructions/AGENTS.md", "codex"), "native AGENTS.md over-cap");
    assert_eq!(project.read(".codex/config.toml"), "project_doc_max_bytes = 100\n");
}

#[test]
fn a_rule_for_one_client_stays_out_of_the_shared_file() {
    let rules = "-- .terret/rules/c.md --\n---\nclients: [claude]\n---\nC.\n\
                 -- .terret/rules/g.md --\n---\nclients: [gemini]\n---\nG.\n";
    let project = project("claude codex copilot.cli gemini", &format!("{ROOT}{rules}"));
    let report = synced(&project);
    assert_eq!(project.read("AGENTS.md"), "Be brief.\n");
    assert_eq!(report.of("rule/c", "claude"), "native .claude/rules/c.md");
    assert_eq!(report.of("rule/c", "copilot.cli"), "-");
    assert!(project.read(".claude/rules/c.md").contains("excludeAgent"));
    assert_eq!(report.of("rule/g", "gemini"), "native GEMINI.md");
    assert_eq!(report.of("rule/g", "copilot.cli"), "shared GEMINI.md leak");
}

#[test]
fn a_section_for_one_client_is_cut_out_of_an_always_on_rule() {
    let rule = "-- .terret/rules/ask.md --\nAsk first.\n<!-- terret:only claude -->\nUse {{terret.ask_tool}}.\n<!-- terret:end -->\n";
    let project = project("claude codex", rule);
    let report = synced(&project);
    assert!(project.read("AGENTS.md").contains("Ask first.") && !project.read("AGENTS.md").contains("Use "));
    assert!(project.read(".claude/rules/ask-only.md").ends_with("\nUse AskUserQuestion.\n"));
    assert_eq!(report.of("rule/ask", "claude"), "shared AGENTS.md .claude/rules/ask-only.md");
    assert_eq!(report.of("rule/ask", "codex"), "shared AGENTS.md");
}

#[test]
fn a_critical_glob_rule_is_always_on_only_if_a_client_cannot_scope_it() {
    let rule = "-- .terret/rules/sql.md --\n---\nglobs: '*.sql'\ncritical: true\n---\nNo drops.\n";
    let both = project("claude codex", rule);
    synced(&both);
    assert_eq!(both.files(), [".claude/CLAUDE.md", "AGENTS.md"]);
    assert!(both.read("AGENTS.md").contains("When working on files matching `*.sql`:\n\nNo drops."));
    let alone = project("claude", rule);
    assert_eq!(synced(&alone).of("rule/sql", "claude"), "native .claude/rules/sql.md");
    assert!(!alone.exists("AGENTS.md"));
}

#[test]
fn an_import_that_ends_a_sentence_counts_only_for_clients_that_follow_it() {
    let own = "-- CLAUDE.md --\nFirst read @AGENTS.md.\n-- GEMINI.md --\nFirst read @AGENTS.md.\n";
    let claude = project("claude", &format!("{ROOT}{own}"));
    assert_eq!(synced(&claude).of("instructions/AGENTS.md", "claude"), "native CLAUDE.md");
    let gemini = project("gemini", &format!("{ROOT}{own}"));
    synced(&gemini);
    assert!(gemini.read("GEMINI.md").contains("\n@AGENTS.md\n"));

    let unmanaged = crate::sandbox(&format!("{ROOT}{own}"));
    let applies = unmanaged.run("explain a.rs --clients claude,gemini --json").ok().json()["applies"].take();
    let of_source = applies.as_array().unwrap().iter().filter(|it| it["name"] == "AGENTS.md");
    assert_eq!(of_source.map(|it| &it["how"]).collect::<Vec<_>>(), ["always", "no"]);
}

#[test]
fn every_view_goes_by_a_limit_that_the_user_has_lowered() {
    let project = project("codex", "-- .codex/config.toml --\nproject_doc_max_bytes = 100\n");
    project.write("AGENTS.md", "Keep it short.\n".repeat(10));
    project.run("sync").ok();
    project.run("check --strict").exits(1).says("come to 150; beyond 100");
    project.run("doctor").exits(1).says("150 of 100 bytes");
    project.run("cost").says("150 of 100 bytes");
}
