//! Where the scene is, how large it is, and how it is best seen.

use serde::Serialize;

use super::pose::Moment;
use super::tracks::Animation;
use crate::geometry::{Quat, Vec3};
use crate::model::Camera;

/// The distance of a camera that the scene has placed, over half of the height that it sees there: a view of 45°.
const FOCUS: f64 = 2.4;

#[derive(Clone, Copy, Default, Serialize)]
pub(crate) struct Framing {
    /// The box that the view frames, and half of its diagonal.
    pub centre: [f64; 3],
    pub half: [f64; 3],
    pub radius: f64,
    /// The axis to look along, if the scene lies across it.
    pub flat: Option<usize>,
    /// The first view's yaw and pitch, when it is not flat.
    pub angles: [f64; 2],
    /// The point in the middle of that view, from the centre and in radii.
    pub target: [f64; 3],
    /// If the scene has placed the camera: its distance from there, and half of the height that it sees, in radii.
    pub lens: Option<[f64; 2]>,
    /// Towards the light.
    pub light: [f64; 3],
    /// The spacing of a floor's lines.
    pub grid: f64,
    /// The strain that gets the full colour.
    pub strain: f64,
    /// The speed and the contact force that get an arrow of full length.
    pub speed: f64,
    pub force: f64,
}

/// Simulated seconds for each real one, in a run of this length.
pub(crate) fn playing_speed(duration: f64) -> f64 {
    if duration == 0.0 || (0.5..=30.0).contains(&duration) { 1.0 } else { duration / 10.0 }
}

#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub low: Vec3,
    pub high: Vec3,
}

impl Extent {
    pub const NONE: Self =
        Self { low: Vec3::new(f64::MAX, f64::MAX, f64::MAX), high: Vec3::new(f64::MIN, f64::MIN, f64::MIN) };

    pub fn include(&mut self, point: Vec3, reach: f64) {
        if point.iter().all(|part| part.abs() < 1e150) {
            (self.low, self.high) =
                (self.low.inf(&point.add_scalar(-reach)), self.high.sup(&point.add_scalar(reach)));
        }
    }

    pub fn sizes(&self) -> Vec3 {
        (self.high - self.low).map(|size| size.max(0.0))
    }
}

/// The value that this share of them lies below.
fn quantile(mut values: Vec<f64>, share: f64) -> Option<f64> {
    let rank = (share * values.len() as f64) as usize;
    (rank < values.len()).then(|| *values.select_nth_unstable_by(rank, f64::total_cmp).1)
}

/// The box around the paths. In a crowd, it leaves out the few that stray far, and long flights to and from the rest.
pub(super) fn action(animation: &Animation, gravity: Vec3) -> Extent {
    const MAX_SAMPLES: usize = 20_000;
    let Animation { trajectories, times, .. } = animation;
    let mut all = Extent::NONE;
    trajectories.iter().flat_map(|it| &it.positions).for_each(|&point| all.include(point, 0.0));
    let samples = || trajectories.iter().flat_map(|it| (0..it.positions.len()).map(move |at| (it, at)));
    // Each point, and whether its body is in free flight.
    let some = samples().step_by((samples().count() / MAX_SAMPLES) | 1).map(|(it, at)| {
        let from = at.min(it.positions.len().saturating_sub(2));
        let falls = it.velocities.get(from..from + 2).is_some_and(|pair| {
            let acceleration = (pair[1] - pair[0]) / (times[it.first + from + 1] - times[it.first + from]);
            (acceleration - gravity).norm() < 0.02 * gravity.norm()
        });
        (it.positions[at], falls)
    });
    let some: Vec<(Vec3, bool)> = some.collect();
    let bulk = |flights_count: bool| {
        let mut bulk = Extent::NONE;
        for share in [0.03, 0.97] {
            let parts =
                |axis: usize| some.iter().filter(|it| flights_count || !it.1).map(|it| it.0[axis]).collect();
            bulk.include(Vec3::from_fn(|axis, _| quantile(parts(axis), share).unwrap_or(f64::NAN)), 0.0);
        }
        bulk
    };
    let around = |core: Extent, slack: f64| match slack {
        0.0 => all,
        _ => Extent {
            low: all.low.sup(&core.low.add_scalar(-slack)),
            high: all.high.inf(&core.high.add_scalar(slack)),
        },
    };
    let mut whole = all;
    if trajectories.len() >= 10 {
        let mut core = bulk(true);
        trajectories.iter().filter(|it| it.first == 0).for_each(|it| core.include(it.positions[0], 0.0));
        whole = around(core, 0.5 * core.sizes().max());
    }
    let flights = some.iter().filter(|it| it.1).count();
    if trajectories.len() < 5 || flights == 0 || 3 * flights > 2 * some.len() {
        return whole;
    }
    // Where bodies rest, hit or are driven, with three quarters of all that happens.
    let core = bulk(false);
    let distances = some.iter().map(|it| (core.low - it.0).sup(&(it.0 - core.high)).max()).collect();
    let near = around(core, quantile(distances, 0.75).unwrap_or(0.0).max(0.75 * core.sizes().max()));
    if 1.6 * near.sizes().norm() < whole.sizes().norm() { near } else { whole }
}

