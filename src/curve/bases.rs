//! Curves that only come near their points: Bézier curves, B-splines and NURBS.

use super::blend::Windows;
use super::pieces::{MAX_DEGREE, Pieces, Rational, mix};
use super::points::{List, Points, Spacing, check_order, wrong_count};
use super::{AnyCurve, Curve, CurveValue, Point};
use crate::check::positive;
use crate::error::{Error, Result};

fn check_degree(degree: usize) -> Result<usize> {
    match degree {
        1..=MAX_DEGREE => Ok(degree),
        _ => Err(Error::invalid(format!("the `degree` must be from 1 to {MAX_DEGREE}, not {degree}"))
            .with_help("`degree: 3` gives cubic pieces")),
    }
}

/// All the knots, with those that a closed curve has again beyond its period.
fn full_knots(list: &List, degree: usize, given: Option<&[f64]>) -> Result<Vec<f64>> {
    let len = list.points.len();
    if let Some(knots) = given {
        let (needed, why) = match list.is_closed {
            true => (len + 1, "a closed curve needs one period: the number of points, plus 1"),
            false => (len + degree + 1, "that is the number of points, plus the degree, plus 1"),
        };
        if knots.len() != needed {
            return Err(wrong_count("knots", needed, knots.len(), why));
        }
        if list.times.is_some() || list.spacing != Spacing::Uniform {
            return Err(Error::invalid("a curve with `knots` has no `times` and no `spacing`"));
        }
        check_order("knots", knots, false)?;
    }
    let segments = if list.is_closed { len } else { len - degree };
    let breaks = match (given, list.plain_breaks(segments)?) {
        (Some(knots), _) if !list.is_closed => return Ok(knots.into()),
        (Some(knots), _) => knots.into(),
        (_, Some(breaks)) => breaks,
        _ if list.is_closed => list.distinct_parameters()?,
        // De Boor's averages, with which each point pulls hardest near its own time.
        _ => {
            let times = list.distinct_parameters()?;
            let means =
                times[1..len - 1].windows(degree).map(|near| near.iter().sum::<f64>() / degree as f64);
            [times[0]].into_iter().chain(means).chain([times[len - 1]]).collect()
        }
    };
    let knot = |index: isize| match list.is_closed {
        true if !(0..=len as isize).contains(&index) => {
            let laps = index.div_euclid(len as isize) as f64;
            breaks[index.rem_euclid(len as isize) as usize] + laps * (breaks[len] - breaks[0])
        }
        _ => breaks[index.clamp(0, segments as isize) as usize],
    };
    Ok((-(degree as isize)..=(segments + degree) as isize).map(knot).collect())
}

/// Turns a span's de Boor points into its Bézier points, by inserting each of its ends `degree` times.
/// It lies between the middle two of the 2 × `degree` knots.
fn to_bezier(controls: &mut [Point], knots: &[f64]) {
    let degree = controls.len() - 1;
    let (start, end) = (knots[degree - 1], knots[degree]);
    for round in 1..degree {
        for at in 0..degree - round {
            let (low, high) = (knots[at + round - 1], knots[at + degree]);
            controls[at] = mix(controls[at], controls[at + 1], (start - low) / (high - low));
        }
    }
    for round in 1..degree {
        for at in (round + 1..=degree).rev() {
            controls[at] =
                mix(controls[at - 1], controls[at], (end - start) / (knots[degree + at - round] - start));
        }
    }
}

fn bspline(
    list: &List,
    degree: Option<usize>,
    knots: Option<&[f64]>,
    control: impl Fn(usize) -> Point,
) -> Result<Pieces> {
    let len = list.points.len();
    let degree = check_degree(degree.unwrap_or(if list.is_closed { 3 } else { 3.min(len - 1) }))?;
    if !list.is_closed {
        list.require_points(degree + 1, &format!("a B-spline of degree {degree}"))?;
    }
    let knots = full_knots(list, degree, knots)?;
    let spans: Vec<usize> =
        (degree..knots.len() - degree - 1).filter(|&at| knots[at] < knots[at + 1]).collect();
    let Some(&last) = spans.last() else {
        return Err(Error::invalid("these `knots` leave the curve no domain")
            .with_help(format!("it runs from knots[{degree}] to knots[{len}], which must differ")));
    };
    let breaks = spans.iter().chain([&(last + 1)]).map(|&at| knots[at]).collect();
    // A closed curve starts near its first point.
    let shift = if list.is_closed { len - (degree - 1) / 2 % len } else { 0 };
    Pieces::new(breaks, degree, |index, controls| {
        let (first, start) = (spans[index] - degree, controls.len());
        controls.extend((first..=first + degree).map(|at| control((at + shift) % len)));
        to_bezier(&mut controls[start..], &knots[first + 1..][..2 * degree]);
    })
}

impl<V: CurveValue<Rate = V>> Points<V> {
    /// One Bézier curve; or with a `degree`, a chain of them that share their ends.
    pub fn bezier(self, degree: Option<usize>) -> Result<Curve<V>> {
        self.build(|list| {
            let degree = check_degree(degree.unwrap_or(list.points.len() - usize::from(!list.is_closed)))?;
            let windows =
                Windows::new(list, degree + 1, degree, &format!("a Bézier curve of degree {degree}"))?;
            let pieces = Pieces::new(windows.breaks.clone(), degree, |index, controls| {
                controls.extend(windows.points(index))
            })?;
            Ok(list.convex_curve(pieces.domain(), pieces))
        })
    }

    /// A B-spline: cubic unless a `degree` is given or the points are too few, and on clamped integers
    /// unless `knots` are.
    pub fn bspline(self, degree: Option<usize>, knots: Option<&[f64]>) -> Result<Curve<V>> {
        self.build(|list| plain_bspline(list, degree, knots))
    }

    /// The same with a positive weight for each point, which makes exact circles.
    pub fn nurbs(self, weights: &[f64], degree: Option<usize>, knots: Option<&[f64]>) -> Result<Curve<V>> {
        self.build(|list| {
            list.require_each("weights", weights.len())?;
            if let Some(at) = weights.iter().position(|&weight| positive("", weight).is_err()) {
                positive(&format!("weights[{at}]"), weights[at])?;
            }
            if weights.iter().all(|&weight| weight == weights[0]) {
                return plain_bspline(list, degree, knots);
            }
            let origin = list.points[0];
            let pieces =
                bspline(list, degree, knots, |at| weights[at] * (list.points[at] - origin + Point::w()))?;
            Ok(list.convex_curve(pieces.domain(), Rational { pieces, origin }))
        })
    }
}

fn plain_bspline(list: &List, degree: Option<usize>, knots: Option<&[f64]>) -> Result<AnyCurve> {
    let pieces = bspline(list, degree, knots, |at| list.points[at])?;
    Ok(list.convex_curve(pieces.domain(), pieces))
}
