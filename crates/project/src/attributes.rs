//! terret's block in `.gitattributes`: forges fold generated files in a review, and scripts keep their line endings.
//!
//! It names folders and endings where it can. A line for each item would make two branches that add one conflict.

use std::collections::BTreeSet;

use terret_apply::{LEDGER_FILE, Ledger, RECORDS_DIR};
use terret_clients::{Registry, Role, Surface};
use terret_hook::touch::TOUCH_FOLDER;
use terret_hook::without_terret::FALLBACK_FOLDER;
use terret_model::{BlockStyle, Content, File, Kind, Output, Ownership, RelPath, Result, SKILL_FILE, SOURCE_DIR};
use terret_plan::UserFiles;
use terret_source::{Config, GitMode, Items, is_litter};
use terret_tree::git::{IgnoredBy, pattern};
use terret_tree::{Entry, Tree};

const FILE: &str = ".gitattributes";
const PACKS: &str = ".terret/packs";
/// Always named, so that a first script changes no line.
const SCRIPT_ENDINGS: [&str; 2] = ["py", "sh"];
/// A folder that also holds people's files is named as a whole if it has this many generated ones for each.
const COPIES_FOR_AN_EXCEPTION: usize = 3;

/// The block, if the team has a generated file or a hook's script.
pub(crate) fn block(
    tree: &Tree,
    ledger: &Ledger,
    config: &Config,
    registry: &Registry,
    items: &Items,
    outputs: &[Output],
) -> Result<Option<Output>> {
    let path = RelPath::of(FILE);
    // An archive of the repository has the block and no `.git`.
    if (tree.repository().is_none() && ledger.at(&path).is_empty()) || config.standalone {
        return Ok(None);
    }
    let (mut generated, mut scripts, user_files) = (BTreeSet::new(), Vec::new(), UserFiles::new(tree, ledger));
    for output in outputs.iter().filter(|output| !output.personal && !output.follows && !output.ignored) {
        let is_whole = match output.content {
            Content::File(_) | Content::Link(_) => true,
            // A package's settings repeat those of the root, which stay in the review.
            Content::Key { .. } | Content::Element { .. } => {
                is_in_package(&output.path) && !user_files.exists(&output.path)?
            }
            _ => false,
        };
        if is_whole
            && (config.git == GitMode::Commit || output.path.is_within(SOURCE_DIR))
            && tree.ignored_by(&output.path)? != Some(IgnoredBy::Repository)
        {
            scripts
                .extend(matches!(&output.content, Content::File(file) if is_script(file)).then(|| output.path.clone()));
            generated.insert(&output.path);
        }
    }
    for hook in items.hooks.iter().filter(|hook| hook.meta.path.is_within(SOURCE_DIR)) {
        for path in hook.own_files.iter().filter_map(|word| hook.meta.path.folder().follow(word)) {
            scripts.extend(tree.read(&path)?.filter(is_script).map(|_| path));
        }
    }
    if generated.is_empty() && scripts.is_empty() {
        return Ok(None);
    }

    let mut folders = places(tree, &registry.targets(&config.clients)?)?;
    let own_lines = terret_edit::block::remove(&path, BlockStyle::Hash, &tree.read_text(&path)?.unwrap_or_default());
    let own_lines = own_lines.unwrap_or_default();
    let mut exceptions = BTreeSet::new();
    folders.retain(|folder| {
        let Some(own) = own_in(tree, ledger, folder, &generated) else { return false };
        let copies = || {
            let within = generated.iter().filter(|path| path.is_within(folder));
            within.map(|path| copy_pattern(path, &generated)).collect::<BTreeSet<_>>().len()
        };
        let is_marked =
            own.is_empty() || (own.len() * COPIES_FOR_AN_EXCEPTION <= copies() && !may_mark(&own_lines, folder));
        exceptions.extend(own.into_iter().filter(|_| is_marked));
        is_marked
    });
    folders.extend([TOUCH_FOLDER, FALLBACK_FOLDER].map(|name| RelPath::of(SOURCE_DIR).join(name)));
    folders.insert(RelPath::of(RECORDS_DIR));
    // What a pack runs is copied into the source so that it is reviewed.
    generated.retain(|path| !path.is_within(PACKS) && !folders.iter().any(|folder| path.is_within(folder)));
    let mut patterns: BTreeSet<String> = folders.iter().map(|folder| spelt(folder) + "/**").collect();
    for path in generated.iter().copied().chain([&RelPath::of(LEDGER_FILE)]) {
        patterns.insert(copy_pattern(path, &generated));
    }
    let mut endings: BTreeSet<String> =
        scripts.iter().filter(|script| !wants_crlf(&own_lines, script)).map(script_pattern).collect();
    endings.extend(SCRIPT_ENDINGS.map(|ending| format!("/.*/**/*.{ending}")));

    let marks = patterns.iter().map(|pattern| format!("{pattern} linguist-generated\n"));
    let marks = marks.chain(exceptions.iter().map(|pattern| format!("{pattern} !linguist-generated\n")));
    let text = marks.chain(endings.iter().map(|pattern| format!("{pattern} text=auto eol=lf\n"))).collect();
    Ok(Some(Output::new(path, Content::Block { style: BlockStyle::Hash, text })))
}

