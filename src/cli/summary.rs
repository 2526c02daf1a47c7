//! The state of a world as a short table.

use crate::error::Result;
use crate::export::label;
use crate::text::{count, rounded, short, whole_list};
use crate::world::World;

/// A larger world shows its first and last bodies.
const MAX_ROWS: usize = 12;
const WIDEST_NAME: usize = 24;

pub(super) fn of(world: &World) -> Result<String> {
    let stats = world.stats();
    let (bodies, steps) = (count(world.body_count(), "body"), count(stats.steps as usize, "step"));
    let mut lines =
        vec![format!("t = {}: {bodies}, {steps} of {}", short(world.time()), world.describe_method())];
    lines.extend(world.explain_choice().filter(|_| stats.steps > 0));
    lines.extend(world.explain_contact());
    if world.body_count() > 0 {
        lines.extend(table(world)?);
        let energy = rounded(world.energy_to_show()?, 9);
        lines.push(format!("energy = {energy}, momentum = {}", whole_list(world.momentum().as_slice())));
    }
    for (name, reading) in &world.read_probes()? {
        lines.push(format!("{} = {}", printable(name), whole_list(reading.parts())));
    }
    Ok(lines.join("\n"))
}

fn printable(name: &str) -> String {
    let shown = name.chars().take(WIDEST_NAME).map(|c| if c.is_control() { ' ' } else { c });
    shown.chain((name.chars().count() > WIDEST_NAME).then_some('…')).collect()
}

fn table(world: &World) -> Result<Vec<String>> {
    let ids = world.model().bodies.ids();
    let (first, last) =
        if ids.len() > MAX_ROWS { (&ids[..MAX_ROWS - 4], &ids[ids.len() - 2..]) } else { (ids, &[][..]) };
    let mut rows = vec![["body", "x", "y", "z", "vx", "vy", "vz"].map(String::from).to_vec()];
    for &id in first.iter().chain(last) {
        let (pos, vel) = (world.position(id)?, world.velocity(id)?);
        let numbers = pos.iter().chain(&vel).map(|&x| short(x));
        rows.push([printable(&label(world, id)?)].into_iter().chain(numbers).collect());
    }
    if !last.is_empty() {
        rows.insert(1 + first.len(), vec![format!("({} more)", ids.len() - first.len() - last.len())]);
    }
    Ok(super::table::align(&rows))
}
