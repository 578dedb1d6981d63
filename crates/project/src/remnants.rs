//! Delivers what is left of a pack's plugin once its items are taken out: see [`Remnant`].

use terret_clients::Surface;
use terret_model::{Content, Delivery, Form, Kind, Output, Problem, ProblemKind, Result};
use terret_packs::{Packs, Remnant};
use terret_plan::Plan;
use terret_tree::Tree;

use crate::client_homes::TRUST;

/// `personal` are the surfaces that only this checkout has.
pub(crate) fn add_to_plan(
    tree: &Tree,
    packs: &Packs,
    (team, personal): (&[Surface], &[Surface]),
    plan: &mut Plan,
) -> Result<()> {
    for (pack, Remnant { id, files }) in
        packs.all.iter().flat_map(|pack| pack.remnants.iter().map(move |it| (pack, it)))
    {
        for target in team.iter().chain(personal) {
            let mut delivery = Delivery::new(id, &target.id, Form::None);
            let Some(slot) = target.slots(Kind::Skill).next().filter(|_| target.client.id == Remnant::CLIENT) else {
                let lack =
                    "it takes no workflows, output styles, language servers, `bin` or settings of another's plugin";
                delivery.report(Problem::new(ProblemKind::Unsupported, lack).minor());
                plan.deliveries.push(delivery);
                continue;
            };
            if plan.closed_slots.contains(&slot.path) {
                let message = format!("not delivered, since `{}` cannot be written to", tree.shown(&slot.path));
                delivery
                    .report(Problem::new(ProblemKind::Unsupported, message).hint("make it a folder, and sync again"));
                plan.deliveries.push(delivery);
                continue;
            }
            let folder = tree.resolve_for_writing(&slot.path)?.join(&id.name);
            plan.outputs.extend(files.iter().map(|(path, file)| Output {
                personal: !team.contains(target),
                ignored: pack.is_ignored,
                item: Some(id.clone()),
                ..Output::new(folder.join(path), Content::File(file.clone()))
            }));
            delivery.form = Form::Native;
            delivery.paths = files.keys().map(|path| folder.join(path)).collect();
            if let Some(condition) = target.client.conditions.get(TRUST).filter(|_| !tree.is_home()) {
                delivery.wait_for(TRUST, &condition.cure);
            }
            plan.deliveries.push(delivery);
        }
    }
    Ok(())
}
