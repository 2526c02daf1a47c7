//! Hands each call of a world's formulas to the search for features that a step has passed over.

use std::array::from_fn;

use super::cell_list::CellList;
use super::law::Law;
use super::{Evaluator, Forces, Kind};
use crate::error::Result;
use crate::kernel::{Bounds, Enclosure};
use crate::ode::{FeatureSearch, SAMPLES, Samples, Stretch, Track, may_hide_crossing};
use crate::world::motion::Columns;
use crate::world::{Input, Role, Stage, Vec3, World};

/// A formula that is ready to be bounded.
pub(super) struct Bounded<'a> {
    pub bounds: &'a mut Bounds,
    /// In the order of their slots.
    pub inputs: &'a [(usize, Input)],
    pub values: &'a [f64],
}

/// A world at the times that describe a step.
pub(in crate::world) struct Stages<'a>([Stage<'a>; SAMPLES]);

/// A body by its row, or a point on it.
pub(super) type Subject = (usize, Option<Vec3>);

impl<'a> Stages<'a> {
    pub fn new(world: &'a World, samples: &'a Samples) -> Self {
        let motion = |at: usize| Columns::compact(&samples.states[at], world.body_count());
        Self(from_fn(|at| Stage::new(world, samples.times[at], motion(at))))
    }

    pub(super) fn first(&self) -> &Stage<'a> {
        &self.0[0]
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Stage<'a>> {
        self.0.iter()
    }

    pub(super) fn track(&self, read: impl FnMut(&Stage) -> f64) -> Track {
        Track::through(self.0.each_ref().map(read))
    }

    fn positions(&self, subject: Subject) -> [Vec3; SAMPLES] {
        self.0.each_ref().map(|stage| motion_of(stage, subject).0)
    }

    /// `None` for an input that differs from call to call.
    fn shared(&self, input: &Input) -> Option<Track> {
        self.0[0].read(input)?;
        Some(match input {
            Input::Time => Track::line([self.0[0].time, self.0[SAMPLES - 1].time]),
            _ => self.track(|stage| stage.read(input).unwrap_or(f64::NAN)),
        })
    }

    fn of_call(&self, input: &Input, subjects: &[Subject], numbers: &[Track]) -> Option<Track> {
        let first = || read_subject(&self.0[0], input, subjects);
        match *input {
            Input::Number(index) => Some(numbers[index]),
            Input::Property { .. } => first().map(|value| Track::line([value; 2])),
            _ => {
                first().map(|_| self.track(|stage| read_subject(stage, input, subjects).unwrap_or(f64::NAN)))
            }
        }
    }
}

/// An input that belongs to a body that the call takes.
pub(super) fn read_subject(stage: &Stage, input: &Input, subjects: &[Subject]) -> Option<f64> {
    let bodies = &stage.world.model().bodies;
    Some(match *input {
        Input::Motion { subject, component } if subjects[subject].1.is_some() => {
            let (pos, vel) = motion_of(stage, subjects[subject]);
            [pos, vel][component / 3][component % 3]
        }
        Input::Motion { subject, component } | Input::Spin { subject, component } => {
            stage.component(subjects[subject].0, component)
        }
        Input::Mass { subject } => stage.world.mass_in(subjects[subject].0, stage.motion),
        Input::Property { subject, ref read } => {
            read(bodies.ids()[subjects[subject].0], &bodies.items()[subjects[subject].0])
        }
        _ => return None,
    })
}

fn motion_of(stage: &Stage, (row, point): Subject) -> (Vec3, Vec3) {
    match point {
        Some(local) => stage.world.point_in(row, local, stage.motion),
        None => (stage.motion.pos(row), stage.motion.vel(row)),
    }
}

/// A formula along a step, for one call after another.
pub(super) struct Calls<'a> {
    formula: Bounded<'a>,
    stages: &'a Stages<'a>,
    tracks: Vec<Track>,
}

impl<'a> Calls<'a> {
    /// `None` if the function has no formula, or one that hides nothing.
    pub fn of(evaluator: &'a mut Evaluator, stages: &'a Stages<'a>) -> Option<Self> {
        let formula = evaluator.bounded().filter(|formula| formula.bounds.may_hide_features())?;
        let track = |(_, input): &(usize, Input)| stages.shared(input).unwrap_or(Track::line([0.0; 2]));
        Some(Self { tracks: formula.inputs.iter().map(track).collect(), formula, stages })
    }

