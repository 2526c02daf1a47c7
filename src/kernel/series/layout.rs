//! Packs like rules side by side into blocks, so that each block's recurrence runs in SIMD lanes.

use rustc_hash::FxHashMap;

use super::rules::{Kind, Rules, Term};

pub(in crate::kernel) const LANES: usize = 4;

/// Gives one block its next coefficient.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::kernel) struct Instruction {
    pub kind: Kind,
    /// How many lanes hold a rule.
    pub used: u8,
    /// Where a block begins, in coefficients.
    pub out: u32,
    /// Blocks; for a sum, the range of its terms.
    pub operands: [u32; 2],
}

/// All that does not depend on the formula's numbers.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(in crate::kernel) struct Shape {
    /// The coefficients of a block: one more than the order.
    pub len: usize,
    pub blocks: usize,
    pub instructions: Vec<Instruction>,
    /// For each term and lane, where its series begins, in numbers. The first terms are the state's rates.
    pub places: Vec<[u32; LANES]>,
    /// Of the state.
    pub components: usize,
}

impl Shape {
    /// They come first. One follows with the time and 1.
    pub fn state_blocks(&self) -> usize {
        self.components.div_ceil(LANES)
    }
}

pub(in crate::kernel) struct Layout {
    pub shape: Shape,
    /// For each term.
    pub weights: Vec<[f64; LANES]>,
    /// About how many multiplications an expansion takes.
    pub cost: usize,
}

struct Packer {
    layout: Layout,
    /// Of each rule.
    places: Vec<u32>,
    /// What an idle lane holds.
    one: Term,
    gathered: FxHashMap<([u32; LANES], [u64; LANES], usize), u32>,
}

type Lanes = [Term; LANES];

impl Packer {
    fn new_block(&mut self) -> u32 {
        let shape = &mut self.layout.shape;
        shape.blocks += 1;
        ((shape.blocks - 1) * shape.len) as u32
    }

    fn lanes(&self, term: impl Fn(usize) -> Option<Term>, idle: f64) -> Lanes {
        std::array::from_fn(|lane| term(lane).unwrap_or(Term { weight: idle, ..self.one }))
    }

    fn resolve(&self, terms: Lanes) -> ([u32; LANES], [f64; LANES]) {
        (terms.map(|term| self.places[term.rule]), terms.map(|term| term.weight))
    }

    fn sum_into(&mut self, out: u32, terms: &[Lanes], used: usize) {
        let first = self.layout.weights.len() as u32;
        for &lanes in terms {
            let (places, weights) = self.resolve(lanes);
            self.layout.shape.places.push(places);
            self.layout.weights.push(weights);
        }
        let operands = [first, self.layout.weights.len() as u32];
        self.layout.shape.instructions.push(Instruction { kind: Kind::Sum, used: used as u8, out, operands });
    }

    /// A block whose first `used` lanes hold these terms.
    fn gather(&mut self, terms: Lanes, used: usize) -> u32 {
        let (places, weights) = self.resolve(terms);
        let block = places[0] / LANES as u32;
        if (0..used).all(|lane| weights[lane] == 1.0 && places[lane] == block * LANES as u32 + lane as u32) {
            return block;
        }
        let key = (places, weights.map(f64::to_bits), used);
        self.gathered.get(&key).copied().unwrap_or_else(|| {
            let block = self.new_block();
            self.sum_into(block, &[terms], used);
            self.gathered.insert(key, block);
            block
        })
    }
}

/// The rules to compute, by how many must come before them and by kind.
fn schedule(rules: &Rules) -> Vec<(u32, Kind, usize, usize)> {
    let (mut levels, mut due) = (vec![0; rules.all.len()], Vec::with_capacity(rules.all.len()));
    for (index, rule) in rules.all.iter().enumerate().filter(|(_, rule)| !rule.operands.is_empty()) {
        let before = if let Kind::Chain(_) = rule.kind { &rule.operands[..1] } else { &rule.operands };
        levels[index] = 1 + before.iter().map(|term| levels[term.rule]).max().unwrap_or(0);
        due.push((levels[index], rule.kind, rule.operands.len(), index));
    }
    due.sort_unstable();
    due
}

impl Layout {
    pub(super) fn new(rules: &Rules, order: usize) -> Self {
        let (count, len) = (rules.rates.len(), order + 1);
        let state_blocks = count.div_ceil(LANES);
        let shape = Shape {
            len,
            blocks: state_blocks + 1,
            places: vec![[0; LANES]; state_blocks],
            components: count,
            ..Shape::default()
        };
        let layout = Self { shape, weights: vec![[0.0; LANES]; state_blocks], cost: 0 };
        let one = Term { rule: count + 1, weight: 1.0 };
        let mut packer =
            Packer { layout, places: vec![0; rules.all.len()], one, gathered: FxHashMap::default() };
        for (rule, place) in (0..count).chain([0, 1].map(|lane| state_blocks * LANES + lane)).enumerate() {
            packer.places[rule] = (place / LANES * len * LANES + place % LANES) as u32;
        }

        let (due, mut slopes) = (schedule(rules), Vec::new());
        for group in due.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)).flat_map(|alike| alike.chunks(LANES)) {
            let (kind, most, out) = (group[0].1, group[group.len() - 1].2, packer.new_block());
            let idle = if kind == Kind::Sum { 0.0 } else { 1.0 };
            let operand =
                |at| packer.lanes(|lane| rules.all[group.get(lane)?.3].operands.get(at).copied(), idle);
            let operands: smallvec::SmallVec<[Lanes; 4]> = (0..most).map(operand).collect();
            if kind == Kind::Sum {
                packer.sum_into(out, &operands, group.len());
            } else {
                let a = packer.gather(operands[0], group.len());
                let b = if let Kind::Chain(_) = kind {
                    let block = packer.new_block();
                    slopes.push((block, operands[1], group.len()));
                    block
                } else {
                    packer.gather(operands[most - 1], group.len())
                };
                let instruction = Instruction { kind, used: group.len() as u8, out, operands: [a, b] };
                packer.layout.shape.instructions.push(instruction);
            }
            group.iter().zip(0..).for_each(|(rule, lane)| packer.places[rule.3] = out * LANES as u32 + lane);
        }
        slopes.into_iter().for_each(|(block, terms, used)| packer.sum_into(block, &[terms], used));

        for block in 0..state_blocks {
            let rate = |lane| rules.rates.get(block * LANES + lane).copied();
            (packer.layout.shape.places[block], packer.layout.weights[block]) =
                packer.resolve(packer.lanes(rate, 0.0));
        }
        let cost = |&(_, kind, terms, _): &(u32, Kind, usize, usize)| {
            order * if kind == Kind::Sum { terms } else { order / 2 }
        };
        Self { cost: count * order + due.iter().map(cost).sum::<usize>(), ..packer.layout }
    }
}
