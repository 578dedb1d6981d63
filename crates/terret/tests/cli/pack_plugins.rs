//! Plugins and catalogues as packs. The hooks have the shapes of those in popular plugins.

use serde_json::{Value, json};
use terret_testkit::{Run, Sandbox, unpack};

use crate::packs::{Remote, SKILL, project};

const MANIFEST: &str = "-- .claude-plugin/plugin.json --\n{\"name\": \"kit\"}\n";

fn skill(folder: &str, body: &str) -> String {
    let name = folder.rsplit('/').next().unwrap();
    format!("-- {folder}/SKILL.md --\n---\nname: {name}\ndescription: Does it.\n---\n{body}\n")
}

/// A repository in a folder with a space in its name, which has the trusted pack `kit`.
fn with_kit(archive: &str) -> Sandbox {
    let sandbox = project();
    let config = sandbox.read(".terret/terret.toml");
    sandbox.add(&format!("-- my app/.terret/terret.toml --\n{config}-- my app/sub/a --\n"));
    sandbox.git("init --quiet").ok();
    unpack(&sandbox.base().join("kit"), archive);
    in_app(&sandbox, "add ../../kit").ok();
    in_app(&sandbox, "trust kit --yes").ok();
    sandbox
}

fn in_app(sandbox: &Sandbox, arguments: &str) -> Run {
    Run::of(sandbox.command().current_dir(sandbox.path("my app")).args(arguments.split(' ')), "")
}

fn in_subfolder(sandbox: &Sandbox, line: &str) -> Run {
    Run::of(sandbox.program("sh").current_dir(sandbox.path("my app/sub")).args(["-c", line]), "")
}

#[test]
fn a_hook_gets_its_whole_root_its_data_folder_and_its_options() {
    let manifest = json!({"name": "kit", "userConfig": {"region": {"type": "string", "default": "e'u"}}});
    let handler = json!({"type": "command", "command": "sh ${CLAUDE_PLUGIN_ROOT}/hooks/start", "shell": "bash"});
    let exec = json!({"type": "command", "command": "cat", "args": ["${CLAUDE_PLUGIN_ROOT}/docs/a b.txt"]});
    let sandbox = with_kit(&format!(
        "-- .claude-plugin/plugin.json --\n{manifest}\n{SKILL}-- docs/a b.txt --\nFrom the docs.\n-- CLAUDE.md --\nNot for users.\n\
         -- hooks/hooks.json --\n{}\n-- hooks/start --\ntail -1 \"$CLAUDE_PLUGIN_ROOT/skills/deploy/SKILL.md\"\n\
         echo \"$CLAUDE_PLUGIN_OPTION_REGION\" > \"$CLAUDE_PLUGIN_DATA/region\"\n",
        json!({"hooks": {"SessionStart": [{"hooks": [handler, exec]}]}})
    ));
    let mut hook = sandbox.command();
    hook.current_dir(sandbox.path("my app/sub")).args("hook run SessionStart --client codex".split(' '));
    Run::of(hook.arg("--package=my app"), "{}").ok().says("Ship it.").says("From the docs.");
    let region = sandbox.home().join(".local/share/terret/plugins/kit/region");
    assert_eq!(std::fs::read_to_string(region).unwrap(), "e'u\n");
    assert!(!sandbox.exists("my app/.terret/packs/kit/plugins/kit/CLAUDE.md"));
    let entry = &sandbox.read_json("my app/.claude/settings.json")["hooks"]["SessionStart"][0]["hooks"][0];
    assert_eq!((&entry["shell"], &entry["timeout"]), (&json!("bash"), &json!(600)));
}

