//! Finds each point's neighbours in the cells around it, in the order of their indices.

use super::cells::Cells;
use super::verlet_list::Tile;
use crate::geometry::{Period, Vec3};
use crate::platform::simd::{sign_bits, widest};
use crate::thresholds::POINTS_IN_TILE;

pub(super) struct Search<'a> {
    pub cells: &'a Cells,
    pub sorted: Vec<Vec3>,
    pub reach: f64,
    pub period: Period,
}

/// The points around one cell, in the order of their indices.
#[derive(Default)]
pub(super) struct Candidates {
    /// Each one's index, and in the low half its place.
    keys: Vec<u64>,
    /// Room for sorting.
    spare: Vec<u64>,
    positions: [Vec<f64>; 3],
    /// From a point of the cell, in units of the reach. They are padded to a multiple of 16.
    offsets: [Vec<f32>; 3],
    /// Negative for those within reach of a point.
    flags: Vec<i8>,
    /// The neighbours of a tile's points so far.
    found: Vec<u32>,
}

impl Search<'_> {
    pub fn tile(&self, first: usize, candidates: &mut Candidates) -> Tile {
        let (last, mut ends) =
            (self.sorted.len().min(first + POINTS_IN_TILE), Vec::with_capacity(POINTS_IN_TILE));
        candidates.found.clear();
        while first + ends.len() < last {
            let cell = self.cells.rest_of_cell(first + ends.len());
            let origin = self.sorted[cell.start].map(|x| if x.is_finite() { x } else { 0.0 });
            self.gather(cell.start, origin, candidates);
            for place in cell.start..cell.end.min(last) {
                self.flag(self.period.nearest(self.sorted[place] - origin), candidates);
                if let Ok(own) = candidates.keys.binary_search(&self.key(place)) {
                    candidates.flags[own] = 0;
                }
                candidates.keep_flagged();
                ends.push(candidates.found.len());
            }
        }
        Tile::new(first, &candidates.found, &ends, self.sorted.len() as u32)
    }

    fn key(&self, place: usize) -> u64 {
        u64::from(self.cells.order[place]) << 32 | place as u64
    }

    fn gather(
        &self,
        place: usize,
        origin: Vec3,
        Candidates { keys, spare, positions, offsets, flags, .. }: &mut Candidates,
    ) {
        keys.clear();
        for cell in self.cells.around(place) {
            keys.extend(cell.map(|place| self.key(place)));
        }
        radix_sort(keys, spare);
        flags.resize(keys.len().next_multiple_of(16), 0);
        let [x, y, z] = positions.each_mut().map(|column| {
            column.resize(keys.len(), 0.0);
            column.iter_mut()
        });
        for (&key, ((x, y), z)) in keys.iter().zip(x.zip(y).zip(z)) {
            [*x, *y, *z] = self.sorted[key as u32 as usize].into();
        }
        for (axis, (offsets, positions)) in offsets.iter_mut().zip(&*positions).enumerate() {
            offsets.resize(flags.len(), 0.0);
            offsets[keys.len()..].fill(f32::NAN);
            let (nearest, origin, scale) =
                (nearest_along(self.period.0[axis]), origin[axis], 1.0 / self.reach);
            let both = offsets.iter_mut().zip(positions);
            widest(
                #[inline(always)]
                move || both.for_each(|(offset, x)| *offset = (nearest(x - origin) * scale) as f32),
            );
        }
    }

    fn flag(&self, own: Vec3, Candidates { offsets: [x, y, z], flags, .. }: &mut Candidates) {
        let (all, own) = (flags.iter_mut().zip(x.iter().zip(&*y).zip(&*z)), (own / self.reach).cast::<f32>());
        // The margin is for the rounding to 32 bits.
        let limit = (1.0 + 1e-6 * (8.0 + own.amax())).powi(2);
        // With fewer cells, the image that is nearest to one point of a cell need not be so to the others.
        let is_narrow = self.cells.counts.iter().any(|&count| count < 4);
        let [u, v, w] = self
            .period
            .0
            .map(|length| (length / self.reach) as f32)
            .map(|length| move |offset: f32| offset.abs().min((length - offset.abs()).abs()));
        widest(
            #[inline(always)]
            || match is_narrow {
                true => all.for_each(|(flag, ((x, y), z))| {
                    *flag =
                        -i8::from(u(x - own.x).powi(2) + v(y - own.y).powi(2) + w(z - own.z).powi(2) < limit)
                }),
                false => all.for_each(|(flag, ((x, y), z))| {
                    *flag = -i8::from((x - own.x).powi(2) + (y - own.y).powi(2) + (z - own.z).powi(2) < limit)
                }),
            },
        );
    }
}

/// [`Period::nearest`] along one axis, without a branch.
#[inline(always)]
fn nearest_along(length: f64) -> impl Fn(f64) -> f64 {
    let (inverse, length) = (1.0 / length, if length.is_finite() { length } else { 0.0 });
    move |offset| offset - (offset * inverse + Period::ROUNDER - Period::ROUNDER) * length
}

/// By the high halves, which all differ. For the hundreds around a cell, it takes a third of the time of comparing them.
fn radix_sort(keys: &mut Vec<u64>, spare: &mut Vec<u64>) {
    if keys.len() < 64 {
        return keys.sort_unstable();
    }
    let (first, mut shift) = (keys[0], 32);
    let differing = keys.iter().fold(0, |bits, key| bits | (key ^ first));
    spare.resize(keys.len(), 0);
    while shift < 64 && differing >> shift != 0 {
        let (digit, mut starts) = (|key: u64| usize::from((key >> shift) as u8), [0u32; 256]);
        keys.iter().for_each(|&key| starts[digit(key)] += 1);
        starts.iter_mut().fold(0, |sum, count| sum + std::mem::replace(count, sum));
        for &key in keys.iter() {
            spare[starts[digit(key)] as usize] = key;
            starts[digit(key)] += 1;
        }
        std::mem::swap(keys, spare);
        shift += 8;
    }
}

/// For each byte: the positions of its set bits, a byte each, and their count.
static SET_BITS: [(u64, u8); 256] = {
    let (mut table, mut byte) = ([(0, 0); 256], 1usize);
    while byte < 256 {
        let (later, count) = table[byte & (byte - 1)];
        table[byte] = (later << 8 | byte.trailing_zeros() as u64, count + 1);
        byte += 1;
    }
    table
};

impl Candidates {
    /// It has no branch that depends on the flags, which none could predict.
    fn keep_flagged(&mut self) {
        const EACH_BYTE: u64 = u64::MAX / 255;
        let mut chosen = [0u8; 256 + 8];
        for (flags, keys) in self.flags.chunks(256).zip(self.keys.chunks(256)) {
            let (mut count, mut start) = (0, 0);
            for &sixteen in flags.as_chunks::<16>().0 {
                for byte in (sign_bits(sixteen) as u16).to_le_bytes() {
                    let (positions, more) = SET_BITS[usize::from(byte)];
                    chosen[count % 256..][..8]
                        .copy_from_slice(&(positions + start * EACH_BYTE).to_le_bytes());
                    (count, start) = (count + usize::from(more), start + 8);
                }
            }
            self.found.extend(chosen[..count].iter().map(|&at| keys[usize::from(at)] as u32));
        }
    }
}
