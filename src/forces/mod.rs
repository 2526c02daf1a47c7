//! A model's forces, laid out for evaluation.

pub(crate) mod bath;
mod blame;
mod element;
pub(crate) mod elements;
#[cfg(test)]
pub(crate) mod example;
mod features;
pub(crate) mod gravitation;
mod jacobian;
pub(crate) mod law;
mod loads;
mod pairs;
mod prescribed;
pub(crate) mod pressure;
mod rotation;
mod rounding;
mod springs;
mod stencil;
pub(crate) mod sums;
mod symbols;
pub(crate) mod walls;
pub(crate) mod wind;

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::error::{Error, Result};
use crate::geometry::{Quat, Vec3, quaternion};
use crate::model::{
    Context, Effect, ForceData, Function, JointData, Model, Role, Signal, SignalSource, Stage,
};
use crate::ode::Subflow;
use crate::source::Location;
pub(crate) use blame::Suspect;
pub(crate) use element::ForceType;
use element::{Evaluation, ForceElement};
pub(crate) use features::Stages;
#[cfg(feature = "script")]
pub(crate) use features::read_subject;
use law::Scratch;
pub(crate) use rotation::Torques;
use springs::Springs;
pub(crate) use springs::{SpringRates, SpringReading};
use stencil::Stencils;
pub(crate) use stencil::{Jet, Stencil, changed_length};

/// Every type of force. State files find them here by name.
static TYPES: &[&ForceType] = &[
    &law::FORCE,
    &law::TORQUE,
    &law::POTENTIAL,
    &law::PAIR_FORCE,
    &law::PAIR_POTENTIAL,
    &sums::PAIR_SUM,
    &sums::VECTOR_PAIR_SUM,
    &sums::WALL_SUM,
    &walls::WALL_DRAG,
    &bath::BATH,
    &gravitation::GRAVITATION,
    &wind::WIND,
    &pressure::PRESSURE,
    &elements::ELEMENT_POTENTIAL,
    #[cfg(test)]
    &example::TRAP,
];

struct Element {
    force: Box<dyn ForceElement>,
    name: &'static str,
    origin: Option<Location>,
}

/// With the stencils of what it drives. A kinematic body has none.
#[derive(Clone, Copy)]
struct Animation {
    row: usize,
    path: Option<usize>,
    turn: Option<usize>,
}

#[derive(Clone, Copy)]
struct VaryingMass {
    row: usize,
    slot: usize,
    stencil: usize,
}

#[derive(Default)]
pub(crate) struct Forces {
    /// The revision of the model that this was laid out for.
    pub revision: Option<u64>,
    /// Changes whenever a captured variable does.
    pub refreshes: u64,
    stencils: Stencils,
    springs: Springs,
    /// A cache, since it costs a pass over the springs.
    fastest_spring_rate: Option<f64>,
    /// Those with a potential come first, and are so many.
    elements: Vec<Element>,
    potentials: usize,
    /// So many of the first know their derivatives by turns.
    turning: usize,
    /// The bodies of `element_potential`s.
    element_rows: Vec<usize>,
    /// In order of creation; and the places of those that the equations of motion read.
    sums: Vec<sums::Sum>,
    read_sums: Vec<usize>,
    baths: Vec<bath::Bath>,
    /// In order of creation.
    animations: Vec<Animation>,
    /// (slot, stencil) of each variable that is integrated.
    rates: Vec<(usize, usize)>,
    varying_masses: Vec<VaryingMass>,
    masses: Vec<f64>,
    /// 0 for the bodies that forces don't move.
    pub inverse_masses: Vec<f64>,
    pub rigid_rows: Vec<usize>,
    /// As `add_to` last found them.
    pub torques: Torques,
    held_rows: Vec<usize>,
    /// Each with the axes along which it is locked.
    pub locked_rows: Vec<(usize, [bool; 3])>,
    scratch: Scratch,
    pub next_expiry: f64,
    pub reads_velocity: bool,
    pub couples_bodies: bool,
    /// The same, without those that know their turns.
    pub others_couple_bodies: bool,
    /// Some closure is called rather than compiled, so it may read or change anything.
    pub calls_closures: bool,
    pub has_opaque_closures: bool,
    pub has_branching_paths: bool,
    /// Some path may follow a body.
    pub has_following_paths: bool,
    /// A buffer for a state with its prescribed parts in place.
    prescribed: Vec<f64>,
}

