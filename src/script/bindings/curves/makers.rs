//! The calls that make curves.

use std::sync::Arc;

use rhai::{Array, Dynamic, GlobalRuntimeState};

use super::closures::{BLENDING, CURVE, TIMING, function};
use crate::curve::{AnyCurve, Curve, Ends, Outside, Points, Spacing, check_span};
use crate::error::{Error, Result};
use crate::geometry::Vec3;
use crate::script::api::parts_of;
use crate::script::builtins::Form;
use crate::script::convert;
use crate::script::curves::{Kind, Making, ScriptCurve};
use crate::script::freezing::freeze;
use crate::script::options::OptionMap;
use crate::script::runtime::Runtime;

const SPACINGS: [(&str, Spacing); 3] =
    [("uniform", Spacing::Uniform), ("centripetal", Spacing::Centripetal), ("chord", Spacing::Chord)];
const OUTSIDES: [(&str, Outside); 3] =
    [("clamp", Outside::Clamp), ("loop", Outside::Loop), ("extend", Outside::Extend)];
const SPLINE_ENDS: &[(&str, Ends<Vec3>)] = &[("natural", Ends::Natural), ("not_a_knot", Ends::NotAKnot)];
const LOCAL_ENDS: &[(&str, Ends<Vec3>)] = &[
    ("reflect", Ends::Reflect),
    ("repeat", Ends::Repeat),
    ("parabolic", Ends::Parabolic),
    ("second_difference", Ends::SecondDifference),
];

pub(super) struct Maker {
    pub signature: &'static str,
    pub doc: &'static str,
    /// Beside those that all curves of points have.
    options: &'static [&'static str],
    make: fn(&mut Order) -> Result<AnyCurve>,
}

const fn maker(
    signature: &'static str,
    options: &'static [&'static str],
    doc: &'static str,
    make: fn(&mut Order) -> Result<AnyCurve>,
) -> Maker {
    Maker { signature, doc, options, make }
}

/// One call of a maker.
pub(super) struct Order<'a> {
    pub runtime: &'a Arc<Runtime>,
    pub state: &'a GlobalRuntimeState,
    args: &'a [Dynamic],
    options: OptionMap,
    /// Of the curve's values, as far as it is known.
    kind: Option<Kind>,
}

