//! The bodies at one moment.

use std::array::from_fn;

use super::{End, Expression, Mechanics};
use crate::kernel::{Branches, Scalar};
use crate::model::{Input, Total};
use crate::sensitivity::algebra::{Moving, Rotation, Triple};

/// A force and a torque, or the like of velocities or accelerations.
pub(super) type Six = [Triple; 2];

/// The body of an end, its point, and the acceleration that a path gives it.
pub(super) type Attached = (Option<usize>, Moving, Triple);

#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub pos: Triple,
    pub vel: Triple,
    pub rot: Rotation,
    pub omega: Triple,
    pub mass: Scalar,
}

impl Frame {
    pub const ORIGIN: Self = Self {
        pos: Triple::ZERO,
        vel: Triple::ZERO,
        rot: Rotation::NONE,
        omega: Triple::ZERO,
        mass: Scalar::ONE,
    };

    pub fn direction(&self, local: Triple) -> Moving {
        let at = self.rot.turn(local);
        Moving { at, rate: self.omega.cross(at) }
    }

    pub fn point(&self, local: Triple) -> Moving {
        Moving { at: self.pos, rate: self.vel } + self.direction(local)
    }

    /// As [`Input`] counts them.
    pub fn component(&self, component: usize) -> Scalar {
        match component {
            0..3 => self.pos.0[component],
            3..Input::ROT => self.vel.0[component - 3],
            Input::ROT..Input::OMEGA => self.rot.parts()[component - Input::ROT],
            _ => self.omega.0[component - Input::OMEGA],
        }
    }
}

/// The planes follow the bodies, as if they were fixed ones.
pub(super) struct Stage<'a> {
    pub mechanics: &'a Mechanics,
    pub t: Scalar,
    pub y: &'a [Scalar],
    pub frames: Vec<Frame>,
    /// That of redundant rows.
    pub softness: f64,
    pub is_rough: bool,
}

/// The arguments of one call of a closure.
#[derive(Clone, Copy)]
pub(super) struct Call {
    pub rows: [usize; 2],
    /// The point that is meant of each body.
    pub points: [Moving; 2],
    pub numbers: Triple,
}

impl Call {
    pub const NONE: Self = Self {
        rows: [0; 2],
        points: [Moving { at: Triple::ZERO, rate: Triple::ZERO }; 2],
        numbers: Triple::ZERO,
    };
}

impl Mechanics {
    /// Three numbers of a body, from this column of the state on.
    pub(super) fn columns(&self, y: &[Scalar], first: usize, row: usize) -> Triple {
        Triple(from_fn(|axis| y[(first + axis) * self.bodies.len() + row]))
    }

    pub(super) fn set_columns(&self, y: &mut [Scalar], first: usize, row: usize, value: Triple) {
        (0..3).for_each(|axis| y[(first + axis) * self.bodies.len() + row] = value.0[axis]);
    }

    pub(super) fn stage<'a>(&'a self, t: Scalar, y: &'a [Scalar]) -> Stage<'a> {
        let frame = |(row, body): (usize, &super::Body)| {
            let spin =
                body.rigid.as_ref().map(|it| (Rotation::of(&y[it.at..]).unit(), Triple::of(&y[it.at + 4..])));
            let (rot, omega) = spin.unwrap_or((Rotation::NONE, Triple::ZERO));
            let mass = body.mass_at.map_or(body.mass, |at| y[at]);
            Frame { pos: self.columns(y, 0, row), vel: self.columns(y, 3, row), rot, omega, mass }
        };
        let planes = self.planes.iter().map(|&(pos, rot)| Frame { pos, rot, ..Frame::ORIGIN });
        let frames = self.bodies.iter().enumerate().map(frame).chain(planes).collect();
        Stage {
            mechanics: self,
            t: self.time(t),
            y,
            frames,
            softness: (1e-7 * self.mass_ratio).max(1e-13),
            is_rough: false,
        }
    }

    /// As closures see it.
    pub(super) fn time(&self, t: Scalar) -> Scalar {
        self.closure_time.frozen_at.map_or(t.with_value(self.closure_time.at(t.value())), Scalar::from)
    }

    /// For time-stepping, whose redundant rows contradict each other a little.
    pub(super) fn rough_stage<'a>(&'a self, t: Scalar, y: &'a [Scalar]) -> Stage<'a> {
        Stage { softness: (1e-4 * self.mass_ratio).max(1e-10), is_rough: true, ..self.stage(t, y) }
    }

    pub(super) fn prescribes(&self) -> bool {
        !self.animations.is_empty() || self.variables.iter().any(|it| it.is_mass)
    }

