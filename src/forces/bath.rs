//! A heat bath: Langevin's friction and noise, as a change of the velocities before each step and after it.
//!
//! Each change is v ← a v + b √(k T / m) ξ, with ξ drawn from the unit normal distribution.

use super::stencil::Stencils;
use super::{ForceType, Forces};
use crate::check::non_negative;
use crate::error::{Error, Result};
use crate::geometry::Vec3;
use crate::kernel::mix;
use crate::model::{Context, ElementData, Model, Parameter, Role, Stage, read_spin, write_spin};
use crate::ode::Span;
use crate::platform::threads;
use crate::source::Location;
use crate::text;
use crate::thresholds::MIN_BODIES_FOR_THREADS;

/// One whose temperature is a closure leaves that parameter out.
pub(crate) static BATH: ForceType = ForceType {
    role: Some(Role::Temperature),
    instead_of_closure: Some("temperature"),
    ..ForceType::without_loads(
        "bath",
        &[
            Parameter::new("rate", non_negative),
            Parameter::new("temperature", non_negative).or(f64::NEG_INFINITY),
        ],
    )
};

/// The greatest rate of those that act. `None` if none does.
pub(crate) fn fastest_bath(model: &Model) -> Option<f64> {
    model
        .enabled_elements()
        .filter(|it| it.name == BATH.name)
        .map(|it| it.parameters.values::<1>()[0])
        .reduce(f64::max)
}

pub(super) struct Bath {
    rows: Vec<usize>,
    rate: f64,
    temperature: f64,
    /// Takes the place of that.
    stencil: Option<usize>,
    origin: Option<Location>,
}

impl Bath {
    pub fn new(data: &ElementData, origin: Option<Location>, model: &Model, stencils: &mut Stencils) -> Self {
        let ([rate, temperature], rows) = (data.parameters.values(), data.targets.rows(model));
        Self { rows, rate, temperature, stencil: data.role().map(|_| stencils.of(data, model)), origin }
    }
}

/// One of the two changes around a step.
#[derive(Clone, Copy)]
pub(crate) struct Thermalisation {
    pub step: Span,
    pub is_after: bool,
    /// The step is a single one of Verlet's. Both changes then share their noise, and give the positions of BAOAB.
    /// Otherwise each is the exact solution over half of the step, which leaves any true motion in equilibrium.
    pub is_baoab: bool,
}

impl Thermalisation {
    /// a and b, for a body with this rate of friction.
    fn factors(self, rate: f64) -> [f64; 2] {
        let decay = rate * self.step.h;
        let (c, spread) = ((-decay).exp(), (-(-2.0 * decay).exp_m1()).sqrt());
        match (self.is_baoab, self.is_after) {
            (false, _) => [(-decay / 2.0).exp(), (-(-decay).exp_m1()).sqrt()],
            (true, false) => [(1.0 + c) / 2.0, spread / 2.0],
            (true, true) => [2.0 * c / (1.0 + c), spread / (1.0 + c)],
        }
    }

    /// The noise follows from the seed, the time and the body alone, so it has no state to save or to share.
    fn stream(self, seed: i64) -> u64 {
        mix(mix(mix(seed as u64) ^ self.step.start.to_bits()) ^ u64::from(self.is_after && !self.is_baoab))
    }
}

/// Three unit normal numbers, by Marsaglia's polar method.
fn normals(key: u64) -> Vec3 {
    let mut counter = mix(key);
    let mut two = || loop {
        counter = counter.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let bits = mix(counter);
        let [u, v] = [bits as i32, (bits >> 32) as i32].map(|half| (f64::from(half) + 0.5) / 2f64.powi(31));
        let square = u * u + v * v;
        if square < 1.0 {
            let scale = (-2.0 * square.ln() / square).sqrt();
            return [scale * u, scale * v];
        }
    };
    let ([x, y], [z, _]) = (two(), two());
    Vec3::new(x, y, z)
}

impl Forces {
    /// By row: the sum of the rates of its baths, and of their rates times their temperatures.
    fn baths_by_row(&mut self, stage: &Stage) -> Result<Vec<[f64; 2]>> {
        let mut all = vec![[0.0; 2]; self.masses.len()];
        for Bath { rows, rate, temperature, stencil, origin } in &self.baths {
            let temperature = stencil.map_or(Ok(*temperature), |index| self.stencils[index].number(stage))?;
            if !(0.0..f64::INFINITY).contains(&temperature) {
                let [value, time] = [temperature, stage.time].map(text::short);
                let error = Error::invalid(format!("the temperature of this bath is {value} at t = {time}"));
                return Err(error
                    .at(origin.clone())
                    .with_help("keep it finite, and 0 or above: `max(.., 0)`"));
            }
            for &row in rows.iter().filter(|&&row| self.inverse_masses[row] > 0.0) {
                all[row] = [all[row][0] + rate, all[row][1] + rate * temperature];
            }
        }
        Ok(all)
    }

    /// Changes the velocities in the compact state `y`.
    pub fn thermalise(&mut self, cx: &Context, change: Thermalisation, y: &mut [f64]) -> Result<()> {
        let (len, stage) = (cx.body_count(), Stage::compact(cx, change.step.at(0.5), y));
        self.follow_masses(stage.motion);
        let (baths, stream) = (self.baths_by_row(&stage)?, change.stream(cx.settings.seed));
        drop(stage);
        let (ids, inverse_masses, is_planar) = (cx.bodies.ids(), &self.inverse_masses, cx.settings.planar);
        let noise = |row: usize, part: u64| {
            (baths[row][1] / baths[row][0]).sqrt() * normals(stream ^ (2 * ids[row].number() + part))
        };
        let [u, v, w] = crate::model::Loads::new(&mut y[3 * len..], len)
            .0
            .map(|it| it.chunks_mut(MIN_BODIES_FOR_THREADS));
        threads::for_each(u.zip(v).zip(w).enumerate(), |(part, ((u, v), w))| {
            let (mut rate, mut factors) = (0.0, [1.0, 0.0]);
            for (at, row) in
                (0..u.len()).zip(part * MIN_BODIES_FOR_THREADS..).filter(|it| baths[it.1][0] > 0.0)
            {
                if baths[row][0] != rate {
                    (rate, factors) = (baths[row][0], change.factors(baths[row][0]));
                }
                let kick = factors[1] * inverse_masses[row].sqrt() * noise(row, 0);
                (u[at], v[at]) = (factors[0] * u[at] + kick.x, factors[0] * v[at] + kick.y);
                w[at] = if is_planar { w[at] } else { factors[0] * w[at] + kick.z };
            }
        });
        for &(row, locked) in &self.locked_rows {
            (0..3)
                .filter(|&axis| locked[axis] && inverse_masses[row] > 0.0)
                .for_each(|axis| y[(3 + axis) * len + row] = 0.0);
        }
        for (_, row) in self.free_spins().filter(|it| baths[it.1][0] > 0.0) {
            if let (Some(at), Some(rigid)) = (cx.spin_index(row, len), cx.bodies.items()[row].rigid()) {
                let ((rot, omega), [a, b]) = (read_spin(&y[at..]), change.factors(baths[row][0]));
                let root = rigid.inertia.root_of_inverse(rot.to_rotation_matrix().matrix(), is_planar);
                write_spin(&mut y[at..], (rot, a * omega + b * root * noise(row, 1)));
            }
        }
        Ok(())
    }
}