impl Forces {
    pub fn lay_out(&mut self, cx: &Context) {
        self.revision = Some(cx.revision);
        self.stencils.begin_layout();
        self.springs = Springs::new(cx, cx.springs.items(), &mut self.stencils);
        self.fastest_spring_rate = None;
        self.lay_out_elements(cx);
        self.lay_out_variables(cx);
        for (function, role) in cx.joints.items().iter().flat_map(|joint| joint.functions()) {
            self.stencils.shared(function, role);
        }
        self.stencils.end_layout();
        self.scratch.lists.drop_unused();
        self.lay_out_bodies(cx);
        self.refresh(cx);
        self.summarise();
    }

    /// A disabled one gets its stencils too, which tell whether its closures compile.
    fn lay_out_elements(&mut self, model: &Model) {
        let [mut potentials, mut others] = [Vec::new(), Vec::new()];
        self.element_rows = model.element_potentials().flat_map(|it| it.1.targets.rows(model)).collect();
        self.elements.clear();
        self.animations.clear();
        self.sums.clear();
        self.baths.clear();
        for (id, force @ ForceData { effect, enabled, origin }) in model.forces.iter() {
            match effect {
                Effect::Element(data) if data.role().is_some_and(Role::is_sum) => {
                    self.sums.push(sums::Sum::new((id, force), data, model, &mut self.stencils))
                }
                Effect::Element(data) => {
                    let kind = ForceType::named(data.name).expect("a force is made by a registered type");
                    let Some(lay_out) = kind.element else {
                        let bath = bath::Bath::new(data, origin.clone(), model, &mut self.stencils);
                        self.baths.extend(enabled.then_some(bath));
                        continue;
                    };
                    let force = lay_out(data, model, &mut self.stencils);
                    let list = match kind {
                        ForceType { knows_turns: true, .. } => &mut self.elements,
                        ForceType { has_potential: true, .. } => &mut potentials,
                        _ => &mut others,
                    };
                    list.extend(enabled.then(|| Element { force, name: kind.name, origin: origin.clone() }));
                }
                Effect::Animation { body, path, turn } => {
                    let [path, turn] = [(path, Role::Path), (turn, Role::Turn)]
                        .map(|(function, role)| function.as_ref().map(|it| self.stencils.shared(it, role)));
                    let row = model.bodies.find(*body).filter(|_| *enabled);
                    self.animations.extend(row.map(|row| Animation { row, path, turn }));
                }
            }
        }
        self.animations.extend(model.kinematic_rows().map(|row| Animation { row, path: None, turn: None }));
        self.turning = self.elements.len();
        self.elements.append(&mut potentials);
        self.potentials = self.elements.len();
        self.elements.append(&mut others);
    }

