//! Particles and plain springs as one block on the tape, since they are the bulk of most large worlds.

use std::cell::Cell;
use std::sync::Arc;

use pulp::{Simd, WithSimd};

use super::{End, Mechanics};
use crate::error::Result;
use crate::kernel::Scalar;
use crate::kernel::tracking::{Block, Sweep, Vector};
use crate::platform::pairs::Pairs;
use crate::platform::simd::processor;
use crate::platform::wide::{Wide, Wide3};

pub(super) struct PlainSprings {
    pairs: Pairs,
    /// In the order of the pairs.
    k: Column,
    damping: Column,
    rest: Column,
    /// By axis. They count as points after the bodies.
    anchors: [Column; 3],
    masses: Column,
    gravity: Column,
    /// In three columns: 1 where a body may move that way, and that over its mass.
    freedoms: Vec<f64>,
    inverse_masses: Vec<f64>,
    is_damped: bool,
}

struct Column {
    values: Vec<f64>,
    /// The place and the id of each that is tracked.
    tracked: Vec<(u32, u32)>,
}

impl Column {
    fn of(numbers: impl Iterator<Item = Scalar> + Clone) -> Self {
        let tracked = (0..).zip(numbers.clone().map(Scalar::id)).filter(|it| it.1 != 0).collect();
        Self { values: numbers.map(Scalar::value).collect(), tracked }
    }

    #[inline(always)]
    fn tangents(&self, sweep: &Sweep, lane: usize, mut visit: impl FnMut(usize, f64)) {
        self.tracked
            .iter()
            .for_each(|&(at, id)| visit(at as usize, sweep.numbers[id as usize * sweep.lanes + lane]));
    }

    #[inline(always)]
    fn add_adjoints(&self, sweep: &mut Sweep, lane: usize, amount: impl Fn(usize) -> f64) {
        let (lanes, numbers) = (sweep.lanes, &mut sweep.numbers[lane..]);
        self.tracked.iter().for_each(|&(at, id)| numbers[id as usize * lanes] += amount(at as usize));
    }
}

// The columns that tell of the springs at one moment. The force on a first end is `PER_LENGTH` times the vector d to the second.
const ALONG: usize = 0;
const STRETCH: usize = 3;
const PER_LENGTH: usize = 4;
// Only with damping: the rate of each length, and the gradient of the damper's force by d.
const RATE: usize = 5;
const SIDEWAYS: usize = 6;