    /// Puts animated bodies on their paths, and gives masses that vary their values.
    pub fn prescribe(&self, t: Scalar, y: &mut [Scalar], branches: &mut Branches) {
        if !self.prescribes() {
            return;
        }
        let before = y.to_vec();
        let stage = self.stage(t, &before);
        for animation in &self.animations {
            if let Some(path) = &animation.path {
                let [pos, vel, _] = stage.path(path, branches);
                self.set_columns(y, 0, animation.row, pos);
                self.set_columns(y, 3, animation.row, vel);
            }
            if let Some((turn, rigid)) =
                animation.turn.as_ref().zip(self.bodies[animation.row].rigid.as_ref())
            {
                let (rot, [omega, _]) = stage.turn(turn, branches);
                y[rigid.at..][..7].copy_from_slice(&[&rot.parts()[..], &omega.0].concat());
            }
        }
        for (slot, variable) in self.variables.iter().enumerate().filter(|it| it.1.is_mass) {
            y[6 * self.bodies.len() + slot] = self.stage(t, y).number(&variable.function, branches);
        }
    }

    /// Adds to the velocity and ω of a body.
    pub(super) fn add_rate(&self, y: &mut [Scalar], row: usize, [linear, angular]: Six) {
        self.set_columns(y, 3, row, self.columns(y, 3, row) + linear);
        if let Some(rigid) = &self.bodies[row].rigid {
            (0..3).for_each(|axis| y[rigid.at + 4 + axis] = y[rigid.at + 4 + axis] + angular.0[axis]);
        }
    }

    pub(super) fn kick(&self, y: &mut [Scalar], by_body: &[Six]) {
        (0..self.bodies.len()).for_each(|row| self.add_rate(y, row, by_body[row]));
    }

    /// Moves and turns the free bodies, which keep their angular momenta.
    pub(super) fn displace(&self, y: &mut [Scalar], by_body: &[Six]) {
        for (row, (body, &[linear, angular])) in
            self.bodies.iter().zip(by_body).enumerate().filter(|it| it.1.0.is_free)
        {
            self.set_columns(y, 0, row, self.columns(y, 0, row) + linear);
            let Some(rigid) = &body.rigid else { continue };
            let (rot, mut omega) = (Rotation::of(&y[rigid.at..]), Triple::of(&y[rigid.at + 4..]));
            let turned = rot.turned(angular);
            if !self.is_planar {
                let momentum = rot.turn(rigid.inertia.times(rot.conjugate().turn(omega)));
                omega = turned.turn(rigid.inverse.times(turned.conjugate().turn(momentum)));
            }
            y[rigid.at..][..7].copy_from_slice(&[&turned.parts()[..], &omega.0].concat());
        }
    }
}

