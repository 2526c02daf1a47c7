//! A table of a curve's arc length, fine enough that one Gauss rule measures any part of a span.

use std::sync::LazyLock;

use super::{AnyCurve, PieceKind, Point, cached, evenly};
use crate::error::{Error, Result};
use crate::numerics::{gauss_rule, narrow_bracket};
use crate::text;

const NODES: usize = 8;
static RULE: LazyLock<Vec<(f64, f64)>> = LazyLock::new(|| gauss_rule(NODES));

pub(super) fn integrate([from, to]: [f64; 2], f: impl Fn(f64) -> Result<f64>) -> Result<f64> {
    RULE.iter().try_fold(0.0, |sum, (x, weight)| Ok(sum + (to - from) * weight * f(from + x * (to - from))?))
}

/// The start of a span, or the curve's end.
#[derive(Clone, Copy)]
pub(super) struct Sample {
    pub u: f64,
    /// The length up to here.
    pub s: f64,
    /// The span is measured by its chord, which needs no derivative.
    pub is_straight: bool,
    /// A break or a cusp is here.
    pub is_join: bool,
}

#[derive(Default)]
pub(super) struct ArcLengthTable {
    pub samples: Vec<Sample>,
    /// The sum of the jumps between pieces, which the length leaves out.
    pub gaps: f64,
}

impl ArcLengthTable {
    pub fn length(&self) -> f64 {
        self.samples[self.samples.len() - 1].s
    }

    /// The samples at its breaks and cusps.
    pub fn joins(&self) -> impl Iterator<Item = &Sample> {
        self.samples.iter().filter(|sample| sample.is_join)
    }

    /// The span that holds a parameter, or else the nearest.
    pub fn span_at(&self, u: f64) -> usize {
        self.samples[1..self.samples.len() - 1].partition_point(|sample| sample.u <= u)
    }

    /// The same for a length. It has a length itself, if any span has.
    pub fn span_at_length(&self, s: f64) -> usize {
        self.samples[1..self.samples.len() - 1]
            .partition_point(|sample| sample.s <= s.max(0.0) && sample.s < self.length())
    }
}

/// A stretch of one piece, with its derivative at the Gauss points.
#[derive(Clone, Copy)]
struct Stretch {
    ends: [(f64, Point); 2],
    velocities: [Point; NODES],
    length: f64,
}

struct TableBuilder<'a> {
    curve: &'a AnyCurve,
    table: ArcLengthTable,
    /// The length so far, and what its rounding has left out.
    sum: (f64, f64),
    is_at_join: bool,
    /// An error below this is none, beside the present piece's length.
    floor: f64,
    stretches_left: usize,
    /// The velocity near the end of the last stretch.
    heading: Point,
}

