//! What is kept between steps so that bodies at rest cost nothing: their places, their tree, and who sleeps.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use rustc_hash::FxHasher;
use smallvec::SmallVec;

use super::history::SleepingIsland;
use super::links::{Attachment, Links};
use super::partition::Mover;
use crate::collision::{Changes, Colliders, NEAR, RestingBodies, Sweep};
use crate::constraints::{ConstraintSolver, read_rate};
use crate::error::Result;
use crate::geometry::{Frame, Vec3};
use crate::model::{Columns, Context, Mark, Signal, SignalSource, Stage};

pub(super) struct Sleeper {
    pub rows: SmallVec<[usize; 2]>,
    /// Its place in the history.
    pub place: usize,
}

#[derive(Default)]
pub(super) struct Layout {
    /// The model, the revision of the captured variables, and the settings, that it was made for.
    mark: Mark,
    key: (u64, Vec3, f64, [bool; 2]),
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
    pub resting: RestingBodies,
    resting_rows: Vec<usize>,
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
        let (cx, motion, settings) = (solver.cx, stage.motion, solver.cx.settings);
        let key = (
            solver.forces.refreshes,
            settings.gravity,
            settings.dt,
            [settings.planar, settings.particle_collisions],
        );
        let known =
            known.filter(|it| it.key == key).and_then(|it| Some((cx.edited_since(it.mark.revision)?, it)));
        // `None` stands for all.
        let (mut touched, mut layout) =
            known.map_or((None, Self { key, ..Self::default() }), |(rows, it)| (Some(rows), it));
        let before = std::mem::replace(&mut layout.mark, cx.mark());
        let is_revised = before.revision != cx.revision || touched.is_none();
        if is_revised {
            layout.links = Links::new(solver);
            layout.is_free = solver.forces.inverse_masses.iter().map(|&it| it > 0.0).collect();
            layout.frames.resize(cx.body_count(), Frame::ORIGIN);
            layout.frames.extend(solver.constraints.colliders.planes.iter().copied().map(Frame::still));
        }
        let are_same = touched.is_some() && cx.keeps_rows_of(before) && Arc::ptr_eq(&layout.history, history);
        if are_same && (!is_edited || layout.resting.are_in_place(cx, motion, &layout.resting_rows)) {
            layout.homes.resize(cx.body_count(), None);
            layout.moving.extend(before.bodies..cx.body_count());
            layout.moving.iter().for_each(|&row| layout.frames[row] = cx.frame_in(row, motion));
            if is_revised {
                layout.check_sleepers(solver, stage, touched.filter(|_| !layout.links.is_whole))?;
            }
            return Ok(layout);
        }
        (0..cx.body_count()).for_each(|row| layout.frames[row] = cx.frame_in(row, motion));
        layout.take_sleepers(cx, history);
        let changes = layout.sort_bodies(&solver.constraints.colliders, stage);
        touched = touched.filter(|_| !changes.is_of_fixed && !layout.links.is_whole);
        touched.iter_mut().filter(|_| is_edited || is_revised).for_each(|rows| rows.extend(&changes.rows));
        layout.check_sleepers(solver, stage, touched).map(|()| layout)
    }

    fn take_sleepers(&mut self, cx: &Context, history: &Arc<[SleepingIsland]>) {
        let mut is_taken = vec![false; cx.body_count()];
        let mut row = |&number: &u64| {
            cx.bodies
                .row_of_number(number)
                .filter(|&row| self.is_free[row] && !std::mem::replace(&mut is_taken[row], true))
        };
        let sleeper = |(place, island): (usize, &SleepingIsland)| {
            Some(Sleeper { rows: island.bodies.iter().map(&mut row).collect::<Option<_>>()?, place })
        };
        self.sleepers.clear();
        self.sleepers.extend(history.iter().enumerate().filter_map(sleeper));
        self.history = history.clone();
    }

    /// Into those that rest and those that move.
    fn sort_bodies(&mut self, colliders: &Colliders, stage: &Stage) -> Changes {
        let cx = &stage.cx;
        self.homes = vec![None; cx.body_count()];
        (0..)
            .zip(&self.sleepers)
            .for_each(|(home, sleeper)| sleeper.rows.iter().for_each(|&row| self.homes[row] = Some(home)));
        (self.resting_rows, self.moving) =
            (0..cx.body_count()).partition(|&row| self.homes[row].is_some() || cx.bodies.items()[row].fixed);
        self.resting.update(cx, colliders, stage.motion, &self.resting_rows)
    }

    /// Wakes the islands of the bodies in these `rows`, or of any, if their fingerprints have changed.
    fn check_sleepers(
        &mut self,
        solver: &mut ConstraintSolver,
        stage: &Stage,
        rows: Option<Vec<usize>>,
    ) -> Result<()> {
        let mut are_suspect = vec![rows.is_none(); self.sleepers.len()];
        rows.into_iter()
            .flatten()
            .filter_map(|row| self.homes[row])
            .for_each(|home| are_suspect[home] = true);
        if !are_suspect.contains(&true) {
            return Ok(());
        }
        let (rates, sleepers) = (applied_rates(solver, stage)?, std::mem::take(&mut self.sleepers));
        let (colliders, before) = (&solver.constraints.colliders, sleepers.len());
        let is_same = |it: &Sleeper| {
            self.fingerprint(stage, colliders, &rates, &it.rows) == self.history[it.place].fingerprint
        };
        self.sleepers = sleepers
            .into_iter()
            .zip(are_suspect)
            .filter(|(it, is_suspect)| !is_suspect || is_same(it))
            .map(|it| it.0)
            .collect();
        if self.sleepers.len() < before {
            self.sort_bodies(colliders, stage);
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
                add(&[
                    options.length.unwrap_or(none),
                    options.effort.number().unwrap_or(none),
                    options.break_force.unwrap_or(none),
                ]);
                add(&options.limits.unwrap_or([none; 2]));
                add(&[options.motor.map_or(none, |it| it.max_force)]);
                if joint.is_of_machine() || options.friction > 0.0 {
                    let command = options.command().map(|it| &it.0);
                    let law = options.active_law(options.command().and_then(Signal::number).unwrap_or(1.0));
                    add(&[
                        options.friction,
                        options.passive_law().force,
                        options.gains()[0],
                        law.force,
                        law.bounds[1],
                    ]);
                    add(if let Some(SignalSource::Rotation(parts)) = command { parts } else { &[] });
                }
                joint.ends.iter().for_each(|end| add(stage.position_of(end).unwrap_or_default().as_slice()));
            }
            if colliders.solids[row].is_some() {
                let bounds = colliders.swept_bounds(
                    row,
                    &frame.pose,
                    Sweep { slack: NEAR * colliders.reach(row), ..Sweep::default() },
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
    if let Some(shape) = body.rigid().and_then(|it| it.shape.as_ref()).filter(|_| !body.fixed) {
        add(&[shape.volume()]);
        add(shape.gyration().as_slice());
    }
    if !body.lock.is_none() {
        [body.lock.pos, body.lock.rot].iter().for_each(|axes| add(&axes.map(f64::from)));
    }
    add_material(cx, row, add);
}

fn add_material(cx: &Context, index: usize, add: &mut dyn FnMut(&[f64])) {
    let material = cx.material_at(index);
    let hash = |name: &String| name.bytes().fold(0.0, |all, byte| crate::kernel::hash(all, byte.into()));
    let group = material.group.as_ref().map_or(0.0, hash);
    material.layer.iter().for_each(|name| add(&[hash(name)]));
    material.hits.iter().for_each(|names| add(&names.iter().map(hash).chain([-1.0]).collect::<Vec<_>>()));
    add(&[
        material.friction.unwrap_or(-1.0),
        material.static_friction.unwrap_or(-1.0),
        material.rolling_friction.unwrap_or(-1.0),
        group,
    ]);
}
