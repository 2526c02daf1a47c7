//! The recurrences of a small formula's series as machine code without loops, shared by all of its shape.

use std::ptr::null;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use cranelift_codegen::ir::types::{F64, F64X2, I32};
use cranelift_codegen::ir::{InstBuilder, Value};
use cranelift_frontend::FunctionBuilder;
use rustc_hash::FxHashMap;

use super::emit::{apply_binary, apply_unary, call, join, memory};
use super::{Cache, Code};
use crate::kernel::op::{Binary, Unary};
use crate::kernel::series::{LANES, Layout, Machine, Shape, expand, is_fused};
use crate::thresholds::MAX_UNROLLED_MULTIPLICATIONS;

/// Code is made only for what runs often.
const RUNS_UNTIL_COMPILED: u32 = 400;

/// With the weights that are 0, 1 or −1, which need no multiplication.
type Key = (Shape, Vec<Option<i8>>);

pub(in crate::kernel) struct Unrolled {
    key: Key,
    runs: AtomicU32,
    code: OnceLock<Option<Code>>,
}

impl Unrolled {
    pub fn shared(layout: &Layout) -> Option<Arc<Self>> {
        const MAX_KEPT: usize = 64;
        static CACHE: Cache<Key, Unrolled> = Cache::new();
        if layout.cost > MAX_UNROLLED_MULTIPLICATIONS {
            return None;
        }
        let simple = |&weight: &f64| (weight == 0.0 || weight.abs() == 1.0).then_some(weight as i8);
        let key = (layout.shape.clone(), layout.weights.as_flattened().iter().map(simple).collect());
        Some(CACHE.get(&key, MAX_KEPT, || Self { key: key.clone(), runs: 0.into(), code: OnceLock::new() }))
    }

    /// False, with nothing done, while there is no code.
    pub fn run(&self, weights: &[[f64; LANES]], unit: f64, series: &mut [[f64; LANES]]) -> bool {
        let (shape, simple) = &self.key;
        if self.code.get().is_none() && self.runs.fetch_add(1, Ordering::Relaxed) < RUNS_UNTIL_COMPILED {
            return false;
        }
        let emit = |builder: &mut FunctionBuilder, params: &[Value]| {
            let [weights, unit, series] = [params[0], params[1], params[4]];
            let newest = FxHashMap::default();
            expand(&mut Writer { builder, shape, simple, used: 0, newest, weights, unit, series }, shape);
        };
        let Some(code) = self.code.get_or_init(|| Code::compile(emit)) else { return false };
        assert!(weights.len() == shape.places.len() && series.len() == shape.blocks * shape.len);
        let (weights, series) = (weights.as_ptr().cast(), series.as_mut_ptr().cast());
        // SAFETY: the code touches `unit`, and places that `Writer` has checked against the lengths above.
        unsafe { (code.entry)(weights, &raw const unit, null(), null(), series, 0, 0, null()) };
        true
    }
}

/// The halves of a block that are in use.
type Halves = [Option<Value>; 2];

struct Writer<'a, 'b> {
    builder: &'a mut FunctionBuilder<'b>,
    shape: &'a Shape,
    simple: &'a [Option<i8>],
    used: usize,
    /// The pairs that were just stored, which need not be loaded again.
    newest: FxHashMap<usize, Value>,
    weights: Value,
    unit: Value,
    series: Value,
}

impl Writer<'_, '_> {
    fn each(&mut self, mut half: impl FnMut(&mut Self, usize) -> Option<Value>) -> Halves {
        [0, 1].map(|index| if 2 * index < self.used { half(self, index) } else { None })
    }

    /// The offset in bytes of a number of the series, and of those after it that are wanted.
    fn offset(&self, place: usize, count: usize) -> i32 {
        assert!(place + count <= self.shape.blocks * self.shape.len * LANES);
        8 * place as i32
    }

    fn load_pair(&mut self, place: usize) -> Value {
        let offset = self.offset(place, 2);
        let stored = self.newest.get(&place).copied();
        stored.unwrap_or_else(|| self.builder.ins().load(F64X2, memory(), self.series, offset))
    }

    fn gather(&mut self, places: [usize; 2]) -> Value {
        let first = self.load_pair(places[0] & !1);
        if places == [places[0] & !1, places[0] | 1] {
            return first;
        }
        let second = if places[0] / 2 == places[1] / 2 { first } else { self.load_pair(places[1] & !1) };
        let [low, high] = [(first, places[0]), (second, places[1])]
            .map(|(pair, place)| self.builder.ins().extractlane(pair, place as u8 % 2));
        if places[0] == places[1] {
            self.builder.ins().splat(F64X2, low)
        } else {
            join(self.builder, low, high)
        }
    }

    /// `b` comes straight from memory, and so becomes part of the instruction.
    fn add_times(&mut self, sum: Option<Value>, a: Value, b: Value) -> Value {
        if let (Some(sum), true) = (sum, is_fused()) {
            return self.builder.ins().fma(a, b, sum);
        }
        let product = self.builder.ins().fmul(a, b);
        sum.map_or(product, |sum| self.builder.ins().fadd(sum, product))
    }

