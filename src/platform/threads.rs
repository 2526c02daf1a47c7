//! Shares work among threads. How it is cut up never depends on their number, so neither do results.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use rayon_core::{ThreadPool, ThreadPoolBuilder};

use super::guard::Guard;

static LIMIT: AtomicUsize = AtomicUsize::new(usize::MAX);
static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));

/// Bounds the threads that a step of a large world uses, in this whole process. The caller's counts
/// as one. Without a bound there is one for each core. Results don't depend on it.
///
/// ```
/// sprung::limit_threads(std::num::NonZeroUsize::MIN);
/// ```
pub fn limit_threads(most: NonZeroUsize) {
    LIMIT.store(most.get(), Ordering::Relaxed);
}

/// A panic of its last holder is no reason for another.
pub(crate) fn locked<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Lets up to so much time pass. A browser's thread cannot sleep, so there its caller spins.
pub(crate) fn rest(time: std::time::Duration) {
    if !cfg!(target_family = "wasm") {
        std::thread::sleep(time);
    }
}

pub(crate) fn count() -> usize {
    match LIMIT.load(Ordering::Relaxed) {
        1 => 1,
        most => most.min(*CORES),
    }
}

/// `None` if the system refuses them.
fn helpers(count: usize) -> Option<Arc<ThreadPool>> {
    static POOL: Mutex<(usize, Option<Arc<ThreadPool>>)> = Mutex::new((0, None));
    let mut pool = locked(&POOL);
    if pool.0 < count {
        let builder =
            ThreadPoolBuilder::new().num_threads(count).thread_name(|index| format!("sprung-{index}"));
        *pool = (count, builder.build().ok().map(Arc::new));
    }
    pool.1.clone()
}

/// With how many of them to use for so many items. `None` if the caller is to work alone.
fn helpers_for(items: usize) -> Option<(Arc<ThreadPool>, usize)> {
    let wanted = if items < 2 { 0 } else { count().min(items) - 1 };
    (wanted > 0).then(|| helpers(count() - 1)).flatten().map(|pool| (pool, wanted))
}

/// The caller works from the front and its helpers from the back, so that data tends to stay in one core's cache.
pub(crate) fn for_each<T>(
    items: impl DoubleEndedIterator<Item = T> + ExactSizeIterator + Send,
    work: impl Fn(T) + Sync,
) {
    let Some((pool, wanted)) = helpers_for(items.len()) else {
        return items.for_each(work);
    };
    let queue = Mutex::new(items);
    share(&pool, wanted, &|is_caller| {
        let next = || {
            let mut queue = locked(&queue);
            if is_caller { queue.next() } else { queue.next_back() }
        };
        std::iter::from_fn(next).for_each(&work);
    });
}

fn share(pool: &ThreadPool, helpers: usize, drain: &(dyn Fn(bool) + Sync)) {
    const MAX_SPINS: u32 = 4000;
    let busy = AtomicUsize::new(helpers);
    pool.in_place_scope(|scope| {
        for _ in 0..helpers {
            scope.spawn(|_| {
                drain(false);
                busy.fetch_sub(1, Ordering::Relaxed);
            });
        }
        drain(true);
        // The scope would sleep until they end, and waking takes longer than their last items do.
        (0..MAX_SPINS).take_while(|_| busy.load(Ordering::Relaxed) > 0).for_each(|_| std::hint::spin_loop());
    });
}

/// All that `work` adds for the ranges of `len` items, `part` at a time, in order. It stops at an error.
pub(crate) fn try_concat<T: Send, E: Send>(
    len: usize,
    part: usize,
    work: impl Fn(Range<usize>, &mut Vec<T>) -> Result<(), E> + Sync,
) -> Result<Vec<T>, E> {
    let mut all = Vec::with_capacity(len);
    if len < 2 * part || count() == 1 {
        return work(0..len, &mut all).map(|()| all);
    }
    let (mut parts, has_failed) =
        ((0..len.div_ceil(part)).map(|_| Ok(Vec::new())).collect::<Vec<_>>(), AtomicBool::new(false));
    for_each(parts.iter_mut().enumerate(), |(index, out)| {
        if !has_failed.load(Ordering::Relaxed) {
            let mut items = Vec::with_capacity(part);
            *out = work(index * part..len.min((index + 1) * part), &mut items).map(|()| items);
            has_failed.fetch_or(out.is_err(), Ordering::Relaxed);
        }
    });
    parts.into_iter().try_for_each(|part| part.map(|mut items| all.append(&mut items))).map(|()| all)
}

