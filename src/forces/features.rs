//! Hands each call of a world's formulas to the search for features that a step has passed over.

use std::array::from_fn;

use super::{Forces, Stencil};
use crate::error::Result;
use crate::geometry::Vec3;
use crate::kernel::{Bounds, Enclosure};
use crate::model::{Columns, Context, Input, Role, Stage};
use crate::ode::{FeatureSearch, SAMPLES, Samples, Stretch, Track, may_hide_crossing};

/// A formula that is ready to be bounded.
pub(crate) struct Bounded<'a> {
    pub bounds: &'a mut Bounds,
    /// In the order of their slots.
    pub inputs: &'a [(usize, Input)],
    pub values: &'a [f64],
}

/// A world at the times that describe a step.
pub(crate) struct Stages<'a>([Stage<'a>; SAMPLES]);

/// A body by its row, or a point on it.
pub(crate) type Subject = (usize, Option<Vec3>);

impl<'a> Stages<'a> {
    pub fn new(cx: &'a Context<'a>, samples: &'a Samples) -> Self {
        let motion = |at: usize| Columns::compact(&samples.states[at], cx.body_count());
        Self(from_fn(|at| Stage::new(cx, samples.times[at], motion(at))))
    }

    pub fn first(&self) -> &Stage<'a> {
        &self.0[0]
    }

    pub fn iter(&self) -> impl Iterator<Item = &Stage<'a>> {
        self.0.iter()
    }

    pub fn track(&self, read: impl FnMut(&Stage) -> f64) -> Track {
        Track::through(self.0.each_ref().map(read))
    }

    pub fn positions(&self, subject: Subject) -> [Vec3; SAMPLES] {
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
pub(crate) fn read_subject(stage: &Stage, input: &Input, subjects: &[Subject]) -> Option<f64> {
    let bodies = &stage.cx.bodies;
    Some(match *input {
        Input::Motion { subject, component } if subjects[subject].1.is_some() => {
            let (pos, vel) = motion_of(stage, subjects[subject]);
            [pos, vel][component / 3][component % 3]
        }
        Input::Motion { subject, component } | Input::Spin { subject, component } => {
            stage.component(subjects[subject].0, component)
        }
        Input::Mass { subject } => stage.cx.mass_in(subjects[subject].0, stage.motion),
        Input::Property { subject, ref read, .. } => {
            read(bodies.ids()[subjects[subject].0], &bodies.items()[subjects[subject].0])
        }
        _ => return None,
    })
}

fn motion_of(stage: &Stage, (row, point): Subject) -> (Vec3, Vec3) {
    match point {
        Some(local) => stage.cx.point_in(row, local, stage.motion),
        None => (stage.motion.pos(row), stage.motion.vel(row)),
    }
}

/// A formula along a step, for one call after another.
pub(crate) struct Calls<'a> {
    formula: Bounded<'a>,
    stages: &'a Stages<'a>,
    tracks: Vec<Track>,
}

impl<'a> Calls<'a> {
    /// `None` if the function has no formula, or one that hides nothing.
    pub fn of(stencil: &'a mut Stencil, stages: &'a Stages<'a>) -> Option<Self> {
        let formula = stencil.bounded().filter(|formula| formula.bounds.may_hide_features())?;
        let track = |(_, input): &(usize, Input)| stages.shared(input).unwrap_or(Track::line([0.0; 2]));
        Some(Self { tracks: formula.inputs.iter().map(track).collect(), formula, stages })
    }

    pub fn with_inputs<T>(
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

impl Stencil {
    /// Among so many `bodies`.
    pub fn targets(&self, bodies: usize) -> Vec<Subject> {
        let subject = |target: usize| (self.row_of(target), self.points.get(target).copied().flatten());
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
pub(crate) struct Allowed {
    /// Of the force on each body; infinite if forces don't move it.
    pub forces: Vec<f64>,
    pub least_force: f64,
    /// Of what is neither a force nor a variable's rate.
    pub other: f64,
}

impl Forces {
    pub fn may_hide_features(&mut self) -> bool {
        self.stencils.iter_mut().any(Stencil::may_hide_features)
    }

    /// Whether a pulse may escape the search: in a function that can't be bounded, in a pair, an element
    /// or a pressure, which it leaves out, or along an animation, which the dense output does not follow.
    pub fn is_blind(&mut self) -> bool {
        let is_animated = !self.animations.is_empty();
        self.reads_sums()
            || self.stencils.iter_mut().any(|stencil| {
                if stencil.role.is_sum() {
                    return false;
                }
                if stencil.role == Role::Element {
                    return stencil.may_read_time();
                }
                let is_left_out = stencil.role.subjects() == 2
                    || stencil.role == Role::WallDrag
                    || (stencil.role == Role::Pressure && stencil.may_read_time());
                stencil.bounded().is_none_or(|Bounded { bounds, .. }| {
                    is_left_out || bounds.has_calls() || (is_animated && bounds.may_hide_features())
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

        for stencil in self.stencils.iter_mut() {
            let allowed = match stencil.role {
                Role::Rate => rate,
                Role::Path | Role::Turn | Role::Constraint | Role::Mass | Role::Effort | Role::Target => {
                    other
                }
                _ => continue,
            };
            Calls::of(stencil, stages).map_or(Ok(()), |mut calls| calls.examine(&[], search, allowed))?;
        }
        self.springs.find_features(stages, &mut self.stencils, search, least_force)?;
        for &place in &self.read_sums {
            self.sums[place].find_features(stages, &mut self.stencils, search, &allowed)?;
        }
        self.elements
            .iter()
            .try_for_each(|it| it.force.find_features(stages, &mut self.stencils, search, &allowed))
    }

    pub fn has_cutoff(&self) -> bool {
        self.reads_sums() || self.elements.iter().any(|it| it.force.has_cutoff())
    }
}
