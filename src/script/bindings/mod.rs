//! What scripts can call, by subject. Bindings convert and check arguments; they hold no physics.
//!
//! Each call and property of a world has a typed twin on `World`, and its binding calls that. `tests/suite/twins.rs` holds this.

mod assertions;
mod bodies;
mod constraints;
mod contact;
mod crowds;
mod curves;
mod derivatives;
mod drives;
mod equations;
#[cfg(feature = "player")]
mod exhibits;
mod forces;
mod general;
mod growth;
mod hooks;
mod integrators;
mod joints;
mod mechanisms;
mod meshes;
mod numerics;
#[cfg(feature = "player")]
mod plots;
mod properties;
mod queries;
mod rigid;
mod shapes;
mod soft;
mod solution;
mod springs;
mod stock;
mod tables;
mod variables;
mod views;
mod world;

pub(super) use contact::Collider;
pub(super) use curves::{is_maker as makes_curve, make as make_curve};
pub(super) use equations::{ACTION, CONDITION, DERIVATIVE};
pub(super) use hooks::{describe_hit, describe_touch};
pub(super) use numerics::{FieldValue, LuValue, register as register_numerics};
#[cfg(feature = "cli")]
pub(super) use plots::figure;
pub(super) use properties::{FROM_GETTER, Follows, Property, Tag, is_signal};
pub(super) use solution::SolutionValue;
pub(super) use {
    bodies::PROPERTIES as BODY_PROPERTIES, contact::PLANE_PROPERTIES, forces::PROPERTIES as FORCE_PROPERTIES,
    joints::PROPERTIES as JOINT_PROPERTIES, rigid::PROPERTIES as RIGID_PROPERTIES,
    springs::PROPERTIES as SPRING_PROPERTIES, world::PROPERTIES as WORLD_PROPERTIES,
};

use super::api::Api;

pub(super) fn register(api: &mut Api) {
    world::register(api);
    bodies::register(api);
    rigid::register(api);
    shapes::register(api);
    contact::register(api);
    queries::register(api);
    soft::register(api);
    meshes::register(api);
    springs::register(api);
    joints::register(api);
    mechanisms::register(api);
    constraints::register(api);
    forces::register(api);
    crowds::register(api);
    variables::register(api);
    hooks::register(api);
    integrators::register(api);
    curves::register(api);
    equations::register(api);
    derivatives::register(api);
    #[cfg(feature = "player")]
    {
        plots::register(api);
        exhibits::register(api);
    }
    tables::register(api);
    assertions::register(api);
    general::register(api);
    api.tracking_themselves(stock::register);
    api.tracking_themselves(growth::register);
    views::register_getters(api);
    api.tracking_themselves(views::register);
}

/// Whether a property of this name works out the forces, and so runs their closures.
pub(super) fn follows_forces(name: &str) -> bool {
    fn has<I>(properties: &[Property<I>], name: &str) -> bool {
        properties.iter().any(|property| property.name == name && property.follows == Follows::Forces)
    }
    has(BODY_PROPERTIES, name)
        || has(RIGID_PROPERTIES, name)
        || has(SPRING_PROPERTIES, name)
        || has(JOINT_PROPERTIES, name)
}

/// Whether a property of this name is kept as it was set or stepped, and does not follow from others.
pub(super) fn is_kept(name: &str) -> bool {
    fn follows_others<I>(properties: &[Property<I>], name: &str) -> bool {
        properties.iter().any(|property| property.name == name && property.follows != Follows::Edits)
    }
    let is_derived = matches!(name, "inertia" | "contacts")
        || follows_others(BODY_PROPERTIES, name)
        || follows_others(RIGID_PROPERTIES, name)
        || follows_others(SPRING_PROPERTIES, name)
        || follows_others(JOINT_PROPERTIES, name)
        || follows_others(WORLD_PROPERTIES, name);
    matches!(name, "pos" | "vel" | "rot" | "omega") || !is_derived
}
