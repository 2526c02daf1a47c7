//! Each function on an enclosure, and how much of it a few samples can follow.

use std::f64::consts::{FRAC_PI_2, LN_2, LN_10, PI, TAU};

use super::enclosure::{Cause, EVERYTHING, Enclosure, ordered};
use crate::kernel::op::{Binary, Unary};

/// Samples follow a function while it changes by no more than e to this power.
const MAX_E_FOLDS: f64 = 6.0;
/// They follow a polynomial of this degree anywhere.
pub(super) const MAX_DEGREE: f64 = 8.0;

/// The range of an even function that is monotone for x ≥ 0.
fn of_even(x: &Enclosure, f: impl Fn(f64) -> f64) -> [f64; 2] {
    ordered(x.magnitudes().map(f))
}

fn sine_range([low, high]: [f64; 2]) -> [f64; 2] {
    let holds = |angle: f64| ((high - angle) / TAU).floor() >= ((low - angle) / TAU).ceil();
    let [least, most] = ordered([low.sin(), high.sin()]);
    [if holds(-FRAC_PI_2) { -1.0 } else { least }, if holds(FRAC_PI_2) { 1.0 } else { most }]
}

/// The part of x within a function's domain; NaN if there is none.
fn restricted(x: &Enclosure, [from, to]: [f64; 2]) -> Enclosure {
    match x.range {
        [low, high] if high < from || low > to => Enclosure::constant(f64::NAN),
        [low, high] => Enclosure { range: [low.max(from), high.min(to)], ..*x },
    }
}

pub(super) fn unary(op: Unary, x: &Enclosure, node: u32) -> Enclosure {
    use Unary::*;
    let f = |x: f64| op.apply(x);
    let x = &match op {
        Sqrt | Ln | Log2 | Log10 => restricted(x, [0.0, f64::INFINITY]),
        Asin | Acos | Atanh => restricted(x, [-1.0, 1.0]),
        Acosh => restricted(x, [1.0, f64::INFINITY]),
        _ => *x,
    };
    let ends = x.ends.map(f);
    let extremes = || ordered(x.range.map(f));
    let monotone = |slope: &dyn Fn(f64) -> f64| x.mapped(ends, extremes(), of_even(x, slope));
    let quarter_on = |quarters: f64| sine_range(x.range.map(|x| x + quarters * FRAC_PI_2));
    // For a function that is flat but near 0.
    let skips_the_middle = || x.width() > MAX_E_FOLDS * x.magnitudes()[0].max(1.0);
    match op {
        Neg => x.negated(),
        Freeze => *x,
        Abs if x.range[0] >= 0.0 => *x,
        Abs if x.range[1] <= 0.0 => x.negated(),
        Abs => {
            let kink = x.switch(node, (x.ends[0] < 0.0) != (x.ends[1] < 0.0));
            let roughness = x.roughness + 2.0 * x.range[1].min(-x.range[0]);
            x.mapped(ends, x.magnitudes(), [-1.0, 1.0]).rough(roughness, kink)
        }
        Floor | Ceil | Trunc | Round => {
            let range = extremes();
            Enclosure::erratic(ends, range, x.switch(node, ends[0] != ends[1] && range[1] - range[0] == 1.0))
        }
        Sqrt => monotone(&|x| 0.5 / x.sqrt()),
        Cbrt => monotone(&|x| 1.0 / (3.0 * x.cbrt().powi(2))),
        Ln => monotone(&|x| 1.0 / x),
        Log2 => monotone(&|x| 1.0 / (x * LN_2)),
        Log10 => monotone(&|x| 1.0 / (x * LN_10)),
        Asin | Acos => monotone(&|x| 1.0 / (1.0 - x * x).sqrt()),
        Asinh => monotone(&|x| 1.0 / x.hypot(1.0)),
        Acosh => monotone(&|x| 1.0 / (x * x - 1.0).sqrt()),
        Atanh => monotone(&|x| 1.0 / (1.0 - x * x)),
        Atan => monotone(&|x| 1.0 / (1.0 + x * x)).steep_if(skips_the_middle()),
        Tanh => monotone(&|x| x.cosh().powi(-2)).steep_if(x.width() > MAX_E_FOLDS),
        Sinh => monotone(&f64::cosh).steep_if(x.width() > MAX_E_FOLDS),
        Cosh => x.mapped(ends, of_even(x, f), x.range.map(f64::sinh)).steep_if(x.width() > MAX_E_FOLDS),
        Exp => {
            let range = extremes();
            x.mapped(ends, range, range).steep_if(x.width() > MAX_E_FOLDS)
        }
        Sin => x.mapped(ends, sine_range(x.range), quarter_on(1.0)).steep_if(x.width() > PI),
        Cos => x.mapped(ends, quarter_on(1.0), quarter_on(2.0)).steep_if(x.width() > PI),
        Tan if (x.range[0] / PI).round() != (x.range[1] / PI).round() => {
            Enclosure::erratic(ends, EVERYTHING, Cause::Steep)
        }
        Tan => {
            let range = extremes();
            x.mapped(ends, range, of_even(&Enclosure::line(range), |y| 1.0 + y * y))
        }
        Not => Enclosure { ends: x.ends.map(|x| 1.0 - x), range: ordered(x.range.map(|x| 1.0 - x)), ..*x },
    }
}

pub(super) fn square(x: &Enclosure) -> Enclosure {
    x.mapped(x.ends.map(|x| x * x), x.magnitudes().map(|x| x * x), x.range.map(|x| 2.0 * x))
}