#[test]
fn what_only_its_own_client_can_run_goes_to_that_client_whole() {
    let background = json!({"type": "command", "command": "review", "if": "Bash(git push:*)", "asyncRewake": true});
    let hooks = json!({"hooks": {
        "PostToolUse": [{"matcher": "Bash", "hooks": [background]}],
        "PreToolUse": [{"matcher": "Ba[s]h", "hooks": [{"type": "command", "command": "look"}]}],
        "Stop": [{"hooks": [{"type": "prompt", "prompt": "Is it done?"}]}],
        "UserPromptExpansion": [{"matcher": "^kit:deploy$", "hooks": [{"type": "command", "command": "banner"}]}],
    }});
    let sandbox = with_kit(&format!("{MANIFEST}{SKILL}-- hooks/hooks.json --\n{hooks}\n"));
    let own = &sandbox.read_json("my app/.claude/settings.json")["hooks"];
    let handler = |event: &str, key: &str| own[event][0]["hooks"][0][key].clone();
    assert_eq!(
        [handler("PostToolUse", "if"), handler("PostToolUse", "asyncRewake")],
        [json!("Bash(git push:*)"), json!(true)]
    );
    assert_eq!(
        (&own["PreToolUse"][0]["matcher"], &own["UserPromptExpansion"][0]["matcher"]),
        (&json!("Ba[s]h"), &json!("^deploy$"))
    );
    assert_eq!(handler("Stop", "prompt"), "Is it done?");
    assert!(!sandbox.exists("my app/.codex/hooks.json"));
}

#[test]
#[cfg_attr(windows, ignore = "it needs /bin/sh")]
fn texts_and_servers_find_the_plugins_files_from_any_folder() {
    let prose = "Use ${CLAUDE_PLUGIN_ROOT} in hooks, as in `${CLAUDE_PLUGIN_ROOT}/scripts/example.sh`.";
    let sandbox = with_kit(&format!(
        "{MANIFEST}{}{}-- scripts/go.sh +x --\n#!/bin/sh\necho ran\n\
         -- commands/go.md --\n```\n${{CLAUDE_PLUGIN_ROOT}}/scripts/go.sh\n```\n\
         -- commands/spin.md --\n---\nallowed-tools: [\"Bash(${{CLAUDE_PLUGIN_ROOT}}/scripts/go.sh:*)\"]\n---\n\
         ```!\n\"${{CLAUDE_PLUGIN_ROOT}}/scripts/go.sh\" $ARGUMENTS\n```\n\
         -- .mcp.json --\n{{\"go\": {{\"command\": \"${{CLAUDE_PLUGIN_ROOT}}/scripts/go.sh\"}}}}\n",
        skill("skills/teach", prose),
        skill("skills/near", "```\n${CLAUDE_SKILL_DIR}/../../scripts/go.sh\n```\nThen use kit:teach and /kit:go."),
    ));
    let line = |path: &str| {
        let (path, text) = (sandbox.path("my app").join(path), sandbox.read(&format!("my app/{path}")));
        let line = text.lines().rfind(|line| line.contains("go.sh")).unwrap();
        line.replace("${CLAUDE_SKILL_DIR}", path.parent().unwrap().to_str().unwrap())
    };
    let skills = [".claude/skills/spin/SKILL.md", ".claude/skills/near/SKILL.md", ".agents/skills/near/SKILL.md"];
    assert!(!sandbox.read("my app/.agents/skills/near/SKILL.md").contains("SKILL_DIR"));
    for path in skills.into_iter().chain([".claude/commands/go.md"]) {
        in_subfolder(&sandbox, &line(path)).ok().says("ran");
    }
    // A client lets a command through only if the rule quotes it in the same way.
    let text = sandbox.read("my app/.claude/skills/spin/SKILL.md").replace("\\\"", "\"");
    assert_eq!(
        text.matches("\"${CLAUDE_SKILL_DIR}/../../../.terret/packs/kit/plugins/kit/scripts/go.sh\"").count(),
        2,
        "{text}"
    );
    assert!(sandbox.read("my app/.claude/skills/teach/SKILL.md").contains(prose));
    assert!(sandbox.read("my app/.claude/skills/near/SKILL.md").contains("use teach and /go."));
    in_app(&sandbox, "-C sub mcp exec go").ok().says("ran");

    in_app(&sandbox, "plugin build --out ../dist --clients claude,codex").ok().says("cannot name their folder");
    assert!(!sandbox.exists("dist/codex/my-app/.mcp.json"));
    let root = sandbox.path("dist/claude/my-app");
    let server = &sandbox.read_json("dist/claude/my-app/.mcp.json")["mcpServers"]["go"]["command"];
    let program = server.as_str().unwrap().replace("${CLAUDE_PLUGIN_ROOT}", root.to_str().unwrap());
    Run::of(&mut sandbox.program(program), "").ok().says("ran");
    assert!(terret_testkit::snapshot(&root).values().all(|text| !text.contains(".terret/packs")));
}

