//! Servos, springs and damping within a step. Each acts on one axis, and is taken implicitly.
//!
//! A law sees q* = q + h (w u + β Δu) and u* = u + θ Δu, where q is that of the middle and u that of the start. While the
//! step resolves it, w ≈ 0, β ≈ ¼ and θ ≈ ½, which is the trapezoidal rule. As it gets stiff they all go to 1, which is
//! backward Euler, so that what is too fast to follow dies away.

use crate::constraints::joints::ball::servo_error;
use crate::constraints::{Configuration, ConstraintSolver, JointTrees, TreeLoads};
use crate::error::Result;
use crate::model::{Context, LinearLaw, Stage};
use crate::ode::Span;

/// The law of a servo or an actuator, in terms of its axis.
struct Drive {
    axis: usize,
    law: LinearLaw,
    /// The bound that it is held at.
    saturation: Option<f64>,
}

#[derive(Clone, Copy, Default)]
struct Gains {
    armature: f64,
    /// The force at 0, the stiffness and the damping of its springs and dampers; and the last two with its drives.
    passive: [f64; 3],
    k: f64,
    damping: f64,
    /// w and θ.
    lag: f64,
    implicitness: f64,
}

impl Gains {
    fn lead(&self) -> f64 {
        0.25 + 0.75 * self.lag
    }

    /// q* and u*, where the speed changes by `change`.
    #[inline(always)]
    fn seen(&self, [value, speed]: [f64; 2], change: f64, h: f64) -> [f64; 2] {
        [value + h * (self.lag * speed + self.lead() * change), speed + self.implicitness * change]
    }
}

pub(super) struct Drives {
    all: Vec<Drive>,
    by_axis: Vec<Gains>,
    /// The efforts that are taken as they are in the middle of the step.
    explicit: Vec<f64>,
    span: Span,
}

/// For a law on the coordinate `weight` q − `origin`.
fn along_axis(LinearLaw { force, k, damping, bounds }: LinearLaw, weight: f64, origin: f64) -> LinearLaw {
    let [low, high] = if weight == 0.0 { [0.0; 2] } else { bounds.map(|bound| weight * bound) };
    LinearLaw {
        force: weight * (force + k * origin),
        k: weight * weight * k,
        damping: weight * weight * damping,
        bounds: [low.min(high), low.max(high)],
    }
}

impl Drives {
    /// With its gains alone. [`Self::read`] gives the rest.
    pub fn new(cx: &Context, trees: &JointTrees, span: Span) -> Self {
        let mut drives = Self {
            all: Vec::with_capacity(trees.len()),
            by_axis: vec![Gains::default(); trees.len()],
            explicit: Vec::new(),
            span,
        };
        let singles = trees
            .combinations
            .iter()
            .filter(|it| it.terms.len() == 1)
            .map(|it| (it.joint, it.terms[0], it.origin));
        let balls =
            trees.balls.iter().flat_map(|it| (0..3).map(|part| (it.joint, (it.first_axis + part, 1.0), 0.0)));
        for (joint, (axis, weight), origin) in singles.chain(balls) {
            let options = &cx.joints.items()[joint].options;
            let (gains, LinearLaw { force, k, damping, .. }) =
                (&mut drives.by_axis[axis], along_axis(options.passive_law(), weight, origin));
            gains.armature += weight * weight * options.armature;
            gains.passive = [gains.passive[0] + force, gains.passive[1] + k, gains.passive[2] + damping];
            if options.command().is_some() {
                drives.all.push(Drive {
                    axis,
                    law: along_axis(options.active_law(0.0), weight, origin),
                    saturation: None,
                });
            }
        }
        drives
    }

    /// Factors the mass matrix with the armature, and with what the laws add to it.
    pub fn factor(&mut self, trees: &mut JointTrees) {
        let h = self.span.h;
        self.by_axis.iter_mut().for_each(|gains| {
            (gains.k, gains.damping) = (gains.passive[1].max(0.0), gains.passive[2].max(0.0))
        });
        for Drive { axis, law, .. } in self.all.iter().filter(|it| it.saturation.is_none()) {
            let gains = &mut self.by_axis[*axis];
            (gains.k, gains.damping) = (gains.k + law.k.max(0.0), gains.damping + law.damping.max(0.0));
        }
        trees.factor(
            #[inline(always)]
            |axis, pivot| {
                let gains = &mut self.by_axis[axis];
                let share = |added: f64, inertia: f64| {
                    if added > 0.0 { added / (added + 6.0 * inertia) } else { 0.0 }
                };
                gains.implicitness = 0.5 + 0.5 * share(h * gains.damping, pivot + gains.armature);
                gains.lag = share(h * h * gains.k, pivot + gains.armature + h * gains.damping);
                gains.armature + h * gains.implicitness * gains.damping + h * h * gains.lead() * gains.k
            },
        );
    }

