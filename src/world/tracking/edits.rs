//! The tracked twins of a world's edits and readings, where those do more than keep a value.

use super::recording::ROUGH_WORK;
use crate::error::Result;
use crate::kernel::{Branches, Scalar, tracking};
use crate::model::{BodyId, End, Thing, Tracked};
use crate::sensitivity::{Rotation, Triple, pose_of, track_joint, unsupported};
use crate::world::{PathKey, Store, World};

/// The part at the end of a path.
pub(crate) fn within<'a>(whole: &'a Tracked, path: &[PathKey]) -> &'a Tracked {
    path.iter().fold(whole, |part, key| match key {
        PathKey::Index(index) => part.item(*index),
        PathKey::Name(name) => part.entry(name),
    })
}

pub(super) fn within_mut<'a>(whole: &'a mut Tracked, path: &[PathKey]) -> &'a mut Tracked {
    path.iter().fold(whole, |part, key| match key {
        PathKey::Index(index) => part.item_mut(*index),
        PathKey::Name(name) => part.entry_mut(name),
    })
}

impl World {
    /// Keeps what is tracked of a property that has just been set.
    pub(crate) fn track(&mut self, owner: Option<Thing>, name: &str, value: Tracked) {
        if value.is_nothing() && self.tracked(owner, name).is_nothing() {
            return;
        }
        self.edit_tracks().set(owner, name, value);
        if matches!(name, "pos" | "vel" | "rot" | "omega" | "value") {
            self.content.tracked_start = None;
        }
    }

    /// What is tracked of something within `data`.
    pub(crate) fn tracked_datum(&self, store: Store, path: &[PathKey]) -> &Tracked {
        let Store::Data(owner) = store else { return &Tracked::Nothing };
        within(self.tracked(owner.map(Thing::from), "data"), path)
    }

    /// That of a property that a compiled closure reads. Those that follow from others have none to give it.
    pub(crate) fn kept_for_closure(&self, owner: Option<Thing>, name: &str) -> &Tracked {
        let sources: &[&str] = match name {
            "inertia" => &["mass", "scale"],
            "static_friction" => &["friction"],
            _ => &[],
        };
        if self.tracked(owner, name).is_nothing()
            && sources.iter().any(|name| !self.tracked(owner, name).is_nothing())
        {
            tracking::lose(unsupported(&format!("a closure that reads the `{name}` of a part by name")));
        }
        self.tracked(owner, name)
    }

    pub(crate) fn track_datum(&mut self, store: Store, path: &[PathKey], value: Tracked) {
        let Store::Data(owner) = store else { return };
        if !value.is_nothing() || !self.tracked_datum(store, path).is_nothing() {
            *within_mut(self.edit_tracks().place(owner.map(Thing::from), "data"), path) = value;
        }
    }

    /// The position and the rotation of a body.
    pub(crate) fn tracked_pose(&self, id: BodyId) -> Result<(Triple, Rotation)> {
        let (none, motion) = (Default::default(), self.content.motion.columns());
        Ok(pose_of(self.model(), self.tracks().unwrap_or(&none), motion, self.body_row(id)?))
    }

    /// The position and the velocity of a point that is given in the body's axes.
    pub(crate) fn tracked_point(&self, id: BodyId, local: Triple) -> Result<[Triple; 2]> {
        let (pos, rot) = self.tracked_pose(id)?;
        let [vel, omega] = [("vel", self.velocity(id)?), ("omega", self.angular_velocity(id)?)]
            .map(|(name, value)| Triple(self.tracked(Some(id.into()), name).numbers(value.into())));
        Ok([pos + rot.turn(local), vel + omega.cross(rot.turn(local))])
    }

    /// Gives a new spring's `rest`, or a new rod's `length`, the derivatives of the distance between its ends.
    pub(crate) fn track_distance(&mut self, part: Thing) -> Result<()> {
        let (ends, name, reading) = match part {
            Thing::Spring(id) => (&self.spring(id)?.ends[..], "rest", "length"),
            Thing::Joint(id) => (&self.joint(id)?.ends[..], "length", "distance"),
            _ => return Ok(()),
        };
        let place = |(end, name): (&End, &str)| {
            let own =
                |value: crate::geometry::Vec3| Triple(self.tracked(Some(part), name).numbers(value.into()));
            match *end {
                End::Body(id) => self.tracked_pose(id).ok().map(|it| it.0),
                End::Offset(id, local) => {
                    self.tracked_pose(id).ok().map(|(pos, rot)| pos + rot.turn(own(local)))
                }
                End::Point(point) => Some(own(point)),
                End::Path(_) => None,
            }
        };
        let distance = match place((&ends[0], "a")).zip(place((&ends[1], "b"))) {
            Some((a, b)) => (b - a).norm().into(),
            None => self.tracked_reading(Some(part), reading)?,
        };
        self.track(Some(part), name, distance);
        Ok(())
    }

