//! Problems with planted answers, through Rust closures and so by differences.

use proptest::prelude::*;

use super::Search;
use crate::numerics::linear::{Column, Matrix};

/// A bowl that is convex but not quadratic, with its bottom at `centre`.
#[derive(Clone, Debug)]
struct Bowl {
    mix: Matrix,
    centre: Column,
    start: Vec<f64>,
}

fn bowls() -> impl Strategy<Value = Bowl> {
    let numbers = |count| prop::collection::vec(-1.0..1.0f64, count);
    (1..6usize).prop_flat_map(move |n| (numbers(n * n), numbers(n), numbers(n))).prop_map(
        |(mix, centre, start)| {
            let mix = Matrix::from_vec(start.len(), start.len(), mix);
            Bowl {
                mix: mix.tr_mul(&mix) + Matrix::identity(start.len(), start.len()) * 0.5,
                centre: centre.into(),
                start,
            }
        },
    )
}

impl Bowl {
    fn offsets(&self, x: &[f64]) -> Column {
        &self.mix * (Column::from_column_slice(x) - &self.centre)
    }

    fn height(&self, x: &[f64]) -> f64 {
        self.offsets(x).map(|z| (0.5 * z).exp() - 0.5 * z + z * z).sum()
    }

    fn gradient(&self, x: &[f64]) -> Column {
        self.mix.tr_mul(&self.offsets(x).map(|z| 0.5 * (0.5 * z).exp_m1() + 2.0 * z))
    }

    fn miss(&self, x: &[f64]) -> f64 {
        (Column::from_column_slice(x) - &self.centre).amax()
    }
}

const MANY: [&str; 5] = ["bfgs", "newton", "conjugate_gradient", "steepest_descent", "nelder_mead"];

proptest! {
    #![proptest_config(crate::testing::seeded(60))]

    #[test]
    fn every_method_finds_the_bottom_of_a_bowl(bowl in bowls()) {
        let single = ["brent", "bisection", "golden", "fibonacci"].into_iter().filter(|_| bowl.start.len() == 1);
        for method in MANY.into_iter().chain(single) {
            let found = Search::near(bowl.start.clone()).method(method).minimize(|x| Ok(bowl.height(x))).unwrap();
            prop_assert!(bowl.miss(&found.x) < 3e-6 && found.warning.is_none(), "{method}: {found:?}");
        }
    }

    #[test]
    fn at_bounds_the_gradient_points_inward(bowl in bowls()) {
        for method in MANY {
            let inside = |x: &[f64]| if x.iter().all(|x| x.abs() <= 0.3) { Ok(bowl.height(x)) } else { panic!("called at {x:?}") };
            let x = Search::near(bowl.start.clone()).bounds([[-0.3, 0.3]]).method(method).minimize(inside).unwrap().x;
            let is_optimal = |(x, slope): (&f64, &f64)| ((x - slope).clamp(-0.3, 0.3) - x).abs() < 1e-4;
            prop_assert!(x.iter().zip(&bowl.gradient(&x)).all(is_optimal), "{method}: {x:?}");
        }
    }

    #[test]
    fn on_a_ball_the_conditions_of_karush_kuhn_and_tucker_hold(bowl in bowls(), is_equality: bool, method in prop::sample::select(&MANY[..3])) {
        let room = |x: &[f64]| Ok(0.25 - x.iter().map(|x| x * x).sum::<f64>());
        let search = Search::near(bowl.start.clone()).method(method);
        let x = if is_equality { search.equality(room) } else { search.inequality(room) }.minimize(|x| Ok(bowl.height(x))).unwrap().x;
        let (gradient, room, x) = (bowl.gradient(&x), room(&x).unwrap(), Column::from(x));
        let multiplier = if room > 1e-7 { 0.0 } else { -gradient.dot(&x) / x.norm_squared() };
        prop_assert!(room > -1e-7 && (gradient + x * multiplier).amax() < 1e-4);
        let is_on_its_side = if is_equality { room < 1e-7 } else { multiplier > -1e-5 };
        prop_assert!(is_on_its_side);
    }

    #[test]
    fn roots_and_fits_find_where_the_offsets_vanish(bowl in bowls()) {
        let residuals = |x: &[f64]| Ok(bowl.offsets(x).iter().map(|z| z.atan() + 0.1 * z.powi(3)).collect::<Vec<f64>>());
        let single = ["brent", "bisection", "secant"].into_iter().filter(|_| bowl.start.len() == 1);
        for method in ["newton", "broyden"].into_iter().chain(single) {
            let found = Search::near(bowl.start.clone()).method(method).root(residuals).unwrap();
            prop_assert!(bowl.miss(&found.x) < 1e-9 && found.value < 1e-9, "{method}: {found:?}");
        }
        prop_assert!(bowl.miss(&Search::near(bowl.start.clone()).fit(residuals).unwrap().x) < 1e-9);
    }

    #[test]
    fn noise_costs_only_the_digits_that_it_hides(bowl in bowls()) {
        let noise = |x: &[f64]| 1e-8 * x.iter().map(|x| (x * 1e11).sin()).sum::<f64>();
        let found = Search::near(bowl.start.clone()).minimize(|x| Ok(bowl.height(x) + noise(x))).unwrap();
        prop_assert!(bowl.miss(&found.x) < 3e-3, "{found:?}");
        let found = Search::near(bowl.start.clone()).root(|x| Ok(bowl.offsets(x).add_scalar(noise(x)).data.into())).unwrap();
        prop_assert!(bowl.miss(&found.x) < 1e-6, "{found:?}");
    }
}
