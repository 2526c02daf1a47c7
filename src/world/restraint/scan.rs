//! Finds the first moment within a step at which its mode ends: an impact, the end of a slip, a
//! contact that parts or slips, or a joint that breaks.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::gauges::{Gap, Premise, Sample, sag};
use super::mode::{State, instant};
use super::rows::TOUCH;
use super::survey::Survey;
use crate::error::Result;
use crate::geometry::Bounds;
use crate::ode::{Driver, Manifold, Rates};
use crate::world::Vec3;
use crate::world::dynamics::Dynamics;

/// A gap that is closed already may sink by so many tolerances before that counts as an impact.
const SINK: f64 = 4.0;
/// A graze that would not get deeper than so many may be missed.
const GRAZE: f64 = 1e3;
/// With so many samples the step ends early.
const MOST_SAMPLES: usize = 2000;

pub(super) struct Scan<'a, 'b> {
    dynamics: &'a mut Dynamics<'b>,
    driver: &'a mut Driver,
    start: &'a [f64],
    samples: FxHashMap<u64, Rc<Sample>>,
}

impl<'a, 'b> Scan<'a, 'b> {
    pub fn new(dynamics: &'a mut Dynamics<'b>, driver: &'a mut Driver, start: &'a [f64]) -> Self {
        Self { dynamics, driver, start, samples: FxHashMap::default() }
    }

    fn sample(&mut self, time: f64) -> Result<Rc<Sample>> {
        self.sample_as(time, true)
    }

    /// Putting the state on the mode's rows is most of the cost, and a bound can do without.
    fn sample_as(&mut self, time: f64, is_held: bool) -> Result<Rc<Sample>> {
        let is_held = is_held || !self.dynamics.is_bound();
        if let Some(known) = self.samples.get(&time.to_bits()).filter(|known| known.is_held || !is_held) {
            return Ok(known.clone());
        }
        self.dynamics.check_interrupt()?;
        let (mut state, mut survey) = (vec![0.0; self.start.len()], Survey::default());
        let restraint = &mut self.dynamics.workspace.restraint;
        (restraint.is_glancing, restraint.is_scanning) = (!is_held, true);
        let found = self.driver.interpolate(self.dynamics, self.start, time, &mut state);
        let restraint = &mut self.dynamics.workspace.restraint;
        (restraint.is_glancing, restraint.is_scanning) = (false, false);
        found?;
        let read = if is_held { Dynamics::survey_mode } else { Dynamics::survey_joints };
        read(self.dynamics, time, &state, &mut survey)?;
        let sample = Rc::new(Sample { time, state, survey, is_held });
        self.samples.insert(time.to_bits(), sample.clone());
        Ok(sample)
    }

    /// Times that are closer than this give the same dense output.
    fn resolution(&self) -> f64 {
        f64::EPSILON * (self.driver.span().end - self.driver.span().start)
    }

