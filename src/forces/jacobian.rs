//! Gathers the derivatives of forces and rates into the Jacobian of the motion.

use nalgebra::Matrix3;
use rustc_hash::FxHashMap;

use super::stencil::{Batch, Node, Partial, Source, Stencil};
use super::{Element, Evaluation, Forces, VaryingMass};
use crate::error::{Error, Result};
use crate::geometry::Vec3;
use crate::model::{Loads, Stage};
use crate::numerics::{central_jacobian, largest};
use crate::ode::{Entry, Jacobian, Pair};
use crate::thresholds::MAX_BODIES_FOR_JACOBIAN_OF_SUMS;

impl Forces {
    /// The derivatives of the accelerations and of the variables' rates, as if no body turned. Nothing
    /// depends on the work, so Newton's method can do without its row. It leaves out [`Self::linearise_turning`].
    pub fn linearise(&mut self, stage: &Stage, out: &mut Jacobian) -> Result<()> {
        let len = self.masses.len();
        let mut forces = vec![0.0; if self.varying_masses.is_empty() { 0 } else { 3 * len }];
        if !forces.is_empty() {
            self.add_to(stage, &mut Loads::new(&mut forces, len), false)?;
        }
        out.weights.extend(self.masses.iter().cycle().take(3 * len));
        out.weights.resize(stage.motion.y.len() - 3 * len, 1.0);
        if self.reads_sums() {
            return self.linearise_by_differences(stage, out);
        }
        let Self { stencils, scratch, masses, inverse_masses, .. } = self;
        let mut assembly = Assembly::new(out, inverse_masses, stage.motion.y.len());
        for (row, path) in self.animations.iter().filter_map(|it| Some((it.row, it.path?))) {
            assembly.follow_path(Mover::Body(row), &mut stencils[path], stage)?;
        }
        for &VaryingMass { row, slot, stencil } in &self.varying_masses {
            assembly.follow_mass(slot, &mut stencils[stencil], stage)?;
            assembly.add_vector(row, 6 * len + slot, -Loads::new(&mut forces, len).get(row) / masses[row]);
        }
        self.springs.linearise(stage, stencils, &mut assembly)?;
        let mut at = Evaluation { stage, masses, inverse_masses, wants_supports: false, stencils, scratch };
        for Element { force, origin, .. } in &mut self.elements[self.turning..] {
            force.linearise(&mut at, &mut assembly).map_err(|error| error.at(origin.clone()))?;
        }
        for &(slot, rate) in &self.rates {
            stencils[rate].visit_partials(stage, &Batch::SINGLE, &mut |slope| {
                if let Source::State(index) = slope.source {
                    assembly.add(3 * len + slot, index, slope.value);
                }
            })?;
        }
        assembly.finish();
        Ok(())
    }

    /// Through its sums a force follows the neighbours of its neighbours, which leaves the Jacobian far from sparse.
    fn linearise_by_differences(&mut self, stage: &Stage, out: &mut Jacobian) -> Result<()> {
        let (cx, len, mut y) = (&stage.cx, self.masses.len(), stage.motion.y.to_vec());
        if len > MAX_BODIES_FOR_JACOBIAN_OF_SUMS {
            let message = format!(
                "implicit methods, `equilibrium` and `modes` take forces that read a sum among at most {MAX_BODIES_FOR_JACOBIAN_OF_SUMS} bodies, and there are {len}"
            );
            return Err(Error::invalid(message).with_help("use integrator \"auto\" or \"velocity_verlet\""));
        }
        let parts =
            (0..if self.reads_velocity { 6 } else { 3 }).filter(|part| part % 3 < 2 || !cx.settings.planar);
        let of_bodies = self.free_rows().flat_map(|row| parts.clone().map(move |part| part * len + row));
        let columns: Vec<usize> = of_bodies.chain(self.rates.iter().map(|it| 6 * len + it.0)).collect();
        let (start, inverse_masses) =
            (columns.iter().map(|&index| y[index]).collect::<Vec<_>>(), self.inverse_masses.clone());
        let (mut assembly, rows) = (Assembly::new(out, &inverse_masses, y.len()), y.len() - 3 * len);
        let evaluate = |values: &[f64], rates: &mut [f64]| {
            columns.iter().zip(values).for_each(|(&index, &value)| y[index] = value);
            cx.host.check_interrupt()?;
            self.at_stage(cx, stage.time, &y, |forces, stage| forces.rates_for_differences(stage, rates))
        };
        central_jacobian(&start, rows, evaluate, &mut |row, place, slope| {
            assembly.add(row, columns[place], slope)
        })?;
        assembly.finish();
        Ok(())
    }

