//! Between a world's tracks, which go by handle, and its state, which goes by row.

use super::{Mechanics, triple};
use crate::geometry::parts_of;
use crate::kernel::Scalar;
use crate::model::{BodyId, Columns, End, JointData, JointId, Model, Tracked, Tracks};
use crate::sensitivity::{Rotation, State, Triple};

/// The position and the rotation of the body in this row.
pub(crate) fn pose_of(model: &Model, tracks: &Tracks, motion: Columns, row: usize) -> (Triple, Rotation) {
    let own = tracks.of(model.bodies.ids()[row]);
    (
        triple(own.entry("pos"), motion.pos(row)),
        Rotation::of(&own.entry("rot").numbers(parts_of(&model.spin_in(row, motion).0))),
    )
}

/// Without spare places, and without the work.
pub(crate) fn read_state(model: &Model, tracks: &Tracks, time: f64, motion: Columns) -> State {
    let (len, slots) = (motion.len, &motion.y[6 * motion.stride..motion.y.len() - 1]);
    let mut y = vec![Scalar::ZERO; 6 * len];
    y.extend(slots.iter().map(|&it| Scalar::from(it)));
    for (row, &id) in model.bodies.ids().iter().enumerate() {
        let own = tracks.of(id);
        let [pos, vel] = [("pos", motion.pos(row)), ("vel", motion.vel(row))]
            .map(|(name, it)| triple(own.entry(name), it));
        pos.0.into_iter().chain(vel.0).enumerate().for_each(|(column, it)| y[column * len + row] = it);
        if let Some(at) = model.spin_index(row, len) {
            let (rot, omega) = model.spin_in(row, motion);
            y[at..][..7].copy_from_slice(
                &[&own.entry("rot").numbers(parts_of(&rot))[..], &triple(own.entry("omega"), omega).0]
                    .concat(),
            );
        }
    }
    let variables =
        model.variables.ids().iter().enumerate().map(|(slot, &id)| (slot, tracks.of(id).entry("value")));
    let joints = model.joints.iter().filter(|it| it.1.kind.integrates_coordinate());
    for (slot, own) in
        variables.chain(joints.map(|(id, it)| (it.coordinate_slot(model), tracks.of(id).entry("turns"))))
    {
        y[6 * len + slot] = own.number(slots[slot]);
    }
    State { t: tracks.owned_by(None).entry("time").variation().with_value(time), y }
}

impl Mechanics {
    pub fn write_state(&self, State { t, y }: &State, tracks: &mut Tracks) {
        tracks.set(None, "time", (*t).into());
        for (row, body) in self.bodies.iter().enumerate() {
            let mut set = |name: &str, numbers: &[Scalar]| {
                let place = tracks.place(Some(body.id.into()), name);
                numbers.iter().enumerate().rev().for_each(|(at, &it)| *place.item_mut(at) = it.into());
            };
            set("pos", &self.columns(y, 0, row).0);
            set("vel", &self.columns(y, 3, row).0);
            if let Some(rigid) = &body.rigid {
                set("rot", &y[rigid.at..][..4]);
                set("omega", &y[rigid.at + 4..][..3]);
            }
        }
        for (variable, &value) in self.variables.iter().zip(&y[6 * self.bodies.len()..]) {
            tracks.set(Some(variable.id.into()), "value", value.into());
        }
        for joint in &self.joints {
            if let Some((id, at)) = joint.id.zip(joint.place_of_coordinate()) {
                tracks.set(Some(id.into()), "turns", y[at].into());
            }
        }
    }
}

/// What is tracked of a joint's point and axes on each side, as [`crate::World::add_joint`] has just placed them.
/// `given` has its `point` and its `axis`, where those are tracked.
pub(crate) fn track_joint(
    model: &Model,
    tracks: &Tracks,
    motion: Columns,
    id: JointId,
    given: [Option<Triple>; 2],
) -> Vec<(&'static str, Tracked)> {
    let Some(JointData { ends, options, kind, .. }) =
        model.joints.find(id).map(|at| &model.joints.items()[at])
    else {
        return Vec::new();
    };
    let pose = |end: &End| model.row_of(end).map(|row| pose_of(model, tracks, motion, row));
    let is_particle =
        |id: BodyId| model.bodies.find(id).is_some_and(|row| model.bodies.items()[row].rigid().is_none());
    let (Some(axes), Some((_, rot))) = (options.axes, pose(&ends[0])) else { return Vec::new() };
    let center =
        pose(&ends[usize::from(ends[1].body().is_some_and(is_particle))]).map_or(Triple::ZERO, |it| it.0);
    let point = given[0].unwrap_or(center);
    let arm = Some(center - point).filter(|arm| kind.name == "ball_joint" && arm.value().norm() > 0.0);
    let axis = given[1]
        .or(arm)
        .map_or(rot.turn(crate::geometry::Vec3::from(axes[0][0]).into()).value().into(), Triple::unit);
    let [first, second] = axis.across();
    let side = |end: &End| {
        let (pos, rot) = pose(end).unwrap_or((Triple::ZERO, Rotation::NONE));
        let local = |vector: Triple| Tracked::items(rot.conjugate().turn(vector).0);
        (local(point - pos), Tracked::items([axis, first, second].map(local)))
    };
    let (a, b) = (side(&ends[0]), side(&ends[1]));
    let turned = Tracked::items(ends.iter().filter_map(pose).flat_map(|it| it.1.parts()));
    vec![("is_turned", turned), ("a", a.0), ("b", b.0), ("axes", Tracked::items([a.1, b.1]))]
}
