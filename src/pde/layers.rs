//! The conductance of an edge where the diffusivity jumps, or has a layer thinner than a cell.
//!
//! Along the edge resistances are in series, so it takes the harmonic mean H of D. Over the face that it crosses they
//! are in parallel, and it takes the arithmetic mean A. With the median B of both as the background, H A / B is exact
//! for layers along either axis. It also gives an oblique film its resistance, and an oblique sheet its conductance.

use super::Problem;
use super::averaging::Averager;
use super::grid::Node;
use super::mesh::Mesh;
use crate::error::Result;

pub(super) struct Layers<'a> {
    problem: &'a Problem,
    averager: Averager,
    /// The cells in which samples of D would not do.
    pub cells: Vec<Node>,
}

impl<'a> Layers<'a> {
    pub fn new(problem: &'a Problem) -> Result<Self> {
        let mut averager = Averager::new(Mesh::of(&problem.grid), problem.coefficient_features(), 0.0);
        let cells = averager.rough_cells(0.0, |point| problem.coefficient.positive_at(point).map(f64::ln))?;
        Ok(Self { problem, averager, cells })
    }

    /// By the index of its first corner, whether a cell is rough or touches one that is.
    pub fn reach(&self) -> Vec<bool> {
        self.averager.nodes_near(&self.cells, 1)
    }

    /// D for the edge along this axis that has this middle.
    pub fn conductance(&mut self, middle: [f64; 2], along: usize) -> Result<f64> {
        let [edge, face] = [along, 1 - along].map(|at| self.samples(middle, at));
        let (edge, face) = (edge?, face?);
        let harmonic = 1.0 / edge.iter().map(|(d, share)| share / d).sum::<f64>();
        let arithmetic: f64 = face.iter().map(|(d, share)| share * d).sum();
        // The middle breaks the tie where one of the two lines has a single value.
        let mut all = [edge, face, vec![(self.problem.conductance(middle)?, 1e-6)]].concat();
        all.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut below = 0.0;
        let median = all.iter().find(|(_, share)| {
            below += share;
            below > 1.0 + 5e-7
        });
        let product = harmonic * (arithmetic / median.map_or(arithmetic, |median| median.0));
        Ok(product.clamp(harmonic.min(arithmetic), harmonic.max(arithmetic)))
    }

    /// D on a line of one spacing through a point, each value with its share of the line.
    fn samples(&mut self, middle: [f64; 2], along: usize) -> Result<Vec<(f64, f64)>> {
        let (axis, mut region) = (&self.problem.grid.0[along], [[middle[0]; 2], [middle[1]; 2], [0.0; 2]]);
        let half = if axis.cells == 0 { 0.0 } else { axis.spacing() / 2.0 };
        region[along] =
            [-half, half].map(|offset| (middle[along] + offset).clamp(axis.range[0], axis.range[1]));
        let rule = self.averager.line_rule(region, along, 4)?;
        let length: f64 = rule.iter().map(|point| point.1).sum();
        let sample = |(place, weight)| {
            let mut point = middle;
            point[along] = place;
            Ok((self.problem.conductance(point)?, weight / length))
        };
        rule.into_iter().map(sample).collect()
    }
}