struct Room<'a> {
    state: &'a mut [f64],
    at_points: [&'a mut [f64]; 3],
    of_springs: [&'a mut [f64]; 2],
    tensions: &'a mut [f64],
}

impl PlainSprings {
    pub fn of(mechanics: &Mechanics) -> Option<Self> {
        let Mechanics { bodies, animations, variables, joints, springs, gravity, is_planar, .. } = mechanics;
        if animations.len() + variables.len() + joints.len() > 0 || bodies.iter().any(|it| it.rigid.is_some())
        {
            return None;
        }
        let (mut anchors, mut ends) = (Vec::new(), Vec::new());
        for spring in springs {
            let [a, b] = spring.ends.each_ref().map(|end| match *end {
                End::Body(row) if spring.law.is_none() => Some(row),
                End::Point(point) => {
                    anchors.push(point);
                    Some(bodies.len() + anchors.len() - 1)
                }
                _ => None,
            });
            ends.push([a?, b?]);
        }
        let (pairs, order) = Pairs::arrange(&ends);
        let column = |read: fn(&super::Spring) -> Scalar| {
            Column::of(order.iter().map(|at| at.map_or(Scalar::ZERO, |at| read(&springs[at]))))
        };
        let is_free =
            |at: usize| bodies[at % bodies.len()].is_free && !(*is_planar && at >= 2 * bodies.len());
        let freedoms: Vec<f64> = (0..3 * bodies.len()).map(|at| f64::from(is_free(at))).collect();
        let inverse =
            |(free, body): (&f64, &super::Body)| if *free > 0.0 { 1.0 / body.mass.value() } else { 0.0 };
        Some(Self {
            pairs,
            k: column(|it| it.k),
            damping: column(|it| it.damping),
            rest: column(|it| it.rest),
            anchors: [0, 1, 2].map(|axis| Column::of(anchors.iter().map(|it| it.0[axis]))),
            masses: Column::of(bodies.iter().map(|it| it.mass)),
            gravity: Column::of(gravity.0.into_iter()),
            inverse_masses: freedoms.iter().zip(bodies.iter().cycle()).map(inverse).collect(),
            freedoms,
            is_damped: springs.iter().any(|it| it.damping.constant() != Some(0.0)),
        })
    }

    /// Of the bodies, and of all points.
    #[inline(always)]
    fn counts(&self) -> [usize; 2] {
        [self.masses.values.len(), self.masses.values.len() + self.anchors[0].values.len()]
    }

    /// Lends room that is not cleared.
    fn with_room<T>(&self, work: impl FnOnce(Room) -> T) -> T {
        thread_local!(static NUMBERS: Cell<Vec<f64>> = const { Cell::new(Vec::new()) });
        let ([n, points], m, mut numbers) = (self.counts(), self.k.values.len(), NUMBERS.take());
        numbers.resize(6 * n + 9 * points + 7 * m, 0.0);
        let mut rest = &mut numbers[..];
        let mut take = |len: usize| rest.split_off_mut(..len).expect("there is room for all");
        let (at_points, of_springs) = ([0; 3].map(|_| take(3 * points)), [0; 2].map(|_| take(3 * m)));
        let result = work(Room { state: take(6 * n), at_points, of_springs, tensions: take(m) });
        NUMBERS.set(numbers);
        result
    }

    /// A vector for each point in three columns, from those of the bodies. The anchors get 0.
    #[inline(always)]
    fn spread(&self, of_bodies: &[f64], at_points: &mut [f64]) {
        let [n, points] = self.counts();
        for axis in 0..3 {
            let (bodies, anchors) = at_points[axis * points..][..points].split_at_mut(n);
            bodies.copy_from_slice(&of_bodies[axis * n..][..n]);
            anchors.fill(0.0);
        }
    }

    /// The rates of the state, from its velocities and the forces on the points.
    #[inline(always)]
    fn rates(&self, velocities: &[f64], forces: &[f64], gravity: &[f64]) -> Vec<f64> {
        let [n, points] = self.counts();
        let mut rates = vec![0.0; 6 * n];
        for ((rate, velocity), free) in rates.iter_mut().zip(velocities).zip(&self.freedoms) {
            *rate = free * velocity;
        }
        for (axis, &gravity) in gravity.iter().enumerate() {
            let bodies = self.freedoms[axis * n..][..n].iter().zip(&self.inverse_masses[axis * n..]);
            for ((rate, force), (free, inverse)) in
                rates[(3 + axis) * n..].iter_mut().zip(&forces[axis * points..]).zip(bodies)
            {
                *rate = free * gravity + inverse * force;
            }
        }
        rates
    }

    /// `others` are all other forces in three columns, if there are any.
    pub fn derivative(this: &Arc<Self>, y: &Vector, others: &[Scalar]) -> Vector {
        let others =
            others.chunks(this.counts()[0].max(1)).map(|column| Column::of(column.iter().copied())).collect();
        let mut block =
            Linearised { springs: this.clone(), y: y.first, lines: Vec::new(), forces: Vec::new(), others };
        Vector::of_block(
            this.with_room(|room| processor().dispatch(Evaluate(&mut block, &y.values, room))),
            block,
        )
    }
}

struct Linearised {
    springs: Arc<PlainSprings>,
    /// The first id of the state, or 0.
    y: u32,
    lines: Vec<f64>,
    /// On the points, if masses are tracked.
    forces: Vec<f64>,
    others: Vec<Column>,
}

/// Fills it in at this state, and gives the rates.
struct Evaluate<'a>(&'a mut Linearised, &'a [f64], Room<'a>);

