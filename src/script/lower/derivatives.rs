//! Derivatives and integrals within a closure that is being compiled.

use super::value::Val;
use super::{Flow, Lowerer, decline};
use crate::kernel::{Scalar, tangents};
use crate::model::{Input, Role};
use crate::script::builtins::{Form, Matrix, Operator};
use crate::script::routine::ENCLOSURE;

impl Lowerer<'_> {
    /// The form and the numbers of a value.
    fn flattened(&mut self, value: &Val) -> Flow<(Form, Vec<Scalar>)> {
        let (math, mut numbers) = (self.numeric(value)?, Vec::new());
        match Form::of(&math).filter(|form| form.size() > 0 && form.flatten(&math, &mut numbers).is_some()) {
            Some(form) => Ok((form, numbers)),
            None => decline(format!("it takes a derivative with {}", math.describe())),
        }
    }

    pub(super) fn is_enclosure(&self) -> bool {
        matches!(self.role, Role::Routine(signature) if *signature == ENCLOSURE)
    }

    /// ∫ f = (b − a) f(x) for some x between the limits, which becomes an input.
    pub(super) fn enclose_integral(&mut self, f: &Val, [a, b]: [&Val; 2]) -> Flow<Val> {
        let (a, b) = (self.flattened(a)?.1[0], self.flattened(b)?.1[0]);
        let x = self.new_input(Input::Number(usize::MAX)).max(a.min(b)).min(a.max(b));
        let value = self.call_closure(f, vec![Val::float(x)], None)?;
        let (form, numbers) = self.flattened(&value)?;
        Ok(form.build(&mut numbers.into_iter().map(|number| number * (b - a))).into())
    }

    pub(super) fn differentiate(&mut self, operator: Operator, f: &Val, x: &Val) -> Flow<Val> {
        let (form, numbers) = self.flattened(x)?;
        let variables: Vec<Scalar> = numbers.into_iter().map(Scalar::independent).collect();
        let value = self.call_closure(f, vec![form.build(&mut variables.iter().copied()).into()], None)?;
        let (result, mut outputs) = self.flattened(&value)?;
        operator.check(&form, &result)?;
        let seeds: Vec<_> =
            variables.iter().zip(0..).map(|(&it, direction)| (it, direction, Scalar::ONE)).collect();
        for _ in 0..if operator == Operator::Hessian { 2 } else { 1 } {
            self.spend(outputs.len() * seeds.len())?;
            outputs = tangents(&outputs, &seeds, seeds.len()).concat();
        }
        Ok(operator.apply(&form, &result, Matrix { cols: seeds.len(), entries: outputs }).into())
    }
}
