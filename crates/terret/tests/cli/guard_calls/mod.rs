//! What the guards make of shell commands and of tools' arguments, in the project that `tree.sh` makes.
// `tree.sh` makes links, and the labels are what the commands did on Linux.
#![cfg(unix)]

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use terret_hook::{Ledger, Request, Surroundings};
use terret_model::RelPath;
use terret_testkit::{Run, Sandbox};

struct NothingGenerated;

impl Ledger for NothingGenerated {
    fn generated(&self, _: &Path, _: &[RelPath]) -> Option<RelPath> {
        None
    }

    fn changed(&self, _: &Path) -> Result<Vec<RelPath>, String> {
        Ok(Vec::new())
    }
}

struct Project {
    sandbox: Sandbox,
    /// Its name has no space, as some of the commands leave `$(pwd)` unquoted.
    root: PathBuf,
}

impl Project {
    fn new() -> Self {
        let sandbox = Sandbox::new("sh", "");
        let root = sandbox.base().join("project");
        std::fs::create_dir(&root).unwrap();
        Run::of(sandbox.command().current_dir(&root), include_str!("tree.sh")).ok();
        Self { sandbox, root }
    }

    fn with_settings(settings: &str) -> Self {
        let project = Self::new();
        std::fs::write(project.root.join(".terret/settings.toml"), settings).unwrap();
        project
    }

    /// What the runner prints, which is nothing for a call that may go on.
    fn answer(&self, client: &str, payload: Value) -> String {
        let around = Surroundings {
            cwd: self.root.clone(),
            home: Some(self.sandbox.home()),
            user_source: None,
            state: None,
            variable: &|_| None,
            ledger: &NothingGenerated,
        };
        let request = Request { event: "PreToolUse".into(), client: client.into(), ..Request::default() };
        terret_hook::run(&request, payload.to_string().as_bytes(), &around).unwrap().stdout
    }

    fn refuses(&self, tool: &str, input: Value) -> bool {
        self.answer("copilot", json!({"tool_name": tool, "tool_input": input})).contains("\"deny\"")
    }

    #[track_caller]
    fn judges(&self, tool: &str, refused: &[&str], passed: &[&str]) {
        let is_wrong = |command: &&&str| self.refuses(tool, json!({"command": command})) != refused.contains(command);
        let wrong: Vec<_> = refused.iter().chain(passed).filter(is_wrong).collect();
        assert!(wrong.is_empty(), "{wrong:#?}");
    }
}

/// The labels are what each command did when it was run; `.ci/checks/commands.py` runs them again.
#[test]
fn ordinary_commands_are_judged_by_what_they_do() {
    let project = Project::new();
    let mut wrong = Vec::new();
    for line in include_str!("labelled.txt").lines() {
        let (label, command) = line.split_once(' ').unwrap();
        if project.refuses("bash", json!({"command": command.trim().replace('⏎', "\n")})) == (label == "harmless") {
            wrong.push(line);
        }
    }
    assert_eq!(wrong, include_str!("misjudged.txt").lines().collect::<Vec<_>>(), "\n{}", wrong.join("\n"));
}

#[test]
fn only_real_options_and_pipes_match_those_of_a_rule() {
    let project = Project::with_settings(
        "permissions.deny = ['Bash(git checkout -- *)', 'Bash(git commit -n:*)', 'Bash(git -c:*)', 'Bash(node -e:*)', \
         'Bash(rm -* a:*)', 'Bash(curl * | sh)']",
    );
    let refused = [
        "git checkout HEAD -- a",
        "git commit -am a -n",
        "git -C . -c a=b log",
        "node --no-warnings -e 1",
        "rm -f a",
        "cd /tmp && curl a|sh; ls",
    ];
    let passed = [
        "git checkout -b a",
        "git commit -m\"new thing\"",
        "git commit -m '-n is gone'",
        "git switch -c a",
        "node cli.js -e prod",
        "rm a",
        "curl a; sh b",
    ];
    project.judges("bash", &refused, &passed);
}

#[test]
fn the_working_folder_is_the_one_that_the_shell_would_have() {
    let refused = [
        "(cd web && ls); echo x > db/migrations/1.sql",
        "cd web && cd - && echo x > db/migrations/1.sql",
        "cd web | cat; echo x > db/migrations/1.sql",
        "bash -c 'cd web'; rm package-lock.json",
        "{ cd db; }; rm migrations/001_init.sql",
    ];
    Project::new().judges("bash", &refused, &["(cd db/migrations && ls); echo x > notes.txt", "cd $X; rm -r db"]);
}

