//! The forces of springs: T = k (length − rest) + damping × rate, or a law's, along the spring.

mod features;
mod formula;
mod jacobian;
mod rates;
mod runs;

use super::rotation::Torques;
use super::stencil::{Batch, Stencils, Task};
use crate::error::Result;
use crate::geometry::Vec3;
use crate::model::{End, Loads, Model, Role, SpringData, Stage};
pub(crate) use rates::SpringRates;
use runs::Runs;

#[derive(Clone, Copy)]
struct Constants {
    k: f64,
    damping: f64,
    rest: f64,
}

impl Constants {
    #[inline]
    fn tension(self, line: &Line) -> f64 {
        self.k * (line.length - self.rest) + self.damping * line.rate
    }

    fn energy(self, length: f64) -> f64 {
        self.k * (length - self.rest).powi(2) / 2.0
    }
}

/// A linear spring between two bodies, by their rows.
type Plain = ([u32; 2], Constants);

/// The line from a spring's first end to its second.
#[derive(Clone, Copy)]
struct Line {
    direction: Vec3,
    /// Of the second end, relative to the first.
    velocity: Vec3,
    length: f64,
    rate: f64,
}

impl Line {
    #[inline(always)]
    fn of(rows: [u32; 2], stage: &Stage) -> Self {
        Self::of_ends(rows.map(|row| (stage.motion.pos(row as usize), stage.motion.vel(row as usize))), stage)
    }

    /// To the nearest image of the second.
    #[inline(always)]
    fn of_ends([a, b]: [(Vec3, Vec3); 2], stage: &Stage) -> Self {
        Self::new(stage.cx.settings.periodic.nearest(b.0 - a.0), b.1 - a.1)
    }

    #[inline]
    fn new(offset: Vec3, velocity: Vec3) -> Self {
        let length = offset.norm();
        // Ends that meet are about to part along their relative velocity.
        let direction = if length == 0.0 {
            velocity.try_normalize(0.0).unwrap_or_default()
        } else {
            offset * (1.0 / length)
        };
        Self { direction, velocity, length, rate: direction.dot(&velocity) }
    }
}

#[derive(Clone, Copy)]
enum Place {
    Row(usize),
    /// A point on a body, in its axes.
    Offset(usize, Vec3),
    Point(Vec3),
    /// An index into `Springs::paths`.
    Path(usize),
}

impl Place {
    fn row(self) -> Option<usize> {
        if let Self::Row(row) | Self::Offset(row, _) = self { Some(row) } else { None }
    }
}

/// A spring with an anchor or a law.
struct General {
    ends: [Place; 2],
    constants: Constants,
}

#[derive(Default)]
pub(crate) struct Springs {
    /// The bulk of any large scene.
    plain: Vec<Plain>,
    runs: Runs,
    /// The others, grouped by the stencil of their law.
    groups: Vec<(Option<usize>, Vec<General>)>,
    /// The stencil of each moving anchor, and its position and velocity at this stage.
    paths: Vec<(usize, (Vec3, Vec3))>,
    is_damped: bool,
    /// A group's lengths, rates and the tensions that its law gives.
    scratch: [Vec<f64>; 3],
}

impl Springs {
    pub fn new(model: &Model, links: &[SpringData], stencils: &mut Stencils) -> Self {
        let mut springs = Self::default();
        let (mut group_of_law, mut index_of_path) =
            (rustc_hash::FxHashMap::default(), rustc_hash::FxHashMap::default());
        let row = |id| model.bodies.find(id).expect("a body takes its springs with it");
        for spring in links {
            let constants = Constants { k: spring.k, damping: spring.damping, rest: spring.rest };
            springs.is_damped |= spring.damping != 0.0;
            let ends = spring.ends.each_ref().map(|end| match end {
                End::Body(id) => Place::Row(row(*id)),
                End::Offset(id, local) => Place::Offset(row(*id), *local),
                End::Point(point) => Place::Point(*point),
                End::Path(path) => {
                    let stencil = stencils.shared(path, Role::Path);
                    Place::Path(*index_of_path.entry(stencil).or_insert_with(|| {
                        springs.paths.push((stencil, Default::default()));
                        springs.paths.len() - 1
                    }))
                }
            });
            match (ends, spring.law.as_ref().map(|law| stencils.shared(law, Role::SpringLaw))) {
                ([Place::Row(a), Place::Row(b)], None) => {
                    springs.plain.push(([a as u32, b as u32], constants))
                }
                (ends, law) => {
                    let group = *group_of_law.entry(law).or_insert_with(|| {
                        springs.groups.push((law, Vec::new()));
                        springs.groups.len() - 1
                    });
                    springs.groups[group].1.push(General { ends, constants });
                }
            }
        }
        if !springs.plain.is_empty() {
            springs.runs = Runs::new(&mut springs.plain, model.bodies.len());
        }
        springs
    }

