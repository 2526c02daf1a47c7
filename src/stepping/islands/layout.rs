//! What is kept between steps so that bodies at rest cost nothing: their places, their tree, and who sleeps.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use rustc_hash::FxHasher;

use super::history::SleepingIsland;
use super::links::{Attachment, Links};
use super::partition::Mover;
use crate::collision::{BodyTree, Colliders, Sweep};
use crate::constraints::{ConstraintSolver, read_rate};
use crate::error::Result;
use crate::geometry::{Frame, Vec3};
use crate::model::{Columns, Context, Stage};

pub(super) struct Sleeper {
    pub rows: Vec<usize>,
    /// Its place in the history.
    pub place: usize,
}

pub(super) struct Layout {
    /// The revisions of the model and of the captured variables, and the settings, that it was made for.
    key: ([u64; 2], Vec3, bool),
    history: Arc<[SleepingIsland]>,
    pub links: Links,
    pub is_free: Vec<bool>,
    /// The planes follow the bodies.
    pub frames: Vec<Frame>,
    /// Those that nothing has woken.
    pub sleepers: Vec<Sleeper>,
    /// By row, its place among them.
    pub homes: Vec<Option<usize>>,
    /// Those bodies, and the fixed ones.
    pub resting: BodyTree,
    /// All the others.
    pub moving: Vec<usize>,
}

impl Layout {
    /// Brings it up to date for this state. An island whose surroundings have changed wakes.
    pub fn update(
        known: Option<Self>,
        solver: &mut ConstraintSolver,
        stage: &Stage,
        history: &Arc<[SleepingIsland]>,
        is_edited: bool,
    ) -> Result<Self> {
        let (cx, motion) = (solver.cx, stage.motion);
        let key = ([cx.revision, solver.forces.refreshes], cx.settings.gravity, cx.settings.planar);
        let Some(mut layout) = known.filter(|it| it.key == key) else {
            return Self::new(solver, stage, history, key);
        };
        layout.moving.iter().for_each(|&row| layout.frames[row] = cx.frame_in(row, motion));
        if is_edited && (0..cx.body_count()).any(|row| layout.frames[row] != cx.frame_in(row, motion)) {
            return Self::new(solver, stage, history, key);
        }
        if !Arc::ptr_eq(&layout.history, history) {
            (0..cx.body_count()).for_each(|row| layout.frames[row] = cx.frame_in(row, motion));
            layout.take_sleepers(solver, history);
            layout.check_sleepers(solver, stage, is_edited)?;
        }
        Ok(layout)
    }

    fn new(
        solver: &mut ConstraintSolver,
        stage: &Stage,
        history: &Arc<[SleepingIsland]>,
        key: ([u64; 2], Vec3, bool),
    ) -> Result<Self> {
        let (cx, colliders) = (solver.cx, &solver.constraints.colliders);
        let frames = (0..cx.body_count()).map(|row| cx.frame_in(row, stage.motion));
        let mut layout = Self {
            key,
            history: history.clone(),
            links: Links::new(solver),
            is_free: solver.forces.inverse_masses.iter().map(|&it| it > 0.0).collect(),
            frames: frames.chain(colliders.planes.iter().copied().map(Frame::still)).collect(),
            sleepers: Vec::new(),
            homes: Vec::new(),
            resting: BodyTree::new(colliders, std::iter::empty()),
            moving: Vec::new(),
        };
        layout.take_sleepers(solver, history);
        layout.check_sleepers(solver, stage, true).map(|()| layout)
    }

    fn take_sleepers(&mut self, solver: &ConstraintSolver, history: &Arc<[SleepingIsland]>) {
        let (cx, colliders) = (solver.cx, &solver.constraints.colliders);
        let mut is_taken = vec![false; cx.body_count()];
        let mut row = |&number: &u64| {
            cx.bodies
                .row_of_number(number)
                .filter(|&row| self.is_free[row] && !std::mem::replace(&mut is_taken[row], true))
        };
        let sleeper = |(place, island): (usize, &SleepingIsland)| {
            Some(Sleeper { rows: island.bodies.iter().map(&mut row).collect::<Option<_>>()?, place })
        };
        (self.sleepers, self.history) =
            (history.iter().enumerate().filter_map(sleeper).collect(), history.clone());
        self.find_homes(cx);
        let rests = |&&row: &&usize| self.homes[row].is_some() || cx.bodies.items()[row].fixed;
        let bounds =
            |&row: &usize| (row, colliders.swept_bounds(row, &self.frames[row].pose, Sweep::default()));
        self.resting = BodyTree::new(colliders, colliders.all.iter().filter(rests).map(bounds));
    }

    fn find_homes(&mut self, cx: &Context) {
        self.homes = vec![None; cx.body_count()];
        (0..)
            .zip(&self.sleepers)
            .for_each(|(home, sleeper)| sleeper.rows.iter().for_each(|&row| self.homes[row] = Some(home)));
        self.moving = (0..cx.body_count())
            .filter(|&row| self.homes[row].is_none() && !cx.bodies.items()[row].fixed)
            .collect();
    }

