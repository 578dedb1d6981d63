//! What `doctor` finds in instructions that are no longer true, and in grants.

use terret_testkit::Sandbox;

use crate::sandbox;

const PROJECT: &str = "
-- AGENTS.md --
See `src/old.ts`, not src/old.tsx, and [the guide](./docs/guide.md).
Helpers are in `lib/`.
Run ops/clean.sh first.
Write notes to `never/there.md` and secrets to `.env`; each folder has an index.ts.
-- pkg/AGENTS.md --
Start at `main.go`.
-- pkg/main.go --
package main
-- src/old.ts --
export const old = 1
-- docs/guide.md --
The guide.
-- lib/a.ts --
export const a = 1
-- ops/clean.sh --
rm -r out
-- .env --
A=1
-- index.ts --
export {}
-- src/index.ts --
export * from './old'
";

fn commit(project: &Sandbox, changes: &[&str]) {
    for change in changes {
        project.git(change).ok();
    }
    project.git("add -A").ok();
    project.git("commit -q -m change").ok();
}

fn outdated() -> Sandbox {
    let project = sandbox(PROJECT);
    commit(&project, &["init -q"]);
    project.write(".gitignore", ".env\n");
    let removal = "rm -q ops/clean.sh .env index.ts";
    commit(&project, &["mv src/old.ts src/mid.ts", "mv lib shared", "mv docs/guide.md guide.md", removal]);
    commit(&project, &["mv src/mid.ts src/new.ts", "mv pkg/main.go pkg/cmd.go"]);
    project
}

/// Each finding whose code starts so, as `file:line message`.
fn found(project: &Sandbox, arguments: &str, code: &str) -> Vec<String> {
    let report = project.run(&format!("doctor --json {arguments}")).json();
    let findings = report["findings"].as_array().unwrap().iter();
    let shown = |it: &serde_json::Value| {
        let message = it["message"].as_str().unwrap().split(" in ").next().unwrap();
        format!("{}:{} {message}", it["file"].as_str().unwrap(), it["line"])
    };
    findings.filter(|it| it["code"].as_str().unwrap().starts_with(code)).map(shown).collect()
}

const STALE: [&str; 5] = [
    "AGENTS.md:1 `docs/guide.md` is now `guide.md`",
    "AGENTS.md:1 `src/old.ts` is now `src/new.ts`",
    "AGENTS.md:2 `lib` is now `shared`",
    "AGENTS.md:3 `ops/clean.sh` was deleted",
    "pkg/AGENTS.md:1 `main.go` is now `cmd.go`",
];

#[test]
fn a_path_is_stale_only_if_it_existed_while_the_line_did() {
    let project = outdated();
    project.write("AGENTS.md", project.read("AGENTS.md") + "We deleted ops/clean.sh; do not bring it back.\n");
    assert_eq!(found(&project, "", "stale"), STALE);
}

#[test]
fn a_submodule_a_route_and_a_place_for_new_files_are_not_stale() {
    let project = sandbox(
        "-- AGENTS.md --\nGames are in `games/snake.js`. The API is at `/docs`.\nSpecs live in `specs/`.\n\
         Name one `specs/<slug>.md`.\nThe parser is in `parser/` and `/src/lex.c`.\n\
         -- .claude/commands/plan.md --\nRun `tools/plan.sh`, and save the plan in `plans/`.\n\
         -- games/snake.js --\n1\n-- docs/a.md --\n2\n-- specs/a.md --\n3\n-- plans/a.md --\n4\n\
         -- parser/a.c --\n5\n-- src/lex.c --\n6\n-- tools/plan.sh --\n7\n",
    );
    commit(&project, &["init -q"]);
    project.git("rm -qr games docs specs plans parser src tools").ok();
    project.git(&format!("update-index --add --cacheinfo 160000,{},games", "1".repeat(40))).ok();
    project.git("commit -q -m change").ok();
    let expected = [
        ".claude/commands/plan.md:1 `tools/plan.sh` was deleted",
        "AGENTS.md:4 `parser` was deleted",
        "AGENTS.md:4 `src/lex.c` was deleted",
    ];
    let mut found = found(&project, "--clients claude,codex", "stale");
    found.sort();
    assert_eq!(found, expected);
}

