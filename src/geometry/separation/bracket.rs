//! Narrows a bracket about the extremum of a function that is convex or concave, and may have corners.

/// The function at one place.
#[derive(Clone, Copy)]
pub(super) struct Sample<T> {
    pub at: f64,
    pub value: f64,
    pub slope: f64,
    /// Positive before the place that is sought, and negative after it.
    pub lean: f64,
    pub found: T,
}

/// Gives the last sample, and the bracket that it was taken from.
///
/// Where the tangents at the ends cross is exact for a corner, and a secant of `lean` is fast where the
/// function is smooth. That shows as a `lean` that shrinks.
pub(super) fn narrow<T: Copy>(
    mut ends: [Sample<T>; 2],
    probe: impl Fn(f64) -> Sample<T>,
    is_done: impl Fn(&Sample<T>, &[Sample<T>; 2]) -> bool,
) -> (Sample<T>, [Sample<T>; 2]) {
    const MAX_STEPS: usize = 60;
    let (mut secant, mut has_stalled, mut steps) = (None, false, 0);
    loop {
        let [low, high] = &ends;
        let (width, is_within) = (high.at - low.at, |at: &f64| low.at < *at && *at < high.at);
        let crossing = low.at + (high.value - low.value - high.slope * width) / (low.slope - high.slope);
        let at = secant.filter(is_within).unwrap_or(match has_stalled || !crossing.is_finite() {
            true => low.at + width / 2.0,
            false => crossing.clamp(low.at, high.at),
        });
        let sample = probe(at);
        (has_stalled, steps) = (!is_within(&at) || steps % 8 == 7, steps + 1);
        if is_done(&sample, &ends) || steps == MAX_STEPS || width <= 1e-15 {
            return (sample, ends);
        }
        let side = usize::from(sample.lean < 0.0);
        let (old, other) = (std::mem::replace(&mut ends[side], sample), ends[1 - side]);
        let partner = if old.lean.abs() < other.lean.abs() { old } else { other };
        secant = (sample.lean.abs() < 0.8 * old.lean.abs() && !has_stalled)
            .then(|| at - sample.lean * (at - partner.at) / (sample.lean - partner.lean));
    }
}

/// Of a function of an angle, two samples that lean towards each other, by steps from `start` the way that it leans.
pub(super) fn around_circle<T: Copy>(start: f64, probe: impl Fn(f64) -> Sample<T>) -> Option<[Sample<T>; 2]> {
    const STEP: f64 = 0.4;
    let mut last = probe(start);
    let step = STEP.copysign(last.lean);
    (0..8).find_map(|_| {
        let next = probe(last.at + step);
        let before = std::mem::replace(&mut last, next);
        (next.lean * step <= 0.0).then_some(if step > 0.0 { [before, next] } else { [next, before] })
    })
}
