//! Meanings, lines and errors.

use serde_json::json;
use terret_edit::{line_of, parse};
use terret_model::Code;
use terret_model::Format::{Json, Jsonc, Toml, Yaml};

use crate::file;

#[test]
fn a_file_without_values_is_an_empty_map() {
    for (format, text) in [(Json, "\u{feff}\r\n"), (Jsonc, "// c"), (Toml, "# c"), (Yaml, ""), (Yaml, "# c\n---\n")] {
        assert_eq!(parse(&file(), format, text), Ok(json!({})));
    }
}

#[test]
fn scalars_keep_their_meaning() {
    assert_eq!(parse(&file(), Toml, "a = 1979-05-27\nb = inf"), Ok(json!({"a": "1979-05-27", "b": "inf"})));
    assert_eq!(parse(&file(), Toml, "a = \"\"\"\r\nx\r\ny\"\"\"\r\n"), Ok(json!({"a": "x\ny"})));
    assert_eq!(
        parse(&file(), Yaml, "\u{feff}a: no\r\nb: true\r\non: 010\r\n1: x\r\n"),
        Ok(json!({"a": "no", "b": true, "on": "010", "1": "x"}))
    );
    assert_eq!(parse(&file(), Json, r#"["\ud83d\ude00\\", -1.5e2]"#), Ok(json!(["😀\\", -150.0])));
}

#[test]
fn errors_name_the_line_and_the_way_out() {
    let deep = |open: &str, close: &str, depth| format!("{}{}", open.repeat(depth), close.repeat(depth));
    let bomb = (1..12).fold("a0: &a0 [x]\n".to_owned(), |text, n| {
        text + &format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9))
    });
    for (format, text, code, line) in [
        (Json, "{\n// c\n}".to_owned(), Code::Syntax, 2),
        (Json, "{\n\"a\": 1,\n}".to_owned(), Code::Syntax, 2),
        (Jsonc, "{\n\"a\": 1\n\"b\": 2}".to_owned(), Code::Syntax, 3),
        (Jsonc, "{\n'a': 1}".to_owned(), Code::Syntax, 2),
        (Jsonc, "[1,,]".to_owned(), Code::Syntax, 1),
        (Jsonc, "{\n\"a\": \"C:\\dir\"}".to_owned(), Code::Syntax, 2),
        (Jsonc, "{\n\"a\": 1\n".to_owned(), Code::Syntax, 2),
        (Jsonc, "{}\n{}".to_owned(), Code::Syntax, 2),
        (Jsonc, "{\"a\": 1,\n\"\\u0061\": 2}".to_owned(), Code::DuplicateKey, 2),
        (Toml, "a = 1\na = 2".to_owned(), Code::DuplicateKey, 2),
        (Toml, "\na = b".to_owned(), Code::Syntax, 2),
        (Yaml, "a: 1\na: 2".to_owned(), Code::DuplicateKey, 2),
        (Yaml, "a: 1\nb: c: d".to_owned(), Code::Syntax, 2),
        (Yaml, "a: 1\n---\nb: 2".to_owned(), Code::Syntax, 3),
        (Yaml, bomb, Code::TooLarge, 5),
        (Json, deep("[", "]", 65), Code::TooDeep, 1),
        (Json, deep("[", "]", 100_000), Code::TooDeep, 1),
        (Toml, format!("a = {}", deep("[", "]", 64)), Code::TooDeep, 1),
        (Toml, format!("a = {}", deep("[", "]", 100_000)), Code::TooDeep, 1),
        (Toml, format!("[{}a]", "a.".repeat(100_000)), Code::TooDeep, 1),
        (Yaml, deep("[", "]", 65), Code::TooDeep, 1),
        (Yaml, deep("[", "]", 100_000), Code::TooDeep, 1),
    ] {
        let error = parse(&file(), format, &text).unwrap_err().0.remove(0);
        assert_eq!((error.code, error.line, error.hint.is_some()), (code, Some(line), true), "{text:.60}: {error}");
    }
    assert!(parse(&file(), Json, &deep("[", "]", 64)).is_ok());
}

#[test]
fn keys_have_lines() {
    let toml = "# c\n[a.b]\nc.d = 1\ne = [\n{ f = 1 }]\n[[l]]\nx = 1\n[[l]]\nx = 2\n";
    for (format, text, key, line) in [
        (Jsonc, "\u{feff}{\n\"a\": {\r\n// b\n\"b\": [1,\n2]}}", &["a", "b", "1"][..], Some(5)),
        (Json, "{\"a\": 1}", &["a", "b"], None),
        (Toml, toml, &["a"], Some(2)),
        (Toml, toml, &["a", "b", "c", "d"], Some(3)),
        (Toml, toml, &["a", "b", "e", "0", "f"], Some(5)),
        (Toml, toml, &["l", "1", "x"], Some(9)),
        (Toml, toml, &["a", "z"], None),
        (Yaml, "é: ü\nl:\n- a: 1\n  b: 2\n", &["l", "0", "b"], Some(4)),
    ] {
        assert_eq!(line_of(format, text, key), line, "{key:?}");
    }
}
