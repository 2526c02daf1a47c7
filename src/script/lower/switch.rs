//! `switch`. Rhai finds a literal case by its hash, and then tries the ranges.

use rhai::{Dynamic, Expr, RangeCase, SwitchCasesCollection};

use super::value::Val;
use super::{Flow, Lowerer, decline};
use crate::error::Error;
use crate::kernel::{Scalar, Truth};
use crate::script::builtins::Math;

/// A literal case, and the arms that have it.
type Case<'a> = (Dynamic, &'a [usize]);

/// Whether it is a zero, and the other zero leads to the same arms.
fn has_other_zero((literal, arms): &Case, all: &[Case]) -> bool {
    let is_zero = |literal: &Dynamic| literal.as_float() == Ok(0.0);
    is_zero(literal) && all.iter().filter(|other| is_zero(&other.0) && other.1 == *arms).count() == 2
}

/// Equal, and for zeros of one sign.
fn has_same_bits(x: Scalar, literal: f64) -> Truth {
    if literal == 0.0 { x.equals(0.0) & (1.0 / x).equals(1.0 / literal) } else { x.equals(literal) }
}

impl Lowerer<'_> {
    pub(super) fn switch(&mut self, subject: &Expr, cases: &SwitchCasesCollection) -> Flow<Val> {
        let (subject, literals, mut tests) = (self.expr(subject)?, self.literal_cases(cases)?, Vec::new());
        for case in &literals {
            let has_both_signs = has_other_zero(case, &literals);
            if has_both_signs && case.0.as_float().is_ok_and(f64::is_sign_negative) {
                continue;
            }
            let literal = self.constant(case.0.clone(), &[]);
            let matches = self.for_each_kind(subject.clone(), &mut |this, subject| {
                this.matches(&subject, &literal, has_both_signs).map(Val::truth)
            })?;
            let matches = self.condition(matches)?;
            tests.extend(case.1.iter().map(|&index| (matches, index)));
        }
        for range in &cases.ranges {
            let Some(x) = self.math(&subject)?.and_then(|math| math.as_number()) else {
                return decline("it switches on ranges with something that is not a number");
            };
            tests.push(match range {
                RangeCase::ExclusiveInt(range, index) => {
                    (!x.less(range.start as f64) & x.less(range.end as f64) & !x.is_nan(), *index)
                }
                RangeCase::InclusiveInt(range, index) => {
                    (!x.less(*range.start() as f64) & x.at_most(*range.end() as f64), *index)
                }
            });
        }
        self.first_case(&tests, cases)
    }

    fn literal_cases<'c>(&self, cases: &'c SwitchCasesCollection) -> Flow<Vec<Case<'c>>> {
        // A range is listed among the literals too, where it matches nothing.
        let is_range = |index: &usize| cases.ranges.iter().any(|range| range.index() == *index);
        let mut literals = Vec::new();
        for (hash, case) in &cases.cases {
            match self.closure.runtime.find_in_scripts(|script| script.switch_literals.get(hash).cloned()) {
                Some(literal) => literals.push((literal, &case.blocks[..])),
                None if case.blocks.iter().all(is_range) => {}
                None => return decline("a case of this `switch` is not a number, a string or a boolean"),
            }
        }
        literals.sort_by_cached_key(|(literal, arms)| (*arms, format!("{literal:?}")));
        Ok(literals)
    }

    fn matches(&mut self, subject: &Val, literal: &Val, has_both_signs: bool) -> Flow<Truth> {
        let (Val::Math(subject), Val::Math(literal)) = (subject, literal) else {
            return self.equal(subject, literal);
        };
        let Some((x, case)) = subject.as_number().zip(literal.as_number().and_then(Scalar::constant)) else {
            return self.equal(&subject.clone().into(), &literal.clone().into());
        };
        Ok(match (subject, literal) {
            (Math::Int(a), Math::Int(b)) => Truth::Known(a == b),
            (Math::Whole(_), _) if case.fract() != 0.0 => x.equals(case),
            (Math::Whole(_), _) if self.maybe_floats.contains(subject) => {
                let error = Error::invalid("it switches on a number that may be an integer or a float");
                return Err(error.with_help("switch on `round(x)`").into());
            }
            (Math::Whole(_), Math::Int(_)) => x.equals(case),
            (Math::Float(_), Math::Float(_)) if has_both_signs => x.equals(case),
            (Math::Float(_), Math::Float(_)) => has_same_bits(x, case),
            _ => Truth::FALSE,
        })
    }

    fn first_case(&mut self, tests: &[(Truth, usize)], cases: &SwitchCasesCollection) -> Flow<Val> {
        let Some((&(matches, index), rest)) = tests.split_first() else {
            return cases.def_case.map_or(Ok(Val::Unit), |index| self.expr(&cases.expressions[index].rhs));
        };
        let case = &cases.expressions[index];
        let guarded = self.branch(matches, &mut |this, matches| {
            if matches { this.expr(&case.lhs) } else { Ok(Val::truth(Truth::FALSE)) }
        })?;
        let is_chosen = self.condition(guarded)?;
        self.nested(|this| {
            this.branch(is_chosen, &mut |this, is_chosen| {
                if is_chosen { this.expr(&case.rhs) } else { this.first_case(rest, cases) }
            })
        })
    }
}