    fn add_term(&mut self, sum: Option<Value>, term: usize, half: usize, k: usize) -> Option<Value> {
        let lanes = [2 * half, (2 * half + 1).min(self.used - 1)];
        let places = lanes.map(|lane| self.shape.places[term][lane] as usize);
        let simple = lanes.map(|lane| self.simple[term * LANES + lane]);
        let time = self.shape.state_blocks() * self.shape.len * LANES;
        let is_zero = |lane: usize| {
            simple[lane] == Some(0) || places[lane] == time + 1 || (places[lane] == time && k > 1)
        };
        if k > 0 && is_zero(0) && is_zero(1) {
            return sum;
        }
        let value = self.gather(places.map(|place| place + k * LANES));
        Some(match (simple, sum) {
            ([Some(1), Some(1)], None) => value,
            ([Some(1), Some(1)], Some(sum)) => self.builder.ins().fadd(sum, value),
            ([Some(-1), Some(-1)], Some(sum)) => self.builder.ins().fsub(sum, value),
            _ => {
                let offset = 8 * (term * LANES + 2 * half) as i32;
                let weights = self.builder.ins().load(F64X2, memory(), self.weights, offset);
                self.add_times(sum, value, weights)
            }
        })
    }

    fn constant(&mut self, number: f64) -> Value {
        let both = self.builder.func.dfg.constants.insert([number.to_le_bytes(); 2].concat().into());
        self.builder.ins().vconst(F64X2, both)
    }

    fn by_lane(&mut self, function: *const (), op: u32, operands: &[Halves]) -> Halves {
        self.each(|this, half| {
            let mut results = Vec::new();
            for lane in 0..(this.used - 2 * half).min(2) as u8 {
                let extract = |halves: &Halves| Some(this.builder.ins().extractlane(halves[half]?, lane));
                let arguments: Vec<Value> = operands.iter().map(extract).collect::<Option<_>>()?;
                let op = this.builder.ins().iconst(I32, i64::from(op));
                results.push(call(this.builder, function, op, &arguments));
            }
            Some(join(this.builder, results[0], results[results.len() - 1]))
        })
    }
}

impl Machine for Writer<'_, '_> {
    type Lanes = Halves;

    fn begin(&mut self, k: usize, lanes: u8) {
        self.used = lanes.into();
        self.newest.retain(|place, _| place / LANES % self.shape.len >= k);
    }

    fn load(&mut self, at: usize) -> Halves {
        self.each(|this, half| Some(this.load_pair(at * LANES + 2 * half)))
    }

    fn store(&mut self, at: usize, lanes: Halves) {
        for (half, value) in lanes.into_iter().flatten().enumerate() {
            let offset = self.offset(at * LANES + 2 * half, 2);
            self.builder.ins().store(memory(), value, self.series, offset);
            self.newest.insert(at * LANES + 2 * half, value);
        }
    }

    fn splat(&mut self, number: f64) -> Halves {
        self.each(|this, _| Some(this.constant(number)))
    }

    fn add(&mut self, a: Halves, b: Halves) -> Halves {
        self.each(|this, half| Some(this.builder.ins().fadd(a[half]?, b[half]?)))
    }

    fn mul(&mut self, a: Halves, b: Halves) -> Halves {
        self.each(|this, half| Some(this.builder.ins().fmul(a[half]?, b[half]?)))
    }

    fn div(&mut self, a: Halves, b: Halves) -> Halves {
        self.each(|this, half| Some(this.builder.ins().fdiv(a[half]?, b[half]?)))
    }

    fn sqrt(&mut self, a: Halves) -> Halves {
        self.each(|this, half| Some(this.builder.ins().sqrt(a[half]?)))
    }

    fn unary(&mut self, op: Unary, a: Halves) -> Halves {
        self.by_lane(apply_unary as *const (), op as u32, &[a])
    }

    fn binary(&mut self, op: Binary, a: Halves, b: Halves) -> Halves {
        self.by_lane(apply_binary as *const (), op as u32, &[a, b])
    }

    fn add_product(&mut self, sum: Option<Halves>, factor: Halves, at: usize) -> Halves {
        self.each(|this, half| {
            let other = this.load_pair(at * LANES + 2 * half);
            Some(this.add_times(sum.and_then(|sum| sum[half]), factor[half]?, other))
        })
    }

    fn sum(&mut self, terms: std::ops::Range<usize>, k: usize) -> Halves {
        self.each(|this, half| {
            let sum = terms.clone().fold(None, |sum, term| this.add_term(sum, term, half, k));
            Some(sum.unwrap_or_else(|| this.constant(0.0)))
        })
    }

    fn unit(&mut self) -> Halves {
        let unit = self.builder.ins().load(F64, memory(), self.unit, 0);
        [Some(self.builder.ins().splat(F64X2, unit)); 2]
    }
}
