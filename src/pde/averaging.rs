//! Means of data over the cells in which samples at the nodes would miss something.
//!
//! A node's mean is weighed by its hat function φ. That keeps both the integral of the data and its first moment.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use super::grid::Node;
use super::mesh::Mesh;
use crate::error::{Error, Result};
use crate::numerics::{Features, Goal, Sampling, gauss_rule};
use crate::platform::budget;
use crate::text;

/// The axis of a quantity's region that is the time, after x and y.
pub(super) const TIME: usize = 2;
/// So many more nodes on each side of a rough cell take means, so that samples take over where the data are smooth.
const MARGIN: usize = 2;
/// Operations on intervals: for each cell along a side of the mesh, and at least for each line.
const MAX_WORK: usize = 8_000_000;
const MIN_WORK: usize = 20_000;

static GAUSS: LazyLock<Vec<(f64, f64)>> = LazyLock::new(|| gauss_rule(4));
/// In s, where the place is 3 s² − 2 s³. That takes the root out of the length of a chord near its tangent.
static CHORDS: LazyLock<Vec<(f64, f64)>> = LazyLock::new(|| {
    let substitute = |(s, weight): (f64, f64)| (s * s * (3.0 - 2.0 * s), 6.0 * s * (1.0 - s) * weight);
    gauss_rule(6).into_iter().map(substitute).collect()
});

/// Places, each with its weight.
pub(super) type Rule = Vec<([f64; 2], f64)>;

/// The sums ∫ f φ and ∫ φ of a node.
pub(super) struct Moment {
    pub index: usize,
    pub integral: f64,
    pub area: f64,
}

impl Moment {
    pub fn mean(&self) -> f64 {
        self.integral / self.area
    }
}

pub(super) struct Averager {
    pub mesh: Mesh,
    features: Vec<Features>,
    /// Whether the places of the features change with time.
    pub is_moving: bool,
    /// The times that `rules` are for.
    times: Option<[f64; 2]>,
    duration: f64,
    /// For the cells that hold a feature.
    rules: BTreeMap<Node, Rule>,
    /// Operations on intervals for each of those.
    allowance: usize,
    /// Where that has run out. The remaining cells then get plain rules.
    unresolved: Option<[f64; 2]>,
    /// Whether such rules will do, as they will for a random start.
    may_be_noise: bool,
}

impl Averager {
    /// For a function that has all these features.
    pub fn new(mesh: Mesh, features: impl IntoIterator<Item = Features>, duration: f64) -> Self {
        let features: Vec<_> =
            features.into_iter().filter(|it| it.couples(mesh.axes(), mesh.axes())).collect();
        let is_moving = features.iter().any(|it| it.couples(mesh.axes(), 1 << TIME));
        Self {
            mesh,
            features,
            is_moving,
            times: None,
            duration,
            rules: BTreeMap::new(),
            allowance: 0,
            unresolved: None,
            may_be_noise: false,
        }
    }

    pub fn with_noise(self, may_be_noise: bool) -> Self {
        Self { may_be_noise, ..self }
    }

    /// The cells that hold a feature at this time.
    pub fn featured_cells(&mut self, time: f64) -> Result<Vec<Node>> {
        let times = if self.is_moving { [time; 2] } else { [0.0, self.duration] };
        if self.times != Some(times) {
            let (mut cells, counts) = (Vec::new(), self.mesh.cells());
            self.find(counts.map(|count| 0..count), times, &mut cells)?;
            budget::reserve(cells.len(), 1000)?;
            let work = MAX_WORK * counts[0].max(counts[1]).clamp(64, 512);
            (self.allowance, self.unresolved) = (work / cells.len().max(1), None);
            let mut rules = BTreeMap::new();
            for cell in cells {
                rules.insert(cell, self.fit(cell, times)?);
            }
            self.rules = rules;
            self.times = Some(times);
        }
        Ok(self.rules.keys().copied().collect())
    }

    /// Bisects a block of cells, down to those that are not smooth.
    fn find(&mut self, block: [Range<usize>; 2], times: [f64; 2], cells: &mut Vec<Node>) -> Result<()> {
        budget::spend(20)?;
        let region = [self.mesh.range(0, block[0].clone()), self.mesh.range(1, block[1].clone()), times];
        if self.features.iter_mut().all(|it| it.is_smooth(&region, self.mesh.axes())) {
            return Ok(());
        }
        let axis = usize::from(block[1].len() > block[0].len());
        let Range { start, end } = block[axis];
        if end - start == 1 {
            cells.push(block.map(|range| range.start));
            return Ok(());
        }
        [start..start.midpoint(end), start.midpoint(end)..end].into_iter().try_for_each(|half| {
            let mut smaller = block.clone();
            smaller[axis] = half;
            self.find(smaller, times, cells)
        })
    }

