//! How many tokens a text takes, estimated without a vocabulary.
//!
//! The text is cut where byte-pair tokenizers cut it, and each piece is priced by its shape. The prices, in hundredths
//! of a token, were fitted by least squares to `o200k_base` on real agent configuration.

/// The tokenizer that the estimate follows.
pub const REFERENCE: &str = "o200k_base";

const WHOLE: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Lower,
    Upper,
    Digit,
    Space,
    Mark,
    Wide,
}

fn class(letter: char) -> Class {
    match letter {
        'a'..='z' => Class::Lower,
        'A'..='Z' => Class::Upper,
        '0'..='9' => Class::Digit,
        ' ' | '\t' | '\r' | '\n' => Class::Space,
        _ if letter.is_ascii() => Class::Mark,
        _ => Class::Wide,
    }
}

pub fn estimate(text: &str) -> usize {
    let (mut rest, mut before, mut total) = (text, ' ', 0);
    while let Some(first) = rest.chars().next() {
        let run = |text: &str, of: Class| text.find(|letter| class(letter) != of).unwrap_or(text.len());
        let length = match class(first) {
            Class::Wide => first.len_utf8(),
            Class::Upper => run(rest, Class::Upper) + run(&rest[run(rest, Class::Upper)..], Class::Lower),
            other => run(rest, other),
        };
        let (piece, after) = rest.split_at(length);
        total += price(piece, first, before, after);
        (rest, before) = (after, piece.chars().next_back().unwrap_or(first));
    }
    total.div_ceil(WHOLE)
}

fn price(piece: &str, first: char, before: char, after: &str) -> usize {
    let beyond = |length: usize| piece.len().saturating_sub(length);
    match class(first) {
        Class::Upper if piece.len() > 1 && piece.ends_with(char::is_uppercase) => 107 + 15 * beyond(3),
        // No word is this long: it is a key or a hash, of which a token covers few letters.
        Class::Lower | Class::Upper if piece.len() > 24 => 30 * piece.len(),
        Class::Lower | Class::Upper if before == ' ' => WHOLE + 6 * beyond(7),
        Class::Lower | Class::Upper => 93,
        Class::Digit => WHOLE * (piece.len().div_ceil(3) + usize::from(before == ' ')),
        // A line break joins the punctuation before it, and the last space joins the next word.
        Class::Space => {
            let own_break = piece.contains('\n') && !matches!(class(before), Class::Mark | Class::Space);
            let indent = piece.rsplit('\n').next().unwrap_or_default().len() > 1;
            WHOLE * (usize::from(own_break) + usize::from(indent))
        }
        Class::Mark if piece.len() == 1 && before != ' ' && after.starts_with(char::is_alphabetic) => 41,
        Class::Mark => {
            let changes = piece.as_bytes().windows(2).filter(|pair| pair[0] != pair[1]).count();
            110 + 89 * changes.saturating_sub(1)
        }
        Class::Wide if piece.len() == 2 => 27,
        Class::Wide if first.is_alphabetic() => 68,
        Class::Wide => 61,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_estimate_is_near_the_reference_in_several_scripts() {
        // Counted with o200k_base.
        for (text, real) in [
            ("Всегда запускайте тесты перед отправкой изменений в основную ветку репозитория.", 19),
            ("変更をコミットする前に、必ずテストを実行してください。", 17),
            ("提交更改之前，请务必运行所有测试并检查代码格式。", 15),
            ("Führe vor jedem Commit sämtliche Prüfungen aus und ändere keine generierten Dateien.", 18),
        ] {
            assert!(estimate(text).abs_diff(real) * 100 <= real * 15, "{text}: {} for {real}", estimate(text));
        }
    }

    #[test]
    fn nothing_costs_nothing_and_a_word_costs_one() {
        assert_eq!([estimate(""), estimate("test"), estimate("run the tests")], [0, 1, 3]);
    }
}
