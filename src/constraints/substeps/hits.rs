//! The hits within a step: one for each two things.

use rustc_hash::FxHashMap;

use super::SubstepContacts;
use super::block::Stage;
use super::detection::Manifold;
use super::point::PointBlock;
use crate::collision::vector_at;
use crate::constraints::Hit;
use crate::geometry::Vec3;
use crate::model::Context;
use crate::ode::Span;

#[derive(Default)]
pub(crate) struct Hits {
    pub(super) are_wanted: bool,
    pub all: Vec<Hit>,
    places: FxHashMap<[usize; 2], usize>,
    /// The velocities of the last move.
    last: Vec<f64>,
}

impl Hits {
    pub(super) fn clear(&mut self) {
        self.all.clear();
        self.places.clear();
        self.last.clear();
    }

    fn add(&mut self, cx: &Context, (bodies, time): ([usize; 2], f64), [point, normal, impulse]: [Vec3; 3]) {
        let push = normal.dot(&impulse) * normal;
        if push != Vec3::zeros() {
            let place = *self.places.entry(bodies).or_insert_with(|| {
                self.all.push(Hit::between(cx, bodies, time));
                self.all.len() - 1
            });
            self.all[place].add(point, push, impulse - push);
        }
    }
}

/// As in time-stepping, an approach is a hit above the speed that gravity builds up in two steps.
fn least_speed(cx: &Context, step: Span, tolerance: f64) -> f64 {
    (2.0 * step.h * cx.settings.gravity.norm()).max(tolerance / step.h)
}

impl SubstepContacts {
    pub(super) fn note_hits(&mut self, cx: &Context) {
        let manifolds =
            self.manifolds.iter().chain(&self.obstacles.manifolds).take_while(|_| self.hits.are_wanted);
        for Manifold { bodies, points, blocks } in manifolds.collect::<Vec<_>>() {
            for (block, &point) in blocks.iter().zip(points) {
                if block.strike.speed > least_speed(cx, self.step, 1e3 * block.tolerance) {
                    let impulse =
                        [Stage::Bounce, Stage::Start, Stage::End].map(|it| block.impulse_on_first(it));
                    self.hits.add(
                        cx,
                        (*bodies, self.step.end),
                        [point, block.directions[0], impulse.iter().sum()],
                    );
                }
            }
        }
    }

    /// A point block lands a body in one move, and stops it after. Both count from here.
    pub(super) fn note_point_hits(&mut self, cx: &Context, positions: &[f64], [before, now]: [&[f64]; 2]) {
        if !self.hits.are_wanted {
            return;
        }
        let (len, last) = (cx.body_count(), std::mem::replace(&mut self.hits.last, now.to_vec()));
        let before = if last.is_empty() { before } else { &last };
        let is_last = self.substep.end == self.step.end;
        let mut add = |block: &PointBlock, bodies: [usize; 2]| {
            let speed = |velocities: &[f64]| -block.normal.dot(&block.sum(velocities, len));
            if block.is_loaded() && speed(before) > least_speed(cx, self.step, 10.0 * block.tolerance) {
                let own = block.terms().filter(|it| it.1 * block.weights[0] > 0.0);
                let middle: Vec3 =
                    own.map(|(row, weight)| weight.abs() * vector_at(positions, len, row)).sum();
                let radius = block.weights[0].signum() * cx.bodies.items()[block.rows[0] as usize].radius;
                let rest = if is_last { block.mass * speed(now).max(0.0) } else { 0.0 };
                let parts =
                    [middle - radius * block.normal, block.normal, block.impulse + rest * block.normal];
                self.hits.add(cx, (bodies, self.step.end), parts);
            }
        };
        self.points.iter().zip(&self.point_bodies).for_each(|(block, &bodies)| add(block, bodies));
        for (block, label) in self.obstacles.points.iter().zip(&self.obstacles.point_labels) {
            block.main_rows()[0].into_iter().for_each(|row| add(block, [row, label.key.0[3] as usize]));
        }
        for block in &self.own.blocks {
            if let [Some(a), Some(b)] = block.main_rows() {
                add(block, [a, b]);
            }
        }
    }
}
