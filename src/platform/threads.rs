//! Shares work among threads. How it is cut up never depends on their number, so neither do results.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use rayon_core::{ThreadPool, ThreadPoolBuilder};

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

/// The caller works from the front and its helpers from the back, so that data tends to stay in one core's cache.
pub(crate) fn for_each<T>(
    items: impl DoubleEndedIterator<Item = T> + ExactSizeIterator + Send,
    work: impl Fn(T) + Sync,
) {
    let wanted = if items.len() < 2 { 0 } else { count().min(items.len()) - 1 };
    let Some(pool) = (wanted > 0).then(|| helpers(count() - 1)).flatten() else {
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