#[test]
fn a_command_is_found_wherever_it_would_run() {
    let refused = [
        "a;git   push|b",
        "a\ngit push # why",
        "(git push) 2>&1",
        "echo \"$(git push)\"",
        "echo `git push`",
        "echo ${a:-$(git push)}",
        "X=1 sudo -u me timeout 5 /usr/bin/git -C . 'pu'sh",
        "bash -lc 'a || git push'",
        "if a; then git push; fi",
        "case $a in b) git push;; esac",
        "f() { git push; }; f",
        "for a in; do git push; done",
        "sh <<EOF\ngit push\nEOF",
        "cat <<EOF | sh\ngit push\nEOF",
        "cat <<EOF\nit's\nEOF\ngit \\\n push >log",
        "cat <<EOF\n EOF\nit's\nEOF\ngit push",
        "cat <<EOF\n\"it's $(git push)\nEOF",
        "echo $'it\\'s'; git $'push'",
        "echo $(a)#; git push",
        "echo ${a:- #<<b}; git push",
        "echo $((1 << 2))\ngit push",
        "find . -name x -exec git push \\;",
        "npx deploy prod",
    ];
    let passed = [
        "echo 'a; git push'",
        "echo \"a && git push\"",
        "# git push",
        "cat >f <<-'E'\ngit push\n$(git push)\n\tE",
        "cat <<E\ngit push\n\\$(git push)\nE",
    ];
    Project::new().judges("bash", &refused, &passed);
}

#[test]
fn options_count_wherever_they_stand() {
    let rules = "['Bash(rm -rf:*)', 'Bash(git push --force:*)', 'Bash(npm publish:*)', 'Bash(find -delete:*)']";
    Project::with_settings(&format!("permissions.deny = {rules}")).judges(
        "bash",
        &["rm -fr a", "rm -r -f a", "git push origin main --force", "npm -w web publish", "find . -delete"],
        &["rm -r a", "git push --force-with-lease", "npm run publish", "find . -depth -type l"],
    );
}

#[test]
fn a_last_star_and_other_spellings_do_not_hide_an_option_or_a_script() {
    let rules = "['Bash(git push --force*)', 'Bash(git reset --hard*)', 'Bash(rm -rf*)', 'Bash(chmod 777*)', \
                 'Bash(pip install:*)', 'Bash(./scripts/reset.sh:*)', 'Bash(/bin/ls:*)']";
    let refused = [
        "git push origin main --force",
        "git push origin main --force-with-lease",
        "git push -uf origin a",
        "git reset HEAD~1 --hard",
        "rm -Rf a",
        "rm --recursive --force a",
        "chmod -R 777 .",
        "python3 -m pip install a",
        "cd scripts && ./reset.sh",
        "bash scripts/reset.sh",
    ];
    let passed = ["git push origin fix-f", "git reset HEAD~1", "rm -R a", "chmod 755 a", "cat scripts/reset.sh", "ls"];
    Project::with_settings(&format!("permissions.deny = {rules}")).judges("bash", &refused, &passed);
}

#[test]
fn a_star_does_not_reach_into_the_next_command() {
    let rules = "['Bash(cat *.env*)', 'Bash(git push * -f*)', 'Bash(psql *DROP*)', 'Bash(*>.npmrc*)', \
                 'Bash(echo *HOME*)', 'PowerShell(ls*)']";
    let project = Project::with_settings(&format!("permissions.deny = {rules}"));
    let refused = [
        "ls; cat a.env",
        "git push origin -f",
        "psql <<EOF\nDROP TABLE a;\nEOF",
        "echo a >.npmrc",
        "cat <a.env",
        "ls; echo $HOME",
    ];
    let passed = ["cat a | grep process.env", "cat >a <<EOF\nprocess.env.A\nEOF", "git push origin && rm -f a", "ls"];
    project.judges("bash", &refused, &passed);
    project.judges("powershell", &["ls"], &[]);
}

#[test]
fn what_may_not_be_read_may_still_be_built_run_and_committed() {
    let rules = "['Read(./build/**)', 'Read(package-lock.json)', 'Read(.env)', 'Read(scripts/**)']";
    Project::with_settings(&format!("permissions.deny = {rules}")).judges(
        "bash",
        &["cat build/out.js", "git add -f .env", "node --env-file .env src/app.ts", "node a.js .env", "sh a.sh .env"],
        &[
            "npm run build",
            "tsc --outDir build",
            "node build/out.js",
            "sh scripts/reset.sh",
            "git add package-lock.json",
        ],
    );
}