    pub fn is_damped(&self) -> bool {
        self.is_damped
    }

    /// The rows at their ends, each as often as it has springs.
    pub fn rows(&self) -> impl Iterator<Item = usize> {
        let ends = self.groups.iter().flat_map(|group| &group.1).flat_map(|spring| spring.ends);
        let plain = self.plain.iter().flat_map(|(rows, _)| rows.map(|row| row as usize));
        plain.chain(ends.filter_map(Place::row))
    }

    pub fn joins_bodies(&self) -> bool {
        !self.plain.is_empty()
            || self.groups.iter().any(|(law, _)| law.is_some())
            || self.pulling_on_rigid(|_| true).next().is_some()
    }

    /// The rows at the ends of the springs that pull at a point on one of these rows.
    pub fn pulling_on_rigid(&self, is_wanted: impl Fn(usize) -> bool) -> impl Iterator<Item = usize> {
        let pulls = move |spring: &&General| {
            spring.ends.iter().any(|end| matches!(*end, Place::Offset(row, _) if is_wanted(row)))
        };
        let ends = self.groups.iter().flat_map(|group| &group.1).filter(pulls).flat_map(|spring| spring.ends);
        ends.filter_map(Place::row)
    }

    /// Returns the power of dampers, laws and moving anchors, if `wants_power`.
    pub fn add_to(
        &mut self,
        stage: &Stage,
        stencils: &mut Stencils,
        (loads, torques): (&mut Loads, &mut Torques),
        wants_power: bool,
    ) -> Result<f64> {
        if stage.cx.settings.periodic.repeats() {
            for &(rows, constants) in &self.plain {
                let line = Line::of(rows, stage);
                let pull = constants.tension(&line) * line.direction;
                loads.add(rows[0] as usize, pull);
                loads.add(rows[1] as usize, -pull);
            }
        } else {
            self.runs.add_to(&self.plain, stage.motion, loads);
        }
        let damper = |&(rows, constants): &Plain| -constants.damping * Line::of(rows, stage).rate.powi(2);
        let mut power = if wants_power && self.is_damped { self.plain.iter().map(damper).sum() } else { 0.0 };
        self.for_each_general(stage, stencils, |spring, ends, line, tension| {
            let elastic = spring.constants.k * (line.length - spring.constants.rest);
            power -= (tension - elastic) * line.rate;
            for ((place, (_, vel)), pull) in spring.ends.into_iter().zip(ends).zip([tension, -tension]) {
                match place {
                    Place::Row(row) => loads.add(row, pull * line.direction),
                    Place::Offset(row, local) => {
                        loads.add(row, pull * line.direction);
                        torques.add_at(stage, row, local, pull * line.direction);
                    }
                    _ => power -= pull * line.direction.dot(&vel),
                }
            }
        })?;
        Ok(if wants_power { power } else { 0.0 })
    }

