//! Close encounters within a fixed step: the pairs that pull too briefly for its kicks, and their motion.
//!
//! The pairs fall into clusters. A cluster's step is halved, with kicks from the pairs that are slow enough
//! for a half, and the same again for the rest. A small cluster that is bound, or very close, goes to dop853.

use std::ops::ControlFlow;

use super::tree::Tree;
use crate::error::{Error, ErrorKind, Result};
use crate::forces::Evaluation;
use crate::geometry::{Bounds, Vec3};
use crate::numerics::{DisjointSets, is_finite, largest};
use crate::ode::{Ode, Span, Subflow};
use crate::platform::budget;
use crate::text;
use crate::thresholds::{MAX_ANGLE_PER_KICK, MAX_BODIES_IN_ADAPTIVE_ENCOUNTER, MAX_ENCOUNTERS_PER_BODY};

#[derive(Clone, Copy)]
pub(super) struct Attraction {
    pub g: f64,
    pub softening_squared: f64,
    pub is_planar: bool,
}

#[derive(Clone, Copy)]
struct Star {
    row: usize,
    pos: Vec3,
    vel: Vec3,
    mass: f64,
    is_free: bool,
}

/// By their places among some stars.
type Pair = [usize; 2];

pub(super) struct Encounters {
    law: Attraction,
    stars: Vec<Star>,
    pairs: Vec<Pair>,
    /// How many bodies the state has.
    len: usize,
    is_crowded: bool,
}

fn read(columns: &[f64], len: usize, row: usize) -> Vec3 {
    Vec3::new(columns[row], columns[len + row], columns[2 * len + row])
}

impl Attraction {
    /// The accelerations of both.
    fn pull(self, a: &Star, b: &Star) -> [Vec3; 2] {
        let mut offset = b.pos - a.pos;
        let r2 = offset.norm_squared() + self.softening_squared;
        offset.z = if self.is_planar { 0.0 } else { offset.z };
        let strength =
            |own: &Star, other: &Star| if own.is_free { self.g * other.mass / (r2 * r2.sqrt()) } else { 0.0 };
        [strength(a, b) * offset, -strength(b, a) * offset]
    }

    /// The cube of the distance within which an orbit about this mass turns too far in the time `h`.
    fn close_cubed(self, mass: f64, h: f64) -> f64 {
        self.g.abs() * mass * (h / MAX_ANGLE_PER_KICK).powi(2)
    }

    /// Whether they come that close on their straight paths.
    fn is_close(self, a: &Star, b: &Star, h: f64) -> bool {
        let (offset, velocity) = (b.pos - a.pos, b.vel - a.vel);
        let time = (-offset.dot(&velocity) / velocity.norm_squared()).max(0.0).min(h);
        let r2 = (offset + time * velocity).norm_squared() + self.softening_squared;
        r2 * r2.sqrt() < self.close_cubed(a.mass + b.mass, h)
    }

    fn is_bound(self, a: &Star, b: &Star) -> bool {
        let distance = ((b.pos - a.pos).norm_squared() + self.softening_squared).sqrt();
        (b.vel - a.vel).norm_squared() * distance < 2.0 * self.g * (a.mass + b.mass)
    }

    fn kick(self, stars: &mut [Star], pairs: &[Pair], h: f64) {
        for &[a, b] in pairs {
            let [on_a, on_b] = self.pull(&stars[a], &stars[b]);
            stars[a].vel += h * on_a;
            stars[b].vel += h * on_b;
        }
    }