pub(super) const ALL: &[Maker] = &[
    maker(
        "linear(points, options?)",
        &[],
        "Straight lines through numbers or vectors, or the one polynomial through them. Every curve of points takes `#{times, spacing: \"uniform\" | \"centripetal\" | \"chord\", closed: false, outside: \"clamp\" | \"loop\" | \"extend\"}`.",
        |order| raw(order.points()?.linear()),
    ),
    maker("polynomial(points, options?)", &[], "", |order| raw(order.points()?.polynomial())),
    maker(
        "hermite(points, tangents, options?)",
        &[],
        "A cubic spline through the points, with the given tangent (derivative) at each.",
        |order| raw(order.points()?.hermite(order.values("tangents", &order.args[1])?)),
    ),
    maker(
        "cubic_spline(points, options?)",
        &["ends"],
        "Cubics with two continuous derivatives, and `#{ends: \"natural\" | \"not_a_knot\" | [t0, t1]}`.",
        |order| raw(order.points_with_ends(SPLINE_ENDS)?.cubic_spline()),
    ),
    maker(
        "monotone_spline(points, options?)",
        &[],
        "Cubics that never overshoot, in any coordinate.",
        |order| raw(order.points()?.monotone_spline()),
    ),
    maker(
        "catmull_rom(points, options?)",
        &["ends"],
        "Cubics with p′ᵢ = scale (pᵢ₊₁ − pᵢ₋₁), where `scale` is ½ unless `cardinal` gives it; and `#{ends: \"reflect\" | \"repeat\" | \"parabolic\" | \"second_difference\" | [t0, t1]}`. A parabolic blend has the parabolic ends.",
        |order| raw(order.points_with_ends(LOCAL_ENDS)?.catmull_rom()),
    ),
    maker("cardinal(points, options?)", &["scale", "ends"], "", |order| {
        raw(order.points_with_ends(LOCAL_ENDS)?.cardinal(order.options.number("scale")?.unwrap_or(0.5)))
    }),
    maker("parabolic_blend(points, options?)", &[], "", |order| raw(order.points()?.parabolic_blend())),
    maker(
        "tcb(points, options?)",
        &["tension", "continuity", "bias", "ends"],
        "Kochanek and Bartels's spline, with `#{tension: 0, continuity: 0, bias: 0, ends}`. Each is a number, or one for each point.",
        |order| {
            let one_or_each = |name: &str, value: &Dynamic| {
                convert::as_number(value).map_or_else(|| convert::numbers(name, value), |x| Ok(vec![x]))
            };
            let [t, c, b] = ["tension", "continuity", "bias"]
                .map(|key| Ok::<_, Error>(order.options.read(key, one_or_each)?.unwrap_or(vec![0.0])));
            raw(order.points_with_ends(LOCAL_ENDS)?.tcb(&t?, &c?, &b?))
        },
    ),
    maker(
        "bezier(points, options?)",
        &["degree"],
        "One Bézier curve, from 0 to 1. `#{degree: 3}` chains cubic ones that share their ends.",
        |order| raw(order.points()?.bezier(order.count("degree")?)),
    ),
    maker(
        "bspline(points, options?)",
        &["degree", "knots"],
        "A B-spline, with `#{degree: 3, knots}`, or one with a positive weight for each point. The knots are clamped integers unless given.",
        |order| {
            let (points, degree) = (order.points()?, order.count("degree")?);
            raw(points.bspline(degree, order.options.read("knots", convert::numbers)?.as_deref()))
        },
    ),
    maker("nurbs(points, weights, options?)", &["degree", "knots"], "", |order| {
        let (weights, knots) =
            (convert::numbers("weights", &order.args[1])?, order.options.read("knots", convert::numbers)?);
        raw(order.points()?.nurbs(&weights, order.count("degree")?, knots.as_deref()))
    }),
    maker(
        "blend(points, basis, options?)",
        &["stride"],
        "A curve whose segments are weighted sums of consecutive points. `basis` is `|u| weights`, for u from 0 to 1, or a matrix M for the weights [uⁿ .. u 1] M. Each segment moves on through the points by `#{stride: 1}`.",
        blend,
    ),
    maker(
        "rotation_spline(rotations, options?)",
        &[],
        "A curve through the rotations that turns the short way, with a continuous angular velocity.",
        |order| {
            let given = convert::array("rotations", order.args[0].clone())?;
            let rotation = |(at, value)| convert::rotation(&format!("rotations[{at}]"), value, false);
            let rotations = given.iter().enumerate().map(rotation).collect::<Result<Vec<_>>>()?;
            order.kind = Some(Kind::Rotation);
            raw(order.with_options(Points::new(rotations))?.rotation_spline())
        },
    ),
    maker(
        "parametric(closure, span, options?)",
        &[],
        "`|u| number or vector` over `[u0, u1]`, with `#{outside, closed}`. A curve's closure sees its captured variables as they were when the curve was made.",
        |order| {
            let (value, form) = function(order, "closure", &order.args[0], &CURVE, span(&order.args[1])?)?;
            order.kind = Some(if form == Form::Number { Kind::Number } else { Kind::Vector });
            AnyCurve::parametric(value, order.outside()?, order.is_closed()?)
        },
    ),
    maker(
        "curve.retime(timing, span, options?)",
        &[],
        "The curve at the parameter `|t| u`, over `[t0, t1]`, with `#{outside}`. The timing may be a curve of numbers too.",
        |order| {
            let (span, base) = (span(&order.args[2])?, order.base());
            let timing = match ScriptCurve::of(&order.args[1]) {
                Some(_) => ScriptCurve::read("timing", &order.args[1], Kind::Number)?.curve,
                None => {
                    let (timing, _) = function(order, "timing", &order.args[1], &TIMING, span)?;
                    AnyCurve::parametric(timing, Outside::Extend, false)?
                }
            };
            base.retime(timing, span, order.outside()?)
        },
    ),
    maker(
        "curve.by_arc_length()",
        &[],
        "A curve with this curve's path, whose parameter is the distance along it.",
        |order| order.base().by_arc_length(),
    ),
];

fn raw<V: crate::curve::CurveValue>(curve: Result<Curve<V>>) -> Result<AnyCurve> {
    curve.map(|curve| curve.0)
}

fn span(value: &Dynamic) -> Result<[f64; 2]> {
    let span = convert::pair("span", value, "[start, end]")?;
    check_span(span).map(|()| span)
}

fn blend(order: &mut Order) -> Result<AnyCurve> {
    let (points, stride, basis) = (order.points()?, order.count("stride")?.unwrap_or(1), &order.args[1]);
    if basis.is_fnptr() {
        return raw(points.blend_by(stride, function(order, "basis", basis, &BLENDING, [0.0, 1.0])?.0));
    }
    let rows = convert::plain("basis", basis).and_then(|rows| rows.to_rows("basis"));
    let rows =
        rows.map_err(|_| convert::mismatch("basis", "a closure, `|u| weights`, or a matrix", basis))?;
    raw(points.blend_matrix(stride, &rows))
}

