//! Lower bounds on the distances of many pairs at once, in SIMD lanes. See [`Features::clearance`].

use pulp::{Simd, WithSimd};

use crate::geometry::Features;
use crate::platform::simd::processor;
use crate::platform::wide::{Wide, Wide3};

/// Some pairs of one kind.
#[derive(Default)]
pub(super) struct Clearances {
    /// For each corner, its row in each pair.
    rows: [Vec<u32>; 4],
    /// Along the line between their closest points before a move: then, and after it.
    pub found: [Vec<f64>; 2],
}

impl Clearances {
    /// Without a second set of positions, nothing moves.
    #[inline(always)]
    pub fn measure(
        &mut self,
        features: Features,
        ends: (&[f64], Option<&[f64]>),
        pairs: impl ExactSizeIterator<Item = [u32; 4]>,
    ) {
        let len = pairs.len().next_multiple_of(8);
        self.rows.iter_mut().for_each(|rows| rows.resize(len, 0));
        self.found.iter_mut().for_each(|found| found.resize(len, 0.0));
        for (at, corners) in pairs.enumerate() {
            self.rows.iter_mut().zip(corners).for_each(|(rows, row)| rows[at] = row);
        }
        self.run(features, ends);
    }

    fn run(&mut self, features: Features, ends: (&[f64], Option<&[f64]>)) {
        processor().dispatch(Work(self, features, ends));
    }
}

struct Work<'a>(&'a mut Clearances, Features, (&'a [f64], Option<&'a [f64]>));

impl WithSimd for Work<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(Clearances { rows, found }, features, (from, to)) = self;
        for at in (0..rows[0].len()).step_by(S::F64_LANES) {
            let others = offsets(simd, from, rows, at);
            let offset =
                if features == Features::Edges { between_edges(others) } else { to_triangle(others) };
            let length = offset.dot(offset).sqrt();
            let away = offset.times(length.where_zero(length, length.constant(1.0) / length));
            let before = clearance(features, away, others);
            before.store(&mut found[0], at);
            match to {
                Some(to) => clearance(features, away, offsets(simd, to, rows, at)).store(&mut found[1], at),
                None => before.store(&mut found[1], at),
            }
        }
    }
}

#[inline(always)]
fn minus<S: Simd>(Wide3([a, b, c]): Wide3<S>, Wide3([x, y, z]): Wide3<S>) -> Wide3<S> {
    Wide3([a - x, b - y, c - z])
}

#[inline(always)]
fn corner<S: Simd>(simd: S, columns: &[f64], rows: &[u32]) -> Wide3<S> {
    let len = columns.len() / 3;
    Wide3([
        Wide::gather(simd, &columns[..len], rows),
        Wide::gather(simd, &columns[len..][..len], rows),
        Wide::gather(simd, &columns[2 * len..][..len], rows),
    ])
}

/// From the first corner to the other three.
#[inline(always)]
fn offsets<S: Simd>(simd: S, columns: &[f64], rows: &[Vec<u32>; 4], at: usize) -> [Wide3<S>; 3] {
    let first = corner(simd, columns, &rows[0][at..]);
    let mut all = [first; 3];
    for (offset, rows) in all.iter_mut().zip(&rows[1..]) {
        *offset = minus(corner(simd, columns, &rows[at..]), first);
    }
    all
}

/// `away` points to the second side.
#[inline(always)]
fn clearance<S: Simd>(features: Features, away: Wide3<S>, [b, c, d]: [Wide3<S>; 3]) -> Wide<S> {
    let (b, far) = (away.dot(b), away.dot(c).min(away.dot(d)));
    if features == Features::Edges { far - b.max(b.constant(0.0)) } else { far.min(b) }
}

/// The quotient, between 0 and 1.
#[inline(always)]
fn share<S: Simd>(product: Wide<S>, square: Wide<S>) -> Wide<S> {
    let zero = product.constant(0.0);
    zero.where_less(product, (product / square).min(zero.constant(1.0)), zero)
}

#[inline(always)]
fn between_edges<S: Simd>([u, w, end]: [Wide3<S>; 3]) -> Wide3<S> {
    let v = minus(end, w);
    let across = u.cross(v);
    let first = share(w.cross(v).dot(across), across.dot(across));
    let theirs = w.plus(share(minus(u.times(first), w).dot(v), v.dot(v)), v);
    minus(theirs, u.times(share(theirs.dot(u), u.dot(u))))
}

#[inline(always)]
fn to_triangle<S: Simd>([a, b, c]: [Wide3<S>; 3]) -> Wide3<S> {
    let (normal, zero) = (minus(b, a).cross(minus(c, a)), a.0[0].constant(0.0));
    let (mut nearest, mut least, mut inside) = (a, zero.constant(f64::INFINITY), zero.constant(1.0));
    for (from, to) in [(a, b), (b, c), (c, a)] {
        let along = minus(to, from);
        let offset = from.plus(share(zero - from.dot(along), along.dot(along)), along);
        let square = offset.dot(offset);
        for (nearest, part) in nearest.0.iter_mut().zip(offset.0) {
            *nearest = square.where_less(least, part, *nearest);
        }
        (least, inside) = (least.min(square), inside.min(from.cross(along).dot(normal)));
    }
    let foot = normal.times(normal.dot(a) / normal.dot(normal));
    for (nearest, part) in nearest.0.iter_mut().zip(foot.0) {
        *nearest = zero.where_less(inside, part, *nearest);
    }
    nearest
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::collision::vector_at;

    proptest! {
        #![proptest_config(crate::testing::seeded(200))]

        #[test]
        fn at_rest_they_are_the_distances(columns in prop::collection::vec(-1.0..1.0f64, 12), are_edges: bool) {
            let (features, mut all) = (if are_edges { Features::Edges } else { Features::VertexTriangle }, Clearances::default());
            all.measure(features, (&columns, None), [[0, 1, 2, 3]].into_iter());
            let distance = features.closest(&[0, 1, 2, 3].map(|row| vector_at(&columns, 4, row))).distance;
            prop_assert!((all.found[0][0] - distance).abs() < 1e-9);
        }
    }
}
