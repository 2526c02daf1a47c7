//! Where everything on a reel is, at and between its frames.

use super::palette::{self, Rgb};
use super::reel::{Look, Pin, Reel, Sheet, Span, Tie};
use crate::geometry::{Quat, Vec3};

/// A frame, and a share of the way to the next.
#[derive(Clone, Copy)]
pub(crate) struct Moment {
    pub frame: usize,
    pub share: f64,
}

impl Moment {
    pub fn on(frame: usize) -> Self {
        Self { frame, share: 0.0 }
    }

    pub fn shown<T>(self, spans: &[Span<T>]) -> impl Iterator<Item = &T> {
        spans.iter().filter(move |span| (span.first..=span.last).contains(&self.frame)).map(|span| &span.item)
    }
}

/// Where a skin goes.
pub(crate) struct Item {
    pub pos: Vec3,
    pub rot: Quat,
    pub scale: Vec3,
    pub color: Rgb,
}

/// Follows the mean angular velocity, so that it takes whole turns too, and spreads what that misses evenly.
/// Each end is a rotation and an angular velocity.
fn turn_between(from: (Quat, Vec3), to: (Quat, Vec3), seconds: f64, share: f64) -> Quat {
    let sweep = (from.1 + to.1) * (seconds / 2.0);
    let miss = (to.0 * (Quat::from_scaled_axis(sweep) * from.0).inverse()).scaled_axis();
    Quat::from_scaled_axis(miss * share) * Quat::from_scaled_axis(sweep * share) * from.0
}

impl Reel {
    pub fn moment(&self, time: f64) -> Moment {
        let frame = self.times.partition_point(|&other| other <= time).saturating_sub(1);
        Moment {
            frame,
            share: self
                .times
                .get(frame + 1)
                .map_or(0.0, |next| (time - self.times[frame]) / (next - self.times[frame])),
        }
    }

    pub fn place(&self, index: usize, Moment { frame, share }: Moment) -> (Vec3, Quat) {
        let actor = &self.actors[index];
        let [here, next] =
            [frame, frame + 1].map(|frame| frame.saturating_sub(actor.first).min(actor.positions.len() - 1));
        let rot = match (actor.spins.get(here), actor.spins.get(next)) {
            (Some(&from), Some(&to)) if here < next && share > 0.0 => {
                turn_between(from, to, self.times[frame + 1] - self.times[frame], share)
            }
            (spin, _) => spin.map_or(Quat::identity(), |spin| spin.0),
        };
        (actor.positions[here].lerp(&actor.positions[next], share), rot)
    }

    fn locate(&self, Pin(actor, local): Pin, moment: Moment) -> (Vec3, Quat) {
        let (pos, rot) = actor.map_or((Vec3::zeros(), Quat::identity()), |actor| self.place(actor, moment));
        (pos + rot * Vec3::from(local), rot)
    }

    pub fn ends(&self, tie: &Tie, moment: Moment) -> [Vec3; 2] {
        tie.pins.map(|pin| self.locate(pin, moment).0)
    }

    /// Of a spring. One with no rest length is measured against the scene.
    pub fn strain(&self, tie: &Tie, moment: Moment) -> Option<f64> {
        let (rest, [a, b]) = (tie.rest?, self.ends(tie, moment));
        Some(((b - a).norm() - rest) / if rest > 0.0 { rest } else { self.stage.radius })
    }

    pub fn look_item(&self, look: &Look, moment: Moment) -> Item {
        let (pos, rot) = self.locate(look.pin, moment);
        Item { pos, rot, scale: look.scale.into(), color: look.color }
    }

    pub fn tie_item(&self, tie: &Tie, moment: Moment) -> Item {
        let [a, b] = self.ends(tie, moment);
        // The shortest turn from y to the tie.
        let way = (b - a).try_normalize(0.0).unwrap_or(Vec3::y());
        let rot = Quat::try_new(nalgebra::Quaternion::new(1.0 + way.y, way.z, 0.0, -way.x), 1e-9)
            .unwrap_or(Quat::from_scaled_axis(Vec3::x() * std::f64::consts::PI));
        let color = self
            .strain(tie, moment)
            .map_or(palette::GREY, |strain| palette::of_strain(strain / self.stage.strain));
        Item { pos: a.lerp(&b, 0.5), rot, scale: Vec3::new(tie.radius, (b - a).norm(), tie.radius), color }
    }

    pub fn corners(&self, sheet: &Sheet, moment: Moment) -> Vec<Vec3> {
        sheet.actors.iter().map(|&actor| self.place(actor, moment).0).collect()
    }
}
