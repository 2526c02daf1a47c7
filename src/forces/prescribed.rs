//! The parts of a state that are set, and not integrated: animations and masses.

use super::{Animation, Forces, Jet, Stencil, VaryingMass};
use crate::error::{Error, Result};
use crate::geometry::Vec3;
use crate::kernel::hash;
use crate::model::{Columns, Context, Stage, set_row, write_spin};
use crate::numerics::Six;

impl Forces {
    pub fn prescribes(&self) -> bool {
        !self.animations.is_empty() || !self.varying_masses.is_empty()
    }

    /// Works on the compact state `y`.
    pub fn prescribe(&mut self, cx: &Context, time: f64, y: &mut [f64]) -> Result<()> {
        self.place_animated(cx, time, y)?;
        let Self { varying_masses, stencils, masses, .. } = self;
        let evaluate = |slot, stage: &Stage| {
            let place = varying_masses.partition_point(|mass| mass.slot < slot);
            stencils[varying_masses[place].stencil].number(stage)
        };
        // A path may follow a mass.
        if !varying_masses.is_empty() && cx.update_masses(time, y, masses.len(), evaluate)? {
            self.place_animated(cx, time, y)?;
        }
        Ok(())
    }

    /// Evaluates at a copy of the compact state `y`, whose prescribed parts are put in place.
    #[inline]
    pub fn at_stage<T>(
        &mut self,
        cx: &Context,
        time: f64,
        y: &[f64],
        evaluate: impl FnOnce(&mut Self, &Stage) -> Result<T>,
    ) -> Result<T> {
        if !self.prescribes() {
            return evaluate(self, &Stage::compact(cx, time, y));
        }
        self.with_prescribed(cx, time, y, |forces, y| evaluate(forces, &Stage::compact(cx, time, y)))
    }

    /// The same, where the copy may be changed.
    #[inline]
    pub fn with_prescribed<T>(
        &mut self,
        cx: &Context,
        time: f64,
        y: &[f64],
        evaluate: impl FnOnce(&mut Self, &mut [f64]) -> Result<T>,
    ) -> Result<T> {
        let mut copy = std::mem::take(&mut self.prescribed);
        y.clone_into(&mut copy);
        let result = self.prescribe(cx, time, &mut copy).and_then(|()| evaluate(self, &mut copy));
        self.prescribed = copy;
        result
    }

    /// The row of each animated body, with the jets of its path and of its rotation.
    pub fn jets_of_animations(&mut self, stage: &Stage) -> Result<Vec<(usize, [Option<Jet>; 2])>> {
        let of = |&Animation { row, path, turn }: &Animation| {
            let mut jet =
                |index: Option<usize>| index.map(|index| self.stencils[index].jet(stage, &[])).transpose();
            Ok((row, [jet(path)?, jet(turn)?]))
        };
        self.animations.iter().map(of).collect()
    }

    /// The acceleration and ω′ of each animated body, if the bodies that its path follows have none.
    pub fn animated_accelerations(&mut self, stage: &Stage) -> Result<Vec<(usize, Six)>> {
        let of = |(row, [path, turn]): (usize, [Option<Jet>; 2])| {
            let linear = path.map_or(Vec3::zeros(), |jet| Vec3::from_column_slice(jet.order(2)));
            let angular = turn.map_or(Vec3::zeros(), |jet| jet.turning().2);
            (row, Six::from_iterator(linear.iter().chain(&angular).copied()))
        };
        Ok(self.jets_of_animations(stage)?.into_iter().map(of).collect())
    }

    fn branching_paths(&mut self) -> impl Iterator<Item = &mut Stencil> {
        self.stencils.iter_mut().filter(|stencil| stencil.is_branching_path())
    }

    /// A number that stays the same while no path takes another branch.
    pub fn branch_of_paths(&mut self, stage: &Stage) -> f64 {
        self.branching_paths().fold(0.0, |all, path| hash(all, path.branch(stage)))
    }

    pub fn jets_of_paths(&mut self, stage: &Stage) -> Result<Vec<Jet>> {
        self.branching_paths().map(|path| path.jet(stage, &[])).collect()
    }

    /// Takes the masses that vary from a state.
    pub fn follow_masses(&mut self, motion: Columns) {
        for &VaryingMass { row, slot, .. } in &self.varying_masses {
            self.masses[row] = motion.variable(slot);
            if self.inverse_masses[row] != 0.0 {
                self.inverse_masses[row] = (1.0 / self.masses[row]).max(f64::MIN_POSITIVE);
            }
        }
    }

    /// Puts animated bodies on their paths, in the compact state `y`. A path may follow another
    /// animated body, so the rounds go on until nothing moves.
    fn place_animated(&mut self, cx: &Context, time: f64, y: &mut [f64]) -> Result<()> {
        let closures = self.animations.iter().flat_map(|it| [it.path, it.turn]).flatten();
        let may_follow = closures.map(|index| &self.stencils[index]).any(Stencil::may_read_other_bodies);
        let mut last_moved = 0;
        for _ in 0..=self.animations.len() {
            let mut is_settled = true;
            for &Animation { row, path, turn } in &self.animations {
                let stage = Stage::compact(cx, time, y);
                let before = ((stage.motion.pos(row), stage.motion.vel(row)), cx.spin_in(row, stage.motion));
                let launch = cx.bodies.items()[row]
                    .kinematic
                    .then(|| cx.launches.get(&cx.bodies.ids()[row].number()))
                    .flatten();
                let own = launch.map_or(before, |launch| {
                    let ((pos, rot), rate) = (
                        launch.pose_at(cx.closure_time.frozen_at.unwrap_or(time)),
                        f64::from(!cx.is_frozen()),
                    );
                    ((pos, rate * launch.vel), (rot, rate * launch.omega))
                });
                let (pos, vel) = path.map_or(Ok(own.0), |path| self.stencils[path].path_motion(&stage))?;
                let spin = turn.map_or(Ok(own.1), |turn| self.stencils[turn].turn_motion(&stage))?;
                let is_turned = (spin.0.coords - before.1.0.coords).amax() > 1e-14 || spin.1 != before.1.1;
                let has_moved = (pos, vel) != before.0 || is_turned;
                if may_follow && has_moved && (pos + vel + spin.1).sum().is_finite() {
                    (is_settled, last_moved) = (false, row);
                }
                set_row(y, self.masses.len(), row, pos, vel);
                cx.spin_index(row, self.masses.len())
                    .into_iter()
                    .for_each(|at| write_spin(&mut y[at..], spin));
            }
            if is_settled {
                return Ok(());
            }
        }
        let name = cx.describe_row(last_moved);
        let error = Error::invalid(format!("the path of {name} depends on where that body is"));
        Err(error.with_help("keep the starting point in a variable: `let start = p.pos;`"))
    }
}
