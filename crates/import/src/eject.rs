//! Turns what terret generated into plain files, and takes the source away.

use serde_json::Value;
use terret_apply::{LEDGER_FILE, Ledger, Sharing, Thing};
use terret_clients::Target;
use terret_dialects::{body, parse};
use terret_edit::{Document, block};
use terret_model::{
    BlockStyle, Delivery, Diagnostic, Form, Format, Kind, LOCAL_DIR, Layer, Meta, Piece, Place, RelPath, Result,
    SKILL_FILE, SOURCE_DIR, Server, State, pieces,
};
use terret_plan::RULE_MARK;
use terret_tree::{Entry, Node, Tree};

use crate::documents::KINDS;
use crate::mentions;
use crate::walk::walk;

/// What `eject` needs to know of a project that has just been synced.
pub struct Ejection<'a> {
    pub targets: &'a [Target],
    pub items: Vec<&'a Meta>,
    pub documents: &'a [terret_model::Document],
    pub servers: &'a [Server],
    pub deliveries: &'a [Delivery],
}

/// Stages it all, and says what is different without terret.
pub fn eject(tree: &mut Tree, project: &Ejection<'_>) -> Result<Vec<Diagnostic>> {
    let (ledger, mut notes) = (Ledger::read(tree)?, Vec::new());
    for entry in ledger.entries().filter(|entry| !entry.path.is_within(SOURCE_DIR)) {
        let path = &entry.path;
        match &entry.thing {
            Thing::Link => solidify(tree, path)?,
            Thing::File => {
                let text = tree.read_text(path).ok().flatten().unwrap_or_default();
                if let (plain, Some(_)) = parse::without_provenance(&text) {
                    tree.stage_text(path, &plain)?;
                }
            }
            Thing::Block(style) => dissolve(tree, path, *style)?,
            Thing::Key(key) if entry.item.as_ref().is_some_and(|item| item.kind == Kind::Mcp) => {
                let server = project.servers.iter().find(|server| Some(&server.meta.id) == entry.item.as_ref());
                notes.extend(launch_directly(tree, path, entry.format.unwrap_or(Format::Jsonc), key, server)?);
            }
            _ => {}
        }
    }
    for slot in project.targets.iter().flat_map(|target| KINDS.into_iter().flat_map(|kind| target.slots(kind))) {
        let Some(folder) = tree.locate(&slot.path)? else { continue };
        let names = tree.list(&folder)?.into_iter().map(|(name, _)| folder.join(name));
        [folder.clone()].into_iter().chain(names).try_for_each(|path| solidify(tree, &path))?;
    }
    remove_source(tree, &ledger, project, &mut notes)?;
    Ok(notes)
}

/// Puts a copy of what it leads to in place of a link into the source.
fn solidify(tree: &mut Tree, path: &RelPath) -> Result<()> {
    if tree.entry(path)? != Some(Entry::Link) || !tree.resolve(path)?.is_some_and(|real| real.is_within(SOURCE_DIR)) {
        return Ok(());
    }
    let files =
        walk(tree, path).files.into_iter().map(|file| Ok((tree.read(&file)?, file))).collect::<Result<Vec<_>>>()?;
    tree.stage_removal(path)?;
    files
        .into_iter()
        .try_for_each(|(content, file)| content.map_or(Ok(()), |content| tree.stage(&file, Node::File(content))))
}

/// Leaves a block's text as the user's own. Generated files are ordinary ones now, so git is to see them.
fn dissolve(tree: &mut Tree, path: &RelPath, style: BlockStyle) -> Result<()> {
    let Some(text) = tree.read_text(path)? else { return Ok(()) };
    let (begin, end) = block::markers(style);
    let mut inside = false;
    let keep = |line: &&str| {
        let said = line.trim_start_matches('\u{feff}').trim();
        let is_marker = said == if inside { end } else { begin };
        inside ^= is_marker;
        !(is_marker || (inside && said.starts_with(RULE_MARK) && said.ends_with("-->")))
    };
    let plain = if path.name() == ".gitignore" {
        block::remove(path, style, &text)?
    } else {
        text.split_inclusive('\n').filter(keep).collect()
    };
    if plain.is_empty() { tree.stage_removal(path) } else { tree.stage_text(path, &plain) }
}

/// Lets a shell fill in the variables where `terret mcp exec` did.
fn launch_directly(
    tree: &mut Tree,
    path: &RelPath,
    format: Format,
    key: &[String],
    server: Option<&Server>,
) -> Result<Option<Diagnostic>> {
    let mut document = Document::open(path, format, &tree.read_text(path)?.unwrap_or_default())?;
    let Some(mut entry) = terret_edit::get(document.value(), key).and_then(Value::as_object).cloned() else {
        return Ok(None);
    };
    let Some(program) =
        entry.iter().find(|(_, value)| **value == "terret" || value[0] == "terret").map(|(key, _)| key.clone())
    else {
        return Ok(None);
    };
    let name = key.last().map_or("", String::as_str);
    let Some(server) = server.filter(|server| server.target != "terret") else {
        let warning = Diagnostic::warning("needs-terret", format!("the server `{name}` is terret itself"));
        return Ok(Some(warning.file(path).hint("delete the entry if terret is to go")));
    };
    let script = shell_script(server);
    for (key, value) in &mut entry {
        match (*key == program, value.is_array()) {
            (true, true) => *value = ["sh", "-c", &script].into(),
            (true, false) => *value = "sh".into(),
            (false, true) if value[0] == "mcp" && value[1] == "exec" => *value = ["-c", &script].into(),
            (false, _) => {}
        }
    }
    document.set(key, &entry.into(), Place::Last)?;
    tree.stage_text(path, document.text())?;
    let note = Diagnostic::note(
        "shell-launcher",
        format!("the server `{name}` now starts through `sh`, which fills in its variables"),
    );
    Ok(Some(note.file(path)))
}

