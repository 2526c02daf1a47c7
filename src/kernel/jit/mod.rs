//! The native back end: compiles programs, keeps the code, and calls it. Cranelift writes the code for one row and
//! for two, and `wide.rs` that for more.
#![allow(unsafe_code)]

mod cache;
mod emit;
mod pipeline;
mod series;
#[cfg(target_arch = "x86_64")]
mod wide;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use cranelift_codegen::ir::{AbiParam, InstBuilder, Value, types};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Module, default_libcall_names};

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

/// A program's machine code. Each of its forms is compiled when it is first needed.
pub(super) struct Native {
    program: Program,
    columns_needed: usize,
    constants_needed: usize,
    two_rows: OnceLock<Option<Code>>,
    one_row: OnceLock<Option<Code>>,
    /// For four lanes and for eight.
    #[cfg(target_arch = "x86_64")]
    wide: [OnceLock<Option<wide::Wide>>; 2],
}

/// What a run needs room for.
#[derive(Default)]
pub(super) struct Scratch {
    addresses: Vec<usize>,
    #[cfg(target_arch = "x86_64")]
    wide: [Vec<f64>; 2],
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
            #[cfg(target_arch = "x86_64")]
            wide: Default::default(),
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
    pub fn run(&self, data: &Data, rows: &mut Rows, scratch: &mut Scratch) -> bool {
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
        #[cfg(target_arch = "x86_64")]
        let wide = wide::lanes().filter(|&lanes| rows.len >= lanes).and_then(|lanes| {
            let code = self.wide[lanes / 8].get_or_init(|| wide::Wide::new(program, lanes));
            Some((code.as_ref()?, rows.len / lanes * lanes))
        });
        #[cfg(target_arch = "x86_64")]
        let first = wide.map_or(0, |it| it.1);
        #[cfg(not(target_arch = "x86_64"))]
        let first = 0;
        let (paired, has_odd_row, addresses) = (rows.len & !1, rows.len % 2 == 1, &mut scratch.addresses);
        let entry = |code: &OnceLock<Option<Code>>, lanes| {
            code.get_or_init(|| Code::of_program(program, lanes)).as_ref().map(|code| code.entry)
        };
        let two_rows = if paired > first { entry(&self.two_rows, 2) } else { None };
        let one_row = if has_odd_row { entry(&self.one_row, 1) } else { None };
        if two_rows.is_some() != (paired > first) || one_row.is_some() != has_odd_row {
            return false;
        }
        addresses.clear();
        addresses.extend(rows.columns.iter().map(|column| column.as_ptr().expose_provenance()));
        addresses.extend(rows.outputs.iter_mut().map(|output| output.as_mut_ptr().expose_provenance()));
        #[cfg(target_arch = "x86_64")]
        if let Some((wide, len)) = wide {
            // SAFETY: the assertion above measured the columns and the outputs.
            unsafe { wide.run((program, data), (rows, len), addresses, &mut scratch.wide) };
        }
        let (columns, outputs) = addresses.split_at(rows.columns.len());
        let (constants, callees) = (constants.as_ptr(), callees.as_ptr());
        for (entry, start, end) in [(two_rows, first, paired), (one_row, paired, rows.len)] {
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
        let mut module = new_module()?;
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
        Self::finish(module, id)
    }

    /// Of machine code that was written elsewhere. Its caller gives `entry` the type that it has.
    #[cfg(target_arch = "x86_64")]
    fn of_bytes(bytes: &[u8]) -> Option<Self> {
        let mut module = new_module()?;
        let id = module.declare_anonymous_function(&module.make_signature()).ok()?;
        module.define_function_bytes(id, 64, bytes, &[]).ok()?;
        Self::finish(module, id)
    }

    fn finish(mut module: JITModule, id: FuncId) -> Option<Self> {
        module.finalize_definitions().ok()?;
        // SAFETY: it is a function. One from `compile` has the parameters of `Entry`, in the host's C convention.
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

fn new_module() -> Option<JITModule> {
    static ISA: LazyLock<Option<OwnedTargetIsa>> = LazyLock::new(host_isa);
    Some(JITModule::new(JITBuilder::with_isa(ISA.clone()?, default_libcall_names())))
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
