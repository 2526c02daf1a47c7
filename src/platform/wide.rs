//! A vector of numbers in SIMD lanes, with operators.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::{__m128d, __m256d};
use std::ops::{Add, Div, Mul, Sub};
use std::slice::{from_mut, from_ref};

use nalgebra::Vector6;
use pulp::Simd;
#[cfg(target_arch = "x86_64")]
use pulp::bytemuck::cast;
use pulp::bytemuck::{cast_slice, cast_slice_mut};

#[derive(Clone, Copy)]
pub(crate) struct Wide<S: Simd> {
    pub simd: S,
    lanes: S::f64s,
}

macro_rules! binary {
    ($visibility:vis $name:ident, $instruction:ident) => {
        #[inline(always)]
        $visibility fn $name(self, other: Self) -> Self {
            Self { lanes: self.simd.$instruction(self.lanes, other.lanes), ..self }
        }
    };
    ($($operator:ident, $name:ident, $instruction:ident;)*) => {$(
        impl<S: Simd> $operator for Wide<S> {
            type Output = Self;
            binary!($name, $instruction);
        }
    )*};
}

binary! {
    Add, add, add_f64s;
    Sub, sub, sub_f64s;
    Mul, mul, mul_f64s;
    Div, div, div_f64s;
}

impl<S: Simd> Wide<S> {
    binary!(pub max, max_f64s);
    binary!(pub min, min_f64s);

    #[inline(always)]
    pub fn splat(simd: S, number: f64) -> Self {
        Self { simd, lanes: simd.splat_f64s(number) }
    }

    #[inline(always)]
    pub fn load(simd: S, numbers: &[f64], at: usize) -> Self {
        Self { simd, lanes: super::simd::load::<S>(numbers, at) }
    }

    #[inline(always)]
    pub fn store(self, numbers: &mut [f64], at: usize) {
        super::simd::store::<S>(numbers, at, self.lanes);
    }

    /// A number in all lanes.
    #[inline(always)]
    pub fn constant(self, number: f64) -> Self {
        Self::splat(self.simd, number)
    }

    /// The numbers at the first of these places.
    #[inline(always)]
    pub fn gather(simd: S, numbers: &[f64], places: &[u32]) -> Self {
        let mut all = Self::splat(simd, 0.0);
        for (lane, &place) in cast_slice_mut(from_mut(&mut all.lanes)).iter_mut().zip(&places[..S::F64_LANES])
        {
            *lane = numbers[place as usize];
        }
        all
    }

    #[inline(always)]
    pub fn numbers(&self) -> &[f64] {
        cast_slice(from_ref(&self.lanes))
    }

    #[inline(always)]
    pub fn greatest(self) -> f64 {
        self.simd.reduce_max_f64s(self.lanes)
    }

    #[inline(always)]
    pub fn where_less(self, other: Self, then: Self, otherwise: Self) -> Self {
        let is_less = self.simd.less_than_f64s(self.lanes, other.lanes);
        Self { lanes: self.simd.select_f64s(is_less, then.lanes, otherwise.lanes), ..self }
    }

    /// self + a b
    #[inline(always)]
    pub fn plus_product(self, a: Self, b: Self) -> Self {
        Self { lanes: self.simd.mul_add_e_f64s(a.lanes, b.lanes, self.lanes), ..self }
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        Self { lanes: self.simd.abs_f64s(self.lanes), ..self }
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self { lanes: self.simd.sqrt_f64s(self.lanes), ..self }
    }

    #[inline(always)]
    pub fn where_zero(self, then: Self, otherwise: Self) -> Self {
        let is_zero = self.simd.equal_f64s(self.lanes, self.simd.splat_f64s(0.0));
        Self { lanes: self.simd.select_f64s(is_zero, then.lanes, otherwise.lanes), ..self }
    }
}

/// A vector in each lane.
#[derive(Clone, Copy)]
pub(crate) struct Wide3<S: Simd>(pub [Wide<S>; 3]);

impl<S: Simd> Wide3<S> {
    /// From three columns that are `stride` apart.
    #[inline(always)]
    pub fn load(simd: S, numbers: &[f64], at: usize, stride: usize) -> Self {
        Self([
            Wide::load(simd, numbers, at),
            Wide::load(simd, numbers, at + stride),
            Wide::load(simd, numbers, at + 2 * stride),
        ])
    }

    #[inline(always)]
    pub fn store(self, numbers: &mut [f64], at: usize, stride: usize) {
        for (axis, part) in self.0.into_iter().enumerate() {
            part.store(numbers, at + axis * stride);
        }
    }

    #[inline(always)]
    pub fn dot(self, Self([x, y, z]): Self) -> Wide<S> {
        self.0[0] * x + self.0[1] * y + self.0[2] * z
    }

    #[inline(always)]
    pub fn cross(self, Self([x, y, z]): Self) -> Self {
        let Self([a, b, c]) = self;
        Self([b * z - c * y, c * x - a * z, a * y - b * x])
    }