    /// A lower bound on the rate of the fastest vibration, by the power method on differences of the accelerations.
    pub fn estimate_fastest_rate(&mut self, stage: &Stage, nudge: f64) -> Result<f64> {
        const ROUNDS: usize = 6;
        let (cx, start, n) = (&stage.cx, stage.motion.y, 3 * self.masses.len());
        let inverse_masses = self.inverse_masses.clone();
        let mut accelerations = |direction: &[f64], length: f64| {
            let (mut y, mut rates) = (start.to_vec(), vec![0.0; start.len() - n]);
            y.iter_mut().zip(direction).for_each(|(x, part)| *x += length * part);
            self.at_stage(cx, stage.time, &y, |forces, stage| forces.rates(stage, &mut rates))?;
            Ok::<_, Error>(rates)
        };
        let here = accelerations(&[], 0.0)?;
        let mut change = |direction: &[f64], length: f64| {
            let there = accelerations(direction, length)?;
            Ok::<Vec<f64>, Error>(there.iter().zip(&here).take(n).map(|(a, b)| (a - b) / length).collect())
        };
        // The Jacobian is symmetric in this norm.
        let size = |all: &[f64]| {
            let weighted = all.iter().zip(inverse_masses.iter().cycle()).filter(|it| *it.1 > 0.0);
            weighted.map(|(x, inverse)| x * x / inverse).sum::<f64>().sqrt()
        };
        let is_free =
            |at: usize| inverse_masses[at % (n / 3)] > 0.0 && (at < 2 * n / 3 || !cx.settings.planar);
        let mut direction: Vec<f64> =
            (0..n).map(|at| if is_free(at) { ((at * at) as f64).cos() } else { 0.0 }).collect();
        for _ in 0..ROUNDS {
            let most = largest(direction.iter().copied());
            if !most.is_normal() {
                return Ok(0.0);
            }
            direction = change(&direction, nudge / most)?;
        }
        // A jump in a force would look the steeper, the less the bodies are moved.
        let most = largest(direction.iter().copied()).max(f64::MIN_POSITIVE);
        let [near, far] =
            [size(&change(&direction, nudge / most)?), size(&change(&direction, 8.0 * nudge / most)?)];
        Ok(if near < 2.0 * far { (near.min(far) / size(&direction)).sqrt() } else { 0.0 })
    }

    /// Adds the derivatives of the forces that know them by turns too.
    pub fn linearise_turning(&mut self, stage: &Stage, out: &mut Jacobian) -> Result<()> {
        let Self { stencils, scratch, masses, inverse_masses, turning: turning @ 1.., .. } = self else {
            return Ok(());
        };
        let mut assembly = Assembly::new(out, inverse_masses, stage.motion.y.len());
        let mut at = Evaluation { stage, masses, inverse_masses, wants_supports: false, stencils, scratch };
        for Element { force, origin, .. } in &mut self.elements[..*turning] {
            force.linearise(&mut at, &mut assembly).map_err(|error| error.at(origin.clone()))?;
        }
        assembly.finish();
        Ok(())
    }
}

/// How a force changes with a position, and with a velocity.
pub(crate) type Block = [Matrix3<f64>; 2];

/// What a block can be taken by.
#[derive(Clone, Copy)]
pub(crate) enum Mover {
    Body(usize),
    /// A moving anchor, by the first of six indices that lie beyond the state.
    Anchor(usize),
    Nothing,
}

pub(crate) struct Assembly<'a> {
    pub out: &'a mut Jacobian,
    inverse_masses: &'a [f64],
    /// Each body's block on itself, summed here to keep the entries few.
    own: Vec<Block>,
    /// For an index whose value is prescribed, those that it follows, with its derivative by each.
    followed: FxHashMap<usize, Vec<(usize, f64)>>,
    next_index: usize,
}

