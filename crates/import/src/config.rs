//! The lines of `terret.toml` and `.gitignore` that an import decides.

use serde_json::Value;
use terret_apply::{LEDGER_FILE, RECORDS_DIR};
use terret_model::{CONFIG_FILE, Code, Diagnostic, ItemId, Place, RelPath, Result, SOURCE_DIR};
use terret_tree::Tree;
use terret_tree::git::IgnoredBy;

use crate::source_files::{add_elements, edit, key_of};

pub(crate) fn create(tree: &mut Tree, clients: &[String], share_native: bool) -> Result<()> {
    let share = if share_native { "share_native = true\n" } else { "" };
    tree.stage_text(
        &RelPath::of(CONFIG_FILE),
        &format!("version = 1\nclients = {}\n{share}", list(clients, "", ", ", "")),
    )
}

/// Has the files of these clients read, though they are not served.
pub(crate) fn share_from(tree: &mut Tree, clients: &[&str]) -> Result<()> {
    let path = RelPath::of(CONFIG_FILE);
    let line =
        if clients.is_empty() { String::new() } else { format!("share_from = {}\n", list(clients, "", ", ", "")) };
    tree.stage_text(&path, &(tree.read_text(&path)?.unwrap_or_default() + &line))
}

/// Lets git see the source where a general rule, such as `/*/`, hides it. A rule that names it is meant.
pub(crate) fn show_source(tree: &mut Tree) -> Result<Option<Diagnostic>> {
    let is_hidden = |tree: &Tree, path: &str| Ok(tree.ignored_by(&RelPath::of(path))? == Some(IgnoredBy::Repository));
    let hides_any_folder: Result<bool> = is_hidden(tree, &CONFIG_FILE.replace(SOURCE_DIR, ".unnamed"));
    if !hides_any_folder? || !is_hidden(tree, CONFIG_FILE)? {
        return Ok(None);
    }
    let note = unignore(tree, &format!("{SOURCE_DIR}/"))?;
    // Its other files stay hidden, as that rule may be all that hides a secret among them.
    if is_hidden(tree, CONFIG_FILE)? {
        for pattern in [CONFIG_FILE, LEDGER_FILE, &format!("{RECORDS_DIR}/"), &format!("{RECORDS_DIR}/*")] {
            unignore(tree, pattern)?;
        }
    }
    Ok(Some(note))
}

/// Adds an exception to the project's `.gitignore`.
pub(crate) fn unignore(tree: &mut Tree, pattern: &str) -> Result<Diagnostic> {
    let file = RelPath::of(".gitignore");
    let text = tree.read_text(&file)?.unwrap_or_default();
    let gap = if text.ends_with('\n') || text.is_empty() { "" } else { "\n" };
    tree.stage_text(&file, &format!("{text}{gap}!/{pattern}\n"))?;
    Ok(Diagnostic::note(Code::Unignored, format!("{pattern} is source now, so git no longer ignores it")).file(file))
}

fn list(words: &[impl AsRef<str>], open: &str, between: &str, close: &str) -> String {
    let quoted: Vec<String> = words.iter().map(|word| Value::from(word.as_ref()).to_string()).collect();
    format!("[{open}{}{close}]", quoted.join(between))
}

/// Adds skills that are used where they lie.
pub(crate) fn add_skill_dirs(tree: &mut Tree, folders: &[RelPath], is_new: bool) -> Result<()> {
    let path = RelPath::of(CONFIG_FILE);
    match folders {
        [] => Ok(()),
        _ if is_new => {
            let lines = format!(
                "# Skills that are used where they lie.\nskill_dirs = {}\n",
                list(folders, "\n  ", ",\n  ", ",\n")
            );
            tree.stage_text(&path, &(tree.read_text(&path)?.unwrap_or_default() + &lines))
        }
        _ => {
            let elements: Vec<_> =
                folders.iter().map(|folder| (key_of(["skill_dirs"]), folder.as_str().into())).collect();
            edit(tree, &path, |document| add_elements(document, &elements))
        }
    }
}

/// Keeps an AGENTS.md from the clients that have their own version of it.
pub(crate) fn hold_back(tree: &mut Tree, item: &ItemId, clients: &[String]) -> Result<Diagnostic> {
    let path = RelPath::of(CONFIG_FILE);
    let (key, except) = (Value::from(item.to_string()), list(clients, "", ", ", ""));
    let table = format!("\n# These clients have their own version.\n[items.{key}]\nexcept = {except}\n");
    tree.stage_text(&path, &(tree.read_text(&path)?.unwrap_or_default() + &table))?;
    let message = format!("{}: not led to {}, since it would get some lines twice", clients.join(", "), item.name);
    let hint = "take the repeated lines out of the client's own file, then delete this table of `[items]`";
    Ok(Diagnostic::note(Code::NotShared, message).file(CONFIG_FILE).hint(hint))
}

pub(crate) fn keep_output_out_of_git(tree: &mut Tree) -> Result<()> {
    edit(tree, &RelPath::of(CONFIG_FILE), |document| {
        document.set(&key_of(["output", "git"]), &"ignore".into(), Place::Last)
    })
}