#[test]
fn templates_examples_and_what_a_script_makes_are_not_stale() {
    let project = sandbox(
        "-- AGENTS.md --\nRead out/api.json.\nName files so, e.g. `a-b.md`.\nNote that ops/old.sh is obsolete.\n\
         See src/a.c for an example.\n\
         -- templates/app/AGENTS.md --\nSee src/a.c.\n\
         -- .claude/skills/scaffold/SKILL.md --\n---\nname: scaffold\ndescription: Go\n---\nWrite a-b.md:\n\
         ```\nsrc/a.c: unused\n```\n```sh\nops/old.sh\n```\n\
         -- make.sh --\necho > out/api.json\n-- out/api.json --\n1\n-- a-b.md --\n2\n-- ops/old.sh --\n3\n-- src/a.c --\n4\n",
    );
    commit(&project, &["init -q"]);
    commit(&project, &["rm -qr out a-b.md ops src"]);
    let mut found = found(&project, "--clients claude,codex", "stale");
    found.sort();
    assert_eq!(
        found,
        [".claude/skills/scaffold/SKILL.md:10 `ops/old.sh` was deleted", "AGENTS.md:4 `src/a.c` was deleted"]
    );
}

#[test]
fn a_path_from_a_named_package_an_output_and_an_installed_skill_are_not_stale() {
    let project = sandbox(
        "-- AGENTS.md --\n## In `libs/core/`\nSee src/a.c.\n## Elsewhere\nSee src/b.c, and write report.txt.\n\
         -- .claude/skills/c/SKILL.md --\n---\nname: c\ndescription: Go\n---\nStart at src/b.c.\n\
         -- skills-lock.json --\n{\"skills\": {\"c\": {}}}\n\
         -- src/a.c --\n1\n-- src/b.c --\n2\n-- report.txt --\n3\n-- libs/core/src/x --\n4\n-- app/src/x --\n5\n",
    );
    commit(&project, &["init -q"]);
    commit(&project, &["mv src/a.c libs/core/src", "mv src/b.c app/src", "rm -q report.txt"]);
    assert_eq!(found(&project, "--clients claude,codex", "stale"), ["AGENTS.md:4 `src/b.c` is now `app/src/b.c`"]);
}

#[test]
fn a_path_that_is_to_be_written_or_may_be_absent_is_not_stale() {
    let project = sandbox(
        "-- AGENTS.md --\nAppend each decision to `notes/log.md`.\nRead notes/log.md first.\n\
         This supersedes docs/old.md.\nRead `docs/local.md` if present.\nPut new plans in `plans/`.\n\
         When you are done, write:\n\n1. `out/a.md`\n2. `out/b.md`\n\n## Layout\n- `src/log.c`: writes the log.\n\
         -- notes/log.md --\n1\n-- docs/old.md --\n2\n-- docs/local.md --\n3\n-- plans/a.md --\n4\n\
         -- out/a.md --\n5\n-- out/b.md --\n6\n-- src/log.c --\n7\n",
    );
    commit(&project, &["init -q"]);
    commit(&project, &["rm -qr notes docs plans out src"]);
    assert_eq!(found(&project, "", "stale"), ["AGENTS.md:12 `src/log.c` was deleted"]);
}

#[test]
fn sample_code_and_an_archive_are_not_stale() {
    let project = sandbox(
        "-- AGENTS.md --\n```js\nopen('data/a.json')\n```\n```\ndata/a.json  the tasks\n```\n\
         -- archive/AGENTS.md --\nSee data/a.json.\n-- data/a.json --\n1\n",
    );
    commit(&project, &["init -q"]);
    commit(&project, &["mv data state"]);
    assert_eq!(found(&project, "", "stale"), ["AGENTS.md:5 `data/a.json` is now `state/a.json`"]);
}

#[test]
fn a_line_with_both_names_and_a_target_to_be_added_are_not_stale() {
    let project = sandbox(
        "-- AGENTS.md --\nThe framework takes proxy.ts or edge.ts.\nAdd the command `make scan`.\n\
         Name targets by their tool, e.g. `make ruff`.\nRun `make check` and add a test.\n\
         -- proxy.ts --\n1\n-- Makefile --\nall:\n",
    );
    commit(&project, &["init -q"]);
    commit(&project, &["mv proxy.ts edge.ts"]);
    assert_eq!(found(&project, "", "stale"), ["AGENTS.md:4 no Makefile defines `check`"]);
}

