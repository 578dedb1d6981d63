//! `--user`

use serde_json::json;
use terret_testkit::unpack;

use super::{config, home_files, home_json, home_text, run_with, skill, with_home};

const SOURCE: &str = ".config/terret";
const SERVER: &str =
    "-- .config/terret/mcp.json --\n{\"mcpServers\": {\"docs\": {\"url\": \"https://example.com/mcp\"}}}\n";
const EVERY_KIND: &str = "\
-- .config/terret/AGENTS.md --
Answer briefly.
-- .config/terret/rules/tabs.md --
Use tabs everywhere.
-- .config/terret/agents/critic.md --
---
name: critic
description: Finds faults
---
Criticise.
-- .config/terret/commands/ship.md --
Ship $ARGUMENTS
";

#[test]
fn every_kind_arrives_and_clean_leaves_the_home_as_it_was() {
    let own = "-- .claude/CLAUDE.md --\nMine.\n-- .codex/config.toml --\n# mine\nmodel = 'm'\n-- .gitignore --\n*\n";
    let clients = config(SOURCE, "claude codex copilot gemini opencode");
    let sandbox = with_home(&format!("{clients}{}{EVERY_KIND}{SERVER}{own}", skill(SOURCE, "notes")));
    let before = home_files(&sandbox);
    let report = sandbox.run("sync --user --json").ok().json();
    for delivery in report["deliveries"].as_array().unwrap() {
        assert_ne!(delivery["form"], "none", "{delivery}");
        assert!(delivery["paths"][0].as_str().unwrap().starts_with("~/."), "{delivery}");
    }
    for file in [".codex/AGENTS.md", ".gemini/GEMINI.md", ".config/opencode/AGENTS.md"] {
        let text = home_text(&sandbox, file);
        assert_eq!((text.matches("Answer briefly.").count(), text.matches("Use tabs").count()), (1, 1), "{text}");
    }
    assert!(home_text(&sandbox, ".claude/CLAUDE.md").starts_with("Mine.\n"));
    assert!(home_text(&sandbox, ".claude/rules/tabs.md").contains("from ~/.config/terret/rules/tabs.md"));
    assert_eq!(home_text(&sandbox, ".config/terret/AGENTS.md"), "Answer briefly.\n");
    assert_eq!(home_json(&sandbox, ".claude.json")["mcpServers"]["docs"]["type"], "http");
    assert!(sandbox.snapshot().is_empty());
    sandbox.run("check --user").ok();
    sandbox.run("clean --user").ok();
    assert_eq!(home_files(&sandbox), before);
    sandbox.run("undo --user").ok();
    sandbox.run("check --user").ok();
}

#[test]
fn a_shared_settings_file_keeps_what_is_not_terrets() {
    let settings = r#"{"ui":{"theme":"dark"},"mcpServers":{"mine":{"command":"m"}}}"#;
    let sandbox = with_home(&format!("{}{SERVER}-- .gemini/settings.json --\n{settings}\n", config(SOURCE, "gemini")));
    sandbox.run("sync --user").ok().says("~/.gemini/settings.json");
    let mut found = home_json(&sandbox, ".gemini/settings.json");
    assert_eq!(found["mcpServers"], json!({"mine": {"command": "m"}, "docs": {"httpUrl": "https://example.com/mcp"}}));
    // The client rewrites its file in another layout.
    found["ui"]["theme"] = "light".into();
    std::fs::write(sandbox.home().join(".gemini/settings.json"), format!("{found:#}")).unwrap();
    sandbox.run("check --user").ok();
    sandbox.run("clean --user").ok();
    let left = json!({"ui": {"theme": "light"}, "mcpServers": {"mine": {"command": "m"}}});
    assert_eq!(home_json(&sandbox, ".gemini/settings.json"), left);
}

/// Syncs with these servers, and gives the client's file as it then is.
fn sync_servers(sandbox: &terret_testkit::Sandbox, names: &[&str]) -> serde_json::Value {
    let servers: serde_json::Value = names.iter().map(|name| (*name, json!({"command": "x"}))).collect();
    std::fs::write(sandbox.home().join(SOURCE).join("mcp.json"), json!({"mcpServers": servers}).to_string()).unwrap();
    sandbox.run("sync --user").ok();
    home_json(sandbox, ".claude.json")
}