impl Order<'_> {
    /// The curve whose method this is.
    fn base(&mut self) -> AnyCurve {
        let base = ScriptCurve::of(&self.args[0]).expect("a method has its curve");
        self.kind = Some(base.kind);
        base.curve
    }

    fn count(&mut self, key: &str) -> Result<Option<usize>> {
        Ok(self.options.read(key, convert::count)?.map(|count| count as usize))
    }

    fn outside(&mut self) -> Result<Outside> {
        let outside = self.options.read("outside", |name, value| convert::choice(name, value, &OUTSIDES))?;
        Ok(outside.unwrap_or_default())
    }

    fn is_closed(&mut self) -> Result<bool> {
        Ok(self.options.read("closed", convert::boolean)?.unwrap_or(false))
    }

    /// All of the kind of the first point. A number lies along x.
    fn values(&mut self, name: &str, given: &Dynamic) -> Result<Vec<Vec3>> {
        let items = given
            .read_lock::<Array>()
            .ok_or_else(|| convert::mismatch(name, "an array of numbers or vectors", given))?;
        let value = |(at, item): (usize, &Dynamic)| {
            let number = convert::as_number(item).map(|x| (Kind::Number, Vec3::ith(0, x)));
            let found = number.or_else(|| Some((Kind::Vector, convert::as_vector(item)?)));
            let mismatch = |expected: &str| convert::mismatch(&format!("{name}[{at}]"), expected, item);
            let mixed = |expected: &str| mismatch(expected).with_help("don't mix numbers and vectors");
            match found {
                Some((kind, value)) if kind == *self.kind.get_or_insert(kind) => Ok(value),
                Some((Kind::Number, _)) => Err(mixed("a vector, as the first point is")),
                Some(_) => Err(mixed("a number, as the first point is")),
                None if item.is::<crate::script::builtins::Rotation>() => {
                    Err(mismatch("a number or a vector").with_help("use `rotation_spline`"))
                }
                None => Err(mismatch("a number or a vector")),
            }
        };
        items.iter().enumerate().map(value).collect()
    }

    fn with_options<V: crate::curve::CurveValue>(&mut self, mut points: Points<V>) -> Result<Points<V>> {
        if let Some(times) = self.options.read("times", convert::numbers)? {
            points = points.times(times);
        }
        let spacing = self.options.read("spacing", |name, value| convert::choice(name, value, &SPACINGS))?;
        points = points.spacing(spacing.unwrap_or_default()).outside(self.outside()?);
        Ok(if self.is_closed()? { points.closed() } else { points })
    }

    fn points(&mut self) -> Result<Points> {
        let points = Points::new(self.values("points", &self.args[0])?);
        self.with_options(points)
    }

    fn points_with_ends(&mut self, known: &[(&str, Ends<Vec3>)]) -> Result<Points> {
        let points = self.points()?;
        Ok(match self.options.take("ends") {
            None => points,
            Some(name) if name.is_string() => points.ends(convert::choice("ends", &name, known)?),
            Some(given) => {
                match given.is_array().then(|| self.values("ends", &given)).transpose()?.as_deref() {
                    Some(&[first, last]) => points.ends(Ends::Given(first, last)),
                    _ => return Err(convert::mismatch("ends", "a name, or two tangents, [t0, t1]", &given)),
                }
            }
        })
    }
}

fn find(name: &str) -> Option<&'static Maker> {
    ALL.iter().find(|maker| parts_of(maker.signature).1 == name)
}

pub(in crate::script) fn is_maker(name: &str) -> bool {
    find(name).is_some()
}

/// A method's first argument is its curve.
pub(in crate::script) fn make(
    runtime: &Arc<Runtime>,
    state: &GlobalRuntimeState,
    name: &str,
    mut args: Vec<Dynamic>,
) -> Result<ScriptCurve> {
    const MAX_DEPTH: usize = 12;
    let maker = find(name).ok_or_else(|| Error::invalid(format!("`{name}` makes no curve")))?;
    let (owner, name) = parts_of(maker.signature);
    let required = crate::script::api::arities(maker.signature).start() + usize::from(!owner.is_empty());
    if args.len() < required || (!owner.is_empty() && ScriptCurve::of(&args[0]).is_none()) {
        return Err(Error::invalid(format!("these are not the arguments of `{}`", maker.signature)));
    }
    let depth = 1 + freeze(&mut args)?;
    if depth > MAX_DEPTH {
        return Err(Error::invalid(format!("curves are nested over {MAX_DEPTH} deep"))
            .with_help("make each from the first, or from samples: `cubic_spline(curve.sample(100))`"));
    }
    let common: &[&str] = match name {
        "retime" => &["outside"],
        "parametric" => &["outside", "closed"],
        "rotation_spline" => &["times", "outside", "closed"],
        _ => &["times", "spacing", "outside", "closed"],
    };
    let options =
        OptionMap::new(args.get(required).cloned().unwrap_or_default(), &[maker.options, common].concat())?;
    let mut order = Order { runtime, state, args: &args, options, kind: None };
    let (curve, kind) = ((maker.make)(&mut order)?, order.kind.unwrap_or(Kind::Vector));
    Ok(ScriptCurve { curve, kind, making: Arc::new(Making { name, args, depth }) })
}
