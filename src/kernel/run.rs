//! Runs a program on the best back end at hand.

use std::sync::Arc;

use super::columns::ColumnMachine;
use super::graph::Graph;
#[cfg(feature = "jit")]
use super::jit::{Native, Scratch};
use super::program::{Extracted, Output, Program, extract};
use super::tape;
use crate::platform::threads;
use crate::thresholds::{MIN_OPERATIONS_FOR_THREADS, MIN_ROWS_FOR_COLUMNS, ROWS_IN_PART};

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
        let code = Arc::new(extract(graph, outputs, varies));
        Self {
            #[cfg(feature = "jit")]
            native: (Native::shared(&code.program), Scratch::default()),
            registers: Vec::new(),
            columns: None,
            code,
        }
    }

    /// The same code with scratch space of its own, for another thread.
    pub fn fork(&self) -> Self {
        Self {
            #[cfg(feature = "jit")]
            native: (self.native.0.clone(), Scratch::default()),
            registers: Vec::new(),
            columns: None,
            code: self.code.clone(),
        }
    }

    /// The varying inputs that the outputs depend on.
    pub fn column_inputs(&self) -> &[usize] {
        &self.code.column_inputs
    }

    pub fn uniform_inputs(&self) -> &[usize] {
        &self.code.uniform_inputs
    }

    /// Many rows are cut into parts for threads. Their sums are added in order.
    #[inline]
    pub fn run(&mut self, rows: Rows) {
        let Program { steps, sum_sinks, .. } = &self.code.program;
        let is_short = rows.len < 2 * ROWS_IN_PART || rows.len * steps.len() < MIN_OPERATIONS_FOR_THREADS;
        if is_short || (sum_sinks.is_empty() && threads::count() == 1) {
            self.run_here(rows)
        } else {
            self.run_in_parts(rows)
        }
    }

    /// On the calling thread.
    pub fn run_here(&mut self, rows: Rows) {
        self.run_on(Backend::Native, rows);
    }

    fn run_in_parts(&self, Rows { len, uniforms, columns, outputs, sums }: Rows) {
        let in_part = ROWS_IN_PART.max((len / 64).next_multiple_of(8));
        let mut parts: Vec<_> =
            (0..len.div_ceil(in_part)).map(|_| (Vec::new(), vec![0.0; sums.len()])).collect();
        for output in outputs {
            parts
                .iter_mut()
                .zip(output[..len].chunks_mut(in_part))
                .for_each(|(part, output)| part.0.push(output));
        }
        threads::for_each(parts.iter_mut().enumerate(), |(index, (outputs, sums))| {
            let columns = &columns.iter().map(|column| &column[index * in_part..]).collect::<Vec<_>>();
            self.fork().run_here(Rows {
                len: in_part.min(len - index * in_part),
                uniforms,
                columns,
                outputs,
                sums,
            });
        });
        parts.iter().for_each(|part| sums.iter_mut().zip(&part.1).for_each(|(sum, more)| *sum += more));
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