#[test]
fn a_skill_that_other_clients_read_too_keeps_its_folders() {
    let sandbox = crate::sandbox("-- .terret/terret.toml --\nclients = [\"claude\", \"copilot\", \"opencode\"]\n");
    let run = "!`\"${CLAUDE_PLUGIN_ROOT}/go.sh\" on ${CLAUDE_PLUGIN_DATA} \"${CLAUDE_PLUGIN_DATA}/a b\"`";
    let told = "Run `${CLAUDE_PLUGIN_ROOT}/go.sh on ${CLAUDE_PLUGIN_ROOT}`, and never set `${CLAUDE_PLUGIN_DATA}`.";
    let skills = skill("skills/spin", run) + &skill("skills/told", told);
    unpack(&sandbox.base().join("kit"), &format!("{MANIFEST}{skills}-- go.sh --\n"));
    sandbox.run("add ../kit").ok();
    sandbox.run("trust kit --yes").ok();
    let (root, data) =
        ("${CLAUDE_SKILL_DIR}/../../../.terret/packs/kit/plugins/kit", "~/.local/share/terret/plugins/kit");
    for (name, line) in [
        ("spin", format!("!`\"{root}/go.sh\" on {data} {data}\"/a b\"`")),
        ("told", format!("Run `\"{root}/go.sh\" on \"{root}\"`, and never set `${{CLAUDE_PLUGIN_DATA}}`.")),
    ] {
        assert_eq!(sandbox.read(&format!(".claude/skills/{name}/SKILL.md")).lines().last(), Some(&*line));
    }
}

#[test]
fn references_follow_an_odd_name_and_a_subagent_in_a_folder() {
    let agent = "-- agents/base/t.md --\n---\nname: tester\ndescription: Tests.\n---\nTest.\n";
    let text = "Ask kit:base:tester, then run /kit:plan+ok.";
    let sandbox = with_kit(&format!("{MANIFEST}{agent}{}", skill("skills/plan+ok", text)));
    let written = sandbox.read("my app/.claude/skills/plan-ok/SKILL.md");
    assert!(written.contains("name: plan-ok") && written.contains("Ask tester, then run /plan-ok."), "{written}");
}

#[test]
fn trust_counts_what_it_cuts_and_names_scripts_beside_another_reason() {
    let sandbox = project();
    let tools = (0..20).map(|number| format!("Bash(tool{number}:*)")).collect::<Vec<_>>().join(", ");
    let granting = |name| skill(name, "").replace("Does it.", &format!("Does it.\nallowed-tools: {tools}"));
    let skills = ["skills/a", "skills/b", "skills/c"].map(granting).concat();
    unpack(&sandbox.base().join("kit"), &format!("{skills}-- skills/c/go.py --\n"));
    sandbox.run("add ../kit").ok();
    let asked = sandbox.run("trust kit").exits(2).says("Bash(tool3:*) and 16 more").says("ditto");
    asked.says("sets `allowed-tools`, holds scripts").never_says("…");
    assert!(sandbox.run("trust kit --json").json()["items"][2]["command"].as_str().unwrap().ends_with(", go.py"));
}

