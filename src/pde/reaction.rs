//! A source that depends on the field: r(u, x, y, t), with a number of u and of r for each species.

use std::sync::{Arc, Mutex};

use super::Problem;
use super::averaging::Averager;
use super::mesh::Mesh;
use crate::error::{Error, Result};
use crate::numerics::{Features, VectorFunction};
use crate::platform::threads::locked;
use crate::text;

#[derive(Clone)]
pub(crate) struct Reaction {
    /// It is given x, y and t.
    pub function: Arc<Mutex<dyn VectorFunction + Send>>,
    /// Those in space and in time, if it has a formula.
    pub features: Option<Features>,
    pub varies_in_time: bool,
}

/// A reaction that is written in Rust.
pub(super) struct Native<F>(pub F);

impl<F: Fn(&[f64], [f64; 3], &mut [f64])> VectorFunction for Native<F> {
    fn evaluate(&mut self, given: &[f64], u: &[f64], out: &mut [f64]) -> Result<()> {
        self.0(u, [given[0], given[1], given[2]], out);
        Ok(())
    }
}

/// A place at which a node's reaction is sampled.
struct SamplePoint {
    index: usize,
    place: [f64; 2],
    share: f64,
}

/// A reaction on a grid. Each node reacts at its own u: at its place, or near a feature all over its hat function.
pub(super) struct Reactor {
    pub reaction: Reaction,
    averager: Averager,
    /// By index, whether some species is unknown at a node.
    is_active: Vec<bool>,
    points: Vec<SamplePoint>,
}

impl Reactor {
    pub fn new(reaction: Reaction, problem: &Problem, is_active: Vec<bool>) -> Self {
        let averager = Averager::new(Mesh::of(&problem.grid), reaction.features.clone(), problem.duration);
        Self { reaction, averager, is_active, points: Vec::new() }
    }

    fn place_sites(&mut self, time: f64) -> Result<()> {
        if !self.points.is_empty() && !self.averager.is_moving {
            return Ok(());
        }
        let cells = self.averager.featured_cells(time)?;
        let (mut is_averaged, mesh) = (self.averager.nodes_near(&cells, 1), &self.averager.mesh);
        is_averaged.iter_mut().zip(&self.is_active).for_each(|(it, is_active)| *it &= is_active);
        let (mut areas, mut points) = (vec![0.0; mesh.len()], Vec::new());
        self.averager.visit(&is_averaged, |place, shares| {
            for &(index, share) in shares {
                areas[index] += share;
                points.push(SamplePoint { index, place, share });
            }
            Ok(())
        })?;
        points.iter_mut().for_each(|point| point.share /= areas[point.index]);
        let plain = (0..mesh.len()).filter(|&index| self.is_active[index] && !is_averaged[index]);
        let at_node = |index| SamplePoint { index, place: mesh.place(mesh.node(index)), share: 1.0 };
        points.extend(plain.map(at_node));
        self.points = points;
        Ok(())
    }

    /// Works at each point, with x, y and t, and with each species' u from its values at all nodes.
    fn visit(
        &mut self,
        time: f64,
        species: &[&[f64]],
        mut work: impl FnMut(&mut dyn VectorFunction, &SamplePoint, &[f64], &[f64]) -> Result<()>,
    ) -> Result<()> {
        self.place_sites(time)?;
        crate::platform::budget::spend(self.points.len() / 8)?;
        let (mut function, mut u) = (locked(&self.reaction.function), vec![0.0; species.len()]);
        for point in &self.points {
            u.iter_mut().zip(species).for_each(|(u, all)| *u = all[point.index]);
            work(&mut *function, point, &[point.place[0], point.place[1], time], &u).map_err(|error| {
                let u = if let [u] = u[..] { text::short(u) } else { text::list(&u) };
                let place = text::list(&point.place[..1 + usize::from(self.averager.mesh.axes() > 1)]);
                error.in_context(|| {
                    format!("in `reaction`, with u = {u} at {place}, at t = {}", text::short(time))
                })
            })?;
        }
        Ok(())
    }

    /// Visits (node, species, a term of r).
    pub fn rates(
        &mut self,
        time: f64,
        species: &[&[f64]],
        mut add: impl FnMut(usize, usize, f64),
    ) -> Result<()> {
        let mut rates = vec![0.0; species.len()];
        self.visit(time, species, |function, point, given, u| {
            function.evaluate(given, u, &mut rates)?;
            if !rates.iter().all(|rate| rate.is_finite()) && u.iter().all(|u| u.is_finite()) {
                let help = "u may overshoot a little, so give it a value there too, as with `max(u, 0)`";
                return Err(Error::diverged("`reaction` is not finite").with_help(help));
            }
            rates.iter().enumerate().for_each(|(own, rate)| add(point.index, own, point.share * rate));
            Ok(())
        })
    }

    /// ∂r/∂u by rows, for each node in turn.
    pub fn jacobian(&mut self, time: f64, species: &[&[f64]]) -> Result<Vec<f64>> {
        let count = species.len();
        crate::platform::budget::reserve(self.is_active.len() * count * count, 8)?;
        let mut jacobian = vec![0.0; self.is_active.len() * count * count];
        self.visit(time, species, |function, point, given, u| {
            function.jacobian(given, u, count, &mut |row, column, slope| {
                if slope.is_finite() {
                    jacobian[(point.index * count + row) * count + column] += point.share * slope;
                }
            })
        })?;
        Ok(jacobian)
    }
}