    fn check_sleepers(
        &mut self,
        solver: &mut ConstraintSolver,
        stage: &Stage,
        may_differ: bool,
    ) -> Result<()> {
        if may_differ && !self.sleepers.is_empty() {
            let (rates, sleepers) = (applied_rates(solver, stage)?, std::mem::take(&mut self.sleepers));
            let colliders = &solver.constraints.colliders;
            let is_same = |it: &Sleeper| {
                self.fingerprint(stage, colliders, &rates, &it.rows) == self.history[it.place].fingerprint
            };
            self.sleepers = sleepers.into_iter().filter(is_same).collect();
            self.find_homes(solver.cx);
        }
        Ok(())
    }

    /// The history without the islands that have woken.
    pub fn still_asleep(&self, movers: &[Mover]) -> Arc<[SleepingIsland]> {
        if movers.len() == self.moving.len() && self.sleepers.len() == self.history.len() {
            return self.history.clone();
        }
        let asleep = self
            .sleepers
            .iter()
            .filter(|it| movers.binary_search_by_key(&it.rows[0], |mover| mover.row).is_err());
        asleep.map(|it| self.history[it.place].clone()).collect()
    }

    /// Of all that acts on these bodies, where they have these `rates` without joints and contacts.
    pub fn fingerprint(&self, stage: &Stage, colliders: &Colliders, rates: &[f64], rows: &[usize]) -> u32 {
        let (cx, mut hasher) = (&stage.cx, FxHasher::default());
        let mut add = |numbers: &[f64]| {
            numbers.iter().for_each(|x| (x + 0.0).to_bits().rotate_left(32).hash(&mut hasher))
        };
        for &row in rows {
            let (group, frame) = (self.links.group(row), cx.frame_in(row, stage.motion));
            add_body(cx, colliders, row, stage.motion, &mut add);
            add(read_rate(cx, row, rates).as_slice());
            add(&[group.bodies as f64, f64::from(group.is_driven), f64::from(cx.settings.planar)]);
            for attachment in self.links.attached_to(row) {
                let Attachment::Joint(at) = attachment else { continue };
                let (joint, none) = (&cx.joints.items()[at], f64::NEG_INFINITY);
                let options = &joint.options;
                add(&[options.length.unwrap_or(none), options.effort, options.break_force.unwrap_or(none)]);
                add(&options.limits.unwrap_or([none; 2]));
                add(&[options.motor.map_or(none, |it| it.max_force)]);
                joint.ends.iter().for_each(|end| add(stage.position_of(end).unwrap_or_default().as_slice()));
            }
            if colliders.solids[row].is_some() {
                let bounds = colliders.swept_bounds(
                    row,
                    &frame.pose,
                    Sweep { slack: 0.02 * colliders.reach(row), ..Sweep::default() },
                );
                let fixed = self
                    .resting
                    .near(colliders, row, &bounds)
                    .into_iter()
                    .filter(|&other| !self.is_free[other]);
                fixed.for_each(|other| add_body(cx, colliders, other, stage.motion, &mut add));
                for plane in colliders.planes_near(bounds.widened(1e-9)) {
                    add(&[self.frames[plane].pose.pos.as_slice(), self.frames[plane].pose.rot.as_slice()]
                        .concat());
                    add_material(cx, plane, &mut add);
                }
            }
        }
        (hasher.finish() >> 16) as u32
    }
}

/// Those of all that follows the positions, under the forces alone.
pub(super) fn applied_rates(solver: &mut ConstraintSolver, stage: &Stage) -> Result<Vec<f64>> {
    let mut rates = vec![0.0; stage.motion.y.len() - 3 * stage.motion.len];
    solver.forces.rates(stage, &mut rates).map(|()| rates)
}

fn add_body(cx: &Context, colliders: &Colliders, row: usize, motion: Columns, add: &mut dyn FnMut(&[f64])) {
    let (body, (rot, omega)) = (&cx.bodies.items()[row], cx.spin_in(row, motion));
    [motion.pos(row), motion.vel(row), omega].iter().for_each(|it| add(it.as_slice()));
    add(rot.coords.as_slice());
    add(&[body.mass, colliders.solids[row].as_ref().map_or(-1.0, |solid| solid.reach)]);
    add_material(cx, row, add);
}

fn add_material(cx: &Context, index: usize, add: &mut dyn FnMut(&[f64])) {
    let material = cx.material_at(index);
    let group = material
        .group
        .iter()
        .flat_map(|name| name.bytes())
        .fold(0.0, |all, byte| crate::kernel::hash(all, byte.into()));
    add(&[
        material.friction.unwrap_or(-1.0),
        material.static_friction.unwrap_or(-1.0),
        material.rolling_friction.unwrap_or(-1.0),
        group,
    ]);
}
