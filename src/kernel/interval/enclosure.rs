//! Interval arithmetic along a path, which also tells what samples of that path could miss.

/// Why a number may do something that a few samples along the path would not show.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cause {
    None,
    /// The branch at this node changes exactly once, so each side shows at an end of the path.
    Switch(u32),
    /// Several branches may change, or one may change and change back.
    Branches,
    /// A function changes too fast for a few samples to follow.
    Steep,
}

impl Cause {
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::None, either) | (either, Self::None) => either,
            _ if self == other => self,
            (Self::Steep, _) | (_, Self::Steep) => Self::Steep,
            _ => Self::Branches,
        }
    }

    /// Whether a pulse may lie between the ends of the path.
    pub fn is_hidden(self) -> bool {
        matches!(self, Self::Branches | Self::Steep)
    }
}

/// All that a number can be along a path. It is known in two ways: it lies within `range`, and within
/// `bulge` of the chord between its `ends`. The second keeps x − y narrow where x and y move together.
/// Rounding is not allowed for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Enclosure {
    pub ends: [f64; 2],
    pub bulge: f64,
    pub range: [f64; 2],
    /// How far it may be from a function that is smooth on the scale of the path.
    pub roughness: f64,
    pub cause: Cause,
}

/// A product in which 0 wins over infinity.
pub(super) fn times(a: f64, b: f64) -> f64 {
    if a == 0.0 || b == 0.0 { 0.0 } else { a * b }
}

pub(super) fn ordered([a, b]: [f64; 2]) -> [f64; 2] {
    [a.min(b), a.max(b)]
}

impl Enclosure {
    pub fn constant(x: f64) -> Self {
        Self { ends: [x; 2], bulge: 0.0, range: [x; 2], roughness: 0.0, cause: Cause::None }
    }

    /// It goes evenly from one end to the other.
    pub fn line(ends: [f64; 2]) -> Self {
        Self::curve(ends, 0.0)
    }

    /// It goes smoothly from one end to the other, within `bulge` of the line.
    pub fn curve(ends: [f64; 2], bulge: f64) -> Self {
        let [low, high] = ordered(ends);
        Self { ends, bulge, range: [low - bulge, high + bulge], roughness: 0.0, cause: Cause::None }
    }

    /// It is anywhere in `range`, whatever other numbers do: one side of a box.
    pub fn within([low, high]: [f64; 2]) -> Self {
        Self { range: [low, high], ..Self::curve([low.midpoint(high); 2], (high - low) / 2.0) }
    }

    /// Narrows each of the two bounds by the other. `min` and `max` pass over a NaN.
    #[inline]
    pub(super) fn new(ends: [f64; 2], bulge: f64, [low, high]: [f64; 2]) -> Self {
        let is_finite = (ends[0] - ends[1]).is_finite();
        let ([first, last], bulge) = (ordered(ends), if is_finite { bulge } else { f64::NAN });
        let range = [low.max(first - bulge), high.min(last + bulge)];
        Self { ends, bulge: bulge.min(range[1] - range[0]), range, roughness: 0.0, cause: Cause::None }
    }

    #[inline]
    pub(super) fn rough(self, roughness: f64, cause: Cause) -> Self {
        let roughness = if cause == Cause::None { 0.0 } else { roughness.min(self.width()) };
        Self { roughness, cause: if roughness > 0.0 { cause } else { Cause::None }, ..self }
    }

    /// Wider by the rounding of one operation.
    pub(super) fn rounded(self) -> Self {
        let (error, [low, high]) = (f64::EPSILON * self.magnitudes()[1], self.range);
        Self { bulge: self.bulge + error, range: [low - error, high + error], ..self }
    }

    /// Nothing is known of it but its range.
    pub(super) fn erratic(ends: [f64; 2], range: [f64; 2], cause: Cause) -> Self {
        Self::new(ends, f64::INFINITY, range).rough(f64::INFINITY, cause)
    }

    /// It is one number, or has no value all along.
    #[inline]
    pub fn is_constant(&self) -> bool {
        self.range[0].partial_cmp(&self.range[1]) != Some(std::cmp::Ordering::Less)
    }

    pub fn width(&self) -> f64 {
        if self.is_constant() { 0.0 } else { self.range[1] - self.range[0] }
    }

    pub(super) fn rise(&self) -> f64 {
        (self.ends[1] - self.ends[0]).abs()
    }

    /// The least and the greatest magnitude.
    pub(super) fn magnitudes(&self) -> [f64; 2] {
        let [low, high] = self.range;
        [low.max(-high).max(0.0), high.max(-low)]
    }

    pub(super) fn negated(self) -> Self {
        Self { ends: self.ends.map(|x| -x), range: [-self.range[1], -self.range[0]], ..self }
    }

    #[inline]
    pub(super) fn plus(&self, other: &Self) -> Self {
        let sum = |a: [f64; 2], b: [f64; 2]| [a[0] + b[0], a[1] + b[1]];
        let [low, high] = sum(self.range, other.range);
        // ∞ − ∞ may be anything.
        let is_lost = |bound: f64| bound.is_nan() && !(self.range[0].is_nan() || other.range[0].is_nan());
        let range = if is_lost(low) || is_lost(high) { EVERYTHING } else { [low, high] };
        Self::new(sum(self.ends, other.ends), self.bulge + other.bulge, range)
            .rough(self.roughness + other.roughness, self.cause.and(other.cause))
    }

    pub(super) fn minus(&self, other: &Self) -> Self {
        self.plus(&other.negated())
    }

    /// The product of two chords leaves its own chord by a quarter of the product of their rises.
    #[inline]
    pub(super) fn product(&self, other: &Self) -> Self {
        let ([a, b], [c, d]) = (self.range, other.range);
        let ([p, q], [r, s]) = (ordered([times(a, c), times(a, d)]), ordered([times(b, c), times(b, d)]));
        let (size, other_size) = (self.magnitudes()[1], other.magnitudes()[1]);
        let spread = |own: f64, others: f64| times(own, other_size) + times(others, size);
        let bulge = spread(self.bulge, other.bulge) + self.rise() * other.rise() / 4.0;
        Self::new([0, 1].map(|end| self.ends[end] * other.ends[end]), bulge, [p.min(r), q.max(s)])
            .rough(spread(self.roughness, other.roughness), self.cause.and(other.cause))
    }

    /// f of it, from f at its ends, and the ranges of f and of f′ over its own.
    #[inline]
    pub(super) fn mapped(&self, ends: [f64; 2], range: [f64; 2], slopes: [f64; 2]) -> Self {
        let steepest = slopes[0].abs().max(slopes[1].abs());
        let bulge = times(steepest, self.bulge) + times((slopes[1] - slopes[0]).abs(), self.rise()) / 4.0;
        Self::new(ends, bulge, range).rough(times(steepest, self.roughness), self.cause)
    }

    /// All its variation may lie between samples, if the function that gave it `is_steep` here.
    pub(super) fn steep_if(self, is_steep: bool) -> Self {
        if is_steep { self.rough(f64::INFINITY, Cause::Steep) } else { self }
    }

    /// The cause of a branch at `node` on this number, which may pass a threshold. `has_changed` says
    /// whether the branch differs at the two ends.
    pub(super) fn switch(&self, node: u32, has_changed: bool) -> Cause {
        let is_monotone = self.cause == Cause::None && 4.0 * self.bulge <= self.rise();
        if has_changed && is_monotone { Cause::Switch(node) } else { Cause::Branches }
    }
}

pub(super) const EVERYTHING: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];
