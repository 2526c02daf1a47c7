//! Tracked numbers with consecutive ids, so that a sum of whole states is one block on the tape.

use std::ops::Range;
use std::rc::Rc;

use smallvec::SmallVec;

use super::{Block, PlacedBlock, Scalar, Sweep, TAPE, push_entry};
use crate::error::Result;

use crate::platform::simd::widest;

#[derive(Clone)]
pub(crate) struct Vector {
    pub values: Rc<Vec<f64>>,
    /// 0 if it is not tracked.
    pub first: u32,
}

impl Vector {
    pub fn known(values: Vec<f64>) -> Self {
        Self { values: Rc::new(values), first: 0 }
    }

    /// New tracked numbers, which depend on no others.
    pub fn source(values: Rc<Vec<f64>>) -> Self {
        Self { first: TAPE.with_borrow_mut(|tape| tape.new_ids(values.len())), values }
    }

    /// The results of a block.
    pub fn of_block(values: Vec<f64>, block: impl Block + 'static) -> Self {
        let vector = Self::source(Rc::new(values));
        TAPE.with_borrow_mut(|tape| {
            let placed =
                PlacedBlock { after: tape.entries.len(), first: vector.first, block: Rc::new(block) };
            tape.blocks.extend((vector.first != 0).then_some(placed));
        });
        vector
    }

    pub fn of(numbers: &[Scalar]) -> Self {
        let values = Rc::new(numbers.iter().map(|it| it.value()).collect());
        let ids = numbers.iter().map(|it| push_entry([it.id(), 0], [1.0, 0.0]));
        Self { values, first: ids.min().unwrap_or(0) }
    }

    pub fn len(&self) -> usize {
        self.values.len()
    }

    #[inline]
    pub fn at(&self, index: usize) -> Scalar {
        Scalar::with_id(self.values[index], if self.first == 0 { 0 } else { self.first + index as u32 })
    }

    pub fn scalars(&self) -> Vec<Scalar> {
        (0..self.len()).map(|index| self.at(index)).collect()
    }

    /// This plus h Σ wᵢ vᵢ.
    pub fn plus(&self, h: Scalar, terms: &[(f64, &Self)]) -> Self {
        self.plus_within(0..self.len(), 0, h, terms)
    }

    /// The same for the numbers in `part`, to which those of the terms from `start` on are added.
    pub fn plus_within(&self, part: Range<usize>, start: usize, h: Scalar, terms: &[(f64, &Self)]) -> Self {
        let terms = terms.iter().filter(|term| term.0 != 0.0);
        let mut rate = vec![0.0; if h.is_tracked() { part.len() } else { 0 }];
        let mut values = self.values.to_vec();
        for (weight, vector) in terms.clone() {
            add_multiple(&mut values[part.clone()], h.value() * weight, &vector.values[start..]);
            if h.is_tracked() {
                add_multiple(&mut rate, *weight, &vector.values[start..]);
            }
        }
        let tracked = terms.filter(|term| term.1.first != 0);
        let terms = tracked.map(|(weight, it)| (h.value() * weight, it.first + start as u32)).collect();
        Self::of_block(values, Sum { base: self.first, len: self.len(), part, terms, h, rate })
    }
}

fn add_multiple(sum: &mut [f64], factor: f64, term: &[f64]) {
    widest(
        #[inline(always)]
        move || sum.iter_mut().zip(term).for_each(|(sum, term)| *sum += factor * term),
    );
}

struct Sum {
    base: u32,
    len: usize,
    part: Range<usize>,
    /// The factor and the first id of each.
    terms: SmallVec<[(f64, u32); 4]>,
    h: Scalar,
    /// The derivative by h, if that is tracked.
    rate: Vec<f64>,
}

impl Sum {
    /// For each argument: its factor, its lanes, and where among the result's it goes.
    fn arguments(&self, sweep: &Sweep) -> impl Iterator<Item = (f64, Range<usize>, usize)> + use<'_> {
        let lanes = sweep.lanes;
        let place = move |first: u32, len: usize| first as usize * lanes..(first as usize + len) * lanes;
        let term = move |&(factor, first): &(f64, u32)| {
            (factor, place(first, self.part.len()), self.part.start * lanes)
        };
        (self.base != 0)
            .then(|| (1.0, place(self.base, self.len), 0))
            .into_iter()
            .chain(self.terms.iter().map(term))
    }
}

impl Block for Sum {
    fn push(&self, first: u32, sweep: &mut Sweep) -> Result<()> {
        let (arguments, lanes) = (self.arguments(sweep), sweep.lanes);
        let (earlier, result) = sweep.numbers.split_at_mut(first as usize * lanes);
        arguments.for_each(|(factor, from, to)| add_multiple(&mut result[to..], factor, &earlier[from]));
        for (lanes_of_one, &rate) in result[self.part.start * lanes..].chunks_mut(lanes).zip(&self.rate) {
            add_multiple(lanes_of_one, rate, &earlier[self.h.id() as usize * lanes..]);
        }
        Ok(())
    }

    fn pull(&self, first: u32, sweep: &mut Sweep) -> Result<()> {
        let (arguments, lanes) = (self.arguments(sweep), sweep.lanes);
        let (earlier, result) = sweep.numbers.split_at_mut(first as usize * lanes);
        arguments.for_each(|(factor, from, to)| add_multiple(&mut earlier[from], factor, &result[to..]));
        for (lanes_of_one, &rate) in result[self.part.start * lanes..].chunks(lanes).zip(&self.rate) {
            add_multiple(&mut earlier[self.h.id() as usize * lanes..], rate, lanes_of_one);
        }
        Ok(())
    }
}
