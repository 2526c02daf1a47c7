//! Where everything in an animation is, at and between its frames.

use super::palette::{self, Rgb};
use super::tracks::{Animation, Attachment, Instance, Link, Sheet, Span};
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

/// Where a mesh goes.
pub(crate) struct Placement {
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

impl Animation {
    pub fn moment(&self, time: f64) -> Moment {
        let frame = self.times.partition_point(|&other| other <= time).saturating_sub(1);
        let share = |next: &f64| (time - self.times[frame]) / (next - self.times[frame]);
        Moment { frame, share: self.times.get(frame + 1).map_or(0.0, share) }
    }

    pub fn place(&self, index: usize, Moment { frame, share }: Moment) -> (Vec3, Quat) {
        let trajectory = &self.trajectories[index];
        let [here, next] = [frame, frame + 1]
            .map(|frame| frame.saturating_sub(trajectory.first).min(trajectory.positions.len() - 1));
        let rot = match (trajectory.spins.get(here), trajectory.spins.get(next)) {
            (Some(&from), Some(&to)) if here < next && share > 0.0 => {
                turn_between(from, to, self.times[frame + 1] - self.times[frame], share)
            }
            (spin, _) => spin.map_or(Quat::identity(), |spin| spin.0),
        };
        let [from, to] = [here, next].map(|at| trajectory.positions[at]);
        (from.lerp(&self.image(to, from, frame), share), rot)
    }

    fn locate(&self, Attachment(trajectory, local): Attachment, moment: Moment) -> (Vec3, Quat) {
        let (pos, rot) =
            trajectory.map_or((Vec3::zeros(), Quat::identity()), |trajectory| self.place(trajectory, moment));
        (pos + rot * Vec3::from(local), rot)
    }

    pub fn ends(&self, link: &Link, moment: Moment) -> [Vec3; 2] {
        let [a, b] = link.attachments.map(|attachment| self.locate(attachment, moment).0);
        [a, self.image(b, a, moment.frame)]
    }

    /// Of a spring. One with no rest length is measured against the scene.
    pub fn strain(&self, link: &Link, moment: Moment) -> Option<f64> {
        let (rest, [a, b]) = (link.rest?, self.ends(link, moment));
        Some(((b - a).norm() - rest) / if rest > 0.0 { rest } else { self.framing.radius })
    }

    pub fn place_instance(&self, instance: &Instance, moment: Moment) -> Placement {
        let (pos, rot) = self.locate(instance.attachment, moment);
        Placement { pos, rot, scale: instance.scale.into(), color: self.color_of(instance, moment) }
    }

    pub fn place_link(&self, link: &Link, moment: Moment) -> Placement {
        let [a, b] = self.ends(link, moment);
        // The shortest turn from y to the link.
        let way = (b - a).try_normalize(0.0).unwrap_or(Vec3::y());
        let rot = Quat::try_new(nalgebra::Quaternion::new(1.0 + way.y, way.z, 0.0, -way.x), 1e-9)
            .unwrap_or(Quat::from_scaled_axis(Vec3::x() * std::f64::consts::PI));
        let strain = self.strain(link, moment);
        let color = strain.map_or(palette::GREY, |strain| palette::of_strain(strain / self.framing.strain));
        let scale = Vec3::new(link.radius, (b - a).norm(), link.radius);
        Placement { pos: a.lerp(&b, 0.5), rot, scale, color }
    }

    pub fn corners(&self, sheet: &Sheet, moment: Moment) -> Vec<Vec3> {
        let first = self.place(sheet.trajectories[0], moment).0;
        sheet
            .trajectories
            .iter()
            .map(|&trajectory| self.image(self.place(trajectory, moment).0, first, moment.frame))
            .collect()
    }
}
