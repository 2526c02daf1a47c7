//! A bounded row with its friction, as projected Gauss-Seidel takes it.

use nalgebra::Vector5;

use crate::numerics::Six;

/// A number for each row of a [`Cone`]: the bounded one, and two for each of two frictions.
pub(crate) type Five = Vector5<f64>;

/// What a [`Cone`] is to obey, with w = J z + `offset`.
#[derive(Clone, Copy, Default)]
pub(crate) struct ConeLaw {
    pub offset: Five,
    /// The first row has w = 0, or its λ is at one of these and against w.
    pub bounds: [f64; 2],
    /// The two rows of a friction have w = 0, or their λ is μ times the first row's and against w.
    pub mu: [f64; 2],
    /// A guess before a solve, and the answer after it.
    pub multiplier: Five,
}

/// It acts on two blocks of z. Block 0 stands for all that can't move, and its entries are 0.
#[derive(Clone, Copy)]
pub(crate) struct Cone {
    pub blocks: [u32; 2],
    /// What its errors count for.
    pub weight: f64,
    pub law: ConeLaw,
}

impl Cone {
    pub fn new(blocks: [u32; 2], weight: f64) -> Self {
        Self { blocks, weight, law: ConeLaw::default() }
    }

    pub(super) fn is_idle(&self) -> bool {
        self.law.bounds == [0.0; 2]
    }

    /// Up to the last that has a μ.
    pub(super) fn frictions(&self) -> usize {
        if self.law.mu[1] > 0.0 { 2 } else { usize::from(self.law.mu[0] > 0.0) }
    }
}

/// Gives the entries of a row, from the place of its cone and its own place there. They are found anew for each
/// solve, since that is faster than to read them from memory.
pub(crate) trait ConeRows: Fn(usize, usize) -> [Six; 2] + Sync {}

impl<F: Fn(usize, usize) -> [Six; 2] + Sync> ConeRows for F {}