    /// The elements, with what they are evaluated with, and the torques so far.
    fn split<'a>(&'a mut self, stage: &'a Stage<'a>) -> (&'a mut [Element], Evaluation<'a>, &'a mut Torques) {
        let Self { elements, masses, inverse_masses, stencils, scratch, torques, .. } = self;
        let at = Evaluation { stage, masses, inverse_masses, wants_supports: false, stencils, scratch };
        (elements, at, torques)
    }

    fn lay_out_variables(&mut self, model: &Model) {
        self.rates.clear();
        self.varying_masses.clear();
        for (slot, variable) in model.variables.items().iter().enumerate() {
            let stencil = self.stencils.shared(&variable.function, variable.role());
            match variable.mass_of.and_then(|body| model.bodies.find(body)) {
                Some(row) => self.varying_masses.push(VaryingMass { row, slot, stencil }),
                None => self.rates.push((slot, stencil)),
            }
        }
    }

    fn lay_out_bodies(&mut self, model: &Model) {
        let bodies = model.bodies.items();
        self.masses = bodies.iter().map(|body| body.mass).collect();
        self.inverse_masses =
            bodies.iter().map(|body| if body.fixed { 0.0 } else { 1.0 / body.mass }).collect();
        self.animations.iter().for_each(|animation| self.inverse_masses[animation.row] = 0.0);
        self.rigid_rows = (0..bodies.len()).filter(|&row| bodies[row].spin.is_some()).collect();
        self.held_rows = (0..bodies.len()).filter(|&row| self.inverse_masses[row] == 0.0).collect();
        self.locked_rows =
            (0..).zip(bodies).filter(|it| !it.1.lock.is_none()).map(|(row, it)| (row, it.lock.pos)).collect();
        self.next_expiry = bodies.iter().map(|body| body.expiry()).fold(f64::INFINITY, f64::min);
    }

    /// Reads captured variables again, and says whether any has changed.
    pub fn refresh(&mut self, cx: &Context) -> bool {
        self.refresh_some(cx, |_| true)
    }

    /// The same for the closures of some roles.
    pub fn refresh_some(&mut self, cx: &Context, is_wanted: fn(Role) -> bool) -> bool {
        let wanted = self.stencils.iter_mut().filter(|stencil| is_wanted(stencil.role));
        let has_changed = wanted.fold(false, |changed, stencil| stencil.refresh(cx) | changed);
        if has_changed {
            self.refreshes = crate::model::unique_number();
            self.summarise();
        }
        has_changed
    }

    fn summarise(&mut self) {
        self.read_sums = self.find_read_sums();
        let all = || self.stencils.iter();
        self.calls_closures = all().any(|stencil| !stencil.is_compiled());
        self.has_opaque_closures = all().any(Stencil::is_opaque);
        self.has_branching_paths = all().any(Stencil::is_branching_path);
        self.has_following_paths = all().any(Stencil::is_following_path);
        self.reads_velocity = self.springs.is_damped()
            || self.elements.iter().any(|it| it.force.reads_velocity())
            || all().any(Stencil::may_read_velocity);
        self.others_couple_bodies = self.springs.joins_bodies()
            || self.reads_sums()
            || self.elements[self.turning..].iter().any(|it| it.force.couples_bodies())
            || all().any(|it| it.role != Role::Element && it.may_read_other_bodies());
        self.couples_bodies = self.others_couple_bodies || self.turning > 0;
    }

    /// The bodies that forces move.
    pub fn free_rows(&self) -> impl Iterator<Item = usize> {
        (0..self.masses.len()).filter(|&row| self.inverse_masses[row] > 0.0)
    }

    /// Whether a closure may read a body that it does not take, or a variable, which may follow any.
    pub fn may_read_any_body(&self, model: &Model) -> bool {
        model.variables.len() > 0
            || self.reads_sums()
            || self.stencils.iter().any(|it| it.role == Role::WallDrag || it.may_name_bodies())
    }

    pub fn has_baths(&self) -> bool {
        !self.baths.is_empty()
    }

    /// The closures that may read the time.
    pub fn timed_closures(&self) -> FxHashSet<*const ()> {
        self.stencils.iter().filter(|stencil| stencil.may_read_time()).map(Stencil::address).collect()
    }

    pub fn is_animated(&self, row: usize) -> bool {
        self.animations.iter().any(|animation| animation.row == row)
    }

    /// The bodies on springs, in elements or with sums, some more than once.
    pub fn sprung_rows(&self) -> impl Iterator<Item = usize> {
        self.springs.rows().chain(self.element_rows.iter().copied()).chain(self.summed_rows())
    }

    pub fn fastest_spring_rate(&mut self, model: &Model) -> f64 {
        *self
            .fastest_spring_rate
            .get_or_insert_with(|| SpringRates::of(model).map_or(0.0, |it| it.rate_for_substeps))
    }

    /// Those of the first force that has any within the time `h`, apart from the free bodies in `held`.
    pub fn close_encounters(
        &mut self,
        stage: &Stage,
        h: f64,
        held: &dyn Fn() -> Vec<usize>,
    ) -> Result<Option<Box<dyn Subflow>>> {
        self.follow_masses(stage.motion);
        let (elements, at, _) = self.split(stage);
        elements.iter_mut().find_map(|it| it.force.close_encounters(&at, h, held).transpose()).transpose()
    }

    pub fn has_closures(&self) -> bool {
        self.stencils.iter().next().is_some()
    }

    /// That of a joint's closure or moving anchor.
    pub fn jet(
        &mut self,
        function: &Arc<dyn Function>,
        role: Role,
        stage: &Stage,
        targets: &[usize],
    ) -> Result<Jet> {
        let index = self.stencils.shared(function, role);
        self.stencils[index].jet(stage, targets)
    }

    /// The value of a joint's effort or, at `place` 1, of its target or its control. It must be a number.
    #[inline]
    pub fn signal(&mut self, signal: &Signal, joint: &JointData, place: usize, stage: &Stage) -> Result<f64> {
        let Some(function) = signal.function() else { return Ok(signal.number().unwrap_or_default()) };
        let role = joint.signal_roles()[place];
        let index = self.stencils.shared(function, role);
        self.provide_read_sums(stage)?;
        let value = self.stencils[index].number(stage)?;
        if !value.is_finite() && crate::numerics::is_finite(stage.motion.y) {
            let (owner, time) = (stage.cx.describe_joint(joint), crate::text::short(stage.time));
            return Err(Error::diverged(format!(
                "the {} of {owner} is not finite at t = {time}",
                role.name()
            ))
            .at(function.location())
            .with_help("look for a division by zero, or the root of a number that is not positive"));
        }
        Ok(value)
    }

    /// The same for a ball joint's target.
    pub fn turn_signal(&mut self, signal: &Signal, stage: &Stage) -> Result<Quat> {
        match &signal.0 {
            SignalSource::Function(function) => Ok(self.jet(function, Role::Turn, stage, &[])?.turning().0),
            SignalSource::Rotation(parts) => Ok(Quat::new_normalize(quaternion(parts))),
            SignalSource::Number(_) => Ok(Quat::identity()),
        }
    }

    /// The position and velocity of a moving anchor.
    pub fn path_motion(&mut self, path: &Arc<dyn Function>, stage: &Stage) -> Result<(Vec3, Vec3)> {
        let index = self.stencils.shared(path, Role::Path);
        self.stencils[index].path_motion(stage)
    }

    /// The rigid bodies that forces move, and what pulls at points on them.
    pub fn rows_that_turn_bodies(&self) -> impl Iterator<Item = usize> {
        let pulling = self.springs.pulling_on_rigid(|row| self.inverse_masses[row] > 0.0);
        self.free_spins().map(|(_, row)| row).chain(pulling.filter(|&row| self.inverse_masses[row] > 0.0))
    }

    pub fn compilation(&self, function: &Arc<dyn Function>) -> Result<()> {
        self.stencils.iter().filter(|stencil| stencil.runs(function)).try_for_each(Stencil::compilation)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_parameter_has_the_name_of_another_key_in_a_state_file() {
        let taken =
            ["id", "enabled", "kind", "targets", "surface", "body", "stays", "turn", "recipe", "elements"];
        assert!(super::TYPES.iter().flat_map(|it| it.parameters).all(|it| !taken.contains(&it.name)));
    }
}
