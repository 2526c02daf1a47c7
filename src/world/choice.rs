//! Which method steps a world, where `auto` has a choice.

use super::diagnosis::Network;
use super::forces::FEWEST_IN_TREE;
use super::term::{Term, TermKind};
use super::{Vec3, World, rapier};
use crate::ode::{Method, Stats};
use crate::text;

const MANY_BODIES: usize = 100;

/// What the choice needs to know of a model.
#[derive(Clone, Copy)]
pub(super) struct Census {
    revision: u64,
    /// The free bodies that collide, or 0 if Rapier would refuse something.
    pile: usize,
    /// Of the springs.
    typical_rate: f64,
    most_rate: f64,
}

impl World {
    fn census(&self) -> Census {
        let model = self.model();
        let census = self.census.get().filter(|it| it.revision == model.revision).unwrap_or_else(|| {
            let is_loose = |row: &usize| {
                let body = &model.bodies.items()[*row];
                !body.fixed
                    && !body.material().is_ghost
                    && body.rigid().is_some_and(|rigid| rigid.shape.is_some())
            };
            let loose = (0..self.body_count()).filter(is_loose).count();
            let pile = loose.saturating_sub(self.animated_rows().filter(is_loose).count());
            let (typical_rate, most_rate) =
                Network::of(self).map_or((0.0, 0.0), |it| (it.typical_rate, it.most_rate));
            Census {
                revision: model.revision,
                pile: if self.suits_rapier() { pile } else { 0 },
                typical_rate,
                most_rate,
            }
        });
        self.census.set(Some(census));
        census
    }

    /// Whether `auto` may give up accuracy for speed.
    fn may_be_rough(&self) -> bool {
        matches!(self.settings().integrator, Method::Auto) && !self.settings().limits.has_tolerance()
    }

    /// The springs' fastest rate, where `auto` leaves them to backward Euler: there are many bodies,
    /// and an explicit method would need many steps for each `dt`.
    fn rate_of_stiff_network(&self) -> Option<f64> {
        const STIFF: f64 = 10.0;
        let is_large = self.body_count().min(self.model().springs.len()) >= MANY_BODIES;
        (is_large && self.may_be_rough())
            .then(|| self.census().typical_rate)
            .filter(|rate| rate * self.settings().dt > STIFF)
    }

    /// How many bodies there are, where `auto` leaves them to Rapier: many fall, and it can honour the scene.
    fn size_of_pile(&self) -> Option<usize> {
        let settings = self.settings();
        let may_pile =
            self.model().spins >= MANY_BODIES && settings.gravity != Vec3::zeros() && !settings.track_work;
        let census = (may_pile && self.may_be_rough()).then(|| self.census())?;
        (census.pile >= MANY_BODIES && census.most_rate * settings.dt <= rapier::STABILITY)
            .then_some(census.pile)
    }

    pub(super) fn tree_gravitation(&self) -> Option<&Term> {
        let uses_tree =
            |term: &&Term| term.enabled && matches!(term.kind, TermKind::Gravitation(it) if it.theta > 0.0);
        self.model().terms.items().iter().find(uses_tree).filter(|_| self.body_count() >= FEWEST_IN_TREE)
    }

    pub(crate) fn method(&self) -> Method {
        const VAST: usize = 300_000;
        match &self.settings().integrator {
            _ if self.rate_of_stiff_network().is_some() => Method::LenientEuler,
            _ if self.size_of_pile().is_some() => Method::External("rapier"),
            _ if self.may_be_rough() && self.tree_gravitation().is_some() => Method::VERLET,
            Method::Auto if self.body_count() > VAST => Method::LEAN,
            chosen => chosen.clone(),
        }
    }

    /// The integrator's counters.
    pub fn stats(&self) -> Stats {
        let stats = Stats::new(self.method().name_in_use(&self.content.memory), self.content.cost);
        Stats { together: self.content.contact.together_steps(), ..stats }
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
            _ if let Some(count) = self.size_of_pile() => format!(
                "{count} bodies fall and may pile up; it is of order 1 and its contacts are soft, so set `rtol` for an accurate run"
            ),
            _ if self.method() == Method::VERLET => {
                "a tree's forces jump, which slows an adaptive method; `dt` sets its accuracy, unless you set `rtol`".into()
            }
            _ if self.method() == Method::LEAN => {
                "the bodies are very many, and it needs half the memory of dop853".into()
            }
            (None, Some(time)) => format!("the motion has been stiff since t = {}", text::short(time)),
            (None, None) => "the motion is not stiff".into(),
        };
        Some(format!("auto chose {}, because {reason}", self.stats().method))
    }
}
