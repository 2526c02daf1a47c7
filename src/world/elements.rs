//! Adding an `element_potential`.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::World;
use super::closure::BodyState;
use crate::collision::overlapping_pairs;
use crate::error::{Error, Result};
use crate::forces::elements::{element_data, fastest_rate};
use crate::geometry::Vec3;
use crate::model::{
    Call, Effect, Element, ElementCall, ElementData, Elements, ForceId, Function, Stage, Value,
};

struct Energy<F>(F);

impl<F: Fn(&[BodyState], &BTreeMap<String, Value>, f64) -> f64 + Send + Sync> Function for Energy<F> {
    fn call(&self, _: &Stage, _: &Call) -> Result<Vec3> {
        Err(Error::invalid("this closure takes an element"))
    }

    fn call_element(&self, stage: &Stage, element: &ElementCall) -> Result<f64> {
        let state = |&(row, pos, rot)| {
            let call = Call {
                rows: [row, 0],
                moved: [Some(pos), None],
                turned: [Some(rot), None],
                ..Call::default()
            };
            BodyState::at_rest(stage, &call, 0)
        };
        Ok(self.0(&element.bodies.iter().map(state).collect::<Vec<_>>(), &element.values(), stage.time))
    }

    fn sees_world(&self) -> bool {
        false
    }
}

impl World {
    /// Adds the energy that the closure gives for each element's bodies, its values and the time. Its derivatives are
    /// found by finite differences. `damping` is a time: the force against a deformation's rate, over its stiffness.
    ///
    /// ```
    /// use sprung::{Element, Particle, World};
    ///
    /// let mut world = World::new();
    /// let ends = [world.add_particle(Particle::at([0.0; 3]))?, world.add_particle(Particle::at([3.0, 0.0, 0.0]))?];
    /// world.add_element_potential([Element::new(ends).value("rest", 1.0)], 0.0, |bodies, values, _time| {
    ///     ((bodies[0].pos - bodies[1].pos).norm() - values["rest"].as_f64().unwrap_or(0.0)).powi(2)
    /// })?;
    /// assert!((world.net_force(ends[0])?.x - 4.0).abs() < 1e-8);
    /// # Ok::<(), sprung::Error>(())
    /// ```
    pub fn add_element_potential(
        &mut self,
        elements: impl IntoIterator<Item = Element>,
        damping: f64,
        energy: impl Fn(&[BodyState], &BTreeMap<String, Value>, f64) -> f64 + Send + Sync + 'static,
    ) -> Result<ForceId> {
        let elements = Elements::new(elements.into_iter().map(Ok))?;
        self.add_effect(Effect::Element(element_data(elements, damping, Arc::new(Energy(energy)))), None)
    }

    /// Notes what holds for a force's elements as they are added.
    pub(super) fn measure_elements(&self, data: &mut ElementData) -> Result<()> {
        if data.elements.is_none() {
            return Ok(());
        }
        let (stage, rows) = (self.stage(), data.targets.rows(self.model()));
        let rate = self.host.account.during(|| fastest_rate(data, &stage))?;
        let overlaps = overlapping_pairs(&stage, &rows)
            .into_iter()
            .map(|rows| rows.map(|row| stage.cx.bodies.ids()[row]));
        if let Some(elements) = data.elements.as_mut().map(Arc::make_mut) {
            (elements.rate, elements.overlaps) = (rate, overlaps.collect());
        }
        Ok(())
    }
}
