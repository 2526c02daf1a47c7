//! The greatest clearance of a piece from planes that turn about a point: on an edge, or around a cone.
//!
//! With w from that point to the piece's deepest, the clearance is n·w. It is greatest where w has no part
//! along the way that n turns.

use super::Separation;
use super::bracket::{Sample, narrow};
use crate::geometry::{Placed, Vec3};

/// One of the planes. Its normal need not be of length 1.
#[derive(Clone, Copy)]
pub(super) struct Turn {
    pub normal: Vec3,
    /// The derivative of the normal, and the direction of its part across the normal.
    pub rate: Vec3,
    pub heading: Vec3,
}

pub(super) struct Sweep<'a, F> {
    pub piece: &'a Placed<'a>,
    pub origin: Vec3,
    pub turn: F,
    /// Lengths within this are alike.
    pub rounding: f64,
}

impl<F: Fn(f64) -> Turn> Sweep<'_, F> {
    pub fn probe(&self, at: f64) -> Sample<Vec3> {
        let turn = (self.turn)(at);
        self.sample(at, &turn, self.piece.core_support(-turn.normal))
    }

    /// Where the deepest point is known.
    pub fn sample(&self, at: f64, turn: &Turn, deepest: Vec3) -> Sample<Vec3> {
        let found = deepest - self.origin;
        Sample {
            at,
            value: turn.normal.dot(&found),
            slope: turn.rate.dot(&found),
            lean: turn.heading.dot(&found),
            found,
        }
    }

    /// Between two samples that lean towards each other. With the w that limits it, if that was found.
    pub fn greatest(&self, ends: [Sample<Vec3>; 2]) -> (Separation, Option<Vec3>) {
        let (last, ends) = narrow(ends, |at| self.probe(at), |last, ends| self.limit(last, ends).is_some());
        let normal = (self.turn)(last.at).normal;
        let gap = last.value / normal.norm() - self.piece.convex.rounding();
        (Separation { gap, normal: normal.normalize() }, self.limit(&last, &ends))
    }

    /// That of the deepest point, or of one between two that are as deep.
    fn limit(&self, last: &Sample<Vec3>, ends: &[Sample<Vec3>; 2]) -> Option<Vec3> {
        if last.lean.abs() <= 10.0 * self.rounding {
            return Some(last.found);
        }
        let (turn, far) = ((self.turn)(last.at), ends[usize::from(last.lean > 0.0)].found);
        let is_level = turn.normal.dot(&far) <= last.value + 0.02 * self.rounding;
        let share = is_level.then(|| last.lean / (last.lean - turn.heading.dot(&far)))?;
        (0.0..=1.0).contains(&share).then(|| last.found.lerp(&far, share))
    }
}
