//! What is kept of each run, and how far two runs lie apart.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

use crate::error::Result;
use crate::numerics::largest;
use crate::ode::Stats;
use crate::platform::threads::locked;
use crate::world::{Frame, Observer, World};

/// A world at one moment.
pub(super) struct Sample {
    /// The position and velocity of each body, by its id.
    pub bodies: BTreeMap<u64, Vec<f64>>,
    variables: Vec<f64>,
    energy: f64,
}

impl Sample {
    pub fn numbers(&self) -> impl Iterator<Item = &f64> + Clone {
        self.bodies.values().flatten().chain(&self.variables)
    }

    pub fn of(world: &World) -> Result<Self> {
        let mut bodies = BTreeMap::new();
        for id in world.bodies() {
            let (pos, vel) = (world.position(id)?, world.velocity(id)?);
            bodies.insert(id.number(), [pos.as_slice(), vel.as_slice()].concat());
        }
        let variables = world.model().variables.ids().iter().map(|&id| world.variable(id));
        Ok(Self { bodies, variables: variables.collect::<Result<_>>()?, energy: world.energy_to_show()? })
    }
}

/// The end alone would flatter a method whose error comes back to 0 after each period.
pub(super) const FRAMES: usize = 17;

#[derive(Default)]
pub(super) struct Sampler(Mutex<Vec<Sample>>);

impl Observer for Sampler {
    fn wants_frames(&self) -> bool {
        self.samples().len() < FRAMES
    }

    fn frame(&self, frame: &Frame) -> Result<()> {
        if self.wants_frames() {
            Sample::of(frame.world).map(|sample| self.samples().push(sample))?;
        }
        Ok(())
    }

    fn progress(&self, _: f64, _: f64) {}
}

impl Sampler {
    pub fn samples(&self) -> MutexGuard<'_, Vec<Sample>> {
        locked(&self.0)
    }
}

/// How a run went.
pub(super) struct Ending {
    pub time: f64,
    pub frames: Vec<Sample>,
    pub last: Sample,
    pub stats: Stats,
    pub seconds: f64,
}

pub(super) struct Reference {
    pub ending: Ending,
    pub rtol: f64,
}

impl Reference {
    fn pairs<'a>(&'a self, other: &'a Ending) -> impl Iterator<Item = (&'a Sample, &'a Sample)> + Clone {
        self.ending.frames.iter().zip(&other.frames).chain([(&self.ending.last, &other.last)])
    }

    /// The largest gap in any coordinate of a position, a velocity or a variable, if the bodies are the same; and
    /// whether that stands clear of the reference's own error.
    pub fn error_of(&self, ending: &Ending) -> (Option<f64>, bool) {
        let numbers = self.pairs(ending).flat_map(|(own, other)| own.numbers().zip(other.numbers()));
        let (error, size) =
            (largest(numbers.clone().map(|(a, b)| a - b)), largest(numbers.map(|(own, _)| *own)));
        let is_alike = self.pairs(ending).all(|(own, other)| own.bodies.keys().eq(other.bodies.keys()));
        (is_alike.then_some(error), error > 10.0 * self.rtol * size)
    }

    /// The largest gap in the energy, with its sign.
    pub fn drift_of(&self, ending: &Ending) -> f64 {
        let gaps = self.pairs(ending).map(|(own, other)| other.energy - own.energy);
        gaps.max_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap_or(0.0)
    }
}