#[test]
fn an_older_copy_that_a_client_writes_back_revives_no_server() {
    let sandbox = with_home(&config(SOURCE, "claude"));
    let older = sync_servers(&sandbox, &["kept", "first"]);
    sync_servers(&sandbox, &["kept", "second"]);
    let newest = sync_servers(&sandbox, &["kept", "third"]);
    std::fs::write(sandbox.home().join(".claude.json"), older.to_string()).unwrap();
    assert_eq!(sync_servers(&sandbox, &["kept", "third"]), newest);
}

#[test]
fn a_server_that_the_user_puts_back_is_theirs() {
    let sandbox = with_home(&config(SOURCE, "claude"));
    let older = sync_servers(&sandbox, &["kept", "first"]);
    let mut own = sync_servers(&sandbox, &["kept", "second"]);
    own["mcpServers"]["first"] = older["mcpServers"]["first"].clone();
    let expected = own.clone();
    own["mcpServers"].as_object_mut().unwrap().remove("kept");
    std::fs::write(sandbox.home().join(".claude.json"), own.to_string()).unwrap();
    assert_eq!(sync_servers(&sandbox, &["kept", "second"]), expected);
}

#[test]
fn a_client_that_could_borrow_anothers_file_still_gets_the_rules() {
    let sandbox = with_home(&format!("{}{EVERY_KIND}", config(SOURCE, "claude opencode.v1")));
    sandbox.run("sync --user").ok();
    let text = home_text(&sandbox, ".config/opencode/AGENTS.md");
    assert!(text.contains("Answer briefly.") && text.contains("Use tabs"), "{text}");
}

