//! Finds the first moment within a step at which its active set ends: an impact, the end of a slip, a
//! contact that parts or slips, or a joint that breaks.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::guards::{Gap, Guard, Sample};
use crate::collision::{Pair, TOUCH, sag};
use crate::constraints::{ConstraintSystem, RowState, closing_time};
use crate::dynamics::{Dynamics, Projection};
use crate::error::Result;
use crate::geometry::{Bounds, Vec3};
use crate::ode::{Driver, Rates};
use crate::thresholds::MAX_CONTACTS_FOR_FINE_RELEASE;

/// A gap that is closed already may sink by so many tolerances before that counts as an impact.
const SINK: f64 = 4.0;
/// A graze that would not get deeper than so many may be missed.
const GRAZE: f64 = 1e3;
/// With so many samples the step ends early.
const MAX_SAMPLES: usize = 2000;

pub(crate) struct EventSearch<'a> {
    dynamics: Dynamics<'a>,
    driver: &'a mut Driver,
    start: &'a [f64],
    samples: FxHashMap<u64, Rc<Sample>>,
}

impl<'a> EventSearch<'a> {
    pub fn new(dynamics: Dynamics<'a>, driver: &'a mut Driver, start: &'a [f64]) -> Self {
        Self { dynamics, driver, start, samples: FxHashMap::default() }
    }

    fn sample(&mut self, time: f64) -> Result<Rc<Sample>> {
        self.sample_as(time, true)
    }

    /// Putting the state on the active rows is most of the cost, and a bound can do without.
    fn sample_as(&mut self, time: f64, is_projected: bool) -> Result<Rc<Sample>> {
        let is_projected = is_projected || !self.dynamics.is_bound();
        if let Some(known) =
            self.samples.get(&time.to_bits()).filter(|known| known.is_projected || !is_projected)
        {
            return Ok(known.clone());
        }
        self.dynamics.check_interrupt()?;
        let (mut state, mut system) = (vec![0.0; self.start.len()], ConstraintSystem::default());
        let projection = if is_projected { Projection::Rows } else { Projection::Skipped };
        let dynamics = &mut Dynamics { projection, ..self.dynamics.reborrow() };
        self.driver.interpolate(dynamics, self.start, time, &mut state)?;
        match is_projected {
            true => self.dynamics.solver.read_active(self.dynamics.active, time, &state, &mut system)?,
            false => self.dynamics.solver.read_joints(time, &state, &mut system)?,
        }
        let sample = Rc::new(Sample { time, state, system, is_projected });
        self.samples.insert(time.to_bits(), sample.clone());
        Ok(sample)
    }

    /// Times that are closer than this give the same dense output.
    fn resolution(&self) -> f64 {
        f64::EPSILON * (self.driver.span().end - self.driver.span().start)
    }

    pub fn first_event(&mut self) -> Result<Option<f64>> {
        let (span, dt) = (self.driver.span(), self.dynamics.solver.cx.settings.dt);
        let length = span.end - span.start;
        let parts = match self.driver.method().is_adaptive() {
            false => 1,
            true if length > 2.0 * dt => 4,
            true => 2,
        };
        let mut from = self.sample(span.start)?;
        for part in 1..=parts {
            let time = span.start + length * f64::from(part) / f64::from(parts);
            let to = self.sample(if part == parts { span.end } else { time })?;
            if let Some(event) = self.within(&from, to.clone())? {
                return Ok(Some(event));
            }
            from = to;
            self.samples.clear();
        }
        Ok(None)
    }

