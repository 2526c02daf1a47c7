//! `world.ray` as a formula, where it can meet only a few planes, balls and boxes.

use std::array::from_fn;

use super::value::{Val, join};
use super::{Flow, Lowerer, decline};
use crate::geometry::Convex;
use crate::kernel::{Scalar, Truth, dot, norm, tracking};
use crate::model::{Thing, Value};
use crate::script::builtins::Math;
use crate::world::{Query, World};

const MAX_THINGS: usize = 12;

type Vector = [Scalar; 3];

#[derive(Clone, Copy, Debug)]
enum Form {
    Plane,
    Ball(f64),
    /// By its half sizes.
    Box([f64; 3]),
}

/// `None` if they are too many, or one has another shape. No derivative follows a shape's sizes, so there are none then either.
fn things(world: &World, query: &Query) -> Option<Vec<(Thing, Form)>> {
    let (model, mut all) = (world.model(), Vec::new());
    for index in
        (0..model.body_count() + model.planes.len()).filter(|&it| query.admits(model.material_at(it)))
    {
        let form =
            match model.bodies.items().get(index).map(|body| (body.radius, body.rigid().map(|it| &it.shape)))
            {
                None => Form::Plane,
                Some((0.0, None) | (_, Some(None))) => continue,
                Some((radius, None)) => Form::Ball(radius),
                Some((_, Some(Some(shape)))) => match shape.centered_convex()? {
                    &Convex::Round { half: 0.0, radius } => Form::Ball(radius),
                    Convex::Polytope(it) => Form::Box(it.half?.into()),
                    _ => return None,
                },
            };
        (all.len() < MAX_THINGS).then(|| all.push((model.thing_at(index), form)))?;
    }
    (tracking::epoch() == 0 && !world.settings().periodic.repeats()).then_some(all)
}

/// Where a line enters a solid, with the normal there, and where it leaves. It misses unless the first is the lesser.
struct Chord {
    entry: Scalar,
    normal: Vector,
    exit: Scalar,
}

impl Chord {
    /// Of all below a plane, over which the line starts at this `height`.
    fn below(normal: Vector, height: Scalar, along: Vector) -> Self {
        let rate = dot(&normal, &along);
        let (crossing, never) =
            (-height / rate, height.at_most(0.0).select(f64::NEG_INFINITY, f64::INFINITY));
        let entry = rate.less(0.0).select(crossing, rate.equals(0.0).select(never, f64::NEG_INFINITY));
        Self { entry, normal, exit: (-rate).less(0.0).select(crossing, f64::INFINITY) }
    }

    fn within(self, other: Self) -> Self {
        let is_later = self.entry.less(other.entry);
        let normal = from_fn(|axis| is_later.select(other.normal[axis], self.normal[axis]));
        Self {
            entry: is_later.select(other.entry, self.entry),
            normal,
            exit: other.exit.less(self.exit).select(other.exit, self.exit),
        }
    }

    /// The line starts at this `offset` from the centre.
    fn of_ball(radius: f64, offset: Vector, along: Vector) -> Self {
        let middle = -dot(&offset, &along);
        let nearest: Vector = from_fn(|axis| offset[axis] + middle * along[axis]);
        let square = radius * radius - dot(&nearest, &nearest);
        let (misses, half) = (square.less(0.0), square.less(0.0).select(1.0, square).sqrt());
        let normal = from_fn(|axis| (nearest[axis] - half * along[axis]) / radius);
        Self { entry: misses.select(f64::INFINITY, middle - half), normal, exit: middle + half }
    }
}

