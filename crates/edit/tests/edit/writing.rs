//! New text: conventional, and no string can leave its place.

use serde_json::json;
use terret_edit::{parse, render, yaml_inline};
use terret_model::Format::{Json, Toml, Yaml};

use crate::file;
use crate::laws::Random;

#[test]
fn any_string_reads_back_as_itself() {
    let scraps = [
        "a", "e1", "no", "null", "1", " ", "\n", "\r", "\t", "\"", "\"\"\"", "'", "'''", "\\", ":", "#", ",", "[", "}",
        "-", "*", "$", "/", "é", "😀", "\0", "\u{7f}", "\u{85}", "\u{a0}", "\u{2028}", "\u{feff}",
    ];
    let mut random = Random(3);
    for _ in 0..400 {
        let text: String = (0..random.below(6)).map(|_| *random.pick(&scraps)).collect();
        let value = json!({&text: text, "list": [text, [text]], "tables": [{&text: {"a": text}}]});
        for format in [Json, Toml, Yaml] {
            assert_eq!(parse(&file(), format, &render(format, &value)).as_ref(), Ok(&value), "{text:?}");
        }
        assert_eq!(parse(&file(), Yaml, &yaml_inline(&value)), Ok(value), "{text:?}");
    }
}

#[test]
fn yaml_is_plain_only_where_every_reader_agrees() {
    for plain in ["Review the code, twice", "src/**/*.ts", "Bash(git push:*)", "https://example.org/a#b", "日本語"] {
        assert_eq!(yaml_inline(&json!(plain)), plain);
    }
    for quoted in ["", "No", "y", "~", "12:30", "1_000", "0o7", "2026-01-01", ".inf", "*.ts", "a: b", "a #b", "<<", "="]
    {
        assert_eq!(yaml_inline(&json!(quoted)), format!("\"{quoted}\""));
    }
    assert_eq!(yaml_inline(&json!({"a": ["b", "c,d", 1e30, null]})), "{a: [b, \"c,d\", 1.0e+30, null]}");
}

#[test]
fn toml_has_tables_and_long_strings() {
    let value = json!({"t": {"u": {"k": [1]}}, "none": null, "text": "say \"hi\"\nbye\n", "path": "a\\b\n"});
    assert_eq!(
        render(Toml, &value),
        "text = \"\"\"\nsay \"hi\"\nbye\n\"\"\"\npath = '''\na\\b\n'''\n\n[t.u]\nk = [1]\n"
    );
}
