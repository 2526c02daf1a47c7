//! Bounds on how fast a network of springs and elements vibrates.

use crate::model::Model;
use crate::source::Location;
use crate::thresholds::{MAX_BOUNDS_PER_SUBSTEP, MAX_RATE_PER_SUBSTEP};

/// How fast the springs' modes x″ + c x′ + ω² x = 0 are.
pub(crate) struct SpringRates {
    /// Of the stiffest spring or `element_potential`, and which of those it is.
    pub origin: Option<Location>,
    pub name: &'static str,
    /// The fastest mode is no slower than that spring alone,
    pub min_rate: f64,
    /// and no faster than all springs at one body together (Gershgorin).
    pub max_rate: f64,
    /// That, but lower at a body on many springs. Those point many ways, so the bound is far from tight.
    pub rate_for_substeps: f64,
    /// The median of the bound over the free bodies on springs.
    pub typical_rate: f64,
    /// How many bodies are on springs or in elements. A rigid one in an element counts for four.
    pub bodies: usize,
}

impl SpringRates {
    pub fn of(model: &Model) -> Option<Self> {
        if model.elastic_links() == 0 {
            return None;
        }
        let mut inverse_masses: Vec<f64> =
            model.bodies.items().iter().map(|body| if body.fixed { 0.0 } else { 1.0 / body.mass }).collect();
        model.animated_rows().for_each(|row| inverse_masses[row] = 0.0);

        let (mut sums, mut degrees) = (vec![(0.0, 0.0); model.bodies.len()], vec![0; model.bodies.len()]);
        let (mut fastest, mut counts) = ((0.0, None), vec![0; sums.len()]);
        let mut add = |rows: &mut dyn Iterator<Item = usize>, (omega_squared, c): (f64, f64), culprit| {
            rows.for_each(|row| sums[row] = (sums[row].0 + omega_squared, sums[row].1 + c));
            let speed = omega_squared.sqrt().max((c + (c * c - 4.0 * omega_squared).max(0.0).sqrt()) / 2.0);
            if speed > fastest.0 {
                fastest = (speed, Some(culprit));
            }
        };
        for spring in model.springs.items() {
            let rows = spring.rows(model);
            rows.into_iter().flatten().for_each(|row| (counts[row], degrees[row]) = (1, degrees[row] + 1));
            let free = || rows.into_iter().flatten().filter(|&row| inverse_masses[row] > 0.0);
            let mobility: f64 = free().map(|row| inverse_masses[row]).sum();
            add(&mut free(), (spring.k * mobility, spring.damping * mobility), (&spring.origin, "spring"));
        }
        for (force, data, elements) in model.element_potentials() {
            let (rows, square, [damping]) =
                (data.targets.rows(model), elements.rate.powi(2), data.parameters.values());
            rows.iter().for_each(|&row| counts[row] = if model.spin_index(row, 0).is_some() { 4 } else { 1 });
            if rows.iter().any(|&row| inverse_masses[row] > 0.0) {
                add(&mut rows.into_iter(), (square, damping * square), (&force.origin, data.name));
            }
        }
        let (min_rate, (origin, name)) = (fastest.0, fastest.1?);
        let rate = |(omega_squared, c): (f64, f64)| (c + (c * c + 4.0 * omega_squared).sqrt()) / 2.0;
        let sprung = || (0..sums.len()).filter(|&row| counts[row] > 0);
        let free = || sprung().filter(|&row| inverse_masses[row] > 0.0);
        let mut rates: Vec<f64> = free().map(|row| rate(sums[row])).collect();
        let share = |row: usize| {
            let limit = MAX_BOUNDS_PER_SUBSTEP.iter().rfind(|it| degrees[row] >= it.0);
            limit.map_or(1.0, |it| MAX_RATE_PER_SUBSTEP / it.1)
        };
        let rate_for_substeps = free().map(|row| share(row) * rate(sums[row])).fold(0.0, f64::max);
        let (max_rate, middle) = (rates.iter().copied().fold(0.0, f64::max), rates.len() / 2);
        let typical_rate = *rates.select_nth_unstable_by(middle, f64::total_cmp).1;
        Some(Self {
            origin: origin.clone(),
            name,
            min_rate,
            max_rate,
            rate_for_substeps,
            typical_rate,
            bodies: counts.iter().sum(),
        })
    }
}
