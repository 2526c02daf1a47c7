//! All the rows at one moment, and the multipliers that obey their laws.

use super::bodies::{Bodies, add_rate, displace, halves};
use super::clusters::Clusters;
use super::colliders::Site;
use super::following::{Follower, find_followers};
use super::joints::{add_joint_rows, add_stretch_rows};
use super::rows::{Kind, Owner, Row, slip};
use crate::error::Result;
use crate::geometry::Bounds;
use crate::numerics::{Accuracy, BlockRows, Law, Six, Solved, largest, solve_laws};
use crate::world::dynamics::{Dynamics, Workspace};
use crate::world::motion::Columns;
use crate::world::{Stage, World};

/// The joints' rows come first, and the sites' last.
#[derive(Clone, Default)]
pub(super) struct Survey {
    pub bodies: Bodies,
    pub sites: Vec<Site>,
    pub rows: Vec<Row>,
    /// They are found with the accelerations.
    pub followers: Vec<Follower>,
}

impl Dynamics<'_> {
    /// Reads the bodies and the joints, from a compact state whose prescribed parts are in place.
    pub(super) fn survey_joints(&mut self, t: f64, y: &[f64], survey: &mut Survey) -> Result<()> {
        let Workspace { forces, restraint, .. } = &mut *self.workspace;
        let stage = Stage::new(self.world, t, Columns::compact(y, self.world.body_count()));
        forces.follow_masses(stage.motion);
        survey.bodies.read(&stage, forces, &restraint.colliders.planes);
        survey.rows.clear();
        survey.sites.clear();
        add_joint_rows(&stage, forces, &survey.bodies, restraint.passes_corners, &mut survey.rows)?;
        add_stretch_rows(&stage, forces, &survey.bodies, &restraint.limits.ropes, &mut survey.rows)
    }

    /// With the sites whose gap is closed, or below this `share` of their size.
    pub(super) fn survey(&mut self, t: f64, y: &[f64], share: f64, wants_ties: bool) -> Result<Survey> {
        let mut survey = Survey::default();
        self.survey_joints(t, y, &mut survey)?;
        let (colliders, frames) = (&self.workspace.restraint.colliders, &survey.bodies.frames);
        let margin = |body: usize| share * colliders.reach(body);
        for pair in colliders.pairs(
            self.world,
            frames,
            |body| Bounds::around(frames[body].pose.pos, margin(body)),
            margin,
        )? {
            colliders.add_sites(pair, frames, share * pair.size, &mut survey.sites);
        }
        if wants_ties {
            survey.sites.iter_mut().for_each(|site| site.tie = colliders.tie(site, frames));
        }
        survey.add_site_rows();
        Ok(survey)
    }

    /// Gives the bodies the accelerations that they have under the forces and the joints' efforts.
    /// `rates` gets those of the whole state, under the forces alone.
    pub(super) fn accelerate_into(
        &mut self,
        t: f64,
        y: &[f64],
        survey: &mut Survey,
        rates: &mut [f64],
    ) -> Result<()> {
        self.unrestrained(t, y, rates)?;
        let velocities = &y[3 * self.world.body_count()..];
        self.workspace
            .restraint
            .cushions
            .iter()
            .for_each(|cushion| cushion.add_to(self.world, velocities, rates));
        let Survey { bodies, rows, followers, .. } = survey;
        bodies.read_accelerations(self.world, rates);
        let stage = Stage::new(self.world, t, Columns::compact(y, self.world.body_count()));
        for (body, acceleration) in self.workspace.forces.animated_accelerations(&stage)? {
            bodies.accelerations[body] = acceleration;
        }
        *followers = find_followers(&stage, &mut self.workspace.forces, rows)?;
        for row in rows {
            if let Kind::Effort(effort) = row.kind {
                row.exert(effort, bodies);
            }
        }
        Ok(())
    }

    pub(super) fn accelerate(&mut self, t: f64, y: &[f64], survey: &mut Survey) -> Result<()> {
        self.accelerate_into(t, y, survey, &mut vec![0.0; y.len() - 3 * self.world.body_count()])
    }
}

impl Survey {
    pub fn add_site_rows(&mut self) {
        self.sites
            .iter()
            .enumerate()
            .for_each(|(index, site)| site.add_rows(index, &self.bodies, &mut self.rows));
    }

    pub fn accuracy(&self) -> Accuracy {
        const FEW_SITES: usize = 16;
        if self.sites.len() <= FEW_SITES {
            Accuracy { motion: 1e-12, friction: 1e-9, patience: 60 }
        } else {
            Accuracy { motion: 1e-10, friction: 1e-6, patience: 25 }
        }
    }

    /// For a step that resolves its contacts together.
    pub fn rough_accuracy(&self) -> Accuracy {
        const SMALL_CROWD: usize = 32;
        if self.sites.len() <= SMALL_CROWD {
            Accuracy { motion: 1e-8, friction: 1e-5, patience: 20 }
        } else {
            super::TOGETHER.accuracy
        }
    }

    /// How many sites touch, and the most in one cluster of free bodies.
    pub fn crowding(&self) -> [usize; 2] {
        let touching = || {
            self.sites
                .iter()
                .filter(|site| site.spot.gap <= 1e-4 * site.pair.size)
                .map(|site| site.pair.bodies)
        };
        let (mut clusters, mut counts) =
            (Clusters::new(self.bodies.frames.len()), vec![0; self.bodies.frames.len()]);
        touching()
            .filter(|pair| pair.iter().all(|&body| self.bodies.is_free(body)))
            .for_each(|pair| _ = clusters.join(pair));
        touching().for_each(|[a, b]| counts[clusters.root(if self.bodies.is_free(a) { a } else { b })] += 1);
        [counts.iter().sum(), counts.into_iter().max().unwrap_or(0)]
    }