pub(crate) fn concat<T: Send>(
    len: usize,
    part: usize,
    work: impl Fn(Range<usize>, &mut Vec<T>) + Sync,
) -> Vec<T> {
    let Ok(all) = try_concat::<T, std::convert::Infallible>(len, part, |range, out| {
        work(range, out);
        Ok(())
    });
    all
}

/// On a busy machine, the thread that it waits for may need this core.
fn wait_until(mut is_ready: impl FnMut() -> bool) {
    const MAX_SPINS: u32 = 200;
    let mut spins = 0;
    while !is_ready() {
        if spins < MAX_SPINS {
            std::hint::spin_loop()
        } else {
            std::thread::yield_now()
        }
        spins = (spins + 1).min(MAX_SPINS);
    }
}

/// Keeps helpers for up to so many `items` awake during `work`, which shares many jobs that are shorter than waking them.
pub(crate) fn keep_awake<T>(items: usize, work: impl FnOnce() -> T) -> T {
    let Some((pool, wanted)) = helpers_for(items) else { return work() };
    let is_over = AtomicBool::new(false);
    pool.in_place_scope(|scope| {
        let _end = Guard::new((), |()| is_over.store(true, Ordering::Relaxed));
        for _ in 0..wanted {
            scope.spawn(|_| {
                wait_until(|| {
                    rayon_core::yield_now();
                    is_over.load(Ordering::Relaxed)
                })
            });
        }
        work()
    })
}

/// `lead` gets a function that runs one round: `work` on each of so many `items`. A round may last microseconds, so the
/// caller waits for no helper that has not begun an item.
pub(crate) fn in_rounds(items: usize, work: &(dyn Fn(usize) + Sync), lead: &mut dyn FnMut(&dyn Fn())) {
    const OVER: usize = usize::MAX;
    let Some((pool, wanted)) = helpers_for(items) else { return lead(&|| (0..items).for_each(work)) };
    // By item, the last round in which it was taken.
    let taken: Vec<AtomicUsize> = (0..items).map(|_| AtomicUsize::new(0)).collect();
    let (current, done) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let take = |item: usize, round: usize| {
        if taken[item].fetch_max(round, Ordering::Relaxed) < round {
            let _count = Guard::new((), |()| _ = done.fetch_add(1, Ordering::Release));
            work(item);
        }
    };
    let help = || {
        let mut round = 0;
        loop {
            wait_until(|| current.load(Ordering::Relaxed) != round);
            round = current.load(Ordering::Acquire);
            if round == OVER {
                return;
            }
            (0..items).rev().for_each(|item| take(item, round));
        }
    };
    pool.in_place_scope(|scope| {
        let _end = Guard::new((), |()| current.store(OVER, Ordering::Relaxed));
        (0..wanted).for_each(|_| scope.spawn(|_| help()));
        lead(&|| {
            let round = current.fetch_add(1, Ordering::Release) + 1;
            (0..items).for_each(|item| take(item, round));
            wait_until(|| done.load(Ordering::Acquire) == round * items);
        });
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_round_does_each_item_once_before_the_next() {
        let counts = [0; 3].map(AtomicUsize::new);
        keep_awake(2, || {
            in_rounds(3, &|item| _ = counts[item].fetch_add(1, Ordering::Relaxed), &mut |round| {
                for rounds in 1..1000 {
                    round();
                    assert!(counts.iter().all(|count| count.load(Ordering::Relaxed) == rounds));
                }
            })
        });
    }

    #[test]
    fn parts_come_in_order_and_an_error_ends_them() {
        assert!(concat(1000, 7, |range, out| out.extend(range)).into_iter().eq(0..1000));
        let found =
            try_concat::<(), _>(1000, 7, |range, _| if range.contains(&500) { Err("no") } else { Ok(()) });
        assert_eq!(found, Err("no"));
    }
}
