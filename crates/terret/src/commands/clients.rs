//! `terret clients`: what each client reads, and on what evidence.

use serde::Serialize;
use terret_clients::Level;
use terret_model::{Kind, Result};
use terret_probe::facts::Scope;
use terret_probe::pages::{self, Profile, SurfaceProfile};
use terret_project::Environment;

use crate::data_folder::{DataArgs, DataFolder};
use crate::output::{Report, Ui};
use crate::style::{FAINT, GOOD, STRONG, paint};

#[derive(clap::Args)]
pub struct Args {
    /// Show every fact about this client or surface
    id: Option<String>,
    /// Print the manual's page
    #[arg(long)]
    markdown: bool,
    #[command(flatten)]
    data: DataArgs,
}

#[derive(Serialize)]
pub struct Clients {
    clients: Vec<Profile>,
    #[serde(skip)]
    is_one: bool,
    #[serde(skip)]
    markdown: bool,
}

impl Report for Clients {
    fn render(&self, ui: &mut Ui) {
        match (self.clients.first().filter(|_| self.is_one), self.markdown) {
            (Some(one), true) => ui.say(one.markdown().trim_end()),
            (Some(one), false) => details(ui, one),
            (None, true) => ui.say(pages::matrix(&self.clients).trim_end()),
            (None, false) => matrix(ui, &self.clients),
        }
    }
}

pub fn run(args: Args, env: &Environment) -> Result<Clients> {
    let data = DataFolder::open(&args.data, env)?;
    let own = env.find_project().map(|root| terret_source::registry(&env.tree_at(root)?));
    let mut registry = own.transpose()?.unwrap_or_default();
    data.add_to(&mut registry)?;
    let ids = args.id.as_deref().map_or_else(|| registry.ids().collect(), |id| vec![id]);
    let profiles = ids
        .into_iter()
        .map(|id| Profile::of(&registry, id, |surface| data.run(surface)))
        .collect::<Result<Vec<_>>>()?;
    Ok(Clients { clients: profiles, is_one: args.id.is_some(), markdown: args.markdown })
}

fn matrix(ui: &mut Ui, profiles: &[Profile]) {
    let surfaces: Vec<&SurfaceProfile> = profiles.iter().flat_map(|profile| &profile.surfaces).collect();
    let width = surfaces.iter().map(|surface| surface.id.chars().count()).max().unwrap_or_default();
    let kinds = pages::kinds(profiles);
    let header: String = kinds.iter().map(|kind| format!("{kind} ")).collect();
    ui.say(paint(STRONG, format!("{:width$} {header}evidence", "")));
    for surface in surfaces {
        let cell = |kind: &Kind| {
            let marks = [Scope::Project, Scope::User].map(|scope| mark(surface, *kind, scope)).concat();
            format!("{marks}{}", " ".repeat(kind.as_str().len() - 1))
        };
        ui.say(format!("{:width$} {}{}", surface.id, kinds.iter().map(cell).collect::<String>(), surface.standing()));
    }
    ui.say(paint(
        FAINT,
        "Project, then user scope: P probed, d documented, - no place of its own. More: terret clients ID",
    ));
}

fn mark(surface: &SurfaceProfile, kind: Kind, scope: Scope) -> String {
    match surface.slots(kind, scope).map(|slot| slot.level).max() {
        Some(Level::Probed) => paint(GOOD, "P"),
        Some(Level::Documented) => "d".to_owned(),
        None => paint(FAINT, "-"),
    }
}

fn details(ui: &mut Ui, profile: &Profile) {
    for surface in &profile.surfaces {
        ui.say(paint(STRONG, format!("{} ({})", surface.name, surface.id)));
        surface.evidence().iter().for_each(|line| ui.say(line));
        let mut above = None;
        for fact in &surface.facts {
            if above.replace((fact.kind, &fact.place)) != Some((fact.kind, &fact.place)) {
                ui.say(format!("  {} {}", fact.kind, paint(STRONG, &fact.place)));
            }
            let style = if fact.level == Level::Probed { GOOD } else { FAINT };
            ui.say(format!("    {}  {}", paint(style, format!("{:10}", pages::word(fact.level))), fact.statement));
        }
        ui.say("");
    }
    profile.remarks().for_each(|text| ui.say(text));
    profile.changelog.iter().for_each(|url| ui.say(format!("Changes are announced at {url}")));
    profile.recheck.iter().for_each(|text| ui.say(format!("Check again after: {text}")));
}