#[test]
fn a_mention_of_either_of_two_paths_is_not_rewritten() {
    let project = sandbox("-- pkg/AGENTS.md --\nRun ops/go.sh\n-- ops/go.sh --\n1\n-- pkg/ops/go.sh --\n2\n");
    commit(&project, &["init -q"]);
    commit(&project, &["mv ops tools", "mv pkg/ops pkg/bin"]);
    project.run("doctor --fix").exits(1).says("`bin/go.sh`");
    assert_eq!(project.read("pkg/AGENTS.md"), "Run ops/go.sh\n");
}

#[test]
fn a_rename_that_git_only_guesses_is_a_hint_and_no_fix() {
    let text = "See ui/cart.js\nSee a/index.js\nSee old/\nSee lib/\nSee py/mod.py\n[Home](app/page.js)\n";
    let project = sandbox(
        "-- a/index.js --\ntwin\n-- b/index.js --\ntwin\n-- old/kept.c --\n1\n-- old/lost.c --\n2\n\
         -- lib/last.c --\n3\n-- src/main.c --\n4\n-- py/mod.py --\n-- app/page.js --\n5\n",
    );
    let shared = "import the framework\nimport the theme\nimport the router\n";
    project.write("AGENTS.md", text);
    project.write("ui/cart.js", format!("{shared}show the cart\n"));
    commit(&project, &["init -q"]);
    project.write("ui/login.js", format!("{shared}ask for a name\n"));
    let removal = "rm -qf ui/cart.js a/index.js new/lost.c lib/last.c";
    project.write("src/last.c", project.read("lib/last.c"));
    commit(&project, &["mv b c", "mv old new", "mv app (app)", "mv py/mod.py py/other.py", removal]);
    let report = project.run("doctor --fix --json").json();
    assert_eq!(project.read("AGENTS.md"), text);
    assert_eq!(found(&project, "", "stale").len(), 6);
    assert!(report.to_string().contains("and may now be `ui/login.js`"), "{report}");
}

