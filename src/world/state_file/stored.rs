//! Turns the engine's types into the file's, and back.
//!
//! Each list names every field or variant, so a new one does not compile until the file has a place for it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::Addition;
use crate::collision::{Manifold, Manifolds, PersistentPoint, Touch, Touching};
use crate::constraints::{ContactForce, Hit, SurfaceForce, SurfaceHistory};
use crate::geometry::{Heightfield, Mesh, Outline, Part, Pose, Quat, Vec3, parts_of, quaternion};
use crate::io::state::*;
use crate::model::{
    Actuator, BodyId, Corners, Data, Filter, Id, JointOptions, JointSpring, Key, Launch, LinearLaw, Lock,
    Material, Motor, Plane, Servo, Signal, SignalSource, Thing, Value, Visual,
};
use crate::ode::{
    Arrival, Choice, Clock, Direction, EventState, Gaps, Memory, Scales, Span, Steps, Stiffness, Substeps,
};
use crate::stepping::{ContactHistory, IslandHistory, PartHistory, Phase, SleepingIsland};
use crate::world::counters::{Counters, SetUp};
use crate::world::hits::Pending;
use crate::world::touches::Touches;
use crate::world::{History, Param, Reading, StepInProgress, Trigger};

pub(crate) trait Stored {
    type Entry;
    fn store(&self) -> Self::Entry;
    /// Nothing is checked, and handles belong to no world yet.
    fn restore(entry: Self::Entry) -> Self;
}

/// A field that the engine calls otherwise than the file is listed as `engine as file`.
macro_rules! structs {
    ($($type:ident = $entry:ident { $($field:ident $(as $key:ident)?),* })*) => {$(
        impl Stored for $type {
            type Entry = $entry;
            fn store(&self) -> $entry {
                $(let $field = self.$field.store();)*
                $entry { $($($key:)? $field),* }
            }
            fn restore($entry { $($($key:)? $field),* }: $entry) -> Self {
                Self { $($field: Stored::restore($field)),* }
            }
        }
    )*};
}

structs! {
    Arrival = ArrivalEntry { time, side, band, blind, speed, delay }
    Clock = ClockEntry { reached, origin, dt, ticks }
    Corners = CornersEntry { since, until }
    Counters = CountersEntry { bodies, others, set_up }
    JointSpring = JointSpringEntry { k, rest }
    Servo = ServoEntry { target, k, damping, max_force }
    Actuator = ActuatorEntry { control, control_range, gain, law }
    LinearLaw = LinearLawEntry { force, k, damping, bounds }
    Filter = FilterEntry { model, link, skips, masks, part, pairs, priority, is_frictionless }
    Visual = VisualEntry { part, color }
    JointOptions = FittingEntry { length, axes, limits, motor, effort, damping, friction, armature, spring, servo, actuator, break_force, is_broken, collides, conditions, smooth_range as run }
    StepInProgress = FlightEntry { bounds, start }
    Gaps = GapsEntry { last, longest, crowded, first_crowded }
    Heightfield = HeightfieldEntry { heights, size }
    History = HistoryEntry { times, values }
    Hit = HitEntry { a, b, time, point, normal, impulse, friction_impulse }
    Material = MaterialEntry { restitution, friction, static_friction, rolling_friction, is_ghost, group, layer, hits, is_sensor, filter }
    Addition = AdditionEntry { name, argument, first_body, parts }
    Lock = LockEntry { pos, rot }
    Launch = LaunchEntry { time, pos, vel, rot, omega }
    Touch = TouchEntry { a, b, begins, time }
    Touches = TouchesEntry { pairs, reached, queue, next_hook }
    Memory = MemoryEntry { steps, stiffness, scales, substeps, history, linearised_at }
    Mesh = MeshEntry { vertices, triangles }
    Motor = MotorEntry { speed, max_force }
    Part = PartEntry { shape, pos, rot }
    Pending = HitsEntry { queue, next_hook }
    Plane = HalfSpaceEntry { normal, point, name, color, material }
    ContactHistory = ContactEntry {
        phase, event_rate as strain, last_event as strained_at, time_stepping_until as together_until,
        is_rough as was_together, time_steps as together_steps, first_time_step as first_together,
        warm_start as presses, manifolds, islands, has_edits, is_revised, step_rate, surfaces
    }
    SurfaceHistory = SurfaceContactEntry { is_touching, forces, crushed }

    IslandHistory = IslandsEntry { sleepers, crowd, homes, parts }
    Manifolds = ManifoldsEntry { all, points }
    SleepingIsland = SleeperEntry { bodies, fingerprint, manifolds }
    PartHistory = IslandEntry { bodies, is_crowd, memory, contact }
    Scales = ScalesEntry { peaks, mean_squares, is_from_zero, has_reached_zero, elapsed, changes }
    SetUp = SetUpEntry { bodies, others, names, origin }
    Span = SpanEntry { start, end, h }
    Steps = StepsEntry { next, last, last_error, order, alike, fingerprint, whole_jacobians }
    Stiffness = StiffnessEntry { since, steps_unchecked, streak as strikes, false_alarms, explicit_reach, stiff_step }
    Substeps = SubstepsEntry { choice, length, implicit_length, peak_energy, is_settled }
    EventState = WatcherEntry {
        direction, side, is_leaving_zero as is_waking, latest, is_at_crossing, was_acted_on, has_bounced, gaps, fastest
    }
}

