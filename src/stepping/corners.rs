//! The times at which a path's velocity jumps, as at the keys of a `linear` curve.
//!
//! To what touches it or is joined to it, that is an impact. So a step ends there and sees the path
//! as it was before, and the next sees it as it is after.

use std::cell::RefCell;

use crate::constraints::ConstraintSolver;
use crate::curve::find_changes;
use crate::error::Result;
use crate::forces::{Forces, Jet};
use crate::model::{ClosureTime, Context, Corners, Stage};
use crate::numerics::largest;
use crate::ode::Clock;

fn is_jump(before: &Jet, after: &Jet, width: f64) -> bool {
    (0..2).any(|order| {
        let size = |order: usize| largest(before.order(order).iter().chain(after.order(order)).copied());
        let change = before.order(order).iter().zip(after.order(order)).map(|(a, b)| a - b);
        largest(change) > 1e-10 * size(order) + 4.0 * width * size(order + 1)
    })
}

const BLUR: f64 = Corners::BLUR;

/// The corners on both sides of the clock's time, and the time that the next step must not pass.
pub(crate) fn find_corners(solver: ConstraintSolver, clock: Clock, y: &[f64]) -> Result<(Corners, f64)> {
    let cx = &Context { closure_time: &ClosureTime::default(), ..*solver.cx };
    let (now, mut since, mut until, mut stop) = (clock.reached(), None, None, clock.tick(1));
    for tick in 1..=if solver.is_adaptive { 4 } else { 1 } {
        let from = if tick == 1 { now * (1.0 - BLUR) } else { stop };
        stop = clock.tick(tick);
        visit_corners(solver.forces, cx, y, [from, stop * (1.0 + BLUR)], &mut |[before, at, after]| {
            if at <= now * (1.0 + BLUR) + BLUR * BLUR * stop {
                since = Some(after);
            } else {
                (until, stop) = (Some(before), if at < stop * (1.0 - BLUR) { at } else { stop });
            }
            until.is_none()
        })?;
        if until.is_some() {
            break;
        }
    }
    Ok((Corners { since, until }, stop))
}

/// With a time before each, its own, and one after; until `visit` gives false.
fn visit_corners(
    forces: &mut Forces,
    cx: &Context,
    y: &[f64],
    span: [f64; 2],
    visit: &mut dyn FnMut([f64; 3]) -> bool,
) -> Result<()> {
    let forces = RefCell::new(forces);
    let mut signature = |time: f64| Ok(forces.borrow_mut().branch_of_paths(&Stage::compact(cx, time, y)));
    let ends = [(span[0], signature(span[0])?), (span[1], signature(span[1])?)];
    let mut examine = |[_, at]: [f64; 2]| {
        cx.host.check_interrupt()?;
        let [before, after] = [1.0 - BLUR / 2.0, 1.0 + BLUR / 2.0].map(|share| at * share);
        let [early, late] =
            [before, after].map(|time| forces.borrow_mut().jets_of_paths(&Stage::compact(cx, time, y)));
        let jumps = early?.iter().zip(&late?).any(|(early, late)| is_jump(early, late, after - before));
        Ok(!jumps || visit([before, at, after]))
    };
    find_changes(&mut signature, ends, f64::EPSILON * BLUR * span[1], &mut examine).map(drop)
}