    fn with_inputs<T>(
        &mut self,
        (subjects, numbers): (&[Subject], &[Track]),
        work: impl FnOnce(&mut Bounds, &dyn Fn(usize, Stretch) -> Enclosure) -> T,
    ) -> T {
        let Self { formula: Bounded { bounds, inputs, values }, stages, tracks } = self;
        for (track, (_, input)) in tracks.iter_mut().zip(*inputs) {
            *track = stages.of_call(input, subjects, numbers).unwrap_or(*track);
        }
        work(bounds, &|slot, stretch| match inputs.binary_search_by_key(&slot, |input| input.0) {
            Ok(place) => tracks[place].over(stretch),
            Err(_) => Enclosure::constant(values[slot]),
        })
    }

    /// Of a function that takes no bodies, with one allowed error for all its outputs.
    pub fn examine(&mut self, numbers: &[Track], search: &mut FeatureSearch, allowed: f64) -> Result<()> {
        self.with_inputs((&[], numbers), |bounds, input| search.examine(bounds, input, &|_| allowed))
    }
}

impl Evaluator {
    /// Among so many `bodies`.
    pub(super) fn targets(&self, bodies: usize) -> Vec<Subject> {
        let subject = |target: usize| {
            let row = self.rows.as_ref().map_or(target, |rows| rows[target] as usize);
            (row, self.points.get(target).copied().flatten())
        };
        (0..self.rows.as_ref().map_or(bodies, Vec::len)).map(subject).collect()
    }

    pub fn may_hide_features(&mut self) -> bool {
        self.bounded().is_some_and(|formula| formula.bounds.may_hide_features())
    }

    /// Of an event's condition.
    pub fn may_hide_crossing(&mut self, stages: &Stages) -> bool {
        Calls::of(self, stages).is_some_and(|mut calls| calls.with_inputs((&[], &[]), may_hide_crossing))
    }
}

/// The errors in the mean over a step that don't matter.
struct Allowed {
    /// Of the force on each body; infinite if forces don't move it.
    forces: Vec<f64>,
    least_force: f64,
    /// Of what is neither a force nor a variable's rate.
    other: f64,
}

impl Forces {
    pub fn may_hide_features(&mut self) -> bool {
        self.evaluators.iter_mut().any(Evaluator::may_hide_features)
    }

    /// Whether a pulse may escape the search: in a function that can't be bounded, in a pair that it
    /// leaves out, or along an animation, which the dense output does not follow.
    pub fn is_blind(&mut self) -> bool {
        let is_animated = !self.animations.is_empty();
        self.evaluators.iter_mut().any(|evaluator| {
            let is_of_pairs = evaluator.role.subjects() == 2;
            evaluator.bounded().is_none_or(|Bounded { bounds, .. }| {
                is_of_pairs || bounds.has_calls() || (is_animated && bounds.may_hide_features())
            })
        })
    }

    pub fn find_features(&mut self, stages: &Stages, search: &mut FeatureSearch) -> Result<()> {
        let (len, least) =
            (self.masses.len(), |all: &mut dyn Iterator<Item = f64>| all.fold(f64::INFINITY, f64::min));
        let force = |row: usize| {
            least(&mut (3..6).map(|component| search.allowed(component * len + row)))
                / self.inverse_masses[row]
        };
        let forces: Vec<f64> = (0..len).map(force).collect();
        let least_force = least(&mut forces.iter().copied());
        let rate = least(&mut self.rates.iter().map(|&(slot, _)| search.allowed(6 * len + slot)));
        let other = 1e-6
            * least(&mut (0..6 * len).map(|component| search.allowed(component))).min(least_force).min(rate);
        let allowed = Allowed { forces, least_force, other };

        for evaluator in self.evaluators.iter_mut() {
            let allowed = match evaluator.role {
                Role::Rate => rate,
                Role::Path | Role::Turn | Role::Constraint | Role::Mass => other,
                _ => continue,
            };
            Calls::of(evaluator, stages).map_or(Ok(()), |mut calls| calls.examine(&[], search, allowed))?;
        }
        self.springs.find_features(stages, &mut self.evaluators, search, least_force)?;
        for applied in self.conservative.iter().chain(&self.others) {
            match &applied.kind {
                Kind::Law(law) => {
                    examine_law(law, &mut self.evaluators[law.evaluator], stages, search, &allowed)?
                }
                Kind::Wind(wind) => wind.find_features(stages, &mut self.evaluators, search, least_force)?,
                Kind::Gravitation(_) => {}
            }
        }
        Ok(())
    }

