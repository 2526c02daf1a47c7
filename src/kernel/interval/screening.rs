//! Tells from a formula alone that it has no narrow feature, so that smooth ones cost nothing more.

use super::Step;
use super::enclosure::ordered;
use super::functions::MAX_DEGREE;
use crate::kernel::op::{Binary, Node, Op, Unary};

/// Whether a formula can be flat up to a narrow feature, as the inputs that `varies` picks change. A sum of
/// waves and polynomials can't, and a pole as mild as gravity's shows from far off.
pub(super) fn may_hide_features(steps: &[Step], varies: impl Fn(usize) -> bool) -> bool {
    use Unary::{Abs, Atan, Cbrt, Ceil, Cosh, Exp, Floor, Round, Sinh, Sqrt, Tanh, Trunc};
    const MILDEST: f64 = -3.0;
    // How each node grows with what varies: the lowest and the highest power. `None` if it is constant.
    let mut powers: Vec<Option<[f64; 2]>> = Vec::with_capacity(steps.len());
    let scaled = |[low, high]: [f64; 2], n: f64| ordered([low * n, high * n]);
    for step in steps {
        let of = |node: Node| powers[node as usize].unwrap_or_default();
        let product = |a: [f64; 2], b: [f64; 2]| [a[0] + b[0], a[1] + b[1]];
        let sum = |a: [f64; 2], b: [f64; 2]| [a[0].min(b[0]), a[1].max(b[1])];
        let found = match *step {
            Step::Input(input) => varies(input).then_some([1.0; 2]),
            Step::Constant(_) => None,
            Step::Power(_, base, exponent) => powers[base as usize].map(|it| scaled(it, exponent)),
            Step::Op(op) if op.operands().all(|operand| powers[operand as usize].is_none()) => None,
            Step::Op(op) => Some(match op {
                Op::Unary(Unary::Neg | Unary::Not, a) | Op::Binary(Binary::First, a, _) => of(a),
                Op::Unary(Sqrt, a) => scaled(of(a), 0.5),
                Op::Unary(Cbrt, a) => scaled(of(a), 1.0 / 3.0),
                Op::Unary(Abs | Atan | Ceil | Cosh | Exp | Floor | Round | Sinh | Tanh | Trunc, _) => {
                    return true;
                }
                Op::Unary(..) => [0.0, 1.0],
                Op::Binary(Binary::Mul, a, b) => product(of(a), of(b)),
                Op::Binary(Binary::Div, a, b) => product(of(a), scaled(of(b), -1.0)),
                Op::Binary(Binary::Add | Binary::Sub | Binary::Hypot, a, b) | Op::Select(_, a, b) => {
                    sum(of(a), of(b))
                }
                Op::Binary(Binary::Equal | Binary::And | Binary::Or, ..) => [0.0; 2],
                Op::Binary(..) | Op::Load { .. } | Op::Call { .. } => return true,
            }),
        };
        if found.is_some_and(|[low, high]| low < MILDEST || high > MAX_DEGREE) {
            return true;
        }
        powers.push(found);
    }
    false
}
