//! Series against closed forms, and machine code against the loops.

use proptest::prelude::*;

use super::Series;
use crate::kernel::{Binary, Graph, Scalar, Unary, tangents};

const FUNCTIONS: [fn(Scalar) -> Scalar; 16] = [
    |x| x.pow(-1.5) + x.pow(3.0) - x.pow(0.3),
    |x| x.sqrt() / (1.0 + x * x),
    |x| x.pow(x) * Scalar::from(2.0).pow(-x),
    |x| x.unary(Unary::Sin) * (3.0 * x).unary(Unary::Cos),
    |x| x.unary(Unary::Sin).unary(Unary::Exp),
    |x| x.unary(Unary::Ln) + x.unary(Unary::Log2) * x.unary(Unary::Log10),
    |x| x.unary(Unary::Tan) - x.unary(Unary::Atan),
    |x| x.unary(Unary::Asin) * x.unary(Unary::Acos),
    |x| x.unary(Unary::Sinh) / x.unary(Unary::Cosh).pow(2.0) + x.unary(Unary::Tanh),
    |x| x.unary(Unary::Asinh) + (x + 1.0).unary(Unary::Acosh) + x.unary(Unary::Atanh),
    |x| x.unary(Unary::Cbrt),
    |x| (x * x).binary(Binary::Atan2, 0.2 - x),
    |x| x.binary(Binary::Hypot, 1.0 - x),
    |x| 1.0 / x - 3.0 / (x / 7.0 + 1.0),
    |x| x.vanishes().select(1.0, x.unary(Unary::Sin) / x),
    |x| -(x * x) + (x - 2.0) - (0.5 - x * x * x),
];

proptest! {
    #![proptest_config(crate::testing::seeded(48))]

    /// y′ = d/dt g(t) has the solution g, and each lane holds another g.
    #[test]
    fn a_series_sums_to_its_function_and_unrolls_to_the_same_bits(
        picks in prop::collection::vec(0..FUNCTIONS.len(), 1..6),
        t in 0.3..0.7f64,
    ) {
        let mut series = Graph::default().record(|| {
            let time = Scalar::input(picks.len());
            let values: Vec<Scalar> = picks.iter().map(|&pick| FUNCTIONS[pick](time)).collect();
            Series::new(&tangents(&values, &[(time, 0, Scalar::ONE)], 1).concat(), 16).ok().unwrap()
        });
        let at = |t: f64| picks.iter().map(|&pick| FUNCTIONS[pick](t.into()).constant().unwrap()).collect::<Vec<_>>();
        series.expand(t, &at(t), 0.125);
        let (mut rise, mut slope) = (at(t), at(t));
        series.evaluate(-0.2, &mut rise, &mut slope);
        for ((from, to), rise) in at(t).iter().zip(at(t - 0.025)).zip(rise) {
            prop_assert!((from + rise - to).abs() < 1e-13, "{from} + {rise} is not {to}");
        }

        let all = |series: &Series| {
            (0..=16).flat_map(|k| (0..picks.len()).map(move |component| series.coefficient(k, component))).collect::<Vec<_>>()
        };
        let (start, by_loops) = (at(t), all(&series));
        (0..500).for_each(|_| series.expand(t, &start, 0.125));
        prop_assert_eq!(all(&series), by_loops);
    }
}