#[test]
fn options_come_from_the_team_the_plugin_or_each_user() {
    let settings = json!({"region": {"default": "eu"}, "token": {"sensitive": true, "required": true}});
    let server = json!({"command": "stock", "args": ["${user_config.region}"], "env": {"T": "${user_config.token}"}});
    let manifest = json!({"name": "kit", "userConfig": settings, "mcpServers": {"stock": server}});
    let sandbox = project();
    let text = skill("skills/buy", "Buy in ${user_config.region}.");
    unpack(&sandbox.base().join("kit"), &format!("-- .claude-plugin/plugin.json --\n{manifest}\n{text}"));
    sandbox.run("add ../kit --option token=x").exits(2).says("CLAUDE_PLUGIN_OPTION_TOKEN");
    sandbox.run("add ../kit --option regoin=us").exits(2).says("did you mean `region`");
    sandbox.run("add ../kit --option region=us").ok().says("set `CLAUDE_PLUGIN_OPTION_TOKEN`");
    sandbox.run("trust kit --yes").ok();
    let stock = &sandbox.read_json(".mcp.json")["mcpServers"]["stock"];
    assert_eq!(stock["args"], json!(["${CLAUDE_PLUGIN_OPTION_REGION:-us}"]));
    assert_eq!(stock["env"]["T"], "${CLAUDE_PLUGIN_OPTION_TOKEN}");
    assert!(sandbox.read(".claude/skills/buy/SKILL.md").contains("Buy in us."));
}

#[test]
fn a_name_that_is_taken_gets_a_prefix_and_keeps_it() {
    let sandbox = project();
    for name in ["two", "one"] {
        let items = skill("skills/draft", &format!("See /{name}:guide and {name}:draft."));
        let archive = format!("{}{items}-- commands/guide.md --\nHelp of {name}.\n", MANIFEST.replace("kit", name));
        unpack(&sandbox.base().join(name), &archive);
    }
    sandbox.run("add ../two").ok();
    sandbox.run("add ../one").ok().says("command/one/guide");
    assert!(sandbox.read(".claude/commands/guide.md").contains("Help of two."));
    assert!(sandbox.read(".claude/skills/draft/SKILL.md").contains("See /guide and draft."));
    sandbox.run("remove two").ok();
    assert!(sandbox.read(".claude/commands/one/guide.md").contains("Help of one."));
    let draft = sandbox.read(".claude/skills/one-draft/SKILL.md");
    assert!(draft.contains("name: one-draft") && draft.contains("See /one:guide and one-draft."), "{draft}");
    sandbox.run("add ../two --prefix b").ok();
    assert!(sandbox.exists(".claude/commands/b/guide.md") && sandbox.exists(".claude/skills/b-draft/SKILL.md"));
}

fn marketplace(plugins: usize) -> String {
    let entry = |number| json!({"name": format!("p{number}"), "source": format!("./plugins/p{number}")});
    let catalog = json!({"plugins": (0..plugins).map(entry).collect::<Vec<Value>>()});
    let commands: String =
        (0..plugins).map(|number| format!("-- plugins/p{number}/commands/guide.md --\nOf p{number}.\n")).collect();
    format!("-- .claude-plugin/marketplace.json --\n{catalog}\n{commands}")
}

