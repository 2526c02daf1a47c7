//! When to look at a pair again: not before its bodies have travelled far enough to close its gap.

use crate::platform::simd;

/// Each item is due at some reading of its bodies' odometers.
#[derive(Default)]
pub(crate) struct Schedule {
    dues: Vec<f64>,
    /// The most that any reading can have grown; and for each item, how large that must be before it can be due.
    clock: f64,
    earliest: Vec<f64>,
}

impl Schedule {
    /// For so many items, which are all due.
    pub fn reset(&mut self, len: usize) {
        self.clock = 0.0;
        for list in [&mut self.dues, &mut self.earliest] {
            list.clear();
            list.resize(len, f64::NEG_INFINITY);
        }
    }

    pub fn push(&mut self, due: f64) {
        self.dues.push(due);
        self.earliest.push(f64::NEG_INFINITY);
    }

    /// For an item that is due.
    #[inline(always)]
    pub fn postpone(&mut self, item: usize, due: f64) {
        self.dues[item] = due;
    }

    pub fn dues(&self) -> &[f64] {
        &self.dues
    }

    /// Those whose `reading` is beyond their due, in order. It holds a move in which no body travels further than `longest`.
    #[inline(always)]
    pub fn due(&mut self, longest: f64, reading: impl Fn(usize) -> f64) -> Vec<u32> {
        const RUN: usize = 32;
        let after = (self.clock + 2.0 * longest).next_up();
        let (dues, clock) = (&self.dues[..], self.clock);
        simd::widest(
            #[inline(always)]
            || {
                let (runs, rest) = self.earliest.as_chunks_mut::<RUN>();
                let (mut items, first) = (Vec::with_capacity(runs.len() * RUN / 4), runs.len() * RUN);
                for (place, run) in runs.iter().enumerate() {
                    let mut flags = [0; RUN];
                    for (flag, &earliest) in flags.iter_mut().zip(run) {
                        *flag = -i8::from(earliest < after);
                    }
                    let halves = flags.as_chunks().0;
                    let mut mask = simd::sign_bits(halves[0]) | simd::sign_bits(halves[1]) << 16;
                    while mask != 0 {
                        items.push(place as u32 * RUN as u32 + mask.trailing_zeros());
                        mask &= mask - 1;
                    }
                }
                items.extend((first as u32..).zip(rest).filter(|it| *it.1 < after).map(|it| it.0));
                // Without a branch, since which are due follows no pattern.
                let mut count = 0;
                for at in 0..items.len() {
                    let item = items[at] as usize;
                    let left = dues[item] - reading(item);
                    (self.earliest[item], items[count]) = (clock + left, item as u32);
                    count += usize::from(left < 0.0);
                }
                items.truncate(count);
                items
            },
        )
    }

    /// Such a move has been made.
    pub fn advance(&mut self, longest: f64) {
        self.clock += 2.0 * longest;
    }
}
