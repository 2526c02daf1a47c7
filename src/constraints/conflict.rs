//! Says which joints and contacts don't hold, or can't.

use super::{ConstraintSystem, Owner, Row, RowKind};
use crate::collision::NEAR;
use crate::error::{Error, Result};
use crate::model::{Context, Model};
use crate::numerics::{Law, Solved, largest};
use crate::source::Location;
use crate::text;

/// A joint that stays off by so many tolerances cannot hold.
pub(crate) const MAX_VIOLATION: f64 = 1e5;

pub(super) const CANNOT_FOLLOW: &str = "see that they can follow what is animated or moves with time; a straight chain can't tell which way to buckle, so start it a little bent";

pub(crate) fn crushed(place: &str, time: f64) -> Error {
    Error::diverged("a kinematic or animated body crushes a body that has no way out")
        .with_label(format!("at {place}, at t = {}", text::short(time)))
        .with_help("stop it in time, or drive it by a `slider` whose motor has a `max_force`")
}

impl ConstraintSystem {
    /// The deepest overlap, as a share of its pair's size.
    pub fn deepest_share(&self) -> f64 {
        largest(self.contacts.iter().map(|contact| contact.spot.gap.min(0.0) / contact.pair.size))
    }

    /// Refuses impulses that leave a row that must hold far from doing so.
    pub fn refuse_unmet(&self, cx: &Context, time: f64, laws: &[Law], solved: &Solved) -> Result<()> {
        let acting = self.rows.iter().zip(laws).filter(|(_, law)| **law != Law::Idle);
        let least = 0.05 * largest(acting.map(|(row, _)| row.rate));
        // Redundant rows that all hold may still disagree by their rounding.
        let is_off = |(index, row): (usize, &Row)| {
            laws[index] == Law::Equal
                && solved.slacks[index].abs() > least + row.noise(&self.bodies, cx.settings.dt)
        };
        if solved.is_met || !self.rows.iter().enumerate().any(is_off) {
            return Ok(());
        }
        let error =
            self.conflict(cx, time, self.rows.iter().zip(solved.multipliers.iter().map(|it| it.abs())));
        let least = 1e-3 * largest(solved.multipliers.iter().copied());
        let is_driven = |(row, impulse): (&Row, &f64)| {
            row.kind == RowKind::Motor(f64::INFINITY) && impulse.abs() >= least
        };
        Err(error.with_help(if self.rows.iter().zip(&solved.multipliers).any(is_driven) {
            "they ask for different speeds: give a motor a `max_force`, or remove one"
        } else {
            CANNOT_FOLLOW
        }))
    }

    pub fn crushed(&self, model: &Model, time: f64, row: &Row) -> Error {
        crushed(&self.describe(model, row.owner), time)
    }

    fn origin(model: &Model, owner: Owner) -> Option<Location> {
        match owner {
            Owner::Joint(joint) => model.joints.items()[joint].origin.clone(),
            Owner::Spring(spring) => model.springs.items()[spring].origin.clone(),
            Owner::Contact(_) => None,
        }
    }

    /// Of the worst joint and the worst contact that are off by more than these shares of their size.
    pub fn warn_of_violations(&self, cx: &Context, time: f64, shares: [f64; 2]) {
        for (is_contact, share) in [false, true].into_iter().zip(shares) {
            let size = |row: &Row| self.contact_of(row).map_or(row.size(), |contact| contact.pair.size);
            let is_off = |row: &&Row| {
                row.owner.is_contact() == is_contact
                    && row.violation() > share * size(row) + 20.0 * row.tolerance
            };
            let worst =
                self.rows.iter().filter(is_off).max_by(|a, b| a.violation().total_cmp(&b.violation()));
            let Some(row) = worst else { continue };
            let (message, help) = match row.owner {
                Owner::Contact(_) => (
                    "bodies overlap, and are moved apart without gaining speed",
                    "place them apart, or give them one `group`",
                ),
                Owner::Joint(_) | Owner::Spring(_) => (
                    "a constraint is violated, and its bodies are moved onto it without gaining speed",
                    "place them where it holds",
                ),
            };
            let (name, by) = (self.describe(cx, row.owner), text::rounded(row.violation(), 3));
            let label = format!("{name} is off by {by} at t = {}", text::short(time));
            let warning = Error::invalid(message).with_label(label).with_help(help);
            cx.host.warn(warning.at(Self::origin(cx, row.owner)));
        }
    }

    /// Contacts may be squeezed a little, as a heap's are.
    pub fn refuse_violations(&self, cx: &Context, time: f64) -> Result<()> {
        let excess = |row: &Row| match row.owner {
            Owner::Joint(_) | Owner::Spring(_) => row.violation() / (MAX_VIOLATION * row.tolerance),
            Owner::Contact(contact) => row.violation() / (0.2 * self.contacts[contact].pair.size),
        };
        if self.rows.iter().all(|row| excess(row) <= 1.0) {
            if self.deepest_share() > NEAR {
                let label =
                    |row: &Row| format!("at {}, at t = {}", self.describe(cx, row.owner), text::short(time));
                let warning =
                    Error::invalid("bodies are squeezed into each other, and cannot be moved apart")
                        .with_label(self.worst().map(label).unwrap_or_default());
                cx.host.warn(warning.with_help("leave them room between what is fixed or animated"));
            }
            return Ok(());
        }
        let error =
            self.conflict(cx, time, self.rows.iter().map(|row| (row, row.violation() / row.tolerance)));
        Err(error.with_help("remove one of them, or place the bodies where all can hold"))
    }

    /// Names the rows with the greatest blame.
    pub fn conflict<'a>(
        &self,
        model: &Model,
        time: f64,
        blamed: impl Iterator<Item = (&'a Row, f64)>,
    ) -> Error {
        const MAX_NAMED: usize = 4;
        let mut blamed: Vec<(&Row, f64)> = blamed.collect();
        blamed.sort_by(|a, b| b.1.total_cmp(&a.1));
        let (mut owners, mut names) = (Vec::new(), Vec::new());
        for (row, _) in
            blamed.iter().take_while(|(_, blame)| *blame >= 1e-3 * blamed[0].1 || blame.is_nan()).take(100)
        {
            let name = self.describe(model, row.owner);
            let is_known = owners.contains(&row.owner) || (row.owner.is_contact() && names.contains(&name));
            if !is_known && names.len() < MAX_NAMED {
                owners.push(row.owner);
                names.push(name);
            }
        }
        let time = text::short(time);
        let message = match &names[..] {
            [name] => format!("{name} cannot hold at t = {time}: it contradicts itself, or what is fixed"),
            _ => format!("these constraints contradict each other at t = {time}: {}", names.join("; ")),
        };
        Error::diverged(message).at(owners.iter().find_map(|&owner| Self::origin(model, owner)))
    }
}