    /// Lines along x, at the places of a rule along y.
    fn fit(&mut self, cell: Node, times: [f64; 2]) -> Result<Rule> {
        let [across, up] = [0, 1].map(|at| self.mesh.range(at, cell[at]..cell[at] + 1));
        let (lines, mut rule) = (self.line_rule([across, up, times], 1, 2)?, Rule::new());
        for &(y, height) in &lines {
            let points = self.line_rule([across, [y; 2], times], 0, lines.len())?;
            rule.extend(points.into_iter().map(|(x, width)| ([x, y], width * height)));
        }
        Ok(rule)
    }

    /// Gauss's rule between the features along one axis of a region. So many `lines` share a cell's work.
    pub fn line_rule(&mut self, region: [[f64; 2]; 3], axis: usize, lines: usize) -> Result<Vec<(f64, f64)>> {
        let max_work = MIN_WORK.max(self.allowance / lines);
        let goal = Goal { sampling: Sampling::Fixed, tolerance: 0.0, max_work };
        let (mut cuts, mut rule) = (Vec::from(region[axis]), &GAUSS);
        for features in &mut self.features {
            if self.unresolved.is_some() {
                break;
            }
            let partition = features.partition(&region, axis, goal)?;
            self.unresolved = partition.unsearched.map(|_| [region[0][0], region[1][0]]);
            if !partition.jumps.is_empty() && region[1 - axis][0] < region[1 - axis][1] {
                rule = &CHORDS;
            }
            cuts.extend(partition.jumps.into_iter().chain(partition.cuts));
        }
        cuts.sort_by(f64::total_cmp);
        cuts.dedup();
        Ok(match cuts[..] {
            [point] => vec![(point, 1.0)],
            _ => cuts.windows(2).flat_map(|ends| stretch(rule, [ends[0], ends[1]])).collect(),
        })
    }

    /// The cells within which f is further from the interpolant of its samples than a kink would put it.
    pub fn rough_cells(&mut self, time: f64, f: impl Fn([f64; 2]) -> Result<f64>) -> Result<Vec<Node>> {
        let cells = self.featured_cells(time)?;
        if cells.is_empty() {
            return Ok(cells);
        }
        let (mesh, mut rough) = (&self.mesh, Vec::new());
        // A node need have no value, if it lies on a side or on a singular point.
        let sample =
            |index| f(mesh.place(mesh.node(index))).or_else(|error| error.unless_fatal().map(|_| f64::NAN));
        let samples = (0..mesh.len()).map(sample).collect::<Result<Vec<_>>>()?;
        let is_featured = self.nodes_near(&cells, 0);
        let plain = (0..mesh.len()).filter(|&index| !is_featured[index]).map(|index| samples[index]);
        let [low, high] = plain.fold([f64::NAN; 2], |[low, high], x| [low.min(x), high.max(x)]);
        let share = (4.0 / mesh.cells().into_iter().max().unwrap_or(1) as f64).min(0.05);
        let allowed = (share * (high - low)).max(0.0);
        for (&cell, rule) in &self.rules {
            for &(point, _) in rule {
                let hats =
                    mesh.hats(cell, point).map(|([i, j], hat)| hat * samples[i * mesh.knots[1].len() + j]);
                let (value, guess) = (f(point)?, hats.sum::<f64>());
                if guess.is_nan() || (value - guess).abs() > allowed + 1e-12 * value.abs() {
                    rough.push(cell);
                    break;
                }
            }
        }
        match self.unresolved.filter(|_| !rough.is_empty() && !self.may_be_noise) {
            Some(place) => Err(Error::invalid(format!(
                "the data have too many jumps or peaks within one cell of the grid, near {}",
                text::list(&place[..1 + usize::from(mesh.axes() > 1)])
            ))
            .with_help("raise `n`, or replace what varies so finely by its mean")),
            None => Ok(rough),
        }
    }