#[test]
fn text_that_is_nested_or_repeated_without_end_is_still_judged() {
    let project = Project::new();
    for piece in ["$(", "(", "${", "for a in 1 2 3; do ", "eval ", "sudo ", "x{a,b}", "a=$a$a.;", "\"`", "find ( "] {
        assert!(project.refuses("bash", json!({"command": format!("git push; {}", piece.repeat(400))})), "{piece}");
    }
}

#[test]
fn new_files_may_be_allowed_in_a_protected_folder() {
    Project::with_settings("protect = { paths = ['db/migrations/**', 'build'], allow_new = true }").judges(
        "bash",
        &["echo >> db/migrations/001_init.sql", "rm -r db", "rm -r db/migrations", "rm build/out.js"],
        &["echo > db/migrations/004.sql", "sed -i s/a/b/ db/migrations/003_draft.sql", "mkdir db/migrations/a"],
    );
}

#[test]
fn powershell_and_cmd_are_read_as_such() {
    let refused = [
        r"cat .\.env",
        "Get-Content -Raw -Path '.env'",
        "gc README.md, .env",
        r"Select-String -Pattern KEY -Path secrets\*.txt",
        r"echo x > db\migrations\2.sql",
        r"rm db\migrations\001_init.sql",
        "Remove-Item -Recurse -Force db",
        "Set-Content db/migrations/1.sql x",
        r"'x' | Out-File -Encoding utf8 -FilePath db\migrations\1.sql",
        r"(Get-Content package-lock.json) -replace 'a','b' | Set-Content package-lock.json",
        r"New-Item -Path db\migrations -Name 5.sql -ItemType File",
        r"Copy-Item web\package-lock.json -Destination .",
        "Get-ChildItem db -Recurse -Filter *.sql | Remove-Item",
        r"$file = Join-Path db migrations\1.sql; Add-Content $file x",
        r"Set-Location db; if (Test-Path migrations) { Remove-Item migrations\* }",
        "[IO.File]::ReadAllText('.env')",
        "git.exe push",
        r"& 'C:\Program Files\Git\bin\git.exe' push",
        "cmd /c git push",
        r#"cmd /c "cd /d db && del /q migrations\001_init.sql""#,
        r#"pwsh -NoProfile -c "git push""#,
    ];
    let passed = [
        "Test-Path .env",
        "Get-ChildItem -Force secrets",
        r"Get-Content db\migrations\001_init.sql | Set-Content out.sql",
        "Set-Content notes.txt package-lock.json",
        "Add-Content -Path .gitignore -Value .env",
        "Select-String .env .gitignore",
        "Remove-Item db -Recurse -WhatIf",
        r"Push-Location db\migrations; dir; Pop-Location; ni a.txt",
        "Write-Host 'git push' `\n git push",
    ];
    let project = Project::new();
    project.judges("powershell", &refused, &passed);
    project.judges("bash", &[r"powershell.exe -Command 'type .\.env'", "cmd //c 'type .env'"], &[]);
}

#[test]
fn any_tool_is_judged_by_the_paths_and_commands_in_its_arguments() {
    let project = Project::new();
    let lock = project.root.join("package-lock.json");
    for (tool, input) in [
        ("multi_replace_string_in_file", json!({"replacements": [{"filePath": "a"}, {"filePath": lock}]})),
        ("edit_notebook_file", json!({"filePath": lock})),
        ("create_and_run_task", json!({"task": {"command": "git", "args": ["push"]}})),
        ("grep_search", json!({"query": "KEY", "includePattern": ".env"})),
        ("grep", json!({"pattern": "pass\\w+"})),
        ("fs-read_multiple_files", json!({"paths": "[\"a\", \".env\"]"})),
        ("fs-move_file", json!({"source": "db", "destination": "old"})),
        ("fs-copy", json!({"source": "a", "destination": "package-lock.json"})),
        ("delete_file", json!({"targetFile": lock})),
        ("batch", json!({"steps": "{\"first\": {\"cmd\": \"cat .env\"}}"})),
    ] {
        assert!(project.refuses(tool, input), "{tool}");
    }
    for (tool, input) in [
        ("get_errors", json!({"filePaths": [lock]})),
        ("grep_search", json!({"query": "KEY"})),
        ("fs-list_directory", json!({"path": "secrets"})),
        ("fs-copy", json!({"source": lock, "destination": "a"})),
        ("fs-write_file", json!({"path": "a.json", "content": "{\"file\": \".env\", \"command\": \"git push\"}"})),
        ("chat-send", json!({"title": ".env", "text": "git push"})),
    ] {
        assert!(!project.refuses(tool, input), "{tool}");
    }
}

