//! Curves within formulas. Given known numbers, each function here is the plain one, errors included.

use super::{AnyCurve, Point, series};
use crate::error::Result;
use crate::geometry::Vec3;
use crate::kernel::{External, Graph, Scalar, cross, dot, norm, tracking};

/// What a formula asks of a curve.
#[derive(Clone, Copy)]
enum Query {
    /// One part of a plain derivative.
    Part {
        order: usize,
        part: usize,
    },
    /// Which stretch between its kinks holds the parameter.
    Stretch,
    Closest,
}

struct Call(AnyCurve, Query);

struct Variations {
    terms: Vec<(Scalar, AnyCurve)>,
    _curve: AnyCurve,
}

impl AnyCurve {
    fn ask(&self, query: Query, u: Scalar) -> Scalar {
        Scalar::call(Call(self.clone(), query), [u, Scalar::ZERO, Scalar::ZERO])
    }

    fn plain_parts<const N: usize>(&self, u: Scalar, order: usize) -> [Scalar; N] {
        std::array::from_fn(|part| self.ask(Query::Part { order, part }, u))
    }

    /// x, y, z and w of a derivative, or with `order` 0 of the value. A formula has NaN for an error.
    pub fn parts(&self, u: Scalar, order: usize) -> Result<[Scalar; 4]> {
        // A formula must not hold a constant for what has derivatives.
        let u = if Graph::is_recording() && self.is_tracked() { u.independent() } else { u };
        match u.constant() {
            Some(u) => self.derivative(u, order).map(|point| point.data.0[0].map(Scalar::from)),
            None => self.as_plain(order).map(|(curve, order)| curve.plain_parts(u, order)),
        }
    }

    /// The same on a number that may be tracked, with the derivatives by its own points too.
    pub fn tracked_parts(&self, u: Scalar, order: usize) -> Result<[Scalar; 4]> {
        let (values, (curve, order)) = (self.derivative(u.value(), order)?, self.as_plain(order)?);
        let part = |part| {
            Call(curve.clone(), Query::Part { order, part }).call_tracked([u, Scalar::ZERO, Scalar::ZERO])
        };
        Ok(std::array::from_fn(|at| part(at).with_value(values[at])))
    }

    /// Notes that it changes by Σ sⱼ (cⱼ − c), where each sⱼ is tracked and has the value 0.
    pub fn track(&self, terms: Vec<(Scalar, Self)>) {
        tracking::add_note(self.address(), Variations { terms, _curve: self.clone() });
    }

    pub fn is_tracked(&self) -> bool {
        tracking::note::<Variations>(self.address()).is_some()
    }

    /// |c′ × c″| / |c′|³. Where the curve stops it is the limit, which a formula leaves to the interpreter.
    pub fn curvature(&self, u: Scalar) -> Result<Scalar> {
        self.refuse_rotation("curvature")?;
        let ([x, y, z, _], [a, b, c, _]) = (self.parts(u, 1)?, self.parts(u, 2)?);
        let speed = norm(&[x, y, z]);
        let curvature = norm(&cross([x, y, z].map(|part| part / speed), [a, b, c])) / (speed * speed);
        match (u.constant(), curvature.constant()) {
            (Some(u), Some(curvature)) if curvature.is_nan() => self.curvature_at_stop(u).map(Scalar::from),
            _ => Ok(curvature),
        }
    }

    /// If δᵐ is the first term that moves it, and δᵏ the first that bends it, κ goes as δ^(k − 2m).
    fn curvature_at_stop(&self, u: f64) -> Result<f64> {
        let terms: series::Series<Point> = self.series(u, 9)?;
        if !terms[1].norm().is_finite() {
            let [start, end] = self.domain();
            let inward = 1e-9 * (start.midpoint(end) - u);
            return Ok(self.curvature((u + inward).into())?.constant().unwrap_or(f64::NAN));
        }
        let Some(first) = (1..=4).find(|&order| terms[order] != Point::zeros()) else { return Ok(0.0) };
        let bend = |order: usize| terms[order].xyz().cross(&terms[first].xyz().normalize()).norm();
        Ok(match (first + 1..2 * first).any(|order| bend(order) > 1e-12 * terms[order].norm()) {
            true => f64::INFINITY,
            false => 2.0 * bend(2 * first) / terms[first].norm_squared(),
        })
    }

    pub fn closest_to(&self, point: [Scalar; 3]) -> Result<Scalar> {
        match point.map(Scalar::constant) {
            [Some(x), Some(y), Some(z)] => self.closest(Vec3::new(x, y, z)).map(Scalar::from),
            _ => self.length_table().map(|_| Scalar::call(Call(self.clone(), Query::Closest), point)),
        }
    }
}

impl External for Call {
    fn identity(&self) -> [usize; 2] {
        let query = match self.1 {
            Query::Stretch => 0,
            Query::Closest => 1,
            Query::Part { order, part } => 4 * (order + 1) + part,
        };
        [self.0.address(), query]
    }

    fn call(&self, args: [f64; 3]) -> f64 {
        let Self(curve, query) = self;
        match *query {
            Query::Part { order, part } => curve.plain_derivative(args[0], order).map(|point| point[part]),
            Query::Stretch => curve.kinks().map(|kinks| curve.place(kinks, args[0])),
            Query::Closest => curve.closest(args.into()),
        }
        .unwrap_or(f64::NAN)
    }

    fn partials(&self, args: [Scalar; 3], result: Scalar) -> [Option<Scalar>; 3] {
        let Self(curve, query) = self;
        match *query {
            Query::Part { order, part } => {
                [Some(curve.ask(Query::Part { order: order + 1, part }, args[0])), None, None]
            }
            Query::Stretch => [None; 3],
            // From (c − p)·c′ = 0. At an end or a corner that does not hold, and the parameter stays.
            Query::Closest => {
                let [c, v, a] = [0, 1, 2].map(|order| curve.plain_parts::<3>(result, order));
                let offset = [0, 1, 2].map(|axis| c[axis] - args[axis]);
                let rounding = 1e-8 * norm(&offset) + 1e-13 * (norm(&c) + norm(&v) * result.abs());
                let rate = dot(&v, &v) + dot(&offset, &a);
                let moves = dot(&offset, &v).abs().at_most(rounding * norm(&v)) & Scalar::ZERO.less(rate);
                v.map(|part| Some(moves.select(part / rate, 0.0)))
            }
        }
    }

    fn variation(&self, args: [f64; 3]) -> Scalar {
        let (Query::Part { .. }, Some(note)) = (self.1, tracking::note::<Variations>(self.0.address()))
        else {
            return Scalar::ZERO;
        };
        let here = self.call(args);
        note.terms.iter().fold(Scalar::ZERO, |sum, (share, other)| {
            sum + *share * (Self(other.clone(), self.1).call(args) - here)
        })
    }

    fn branch(&self, [u, ..]: [Scalar; 3]) -> Option<Scalar> {
        matches!(self.1, Query::Part { .. }).then(|| self.0.ask(Query::Stretch, u))
    }

    fn piece(&self, [u, ..]: [f64; 3]) -> f64 {
        let (Query::Part { .. }, Ok(breaks)) = (self.1, self.0.breaks()) else { return 0.0 };
        let ((within, laps), count) = (self.0.fold(u), (breaks.len() - 1) as f64);
        match laps {
            f64::NEG_INFINITY => -1.0,
            f64::INFINITY => count,
            _ => laps * count + super::interval_of(breaks, within) as f64,
        }
    }
}