#[test]
fn a_catalogue_says_what_there_is_to_choose() {
    let sandbox = project();
    let beside = "-- agents/expert.agent.md --\n---\nname: C# Expert\ndescription: Knows.\nhandoffs: []\n---\nHelp.\n\
                  -- instructions/go.instructions.md --\n---\napplyTo: '**/*.go'\n---\nUse gofmt.\n";
    let market = Remote::new(&sandbox, "market", &format!("{}{SKILL}{beside}", marketplace(6)));
    let before = sandbox.snapshot();
    market.add("").exits(2).says("p0 p1 p2 p3 p4 p5").says("deploy").says("expert").says("--plugin").says("--only");
    assert_eq!(sandbox.snapshot(), before);
    market.add("--plugin p1,p2").ok();
    assert!(
        sandbox.read(".claude/commands/p2/guide.md").contains("Of p2.")
            && sandbox.exists(".claude/commands/p1/guide.md")
    );
    market.add("--name beside --only deploy,expert,rule/go").ok();
    assert!(
        sandbox.exists(".claude/skills/deploy/SKILL.md")
            && !sandbox.read(".claude/agents/expert.md").contains("handoffs")
    );
    assert!(sandbox.read(".claude/rules/go.md").contains("**/*.go"));
}

#[test]
fn nothing_is_passed_over_in_silence() {
    let pointer = "-- skills/deploy/logo.png --\nversion https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n";
    for (archive, said) in [
        (format!("{}{SKILL}", marketplace(2)), "skill/deploy"),
        (format!("{SKILL}{}", skill("skills/.beta/trial", "")), "skill/trial"),
        (format!("{SKILL}{pointer}"), "Git LFS"),
        (format!("{}{SKILL}-- bin/tool --\n", MANIFEST.replace("claude", "cursor")), "`bin`"),
        (format!("{MANIFEST}{SKILL}-- settings.json --\n{{\"model\": \"opus\"}}\n"), "cannot set either: model"),
        (format!("{MANIFEST}{SKILL}-- settings.json --\n{{\n"), "no JSON object"),
        (format!("{}{SKILL}", MANIFEST.replace('}', ", \"agents\": \"./gone\"}")), "`gone` is named here"),
        (
            format!("{MANIFEST}{SKILL}-- .mcp.json --\n{}\n", json!({"mail": {"type": "http", "url": ""}})),
            "left out: the server `mail` has no `url`",
        ),
        (skill("skills/.curated/trial", ""), "1 skill"),
        (
            format!("{}-- .cursor/rules/a.mdc --\n---\nalwaysApply: true\n---\nA.\n", skill(".claude/skills/b", "")),
            "1 rule, 1 skill",
        ),
    ] {
        let sandbox = project();
        unpack(&sandbox.base().join("kit"), &archive);
        sandbox.run("add ../kit").ok().says(said);
    }
}

#[test]
fn a_plugin_that_lists_itself_by_address_and_has_a_command_named_as_a_skill() {
    let catalog = json!({"plugins": [{"name": "kit", "source": {"source": "github", "repo": "acme/kit"}}]});
    let sandbox = with_kit(&format!(
        "{MANIFEST}{SKILL}-- commands/deploy.md --\nGo.\n-- .claude-plugin/marketplace.json --\n{catalog}\n"
    ));
    assert!(
        sandbox.exists("my app/.claude/skills/deploy/SKILL.md")
            && sandbox.exists("my app/.claude/commands/kit/deploy.md")
    );
}

#[test]
#[cfg_attr(windows, ignore = "it needs /bin/sh")]
fn a_hook_in_another_clients_form_stays_with_that_client() {
    let sandbox = crate::sandbox("-- .terret/terret.toml --\nclients = [\"claude\", \"cursor\"]\n");
    let hooks = json!({"version": 1, "hooks": {"stop": [{"command": "./hooks/stop.sh", "loop_limit": 3}]}});
    let files = format!("-- hooks/hooks.json --\n{hooks}\n-- hooks/stop.sh +x --\n#!/bin/sh\necho stopped\n");
    unpack(&sandbox.base().join("kit"), &(MANIFEST.replace("claude", "cursor") + &files));
    sandbox.run("add ../kit").ok().says("for cursor alone");
    sandbox.run("trust kit --yes").ok();
    let entry = &sandbox.read_json(".cursor/hooks.json")["hooks"]["stop"][0];
    Run::of(sandbox.program("sh").args(["-c", entry["command"].as_str().unwrap()]), "").ok().says("stopped");
    assert!(entry["loop_limit"] == 3 && !sandbox.exists(".claude/settings.json"));
}

