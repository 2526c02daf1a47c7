//! Which method steps a world, where `auto` has a choice.

use super::World;
use super::diagnosis::Network;
use crate::ode::{Method, Stats};
use crate::text;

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
        const VAST: usize = 300_000;
        match &self.settings().integrator {
            _ if self.rate_of_stiff_network().is_some() => Method::Network,
            Method::Auto if self.body_count() > VAST => Method::LEAN,
            chosen => chosen.clone(),
        }
    }

    /// The integrator's counters.
    pub fn stats(&self) -> Stats {
        Stats::new(self.method().name_in_use(&self.content.memory), self.content.cost)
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
                "the springs are many and stiff ({} rad/s); it is of order 1 and damps all motion, even a spin, so set `rtol` for an accurate run",
                text::rounded(rate, 2)
            ),
            _ if self.method() == Method::LEAN => {
                "the bodies are very many, and it needs half the memory of dop853".into()
            }
            (None, Some(time)) => format!("the motion has been stiff since t = {}", text::short(time)),
            (None, None) => "the motion is not stiff".into(),
        };
        Some(format!("auto chose {}, because {reason}", self.stats().method))
    }
}
