//! Permission rules, ignore patterns, the splitting of shell text, and what a hook answers. Nothing is run.

use terret_hook::ignore::{IgnorePattern, hiding};
use terret_hook::native::{self, Native};
use terret_hook::rule::{Decision, Rule, Target};
use terret_hook::{Answer, Permission, shell};

use crate::project::{self, Folder, TARGETS};

pub const RULES: &[&str] = &[
    "Bash(git push:*)",
    "Bash(npm run * --force)",
    "Read(./.env)",
    "Edit(/db/**)",
    "Read(*.pem)",
    "WebFetch(domain:example.com)",
    "mcp__docs__search",
    "Skill(deploy)",
];
pub const PREFIX_RULES: &[&str] = &[
    "# why\nprefix_rule(\n    pattern = [\"git\", 'push'],\n    decision = \"forbidden\",\n)\nprefix_rule(pattern=[\"ls\"], decision=\"allow\")\n",
];
pub const IGNORES: &[&str] =
    &[".env*\n!.env.example\n/top\nout/\n", "# keys\n*.pem\ndata/*\n!data/open\n", "a/**/b\n[ab].pem\n"];
pub const TEXTS: &[&str] = &["it's \"a\" $(b) `c` ; d && e | f # g \\ <<E (h) {i}\nE\n", "a b", "1"];
pub const ANSWERS: &[&str] = &[
    r#"{"hookSpecificOutput": {"permissionDecision": "deny", "permissionDecisionReason": "no", "updatedInput": {"a": 1}}}"#,
    r#"{"decision": "block", "reason": "no", "continue": false, "stopReason": "enough", "systemMessage": "hello"}"#,
    r#"{"hookSpecificOutput": {"decision": {"behavior": "allow", "message": "fine"}, "additionalContext": "more"}}"#,
];
const COMMANDS: [&str; 6] = ["git push", "git push -f", "git pushy", "git", "npm run a --force", "npm run"];
const PATHS: [&str; 12] = [
    ".env",
    "a/.env",
    ".env.example",
    "top/a",
    "a/top",
    "out/a",
    "db/a",
    "a.pem",
    "x/b.pem",
    "data/x",
    "data/open",
    "a/x/b",
];

/// Which of some commands and paths a rule is about.
fn reach(rule: &Rule) -> Option<Vec<bool>> {
    match rule.target() {
        Target::Command(pattern) => Some(COMMANDS.map(|command| pattern.matches(command)).into()),
        Target::Read(pattern) | Target::Edit(pattern) => Some(PATHS.map(|path| pattern.matches(path)).into()),
        _ => None,
    }
}

/// A rule is read back from its own text. Read back from a client's spelling, it is about the same things.
pub fn rules_keep_their_meaning(input: &str) -> bool {
    let Ok(rule) = Rule::parse(input) else { return false };
    assert_eq!(Rule::parse(&rule.to_string()).as_ref(), Ok(&rule));
    let dialects = TARGETS.iter().filter_map(|target| Some((&target.id, target.client.permissions.as_ref()?)));
    for ((client, dialect), decision) in dialects.flat_map(|it| Decision::ALL.map(|decision| (it, decision))) {
        let permission = Permission::new(decision, rule.clone());
        let read = match native::spell(dialect, &permission, false) {
            Some(Native::Listed(text)) => native::read_listed(dialect, decision, &text),
            Some(Native::Keys(keys)) if keys.len() == 1 => native::read_key(dialect, decision, &keys[0]),
            Some(Native::Prefix(words)) => Rule::parse(&format!("Bash({}:*)", words.join(" "))).ok(),
            _ => None,
        };
        if let Some((meant, now)) = reach(&rule).zip(read.as_ref().and_then(reach)) {
            let is_safe =
                |(meant, now): (&bool, &bool)| if decision == Decision::Allow { now <= meant } else { now >= meant };
            assert!(meant.iter().zip(&now).all(is_safe), "{client} {decision:?}: {rule} became {read:?}");
        }
    }
    true
}