fn shell_script(server: &Server) -> String {
    let escaped = |text: &str| {
        text.chars().flat_map(|c| "\"\\$`".contains(c).then_some('\\').into_iter().chain([c])).collect::<String>()
    };
    let piece = |piece: Piece<'_>| match piece {
        Piece::Text(text) => escaped(text),
        Piece::Variable { name: "workspaceFolder", .. } => "$PWD\"\"".to_owned(),
        Piece::Variable { name: "workspaceFolderBasename", .. } => "$(basename \"$PWD\")".to_owned(),
        Piece::Variable { name: "userHome", .. } => "$HOME\"\"".to_owned(),
        Piece::Variable { name, default: None } => format!("${{{name}}}"),
        Piece::Variable { name, default: Some(default) } => format!("${{{name}:-{}}}", escaped(default)),
    };
    let word = |text: &str| format!("\"{}\"", pieces(text).into_iter().map(piece).collect::<String>());
    let folder = server.other.get("cwd").and_then(Value::as_str).map(|folder| format!("cd {} && ", word(folder)));
    let values = server.values.iter().map(|(name, value)| word(&format!("{name}={value}")));
    let words: Vec<String> =
        values.chain([&server.target].into_iter().chain(&server.args).map(|text| word(text))).collect();
    format!("{}exec env {}", folder.unwrap_or_default(), words.join(" "))
}

/// Whether the item has a `terret:only` section for none of the project's clients.
fn has_unread_section(meta: &Meta, project: &Ejection<'_>) -> bool {
    let document = project.documents.iter().find(|document| document.meta.path == meta.path);
    let sections = document.and_then(|document| body::sections(&document.body).ok()).unwrap_or_default();
    let readers: Vec<&Target> = project.targets.iter().filter(|target| meta.audience.includes(&target.id)).collect();
    sections.iter().any(|section| !readers.iter().any(|target| section.audience.includes(&target.id)))
}

/// What no client has a copy of stays, and so does the personal layer, whose ledger keeps its output out of git.
fn remove_source(tree: &mut Tree, ledger: &Ledger, project: &Ejection<'_>, notes: &mut Vec<Diagnostic>) -> Result<()> {
    let mut kept: Vec<(RelPath, &str)> = Vec::new();
    for meta in project.items.iter().filter(|meta| meta.layer == Layer::Project && meta.path.is_within(SOURCE_DIR)) {
        let arrived = |delivery: &Delivery| {
            delivery.kind == meta.id.kind
                && delivery.name == meta.id.name
                && delivery.form != Form::None
                && delivery.state != State::Withheld
        };
        if !project.deliveries.iter().any(arrived) || has_unread_section(meta, project) {
            let is_in_folder = meta.path.name() == SKILL_FILE || meta.id.kind == Kind::Hook;
            kept.push((
                if is_in_folder { meta.path.folder() } else { meta.path.clone() },
                "no client has a copy of all that is in it",
            ));
        }
    }
    if project.items.iter().any(|meta| meta.is_personal())
        || ledger.entries().any(|entry| entry.sharing == Sharing::Personal && !entry.thing.is_container())
    {
        kept.push((RelPath::of(LOCAL_DIR), "it keeps your personal files out of git"));
    }
    let generated: std::collections::BTreeSet<&RelPath> =
        ledger.entries().map(|entry| &entry.path).filter(|path| !path.is_within(SOURCE_DIR)).collect();
    for text in generated.into_iter().filter_map(|path| tree.read_text(path).ok().flatten()) {
        let named = mentions::paths(&text)
            .map(|(_, path)| RelPath::of(path))
            .filter(|path| path.is_within(SOURCE_DIR) && path.parts().count() > 2);
        kept.extend(
            named
                .filter(|path| tree.kind(path).is_ok_and(|kind| kind.is_some()))
                .map(|path| (path, "a client's file names it")),
        );
    }
    let home = RelPath::of(SOURCE_DIR);
    let is_known = |path: &RelPath| {
        let own = ["terret.toml", "packs.lock", "packs", "clients", "local", "mcp.json"]
            .iter()
            .any(|name| path.is_within(home.join(name)));
        let is_item = |meta: &&Meta| {
            meta.path == *path
                || (matches!(meta.id.kind, Kind::Skill | Kind::Hook) && path.is_within(meta.path.folder()))
        };
        own || path.as_str() == LEDGER_FILE
            || !ledger.at(path).is_empty()
            || terret_source::is_litter(path)
            || project.items.iter().any(is_item)
    };
    kept.extend(
        walk(tree, &home).files.into_iter().filter(|path| !is_known(path)).map(|path| (path, "it is not terret's")),
    );
    kept.sort();
    kept.dedup_by(|inner, outer| inner.0.is_within(&outer.0));
    remove_all_but(tree, &home, &kept)?;
    notes
        .extend(kept.iter().map(|(path, why)| Diagnostic::note("kept", format!("this stays, since {why}")).file(path)));
    Ok(())
}

fn remove_all_but(tree: &mut Tree, path: &RelPath, kept: &[(RelPath, &str)]) -> Result<()> {
    if kept.iter().all(|(inner, _)| !inner.is_within(path)) {
        return tree.stage_removal(path);
    }
    let names = if kept.iter().any(|(own, _)| own == path) { Vec::new() } else { tree.list(path)? };
    names.iter().try_for_each(|(name, _)| remove_all_but(tree, &path.join(name), kept))
}
