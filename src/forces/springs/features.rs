//! The springs' laws along a step, for the search for features.

use super::Springs;
use crate::error::Result;
use crate::forces::features::{Calls, Stages};
use crate::forces::stencil::Stencils;
use crate::ode::{FeatureSearch, SAMPLES, Track};

impl Springs {
    /// `allowed` is the error in a mean tension that does not matter.
    pub fn find_features(
        &mut self,
        stages: &Stages,
        stencils: &mut Stencils,
        search: &mut FeatureSearch,
        allowed: f64,
    ) -> Result<()> {
        if !self.groups.iter().filter_map(|group| group.0).any(|law| stencils[law].may_hide_features()) {
            return Ok(());
        }
        let mut lines: [Vec<[f64; 2]>; SAMPLES] = Default::default();
        for (stage, lines) in stages.iter().zip(&mut lines) {
            self.for_each_general(stage, stencils, |_, _, line, _| lines.push([line.length, line.rate]))?;
        }
        let mut end = 0;
        for (law, springs) in &self.groups {
            end += springs.len();
            let Some(mut calls) = law.and_then(|law| Calls::of(&mut stencils[law], stages)) else {
                continue;
            };
            for spring in end - springs.len()..end {
                let numbers =
                    [0, 1].map(|number| Track::through(lines.each_ref().map(|it| it[spring][number])));
                calls.examine(&numbers, search, allowed)?;
            }
        }
        Ok(())
    }
}
