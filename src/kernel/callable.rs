//! A formula as a plain function, for solvers that call it one point at a time.

use std::ops::Range;
use std::sync::Arc;

use super::graph::Graph;
#[cfg(feature = "jit")]
use super::jit::Native;
use super::op::Op;
use super::program::{Extracted, Output, Step, extract};
use super::run::Rows;
use super::scalar::{Scalar, Truth};
use super::tape;

#[derive(Clone)]
pub(crate) struct Callable {
    code: Arc<Extracted>,
    /// Machine code is made only for what runs often enough to pay for it.
    runs_until_native: usize,
    #[cfg(feature = "jit")]
    native: Option<Arc<Native>>,
    /// A look-up may read the arguments among the other inputs.
    #[cfg_attr(not(feature = "jit"), expect(dead_code))]
    has_look_ups: bool,
    registers: Vec<f64>,
    sums: Vec<f64>,
}

impl Callable {
    /// `arguments` are the inputs that change with each call.
    pub fn new(
        graph: &mut Graph,
        outputs: &[Scalar],
        fault: Truth,
        arguments: Range<usize>,
        runs_until_native: usize,
    ) -> Self {
        let fault = graph.record(|| fault.select(1.0, 0.0));
        let outputs: Vec<Output> = outputs.iter().chain([&fault]).map(|&value| Output::Sum(value)).collect();
        let mut code = extract(graph, &outputs, |_| false);
        code.program.arguments = Some(arguments);
        Self {
            has_look_ups: code.program.steps.iter().any(|step| matches!(step, Step::Op(Op::Load { .. }))),
            code: Arc::new(code),
            runs_until_native,
            #[cfg(feature = "jit")]
            native: None,
            registers: Vec::new(),
            sums: vec![0.0; outputs.len()],
        }
    }

    /// False at a fault, where `out` means nothing.
    #[inline(always)]
    pub fn call(&mut self, inputs: &mut [f64], arguments: &[f64], out: &mut [f64]) -> bool {
        #[cfg(feature = "jit")]
        if !self.has_look_ups
            && let Some(fault) =
                self.native.as_ref().and_then(|it| it.call(&self.code.data, inputs, arguments, out))
        {
            return fault == 0.0;
        }
        self.call_with_copy(inputs, arguments, out)
    }

    #[inline(never)]
    fn call_with_copy(&mut self, inputs: &mut [f64], arguments: &[f64], out: &mut [f64]) -> bool {
        let Extracted { program, data, .. } = &*self.code;
        inputs[program.arguments.clone().unwrap_or_default()].copy_from_slice(arguments);
        #[cfg(feature = "jit")]
        if self.runs_until_native == 0
            && let Some(fault) =
                self.native.get_or_insert_with(|| Native::shared(program)).call(data, inputs, arguments, out)
        {
            return fault == 0.0;
        }
        self.runs_until_native = self.runs_until_native.saturating_sub(1);
        self.sums.fill(0.0);
        tape::run_uniform(program, data, inputs, &mut self.registers);
        let row = Rows { len: 1, uniforms: inputs, columns: &[], outputs: &mut [], sums: &mut self.sums };
        tape::run_rows(program, data, &mut self.registers, row);
        out.copy_from_slice(&self.sums[..out.len()]);
        self.sums[out.len()] == 0.0
    }
}
