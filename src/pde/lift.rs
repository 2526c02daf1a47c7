//! A harmonic function that takes the sides' values, so that modes which vanish there can do the rest.

use super::averaging::Averager;
use super::grid::Grid;
use super::profile::Profile;
use super::series::{Basis, mesh};
use crate::error::Result;
use crate::numerics::linear::Matrix;

/// A sum of products of a profile along x and one along y.
#[derive(Default)]
pub(super) struct Lift {
    profiles: [Vec<Profile>; 2],
    weights: Vec<f64>,
}

impl Lift {
    /// Bilinear terms take the corners. What is left of each side is expanded in the modes along it, and each
    /// mode decays across the domain at the rate of its own wavenumber.
    pub fn new(grid: &Grid, bases: &[impl Basis; 2]) -> Result<Self> {
        let (axes, mut lift) = (&grid.0, Self::default());
        let is_given = |ends: &[usize; 2]| (0..2).all(|at| axes[at].is_fixed()[ends[at]]);
        for ends in [[0, 0], [0, 1], [1, 0], [1, 1]].into_iter().filter(is_given) {
            let value = grid.given([0, 1].map(|at| axes[at].range[ends[at]]), 0.0)?;
            lift.add(ends.map(|end| Profile::Decay { end, rate: 0.0 }), value.unwrap_or(0.0));
        }
        let corners = Self { profiles: lift.profiles.clone(), weights: lift.weights.clone() };
        for (across, end, value) in grid.sides() {
            let along = &bases[1 - across];
            let rest = |point: [f64; 2]| {
                Ok(value.at(point, 0.0)? - corners.on(grid, [&[point[0]], &[point[1]]], [0, 0])[0])
            };
            let side = Averager::new(mesh(grid, bases).side(across, end), value.features(), 0.0);
            for (&mode, weight) in along.modes().iter().zip(expand_side(along, side, across, rest)?) {
                let mut profiles = [Profile::Wave(mode); 2];
                profiles[across] = Profile::Decay { end, rate: axes[1 - across].wavenumber(mode) };
                lift.add(profiles, weight);
            }
        }
        Ok(lift)
    }

    fn add(&mut self, profiles: [Profile; 2], weight: f64) {
        if weight != 0.0 {
            self.profiles.iter_mut().zip(profiles).for_each(|(all, profile)| all.push(profile));
            self.weights.push(weight);
        }
    }

    /// Its derivative of these orders, at each pair of an x and a y.
    pub fn on(&self, grid: &Grid, places: [&[f64]; 2], orders: [usize; 2]) -> Matrix {
        let [across, up] = [0, 1].map(|at| grid.0[at].table(&self.profiles[at], places[at], orders[at]));
        across.map_with_location(|_, term, value| value * self.weights[term]) * up.transpose()
    }
}

/// The coefficients of f along a side: from its means, where samples would miss something.
fn expand_side(
    along: &impl Basis,
    mut side: Averager,
    across: usize,
    f: impl Fn([f64; 2]) -> Result<f64>,
) -> Result<Vec<f64>> {
    let (moments, mut samples) = (side.all_moments(&f)?, Matrix::zeros(along.places().len(), 1));
    for (sample, &place) in samples.iter_mut().zip(along.places()).filter(|_| moments.is_empty()) {
        let mut point = [place; 2];
        point[across] = side.mesh.knots[across][0];
        *sample = f(point)?;
    }
    for moment in &moments {
        along.place_of(moment.index).inspect(|&(place, width)| samples[place] += moment.integral / width);
    }
    let damping = |&mode| if moments.is_empty() { 1.0 } else { along.damping(mode) };
    Ok(along.analyse(&samples).iter().zip(along.modes()).map(|(part, mode)| part / damping(mode)).collect())
}