    pub fn first_event(&mut self) -> Result<Option<f64>> {
        let (span, dt) = (self.driver.span(), self.dynamics.world.settings().dt);
        let length = span.end - span.start;
        let parts = if !self.driver.method().is_adaptive() {
            1
        } else if length > 2.0 * dt {
            4
        } else {
            2
        };
        let mut from = self.sample(span.start)?;
        for part in 1..=parts {
            let time = if part == parts {
                span.end
            } else {
                span.start + length * f64::from(part) / f64::from(parts)
            };
            let to = self.sample(time)?;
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
        let (mode, mut event) = (self.dynamics.workspace.restraint.mode.clone(), None);
        for premise in Premise::all(&mode, &from.survey) {
            let margin = |scan: &Self, sample: &Sample| {
                premise.at(
                    scan.dynamics.world,
                    &scan.dynamics.workspace.restraint.colliders,
                    &mode,
                    &sample.survey,
                )
            };
            let (first, window) = margin(self, from);
            let level = (first - window).min(0.0);
            if margin(self, &to).0 < level {
                let above = |scan: &mut Self, sample: &Sample| Ok(margin(scan, sample).0 - level);
                event = Some(self.locate([from, &to], above, window, 0.0)?);
                to = self.sample(event.unwrap_or(to.time))?;
            }
        }
        for gap in self.gaps(from, &to)? {
            if self.samples.len() > MOST_SAMPLES {
                self.samples.clear();
            }
            if let Some(time) = self.closing(&gap, from, &to, None)? {
                (event, to) = (Some(time), self.sample(time)?);
            }
        }
        if !self.bears(&to)? {
            const FEW_SITES: usize = 8;
            let brief = from.survey.instant(mode.pressure, self.dynamics.world.settings().dt);
            let width = if mode.sites.len() <= FEW_SITES { 1e-5 * brief } else { brief };
            let bears = |scan: &mut Self, sample: &Sample| Ok(if scan.bears(sample)? { 1.0 } else { -1.0 });
            event = Some(self.locate([from, &to], bears, 0.0, width)?);
        }
        Ok(event)
    }

    /// Whether the rows that the mode holds can give the forces that this takes.
    fn bears(&mut self, sample: &Sample) -> Result<bool> {
        let (world, mode) = (self.dynamics.world, self.dynamics.workspace.restraint.mode.clone());
        if !mode.has_limits(&sample.survey.rows) && !self.dynamics.workspace.restraint.may_break {
            return Ok(true);
        }
        let (mut survey, mut forces) = (sample.survey.clone(), Vec::new());
        self.dynamics.accelerate(sample.time, &sample.state, &mut survey)?;
        let unrestrained = survey.bodies.accelerations.clone();
        self.dynamics.workspace.restraint.react(&mut survey, &mut forces)?;
        survey.bodies.accelerations = unrestrained;
        let is_whole = survey.overloaded(world, &forces, 1.0 + 1e-9).is_none();
        Ok(is_whole && (survey.is_lawful(&mode, &forces) || !survey.lets_go(&mode, world.settings().dt)?))
    }

    /// Those that may close between two samples.
    fn gaps(&self, from: &Sample, to: &Sample) -> Result<Vec<Gap>> {
        let (restraint, h) = (&self.dynamics.workspace.restraint, to.time - from.time);
        let (colliders, mode) = (&restraint.colliders, &restraint.mode);
        let ends = |body: usize| [from, to].map(|sample| &sample.survey.bodies.frames[body]);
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
        let held: FxHashSet<_> = mode.sites.iter().map(|site| (site.pair.bodies, site.pair.pieces)).collect();
        let pairs =
            colliders.pairs(self.dynamics.world, &from.survey.bodies.frames, bounds, travel)?.into_iter();
        let rows = &from.survey.rows;
        let stops =
            (0..rows.len()).filter(|&row| rows[row].is_stop() && mode.state(row, &rows[row]) == State::Off);
        let gap = |pair: super::colliders::Pair| {
            if held.contains(&(pair.bodies, pair.pieces)) { Gap::Beside(pair) } else { Gap::Apart(pair) }
        };
        Ok(stops.map(Gap::Stop).chain(pairs.map(gap)).collect())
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
        let (colliders, tolerance) = (&self.dynamics.workspace.restraint.colliders, gap.tolerance(from));
        let stretch = gap.between(colliders, [from, to]);
        let whole = whole.unwrap_or((from.time, stretch.ends[0].min(0.0) - SINK * tolerance));
        let (start, floor) = whole;
        let level = if stretch.ends[0] > TOUCH * tolerance { 0.0 } else { floor };
        if stretch.lowest() > level || stretch.lowest().is_nan() {
            return Ok(None);
        }
        let middle = from.time + (to.time - from.time) / 2.0;
        let is_last = middle <= from.time || middle >= to.time || to.time - from.time <= self.resolution();
        let mut is_open = gap.at(colliders, to) > level;
        if !is_open && !to.is_held {
            let held = self.sample(to.time)?;
            is_open = gap.at(&self.dynamics.workspace.restraint.colliders, &held) > level;
        }
        if is_open {
            if is_last || stretch.lowest() > level - GRAZE * tolerance {
                return Ok(None);
            }
        } else if is_last || stretch.is_monotone() || stretch.sag <= tolerance {
            let above = |scan: &mut Self, sample: &Sample| {
                Ok(gap.at(&scan.dynamics.workspace.restraint.colliders, sample) - level)
            };
            let to = self.sample(to.time)?;
            let time = self.locate(
                [from, &to],
                above,
                if level == 0.0 { 1e-3 * tolerance } else { tolerance },
                0.0,
            )?;
            let sunk = self.sample(time)?;
            let (restraint, dt) = (&self.dynamics.workspace.restraint, self.dynamics.world.settings().dt);
            // Lifting it out again would add energy, which could keep a block rocking for ever.
            let since = gap.time_since_closing(&restraint.colliders, &sunk);
            let is_recent = since > 0.0
                && since < instant(tolerance, restraint.mode.pressure, dt)
                && time - since > start;
            return Ok(Some(if level < 0.0 && is_recent { time - since } else { time }));
        }
        if self.samples.len() > MOST_SAMPLES && from.time > self.driver.span().start {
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
            if (window > 0.0 && far.1 >= -window)
                || far.0 - near <= width.max(self.resolution())
                || time <= near
                || time >= far.0
            {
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
