//! The vertices, edges and faces of thick surfaces that are near each other, as those move from one state to the next.
//!
//! All of this is a cache: it only spares looks at pairs that are known to stay out of reach.

use std::sync::atomic::{AtomicIsize, Ordering};

use super::clearances::Clearances;
use super::tree::{FaceTree, Item, Kind};
use super::{Face, Surfaces, vector_at};
use crate::collision::Schedule;
use crate::error::{Error, Result};
use crate::geometry::{Features, Vec3};
use crate::platform::{budget, simd, threads};
use crate::thresholds::MIN_FACES_FOR_THREADS;

/// Two surfaces are in contact within this distance, if they are to stay `limit` apart.
pub(crate) fn reach_of(limit: f64) -> f64 {
    1.05 * limit
}

/// For a pair that starts at this distance: what it must keep during a move, and where the search for that gives up.
pub(crate) fn least_distance(limit: f64, distance: f64) -> [f64; 2] {
    let reach =
        if distance > 1e-3 * limit { (0.1 * limit).min(0.8 * distance) } else { (1.0 - 1e-9) * distance };
    [if distance > 1e-3 * limit { reach / 2.0 } else { (1.0 - 2e-9) * distance }, reach]
}

#[derive(Clone, Copy)]
pub(crate) struct SurfacePair {
    pub features: Features,
    pub rows: [u32; 4],
    pub faces: [u32; 2],
    /// How far apart they are to stay. Until it `is_settled`, their distance at rest may lower that.
    pub limit: f64,
    is_settled: bool,
}

impl SurfacePair {
    pub fn key(&self) -> ([u32; 4], Features) {
        (self.rows, self.features)
    }

    #[inline(always)]
    pub fn corners(&self, columns: &[f64]) -> [Vec3; 4] {
        let ([a, b, c, d], len) = (self.rows, columns.len() / 3);
        let at = |row: u32| vector_at(columns, len, row as usize);
        [at(a), at(b), at(c), at(d)]
    }

    /// The greatest of these numbers on each side, added up.
    #[inline(always)]
    pub fn reading(&self, of_row: &[f64]) -> f64 {
        // The second corner goes to its side without a branch, since the kinds follow no pattern.
        let (second, most) =
            (usize::from(self.features == Features::Edges), |a: f64, b: f64| if a > b { a } else { b });
        let at = |corner: usize| of_row[self.rows[corner] as usize];
        most(at(0), at(second)) + most(at(second + 1), most(at(2), at(3)))
    }
}

#[derive(Default)]
pub(crate) struct NearPairs {
    /// In no order, and perhaps twice. One that is never due has been taken out.
    pairs: Vec<SurfacePair>,
    schedule: Schedule,
    clearances: Clearances,
    /// The positions that are known to be untangled, and those after the move that is being tried.
    pub from: Vec<f64>,
    pub to: Vec<f64>,
    /// By row: how far it has gone since the odometers were reset, and that with the move. Both leave out a common drift.
    pub odometers: Vec<f64>,
    pub readings: Vec<f64>,
    longest: f64,
    /// The sheets that may pass through themselves, by their numbers.
    pub(super) crushed: Vec<u64>,
    pub(super) tree: FaceTree,
    /// 1 for the corners of faces, and else 0.
    mask: Vec<f64>,
    /// The move for which the pairs were found. They serve any whose ends are within `skin` of its ends. For short moves
    /// both are where the corners are heading.
    anchors: [Vec<f64>; 2],
    skin: f64,
    /// A bound on how far `from` is from both anchors.
    strayed: f64,
    /// The same for `to`.
    strayed_next: f64,
    scratch: Vec<f64>,
}

/// The two kinds of pair, with the kinds of their sides.
pub(super) const PAIRS: [(Features, [Kind; 2]); 2] =
    [(Features::VertexTriangle, [Kind::Vertex, Kind::Face]), (Features::Edges, [Kind::Edge; 2])];

#[inline(always)]
fn rows_of(features: Features, [(a, _), (b, _)]: &[Item; 2]) -> [u32; 4] {
    if features == Features::Edges { [a[0], a[1], b[0], b[1]] } else { [a[0], b[0], b[1], b[2]] }
}

impl Surfaces {
    /// The greater thickness, if these two faces collide.
    #[inline(always)]
    pub(super) fn thickness_between(&self, [a, b]: [&Face; 2], crushed: &[u64]) -> Option<f64> {
        let [first, second] = [&self.sheets[a.sheet as usize], &self.sheets[b.sheet as usize]];
        let collide = match a.sheet == b.sheet {
            true => !crushed.contains(&first.number),
            false => {
                !self.materials[a.material as usize].passes_through(&self.materials[b.material as usize])
            }
        };
        Some(first.thickness.max(second.thickness)).filter(|&it| it > 0.0 && collide)
    }