#[test]
fn a_target_that_any_example_names_is_stale_only_if_it_existed() {
    let project = sandbox(
        "-- AGENTS.md --\n`npm run build`\n`npm run lint`\n`make test`\n`make dev`\n`npm run typecheck`\n\
         -- web/package.json --\n{\"scripts\": {\"lint\": \"x\", \"build:css\": \"x\"}}\n-- Makefile --\ntest: all\nall:\n",
    );
    commit(&project, &["init -q"]);
    project.write("web/package.json", r#"{"scripts": {"check": "x"}}"#);
    project.write("Makefile", "all:\n");
    commit(&project, &[]);
    let expected = ["AGENTS.md:2 no package.json defines `lint`", "AGENTS.md:3 no Makefile defines `test`"];
    assert_eq!(found(&project, "", "stale"), expected);
}

#[test]
fn the_fix_follows_renames_and_can_be_undone() {
    let project = outdated();
    project.write("AGENTS.md", project.read("AGENTS.md").replace('\n', "\r\n"));
    let before = project.snapshot();
    project.run("doctor --fix").exits(1);
    let start = "See `src/new.ts`, not src/old.tsx, and [the guide](./guide.md).\r\nHelpers are in `shared/`.\r\n";
    assert!(project.read("AGENTS.md").starts_with(start));
    assert_eq!(project.read("pkg/AGENTS.md"), "Start at `cmd.go`.\n");
    project.run("undo").ok();
    assert_eq!(project.snapshot(), before);
}

#[test]
fn a_stale_line_is_told_of_once_at_its_home_wherever_that_moves() {
    let project = sandbox(
        "-- .claude/rules/db.md --\n---\npaths: ['*.sql']\n---\nSee db/schema.sql.\n-- db/schema.sql --\nx\n-- a.sql --\n",
    );
    commit(&project, &["init -q"]);
    commit(&project, &["rm -q db/schema.sql"]);
    project.run("init --clients claude,codex,cursor").ok();
    assert_eq!(found(&project, "", "stale"), [".claude/rules/db.md:4 `db/schema.sql` was deleted"]);
    project.run("import").ok();
    let moved = found(&project, "", "stale");
    assert!(moved.len() == 1 && moved[0].starts_with(".terret/rules/db.md:"), "{moved:?}");
}

#[test]
fn what_more_clients_load_comes_first() {
    let project = sandbox(
        "-- .cursor/rules/a.mdc --\n---\nalwaysApply: true\n---\nSee a/b.c\n-- AGENTS.md --\nRead a/b.c\n-- a/b.c --\nx\n",
    );
    commit(&project, &["init -q"]);
    commit(&project, &["rm -q a/b.c"]);
    let found = found(&project, "--clients codex,cursor", "stale");
    assert_eq!(found, ["AGENTS.md:1 `a/b.c` was deleted", ".cursor/rules/a.mdc:4 `a/b.c` was deleted"]);
}

#[test]
fn a_finding_can_be_accepted_with_or_without_a_source() {
    let project = outdated();
    assert_eq!(found(&project, "--except stale-path:AGENTS.md", "stale"), STALE[4..]);
    project.add("-- .terret/terret.toml --\nclients = ['opencode']\n[accept]\n'stale-path:*:main.go' = 'It returns'\n");
    assert_eq!(found(&project, "", "stale"), STALE[..4]);
}

#[test]
fn targets_are_looked_up_in_every_package() {
    let project = sandbox(
        "-- AGENTS.md --\nRun `npm run test`, `npm run lint:fix`, `pnpm run dev` or `npm run build:<app>`, and make sure.\n\
         ```sh\n$ make deploy ENV=prod  # make it so\nmake test-unit && make gone\njust fmt; just b; just ship\n```\n\
         ```\nmake sure that it works\n```\n\
         -- package.json --\n{\"scripts\": {\"test\": \"x\", \"lint\": \"x\"}}\n-- web/package.json --\n{\"scripts\": {\"dev\": \"x\"}}\n\
         -- Makefile --\n-include .env\nall deploy: x\n\techo gone: x\ntest-%:\n-- justfile --\n@fmt *flags:\nalias b := fmt\n",
    );
    let expected = [
        "AGENTS.md:1 no package.json defines `lint:fix`",
        "AGENTS.md:4 no Makefile defines `gone`",
        "AGENTS.md:5 no justfile defines `ship`",
    ];
    assert_eq!(found(&project, "", "stale"), expected);
    project.write("Makefile", "include more.mk\nall:\n");
    assert_eq!(found(&project, "", "stale"), [expected[0], expected[2]]);
}

const GRANTS: &str = r#"
-- .claude/settings.json --
{"permissions": {"deny": ["Bash(node -e:*)"], "allow": [
  "Bash(npx tsc:*)", "Bash(node:*)", "Bash(python -m pytest:*)",
  "Bash(uv:*)"]}}
-- .mcp.json --
{"mcpServers": {
  "pinned": {"command": "npx", "args": ["-y", "a@1.2.3"]},
  "newest": {"command": "npx", "args": ["-y", "@b/mcp@latest"]}}}
"#;

#[test]
fn a_wide_allow_and_an_unpinned_server_are_told_of_once() {
    let project = sandbox(GRANTS);
    for step in ["doctor", "init --clients claude,codex,opencode"] {
        project.run(step);
        assert_eq!(found(&project, "", "wide"), [".claude/settings.json:3 `Bash(uv:*)` also allows `uv run COMMAND`"]);
        assert_eq!(found(&project, "", "unpinned"), [".mcp.json:3 the server `newest` runs @b/mcp@latest"]);
    }
}

#[test]
fn sarif_names_files_from_the_top_of_the_repository() {
    let project = sandbox(
        "-- my app/.terret/terret.toml --\nclients = ['codex']\n-- my app/AGENTS.md --\n\n`make b`\n-- my app/Makefile --\na:\n",
    );
    project.git("init -q").ok();
    let mut command = project.command();
    command.current_dir(project.path("my app")).args(["doctor", "--format", "sarif"]);
    let log = terret_testkit::Run::of(&mut command, "").exits(1).json();
    let (run, place) = (&log["runs"][0], &log["runs"][0]["results"][0]["locations"][0]["physicalLocation"]);
    assert_eq!(run["tool"]["driver"]["rules"][0]["id"], "stale-target");
    assert_eq!(run["results"][0]["level"], "warning");
    assert_eq!(place["artifactLocation"]["uri"], "my%20app/AGENTS.md");
    assert_eq!(place["region"]["startLine"], 2);
}
