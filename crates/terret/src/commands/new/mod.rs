//! `terret new`

mod kin;

use serde::Serialize;
use serde_json::{Map, Value};
use terret_hook::Hook;
use terret_model::layers::SERVERS_FILE;
use terret_model::{Code, Diagnostic, File, Format, ItemId, Kind, LOCAL_DIR, RelPath, Result, SKILL_FILE, SOURCE_DIR};
use terret_project::{Changes, Environment, Sources, Transaction, roots};
use terret_tree::{Node, Tree};

use self::kin::{Kin, add_key};
use crate::output::{Report, Ui};

#[derive(clap::Args)]
pub struct Args {
    /// The kind of item
    kind: Scaffold,
    /// Its name; a rule or command may have folders, as in `db/reset`
    name: String,
    /// For an MCP server, after `--`: its program and arguments, or its URL
    #[arg(last = true, value_name = "COMMAND", required_if_eq("kind", "mcp"))]
    server: Vec<String>,
    /// Put it in the personal layer, which is never committed
    #[arg(long)]
    local: bool,
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::ValueEnum, Clone, Copy)]
enum Scaffold {
    Rule,
    Skill,
    #[value(alias = "subagent")]
    Agent,
    Command,
    /// An MCP server
    #[value(alias = "server")]
    Mcp,
    Hook,
    /// Guidance for review bots
    Review,
}

impl Scaffold {
    fn kind(self) -> Kind {
        match self {
            Self::Rule => Kind::Rule,
            Self::Skill => Kind::Skill,
            Self::Agent => Kind::Agent,
            Self::Command => Kind::Command,
            Self::Mcp => Kind::Mcp,
            Self::Hook => Kind::Hook,
            Self::Review => Kind::Review,
        }
    }

    /// Its file below the source folder, and the text.
    fn file(self, name: &RelPath) -> (String, String) {
        let own = Value::from(name.name());
        match self {
            Self::Rule => (
                format!("rules/{name}.md"),
                "---\ndescription: What this rule is about\n# Without globs it is always on.\n# globs: [\"src/**/*.ts\"]\n---\n\nWrite the rule here.\n".into(),
            ),
            Self::Skill => (
                format!("skills/{name}/{SKILL_FILE}"),
                format!("---\nname: {own}\ndescription: What this skill does, and when to use it\n---\n\nWrite the steps here. Other files in this folder go with it.\n"),
            ),
            Self::Agent => (
                format!("agents/{name}.md"),
                format!("---\nname: {own}\ndescription: When to hand work to this subagent\n# tools: Read, Grep, Glob\n# model: fast\n---\n\nWrite its instructions here.\n"),
            ),
            Self::Command => (
                format!("commands/{name}.md"),
                "---\ndescription: What this command does\n---\n\nWrite the prompt here. The user adds: $ARGUMENTS\n".into(),
            ),
            Self::Mcp => (SERVERS_FILE.into(), String::new()),
            Self::Hook => (
                format!("hooks/{name}/{}", terret_hook::HOOK_FILE),
                "event = \"PreToolUse\"\ntools = [\"Bash\"]\ncommand = \"./run.sh\"\n# timeout = 30\n# on_error = \"allow\"\n".into(),
            ),
            Self::Review => (format!("reviews/{name}.md"), "Write what a reviewer should look for here.\n".into()),
        }
    }
}

#[derive(Serialize)]
pub struct Created {
    #[serde(flatten)]
    changes: Changes,
    path: String,
}

impl Report for Created {
    fn render(&self, ui: &mut Ui) {
        self.changes.render(ui);
        if self.changes.are_made {
            ui.say(format!("Edit it, then run `{}`.", ui.command("sync")));
        }
    }
}

