//! Where a host's engine means something else than ours: its own functions, and stock Rhai's arithmetic.

use super::value::Val;
use super::{Flow, Lowerer, decline};
use crate::error::Error;
use crate::kernel::{Scalar, Truth, Unary};
use crate::script::builtins::{self, Math};

/// Stock Rhai takes floats this close, relative to their size, as equal.
pub(super) fn fuzzily(op: &str, x: Scalar, y: Scalar) -> Option<Truth> {
    let size = (x * y).equals(0.0).select(Scalar::ONE, x.abs().max(y.abs()));
    let (gap, margin) = ((x - y) / size, Scalar::from(f64::EPSILON));
    Some(match op {
        "==" => gap.abs().at_most(margin),
        "!=" => margin.less(gap.abs()),
        ">" => margin.less(gap),
        ">=" => (-margin).less(gap),
        "<" => margin.less(-gap),
        "<=" => (-margin).less(-gap),
        _ => return None,
    })
}

impl Lowerer<'_> {
    /// It may have effects, or read what changes, so it must be called each time.
    pub(super) fn refuse_host_function(&self, name: &str, first: Option<&Val>, rest: &[Val]) -> Flow<()> {
        let args = || first.into_iter().chain(rest);
        let may_be_own = args().any(|arg| matches!(arg, Val::Foreign(_) | Val::Opaque(_)));
        let mut candidates = self.host_functions.get(name).into_iter().flatten();
        if candidates.any(|it| it.arity == args().count() && (may_be_own || !it.needs_own_type)) {
            let help = "keep its result in a variable or in `world.data`, if that will do";
            return Err(Error::invalid(format!("it calls the host's `{name}`")).with_help(help).into());
        }
        Ok(())
    }

    /// An operator or a function of numbers, as stock Rhai has it. `None` where it is as in our dialect.
    pub(super) fn stock(&mut self, name: &str, first: &Val, rest: &[Val]) -> Flow<Option<Val>> {
        let is_operator = builtins::is_operator(name);
        let is_stock_function = || self.has_stock_functions && builtins::find(name, 1 + rest.len()).is_some();
        if !self.environment.is_stock || !(is_operator || is_stock_function()) {
            return Ok(None);
        }
        let args: Vec<Val> = [first].into_iter().chain(rest).cloned().collect();
        let Some(maths) = args.iter().map(|arg| self.math(arg)).collect::<Flow<Option<Vec<Math>>>>()? else {
            return Ok(None);
        };
        let Some(numbers) = maths.iter().map(Math::as_number).collect::<Option<Vec<_>>>() else {
            let has_ours =
                maths.iter().any(|it| matches!(it, Math::Vector(_) | Math::Rotation(_) | Math::Matrix(_)));
            let is_rhais = is_operator && !has_ours && !["==", "!="].contains(&name);
            return is_rhais.then(|| self.ask_rhai(name, &args).map(|outcome| outcome.0)).transpose();
        };
        if maths.iter().all(|math| !matches!(math, Math::Whole(_)))
            && numbers.iter().all(|x| x.constant().is_some())
        {
            return self.ask_rhai(name, &args).map(|outcome| Some(outcome.0));
        }
        let are_whole = maths.iter().all(Math::may_be_integer);
        let like = |x: Scalar| if are_whole { Math::Whole(x) } else { Math::Float(x) };
        Ok(match (name, &numbers[..]) {
            (_, &[x, y]) if let Some(truth) = fuzzily(name, x, y) => Some(Val::truth(truth)),
            ("/" | "**", _) if are_whole => {
                return decline(format!("`{name}` may get two integers here: make one a float, as in `2.0`"));
            }
            // The interpreter refuses what overflows or divides by 0.
            ("+" | "-" | "*" | "%", _) if are_whole => {
                let result =
                    self.checked(name, &maths, |args, checks| builtins::operate(name, args, checks))?;
                let size = self.numeric(&result)?.number()?.abs();
                self.fault_if(!size.less(1e15));
                Some(result)
            }
            ("min" | "max", &[x, y]) => {
                let result = like(if name == "min" { x.at_most(y) } else { y.at_most(x) }.select(x, y));
                self.maybe_floats.follow(name, &maths, &result);
                Some(result.into())
            }
            ("sign", &[x]) => {
                self.fault_if(x.is_nan());
                None
            }
            ("log", &[x]) if !are_whole => Some(Val::float(x.unary(Unary::Log10))),
            (_, &[x]) => ROUNDINGS.iter().find(|it| it.0 == name).map(|it| like(x.unary(it.1)).into()),
            _ => None,
        })
    }
}

/// They give a float for a float.
const ROUNDINGS: [(&str, Unary); 4] =
    [("floor", Unary::Floor), ("ceiling", Unary::Ceil), ("round", Unary::Round), ("int", Unary::Trunc)];
