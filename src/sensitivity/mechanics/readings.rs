//! What can be read off a world, on tracked numbers.

use super::contact::Contact;
use super::joints::Form;
use super::regime::Reactions;
use super::rows::{Kind, Row, dot};
use super::stage::{Six, Stage};
use super::{Mechanics, Regime};
use crate::error::Result;
use crate::kernel::{Branches, Scalar};
use crate::model::{BodyId, Thing, Total, Tracked};
use crate::numerics::largest;
use crate::sensitivity::expression::Expression;
use crate::sensitivity::{Expressions, State, System, Triple};

impl Stage<'_> {
    pub(super) fn kinetic_energy(&self) -> Scalar {
        let of = |row: usize| {
            let frame = &self.frames[row];
            frame.mass * frame.vel.dot(frame.vel) + self.spin_momentum(row, frame.omega).dot(frame.omega)
        };
        self.own_rows().fold(self.energies_of_joints()[0], |sum, row| sum + of(row) / 2.0)
    }
}

impl Mechanics {
    /// The "area" of some triangles, or else their signed volume.
    pub fn measure(&self, triangles: &[[usize; 3]], name: &str, state: &State) -> Scalar {
        let stage = self.stage(state.t, &state.y);
        if name == "area" { stage.area_of(triangles) } else { stage.signed_volume_of(triangles) }
    }

    pub fn energy(&self, state: &State) -> Scalar {
        let stage = self.stage(state.t, &state.y);
        stage.kinetic_energy() + stage.potential_energy()
    }

    /// `None` if it needs the forces, or has no rule.
    pub fn reading(&self, owner: Option<Thing>, name: &str, state: &State) -> Option<Tracked> {
        let (stage, branches) = (self.stage(state.t, &state.y), &mut Branches::default());
        Some(match (owner, name) {
            (None, "kinetic_energy") => stage.kinetic_energy().into(),
            (None, "potential_energy") => stage.potential_energy().into(),
            (None, "energy") => self.energy(state).into(),
            (None, "momentum") => Tracked::items(stage.total(Total::Momentum).0),
            (None, "center_of_mass") => Tracked::items(stage.total(Total::CenterOfMass).0),
            (None, "angular_momentum") => Tracked::items(self.angular_momentum_about(Triple::ZERO, state).0),
            (Some(Thing::Body(id)), "mass") => stage.frames[*self.rows.get(&id)?].mass.into(),
            (Some(Thing::Body(id)), "inertia") => {
                let rigid = self.bodies[*self.rows.get(&id)?].rigid.as_ref();
                rigid.map_or(Tracked::Nothing, |it| {
                    Tracked::items(it.inertia.0.map(|row| Tracked::items(row.0)))
                })
            }
            (Some(Thing::Spring(id)), "length" | "tension") => {
                let spring = &self.springs[self
                    .springs
                    .partition_point(|it| Thing::from(it.id).number() < Thing::from(id).number())];
                stage.measure(spring, branches).2[usize::from(name == "tension")].into()
            }
            (Some(Thing::Joint(id)), "angle" | "offset" | "speed") => {
                stage.read_coordinate(id, name == "speed")?.into()
            }
            (Some(Thing::Joint(id)), "distance") => {
                let Form::Distance { ends, .. } = &self.joint(id)?.1.form else { return None };
                (stage.attach(&ends[1], branches).1.at - stage.attach(&ends[0], branches).1.at).norm().into()
            }
            _ => return None,
        })
    }

    pub fn angular_momentum_about(&self, point: Triple, state: &State) -> Triple {
        let stage = self.stage(state.t, &state.y);
        let of = |row: usize| {
            let frame = &stage.frames[row];
            (frame.pos - point).cross(frame.vel) * frame.mass + stage.spin_momentum(row, frame.omega)
        };
        stage.own_rows().map(of).sum()
    }

    /// The value of a `when`'s condition.
    pub fn condition(&self, function: &Expression, state: &State) -> Scalar {
        let (mut y, branches) = (state.y.clone(), &mut Branches::default());
        self.prescribe(state.t, &mut y, branches);
        self.stage(state.t, &y).number(function, branches)
    }

    /// Changes a body's momentum, and shares that with those that it is joined to.
    pub fn apply_impulse(&self, id: BodyId, impulse: Triple, point: Triple, state: &mut State) {
        let (before, branches) = (state.y.clone(), &mut Branches::default());
        let stage = self.stage(state.t, &before);
        let Some(&row) = self.rows.get(&id).filter(|&&row| stage.is_free(row)) else { return };
        let jump = stage.response(row, [impulse, (point - stage.frames[row].pos).cross(impulse)]);
        self.add_rate(&mut state.y, row, jump);
        let struck = self.stage(state.t, &state.y);
        let [rows, _] = struck.joint_rows(branches);
        let miss = |it: &Row| match it.kind {
            Kind::Armature(_) => it
                .entries
                .iter()
                .filter(|entry| entry.0 == row)
                .fold(Scalar::ZERO, |sum, entry| sum + dot(entry.1, jump)),
            _ => it.rate,
        };
        let held: Vec<_> =
            rows.iter().filter(|it| matches!(it.kind, Kind::Bilateral | Kind::Armature(_))).collect();
        let kicks = struck.least_motion(&held, |row| -miss(row));
        self.kick(&mut state.y, &kicks);
    }
}

