//! The one polynomial through all the points, by the first barycentric formula.

use super::points::{Keys, Points};
use super::series::Series;
use super::{AnyCurve, Curve, CurveValue, Form, PieceKind, Point, Traits, interval_of};
use crate::error::{Error, Result};
use crate::text;

/// p(u) = p₀ + Σ wⱼ (pⱼ − p₀) Πₖ≠ⱼ (u − uₖ)
struct Barycentric {
    keys: Keys,
    /// Each is to be multiplied by 2 to this power.
    weights: Vec<f64>,
    exponent: f64,
}

/// The power of two that brings a product of many factors back near 1, once it has strayed far.
fn excess(size: f64) -> f64 {
    if size == 0.0 || (1e-50..1e50).contains(&size) { 0.0 } else { size.log2().round() }
}

impl Barycentric {
    fn new(keys: Keys) -> Self {
        let product = |&own: &f64| {
            keys.times.iter().filter(|&&other| other != own).fold((1.0, 0.0), |(product, exponent), other| {
                let product: f64 = product * (own - other);
                let shift = excess(product.abs());
                (product * (-shift).exp2(), exponent + shift)
            })
        };
        let products: Vec<(f64, f64)> = keys.times.iter().map(product).collect();
        let exponents = products.iter().map(|(product, exponent)| exponent + product.abs().log2().round());
        let least = exponents.fold(f64::INFINITY, f64::min);
        let weights =
            products.iter().map(|(product, exponent)| (least - exponent).exp2() / product).collect();
        Self { keys, weights, exponent: -least }
    }

    /// Σ |ℓⱼ(u)| midway between two keys, at its greatest: how much an error in the points can grow.
    fn lebesgue_constant(&self) -> f64 {
        let sum = |pair: &[f64]| {
            let gaps = || self.keys.times.iter().map(|time| (pair[0].midpoint(pair[1]) - time).abs());
            let quotients: f64 = gaps().zip(&self.weights).map(|(gap, weight)| weight.abs() / gap).sum();
            quotients * (gaps().map(f64::log2).sum::<f64>() + self.exponent).exp2()
        };
        self.keys.times.windows(2).map(sum).fold(1.0, f64::max)
    }
}

impl Form for Barycentric {
    /// It gathers the sum and the product key by key, so that nothing is divided by u − uₖ.
    fn expand(&self, u: f64, sum: &mut [Point]) -> Result<()> {
        let Keys { times, points, .. } = &self.keys;
        let len = sum.len().min(times.len());
        let (mut product, mut exponent): (Series<f64>, _) =
            ((0..len).map(|k| f64::from(k == 0)).collect(), self.exponent);
        for ((time, point), weight) in times.iter().zip(points).zip(&self.weights) {
            for k in (0..len).rev() {
                let (lower_sum, lower) =
                    if k == 0 { Default::default() } else { (sum[k - 1], product[k - 1]) };
                sum[k] = (u - time) * sum[k] + lower_sum + weight * product[k] * (point - points[0]);
                product[k] = (u - time) * product[k] + lower;
            }
            let shift = excess(product[0].abs().max(sum[0].amax()));
            if shift != 0.0 {
                sum.iter_mut().for_each(|term| *term *= (-shift).exp2());
                product.iter_mut().for_each(|term| *term *= (-shift).exp2());
                exponent += shift;
            }
        }
        sum.iter_mut().for_each(|term| {
            *term = *term * (exponent / 2.0).floor().exp2() * (exponent / 2.0).ceil().exp2()
        });
        let segment = interval_of(times, u);
        let key = (segment..=segment + 1).find(|&key| times[key] == u);
        sum[0] = key.map_or(sum[0] + points[0], |key| points[key]);
        Ok(())
    }

    fn breaks(&self) -> Result<Vec<f64>> {
        Ok(self.keys.times.clone())
    }

    fn piece_kind(&self) -> PieceKind {
        PieceKind::Whole(self.keys.segments())
    }
}

impl<V: CurveValue<Rate = V>> Points<V> {
    /// The polynomial through all the points. For many, their times should crowd toward the ends.
    pub fn polynomial(self) -> Result<Curve<V>> {
        const MAX_POINTS: usize = 2000;
        self.build(|list| {
            let refuse = |message: &str| Err(Error::invalid(message).with_help("use a `cubic_spline`"));
            let len = list.points.len();
            if list.is_closed {
                return refuse("a `polynomial` cannot be `closed`");
            }
            if len > MAX_POINTS {
                return refuse(&format!("a `polynomial` has at most {MAX_POINTS} points, not {len}"));
            }
            let form = Barycentric::new(list.keys()?);
            let growth = form.lebesgue_constant();
            let doubt = (growth > 1e6).then(|| {
                let times = text::rounded(growth, 1);
                let message = format!(
                    "this polynomial magnifies errors in its points, and rounding, up to {times} times"
                );
                let help =
                    "use a `cubic_spline`, or `times` that crowd toward the ends, as −cos(π i / n) does";
                Error::invalid(message).with_help(help)
            });
            let traits = Traits { doubt, ..list.traits(form.keys.domain()) };
            Ok(AnyCurve::new(form, traits))
        })
    }
}
