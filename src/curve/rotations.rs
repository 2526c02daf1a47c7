//! Curves of rotations. From one key to the next they take the short way.

use nalgebra::Quaternion;

use super::pieces::Pieces;
use super::points::{Chord, Points, Spacing};
use super::series::{self, Series};
use super::tangents::{around, from_end, middle_slope};
use super::{AnyCurve, Curve, Form, PieceKind, Point, Traits};
use crate::error::{Error, Result};
use crate::geometry::{Quat, Vec3};
use crate::kernel::{Binary, Scalar, Unary, norm};

/// The share `u` of a turn [w, x, y, z], which goes the short way.
pub(crate) fn slerp([w, axis @ ..]: [Scalar; 4], u: Scalar) -> [Scalar; 4] {
    let (sine, sign) = (norm(&axis), w.less(0.0).select(-1.0, 1.0));
    let half = u * sine.binary(Binary::Atan2, w.abs());
    let scale = sign * sine.equals(0.0).select(u, half.unary(Unary::Sin) / sine);
    [half.unary(Unary::Cos), scale * axis[0], scale * axis[1], scale * axis[2]]
}

fn times(a: Point, b: Point) -> Point {
    (Quaternion::from(a) * Quaternion::from(b)).coords
}

/// The quaternion of the turn by the vector `angle`: exp(angle / 2), by scaling and squaring.
fn exponential(angle: &[Point]) -> Series<Point> {
    const TERMS: usize = 14;
    let squarings = (2.0 * angle[0].norm()).log2().ceil().clamp(0.0, 60.0) as i32;
    let small: Series<Point> = angle.iter().map(|term| term * 0.5f64.powi(squarings + 1)).collect();
    let mut sum: Series<Point> = smallvec::smallvec![Point::zeros(); angle.len()];
    for k in (1..TERMS + angle.len()).rev() {
        sum = series::product(&small, &sum, |a, b| times(a, b) / k as f64);
        sum[0].w += 1.0;
    }
    (0..squarings).fold(sum, |root, _| series::product(&root, &root, times))
}

/// The rate of a turn's vector `angle` at which the turned body has the angular velocity `omega`, in its own axes.
fn rate_of_angle(angle: Vec3, omega: Vec3) -> Vec3 {
    let half = angle.norm() / 2.0;
    let factor = if half < 1e-4 { 1.0 / 12.0 } else { (1.0 - half / half.tan()) / angle.norm_squared() };
    omega + angle.cross(&omega) / 2.0 + factor * angle.cross(&angle.cross(&omega))
}

/// Each segment turns on from its key by a cubic vector, in the key's axes.
struct RotationSpline {
    keys: Vec<Point>,
    angles: Pieces,
}

impl Form for RotationSpline {
    fn expand(&self, u: f64, terms: &mut [Point]) -> Result<()> {
        let key = self.keys[self.angles.expand_in_segment(u, terms)];
        exponential(terms).into_iter().zip(terms).for_each(|(turn, term)| *term = times(key, turn));
        Ok(())
    }

    fn breaks(&self) -> Result<Vec<f64>> {
        self.angles.breaks()
    }

    fn piece_kind(&self) -> PieceKind {
        PieceKind::Exact
    }
}

impl Points<Quat> {
    /// Through the rotations, with a continuous angular velocity. At each, that is Catmull and Rom's
    /// mean of the steady turns to its neighbours.
    pub fn rotation_spline(self) -> Result<Curve<Quat>> {
        self.build(|list| {
            if list.spacing != Spacing::Uniform {
                let error = Error::invalid("a `rotation_spline` has no `spacing`");
                return Err(error.with_help("give it `times`"));
            }
            let mut keys = list.keys()?;
            let mut chords = Vec::new();
            for next in 1..keys.points.len() {
                let [from, to] = [next - 1, next].map(|key| Quat::new_normalize(keys.points[key].into()));
                keys.points[next] = if from.dot(&to) < 0.0 { -to.coords } else { to.coords };
                let turn = Quaternion::from(times(from.conjugate().coords, keys.points[next]));
                let axis = turn.imag().try_normalize(0.0).unwrap_or_default();
                let angle = axis * 2.0 * turn.imag().norm().atan2(turn.w);
                chords.push(Chord::new(keys.times[next] - keys.times[next - 1], angle.push(0.0)));
            }
            let omega = |key| {
                around(&chords, key, list.is_closed)
                    .map_or(from_end(&chords, key)[0].slope, |[a, b]| middle_slope(a, b))
            };
            let traits = Traits { is_rotation: true, ..list.traits(keys.domain()) };
            let angles = Pieces::new(keys.times, 3, |index, controls| {
                let (width, angle) = (chords[index].width, chords[index].width * chords[index].slope);
                let arriving = rate_of_angle(angle.xyz(), omega(index + 1).xyz()).push(0.0);
                let third = width / 3.0;
                controls.extend([Point::zeros(), third * omega(index), angle - third * arriving, angle]);
            })?;
            Ok(AnyCurve::new(RotationSpline { keys: keys.points, angles }, traits))
        })
    }
}

/// ω = 2 q′ q*
struct AngularVelocity(AnyCurve);

impl Form for AngularVelocity {
    fn expand(&self, u: f64, terms: &mut [Point]) -> Result<()> {
        let q = self.0.series(u, terms.len() + 1)?;
        let omega = |rate, q| 2.0 * times(rate, Quaternion::from(q).conjugate().coords).xyz().push(0.0);
        terms.copy_from_slice(&series::product(&series::slope(&q), &q, omega));
        Ok(())
    }

    fn breaks(&self) -> Result<Vec<f64>> {
        self.0.breaks().map(Vec::from)
    }

    fn piece_kind(&self) -> PieceKind {
        self.0.piece_kind()
    }
}

impl AnyCurve {
    pub(super) fn angular_velocity(&self) -> Self {
        let traits = Traits { domain: self.domain(), outside: super::Outside::Extend, ..Traits::default() };
        Self::new(AngularVelocity(self.clone()), traits)
    }
}
