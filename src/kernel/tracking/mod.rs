//! Tracked numbers: arithmetic on them is done at once, and its derivatives go on a tape (a Wengert list).
//!
//! Each tracked number has an id. An entry gives one from two earlier ones, and a [`Block`] gives many at once.

mod sparse;
mod sweep;
mod vector;

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::derivative::{partials, slope};
use super::{Binary, Scalar, Unary};
use crate::error::{Error, Result};
use crate::platform::budget;
use crate::platform::guard::Guard;
pub(crate) use sparse::sparse_jacobian;
pub(crate) use sweep::{Sweep, jacobian};
pub(crate) use vector::Vector;

/// Half a gigabyte of entries.
const MAX_ENTRIES: usize = 1 << 24;
const MAX_IDS: u32 = 1 << 27;
const MAX_BYTES_IN_BLOCKS: usize = 1 << 30;
/// A script's value has so few bits for its place on the tape.
const MAX_PLACES: usize = 1 << (usize::BITS / 2 - 1);

/// Id 0 stands for a number that is not tracked.
#[derive(Clone, Copy)]
struct Entry {
    id: u32,
    parents: [u32; 2],
    partials: [f64; 2],
}

/// A function with its own rules of differentiation. Its results have consecutive ids from `first` on.
pub(crate) trait Block {
    /// Writes the tangents of its results.
    fn push(&self, first: u32, sweep: &mut Sweep) -> Result<()>;

    /// Adds to the adjoints of its arguments.
    fn pull(&self, first: u32, sweep: &mut Sweep) -> Result<()>;

    /// Whether a `push` must come before a `pull`, to choose its steps.
    fn is_adaptive(&self) -> bool {
        false
    }
}

#[derive(Clone)]
struct PlacedBlock {
    /// How many entries come before it.
    after: usize,
    first: u32,
    block: Rc<dyn Block>,
}

#[derive(Default)]
struct Tape {
    entries: Vec<Entry>,
    blocks: Vec<PlacedBlock>,
    next_id: u32,
    bytes_in_blocks: usize,
    /// Why the derivatives are not whole.
    loss: Option<Error>,
    /// The numbers of a script's values, and the place of the first among those of all tapes.
    stored: Vec<Scalar>,
    first_place: usize,
    notes: FxHashMap<usize, Rc<dyn Any>>,
}

thread_local! {
    static TAPE: RefCell<Tape> = RefCell::default();
    /// The number of the tape that is recording, or 0.
    static EPOCH: Cell<u64> = const { Cell::new(0) };
    static NEXT_PLACE: Cell<usize> = const { Cell::new(0) };
}

/// Runs `work` with a new tape.
pub(crate) fn record<T>(work: impl FnOnce() -> T) -> T {
    use std::sync::atomic::{AtomicU64, Ordering};
    static EPOCHS: AtomicU64 = AtomicU64::new(1);
    let tape = Tape { next_id: 1, first_place: NEXT_PLACE.get() % (MAX_PLACES / 4), ..Tape::default() };
    let outer = (TAPE.replace(tape), EPOCH.replace(EPOCHS.fetch_add(1, Ordering::Relaxed)));
    let _restore = Guard::new(outer, |(tape, epoch)| {
        EPOCH.set(*epoch);
        drop(TAPE.replace(std::mem::take(tape)));
    });
    work()
}

/// What tells this tape's numbers from those of any other; 0 if none is recording.
#[inline]
pub(crate) fn epoch() -> u64 {
    EPOCH.get()
}

/// Notes that a tracked number has gone where its derivative can't follow. The first reason stays.
pub(crate) fn lose(reason: Error) {
    if epoch() != 0 {
        TAPE.with_borrow_mut(|tape| _ = tape.loss.get_or_insert(reason));
    }
}

/// Why the derivatives are not whole.
pub(crate) fn loss() -> Option<Error> {
    TAPE.with_borrow(|tape| tape.loss.clone())
}

/// Whether a tape is recording, and has lost nothing.
#[inline]
pub(crate) fn is_live() -> bool {
    epoch() != 0 && TAPE.with_borrow(|tape| tape.loss.is_none())
}

/// Gives the reason a place in the script, unless it has one.
pub(crate) fn place_loss(place: impl FnOnce(Error) -> Error) {
    if let Some(placed) = loss().filter(|reason| reason.location().is_none()).map(place) {
        TAPE.with_borrow_mut(|tape| tape.loss = Some(placed));
    }
}

