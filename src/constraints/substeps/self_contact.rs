//! Contact between thick surfaces. Each pair that comes within reach during a move gets a block, and a move is made
//! only once no pair crosses in it.

use rustc_hash::FxHashSet;

use super::point::{PointBlock, Velocities};
use super::surface_force::{Guesses, Key};
use crate::collision::{NearPairs, SurfacePair, Surfaces, reach_of};
use crate::error::Result;
use crate::geometry::{Closest, Features};
use crate::model::Context;

/// A block stands while its corners travel this share of their distance.
const REUSE: f64 = 0.25;

#[derive(Clone, Copy)]
struct Contact {
    pair: SurfacePair,
    /// The reading of the odometers at which it must be looked at again.
    due: f64,
    /// The move for which its block was made.
    made_in: usize,
}

#[derive(Default)]
pub(crate) struct SelfContact {
    pub near: NearPairs,
    contacts: Vec<Contact>,
    keys: FxHashSet<Key>,
    pub(super) blocks: Vec<PointBlock>,
    moves: usize,
}

/// What blocks are made from.
pub(super) struct Maker<'a> {
    pub cx: &'a Context<'a>,
    pub surfaces: &'a Surfaces,
    pub inverse_masses: &'a [f64],
    pub guesses: &'a Guesses,
}

impl Maker<'_> {
    fn block(&self, pair: &SurfacePair, Closest { normal, weights, .. }: Closest) -> PointBlock {
        let [a, b] = pair.faces.map(|face| self.surfaces.material(face as usize));
        let (blend, terms) = (a.blend(b), [0, 1, 2, 3].map(|at| (pair.rows[at], weights[at])));
        let mut block =
            PointBlock::new(&terms, (normal, pair.limit), self.inverse_masses, self.cx.settings.planar);
        (block.friction, block.tolerance) = ([blend.static_friction, blend.friction], 2e-3 * pair.limit);
        block
    }
}

impl SelfContact {
    /// Forgets its contacts, and starts from these positions. True if it was elsewhere.
    pub fn begin(&mut self, surfaces: &Surfaces, positions: &[f64], crushed: &[u64]) -> bool {
        self.contacts.drain(..).for_each(|contact| self.near.put_back(contact.pair));
        self.keys.clear();
        self.blocks.clear();
        self.near.start_from(surfaces, positions, crushed)
    }

    pub(super) fn key(&self, block: usize) -> Key {
        Key::of_pair(&self.contacts[block].pair)
    }

    /// How far apart a pair starts, and how it is placed if it comes within reach.
    fn look_at(near: &NearPairs, pair: &SurfacePair) -> (f64, Option<Closest>) {
        let (from, to) = (pair.corners(&near.from), pair.corners(&near.to));
        let first = pair.features.closest(&from);
        let found = pair.features.approach([&from, &to], first, pair.limit, reach_of(pair.limit));
        (pair.features.clearance(first.normal, &from), found)
    }

    /// Brings the blocks up to date for the move that `near` aims at. Says whether any is new.
    pub(super) fn detect(&mut self, maker: &Maker, velocities: &mut Velocities) -> Result<bool> {
        let mut has_news = false;
        for index in (0..self.contacts.len()).rev() {
            let Contact { pair, due, made_in } = self.contacts[index];
            if pair.reading(&self.near.readings) <= due {
                continue;
            }
            if made_in == self.moves {
                // Its block has acted. That is enough, unless the pair has slid or turned so far that it still crosses.
                let [from, to] = [&self.near.from, &self.near.to].map(|columns| pair.corners(columns));
                let clearance = |corners| pair.features.clearance(self.blocks[index].normal, corners);
                let is_clear =
                    self.blocks[index].mass > 0.0 && clearance(&from).min(clearance(&to)) > 0.1 * pair.limit;
                if let Some(closest) =
                    (!is_clear).then(|| pair.crossing([&self.near.from, &self.near.to])).flatten()
                {
                    self.blocks[index].replace(maker.block(&pair, closest), None, velocities);
                    has_news = true;
                }
            } else if let (distance, Some(closest)) = Self::look_at(&self.near, &pair) {
                self.set(index, maker, (distance, closest), velocities);
                has_news = true;
            } else {
                // Its own impulse may be what keeps it out of reach.
                self.blocks.swap_remove(index).replace(PointBlock::IDLE, None, velocities);
                self.contacts.swap_remove(index);
                self.keys.remove(&Key::of_pair(&pair));
                self.near.put_back(pair);
                has_news = true;
            }
        }
        for (place, pair) in self.near.approaching(maker.surfaces)? {
            if self.keys.contains(&Key::of_pair(&pair)) {
                self.near.take_out(place);
            } else if let (distance, Some(closest)) = Self::look_at(&self.near, &pair) {
                self.near.take_out(place);
                self.keys.insert(Key::of_pair(&pair));
                self.contacts.push(Contact { pair, due: 0.0, made_in: 0 });
                self.blocks.push(PointBlock::IDLE);
                self.set(self.blocks.len() - 1, maker, (distance, closest), velocities);
                has_news = true;
            }
        }
        Ok(has_news)
    }

    fn set(
        &mut self,
        index: usize,
        maker: &Maker,
        (distance, closest): (f64, Closest),
        velocities: &mut Velocities,
    ) {
        let Contact { pair, due, made_in } = &mut self.contacts[index];
        (*due, *made_in) =
            (pair.reading(&self.near.odometers) + REUSE * distance.min(pair.limit), self.moves);
        // The end of an edge is a vertex, which has a pair of its own.
        let is_end = pair.features == Features::Edges && closest.weights.contains(&0.0);
        let is_idle = distance > 0.9 * pair.limit
            && (is_end || maker.surfaces.is_shadowed(pair, &closest, &self.near.from));
        let block = if is_idle { PointBlock::IDLE } else { maker.block(pair, closest) };
        self.blocks[index].replace(block, maker.guesses.get(&Key::of_pair(pair)), velocities);
    }

    /// Makes the move that `near` aims at, changed so that nothing crosses. True if it had to be changed.
    pub fn finish_move(
        &mut self,
        cx: &Context,
        surfaces: &Surfaces,
        inverse_masses: &[f64],
        is_checked: bool,
    ) -> Result<bool> {
        let Self { near, contacts, .. } = self;
        let mut crossings = |near: &mut NearPairs| {
            let others = near.approaching(surfaces)?.into_iter().map(|it| it.1);
            let touching =
                contacts.iter().filter(|it| it.pair.reading(&near.readings) > it.due).map(|it| it.pair);
            let mut all: Vec<_> = touching
                .chain(others)
                .filter(|pair| pair.crossing([&near.from, &near.to]).is_some())
                .collect();
            all.sort_unstable_by_key(SurfacePair::key);
            Ok(all)
        };
        let is_changed = !is_checked && near.stop_crossings(cx, inverse_masses, &mut crossings)?;
        near.commit();
        self.moves += 1;
        Ok(is_changed)
    }

    /// Makes the move that `near` aims at, unless some pair would come within reach.
    pub fn moves_freely(&mut self, surfaces: &Surfaces) -> Result<bool> {
        if self.near.approaching(surfaces)?.iter().any(|it| Self::look_at(&self.near, &it.1).1.is_some()) {
            return Ok(false);
        }
        self.near.commit();
        Ok(true)
    }
}
