//! Arithmetic on whole states.

use crate::platform::simd::for_parts;

/// So many numbers of a long state are folded at a time.
const BLOCK: usize = 128;

/// Makes at least `count` buffers, each of length `len`.
pub(super) fn provide(buffers: &mut Vec<Vec<f64>>, count: usize, len: usize) {
    buffers.resize_with(buffers.len().max(count), Vec::new);
    buffers.iter_mut().for_each(|buffer| buffer.resize(len, 0.0));
}

/// out = y + h k
#[inline]
pub(crate) fn advance(out: &mut [f64], y: &[f64], h: f64, k: &[f64]) {
    for_parts(
        out,
        #[inline(always)]
        |start, out| advance_few(out, &y[start..], h, &k[start..]),
    );
}

#[inline(always)]
fn advance_few(out: &mut [f64], y: &[f64], h: f64, k: &[f64]) {
    for ((out, y), k) in out.iter_mut().zip(y).zip(k) {
        *out = y + h * k;
    }
}

/// y += h k
#[inline]
pub(crate) fn accumulate(y: &mut [f64], h: f64, k: &[f64]) {
    for_parts(
        y,
        #[inline(always)]
        |start, y| y.iter_mut().zip(&k[start..]).for_each(|(y, k)| *y += h * k),
    );
}

/// For each component, folds `add(so far, weight, kᵢ, k₀)` over the terms (i, weight), from 0. Several
/// go together in registers, so a large state is walked once. `finish` gets their part of `out`, its
/// place, and their folds.
#[inline(always)]
pub(super) fn fold_terms(
    out: &mut [f64],
    terms: &[(usize, f64)],
    k: &[Vec<f64>],
    add: impl Fn(f64, f64, f64, f64) -> f64 + Copy + Sync,
    finish: impl Fn(&mut [f64], usize, &[f64]) + Copy + Sync,
) {
    /// Takes groups of N from the front, and returns what is left with its place.
    #[inline(always)]
    fn part<'a, const N: usize>(
        (mut at, out): (usize, &'a mut [f64]),
        terms: &[(usize, f64)],
        k: &[Vec<f64>],
        add: impl Fn(f64, f64, f64, f64) -> f64,
        finish: impl Fn(&mut [f64], usize, &[f64]),
    ) -> (usize, &'a mut [f64]) {
        let (groups, rest) = out.as_chunks_mut::<N>();
        for out in groups {
            let (mut folds, first) = ([0.0; N], &k[0][at..at + N]);
            for &(index, weight) in terms {
                let slopes = &k[index][at..at + N];
                for lane in 0..N {
                    folds[lane] = add(folds[lane], weight, slopes[lane], first[lane]);
                }
            }
            finish(out, at, &folds);
            at += N;
        }
        (at, rest)
    }
    match out.len() {
        2 => _ = part::<2>((0, out), terms, k, add, finish),
        3 => _ = part::<3>((0, out), terms, k, add, finish),
        4 => _ = part::<4>((0, out), terms, k, add, finish),
        _ => outlined(|| {
            for_parts(
                out,
                #[inline(always)]
                |start, out| {
                    let (blocks, rest) = out.split_at_mut(if out.len() < BLOCK { 0 } else { out.len() });
                    // The compiler vectorises only loops whose length it does not know.
                    for (at, out) in (start..).step_by(BLOCK).zip(blocks.chunks_mut(BLOCK)) {
                        let mut folds = [0.0; BLOCK];
                        let (folds, first) = (&mut folds[..out.len()], &k[0][at..]);
                        for &(index, weight) in terms {
                            for ((fold, &slope), &first) in folds.iter_mut().zip(&k[index][at..]).zip(first) {
                                *fold = add(*fold, weight, slope, first);
                            }
                        }
                        finish(out, at, folds);
                    }
                    let rest = part::<16>((start, rest), terms, k, add, finish);
                    let rest = part::<4>(rest, terms, k, add, finish);
                    part::<1>(rest, terms, k, add, finish);
                },
            )
        }),
    }
}

/// Keeps the way for long vectors out of the code for short ones.
#[inline(never)]
fn outlined(work: impl FnOnce()) {
    work();
}

/// out = y + h Σ wᵢ kᵢ, for terms (i, wᵢ). The small terms are summed first, so that y is rounded once.
#[inline(always)]
pub(super) fn combine(out: &mut [f64], y: Option<&[f64]>, h: f64, terms: &[(usize, f64)], k: &[Vec<f64>]) {
    fold_terms(
        out,
        terms,
        k,
        |sum, weight, slope, _| sum + weight * slope,
        #[inline(always)]
        |out, at, sums| advance_few(out, y.map_or(&[0.0; BLOCK], |y| &y[at..at + sums.len()]), h, sums),
    );
}
