//! Particles and plain springs as one block on the tape, since they are the bulk of most large worlds.

use std::sync::Arc;

use super::forces::Loads;
use super::{End, Mechanics};
use crate::error::Result;
use crate::geometry::Vec3;
use crate::kernel::Scalar;
use crate::kernel::tracking::{Block, Sweep, Vector};
use crate::sensitivity::Triple;

pub(super) struct PlainSprings {
    springs: Vec<Spring>,
    /// They count as points after the bodies.
    anchors: Vec<Triple>,
    masses: Vec<Scalar>,
    /// 0 for a fixed body.
    inverse_masses: Vec<f64>,
    gravity: Triple,
    /// How many of them the bodies move along.
    axes: usize,
    is_damped: bool,
}

struct Spring {
    ends: [usize; 2],
    k: Scalar,
    damping: Scalar,
    rest: Scalar,
}

/// A spring at one moment. Its force on the first end is `per_length` times the vector to the second.
#[derive(Clone, Copy)]
struct Line {
    along: Vec3,
    length: f64,
    rate: f64,
    per_length: f64,
    /// The gradient of the tension by that vector.
    stiffness: Vec3,
}

impl PlainSprings {
    pub fn of(mechanics: &Mechanics) -> Option<Self> {
        let Mechanics { bodies, animations, variables, joints, gravity, is_planar, .. } = mechanics;
        if animations.len() + variables.len() + joints.len() > 0 || bodies.iter().any(|it| it.rigid.is_some())
        {
            return None;
        }
        let (mut anchors, mut springs) = (Vec::new(), Vec::new());
        for spring in &mechanics.springs {
            let [a, b] = spring.ends.each_ref().map(|end| match *end {
                End::Body(row) if spring.law.is_none() => Some(row),
                End::Point(point) => {
                    anchors.push(point);
                    Some(bodies.len() + anchors.len() - 1)
                }
                _ => None,
            });
            springs.push(Spring { ends: [a?, b?], k: spring.k, damping: spring.damping, rest: spring.rest });
        }
        Some(Self {
            is_damped: springs.iter().any(|it| it.damping.constant() != Some(0.0)),
            springs,
            anchors,
            masses: bodies.iter().map(|it| it.mass).collect(),
            inverse_masses: bodies.iter().map(|it| f64::from(it.is_free) / it.mass.value()).collect(),
            gravity: *gravity,
            axes: if *is_planar { 2 } else { 3 },
        })
    }

    /// A vector for each body from three columns, with these for the anchors.
    #[inline]
    fn gather(&self, column: impl Fn(usize) -> f64, anchor: impl Fn(&Triple) -> Vec3) -> Vec<Vec3> {
        let n = self.masses.len();
        (0..n)
            .map(|row| Vec3::new(column(row), column(n + row), column(2 * n + row)))
            .chain(self.anchors.iter().map(anchor))
            .collect()
    }

    /// `others` are the loads of all other forces, if there are any.
    pub fn derivative(this: &Arc<Self>, y: &Vector, others: Loads) -> Vector {
        let (n, values) = (this.masses.len(), &y.values[..]);
        let places = this.gather(|at| values[at], |anchor| anchor.value());
        let speeds =
            if this.is_damped { this.gather(|at| values[3 * n + at], |_| Vec3::zeros()) } else { Vec::new() };
        let mut forces = vec![Vec3::zeros(); places.len()];
        forces.iter_mut().zip(&others.0).for_each(|(force, load)| *force = load[0].value());
        let measure = |spring: &Spring| {
            let ([a, b], k, damping, rest) =
                (spring.ends, spring.k.value(), spring.damping.value(), spring.rest.value());
            let offset = places[b] - places[a];
            let length = offset.norm();
            let reciprocal = if length > 0.0 { 1.0 / length } else { 0.0 };
            let along = offset * reciprocal;
            let velocity = if this.is_damped { speeds[b] - speeds[a] } else { Vec3::zeros() };
            let rate = along.dot(&velocity);
            let per_length =
                if rest == 0.0 { k } else { k * (length - rest) * reciprocal } + damping * rate * reciprocal;
            forces[a] += per_length * offset;
            forces[b] -= per_length * offset;
            Line {
                along,
                length,
                rate,
                per_length,
                stiffness: k * along + damping * reciprocal * (velocity - rate * along),
            }
        };
        let (lines, mut rates) = (this.springs.iter().map(measure).collect(), vec![0.0; 6 * n]);
        this.for_each_freedom(|axis, row, inverse_mass| {
            rates[axis * n + row] = values[(3 + axis) * n + row];
            rates[(3 + axis) * n + row] = forces[row][axis] * inverse_mass + this.gravity.0[axis].value();
        });
        Vector::of_block(rates, Linearised { springs: this.clone(), y: y.first, lines, forces, others })
    }