impl<'a> Assembly<'a> {
    pub fn new(out: &'a mut Jacobian, inverse_masses: &'a [f64], state_len: usize) -> Self {
        out.bodies = inverse_masses.len();
        let own = vec![[Matrix3::zeros(); 2]; inverse_masses.len()];
        Self { out, inverse_masses, own, followed: FxHashMap::default(), next_index: state_len }
    }

    fn bodies(&self) -> usize {
        self.inverse_masses.len()
    }

    fn index(&self, mover: Mover, component: usize) -> Option<usize> {
        match mover {
            Mover::Body(row) => Some(component * self.bodies() + row),
            Mover::Anchor(first) => Some(first + component),
            Mover::Nothing => None,
        }
    }

    pub fn new_anchor(&mut self) -> Mover {
        self.next_index += 6;
        self.followed.extend((self.next_index - 6..self.next_index).map(|index| (index, Vec::new())));
        Mover::Anchor(self.next_index - 6)
    }

    /// Notes what a path follows. Its velocity is taken to follow their velocities alike.
    pub fn follow_path(&mut self, mover: Mover, path: &mut Stencil, stage: &Stage) -> Result<()> {
        let positions = 3 * self.bodies();
        path.visit_partials(stage, &Batch::SINGLE, &mut |Partial { output, source, value, .. }| {
            let Source::State(index) = source else { return };
            let velocity = (index < positions).then_some((output + 3, index + positions));
            for (component, index) in velocity.into_iter().chain([(output, index)]) {
                self.index(mover, component)
                    .into_iter()
                    .for_each(|own| self.followed.entry(own).or_default().push((index, value)));
            }
        })
    }

    /// Notes what the mass in this slot follows.
    pub fn follow_mass(&mut self, slot: usize, mass: &mut Stencil, stage: &Stage) -> Result<()> {
        let mut followed = Vec::new();
        mass.visit_partials(stage, &Batch::SINGLE, &mut |slope| {
            if let Source::State(index) = slope.source {
                followed.push((index, slope.value));
            }
        })?;
        self.followed.insert(6 * self.bodies() + slot, followed);
        Ok(())
    }

    /// `row` counts from the first acceleration, and `index` from the first position.
    pub fn add(&mut self, row: usize, index: usize, slope: f64) {
        const LONGEST_CHAIN: u32 = 4;
        self.add_through(row, index, slope, LONGEST_CHAIN);
    }

    fn add_through(&mut self, row: usize, index: usize, slope: f64, depth: u32) {
        let positions = 3 * self.bodies();
        if let Some(followed) = self.followed.get(&index) {
            for (index, share) in followed.clone().into_iter().filter(|_| depth > 0) {
                self.add_through(row, index, share * slope, depth - 1);
            }
        } else if index >= 2 * positions || self.inverse_masses[index % self.bodies()] > 0.0 {
            let (column, by_position, by_value) =
                index.checked_sub(positions).map_or((index, slope, 0.0), |column| (column, 0.0, slope));
            self.out.entries.push(Entry { row: row as u32, column: column as u32, by_position, by_value });
        }
    }

    /// How one component of the force on a body changes with an index of the state.
    pub fn add_component(&mut self, body: usize, axis: usize, index: usize, slope: f64) {
        if self.inverse_masses[body] > 0.0 {
            self.add(axis * self.bodies() + body, index, slope * self.inverse_masses[body]);
        }
    }

    pub fn add_vector(&mut self, body: usize, index: usize, slopes: Vec3) {
        (0..3).for_each(|axis| self.add_component(body, axis, index, slopes[axis]));
    }

    /// How the force on a body changes with a mover.
    #[inline]
    pub fn add_block(&mut self, body: usize, mover: Mover, block: Block) {
        match mover {
            _ if self.inverse_masses[body] == 0.0 => {}
            Mover::Body(other) if other == body => {
                self.own[body].iter_mut().zip(block).for_each(|(sum, part)| *sum += part)
            }
            Mover::Body(other) if self.inverse_masses[other] > 0.0 => self.push_block(body, other, block),
            _ if self.followed.is_empty() => {}
            _ => {
                for component in 0..6 {
                    let slopes = block[component / 3].column(component % 3).into();
                    self.index(mover, component)
                        .into_iter()
                        .for_each(|index| self.add_vector(body, index, slopes));
                }
            }
        }
    }