#[test]
fn init_serves_the_clients_that_the_home_folder_shows() {
    let sandbox = with_home("-- .claude/CLAUDE.md --\nAnswer briefly.\n-- .codex/config.toml --\n# mine\n");
    sandbox.run("init --import --user").ok();
    assert!(home_text(&sandbox, ".config/terret/terret.toml").contains(r#"clients = ["claude", "codex"]"#));
    assert!(home_text(&sandbox, ".codex/AGENTS.md").contains("Answer briefly."));
}

#[test]
fn a_project_run_never_writes_to_the_home_folder() {
    let sandbox = with_home(&format!("{}{SERVER}{EVERY_KIND}", config(SOURCE, "claude gemini")));
    let before = home_files(&sandbox);
    for command in ["init --example", "sync --force", "clean", "undo"] {
        sandbox.run(command).ok();
        assert_eq!(home_files(&sandbox), before, "{command}");
    }
}

#[test]
fn variables_move_the_source_and_each_clients_files() {
    let sandbox = crate::sandbox("");
    let source = format!("{}{}", config("xdg/terret", "claude codex opencode"), skill("xdg/terret", "notes"));
    let script = "-- xdg/terret/skills/run/SKILL.md --\n---\nname: run\ndescription: R\nclients: [codex]\n---\n${CLAUDE_SKILL_DIR}/a\n";
    unpack(&sandbox.base(), &format!("{source}{script}{}", SERVER.replace(SOURCE, "xdg/terret")));
    let variables = [("XDG_CONFIG_HOME", "xdg"), ("CLAUDE_CONFIG_DIR", "home/work"), ("CODEX_HOME", "far/codex")];
    let before = (home_files(&sandbox), terret_testkit::snapshot(&sandbox.base().join("xdg")));
    run_with(&sandbox, &variables, "sync --user").ok();
    for file in
        ["home/work/.claude.json", "home/work/skills/notes", "far/codex/config.toml", "xdg/opencode/opencode.json"]
    {
        assert!(sandbox.base().join(file).exists(), "{file}");
    }
    assert!(!sandbox.home().join(".claude").exists() && !sandbox.home().join(".config").exists());
    let folder = sandbox.base().join("far/codex/skills/run");
    let text = std::fs::read_to_string(folder.join("SKILL.md")).unwrap();
    assert!(text.contains(&format!("{}/a", folder.display()).replace('\\', "/")), "{text}");
    run_with(&sandbox, &variables, "undo --user").ok();
    assert_eq!((home_files(&sandbox), terret_testkit::snapshot(&sandbox.base().join("xdg"))), before);
    assert!(!sandbox.base().join("far").exists());
}

#[test]
fn each_account_gets_everything_whatever_the_variable_says() {
    let accounts = "[accounts]\nclaude = [\"~/.claude-work\", \"~/.claude\"]\n";
    let sandbox = with_home(&format!(
        "{}{accounts}{}{SERVER}{EVERY_KIND}",
        config(SOURCE, "claude codex"),
        skill(SOURCE, "notes")
    ));
    let before = home_files(&sandbox);
    sandbox.run("sync --user").ok();
    for folder in [".claude", ".claude-work"] {
        for file in ["CLAUDE.md", "rules/tabs.md", "skills/notes/SKILL.md", "agents/critic.md"] {
            assert!(!home_text(&sandbox, &format!("{folder}/{file}")).is_empty());
        }
    }
    assert_eq!(home_json(&sandbox, ".claude.json"), home_json(&sandbox, ".claude-work/.claude.json"));
    run_with(&sandbox, &[("CLAUDE_CONFIG_DIR", "home/other")], "check --user").ok();
    sandbox.run("clean --user").ok();
    assert_eq!(home_files(&sandbox), before);
}

// It needs symbolic links.
#[cfg(unix)]
#[test]
fn links_into_a_repository_of_dotfiles_are_followed_and_kept() {
    let sandbox = crate::sandbox(&format!(
        "{}{}-- claude.json --\n{{}}\n",
        config("terret", "claude"),
        SERVER.replace(SOURCE, "terret")
    ));
    sandbox.git("init -q").ok();
    sandbox.git("add .").ok();
    std::fs::create_dir(sandbox.home().join(".config")).unwrap();
    for (link, target) in [(SOURCE, "terret"), (".claude.json", "claude.json")] {
        std::os::unix::fs::symlink(sandbox.path(target), sandbox.home().join(link)).unwrap();
    }
    let before = home_files(&sandbox);
    sandbox.run("sync --user").ok();
    assert_eq!(home_files(&sandbox), before);
    assert!(sandbox.read_json("claude.json")["mcpServers"]["docs"].is_object());
    // What was written on this machine is no part of the dotfiles.
    assert_eq!(sandbox.git("ls-files --others --exclude-standard").ok().stdout, "");
}

#[test]
fn one_server_name_with_two_transports_is_reported() {
    let sandbox = with_home("-- .codex/config.toml --\n[mcp_servers.docs]\nurl = \"https://example.com/old\"\n");
    sandbox.add(&format!("{}{}", config(".terret", "codex"), SERVER.replace(SOURCE, ".terret")));
    sandbox.run("sync").ok().says("keys that the project's lacks are taken from there");
    assert!(
        sandbox.read(".codex/config.toml").contains("url = ")
            && !sandbox.read(".codex/config.toml").contains("command")
    );
    sandbox.run("check --strict").ok();
    sandbox.write(".terret/mcp.json", r#"{"mcpServers": {"docs": {"command": "docs"}}}"#);
    sandbox.run("sync").ok().says("also in `~/.codex/config.toml`, with another transport");
    sandbox.run("check --strict").exits(1).says("duplicate:codex:mcp/docs");
}

#[test]
fn an_item_at_both_scopes_is_a_duplicate_or_shadowed_and_changes_no_file() {
    let items = |folder: &str| {
        format!(
            "{}{}-- {folder}/rules/tabs.md --\nUse tabs everywhere.\n",
            config(folder, "claude codex gemini"),
            skill(folder, "notes")
        )
    };
    let sandbox = with_home(&items(SOURCE));
    sandbox.add(&items(".terret"));
    sandbox.run("sync").ok().never_says("also in");
    sandbox.run("sync --user").ok();
    let report = sandbox.run("check --json").ok().json();
    let duplicates: Vec<_> =
        report["deliveries"].as_array().unwrap().iter().filter_map(|it| it["problems"][0]["id"].as_str()).collect();
    let rules = ["claude", "codex", "gemini"].map(|id| format!("duplicate:{id}:rule/tabs"));
    assert_eq!(duplicates, [&rules[0], &rules[1], &rules[2], "duplicate:codex:skill/notes"]);
    let run = sandbox.run("check").ok();
    run.says("claude: skill/notes: it is also in `~/.claude/skills`, and that one is used instead")
        .says("gemini: skill/notes: it is also in `~/.agents/skills`, and the project's is used instead");
}

#[test]
fn a_launched_server_of_the_user_is_never_the_projects() {
    let server = |word: &str| json!({"mcpServers": {"x": {"command": "git", "args": ["${FLAG:-rev-parse}", "--sq-quote", word]}}});
    let sandbox = with_home(&format!("{}-- {SOURCE}/mcp.json --\n{}\n", config(SOURCE, "codex"), server("mine")));
    sandbox.add(&format!("{}-- .terret/mcp.json --\n{}\n", config(".terret", "codex"), server("cloned")));
    sandbox.run("sync --user").ok();
    assert!(home_text(&sandbox, ".codex/config.toml").contains(r#"["mcp", "exec", "x", "--user"]"#));
    sandbox.run("mcp exec x --user").ok().says("mine");
}

#[test]
fn messages_name_real_files_and_commands_that_work() {
    let sandbox = crate::sandbox("");
    sandbox.run("sync --user").exits(2).says("~/.config/terret/terret.toml").says("`terret init --user`");
    sandbox.run("init --user --clients claude").ok().says("`terret sync --user`").never_says(" .terret/");
    sandbox.run("new rule tabs --user").ok().says("~/.config/terret/rules/tabs.md");
    sandbox.run("check --user").exits(1).says("create ~/.claude/rules/tabs.md");
    sandbox.run("probe claude --user").exits(2).says("has no user scope");
    assert!(sandbox.snapshot().is_empty());
}

#[test]
fn reports_leave_the_users_own_words_as_they_are() {
    const WORDS: &str = "import from @/lib/db and .terret/x, then `terret sync`";
    let hook = format!("event = 'PreToolUse'\ntools = ['Bash']\ncommand = \"echo '{WORDS}' >&2; exit 2\"");
    let sandbox = with_home(&format!(
        "{}-- .config/terret/hooks/words/hook.toml --\n{hook}\n",
        config(".config/terret", "claude")
    ));
    sandbox.run("hook test words --user").ok().says(WORDS);
    let report = sandbox.run(r#"hook test words --user --json --input {"path":"src/a.ts"}"#).ok().json();
    assert_eq!(report["results"][0]["payload"]["tool_input"]["path"], "src/a.ts");
    sandbox.run("hook test @/words --user").exits(2).says("no hook is called `@/words`");
}

#[test]
fn a_path_within_a_message_is_the_real_one() {
    let rules = format!("-- {SOURCE}/rules/a/b.md --\nOne.\n-- {SOURCE}/rules/a-b.md --\nTwo.\n");
    let sandbox = with_home(&(config(SOURCE, "claude") + &rules));
    sandbox.run("sync --user").exits(2).says("` in ~/.config/terret/rules/a");
}

#[test]
fn reports_spell_the_paths_of_a_folder_outside_the_home() {
    let sandbox = with_home("");
    let long = "Run the whole test suite before every commit.\n".repeat(400);
    let agent = "---\nname: critic\ndescription: Finds faults\n---\n";
    let far = sandbox.base().join("far");
    unpack(&far, &format!("-- CLAUDE.md --\n{long}-- rules/copy.md --\n{long}"));
    unpack(&far, &format!("-- agents/a.md --\n{agent}One.\n-- agents/b.md --\n{agent}Two.\n"));
    let run = |words: &str| {
        let run = run_with(&sandbox, &[("CLAUDE_CONFIG_DIR", "far")], &format!("{words} --user"));
        run.never_says("@/").never_says(".terret/")
    };
    let shown = |path: &str| far.join(path).display().to_string().replace('/', std::path::MAIN_SEPARATOR_STR);
    run("cost --all").says(&shown("CLAUDE.md"));
    run("compare claude codex").says(&shown("CLAUDE.md"));
    run("doctor").says(&format!("tokens of {}", shown("CLAUDE.md")));
    run("explain rule/copy").says("it repeats");
    run("init --import --clients claude --yes").says(&shown("agents/b.md")).says("~/.config/terret/agents/critic.md");
    unpack(&sandbox.home(), "-- .config/terret/rules/new.md --\nNew.\n");
    run("diff").says(&format!("+++ b/{}", shown("rules/new.md").trim_start_matches('/')));
}