/// Whatever stands before it, a rule is read, and each rule's words are plain.
pub fn prefix_rules_are_read(input: &str) -> bool {
    let read = native::read_prefix_rules(&format!("{input}\nprefix_rule(pattern=[\"dd\"], decision=\"forbidden\")\n"));
    assert_eq!(read.last(), Some(&(vec!["dd".to_owned()], "forbidden".to_owned())));
    assert!(read.iter().flat_map(|(words, _)| words).all(|word| shell::split(word).len() == 1), "{read:?}");
    read.len() > 1
}

/// Patterns hide what they hide in a `.gitignore`.
pub fn ignores_agree_with_git(input: &str) -> bool {
    // terret has other ideas than git of `**` beside a letter, `\/` and what brackets hold. It forgives a doubled
    // slash, and any white space at a line's end.
    let differs = |line: &str| {
        let odd_stars = line.split('/').any(|part| part.contains("**") && part != "**");
        let odd_brackets = line.contains('[') && line.contains(['/', '!', '^', '\\']);
        let forgiven = line.contains("//") || line.trim_end() != line.trim_end_matches(' ');
        odd_stars || odd_brackets || forgiven || line.contains("\\/") || line.contains(['\0', '\u{feff}'])
    };
    if input.lines().any(differs) {
        return false;
    }
    let folder = Folder::of("");
    for (file, text) in
        [(".git/HEAD", "ref: refs/heads/a\n"), (".git/objects/a", ""), (".git/refs/a", ""), (".gitignore", input)]
    {
        project::write(&folder.root().join(file), text);
    }
    let mut git = terret_tree::git::command();
    git.current_dir(folder.root()).args(["-c", "core.excludesFile=none", "check-ignore"]).args(PATHS);
    let theirs = String::from_utf8(git.output().expect("git is installed").stdout).expect("plain paths");
    let patterns = IgnorePattern::all(input);
    let ours: Vec<&str> = PATHS.into_iter().filter(|path| hiding(&patterns, path, false).is_some()).collect();
    assert_eq!(ours, theirs.lines().collect::<Vec<_>>());
    !ours.is_empty()
}

/// However a text is quoted, it is one word and no command, and the command after it is seen.
pub fn no_text_hides_a_command(input: &str) -> bool {
    let escaped = |special: &str| -> String {
        input.chars().flat_map(|letter| special.contains(letter).then_some('\\').into_iter().chain([letter])).collect()
    };
    let (single, double, one_line) = (shell::quote(input), escaped("\"\\$`"), input.replace('\n', " "));
    let words = [single.clone(), format!("\"{double}\""), format!("$'{}'", escaped("'\\"))];
    for word in &words {
        let read: Vec<_> = shell::split(&format!("echo {word}")).into_iter().flat_map(|it| it.words).collect();
        assert_eq!(read.iter().map(|word| &word.text).collect::<Vec<_>>(), ["echo", input], "{word}");
    }
    let indented = input.replace('\n', "\n.");
    let places = words.iter().flat_map(|word| {
        [format!("echo {word}; @"), format!("echo \"$(echo {word})\" && @"), format!("echo $(echo {word})#; @")]
    });
    let others = [
        format!("echo # {one_line}\n@"),
        format!("cat <<'END'\n.{indented}\nEND\n@"),
        format!("echo <<END\n.{}\n$(@)\nEND\n", double.replace('\n', "\n.")),
        format!("echo $((1 << {}))\n@", input.len()),
        format!("sh -c {}", shell::quote(&format!("echo {single}; @"))),
    ];
    for place in places.chain(others) {
        let (before, after) = place.rsplit_once('@').expect("a place for the command");
        let script = format!("{before}git push{after}");
        assert!(crate::hooks::is_refused(&script), "hidden in {script:?}");
    }
    true
}

/// No answer allows without saying so, and a refusal outlasts any answer that is merged with it.
pub fn answers_allow_only_when_they_say_so(input: &str) -> bool {
    let Ok(answer) = Answer::parse("PreToolUse", input.as_bytes(), true) else { return false };
    let says_so = ["allow", "approve", "\\u"].iter().any(|word| input.contains(word));
    assert!(answer.decision != Some(Decision::Allow) || says_so);
    for (mut first, later) in [(answer.clone(), Answer::deny("no")), (Answer::deny("no"), answer)] {
        first.merge(later);
        assert!(first.decision == Some(Decision::Deny) && first.reason.contains("no"));
    }
    true
}
