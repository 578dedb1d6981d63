//! The line that `--verbose` prints when a program is started.

use std::process::Command;

/// Logs `command`, which is about to start. Only arguments that are plain words are shown: others may hold a secret.
pub fn logged(command: &mut Command) -> &mut Command {
    let arguments = command.get_args().filter_map(|argument| argument.to_str());
    let words = arguments.filter(|word| word.len() > 2 && word.chars().all(|it| it.is_ascii_lowercase() || it == '-'));
    log::debug!("start {}{}", command.get_program().display(), words.flat_map(|word| [" ", word]).collect::<String>());
    command
}
