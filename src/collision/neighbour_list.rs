//! A Verlet list: the pairs of bodies whose boxes meet with a skin around them. It lasts until a box leaves its skin.

use super::broad_phase::charge_for_pairs;
use super::{BodyTree, Colliders};
use crate::error::Result;
use crate::geometry::Bounds;

/// As a share of a body's reach.
const SKIN: f64 = 0.3;

/// A cache: the pairs that it gives beyond those that meet change no result.
#[derive(Default)]
pub(crate) struct NeighbourList {
    /// These follow the list of all colliders.
    skins: Vec<Bounds>,
    ends: Vec<usize>,
    /// For each body, the later ones that it may hit, in order.
    others: Vec<usize>,
}

impl NeighbourList {
    /// `bounds` are by body.
    pub fn update(&mut self, colliders: &Colliders, bounds: &[Bounds]) -> Result<()> {
        let holds = |(skin, &body): (&Bounds, &usize)| skin.holds(&bounds[body]);
        if self.skins.len() == colliders.all.len() && self.skins.iter().zip(&colliders.all).all(holds) {
            return Ok(());
        }
        *self = Self::default();
        let is_free = |body: usize| colliders.solid(body).is_free;
        let skin = |&body: &usize| {
            bounds[body].widened(if is_free(body) { SKIN * colliders.reach(body) } else { 0.0 })
        };
        let skins: Vec<Bounds> = colliders.all.iter().map(skin).collect();
        let tree = BodyTree::new(colliders, colliders.all.iter().copied().zip(skins.iter().copied()));
        let mut near = Vec::new();
        for (&a, skin) in colliders.all.iter().zip(&skins) {
            let before = self.others.len();
            tree.add_near(colliders, a, skin, &mut near);
            self.others.extend(near.drain(..).filter(|&b| a < b && (is_free(a) || is_free(b))));
            self.others[before..].sort_unstable();
            self.ends.push(self.others.len());
            charge_for_pairs(before, self.others.len())?;
        }
        self.skins = skins;
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.others.len()
    }

    pub fn of_each(&self) -> impl Iterator<Item = &[usize]> {
        [&0].into_iter().chain(&self.ends).zip(&self.ends).map(|(&start, &end)| &self.others[start..end])
    }
}