    /// Moves the stars on under the pull of these pairs alone.
    fn evolve(self, stars: &mut [Star], pairs: &[Pair], span: Span, depth: usize) -> Result<()> {
        if pairs.is_empty() {
            stars.iter_mut().for_each(|star| star.pos += span.h * star.vel);
            return Ok(());
        }
        budget::spend(1 + (stars.len() + pairs.len()) / 4)?;
        if stars.len() == 2 {
            return self.evolve_cluster(stars, pairs, span, depth);
        }
        let mut sets = DisjointSets::new(stars.len());
        pairs.iter().for_each(|&[a, b]| sets.join(a, b));
        let (clusters, mut homes) = (sets.groups(), vec![[0; 2]; stars.len()]);
        for (cluster, members) in clusters.iter().enumerate() {
            members.iter().enumerate().for_each(|(place, &star)| homes[star] = [cluster, place]);
        }
        let mut own_pairs = vec![Vec::new(); clusters.len()];
        pairs.iter().for_each(|pair| own_pairs[homes[pair[0]][0]].push(pair.map(|star| homes[star][1])));
        let mut own = Vec::new();
        for (members, pairs) in clusters.iter().zip(&own_pairs) {
            own.clear();
            own.extend(members.iter().map(|&star| stars[star]));
            match pairs.is_empty() {
                true => self.evolve(&mut own, pairs, span, depth)?,
                false => self.evolve_cluster(&mut own, pairs, span, depth)?,
            }
            members.iter().zip(&own).for_each(|(&star, moved)| stars[star] = *moved);
        }
        Ok(())
    }

    /// Each change of a bound pair's step would shift its energy, on every orbit.
    fn evolve_cluster(self, stars: &mut [Star], pairs: &[Pair], span: Span, depth: usize) -> Result<()> {
        const DEEP: usize = 4;
        const DEEPEST: usize = 24;
        let is_delicate = || depth >= DEEP || pairs.iter().any(|&[a, b]| self.is_bound(&stars[a], &stars[b]));
        if depth >= DEEPEST || (stars.len() <= MAX_BODIES_IN_ADAPTIVE_ENCOUNTER && is_delicate()) {
            return self.integrate(stars, pairs, span);
        }
        for half in [span.part(0, 2), span.part(1, 2)] {
            let (fast, slow): (smallvec::SmallVec<[Pair; 2]>, smallvec::SmallVec<[Pair; 2]>) =
                pairs.iter().copied().partition(|&[a, b]| self.is_close(&stars[a], &stars[b], half.h));
            self.kick(stars, &slow, half.h / 2.0);
            self.evolve(stars, &fast, half, depth + 1)?;
            self.kick(stars, &slow, half.h / 2.0);
        }
        Ok(())
    }

    /// By dop853, in the frame of the heaviest star and in the cluster's own units.
    fn integrate(self, stars: &mut [Star], pairs: &[Pair], span: Span) -> Result<()> {
        let origin = *stars.iter().max_by(|a, b| a.mass.total_cmp(&b.mass)).expect("a cluster has stars");
        let size =
            largest(stars.iter().map(|star| (star.pos - origin.pos).norm())) + self.softening_squared.sqrt();
        let speed = size / span.h;
        let scaled = |star: &Star| [(star.pos - origin.pos) / size, (star.vel - origin.vel) / speed];
        let start: Vec<f64> = stars.iter().flat_map(scaled).flat_map(<[f64; 3]>::from).collect();
        let mut moved = stars.to_vec();
        let rates = |_: f64, y: &[f64], out: &mut [f64]| {
            for (star, y) in moved.iter_mut().zip(y.chunks(6)) {
                (star.pos, star.vel) = (size * Vec3::new(y[0], y[1], y[2]), Vec3::zeros());
            }
            self.kick(&mut moved, pairs, span.h / speed);
            for ((star, y), out) in moved.iter().zip(y.chunks(6)).zip(out.chunks_mut(6)) {
                out.copy_from_slice(&[y[3], y[4], y[5], star.vel.x, star.vel.y, star.vel.z]);
            }
        };
        let ode = Ode::new(rates).method("dop853").rtol(1e-10).atol(1e-12).times([1.0]);
        let solution = ode.solve(&start, [0.0, 1.0]).map_err(|error| match error.kind() {
            ErrorKind::Diverged | ErrorKind::Invalid => collision(origin.pos, span),
            _ => error,
        })?;
        for (star, y) in stars.iter_mut().zip(solution.last().chunks(6)) {
            star.pos = origin.pos + span.h * origin.vel + size * Vec3::new(y[0], y[1], y[2]);
            star.vel = origin.vel + speed * Vec3::new(y[3], y[4], y[5]);
        }
        Ok(())
    }
}

