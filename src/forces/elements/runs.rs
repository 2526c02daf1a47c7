//! Moves vectors between the columns of bodies and those of elements. Four places that follow each other go at once.

use crate::platform::simd::{add_four, prefetch};

/// The first of the places, if they follow each other.
#[inline(always)]
fn start_of_run([a, b, c, d]: [usize; 4]) -> Option<usize> {
    (b == a + 1 && c == a + 2 && d == a + 3).then_some(a)
}

/// out[i] = from[rows[i]], for a multiple of four rows. Meanwhile the numbers that are `needed` next come from far memory.
#[inline(never)]
pub(super) fn gather([x, y, z]: [&[f64]; 3], rows: &[u32], [a, b, c]: [&mut [f64]; 3], needed: &[f64]) {
    let (y, z, rows) = (&y[..x.len()], &z[..x.len()], rows.as_chunks::<4>().0);
    let (a, b, c) = (a.as_chunks_mut::<4>().0, b.as_chunks_mut::<4>().0, c.as_chunks_mut::<4>().0);
    let (a, b, c) = (&mut a[..rows.len()], &mut b[..rows.len()], &mut c[..rows.len()]);
    let mut lines = needed.as_chunks::<16>().0.iter();
    for (at, &[i, j, k, l]) in rows.iter().enumerate() {
        if let Some(two) = lines.next() {
            prefetch(two);
            prefetch(&two[8..]);
        }
        let [i, j, k, l] = [i as usize, j as usize, k as usize, l as usize];
        if let Some(first) = start_of_run([i, j, k, l]) {
            a[at].copy_from_slice(&x[first..first + 4]);
            b[at].copy_from_slice(&y[first..first + 4]);
            c[at].copy_from_slice(&z[first..first + 4]);
        } else {
            a[at] = [x[i], x[j], x[k], x[l]];
            b[at] = [y[i], y[j], y[k], y[l]];
            c[at] = [z[i], z[j], z[k], z[l]];
        }
    }
}

/// sums[places[i]] += parts[i]
#[inline(never)]
pub(super) fn scatter([a, b, c]: [&[f64]; 3], places: &[u16], [x, y, z]: [&mut [f64]; 3]) {
    let (y, z, len) = (&mut y[..x.len()], &mut z[..x.len()], places.len());
    let (a, b, c, mut at) = (&a[..len], &b[..len], &c[..len], 0);
    for &[i, j, k, l] in places.as_chunks::<4>().0 {
        let Some(first) = start_of_run([i.into(), j.into(), k.into(), l.into()]) else { break };
        add_four(&mut x[first..first + 4], &a[at..at + 4]);
        add_four(&mut y[first..first + 4], &b[at..at + 4]);
        add_four(&mut z[first..first + 4], &c[at..at + 4]);
        at += 4;
    }
    for at in at..len {
        let place = usize::from(places[at]);
        x[place] += a[at];
        y[place] += b[at];
        z[place] += c[at];
    }
}