impl Expressions {
    /// That of a `when`.
    pub fn condition(
        &mut self,
        cx: &crate::model::Context,
        function: &std::sync::Arc<dyn crate::model::Function>,
    ) -> Result<Expression> {
        self.of(cx, (function, crate::model::Role::Condition, None), &[], &|_, _, value| value.into())
    }
}

/// The sum of the loads that some rows put on a body.
fn load_on(reactions: &Reactions, body: usize, counts: impl Fn(&Row) -> bool) -> Six {
    let rows = reactions.rows.iter().zip(&reactions.multipliers).filter(|it| counts(it.0));
    let loads = rows.flat_map(|(row, &force)| {
        row.entries.iter().filter(move |it| it.0 == body).map(move |it| it.1.map(|part| part * force))
    });
    loads.fold([Triple::ZERO; 2], |sum, load| [sum[0] + load[0], sum[1] + load[1]])
}

impl Regime {
    /// The rate of the energy, by a central difference of tracked numbers over so brief a time that it keeps about nine digits.
    pub fn power(&self, state: &State, dt: f64) -> Result<Scalar> {
        let rates = self.rates(state.t, &state.y, &mut Branches::default())?;
        let [size, speed] = [&state.y, &rates].map(|it| largest(it.iter().map(|it| it.value())));
        let h = (1e-5 * size / speed).min(1e-3 * dt).max(1e-6 * dt);
        let [before, after] = [-h, h].map(|h| {
            let mut later = State {
                t: state.t + h,
                y: state.y.iter().zip(&rates).map(|(&y, &rate)| y + h * rate).collect(),
            };
            self.mechanics.prescribe(later.t, &mut later.y, &mut Branches::default());
            self.mechanics.energy(&later)
        });
        Ok((after - before) / (2.0 * h))
    }

    /// Each point at which this body is pressed.
    pub fn contacts_of(&self, id: BodyId, state: &State) -> Vec<Tracked> {
        let (mechanics, reactions) = (&*self.mechanics, self.reactions_at(state));
        let (stage, body) = (mechanics.stage(state.t, &state.y), mechanics.rows.get(&id).copied());
        let of = |(index, contact): (usize, &Contact)| {
            let (body, owner) =
                (body.filter(|it| contact.bodies.contains(it))?, mechanics.joints.len() + index);
            let [push, friction] = [true, false].map(|is_normal| {
                load_on(&reactions, body, |row| row.owner == owner && row.is_unilateral() == is_normal)[0]
            });
            let vectors =
                [("point", stage.touch(contact).0.at), ("normal", push.unit()), ("friction_force", friction)];
            Some(Tracked::entries(
                vectors
                    .map(|(name, it)| (name, Tracked::items(it.0)))
                    .into_iter()
                    .chain([("normal_force", push.norm().into())]),
            ))
        };
        self.contacts.iter().enumerate().filter_map(of).collect()
    }

    /// Those that need the forces.
    pub fn reading(&self, owner: Thing, name: &str, state: &State) -> Option<Tracked> {
        let (mechanics, branches) = (&*self.mechanics, &mut Branches::default());
        let stage: Stage = mechanics.stage(state.t, &state.y);
        let reactions = self.reactions(&stage, branches);
        let vector = match (owner, name) {
            (Thing::Body(id), "acceleration") => reactions.accelerations[*mechanics.rows.get(&id)?][0],
            (Thing::Body(id), "force" | "torque") => {
                let (row, half) = (*mechanics.rows.get(&id)?, usize::from(name == "torque"));
                let weight = [mechanics.gravity * stage.frames[row].mass, Triple::ZERO];
                reactions.loads.0[row][half] + load_on(&reactions, row, |_| true)[half] + weight[half]
            }
            (Thing::Joint(id), "acceleration") => {
                let row = stage.coordinate_row(mechanics.joint(id)?.0)?;
                return Some((row.bias + row.times(&reactions.accelerations)).into());
            }
            (Thing::Joint(id), "tension") => {
                let place = mechanics.joint(id)?.0;
                return Some(
                    reactions
                        .rows
                        .iter()
                        .position(|it| it.owner == place)
                        .map_or(Tracked::Nothing, |row| reactions.multipliers[row].into()),
                );
            }
            (Thing::Joint(id), "force" | "torque") => {
                let (place, joint) = mechanics.joint(id)?;
                let ends = match &joint.form {
                    Form::Distance { ends, .. } => ends,
                    Form::Frames(frames) => &frames.ends,
                    Form::Bead(bead) => &bead.ends,
                    _ => return None,
                };
                let [a, b] = ends.each_ref().map(|end| stage.attach(end, branches));
                let (body, sign) = a.0.map(|body| (body, 1.0)).or(b.0.map(|body| (body, -1.0)))?;
                let [force, torque] = load_on(&reactions, body, |row| row.owner == place).map(|it| it * sign);
                if name == "force" { force } else { torque - (a.1.at - stage.frames[body].pos).cross(force) }
            }
            _ => return None,
        };
        Some(Tracked::items(vector.0))
    }
}
