//! The commands of PowerShell and cmd, as the POSIX commands that do the same to files.

use crate::shell::{Syntax, is_among};

/// The parameters that take a value. Any other is a switch.
const VALUED: &str = "path literalpath filepath destination newname name value encoding itemtype type pattern filter \
                      include exclude totalcount tail head first last erroraction inputobject context childpath";
const PATHS: &str = "path literalpath filepath";

/// Absent for a program that is not one of the shell's own.
pub fn as_posix(syntax: Syntax, name: &str, words: &[String], input: Option<&str>) -> Option<Vec<String>> {
    if syntax == Syntax::Posix {
        return None;
    }
    let given = Parameters::parse(words);
    let named = given.values(PATHS);
    let mut paths = [&named[..], &given.positional].concat();
    if paths.is_empty() {
        paths.extend(input.unwrap_or_default().lines());
    }
    let (first, destination) = (paths.first().copied(), given.values("destination"));
    let command: Vec<&str> = match name.to_ascii_lowercase().as_str() {
        _ if given.switches.iter().any(|switch| switch == "whatif") => vec!["true"],
        "get-content" | "gc" | "cat" | "type" | "import-csv" | "get-filehash" => [vec!["cat"], paths].concat(),
        "set-content" | "add-content" | "ac" | "clear-content" | "clc" | "out-file" | "tee-object" | "export-csv" => {
            vec!["touch", first?]
        }
        "new-item" | "ni" => {
            let path = first.into_iter().chain(given.values("name")).collect::<Vec<_>>().join("/");
            let is_folder = given.values("itemtype type").iter().any(|kind| kind.eq_ignore_ascii_case("directory"));
            return Some(vec![if is_folder { "mkdir" } else { "touch" }.to_owned(), path]);
        }
        "md" => [vec!["mkdir"], paths].concat(),
        "remove-item" | "ri" | "rm" | "del" | "erase" | "rd" | "rmdir" => [vec!["rm", "-r"], paths].concat(),
        "rename-item" | "rni" | "ren" | "rename" => vec!["rm", "-r", first?],
        "copy-item" | "cpi" | "copy" | "cp" | "xcopy" => [vec!["cp"], paths, destination].concat(),
        "move-item" | "mi" | "move" | "mv" => [vec!["mv"], paths, destination].concat(),
        "set-location" | "sl" | "chdir" | "cd" => [vec!["cd"], paths].concat(),
        "push-location" => [vec!["pushd"], paths].concat(),
        "pop-location" => vec!["popd"],
        "get-location" => vec!["pwd"],
        "select-string" | "sls" | "findstr" => {
            let operands = [given.values("pattern"), given.positional.clone(), named].concat();
            let piped = input.unwrap_or_default().lines().filter(|_| operands.len() == 1);
            ["grep", "--"].into_iter().chain(operands.iter().copied()).chain(piped).collect()
        }
        "get-childitem" | "gci" | "dir" | "ls" => {
            let recurses = given.switches.iter().any(|switch| "recurse".starts_with(switch.as_str()));
            let filter = given.values("filter include").pop().unwrap_or("*");
            [vec!["find"], paths, vec!["-maxdepth", if recurses { "99" } else { "1" }, "-type", "f", "-name", filter]]
                .concat()
        }
        "join-path" => return Some(vec!["echo".to_owned(), [paths, given.values("childpath")].concat().join("/")]),
        "get-item" | "gi" | "resolve-path" | "write-output" | "write-host" => [vec!["echo"], paths].concat(),
        "test-path" | "if" | "split-path" => vec!["test"],
        "invoke-expression" | "iex" => vec!["eval", first?],
        _ => return None,
    };
    Some(command.into_iter().map(str::to_owned).collect())
}

/// The script that follows `option`, of which the first two letters are enough.
pub fn script_after(words: &[String], option: &str) -> Option<String> {
    let is_it = |word: &String| word.len() >= 2 && option.starts_with(&word.to_ascii_lowercase().replace("//", "/"));
    Some(words[words.iter().position(is_it)? + 1..].join(" "))
}

#[derive(Default)]
struct Parameters<'a> {
    /// By their names in lower case.
    named: Vec<(String, &'a str)>,
    switches: Vec<String>,
    positional: Vec<&'a str>,
}

impl<'a> Parameters<'a> {
    fn parse(words: &'a [String]) -> Self {
        let (mut parameters, mut words) = (Self::default(), words.iter());
        while let Some(word) = words.next() {
            // cmd's switches are a slash and a letter.
            let name = word.strip_prefix('-').or_else(|| word.strip_prefix('/').filter(|name| name.len() == 1));
            match name.filter(|name| !name.is_empty()).map(str::to_ascii_lowercase) {
                Some(name) if is_among(&name, VALUED) => {
                    parameters.named.extend(words.next().map(|value| (name, value.as_str())));
                }
                Some(name) => parameters.switches.push(name),
                None => parameters.positional.push(word),
            }
        }
        parameters
    }

    fn values(&self, names: &str) -> Vec<&'a str> {
        self.named.iter().filter(|(name, _)| is_among(name, names)).map(|(_, value)| *value).collect()
    }
}
