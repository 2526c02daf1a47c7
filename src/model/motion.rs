//! The numbers that are integrated, as one flat vector.

use crate::geometry::Vec3;

/// A state, in the order of [`StateLayout`](super::StateLayout).
/// Spare places make adding bodies cheap; [`Motion::compact`] drops them before a step.
#[derive(Clone)]
pub(crate) struct Motion {
    pub y: Vec<f64>,
    pub len: usize,
    pub stride: usize,
}

impl Default for Motion {
    fn default() -> Self {
        Self { y: vec![0.0], len: 0, stride: 0 }
    }
}

impl Motion {
    pub fn columns(&self) -> Columns<'_> {
        Columns { y: &self.y, len: self.len, stride: self.stride }
    }

    pub fn work(&self) -> f64 {
        self.y[self.y.len() - 1]
    }

    pub fn set_work(&mut self, work: f64) {
        self.y.last_mut().into_iter().for_each(|slot| *slot = work);
    }

    pub fn slots_mut(&mut self) -> &mut [f64] {
        let end = self.y.len() - 1;
        &mut self.y[6 * self.stride..end]
    }

    pub fn insert_slots(&mut self, slot: usize, values: &[f64]) {
        let at = 6 * self.stride + slot;
        self.y.splice(at..at, values.iter().copied());
    }

    pub fn retain_slots(&mut self, keep: &[bool]) {
        let rest = self.y.split_off(6 * self.stride);
        let kept = rest.iter().zip(keep.iter().chain([&true])).filter(|(_, kept)| **kept);
        self.y.extend(kept.map(|(value, _)| value));
    }

    pub fn push(&mut self, pos: Vec3, vel: Vec3) {
        if self.len == self.stride {
            self.restride(2 * self.len + 4);
        }
        self.len += 1;
        self.set(self.len - 1, pos, vel);
    }

    pub fn set(&mut self, row: usize, pos: Vec3, vel: Vec3) {
        set_row(&mut self.y, self.stride, row, pos, vel);
    }

    pub fn compact(&mut self) {
        if self.stride != self.len {
            self.restride(self.len);
        }
    }

    fn restride(&mut self, stride: usize) {
        let mut y = vec![0.0; 6 * stride];
        for component in 0..6 {
            y[component * stride..][..self.len].copy_from_slice(self.columns().column(component));
        }
        y.extend_from_slice(&self.y[6 * self.stride..]);
        (self.y, self.stride) = (y, stride);
    }

    pub fn retain(&mut self, keep: &[bool]) {
        for component in 0..6 {
            let column = &mut self.y[component * self.stride..][..self.len];
            for (to, from) in (0..keep.len()).filter(|&row| keep[row]).enumerate() {
                column[to] = column[from];
            }
        }
        self.len = keep.iter().filter(|&&kept| kept).count();
    }
}

pub(crate) fn set_row(y: &mut [f64], stride: usize, row: usize, pos: Vec3, vel: Vec3) {
    for axis in 0..3 {
        y[axis * stride + row] = pos[axis];
        y[(3 + axis) * stride + row] = vel[axis];
    }
}

/// A borrowed [`Motion`], or a stage of a step.
#[derive(Clone, Copy)]
pub(crate) struct Columns<'a> {
    pub y: &'a [f64],
    pub len: usize,
    pub stride: usize,
}

impl<'a> Columns<'a> {
    pub fn compact(y: &'a [f64], bodies: usize) -> Self {
        Self { y, len: bodies, stride: bodies }
    }

    pub fn variable(self, slot: usize) -> f64 {
        self.y[6 * self.stride + slot]
    }

    /// 0 to 2 are positions, and 3 to 5 velocities.
    #[inline]
    pub fn column(self, component: usize) -> &'a [f64] {
        &self.y[component * self.stride..][..self.len]
    }

    #[inline]
    pub fn pos(self, row: usize) -> Vec3 {
        Vec3::new(self.y[row], self.y[self.stride + row], self.y[2 * self.stride + row])
    }

    #[inline]
    pub fn vel(self, row: usize) -> Vec3 {
        Vec3::new(self.y[3 * self.stride + row], self.y[4 * self.stride + row], self.y[5 * self.stride + row])
    }

    pub fn to_motion(self) -> Motion {
        Motion { y: self.y.to_vec(), len: self.len, stride: self.stride }
    }
}

/// A vector for each body, as three columns.
pub(crate) struct Loads<'a>(pub [&'a mut [f64]; 3]);

impl<'a> Loads<'a> {
    /// Splits the first `3 len` numbers.
    pub fn new(flat: &'a mut [f64], len: usize) -> Self {
        let (x, rest) = flat.split_at_mut(len);
        let (y, rest) = rest.split_at_mut(len);
        Self([x, y, &mut rest[..len]])
    }

    #[inline]
    pub fn get(&self, row: usize) -> Vec3 {
        Vec3::new(self.0[0][row], self.0[1][row], self.0[2][row])
    }

    #[inline]
    pub fn add(&mut self, row: usize, force: Vec3) {
        for axis in 0..3 {
            self.0[axis][row] += force[axis];
        }
    }
}
