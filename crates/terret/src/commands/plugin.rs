//! `terret plugin`

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::json;
use terret_apply::{Conflict, Ledger, Options};
use terret_hook::shell::quote;
use terret_model::{CONFIG_FILE, Code, Delivery, Diagnostic, Failure, Form, RelPath, Result, SOURCE_DIR};
use terret_plugin::{About, Built, Input};
use terret_project::{Changes, Environment, Sources, Transaction, packs, roots};
use terret_tree::{Tree, real_path};

use crate::output::{Report, Ui};
use crate::report::synced::summary;
use crate::style::{FAINT, STRONG, paint};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Write the source as each client's plugin, with their marketplaces
    Build(Build),
}

#[derive(clap::Args)]
struct Build {
    /// The folder to write; it becomes the marketplace
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Only these of claude, codex, copilot, cursor, gemini and agent-plugin; the others' files stay as they are
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    clients: Vec<String>,
    /// Overwrite edited output and files in the way
    #[arg(long)]
    force: bool,
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Serialize)]
pub struct Plugins {
    plugins: Vec<Plugin>,
    deliveries: Vec<Delivery>,
    #[serde(flatten)]
    changes: Changes,
    #[serde(skip)]
    diagnostics: Vec<Diagnostic>,
}

#[derive(Serialize)]
struct Plugin {
    id: String,
    format: String,
    folder: RelPath,
    /// The command that installs it.
    install: Option<String>,
    #[serde(skip)]
    carries: String,
}

impl Report for Plugins {
    fn render(&self, ui: &mut Ui) {
        let width = self.plugins.iter().map(|plugin| plugin.id.len()).max().unwrap_or(0);
        for plugin in &self.plugins {
            ui.say(format!("{}  {}", paint(STRONG, format!("{:width$}", plugin.id)), plugin.carries));
            if let Some(command) = &plugin.install {
                ui.say(format!("{:width$}  {}", "", paint(FAINT, command)));
            }
        }
        self.changes.render(ui);
        ui.diagnose(&self.diagnostics);
    }
}

pub fn run(args: Args, env: &Environment) -> Result<Plugins> {
    let Action::Build(args) = args.action;
    let (containers, root) = (terret_plugin::containers(&args.clients)?, roots::project(env)?);
    let out = real_path(&env.folder.join(&args.out));
    check_folder(&out, root, &args.out)?;
    let Sources { tree, registry, config, packs, mut source, .. } = Sources::read_for_plugin(env, env.tree_at(root)?)?;
    source.shared.hooks.retain(|item| item.meta.id.name != terret_auto::HOOK_NAME);
    let (about, layers) = (About::read(&tree)?, packs::layers(&packs));
    let input = Input {
        needs_project: &|meta| meta.layer.pack().is_some() && terret_packs::leads_to_a_base(&meta.id),
        project: &tree,
        packs: &layers,
        config: &config,
        registry: &registry,
        items: &source.shared,
        about: &about,
    };
    let built = terret_plugin::build(&containers, &input)?;

    let (transaction, mut output) = Transaction::begin(env, &out, "plugin build", args.dry_run)?;
    stage(&mut output, &built, &args)?;
    // A plugin is read as a whole, so it is as private as its most private item.
    let closed = terret_project::private_items(&tree, &source.shared).into_values().fold(0, |all, bits| all | bits);
    built.iter().flat_map(|built| &built.outputs).for_each(|file| output.close(&file.path, closed));
    let changes = transaction.commit(&output)?;
    let plugins = built.iter().map(|built| describe(built, &about.name, &args.out)).collect();
    let deliveries: Vec<Delivery> = built.into_iter().flat_map(|built| built.deliveries).collect();
    let remnants =
        packs.without_remnants("a built plugin has no workflows, output styles, language servers, `bin` or settings");
    let warnings = source.warnings.into_iter().chain(packs.diagnostics()).chain(remnants).chain(about.warning);
    let diagnostics = warnings.chain(losses(deliveries.iter())).collect();
    Ok(Plugins { plugins, deliveries, changes, diagnostics })
}

/// The output keeps a ledger of its own, and must not become part of what it is built from.
fn check_folder(out: &Path, root: &Path, given: &Path) -> Result<()> {
    if out.join(CONFIG_FILE).exists() || out.starts_with(root.join(SOURCE_DIR)) || out.is_file() {
        let problem = Diagnostic::error(Code::PluginOut, "the output needs a folder of its own").file(given.display());
        return Err(problem.hint("give a new one, such as `--out dist`").into());
    }
    Ok(())
}

fn stage(tree: &mut Tree, built: &[Built], args: &Build) -> Result<()> {
    let outputs: Vec<_> = built.iter().flat_map(|built| built.outputs.iter().cloned()).collect();
    let only = |path: &RelPath| built.iter().any(|built| built.container.holds(path));
    let options = Options {
        force: args.force,
        exact: true,
        only: (!args.clients.is_empty()).then_some(&only as _),
        ..Options::default()
    };
    let conflicts = terret_apply::reconcile(tree, &Ledger::read(tree)?, &outputs, &options)?.conflicts;
    let error = |conflict: &Conflict| {
        let file = args.out.join(conflict.path.as_str()).display().to_string().replace(std::path::MAIN_SEPARATOR, "/");
        conflict.diagnostic().file(file).hint("move the file away, or add `--force` to overwrite it")
    };
    if conflicts.is_empty() { Ok(()) } else { Err(Failure(conflicts.iter().map(error).collect())) }
}

fn describe(Built { container, folder, deliveries, .. }: &Built, name: &str, out: &Path) -> Plugin {
    // A bare name would be taken for a repository.
    let out = if out.starts_with(".") || out.starts_with("..") { out.to_owned() } else { Path::new(".").join(out) };
    let place = |path: &Path| json!(quote(&path.to_string_lossy()));
    let values = [("name", json!(name)), ("out", place(&out)), ("plugin", place(&out.join(folder.as_str())))];
    Plugin {
        id: container.id.clone(),
        format: container.name.clone(),
        folder: folder.clone(),
        install: terret_hook::template::fill(&json!(container.install), &values).as_str().map(str::to_owned),
        carries: summary(deliveries.iter().filter(|delivery| delivery.form != Form::None)),
    }
}

/// A warning for each cause of problems and a note for each condition, shared by the plugins whose same items it hits.
fn losses<'a>(deliveries: impl Iterator<Item = &'a Delivery>) -> Vec<Diagnostic> {
    let mut hit: BTreeMap<_, BTreeSet<String>> = BTreeMap::new();
    for delivery in deliveries {
        let problems = delivery.problems.iter().map(|it| (Some(it.kind), &it.message, it.hint.as_ref()));
        for cause in problems.chain(delivery.notes.iter().map(|note| (None, note, None))) {
            hit.entry((cause, &delivery.client)).or_default().insert(delivery.item().to_string());
        }
    }
    let mut alike: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for ((cause, client), items) in hit {
        alike.entry((cause.0.is_none(), cause, Vec::from_iter(items))).or_default().push(client);
    }
    let diagnostics = alike.into_iter().map(|((_, (kind, message, hint), items), clients)| {
        let message = format!("{}: {}: {message}", clients.join(", "), terret_model::text::some_of(&items, 5));
        let found =
            kind.map_or(Diagnostic::note(Code::Plugin, &message), |kind| Diagnostic::warning(kind.code(), &message));
        Diagnostic { hint: hint.cloned(), ..found }
    });
    diagnostics.collect()
}