    /// The pair of a vertex and a face, or of two edges, if those collide.
    #[inline(always)]
    pub(super) fn pair_of(
        &self,
        features: Features,
        [a, b]: [Item; 2],
        crushed: &[u64],
    ) -> Option<SurfacePair> {
        let [a, b] = if features == Features::Edges && b < a { [b, a] } else { [a, b] };
        let limit =
            self.thickness_between([&self.faces[a.1 as usize], &self.faces[b.1 as usize]], crushed)?;
        let pair = SurfacePair {
            features,
            rows: rows_of(features, &[a, b]),
            faces: [a.1, b.1],
            limit,
            is_settled: false,
        };
        pair.rows.iter().any(|&row| self.is_free[row as usize]).then_some(pair)
    }

    /// Parts of one sheet that are close at rest may stay nearly that close.
    pub(super) fn with_rest_limit(&self, pair: SurfacePair) -> SurfacePair {
        let [a, b] = pair.faces.map(|face| self.faces[face as usize].sheet);
        let rest = |at: usize| self.sheets[a as usize].rest.get(&pair.rows[at]).copied().filter(|_| a == b);
        let distance = || Some(pair.features.closest(&[rest(0)?, rest(1)?, rest(2)?, rest(3)?]).distance);
        let limit = distance()
            .map_or(pair.limit, |it| if it > 1e-6 * pair.limit { pair.limit.min(0.9 * it) } else { 0.0 });
        SurfacePair { limit, is_settled: true, ..pair }
    }
}

impl NearPairs {
    /// Makes these positions the start of the next move. True if they were not.
    pub fn start_from(&mut self, surfaces: &Surfaces, positions: &[f64], crushed: &[u64]) -> bool {
        let is_new = self.from.is_empty() || self.crushed != crushed;
        if self.from.is_empty() {
            self.lay_out(surfaces, positions);
        }
        if is_new {
            (self.crushed, self.anchors) = (crushed.into(), Default::default());
        }
        let has_moved = self.from != positions && {
            self.aim_at(positions, &[], 0.0);
            let is_corner_moved = self
                .from
                .iter()
                .zip(&self.to)
                .zip(self.mask.iter().cycle())
                .any(|((a, b), &mask)| a != b && mask > 0.0);
            self.commit();
            is_corner_moved
        };
        let (pairs, schedule) = (std::mem::take(&mut self.pairs), std::mem::take(&mut self.schedule));
        for (pair, due) in pairs.into_iter().zip(schedule.dues()).filter(|it| *it.1 < f64::INFINITY) {
            self.schedule.push(due - pair.reading(&self.odometers));
            self.pairs.push(pair);
        }
        self.odometers.fill(0.0);
        is_new || has_moved
    }

    fn lay_out(&mut self, surfaces: &Surfaces, positions: &[f64]) {
        let len = positions.len() / 3;
        let corners =
            || surfaces.faces.iter().map(|face| face.rows.map(|row| vector_at(positions, len, row as usize)));
        let height = |[a, b, c]: [Vec3; 3]| {
            (b - a).cross(&(c - a)).norm() / (b - a).norm().max((c - b).norm()).max((a - c).norm())
        };
        let mut heights: Vec<f64> = corners().map(height).collect();
        let thickest = surfaces.sheets.iter().fold(0.0, |most, sheet| sheet.thickness.max(most));
        // With this, the neighbours on a flat sheet are no pairs.
        self.skin = (0.3 * *heights.select_nth_unstable_by(surfaces.faces.len() / 2, f64::total_cmp).1)
            .max(0.2 * thickest);
        self.tree = FaceTree::new(surfaces, &corners().map(|[a, b, c]| a + b + c).collect::<Vec<_>>());
        (self.from, self.mask, self.odometers) = (positions.into(), vec![0.0; len], vec![0.0; len]);
        surfaces.sheets.iter().flat_map(|sheet| &sheet.rows).for_each(|&row| self.mask[row] = 1.0);
    }

    /// Tries the move to `positions`, or if there are `velocities` to where those lead within `h`.
    pub fn aim_at(&mut self, positions: &[f64], velocities: &[f64], h: f64) {
        self.to.resize(positions.len(), 0.0);
        match velocities.is_empty() {
            true => self.to.copy_from_slice(positions),
            false => crate::ode::advance(&mut self.to, positions, h, velocities),
        }
        self.measure();
    }

