//! Says which joints and contacts don't hold, or can't.

use super::mending::NEAR;
use super::rows::{Kind, Owner, Row};
use super::survey::Survey;
use crate::error::{Error, Result};
use crate::numerics::{Law, Solved, largest};
use crate::source::Location;
use crate::text;
use crate::world::World;

/// A joint that stays off by so many tolerances cannot hold.
pub(super) const MOST_VIOLATION: f64 = 1e5;

pub(super) const CANNOT_FOLLOW: &str = "see that they can follow what is animated or moves with time; a straight chain can't tell which way to buckle, so start it a little bent";

impl Survey {
    /// The deepest overlap, as a share of its pair's size.
    pub fn deepest_share(&self) -> f64 {
        largest(self.sites.iter().map(|site| site.spot.gap.min(0.0) / site.pair.size))
    }

    /// Refuses impulses that leave a row that must hold far from doing so.
    pub fn refuse_unmet(&self, world: &World, time: f64, laws: &[Law], solved: &Solved) -> Result<()> {
        let least = 0.05
            * largest(
                self.rows.iter().zip(laws).filter(|(_, law)| **law != Law::Idle).map(|(row, _)| row.rate),
            );
        // Redundant rows that all hold may still disagree by their rounding.
        let is_off = |(index, row): (usize, &Row)| {
            laws[index] == Law::Equal
                && solved.slacks[index].abs() > least + row.noise(&self.bodies, world.settings().dt)
        };
        if solved.is_met || !self.rows.iter().enumerate().any(is_off) {
            return Ok(());
        }
        let error =
            self.conflict(world, time, self.rows.iter().zip(solved.multipliers.iter().map(|it| it.abs())));
        let least = 1e-3 * largest(solved.multipliers.iter().copied());
        let is_driven =
            |(row, impulse): (&Row, &f64)| row.kind == Kind::Drive(f64::INFINITY) && impulse.abs() >= least;
        Err(error.with_help(if self.rows.iter().zip(&solved.multipliers).any(is_driven) {
            "they ask for different speeds: give a motor a `max_force`, or remove one"
        } else {
            CANNOT_FOLLOW
        }))
    }

    fn origin(world: &World, owner: Owner) -> Option<Location> {
        match owner {
            Owner::Joint(joint) => world.model().joints.items()[joint].origin.clone(),
            Owner::Spring(spring) => world.model().springs.items()[spring].origin.clone(),
            Owner::Site(_) => None,
        }
    }

    /// Of the worst joint and the worst contact that are off by more than these shares of their size.
    pub fn warn_of_violations(&self, world: &World, shares: [f64; 2]) {
        for (is_contact, share) in [false, true].into_iter().zip(shares) {
            let size = |row: &Row| {
                if let Owner::Site(site) = row.owner { self.sites[site].pair.size } else { row.size() }
            };
            let is_off = |row: &&Row| {
                row.owner.is_site() == is_contact
                    && row.violation() > share * size(row) + 20.0 * row.tolerance
            };
            let Some(row) =
                self.rows.iter().filter(is_off).max_by(|a, b| a.violation().total_cmp(&b.violation()))
            else {
                continue;
            };
            let (message, help) = match row.owner {
                Owner::Site(_) => (
                    "bodies overlap, and are moved apart without gaining speed",
                    "place them apart, or give them one `group`",
                ),
                Owner::Joint(_) | Owner::Spring(_) => (
                    "a constraint is violated, and its bodies are moved onto it without gaining speed",
                    "place them where it holds",
                ),
            };
            let label = format!(
                "{} is off by {} at t = {}",
                self.describe(world, row.owner),
                text::rounded(row.violation(), 3),
                text::short(world.time())
            );
            world.host.warn(
                Error::invalid(message).with_label(label).with_help(help).at(Self::origin(world, row.owner)),
            );
        }
    }

    /// Contacts may be squeezed a little, as a heap's are.
    pub fn refuse_violations(&self, world: &World, time: f64) -> Result<()> {
        let excess = |row: &Row| match row.owner {
            Owner::Joint(_) | Owner::Spring(_) => row.violation() / (MOST_VIOLATION * row.tolerance),
            Owner::Site(site) => row.violation() / (0.2 * self.sites[site].pair.size),
        };
        if self.rows.iter().all(|row| excess(row) <= 1.0) {
            if self.deepest_share() > NEAR {
                let warning =
                    Error::invalid("bodies are squeezed into each other, and cannot be moved apart");
                let worst = self.worst().map(|row| {
                    format!("at {}, at t = {}", self.describe(world, row.owner), text::short(time))
                });
                world.host.warn(
                    warning
                        .with_label(worst.unwrap_or_default())
                        .with_help("leave them room between what is fixed or animated"),
                );
            }
            return Ok(());
        }
        let error =
            self.conflict(world, time, self.rows.iter().map(|row| (row, row.violation() / row.tolerance)));
        Err(error.with_help("remove one of them, or place the bodies where all can hold"))
    }

    /// Names the rows with the greatest blame.
    pub fn conflict<'a>(
        &self,
        world: &World,
        time: f64,
        blamed: impl Iterator<Item = (&'a Row, f64)>,
    ) -> Error {
        const MOST_NAMED: usize = 4;
        let mut blamed: Vec<(&Row, f64)> = blamed.collect();
        blamed.sort_by(|a, b| b.1.total_cmp(&a.1));
        let (mut owners, mut names) = (Vec::new(), Vec::new());
        for (row, _) in
            blamed.iter().take_while(|(_, blame)| *blame >= 1e-3 * blamed[0].1 || blame.is_nan()).take(100)
        {
            let name = self.describe(world, row.owner);
            let is_known = owners.contains(&row.owner) || (row.owner.is_site() && names.contains(&name));
            if !is_known && names.len() < MOST_NAMED {
                owners.push(row.owner);
                names.push(name);
            }
        }
        let time = text::short(time);
        let message = match &names[..] {
            [name] => format!("{name} cannot hold at t = {time}: it contradicts itself, or what is fixed"),
            _ => format!("these constraints contradict each other at t = {time}: {}", names.join("; ")),
        };
        Error::diverged(message).at(owners.iter().find_map(|&owner| Self::origin(world, owner)))
    }
}
