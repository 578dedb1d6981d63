//! The splicers and writers of JSON, TOML, YAML and marked blocks.

use serde_json::{Value, json};
use terret_edit::{Document, block, get, parse, render};
use terret_model::{BlockStyle, Format, Place};

use crate::input::{file, parts};

/// Each is a file, a dotted key and a JSON value.
pub const JSON: &[&str] =
    &["{\n  \"m\": { \"u\": 1 },\n  \"l\": [1, 2]\n}\n¦m.k¦{\"a\":[1]}", "\u{feff}{\"l\":[]}\r\n¦l¦\"x\"", "¦a.b¦1"];
pub const JSONC: &[&str] =
    &["// top\n{ /* a */ \"m\": { // b\n },\n  \"l\": [1, /* c */ 2,],\n}\n¦l¦{\"a\":1}", "{\"m\":{},} // end¦m.k¦[]"];
pub const TOML: &[&str] = &[
    "# top\nl = [\n  1, # one\n]\n\n[m] # c\nu = 1979-05-27\nt = '''\n[m]'''\n[m.n.deep]\n¦m.n.k¦{\"a\":{\"b\":1}}",
    "m = { u = 1, n.u = 2 }\r\na.b = \"x\"\r\n[[l]]\r\nu = 1\r\n[[l.in]]¦l¦{\"u\":2}",
];
pub const YAML: &[&str] = &[
    "# top\nm:   # c\n    u: 'é'\n    l:\n    - 1\n    -   a: 1\n        b: [2]\n\nl: []\n¦m.l¦{\"a\":\"b\"}",
    "---\nl:\n  - |\n    text\n\nm: {u: 1, n: {}}\nz: &a x\nw: *a\nf: >-\n  folded\n...\n¦m.n.k¦[1]",
];
pub const STRINGS: &[&str] =
    &["key¦\"\"\" ''' --- --> ${HOME} \\ \n# terret:end\n\u{7f}\u{2028}", "no¦12:30", "<<¦ - a: b #c\r\n", "a.b¦~"];
/// Each is a file, then the text for its block.
pub const BLOCKS: &[&str] = &[
    "# Mine\n\n```\n<!-- terret:begin -->\n```\n¦a\n<!-- terret:end -->\n\\<!-- terret:begin -->\n",
    "x\r\n<!-- terret:begin -->\r\n<!-- terret:only a -->\r\n<!-- terret:end -->\r\n<!-- terret:end -->\r\ny¦~~~",
    "/build\n# terret:begin\n/a\n# terret:end\n¦# terret:end\n",
];

/// An edit does what was asked or nothing, and an addition that is taken out again leaves the original bytes.
pub fn edits_reverse(format: Format, input: &str) -> bool {
    let [text, key, value] = parts(input);
    let key: Vec<String> = key.split('.').take(8).map(str::to_owned).collect();
    let value: Value = serde_json::from_str(value).unwrap_or_else(|_| value.into());
    terret_edit::line_of(format, text, &key.iter().map(String::as_str).collect::<Vec<_>>());
    let Ok(original) = Document::open(&file(), format, text) else { return false };
    let reopened = |edited: &Document| Document::open(&file(), format, edited.text()).expect("an edit stays readable");
    let old = get(original.value(), &key);

    let mut removed = original.clone();
    match removed.remove(&key) {
        Ok(()) => assert_eq!(get(reopened(&removed).value(), &key), None),
        Err(_) => assert_eq!(removed.text(), text),
    }
    for (place, element) in [(Place::Last, false), (Place::First, false), (Place::Last, true), (Place::First, true)] {
        let mut edited = original.clone();
        if if element { edited.add_element(&key, &value, place) } else { edited.set(&key, &value, place) }.is_err() {
            assert_eq!(edited.text(), text);
            continue;
        }
        let mut back = reopened(&edited);
        let is_addition = match old {
            Some(Value::Array(list)) if element => !list.contains(&value),
            old => old.is_none(),
        };
        if is_addition {
            if element { back.remove_element(&key, &value) } else { back.remove(&key) }.expect("an addition goes");
            original.missing(&key).iter().rev().for_each(|made| back.remove_if_empty(made).expect("a parent goes"));
            assert_eq!(back.text(), text, "by way of {:?}", edited.text());
        }
    }
    true
}

/// Any text, as a key or a value, is read back as itself from every format.
pub fn text_stays_text(input: &str) -> bool {
    let [key, text] = parts(input);
    let value = json!({ key: text, "list": [text, { key: [text] }], "table": { key: { "in": text } } });
    for format in [Format::Json, Format::Toml, Format::Yaml] {
        let written = render(format, &value);
        assert_eq!(parse(&file(), format, &written).ok().as_ref(), Some(&value), "{written}");
    }
    true
}

/// A block gives back its text, and once it is removed the file is as it was.
pub fn blocks_reverse(input: &str) -> bool {
    let [text, inner] = parts(input);
    for style in [BlockStyle::Markdown, BlockStyle::Hash] {
        let Ok(old) = block::read(&file(), style, text) else { continue };
        let Ok(written) = block::write(&file(), style, text, inner) else { continue };
        assert_eq!(block::read(&file(), style, &written).ok(), Some(Some(block::normalise(inner))), "{written:?}");
        if old.is_none() {
            assert_eq!(block::remove(&file(), style, &written).ok().as_deref(), Some(text));
        }
    }
    true
}
