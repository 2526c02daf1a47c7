//! The unknowns of a search: where they start, their bounds, and what counts as small for each.

use super::Options;
use crate::check::{all_finite, positive};
use crate::error::{Error, Result};
use crate::numerics::linear::Column;
use crate::numerics::{check_bounds, first_normal, largest, scatter};

/// The share of its size that an unknown may be off by, without a tolerance.
const FINE: f64 = 1e-10;

#[derive(Clone)]
pub(super) struct Space {
    pub start: Column,
    pub bounds: Vec<[f64; 2]>,
    pub tolerance: Option<f64>,
    /// The least size of each.
    floors: Vec<f64>,
}

impl Space {
    pub fn new(options: &Options) -> Result<Self> {
        let tolerance = options.tolerance.map(|tolerance| positive("tol", tolerance)).transpose()?;
        let bracket = options.bracket.map(|ends| all_finite("bracket", &ends).map(|()| ends)).transpose()?;
        let bracket = bracket.map(|[a, b]| [a.min(b), a.max(b)]);
        let start = match (&options.start, bracket) {
            (Some(start), _) if !start.is_empty() => all_finite("start", start).map(|()| start.clone())?,
            (None, Some([low, high])) => vec![low.midpoint(high)],
            _ => {
                return Err(Error::invalid("the search needs a `start` or a `bracket`")
                    .with_help("write `#{ start: 1 }` or `#{ bracket: [0, 1] }`"));
            }
        };
        let bounds = match (bracket, &options.bounds) {
            (Some(_), None) if start.len() > 1 => {
                return Err(Error::invalid("a `bracket` is for one number").with_help("give `bounds`"));
            }
            (Some(_), Some(_)) => return Err(Error::invalid("give a `bracket` or `bounds`, not both")),
            (Some(bracket), None) => vec![bracket],
            (None, bounds) => {
                check_bounds(bounds.as_deref().unwrap_or(&[[f64::NEG_INFINITY, f64::INFINITY]]), start.len())?
            }
        };
        let start: Vec<f64> = start.iter().zip(&bounds).map(|(x, &[low, high])| x.clamp(low, high)).collect();
        let common = first_normal([largest(start.iter().copied())]);
        let floor = |(x, [low, high]): (&f64, &[f64; 2])| {
            first_normal([x.abs(), if (high - low).is_finite() { high - low } else { common }]).min(1.0)
        };
        let floors = start.iter().zip(&bounds).map(floor).collect();
        Ok(Self { floors, start: start.into(), bounds, tolerance })
    }

    pub fn len(&self) -> usize {
        self.start.len()
    }

    pub fn size(&self, index: usize, x: f64) -> f64 {
        x.abs().max(self.floors[index])
    }

    pub fn sizes(&self, x: &Column) -> Column {
        x.map_with_location(|index, _, x| self.size(index, x))
    }

    /// The unknowns that are so far below their least size that the tolerance leaves them few digits.
    pub fn tiny(&self, x: &Column) -> Vec<usize> {
        let is_tiny = |&index: &usize| self.tolerance.is_none() && x[index].abs() < 1e-4 * self.floors[index];
        (0..x.len()).filter(is_tiny).collect()
    }

    pub fn zeroed(&self, x: &Column, indices: &[usize]) -> Column {
        let mut x = x.clone();
        indices.iter().for_each(|&index| x[index] = 0.0);
        self.clamp(x)
    }

    /// Takes the tiny unknowns' own sizes for their scales. False if they are all 0.
    pub fn shrink_to(&mut self, x: &Column) -> bool {
        let tiny: Vec<usize> = self.tiny(x).into_iter().filter(|&index| x[index].abs() > 1e-150).collect();
        tiny.iter().for_each(|&index| self.floors[index] = x[index].abs());
        !tiny.is_empty()
    }

    /// The unknowns that are well below their least size.
    pub fn small(&self, x: &Column) -> Vec<usize> {
        (0..x.len()).filter(|&index| x[index].abs() < 0.1 * self.floors[index]).collect()
    }

    /// Shrinks their scales alike, until the largest fills its own.
    pub fn shrink_together(&mut self, x: &Column, small: &[usize]) {
        let share = largest(small.iter().map(|&index| x[index] / self.floors[index]));
        small.iter().for_each(|&index| self.floors[index] *= if share > 1e-100 { share } else { 1e-6 });
    }

    /// A step's length, in sizes.
    pub fn reach(&self, step: &Column, x: &Column) -> f64 {
        largest((0..x.len()).map(|index| step[index] / self.size(index, x[index])))
    }

    /// A step's length, in tolerances.
    pub fn measure(&self, step: &Column, x: &Column) -> f64 {
        let Some(tolerance) = self.tolerance else { return self.reach(step, x) / FINE };
        largest(step.iter().zip(x).map(|(step, x)| step / tolerance.max(4.0 * f64::EPSILON * x.abs())))
    }

    /// Whether a step is slight whatever the tolerance. One that is only within a loose tolerance may be far from the end.
    pub fn is_fine(&self, step: &Column, x: &Column) -> bool {
        self.reach(step, x) <= FINE
    }

    pub fn clamp(&self, x: Column) -> Column {
        x.map_with_location(|index, _, x| x.clamp(self.bounds[index][0], self.bounds[index][1]))
    }

    /// One of a fixed series of other starts. They lie about 0, at 0.01 to 3 times the start's sizes.
    pub fn scattered(&self, count: usize) -> Column {
        let share = [1.0, 0.1, 3.0, 0.01][count % 4];
        self.clamp(self.sizes(&self.start).map_with_location(|index, _, size| {
            let (x, [low, high]) = (share * size * scatter(count * self.len() + index), self.bounds[index]);
            // Mirrored, since many would lie on the bounds.
            match x {
                _ if x < low => low + x.abs(),
                _ if x > high => high - x.abs(),
                _ => x,
            }
        }))
    }

    /// Whether a bound keeps this unknown from moving that way.
    pub fn blocks(&self, index: usize, x: f64, way: f64) -> bool {
        let [low, high] = self.bounds[index];
        (x <= low && way <= 0.0) || (x >= high && way >= 0.0)
    }

    /// The part of a direction that is not blocked.
    pub fn open_part(&self, x: &Column, direction: &Column) -> Column {
        direction.map_with_location(|index, _, way| if self.blocks(index, x[index], way) { 0.0 } else { way })
    }

    /// The unknowns that are free to go downhill.
    pub fn free(&self, x: &Column, gradient: &Column) -> Vec<usize> {
        (0..x.len()).filter(|&index| !self.blocks(index, x[index], -gradient[index])).collect()
    }

    /// Spreads a step in the free unknowns over all.
    pub fn spread(&self, free: &[usize], step: &[f64]) -> Column {
        let mut whole = Column::zeros(self.len());
        free.iter().zip(step).for_each(|(&index, &part)| whole[index] = part);
        whole
    }

    /// Whether x has gone further than any scale of the problem explains.
    pub fn is_lost(&self, x: &Column) -> bool {
        let is_near = |index: usize| {
            x[index].abs() < 1e60 * self.start[index].abs().max(1.0)
                || self.bounds[index].iter().all(|it| it.is_finite())
        };
        !(0..x.len()).all(is_near)
    }
}
