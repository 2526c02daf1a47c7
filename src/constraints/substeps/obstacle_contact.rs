//! Contact between the faces of surfaces and the shapes of bodies.

use smallvec::SmallVec;

use super::block::{Block, Stage};
use super::detection::Manifold;
use super::point::{PointBlock, Velocities};
use super::self_contact::Maker;
use super::surface_force::{Guesses, Key};
use super::travel::Travel;
use crate::collision::{ObstaclePair, ObstacleTouch, Schedule, Surfaces, Sweeps, vector_at};
use crate::constraints::{Bodies, ConstraintSolver, Owner, Row, RowKind, rate_index, six};
use crate::error::Result;
use crate::geometry::{Bounds, Pose, Quat, Vec3, across};
use crate::model::Context;

/// What a block of this kind stands for.
#[derive(Clone, Copy)]
pub(super) struct Label {
    pub key: Key,
    pub weights: [f64; 4],
}

#[derive(Default)]
pub(super) struct ObstacleContact {
    pairs: Vec<ObstaclePair>,
    /// Those of each pair's face, and its obstacle's.
    rows: Vec<[u32; 4]>,
    schedule: Schedule,
    /// For each pair, the places of its blocks in one of the two lists.
    places: Vec<SmallVec<[u32; 4]>>,
    /// With what stands still or is a particle, and does not bounce.
    pub points: Vec<PointBlock>,
    pub point_labels: Vec<Label>,
    /// Each of these has one block, or none.
    pub manifolds: Vec<Manifold>,
    pub manifold_labels: Vec<Label>,
}

/// A state's positions, and its velocities over a move of `h`.
#[derive(Clone, Copy)]
pub(super) struct Move<'a> {
    pub bodies: &'a Bodies,
    pub positions: &'a [f64],
    pub h: f64,
}

impl<'a> Move<'a> {
    fn pose(&self, cx: &Context, row: usize) -> Pose {
        match cx.bodies.items()[row].spin {
            Some(_) => self.bodies.frames[row].pose,
            None => Pose::at(vector_at(self.positions, cx.body_count(), row)),
        }
    }

    fn sweeps(&self, cx: &Context, [a, b, c, obstacle]: [u32; 4], velocities: &[f64]) -> Sweeps<'a> {
        let (len, obstacle) = (cx.body_count(), obstacle as usize);
        let from = [a, b, c].map(|row| vector_at(self.positions, len, row as usize));
        let to = [(0, a), (1, b), (2, c)]
            .map(|(at, row)| from[at] + self.h * vector_at(velocities, len, row as usize));
        let (first, omega) = (
            self.pose(cx, obstacle),
            rate_index(cx, obstacle, 3).map(|at| Vec3::from_row_slice(&velocities[at..][..3])),
        );
        // A ball is the same however it turns.
        let is_ball = || {
            cx.bodies.items()[obstacle]
                .rigid()
                .and_then(|it| it.shape.as_ref())
                .is_some_and(|it| matches!(it.pieces(), [only] if only.convex.is_ball()))
        };
        let turned = omega
            .filter(|it| *it != Vec3::zeros() && !is_ball())
            .map(|it| Quat::from_scaled_axis(self.h * it).to_rotation_matrix() * first.rot);
        let last = Pose {
            pos: first.pos + self.h * vector_at(velocities, len, obstacle),
            rot: turned.unwrap_or(first.rot),
        };
        Sweeps { positions: self.positions, corners: [from, to], poses: [first, last] }
    }
}

impl ObstacleContact {
    pub fn clear(&mut self) {
        (self.pairs, self.rows, self.places) = Default::default();
        (self.points, self.point_labels, self.manifolds, self.manifold_labels) = Default::default();
        self.schedule.reset(0);
    }

    pub fn is_touching(&self) -> bool {
        !self.points.is_empty() || !self.manifolds.is_empty()
    }

