//! What a scene may have. To add a feature, add a row to the table of its kind.

mod contact;
mod edits;
mod forces;
mod hooks;
mod joints;

use super::scene::Scene;

/// What a feature needs of a scene, and which checks it rules out.
#[derive(Clone, Copy, PartialEq)]
pub enum Trait {
    /// It needs a rigid body.
    Rigid,
    /// It needs three dimensions.
    Spatial,
    /// It needs a method for stiff forces.
    Stiff,
    /// Adaptive methods refuse it.
    FixedStep,
    /// `taylor` refuses it.
    Rough,
    /// `rapier` refuses it.
    NoRapier,
    /// It may add energy, so the work is tracked.
    Driven,
    /// It changes the energy in a way that `work` does not count.
    Unaccounted,
    /// It changes the total momentum.
    External,
    /// It has no formula, and so is slow.
    Interpreted,
    /// The interpreter calls it for each body or pair, which is too slow in a large scene.
    Costly,
}

pub struct Feature {
    pub name: &'static str,
    pub traits: &'static [Trait],
    /// Gives its code, which gets a block of its own.
    pub write: fn(&mut Scene) -> String,
}

const fn feature(name: &'static str, traits: &'static [Trait], write: fn(&mut Scene) -> String) -> Feature {
    Feature { name, traits, write }
}

pub fn all() -> impl Iterator<Item = &'static Feature> {
    [joints::ALL, forces::ALL, contact::ALL, hooks::ALL, edits::ALL].into_iter().flatten()
}