    /// Each find shortens the stretch that the rest is searched in.
    fn within(&mut self, from: &Rc<Sample>, mut to: Rc<Sample>) -> Result<Option<f64>> {
        let (active, mut event) = (self.dynamics.active, None);
        for guard in Guard::all(active, &from.system) {
            let margin = |search: &Self, sample: &Sample| guard.at(&search.dynamics, sample);
            let (first, window) = margin(self, from);
            let level = (first - window).min(0.0);
            if margin(self, &to).0 < level {
                let above = |search: &mut Self, sample: &Sample| Ok(margin(search, sample).0 - level);
                event = Some(self.locate([from, &to], above, window, 0.0)?);
                to = self.sample(event.unwrap_or(to.time))?;
            }
        }
        for gap in self.gaps(from, &to)? {
            if self.samples.len() > MAX_SAMPLES {
                self.samples.clear();
            }
            if let Some(time) = self.closing(&gap, from, &to, None)? {
                (event, to) = (Some(time), self.sample(time)?);
            }
        }
        if !self.bears(&to)? {
            let brief =
                from.system.closing_time(active.peak_acceleration, self.dynamics.solver.cx.settings.dt);
            let width =
                if active.contacts.len() <= MAX_CONTACTS_FOR_FINE_RELEASE { 1e-5 * brief } else { brief };
            let bears =
                |search: &mut Self, sample: &Sample| Ok(if search.bears(sample)? { 1.0 } else { -1.0 });
            event = Some(self.locate([from, &to], bears, 0.0, width)?);
        }
        Ok(event)
    }

    /// Whether the active rows can give the forces that this takes.
    fn bears(&mut self, sample: &Sample) -> Result<bool> {
        let (cx, active) = (self.dynamics.solver.cx, self.dynamics.active);
        if !active.has_limits(&sample.system.rows) && !self.dynamics.solver.constraints.may_break {
            return Ok(true);
        }
        let (mut system, mut forces) = (sample.system.clone(), Vec::new());
        self.dynamics.solver.accelerate(sample.time, &sample.state, &mut system)?;
        let unconstrained = system.bodies.accelerations.clone();
        self.dynamics.solver.constraints.equalities.react(active, &mut system, &mut forces)?;
        system.bodies.accelerations = unconstrained;
        let is_whole = system.overloaded(cx, &forces, 1.0 + 1e-9).is_none();
        Ok(is_whole
            && (system.is_feasible(active, &forces) || !system.would_release(active, cx.settings.dt)?))
    }

    /// Those that may close between two samples.
    fn gaps(&self, from: &Sample, to: &Sample) -> Result<Vec<Gap>> {
        let (constraints, h) = (&self.dynamics.solver.constraints, to.time - from.time);
        let (colliders, active) = (&constraints.colliders, self.dynamics.active);
        let ends = |body: usize| [from, to].map(|sample| &sample.system.bodies.frames[body]);
        let stray = |body: usize| {
            let [a, b] = ends(body);
            Vec3::from_fn(|axis, _| sag(b.pose.pos[axis] - a.pose.pos[axis], [a.vel[axis], b.vel[axis]], h))
        };
        let bounds = |body: usize| {
            let [a, b] = ends(body).map(|frame| frame.pose.pos);
            Bounds { low: a.inf(&b) - stray(body), high: a.sup(&b) + stray(body) }
        };
        let travel = |body: usize| {
            let [a, b] = ends(body);
            let angle = 1.5 * h * a.omega.norm().max(b.omega.norm());
            (b.pose.pos - a.pose.pos).norm() + stray(body).norm() + angle * colliders.swing(body)
        };
        let active_rows: FxHashSet<_> =
            active.contacts.iter().map(|contact| (contact.pair.bodies, contact.pair.pieces)).collect();
        let pairs =
            colliders.pairs(self.dynamics.solver.cx, &from.system.bodies.frames, bounds, travel)?.into_iter();
        let rows = &from.system.rows;
        let stops = (0..rows.len())
            .filter(|&row| rows[row].is_unilateral() && active.state(row, &rows[row]) == RowState::Inactive);
        // On a floor of many pieces, most of those that a body lies on bear no load.
        let in_contact: FxHashSet<_> = active.contacts.iter().map(|contact| contact.pair.bodies).collect();
        let is_closed = |pair: Pair| Gap::Apart(pair).at(colliders, from) <= TOUCH * pair.tolerance;
        let is_touching = |pair: Pair| {
            active_rows.contains(&(pair.bodies, pair.pieces))
                || (in_contact.contains(&pair.bodies) && is_closed(pair))
        };
        let gap = |pair: Pair| if is_touching(pair) { Gap::Beside(pair) } else { Gap::Apart(pair) };
        Ok(stops.map(Gap::Unilateral).chain(pairs.map(gap)).collect())
    }