    /// Call this when `to` has changed.
    pub(super) fn measure(&mut self) {
        self.longest = distances([&self.from, &self.to], &self.mask, &mut self.readings);
        self.strayed_next = f64::INFINITY;
        crate::ode::accumulate(&mut self.readings, 1.0, &self.odometers);
    }

    pub fn is_finite(&self) -> bool {
        self.longest.is_finite() && crate::numerics::is_finite(&self.to)
    }

    /// The move is made.
    pub fn commit(&mut self) {
        std::mem::swap(&mut self.from, &mut self.to);
        std::mem::swap(&mut self.odometers, &mut self.readings);
        self.strayed = self.strayed_next.min(self.strayed + self.longest);
        self.schedule.advance(self.longest);
    }

    /// Makes sure that `pairs` has all that may come within reach during the move.
    fn refresh(&mut self, surfaces: &Surfaces) -> Result<()> {
        if !self.anchors[0].is_empty() {
            if self.strayed + self.longest <= self.skin {
                return Ok(());
            }
            let mut apart = |a: &[f64], b: &[f64]| distances([a, b], &self.mask, &mut self.scratch);
            let end = apart(&self.anchors[self.anchors[1].len().min(1)], &self.to);
            let start = if self.strayed <= self.skin && end <= self.skin {
                self.strayed
            } else {
                apart(&self.anchors[0], &self.from)
            };
            if start.max(end) <= self.skin {
                (self.strayed, self.strayed_next) = match self.anchors[1].is_empty() {
                    true => (start, end),
                    false => (start.max(end + self.longest), f64::INFINITY),
                };
                return Ok(());
            }
        }
        (self.anchors, self.strayed_next) = (Default::default(), f64::INFINITY);
        let lead = (0.7 * self.skin / self.longest).min(64.0);
        let anchors = match lead >= 1.0 {
            true => [
                self.from.iter().zip(&self.to).map(|(from, to)| from + lead * (to - from)).collect(),
                Vec::new(),
            ],
            false => [self.from.clone(), self.to.clone()],
        };
        self.find_pairs(surfaces, &anchors[0], Some(&anchors[1][..]).filter(|it| !it.is_empty()))?;
        (self.anchors, self.strayed) = (anchors, lead.max(1.0) * self.longest);
        Ok(())
    }

    fn find_pairs(&mut self, surfaces: &Surfaces, from: &[f64], to: Option<&[f64]>) -> Result<()> {
        const MAX_PAIRS_FOR_EACH_FACE: usize = 1000;
        let skin = self.skin;
        let slack = |limit: f64| 1.01 * reach_of(limit) + 2.0 * skin;
        let widest = surfaces.sheets.iter().fold(0.0, |most, sheet| slack(sheet.thickness).max(most));
        self.tree.refit(surfaces, [from, to.unwrap_or(from)], widest / 2.0);
        let tasks = self.tree.tasks(if surfaces.faces.len() < MIN_FACES_FOR_THREADS { 0 } else { 3 });
        let (tree, crushed, room) = (
            &self.tree,
            &self.crushed,
            AtomicIsize::new((MAX_PAIRS_FOR_EACH_FACE * surfaces.faces.len().max(1000)) as isize),
        );
        let passes_by = |pair: &SurfacePair| {
            let (from, to, limit) = (pair.corners(from), pair.corners(to.unwrap_or(from)), slack(pair.limit));
            pair.features.approach([&from, &to], pair.features.closest(&from), limit, 1.02 * limit).is_none()
        };
        let found = threads::try_concat(tasks.len(), 1, |range, out: &mut Vec<SurfacePair>| {
            out.reserve(self.pairs.len() * 5 / 4 * range.len() / tasks.len());
            let (mut items, mut clearances, mut has_room) = (Vec::new(), Clearances::default(), true);
            let mut visit = |clusters: [usize; 2]| {
                let count = out.len();
                for (features, kinds) in PAIRS {
                    tree.list(clusters, kinds, &mut items);
                    clearances.measure(features, (from, to), items.iter().map(|it| rows_of(features, it)));
                    for ((&items, &before), &after) in
                        items.iter().zip(&clearances.found[0]).zip(&clearances.found[1])
                    {
                        if !(before > widest && after > widest) {
                            let is_near = |pair: &SurfacePair| {
                                !(before > slack(pair.limit)
                                    && (after > slack(pair.limit) || passes_by(pair)))
                            };
                            out.extend(surfaces.pair_of(features, items, crushed).filter(is_near));
                        }
                    }
                }
                has_room &= room.fetch_sub((out.len() - count) as isize, Ordering::Relaxed) > 0;
                has_room
            };
            tasks[range].iter().for_each(|&task| tree.visit(task, &mut visit));
            has_room.then_some(()).ok_or_else(|| {
                Error::invalid(format!(
                    "over {MAX_PAIRS_FOR_EACH_FACE} pairs for each triangle are about to touch"
                ))
                .with_help("lower dt, or make `thickness` less than the triangles are wide")
            })
        })?;
        budget::spend(2 * surfaces.faces.len() + found.len() / 4)?;
        budget::reserve(found.len().saturating_sub(self.pairs.capacity()), 128)?;
        self.schedule.reset(found.len());
        self.pairs = found;
        Ok(())
    }

