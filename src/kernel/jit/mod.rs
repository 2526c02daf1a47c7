//! The native back end: compiles programs with Cranelift, keeps the code, and calls it.
#![allow(unsafe_code)]

mod cache;
mod emit;
mod pipeline;
mod series;

use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use cranelift_codegen::ir::{AbiParam, InstBuilder, Value, types};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};

use super::external::Callee;
use super::program::{Data, Program, Step};
use super::run::Rows;
use cache::Cache;
pub(super) use series::Unrolled;

/// (uniforms, constants, columns, outputs, sums, first row, end row, callees)
type Entry = unsafe extern "C" fn(
    *const f64,
    *const f64,
    *const usize,
    *const usize,
    *mut f64,
    usize,
    usize,
    *const Callee,
);

/// A program's machine code. Each of its two forms is compiled when it is first needed.
pub(super) struct Native {
    program: Program,
    columns_needed: usize,
    constants_needed: usize,
    two_rows: OnceLock<Option<Code>>,
    one_row: OnceLock<Option<Code>>,
}

impl Native {
    /// The code for `program`, shared with every kernel of the same shape.
    pub fn shared(program: &Program) -> Arc<Self> {
        const MAX_KEPT: usize = 512;
        static CACHE: Cache<Program, Native> = Cache::new();
        CACHE.get(program, MAX_KEPT, || Self {
            program: program.clone(),
            columns_needed: program.steps.iter().filter(|step| matches!(step, Step::Column(_))).count(),
            constants_needed: program.steps.iter().filter(|step| matches!(step, Step::Constant(_))).count(),
            two_rows: OnceLock::new(),
            one_row: OnceLock::new(),
        })
    }

    /// Runs a plain function, and returns its last sum. `None` where there is no machine code.
    #[inline(always)]
    pub fn call(&self, data: &Data, uniforms: &[f64], arguments: &[f64], out: &mut [f64]) -> Option<f64> {
        let (program, Data { constants, callees }) = (&self.program, data);
        assert!(
            uniforms.len() >= program.uniforms_needed
                && program.arguments.as_ref().is_some_and(|range| range.len() == arguments.len())
                && constants.len() == self.constants_needed
                && callees.len() == program.callees_needed
                && out.len() + 1 == program.sum_sinks.len()
        );
        let (code, mut last) = (self.one_row.get_or_init(|| Code::of_program(program, 1)).as_ref()?, 0.0);
        let (uniforms, constants, callees) = (uniforms.as_ptr(), constants.as_ptr(), callees.as_ptr());
        let (columns, outputs) = (arguments.as_ptr().cast(), (&raw mut last).cast_const().cast());
        // SAFETY: the code touches only what the assertion above measured, and `last`.
        unsafe { (code.entry)(uniforms, constants, columns, outputs, out.as_mut_ptr(), 0, 1, callees) };
        Some(last)
    }