    /// By index, whether a node is a corner of one of these cells, or up to `margin` further.
    pub fn nodes_near(&self, cells: &[Node], margin: usize) -> Vec<bool> {
        let mut is_near = vec![false; self.mesh.len()];
        for cell in cells {
            for i in self.mesh.around(0, cell[0], margin) {
                self.mesh.around(1, cell[1], margin).for_each(|j| is_near[self.mesh.index([i, j])] = true);
            }
        }
        is_near
    }

    /// Visits the points of a rule for ∫ f φ of the chosen nodes: each place, with its weight in each node's integral.
    pub fn visit(
        &self,
        is_chosen: &[bool],
        mut visit: impl FnMut([f64; 2], &[(usize, f64)]) -> Result<()>,
    ) -> Result<()> {
        let (mesh, mut shares) = (&self.mesh, Vec::new());
        for cell in (0..mesh.cells()[0]).flat_map(|i| (0..mesh.cells()[1]).map(move |j| [i, j])) {
            if !mesh.hats(cell, [0.0; 2]).any(|(corner, _)| is_chosen[mesh.index(corner)]) {
                continue;
            }
            let plain = if self.rules.contains_key(&cell) { Rule::new() } else { self.plain_rule(cell) };
            for &(point, weight) in self.rules.get(&cell).unwrap_or(&plain) {
                budget::spend(1)?;
                shares.clear();
                let all = mesh.hats(cell, point).map(|(corner, hat)| (mesh.index(corner), weight * hat));
                shares.extend(all.filter(|share| is_chosen[share.0]));
                visit(point, &shares)?;
            }
        }
        Ok(())
    }

    fn plain_rule(&self, cell: Node) -> Rule {
        let [across, up] = [0, 1].map(|at| match self.mesh.range(at, cell[at]..cell[at] + 1) {
            [low, high] if low == high => vec![(low, 1.0)],
            ends => stretch(&GAUSS, ends).collect(),
        });
        across.iter().flat_map(|x| up.iter().map(|y| ([x.0, y.0], x.1 * y.1))).collect()
    }

    /// Those of the chosen nodes. ∫ φ is weighed by a density.
    fn integrate(
        &self,
        is_chosen: &[bool],
        f: impl Fn([f64; 2]) -> Result<f64>,
        density: impl Fn([f64; 2]) -> Result<f64>,
    ) -> Result<Vec<Moment>> {
        let mut sums = vec![[0.0; 2]; self.mesh.len()];
        self.visit(is_chosen, |point, shares| {
            let (value, density) = (f(point)?, density(point)?);
            for &(index, weight) in shares {
                sums[index][0] += weight * density * value;
                sums[index][1] += weight * density;
            }
            Ok(())
        })?;
        let all =
            sums.into_iter().enumerate().map(|(index, [integral, area])| Moment { index, integral, area });
        Ok(all.filter(|moment| moment.area > 0.0).collect())
    }

    /// Those of the nodes near rough cells; none where samples will do.
    pub fn local_moments(&mut self, time: f64, f: impl Fn([f64; 2]) -> Result<f64>) -> Result<Vec<Moment>> {
        self.weighed_moments(time, f, |_| Ok(1.0))
    }

    /// The same of f times a density, which also weighs their areas.
    pub fn weighed_moments(
        &mut self,
        time: f64,
        f: impl Fn([f64; 2]) -> Result<f64>,
        density: impl Fn([f64; 2]) -> Result<f64>,
    ) -> Result<Vec<Moment>> {
        match &self.rough_cells(time, &f)?[..] {
            [] => Ok(Vec::new()),
            cells => self.integrate(&self.nodes_near(cells, MARGIN), f, density),
        }
    }

    /// Those of all nodes, if any cell is rough at time 0.
    pub fn all_moments(&mut self, f: impl Fn([f64; 2]) -> Result<f64>) -> Result<Vec<Moment>> {
        if self.rough_cells(0.0, &f)?.is_empty() {
            return Ok(Vec::new());
        }
        budget::reserve(self.mesh.len(), 64)?;
        self.integrate(&vec![true; self.mesh.len()], f, |_| Ok(1.0))
    }
}

/// A rule on (0, 1), for another range.
fn stretch(rule: &[(f64, f64)], [low, high]: [f64; 2]) -> impl Iterator<Item = (f64, f64)> {
    rule.iter().map(move |(share, weight)| (low + share * (high - low), weight * (high - low)))
}