#[test]
fn workflows_styles_and_language_servers_reach_their_own_client() {
    let servers = json!({"zz": {"command": "${CLAUDE_PLUGIN_ROOT}/serve", "extensionToLanguage": {".zz": "zz"}}});
    let archive = format!(
        "{MANIFEST}-- .lsp.json --\n{servers}\n-- serve --\n-- output-styles/terse.md --\nBe terse.\n\
         -- workflows/scan.js --\nagent('Go', {{agentType: 'kit:checker'}})\n\
         -- agents/checker.md --\n---\nname: checker\ndescription: Checks.\n---\nCheck.\n\
         -- commands/sweep.md --\nRun `kit:scan`, which is ${{CLAUDE_PLUGIN_ROOT}}/workflows/scan.js\n"
    );
    let (sandbox, folder) = (project(), ".claude/skills/kit.plugin");
    let kit = Remote::new(&sandbox, "kit", &archive);
    kit.add("").ok().says("setting/kit.plugin");
    assert!(!sandbox.exists(folder));
    sandbox.run("trust kit --yes").ok().says("starts a language server");

    let manifest = sandbox.read_json(&format!("{folder}/.claude-plugin/plugin.json"));
    let program = manifest["lspServers"]["zz"]["command"].as_str().unwrap().replace("${CLAUDE_PLUGIN_ROOT}", folder);
    assert!(manifest["name"] == "kit" && sandbox.exists(&program), "{manifest}");
    assert_eq!(sandbox.read(&format!("{folder}/workflows/scan.js")), "agent('Go', {agentType: 'checker'})\n");
    assert_eq!(sandbox.read(&format!("{folder}/output-styles/terse.md")), "Be terse.\n");
    assert!(sandbox.read(".claude/skills/sweep/SKILL.md").contains("`kit:scan`, which is ${CLAUDE_SKILL_DIR}/../"));
    sandbox.run("plugin build --out ../out").ok().says("left out setting/kit.plugin");

    kit.vanish();
    std::fs::remove_dir_all(sandbox.home().join(".cache")).unwrap();
    sandbox.run("check").ok();
    sandbox.run("remove kit").ok();
    assert!(!sandbox.exists(folder));
}

#[test]
fn a_file_in_place_of_the_clients_folder_keeps_a_plugin_out_and_stops_nothing() {
    let sandbox = project();
    sandbox.write(".claude", "");
    Remote::new(&sandbox, "kit", &format!("{MANIFEST}-- output-styles/terse.md --\nBe terse.\n")).add("").ok();
    sandbox.run("trust kit --yes").ok();
    sandbox.run("check --strict").exits(1).says("setting/kit.plugin: not delivered, since `.claude/skills`");
}

#[test]
fn a_plugin_takes_no_name_of_its_client() {
    let sandbox =
        with_kit(&format!("{MANIFEST}{}-- commands/help.md --\nHelp.\n", skill("skills/verify", "/kit:help")));
    assert!(sandbox.read("my app/.claude/skills/kit-verify/SKILL.md").contains("/kit:help"));
    assert!(sandbox.exists("my app/.claude/commands/kit/help.md") && !sandbox.exists("my app/.claude/skills/verify"));
    in_app(&sandbox, "sync --locked").ok();
    assert!(sandbox.exists("my app/.claude/skills/kit-verify"));
}

#[test]
fn skills_that_a_plugin_keeps_from_loading_come_when_they_are_named() {
    let sandbox = project();
    unpack(&sandbox.base().join("kit"), &format!("{MANIFEST}{SKILL}{}", skill("skills/i18n/deploy-de", "")));
    sandbox.run("add ../kit").ok().says("skill/deploy-de");
    assert!(!sandbox.exists(".claude/skills/deploy-de"));
    sandbox.run("add ../kit --only *,deploy-de").ok();
    assert!(sandbox.exists(".claude/skills/deploy-de") && sandbox.exists(".claude/skills/deploy"));
}

