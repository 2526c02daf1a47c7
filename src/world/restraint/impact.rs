//! Impacts: the impulses that stop an approach, and give part of it back.

use rustc_hash::FxHashMap;

use super::rows::{FINENESS, Kind, Owner, Row, in_tangent_plane};
use super::survey::Survey;
use crate::numerics::{Accuracy, Law, Solved, largest};
use crate::world::{Hit, Vec3, World};

/// Which stops take part in an impact.
pub(super) struct Occasion<'a> {
    /// Whether a stop is closed, or will be within the step.
    pub is_due: &'a dyn Fn(&Row) -> bool,
    /// A slower approach is left to others.
    pub slowest: f64,
    /// Whether a row is pressed shut, so that it passes an impact on at once and does not bounce.
    pub is_resting: &'a dyn Fn(usize, &Row) -> bool,
    pub accuracy: Accuracy,
}

/// By row.
pub(super) struct Impulses {
    pub sums: Vec<f64>,
    /// The speed at which it was struck.
    pub approaches: Vec<f64>,
}

impl Impulses {
    pub fn none(rows: usize) -> Self {
        Self { sums: vec![0.0; rows], approaches: vec![0.0; rows] }
    }

    pub fn add(&mut self, share: f64, multipliers: &[f64]) {
        self.sums.iter_mut().zip(multipliers).for_each(|(sum, more)| *sum += share * more);
    }
}

impl Survey {
    /// An impact travels through bouncy contacts one after another, as it does in Newton's cradle.
    /// The error holds multipliers that point to rows that contradict each other.
    pub fn collide(
        &mut self,
        world: &World,
        occasion: &Occasion,
        y: &mut [f64],
    ) -> Result<Impulses, Vec<f64>> {
        let (dt, most_rounds, mut impulses) =
            (world.settings().dt, 100 + self.rows.len(), Impulses::none(self.rows.len()));
        let mut slowest = occasion.slowest;
        for round in 0..=most_rounds {
            let speed = |row: &Row| {
                let speed = if row.is_stop() && (occasion.is_due)(row) {
                    -row.rate
                } else if row.is_rigid() && round == 0 {
                    row.rate.abs()
                } else {
                    0.0
                };
                if speed > slowest && speed > row.noise(&self.bodies, dt) { speed } else { 0.0 }
            };
            let speeds: Vec<f64> = self.rows.iter().map(speed).collect();
            if speeds.iter().all(|&speed| speed == 0.0) {
                break;
            }
            slowest = slowest.max(1e3 * occasion.accuracy.motion * largest(speeds.iter().copied()));
            impulses.approaches.iter_mut().zip(&speeds).for_each(|(most, speed)| *most = most.max(*speed));
            // Bounces that have no end add up to a rest.
            let is_last = round == most_rounds;
            let takes_part = |index: usize| {
                let row = &self.rows[index];
                speeds[index] > 0.0 || (occasion.is_resting)(index, row) || (is_last && row.is_touching())
            };
            let mut laws = self.laws(0.0, |row| 1e3 * row.noise(&self.bodies, dt), takes_part);
            let (stopping, energy) = self.strike(world, &mut laws, occasion.accuracy, y);
            if !stopping.is_met && self.is_contradicted(&laws, largest(speeds.iter().copied())) {
                return Err(stopping.multipliers);
            }
            impulses.add(1.0, &stopping.multipliers);
            let mut bounces = false;
            for (index, row) in
                self.rows.iter().enumerate().filter(|(index, _)| speeds[*index] > 0.0 && !is_last)
            {
                if let Kind::Stop { restitution } = row.kind {
                    laws[index] = Law::AtLeast(restitution * stopping.multipliers[index]);
                    bounces |= laws[index] != Law::AtLeast(0.0);
                }
            }
            if bounces {
                self.rebound(world, &mut laws, -energy, occasion.accuracy, &mut impulses, y);
            }
        }
        Ok(impulses)
    }

    fn rates(&self) -> Vec<f64> {
        self.rows.iter().map(|row| row.rate).collect()
    }

    /// A share s of a solution changes the energy by s p·u + s² |z|²/2. Gives both factors.
    fn energy_terms(&self, solved: &Solved) -> [f64; 2] {
        let work = self.rows.iter().zip(&solved.multipliers).map(|(row, impulse)| row.rate * impulse).sum();
        [work, solved.moves.iter().map(|(_, scaled)| scaled.norm_squared() / 2.0).sum()]
    }

