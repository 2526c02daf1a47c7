//! Rapier's copy of a world.

mod applied;
mod blob;
mod bodies;
mod colliders;
mod contacts;
mod joints;
mod near_miss;
mod refusal;
mod shapes;
mod step;
mod warnings;

use std::collections::BTreeMap;
use std::sync::Arc;

use nalgebra::Quaternion;
use rapier3d_f64::math::{Pose, Rotation};
use rapier3d_f64::prelude as rp;
use serde::{Deserialize, Serialize};

use crate::geometry::{Quat, Vec3, to_parry};
use crate::ode::Span;

/// Rapier's steps within one of ours.
const SUBSTEPS: usize = 4;

/// What a world's content holds. Forks share the pile until one of them steps.
#[derive(Clone, Default)]
pub(crate) struct Rapier {
    pile: Option<Arc<Pile>>,
    /// The model's, at the pile's step.
    revision: Option<u64>,
    /// The world is a copy for closures to read, at some moment of that step or the next.
    is_view: bool,
}

impl Rapier {
    pub fn for_view(&self) -> Self {
        Self { is_view: true, ..self.clone() }
    }
}

/// Its maps go by the numbers of our handles, and so are in the order of our tables.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Pile {
    sets: Sets,
    bodies: BTreeMap<u64, bodies::Entry>,
    colliders: BTreeMap<colliders::ColliderOwner, colliders::Entry>,
    joints: BTreeMap<u64, joints::Entry>,
    last: Taken,
    listener: contacts::Listener,
    #[serde(skip)]
    layout: colliders::Layout,
    #[serde(skip)]
    tools: Tools,
}

/// The step that a pile took last.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Taken {
    #[serde(with = "SpanFields")]
    span: Span,
    /// A hash of all that went into it but the model.
    input_hash: u64,
    gravity: [f64; 3],
    /// The time over which Rapier has summed the impulses of its contacts.
    summed: f64,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Span")]
struct SpanFields {
    start: f64,
    end: f64,
    h: f64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Sets {
    islands: rp::IslandManager,
    broad_phase: rp::BroadPhaseBvh,
    narrow_phase: rp::NarrowPhase,
    bodies: rp::RigidBodySet,
    colliders: rp::ColliderSet,
    joints: rp::ImpulseJointSet,
    multibodies: rp::MultibodyJointSet,
    soft_bodies: rp::SoftBodySet,
    ground: Option<rp::RigidBodyHandle>,
}

/// Rapier's workspace, on which no result depends.
#[derive(Default)]
struct Tools {
    pipeline: rp::PhysicsPipeline,
    sweeper: rp::CCDSolver,
}

impl Clone for Tools {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Sets {
    /// What joints to the world hold on to.
    fn ground(&mut self) -> rp::RigidBodyHandle {
        *self.ground.get_or_insert_with(|| self.bodies.insert(rp::RigidBodyBuilder::fixed()))
    }

    /// Takes its colliders and joints too.
    fn remove_body(&mut self, handle: rp::RigidBodyHandle) {
        let Self { bodies, islands, colliders, joints, multibodies, soft_bodies, .. } = self;
        bodies.remove(handle, islands, colliders, joints, multibodies, soft_bodies, true);
    }
}

fn to_rotation(rot: Quat) -> Rotation {
    Rotation::from_xyzw(rot.i, rot.j, rot.k, rot.w)
}

fn from_rotation(rot: Rotation) -> Quat {
    Quat::new_unchecked(Quaternion::new(rot.w, rot.x, rot.y, rot.z))
}

fn to_pose(pos: Vec3, rot: Quat) -> Pose {
    Pose::from_parts(to_parry(pos), to_rotation(rot))
}

/// From orthonormal columns.
fn rotation_of(axes: crate::geometry::Mat3) -> Quat {
    Quat::new_normalize(*Quat::from_rotation_matrix(&nalgebra::Rotation3::from_matrix_unchecked(axes)))
}