impl WithSimd for Evaluate<'_> {
    type Output = Vec<f64>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<f64> {
        let Self(block, y, Room { at_points: [places, speeds, forces], of_springs: [pulls, _], .. }) = self;
        let (all, [n, points], m) = (&*block.springs, block.springs.counts(), block.springs.k.values.len());
        all.spread(y, places);
        forces.fill(0.0);
        for (axis, anchors) in all.anchors.iter().enumerate() {
            places[axis * points..][n..points].copy_from_slice(&anchors.values);
            block
                .others
                .get(axis)
                .into_iter()
                .for_each(|it| forces[axis * points..][..n].copy_from_slice(&it.values));
        }
        if all.is_damped {
            all.spread(&y[3 * n..], speeds);
        }
        let mut lines = vec![0.0; m * if all.is_damped { SIDEWAYS + 3 } else { RATE }];

        let (zero, one) = (Wide::splat(simd, 0.0), Wide::splat(simd, 1.0));
        for at in (0..m).step_by(S::F64_LANES) {
            let (offset, rest) =
                (all.pairs.difference(simd, at, places, points), Wide::load(simd, &all.rest.values, at));
            let length = offset.dot(offset).sqrt();
            let reciprocal = length.where_zero(zero, one / length);
            let (along, stretch) = (offset.times(reciprocal), length - rest);
            // Without a rest length it is as stiff where its ends meet.
            let mut per_length =
                Wide::load(simd, &all.k.values, at) * rest.where_zero(one, stretch * reciprocal);
            if all.is_damped {
                let velocity = all.pairs.difference(simd, at, speeds, points);
                let (factor, rate) =
                    (Wide::load(simd, &all.damping.values, at) * reciprocal, along.dot(velocity));
                per_length = per_length + factor * rate;
                rate.store(&mut lines, RATE * m + at);
                velocity.plus(zero - rate, along).times(factor).store(&mut lines, SIDEWAYS * m + at, m);
            }
            offset.times(per_length).store(pulls, at, m);
            along.store(&mut lines, ALONG * m + at, m);
            stretch.store(&mut lines, STRETCH * m + at);
            per_length.store(&mut lines, PER_LENGTH * m + at);
        }
        all.pairs.pull(simd, pulls, forces, points);
        let rates = all.rates(&y[3 * n..], forces, &all.gravity.values);
        (block.lines, block.forces) =
            (lines, if all.masses.tracked.is_empty() { Vec::new() } else { forces.into() });
        rates
    }
}

impl Linearised {
    /// For the springs from `at` on: their directions, their undamped stiffness times a vector, and the part of that vector along them.
    #[inline(always)]
    fn stiffness_times<S: Simd>(
        &self,
        simd: S,
        at: usize,
        vector: Wide3<S>,
    ) -> (Wide3<S>, Wide3<S>, Wide<S>) {
        let (k, m) = (Wide::load(simd, &self.springs.k.values, at), self.springs.k.values.len());
        let (along, per_length) = (
            Wide3::load(simd, &self.lines, ALONG * m + at, m),
            Wide::load(simd, &self.lines, PER_LENGTH * m + at),
        );
        let lengthwise = along.dot(vector);
        (along, vector.times(per_length).plus((k - per_length) * lengthwise, along), lengthwise)
    }

    /// Each constant of the springs, with a column and a sign that give the derivatives of their tensions by it.
    #[inline(always)]
    fn constants(&self) -> [(&Column, &[f64], f64); 3] {
        let (all, m) = (&*self.springs, self.springs.k.values.len());
        [
            (&all.k, &self.lines[STRETCH * m..], 1.0),
            (&all.damping, &self.lines[RATE * m..], 1.0),
            (&all.rest, &all.k.values, -1.0),
        ]
    }
}

/// One lane of a sweep, with the first id of the block's results.
struct Push<'a>(&'a Linearised, u32, &'a mut Sweep, usize, Room<'a>);
struct Pull<'a>(&'a Linearised, u32, &'a mut Sweep, usize, Room<'a>);

impl WithSimd for Push<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(
            block,
            first,
            sweep,
            lane,
            Room { state, at_points: [places, speeds, forces], of_springs: [pulls, _], tensions },
        ) = self;
        let (all, [n, points], m) = (&*block.springs, block.springs.counts(), block.springs.k.values.len());
        sweep.read_lane(block.y, lane, state);
        all.spread(state, places);
        all.spread(&state[3 * n..], speeds);
        forces.fill(0.0);
        tensions.fill(0.0);
        let mut gravity = [0.0; 3];
        for (axis, anchors) in all.anchors.iter().enumerate() {
            let start = axis * points;
            anchors.tangents(sweep, lane, |at, change| places[start + n + at] = change);
            all.masses.tangents(sweep, lane, |at, change| {
                forces[start + at] = -block.forces[start + at] * all.inverse_masses[at] * change
            });
            block
                .others
                .get(axis)
                .into_iter()
                .for_each(|it| it.tangents(sweep, lane, |at, change| forces[start + at] += change));
        }
        for (column, slopes, sign) in block.constants() {
            column.tangents(sweep, lane, |at, change| tensions[at] += sign * slopes[at] * change);
        }
        all.gravity.tangents(sweep, lane, |axis, change| gravity[axis] = change);

        for at in (0..m).step_by(S::F64_LANES) {
            let (offset, mut tension) =
                (all.pairs.difference(simd, at, places, points), Wide::load(simd, tensions, at));
            let (along, force, _) = block.stiffness_times(simd, at, offset);
            if all.is_damped {
                let rate = along.dot(all.pairs.difference(simd, at, speeds, points));
                let sideways = Wide3::load(simd, &block.lines, SIDEWAYS * m + at, m);
                tension = tension + sideways.dot(offset) + Wide::load(simd, &all.damping.values, at) * rate;
            }
            force.plus(tension, along).store(pulls, at, m);
        }
        all.pairs.pull(simd, pulls, forces, points);
        sweep.add_to_lane(first, lane, &all.rates(&state[3 * n..], forces, &gravity));
    }
}

