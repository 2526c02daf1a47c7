//! The symplectic methods where bodies turn or constraints hold: kicks around a drift that ends on
//! the constraints (SHAKE), after which the velocities are put on them too (RATTLE).

use super::symplectic::YOSHIDA;
use crate::error::Result;
use crate::numerics::largest;
use crate::ode::Span;
use crate::ode::step::{Step, Verdict};
use crate::ode::vectors::{accumulate, advance};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rattle {
    Euler,
    Verlet,
    /// Three of Verlet's, which look at the forces up to 0.36 h outside the step.
    Yoshida,
}

impl Rattle {
    pub fn step(self, step: &mut Step) -> Result<Verdict> {
        let (n, span) = (step.f.system.positions(), step.span);
        let ends: &[f64] = if self == Self::Yoshida { &[YOSHIDA, 1.0 - YOSHIDA, 1.0] } else { &[1.0] };
        let (mut kick, mut reached) = (vec![0.0; step.y.len() - n], 0.0);
        step.next.copy_from_slice(step.y);
        for &end in ends {
            let part = Span { start: span.at(reached), end: span.at(end), h: (end - reached) * span.h };
            step.f.kick(part.start, step.next, &mut kick)?;
            accumulate(&mut step.next[n..], if self == Self::Euler { part.h } else { part.h / 2.0 }, &kick);
            if !step.f.system.drift(part, step.next)? {
                return Ok(Verdict::Rejected);
            }
            if self != Self::Euler {
                self.kick_at_end(step, part, &mut kick)?;
            }
            reached = end;
        }
        Ok(Verdict::Accepted)
    }

    /// Takes the forces at the velocity that the first kick predicts. Order 4 needs them at the one
    /// that results.
    fn kick_at_end(self, step: &mut Step, part: Span, kick: &mut [f64]) -> Result<()> {
        let n = step.f.system.positions();
        let (half, mut last_change) = (step.next[n..].to_vec(), f64::INFINITY);
        accumulate(&mut step.next[n..], part.h / 2.0, kick);
        for _ in 0..30 {
            let before = step.next[n..].to_vec();
            step.f.kick(part.end, step.next, kick)?;
            advance(&mut step.next[n..], &half, part.h / 2.0, kick);
            if self == Self::Verlet {
                break;
            }
            step.f.system.project(part.end, step.next)?;
            let change = largest(before.iter().zip(&step.next[n..]).map(|(old, new)| old - new));
            if !(change > 1e-14 * largest(before) && change < std::mem::replace(&mut last_change, change)) {
                break;
            }
        }
        Ok(())
    }
}