    #[inline(always)]
    pub fn times(self, factor: Wide<S>) -> Self {
        Self([self.0[0] * factor, self.0[1] * factor, self.0[2] * factor])
    }

    /// self + factor other
    #[inline(always)]
    pub fn plus(self, factor: Wide<S>, Self([x, y, z]): Self) -> Self {
        Self([self.0[0] + factor * x, self.0[1] + factor * y, self.0[2] + factor * z])
    }
}

/// Moves items of six numbers into the lanes of six vectors, and back.
#[derive(Clone, Copy)]
pub(crate) struct Transposer<S> {
    simd: S,
    #[cfg(target_arch = "x86_64")]
    avx: Option<pulp::x86::V3>,
}

impl<S: Simd> Transposer<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self {
            simd,
            #[cfg(target_arch = "x86_64")]
            avx: if S::F64_LANES >= 4 { pulp::x86::V3::try_new() } else { None },
        }
    }

    /// The items at the first of these places, one in each lane.
    #[inline(always)]
    pub fn gather(self, items: &[Vector6<f64>], places: &[u32]) -> [Wide<S>; 6] {
        let (mut parts, places) = ([Wide::splat(self.simd, 0.0); 6], &places[..S::F64_LANES]);
        #[cfg(target_arch = "x86_64")]
        if S::F64_LANES >= 4 {
            let low = self.gather_four(items, places);
            let high = self.gather_four(items, &places[S::F64_LANES - 4..]);
            for (at, part) in parts.iter_mut().enumerate() {
                part.lanes = if S::F64_LANES == 4 { cast(low[at]) } else { cast([low[at], high[at]]) };
            }
            return parts;
        }
        for (lane, &place) in places.iter().enumerate() {
            for (part, &number) in parts.iter_mut().zip(&items[place as usize].data.0[0]) {
                cast_slice_mut(from_mut(&mut part.lanes))[lane] = number;
            }
        }
        parts
    }

    #[inline(always)]
    pub fn scatter(self, parts: &[Wide<S>; 6], items: &mut [Vector6<f64>], places: &[u32]) {
        let places = &places[..S::F64_LANES];
        #[cfg(target_arch = "x86_64")]
        if S::F64_LANES >= 4 {
            let (mut low, mut high) = ([cast([0.0; 4]); 6], [cast([0.0; 4]); 6]);
            for (at, part) in parts.iter().enumerate() {
                [low[at], high[at]] =
                    if S::F64_LANES == 4 { [cast(part.lanes); 2] } else { cast(part.lanes) };
            }
            self.scatter_four(low, items, places);
            if S::F64_LANES == 8 {
                self.scatter_four(high, items, &places[4..]);
            }
            return;
        }
        for (lane, &place) in places.iter().enumerate() {
            for (part, number) in parts.iter().zip(&mut items[place as usize].data.0[0]) {
                *number = cast_slice(from_ref(&part.lanes))[lane];
            }
        }
    }
}

/// Two parts at a time: items 0 and 2 fill one vector, and 1 and 3 another, and those are interleaved.
#[cfg(target_arch = "x86_64")]
impl<S: Simd> Transposer<S> {
    #[inline(always)]
    fn gather_four(self, items: &[Vector6<f64>], places: &[u32]) -> [__m256d; 6] {
        let (avx, mut parts) = (self.avx.expect("four lanes need AVX").avx, [cast([0.0; 4]); 6]);
        let pairs = |lane: usize| -> [[f64; 2]; 3] { cast(items[places[lane] as usize].data.0[0]) };
        let (a, b, c, d) = (pairs(0), pairs(1), pairs(2), pairs(3));
        for pair in 0..3 {
            let even = avx._mm256_set_m128d(cast(c[pair]), cast(a[pair]));
            let odd = avx._mm256_set_m128d(cast(d[pair]), cast(b[pair]));
            (parts[2 * pair], parts[2 * pair + 1]) =
                (avx._mm256_unpacklo_pd(even, odd), avx._mm256_unpackhi_pd(even, odd));
        }
        parts
    }

    #[inline(always)]
    fn scatter_four(self, parts: [__m256d; 6], items: &mut [Vector6<f64>], places: &[u32]) {
        let avx = self.avx.expect("four lanes need AVX").avx;
        let [mut a, mut b, mut c, mut d]: [[__m128d; 3]; 4] = cast([[0.0; 6]; 4]);
        for pair in 0..3 {
            [a[pair], c[pair]] = cast(avx._mm256_unpacklo_pd(parts[2 * pair], parts[2 * pair + 1]));
            [b[pair], d[pair]] = cast(avx._mm256_unpackhi_pd(parts[2 * pair], parts[2 * pair + 1]));
        }
        let mut write =
            |lane: usize, pairs: [__m128d; 3]| items[places[lane] as usize].data.0[0] = cast(pairs);
        (write(0, a), write(1, b), write(2, c), write(3, d)).0
    }
}
