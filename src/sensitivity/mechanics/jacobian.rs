//! The Jacobian of a motion with joints and contacts, for the implicit methods.

use std::sync::Arc;

use super::{Mechanics, Regime};
use crate::constraints::{ActiveSet, ConstraintSolver};
use crate::error::Result;
use crate::kernel::{Branches, Scalar, tracking};
use crate::model::Tracks;
use crate::sensitivity::{Expressions, System, numbers};

/// The derivatives of the rates after the positions' by these numbers of the state, row after row.
pub(crate) fn motion_jacobian(
    solver: &ConstraintSolver,
    active: &ActiveSet,
    (t, y): (f64, &[f64]),
    columns: &[usize],
) -> Result<Vec<f64>> {
    tracking::record(|| {
        let layout = (&solver.forces.inverse_masses[..], solver.constraints.ropes());
        let mechanics = Mechanics::new(solver.cx, &Tracks::default(), &mut Expressions::default(), layout)?;
        let (regime, mut state) = (
            Regime::new(Arc::new(mechanics), active)?,
            Vec::from_iter(numbers(y).iter().map(|&it| Scalar::from(it))),
        );
        let inputs: Vec<Scalar> = columns.iter().map(|&at| Scalar::source(y[at])).collect();
        columns.iter().zip(&inputs).for_each(|(&at, &input)| state[at] = input);
        tracking::jacobian(
            &inputs,
            &regime.rates(t.into(), &state, &mut Branches::default())?[regime.positions()..],
        )
    })
}
