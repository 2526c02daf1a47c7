//! Keeps thick surfaces untangled: a check of where they start, and impact zones as the last resort of a move.

use super::pairs::PAIRS;
use super::tree::Kind;
use super::{NearPairs, SurfacePair, Surfaces, least_distance, vector_at};
use crate::error::{Error, Result};
use crate::geometry::{Closest, Vec3, piercing};
use crate::model::{Columns, Context, signed_volume_of};
use crate::numerics::DisjointSets;
use crate::text;

impl SurfacePair {
    /// How it is placed when it comes closer than it ever may during a move.
    pub fn crossing(&self, [from, to]: [&[f64]; 2]) -> Option<Closest> {
        let (from, to) = (self.corners(from), self.corners(to));
        let first = self.features.closest(&from);
        let [limit, reach] = least_distance(self.limit, first.distance);
        let is_rigid = (1..4)
            .all(|at| (to[at] - to[0] - (from[at] - from[0])).amax() <= 1e-15 * to[0].amax().max(self.limit));
        self.features.approach([&from, &to], first, limit, reach).filter(|_| !is_rigid)
    }

    /// Where it is closer than this `share` of its limit.
    fn touching(&self, surfaces: &Surfaces, positions: &[f64], share: f64) -> Option<Vec3> {
        let corners = self.corners(positions);
        let Closest { distance, weights, .. } = self.features.closest(&corners);
        let is_touching =
            distance < share * self.limit && distance < share * surfaces.with_rest_limit(*self).limit;
        is_touching.then(|| (0..4).map(|at| weights[at].max(0.0) * corners[at]).sum())
    }

    fn describe(&self, cx: &Context) -> [String; 2] {
        [self.rows[0], self.rows[3]].map(|row| cx.describe_row(row as usize))
    }
}

impl NearPairs {
    /// Refuses a start that is tangled. Gives the closed sheets that are crushed, which may pass through themselves
    /// until they are whole again: those that have lost half their volume, or that were `crushed` before.
    pub fn check_start(
        &mut self,
        surfaces: &Surfaces,
        cx: &Context,
        time: f64,
        crushed: &[u64],
    ) -> Result<Vec<u64>> {
        let (len, mut now) = (cx.body_count(), Vec::new());
        let mut may_pass = crushed.to_vec();
        for sheet in &surfaces.sheets {
            let rows: Vec<_> = surfaces.faces[sheet.faces.clone()]
                .iter()
                .map(|it| it.rows.map(|row| row as usize))
                .collect();
            let share = sheet
                .rest_volume
                .map_or(1.0, |rest| signed_volume_of(&rows, Columns::compact(&self.from, len)) / rest);
            may_pass.extend((share < 0.5).then_some(sheet.number));
            now.extend(
                (share < 0.0 || (share < 0.5 && crushed.contains(&sheet.number))).then_some(sheet.number),
            );
        }
        let margin = surfaces.sheets.iter().fold(0.0, |most, sheet| (0.1 * sheet.thickness).max(most));
        self.tree.refit(surfaces, [&self.from; 2], margin);
        let (at, mut items, mut first) =
            (|row: u32| vector_at(&self.from, len, row as usize), Vec::new(), None);
        self.tree.visit([0, 0], &mut |clusters| {
            for (features, kinds) in
                PAIRS.map(|it| (Some(it.0), it.1)).into_iter().chain([(None, [Kind::Edge, Kind::Face])])
            {
                self.tree.list(clusters, kinds, &mut items);
                for &both @ [(own, a), (other, b)] in &items {
                    let faces @ [a, b] = [a, b].map(|place| &surfaces.faces[place as usize]);
                    let number = surfaces.sheets[a.sheet as usize].number;
                    let is_excused = a.sheet == b.sheet && may_pass.contains(&number);
                    let collides = || {
                        surfaces.thickness_between(faces, &now).is_some()
                            && own.iter().chain(&other).any(|&row| surfaces.is_free[row as usize])
                    };
                    let found = match features {
                        Some(features) => surfaces.pair_of(features, both, &now).and_then(|pair| {
                            pair.touching(surfaces, &self.from, if is_excused { 0.1 } else { 1e-6 })
                        }),
                        None => piercing([at(own[0]), at(own[1])], other.map(at)).filter(|_| collides()),
                    };
                    match found {
                        Some(_) if is_excused => now.push(number),
                        Some(point) => first = first.or(Some((faces, point))),
                        None => {}
                    }
                }
            }
            first.is_none()
        });
        now.sort_unstable();
        let Some((faces, point)) = first else { return Ok(now) };
        let nearest = |rows: [u32; 3]| {
            rows.into_iter()
                .map(|row| ((vector_at(&self.from, len, row as usize) - point).norm(), row))
                .min_by(|a, b| a.0.total_cmp(&b.0))
        };
        let [a, b] = faces.map(|face| cx.describe_row(nearest(face.rows).unwrap_or_default().1 as usize));
        let what = if faces[0].sheet == faces[1].sheet {
            "a surface is tangled with itself"
        } else {
            "two surfaces are tangled"
        };
        let error = Error::invalid(format!("{what} at {}, at t = {}", text::point(point), text::short(time)));
        Err(error.with_label(format!("the triangles at {a} and at {b} touch or cross")).with_help(
            "place them a `thickness` apart; or let them pass, with `thickness: 0` or a shared `group`",
        ))
    }