    /// Those that may come within reach during the move, with their places, in order of their keys.
    pub fn approaching(&mut self, surfaces: &Surfaces) -> Result<Vec<(usize, SurfacePair)>> {
        self.refresh(surfaces)?;
        let Self { schedule, pairs, readings, odometers, clearances, .. } = self;
        let (due, mut all) = (
            schedule.due(
                self.longest,
                #[inline(always)]
                |place| pairs[place].reading(readings),
            ),
            Vec::new(),
        );
        for (features, _) in PAIRS.into_iter().take_while(|_| !due.is_empty()) {
            let places: Vec<usize> =
                due.iter().map(|&it| it as usize).filter(|&it| pairs[it].features == features).collect();
            clearances.measure(
                features,
                (&self.from, Some(&self.to)),
                places.iter().map(|&place| pairs[place].rows),
            );
            for ((&place, &before), &after) in
                places.iter().zip(&clearances.found[0]).zip(&clearances.found[1])
            {
                let (pair, stays_clear) = (&mut pairs[place], |limit: f64| {
                    before > 1.01 * reach_of(limit) && after > 1.01 * reach_of(limit)
                });
                if !pair.is_settled && !stays_clear(pair.limit) {
                    *pair = surfaces.with_rest_limit(*pair);
                }
                match pair.limit {
                    0.0 => schedule.postpone(place, f64::INFINITY),
                    limit if stays_clear(limit) => {
                        schedule.postpone(place, pair.reading(odometers) + before - 1.01 * reach_of(limit))
                    }
                    _ => all.push((place, *pair)),
                }
            }
        }
        all.sort_unstable_by_key(|it| (it.1.key(), it.1.faces));
        Ok(all)
    }

    /// The caller will watch this one itself.
    pub fn take_out(&mut self, place: usize) {
        self.schedule.postpone(place, f64::INFINITY);
    }

    pub fn put_back(&mut self, pair: SurfacePair) {
        self.pairs.push(pair);
        self.schedule.push(f64::NEG_INFINITY);
    }
}

/// Writes how far each row that has a `mask` moves, less their mean move if that is most of it. Gives the longest.
fn distances([from, to]: [&[f64]; 2], mask: &[f64], out: &mut Vec<f64>) -> f64 {
    const SAMPLES: usize = 64;
    let (len, mut sums) = (mask.len(), (Vec3::zeros(), 0.0, 0.0));
    for row in (0..len).step_by((len / SAMPLES) | 1).filter(|&row| mask[row] > 0.0) {
        let way = vector_at(to, len, row) - vector_at(from, len, row);
        sums = (sums.0 + way, sums.1 + way.norm_squared(), sums.2 + 1.0);
    }
    let drift = if sums.0.norm_squared() > 0.5 * sums.1 * sums.2 { sums.0 / sums.2 } else { Vec3::zeros() };
    out.resize(len, 0.0);
    let ([a, b, c], [x, y, z]) = [from, to].map(|all| [0, 1, 2].map(|axis| &all[axis * len..][..len])).into();
    simd::widest(
        #[inline(always)]
        || {
            // The bits of numbers that are not negative are in their order.
            let mut longest = 0;
            for (row, out) in out[..len].iter_mut().enumerate() {
                let way = [x[row] - a[row] - drift.x, y[row] - b[row] - drift.y, z[row] - c[row] - drift.z];
                *out = mask[row] * (way[0] * way[0] + way[1] * way[1] + way[2] * way[2]).sqrt();
                longest = out.to_bits().max(longest);
            }
            f64::from_bits(longest)
        },
    )
}
