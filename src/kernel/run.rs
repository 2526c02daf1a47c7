//! Runs a program on the best back end at hand.

use std::sync::Arc;

use super::columns::ColumnMachine;
use super::graph::Graph;
#[cfg(feature = "jit")]
use super::jit::{Native, Scratch};
use super::program::{Extracted, Output, extract};
use super::tape;
use crate::thresholds::MIN_ROWS_FOR_COLUMNS;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Backend {
    /// Machine code, where the feature and the machine allow it.
    Native,
    /// Each operation over a block of rows.
    Columns,
    /// Each row in turn.
    Tape,
}

/// The data of one run. Every column has at least `len` rows.
pub(crate) struct Rows<'a, 'b> {
    pub len: usize,
    /// Indexed by input; the entries of inputs that vary are ignored.
    pub uniforms: &'a [f64],
    /// In the order of [`Kernel::column_inputs`].
    pub columns: &'a [&'a [f64]],
    pub outputs: &'a mut [&'b mut [f64]],
    pub sums: &'a mut [f64],
}

/// Some outputs of a graph, ready to run. It owns its scratch space, so a run allocates nothing.
pub(crate) struct Kernel {
    code: Arc<Extracted>,
    registers: Vec<f64>,
    columns: Option<ColumnMachine>,
    #[cfg(feature = "jit")]
    native: (Arc<Native>, Scratch),
}

impl Kernel {
    pub fn new(graph: &mut Graph, outputs: &[Output], varies: impl Fn(usize) -> bool) -> Self {
        Self::of(Arc::new(extract(graph, outputs, varies)))
    }

    /// The same code with scratch space of its own, for another thread.
    pub fn fork(&self) -> Self {
        Self::of(self.code.clone())
    }

    fn of(code: Arc<Extracted>) -> Self {
        Self {
            #[cfg(feature = "jit")]
            native: (Native::shared(&code.program), Scratch::default()),
            registers: Vec::new(),
            columns: None,
            code,
        }
    }

    /// The varying inputs that the outputs depend on.
    pub fn column_inputs(&self) -> &[usize] {
        &self.code.column_inputs
    }

    pub fn uniform_inputs(&self) -> &[usize] {
        &self.code.uniform_inputs
    }

    pub fn run(&mut self, rows: Rows) {
        self.run_on(Backend::Native, rows);
    }

    pub(super) fn run_on(
        &mut self,
        backend: Backend,
        #[cfg_attr(not(feature = "jit"), expect(unused_mut))] mut rows: Rows,
    ) {
        let Extracted { program, data, .. } = &*self.code;
        match backend {
            Backend::Native => {
                #[cfg(feature = "jit")]
                if self.native.0.run(data, &mut rows, &mut self.native.1) {
                    return;
                }
                let is_few = rows.len < MIN_ROWS_FOR_COLUMNS;
                self.run_on(if is_few { Backend::Tape } else { Backend::Columns }, rows);
            }
            Backend::Columns => {
                tape::run_uniform(program, data, rows.uniforms, &mut self.registers);
                let machine = self.columns.get_or_insert_with(|| ColumnMachine::new(program));
                machine.run(program, data, &self.registers, rows);
            }
            Backend::Tape => {
                tape::run_uniform(program, data, rows.uniforms, &mut self.registers);
                tape::run_rows(program, data, &mut self.registers, rows);
            }
        }
    }
}
