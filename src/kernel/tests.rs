//! Generated formulas: every back end gives the bits of plain arithmetic, and derivatives match
//! finite differences.

use nalgebra::Vector1;
use proptest::prelude::*;

use super::run::Backend;
use super::{
    Binary, Bounds, Cause, Enclosure, External, Graph, Kernel, Output, Rows, Scalar, Unary, tangents,
};
use crate::numerics::slope_at_zero;

/// Inputs 0 and 1 vary by row. Input 2 is uniform, and the rest are a table.
const UNIFORMS: [f64; 7] = [0.0, 0.0, 0.75, 3.0, -1.5, 0.25, 8.0];

#[derive(Clone, Debug)]
enum Formula {
    Input(usize),
    Constant(f64),
    Unary(Unary, Box<Formula>),
    Binary(Binary, Box<[Formula; 2]>),
    /// Compares the first two, to choose between the others.
    Select(u8, Box<[Formula; 4]>),
    Load(Box<Formula>),
    Call(Box<[Formula; 3]>),
}

/// a b + c
struct MultiplyAdd;

impl External for MultiplyAdd {
    fn identity(&self) -> [usize; 2] {
        [0; 2]
    }

    fn call(&self, [a, b, c]: [f64; 3]) -> f64 {
        a * b + c
    }

    fn partials(&self, [a, b, _]: [Scalar; 3], _: Scalar) -> [Option<Scalar>; 3] {
        [b, a, Scalar::ONE].map(Some)
    }
}

impl Formula {
    /// With known inputs this is plain arithmetic, which is the oracle.
    fn evaluate(&self, inputs: [Scalar; 3]) -> Scalar {
        match self {
            Self::Input(index) => inputs[*index],
            Self::Constant(x) => (*x).into(),
            Self::Unary(op, x) => x.evaluate(inputs).unary(*op),
            Self::Binary(op, both) => both[0].evaluate(inputs).binary(*op, both[1].evaluate(inputs)),
            Self::Select(test, parts) => {
                let [a, b, yes, no] = parts.each_ref().map(|part| part.evaluate(inputs));
                let tests = [a.less(b), !a.at_most(b), a.equals(b) | b.less(0.0), a.less(1.0) & !b.less(a)];
                tests[usize::from(*test)].select(yes, no)
            }
            Self::Call(args) => Scalar::call(MultiplyAdd, args.each_ref().map(|arg| arg.evaluate(inputs))),
            Self::Load(index) => match index.evaluate(inputs) {
                Scalar::Known(index) => UNIFORMS[3 + (index as usize).min(3)].into(),
                index => Scalar::load(3, 4, index),
            },
        }
    }

    fn at(&self, x: f64, y: f64) -> f64 {
        self.evaluate([x, y, UNIFORMS[2]].map(Scalar::from)).constant().unwrap()
    }
}

fn formulas(is_smooth: bool) -> impl Strategy<Value = Formula> {
    use {Binary::*, Unary::*};
    let mut unary = vec![Neg, Neg, Abs, Sqrt, Cbrt, Exp, Ln, Log2, Log10, Sin, Cos, Tan, Asin, Acos, Atan];
    unary.extend([Sinh, Cosh, Tanh, Asinh, Acosh, Atanh]);
    let mut binary = vec![Add, Add, Sub, Sub, Mul, Mul, Div, Pow, Pow, Atan2, Hypot, Rem];
    if !is_smooth {
        unary.extend([Floor, Ceil, Trunc, Round]);
        binary.push(Hash);
    }
    let constants = prop::sample::select(vec![1.0, -1.0, 2.0, 3.0, -2.0, 0.5, -1.5, 2.5, 0.3]);
    let leaf =
        prop_oneof![3 => (0..3usize).prop_map(Formula::Input), 1 => constants.prop_map(Formula::Constant)];
    leaf.prop_recursive(4, 24, 3, move |inner| {
        let pair = (prop::sample::select(binary.clone()), prop::array::uniform2(inner.clone()));
        prop_oneof![
            3 => (prop::sample::select(unary.clone()), inner.clone()).prop_map(|(op, x)| Formula::Unary(op, x.into())),
            6 => pair.prop_map(|(op, both)| Formula::Binary(op, both.into())),
            1 => (0..4u8, prop::array::uniform4(inner.clone())).prop_map(|(test, parts)| Formula::Select(test, parts.into())),
            1 => prop::array::uniform3(inner.clone()).prop_map(|args| Formula::Call(args.into())),
            1 => inner.prop_map(|index| Formula::Load(index.into())),
        ]
    })
}

