//! A user's force as formulas, for Taylor's method.

use super::Law;
use crate::error::Result;
use crate::forces::stencil::{Stencils, Task};
use crate::forces::symbols::{Arguments, Symbols};
use crate::ode::not_smooth;

impl Law {
    pub(super) fn add_formulas(&self, symbols: &mut Symbols, stencils: &mut Stencils) -> Result<()> {
        if self.cutoff.is_some() {
            return Err(not_smooth("a `cutoff`"));
        }
        let stencil = &mut stencils[self.stencil];
        let (role, points) = (stencil.role, stencil.points.clone());
        let rows = stencil.rows.clone().unwrap_or_else(|| (0..symbols.stage.motion.len as u32).collect());
        let call = |targets: [usize; 2]| Arguments {
            rows: targets.map(|target| rows[target] as usize),
            arms: targets.map(|target| points.get(target).copied().flatten().unwrap_or_default()),
            ..Arguments::none()
        };
        let seconds =
            |first: usize| if role.subjects() == 1 { first..first + 1 } else { first + 1..rows.len() };
        let calls =
            || (0..rows.len()).flat_map(|first| seconds(first).map(move |second| [first, second])).map(call);
        stencil.trace(Task::Forces, symbols, &mut calls(), &mut |symbols, call, forces| {
            let add = if role.is_potential() { Symbols::add_force } else { Symbols::add_working_force };
            call.rows.iter().zip(forces.as_chunks().0).for_each(|(&row, &force)| add(symbols, row, force));
        })?;
        if role.is_potential() && !stencil.other_rows(symbols.stage, &|_| true).is_empty() {
            stencil.trace_reactions(symbols, &mut calls())?;
        }
        if role.is_potential() && symbols.power.is_some() {
            stencil.trace(Task::Rate, symbols, &mut calls(), &mut |symbols, _, rate| {
                symbols.add_power(|| rate[0])
            })?;
        }
        Ok(())
    }
}
