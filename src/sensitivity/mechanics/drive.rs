//! What acts along a joint's coordinate: the twin of `constraints/joints/drive.rs`.

use std::array::from_fn;
use std::sync::Arc;

use super::joints::LIMIT;
use super::rows::{Kind, Row};
use super::stage::{Call, Stage};
use super::{Expression, Maker};
use crate::error::Result;
use crate::kernel::{Binary, Branches, Scalar};
use crate::model::{Actuator, JointData, Role, Signal, SignalSource, Tracked};
use crate::sensitivity::{Rotation, Triple, unsupported};

enum Source {
    /// A number, or the parts of a rotation.
    Constant(Vec<Scalar>),
    Function(Arc<Expression>),
}

/// A servo or an actuator: `force` + `gain` × its command − `k` q − `damping` q′, within `bounds`.
struct ActiveLaw {
    command: Source,
    command_range: [f64; 2],
    gain: Scalar,
    force: f64,
    k: Scalar,
    damping: Scalar,
    bounds: [Scalar; 2],
}

pub(super) struct Drive {
    pub limits: Option<[Scalar; 2]>,
    /// The speed, and the greatest force.
    motor: Option<[Scalar; 2]>,
    effort: Source,
    damping: Scalar,
    friction: Scalar,
    pub armature: Scalar,
    /// The stiffness and the rest.
    pub spring: Option<[Scalar; 2]>,
    active: Option<ActiveLaw>,
    /// Whether the engine has a row for its effort.
    has_effort: bool,
    /// Where the state holds the coordinate, if it does.
    pub place: Option<usize>,
}

/// The rows of all joints so far.
#[derive(Default)]
pub(super) struct JointRows {
    pub rows: Vec<Row>,
    /// Efforts of 0, for which the engine has no rows.
    pub idle: Vec<Row>,
}

impl Maker<'_> {
    fn source(&mut self, signal: &Signal, role: Role, own: &Tracked) -> Result<Source> {
        Ok(match &signal.0 {
            SignalSource::Number(number) => Source::Constant(vec![own.number(*number)]),
            SignalSource::Rotation(parts) => Source::Constant(own.numbers(*parts).into()),
            SignalSource::Function(function) => Source::Function(self.expression(function, role, &[])?),
        })
    }

    pub(super) fn drive(&mut self, joint: &JointData, own: &Tracked) -> Result<Drive> {
        let (options, roles) = (&joint.options, joint.signal_roles());
        let within = |map: &str, name: &str, value: f64| own.entry(map).entry(name).number(value);
        let active = match (&options.servo, options.actuator.as_deref()) {
            (Some(servo), _) => {
                let (k, most) =
                    (within("servo", "k", servo.k), within("servo", "max_force", servo.max_force));
                Some(ActiveLaw {
                    command: self.source(&servo.target, roles[1], own.entry("servo").entry("target"))?,
                    command_range: [f64::NEG_INFINITY, f64::INFINITY],
                    gain: k,
                    force: 0.0,
                    k,
                    damping: within("servo", "damping", servo.damping),
                    bounds: [-most, most],
                })
            }
            (_, Some(Actuator { control, control_range, gain, law })) => Some(ActiveLaw {
                command: self.source(control, roles[1], own.entry("control"))?,
                command_range: *control_range,
                gain: (*gain).into(),
                force: law.force,
                k: law.k.into(),
                damping: law.damping.into(),
                bounds: law.bounds.map(Scalar::from),
            }),
            _ => None,
        };
        let [damping, friction, armature] =
            [("damping", options.damping), ("friction", options.friction), ("armature", options.armature)]
                .map(|(name, value)| own.entry(name).number(value));
        if [friction, armature].iter().any(|it| it.is_tracked() && it.value() == 0.0) {
            return Err(
                unsupported("a joint's `friction` or `armature` of 0").with_help("start a little above 0")
            );
        }
        Ok(Drive {
            limits: options
                .limits
                .map(|limits| from_fn(|at| own.entry("limits").item(at).number(limits[at]))),
            motor: options
                .motor
                .map(|it| [within("motor", "speed", it.speed), within("motor", "max_force", it.max_force)]),
            effort: self.source(&options.effort, roles[0], own.entry("effort"))?,
            damping,
            friction,
            armature,
            spring: options.spring.map(|it| [within("spring", "k", it.k), within("spring", "rest", it.rest)]),
            active,
            has_effort: options.has_effort(),
            place: joint
                .kind
                .integrates_coordinate()
                .then(|| 6 * self.cx.body_count() + joint.coordinate_slot(self.cx)),
        })
    }
}