/// The strain, the speed and the force that are shown in full: those that one in twenty passes.
pub(super) fn set_scales(animation: &mut Animation) {
    const MAX_SAMPLES: usize = 20_000;
    let frames =
        |each: usize| (0..animation.times.len()).step_by((animation.times.len() * each / MAX_SAMPLES) | 1);
    let strains_at = |moment: Moment| {
        moment.shown(&animation.links).filter_map(|link| animation.strain(link, moment)).collect::<Vec<_>>()
    };
    let strains = frames(animation.links.len()).map(Moment::on).flat_map(strains_at).map(f64::abs);
    let velocities = animation.trajectories.iter().flat_map(|it| &it.velocities);
    let speeds = velocities
        .step_by((animation.times.len() * animation.trajectories.len() / MAX_SAMPLES) | 1)
        .map(Vec3::norm);
    let forces = animation.forces.iter().flatten().map(|it| it[1].norm());
    let usual = |sizes: &mut dyn Iterator<Item = f64>| {
        quantile(sizes.filter(|&it| it > 0.0).collect(), 0.95).unwrap_or(0.0)
    };
    let strain = quantile(strains.collect(), 0.95).map_or(1.0, |it| it.clamp(1e-4, 1e9));
    let (speed, force) = (usual(&mut { speeds }), usual(&mut { forces }));
    animation.framing = Framing { strain, speed, force, ..animation.framing };
}

impl Framing {
    pub(super) fn new(extent: Extent, flat: Option<usize>) -> Self {
        let centre =
            if extent.low.x <= extent.high.x { extent.low / 2.0 + extent.high / 2.0 } else { Vec3::zeros() };
        let half = extent.sizes() / 2.0;
        // A lone point has no size of its own.
        let half = if half.amax() > 1e-12 * centre.amax() && half.amax() > 1e-150 {
            half
        } else {
            Vec3::repeat((0.1 * centre.amax()).max(0.5))
        };
        // It looks at the broad side.
        let yaw = if half.z > 2.0 * half.x { 1.1 } else { 0.5 };
        Self {
            centre: centre.into(),
            half: half.into(),
            radius: half.norm(),
            flat,
            angles: [yaw, if half.y < 0.1 * half.norm() { 0.6 } else { 0.35 }],
            light: Vec3::new(-0.25, 0.85, 0.45).normalize().into(),
            grid: 10f64.powf((half.norm() / 2.5).log10().floor()),
            ..Self::default()
        }
    }

    /// As the scene wants it. `upright` turns the world's axes into those here.
    pub(super) fn seen_by(mut self, camera: &Camera, upright: Quat) -> Self {
        let place = |point: Vec3| (upright * point - Vec3::from(self.centre)) / self.radius;
        let target = camera.to.map_or(Vec3::zeros(), place);
        self.target = target.into();
        if let Some(back) =
            camera.from.map(|from| place(from) - target).filter(|back| back.norm().is_normal())
        {
            self.angles = [back.x.atan2(back.z), back.y.atan2(back.x.hypot(back.z))];
            self.lens = Some([back.norm(), back.norm() / FOCUS]);
            self.flat = self.flat.filter(|&axis| back[axis] > (1.0 - 1e-9) * back.norm());
        }
        self
    }

    /// The corners of the part of a plane that is near the scene, and on the open side of the `others`.
    /// Each plane is its normal and a point.
    pub(super) fn patch(&self, (normal, point): (Vec3, Vec3), others: &[(Vec3, Vec3)]) -> Vec<[f64; 3]> {
        let (centre, first) =
            (Vec3::from(self.centre), crate::geometry::across(normal)[0] * 4.0 * self.radius);
        let (foot, second) = (centre - normal * normal.dot(&(centre - point)), normal.cross(&first));
        let mut room = Extent::NONE;
        let margin = |axis: usize| self.radius * if axis == 1 { 0.1 } else { 0.3 };
        for corner in [centre - Vec3::from(self.half), centre + Vec3::from(self.half), foot] {
            room.include(corner, 0.0);
        }
        let faces = (0..3).flat_map(|axis| {
            [
                (Vec3::ith(axis, 1.0), room.low.add_scalar(-margin(axis))),
                (Vec3::ith(axis, -1.0), room.high.add_scalar(margin(axis))),
            ]
        });
        let cutters =
            others.iter().copied().filter(|other| other.0.dot(&normal).abs() < 1.0 - 1e-9).chain(faces);
        let square = vec![foot + first, foot + second, foot - first, foot - second];
        cutters.fold(square, clip).into_iter().map(Into::into).collect()
    }
}

/// Sutherland and Hodgman's: keeps what is above the plane.
fn clip(corners: Vec<Vec3>, (normal, point): (Vec3, Vec3)) -> Vec<Vec3> {
    let mut kept = Vec::new();
    for (a, b) in corners.iter().zip(corners.iter().cycle().skip(1)) {
        let [from, to] = [a, b].map(|corner| normal.dot(&(corner - point)));
        kept.extend((from >= 0.0).then_some(*a));
        kept.extend(((from >= 0.0) != (to >= 0.0)).then(|| a.lerp(b, from / (from - to))));
    }
    kept
}