impl Lowerer<'_> {
    fn as_vector(&mut self, value: &Val) -> Flow<Vector> {
        let value = self.apply("vec3", vec![value.clone()])?;
        Ok(self.numeric(&value)?.vector()?)
    }

    fn chord(&mut self, (thing, form): (Thing, Form), origin: Vector, along: Vector) -> Flow<Chord> {
        let center = self.part_property(thing, if let Form::Plane = form { "point" } else { "pos" })?;
        let center = self.as_vector(&center)?;
        let offset: Vector = from_fn(|axis| origin[axis] - center[axis]);
        let below = |normal: Vector, level: f64| Chord::below(normal, dot(&normal, &offset) - level, along);
        Ok(match form {
            Form::Ball(radius) => Chord::of_ball(radius, offset, along),
            Form::Plane => {
                below(self.part_property(thing, "normal").and_then(|it| self.as_vector(&it))?, 0.0)
            }
            Form::Box(half) => {
                let (rot, mut faces) = (self.part_property(thing, "rot")?, Vec::new());
                for (axis, half) in half.into_iter().enumerate() {
                    let unit = Val::Math(Math::Vector(from_fn(|at| f64::from(at == axis).into())));
                    let normal =
                        self.apply("*", vec![rot.clone(), unit]).and_then(|it| self.as_vector(&it))?;
                    faces.extend([below(normal, half), below(normal.map(|it| -it), half)]);
                }
                faces.into_iter().reduce(Chord::within).expect("a box has faces")
            }
        })
    }

    fn one_or_many(&mut self, value: Val) -> Flow<Vec<Val>> {
        Ok(match self.open(value)? {
            Val::Array(items) => items.to_vec(),
            one => vec![one],
        })
    }

    pub(super) fn ray(&mut self, origin: &Val, direction: &Val, options: Option<&Val>) -> Flow<Val> {
        let (mut query, mut max, mut skip) = (Query::new(), Scalar::from(f64::INFINITY), Vec::new());
        let options = match options.map(|it| self.open(it.clone())).transpose()? {
            Some(Val::Map(entries)) => entries,
            None | Some(Val::Unit) => Default::default(),
            Some(other) => return decline(format!("the options of its `ray` are {}", other.describe())),
        };
        for (key, value) in options.iter().filter(|it| !matches!(it.1, Val::Unit)) {
            match key.as_str() {
                "max" => max = self.numeric(value)?.number()?,
                "skip" => skip = self.one_or_many(value.clone())?,
                "layers" => {
                    let name = |it: Val| {
                        if let Val::Text(name) = it {
                            Ok(name.into())
                        } else {
                            decline("a layer of its `ray` varies")
                        }
                    };
                    query.layers =
                        Some(self.one_or_many(value.clone())?.into_iter().map(name).collect::<Flow<_>>()?);
                }
                other => return decline(format!("its `ray` has the option `{other}`")),
            }
        }
        let (watched, name) = (query.clone(), format!("what a ray may meet in {:?}", query.layers));
        self.steady(name, Box::new(move |world| Ok(Value::Text(format!("{:?}", things(world, &watched))))))?;
        let Some(things) = things(self.world, &query) else {
            return decline(format!(
                "its `ray` may meet more than {MAX_THINGS} things, or other shapes than planes, balls and boxes"
            ));
        };
        let (origin, direction) = (self.as_vector(origin)?, self.as_vector(direction)?);
        let along = direction.map(|it| it / norm(&direction));
        self.fault_if(dot(&along, &origin).is_nan() | !Scalar::ZERO.at_most(max));
        let (mut is_hit, mut distance, mut normal, mut cases) =
            (Truth::FALSE, max, along, Vec::<(Truth, Val)>::new());
        for (thing, form) in things {
            let chord = self.chord((thing, form), origin, along)?;
            let (is_within, entry) = (chord.entry.less(0.0), chord.entry.less(0.0).select(0.0, chord.entry));
            let is_nearer = entry.less(distance) | (!is_hit & entry.equals(distance));
            let mut wins =
                entry.at_most(chord.exit) & entry.less(f64::INFINITY) & (-chord.exit).less(0.0) & is_nearer;
            for skipped in &skip {
                wins = wins & !self.equal(skipped, &Val::Part(thing))?;
            }
            (is_hit, distance) = (is_hit | wins, wins.select(entry, distance));
            normal =
                from_fn(|axis| wins.select(is_within.select(-along[axis], chord.normal[axis]), normal[axis]));
            cases.iter_mut().for_each(|case| case.0 = case.0 & !wins);
            cases.push((wins, Val::Part(thing)));
        }
        if cases.is_empty() {
            return Ok(Val::Unit);
        }
        let other = join(&cases.iter().map(|it| (it.0, &it.1)).collect::<Vec<_>>(), &mut self.maybe_floats);
        let [point, normal] = [from_fn(|axis| origin[axis] + distance * along[axis]), normal]
            .map(|it| Val::Math(Math::Vector(it)));
        let entries =
            [("other", other), ("point", point), ("normal", normal), ("distance", Val::float(distance))];
        let hit = Val::map(entries.map(|(key, value)| (key.into(), value)));
        Ok(join(&[(is_hit, &hit), (!is_hit, &Val::Unit)], &mut self.maybe_floats))
    }
}