    /// How the force or the torque at one node changes with another node, and with its rate. Their `body` is a row.
    pub fn add_between_nodes(&mut self, stage: &Stage, [node, other]: [Node; 2], block: Block) {
        if !node.is_turn && !other.is_turn {
            return self.add_block(node.body, Mover::Body(other.body), block);
        }
        let (cx, len) = (&stage.cx, self.bodies());
        let place = |Node { body, is_turn }: Node| match is_turn {
            _ if self.inverse_masses[body] == 0.0 => None,
            true => cx.spin_index(body, len).map(|at| (at + 4, 1)),
            false => Some((3 * len + body, len)),
        };
        // Each is the index of a rate, with the stride of its parts.
        let (Some((first, stride)), Some((by, by_stride))) = (place(node), place(other)) else { return };
        let mobility = match cx.bodies.items()[node.body].rigid().filter(|_| node.is_turn) {
            Some(rigid) => rigid.inertia.inverse(cx.spin_in(node.body, stage.motion).0, cx.settings.planar),
            None => Matrix3::identity() * self.inverse_masses[node.body],
        };
        let [by_pose, by_rate] = block.map(|part| mobility * part);
        let mut add = |index: usize, slopes: Vec3| {
            (0..3).for_each(|axis| self.add(first + axis * stride - 3 * len, index, slopes[axis]))
        };
        (0..3).for_each(|axis| add(by + axis * by_stride, by_rate.column(axis).into()));
        if other.is_turn {
            // A change of the quaternion q turns the body by 2 Im(dq q*) / |q|².
            let q = crate::geometry::quaternion(&stage.motion.y[by - 4..]);
            let scaled = 2.0 / q.norm_squared() * by_pose;
            let by_vector = scaled * (q.w * Matrix3::identity() + q.imag().cross_matrix());
            add(by - 4, -scaled * q.imag());
            (0..3).for_each(|axis| add(by - 3 + axis, by_vector.column(axis).into()));
        } else {
            (0..3).for_each(|axis| add(axis * len + other.body, by_pose.column(axis).into()));
        }
    }

    /// For forces that change by `factor` g gᵀ with the positions, where g has three columns.
    pub fn add_outer(&mut self, factor: f64, g: &[f64], is_planar: bool) {
        let inverses = self.inverse_masses.iter().cycle().take(self.bodies() * if is_planar { 2 } else { 3 });
        let parts =
            inverses.zip(g).map(|(&inverse, &g)| (factor * inverse * g, if inverse > 0.0 { g } else { 0.0 }));
        self.out.outer_products.push(parts.unzip());
    }

    /// For a force on the first end, and its opposite on the second, that changes by `block` with the
    /// second's motion relative to the first.
    #[inline]
    pub fn add_pair(&mut self, ends: [Mover; 2], block: Block) {
        if let [Mover::Body(a), Mover::Body(b)] = ends
            && a != b
            && self.inverse_masses[a].min(self.inverse_masses[b]) > 0.0
        {
            self.out.pairs.push(Pair { bodies: [a as u32, b as u32], slopes: block });
            for body in [a, b] {
                self.own[body].iter_mut().zip(&block).for_each(|(sum, part)| *sum -= part);
            }
            return;
        }
        for [end, other] in [ends, [ends[1], ends[0]]] {
            if let Mover::Body(body) = end {
                self.add_block(body, other, block);
                self.add_block(body, end, block.map(|part| -part));
            }
        }
    }

    #[inline]
    fn push_block(&mut self, body: usize, other: usize, [by_position, by_velocity]: Block) {
        let (bodies, inverse_mass) = (self.bodies(), self.inverse_masses[body]);
        self.out.entries.extend((0..9).map(|at| Entry {
            row: (at % 3 * bodies + body) as u32,
            column: (at / 3 * bodies + other) as u32,
            by_position: inverse_mass * by_position[at],
            by_value: inverse_mass * by_velocity[at],
        }));
    }

    pub fn finish(mut self) {
        for (body, block) in std::mem::take(&mut self.own).into_iter().enumerate() {
            if self.inverse_masses[body] > 0.0 {
                self.push_block(body, body, block);
            }
        }
    }
}