    /// Whether its sites are too many to follow one by one.
    pub fn is_crowded(&self) -> bool {
        const MOST_SITES: [usize; 2] = [1000, 128];
        self.sites.len() > MOST_SITES[1]
            && self.crowding().into_iter().zip(MOST_SITES).any(|(count, most)| count > most)
    }

    /// The greatest acceleration that a row with a limit has to deal with.
    pub fn pressure(&self) -> f64 {
        let is_bounded =
            |row: &&Row| row.owner.is_site() || row.is_stop() || matches!(row.kind, Kind::Drive(_));
        let pressing = self.rows.iter().filter(is_bounded).map(|row| row.acceleration(&self.bodies));
        let free = self.rows.iter().filter(is_bounded).flat_map(|row| &row.entries);
        largest(pressing.chain(free.map(|(body, _)| halves(&self.bodies.accelerations[*body]).0.norm())))
    }

    /// For forces over a `duration`. A stop that `takes_part` leaves out has no friction either.
    pub fn laws(
        &self,
        duration: f64,
        slow: impl Fn(&Row) -> f64,
        takes_part: impl Fn(usize) -> bool,
    ) -> Vec<Law> {
        let law = |(index, row): (usize, &Row)| match row.kind {
            Kind::Stop { .. } if !takes_part(index) => Law::Idle,
            Kind::Grip(_) if !takes_part(index - 1) => Law::Idle,
            Kind::Grip(_) => row.law(duration, slip(&self.rows, index).norm() <= slow(row)),
            _ => row.law(duration, false),
        };
        self.rows.iter().enumerate().map(law).collect()
    }

    /// Where static friction gives way, it is solved again with the kinetic coefficient.
    pub fn solve(
        &self,
        laws: &mut [Law],
        offsets: &[f64],
        guess: &[f64],
        accuracy: Accuracy,
    ) -> Result<Solved> {
        const MOST_ROUNDS: usize = 4;
        let mut matrix = BlockRows::default();
        for (index, row) in self.rows.iter().enumerate() {
            let acts = laws[index - usize::from(row.kind == Kind::SecondGrip)] != Law::Idle;
            matrix.push(row.scaled(&self.bodies).take_while(|_| acts));
        }
        let mut solved = solve_laws(&matrix, laws, offsets, guess, accuracy)?;
        for _ in 0..MOST_ROUNDS {
            let mut has_slipped = false;
            for (index, law) in laws.iter_mut().enumerate() {
                if let (Law::Friction { mu, may_stick }, Kind::Grip([_, sliding])) =
                    (law, self.rows[index].kind)
                    && *mu > sliding
                    && solved.slacks[index..][..2] != [0.0; 2]
                    && solved.multipliers[index - 1] > 0.0
                {
                    (*mu, *may_stick, has_slipped) = (sliding, false, true);
                }
            }
            if !has_slipped {
                break;
            }
            solved = solve_laws(&matrix, laws, offsets, &solved.multipliers, accuracy)?;
        }
        Ok(solved)
    }

    /// Applies a solution's impulses to the state.
    pub fn kick(&self, world: &World, moves: impl Iterator<Item = (usize, Six)>, y: &mut [f64]) {
        let velocities = &mut y[3 * world.body_count()..];
        moves.for_each(|(body, scaled)| {
            add_rate(world, body, &self.bodies.unscale(body, &scaled), velocities)
        });
    }

    /// Applies a share of them to the state, and to the survey's own rates.
    pub fn push(&mut self, world: &World, moves: &[(usize, Six)], share: f64, y: &mut [f64]) {
        self.kick(world, moves.iter().map(|(body, scaled)| (*body, share * scaled)), y);
        let mut changes = vec![Six::zeros(); self.bodies.frames.len()];
        for (body, scaled) in moves {
            changes[*body] = self.bodies.unscale(*body, &(share * scaled));
            let (frame, (linear, angular)) = (&mut self.bodies.frames[*body], halves(&changes[*body]));
            (frame.vel, frame.omega) = (frame.vel + linear, frame.omega + angular);
        }
        self.rows.iter_mut().for_each(|row| row.rate += row.times(&changes));
    }

    /// Moves the bodies by a solution, as far as its rows can be trusted.
    pub fn shift(
        &self,
        world: &World,
        moves: impl Iterator<Item = (usize, Six)> + Clone,
        factor: f64,
        y: &mut [f64],
    ) {
        const MOST_ANGLE: f64 = 0.5;
        let moves = moves.map(|(body, scaled)| (body, factor * self.bodies.unscale(body, &scaled)));
        let share = (MOST_ANGLE / largest(moves.clone().flat_map(|(_, by)| [by[3], by[4], by[5]]))).min(1.0);
        moves
            .filter(|(_, by)| *by != Six::zeros())
            .for_each(|(body, by)| displace(world, body, &(share * by), y));
    }

    /// "the rod on `bob`", or "the contact of `ball` with a plane".
    pub fn describe(&self, world: &World, owner: Owner) -> String {
        match owner {
            Owner::Joint(index) => world.describe_coupling(&world.model().joints.items()[index]),
            Owner::Spring(index) => {
                let rows = super::stretch::rows_of(world, &world.model().springs.items()[index]);
                let names: Vec<String> =
                    rows.into_iter().flatten().map(|row| world.describe_row(row)).collect();
                format!("the `max_stretch` of the spring on {}", names.join(" and "))
            }
            Owner::Site(index) => {
                let [a, b] = self.sites[index].pair.bodies.map(|body| world.describe_at(body));
                format!("the contact of {a} with {b}")
            }
        }
    }
}
