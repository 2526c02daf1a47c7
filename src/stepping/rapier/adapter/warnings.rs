//! Says where Rapier's answer is wrong.

use super::Pile;
use super::colliders::{ColliderOwner, shape_of};
use super::contacts::ContactImpulse;
use super::joints::local_point;
use crate::error::Error;
use crate::geometry::{Convex, Vec3};
use crate::model::{Columns, Context, JointData};
use crate::text;

pub(super) const CURE: &str = "lower dt, or use an accurate integrator, such as \"dop853\"";
/// Its few sweeps can't hold a body up on one that is lighter by more.
const MAX_MASS_RATIO: f64 = 100.0;

impl Pile {
    /// Most faults last, so a look now and then finds them. A light body is crushed within a few steps.
    pub fn warn_of_errors(&self, cx: &Context, start: Columns, steps: u64) {
        const PERIOD: u64 = 32;
        let is_due = steps % PERIOD == PERIOD - 1;
        self.warn_of_gaps(cx);
        if is_due || self.layout.mass_ratio > MAX_MASS_RATIO {
            self.warn_of_sinking(cx, is_due);
        }
        if is_due {
            self.warn_of_round_sides(cx, start);
            warn_of_spins(cx, start);
            warn_of_swings(cx, start);
        }
    }

    /// Its contacts give under a great load. Unless `is_any`, only those of a light body and a heavy one count.
    fn warn_of_sinking(&self, cx: &Context, is_any: bool) {
        let free =
            |owner: ColliderOwner| owner.row(cx).map(|row| &cx.bodies.items()[row]).filter(|it| !it.fixed);
        for ContactImpulse { owners, depth, .. } in self.sets.contact_impulses() {
            if is_any && depth > self.layout.unit / 4.0 {
                let warning =
                    Error::invalid("bodies have sunk in by a quarter of their usual size under rapier");
                return cx.host.warn(warning.with_help(CURE));
            }
            if let [Some(a), Some(b)] = owners.map(free) {
                let (light, heavy) = if a.mass < b.mass { (a, b) } else { (b, a) };
                let size = shape_of(light).map_or(light.radius, |shape| shape.reach());
                if heavy.mass > MAX_MASS_RATIO * light.mass && size > 0.0 && depth > size / 10.0 {
                    let warning =
                        Error::invalid("a heavy body has sunk into one over 100 times lighter under rapier");
                    return cx.host.warn(warning.with_help(CURE));
                }
            }
        }
    }

    /// It finds the points on the side of a cylinder or a cone a little off, which gives a torque.
    fn warn_of_round_sides(&self, cx: &Context, motion: Columns) {
        let lies_on_side = |owner: ColliderOwner, point: Vec3, normal: Vec3| {
            let Some(row) = owner.row(cx).filter(|&row| !cx.bodies.items()[row].fixed) else { return false };
            let pieces = shape_of(&cx.bodies.items()[row]).into_iter().flat_map(|shape| shape.pieces());
            pieces.filter(|piece| matches!(piece.convex, Convex::Lathed { .. })).any(|piece| {
                let placed = piece.on(&cx.frame_in(row, motion).pose);
                placed.pose.rot.column(1).dot(&normal).abs() < 0.95
                    && placed.distance(point).0 < 0.1 * piece.radii[0]
            })
        };
        let is_wrong =
            |it: ContactImpulse| it.owners.into_iter().any(|owner| lies_on_side(owner, it.point, it.normal));
        if self.sets.contact_impulses().any(is_wrong) {
            let warning =
                Error::invalid("a cylinder or a cone on its side may start to roll by itself under rapier");
            cx.host.warn(warning.with_help("use a `capsule`, or an accurate integrator, such as \"dop853\""));
        }
    }
}

/// Its turns fall short by (ω dt)² / 192, and a body that tumbles loses angular momentum far sooner.
fn warn_of_spins(cx: &Context, motion: Columns) {
    for (row, body) in cx.bodies.items().iter().enumerate().filter(|(_, body)| !body.fixed) {
        let Some(rigid) = body.rigid() else { continue };
        let (rot, omega) = cx.spin_in(row, motion);
        let is_tumbling =
            !cx.settings.planar && rigid.inertia.gyroscopic(rot, omega).norm() > 0.01 * omega.norm_squared();
        let most = if is_tumbling { 0.25 } else { 0.5 };
        if omega.norm() * cx.settings.dt > most && !cx.animated_rows().any(|it| it == row) {
            let message = format!(
                "a body turns by over {most} rad in a step, so its angle and its spin drift under rapier"
            );
            return cx.host.warn(Error::invalid(message).with_help(CURE));
        }
    }
}

/// Each of its four substeps moves a body along the tangent, and then drops the velocity that leaves the arc.
fn warn_of_swings(cx: &Context, motion: Columns) {
    const MAX_LOSS: f64 = 1e-3;
    let loss = |rate: f64| (rate * cx.settings.dt).powi(2) / 8.0;
    let of_joint = |joint: &JointData| {
        let rows = || joint.ends.iter().filter_map(|end| Some((cx.row_of(end)?, end)));
        let of_body = |(row, end)| {
            let (body, frame) = (&cx.bodies.items()[row], cx.frame_in(row, motion));
            let swinging = body.mass * frame.omega.cross(&(frame.pose.rot * local_point(end))).norm_squared();
            let local = frame.pose.rot.tr_mul(&frame.omega);
            let share = swinging / (swinging + local.dot(&(body.inertia() * local)));
            if swinging > 0.0 { share * loss(frame.omega.norm()) } else { 0.0 }
        };
        let Some(length) = joint.options.length else { return rows().map(of_body).fold(0.0, f64::max) };
        let ends = [0, 1].map(|side| {
            let point = local_point(&joint.ends[side]);
            cx.row_of(&joint.ends[side]).map_or((point, Vec3::zeros()), |row| cx.point_in(row, point, motion))
        });
        let (offset, velocity) = (ends[1].0 - ends[0].0, ends[1].1 - ends[0].1);
        let is_taut = (offset.norm() / length - 1.0).abs() < 0.01;
        if is_taut { loss(offset.cross(&velocity).norm() / (length * length)) } else { 0.0 }
    };
    if let Some((_, joint)) = cx.whole_joints().find(|(_, joint)| of_joint(joint) > MAX_LOSS) {
        let (name, percent) = (joint.kind.name, text::short(100.0 * MAX_LOSS));
        let message = format!(
            "a {name} swings so fast that it loses over {percent}% of its speed in each step under rapier"
        );
        cx.host.warn(Error::invalid(message).with_help(CURE).at(joint.origin.clone()));
    }
}
