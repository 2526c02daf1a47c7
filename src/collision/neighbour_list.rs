//! A Verlet list: the pairs of bodies whose boxes meet with a skin around them. It lasts until a box leaves its skin.

use super::broad_phase::make_room_for_pairs;
use super::{BodyTree, Colliders};
use crate::error::Result;
use crate::geometry::Bounds;
use crate::platform::threads;

/// As a share of a body's reach.
const SKIN: f64 = 0.3;

/// A cache: the pairs that it gives beyond those that meet change no result.
#[derive(Default)]
pub(crate) struct NeighbourList {
    /// These follow the list of all colliders.
    skins: Vec<Bounds>,
    /// In order. The planes are counted after the bodies.
    pub pairs: Vec<[usize; 2]>,
}

impl NeighbourList {
    /// `bounds` are by body.
    pub fn update(&mut self, colliders: &Colliders, bounds: &[Bounds]) -> Result<()> {
        const BODIES_IN_PART: usize = 128;
        let holds = |(skin, &body): (&Bounds, &usize)| skin.holds(&bounds[body]);
        if self.skins.len() == colliders.all.len() && self.skins.iter().zip(&colliders.all).all(holds) {
            return Ok(());
        }
        let is_free = |body: usize| colliders.solid(body).is_free;
        let skin = |&body: &usize| {
            bounds[body].widened(if is_free(body) { SKIN * colliders.reach(body) } else { 0.0 })
        };
        let skins: Vec<Bounds> = colliders.all.iter().map(skin).collect();
        let tree = BodyTree::new(colliders, colliders.all.iter().copied().zip(skins.iter().copied()));
        let pairs = threads::try_concat(skins.len(), BODIES_IN_PART, |range, pairs| {
            let mut near = Vec::new();
            range.map(|at| (colliders.all[at], skins[at])).try_for_each(|(a, skin)| {
                let before = pairs.len();
                tree.add_near(colliders, a, &skin, &mut near);
                near.retain(|&b| a < b && (is_free(a) || is_free(b)));
                near.sort_unstable();
                pairs.extend(
                    near.drain(..).chain(colliders.planes_near(skin).filter(|_| is_free(a))).map(|b| [a, b]),
                );
                make_room_for_pairs(before, pairs.len())
            })
        })?;
        *self = Self { skins, pairs };
        Ok(())
    }
}
