//! An embeddable simulation engine: write physics in a script, and it runs like Rust.
//!
#![cfg_attr(feature = "script", doc = include_str!("../docs/embedding.md"))]
#![deny(unsafe_code)]
#![warn(missing_docs)]
// Frames, pinned settings and descriptions are there for the command.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod check;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod collision;
mod constraints;
mod curve;
mod dynamics;
mod error;
#[cfg(feature = "player")]
mod export;
mod forces;
mod geometry;
mod io;
mod kernel;
#[cfg(any(feature = "cli", feature = "playground"))]
mod live;
mod model;
mod numerics;
mod ode;
#[cfg(feature = "toolbox")]
mod pde;
mod platform;
#[cfg(feature = "script")]
mod script;
mod sensitivity;
mod source;
mod stepping;
#[cfg(test)]
mod testing;
mod text;
mod thresholds;
mod world;

pub use collision::Touch;
pub use constraints::{Contact, Hit};
pub use curve::{Curve, CurveValue, Ends, Outside, Points, Spacing};
pub use error::{Error, ErrorKind, Result, Warning};
pub use geometry::{Mat3, Quat, RenderMesh, Shape, Vec3, rotation_from, vector_from};
/// The types by which vectors and rotations go to other libraries.
pub use mint;
pub use model::{
    BodyId, Camera, Element, ForceId, HookId, JointId, JointSpring, Lock, Material, Motor, Plane, PlaneId,
    Sampling, Servo, Signal, SpringId, SurfaceId, SurfaceOptions, Targets, Thing, Units, Value, VariableId,
};
/// The version whose types stand in ours.
pub use nalgebra;
#[cfg(feature = "toolbox")]
pub use numerics::Programme;
pub use numerics::{Answer, Quadrature, Search, linear};
pub use ode::{Crossing, Direction, Event, Ode, Solution, Stats};
#[cfg(feature = "toolbox")]
pub use pde::{Boundary, Field, Pde, Quantity, Side};
pub use platform::budget::{Budget, Canceller};
pub use platform::threads::limit_threads;
/// The version whose types stand in ours.
#[cfg(feature = "script")]
pub use rhai;
#[cfg(feature = "script")]
pub use script::{Embedding, Message, Package, Scene};
pub use source::Location;
pub use world::{
    Anchor, BodyState, Component, ContactEvent, Drawer, Drawing, Equations, Gravitation, History, Integrator,
    Joint, LoadedModel, ModelOptions, Modes, Particle, Query, QueryHit, Reading, RigidBody, Snapshot, Spring,
    Symbol, SymbolVector, SymbolicBody, World,
};

#[cfg(all(doctest, feature = "script"))]
#[doc = include_str!("../README.md")]
struct Readme;