macro_rules! enums {
    ($($type:ident = $entry:ident { $($variant:ident $(($($item:ident),*))? $({ $($field:ident),* })?),* })*) => {$(
        impl Stored for $type {
            type Entry = $entry;
            fn store(&self) -> $entry {
                match self {$(
                    Self::$variant $(($($item),*))? $({ $($field),* })? =>
                        $entry::$variant $(($($item.store()),*))? $({ $($field: $field.store()),* })?,
                )*}
            }
            fn restore(entry: $entry) -> Self {
                match entry {$(
                    $entry::$variant $(($($item),*))? $({ $($field),* })? =>
                        Self::$variant $(($(Stored::restore($item)),*))? $({ $($field: Stored::restore($field)),* })?,
                )*}
            }
        }
    )*};
}

enums! {
    Choice = ChoiceEntry { MultirateVerlet, TrBdf2 }
    Direction = DirectionEntry { Falling, Either, Rising }

    Outline = ShapeEntry {
        Sphere { radius }, Cuboid { size }, Capsule { radius, height }, Cylinder { radius, height },
        Cone { radius, height }, Ellipsoid { radii }, Convex { points }, Mesh(mesh), Heightfield(field),
        Compound { parts }, Placed { parts }
    }
    Param = ParamEntry { Value(value), Typed(text) }
    Phase = PhaseEntry { Edited, Stepped, Resolved }
    Reading = ReadingEntry { Number(x), Vector(parts) }
    Thing = HandleEntry {
        Body(id), Spring(id), Force(id), Hook(id), Surface(id), Variable(id), Joint(id), Plane(id)
    }
    Trigger = TriggerEntry {
        Every { start, period, fired }, After { time }, OnStep, OnFrame, OnCollision, OnTouch,
        When { once, watcher, is_due }, Probe { name, history }
    }
    Value = ValueEntry {
        Unit, Bool(truth), Int(n), Float(x), Text(text), Vector(parts), Rotation(parts), Matrix(rows),
        Array(items), Map(entries), Handle(thing), Point(thing, at)
    }
}

/// `[parameters] type = entry: |it| stored, |entry| restored;`
macro_rules! others {
    ($([$($generics:tt)*] $type:ty = $entry:ty: |$it:ident| $store:expr, |$saved:pat_param| $restore:expr;)*) => {$(
        impl<$($generics)*> Stored for $type {
            type Entry = $entry;
            fn store(&self) -> $entry {
                let $it = self;
                $store
            }
            fn restore($saved: $entry) -> Self {
                $restore
            }
        }
    )*};
}

fn store_all<'a, T: Stored + 'a>(items: impl IntoIterator<Item = &'a T>) -> Vec<T::Entry> {
    items.into_iter().map(T::store).collect()
}

fn restore_all<T: Stored, C: FromIterator<T>>(entries: Vec<T::Entry>) -> C {
    entries.into_iter().map(T::restore).collect()
}

