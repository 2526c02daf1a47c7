//! Frames kept in memory, for outputs that need the whole run. A long run is thinned as it goes.

mod cast;
mod palette;
mod pose;
mod reel;
mod staging;
mod wardrobe;

use std::sync::Arc;

use cast::Cast;
pub(super) use palette::{GREY, HUES, Rgb};
pub(super) use pose::{Item, Moment};
pub(super) use reel::{Actor, Reel, Sheet, Span};
pub(super) use wardrobe::{BALL, TUBE};

use crate::error::{Error, Result};
use crate::geometry::{Quat, Vec3};
use crate::text;
use crate::world::{Frame, Host, Reading};

/// Bodies times frames. A 64 × 64 cloth over 10 s fits.
const MAX_SAMPLES: usize = 3_000_000;
const MAX_FRAMES: usize = 20_000;

struct Shot {
    time: f64,
    /// The total and the kinetic one.
    energies: [f64; 2],
    probes: Vec<(String, Reading)>,
    cast: Arc<Cast>,
    /// Those of the cast's bodies, and then of its moving anchors.
    positions: Vec<Vec3>,
    velocities: Vec<[f32; 3]>,
    /// With the row of each rigid body.
    spins: Vec<(usize, Quat, Vec3)>,
    /// What it counts for, towards `MAX_SAMPLES`.
    weight: usize,
}

pub(crate) struct Film {
    shots: Vec<Shot>,
    weight: usize,
    /// One of so many frames is kept. The latest is kept too, until the next comes.
    stride: usize,
    since_kept: usize,
    host: Option<Arc<Host>>,
}

impl Film {
    pub fn new() -> Self {
        Self { shots: Vec::new(), weight: 0, stride: 1, since_kept: 0, host: None }
    }

    pub fn is_empty(&self) -> bool {
        self.shots.is_empty()
    }

    pub(super) fn has_bodies(&self) -> bool {
        self.shots.iter().any(|shot| shot.cast.bodies > 0)
    }

    pub fn record(&mut self, frame: &Frame) -> Result<()> {
        let world = frame.world;
        self.host.get_or_insert_with(|| world.host.clone());
        let (cast, added) = Cast::of(world, self.shots.last().map(|shot| &shot.cast));
        let (mut positions, mut velocities, mut spins) = (Vec::new(), Vec::new(), Vec::new());
        for (row, (id, body)) in world.model().bodies.iter().take(cast.costumes.len()).enumerate() {
            positions.push(world.position(id)?);
            velocities.push(world.velocity(id)?.cast::<f32>().into());
            if body.rigid().is_some() {
                spins.push((row, world.rotation(id)?, world.angular_velocity(id)?));
            }
        }
        for (_, end) in &cast.paths {
            positions.push(world.end_position(end)?);
        }
        let energy = world.energy().or_else(|error| error.unless_fatal().map(|_| f64::NAN))?;
        let weight = positions.len() + spins.len() + frame.probes.len() + added;

        // A world that was restored goes on from an earlier time.
        let earlier = self.shots.partition_point(|shot| shot.time < world.time());
        let kept = earlier.min(self.shots.len() - usize::from(self.since_kept > 0));
        self.weight = self.weight + weight - self.shots.drain(kept..).map(|shot| shot.weight).sum::<usize>();
        self.since_kept = if kept == 0 { 0 } else { (self.since_kept + 1) % self.stride };
        let (time, energies, probes) = (world.time(), [energy, world.kinetic_energy()], frame.probes.into());
        self.shots.push(Shot { time, energies, probes, cast, positions, velocities, spins, weight });
        if self.weight > MAX_SAMPLES || self.shots.len() > MAX_FRAMES {
            self.thin();
        }
        Ok(())
    }

    /// Drops every other frame, but not the last. False if too few are left for that.
    pub(super) fn thin(&mut self) -> bool {
        let last = self.shots.len().saturating_sub(1);
        if last < 3 {
            return false;
        }
        self.since_kept = if self.since_kept > 0 {
            (last - 1) % 2 * self.stride + self.since_kept
        } else {
            last % 2 * self.stride
        };
        self.stride *= 2;
        let mut indices = 0..;
        self.shots.retain(|_| indices.next().is_some_and(|index| index % 2 == 0 || index == last));
        self.weight = self.shots.iter().map(|shot| shot.weight).sum();
        true
    }

    pub(super) fn warn(&self, warning: Error) {
        self.host.iter().for_each(|host| host.warn(warning.clone()));
    }

    /// Says what `output` has had to leave out.
    pub(super) fn warn_of_thinning(&self, output: &str) {
        if self.stride > 1 {
            let message = format!(
                "the recording is too large for {output}, and was thinned to one frame in {}",
                self.stride
            );
            let kept = text::count(self.shots.len(), "frame");
            self.warn(
                Error::invalid(format!("{message}: {kept} are left"))
                    .with_help("lower `fps` or `duration`; .csv and .json keep every frame"),
            );
        }
        if let Some(count) =
            self.shots.iter().map(|shot| shot.cast.bodies).max().filter(|&count| count > cast::MAX_BODIES)
        {
            self.warn(Error::invalid(format!(
                "the recording was thinned: {output} shows the first {} of {count} bodies",
                cast::MAX_BODIES
            )));
        }
    }
}
