//! Frames kept in memory, for outputs that need the whole run. A long run is thinned as it goes.

mod camera;
mod colorings;
mod materials;
mod objects;
mod palette;
mod periodic;
mod pose;
mod tracks;

use std::sync::Arc;

pub(super) use materials::{BALL, TUBE};
use objects::{MAX_BODIES, Objects};
pub(super) use palette::{GREY, HUES, Rgb, blend};
pub(super) use pose::{Moment, Placement};
pub(super) use tracks::{Animation, Instance, Sheet, Span, Trajectory};

use crate::error::{Error, Result};
use crate::geometry::{Quat, Vec3};
use crate::model::{SumValues, Thing};
use crate::text;
use crate::world::{Frame, Host, Reading, World};

/// Bodies times frames. A 64 × 64 cloth over 10 s fits.
const MAX_SAMPLES: usize = 3_000_000;
const MAX_FRAMES: usize = 20_000;
/// So many of the first may colour particles.
const MAX_SUMS: usize = 4;

struct Snapshot {
    time: f64,
    /// The total and the kinetic one.
    energies: [f64; 2],
    probes: Vec<(String, Reading)>,
    objects: Arc<Objects>,
    /// Those of the bodies in `objects`, and then of the moving anchors.
    positions: Vec<Vec3>,
    velocities: Vec<[f32; 3]>,
    /// The size of each sum, for those bodies; with the number of its handle.
    sums: Vec<(u64, Vec<f32>)>,
    /// The positions are wrapped into it.
    cell: periodic::Cell,
    /// With the row of each rigid body.
    spins: Vec<(usize, Quat, Vec3)>,
    /// What it counts for, towards `MAX_SAMPLES`.
    weight: usize,
}

pub(crate) struct Recording {
    snapshots: Vec<Snapshot>,
    weight: usize,
    /// One of so many frames is kept. The latest is kept too, until the next comes.
    stride: usize,
    since_kept: usize,
    host: Option<Arc<Host>>,
}

impl Recording {
    pub fn new() -> Self {
        Self { snapshots: Vec::new(), weight: 0, stride: 1, since_kept: 0, host: None }
    }

    pub fn is_empty(&self) -> bool {
        self.snapshots.is_empty()
    }

    pub(super) fn has_bodies(&self) -> bool {
        self.snapshots.iter().any(|snapshot| snapshot.objects.bodies > 0)
    }

    pub fn record(&mut self, frame: &Frame) -> Result<()> {
        let world = frame.world;
        self.host.get_or_insert_with(|| world.host.clone());
        let (objects, added) = Objects::of(world, self.snapshots.last().map(|snapshot| &snapshot.objects));
        let (mut positions, mut velocities, mut spins) = (Vec::new(), Vec::new(), Vec::new());
        for (row, (id, body)) in world.model().bodies.iter().take(objects.appearances.len()).enumerate() {
            positions.push(world.position(id)?);
            velocities.push(world.velocity(id)?.cast::<f32>().into());
            if body.rigid().is_some() {
                spins.push((row, world.rotation(id)?, world.angular_velocity(id)?));
            }
        }
        for (_, end) in &objects.paths {
            positions.push(world.end_position(end)?);
        }
        let cell = periodic::Cell::new(
            world.settings().periodic,
            self.snapshots.last().map(|last| last.cell),
            &positions,
        );
        positions.iter_mut().for_each(|point| cell.wrap(point));
        let sums = sizes_of_sums(world, velocities.len())?;
        let energy = world.energy().or_else(|error| error.unless_fatal().map(|_| f64::NAN))?;
        let weight = positions.len() + spins.len() + frame.probes.len() + added;

        // A world that was restored goes on from an earlier time.
        let earlier = self.snapshots.partition_point(|snapshot| snapshot.time < world.time());
        let kept = earlier.min(self.snapshots.len() - usize::from(self.since_kept > 0));
        self.weight = self.weight + weight
            - self.snapshots.drain(kept..).map(|snapshot| snapshot.weight).sum::<usize>();
        self.since_kept = if kept == 0 { 0 } else { (self.since_kept + 1) % self.stride };
        let (time, energies, probes) = (world.time(), [energy, world.kinetic_energy()], frame.probes.into());
        let snapshot =
            Snapshot { time, energies, probes, objects, positions, velocities, sums, cell, spins, weight };
        self.snapshots.push(snapshot);
        if self.weight > MAX_SAMPLES || self.snapshots.len() > MAX_FRAMES {
            self.thin();
        }
        Ok(())
    }

    /// Drops every other frame, but not the last. False if too few are left for that.
    pub(super) fn thin(&mut self) -> bool {
        let last = self.snapshots.len().saturating_sub(1);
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
        self.snapshots.retain(|_| indices.next().is_some_and(|index| index % 2 == 0 || index == last));
        self.weight = self.snapshots.iter().map(|snapshot| snapshot.weight).sum();
        true
    }

    pub(super) fn warn(&self, warning: Error) {
        self.host.iter().for_each(|host| host.warn(warning.clone()));
    }

    /// Says what `output` has had to leave out.
    pub(super) fn warn_of_thinning(&self, output: &str) {
        if self.stride > 1 {
            let (stride, kept) = (self.stride, text::count(self.snapshots.len(), "frame"));
            let warning = Error::invalid(format!(
                "the recording is too large for {output}, and was thinned to one frame in {stride}: {kept} are left"
            ));
            self.warn(warning.with_help("lower `fps` or `duration`; .csv and .json keep every frame"));
        }
        let count = self.snapshots.iter().map(|snapshot| snapshot.objects.bodies).max().unwrap_or(0);
        if count > MAX_BODIES {
            self.warn(Error::invalid(format!(
                "the recording was thinned: {output} shows the first {MAX_BODIES} of {count} bodies"
            )));
        }
    }
}

/// Of the first so many bodies. One that fails is the run's to report.
fn sizes_of_sums(world: &World, bodies: usize) -> Result<Vec<(u64, Vec<f32>)>> {
    let mut ids: Vec<_> = world.forces().filter(|&id| world.sum_data(id).is_ok()).collect();
    ids.truncate(MAX_SUMS);
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let all = world
        .sum_values(&|id| ids.contains(&id))
        .or_else(|error| error.unless_fatal().map(|_| Vec::new()))?;
    let sizes = |it: &Arc<SumValues>| {
        let size = |row: usize| if it.width() == 1 { it.at(row).x } else { it.at(row).norm() } as f32;
        (Thing::from(it.id).number(), (0..bodies).map(size).collect())
    };
    Ok(all.iter().filter(|it| ids.contains(&it.id)).map(sizes).collect())
}