others! {
    [] bool = bool: |it| *it, |it| it;
    [] u8 = u8: |it| *it, |it| it;
    [] u32 = u32: |it| *it, |it| it;
    [] u64 = u64: |it| *it, |it| it;
    [] usize = usize: |it| *it, |it| it;
    [] i64 = i64: |it| *it, |it| it;
    [] f64 = f64: |it| *it, |it| it;
    [] String = String: |it| it.clone(), |it| it;
    // The joint's entry has the closure of a function.
    [] Signal = SignalEntry: |it| match it.0 {
        SignalSource::Rotation(parts) => SignalEntry::Rotation(parts),
        _ => SignalEntry::Number(it.number().unwrap_or_default()),
    }, |it| match it {
        SignalEntry::Rotation(parts) => Self(SignalSource::Rotation(parts)),
        SignalEntry::Number(number) => number.into(),
    };
    [] Box<Actuator> = ActuatorEntry: |it| Actuator::store(it), |it| Box::new(Actuator::restore(it));
    [] Vec3 = [f64; 3]: |it| (*it).into(), |it| it.into();
    [] Quat = [f64; 4]: |it| parts_of(it), |it| Quat::new_unchecked(quaternion(&it));
    [] Touching = Vec<(u64, HandleEntry)>: |it| store_all(it.0.values()), |it| restore_all::<(BodyId, Thing), _>(it);
    [] ContactForce = PressEntry: |it| (it.0, it.1, it.2), |(rows, point, force)| Self(rows, point, force);
        [] SurfaceForce = SurfaceForceEntry:
        |it| (it.bodies, it.feature, it.weights, it.normal, it.force),
        |(bodies, feature, weights, normal, force)| Self { bodies, feature, weights, normal, force };
    [] PersistentPoint = [[f64; 3]; 6]:
        |it| [it.anchors[0], it.anchors[1], it.normal, it.forces[0], it.forces[1], it.torque].map(Into::into),
        |it| {
            let [a, b, normal, first, second, torque] = it.map(Vec3::from);
            Self { anchors: [a, b], normal, forces: [first, second], torque }
        };
    [] Manifold = ManifoldEntry:
        |it| {
            let (Manifold { key: [a, b, p, q], pose, margin, axis, overlap, points }, [x, y, z]) = (it, it.pose.rot.into());
            let numbers = [pose.pos.into(), x, y, z, (*axis).into(), [*margin, *overlap, 0.0]];
            ([*a, *b, *p, *q, points.start as u64, points.end as u64], numbers)
        },
        |([a, b, p, q, start, end], [pos, x, y, z, axis, [margin, overlap, _]])| {
            let (pose, points) = (Pose { pos: pos.into(), rot: [x, y, z].into() }, start as usize..end as usize);
            Self { key: [a, b, p, q], pose, margin, axis: axis.into(), overlap, points }
        };
    [A: Stored, B: Stored] (A, B) = (A::Entry, B::Entry): |it| (it.0.store(), it.1.store()), |(a, b)| (A::restore(a), B::restore(b));
    [] Data = DataEntry:
        |it| it.iter().map(|(key, value)| (key.into(), value.store())).collect(),
        |it| BTreeMap::<String, Value>::restore(it).into();
    [I: Id] I = u64: |it| it.key().number, |number| I::from_key(Key { number, stamp: 0 });
    [T: Stored] Option<T> = Option<T::Entry>: |it| it.as_ref().map(T::store), |it| it.map(T::restore);
    [T: Stored] Arc<T> = T::Entry: |it| T::store(it), |it| Arc::new(T::restore(it));
    [T: Stored] Arc<[T]> = Vec<T::Entry>: |it| store_all(it.iter()), |it| restore_all::<T, _>(it);
    [T: Stored] Vec<T> = Vec<T::Entry>: |it| store_all(it), |it| restore_all::<T, _>(it);
    [T: Stored] VecDeque<T> = Vec<T::Entry>: |it| store_all(it), |it| restore_all::<T, _>(it);
    [T: Stored, const N: usize] [T; N] = [T::Entry; N]: |it| it.each_ref().map(T::store), |it| it.map(T::restore);
    [T: Stored] BTreeMap<String, T> = BTreeMap<String, T::Entry>:
        |it| it.iter().map(|(key, item)| (key.clone(), item.store())).collect(),
        |it| it.into_iter().map(|(key, item)| (key, T::restore(item))).collect();
}
