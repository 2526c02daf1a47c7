//! Cuts a region along one axis, so that no feature hides between two cuts.
//!
//! The part that could hide most is bisected first. Parts whose indicators agree are then joined again, so the
//! overestimate of interval arithmetic costs time here, but adds no cuts.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::{Features, Indicator, Range, Sampling, magnitudes};
use crate::error::Result;
use crate::kernel::Usage;
use crate::platform::budget;

/// Nearer to 0 than this, places are not told apart.
const MIN_PLACE: f64 = 1e-100;
/// What a part may hide, as a share of the integral of the magnitude.
const NEGLIGIBLE: f64 = 1e-14;
/// Bisections that show nothing new, at first and for each one that does. They end a search that only
/// overestimates keep going.
const MAX_DOUBTS: [usize; 2] = [2000, 200];
const MAX_ROUNDINGS: usize = 16;

#[derive(Clone, Copy)]
pub(crate) struct Goal {
    pub sampling: Sampling,
    /// An integral that a part may hide in any case.
    pub tolerance: f64,
    /// In operations on intervals.
    pub max_work: usize,
}

#[derive(Default)]
pub(crate) struct Partition {
    /// Where a branch changes, ascending.
    pub jumps: Vec<f64>,
    /// The other cuts, ascending.
    pub cuts: Vec<f64>,
    /// If the work ran out: about how much of the integral is in parts that were not searched, and where most is.
    pub unsearched: Option<(f64, f64)>,
}

/// The ranges of all outputs over the cross-section of the region at one place.
#[derive(Clone)]
struct Face {
    place: f64,
    ranges: Rc<[Range]>,
    /// The outputs that are divisors with a zero within rounding of it, where that has been looked for.
    poles: Vec<usize>,
}

struct Part {
    faces: [Face; 2],
    /// For each result, a bound on what it may hide times the length, and the same of all its variation.
    sizes: Vec<[f64; 2]>,
    /// The indicators that vary too much.
    unresolved: Vec<Indicator>,
    /// The outputs that are divisors with a zero here.
    singular: Vec<usize>,
}

impl Part {
    fn length(&self) -> f64 {
        self.faces[1].place - self.faces[0].place
    }

    /// About how much it hides. Where there is no bound, its faces tell.
    fn weight(&self) -> f64 {
        let at_faces = |result: usize| {
            let heights = self.faces.iter().map(|face| magnitudes(face.ranges[result])[1]);
            heights.filter(|height| height.is_finite()).fold(0.0, f64::max) * self.length()
        };
        let sizes = self.sizes.iter().enumerate();
        sizes.map(|(result, &[size, _])| if size.is_finite() { size } else { at_faces(result) }).sum()
    }
}

struct Search<'a> {
    features: &'a mut Features,
    indicators: Vec<Indicator>,
    region: Vec<Range>,
    axis: usize,
    span: f64,
    goal: Goal,
    work: usize,
    doubts_left: usize,
    /// By output, how often a branch has changed by rounding alone.
    roundings: Vec<usize>,
    /// For each result, a lower estimate of the integral of its magnitude.
    gross: Vec<f64>,
    /// By the bits of the weight, and then by age.
    open: BTreeMap<(u64, usize), Part>,
    closed: Vec<Part>,
    /// The zeros of divisors, each after its output.
    poles: Vec<(usize, f64)>,
    found: Partition,
}

impl Features {
    /// The ends of the axis must be finite, and ascend.
    pub fn partition(&mut self, region: &[Range], axis: usize, goal: Goal) -> Result<Partition> {
        let indicators: Vec<_> =
            self.indicators.iter().filter(|it| it.axes >> axis & 1 == 1).copied().collect();
        let [low, high] = region[axis];
        if indicators.is_empty() || low >= high {
            return Ok(Partition::default());
        }
        let mut search = Search {
            gross: vec![0.0; self.results],
            roundings: vec![0; self.results + self.indicators.len()],
            features: self,
            indicators,
            region: region.into(),
            axis,
            span: high - low,
            goal,
            work: 0,
            doubts_left: MAX_DOUBTS[0],
            open: BTreeMap::new(),
            closed: Vec::new(),
            poles: Vec::new(),
            found: Partition::default(),
        };
        let faces = [search.edge(low, 1.0)?, search.edge(high, -1.0)?];
        search.add(faces, Vec::new())?;
        while let Some((_, part)) = search.open.pop_last() {
            search.refine(part)?;
        }
        search.join();
        let Partition { mut jumps, cuts, unsearched } = search.found;
        jumps.sort_by(f64::total_cmp);
        jumps.dedup_by(|later, earlier| *later - *earlier <= 4.0 * ulp(*later));
        jumps.retain(|&jump| low + 4.0 * ulp(low) < jump && jump < high - 4.0 * ulp(high));
        Ok(Partition { jumps, cuts, unsearched })
    }
}

