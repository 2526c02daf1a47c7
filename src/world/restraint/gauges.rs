//! The numbers that stay above 0 while a mode lasts.

use super::colliders::{Colliders, ON_FEATURE, Pair};
use super::mode::{Mode, State};
use super::rows::slip;
use super::survey::Survey;
use crate::geometry::{Frame, Separation};
use crate::world::{Vec3, World};

/// The mode's rows at one time within a step.
pub(super) struct Sample {
    pub time: f64,
    pub state: Vec<f64>,
    pub survey: Survey,
    /// If not, the state is the dense output as it is, and the survey has no sites.
    pub is_held: bool,
}

/// A bound on a gap between two samples: the line between its `ends`, less a parabola of depth `sag`.
pub(super) struct Stretch {
    pub ends: [f64; 2],
    pub sag: f64,
}

impl Stretch {
    pub fn lowest(&self) -> f64 {
        let [start, end] = self.ends;
        if self.is_monotone() {
            return start.min(end);
        }
        (start + end) / 2.0 - self.sag - (end - start).powi(2) / (16.0 * self.sag)
    }

    pub fn is_monotone(&self) -> bool {
        (self.ends[1] - self.ends[0]).abs() >= 4.0 * self.sag
    }
}

/// How far a cubic with these slopes at its ends strays from its chord, with half as much again to spare.
pub(super) fn sag(rise: f64, slopes: [f64; 2], h: f64) -> f64 {
    0.375 * (h * slopes[0] - rise).abs().max((h * slopes[1] - rise).abs())
}

/// A gap that the mode does not hold.
#[derive(Clone, Copy)]
pub(super) enum Gap {
    Stop(usize),
    Apart(Pair),
    /// Of a pair that touches at the mode's sites, and may come to touch elsewhere.
    Beside(Pair),
}

impl Gap {
    pub fn tolerance(&self, sample: &Sample) -> f64 {
        match self {
            Self::Stop(row) => sample.survey.rows[*row].tolerance,
            Self::Apart(pair) | Self::Beside(pair) => pair.tolerance,
        }
    }

    pub fn at(&self, colliders: &Colliders, sample: &Sample) -> f64 {
        match self {
            Self::Stop(row) => sample.survey.rows[*row].value,
            Self::Apart(pair) | Self::Beside(pair) => {
                let [a, b] = colliders.placed(pair, &sample.survey.bodies.frames);
                Separation::of(&a, &b).gap
            }
        }
    }

    /// By its depth and its speed where it is deepest.
    pub fn time_since_closing(&self, colliders: &Colliders, sample: &Sample) -> f64 {
        let (Survey { bodies, rows, .. }, mut sites) = (&sample.survey, Vec::new());
        let pair = match *self {
            Self::Stop(row) => return rows[row].value / rows[row].rate,
            Self::Apart(pair) | Self::Beside(pair) => pair,
        };
        colliders.add_sites(pair, &bodies.frames, 0.0, &mut sites);
        sites.iter().map(|site| site.spot).min_by(|a, b| a.gap.total_cmp(&b.gap)).map_or(0.0, |spot| {
            let [a, b] = pair.bodies.map(|body| bodies.frames[body].velocity_at(spot.point));
            spot.gap / spot.normal.dot(&(a - b))
        })
    }

    pub fn between(&self, colliders: &Colliders, samples: [&Sample; 2]) -> Stretch {
        const MOST_ANGLE: f64 = 0.1;
        let h = samples[1].time - samples[0].time;
        match self {
            Self::Stop(row) => {
                let [from, to] = samples.map(|sample| &sample.survey.rows[*row]);
                Stretch {
                    ends: [from.value, to.value],
                    // The second bound is that of a V, as where a path passes a small obstacle.
                    sag: sag(to.value - from.value, [from.rate, to.rate], h)
                        .max(h * (to.rate - from.rate) / 4.0),
                }
            }
            Self::Apart(pair) => apart(colliders, pair, samples, h),
            // No bound can be told from 0 here, so it is looked at often enough.
            Self::Beside(pair) => {
                let [a, b] = pair.bodies.map(|body| &samples[0].survey.bodies.frames[body]);
                let has_corners = (0..2).all(|side| !colliders.piece(pair, side).convex.is_ball());
                let is_long = has_corners && h * (a.omega - b.omega).norm() > MOST_ANGLE;
                Stretch {
                    ends: samples.map(|sample| self.at(colliders, sample)),
                    sag: if is_long { pair.size } else { 0.0 },
                }
            }
        }
    }
}

