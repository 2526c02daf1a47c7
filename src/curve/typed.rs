//! A curve as Rust hosts see it.

use std::marker::PhantomData;

use super::function::UserFunction;
use super::{AnyCurve, Outside, Point};
use crate::error::{Result, Warning};
use crate::geometry::{Quat, Vec3};

mod sealed {
    pub trait Packed: Copy + Send + Sync + 'static {
        /// How many numbers it has.
        const LEN: usize;
        fn to_point(self) -> super::Point;
        fn from_point(point: super::Point) -> Self;
    }
}

use sealed::Packed;

/// What a curve can give: `f64`, [`Vec3`] or [`Quat`].
pub trait CurveValue: Packed {
    /// Its derivative. That of a rotation is an angular velocity, in world axes.
    type Rate: CurveValue;
}

macro_rules! values {
    ($($value:ty, $len:literal, $rate:ty, |$this:ident| $to:expr, |$point:ident| $from:expr;)*) => {$(
        impl CurveValue for $value {
            type Rate = $rate;
        }

        impl Packed for $value {
            const LEN: usize = $len;
            fn to_point(self) -> Point { let $this = self; $to }
            fn from_point($point: Point) -> Self { $from }
        }
    )*};
}
values! {
    f64, 1, f64, |x| Point::new(x, 0.0, 0.0, 0.0), |point| point.x;
    Vec3, 3, Vec3, |v| v.push(0.0), |point| point.xyz();
    Quat, 4, Vec3, |q| q.coords, |point| Quat::new_unchecked(point.into());
}

/// A function of one number, made by [`Points`](crate::Points) or [`Curve::parametric`]. It never changes,
/// and its clones share it.
#[derive(Clone)]
pub struct Curve<V: CurveValue = Vec3>(pub(crate) AnyCurve, PhantomData<V>);

impl<V: CurveValue> std::fmt::Debug for Curve<V> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "curve over {:?}", self.domain())
    }
}

impl<V: CurveValue> Curve<V> {
    pub(super) fn of(curve: AnyCurve) -> Self {
        Self(curve, PhantomData)
    }

    /// The first and the last parameter.
    pub fn domain(&self) -> [f64; 2] {
        self.0.domain()
    }

    /// The value at any parameter.
    pub fn at(&self, u: f64) -> Result<V> {
        self.0.at(u).map(V::from_point)
    }

    /// The derivative of an order from 1 to 100. At a join it is that of the later segment.
    pub fn derivative(&self, u: f64, order: usize) -> Result<V::Rate> {
        if order == 0 && self.0.is_rotation() {
            return Err(crate::error::Error::invalid("the order of a rotation's derivative is at least 1"));
        }
        self.0.derivative(u, order).map(Packed::from_point)
    }

    /// The values at evenly spaced parameters, with both ends.
    pub fn sample(&self, count: usize) -> Result<Vec<V>> {
        Ok(self.0.sample(count)?.into_iter().map(V::from_point).collect())
    }

    /// The lowest C order over its joins: −1 where the value jumps, and infinity if nothing does.
    pub fn continuity(&self) -> Result<f64> {
        self.0.continuity()
    }

    /// The curve at the parameter that `timing` gives, with the domain of `timing`.
    pub fn retime(&self, timing: &Curve<f64>) -> Result<Self> {
        self.0.retime(timing.0.clone(), timing.domain(), timing.0.traits().outside).map(Self::of)
    }

    /// What a script would be warned of, such as weights that don't sum to one.
    pub fn warning(&self) -> Option<Warning> {
        self.0.doubt().cloned().map(Warning)
    }
}

impl<V: CurveValue<Rate = V>> Curve<V> {
    /// A closure over a span. It must be smooth there, and its derivatives come from samples.
    pub fn parametric(
        span: [f64; 2],
        outside: Outside,
        value: impl Fn(f64) -> V + Send + Sync + 'static,
    ) -> Result<Self> {
        let function =
            UserFunction::called(V::LEN, span, move |u| Ok(value(u).to_point().as_slice()[..V::LEN].into()));
        AnyCurve::parametric(function, outside, false).map(Self::of)
    }

    /// One over the radius of its bend. Numbers lie along x, and so have none.
    pub fn curvature(&self, u: f64) -> Result<f64> {
        Ok(self.0.curvature(u.into())?.constant().unwrap_or(f64::NAN))
    }

    /// The rotation that takes x to the tangent, and turns as little as it can.
    pub fn frame(&self, u: f64) -> Result<Quat> {
        self.frames()?.at(u)
    }

    /// Those frames as a curve.
    pub fn frames(&self) -> Result<Curve<Quat>> {
        self.0.frames().map(Curve::of)
    }

    /// Its length, to ten digits.
    pub fn length(&self) -> Result<f64> {
        self.0.length()
    }

    /// The same path, with the distance along it as the parameter.
    pub fn by_arc_length(&self) -> Result<Self> {
        self.0.by_arc_length().map(Self::of)
    }

    /// The parameter of its point that is nearest to this one.
    pub fn closest(&self, point: V) -> Result<f64> {
        self.0.closest(point.to_point().xyz())
    }

    /// Whether it stays in the convex hull of the points that it was made from.
    pub fn stays_in_hull(&self) -> Result<bool> {
        self.0.stays_in_hull()
    }

    /// Of a polynomial segment: highest power first, in the parameter less that of the segment's start.
    pub fn coefficients(&self, segment: usize) -> Result<Vec<V>> {
        Ok(self.0.coefficients(segment)?.into_iter().map(V::from_point).collect())
    }
}
