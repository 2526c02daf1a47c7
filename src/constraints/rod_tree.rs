//! The short way for pendulums and chains: particles on rods that close no loop.
//!
//! From the leaves inward, each rod is folded into the body that it hangs from, whose mobility W (the
//! inverse of a mass, as a matrix) then holds for all that hangs there. From the roots outward, each
//! rod's tension follows. Where that might lose digits, it declines, and the general solver serves.

use super::joints::{distance::ROD, tolerance};
use super::projection::CLOSE;
use crate::geometry::{Mat3, Vec3};
use crate::model::{Columns, End, Model};

/// From a node to one that hangs from it.
#[derive(Clone, Copy)]
struct Rod {
    parent: usize,
    child: usize,
    length: f64,
}

/// A rod at one moment.
#[derive(Clone, Copy, Default)]
struct Folded {
    direction: Vec3,
    distance: f64,
    /// W n / n·W n of the child, and W n / (both ends' n·W n) of the parent.
    by_child: Vec3,
    by_parent: Vec3,
    /// The n·(child − parent) that is wanted.
    wanted: f64,
}

/// Its nodes are the bodies, and then the fixed points.
pub(crate) struct RodTree {
    /// Each comes after all that hang from its child.
    rods: Vec<Rod>,
    inverse_masses: Vec<f64>,
    pos: Vec<Vec3>,
    vel: Vec<Vec3>,
    mobilities: Vec<Mat3>,
    folded: Vec<Folded>,
    changes: Vec<Vec3>,
}

impl RodTree {
    /// For joints that close no loop. `None` unless all are rods between particles or fixed points.
    pub fn new(model: &Model, inverse_masses: &[f64]) -> Option<Self> {
        (!model.has_locks()).then_some(())?;
        let (mut pos, mut ends) = (vec![Vec3::zeros(); inverse_masses.len()], Vec::new());
        for (_, joint) in model.whole_joints() {
            let length = joint.options.length.filter(|_| joint.is(&ROD))?;
            let mut node = |end: &End| match *end {
                End::Body(id) => model.bodies.find(id),
                End::Point(point) => {
                    pos.push(point);
                    Some(pos.len() - 1)
                }
                End::Offset(..) | End::Path(_) => None,
            };
            ends.push(([node(&joint.ends[0])?, node(&joint.ends[1])?], length));
        }
        let mut inverse_masses = inverse_masses.to_vec();
        inverse_masses.resize(pos.len(), 0.0);
        // A leaf's one rod is what is left when the numbers of all its others have been taken out.
        let mut left = vec![(0u32, 0usize); pos.len()];
        for (index, (nodes, _)) in ends.iter().enumerate() {
            nodes.iter().for_each(|&node| left[node] = (left[node].0 + 1, left[node].1 ^ index));
        }
        let mut rods = Vec::with_capacity(ends.len());
        for mut child in 0..pos.len() {
            while let ((1, index), true) = (left[child], inverse_masses[child] > 0.0) {
                let ([a, b], length) = ends[index];
                let parent = a + b - child;
                (left[child].0, left[parent]) = (0, (left[parent].0 - 1, left[parent].1 ^ index));
                rods.push(Rod { parent, child, length });
                child = parent;
            }
        }
        (rods.len() == ends.len()).then(|| Self {
            folded: vec![Folded::default(); rods.len()],
            rods,
            inverse_masses,
            vel: vec![Vec3::zeros(); pos.len()],
            mobilities: vec![Mat3::zeros(); pos.len()],
            changes: vec![Vec3::zeros(); pos.len()],
            pos,
        })
    }

    fn read(&mut self, motion: Columns) {
        for (row, (pos, vel)) in self.pos.iter_mut().zip(&mut self.vel).take(motion.len).enumerate() {
            (*pos, *vel) = (motion.pos(row), motion.vel(row));
        }
    }

    fn measure(&mut self) {
        for (rod, folded) in self.rods.iter().zip(&mut self.folded) {
            let offset = self.pos[rod.child] - self.pos[rod.parent];
            folded.distance = offset.norm();
            folded.direction = offset * (1.0 / folded.distance);
        }
    }

