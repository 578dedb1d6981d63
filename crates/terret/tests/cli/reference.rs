//! What describes terret must agree with it: the command reference, the schemas, completions and man pages.

use std::collections::BTreeSet;

use terret_model::Code;

use crate::sandbox;

#[track_caller]
fn assert_current(name: &str, page: &str) {
    let file = format!("{}/../../docs/{name}", env!("CARGO_MANIFEST_DIR"));
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        std::fs::write(&file, page).unwrap();
    }
    assert!(std::fs::read_to_string(file).unwrap() == page, "{name} is stale: run this test with UPDATE_GENERATED=1");
}

#[test]
fn the_command_reference_is_current() {
    assert_current("commands.md", &sandbox("").run("manual").ok().stdout);
}

#[test]
fn the_page_of_codes_is_current() {
    let mut page = String::from(
        "# Diagnostic codes\n\n<!-- Generated from crates/model/src/code.rs. -->\n\n\
         Every error, warning and note has a code, which `--json` gives as `code`. Match on the code in a program:\n\
         it stays the same between releases, and the message may not.\n",
    );
    for (topic, codes) in Code::TOPICS {
        page += &format!("\n## {topic}\n\n| Code | Meaning |\n|---|---|\n");
        for (code, meaning) in *codes {
            page += &format!("| `{code}` | {meaning} |\n");
        }
    }
    assert_current("codes.md", &page);
}

/// terret answers a key that is like no other with the keys that it takes there.
#[test]
fn the_schemas_name_the_keys_that_terret_takes() {
    const CONFIG: &str = "clients = ['claude']\n";
    let within = |keys: &str| keys.split_whitespace().map(|key| format!("/properties/{key}")).collect::<String>();
    let entries = |table: &str| within(table) + "/additionalProperties";
    for (schema, pointer, file, text, elsewhere) in [
        ("terret", within(""), "terret.toml", "", "repo_roots accounts"),
        ("terret", within("output"), "terret.toml", "[output]", ""),
        ("terret", within("budget"), "terret.toml", "[budget]", ""),
        ("terret", entries("packs"), "terret.toml", "[packs.a]", ""),
        ("terret", entries("kb"), "terret.toml", "[kb.a]", ""),
        ("settings", within(""), "settings.toml", "", ""),
        ("settings", within("permissions"), "settings.toml", "[permissions]", ""),
        ("settings", within("protect"), "settings.toml", "[protect]", ""),
        ("settings", within("guards"), "settings.toml", "[guards]", ""),
        ("hook", within(""), "hooks/a/hook.toml", "event = 'Stop'\ncommand = 'true'", ""),
        ("environment", within(""), "environment.toml", "", ""),
        ("environment", within("dev") + "/items", "environment.toml", "[[dev]]\nname = 'a'\ncommand = 'b'", ""),
    ] {
        let project = sandbox(&format!("-- .terret/terret.toml --\n{CONFIG}"));
        project.write(
            &format!(".terret/{file}"),
            format!("{}{text}\nzzqq = 1\n", if schema == "terret" { CONFIG } else { "" }),
        );
        let report = project.run("check --json").json();
        let said = report["diagnostics"].as_array().unwrap().iter().flat_map(|it| [&it["message"], &it["hint"]]);
        let list =
            said.filter_map(|text| text.as_str()?.split_once("one of")).next().unwrap_or_else(|| panic!("{report}"));
        let taken: BTreeSet<&str> =
            list.1.split([' ', ',', ':', '`']).chain(elsewhere.split(' ')).filter(|it| !it.is_empty()).collect();
        let schema = project.run(&format!("schema {schema}")).ok().json();
        let named = schema.pointer(&format!("{pointer}/properties")).unwrap().as_object().unwrap();
        assert_eq!(named.keys().map(String::as_str).collect::<BTreeSet<_>>(), taken, "{file} {pointer}");
    }
}

#[test]
fn completions_and_man_pages_know_every_command() {
    let project = sandbox("");
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        project.run(&format!("completions {shell}")).ok().says("doctor").says("everywhere");
    }
    project.run("manual --man pages").ok();
    assert!(project.read("pages/terret.1").contains("terret\\-doctor"));
    assert!(project.read("pages/terret-kb-serve.1").starts_with(['.', '\'']));
    assert!(!project.exists("pages/terret-stand-in.1"));
}
