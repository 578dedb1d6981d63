//! The quick start is run as it is printed: its commands must give the output that it shows.
// It links programs into a folder, and the page is written for a Unix shell.
#![cfg(unix)]

use std::os::unix::fs::symlink;

use terret_testkit::Run;

const PAGE: &str = include_str!("../../../../docs/quick-start.md");

/// All that is on `PATH` beside terret, so that no client counts as installed.
const PROGRAMS: [&str; 4] = ["cat", "git", "mkdir", "sh"];

/// The commands of a console block: each line that starts with `$`, and its here-document.
fn commands(block: &str) -> Vec<String> {
    let mut lines = block.lines();
    let mut commands = Vec::new();
    while let Some(mut command) = lines.find_map(|line| line.strip_prefix("$ ")).map(str::to_owned) {
        if command.ends_with("<<'EOF'") {
            let text: Vec<&str> = lines.by_ref().take_while(|line| *line != "EOF").collect();
            command = format!("{command}\n{}\nEOF", text.join("\n"));
        }
        commands.push(command);
    }
    commands
}

#[test]
fn each_command_prints_what_the_page_shows() {
    let sandbox = crate::sandbox("");
    let bin = sandbox.base().join("bin");
    std::fs::create_dir(&bin).unwrap();
    symlink(env!("CARGO_BIN_EXE_terret"), bin.join("terret")).unwrap();
    let folders: Vec<_> = std::env::split_paths(&std::env::var_os("PATH").unwrap()).collect();
    for name in PROGRAMS {
        let program = folders.iter().map(|folder| folder.join(name)).find(|it| it.is_file()).unwrap();
        symlink(program, bin.join(name)).unwrap();
    }

    let blocks: Vec<&str> = PAGE.split("```console\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    assert!(!blocks.is_empty());
    let mut folder = sandbox.root();
    for block in blocks {
        let mut printed = String::new();
        for command in commands(block) {
            printed += &format!("$ {command}\n");
            if let Some(name) = command.strip_prefix("cd ") {
                folder.push(name);
                continue;
            }
            let mut shell = sandbox.program("sh");
            shell.current_dir(&folder).env("PATH", &bin).args(["-c", &format!("exec 2>&1\n{command}")]);
            printed += &Run::of(&mut shell, "").ok().stdout;
        }
        assert!(printed == block, "docs/quick-start.md shows\n{block}\nbut a run gives\n{printed}");
    }
}