    /// Changes the move until nothing crosses: each knot of pairs that would moves as one, by its mean move.
    /// `crossings` gives those pairs. False if there were none.
    pub fn stop_crossings(
        &mut self,
        cx: &Context,
        inverse_masses: &[f64],
        crossings: &mut dyn FnMut(&mut Self) -> Result<Vec<SurfacePair>>,
    ) -> Result<bool> {
        let mut pairs = crossings(self)?;
        if pairs.is_empty() {
            return Ok(false);
        }
        let (len, wanted) = (cx.body_count(), self.to.clone());
        let (mut zones, mut members) = (DisjointSets::new(len), std::collections::BTreeSet::new());
        while let Some(first) = pairs.first() {
            cx.host.check_interrupt()?;
            let mut has_grown = false;
            for rows in pairs.iter().map(|pair| pair.rows.map(|row| row as usize)) {
                has_grown |= rows.iter().any(|&row| zones.root(row) != zones.root(rows[0]));
                rows.iter().for_each(|&row| zones.join(rows[0], row));
                members.extend(rows);
            }
            if !has_grown {
                let [a, b] = first.describe(cx);
                let error =
                    Error::diverged(format!("the surfaces at {a} and at {b} are forced through each other"));
                return Err(error.with_help(
                    "an animation leaves them no way out: change its path, or pin fewer particles",
                ));
            }
            // What is fixed or animated outweighs all else.
            let mut sums = rustc_hash::FxHashMap::<usize, [(Vec3, f64); 2]>::default();
            for &row in &members {
                let (is_free, way) = (
                    inverse_masses[row] > 0.0,
                    vector_at(&wanted, len, row) - vector_at(&self.from, len, row),
                );
                let (sum, mass) = (
                    &mut sums.entry(zones.root(row)).or_default()[usize::from(is_free)],
                    if is_free { 1.0 / inverse_masses[row] } else { 1.0 },
                );
                *sum = (sum.0 + mass * way, sum.1 + mass);
            }
            for &row in members.iter().filter(|&&row| inverse_masses[row] > 0.0) {
                let [held, free] = sums[&zones.root(row)];
                let way = if held.1 > 0.0 { held.0 / held.1 } else { free.0 / free.1 };
                (0..3).for_each(|axis| self.to[axis * len + row] = self.from[axis * len + row] + way[axis]);
            }
            self.measure();
            pairs = crossings(self)?;
        }
        Ok(true)
    }
}