    /// Evaluates the closures at this stage, which has this configuration and these speeds. A target is taken at the
    /// time of the q* that it is compared with.
    pub fn read(
        &mut self,
        solver: &mut ConstraintSolver,
        trees: &JointTrees,
        stage: &Stage,
        (configuration, speeds): (&Configuration, &[f64]),
    ) -> Result<()> {
        let (cx, span, mut active) = (solver.cx, self.span, self.all.iter_mut());
        let stage_for = |gains: &Gains| Stage::new(cx, span.start + (0.5 + gains.lag) * span.h, stage.motion);
        self.explicit = vec![0.0; trees.len()];
        for combination in &trees.combinations {
            let joint = &cx.joints.items()[combination.joint];
            let (options, mut effort) =
                (&joint.options, solver.forces.signal(&joint.options.effort, joint, 0, stage)?);
            let mut law_at = |stage: &Stage| {
                let command =
                    options.command().map(|it| solver.forces.signal(it, joint, 1, stage)).transpose()?;
                Ok(options.active_law(command.unwrap_or(0.0))) as Result<_>
            };
            if let [(axis, weight)] = combination.terms[..] {
                if let Some(drive) = options.command().and_then(|_| active.next()) {
                    drive.law =
                        along_axis(law_at(&stage_for(&self.by_axis[axis]))?, weight, combination.origin);
                }
            } else {
                let motion =
                    [combination.of(&configuration.values) - combination.origin, combination.of(speeds)];
                effort += options.passive_law().at(motion) + law_at(stage)?.at(motion);
            }
            combination.terms.iter().for_each(|&(axis, weight)| self.explicit[axis] += weight * effort);
        }
        for ball in &trees.balls {
            let joint = &cx.joints.items()[ball.joint];
            let Some(servo) = &joint.options.servo else { continue };
            let target =
                solver.forces.turn_signal(&servo.target, &stage_for(&self.by_axis[ball.first_axis]))?;
            let [a, b] = [0, 1].map(|side| trees.rotation(cx.row_of(&joint.ends[side])));
            let sign = if cx.row_of(&joint.ends[1]) == ball.carrier { 1.0 } else { -1.0 };
            let error = sign
                * (trees.rotation(ball.carrier).inverse() * b * servo_error(joint, b.inverse() * a, target));
            // The bound is on the torque's length, and each axis gets its share of that.
            let torque = servo.k * error
                - servo.damping * crate::geometry::Vec3::from_column_slice(&speeds[ball.first_axis..][..3]);
            for (part, drive) in active.by_ref().take(3).enumerate() {
                let most = servo.max_force
                    * if torque.norm() > servo.max_force { torque[part].abs() / torque.norm() } else { 1.0 };
                drive.law = LinearLaw { force: servo.k * error[part], bounds: [-most, most], ..drive.law };
            }
        }
        Ok(())
    }

    /// What a law asks for, where the speeds change by `change`.
    #[inline]
    fn unbounded(
        &self,
        Drive { axis, law, .. }: &Drive,
        (middle, speeds): (&Configuration, &[f64]),
        change: f64,
    ) -> f64 {
        law.unbounded_at(self.by_axis[*axis].seen([middle.values[*axis], speeds[*axis]], change, self.span.h))
    }

    /// Adds the efforts that act if no speed changes. `speeds` are those of the start.
    pub fn add_to(&self, loads: &mut TreeLoads, at: (&Configuration, &[f64])) {
        for (axis, (sum, gains)) in loads.efforts.iter_mut().zip(&self.by_axis).enumerate() {
            let ([value, speed], [force, k, damping]) =
                (gains.seen([at.0.values[axis], at.1[axis]], 0.0, self.span.h), gains.passive);
            *sum += self.explicit[axis] + force - k * value - damping * speed;
        }
        for drive in &self.all {
            loads.efforts[drive.axis] += drive.saturation.map_or_else(
                || self.unbounded(drive, at, 0.0),
                |held| held.clamp(drive.law.bounds[0], drive.law.bounds[1]),
            );
        }
    }

    /// Holds at its bound each law that these changes of speed take beyond it. It lets go of up to `releases` that
    /// they don't. True if any has changed.
    pub fn saturate(&mut self, at: (&Configuration, &[f64]), changes: &[f64], mut releases: usize) -> bool {
        let mut has_changed = false;
        for index in 0..self.all.len() {
            let drive = &self.all[index];
            if drive.law.bounds == LinearLaw::NONE.bounds {
                continue;
            }
            let wanted = self.unbounded(drive, at, changes[drive.axis]);
            let bound =
                Some(wanted.clamp(drive.law.bounds[0], drive.law.bounds[1])).filter(|&it| it != wanted);
            // From one bound the way to the other leads through the range between them.
            let next = match drive.saturation {
                Some(held)
                    if releases > 0
                        && bound.is_none_or(|bound| (wanted > bound) != (wanted > held) || bound != held) =>
                {
                    releases -= 1;
                    None
                }
                known => known.or(bound),
            };
            has_changed |= std::mem::replace(&mut self.all[index].saturation, next) != next;
        }
        has_changed
    }
}
