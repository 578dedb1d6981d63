//! Each kind of name in the built-in files, misspelt in turn, is refused with its place and the right spelling.

use terret_model::{Code, RelPath, text};

use crate::{BUILT_IN, Registry};

/// Puts a slip into the word at `offset` of a built-in file, and reads the result as the user's correction, below a
/// harmless one of the project's.
#[track_caller]
fn assert_refused(id: &str, file: &str, offset: usize, word: &str) {
    let mut wrong = file.to_owned();
    wrong.insert(offset + word.trim_end_matches('}').len(), 'q');
    let mut registry = Registry::default();
    registry.add_trusted(id, RelPath::of("mine.toml"), wrong);
    registry.add(id, RelPath::of("ours.toml"), "name = 'Ours'".into());
    let line = text::line_at(file, offset);
    let Err(failure) = registry.client(id) else { panic!("{id}.toml:{line}: a slip in `{word}` was accepted") };
    let error = &failure.0[0];
    assert_eq!(
        (error.code, error.file.as_deref(), error.line, error.hint.as_deref().map(str::to_owned)),
        (Code::InvalidClient, Some("mine.toml"), Some(line), Some(format!("did you mean `{word}`?"))),
        "{id}: {error}"
    );
}

#[test]
fn every_placeholder_is_checked() {
    let mut checked = 0;
    for (id, file) in BUILT_IN {
        for (offset, _) in file.match_indices('{') {
            let length = file[offset + 1..].find(|letter: char| !letter.is_ascii_lowercase()).unwrap_or(0);
            let (word, line) = (&file[offset..offset + length + 2], file[..offset].rsplit('\n').next().unwrap());
            // `{{args}}` is a client's own spelling.
            if length > 0 && word.ends_with('}') && !line.starts_with('#') && word != "{args}" {
                assert_refused(id, file, offset, word);
                checked += 1;
            }
        }
    }
    assert!(checked > 200, "{checked}");
}

#[test]
fn every_kind_of_name_is_checked() {
    for (before, word) in [
        ("[hooks.events]\n", "SessionStart"),
        ("obeys = [\"", "deny"),
        ("answers.", "deny"),
        ("decisions = { allow = \"allow\", ", "ask"),
        ("requires = [\"", "name"),
        ("fields = { name = \"name\", ", "description"),
        ("fields = { ", "oauth"),
        ("fields = { ", "session_id"),
        ("[tools]\n", "Read"),
        ("[agents.tool_aliases]\n", "Read"),
        ("arguments = { ", "file_path"),
        ("tiers = { ", "fast"),
        ("efforts = [\"", "low"),
        ("with_patterns = [\"", "bash"),
        ("of = [\"", "claude"),
        ("surfaces = [\"", "vscode"),
        ("ignored = { ", "cloud"),
        ("awaits = \"", "trust"),
        ("file = \"", "settings"),
        ("evidence = \"", "vscode"),
        ("role = \"", "borrowed"),
        ("\n", "same_name"),
        ("\nskills.", "slots"),
    ] {
        let find =
            |(id, file): &(&'static str, &'static str)| Some((*id, *file, file.find(&format!("{before}{word}"))?));
        let (id, file, offset) = BUILT_IN.iter().find_map(find).unwrap_or_else(|| panic!("no file has {before}{word}"));
        assert_refused(id, file, offset + before.len(), word);
    }
}

#[test]
fn variables_and_json_are_no_placeholders() {
    let mut registry = Registry::default();
    let handler = r#"[hooks]
        handler = { command = "cd ${HOME}/${folder} && {command}", input = '{"a": {}}' }"#;
    registry.add("claude", RelPath::of("c.toml"), handler.into());
    registry.client("claude").unwrap();
}