impl Source {
    fn at(&self, stage: &Stage, branches: &mut Branches) -> Vec<Scalar> {
        match self {
            Self::Constant(numbers) => numbers.clone(),
            Self::Function(function) => stage.run(function, &Call::NONE, branches).values().into(),
        }
    }
}

fn clamp(number: Scalar, [low, high]: [Scalar; 2]) -> Scalar {
    match number.value() {
        value if value < low.value() => low,
        value if value > high.value() => high,
        _ => number,
    }
}

impl Drive {
    fn add_effort(&self, free: &Row, effort: Scalar, out: &mut JointRows) {
        if self.has_effort || effort.constant() != Some(0.0) {
            let row = Row { kind: Kind::Effort(effort), value: Scalar::ZERO, ..free.clone() };
            if self.has_effort { &mut out.rows } else { &mut out.idle }.push(row);
        }
    }

    fn add_armature(&self, free: &Row, out: &mut JointRows) {
        let row = || Row {
            kind: Kind::Armature(self.armature),
            value: Scalar::ZERO,
            rate: Scalar::ZERO,
            ..free.clone()
        };
        out.rows.extend((self.armature.value() > 0.0).then(row));
    }

    /// `free` is the coordinate's own row.
    pub fn add_rows(&self, stage: &Stage, free: &Row, out: &mut JointRows, branches: &mut Branches) {
        let bound = |kind: Kind, limit: Scalar| Row { kind, value: free.value - limit, ..free.clone() };
        match self.limits {
            Some([low, high]) if low.value() == high.value() => out.rows.push(bound(Kind::Bilateral, low)),
            Some([low, high]) => {
                out.rows.extend(low.value().is_finite().then(|| bound(LIMIT, low)));
                out.rows.extend(high.value().is_finite().then(|| bound(LIMIT, high).reversed()));
            }
            None => {}
        }
        let driven = |most: Scalar, speed: Scalar| Row {
            kind: Kind::Motor(most),
            value: Scalar::ZERO,
            rate: free.rate - speed,
            ..free.clone()
        };
        out.rows.extend(self.motor.map(|[speed, most]| driven(most, speed)));
        out.rows.extend((self.friction.value() > 0.0).then(|| driven(self.friction, Scalar::ZERO)));
        self.add_armature(free, out);
        let mut effort = self.effort.at(stage, branches)[0];
        if self.damping.constant() != Some(0.0) {
            effort = effort - self.damping * free.rate;
        }
        if let Some([k, rest]) = self.spring {
            effort = effort + k * (rest - free.value);
        }
        if let Some(law) = &self.active {
            let command = clamp(law.command.at(stage, branches)[0], law.command_range.map(Scalar::from));
            effort = effort
                + clamp(
                    law.force + law.gain * command - law.k * free.value - law.damping * free.rate,
                    law.bounds,
                );
        }
        self.add_effort(free, effort, out);
    }

    /// Whether it has a row for an effort or a rotor, or a derivative by one.
    pub fn acts(&self) -> bool {
        self.has_effort || self.armature.value() > 0.0 || self.damping.is_tracked()
    }

    /// For a ball joint. `turns` are the rows about the axes of its second body. In those axes, the first has `turned`
    /// since it was placed.
    pub fn add_ball_rows(
        &self,
        stage: &Stage,
        turns: [Row; 3],
        turned: Rotation,
        out: &mut JointRows,
        branches: &mut Branches,
    ) {
        let omega = Triple(turns.each_ref().map(|row| row.rate));
        let mut torque =
            if self.damping.constant() == Some(0.0) { Triple::ZERO } else { omega * -self.damping };
        if let Some(law) = &self.active {
            let target = Rotation::of(&law.command.at(stage, branches)).unit();
            let error = target.times(turned.conjugate());
            let (w, v) = if error.w.value() < 0.0 { (-error.w, -error.v) } else { (error.w, error.v) };
            let ratio = if v.value().norm() < 1e-8 {
                2.0 / w
            } else {
                2.0 * v.norm().binary(Binary::Atan2, w) / v.norm()
            };
            let wanted = v * (law.k * ratio) - omega * law.damping;
            let is_saturated = wanted.value().norm() > law.bounds[1].value();
            torque += if is_saturated { wanted.unit() * law.bounds[1] } else { wanted };
        }
        for (row, effort) in turns.iter().zip(torque.0) {
            self.add_armature(row, out);
            self.add_effort(row, effort, out);
        }
    }
}
