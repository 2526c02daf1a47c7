//! Loops over many numbers, in the widest instructions that the processor has.

use crate::platform::threads;
use crate::thresholds::{MIN_LEN_FOR_ALIGNING, MIN_LEN_FOR_SIMD, MIN_LEN_FOR_THREADS};

const PART: usize = 1 << 14;

/// Runs `work`, which must be inlined always, as compiled for this processor.
#[inline(always)]
pub(crate) fn widest<T>(work: impl FnOnce() -> T) -> T {
    processor().dispatch(work)
}

/// Runs `work`, which must be inlined always, on parts of `out`, each with its place. How `out` is
/// cut up varies, so no number's result may depend on that.
#[inline(always)]
pub(crate) fn for_parts(out: &mut [f64], work: impl Fn(usize, &mut [f64]) + Sync) {
    if out.len() < MIN_LEN_FOR_SIMD {
        return work(0, out);
    }
    share_out(out, &|start, part| {
        widest(
            #[inline(always)]
            || work(start, part),
        )
    });
}

/// Starts to bring the first of these numbers into the cache.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub(crate) fn prefetch(numbers: &[f64]) {
    #[cfg(target_arch = "x86_64")]
    #[expect(unsafe_code)]
    // SAFETY: every x86-64 processor has SSE, and a prefetch reads nothing that the program sees.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(numbers.as_ptr().cast());
    }
}

/// Adds four `parts` to four `sums`. Our level of optimisation would do that one by one.
#[inline(always)]
pub(crate) fn add_four(sums: &mut [f64], parts: &[f64]) {
    for (sums, parts) in sums[..4].as_chunks_mut::<2>().0.iter_mut().zip(parts[..4].as_chunks::<2>().0) {
        #[cfg(target_arch = "x86_64")]
        #[expect(unsafe_code)]
        // SAFETY: every x86-64 processor has SSE2.
        unsafe {
            use pulp::bytemuck::cast;
            *sums = cast(std::arch::x86_64::_mm_add_pd(cast(*sums), cast(*parts)));
        }
        #[cfg(not(target_arch = "x86_64"))]
        sums.iter_mut().zip(parts).for_each(|(sum, part)| *sum += part);
    }
}

/// Copies the records at these `places`, which come in fours, to four columns that are `stride` apart.
pub(crate) fn gather_fours(records: &[[f64; 4]], places: &[u32], columns: &mut [f64], stride: usize) {
    let (places, record) = (places.as_chunks::<4>().0, move |place: u32| &records[place as usize]);
    let (first, second) = columns.split_at_mut(2 * stride);
    let ((a, b), (c, d)) = (first.split_at_mut(stride), second.split_at_mut(stride));
    let [a, b, c, d] = [a, b, c, d].map(|column| column.as_chunks_mut::<4>().0);
    let rows = places.iter().zip(a.iter_mut().zip(b).zip(c.iter_mut().zip(d)));
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = pulp::x86::V3::try_new().filter(|_| !matches!(processor(), pulp::Arch::Scalar)) {
        use pulp::bytemuck::{cast, cast_ref};
        simd.vectorize(
            #[inline(always)]
            move || {
                for (&[p, q, r, s], ((a, b), (c, d))) in rows {
                    let (p, q, r, s) = (record(p), record(q), record(r), record(s));
                    for (half, [low, high]) in [[a, b], [c, d]].into_iter().enumerate() {
                        let part = |record: &[f64; 4]| cast(cast_ref::<_, [[f64; 2]; 2]>(record)[half]);
                        let even = simd.avx._mm256_set_m128d(part(r), part(p));
                        let odd = simd.avx._mm256_set_m128d(part(s), part(q));
                        *low = cast(simd.avx._mm256_unpacklo_pd(even, odd));
                        *high = cast(simd.avx._mm256_unpackhi_pd(even, odd));
                    }
                }
            },
        );
        return;
    }
    for (places, ((a, b), (c, d))) in rows {
        (0..4).for_each(|lane| [a[lane], b[lane], c[lane], d[lane]] = *record(places[lane]));
    }
}

/// The lesser of each two; the second, if one is NaN.
#[inline(always)]
pub(crate) fn least_of(a: [f32; 4], b: [f32; 4]) -> [f32; 4] {
    #[cfg(target_arch = "x86_64")]
    #[expect(unsafe_code)]
    // SAFETY: every x86-64 processor has SSE.
    unsafe {
        use pulp::bytemuck::cast;
        cast(std::arch::x86_64::_mm_min_ps(cast(a), cast(b)))
    }
    #[cfg(not(target_arch = "x86_64"))]
    std::array::from_fn(|at| if a[at] < b[at] { a[at] } else { b[at] })
}

/// A bit for each of these that is negative.
#[inline(always)]
pub(crate) fn sign_bits(lanes: [i8; 16]) -> u32 {
    #[cfg(target_arch = "x86_64")]
    #[expect(unsafe_code)]
    // SAFETY: every x86-64 processor has SSE2.
    unsafe {
        std::arch::x86_64::_mm_movemask_epi8(pulp::bytemuck::cast(lanes)) as u32
    }
    #[cfg(not(target_arch = "x86_64"))]
    lanes.iter().rev().fold(0, |bits, &lane| bits << 1 | u32::from(lane < 0))
}

/// How many numbers come before a new line of the cache. A store across two lines costs far more.
#[inline(always)]
pub(crate) fn before_alignment(numbers: &[f64]) -> usize {
    numbers.as_ptr().addr().wrapping_neg() % 64 / size_of::<f64>()
}