    /// Ends the approach, and gives the change of energy too.
    fn strike(
        &mut self,
        world: &World,
        laws: &mut [Law],
        accuracy: Accuracy,
        y: &mut [f64],
    ) -> (Solved, f64) {
        let solved = self.solve(laws, &self.rates(), &[], accuracy);
        let energy = self.energy_terms(&solved).iter().sum();
        self.push(world, &solved.moves, 1.0, y);
        (solved, energy)
    }

    /// Poisson's law: each struck stop pushes on by its share of the impulse so far. With friction or
    /// several contacts that could add energy, so it gives back no more than was `taken`.
    fn rebound(
        &mut self,
        world: &World,
        laws: &mut [Law],
        taken: f64,
        accuracy: Accuracy,
        impulses: &mut Impulses,
        y: &mut [f64],
    ) {
        let solved = self.solve(laws, &self.rates(), &[], accuracy);
        let [linear, square] = self.energy_terms(&solved);
        let share = match linear + square <= taken * (1.0 + 1e3 * accuracy.motion) {
            true => 1.0,
            false => (((linear * linear + 4.0 * square * taken.max(0.0)).sqrt() - linear) / (2.0 * square))
                .min(1.0),
        };
        self.push(world, &solved.moves, share, y);
        impulses.add(share, &solved.multipliers);
    }

    fn is_contradicted(&self, laws: &[Law], speed: f64) -> bool {
        let is_off = |(row, law): (&Row, &Law)| *law == Law::Equal && row.rate.abs() > 1e-3 * speed;
        self.rows.iter().zip(laws).any(is_off)
    }

    /// Adds a hit for each two things that struck each other. `hits` has those of this moment so far.
    pub fn add_hits(&self, world: &World, time: f64, impulses: &Impulses, hits: &mut Vec<Hit>) {
        let key = |hit: &Hit| (hit.a, hit.b);
        let mut places: FxHashMap<_, usize> = hits.iter().map(key).zip(0..).collect();
        let stops =
            self.rows.iter().enumerate().filter(|(index, row)| row.is_stop() && impulses.sums[*index] > 0.0);
        let sites: Vec<_> = stops
            .filter_map(|(index, row)| {
                if let Owner::Site(site) = row.owner { Some((index, row, &self.sites[site])) } else { None }
            })
            .collect();
        let parties = |bodies: [usize; 2]| (world.model().bodies.ids()[bodies[0]], world.thing_at(bodies[1]));
        for &(index, row, site) in &sites {
            // An approach that is the error of a normal is no hit.
            let least = 1e5
                * row.noise(&self.bodies, world.settings().dt)
                * (row.tolerance / site.pair.size / FINENESS);
            let (a, b) = parties(site.pair.bodies);
            if impulses.approaches[index] > least && !places.contains_key(&(a, b)) {
                places.insert((a, b), hits.len());
                let zero = Vec3::zeros();
                hits.push(Hit {
                    a,
                    b,
                    time,
                    point: zero,
                    normal: zero,
                    impulse: 0.0,
                    friction_impulse: zero,
                });
            }
        }
        for (index, row, site) in sites {
            let Some(hit) = places.get(&parties(site.pair.bodies)).map(|&place| &mut hits[place]) else {
                continue;
            };
            let (more, sum) =
                (impulses.sums[index], hit.impulse * hit.normal + impulses.sums[index] * row.direction());
            hit.point = hit.point.lerp(&site.spot.point, more / (hit.impulse + more));
            (hit.normal, hit.impulse) = (sum.try_normalize(0.0).unwrap_or(row.direction()), sum.norm());
            hit.friction_impulse += self.friction(index, &impulses.sums);
        }
    }

    /// On the first body of the stop in this row.
    pub fn friction(&self, stop: usize, multipliers: &[f64]) -> Vec3 {
        match self.rows.get(stop + 1).map(|row| row.kind) {
            Some(Kind::Grip(_)) => in_tangent_plane(&self.rows, stop + 1, |row| multipliers[row]),
            _ => Vec3::zeros(),
        }
    }

    /// The joint that is furthest beyond `scale` times its `break_force`.
    pub fn overloaded(&self, world: &World, multipliers: &[f64], scale: f64) -> Option<usize> {
        let (mut first, mut worst) = (0, (1.0, None));
        for rows in self.rows.chunk_by(|a, b| a.owner == b.owner) {
            let Owner::Joint(joint) = rows[0].owner else { break };
            if let Some(limit) = world.model().joints.items()[joint].fitting.break_force {
                let force: Vec3 = rows
                    .iter()
                    .zip(&multipliers[first..])
                    .map(|(row, multiplier)| *multiplier * row.direction())
                    .sum();
                let load = force.norm() / (scale * limit);
                worst = if load > worst.0 { (load, Some(joint)) } else { worst };
            }
            first += rows.len();
        }
        worst.1
    }
}
