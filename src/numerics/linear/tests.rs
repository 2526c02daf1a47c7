use proptest::prelude::*;

use super::*;

fn matrices(rows: usize, cols: usize) -> impl Strategy<Value = Matrix> {
    prop::collection::vec(-1.0..1.0f64, rows * cols)
        .prop_map(move |entries| Matrix::from_vec(rows, cols, entries))
}

/// A product of whole numbers, whose rank is at most its inner size.
fn low_rank() -> impl Strategy<Value = Matrix> {
    let whole = |a: Matrix| a.map(|entry| (3.0 * entry).round());
    (1..7usize, 1..4usize, 1..7usize)
        .prop_flat_map(|(m, k, n)| (matrices(m, k), matrices(k, n)))
        .prop_map(move |(a, b)| whole(a) * whole(b))
}

proptest! {
    #![proptest_config(crate::testing::seeded(200))]

    #[test]
    fn every_method_gives_back_a_known_solution_in_any_units(
        (a, x, units) in (1..20usize).prop_flat_map(|n| (matrices(n, n), matrices(n, 2), matrices(n, 1))),
    ) {
        let definite = a.tr_mul(&a) + Matrix::identity(a.nrows(), a.nrows());
        let in_units = a.map_with_location(|i, _, entry| entry * 1e30f64.powf(units[i]));
        let pivoted = ["lu", "gauss", "gauss_jordan"].into_iter().flat_map(|name| [(name, Pivoting::Partial), (name, Pivoting::Full)]);
        for (name, pivoting) in pivoted.chain(["qr", "svd", "cholesky"].map(|name| (name, Pivoting::Partial))) {
            let a = if name == "cholesky" { &definite } else { &in_units };
            let factors = Factors::by(a, name, pivoting).unwrap();
            prop_assert!((factors.solve(&(a * &x)).unwrap() - &x).amax() < 1e-14 * factors.condition(), "{name}");
        }
    }

    #[test]
    fn least_squares_meets_the_normal_equations_with_the_least_norm(a in low_rank(), b in matrices(6, 1)) {
        let (svd, b) = (Svd::new(&a).unwrap(), b.rows(0, a.nrows()).into_owned());
        prop_assert!((&svd.u * Matrix::from_diagonal(&svd.s.clone().into()) * &svd.vt - &a).amax() < 1e-12);
        let x = least_squares(&a, &b, None).unwrap().0;
        prop_assert!(a.tr_mul(&(&a * &x - &b)).amax() < 1e-11 && svd.rank(None) <= 3);
        // Tikhonov's solution tends to that of least norm.
        let damped = (a.tr_mul(&a) + Matrix::identity(a.ncols(), a.ncols()) * 1e-7).lu().solve(&a.tr_mul(&b)).unwrap();
        prop_assert!((damped - &x).amax() < 1e-3 * (1.0 + x.amax()));
        prop_assert!(a.nrows() <= 3 || !a.is_square() || Factors::new(&a).is_err_and(|error| error.message().contains("singular")));
    }

    #[test]
    fn eigenvalues_sum_to_the_trace_and_symmetric_ones_have_their_vectors(a in (1..12usize).prop_flat_map(|n| matrices(n, n))) {
        let values = eigenvalues(&a).unwrap();
        prop_assert!((values.iter().map(|[re, _]| re).sum::<f64>() - a.trace()).abs() < 1e-12);
        prop_assert!((values.iter().map(|[re, im]| re * re - im * im).sum::<f64>() - (&a * &a).trace()).abs() < 1e-11);
        let symmetric = &a + a.transpose();
        let Eigen { values, vectors } = Eigen::new(&symmetric).unwrap();
        prop_assert!(values.is_sorted() && (symmetric * &vectors - vectors * Matrix::from_diagonal(&values.into())).amax() < 1e-12);
    }

    #[test]
    fn roots_of_very_different_sizes_each_keep_their_digits(gaps in prop::collection::vec(0.3..5.0f64, 1..7)) {
        let roots: Vec<f64> = (1..=gaps.len()).map(|count| 10f64.powf(gaps[..count].iter().sum::<f64>() - 8.0)).collect();
        let times = |terms: Vec<f64>, root: &f64| (0..=terms.len()).map(|k| terms.get(k).unwrap_or(&0.0) - root * terms.get(k.wrapping_sub(1)).unwrap_or(&0.0)).collect();
        let found = polynomial_roots(&roots.iter().fold(vec![1.0], times)).unwrap();
        prop_assert!(found.iter().zip(&roots).all(|([re, im], root)| (re / root - 1.0).abs() < 1e-12 && *im == 0.0), "{found:?} {roots:?}");
    }
}

#[test]
fn the_condition_of_hilberts_matrix_is_estimated_and_warned_of() {
    let hilbert = |n| Factors::new(&Matrix::from_fn(n, n, |i, j| 1.0 / (i + j + 1) as f64));
    // Unscaled it is 3.5e13.
    assert!((1e12..4e13).contains(&hilbert(10).unwrap().condition()));
    assert!(hilbert(10).unwrap().warning().unwrap().message().contains("condition number"));
    assert!(hilbert(5).unwrap().warning().is_none() && hilbert(14).is_err());
}

#[test]
fn growth_in_wilkinsons_matrix_is_mended() {
    let a = Matrix::from_fn(70, 70, |i, j| if i == j || j == 69 { 1.0 } else { -f64::from(i > j) });
    let x = Matrix::from_fn(70, 1, |i, _| (i as f64).sin());
    for name in ["lu", "gauss", "gauss_jordan"] {
        assert!(
            (Factors::by(&a, name, Pivoting::Full).unwrap().solve(&(&a * &x)).unwrap() - &x).amax() < 1e-12
        );
        let partial = Factors::by(&a, name, Pivoting::Partial).unwrap().solve(&(&a * &x));
        assert!(partial.map_or_else(
            |error| error.help().unwrap().contains("full"),
            |found| (found - &x).amax() < 1e-10
        ));
    }
}