/// The clearance along the first sample's normal, which the second piece takes along as it turns.
/// Each point of the first piece strays only so far from its chord.
fn apart(colliders: &Colliders, pair: &Pair, samples: [&Sample; 2], h: f64) -> Stretch {
    let frames = samples.map(|sample| &sample.survey.bodies.frames[..]);
    let [[a, b], [later_a, later_b]] = frames.map(|frames| colliders.placed(pair, frames));
    let Separation { gap, normal } = Separation::of(&a, &b);
    let is_ball = [0, 1].map(|side| colliders.piece(pair, side).convex.is_ball());
    // The first piece's offset and velocity along that normal, and its ω against the second's.
    let relative = |frames: &[Frame], centers: [Vec3; 2], normal: Vec3| {
        let [first, second] = pair.bodies.map(|body| &frames[body]);
        let turning = if is_ball[1] { Vec3::zeros() } else { second.omega };
        let offset = centers[0] - centers[1];
        let velocity =
            first.velocity_at(centers[0]) - second.velocity_at(centers[1]) - turning.cross(&offset);
        (normal.dot(&offset), normal.dot(&velocity), first.omega - turning)
    };
    let later_normal = if is_ball[1] { normal } else { later_b.pose.rot * b.pose.rot.tr_mul(&normal) };
    let from = relative(frames[0], [a.pose.pos, b.pose.pos], normal);
    let to = relative(frames[1], [later_a.pose.pos, later_b.pose.pos], later_normal);
    let swing = if is_ball[0] { 0.0 } else { colliders.piece(pair, 0).radii[1] };
    let bend = (h * from.2.norm().max(to.2.norm())).powi(2) + h * (to.2 - from.2).norm();
    let sag = sag(to.0 - from.0, [from.1, to.1], h) + 0.2 * swing * bend;
    // A normal that a search has found is a little off, which lowers both clearances alike.
    let error =
        if Separation::is_exact(a.convex, b.convex) { 0.0 } else { (gap - a.clearance(&b, normal)).max(0.0) };
    Stretch { ends: [gap, later_a.clearance(&later_b, later_normal) + error], sag }
}

/// Something that the mode assumes.
#[derive(Clone, Copy)]
pub(super) enum Premise {
    /// A row that slides, or a motor that strains, has not come to rest.
    Moving(usize),
    /// A site is still on its pieces.
    Within(usize),
}

impl Premise {
    pub fn all(mode: &Mode, survey: &Survey) -> Vec<Self> {
        let is_moving = |&row: &usize| {
            matches!(mode.state(row, &survey.rows[row]), State::Sliding { .. } | State::Straining(_))
        };
        (0..survey.rows.len())
            .filter(is_moving)
            .map(Self::Moving)
            .chain((0..mode.sites.len()).map(Self::Within))
            .collect()
    }

    /// Its margin, and how closely the end of that is to be found.
    pub fn at(
        self,
        world: &World,
        colliders: &Colliders,
        mode: &Mode,
        Survey { bodies, rows, .. }: &Survey,
    ) -> (f64, f64) {
        match self {
            Self::Moving(row) => {
                let speed = match mode.state(row, &rows[row]) {
                    State::Sliding { heading, .. } => slip(rows, row).dot(&heading),
                    State::Straining(force) => -force.signum() * rows[row].rate,
                    State::Off | State::Held => 0.0,
                };
                let noise = rows[row].noise(bodies, world.settings().dt);
                (speed + noise, 10.0 * noise)
            }
            Self::Within(site) => {
                let site = &mode.sites[site];
                let point = site.touch(&bodies.frames).point.at;
                let [a, b] =
                    colliders.placed(&site.pair, &bodies.frames).map(|piece| piece.distance(point).0);
                (3.0 * ON_FEATURE * site.pair.tolerance - a.max(b), site.pair.tolerance)
            }
        }
    }
}