/// The value for each row, and their sum.
fn run(backend: Backend, rows: &[[f64; 2]], build: impl FnOnce([Scalar; 3]) -> Scalar) -> (Vec<f64>, f64) {
    let mut graph = Graph::default();
    let value = graph.record(|| build([0, 1, 2].map(Scalar::input)));
    let mut kernel = Kernel::new(&mut graph, &[Output::Column(value), Output::Sum(value)], |input| input < 2);
    let column = |&input: &usize| rows.iter().map(|row| row[input]).collect();
    let columns: Vec<Vec<f64>> = kernel.column_inputs().iter().map(column).collect();
    let columns: Vec<&[f64]> = columns.iter().map(Vec::as_slice).collect();
    let (mut values, mut sums) = (vec![0.0; rows.len()], [0.0]);
    let outputs = &mut [&mut values[..]];
    kernel.run_on(
        backend,
        Rows { len: rows.len(), uniforms: &UNIFORMS, columns: &columns, outputs, sums: &mut sums },
    );
    (values, sums[0])
}

fn slope_in_x(formula: impl FnOnce([Scalar; 3]) -> Scalar, x: f64, y: f64) -> f64 {
    let seeds = |inputs: [Scalar; 3]| [0, 1].map(|k| (inputs[k], k, Scalar::ONE));
    run(Backend::Tape, &[[x, y]], |inputs| tangents(&[formula(inputs)], &seeds(inputs), 2)[0][0]).0[0]
}