    #[inline]
    fn for_each_freedom(&self, mut visit: impl FnMut(usize, usize, f64)) {
        for axis in 0..self.axes {
            self.inverse_masses
                .iter()
                .enumerate()
                .filter(|it| *it.1 > 0.0)
                .for_each(|(row, &inverse)| visit(axis, row, inverse));
        }
    }
}

struct Linearised {
    springs: Arc<PlainSprings>,
    /// The first id of the state, or 0.
    y: u32,
    lines: Vec<Line>,
    forces: Vec<Vec3>,
    others: Loads,
}

fn triple_in(sweep: &Sweep, of: &Triple, lane: usize) -> Vec3 {
    of.0.map(|part| sweep.get(part, lane)).into()
}

impl Block for Linearised {
    fn push(&self, first: u32, sweep: &mut Sweep) -> Result<()> {
        let (all, n, lanes) = (&*self.springs, self.springs.masses.len(), sweep.lanes);
        for lane in 0..lanes {
            let state = |at: usize| {
                if self.y == 0 { 0.0 } else { sweep.numbers[(self.y as usize + at) * lanes + lane] }
            };
            let places = all.gather(state, |anchor| triple_in(sweep, anchor, lane));
            let speeds = all.gather(|at| state(3 * n + at), |_| Vec3::zeros());
            let mut forces = vec![Vec3::zeros(); places.len()];
            forces
                .iter_mut()
                .zip(&self.others.0)
                .for_each(|(force, load)| *force = triple_in(sweep, &load[0], lane));
            for (&Spring { ends: [a, b], k, damping, rest }, line) in all.springs.iter().zip(&self.lines) {
                let offset = places[b] - places[a];
                let tension = line.stiffness.dot(&offset)
                    + damping.value() * line.along.dot(&(speeds[b] - speeds[a]))
                    + (line.length - rest.value()) * sweep.get(k, lane)
                    + line.rate * sweep.get(damping, lane)
                    - k.value() * sweep.get(rest, lane);
                let force =
                    tension * line.along + line.per_length * (offset - line.along.dot(&offset) * line.along);
                forces[a] += force;
                forces[b] -= force;
            }
            let gravity = triple_in(sweep, &all.gravity, lane);
            all.for_each_freedom(|axis, row, inverse| {
                let by_mass = self.forces[row][axis] * inverse * sweep.get(all.masses[row], lane);
                let at = |column: usize| (first as usize + column * n + row) * lanes + lane;
                sweep.numbers[at(axis)] = speeds[row][axis];
                sweep.numbers[at(3 + axis)] = (forces[row][axis] - by_mass) * inverse + gravity[axis];
            });
        }
        Ok(())
    }

    fn pull(&self, first: u32, sweep: &mut Sweep) -> Result<()> {
        let (all, n, lanes) = (&*self.springs, self.springs.masses.len(), sweep.lanes);
        for lane in 0..lanes {
            let zeros = vec![Vec3::zeros(); n + all.anchors.len()];
            let (mut forces, mut places, mut speeds, mut gravity) =
                (zeros.clone(), zeros.clone(), zeros, Vec3::zeros());
            all.for_each_freedom(|axis, row, inverse| {
                let [velocity, acceleration] = [axis, 3 + axis]
                    .map(|column| sweep.numbers[(first as usize + column * n + row) * lanes + lane]);
                (speeds[row][axis], forces[row][axis]) = (velocity, acceleration * inverse);
                gravity[axis] += acceleration;
            });
            for (row, &mass) in all.masses.iter().enumerate().filter(|it| it.1.is_tracked()) {
                sweep.add(mass, lane, -forces[row].dot(&self.forces[row]) * all.inverse_masses[row]);
            }
            for (&Spring { ends: [a, b], k, damping, rest }, line) in all.springs.iter().zip(&self.lines) {
                let force = forces[a] - forces[b];
                let tension = force.dot(&line.along);
                let offset = tension * line.stiffness + line.per_length * (force - tension * line.along);
                places[a] -= offset;
                places[b] += offset;
                if all.is_damped {
                    speeds[a] -= tension * damping.value() * line.along;
                    speeds[b] += tension * damping.value() * line.along;
                    sweep.add(damping, lane, tension * line.rate);
                }
                sweep.add(k, lane, tension * (line.length - rest.value()));
                sweep.add(rest, lane, -tension * k.value());
            }
            let others = self.others.0.iter().map(|load| &load[0]).zip(&forces);
            for (to, amount) in
                all.anchors.iter().zip(&places[n..]).chain(others).chain([(&all.gravity, &gravity)])
            {
                (0..3).for_each(|axis| sweep.add(to.0[axis], lane, amount[axis]));
            }
            for (column, vectors) in
                (0..6).map(|column| (column, [&places, &speeds][column / 3])).filter(|_| self.y != 0)
            {
                let adjoints =
                    sweep.numbers[(self.y as usize + column * n) * lanes + lane..].iter_mut().step_by(lanes);
                adjoints.zip(&vectors[..n]).for_each(|(sum, vector)| *sum += vector[column % 3]);
            }
        }
        Ok(())
    }
}
