//! Which method steps a world: as a value that users give, and as `auto` chooses it.

use std::sync::Arc;

use super::diagnosis::Network;
use super::{Host, Value, World};
use crate::error::{Error, Result};
use crate::ode::{Method, OwnTableau, Stats};
use crate::text;

impl Value {
    /// A name, or a map of `a`, `b` and `c`.
    pub(crate) fn to_method(&self, name: &str, host: &Host) -> Result<Method> {
        let entries = match self {
            Self::Text(method) => return Method::parse(method, &host.steppers),
            Self::Map(entries) => entries,
            _ => return Err(self.mismatch(name, "a method's name, or a `runge_kutta(..)`")),
        };
        if let Some(key) = entries.keys().find(|key| !["a", "b", "c"].contains(&key.as_str())) {
            return Err(text::unknown("option", key, ["a", "b", "c"]));
        }
        let part =
            |key| entries.get(key).ok_or_else(|| Error::invalid(format!("a Butcher tableau needs `{key}`")));
        let c = part("c").ok().map(|c| c.to_numbers("c")).transpose()?;
        Ok(Method::Tableau(Arc::new(OwnTableau::new(
            part("a")?.to_rows("a")?,
            part("b")?.to_numbers("b")?,
            c,
        )?)))
    }
}

impl From<&Method> for Value {
    fn from(method: &Method) -> Self {
        let Method::Tableau(tableau) = method else { return method.name().into() };
        let list = |numbers: &[f64]| Self::Array(numbers.iter().map(|&x| x.into()).collect());
        let parts =
            [("a", Self::Matrix(tableau.a.clone())), ("b", list(&tableau.b)), ("c", list(&tableau.c))];
        Self::Map(parts.map(|(key, part)| (key.into(), part)).into())
    }
}

impl World {
    /// The springs' fastest rate, where `auto` leaves them to backward Euler: there are many bodies,
    /// an explicit method would need many steps for each `dt`, and no tolerance was set.
    fn rate_of_stiff_network(&self) -> Option<f64> {
        const MANY_BODIES: usize = 100;
        const STIFF: f64 = 10.0;
        let settings = self.settings();
        let may_choose = matches!(settings.integrator, Method::Auto) && !settings.limits.has_tolerance();
        if !may_choose || self.body_count().min(self.model().springs.len()) < MANY_BODIES {
            return None;
        }
        Network::of(self)
            .filter(|network| network.typical_rate * settings.dt > STIFF)
            .map(|network| network.typical_rate)
    }

    pub(crate) fn method(&self) -> Method {
        self.rate_of_stiff_network()
            .map_or_else(|| self.settings().integrator.clone(), |_| Method::BACKWARD_EULER)
    }

    /// The integrator's counters.
    pub fn stats(&self) -> Stats {
        Stats::new(self.method().name_in_use(&self.content.memory), self.content.work)
    }

    /// "rk4 with dt = 0.01"
    pub(crate) fn describe_method(&self) -> String {
        let (name, settings) = (self.stats().method, self.settings());
        match self.method().is_adaptive() {
            true => format!(
                "{name} with rtol = {}",
                text::short(settings.limits.rtol.unwrap_or(crate::ode::Limits::RTOL))
            ),
            false => format!("{name} with dt = {}", text::short(settings.dt)),
        }
    }

    /// What `auto` has chosen, and why.
    pub(crate) fn explain_choice(&self) -> Option<String> {
        let reason = match (self.rate_of_stiff_network(), self.content.memory.stiff_since()) {
            _ if !matches!(self.settings().integrator, Method::Auto) => return None,
            (Some(rate), _) => format!(
                "the springs are many and stiff ({} rad/s); it damps fast motion, so set `rtol` for an accurate run",
                text::rounded(rate, 2)
            ),
            (None, Some(time)) => format!("the motion has been stiff since t = {}", text::short(time)),
            (None, None) => "the motion is not stiff".into(),
        };
        Some(format!("auto chose {}, because {reason}", self.stats().method))
    }
}