/// A few roundings of a place.
fn ulp(place: f64) -> f64 {
    (4.0 * f64::EPSILON * place.abs()).max(MIN_PLACE)
}

/// Where to bisect: at 0, or at a power of two between ends of different sizes, or else in the middle.
fn middle(a: f64, b: f64) -> f64 {
    let [small, large] = magnitudes([a, b]);
    match small {
        _ if a < 0.0 && b > 0.0 => 0.0,
        0.0 if large > 4.0 => 1f64.copysign(a + b),
        _ if small > 0.0 && large > 3.0 * small => {
            small.log2().midpoint(large.log2()).round().exp2().copysign(a)
        }
        _ => a.midpoint(b),
    }
}

impl Search<'_> {
    fn spend(&mut self) -> Result<()> {
        let cost = self.features.bounds.cost() + 20;
        self.work += cost;
        budget::spend(cost / 4)
    }

    fn face(&mut self, place: f64) -> Result<Face> {
        self.spend()?;
        self.region[self.axis] = [place; 2];
        let ranges = self.features.bound(&self.region, self.axis).map(|it| it.range).collect();
        Ok(Face { place, ranges, poles: Vec::new() })
    }

    /// A face at an end or beside a jump, where singular points tend to be. The part lies `inward` of it.
    fn edge(&mut self, place: f64, inward: f64) -> Result<Face> {
        let face = self.face(place)?;
        if self.indicators.iter().all(|it| it.usage != Usage::Divisor) {
            return Ok(face);
        }
        let inside = self.face(place + inward * 32.0 * ulp(place))?;
        let is_pole = |it: &&Indicator| {
            let [here, there] = [&face, &inside].map(|face| magnitudes(face.ranges[it.output])[0]);
            it.usage == Usage::Divisor && (here - there).abs() > 0.01 * here
        };
        Ok(Face { poles: self.indicators.iter().filter(is_pole).map(|it| it.output).collect(), ..face })
    }

    fn add(&mut self, faces: [Face; 2], singular: Vec<usize>) -> Result<()> {
        self.spend()?;
        self.region[self.axis] = [faces[0].place, faces[1].place];
        let (length, sampling) = (faces[1].place - faces[0].place, self.goal.sampling);
        let (mut ranges, mut sizes) = (Vec::new(), Vec::new());
        for enclosure in self.features.bound(&self.region, self.axis) {
            ranges.push(enclosure.range);
            if sizes.len() < self.gross.len() {
                sizes.push([enclosure.roughness * length, enclosure.width() * length]);
            }
        }
        let is_unresolved = |it: &Indicator| {
            !singular.contains(&it.output)
                && !faces.iter().all(|face| it.agrees(&ranges, &face.ranges, sampling))
        };
        let unresolved: Vec<_> = self.indicators.iter().copied().filter(is_unresolved).collect();
        // A branch hides no more than its sides differ by.
        if unresolved.iter().any(|it| it.usage != Usage::Branch) {
            sizes.iter_mut().for_each(|size| size[0] = size[1]);
        }
        let part = Part { faces, sizes, unresolved, singular };
        if !part.unresolved.is_empty() && part.sizes.iter().any(|size| size[0] != 0.0) {
            self.open.insert((part.weight().abs().to_bits(), usize::MAX - self.work), part);
            return Ok(());
        }
        for (result, gross) in self.gross.iter_mut().enumerate() {
            let [a, b] = part.faces.each_ref().map(|face| magnitudes(face.ranges[result])[0] * length);
            if a.is_finite() && b.is_finite() {
                *gross = gross.max(a.min(b));
            }
        }
        self.closed.push(part);
        Ok(())
    }

    /// By the first of its sizes, or by the second.
    fn is_negligible(&self, part: &Part, which: usize) -> bool {
        let allowed = self.gross.iter().map(|gross| (NEGLIGIBLE * gross).max(self.goal.tolerance));
        part.sizes.iter().zip(allowed).all(|(size, allowed)| size[which] <= allowed)
    }

    fn refine(&mut self, mut part: Part) -> Result<()> {
        let [a, b] = [part.faces[0].place, part.faces[1].place];
        if self.is_negligible(&part, 0) {
            self.closed.push(part);
        } else if self.work > self.goal.max_work {
            self.found.unsearched.get_or_insert((0.0, a.midpoint(b))).0 += part.weight();
            self.closed.push(part);
        } else if !self.has_same_branches(&part.faces[0], &part.faces[1]) {
            self.locate_jump(part)?;
        } else if b - a <= 32.0 * ulp(a).max(ulp(b)) {
            self.poles.extend(part.unresolved.iter().map(|it| (it.output, a)));
            self.closed.push(part);
        } else if let Some(pole) = self.pole_at_face(&part) {
            self.poles.push(pole);
            part.singular.push(pole.0);
            self.add(part.faces, part.singular)?;
        } else {
            let between = self.face(middle(a, b))?;
            if part.faces.iter().any(|face| !self.are_alike(face, &between, &part.unresolved)) {
                self.doubts_left += MAX_DOUBTS[1];
            } else if self.doubts_left == 0 {
                self.closed.push(part);
                return Ok(());
            }
            self.doubts_left -= 1;
            self.split(part, [between.clone(), between])?;
        }
        Ok(())
    }

    /// Keeps what lies before the first of two faces, and after the second.
    fn split(&mut self, part: Part, [first, second]: [Face; 2]) -> Result<()> {
        let Part { faces: [low, high], singular, .. } = part;
        for faces in [[low, first], [second, high]] {
            if faces[0].place < faces[1].place {
                self.add(faces, singular.clone())?;
            }
        }
        Ok(())
    }

    fn are_alike(&self, a: &Face, b: &Face, indicators: &[Indicator]) -> bool {
        let (both, sampling) = (hull(&a.ranges, &b.ranges), self.goal.sampling);
        indicators.iter().all(|it| [a, b].iter().all(|face| it.agrees(&both, &face.ranges, sampling)))
    }

    fn has_same_branches(&self, a: &Face, b: &Face) -> bool {
        let mut branches = self.indicators.iter().filter(|it| it.usage == Usage::Branch);
        branches.all(|it| {
            it.agrees(&a.ranges, &b.ranges, Sampling::Fixed)
                && it.agrees(&b.ranges, &a.ranges, Sampling::Fixed)
        })
    }

    /// Bisects between faces whose branches differ, until they are neighbours or a third kind turns up.
    fn locate_jump(&mut self, part: Part) -> Result<()> {
        let [mut low, mut high] = part.faces.clone();
        loop {
            let place = match [low.place, high.place] {
                [0.0, b] if b > MIN_PLACE => MIN_PLACE,
                [a, 0.0] if a < -MIN_PLACE => -MIN_PLACE,
                [a, b] if a.abs().max(b.abs()) <= MIN_PLACE => break,
                [a, b] => middle(a, b),
            };
            if place <= low.place || place >= high.place {
                break;
            }
            let between = self.face(place)?;
            match [&low, &high].map(|end| self.has_same_branches(end, &between)) {
                [true, _] => low = between,
                [_, true] => high = between,
                _ => return self.split(part, [between.clone(), between]),
            }
        }
        // A singular point is where a divisor is 0, and a threshold is more likely the rounder number.
        let rank = |face: &Face| {
            let is_zero = |it: &Indicator| it.usage == Usage::Divisor && face.ranges[it.output] == [0.0; 2];
            (self.indicators.iter().any(is_zero), face.place.to_bits().trailing_zeros())
        };
        let jump = if rank(&low) > rank(&high) { low.place } else { high.place };
        self.doubts_left += MAX_DOUBTS[1];
        if self.is_rounding(&low, &high)? {
            self.count_rounding(&low, &high);
        }
        self.found.jumps.push(jump);
        let beside = [self.edge(low.place - ulp(jump), -1.0)?, self.edge(high.place + ulp(jump), 1.0)?];
        self.split(part, beside)
    }

    /// Whether a branch that changes between these faces changes nothing, and changes again close by. So it does
    /// between two ways of working out the same number.
    fn is_rounding(&mut self, low: &Face, high: &Face) -> Result<bool> {
        let mut results = low.ranges.iter().zip(&*high.ranges).take(self.gross.len());
        if results.any(|(a, b)| (0..2).any(|end| (a[end] - b[end]).abs() > 1e-9 * a[end].abs())) {
            return Ok(false);
        }
        for ulps in [17.0, 53.0, 211.0, 809.0] {
            for (face, side) in [(low, -1.0), (high, 1.0)] {
                let beside = self.face(face.place + side * ulps * ulp(face.place))?;
                if !self.has_same_branches(face, &beside) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Gives up on the branches that have too often been mere rounding.
    fn count_rounding(&mut self, low: &Face, high: &Face) {
        self.indicators.retain(|it| {
            let has_changed = it.usage == Usage::Branch && low.ranges[it.output] != high.ranges[it.output];
            self.roundings[it.output] += usize::from(has_changed);
            self.roundings[it.output] < MAX_ROUNDINGS
        });
    }

    /// A divisor that is 0 at a face sets no scale, and near its zero a formula may be mere rounding.
    fn pole_at_face(&self, part: &Part) -> Option<(usize, f64)> {
        let share = if self.goal.sampling == Sampling::Adaptive { 1.0 / 16.0 } else { 1e-3 };
        let divisors = part.unresolved.iter().filter(|it| it.usage == Usage::Divisor);
        let mut pairs = divisors.flat_map(|it| part.faces.iter().map(move |face| (it.output, face)));
        pairs.find_map(|(output, face)| {
            let is_near = part.length() <= share * self.span.min(1.0 + face.place.abs());
            let is_zero = face.poles.contains(&output) || magnitudes(face.ranges[output])[0] == 0.0;
            (is_near && is_zero).then_some((output, face.place))
        })
    }

    /// Whether parts of this length are short only because a pole of that output is near.
    fn is_near_pole(&self, output: usize, place: f64, length: f64) -> bool {
        let next = self.poles.partition_point(|&pole| pole < (output, place - 16.0 * length));
        self.goal.sampling == Sampling::Adaptive
            && self.poles.get(next).is_some_and(|&pole| pole <= (output, place + 16.0 * length))
    }

    /// Joins the parts into runs whose faces agree, and cuts between those.
    fn join(&mut self) {
        let mut parts = std::mem::take(&mut self.closed);
        parts.sort_by(|a, b| a.faces[0].place.total_cmp(&b.faces[0].place));
        self.poles.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let Some(mut first) = parts.first() else { return };
        let mut run = hull(&first.faces[0].ranges, &first.faces[1].ranges);
        let mut is_flat = self.is_negligible(first, 1);
        for pair in parts.windows(2) {
            let (last, next, place) = (&pair[0], &pair[1], pair[1].faces[0].place);
            let (longer, length) = (hull(&run, &next.faces[1].ranges), last.length().min(next.length()));
            let fits = |it: &Indicator| {
                let ends = [&first.faces[0], &next.faces[1]];
                it.usage == Usage::Branch
                    || ends.iter().all(|face| it.agrees(&longer, &face.ranges, self.goal.sampling))
                    || self.is_near_pole(it.output, place, length)
            };
            let (follows_jump, is_next_flat) = (last.faces[1].place != place, self.is_negligible(next, 1));
            if !follows_jump && (is_flat && is_next_flat || self.indicators.iter().all(fits)) {
                (run, is_flat) = (longer, is_flat && is_next_flat);
                continue;
            }
            self.found.cuts.extend((!follows_jump).then_some(place));
            (first, run, is_flat) = (next, hull(&next.faces[0].ranges, &next.faces[1].ranges), is_next_flat);
        }
    }
}

fn hull(a: &[Range], b: &[Range]) -> Vec<Range> {
    a.iter().zip(b).map(|(a, b)| [a[0].min(b[0]), a[1].max(b[1])]).collect()
}
