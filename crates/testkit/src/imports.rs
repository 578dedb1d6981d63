//! No two source files of a crate import each other. A name that is re-exported counts for the file that defines it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// A path from the crate's root.
type Name = Vec<String>;

/// The words and signs of a file, without its comments, strings and tests.
fn tokens(source: &str) -> Vec<&str> {
    let mut rest = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let mut tokens = Vec::new();
    while let Some(first) = rest.chars().next() {
        let through = |end: &str| rest[1..].find(end).map_or(rest.len(), |at| 1 + at + end.len());
        let length = if rest.starts_with("//") {
            through("\n")
        } else if rest.starts_with("r#\"") {
            through("\"#")
        } else if rest.starts_with("'\"'") {
            3
        } else if first == '"' {
            let escapes = !tokens.ends_with(&["r"]);
            let is_end = |at: &usize| !escapes || (at - rest[..*at].trim_end_matches('\\').len()).is_multiple_of(2);
            rest.match_indices('"').map(|(at, _)| at).skip(1).find(is_end).map_or(rest.len(), |at| at + 1)
        } else if rest.starts_with("::") {
            2
        } else {
            rest.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(rest.len()).max(first.len_utf8())
        };
        if !first.is_whitespace() && !rest.starts_with("//") {
            tokens.push(&rest[..length]);
        }
        rest = &rest[length..];
    }
    tokens
}

/// Reads `a::b` or `a::{b, c::d}` below `name`, and gives the tokens that follow.
fn read_paths<'a>(mut tokens: &'a [&'a str], mut name: Name, found: &mut Vec<Name>) -> &'a [&'a str] {
    loop {
        match tokens[0] {
            "{" => {
                while tokens[0] != "}" && tokens[1] != "}" {
                    tokens = read_paths(&tokens[1..], name.clone(), found);
                    tokens = &tokens[tokens.iter().position(|it| matches!(*it, "," | "}")).unwrap()..];
                }
                return &tokens[if tokens[0] == "}" { 1 } else { 2 }..];
            }
            "crate" => name.clear(),
            "super" => drop(name.pop()),
            "self" => {}
            word => name.push(word.to_owned()),
        }
        if tokens.get(1) != Some(&"::") {
            found.push(name);
            return &tokens[1..];
        }
        tokens = &tokens[2..];
    }
}

/// The names in this crate that the file of `module` refers to.
fn names_in(module: &Name, files: &BTreeMap<Name, String>) -> Vec<Name> {
    let (tokens, mut found) = (tokens(&files[module]), Vec::new());
    for at in 1..tokens.len().saturating_sub(2) {
        let is_child = || files.contains_key(&[&module[..], &[tokens[at].to_owned()]].concat());
        let is_start = !matches!(tokens[at - 1], "::" | ".") && !tokens[..at].ends_with(&["(", "in"]);
        if is_start && tokens[at + 1] == "::" && (matches!(tokens[at], "crate" | "super" | "self") || is_child()) {
            read_paths(&tokens[at..], module.clone(), &mut found);
        }
    }
    found
}

/// The module that defines `name`.
fn owner<'a>(mut name: &'a [String], names: &'a BTreeMap<Name, Vec<Name>>) -> &'a [String] {
    let mut visited = Vec::new();
    loop {
        let depth = (0..=name.len()).rfind(|depth| names.contains_key(&name[..*depth])).unwrap();
        let module = &name[..depth];
        visited.push(module);
        let is_source = |other: &&Name| match other.split_last() {
            Some((last, from)) => Some(last) == name.get(depth) && names.contains_key(from) && !visited.contains(&from),
            None => false,
        };
        match names[module].iter().find(is_source) {
            Some(source) => name = source,
            None => return module,
        }
    }
}

fn mutual_imports(files: &BTreeMap<Name, String>) -> Vec<String> {
    let names: BTreeMap<Name, Vec<Name>> = files.keys().map(|it| (it.clone(), names_in(it, files))).collect();
    let mut imports = BTreeSet::new();
    for (module, used) in &names {
        imports.extend(used.iter().map(|name| (&module[..], owner(name, &names))));
    }
    let mutual = imports.iter().filter(|(a, b)| a < b && imports.contains(&(b, a)));
    mutual.map(|(a, b)| format!("/{} and /{}", a.join("/"), b.join("/"))).collect()
}

fn read_modules(folder: &Path, module: &[String], files: &mut BTreeMap<Name, String>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let stem = path.file_stem().unwrap().to_str().unwrap();
        let is_root = stem == "lib" || (stem == "main" && !folder.join("lib.rs").exists());
        let name = if stem == "mod" || is_root { module.to_vec() } else { [module, &[stem.to_owned()]].concat() };
        if stem != "tests" && path.is_dir() {
            read_modules(&path, &name, files);
        } else if stem != "tests" && path.extension().is_some_and(|extension| extension == "rs") {
            // Within an inline module, `super` is the file itself.
            files.insert(name, fs::read_to_string(path).unwrap().replace("    use super::", "    use self::"));
        }
    }
}

fn faults(crates: &Path) -> Vec<String> {
    let mut faults = Vec::new();
    for folder in fs::read_dir(crates).unwrap().map(|entry| entry.unwrap()).filter(|it| it.path().join("src").is_dir())
    {
        let mut files = BTreeMap::new();
        read_modules(&folder.path().join("src"), &[], &mut files);
        faults.extend(mutual_imports(&files).iter().map(|pair| format!("{}: {pair}", folder.file_name().display())));
    }
    faults.sort();
    faults
}

#[test]
fn no_two_files_import_each_other() {
    let faults = faults(Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/..")));
    assert!(faults.is_empty(), "put what these modules share in a file of its own:\n{}", faults.join("\n"));
}

#[test]
fn an_import_is_followed_through_a_re_export() {
    let files = [
        ("", "pub use a::A; pub use b::{B, f}; pub use c::C; struct Root;"),
        ("a", "use crate::{B, C,};"),
        ("b", "fn f() { super::a::A::new(\"crate::Root\") } // crate::Root"),
        ("c", "use crate::Root;"),
    ];
    let files = files.map(|(name, text)| (name.split_terminator('/').map(str::to_owned).collect(), text.to_owned()));
    assert_eq!(mutual_imports(&files.into()), ["/ and /c", "/a and /b"]);
}
