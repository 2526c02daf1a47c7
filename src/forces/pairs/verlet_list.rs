//! A Verlet list: for each point, the others within a cutoff and a skin. It serves until two points may have crossed the skin.
//!
//! It is a cache. Each point has its neighbours in the order of their indices, so a sum over those that are within
//! the cutoff has the same bits whenever the list was built, and on any number of threads.

use super::cells::Cells;
use super::search::{Candidates, Search};
use crate::error::{Error, Result};
use crate::geometry::{Period, Vec3};
use crate::platform::simd::widest;
use crate::platform::{budget, threads};
use crate::thresholds::{MIN_BODIES_FOR_THREADS, POINTS_IN_TILE};

/// Rows come in multiples of this, so that they fill whole vectors.
pub(crate) const LANES: usize = 8;

/// Points that are close in space, as jagged diagonals: the first neighbour of each point, then the second, and so on.
/// Points are given by their places in [`VerletList::order`], and the place after the last is padding.
#[derive(Default)]
pub(crate) struct Tile {
    /// Those with the most neighbours come first.
    pub own: Vec<u32>,
    /// Of each diagonal.
    lengths: Vec<u32>,
    others: Vec<u32>,
}

impl Tile {
    pub fn diagonals(&self) -> impl Iterator<Item = &[u32]> {
        let mut rest = &self.others[..];
        self.lengths.iter().filter_map(move |&len| rest.split_off(..len as usize))
    }

    /// From the neighbours of each point from the place `first` on, which end in `all` at `ends`.
    pub(super) fn new(first: usize, all: &[u32], ends: &[usize], padding: u32) -> Self {
        let start = |row: usize| row.checked_sub(1).map_or(0, |before| ends[before]);
        let mut rows: Vec<usize> = (0..ends.len()).collect();
        rows.sort_by_key(|&row| std::cmp::Reverse(ends[row] - start(row)));
        let lists: Vec<&[u32]> = rows.iter().map(|&row| &all[start(row)..ends[row]]).collect();
        let length =
            |rank: usize| lists.partition_point(|list| list.len() > rank).next_multiple_of(LANES) as u32;
        let lengths: Vec<u32> = (0..lists[0].len()).map(length).collect();
        let mut others = Vec::with_capacity(lengths.iter().map(|&len| len as usize).sum());
        for rank in 0..lengths.len() {
            let long_enough = &lists[..lists.partition_point(|list| list.len() > rank)];
            others.extend(long_enough.iter().map(|list| list[rank]));
            others.resize(others.len().next_multiple_of(LANES), padding);
        }
        let mut own: Vec<u32> = rows.iter().map(|row| (first + row) as u32).collect();
        own.resize(own.len().next_multiple_of(LANES), padding);
        Self { own, lengths, others }
    }
}

#[derive(Default)]
pub(crate) struct VerletList {
    /// The index of the point at each place.
    pub order: Vec<u32>,
    pub tiles: Vec<Tile>,
    /// By index: the point's tile times [`POINTS_IN_TILE`], plus its row there.
    pub rows: Vec<u32>,
    /// Where the points were when it was built, and what it was built for.
    positions: [Vec<f64>; 3],
    cutoff: f64,
    skin: f64,
    period: Period,
    /// Of all diagonals.
    pub entries: usize,
}

impl VerletList {
    pub fn update(&mut self, positions: [&[f64]; 3], cutoff: f64, period: Period) -> Result<()> {
        let is_alike = (self.cutoff, self.period, self.order.len()) == (cutoff, period, positions[0].len());
        if is_alike && 2.0 * self.greatest_move(positions) < 0.999 * self.skin {
            return Ok(());
        }
        // Where neighbours are few, a thick skin costs less than building again does.
        let neighbours =
            self.entries as f64 * (1.0 + self.skin / self.cutoff).powi(-3) / self.order.len() as f64;
        let share = 0.1 + 0.5 / (1.0 + if neighbours.is_finite() { neighbours } else { 50.0 } / 4.0);
        self.build(positions, cutoff, share * cutoff, period)
    }

    /// A move that all points share changes no distance. NaN if a position is not finite.
    fn greatest_move(&self, positions: [&[f64]; 3]) -> f64 {
        let moved =
            |point: usize| Vec3::from_fn(|axis, _| positions[axis][point] - self.positions[axis][point]);
        let samples = (0..self.order.len()).step_by(1 + self.order.len() / 64);
        let shared = samples.clone().map(moved).sum::<Vec3>() / samples.len().max(1) as f64;
        let ([x, y, z], [a, b, c]) = (positions, &self.positions);
        let now_and_then = x.iter().zip(y).zip(z).zip(a.iter().zip(b).zip(c));
        // The bits of squares are in the order of their sizes, and those of NaN are beyond them.
        let bits = widest(
            #[inline(always)]
            || {
                now_and_then.fold(0, |most: u64, (((x, y), z), ((a, b), c))| {
                    let square =
                        (x - a - shared.x).powi(2) + (y - b - shared.y).powi(2) + (z - c - shared.z).powi(2);
                    most.max(square.to_bits())
                })
            },
        );
        f64::from_bits(bits).sqrt()
    }

