//! Clients' files that are links out of the project, or lie in another repository. terret writes through neither.

use terret_clients::Registry;
use terret_model::{CONFIG_FILE, Code, Diagnostic, Hint, RelPath, Result};
use terret_tree::Tree;

use crate::report::Report;

/// Whether nothing can be written at `path`, whatever an import takes away.
pub(crate) fn is_out_of_reach(tree: &Tree, path: &RelPath) -> bool {
    let refusal = tree.resolve_for_writing(path).err();
    refusal.is_some_and(|failure| {
        failure.0.iter().any(|cause| [Code::PathEscapes, Code::NestedRepository].contains(&cause.code))
    })
}

/// Those of the clients whose settings can be written. Each of the others is a warning.
pub(crate) fn within_reach(
    tree: &Tree,
    registry: &Registry,
    ids: &[String],
    report: &mut Report,
) -> Result<Vec<String>> {
    let mut reached = Vec::new();
    for id in ids {
        let targets = registry.targets(&[id])?;
        let clients = targets.iter().map(|target| &target.client);
        let mut files = clients.flat_map(|client| {
            let settings = client.files.values().filter(|file| !file.local).map(|file| &file.path);
            settings.chain(client.ignore.iter().map(|file| &file.path))
        });
        let Some(file) = files.find(|file| is_out_of_reach(tree, file)) else {
            reached.push(id.clone());
            continue;
        };
        let outer = file.ancestors().filter(|folder| is_out_of_reach(tree, &folder.join(file.name()))).last();
        let path = outer.unwrap_or_else(|| file.clone());
        let message = format!("this leads out of the project, so it is left alone, and `{id}` is not served");
        let hint = Hint::command(
            &format!("put its content in its place, add `{id}` to `clients` in {CONFIG_FILE}, and run "),
            "import",
            "",
        );
        let warning = Diagnostic::warning(Code::PathEscapes, message).file(&path).hint(hint);
        report.diagnostics.extend((!report.diagnostics.contains(&warning)).then_some(warning));
        report.left(&path, "it leads out of the project");
    }
    Ok(reached)
}
