//! Moves bodies out of each other and onto their joints, and says so when that can't be done.

use super::bodies::{add_rate, six};
use super::rows::{Kind, Owner, Row};
use super::smooth::LOOSE;
use super::survey::Survey;
use crate::error::{Error, Result};
use crate::numerics::{Accuracy, Law};
use crate::source::Location;
use crate::text;
use crate::world::dynamics::Dynamics;
use crate::world::motion::Columns;
use crate::world::{Mat3, Vec3, World};

/// The sites whose gap is below this share of their size may close while others open.
pub(super) const NEAR: f64 = 0.02;

#[derive(Clone, Copy)]
pub(super) struct Mending {
    /// In tolerances.
    pub goal: f64,
    pub most_rounds: usize,
    pub accuracy: Accuracy,
    /// What is mended is a step's own error, which must not change the angular momentum.
    pub is_error: bool,
}

impl Dynamics<'_> {
    /// Takes the survey of `y`, with the sites that are [`NEAR`], and gives the one after. The moves
    /// are the least by mass.
    pub(super) fn mend(&mut self, t: f64, y: &mut [f64], mut survey: Survey, how: Mending) -> Result<Survey> {
        let mut least = f64::INFINITY;
        for round in 0..how.most_rounds {
            let worst = survey.worst().map_or(0.0, |row| row.violation() / row.tolerance);
            if worst <= how.goal || (round > 2 && worst < LOOSE && worst > 0.9 * least) {
                break;
            }
            least = least.min(worst);
            self.world.host.check_interrupt()?;
            let law = |row: &Row| {
                if row.kind == Kind::Lock || row.is_stop() { row.law(0.0, false) } else { Law::Idle }
            };
            let (mut laws, offsets): (Vec<Law>, Vec<f64>) =
                survey.rows.iter().map(|row| (law(row), row.value)).unzip();
            let solved = survey.solve(&mut laws, &offsets, &[], how.accuracy);
            let before = (how.is_error && survey.is_isolated()).then(|| y.to_vec());
            survey.shift(self.world, solved.moves.iter().copied(), 1.0, y);
            before.into_iter().for_each(|before| restore_angular_momentum(self.world, &before, y));
            self.workspace.forces.prescribe(self.world, t, y)?;
            survey = self.survey(t, y, NEAR, false)?;
        }
        Ok(survey)
    }
}

/// Moving a body across its velocity changes the angular momentum. A turn of all the moved bodies as
/// one gives that back, and changes no rate between them.
fn restore_angular_momentum(world: &World, before: &[f64], y: &mut [f64]) {
    let len = world.body_count();
    let (then, now) = (Columns::compact(before, len), Columns::compact(y, len));
    let moved = (0..len).filter(|&body| then.pos(body) != now.pos(body));
    let moved: Vec<_> =
        moved.map(|body| (body, world.mass_in(body, now), world.frame_in(body, now))).collect();
    let mass: f64 = moved.iter().map(|(_, mass, _)| mass).sum();
    let center: Vec3 = moved.iter().map(|(_, own, frame)| own / mass * frame.pose.pos).sum();
    let (mut lost, mut inertia) = (Vec3::zeros(), Mat3::zeros());
    for (body, mass, frame) in &moved {
        let (arm, rot) = (frame.pose.pos - center, frame.pose.rot);
        lost += *mass * (then.pos(*body) - frame.pose.pos).cross(&frame.vel);
        inertia += *mass * (arm.norm_squared() * Mat3::identity() - arm * arm.transpose());
        inertia += rot * world.model().bodies.items()[*body].inertia() * rot.transpose();
    }
    let omega = match world.settings().planar {
        true => Vec3::ith(2, lost.z / inertia[(2, 2)]),
        false => {
            (inertia + 1e-12 * inertia.trace() * Mat3::identity()).try_inverse().unwrap_or_default() * lost
        }
    };
    for (body, _, frame) in moved.iter().filter(|_| omega.norm().is_finite()) {
        add_rate(world, *body, &six(omega.cross(&(frame.pose.pos - center)), omega), &mut y[3 * len..]);
    }
}

impl Survey {
    /// Whether every row acts between two free bodies.
    fn is_isolated(&self) -> bool {
        self.rows.iter().all(|row| {
            row.entries.len() == 2 && row.entries.iter().all(|(body, _)| self.bodies.is_free(*body))
        })
    }

    /// The row that is furthest from holding, by its tolerance.
    pub fn worst(&self) -> Option<&Row> {
        self.rows
            .iter()
            .max_by(|a, b| (a.violation() / a.tolerance).total_cmp(&(b.violation() / b.tolerance)))
    }

    fn origin(world: &World, owner: Owner) -> Option<Location> {
        let Owner::Joint(joint) = owner else { return None };
        world.model().joints.items()[joint].origin.clone()
    }

    /// Of the worst joint and the worst contact that are off by more than these shares of their size.
    pub fn warn_of_violations(&self, world: &World, shares: [f64; 2]) {
        for (is_contact, share) in [false, true].into_iter().zip(shares) {
            let size = |row: &Row| {
                if let Owner::Site(site) = row.owner { self.sites[site].pair.size } else { row.size() }
            };
            let is_off = |row: &&Row| {
                matches!(row.owner, Owner::Site(_)) == is_contact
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
                Owner::Joint(_) => (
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
            Owner::Joint(_) => row.violation() / (100.0 * LOOSE * row.tolerance),
            Owner::Site(site) => row.violation() / (0.2 * self.sites[site].pair.size),
        };
        if self.rows.iter().all(|row| excess(row) <= 1.0) {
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
            let is_known =
                owners.contains(&row.owner) || (matches!(row.owner, Owner::Site(_)) && names.contains(&name));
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