    pub fn build(&mut self, positions: [&[f64]; 3], cutoff: f64, skin: f64, period: Period) -> Result<()> {
        let (len, reach) = (positions[0].len(), cutoff + skin);
        *self = Self::default();
        let cells = Cells::new(positions, reach, period);
        make_room(&cells)?;
        let search = Search { sorted: cells.sorted(positions), cells: &cells, reach, period };
        let mut tiles: Vec<Tile> = (0..len.div_ceil(POINTS_IN_TILE)).map(|_| Tile::default()).collect();
        let in_part = if len < MIN_BODIES_FOR_THREADS { usize::MAX } else { 1 + tiles.len() / 32 };
        threads::for_each(tiles.chunks_mut(in_part).enumerate(), |(part, tiles)| {
            let mut scratch = Candidates::default();
            for (index, tile) in (part * in_part..).zip(tiles) {
                *tile = search.tile(index * POINTS_IN_TILE, &mut scratch);
            }
        });
        let mut rows = vec![0; len];
        for (index, tile) in tiles.iter().enumerate() {
            let points = tile.own.iter().filter_map(|&place| cells.order.get(place as usize));
            points.zip(index * POINTS_IN_TILE..).for_each(|(&point, row)| rows[point as usize] = row as u32);
        }
        let (entries, positions) = (tiles.iter().map(|it| it.others.len()).sum(), positions.map(Vec::from));
        *self = Self { order: cells.order, tiles, rows, positions, cutoff, skin, period, entries };
        Ok(())
    }

    /// Their indices, in order.
    pub fn neighbours(&self, point: usize) -> impl Iterator<Item = usize> {
        let (tile, row) =
            (self.rows[point] as usize / POINTS_IN_TILE, self.rows[point] as usize % POINTS_IN_TILE);
        self.tiles[tile]
            .diagonals()
            .map_while(move |all| Some(*self.order.get(*all.get(row)? as usize)? as usize))
    }
}

/// Refuses a list that would fill the memory. Of the candidates in 27 cells, about one in six is within reach.
fn make_room(cells: &Cells) -> Result<()> {
    let (most, bound) = ((1 << 30).max(4000 * cells.order.len()), cells.max_candidates());
    let candidates = if bound > most { cells.count_candidates() } else { bound };
    if candidates > most {
        let each = crate::text::rounded((candidates / cells.order.len()) as f64, 2);
        let error = Error::invalid(format!(
            "each body has about {each} others near enough to look at, which is too many"
        ));
        return Err(error.with_help("lower the `cutoff`, and see that each body has its own `pos`"));
    }
    budget::reserve(candidates / 6, size_of::<u32>()).and_then(|()| budget::spend(1 + cells.order.len()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(64))]

        #[test]
        fn finds_the_neighbours_that_brute_force_finds_as_the_points_move(
            points in prop::collection::vec(prop::array::uniform3(-4.0..4.0f64), 0..400),
            cutoff in 0.05..3.0f64,
            offset in prop::sample::select(vec![0.0, -1e6, 1e13]),
            lengths in prop::array::uniform3(prop::sample::select(vec![2.0, 3.5, 4.7, 9.0, f64::INFINITY])),
            stride in 0.0..0.1f64,
        ) {
            let (mut list, period) = (VerletList::default(), Period(lengths.map(|it| it * cutoff)));
            for turn in 0..4 {
                let place = |p: &[f64; 3], axis: usize| p[axis] + offset + f64::from(turn) * stride * p[(axis + 1) % 3].sin();
                let columns = [0, 1, 2].map(|axis| points.iter().map(|p| place(p, axis)).collect::<Vec<_>>());
                list.update(columns.each_ref().map(Vec::as_slice), cutoff, period).unwrap();
                for a in 0..points.len() {
                    let gap = |b: usize| period.nearest(Vec3::from_fn(|axis, _| columns[axis][a] - columns[axis][b]));
                    let is_close = |&b: &usize| gap(b).norm() < cutoff;
                    let expected: Vec<usize> = (0..points.len()).filter(|&b| b != a).filter(is_close).collect();
                    prop_assert_eq!(list.neighbours(a).filter(is_close).collect::<Vec<_>>(), expected);
                }
            }
        }
    }
}