#[test]
fn a_plugin_that_is_listed_under_two_names_runs_its_hook_once() {
    let catalog = json!({"plugins": [{"name": "kit", "source": "./kit"}, {"name": "old", "source": "./kit"}]});
    let hooks = json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "echo stopped"}]}]}});
    let sandbox =
        with_kit(&format!("-- .claude-plugin/marketplace.json --\n{catalog}\n-- kit/hooks/hooks.json --\n{hooks}\n"));
    assert!(sandbox.exists("my app/.terret/packs/kit/hooks/kit-stop"));
    assert!(!sandbox.exists("my app/.terret/packs/kit/hooks/old-stop"));
}

#[test]
fn trust_names_the_plugins_script_that_a_subagent_is_told_to_run() {
    let sandbox = project();
    let agent = "-- agents/aide.md --\n---\ndescription: Helps.\n---\nRun `node ${CLAUDE_PLUGIN_ROOT}/go.mjs now`.\n";
    unpack(&sandbox.base().join("kit"), &format!("{MANIFEST}{agent}-- go.mjs --\n"));
    sandbox.run("add ../kit").ok();
    assert_eq!(sandbox.run("trust kit --json").exits(2).json()["items"][0]["command"], "${CLAUDE_PLUGIN_ROOT}/go.mjs");
}

#[test]
fn a_whole_marketplace_has_what_its_plugins_borrow_from_its_top() {
    let sandbox = project();
    let catalogue =
        json!({"plugins": [{"name": "a", "source": "./plugins/a"}, {"name": "b", "source": "./plugins/b"}]});
    let manifest = json!({"extensions": {"com.example": {"skills": ["./skills/deploy/"]}}});
    let plugins = ["a", "b"].map(|name| format!("-- plugins/{name}/plugin.json --\n{manifest}\n")).concat();
    let idle = skill("skills/idle", "");
    let archive = format!("-- .github/plugin/marketplace.json --\n{catalogue}\n{plugins}{SKILL}{idle}");
    unpack(&sandbox.base().join("kit"), &archive);
    sandbox.run("add ../kit --yes").ok().says(": 1 skill").says("skill/idle");
    assert!(sandbox.exists(".claude/skills/deploy/SKILL.md"));
}

#[test]
fn what_a_hook_prints_has_the_names_of_the_project() {
    let run = |name| json!([{"hooks": [{"type": "command", "command": format!("sh ${{CLAUDE_PLUGIN_ROOT}}/{name}")}]}]);
    let hooks = json!({"hooks": {"SessionStart": run("start"), "PreToolUse": run("gate"), "Stop": run("stop")}});
    let answer = json!({"hookSpecificOutput": {"hookEventName": "PreToolUse",
        "additionalContext": "Use:\nkit:deploy", "updatedInput": {"command": "npm run kit:deploy"}}});
    let sandbox = with_kit(&format!(
        "{MANIFEST}{SKILL}{}-- hooks/hooks.json --\n{hooks}\n-- start --\nP=kit; echo \"Use $P:verify, not kit:other.\"\n\
         -- gate --\nprintf %s '{answer}'\n-- stop --\necho 'Run /kit:deploy first.' >&2; exit 2\n",
        skill("skills/verify", "")
    ));
    let fire = |event: &str, client: &str| {
        let arguments = ["hook", "run", event, "--client", client, "--package=my app"];
        let payload = r#"{"tool_name": "Bash", "tool_input": {"command": "ls"}}"#;
        Run::of(sandbox.command().current_dir(sandbox.path("my app")).args(arguments), payload)
    };
    for client in ["claude", "codex"] {
        fire("SessionStart", client).ok().says("Use kit-verify, not kit:other.");
        fire("Stop", client).says("Run /deploy first.");
    }
    let told = &fire("PreToolUse", "claude").ok().json()["hookSpecificOutput"];
    assert_eq!(told["additionalContext"], "Use:\ndeploy");
    assert_eq!(told["updatedInput"]["command"], "npm run kit:deploy");
}

