//! A harmonic function that takes the sides' values, so that modes which vanish there can do the rest.

use super::grid::Grid;
use super::profile::Profile;
use super::series::Basis;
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
        for ends in [[0, 0], [0, 1], [1, 0], [1, 1]]
            .into_iter()
            .filter(|ends| (0..2).all(|at| axes[at].is_fixed()[ends[at]]))
        {
            let value = grid.given([0, 1].map(|at| axes[at].range[ends[at]]), 0.0)?;
            lift.add(ends.map(|end| Profile::Decay { end, rate: 0.0 }), value.unwrap_or(0.0));
        }
        let corners = Self { profiles: lift.profiles.clone(), weights: lift.weights.clone() };
        for (across, end) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let (Some(value), along) = (axes[across].value(end), &bases[1 - across]) else { continue };
            let rest = |&place: &f64| {
                let mut point = [place; 2];
                point[across] = axes[across].range[end];
                Ok(value.at(point, 0.0)? - corners.on(grid, [&[point[0]], &[point[1]]], [0, 0])[0])
            };
            let rests = along.places().iter().map(rest).collect::<Result<Vec<_>>>()?;
            for (&mode, &weight) in
                along.modes().iter().zip(&along.analyse(&Matrix::from_vec(rests.len(), 1, rests)))
            {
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