    /// Visits each spring with the motion of its ends, its line and its tension.
    fn for_each_general(
        &mut self,
        stage: &Stage,
        stencils: &mut Stencils,
        mut visit: impl FnMut(&General, [(Vec3, Vec3); 2], &Line, f64),
    ) -> Result<()> {
        for (stencil, motion) in &mut self.paths {
            *motion = stencils[*stencil].path_motion(stage)?;
        }
        let measure = |spring: &General| {
            let ends = spring.ends.map(|place| motion_of(place, stage, &self.paths));
            (ends, Line::of_ends(ends, stage))
        };
        let [lengths, rates, by_law] = &mut self.scratch;
        for (law, springs) in &self.groups {
            by_law.clear();
            by_law.resize(springs.len(), 0.0);
            if let Some(law) = *law {
                lengths.clear();
                rates.clear();
                for (_, line) in springs.iter().map(measure) {
                    lengths.push(line.length);
                    rates.push(line.rate);
                }
                let numbers = [&lengths[..], &rates[..]];
                let batch = Batch::of_numbers(springs.len(), &numbers);
                stencils[law].evaluate(Task::Value, stage, &batch, &mut [by_law])?;
            }
            for (spring, by_law) in springs.iter().zip(&*by_law) {
                let (ends, line) = measure(spring);
                visit(spring, ends, &line, spring.constants.tension(&line) + by_law);
            }
        }
        Ok(())
    }

    /// Visits each spring with its length. No law is called.
    fn for_each_length(
        &mut self,
        stage: &Stage,
        stencils: &mut Stencils,
        mut visit: impl FnMut(Constants, f64),
    ) -> Result<()> {
        for (stencil, motion) in &mut self.paths {
            motion.0 = stencils[*stencil].path_vector(Task::Value, stage, "position")?;
        }
        let plain =
            self.plain.iter().map(|&(rows, constants)| (rows.map(|row| Place::Row(row as usize)), constants));
        let general =
            self.groups.iter().flat_map(|(_, springs)| springs).map(|spring| (spring.ends, spring.constants));
        for (ends, constants) in plain.chain(general) {
            let [a, b] = ends.map(|place| motion_of(place, stage, &self.paths).0);
            visit(constants, stage.cx.settings.periodic.nearest(b - a).norm());
        }
        Ok(())
    }

    /// Σ r · f of those between two bodies, with r from centre to centre.
    pub fn virial(&mut self, stage: &Stage, stencils: &mut Stencils) -> Result<f64> {
        let lines = self.plain.iter().map(|&(rows, constants)| (Line::of(rows, stage), constants));
        let mut virial =
            lines.fold(0.0, |sum, (line, constants)| sum - constants.tension(&line) * line.length);
        self.for_each_general(stage, stencils, |spring, ends, line, tension| {
            if let [Some(a), Some(b)] = spring.ends.map(Place::row) {
                let arms = (ends[1].0 - stage.motion.pos(b)) - (ends[0].0 - stage.motion.pos(a));
                virial -= tension * (line.length - arms.dot(&line.direction));
            }
        })?;
        Ok(virial)
    }

    pub fn energy(&mut self, stage: &Stage, stencils: &mut Stencils) -> Result<f64> {
        let mut energy = 0.0;
        self.for_each_length(stage, stencils, |constants, length| energy += constants.energy(length))?;
        Ok(energy)
    }
}

fn motion_of(place: Place, stage: &Stage, paths: &[(usize, (Vec3, Vec3))]) -> (Vec3, Vec3) {
    match place {
        Place::Row(row) => (stage.motion.pos(row), stage.motion.vel(row)),
        Place::Offset(row, local) => stage.cx.point_in(row, local, stage.motion),
        Place::Point(point) => (point, Vec3::zeros()),
        Place::Path(index) => paths[index].1,
    }
}

#[derive(Clone, Copy)]
pub(crate) enum SpringReading {
    Length,
    Tension,
}

impl SpringReading {
    /// Lays out the one spring alone, so that the cost does not grow with the world.
    pub fn of(self, stage: &Stage, spring: &SpringData) -> Result<f64> {
        let (mut stencils, cx, mut reading) = (Stencils::default(), &stage.cx, 0.0);
        let mut springs = Springs::new(cx.model, std::slice::from_ref(spring), &mut stencils);
        stencils.iter_mut().for_each(|stencil| _ = stencil.refresh(cx));
        match (self, springs.plain.first()) {
            (Self::Length, _) => {
                springs.for_each_length(stage, &mut stencils, |_, length| reading = length)?
            }
            (Self::Tension, Some(&(rows, constants))) => reading = constants.tension(&Line::of(rows, stage)),
            (Self::Tension, None) => {
                springs.for_each_general(stage, &mut stencils, |_, _, _, tension| reading = tension)?
            }
        }
        Ok(reading)
    }
}