    /// The broad phase. The impulses of its blocks are taken back, and become `guesses`.
    pub fn find_pairs(
        &mut self,
        (cx, surfaces): (&Context, &Surfaces),
        (now, travel): (Move, &Travel),
        guesses: &mut Guesses,
        velocities: &mut Velocities,
    ) -> Result<()> {
        for (block, label) in self.points.iter_mut().zip(&self.point_labels).filter(|it| it.0.is_loaded()) {
            guesses.0.insert(label.key, block.impulse);
            block.set_impulse(Vec3::zeros(), velocities);
        }
        for (manifold, label) in self.manifolds.iter_mut().zip(&self.manifold_labels) {
            for block in &mut manifold.blocks {
                guesses.0.insert(label.key, block.impulse_on_first(Stage::Start));
                if travel.is_repeated {
                    block.take_back(velocities.all);
                }
            }
        }
        self.clear();
        let around = |row: usize| travel.boxes[row].widened(cx.bodies.items()[row].radius);
        self.pairs =
            surfaces.obstacle_pairs(cx, &|row| now.pose(cx, row), &around, &|row| travel.margins[row])?;
        self.rows = self.pairs.iter().map(|pair| surfaces.rows_of(pair)).collect();
        self.places = vec![SmallVec::new(); self.pairs.len()];
        self.schedule.reset(self.pairs.len());
        Ok(())
    }

    pub fn due(&mut self, travel: &Travel) -> Vec<u32> {
        let rows = &self.rows;
        self.schedule.due(
            travel.longest,
            #[inline(always)]
            |place| reading(rows[place], &travel.readings),
        )
    }

    pub fn advance(&mut self, travel: &Travel) {
        self.schedule.advance(travel.longest);
    }

    /// The narrow phase. Says whether the pair has gained blocks.
    pub fn look_at(
        &mut self,
        place: usize,
        (solver, maker): (&ConstraintSolver, &Maker),
        (now, travel): (Move, &Travel),
        velocities: &mut Velocities,
    ) -> bool {
        let (cx, pair, rows) = (solver.cx, self.pairs[place], self.rows[place]);
        let (obstacle, bodies) = (rows[3] as usize, cx.bodies.items());

        let (sweeps, mut touches) =
            (now.sweeps(cx, rows, velocities.all), SmallVec::<[ObstacleTouch; 4]>::new());
        let slack = maker
            .surfaces
            .touches(&pair, &sweeps, radius_of_face(cx, rows), &mut |touch| touches.push(touch));
        self.schedule.postpone(place, reading(rows, &travel.odometers) + slack);
        if touches.is_empty() && self.places[place].is_empty() {
            return false;
        }
        let blend = maker.surfaces.material(pair.face).blend(cx.material_at(obstacle));
        let is_particle = bodies[obstacle].spin.is_none();
        let is_point = blend.restitution == 0.0 && (is_particle || bodies[obstacle].fixed);
        let key = |touch: &ObstacleTouch| Key(rows, [pair.piece as u32, touch.feature]);
        let (labels, places) = (
            if is_point { &mut self.point_labels } else { &mut self.manifold_labels },
            &mut self.places[place],
        );
        let mut has_news = false;
        for touch in &touches {
            if !places.iter().any(|&at| labels[at as usize].key == key(touch)) {
                places.push(labels.len() as u32);
                labels.push(Label { key: key(touch), weights: [0.0; 4] });
            }
        }
        for at in places.iter().map(|&at| at as usize) {
            let (label, tolerance) = (&mut labels[at], 1e-4 * pair.size);
            let (touch, guess) =
                (touches.iter().find(|it| key(it) == label.key), maker.guesses.get(&label.key));
            // A block that has acted in this move may be what keeps the two apart.
            if let Some(&ObstacleTouch { weights: [a, b, c], .. }) = touch {
                label.weights = [a, b, c, -1.0];
            } else if travel.is_repeated {
                continue;
            }
            let terms = [0, 1, 2, 3].map(|at| (rows[at], label.weights[at]));
            if is_point {
                self.points.resize(self.points.len().max(at + 1), PointBlock::IDLE);
                let block = touch.map_or(PointBlock::IDLE, |touch| {
                    let terms = &terms[..3 + usize::from(is_particle)];
                    let mut block =
                        PointBlock::new(terms, (touch.normal, 0.0), maker.inverse_masses, cx.settings.planar);
                    block.set_gap(touch.gap, touch.normal, now.positions);
                    (block.friction, block.tolerance) = ([blend.static_friction, blend.friction], tolerance);
                    block
                });
                let is_new = self.points[at].mass == 0.0;
                has_news |= is_new && block.mass > 0.0;
                self.points[at].replace(block, guess.filter(|_| is_new), velocities);
                continue;
            }
            let heaviest = terms.iter().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |it| it.0 as usize);
            self.manifolds.resize_with(self.manifolds.len().max(at + 1), Manifold::default);
            let manifold = &mut self.manifolds[at];
            let before = manifold.blocks.pop();
            (manifold.bodies, manifold.points) =
                ([heaviest, obstacle], touch.iter().map(|it| it.point).collect());
            let made = touch.and_then(|touch| {
                let direction = |kind: RowKind, value: f64, direction: Vec3| {
                    let mut row = Row::new(Owner::Contact(0), kind, value, 1e-3 * tolerance);
                    row.entries.extend(
                        terms[..3].iter().map(|it| (it.0 as usize, six(it.1 * direction, Vec3::zeros()))),
                    );
                    row.entries.push((
                        obstacle,
                        -six(direction, (touch.point - sweeps.poses[0].pos).cross(&direction)),
                    ));
                    row
                };
                let [first, second] = across(touch.normal);
                let rows = [
                    direction(
                        RowKind::Unilateral { restitution: blend.restitution },
                        touch.gap,
                        touch.normal,
                    ),
                    direction(RowKind::Friction([blend.static_friction, blend.friction]), 0.0, first),
                    direction(RowKind::SecondFriction, 0.0, second),
                ];
                let mut block = Block::new(solver, now.bodies, &rows, velocities.all)?;
                (block.directions, block.slack) = ([touch.normal, first, second], tolerance);
                Some(block)
            });
            has_news |= made.is_some() && before.is_none();
            manifold.blocks.extend(Block::succeed(
                before,
                made,
                guess,
                travel.is_repeated.then_some(&mut *velocities.all),
            ));
        }
        has_news
    }
}

