//! The marked block.

use terret_edit::block::{markers, normalise, read, remove, write};
use terret_model::BlockStyle::{Hash, Markdown};
use terret_model::Code;

use crate::file;
use crate::laws::Random;

const BEGIN: &str = "<!-- terret:begin -->";
const END: &str = "<!-- terret:end -->";
const ONLY: &str = "<!-- terret:only claude -->";

#[test]
fn any_text_survives_any_block() {
    let mut random = Random(4);
    let own = ["text", "", " ", "```", "```sh", "~~~", "````", ONLY, END, "# terret:end", "see <!-- terret:begin -->"];
    for style in [Markdown, Hash] {
        let (begin, end) = markers(style);
        let escaped = [format!("\\{end}"), format!("#{end}"), format!("  {begin} ")];
        let inside = [&own[..], &[begin, end], &escaped.each_ref().map(String::as_str)].concat();
        for _ in 0..2000 {
            let eol = *random.pick(&["\n", "\r\n"]);
            let lines: Vec<_> = (0..random.below(5)).map(|_| *random.pick(&own)).collect();
            let text = random.pick(&["", "\u{feff}"]).to_string() + &lines.join(eol);
            let mut current = text.clone();
            for _ in 0..2 {
                let inner = (0..random.below(5)).map(|_| *random.pick(&inside)).collect::<Vec<_>>().join("\n");
                current = write(&file(), style, &current, &inner).unwrap();
                assert!(current.starts_with(&text));
                assert_eq!(read(&file(), style, &current), Ok(Some(normalise(&inner))), "{current}");
            }
            assert_eq!(remove(&file(), style, &current), Ok(text), "{current}");
        }
    }
}

#[test]
fn a_block_is_appended_once_and_then_replaced_where_it_is() {
    assert_eq!(write(&file(), Hash, "a\r\n", "b").unwrap(), "a\r\n\r\n# terret:begin\r\nb\r\n# terret:end\r\n");
    let text = |inner: &str| format!("top\n\n{BEGIN}\n{inner}\n{END}\n\n{ONLY}\nmine\n{END}\n");
    assert_eq!(write(&file(), Markdown, &text("old"), "new\n"), Ok(text("new")));
    assert_eq!(remove(&file(), Markdown, &text("old")), Ok(format!("top\n\n{ONLY}\nmine\n{END}\n")));
}

#[test]
fn markers_in_code_are_examples() {
    for text in [format!("```md\n{BEGIN}\nx\n{END}\n```\n"), format!("~~~\n{BEGIN}\n~~~\n"), format!("    {BEGIN}\n")] {
        assert_eq!(read(&file(), Markdown, &text), Ok(None));
        let written = write(&file(), Markdown, &text, "```\nreal\n```\n").unwrap();
        assert_eq!(read(&file(), Markdown, &written).unwrap().unwrap(), "```\nreal\n```\n");
        assert_eq!(remove(&file(), Markdown, &written), Ok(text));
    }
}

#[test]
fn broken_markers_are_an_error_with_their_line() {
    for (text, line) in [
        (format!("a\n{BEGIN}\nb\n"), 2),
        (format!("{BEGIN}\nours\n{ONLY}\nthe user's\n{END}\n"), 1),
        (format!("{BEGIN}\n{BEGIN}\n{END}\n"), 1),
        (format!("{BEGIN}\n{END}\n{BEGIN}\n{END}\n"), 3),
    ] {
        let error = write(&file(), Markdown, &text, "x").unwrap_err().0.remove(0);
        assert_eq!((error.code, error.line), (Code::BrokenBlock, Some(line)));
    }
}
