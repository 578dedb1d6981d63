//! The files of a base that are not pages: skills, subagents, hooks, templates and assets.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde_json::{Value, json};
use terret_model::{Code, Diagnostic, RelPath, Result, text};

use crate::layout::{Layout, excerpt, inside};
use crate::page::Page;
use crate::tools::invalid;
use crate::write::{Draft, Event};
use crate::{conflict, read, secrets};

/// What the artifacts' folder may hold. The base's own settings are not among them: writers cannot loosen those.
const PARTS: [&str; 9] =
    ["skills", "agents", "commands", "rules", "hooks", "templates", "mcp", "mcp.json", "instructions.md"];
/// Files there that change no client.
const TEMPLATES: &str = "templates";
const LISTED: usize = 500;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ArtifactRead {
    path: Option<String>,
    offset: Option<usize>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ArtifactWrite {
    path: String,
    content: Option<String>,
    base64: Option<bool>,
    executable: Option<bool>,
    delete: Option<bool>,
    if_match: Option<String>,
}

/// The part of the artifacts' folder that `file` is in.
fn part<'a>(layout: &Layout, file: &'a RelPath) -> Option<&'a str> {
    let rest = file.below(layout.artifacts()).filter(|rest| !rest.split('/').any(|name| name.starts_with('.')))?;
    rest.split('/').next().filter(|first| PARTS.contains(first) || conflict::original(file).is_some())
}

fn is_artifact(layout: &Layout, file: &RelPath) -> bool {
    let is_asset = layout.in_bundle(file).is_some() && !file.name().to_lowercase().ends_with(".md");
    is_asset || (part(layout, file).is_some() && layout.id(file).is_none())
}

fn artifact(layout: &Layout, path: &str) -> Result<RelPath> {
    inside(path).filter(|file| is_artifact(layout, file)).ok_or_else(|| {
        let skill = layout.artifacts().join("skills/NAME/SKILL.md");
        Diagnostic::error(Code::InvalidPath, format!("`{}` is not an artifact or asset of this base", excerpt(path)))
            .hint(format!(
                "use a path such as `{skill}` or `{}`; pages are concepts",
                layout.bundle().join("images/a.png")
            ))
            .into()
    })
}

pub fn list(layout: &Layout) -> Vec<RelPath> {
    let mut files = layout.files(&layout.artifacts());
    files.extend(if layout.cartographer { Vec::new() } else { layout.files(&RelPath::root()) });
    files.retain(|file| is_artifact(layout, file));
    files
}

pub fn is_executable(layout: &Layout, file: &RelPath) -> bool {
    let found = layout.root.join(file.as_str()).metadata();
    #[cfg(unix)]
    return found.is_ok_and(|found| std::os::unix::fs::MetadataExt::mode(&found) & 0o100 != 0);
    #[cfg(not(unix))]
    found.is_ok_and(|_| false)
}

/// A hash of everything that the base gives to clients, equal in every clone of one commit, and how many files that is.
pub fn revision(layout: &Layout) -> Result<(String, usize)> {
    let mut files = layout.files(&layout.artifacts());
    files.retain(|file| part(layout, file).is_some_and(|part| part != TEMPLATES) && conflict::original(file).is_none());
    let line = |file: &RelPath| -> Result<String> {
        let bytes = std::fs::read(layout.on_disk(file)?).map_err(|error| Diagnostic::io("read", file, &error))?;
        let hash = text::sha256(str::from_utf8(&bytes).map(text::normalise).as_deref().map_or(&bytes, str::as_bytes));
        Ok(format!("{hash} {} {file}\n", u8::from(is_executable(layout, file))))
    };
    Ok((text::sha256(files.iter().map(line).collect::<Result<String>>()?.as_bytes()), files.len()))
}

/// One file, or the list of them.
pub fn read(layout: &Layout, read: &ArtifactRead) -> Result<Value> {
    let path = read.path.as_deref().unwrap_or_default().trim_end_matches('/');
    if path.is_empty() || inside(path).is_some_and(|folder| layout.on_disk(&folder).is_ok_and(|path| path.is_dir())) {
        let paths: Vec<_> = list(layout).into_iter().filter(|file| file.is_within(path)).collect();
        let shown: Vec<_> = paths.iter().skip(read.offset.unwrap_or_default()).take(LISTED).collect();
        return Ok(json!({"paths": shown, "total": paths.len()}));
    }
    let file = artifact(layout, path)?;
    let missing =
        || Diagnostic::error(Code::NotFound, "there is no such file").file(&file).hint("leave out `path` for a list");
    let bytes = layout.read(&file)?.ok_or_else(missing)?;
    let mut answer =
        json!({"path": file, "content_hash": text::sha256(&bytes), "executable": is_executable(layout, &file)});
    let text = str::from_utf8(&bytes).ok().filter(|text| !text.contains('\0'));
    answer["base64"] = text.is_none().into();
    read::put_part(
        &mut answer,
        "content",
        &text.map_or_else(|| STANDARD.encode(&bytes).into(), secrets::redact),
        read.offset,
    );
    Ok(answer)
}

pub fn write(draft: &mut Draft, write: ArtifactWrite) -> Result<Value> {
    let layout = draft.view.layout;
    let file = artifact(layout, &write.path)?;
    draft.guard(&file, write.if_match.as_deref())?;
    let existed = layout.exists(&file);
    let content = match (write.content, write.delete.unwrap_or_default()) {
        (None, true) if existed => None,
        (None, true) => return Err(Diagnostic::error(Code::NotFound, "there is no such file").file(&file).into()),
        (Some(encoded), false) if write.base64 == Some(true) => {
            Some(STANDARD.decode(encoded.replace(['\r', '\n'], "")).map_err(|_| invalid("`content` is not base64"))?)
        }
        (Some(text), false) => Some(text.into_bytes()),
        _ => return Err(invalid("give either `content` or `delete`")),
    };
    let hash = content.as_deref().map(text::sha256);
    if let Some(content) = &content {
        validate(layout, &file, content)?;
        draft.executable.extend(write.executable.map(|executable| (file.clone(), executable)));
    }
    let event = if content.is_none() {
        Event::Deletion
    } else if existed {
        Event::Update
    } else {
        Event::Creation
    };
    draft.record(event, &file, file.to_string());
    draft.view.staged.insert(file.clone(), content);
    Ok(json!({"path": file, "content_hash": hash}))
}

/// Refuses a file that would break the next `terret sync` of everyone who uses the base.
fn validate(layout: &Layout, file: &RelPath, content: &[u8]) -> Result<()> {
    let parts: Vec<&str> = file.below(layout.artifacts()).unwrap_or_default().split('/').collect();
    let format = match parts.as_slice() {
        ["hooks", _, "hook.toml"] => terret_model::Format::Toml,
        ["hooks", _, "hook.json"] | ["mcp.json"] | ["mcp", _] => terret_model::Format::Jsonc,
        ["skills", _, "SKILL.md"] | ["agents", ..] => {
            let page = Page::parse(file, text::utf8(file, content)?);
            let problem = page.problem.clone().or_else(|| {
                let missing =
                    Diagnostic::error(Code::MissingField, "clients choose this by its `description`, and it has none");
                page.field("description").is_none().then(|| missing.at(file, 1).hint("add it to the frontmatter"))
            });
            return problem.map_or(Ok(()), |problem| Err(problem.into()));
        }
        _ => return Ok(()),
    };
    terret_edit::parse(file, format, text::utf8(file, content)?).map(drop)
}