proptest! {
    #![proptest_config(crate::testing::seeded(400))]

    #[test]
    fn back_ends_give_the_bits_of_plain_arithmetic(
        formula in formulas(false),
        len in prop::sample::select(vec![1usize, 2, 7, 300]),
    ) {
        let rows: Vec<[f64; 2]> = (0..len).map(|row| [(row % 11) as f64 * 0.5 - 2.0, (row as f64).sin() * 3.0]).collect();
        let expected: Vec<f64> = rows.iter().map(|row| formula.at(row[0], row[1])).collect();
        let (total, size) = (expected.iter().sum::<f64>(), expected.iter().map(|x| x.abs()).sum::<f64>());
        let on_each = |backend| crate::platform::simd::on_each_processor(|| (backend, run(backend, &rows, |inputs| formula.evaluate(inputs))));
        for (backend, (values, sum)) in [Backend::Native, Backend::Columns, Backend::Tape].into_iter().flat_map(on_each) {
            for (value, expected) in values.iter().zip(&expected) {
                prop_assert!(value == expected || (value.is_nan() && expected.is_nan()), "{backend:?}: {value} is not {expected}");
            }
            prop_assert!(!size.is_finite() || (sum - total).abs() <= 1e-12 * size, "{backend:?}: the sum {sum} is not {total}");
        }
    }

    #[test]
    fn bounds_hold_along_a_path(
        formula in formulas(false).prop_filter("calls are only sampled", |it| !format!("{it:?}").contains("Call")),
        start in prop::array::uniform2(-3.0..3.0f64),
        rise in prop::sample::select(vec![0.01, 0.3, -2.0, 9.0]),
    ) {
        // x is a line, and y a parabola.
        let at = |share: f64| [start[0] + rise * share, start[1] - rise * share * share];
        let paths = [Enclosure::line([at(0.0)[0], at(1.0)[0]]), Enclosure::curve([at(0.0)[1], at(1.0)[1]], rise.abs() / 4.0)];
        let found = bound(|inputs| formula.evaluate(inputs), paths);
        let values: Vec<f64> = (0..=100).map(|k| at(f64::from(k) / 100.0)).map(|[x, y]| formula.at(x, y)).collect();
        if values.iter().all(|value| value.abs() < 1e9) && found.range.iter().all(|bound| !bound.is_nan()) {
            for (k, value) in values.iter().enumerate() {
                let chord = found.ends[0] + (found.ends[1] - found.ends[0]) * k as f64 / 100.0;
                let rounding = 1e-7 * (1.0 + value.abs());
                prop_assert!(found.range[0] - rounding <= *value && *value <= found.range[1] + rounding, "{value} {found:?}");
                prop_assert!((value - chord).abs() <= found.bulge + rounding, "{value} {found:?}");
            }
        }
    }

    #[test]
    fn derivatives_match_finite_differences(formula in formulas(true), x in 0.1..0.9f64, y in 1.1..2.0f64) {
        let value = formula.at(x, y);
        let expected = slope_at_zero(|h| Ok(Vector1::new(formula.at(x + h, y))), Vector1::new(value), 1.0).unwrap().x;
        let slope = slope_in_x(|inputs| formula.evaluate(inputs), x, y);
        // A formula such as sqrt(x - x) has no derivative by the chain rule.
        if value.abs() < 1e6 && expected.is_finite() && (slope.is_finite() || expected != 0.0) {
            prop_assert!((slope - expected).abs() <= 1e-6 * (1.0 + expected.abs()), "{slope} is not {expected}");
            let reverse = |inputs: [Scalar; 3]| super::gradient(formula.evaluate(inputs), &inputs[..2])[0];
            let reversed = run(Backend::Tape, &[[x, y]], reverse).0[0];
            prop_assert!(!reversed.is_finite() || (reversed - slope).abs() <= 1e-6 * (1.0 + slope.abs()), "{reversed} is not {slope}");
        }
    }
}

#[test]
fn the_branch_not_taken_does_not_spoil_a_derivative() {
    let reverse =
        |[x, y, _]: [Scalar; 3]| super::gradient(x.less(0.0).select(2.0 * x, x.sqrt() * y), &[x, y])[0];
    assert_eq!(run(Backend::Tape, &[[-1.0, 1.0]], reverse).0, [2.0]);
    assert_eq!(slope_in_x(|[x, y, _]| x.less(0.0).select(2.0 * x, x.sqrt() * y), -1.0, 1.0), 2.0);
    assert_eq!(slope_in_x(|[x, ..]| x.max(Scalar::ZERO).pow(1.5), -1.0, 0.0), 0.0);
}

#[test]
fn the_square_of_a_length_is_smooth_at_zero() {
    assert_eq!(slope_in_x(|[x, y, _]| (x * x + y * y).sqrt().pow(2.0), 0.0, 0.0), 0.0);
}

fn bound(formula: impl FnOnce([Scalar; 3]) -> Scalar, paths: [Enclosure; 2]) -> Enclosure {
    let mut graph = Graph::default();
    let value = graph.record(|| formula([0, 1, 2].map(Scalar::input)));
    let input = |slot: usize| paths.get(slot).copied().unwrap_or(Enclosure::constant(UNIFORMS[slot]));
    *Bounds::new(&mut graph, &[value]).run(input).next().unwrap()
}

#[test]
fn bounds_tell_one_jump_from_a_pulse() {
    let pulse = |[x, y, _]: [Scalar; 3]| y + (Scalar::ONE.less(x) & x.less(1.01)).select(5.0, 0.0);
    let over = |ends| bound(pulse, [Enclosure::line(ends), Enclosure::line([0.0, 100.0])]);
    assert!(over([0.0, 0.9]).cause == Cause::None && matches!(over([0.0, 1.005]).cause, Cause::Switch(_)));
    assert_eq!((over([0.0, 2.0]).cause, over([0.0, 2.0]).roughness), (Cause::Branches, 5.0));
}
