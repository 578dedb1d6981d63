//! `terret clients`: what each client reads, and on what evidence.

use terret_clients::Level;
use terret_model::{Kind, Result};
use terret_probe::facts::Scope;
use terret_probe::pages::{self, Profile, SurfaceProfile};

use crate::context::Context;
use crate::data_folder::{DataArgs, DataFolder};
use crate::outcome::Outcome;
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

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let data = DataFolder::open(&args.data, context)?;
    let own = context.find_project().map(|root| terret_source::registry(&terret_tree::Tree::new(root)));
    let mut registry = own.transpose()?.unwrap_or_default();
    data.add_to(&mut registry)?;
    let ids = args.id.as_deref().map_or_else(|| registry.ids().collect(), |id| vec![id]);
    let profiles = ids
        .into_iter()
        .map(|id| Profile::of(&registry, id, |surface| data.run(surface)))
        .collect::<Result<Vec<_>>>()?;
    let mut outcome = Outcome::default();
    match (profiles.first().filter(|_| args.id.is_some()), args.markdown) {
        (Some(one), true) => outcome.say(one.markdown().trim_end()),
        (Some(one), false) => details(&mut outcome, one),
        (None, true) => outcome.say(pages::matrix(&profiles).trim_end()),
        (None, false) => matrix(&mut outcome, &profiles),
    }
    outcome.set("clients", profiles);
    Ok(outcome)
}

fn matrix(outcome: &mut Outcome, profiles: &[Profile]) {
    let surfaces: Vec<&SurfaceProfile> = profiles.iter().flat_map(|profile| &profile.surfaces).collect();
    let width = surfaces.iter().map(|surface| surface.id.chars().count()).max().unwrap_or_default();
    let kinds = pages::kinds(profiles);
    let header: String = kinds.iter().map(|kind| format!("{kind} ")).collect();
    outcome.say(paint(STRONG, format!("{:width$} {header}evidence", "")));
    for surface in surfaces {
        let cell = |kind: &Kind| {
            let marks = [Scope::Project, Scope::User].map(|scope| mark(surface, *kind, scope)).concat();
            format!("{marks}{}", " ".repeat(kind.as_str().len() - 1))
        };
        outcome.say(format!(
            "{:width$} {}{}",
            surface.id,
            kinds.iter().map(cell).collect::<String>(),
            surface.standing()
        ));
    }
    outcome.say(paint(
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

fn details(outcome: &mut Outcome, profile: &Profile) {
    for surface in &profile.surfaces {
        outcome.say(paint(STRONG, format!("{} ({})", surface.name, surface.id)));
        surface.evidence().iter().for_each(|line| outcome.say(line));
        let mut above = None;
        for fact in &surface.facts {
            if above.replace((fact.kind, &fact.place)) != Some((fact.kind, &fact.place)) {
                outcome.say(format!("  {} {}", fact.kind, paint(STRONG, &fact.place)));
            }
            let style = if fact.level == Level::Probed { GOOD } else { FAINT };
            outcome.say(format!("    {}  {}", paint(style, format!("{:10}", pages::word(fact.level))), fact.statement));
        }
        outcome.say("");
    }
    profile.remarks().for_each(|text| outcome.say(text));
    profile.changelog.iter().for_each(|url| outcome.say(format!("Changes are announced at {url}")));
    profile.recheck.iter().for_each(|text| outcome.say(format!("Check again after: {text}")));
}
