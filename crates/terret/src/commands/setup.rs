//! `terret setup`

use std::path::Path;

use serde::Serialize;
use serde_json::{Value, json};
use terret_clients::{Client, Hooks, Registry};
use terret_edit::Document;
use terret_hook::entry::Entry;
use terret_hook::{Hook, Request, SUBFOLDER_GUARDS, event};
use terret_model::{Code, Diagnostic, Place, RelPath, Result};
use terret_project::{Changes, ClientHomes, Environment, Project, Transaction, waiting};
use terret_tree::Tree;

use crate::output::{Exit, Report, Ui};

#[derive(clap::Args)]
pub struct Args {
    /// Take the entries out again
    #[arg(long)]
    remove: bool,
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Serialize)]
pub struct SetUp {
    /// The clients in which a project's guards hold from a subfolder too.
    clients: Vec<String>,
    on_path: bool,
    #[serde(flatten)]
    changes: Changes,
    /// What the project's clients wait for.
    #[serde(skip)]
    waiting: Vec<Diagnostic>,
}

impl Report for SetUp {
    fn render(&self, ui: &mut Ui) {
        self.changes.render(ui);
        if !self.clients.is_empty() && self.changes.are_made {
            ui.say(format!("A project's guards also hold from its subfolders in: {}.", self.clients.join(", ")));
        }
        if !self.on_path {
            let warning = Diagnostic::warning(Code::MissingProgram, "terret is not on PATH, where clients look for it");
            ui.diagnose([&warning.hint("add its folder to PATH in your shell's profile")]);
        }
        ui.diagnose(&self.waiting);
    }

    fn exit(&self) -> Exit {
        Exit::found_if(!self.on_path)
    }
}

pub fn run(args: Args, env: &Environment) -> Result<SetUp> {
    let has_project = env.find_project().is_some() && !env.user && !args.remove;
    let project = has_project.then(|| Project::find(env, &[])).transpose()?;
    let (transaction, mut tree) = Transaction::begin(&env.at_user_scope(), &env.folder, "setup", args.dry_run)?;
    let (homes, mut clients) = (ClientHomes::new(env, &Registry::default()), Vec::new());
    for client in homes.clients()? {
        let Some(dialect) = client.hooks.as_ref().filter(|dialect| dialect.root_only) else { continue };
        let Some(file) = dialect.path.as_ref().and_then(|path| homes.locate(&client, path)) else { continue };
        let is_served = project.iter().flat_map(|project| &project.targets).any(|it| it.client.id == client.id);
        if is_served || file.parent().is_some_and(|folder| env.system.is_folder(folder)) {
            stage_entry(&mut tree, &client, &file, args.remove)?;
            clients.extend((!args.remove).then(|| client.id.clone()));
        }
    }
    let on_path = args.remove || env.has_program("terret");
    Ok(SetUp {
        clients,
        on_path,
        changes: transaction.commit(&tree)?,
        waiting: project.iter().flat_map(waiting).collect(),
    })
}

/// The settings files in which the user has the entry, each by its usual place and with nothing but the entry.
pub fn entries(env: &Environment) -> Result<Vec<(RelPath, String)>> {
    let (homes, mut files) = (ClientHomes::new(env, &Registry::default()), Vec::new());
    for client in homes.clients()? {
        let Some(dialect) = client.hooks.as_ref().filter(|dialect| dialect.root_only) else { continue };
        let Some(path) = &dialect.path else { continue };
        let text = homes.locate(&client, path).and_then(|file| std::fs::read_to_string(file).ok());
        if text.is_some_and(|text| text.contains(SUBFOLDER_GUARDS)) {
            let (key, entry) = entry(&client, dialect);
            let settings = key.iter().rev().fold(json!([entry]), |inner, part| json!({part: inner}));
            files.push((path.clone(), settings.to_string()));
        }
    }
    Ok(files)
}

/// The entry, and the key of the list that holds it.
fn entry(client: &Client, dialect: &Hooks) -> (Vec<String>, Value) {
    let request = Request {
        event: event::PRE_TOOL.into(),
        name: Some(SUBFOLDER_GUARDS.into()),
        client: client.id.clone(),
        user: true,
        ..Request::default()
    };
    let native_event = dialect.native_event(event::PRE_TOOL);
    let key = dialect.key_path().iter().map(|part| part.replace("{event}", native_event)).collect();
    (key, Entry { request, seconds: Hook::default().seconds(), ..Entry::default() }.element(dialect))
}

/// Adds or removes the entry in the client's own settings. It is in no ledger, so a sync leaves it.
fn stage_entry(tree: &mut Tree, client: &Client, file: &Path, remove: bool) -> Result<()> {
    let (Some(dialect), Some(path)) = (&client.hooks, tree.name_of(file)) else { return Ok(()) };
    let Some(data) = dialect.file.as_ref().and_then(|name| client.files.get(name)) else { return Ok(()) };
    let (key, wanted) = entry(client, dialect);
    let path = tree.resolve_for_writing(&path)?;
    let text = tree.read_text(&path)?.unwrap_or_default();
    let mut document = Document::open(&path, data.format, &text)?;
    let list = terret_edit::get(document.value(), &key).and_then(|list| list.as_array()).cloned().unwrap_or_default();
    if remove && list.contains(&wanted) {
        document.remove_element(&key, &wanted)?;
        (1..=key.len()).rev().try_for_each(|length| document.remove_if_empty(&key[..length]))?;
    } else if !remove && !list.contains(&wanted) {
        document.add_element(&key, &wanted, Place::Last)?;
    } else {
        return Ok(());
    }
    tree.stage_text(&path, document.text())
}