#[inline]
fn share_out(out: &mut [f64], work: &(dyn Fn(usize, &mut [f64]) + Sync)) {
    if out.len() < MIN_LEN_FOR_ALIGNING {
        return work(0, out);
    }
    let first = before_alignment(out);
    let (head, out) = out.split_at_mut(first);
    work(0, head);
    if out.len() < MIN_LEN_FOR_THREADS {
        return work(first, out);
    }
    threads::for_each(out.chunks_mut(PART).enumerate(), |(index, part)| work(first + index * PART, part));
}

/// Whether `test`, which must be inlined always, holds for each part.
#[inline(always)]
pub(crate) fn holds_for_parts(numbers: &[f64], test: impl Fn(&[f64]) -> bool + Sync) -> bool {
    if numbers.len() < MIN_LEN_FOR_SIMD {
        return test(numbers);
    }
    holds_for_all(numbers, &|part| {
        widest(
            #[inline(always)]
            || test(part),
        )
    })
}

#[inline]
fn holds_for_all(numbers: &[f64], test: &(dyn Fn(&[f64]) -> bool + Sync)) -> bool {
    if numbers.len() < MIN_LEN_FOR_THREADS {
        return test(numbers);
    }
    let mut results = vec![false; numbers.len().div_ceil(PART)];
    threads::for_each(numbers.chunks(PART).zip(&mut results), |(part, result)| *result = test(part));
    !results.contains(&false)
}

#[inline(always)]
pub(crate) fn load<S: pulp::Simd>(numbers: &[f64], at: usize) -> S::f64s {
    S::as_simd_f64s(&numbers[at..at + S::F64_LANES]).0[0]
}

#[inline(always)]
pub(crate) fn store<S: pulp::Simd>(numbers: &mut [f64], at: usize, lanes: S::f64s) {
    S::as_mut_simd_f64s(&mut numbers[at..at + S::F64_LANES]).0[0] = lanes;
}

/// Finds roots and their inverses, which are the slow step of most forces.
#[derive(Clone, Copy)]
pub(crate) struct Roots<S> {
    simd: S,
    #[cfg(target_arch = "x86_64")]
    avx512: Option<pulp::x86::V4>,
}

impl<S: pulp::Simd> Roots<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self {
            simd,
            #[cfg(target_arch = "x86_64")]
            avx512: if S::F64_LANES == 8 { pulp::x86::V4::try_new() } else { None },
        }
    }

    /// [√x, 1/√x] for two vectors, to a unit or two of the last digit. A 0 or a NaN in one may spoil the other.
    #[inline(always)]
    pub fn of(self, [a, b]: [S::f64s; 2]) -> [[S::f64s; 2]; 2] {
        let simd = self.simd;
        #[cfg(target_arch = "x86_64")]
        if let (8, Some(avx512)) = (S::F64_LANES, self.avx512) {
            use pulp::bytemuck::cast;
            let first = self.refine(a, cast(avx512.avx512f._mm512_rsqrt14_pd(cast(a))));
            let second = self.refine(b, cast(avx512.avx512f._mm512_rsqrt14_pd(cast(b))));
            return [[simd.mul_f64s(a, first), first], [simd.mul_f64s(b, second), second]];
        }
        // One division serves both.
        let (first, second) = (simd.sqrt_f64s(a), simd.sqrt_f64s(b));
        let both = simd.div_f64s(simd.splat_f64s(1.0), simd.mul_f64s(first, second));
        [[first, simd.mul_f64s(both, second)], [second, simd.mul_f64s(both, first)]]
    }

    /// From 14 bits of y = 1/√x to all, by the series of y/√(1 − e), where e = 1 − x y².
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn refine(self, x: S::f64s, y: S::f64s) -> S::f64s {
        let simd = self.simd;
        let e = simd.negate_mul_add_e_f64s(simd.mul_f64s(x, y), y, simd.splat_f64s(1.0));
        let tail = simd.mul_add_e_f64s(e, simd.splat_f64s(5.0 / 16.0), simd.splat_f64s(3.0 / 8.0));
        simd.mul_add_e_f64s(simd.mul_f64s(y, e), simd.mul_add_e_f64s(e, tail, simd.splat_f64s(0.5)), y)
    }
}

/// The widest instructions that the processor has.
#[inline(always)]
pub(crate) fn processor() -> pulp::Arch {
    #[cfg(test)]
    if let Some(chosen) = CHOSEN.get() {
        return chosen;
    }
    pulp::Arch::new()
}

#[cfg(test)]
thread_local! {
    static CHOSEN: std::cell::Cell<Option<pulp::Arch>> = const { std::cell::Cell::new(None) };
}

/// What `work` gives with each kind of instructions that the processor has, the plainest first.
#[cfg(test)]
pub(crate) fn on_each_processor<T>(mut work: impl FnMut() -> T) -> Vec<T> {
    let mut all = vec![pulp::Arch::Scalar];
    #[cfg(target_arch = "x86_64")]
    all.extend(pulp::x86::V3::try_new().map(pulp::Arch::V3));
    all.push(pulp::Arch::new());
    let _restore = super::guard::Guard::new((), |()| CHOSEN.set(None));
    all.into_iter().map(|it| (CHOSEN.set(Some(it)), work()).1).collect()
}

#[inline(always)]
pub(crate) fn dot<S: pulp::Simd>(simd: S, a: [S::f64s; 3], b: [S::f64s; 3]) -> S::f64s {
    simd.mul_add_e_f64s(a[2], b[2], simd.mul_add_e_f64s(a[1], b[1], simd.mul_f64s(a[0], b[0])))
}
