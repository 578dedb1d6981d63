//! One line of text for several shells. To sh, `` `#…` `` is an empty command. To PowerShell it is the argument `#`
//! and then more statements, so it holds what only PowerShell is to run.
//!
//! That text has no `||`, which PowerShell 5.1 lacks. Its variables name their scope, since one client refuses a
//! command with a plain `$NAME` that its own environment lacks.

/// The exit code of the last program, which PowerShell does not pass on by itself. It is empty until one has run.
pub const EXIT_CODE: &str = "${global:LASTEXITCODE}";
/// PowerShell takes all of these for a single quote.
const QUOTES: [char; 5] = ['\'', '‘', '’', '‚', '‛'];

/// What PowerShell does about a call.
pub struct PowerShell {
    /// What to run if the call's program is missing. With none PowerShell prints an error; an empty one hides that.
    pub if_missing: Option<String>,
    /// The last statements.
    pub end: String,
}

/// Whether this argument starts the part of a line that PowerShell or cmd passed on, and that was meant for another shell.
pub fn is_remainder(argument: &str) -> bool {
    matches!(argument, "#" | "`#;")
}

/// Runs a script with the `sh` that comes with Git, which Windows does not have on `PATH`. It starts at the top of the
/// repository.
pub fn through_git(script: &str) -> String {
    format!("git -c alias.terret=!sh terret {}", quote(script))
}

/// As sh, PowerShell and cmd all read it, unless it has characters for which they have no common form.
pub fn quote(word: &str) -> String {
    match crate::shell::quote(word) {
        quoted if word.contains(['"', '$', '`', '\\', '%']) || (quoted == word && !word.contains([',', '@'])) => quoted,
        _ => format!("\"{word}\""),
    }
}

impl PowerShell {
    /// The statements that follow the call. A trap holds for the statements before it too.
    pub fn after_call(&self) -> String {
        match self.if_missing.as_deref() {
            None => self.end.clone(),
            Some("") => format!("trap {{continue}}; {}", self.end),
            Some(other) => format!("trap {{try {{{other}}} catch {{}}; continue}}; {}", self.end),
        }
    }

    /// `call`, and then `rest` in sh and cmd.
    pub fn beside(&self, call: &str, rest: &str) -> String {
        format!("{call} `#; {} #`{rest}", self.after_call())
    }

    /// For a client that pipes the payload into the first command in PowerShell, and puts it behind the last in sh.
    /// With `fish` it suits that shell too, which knows no backticks, and skips a `||` after a missing program.
    pub fn wrapped(&self, call: &str, sh: &str, fish: bool) -> String {
        let run = |line: &str| format!("if (${{local:terret}}) {{${{local:terret}} | {line};}} else {{{line};}}");
        let own = match self.if_missing.as_deref() {
            None => format!("{}; {}", run(call), self.end),
            Some("") => format!("try {{{}}} catch {{}}; {}", run(call), self.end),
            Some(other) => format!("try {{{}}} catch {{{}}}; {}", run(call), run(other), self.end),
        };
        let (own, start) = match fish {
            true => (format!("Invoke-Expression '{}'", own.replace('\'', "''")), "/bin/sh -c"),
            false => (own, "eval"),
        };
        let spell = |letter| if QUOTES.contains(&letter) { format!("'\"{letter}\"'") } else { letter.to_string() };
        format!("set terret; set sh `#; {own}; set sh `; {start} '{}'", sh.chars().map(spell).collect::<String>())
    }
}