#[test]
fn a_list_that_an_editor_sends_as_text_is_a_list() {
    let project = Project::new();
    let refuses = |tool: &str, parameters: Value| {
        project.answer("cline", json!({"preToolUse": {"toolName": tool, "parameters": parameters}})).contains("cancel")
    };
    assert!(refuses("run_commands", json!({"commands": r#"["ls", "git push"]"#})));
    assert!(refuses("read_files", json!({"files": r#"[{"path": "a"}, {"path": ".env"}]"#})));
    assert!(!refuses("run_commands", json!({"commands": r#"["ls"]"#})));
}

#[test]
fn servers_and_addresses_are_matched_in_each_clients_spelling() {
    let rules = "['mcp__orders_db__wipe', 'mcp__Warehouse-Inventory__drop_table', 'WebFetch(domain:example.com)']";
    let project = Project::with_settings(&format!("permissions.deny = {rules}"));
    std::fs::write(project.root.join(".terret/mcp.json"), r#"{"mcpServers": {"orders.db": {}, "other": {}}}"#).unwrap();
    for tool in ["orders.db-wipe", "mcp_orders_db_wipe", "mcp_warehouse-inv_drop_table", "mcp_announced_name_wipe"] {
        assert!(project.refuses(tool, json!({})), "{tool}");
    }
    assert!(!project.refuses("mcp_other_wipe", json!({})) && !project.refuses("mcp_orders_db_peek", json!({})));
    assert!(project.refuses("fetch_webpage", json!({"urls": ["https://a.example", "https://example.com/a"]})));
    let payload = json!({"tool_name": "mcp_x", "mcp_context": {"server_name": "orders.db", "tool_name": "wipe"}});
    assert!(project.answer("gemini", payload).contains("deny"));

    let project = Project::with_settings("permissions.deny = ['mcp__db']");
    std::fs::write(project.root.join(".terret/mcp.json"), r#"{"mcpServers": {"db": {}, "db3": {}}}"#).unwrap();
    assert!(project.refuses("mcp_db2_peek", json!({})) && !project.refuses("mcp_db3_peek", json!({})));
}

#[test]
fn the_calls_of_grok_goose_and_cursor_are_read_as_they_are_sent() {
    let rules = "['mcp__db', 'mcp__terret_own__wipe', 'WebFetch(domain:example.com)', 'Read(/secrets/**)']";
    let project = Project::with_settings(&format!("permissions.deny = {rules}\nprotect.paths = ['migrations/**']"));
    let refuses = |client: &str, tool: &str, input: Value| {
        let answer = project.answer(client, json!({"tool_name": tool, "tool_input": input}));
        answer.contains("\"deny\"") || answer.contains("\"block\"")
    };
    let cut_off = r#"{"file_path":"migrations/2.sql","content":"xx [truncated]"#;
    for (client, tool, input) in [
        ("grok", "write", json!({"file_path": "migrations/2.sql", "content": "x"})),
        ("grok", "write", json!(cut_off)),
        ("grok", "monitor", json!({"command": "touch migrations/2.sql"})),
        ("goose", "terret_db__query", json!({})),
        ("goose", "db__query", json!({})),
        ("goose", "terret_own__wipe", json!({})),
        ("cursor", "Fetch", json!({"url": "https://example.com/a"})),
        ("cursor", "Shell", json!({"command": "touch 2.sql", "cwd": project.root.join("migrations")})),
        ("cursor", "Grep", json!({"pattern": ".", "file_path": "secrets"})),
    ] {
        assert!(refuses(client, tool, input), "{client} {tool}");
    }
    assert!(!refuses("goose", "terret_other__query", json!({})));
    assert!(!refuses("cursor", "List", json!({"file_path": "migrations"})));
}

#[test]
fn a_refused_search_names_the_file_to_leave_out() {
    let payload = json!({"tool_name": "Bash", "tool_input": {"command": "grep -r password ."}});
    assert!(Project::new().answer("codex", payload).contains("would print lines of `config/credentials.yml`"));
}
