//! The derivatives of a rest, and the stiffness about one.

use super::forces::Loads;
use super::rows::{Kind, Row, dot};
use super::stage::Six;
use super::{Mechanics, Regime};
use crate::collision::ContactPoint;
use crate::constraints::halves;
use crate::error::Result;
use crate::geometry::Vec3;
use crate::kernel::tracking::sparse_jacobian;
use crate::kernel::{Branches, Scalar};
use crate::sensitivity::implicit::at_root;
use crate::sensitivity::{Rotation, State, System, Triple, unsupported};

impl Regime {
    /// The free bodies, each with the place of its first freedom: three of position, and for a rigid one three of rotation.
    fn freedoms(&self) -> (Vec<(usize, usize)>, usize) {
        let (mut places, mut count) = (Vec::new(), 0);
        for (row, body) in self.mechanics.bodies.iter().enumerate().filter(|it| it.1.is_free) {
            places.push((row, count));
            count += if body.rigid.is_some() { 6 } else { 3 };
        }
        (places, count)
    }

    fn flatten(&self, of: impl Fn(usize) -> Six) -> Vec<Scalar> {
        let halves = |row: usize| 1 + usize::from(self.mechanics.bodies[row].rigid.is_some());
        self.freedoms()
            .0
            .into_iter()
            .flat_map(|(row, _)| of(row).into_iter().take(halves(row)))
            .flat_map(|it| it.0)
            .collect()
    }

    /// The state after these moves, put on the active rows, and at rest.
    fn moved(&self, state: &State, moves: &[Scalar]) -> Result<Vec<Scalar>> {
        let (mechanics, mut y) = (&*self.mechanics, state.y.clone());
        let mut by_body = vec![[Triple::ZERO; 2]; mechanics.bodies.len()];
        for (row, at) in self.freedoms().0 {
            let turn =
                mechanics.bodies[row].rigid.as_ref().map_or(Triple::ZERO, |_| Triple::of(&moves[at + 3..]));
            by_body[row] = [Triple::of(&moves[at..]), turn];
        }
        mechanics.displace(&mut y, &by_body);
        self.project(state.t, &mut y).map(|()| y)
    }

    /// How far each free body is from where `from` has it, if that is little.
    fn distance(&self, t: Scalar, [from, to]: [&[Scalar]; 2]) -> Vec<Scalar> {
        let [from, to] = [from, to].map(|y| self.mechanics.stage(t, y).frames);
        self.flatten(|row| {
            [to[row].pos - from[row].pos, to[row].rot.times(from[row].rot.conjugate()).v * 2.0]
        })
    }

    /// Gives a state, which has the values of a rest, the derivatives of that rest. Where nothing holds a body,
    /// it keeps those that it has. `time` is about that of a fall through the scene.
    pub fn track_rest(&self, state: &mut State, time: f64) -> Result<()> {
        const SLACK: f64 = 1e-9;
        let (mechanics, branches) = (&*self.mechanics, Branches::default);
        let rows = self.rows(&mechanics.stage(state.t, &state.y), &mut branches());
        if self
            .active_rows(&rows, false)
            .iter()
            .any(|row: &&Row| matches!(row.kind, Kind::Friction(_) | Kind::Motor(_)))
        {
            return Err(unsupported("a rest that friction or a motor holds"));
        }
        for (row, _) in self.freedoms().0 {
            mechanics.set_columns(&mut state.y, 3, row, Triple::ZERO);
            mechanics.bodies[row].rigid.iter().for_each(|it| state.y[it.at + 4..][..3].fill(Scalar::ZERO));
        }
        let mut rest = state.clone();
        for (row, _) in self.freedoms().0 {
            let known = |it: Scalar| Scalar::from(it.value());
            mechanics.set_columns(
                &mut rest.y,
                0,
                row,
                Triple(mechanics.columns(&state.y, 0, row).0.map(known)),
            );
            mechanics.bodies[row].rigid.iter().for_each(|it| {
                let rot = Rotation::of(&state.y[it.at..]).parts().map(known);
                rest.y[it.at..][..4].copy_from_slice(&rot);
            });
        }
        let start = self.distance(state.t, [&rest.y, &state.y]);
        // Across the rows the move is what the projection leaves of it, and along them the acceleration is 0.
        let residual = |moves: &[Scalar]| {
            let y = self.moved(&rest, moves)?;
            let accelerations = self.reactions(&mechanics.stage(rest.t, &y), &mut branches()).accelerations;
            let terms =
                self.distance(rest.t, [&rest.y, &y]).into_iter().zip(self.flatten(|row| accelerations[row]));
            let of = |(at, (kept, acceleration)): (usize, (Scalar, Scalar))| {
                (moves[at] - kept) - time * time * acceleration + SLACK * (moves[at] - start[at])
            };
            Ok(terms.enumerate().map(of).collect())
        };
        if !start.is_empty() {
            state.y = self.moved(&rest, &at_root(vec![0.0; start.len()], &residual)?.scalars())?;
        }
        Ok(())
    }
}

impl Mechanics {
    /// The derivatives of the loads along some freedoms by those same freedoms, with the multipliers of the rows held.
    /// A freedom is a body's row, and how it moves and turns.
    pub fn slopes_of_loads(
        &self,
        state: &State,
        contacts: &[ContactPoint],
        multipliers: &[f64],
        freedoms: &[(usize, crate::numerics::Six)],
    ) -> Result<Vec<(u32, u32, f64)>> {
        let (contacts, six) =
            (self.contacts(contacts)?, |by| <[Vec3; 2]>::from(halves(by)).map(Triple::from));
        let loads = |amounts: &[Scalar]| {
            let (mut y, branches) = (state.y.clone(), &mut Branches::default());
            let mut moves = Loads(vec![[Triple::ZERO; 2]; self.bodies.len()]);
            freedoms
                .iter()
                .zip(amounts)
                .for_each(|((body, by), &amount)| moves.add(*body, six(by).map(|it| it * amount)));
            self.displace(&mut y, &moves.0);
            let stage = self.stage(state.t, &y);
            let (mut loads, [mut rows, _]) = (stage.loads(branches), stage.joint_rows(branches));
            stage.add_contact_rows(&contacts, &mut rows);
            for (row, &held) in rows.iter().zip(multipliers) {
                let force = if let Kind::Effort(effort) = row.kind { effort } else { held.into() };
                row.entries
                    .iter()
                    .filter(|it| stage.is_free(it.0))
                    .for_each(|&(body, entry)| loads.add(body, entry.map(|it| it * force)));
            }
            Ok(freedoms.iter().map(|(body, by)| dot(six(by), loads.0[*body])).collect())
        };
        sparse_jacobian(&vec![0.0; freedoms.len()], loads).map(|it| it.1)
    }
}