    /// False if a rod has no direction, or can hardly be followed.
    fn fold(&mut self, is_planar: bool) -> bool {
        let free = Mat3::from_diagonal(&Vec3::new(1.0, 1.0, f64::from(!is_planar)));
        for (mobility, &inverse) in self.mobilities.iter_mut().zip(&self.inverse_masses) {
            *mobility = inverse * free;
        }
        let mut is_sound = true;
        for (rod, folded) in self.rods.iter().zip(&mut self.folded) {
            let n = folded.direction;
            let (of_child, of_parent) = (self.mobilities[rod.child] * n, self.mobilities[rod.parent] * n);
            let own = n.dot(&of_child);
            (folded.by_child, folded.by_parent) =
                (of_child * (1.0 / own), of_parent * (1.0 / (own + n.dot(&of_parent))));
            self.mobilities[rod.parent] -= folded.by_parent * of_parent.transpose();
            is_sound &= own > 1e-6 * self.inverse_masses[rod.child];
        }
        is_sound
    }

    /// Adds to `changes` the least, by mass, that gives each rod what it wants.
    fn solve(&mut self) {
        let lack = |changes: &[Vec3], rod: &Rod, it: &Folded| {
            it.wanted - it.direction.dot(&(changes[rod.child] - changes[rod.parent]))
        };
        for (rod, folded) in self.rods.iter().zip(&self.folded) {
            let lack = lack(&self.changes, rod, folded);
            self.changes[rod.parent] -= lack * folded.by_parent;
        }
        for (rod, folded) in self.rods.iter().zip(&self.folded).rev() {
            let lack = lack(&self.changes, rod, folded);
            self.changes[rod.child] += lack * folded.by_child;
        }
    }

    /// Adds the rods' share to the accelerations. False, with nothing done, where it declines.
    pub fn react(&mut self, motion: Columns, is_planar: bool, rates: &mut [f64]) -> bool {
        self.read(motion);
        self.measure();
        if !self.fold(is_planar) {
            return false;
        }
        for (rod, folded) in self.rods.iter().zip(&mut self.folded) {
            let velocity = self.vel[rod.child] - self.vel[rod.parent];
            folded.wanted =
                (folded.direction.dot(&velocity).powi(2) - velocity.norm_squared()) / folded.distance;
        }
        for (row, change) in self.changes.iter_mut().take(motion.len).enumerate() {
            *change = Vec3::new(rates[row], rates[motion.len + row], rates[2 * motion.len + row]);
        }
        self.changes[motion.len..].fill(Vec3::zeros());
        self.solve();
        write(&self.changes, motion.len, rates);
        true
    }

    /// Puts the compact state of `len` bodies on its rods, or declines.
    pub fn project(&mut self, y: &mut [f64], len: usize, is_planar: bool, dt: f64) -> bool {
        const MAX_ROUNDS: usize = 6;
        self.read(Columns::compact(y, len));
        for round in 0..=MAX_ROUNDS {
            self.measure();
            let (mut worst, mut is_drifting) = (0.0f64, false);
            for (rod, folded) in self.rods.iter().zip(&mut self.folded) {
                let (tolerance, [a, b]) =
                    (tolerance(rod.length, self.pos[rod.child]), [self.vel[rod.parent], self.vel[rod.child]]);
                folded.wanted = rod.length - folded.distance;
                worst = worst.max(folded.wanted.abs() / tolerance);
                is_drifting |= folded.direction.dot(&(b - a)).abs() * dt
                    > 1e-14 * dt * (a.abs() + b.abs()).sum() + 1e-7 * tolerance;
            }
            if worst <= CLOSE && !is_drifting && round == 0 {
                return true;
            }
            if round == MAX_ROUNDS || !self.fold(is_planar) {
                return false;
            }
            if worst > CLOSE {
                self.changes.fill(Vec3::zeros());
                self.solve();
                self.pos.iter_mut().zip(&self.changes).for_each(|(pos, change)| *pos += change);
            }
            // So small a move leaves the directions as they are, but for the step's own error.
            if worst <= 10.0 {
                break;
            }
        }
        self.folded.iter_mut().for_each(|folded| folded.wanted = 0.0);
        self.changes.copy_from_slice(&self.vel);
        self.solve();
        write(&self.pos, len, y);
        write(&self.changes, len, &mut y[3 * len..]);
        true
    }
}

fn write(vectors: &[Vec3], len: usize, columns: &mut [f64]) {
    for (axis, column) in columns.chunks_mut(len.max(1)).take(3).enumerate() {
        column.iter_mut().zip(vectors).for_each(|(part, vector)| *part = vector[axis]);
    }
}
