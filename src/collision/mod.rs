//! Which things touch, where, and when they will. `geometry/` has the formulas for each pair of shapes.

mod broad_phase;
mod colliders;
mod islands;
mod narrow_phase;
mod neighbour_list;
mod neighbours;
mod overlap;
mod periodic_tree;
mod persistent;
mod query_tree;
mod resting;
mod schedule;
mod seams;
mod solid;
mod surfaces;
mod sweep;
#[cfg(test)]
mod tests;
mod time_of_impact;
mod touches;

pub(crate) use broad_phase::Pair;
pub(crate) use colliders::{Colliders, Solid, refuse_heap_at_one_place};
pub(crate) use islands::{count_touching, has_loops};
pub(crate) use narrow_phase::{ContactPoint, ON_FEATURE};
pub(crate) use neighbour_list::NeighbourList;
pub(crate) use overlap::{overlapping_pairs, shapes_overlap};
pub(crate) use persistent::{Manifold, Manifolds, PersistentPoint, Scene};
pub(crate) use query_tree::QueryTree;
pub(crate) use resting::{Changes, RestingBodies};
pub(crate) use schedule::Schedule;
pub(crate) use solid::Posed;
pub(crate) use surfaces::{
    NearPairs, ObstaclePair, ObstacleTouch, SurfacePair, Surfaces, Sweeps, reach_of, vector_at,
};
pub(crate) use sweep::{BodyTree, Sweep};
pub(crate) use time_of_impact::{GapBound, bound_clearance, is_near_miss, sag};
pub use touches::Touch;
pub(crate) use touches::{Path, TouchSearch, Touching};
/// The tolerance of a gap or a joint, as a share of the size of its bodies.
pub(crate) const RELATIVE_TOLERANCE: f64 = 1e-9;

/// Within so many tolerances, a gap is closed.
pub(crate) const TOUCH: f64 = 10.0;
/// The contacts whose gap is below this share of their size may close while others open.
pub(crate) const NEAR: f64 = 0.02;
