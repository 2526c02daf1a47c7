use proptest::prelude::*;

use super::Programme;
use crate::numerics::linear::{Column, Matrix};

fn wholes(count: usize) -> impl Strategy<Value = Vec<f64>> {
    prop::collection::vec((-5..=5).prop_map(f64::from), count)
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

proptest! {
    #![proptest_config(crate::testing::seeded(300))]

    #[test]
    fn the_integer_solver_agrees_with_brute_force(c in wholes(4), rows in prop::collection::vec(wholes(5), 1..5), has_equality: bool) {
        let is_equality = |index: usize| has_equality && index == 0;
        let add = |it: Programme, (index, row): (usize, &Vec<f64>)| if is_equality(index) { it.equal(&row[..4], row[4]) } else { it.at_most(&row[..4], row[4] + 0.5) };
        let programme = rows.iter().enumerate().fold(Programme::linear(c.clone()), add).bounds([[-2.5, 3.0]]).integers([0, 1, 2, 3]);
        let holds = |x: &[f64]| rows.iter().enumerate().all(|(index, row)| dot(row, x) == row[4] || (!is_equality(index) && dot(row, x) < row[4]));
        let lattice = (0..1296).map(|code| [1, 6, 36, 216].map(|place| f64::from(code / place % 6 - 2)));
        match (programme.solve(), lattice.filter(|x| holds(x)).map(|x| dot(&c, &x)).reduce(f64::min)) {
            (Ok(found), Some(least)) => prop_assert!(found.value == least && holds(&found.x) && found.x.iter().all(|x| x.fract() == 0.0)),
            (Err(error), None) => prop_assert!(error.message().contains("infeasible")),
            disagreement => prop_assert!(false, "{disagreement:?}"),
        }
    }

    /// The costs are made from x and multipliers that meet the conditions of optimality, degenerate ones included.
    #[test]
    fn a_planted_optimum_is_found_in_any_unit(
        (x, root) in (wholes(4), wholes(16)),
        rows in prop::collection::vec((wholes(4), -2..3i32), 1..8),
        rank in 0..=4usize,
        power in -6..7,
    ) {
        let (x, root, unit) = (Column::from(x), Matrix::from_vec(4, 4, root).rows(0, rank).into_owned(), 10f64.powi(power));
        let p = root.tr_mul(&root);
        let q = rows.iter().fold(-&p * &x, |q, (a, pull)| q - Column::from(a.clone()) * f64::from(*pull).max(0.0));
        let start = if rank == 0 { Programme::linear((&q * unit).as_slice()).bounds([[f64::NEG_INFINITY, f64::INFINITY]]) } else { Programme::quadratic(p.clone(), (&q * unit).as_slice()) };
        let programme = rows.iter().fold(start, |it, (a, pull)| it.at_most(a.clone(), unit * (dot(a, x.as_slice()) - f64::from(*pull).min(0.0))));
        let (found, least) = (programme.solve().unwrap(), (&p * &x).dot(&x) / 2.0 + q.dot(&x));
        prop_assert!((found.value / (unit * unit) - least).abs() < 1e-8 * (1.0 + least.abs()), "{found:?}, not {least}");
        prop_assert!(p.determinant() < 0.5 || (Column::from(found.x) / unit - x).amax() < 1e-7);
    }
}