    /// `given` has the `point` and the `axis` of a new joint, where those were given.
    pub(crate) fn track_placement(&mut self, id: crate::model::JointId, given: [Option<Triple>; 2]) {
        let (none, motion) = (Default::default(), self.content.motion.columns());
        for (name, value) in track_joint(self.model(), self.tracks().unwrap_or(&none), motion, id, given) {
            self.track(Some(id.into()), name, value);
        }
    }

    /// What is tracked of a property that follows from others.
    pub(crate) fn tracked_reading(&mut self, owner: Option<Thing>, name: &str) -> Result<Tracked> {
        if !self.is_tracked() {
            return Ok(Tracked::Nothing);
        }
        if name == "work" && self.tracked(None, ROUGH_WORK).is_nothing() {
            return Ok(self.tracked(None, name).clone());
        }
        let (mechanics, mut state) = self.tracked_present()?;
        if let (Some(Thing::Surface(id)), "area" | "volume") = (owner, name) {
            let surface = self.surface(id)?;
            let sign = if name == "area" { 1.0 } else { surface.orientation() };
            return Ok((sign * mechanics.measure(&surface.rows(self.model()), name, &state)).into());
        }
        if let Some(reading) = mechanics.reading(owner, name, &state) {
            return Ok(reading);
        }
        let regime = self.present_regime(&mechanics)?;
        crate::sensitivity::System::project(&regime, state.t, &mut state.y)?;
        let reading = match (owner, name) {
            (None, "power") => Some(regime.power(&state, self.settings().dt)?.into()),
            (Some(Thing::Body(id)), "contacts") => {
                let contacts = regime.contacts_of(id, &state);
                (contacts.len() == self.contacts(id)?.len()).then(|| Tracked::items(contacts))
            }
            _ => owner.and_then(|owner| regime.reading(owner, name, &state)),
        };
        reading.ok_or_else(|| unsupported(&format!("`{name}`")))
    }

    pub(crate) fn tracked_angular_momentum(&mut self, point: Triple) -> Result<Triple> {
        self.tracked_present().map(|(mechanics, state)| mechanics.angular_momentum_about(point, &state))
    }

    /// Call this before the impulse is applied.
    pub(crate) fn track_impulse(&mut self, id: BodyId, impulse: Triple, point: Triple) {
        if self.is_tracked() || impulse.0.iter().chain(&point.0).any(|it| it.is_tracked()) {
            self.change_tracked_state(|_, mechanics, state| {
                mechanics.apply_impulse(id, impulse, point, state);
                Ok(())
            });
        }
    }

    /// After a body has got a path, or a mass a closure. What was tracked of the motion that this replaces is dropped.
    pub(crate) fn track_prescribed(&mut self, body: BodyId, replaced: &[&str]) {
        replaced.iter().for_each(|name| self.track(Some(body.into()), name, Tracked::Nothing));
        if self.is_tracked() {
            self.change_tracked_state(|_, mechanics, state| {
                mechanics.prescribe(state.t, &mut state.y, &mut Branches::default());
                Ok(())
            });
        }
    }

    /// Gives the rest that `settle` finds its derivatives.
    pub(in crate::world) fn track_equilibrium(
        &mut self,
        settle: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let before = self.is_tracked().then(|| self.tracked_present());
        settle(self)?;
        let follow = |(mechanics, mut state): (_, crate::sensitivity::State)| {
            state.adopt(&self.content.motion.y);
            let time = (self.model().finest_length() / self.pull()?).sqrt();
            self.present_regime(&mechanics)?
                .track_rest(&mut state, Some(time).filter(|it| it.is_normal()).unwrap_or(1.0))?;
            mechanics.write_state(&state, self.edit_tracks());
            Ok(())
        };
        before.map_or(Ok(()), |before| before.and_then(follow)).unwrap_or_else(tracking::lose);
        Ok(())
    }

    /// The present time, with its derivatives.
    pub(crate) fn tracked_time(&self) -> Scalar {
        self.tracked(None, "time").variation().with_value(self.time())
    }
}
