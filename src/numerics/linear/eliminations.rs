//! The textbook eliminations, on the augmented matrix [A | B].

use super::{Matrix, Pivoting};

/// Gauss clears below each pivot and substitutes back; Gauss-Jordan also `clears_above`.
pub(super) fn eliminate(a: &Matrix, b: &Matrix, pivoting: Pivoting, clears_above: bool) -> Matrix {
    let n = a.nrows();
    let mut both = a.clone().insert_columns(n, b.ncols(), 0.0);
    both.columns_mut(n, b.ncols()).copy_from(b);
    let mut unknowns: Vec<usize> = (0..n).collect();
    for k in 0..n {
        let searched = if pivoting == Pivoting::Full { n - k } else { 1 };
        let (row, column) = both.view((k, k), (n - k, searched)).iamax_full();
        both.swap_rows(k, k + row);
        both.swap_columns(k, k + column);
        unknowns.swap(k, k + column);

        let (pivot, first) = (both[(k, k)], if clears_above { 0 } else { k });
        for later in k + 1..both.ncols() {
            let share = both[(k, later)] / pivot;
            let (pivots, mut target) = both.columns_range_pair_mut(k, later);
            target.rows_range_mut(first..).axpy(-share, &pivots.rows_range(first..), 1.0);
            target[k] = share;
        }
    }
    let mut found = both.columns(n, b.ncols()).into_owned();
    if !clears_above {
        let upper = Matrix::from_fn(n, n, |i, j| if i == j { 1.0 } else { both[(i, j)] });
        upper.solve_upper_triangular_mut(&mut found);
    }
    let mut x = found.clone();
    unknowns.iter().enumerate().for_each(|(row, &unknown)| x.set_row(unknown, &found.row(row)));
    x
}