    /// False, with nothing done, on a machine where Cranelift can't make or run code.
    /// `addresses` is scratch space.
    pub fn run(&self, data: &Data, rows: &mut Rows, addresses: &mut Vec<usize>) -> bool {
        let (program, Data { constants, callees }) = (&self.program, data);
        assert!(
            rows.uniforms.len() >= program.uniforms_needed
                && program.arguments.is_none()
                && constants.len() == self.constants_needed
                && callees.len() == program.callees_needed
                && rows.columns.len() == self.columns_needed
                && rows.outputs.len() == program.column_sinks.len()
                && rows.sums.len() >= program.sum_sinks.len()
                && rows.columns.iter().all(|column| column.len() >= rows.len)
                && rows.outputs.iter().all(|output| output.len() >= rows.len)
        );
        let (paired, has_odd_row) = (rows.len & !1, rows.len % 2 == 1);
        let entry = |code: &OnceLock<Option<Code>>, lanes| {
            code.get_or_init(|| Code::of_program(program, lanes)).as_ref().map(|code| code.entry)
        };
        let two_rows = if paired > 0 { entry(&self.two_rows, 2) } else { None };
        let one_row = if has_odd_row { entry(&self.one_row, 1) } else { None };
        if two_rows.is_some() != (paired > 0) || one_row.is_some() != has_odd_row {
            return false;
        }
        addresses.clear();
        addresses.extend(rows.columns.iter().map(|column| column.as_ptr().expose_provenance()));
        addresses.extend(rows.outputs.iter_mut().map(|output| output.as_mut_ptr().expose_provenance()));
        let (columns, outputs) = addresses.split_at(rows.columns.len());
        let (constants, callees) = (constants.as_ptr(), callees.as_ptr());
        for (entry, start, end) in [(two_rows, 0, paired), (one_row, paired, rows.len)] {
            let Some(entry) = entry else { continue };
            let (uniforms, sums) = (rows.uniforms.as_ptr(), rows.sums.as_mut_ptr());
            // SAFETY: the code touches only what the assertion above measured: the rows from `start`
            // to `end` (a whole number of lanes, and not none), and table entries at a clamped index.
            unsafe {
                entry(uniforms, constants, columns.as_ptr(), outputs.as_ptr(), sums, start, end, callees)
            };
        }
        true
    }
}

struct Code {
    entry: Entry,
    /// Owns the memory that `entry` points into.
    module: Mutex<Option<JITModule>>,
}

impl Code {
    fn of_program(program: &Program, lanes: u8) -> Option<Self> {
        Self::compile(|builder, params| emit::program(builder, params, program, lanes))
    }

    /// `emit` writes the body of a function with the parameters of `Entry`.
    fn compile(emit: impl FnOnce(&mut FunctionBuilder, &[Value])) -> Option<Self> {
        static ISA: LazyLock<Option<OwnedTargetIsa>> = LazyLock::new(host_isa);
        let mut module = JITModule::new(JITBuilder::with_isa(ISA.clone()?, default_libcall_names()));
        let mut context = module.make_context();
        context.func.signature.params.extend([AbiParam::new(types::I64); 8]);
        let mut scratch = FunctionBuilderContext::new();
        let mut builder = FunctionBuilder::new(&mut context.func, &mut scratch);
        let entry = builder.create_block();
        builder.append_block_params_for_function_params(entry);
        builder.switch_to_block(entry);
        let params = builder.block_params(entry).to_vec();
        emit(&mut builder, &params);
        builder.ins().return_(&[]);
        builder.seal_all_blocks();
        builder.finalize(module.target_config());
        let id = module.declare_anonymous_function(&context.func.signature).ok()?;
        module.define_function(id, &mut context).ok()?;
        module.finalize_definitions().ok()?;
        // SAFETY: the function has the parameters of `Entry`, in the host's C convention.
        let entry = unsafe { std::mem::transmute::<*const u8, Entry>(module.get_finalized_function(id)) };
        Some(Self { entry, module: Mutex::new(Some(module)) })
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        if let Some(module) = self.module.get_mut().ok().and_then(Option::take) {
            // SAFETY: `entry` is the only pointer into the module, and it goes with `self`.
            unsafe { module.free_memory() };
        }
    }
}

fn host_isa() -> Option<OwnedTargetIsa> {
    let mut flags = settings::builder();
    // The graph has shared and hoisted already, which is most of what the optimiser would do.
    flags.set("opt_level", "none").ok()?;
    flags.set("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }).ok()?;
    if std::env::var_os("SPRUNG_NO_JIT").is_some() {
        return None;
    }
    // A long formula spills more than a page, and must not step over the stack's guard.
    flags.set("enable_probestack", "true").ok()?;
    flags.set("probestack_strategy", "inline").ok()?;
    let isa = cranelift_native::builder().ok()?.finish(settings::Flags::new(flags)).ok()?;
    (isa.pointer_bits() == 64).then_some(isa)
}