fn is_in_package(path: &RelPath) -> bool {
    !path.as_str().starts_with('.') && !path.folder().is_root()
}

fn is_script(file: &File) -> bool {
    file.bytes.starts_with(b"#!")
}

/// The folders that terret may write these surfaces' documents to, without those that git ignores.
fn places(tree: &Tree, surfaces: &[Surface]) -> Result<BTreeSet<RelPath>> {
    let mut folders = BTreeSet::new();
    let slots = surfaces.iter().flat_map(|surface| Kind::ALL.into_iter().flat_map(|kind| surface.slots(kind)));
    for slot in slots.filter(|slot| slot.role <= Role::Own && slot.list.is_none()) {
        if let Some(real) = tree.resolve(&slot.path)?.filter(|real| !real.is_root() && !real.is_within(SOURCE_DIR))
            && tree.ignored_by(&real.join(SKILL_FILE))? != Some(IgnoredBy::Repository)
        {
            folders.insert(real);
        }
    }
    Ok(folders)
}

/// A pattern for each thing in `folder` that people write and commit. A generated skill counts as a whole.
fn own_in(tree: &Tree, ledger: &Ledger, folder: &RelPath, generated: &BTreeSet<&RelPath>) -> Option<Vec<String>> {
    let mut own = Vec::new();
    for (name, entry) in tree.list(folder).ok()? {
        let path = folder.join(name);
        if generated.contains(&path) || generated.contains(&path.join(SKILL_FILE)) {
            continue;
        }
        if entry == Entry::Folder {
            let inner = own_in(tree, ledger, &path, generated)?;
            let is_all_own = !inner.is_empty() && !generated.iter().any(|copy| copy.is_within(&path));
            own.extend(if is_all_own { vec![spelt(&path) + "/**"] } else { inner });
        } else if !(ledger.owns_file(&path) || is_litter(&path) || tree.is_ignored(&path) == Ok(true)) {
            own.push(spelt(&path));
        }
    }
    Some(own)
}

/// The pattern of a generated file, or of the generated skill that it is a part of.
fn copy_pattern(path: &RelPath, generated: &BTreeSet<&RelPath>) -> String {
    let skill = path.ancestors().filter(|folder| generated.contains(&folder.join(SKILL_FILE))).last();
    skill.map_or_else(|| spelt(path), |folder| spelt(&folder) + "/**")
}

/// Whether one of the user's lines may mark a file in `folder`. An exception in the block would overrule it.
fn may_mark(lines: &str, folder: &RelPath) -> bool {
    let top = folder.as_str().split('/').next().unwrap_or_default();
    let mut marking = lines.lines().filter(|line| line.contains("linguist-generated"));
    marking.any(|line| line.contains(top) || line.starts_with('*'))
}

/// Whether one of the user's lines gives CRLF to all files with this ending, as is usual for `*.ps1`.
fn wants_crlf(lines: &str, script: &RelPath) -> bool {
    let Some((_, ending)) = script.name().rsplit_once('.') else { return false };
    lines.lines().map(str::split_whitespace).any(|mut words| {
        words.next().and_then(|pattern| pattern.strip_prefix("*.")) == Some(ending) && words.any(|it| it == "eol=crlf")
    })
}

/// Scripts in the folders of terret and the clients are named by their ending.
fn script_pattern(script: &RelPath) -> String {
    match script.name().rsplit_once('.') {
        Some((_, ending)) if script.as_str().starts_with('.') && ending.chars().all(char::is_alphanumeric) => {
            format!("/.*/**/*.{ending}")
        }
        _ => spelt(script),
    }
}

/// Unlike an ignore file, this one cannot escape white space.
fn spelt(path: &RelPath) -> String {
    pattern(path).replace("\\ ", "?").replace('\t', "?")
}