impl Stage<'_> {
    pub fn is_free(&self, body: usize) -> bool {
        self.mechanics.bodies.get(body).is_some_and(|it| it.is_free)
    }

    /// I ω, in world axes.
    pub fn spin_momentum(&self, body: usize, omega: Triple) -> Triple {
        let (rot, rigid) = (self.frames[body].rot, self.mechanics.bodies[body].rigid.as_ref());
        rigid.map_or(Triple::ZERO, |it| rot.turn(it.inertia.times(rot.conjugate().turn(omega))))
    }

    /// M⁻¹ times a load on a free body.
    pub fn response(&self, body: usize, [force, torque]: Six) -> Six {
        let (Frame { rot, mass, .. }, is_planar) = (self.frames[body], self.mechanics.is_planar);
        let angular =
            self.mechanics.bodies[body].rigid.as_ref().map_or(Triple::ZERO, |rigid| match is_planar {
                true => Triple::along(
                    2,
                    torque.0[2] / self.spin_momentum(body, Triple::along(2, Scalar::ONE)).0[2],
                ),
                false => rot.turn(rigid.inverse.times(rot.conjugate().turn(torque))),
            });
        [self.within_plane(force) * (1.0 / mass), angular]
    }

    pub fn within_plane(&self, vector: Triple) -> Triple {
        if self.mechanics.is_planar { Triple([vector.0[0], vector.0[1], Scalar::ZERO]) } else { vector }
    }

    /// The bodies that are not animated.
    pub fn own_rows(&self) -> impl Iterator<Item = usize> {
        (0..self.mechanics.bodies.len())
            .filter(|&row| self.mechanics.animations.iter().all(|it| it.row != row))
    }

    pub fn whole_mass(&self) -> Scalar {
        self.frames[..self.mechanics.bodies.len()].iter().fold(Scalar::ZERO, |sum, it| sum + it.mass)
    }

    pub fn total(&self, total: Total) -> Triple {
        let frames = &self.frames[..self.mechanics.bodies.len()];
        match total {
            Total::Momentum => self.own_rows().map(|row| frames[row].vel * frames[row].mass).sum(),
            Total::KineticEnergy => Triple::along(0, self.kinetic_energy()),
            Total::CenterOfMass => {
                frames.iter().map(|it| it.pos * it.mass).sum::<Triple>() * (1.0 / self.whole_mass())
            }
        }
    }

    pub fn read(&self, input: &Input, call: &Call) -> Scalar {
        let (mechanics, missing) = (self.mechanics, Scalar::from(f64::NAN));
        match *input {
            Input::Time => self.t,
            Input::Number(index) => call.numbers.0[index],
            Input::Motion { subject, component: component @ 0..3 } => call.points[subject].at.0[component],
            Input::Motion { subject, component } => call.points[subject].rate.0[component - 3],
            Input::Spin { subject, component } => self.frames[call.rows[subject]].component(component),
            Input::Mass { subject } => self.frames[call.rows[subject]].mass,
            Input::Captured { body, component } => {
                mechanics.rows.get(&body).map_or(missing, |&row| self.frames[row].component(component))
            }
            Input::Variable(id) => {
                let slot = mechanics.variables.iter().position(|it| it.id == id);
                slot.map_or(missing, |slot| self.y[6 * mechanics.bodies.len() + slot])
            }
            Input::Total { total, axis } => self.total(total).0[axis],
            Input::Joint { id, is_speed } => self.read_coordinate(id, is_speed).unwrap_or(missing),
            Input::Property { .. } | Input::Sum { .. } | Input::NamedSum { .. } => missing,
        }
    }

    /// That of the time, or of a part of a body's pose.
    pub fn rate_of(&self, input: &Input) -> Scalar {
        let Input::Captured { body, component } = *input else {
            return f64::from(self.mechanics.closure_time.frozen_at.is_none()).into();
        };
        let Some(frame) = self.mechanics.rows.get(&body).map(|&row| &self.frames[row]) else {
            return Scalar::ZERO;
        };
        if component < 3 {
            frame.vel.0[component]
        } else {
            frame.rot.rate(frame.omega).parts()[component - Input::ROT]
        }
    }

    pub fn run<'e>(
        &self,
        expression: &'e Expression,
        call: &Call,
        branches: &mut Branches,
    ) -> crate::sensitivity::expression::Results<'e> {
        expression.run(&call.rows, [&|input| self.read(input, call), &|input| self.rate_of(input)], branches)
    }

    pub fn number(&self, expression: &Expression, branches: &mut Branches) -> Scalar {
        self.run(expression, &Call::NONE, branches).values()[0]
    }

    /// The values of a function of time, and their first two rates.
    fn jet(&self, function: &Expression, branches: &mut Branches) -> [Vec<Scalar>; 3] {
        let results = self.run(function, &Call::NONE, branches);
        let each = || 0..results.values().len();
        let rate = |at| {
            results.gradient(at).fold(Scalar::ZERO, |sum, (input, slope)| sum + slope * self.rate_of(input))
        };
        [
            results.values().into(),
            each().map(rate).collect(),
            each().map(|at| results.curvature(at)).collect(),
        ]
    }

    /// The position, the velocity and the acceleration.
    pub fn path(&self, path: &Expression, branches: &mut Branches) -> [Triple; 3] {
        self.jet(path, branches).map(|order| Triple::of(&order))
    }

    /// The rotation, with ω = 2 q′ q̄ and ω′ = 2 q″ q̄.
    pub fn turn(&self, turn: &Expression, branches: &mut Branches) -> (Rotation, [Triple; 2]) {
        let [rot, rates @ ..] = self.jet(turn, branches).map(|order| Rotation::of(&order));
        (rot, rates.map(|rate| rate.times(rot.conjugate()).v * 2.0))
    }

    pub fn attach(&self, end: &End, branches: &mut Branches) -> Attached {
        match end {
            &End::Body(row) => {
                (Some(row), Moving { at: self.frames[row].pos, rate: self.frames[row].vel }, Triple::ZERO)
            }
            &End::Offset(row, local) => (Some(row), self.frames[row].point(local), Triple::ZERO),
            &End::Point(point) => (None, Moving::still(point), Triple::ZERO),
            End::Path(path) => {
                let [at, rate, acceleration] = self.path(path, branches);
                (None, Moving { at, rate }, acceleration)
            }
        }
    }

    /// The load of a generalised force along one number of a body's pose: δq = ½ δθ q.
    pub fn load_along(&self, body: usize, component: usize, amount: Scalar) -> Six {
        if component < 3 {
            return [Triple::along(component, amount), Triple::ZERO];
        }
        let along = Rotation::of(&from_fn::<_, 4, _>(|at| {
            if at + Input::ROT == component { amount } else { Scalar::ZERO }
        }));
        [Triple::ZERO, along.times(self.frames[body].rot.conjugate()).v * 0.5]
    }
}