/// Counts memory that a block will keep for as long as the tape lasts.
pub(crate) fn hold(bytes: usize) {
    const ASKED: usize = 1 << 26;
    let (before, after) = TAPE.with_borrow(|tape| (tape.bytes_in_blocks, tape.bytes_in_blocks + bytes));
    let is_refused = before / ASKED != after / ASKED && budget::reserve(2 * ASKED, 1).is_err();
    TAPE.with_borrow_mut(|tape| {
        tape.bytes_in_blocks = after;
        if is_refused || after > MAX_BYTES_IN_BLOCKS {
            tape.overflow();
        }
    });
}

/// Keeps numbers for a value that has room only for their place, which is below `MAX_PLACES` unless the tape overflows.
pub(crate) fn store(numbers: &[Scalar]) -> usize {
    TAPE.with_borrow_mut(|tape| {
        let place = tape.first_place + tape.stored.len();
        if tape.stored.len() + numbers.len() > MAX_ENTRIES || place + numbers.len() > MAX_PLACES {
            tape.overflow();
        } else {
            tape.stored.extend_from_slice(numbers);
        }
        NEXT_PLACE.set(place + numbers.len());
        place
    })
}

/// The tracked number at this place, if this tape has stored it and it still has this value.
pub(crate) fn stored(place: usize, value: f64) -> Scalar {
    let found = TAPE.with_borrow(|tape| tape.stored.get(place.checked_sub(tape.first_place)?).copied());
    found.filter(|it| it.value().to_bits() == value.to_bits()).unwrap_or(value.into())
}

/// Keeps what is tracked of the object at this address. The note must keep that object alive.
pub(crate) fn add_note(address: usize, note: impl Any) {
    TAPE.with_borrow_mut(|tape| tape.notes.insert(address, Rc::new(note)));
}

pub(crate) fn note<T: Any>(address: usize) -> Option<Rc<T>> {
    if epoch() == 0 {
        return None;
    }
    TAPE.with_borrow(|tape| tape.notes.get(&address)?.clone().downcast().ok())
}

impl Tape {
    #[cold]
    fn overflow(&mut self) {
        self.loss.get_or_insert_with(|| {
            Error::invalid("its record of operations has grown too long")
                .with_help("each hook and each call of `step` or `run` keeps a copy of the state: use fewer")
        });
    }

    /// Gives 0 once the tape is full.
    #[inline]
    fn new_ids(&mut self, count: usize) -> u32 {
        if self.next_id as usize + count > MAX_IDS as usize || self.entries.len() > MAX_ENTRIES {
            self.overflow();
            return 0;
        }
        self.next_id += count as u32;
        self.next_id - count as u32
    }
}

/// A place on the tape.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    entries: usize,
    blocks: usize,
    id: u32,
}

impl Mark {
    const START: Self = Self { entries: 0, blocks: 0, id: 1 };

    fn now() -> Self {
        TAPE.with_borrow(|it| Self { entries: it.entries.len(), blocks: it.blocks.len(), id: it.next_id })
    }
}

/// Runs `work`, which gets the place where it starts, and then takes what it has recorded off the tape.
pub(crate) fn briefly<T>(work: impl FnOnce(Mark) -> T) -> T {
    let mark = Guard::new(Mark::now(), |mark| {
        TAPE.with_borrow_mut(|tape| {
            tape.entries.truncate(mark.entries);
            tape.blocks.truncate(mark.blocks);
            tape.next_id = mark.id;
        });
    });
    work(*mark)
}

/// The derivative of `f` at 0, with every other tracked number held still.
pub(crate) fn slope_at_zero(f: impl FnOnce(Scalar) -> Result<Scalar>) -> Result<f64> {
    let entries = sparse_jacobian(&[0.0], |x| Ok(vec![f(x[0])?]))?.1;
    Ok(entries.first().map_or(0.0, |entry| entry.2))
}

impl Scalar {
    /// A new tracked number, which depends on no other.
    pub fn source(value: f64) -> Self {
        Self::with_id(value, TAPE.with_borrow_mut(|tape| tape.new_ids(1)))
    }

    #[inline]
    fn with_id(value: f64, id: u32) -> Self {
        if id == 0 { Self::Known(value) } else { Self::Tracked(value, id) }
    }

