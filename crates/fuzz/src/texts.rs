//! The small languages inside items: references, globs, paths, arguments and sections.

use terret_dialects::{Remarks, arguments, body, globs};
use terret_model::{Kind, Piece, RelPath, pieces, text};

use crate::parts;
use crate::project::TARGETS;

pub const REFERENCES: &[&str] = &["a ${input:x} ${B:-c}${ $D ${E_1}é${F:-${G}}"];
pub const GLOBS: &[&str] = &["{a,b{1,2}}/*.ts{x,}", "src/**/*.{c,h}", "[{]a,b}/{c}"];
/// Each is two paths.
pub const PATHS: &[&str] = &["a/b/c.md¦a/d/e", "./a//b/¦."];
/// Each is a pattern, then a text.
pub const WILDCARDS: &[&str] = &["lost:*:rule/*é¦lost:codex:rule/aé", "a*ab*b¦aabb"];
pub const BODIES: &[&str] = &[
    "Do $ARGUMENTS to $0 and $ARGUMENTS[1], at \\$1.50, after !`git status`.\n```sh\necho $1\n```\n${CLAUDE_SKILL_DIR}/a",
    "A\n<!-- terret:only claude codex -->\nB {{terret.client}}\n<!-- terret:end -->\nC `<!-- terret:end -->` {{args}} !{x}",
];

/// The pieces, put together, are the text.
pub fn references_are_whole(input: &str) -> bool {
    let spell = |piece: &Piece<'_>| match piece {
        Piece::Text(text) => (*text).to_owned(),
        Piece::Variable { name, default: None } => format!("${{{name}}}"),
        Piece::Variable { name, default: Some(default) } => format!("${{{name}:-{default}}}"),
    };
    let found = pieces(input);
    assert_eq!(found.iter().map(spell).collect::<String>(), input);
    found.len() > 1
}

/// An expansion has nothing left to expand, and keeps what stands around the braces.
pub fn braces_expand_once(input: &str) -> bool {
    let (all, start) = (globs::expand_braces(input), input.split('{').next().unwrap_or_default());
    assert!(!all.is_empty());
    for glob in &all {
        assert!(glob.starts_with(start) && globs::expand_braces(glob) == [glob.as_str()], "{glob:?}");
    }
    all != [input]
}

/// A path never climbs, and the way from a folder to it leads there.
pub fn paths_stay_inside(input: &str) -> bool {
    let [Ok(path), Ok(folder)] = parts(input).map(RelPath::new) else { return false };
    assert!(std::path::Path::new(path.as_str()).components().all(|it| matches!(it, std::path::Component::Normal(_))));
    assert_eq!(RelPath::new(path.as_str()).ok().as_ref(), Some(&path));
    assert_eq!(folder.follow(&path.relative_to(&folder)), Some(path));
    true
}

/// The matcher agrees with one that tries every way.
pub fn wildcards_match(input: &str) -> bool {
    let [pattern, text] = parts(input);
    let letters: Vec<char> = text.chars().collect();
    // Whether the pattern so far matches the text's first letters, for each number of them.
    let mut reached: Vec<bool> = (0..=letters.len()).map(|length| length == 0).collect();
    for sign in pattern.chars() {
        let step = |length: usize| match sign {
            '*' => reached[..=length].contains(&true),
            _ => length > 0 && reached[length - 1] && letters[length - 1] == sign,
        };
        reached = (0..=letters.len()).map(step).collect();
    }
    assert_eq!(text::wildcard(pattern, text), reached[letters.len()]);
    reached[letters.len()]
}

/// Translating a body touches no line that is only words, and its sections hold all of those lines.
pub fn bodies_keep_their_words(input: &str) -> bool {
    let input = format!("First words.\n{input}\nLast words.\n");
    let keeps = |text: &str| text.starts_with("First words.\n") && text.ends_with("\nLast words.\n");
    for slot in TARGETS.iter().flat_map(|target| target.slots(Kind::Command)) {
        let native = arguments::in_command(&input, &slot.arguments, &mut Remarks::default());
        let skill = arguments::in_skill(&input, &slot.arguments, "folder", &mut Remarks::default());
        for text in [&native, &*skill, &arguments::from_command(&native, &slot.arguments)] {
            assert!(keeps(text), "{text:?}");
        }
    }
    assert_eq!(body::fill(&input, |_, _| None), input);
    let Ok(sections) = body::sections(&input) else { return false };
    let joined: String = sections.iter().map(|section| section.text.as_str()).collect();
    assert!(joined.starts_with("First words.\n") && joined.ends_with("Last words.\n"), "{joined:?}");
    assert!(input.contains("terret:") || joined == input);
    true
}