    /// Two bodies may pass in and out of a cutoff within a step.
    pub fn has_cutoff(&self) -> bool {
        let mut all = self.conservative.iter().chain(&self.others);
        all.any(|applied| matches!(&applied.kind, Kind::Law(law) if law.cutoff.is_some()))
    }
}

fn examine_law(
    law: &Law,
    evaluator: &mut Evaluator,
    stages: &Stages,
    search: &mut FeatureSearch,
    allowed: &Allowed,
) -> Result<()> {
    let (role, targets) = (evaluator.role, evaluator.targets(allowed.forces.len()));
    let mut calls = Calls::of(evaluator, stages);
    if calls.is_none() && law.cutoff.is_none() {
        return Ok(());
    }
    let mut examine = |subjects: &[Subject], search: &mut FeatureSearch| {
        let of_output = |output: usize| match subjects.get(output / 3) {
            Some(&(row, _)) if role != Role::Torque => allowed.forces[row],
            // A torque, or a force on a body that a potential names.
            _ => allowed.other.max(1e-3 * allowed.least_force),
        };
        let Some(calls) = &mut calls else { return Ok(()) };
        calls.with_inputs((subjects, &[]), |bounds, input| search.examine(bounds, input, &of_output))
    };
    if role.subjects() == 1 {
        return targets.iter().try_for_each(|&target| examine(&[target], search));
    }
    let paths: Vec<[Vec3; SAMPLES]> = targets.iter().map(|&target| stages.positions(target)).collect();
    for_each_pair(&paths, law.cutoff, &mut |[a, b], gaps| {
        if let Some((place, width)) = law.cutoff.and_then(|cutoff| passage(gaps, cutoff)) {
            search.end_at(place, width);
        }
        examine(&[targets[a], targets[b]], search)
    })
}

/// Visits the pairs that may come within the cutoff, with the offset between them at the step's start and
/// end. Among many, it leaves out those whose offset hardly changes.
fn for_each_pair(
    paths: &[[Vec3; SAMPLES]],
    cutoff: Option<f64>,
    visit: &mut dyn FnMut([usize; 2], [Vec3; 2]) -> Result<()>,
) -> Result<()> {
    const MAX_FEW: usize = 8;
    const MIN_CHANGE: f64 = 0.02;
    let mut consider = |a: usize, b: usize| {
        let gaps = [0, SAMPLES - 1].map(|at| paths[b][at] - paths[a][at]);
        let is_still = (gaps[1] - gaps[0]).norm_squared() <= MIN_CHANGE.powi(2) * gaps[0].norm_squared();
        if paths.len() > MAX_FEW && is_still { Ok(()) } else { visit([a, b], gaps) }
    };
    let Some(cutoff) = cutoff else {
        return (1..paths.len()).try_for_each(|b| (0..b).try_for_each(|a| consider(a, b)));
    };
    let travel = |at: usize| {
        let moves = || paths.iter().map(|path| path[at] - path[0]);
        let mean = moves().sum::<Vec3>() / paths.len() as f64;
        moves().map(|own| (own - mean).norm()).fold(0.0, f64::max)
    };
    let reach = cutoff + 2.0 * (1..SAMPLES).map(travel).fold(0.0, f64::max);
    let columns: [Vec<f64>; 3] = from_fn(|axis| paths.iter().map(|path| path[0][axis]).collect());
    CellList::default().for_each_block(columns.each_ref().map(Vec::as_slice), reach, |firsts, seconds| {
        firsts.iter().zip(seconds).try_for_each(|(&a, &b)| consider(a as usize, b as usize))
    })
}

/// For a pair that is beyond the cutoff at both ends of a step, and plainly within it between them: the
/// share of the step at which it is closest, and the share that it takes to cover the cutoff.
fn passage([first, last]: [Vec3; 2], cutoff: f64) -> Option<(f64, f64)> {
    let change = last - first;
    let place = -first.dot(&change) / change.norm_squared();
    let is_hidden = place > 0.0 && place < 1.0 && first.norm().min(last.norm()) >= cutoff;
    (is_hidden && (first + place * change).norm() < 0.99 * cutoff).then(|| (place, cutoff / change.norm()))
}