    /// Halves the stretch until the gap is seen to stay open, or to close just once. `whole` has the
    /// start of the stretch before any halving, and how far a gap that was closed there may sink.
    fn closing(
        &mut self,
        gap: &Gap,
        from: &Sample,
        to: &Sample,
        whole: Option<(f64, f64)>,
    ) -> Result<Option<f64>> {
        let (colliders, tolerance) = (&self.dynamics.solver.constraints.colliders, gap.tolerance(from));
        let bound = gap.between(colliders, [from, to]);
        let whole = whole.unwrap_or((from.time, bound.ends[0].min(0.0) - SINK * tolerance));
        let (start, floor) = whole;
        let level = if bound.ends[0] > TOUCH * tolerance { 0.0 } else { floor };
        if bound.lowest() > level || bound.lowest().is_nan() {
            return Ok(None);
        }
        let graze = (GRAZE * tolerance).min(gap.greatest_depth(colliders) / 4.0);
        let middle = from.time + (to.time - from.time) / 2.0;
        let is_last = middle <= from.time || middle >= to.time || to.time - from.time <= self.resolution();
        let mut is_open = gap.at(colliders, to) > level;
        if !is_open && !to.is_projected {
            let active_rows = self.sample(to.time)?;
            is_open = gap.at(&self.dynamics.solver.constraints.colliders, &active_rows) > level;
        }
        if is_open {
            if is_last || bound.lowest() > level - graze {
                return Ok(None);
            }
        } else if is_last || bound.is_monotone() || bound.sag <= tolerance {
            let above = |search: &mut Self, sample: &Sample| {
                Ok(gap.at(&search.dynamics.solver.constraints.colliders, sample) - level)
            };
            let to = self.sample(to.time)?;
            let window = if level == 0.0 { 1e-3 * tolerance } else { tolerance };
            let time = self.locate([from, &to], above, window, 0.0)?;
            let sunk = self.sample(time)?;
            let (constraints, dt) = (&self.dynamics.solver.constraints, self.dynamics.solver.cx.settings.dt);
            // Lifting it out again would add energy, which could keep a block rocking for ever.
            let since = gap.time_since_closing(&constraints.colliders, &sunk);
            let is_recent = since > 0.0
                && since < closing_time(tolerance, self.dynamics.active.peak_acceleration, dt)
                && time - since > start;
            return Ok(Some(if level < 0.0 && is_recent { time - since } else { time }));
        }
        if self.samples.len() > MAX_SAMPLES && from.time > self.driver.span().start {
            return Ok(Some(from.time));
        }
        let middle = self.sample_as(middle, matches!(gap, Gap::Beside(_)))?;
        match self.closing(gap, from, &middle, Some(whole))? {
            None => self.closing(gap, &middle, to, Some(whole)),
            found => Ok(found),
        }
    }

    /// A time at which a margin that has fallen below 0 is no more than `window` below, or that is
    /// within `width` of its fall. A margin may lie flat just above 0, so secants avoid such points.
    fn locate(
        &mut self,
        [from, to]: [&Sample; 2],
        margin: impl Fn(&mut Self, &Sample) -> Result<f64>,
        window: f64,
        width: f64,
    ) -> Result<f64> {
        let unless_flat = |point: (f64, f64)| (point.1 > 100.0 * window).then_some(point);
        let (mut near, mut far) = (from.time, (to.time, margin(self, to)?));
        let mut other = unless_flat((near, margin(self, from)?));
        for turn in 1.. {
            let secant =
                other.map(|other| far.0 - (far.1 + window / 2.0) * (far.0 - other.0) / (far.1 - other.1));
            let time = secant
                .filter(|&time| near < time && time < far.0 && turn % 5 != 0)
                .unwrap_or(near + (far.0 - near) / 2.0);
            let is_found = (window > 0.0 && far.1 >= -window) || far.0 - near <= width.max(self.resolution());
            if is_found || time <= near || time >= far.0 {
                break;
            }
            let sample = self.sample(time)?;
            match margin(self, &sample)? {
                value if value > 0.0 => (near, other) = (time, unless_flat((time, value)).or(other)),
                value => other = Some(std::mem::replace(&mut far, (time, value))),
            }
        }
        Ok(far.0)
    }
}