impl TableBuilder<'_> {
    fn stretch(&mut self, ends: [(f64, Point); 2]) -> Result<Stretch> {
        let (from, width, mut velocities) = (ends[0].0, ends[1].0 - ends[0].0, [Point::zeros(); NODES]);
        self.stretches_left = self.stretches_left.checked_sub(1).ok_or_else(|| {
            Error::invalid(format!("this curve is too rough to measure, near {}", text::short(from)))
                .with_help("shorten its span; or look for a division by zero there")
        })?;
        for (velocity, (x, _)) in velocities.iter_mut().zip(&*RULE) {
            *velocity = self.curve.plain_derivative(from + x * width, 1)?;
        }
        let speeds = velocities.iter().map(Point::norm);
        let length = speeds.zip(&*RULE).map(|(speed, (_, weight))| width * weight * speed).sum();
        if velocities.iter().all(|it| it.amax().is_finite() && it.norm().is_infinite()) {
            return Err(Error::invalid("this curve is too large to measure").with_help("choose other units"));
        }
        Ok(Stretch { ends, velocities, length })
    }

    fn split(&mut self, stretch: &Stretch, u: f64) -> Result<[Stretch; 2]> {
        let middle = (u, self.curve.at(u)?);
        Ok([self.stretch([stretch.ends[0], middle])?, self.stretch([middle, stretch.ends[1]])?])
    }

    fn add(&mut self, u: f64, length: f64, is_straight: bool) {
        let (sum, lost) = self.sum;
        let is_join = std::mem::take(&mut self.is_at_join);
        self.table.samples.push(Sample { u, s: sum, is_straight, is_join });
        let next = sum + (length + lost).max(0.0);
        self.sum = (next, length + lost - (next - sum));
    }

    /// Notes a cusp that lies just between this stretch and the last.
    fn pass(&mut self, stretch: &Stretch) {
        self.is_at_join |= stretch.velocities[0].dot(&self.heading) < 0.0;
        self.heading = stretch.velocities[NODES - 1];
    }

    /// Where it turns back, and whether it stops there. That would be a kink in the speed.
    fn reversal(&self, stretch: &Stretch) -> Result<Option<(f64, bool)>> {
        let [(from, _), (to, _)] = stretch.ends;
        let velocity = |u: f64| self.curve.series(u, 2).map(|terms| terms[1]);
        let fastest = stretch.velocities.iter().map(Point::norm).fold(0.0, f64::max);
        let [first, last] = [from + self.curve.rounding_at(from), to - self.curve.rounding_at(to)];
        let inner =
            RULE.iter().zip(stretch.velocities).map(|((x, _), velocity)| (from + x * (to - from), velocity));
        let all = [(first, velocity(first)?)].into_iter().chain(inner).chain([(last, velocity(last)?)]);
        let moving: smallvec::SmallVec<[_; NODES + 2]> =
            all.filter(|(_, velocity)| velocity.norm() > 1e-7 * fastest).collect();
        let Some(&[(a, ahead), (b, back)]) = moving.windows(2).find(|pair| pair[0].1.dot(&pair[1].1) < 0.0)
        else {
            return Ok(None);
        };
        let along = |u: f64| Ok(velocity(u)?.dot(&ahead));
        let tolerance = self.curve.rounding_at(a) / 8.0;
        let (turn, _) = narrow_bracket(along, (a, ahead.dot(&ahead)), (b, back.dot(&ahead)), tolerance)?;
        let is_cusp = velocity(turn)?.norm() <= 1e-7 * fastest;
        Ok((first < turn && turn < last).then_some((turn, is_cusp)))
    }

    fn measure(&mut self, whole: Stretch) -> Result<()> {
        let [(from, start), (to, end)] = whole.ends;
        let (chord, is_tiny) = ((end - start).norm(), to - from <= 16.0 * self.curve.rounding_at(from));
        if let Some((turn, is_cusp)) = if is_tiny { None } else { self.reversal(&whole)? } {
            let [before, after] = self.split(&whole, turn)?;
            self.measure(before)?;
            self.is_at_join |= is_cusp;
            return self.measure(after);
        }
        // A stretch that strays by θ from its chord is longer by less than θ²/2.
        let stray = |velocity: &Point| {
            velocity.try_normalize(0.0).map_or(0.0, |it| (it - (end - start) / chord).norm_squared())
        };
        // A stretch that dwarfs the first measure of its piece is split until it shows a pole or none.
        let is_vast = self.floor > 0.0 && chord > 1e20 * self.floor;
        if is_tiny && is_vast {
            let message =
                format!("this curve has no length: it runs off to infinity near {}", text::short(from));
            return Err(Error::invalid(message).with_help("end its span before that"));
        }
        let is_straight = whole.velocities.iter().all(|it| stray(it) * whole.length.max(chord) <= self.floor);
        if is_tiny || whole.length == 0.0 || is_straight && !is_vast {
            self.pass(&whole);
            self.add(from, chord, true);
            return Ok(());
        }
        let halves = self.split(&whole, from.midpoint(to))?;
        let length = halves[0].length + halves[1].length;
        let fastest = whole.velocities.iter().map(Point::norm).fold(0.0, f64::max);
        let rounding = 4.0 * f64::EPSILON * (start.norm() + from.abs().max(to.abs()) * fastest);
        let tolerance = 1e-12 * length + self.floor + rounding;
        let has_converged = (length - whole.length).abs() <= tolerance;
        if has_converged && length >= chord - 100.0 * tolerance && length.is_finite() {
            self.pass(&whole);
            halves.iter().for_each(|half| self.add(half.ends[0].0, half.length, false));
            return Ok(());
        }
        halves.into_iter().try_for_each(|half| self.measure(half))
    }

    /// In so many parts, so that no feature lies between the first samples.
    fn measure_piece(&mut self, ends: [(f64, Point); 2], parts: usize) -> Result<()> {
        let place = |index: usize| match evenly(ends.map(|end| end.0), index, parts) {
            _ if index.is_multiple_of(parts) => Ok(ends[index / parts]),
            u => Ok((u, self.curve.at(u)?)),
        };
        let places = (0..=parts).map(place).collect::<Result<Vec<_>>>()?;
        let stretches =
            places.windows(2).map(|pair| self.stretch([pair[0], pair[1]])).collect::<Result<Vec<_>>>()?;
        let size =
            |stretch: &Stretch| stretch.length.min(10.0 * (stretch.ends[1].1 - stretch.ends[0].1).norm());
        (self.floor, self.is_at_join) = (1e-14 * stretches.iter().map(size).sum::<f64>(), true);
        stretches.into_iter().try_for_each(|stretch| self.measure(stretch))
    }
}

impl AnyCurve {
    pub(super) fn length_table(&self) -> Result<&ArcLengthTable> {
        cached(&self.0.length_table, || {
            self.refuse_rotation("length")?;
            let breaks = self.breaks()?;
            let parts = match self.piece_kind() {
                PieceKind::Whole(_) => 1,
                PieceKind::Polynomials(degree) | PieceKind::Quotients(degree) => 1 + degree.isqrt() / 2,
                PieceKind::Exact | PieceKind::Sampled => (256 / breaks.len()).max(2),
            };
            let stretches_left = 1_000_000 + 200 * breaks.len();
            let mut builder = TableBuilder {
                curve: self,
                table: ArcLengthTable::default(),
                sum: (0.0, 0.0),
                is_at_join: true,
                floor: 0.0,
                stretches_left,
                heading: Point::zeros(),
            };
            let mut last: Option<Point> = None;
            for piece in breaks.windows(2) {
                let (start, end) = (self.limit(piece[0], 1.0, 1)?[0], self.limit(piece[1], -1.0, 1)?[0]);
                builder.table.gaps += last.replace(end).map_or(0.0, |last| (start - last).norm());
                builder.measure_piece([(piece[0], start), (piece[1], end)], parts)?;
            }
            builder.is_at_join = true;
            builder.add(self.domain()[1], 0.0, true);
            crate::check::finite("length", builder.table.length()).map(|_| builder.table)
        })
    }

    /// The length from a span's start to `u`.
    pub(super) fn length_within(&self, start: Sample, u: f64) -> Result<f64> {
        if start.is_straight {
            return Ok((self.at(u)? - self.limit(start.u, 1.0, 1)?[0]).norm().copysign(u - start.u));
        }
        integrate([start.u, u], |u| Ok(self.series(u, 2)?[1].norm()))
    }
}
