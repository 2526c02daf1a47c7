//! A Verlet list: the pairs of bodies whose boxes meet with a skin around them. A box that leaves its skin gets a new one.

use super::broad_phase::make_room_for_pairs;
use super::{BodyTree, Colliders};
use crate::error::Result;
use crate::geometry::Bounds;
use crate::platform::threads;

/// As a share of a body's reach.
const SKIN: f64 = 0.3;
const BODIES_IN_PART: usize = 128;

/// A cache: the pairs that it gives beyond those that meet change no result.
#[derive(Default)]
pub(crate) struct NeighbourList {
    /// By body.
    skins: Vec<Bounds>,
    /// Of the skins as they were when all were last made, and by body whether it has had a new one since.
    tree: Option<BodyTree>,
    is_renewed: Vec<bool>,
    /// In order. The planes are counted after the bodies.
    pub pairs: Vec<[usize; 2]>,
}

impl NeighbourList {
    /// `bounds` are by body.
    pub fn update(&mut self, colliders: &Colliders, bounds: &[Bounds]) -> Result<()> {
        let Some(tree) = self.tree.take() else { return self.build(colliders, bounds) };
        let all = || colliders.all.iter().copied();
        let escaped: Vec<usize> = all().filter(|&body| !self.skins[body].holds(&bounds[body])).collect();
        if !escaped.is_empty() {
            escaped.iter().for_each(|&body| self.is_renewed[body] = true);
            if 3 * all().filter(|&body| self.is_renewed[body]).count() > colliders.all.len() {
                return self.build(colliders, bounds);
            }
            escaped.iter().for_each(|&body| self.skins[body] = skin(colliders, body, bounds));
            self.renew(colliders, &tree, &escaped)?;
        }
        self.tree = Some(tree);
        Ok(())
    }

    fn build(&mut self, colliders: &Colliders, bounds: &[Bounds]) -> Result<()> {
        (self.skins, self.is_renewed) = (bounds.to_vec(), vec![false; bounds.len()]);
        colliders.all.iter().for_each(|&body| self.skins[body] = skin(colliders, body, bounds));
        let tree = BodyTree::new(colliders, colliders.all.iter().map(|&body| (body, self.skins[body])));
        self.pairs = self.pairs_of(colliders, &colliders.all, &|a, near| {
            tree.add_near(colliders, a, &self.skins[a], near);
            near.retain(|&b| a < b);
        })?;
        self.tree = Some(tree);
        Ok(())
    }

    /// Finds the pairs of the bodies that have just `escaped`, and keeps the others.
    fn renew(&mut self, colliders: &Colliders, tree: &BodyTree, escaped: &[usize]) -> Result<()> {
        let mut has_escaped = vec![false; colliders.solids.len()];
        escaped.iter().for_each(|&body| has_escaped[body] = true);
        let renewed = colliders.all.iter().filter(|&&body| self.is_renewed[body]);
        let renewed = BodyTree::new(colliders, renewed.map(|&body| (body, self.skins[body])));
        let mut found = self.pairs_of(colliders, escaped, &|a, near| {
            tree.add_near(colliders, a, &self.skins[a], near);
            near.retain(|&b| !self.is_renewed[b]);
            renewed.add_near(colliders, a, &self.skins[a], near);
            near.retain(|&b| a < b || !has_escaped[b]);
        })?;
        found.sort_unstable();
        self.pairs.retain(|&[a, b]| !has_escaped[a] && !has_escaped[b]);
        // This sort merges two runs in linear time.
        self.pairs.append(&mut found);
        self.pairs.sort();
        make_room_for_pairs(0, self.pairs.len())
    }

    /// For each of these bodies, those with the planes and with what `find` lists.
    fn pairs_of(
        &self,
        colliders: &Colliders,
        bodies: &[usize],
        find: &(dyn Fn(usize, &mut Vec<usize>) + Sync),
    ) -> Result<Vec<[usize; 2]>> {
        let is_free = |body: usize| colliders.solid(body).is_free;
        threads::try_concat(bodies.len(), BODIES_IN_PART, |range, pairs| {
            let mut near = Vec::new();
            bodies[range].iter().try_for_each(|&a| {
                let before = pairs.len();
                find(a, &mut near);
                near.retain(|&b| is_free(a) || is_free(b));
                near.sort_unstable();
                near.extend(colliders.planes_near(self.skins[a]).filter(|_| is_free(a)));
                pairs.extend(near.drain(..).map(|b| [a.min(b), a.max(b)]));
                make_room_for_pairs(before, pairs.len())
            })
        })
    }
}

fn skin(colliders: &Colliders, body: usize, bounds: &[Bounds]) -> Bounds {
    bounds[body].widened(if colliders.solid(body).is_free { SKIN * colliders.reach(body) } else { 0.0 })
}