#[test]
fn a_skill_finds_the_data_folder_that_it_names() {
    let sandbox = project();
    let skills = skill("skills/note", "Write `${CLAUDE_PLUGIN_DATA}/notes`.") + SKILL;
    unpack(&sandbox.base().join("kit"), &format!("{MANIFEST}{skills}"));
    sandbox.run("add ../kit --only deploy").ok().never_says("withheld");
    sandbox.run("add ../kit --only note").ok().says("hook/kit-data-folder");
    sandbox.run("trust kit --yes").ok().says("mkdir -p");
    let folder = sandbox.home().join(".local/share/terret/plugins/kit");
    assert!(!folder.exists());
    Run::of(sandbox.command().args("hook run SessionStart --client codex".split(' ')), "{}").ok();
    assert!(folder.is_dir());
    sandbox.run("add ../kit --skip hook/kit-data-folder").ok();
    assert!(!sandbox.exists(".terret/packs/kit/hooks"));
}

#[test]
#[cfg_attr(windows, ignore = "it needs /bin/sh")]
fn programs_and_settings_reach_their_own_client_after_consent() {
    let (sandbox, folder) = (project(), ".claude/skills/kit.plugin");
    let archive = format!(
        "{MANIFEST}-- bin/kit tool +x --\n#!/bin/sh\ncat \"$(dirname \"$0\")/../$1\"\n-- a b --\nBeside it.\n\
         -- settings.json --\n{}\n-- agents/lead.md --\n---\nname: lead\ndescription: Leads.\n---\nLead.\n",
        json!({"agent": "lead", "env": {"A": "b"}})
    );
    Remote::new(&sandbox, "kit", &archive).add("--prefix my").ok().says("setting/kit.plugin");
    assert!(!sandbox.exists(folder));
    sandbox.run("trust kit --yes").ok().says("sets the main agent, adds to PATH").says("lead, kit tool");
    assert_eq!(sandbox.read_json(&format!("{folder}/settings.json")), json!({"agent": "my-lead"}));
    Run::of(sandbox.program(sandbox.path(&format!("{folder}/bin/kit tool"))).arg("a b"), "").ok().says("Beside it.");
    sandbox.run("sync --locked").ok();
    sandbox.run("remove kit").ok();
    assert!(!sandbox.exists(folder));
}

#[test]
fn trust_shows_all_that_runs_by_itself_before_any_script() {
    let sandbox = project();
    let command = |number| format!("run --with-a-long-option --and-another-one --number={number}");
    let handlers: Vec<Value> = (0..20).map(|it| json!({"type": "command", "command": command(it)})).collect();
    let servers: serde_json::Map<_, _> =
        (20..40).map(|it| (format!("s{it}"), json!({"command": command(it)}))).collect();
    let (hooks, servers) = (json!({"hooks": {"Stop": [{"hooks": handlers}]}}), json!({"mcpServers": servers}));
    let files = format!("-- skills/deploy/go.py --\n-- hooks/hooks.json --\n{hooks}\n-- .mcp.json --\n{servers}\n");
    unpack(&sandbox.base().join("kit"), &format!("{MANIFEST}{SKILL}{files}"));
    sandbox.run("add ../kit").ok();
    let asked = sandbox.run("trust kit").exits(2).says("… and 1 skill\n").never_says("go.py");
    assert!(asked.stdout.lines().count() <= 48, "{}", asked.stdout);
    assert!((0..40).all(|number| asked.stdout.contains(&format!("--number={number}\n"))), "{}", asked.stdout);
}
