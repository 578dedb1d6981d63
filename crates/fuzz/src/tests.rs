use std::panic::catch_unwind;

use crate::damage::{Damage, shrink};
use crate::{LAWS, Law, project};

/// Inputs that once broke a law.
const FINDINGS: &[(&str, &str)] = &[
    ("json", "{\n}\r¦k¦1"),
    ("blocks", "a\r¦b"),
    ("frontmatter", "---\na: 1\n-b:\n  c: 2\n---\n"),
    ("frontmatter", "---\na\0b: c\n---\n"),
    ("frontmatter", "---\n{a:' b}\n---\n"),
    ("frontmatter", "---\nnull: a\n---\n"),
    ("frontmatter", "---\n\"//{}\":a\n---\n"),
    ("ignores", "\\t*"),
    ("json", "{\n  \"a\": 1\r}\n¦k¦1"),
    ("frontmatter", "---\na: [-18446744073709551615]\n---\n"),
    ("splitting", "it's"),
    ("credits", "a--->b.md"),
    ("credits", "tea with"),
    ("paths", "./\\/a"),
    ("paths", "./c:/a"),
    ("ignores", "/!a"),
    ("blocks", "```\n<!-- terret:begin -->\n```\n<!-- terret:end -->\n```\n"),
    ("listings", "¦a\n# b"),
];

fn setting(name: &str) -> Option<String> {
    std::env::var(format!("TERRET_FUZZ_{name}")).ok()
}

fn number(name: &str) -> Option<usize> {
    setting(name).map(|text| text.parse().expect("a number"))
}

/// Whether the input got to the law's claim, or else why it broke the law.
fn attempt(law: &Law, input: &str) -> Result<bool, String> {
    catch_unwind(|| (law.holds)(input)).map_err(|cause| {
        let said = cause.downcast_ref::<String>().map(String::as_str).or(cause.downcast_ref::<&str>().copied());
        said.unwrap_or_default().to_owned()
    })
}

#[test]
fn what_fuzzing_found_stays_fixed() {
    for (name, text) in FINDINGS {
        (crate::named(name).unwrap().holds)(text);
    }
    // YAML limits the length of a key that has no `?`.
    crate::editors::text_stays_text(&"k".repeat(1100));
    for text in ["", "a: 1\n", "{a: 1}\n"] {
        assert!(crate::editors::edits_reverse(
            terret_model::Format::Yaml,
            &format!("{text}¦m.{}.n¦1", "k".repeat(1100))
        ));
    }
    crate::sources::frontmatter_becomes_yaml(&format!("---\n{}: a\n---\n", "k".repeat(1100)));
    // The disk refuses this name only once its folder has been made.
    crate::state::runs_are_undone(&format!("¦-- new/{} --\n", "n".repeat(300)));
}

#[test]
fn every_law_holds_for_its_samples_and_for_seeded_damage() {
    let (chosen, mut broken) = (setting("LAWS"), Vec::new());
    for law in LAWS.iter().filter(|law| chosen.as_ref().is_none_or(|all| all.split(',').any(|it| it == law.name))) {
        let started = std::time::Instant::now();
        for sample in law.samples {
            match attempt(law, sample) {
                Ok(true) => {}
                other => broken.push(format!("{}: a sample gave {other:?}: {sample:.80?}", law.name)),
            }
        }
        let mut damage = Damage::new(number("SEED").unwrap_or(1) as u64);
        let (rounds, mut reached, mut causes) = (law.rounds * number("TIMES").unwrap_or(1), 0, Vec::new());
        for case in (0..rounds).map(|_| damage.case(law.samples)) {
            let kind = |cause: &str| cause.chars().take(40).collect::<String>();
            match attempt(law, &case) {
                Ok(deep) => reached += usize::from(deep),
                Err(cause) if causes.len() < 6 && !causes.contains(&kind(&cause)) => {
                    let small = shrink(&case, |text| attempt(law, text).is_err_and(|it| kind(&it) == kind(&cause)));
                    broken.push(format!("({:?}, {small:?}),\n    {cause:.400}", law.name));
                    causes.push(kind(&cause));
                }
                Err(_) => {}
            }
        }
        println!("{}: {reached} of {rounds} cases got to the claim, in {:.0?}", law.name, started.elapsed());
        if reached * 10 < rounds {
            broken.push(format!("{}: only {reached} of {rounds} cases got to the claim", law.name));
        }
    }
    assert!(broken.is_empty(), "\n{}", broken.join("\n"));
}

#[test]
fn an_archive_names_no_file_outside_its_folder() {
    let files = project::files("-- a/b --\n1\n-- ../c --\n2\n-- /d --\n3\n-- .git/config --\n4\n-- . --\n5\n");
    assert_eq!(files.iter().map(|(path, text)| (path.as_str(), &**text)).collect::<Vec<_>>(), [("a/b", "1\n")]);
}