pub fn run(args: Args, env: &Environment) -> Result<Created> {
    let invalid =
        |message: String| Diagnostic::error(Code::InvalidName, message).hint("use letters, digits and hyphens");
    let name = RelPath::new(args.name.strip_suffix(".md").unwrap_or(&args.name))
        .map_err(|error| invalid(error.to_string()))?;
    if name.is_root() || name.parts().any(|part| part.starts_with('.') || part.contains(char::is_control)) {
        return Err(invalid(format!("`{}` cannot be an item's name", args.name.escape_debug())).into());
    }
    let id = ItemId::new(args.kind.kind(), name.as_str());
    if id.kind != Kind::Mcp && !name.fits_windows() {
        let message = format!("git on Windows cannot check out a file called `{name}`");
        return Err(Diagnostic::error(Code::InvalidName, message).hint("choose another name").into());
    }
    if matches!(id.kind, Kind::Hook | Kind::Mcp) && !name.folder().is_root() {
        return Err(invalid(format!("the name of this {} has no folders", id.kind.noun())).into());
    }
    if id.kind != Kind::Mcp && !args.server.is_empty() {
        let error = Diagnostic::error(Code::InvalidValue, "only an MCP server takes a command");
        return Err(error.hint("leave out `--` and what follows").into());
    }
    let (transaction, mut tree) = Transaction::begin(env, roots::project(env)?, "new", args.dry_run)?;
    let sources = Sources::read(env, tree.clone())?;
    let layer = if args.local { &sources.source.personal } else { &sources.source.shared };
    if let Some(meta) = layer.metas().find(|meta| meta.id == id && meta.layer.pack().is_none()) {
        return Err(exists(&meta.path).into());
    }
    let kin = if args.local { None } else { Kin::of(id.kind, &sources)? };
    let (file, text) = args.kind.file(&name);
    let own = RelPath::of(if args.local { LOCAL_DIR } else { SOURCE_DIR }).join(file);
    let path = match (id.kind, kin) {
        (Kind::Mcp, kin) => {
            let entry = server_entry(&args.server);
            let server = terret_source::parse_server(&sources.registry, &id.name, &entry.clone().into())?;
            match kin.map(|kin| kin.add_server(&mut tree, &server)).transpose()?.flatten() {
                Some(home) => home,
                None => {
                    add_key(&mut tree, &own, Format::Jsonc, &["mcpServers".into()], &id.name, entry).map(|()| own)?
                }
            }
        }
        (Kind::Hook, kin) => {
            let hook = Hook::parse(own.as_str(), &text)?;
            let example = File { executable: true, ..File::text(include_str!("../hook/example.sh")) };
            match kin.map(|kin| kin.add_hook(&mut tree, &id.name, &hook)).transpose()?.flatten() {
                Some(script) => create(&mut tree, script, example)?,
                None => {
                    if tree.kind(&own.folder().join("run.sh"))?.is_none() {
                        create(&mut tree, own.folder().join("run.sh"), example)?;
                    }
                    create(&mut tree, own, File::text(text))?
                }
            }
        }
        (kind, Some(kin)) if kind.is_document() => {
            let mut document = terret_source::parse_document(&sources.registry, id, &own, &text)?;
            document.folder = name.folder();
            let (path, text) = kin.document(&tree, &document).unwrap_or((own, text));
            create(&mut tree, path, File::text(text))?
        }
        _ => create(&mut tree, own, File::text(text))?,
    };
    if args.local {
        terret_apply::hide_exposed_layer(&mut tree)?;
    }
    let Sources { tree, .. } = Sources::read(env, tree)?;
    Ok(Created { changes: transaction.commit(&tree)?, path: tree.shown(&path) })
}

fn exists(path: &RelPath) -> Diagnostic {
    Diagnostic::error(Code::DuplicateName, "this item exists already")
        .file(path)
        .hint("edit it, or choose another name")
}

fn create(tree: &mut Tree, path: RelPath, file: File) -> Result<RelPath> {
    if tree.kind(&path)?.is_some() {
        return Err(exists(&path).into());
    }
    tree.stage(&tree.resolve_for_writing(&path)?, Node::File(file))?;
    Ok(path)
}

/// A server as `mcp.json` spells it.
fn server_entry(words: &[String]) -> Map<String, Value> {
    let keys: Vec<(&str, Value)> = match words {
        [url] if url.starts_with("http://") || url.starts_with("https://") => {
            vec![("type", "http".into()), ("url", url.as_str().into())]
        }
        [] => Vec::new(),
        [program] => vec![("command", program.as_str().into())],
        [program, args @ ..] => vec![("command", program.as_str().into()), ("args", args.into())],
    };
    keys.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
}
