//! Frames kept in memory, for outputs that need the whole run. A long run is thinned as it goes.

mod camera;
mod colorings;
mod labels;
mod materials;
mod objects;
mod palette;
mod paths;
mod periodic;
mod pose;
mod stages;
mod tracks;

use std::sync::Arc;

pub(crate) use camera::playing_speed;
pub(crate) use labels::labelled;
pub(super) use materials::{BALL, TUBE};
use objects::MAX_BODIES;
pub(super) use objects::Objects;
pub(super) use palette::{GREY, HUES, Rgb, blend};
pub(super) use pose::{Moment, Placement};
pub(super) use tracks::{Animation, Instance, Sheet, Span, Trajectory};

use crate::constraints::Contact;
use crate::error::{Error, Result};
use crate::geometry::{Quat, Vec3};
use crate::model::{Camera, Exhibit, SumValues, Thing, Units};
use crate::platform::threads::locked;
use crate::text;
use crate::world::{Frame, Host, Reading, World};

/// Bodies times frames. A 64 × 64 cloth over 10 s fits.
const MAX_SAMPLES: usize = 3_000_000;
const MAX_FRAMES: usize = 20_000;
/// So many of the first may colour particles.
const MAX_SUMS: usize = 4;
/// Contact forces take a solve for each frame, so only worlds of up to so many bodies keep them.
const MAX_BODIES_FOR_FORCES: usize = 64;

struct Snapshot {
    time: f64,
    /// The total and the kinetic one.
    energies: [f64; 2],
    probes: Vec<(String, Reading)>,
    objects: Arc<Objects>,
    /// Those of the bodies in `objects`, and then of the moving anchors.
    positions: Vec<Vec3>,
    velocities: Vec<Vec3>,
    /// The point and the force of each contact.
    forces: Vec<[Vec3; 2]>,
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
    /// When it is full, it drops its oldest frames instead.
    keeps_latest: bool,
    keeps_forces: bool,
    /// These are of the latest frame.
    host: Option<Arc<Host>>,
    camera: Camera,
    units: Option<Arc<Units>>,
}

impl Recording {
    pub fn new() -> Self {
        Self {
            snapshots: Vec::new(),
            weight: 0,
            stride: 1,
            since_kept: 0,
            keeps_latest: false,
            keeps_forces: false,
            host: None,
            camera: Camera::default(),
            units: None,
        }
    }

    pub fn for_player() -> Self {
        Self { keeps_forces: true, ..Self::new() }
    }

    /// From now on it keeps every frame, and drops the oldest when it is full.
    pub fn keep_latest(&mut self) {
        (self.keeps_latest, self.stride, self.since_kept) = (true, 1, 0);
    }

    pub(super) fn stride(&self) -> usize {
        self.stride
    }

    pub(super) fn samples(&self) -> usize {
        self.snapshots.iter().map(|snapshot| snapshot.positions.len()).sum()
    }

    pub(super) fn time_span(&self) -> Option<[f64; 2]> {
        Some([self.snapshots.first()?.time, self.snapshots.last()?.time])
    }

    pub(super) fn exhibits(&self) -> Vec<Arc<Exhibit>> {
        self.host.as_ref().map(|host| locked(&host.exhibits).clone()).unwrap_or_default()
    }

    /// The times of its exhibits, if nothing else moves.
    pub(super) fn own_time_span(&self) -> Option<[f64; 2]> {
        let spans = self.exhibits().into_iter().filter_map(|exhibit| exhibit.time_span());
        let span = spans.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])?;
        self.snapshots.iter().all(|it| it.objects.bodies == 0 && it.probes.is_empty()).then_some(span)
    }

    pub fn is_empty(&self) -> bool {
        self.snapshots.is_empty()
    }

    pub(super) fn has_bodies(&self) -> bool {
        self.snapshots.iter().any(|snapshot| snapshot.objects.bodies > 0)
    }

    pub fn record(&mut self, frame: &Frame) -> Result<()> {
        let world = frame.world;
        (self.host, self.camera) = (Some(world.host.clone()), world.camera());
        self.units.clone_from(&world.settings().units);
        let (objects, added) = Objects::of(world, self.snapshots.last().map(|snapshot| &snapshot.objects));
        let (mut positions, mut velocities, mut spins) = (Vec::new(), Vec::new(), Vec::new());
        for (row, (id, body)) in world.model().bodies.iter().take(objects.appearances.len()).enumerate() {
            positions.push(world.position(id)?);
            velocities.push(world.velocity(id)?);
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
        let has_forces = self.keeps_forces && objects.bodies <= MAX_BODIES_FOR_FORCES;
        let forces = if has_forces { contact_forces(world) } else { Ok(Vec::new()) };
        let forces = forces.or_else(|error| error.unless_fatal().map(|_| Vec::new()))?;
        let weight = positions.len() + spins.len() + forces.len() + frame.probes.len() + added;

        // A world that was restored goes on from an earlier time.
        let earlier = self.snapshots.partition_point(|snapshot| snapshot.time < world.time());
        let kept = earlier.min(self.snapshots.len() - usize::from(self.since_kept > 0));
        self.weight = self.weight + weight
            - self.snapshots.drain(kept..).map(|snapshot| snapshot.weight).sum::<usize>();
        self.since_kept = if kept == 0 { 0 } else { (self.since_kept + 1) % self.stride };
        let (time, energies, probes) = (world.time(), [energy, world.kinetic_energy()], frame.probes.into());
        let snapshot = Snapshot {
            time,
            energies,
            probes,
            objects,
            positions,
            velocities,
            forces,
            sums,
            cell,
            spins,
            weight,
        };
        self.snapshots.push(snapshot);
        if self.weight > MAX_SAMPLES || self.snapshots.len() > MAX_FRAMES {
            if self.keeps_latest { self.drop_oldest() } else { _ = self.thin() }
        }
        Ok(())
    }

    fn drop_oldest(&mut self) {
        let oldest = self.snapshots.drain(..self.snapshots.len() / 4);
        self.weight -= oldest.map(|snapshot| snapshot.weight).sum::<usize>();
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

/// Each once: as it acts on the later of two free bodies.
fn contact_forces(world: &World) -> Result<Vec<[Vec3; 2]>> {
    let model = world.model();
    let is_free = |id| world.properties(id).is_ok_and(|body| !body.fixed && !body.kinematic);
    let has_extent =
        |body: &crate::model::Body| body.radius > 0.0 || body.rigid().is_some_and(|it| it.shape.is_some());
    if model.planes.len() + model.surfaces.len() == 0 && !model.bodies.items().iter().any(has_extent) {
        return Ok(Vec::new());
    }
    let mut forces = Vec::new();
    for (id, contacts) in world.bodies().zip(world.all_contacts()?).filter(|it| is_free(it.0)) {
        let is_own = |it: &Contact| !matches!(it.other, Thing::Body(other) if is_free(other) && other.number() > id.number());
        let contacts = contacts.into_iter().filter(is_own);
        forces.extend(contacts.map(|it| [it.point, it.normal * it.normal_force + it.friction_force]));
    }
    Ok(forces)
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