fn collision(place: Vec3, span: Span) -> Error {
    let (place, time) = (text::point(place), text::short(span.start));
    Error::diverged(format!("two bodies fall into each other near {place}, at about t = {time}"))
        .with_help("move them apart, or give `gravitation` a `softening`")
}

impl Encounters {
    /// Those within the time `h`, apart from the free bodies that `held` gives.
    pub fn find(
        law: Attraction,
        tree: &mut Tree,
        at: &Evaluation,
        h: f64,
        held: &dyn Fn() -> Vec<usize>,
    ) -> Result<Option<Self>> {
        let (motion, masses, len) = (at.stage.motion, at.masses, at.masses.len());
        // A pair is close only within the reach of its heavier body.
        let reach = |mass: f64| {
            (law.close_cubed(2.0 * mass, h).powf(2.0 / 3.0) - law.softening_squared).max(0.0).sqrt()
        };
        if reach(largest(masses.iter().copied())) == 0.0 || !is_finite(&motion.y[..6 * len]) {
            return Ok(None);
        }
        let shortest = reach(masses.iter().copied().fold(f64::INFINITY, f64::min));
        let common = (0..len).map(|row| motion.vel(row)).sum::<Vec3>() / len as f64;
        let star = |row: usize| {
            let (pos, vel) = (motion.pos(row), motion.vel(row));
            Star { row, pos, vel, mass: masses[row], is_free: at.inverse_masses[row] > 0.0 }
        };
        let bounds = |row: usize| {
            let (pos, margin) = (motion.pos(row), reach(masses[row]) - shortest / 2.0);
            Bounds::of([pos, pos + h * (motion.vel(row) - common)]).widened(margin)
        };
        let mut is_held = vec![false; len];
        held()
            .into_iter()
            .filter(|&row| row < len)
            .for_each(|row| is_held[row] = at.inverse_masses[row] > 0.0);
        let (mut found, mut places) =
            (Self { law, stars: Vec::new(), pairs: Vec::new(), len, is_crowded: false }, vec![None; len]);
        tree.for_each_overlap(super::bodies(at.stage, masses), bounds, |a, b| {
            let both = [star(a), star(b)];
            if !(is_held[a] || is_held[b])
                && (both[0].is_free || both[1].is_free)
                && law.is_close(&both[0], &both[1], h)
            {
                found.pairs.push(both.map(|star| {
                    *places[star.row].get_or_insert_with(|| {
                        found.stars.push(star);
                        found.stars.len() - 1
                    })
                }));
                found.is_crowded = found.pairs.len() > MAX_ENCOUNTERS_PER_BODY * len;
            }
            if found.is_crowded { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        Ok((!found.pairs.is_empty()).then_some(found))
    }

    fn stars_at(&self, x: &[f64], vel: impl Fn(usize) -> Vec3) -> Vec<Star> {
        self.stars.iter().map(|it| Star { pos: read(x, self.len, it.row), vel: vel(it.row), ..*it }).collect()
    }
}

impl Subflow for Encounters {
    fn is_crowded(&self) -> bool {
        self.is_crowded
    }

    fn remove_forces(&self, y: &[f64], accelerations: &mut [f64]) {
        let mut stars = self.stars_at(y, |_| Vec3::zeros());
        self.law.kick(&mut stars, &self.pairs, 1.0);
        for star in &stars {
            (0..3).for_each(|axis| accelerations[axis * self.len + star.row] -= star.vel[axis]);
        }
    }

    fn advance(&self, span: Span, x: &[f64], v: &[f64], out: &mut [f64]) -> Result<()> {
        // Forces that are not finite are the driver's to report.
        if !is_finite(v) {
            return Ok(());
        }
        let mut stars = self.stars_at(x, |row| read(v, self.len, row));
        self.law.evolve(&mut stars, &self.pairs, span, 0)?;
        for star in stars.iter().filter(|star| star.is_free) {
            for axis in 0..3 {
                out[axis * self.len + star.row] = star.pos[axis];
                out[(3 + axis) * self.len + star.row] = star.vel[axis];
            }
        }
        Ok(())
    }
}
