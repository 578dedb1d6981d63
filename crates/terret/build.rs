//! Links the binary for a quick start on Linux, where it runs on every tool call of an agent.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// The functions that a hook and a sync run, as `bench/order.py` lists them. A stale list only costs speed.
const HOT: &str = "hot.order";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={HOT}");
    let variable = |name: &str| env::var(name).unwrap_or_default();
    let link = |argument: &str| println!("cargo::rustc-link-arg-bins={argument}");
    let is_glibc = variable("CARGO_CFG_TARGET_OS") == "linux" && variable("CARGO_CFG_TARGET_ENV") == "gnu";
    let is_dynamic = is_glibc && !variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static");
    if is_dynamic {
        // Relocating the tables at each start would touch about a hundred pages that the runner never reads.
        link("-no-pie");
    }
    // GNU ld and LLD take what follows. Another linker, which the user would have had to choose, may not.
    let is_usual = variable("RUSTC_LINKER").is_empty() && !variable("CARGO_ENCODED_RUSTFLAGS").contains("link");
    if !is_usual || variable("CARGO_CFG_TARGET_OS") != "linux" || variable("PROFILE") != "release" {
        return Ok(());
    }
    // The kernel maps code 64 KiB at a time, so scattered functions would page in most of the program.
    let script = Path::new(&variable("OUT_DIR")).join("hot.ld");
    let input = |name: &str| format!("*(.text.{name} .text.unlikely.{name})\n");
    let hot = fs::read_to_string(HOT)?;
    // A name ends with a hash that depends on the compiler and the dependencies. Where those differ, the next best is
    // every function of that name.
    let mut alike: Vec<_> =
        hot.lines().filter_map(|name| Some(format!("{}17h*", name.rsplit_once("17h")?.0))).collect();
    alike.dedup();
    let inputs: String =
        ["main"].into_iter().chain(hot.lines()).chain(alike.iter().map(String::as_str)).map(input).collect();
    fs::write(
        &script,
        format!("SECTIONS {{ .text.hot : {{\n*crt1.o(.text) *crtbegin*.o(.text)\n{inputs}}} }} INSERT BEFORE .text;\n"),
    )?;
    link(&format!("-T{}", script.display()));
    if let Some(archive) = unwinder().filter(|_| is_dynamic) {
        ["-Wl,--whole-archive", &archive.to_string_lossy(), "-Wl,--no-whole-archive"].into_iter().for_each(link);
    }
    Ok(())
}

/// The static twin of `libgcc_s`, which is then one library fewer to load.
fn unwinder() -> Option<PathBuf> {
    let printed = Command::new("cc").arg("-print-file-name=libgcc_eh.a").output().ok()?.stdout;
    Some(PathBuf::from(String::from_utf8(printed).ok()?.trim())).filter(|path| path.is_absolute())
}
