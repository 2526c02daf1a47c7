//! Counts what the running call spends. The count belongs to the thread, so any loop can add to it.

use std::cell::{Cell, RefCell};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use web_time::Instant;

use super::memory::MemoryMonitor;
use super::{Budget, Canceller};
use crate::error::{Error, ErrorKind, Result};
use crate::platform::guard::Guard;
use crate::platform::threads::locked;
use crate::text;

/// Operations between two looks at the clock. Each may double a string, so they are few.
const STRIDE: i64 = 4;
/// The same where only a cancellation and the stack are looked for.
const FREE_STRIDE: i64 = 32;
/// What the deepest call between two looks may need.
const MIN_STACK: usize = 256 << 10;

const TRIAL_INTERVAL: u64 = 100_000;
const HEADROOM: usize = 128 << 20;

/// What the calls of one scene share.
#[derive(Default)]
pub(crate) struct Account {
    pub canceller: Canceller,
    /// `None` for a world or a script that nobody has bounded.
    bounds: Option<Mutex<(Budget, MemoryMonitor)>>,
}

struct Meter {
    account: Arc<Account>,
    budget: Budget,
    operations: u64,
    steps: u64,
    /// The call's start, and the time up to which the monitor knows of it.
    clock: Option<[Instant; 2]>,
    /// The monitor is read at its start and at its end.
    is_exact: bool,
    /// Earlier calls have overdrawn the memory, though none was long enough to notice.
    is_overdrawn: bool,
    /// Until this many operations, it can't be cancelled.
    grace: u64,
    /// The operations after which it next asks the system for memory.
    next_trial: u64,
    /// Once there is one, all further work fails.
    failure: Option<Error>,
}

thread_local! {
    /// Operations until the next look.
    static FUEL: Cell<i64> = const { Cell::new(0) };
    static METER: RefCell<Option<Meter>> = const { RefCell::new(None) };
}

/// Puts the outer call's meter back.
fn resume(outer: &mut Option<Meter>) {
    FUEL.set(STRIDE);
    if let Some(Meter { account, clock: Some([_, known]), is_exact, .. }) = METER.replace(outer.take()) {
        let now = Instant::now();
        account.bounds().into_iter().for_each(|mut bounds| bounds.1.add(now - known, now, is_exact));
    }
}

impl Account {
    pub fn new(budget: Option<Budget>, canceller: Canceller) -> Arc<Self> {
        let bounds = budget.map(|budget| Mutex::new((budget, MemoryMonitor::default())));
        Arc::new(Self { canceller, bounds })
    }

    fn bounds(&self) -> Option<MutexGuard<'_, (Budget, MemoryMonitor)>> {
        self.bounds.as_ref().map(|bounds| locked(bounds))
    }

    pub fn set_budget(&self, budget: Budget) {
        self.bounds().into_iter().for_each(|mut bounds| bounds.0 = budget);
    }

    /// `None` if this is part of a call that is being counted already.
    fn open(self: &Arc<Self>) -> Option<impl Sized> {
        let covers = |meter: &Meter| self.bounds.is_none() || Arc::ptr_eq(&meter.account, self);
        if METER.with_borrow(|meter| meter.as_ref().is_some_and(covers)) {
            return None;
        }
        let mut meter = Meter {
            account: self.clone(),
            budget: Budget::UNLIMITED,
            operations: 0,
            steps: 0,
            clock: None,
            is_exact: false,
            is_overdrawn: false,
            grace: 0,
            next_trial: TRIAL_INTERVAL,
            failure: None,
        };
        if let Some(mut bounds) = self.bounds().filter(|bounds| bounds.0 != Budget::UNLIMITED) {
            let ((budget, monitor), now) = (&mut *bounds, Instant::now());
            (meter.budget, meter.clock, meter.is_exact) =
                (*budget, Some([now; 2]), monitor.begin(now, budget.memory));
            meter.is_overdrawn = monitor.held() > budget.memory;
        }
        FUEL.set(STRIDE);
        Some(Guard::new(METER.replace(Some(meter)), resume))
    }

    /// Runs work that reports its own failures as one call.
    #[inline]
    pub fn during<T>(self: &Arc<Self>, work: impl FnOnce() -> T) -> T {
        let _resume = self.open();
        work()
    }

    /// Runs `work` as one call. A spent budget is its outcome, whatever `work` has made of that.
    pub fn call<T>(self: &Arc<Self>, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let Some(_resume) = self.open() else { return work() };
        match (work(), METER.with_borrow_mut(|meter| meter.as_mut()?.failure.take())) {
            (Err(error), _) if error.is_fatal() => Err(error),
            (result, failure) => failure.map_or(result, Err),
        }
    }
}

fn over(resource: &str, amount: String, request: Option<&str>) -> Error {
    let message = match request {
        Some(request) => {
            format!("{request}, which is more than is left of the {resource} budget of {amount}")
        }
        None => format!("the {resource} budget of {amount} is spent"),
    };
    Error::new(ErrorKind::Budget, message)
        .with_help(format!("ask for less; or let the host grant more, with `Budget::{resource}`"))
}

fn bytes(count: u64) -> String {
    match count as f64 / f64::from(1 << 20) {
        mebibytes @ ..1024.0 => format!("{} MiB", text::rounded(mebibytes, 3)),
        mebibytes => format!("{} GiB", text::rounded(mebibytes / 1024.0, 3)),
    }
}

impl Meter {
    fn check_work(&self, more: u64, time: Duration, request: Option<&str>) -> Result<()> {
        let Budget { operations, time: most, .. } = self.budget;
        if self.operations.saturating_add(more) > operations {
            Err(over("operations", operations.to_string(), request))
        } else if time > most {
            Err(over("time", format!("{} s", text::short(most.as_secs_f64())), request))
        } else {
            Ok(())
        }
    }