#[inline(always)]
fn reading([a, b, c, obstacle]: [u32; 4], of_row: &[f64]) -> f64 {
    of_row[a as usize].max(of_row[b as usize]).max(of_row[c as usize]) + of_row[obstacle as usize]
}

/// That of its smallest corner.
fn radius_of_face(cx: &Context, rows: [u32; 4]) -> f64 {
    rows[..3].iter().map(|&row| cx.bodies.items()[row as usize].radius).fold(f64::INFINITY, f64::min)
}

/// Whether any face comes within reach of an obstacle during the move.
pub(super) fn may_touch(solver: &ConstraintSolver, now: Move, velocities: &[f64]) -> Result<bool> {
    let (cx, surfaces, len) = (solver.cx, &solver.constraints.surfaces, solver.cx.body_count());
    let way = |row: usize| now.h * vector_at(velocities, len, row);
    let around = |row: usize| {
        let from = vector_at(now.positions, len, row);
        Bounds::of([from, from + way(row)]).widened(cx.bodies.items()[row].radius)
    };
    let travel = |row: usize| {
        let turn = rate_index(cx, row, 3)
            .map_or(0.0, |at| now.h * Vec3::from_row_slice(&velocities[at..][..3]).norm());
        way(row).norm() + if turn > 0.0 { turn * solver.constraints.colliders.swing(row) } else { 0.0 }
    };
    let touches = |pair: &ObstaclePair| {
        let (rows, mut is_touching) = (surfaces.rows_of(pair), false);
        surfaces.touches(pair, &now.sweeps(cx, rows, velocities), radius_of_face(cx, rows), &mut |_| {
            is_touching = true
        });
        is_touching
    };
    Ok(surfaces.obstacle_pairs(cx, &|row| now.pose(cx, row), &around, &travel)?.iter().any(touches))
}
