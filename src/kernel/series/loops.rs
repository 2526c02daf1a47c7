//! Runs the recurrences as loops, a block at a time.

use pulp::Simd;

use super::layout::{LANES, Layout};
use super::recurrences::{Machine, expand};
use crate::kernel::op::{Binary, Unary};

type Block = [f64; LANES];

struct Loops<'a, S> {
    simd: S,
    layout: &'a Layout,
    unit: f64,
    series: &'a mut [Block],
}

/// Whether products are added without rounding them first.
#[cfg(feature = "jit")]
pub(in crate::kernel) fn is_fused() -> bool {
    cfg_select! {
        target_arch = "x86_64" => pulp::x86::V3::is_available(),
        _ => false,
    }
}

pub(super) fn run(layout: &Layout, unit: f64, series: &mut [Block]) {
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = pulp::x86::V3::try_new() {
        return simd.vectorize(
            #[inline(always)]
            || expand(&mut Loops { simd, layout, unit, series }, &layout.shape),
        );
    }
    expand(&mut Loops { simd: pulp::Scalar, layout, unit, series }, &layout.shape);
}

/// Applies an operation of `Simd` to the vectors that blocks consist of.
macro_rules! lanewise {
    ($simd:expr, $operation:ident, $($block:expr),*) => {{
        let mut out = [0.0; LANES];
        for (index, out) in S::as_mut_simd_f64s(&mut out).0.iter_mut().enumerate() {
            *out = $simd.$operation($(S::as_simd_f64s(&$block).0[index]),*);
        }
        out
    }};
}

impl<S: Simd> Loops<'_, S> {
    #[inline(always)]
    fn add_times(&self, sum: Option<Block>, a: Block, b: Block) -> Block {
        match sum {
            Some(sum) => lanewise!(self.simd, mul_add_e_f64s, a, b, sum),
            None => lanewise!(self.simd, mul_f64s, a, b),
        }
    }

    #[inline(always)]
    fn gather(numbers: &[f64], [a, b, c, d]: [u32; LANES]) -> Block {
        [numbers[a as usize], numbers[b as usize], numbers[c as usize], numbers[d as usize]]
    }
}

impl<S: Simd> Machine for Loops<'_, S> {
    type Lanes = Block;

    #[inline(always)]
    fn load(&mut self, at: usize) -> Block {
        self.series[at]
    }

    #[inline(always)]
    fn store(&mut self, at: usize, lanes: Block) {
        self.series[at] = lanes;
    }

    #[inline(always)]
    fn splat(&mut self, number: f64) -> Block {
        [number; LANES]
    }

    #[inline(always)]
    fn add(&mut self, a: Block, b: Block) -> Block {
        lanewise!(self.simd, add_f64s, a, b)
    }

    #[inline(always)]
    fn mul(&mut self, a: Block, b: Block) -> Block {
        self.add_times(None, a, b)
    }

    #[inline(always)]
    fn div(&mut self, a: Block, b: Block) -> Block {
        lanewise!(self.simd, div_f64s, a, b)
    }

    #[inline(always)]
    fn sqrt(&mut self, a: Block) -> Block {
        lanewise!(self.simd, sqrt_f64s, a)
    }

    fn unary(&mut self, op: Unary, a: Block) -> Block {
        a.map(|x| op.apply(x))
    }

    fn binary(&mut self, op: Binary, a: Block, b: Block) -> Block {
        std::array::from_fn(|lane| op.apply(a[lane], b[lane]))
    }

    #[inline(always)]
    fn add_product(&mut self, sum: Option<Block>, factor: Block, at: usize) -> Block {
        self.add_times(sum, factor, self.series[at])
    }

    #[inline(always)]
    fn sum(&mut self, terms: std::ops::Range<usize>, k: usize) -> Block {
        let (places, weights) = (&self.layout.shape.places[terms.clone()], &self.layout.weights[terms]);
        let numbers = self.series[k..].as_flattened();
        let mut sum = self.add_times(None, weights[0], Self::gather(numbers, places[0]));
        for (&places, &weights) in places[1..].iter().zip(&weights[1..]) {
            sum = self.add_times(Some(sum), weights, Self::gather(numbers, places));
        }
        sum
    }

    #[inline(always)]
    fn unit(&mut self) -> Block {
        [self.unit; LANES]
    }
}