impl WithSimd for Pull<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(
            block,
            first,
            sweep,
            lane,
            Room {
                state: adjoints,
                at_points: [places, speeds, forces],
                of_springs: [offsets, rates],
                tensions,
            },
        ) = self;
        let (all, [n, points], m) = (&*block.springs, block.springs.counts(), block.springs.k.values.len());
        sweep.read_lane(first, lane, adjoints);
        let (velocities, accelerations) = adjoints.split_at_mut(3 * n);
        all.gravity.add_adjoints(sweep, lane, |axis| {
            accelerations[axis * n..][..n]
                .iter()
                .zip(&all.freedoms[axis * n..])
                .map(|(it, free)| it * free)
                .sum()
        });
        velocities.iter_mut().zip(&all.freedoms).for_each(|(it, free)| *it *= free);
        accelerations.iter_mut().zip(&all.inverse_masses).for_each(|(it, inverse)| *it *= inverse);
        all.spread(accelerations, forces);
        places.fill(0.0);
        // These are the adjoints of the pulls with their sign reversed, and so are all that follow from them.
        for at in (0..m).step_by(S::F64_LANES) {
            let (along, mut offset, tension) =
                block.stiffness_times(simd, at, all.pairs.difference(simd, at, forces, points));
            if all.is_damped {
                offset = offset.plus(tension, Wide3::load(simd, &block.lines, SIDEWAYS * m + at, m));
                along.times(tension * Wide::load(simd, &all.damping.values, at)).store(rates, at, m);
            }
            offset.store(offsets, at, m);
            tension.store(tensions, at);
        }
        all.pairs.pull(simd, offsets, places, points);
        if all.is_damped {
            speeds.fill(0.0);
            all.pairs.pull(simd, rates, speeds, points);
        }
        for (column, slopes, sign) in block.constants() {
            column.add_adjoints(sweep, lane, |at| -sign * tensions[at] * slopes[at]);
        }
        for (axis, anchors) in all.anchors.iter().enumerate() {
            let start = axis * points;
            anchors.add_adjoints(sweep, lane, |at| places[start + n + at]);
            block
                .others
                .get(axis)
                .into_iter()
                .for_each(|it| it.add_adjoints(sweep, lane, |at| forces[start + at]));
            all.masses.add_adjoints(sweep, lane, |at| {
                -forces[start + at] * block.forces[start + at] * all.inverse_masses[at]
            });
            if block.y != 0 {
                sweep.add_to_lane(block.y + (axis * n) as u32, lane, &places[start..][..n]);
            }
            if block.y != 0 && all.is_damped {
                sweep.add_to_lane(block.y + ((3 + axis) * n) as u32, lane, &speeds[start..][..n]);
            }
        }
        if block.y != 0 {
            sweep.add_to_lane(block.y + 3 * n as u32, lane, velocities);
        }
    }
}

impl Block for Linearised {
    fn push(&self, first: u32, sweep: &mut Sweep) -> Result<()> {
        (0..sweep.lanes).for_each(|lane| {
            self.springs.with_room(|room| processor().dispatch(Push(self, first, sweep, lane, room)))
        });
        Ok(())
    }

    fn pull(&self, first: u32, sweep: &mut Sweep) -> Result<()> {
        (0..sweep.lanes).for_each(|lane| {
            self.springs.with_room(|room| processor().dispatch(Pull(self, first, sweep, lane, room)))
        });
        Ok(())
    }
}
