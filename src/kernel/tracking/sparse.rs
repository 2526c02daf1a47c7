//! A sparse Jacobian in one pass: each entry's gradient is merged from those of its parents.

use std::ops::Range;

use super::{Scalar, TAPE, briefly, loss};
use crate::error::Result;
use crate::platform::budget;

/// (row, column, value)
type Entries = Vec<(u32, u32, f64)>;

/// The values of `f` at `x`, and its derivatives with every other tracked number held still. It must add no block.
pub(crate) fn sparse_jacobian(
    x: &[f64],
    f: impl FnOnce(&[Scalar]) -> Result<Vec<Scalar>>,
) -> Result<(Vec<f64>, Entries)> {
    briefly(|mark| {
        let outputs = f(&x.iter().map(|&x| Scalar::source(x)).collect::<Vec<_>>())?;
        loss().map_or(Ok(()), Err)?;
        TAPE.with_borrow(|tape| {
            debug_assert_eq!(tape.blocks.len(), mark.blocks, "a block has no sparse derivatives");
            let mut parts: Vec<(u32, f64)> = (0..x.len() as u32).map(|column| (column, 1.0)).collect();
            let mut gradients: Vec<Range<usize>> = (0..x.len()).map(|at| at..at + 1).collect();
            gradients.resize((tape.next_id - mark.id) as usize, 0..0);
            let of = |gradients: &[Range<usize>], id: u32| {
                id.checked_sub(mark.id).map_or(0..0, |at| gradients[at as usize].clone())
            };
            for entry in &tape.entries[mark.entries..] {
                let (mut sides, start) = (entry.parents.map(|id| of(&gradients, id)), parts.len());
                if start + sides[0].len() + sides[1].len() > parts.capacity() {
                    budget::reserve(start, 16)?;
                }
                while let Some(column) =
                    sides.iter().filter(|it| !it.is_empty()).map(|it| parts[it.start].0).min()
                {
                    let mut sum = 0.0;
                    for (side, partial) in sides.iter_mut().zip(entry.partials) {
                        if side.start < side.end && parts[side.start].0 == column {
                            sum += partial * parts[side.start].1;
                            side.start += 1;
                        }
                    }
                    parts.push((column, sum));
                }
                gradients[(entry.id - mark.id) as usize] = start..parts.len();
            }
            let row = |(output, row): (&Scalar, u32)| {
                parts[of(&gradients, output.id())].iter().map(move |&(column, slope)| (row, column, slope))
            };
            let entries = outputs.iter().zip(0..).flat_map(row).collect();
            Ok((outputs.iter().map(|it| it.value()).collect(), entries))
        })
    })
}