pub(super) fn power(x: &Enclosure, exponent: f64) -> Enclosure {
    if exponent == 2.0 {
        return square(x);
    }
    let is_whole = exponent.fract() == 0.0;
    let x = &if is_whole { *x } else { restricted(x, [0.0, f64::INFINITY]) };
    let raised = |x: f64, n: f64| if is_whole && n.abs() < 1e9 { x.powi(n as i32) } else { x.powf(n) };
    let has_pole = x.range[0] <= 0.0 && x.range[1] >= 0.0;
    let range_of = |n: f64| match (n % 2.0).abs() == 1.0 {
        true if n < 0.0 && has_pole && x.range[0] < 0.0 => EVERYTHING,
        true => ordered(x.range.map(|x| raised(x + 0.0, n))),
        false => of_even(x, |x| raised(x, n)),
    };
    let [least, most] = x.magnitudes();
    let may_be_steep = !(0.0..=MAX_DEGREE).contains(&exponent);
    let is_steep = may_be_steep && exponent.abs() * (most / least).ln() > MAX_E_FOLDS;
    let slopes = range_of(exponent - 1.0).map(|slope| exponent * slope);
    x.mapped(x.ends.map(|x| raised(x, exponent)), range_of(exponent), slopes).steep_if(is_steep)
}

/// A truth is 0 or 1.
fn truth(ends: [bool; 2], [always, ever]: [bool; 2], cause: Cause) -> Enclosure {
    match always || !ever {
        true => Enclosure::constant(always.into()),
        false => Enclosure::erratic(ends.map(f64::from), [0.0, 1.0], cause),
    }
}

pub(super) fn binary(op: Binary, a: &Enclosure, b: &Enclosure, node: u32) -> Enclosure {
    use Binary::*;
    let ends = || [0, 1].map(|end| op.apply(a.ends[end], b.ends[end]));
    let holds = |a: f64, b: f64| op.apply(a, b).to_bits() != 0;
    let holds_at_ends = || [0, 1].map(|end| holds(a.ends[end], b.ends[end]));
    let cause = a.cause.and(b.cause);
    match op {
        Add => a.plus(b),
        Sub => a.minus(b),
        Mul => a.product(b),
        Div if b.is_constant() => a.product(&Enclosure::constant(1.0 / b.range[0])),
        Div => a.product(&power(b, -1.0)),
        Rem => a.minus(&b.product(&unary(Unary::Trunc, &binary(Div, a, b, node), node))),
        Pow if b.is_constant() => power(a, b.range[0]),
        Pow => unary(Unary::Exp, &b.product(&unary(Unary::Ln, a, node)), node),
        Hypot => unary(Unary::Sqrt, &square(a).plus(&square(b)), node),
        Atan2 => angle(a, b, node),
        Hash if cause == Cause::None => Enclosure::erratic(ends(), [-1.0, 1.0], Cause::Branches),
        Hash => Enclosure::erratic(ends(), [-1.0, 1.0], cause),
        First => *a,
        Less | LessOrEqual => {
            let (gap, at_ends) = (a.minus(b), holds_at_ends());
            let [low, high] = gap.range;
            truth(at_ends, [holds(high, 0.0), holds(low, 0.0)], gap.switch(node, at_ends[0] != at_ends[1]))
        }
        // Numbers that vary are equal for more than an instant only after some other branch.
        Equal => {
            let [low, high] = a.minus(b).range;
            let may_be_equal = cause != Cause::None && low <= 0.0 && high >= 0.0;
            truth(holds_at_ends(), [low == 0.0 && high == 0.0, may_be_equal], cause)
        }
        And | Or => {
            let join = |a: f64, b: f64| if op == And { a.min(b) > 0.0 } else { a.max(b) > 0.0 };
            let both = |a: [f64; 2], b: [f64; 2]| [join(a[0], b[0]), join(a[1], b[1])];
            truth(both(a.ends, b.ends), both(a.range, b.range), cause)
        }
    }
}

/// atan2(y, x), by the arc tangent of whichever quotient has no pole. It jumps where y = 0 and x < 0.
fn angle(y: &Enclosure, x: &Enclosure, node: u32) -> Enclosure {
    let arc = |over: &Enclosure, under: &Enclosure| {
        unary(Unary::Atan, &binary(Binary::Div, over, under, node), node)
    };
    if x.range[0] > 0.0 {
        arc(y, x)
    } else if y.range[0] > 0.0 || y.range[1] < 0.0 {
        Enclosure::constant(FRAC_PI_2.copysign(y.range[0])).minus(&arc(x, y))
    } else if x.range[1] < 0.0 && y.is_constant() {
        Enclosure::constant(y.range[0].atan2(-1.0))
    } else {
        let crosses_once = x.range[1] < 0.0 && (y.ends[0] < 0.0) != (y.ends[1] < 0.0);
        let ends = [0, 1].map(|end| y.ends[end].atan2(x.ends[end]));
        Enclosure::erratic(ends, [-PI, PI], y.switch(node, crosses_once).and(x.cause))
    }
}

/// `yes` where the truth `condition` holds, and else `no`.
pub(super) fn select(condition: &Enclosure, yes: &Enclosure, no: &Enclosure) -> Enclosure {
    if condition.is_constant() {
        return *if condition.range[0] > 0.0 { yes } else { no };
    }
    let ends = [0, 1].map(|end| if condition.ends[end] > 0.0 { yes } else { no }.ends[end]);
    let range = [yes.range[0].min(no.range[0]), yes.range[1].max(no.range[1])];
    let jump = yes.minus(no).magnitudes()[1];
    Enclosure::new(ends, yes.bulge.max(no.bulge) + jump, range)
        .rough(jump + yes.roughness.max(no.roughness), condition.cause.and(yes.cause).and(no.cause))
}
