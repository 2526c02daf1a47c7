//! Where the scene is, how large it is, and how it is best seen.

use serde::Serialize;

use super::tracks::Animation;
use crate::geometry::Vec3;

#[derive(Default, Serialize)]
pub(crate) struct Framing {
    /// The box that the view frames, and half of its diagonal.
    pub centre: [f64; 3],
    pub half: [f64; 3],
    pub radius: f64,
    /// The axis to look along, if the scene lies across it.
    pub flat: Option<usize>,
    /// The first view's yaw and pitch, when it is not flat.
    pub angles: [f64; 2],
    /// Towards the light.
    pub light: [f64; 3],
    /// The spacing of a floor's lines.
    pub grid: f64,
    /// The strain that gets the full colour.
    pub strain: f64,
    /// Simulated seconds for each real one.
    pub speed: f64,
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

/// The box around all paths. In a crowd, it leaves out the few that stray far.
pub(super) fn paths(animation: &Animation) -> Extent {
    let (mut all, mut core) = (Extent::NONE, Extent::NONE);
    let points = || animation.trajectories.iter().flat_map(|trajectory| &trajectory.positions);
    points().for_each(|&point| all.include(point, 0.0));
    if animation.trajectories.len() < 10 {
        return all;
    }
    let some: Vec<&Vec3> = points().step_by((points().count() / 20_000) | 1).collect();
    for share in [0.03, 0.97] {
        let quantile = |axis: usize| {
            let mut parts: Vec<f64> = some.iter().map(|point| point[axis]).collect();
            *parts.select_nth_unstable_by((share * some.len() as f64) as usize, f64::total_cmp).1
        };
        core.include(Vec3::from_fn(|axis, _| quantile(axis)), 0.0);
    }
    for trajectory in animation.trajectories.iter().filter(|trajectory| trajectory.first == 0) {
        core.include(trajectory.positions[0], 0.0);
    }
    let slack = Vec3::repeat(0.5 * core.sizes().max());
    if slack.x == 0.0 {
        all
    } else {
        Extent { low: all.low.sup(&(core.low - slack)), high: all.high.inf(&(core.high + slack)) }
    }
}

impl Framing {
    pub(super) fn new(extent: Extent, flat: Option<usize>, times: &[f64]) -> Self {
        let centre =
            if extent.low.x <= extent.high.x { extent.low / 2.0 + extent.high / 2.0 } else { Vec3::zeros() };
        let half = extent.sizes() / 2.0;
        // A lone point has no size of its own.
        let half = if half.amax() > 1e-12 * centre.amax() && half.amax() > 1e-150 {
            half
        } else {
            Vec3::repeat((0.1 * centre.amax()).max(0.5))
        };
        let duration = times.last().zip(times.first()).map_or(0.0, |(last, first)| last - first);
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
            strain: 1.0,
            speed: if duration == 0.0 || (0.5..=30.0).contains(&duration) { 1.0 } else { duration / 10.0 },
        }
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