    fn check_memory(&mut self, more: u64, request: Option<&str>) -> Result<()> {
        let (Some([_, known]), Some(mut bounds)) = (&mut self.clock, self.account.bounds()) else {
            return Ok(());
        };
        let (now, monitor, most) = (Instant::now(), &mut bounds.1, self.budget.memory);
        monitor.add(now - std::mem::replace(known, now), now, true);
        if monitor.held().saturating_add(more) <= most {
            return Ok(());
        }
        // The allocator may keep what the failed call frees, so the next one gets some room.
        monitor.forgive_above(most - most / 8);
        Err(over("memory", bytes(most), request))
    }

    fn check(&mut self) -> Result<()> {
        if self.account.canceller.is_cancelled() && self.operations >= self.grace {
            return Err(Error::interrupted());
        }
        if crate::platform::stack::remaining().is_some_and(|left| left < MIN_STACK) {
            let message = "functions call each other too deeply for this thread";
            let help = "check that the recursion ends; or let the host use a thread with a larger stack";
            return Err(Error::new(ErrorKind::Budget, message).with_help(help));
        }
        // A loop that gathers memory bit by bit would abort where the system refuses the last.
        if self.operations >= self.next_trial {
            self.next_trial = self.operations.saturating_add(TRIAL_INTERVAL);
            try_to_allocate(HEADROOM).map_err(|_| {
                Error::new(ErrorKind::Budget, "the memory that the system allows is nearly used up")
                    .with_help("make the scene smaller")
            })?;
        }
        let Some([start, known]) = self.clock else {
            FUEL.set(FREE_STRIDE);
            self.operations += (FREE_STRIDE - STRIDE) as u64;
            return Ok(());
        };
        let now = Instant::now();
        self.check_work(0, now - start, None)?;
        let is_due = std::mem::take(&mut self.is_overdrawn) || MemoryMonitor::is_due(now - known);
        if is_due { self.check_memory(0, None) } else { Ok(()) }
    }
}

fn with_meter(check: impl FnOnce(&mut Meter) -> Result<()>) -> Result<()> {
    METER.with_borrow_mut(|meter| {
        let Some(meter) = meter else { return Ok(()) };
        meter.failure.clone().map_or_else(|| check(meter), Err).inspect_err(|error| {
            meter.failure = Some(error.clone());
            FUEL.set(0);
        })
    })
}

/// Counts work that takes about as long as so many operations of the interpreter.
#[inline]
pub(crate) fn spend(operations: usize) -> Result<()> {
    let left = FUEL.get() - operations as i64;
    FUEL.set(left);
    if left > 0 { Ok(()) } else { look(left) }
}

#[inline(never)]
fn look(left: i64) -> Result<()> {
    FUEL.set(STRIDE);
    with_meter(|meter| {
        meter.operations = meter.operations.saturating_add((STRIDE - left) as u64);
        meter.check()
    })
}

pub(crate) fn count_step() -> Result<()> {
    with_meter(|meter| {
        meter.steps += 1;
        let most = meter.budget.steps;
        if meter.steps > most { Err(over("steps", most.to_string(), None)) } else { Ok(()) }
    })
}

/// Refuses work that can't be stopped once begun, if its multiplications would overrun the budget on a fast machine.
pub(crate) fn check_budget(multiplications: f64) -> Result<()> {
    const PER_OPERATION: f64 = 200.0;
    const PER_SECOND: f64 = 5e9;
    with_meter(|meter| {
        let Some([start, _]) = meter.clock.filter(|_| multiplications > 1e6) else { return Ok(()) };
        let end = start.elapsed() + Duration::from_secs_f64((multiplications / PER_SECOND).min(1e9));
        let request = format!("this needs about {} multiplications", text::rounded(multiplications, 2));
        meter.check_work((multiplications / PER_OPERATION) as u64, end, Some(&request))
    })
}

/// Refuses so many items of a size, if they would overrun the budget or what the system lets the process have.
#[inline]
pub(crate) fn reserve(count: usize, size: usize) -> Result<()> {
    match count.saturating_mul(size) {
        ..0x10_0000 => Ok(()),
        wanted => reserve_much(wanted),
    }
}

fn reserve_much(wanted: usize) -> Result<()> {
    let request = format!("this needs about {}", bytes(wanted as u64));
    with_meter(|meter| meter.check_memory(wanted as u64, Some(&request)))?;
    try_to_allocate(wanted).map_err(|_| {
        Error::invalid(format!("{request} of memory, which the system refuses")).with_help("ask for less")
    })
}

/// Memory that is never touched costs nothing.
fn try_to_allocate(bytes: usize) -> Result<(), std::collections::TryReserveError> {
    let mut trial = Vec::<u8>::new();
    let outcome = trial.try_reserve_exact(bytes);
    std::hint::black_box(trial);
    outcome
}

/// Gives a hook time to finish after a cancellation, so that it is not left half done.
pub(crate) fn patiently<T>(hook: impl FnOnce() -> T) -> T {
    const GRACE: u64 = 1_000_000;
    let swap = |grace: &dyn Fn(u64) -> u64| {
        METER.with_borrow_mut(|meter| {
            meter.as_mut().map_or(0, |it| std::mem::replace(&mut it.grace, grace(it.operations)))
        })
    };
    let before = swap(&|operations| operations.saturating_add(GRACE));
    let _restore = Guard::new((), |()| _ = swap(&|_| before));
    hook()
}