    #[inline]
    pub fn id(self) -> u32 {
        if let Self::Tracked(_, id) = self { id } else { 0 }
    }

    #[inline]
    pub fn is_tracked(self) -> bool {
        matches!(self, Self::Tracked(..))
    }

    /// Of a known or a tracked number; NaN for a node.
    #[inline]
    pub fn value(self) -> f64 {
        match self {
            Self::Known(x) | Self::Tracked(x, _) => x,
            Self::Node(_) => f64::NAN,
        }
    }

    /// Another value with the same derivatives.
    #[inline]
    pub fn with_value(self, value: f64) -> Self {
        Self::with_id(value, self.id())
    }

    /// 0, with the same derivatives.
    pub fn variation(self) -> Self {
        self.with_value(0.0)
    }

    /// A number that has these derivatives by two others.
    #[inline]
    pub fn derived(value: f64, [a, b]: [Self; 2], partials: [f64; 2]) -> Self {
        Self::with_id(value, id_of_sum(a.id(), b.id(), partials[0], partials[1]))
    }

    pub(super) fn tracked_unary(self, op: Unary) -> Self {
        let (x, y) = (self.value(), op.apply(self.value()));
        let slope = match op {
            Unary::Neg => -1.0,
            Unary::Sqrt => 0.5 / y,
            _ => slope(op, x.into(), y.into()).map_or(0.0, Self::value),
        };
        Self::derived(y, [self, Self::ZERO], [slope, 0.0])
    }

    #[inline]
    pub(super) fn tracked_binary(self, op: Binary, other: Self) -> Self {
        let (x, y, ids) = (self.value(), other.value(), [self.id(), other.id()]);
        let (z, [by_x, by_y]) = match op {
            Binary::Add => (x + y, [1.0, 1.0]),
            Binary::Sub => (x - y, [1.0, -1.0]),
            Binary::Mul => (x * y, [y, x]),
            Binary::Div => (x / y, [1.0 / y, -(x / y) / y]),
            _ => with_partials(op, x, y),
        };
        Self::with_id(z, id_of_sum(ids[0], ids[1], by_x, by_y))
    }
}

fn with_partials(op: Binary, x: f64, y: f64) -> (f64, [f64; 2]) {
    let z = op.apply(x, y);
    (z, partials(op, x.into(), y.into(), z.into()).map_or([0.0; 2], |it| it.map(Scalar::value)))
}

/// That of a number with these partial derivatives by two others. Its arguments all fit in registers.
#[inline(never)]
fn id_of_sum(a: u32, b: u32, by_a: f64, by_b: f64) -> u32 {
    match ([if by_a == 0.0 { 0 } else { a }, if by_b == 0.0 { 0 } else { b }], [by_a, by_b]) {
        ([0, 0], _) => 0,
        ([id, 0], [1.0, _]) | ([0, id], [_, 1.0]) => id,
        (parents, partials) => push_entry(parents, partials),
    }
}

#[inline]
fn push_entry(parents: [u32; 2], partials: [f64; 2]) -> u32 {
    TAPE.with_borrow_mut(|tape| {
        let id = tape.new_ids(1);
        if id != 0 {
            tape.entries.push(Entry { id, parents, partials });
        }
        id
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_sweeps_give_the_derivatives_of_the_closed_form() {
        let f = |x: &[Scalar]| (x[0] * x[1]).unary(Unary::Sin) / x[1].sqrt() + x[0].pow(3.0);
        let (x, y) = (0.7f64, 1.9f64);
        let truth = [
            y.sqrt() * (x * y).cos() + 3.0 * x * x,
            x * (x * y).cos() / y.sqrt() - (x * y).sin() / (2.0 * y.powf(1.5)),
        ];
        for copies in [1, 3] {
            let slopes = record(|| {
                let inputs = [x, y].map(Scalar::source);
                jacobian(&inputs, &vec![f(&inputs); copies]).unwrap()
            });
            assert!(slopes.iter().zip(truth.iter().cycle()).all(|(a, b)| (a - b).abs() < 1e-14));
        }
        let (_, entries) = record(|| sparse_jacobian(&[x, y], |x| Ok(vec![f(x)])).unwrap());
        assert!(entries.len() == 2 && entries.iter().all(|it| (it.2 - truth[it.1 as usize]).abs() < 1e-14));
    }
}
