//! Springs, closures, gravitation and wind.

use std::sync::Arc;

use super::stage::{Attached, Call, Six, Stage};
use super::{End, Expression, Maker, Mechanics, triple};
use crate::error::Result;
use crate::kernel::tracking::Vector;
use crate::kernel::{Branches, Scalar};
use crate::model::{ElementData, Input, Role, SpringData, SpringId, Tracked};
use crate::sensitivity::algebra::{Moving, Triple};
use crate::sensitivity::unsupported;

pub(super) struct Spring {
    pub id: SpringId,
    pub ends: [End; 2],
    pub k: Scalar,
    pub damping: Scalar,
    pub rest: Scalar,
    pub law: Option<Arc<Expression>>,
}

pub(super) enum Element {
    Law {
        role: Role,
        function: Arc<Expression>,
        targets: Vec<End>,
        rows: Arc<[usize]>,
        cutoff: Option<Scalar>,
    },
    Gravitation {
        g: Scalar,
        softening: Scalar,
    },
    Wind {
        density: Scalar,
        air: Arc<Expression>,
        triangles: Vec<[usize; 3]>,
    },
    Pressure {
        law: Arc<Expression>,
        triangles: Vec<[usize; 3]>,
    },
    Groups(Vec<super::elements::Group>),
}

impl Element {
    pub fn has_cutoff(&self) -> bool {
        matches!(self, Self::Law { cutoff: Some(_), .. })
    }
}

impl Mechanics {
    /// In a world of plain springs: the other forces on the particles, in three columns, or none.
    pub(super) fn other_forces(&self, t: Scalar, y: &Vector, branches: &mut Branches) -> Vec<Scalar> {
        if self.elements.is_empty() {
            return Vec::new();
        }
        let (n, may_compile) = (self.bodies.len(), branches.are_free() || !self.has_branches);
        let compiled = |element: &Element| {
            let Element::Law { function, targets, rows, .. } = element else { return None };
            let is_on_centres = !rows.is_empty() && targets.iter().all(|it| matches!(it, End::Body(_)));
            let function = Some(function).filter(|_| is_on_centres)?;
            Some((function.forces_on(rows, (self.time(t), y), &self.masses)?, rows.clone()))
        };
        let mut forces = vec![Scalar::ZERO; 3 * n];
        if let Some(all) =
            may_compile.then(|| self.elements.iter().map(compiled).collect::<Option<Vec<_>>>()).flatten()
        {
            for (own, rows) in all {
                let places = (0..3).flat_map(|axis| rows.iter().map(move |row| axis * n + row));
                places.enumerate().for_each(|(at, place)| forces[place] = forces[place].plus(own.at(at)));
            }
        } else {
            let mut loads = Loads(vec![[Triple::ZERO; 2]; n]);
            self.stage(t, &y.scalars()).add_elements(&mut loads, branches);
            loads.0.iter().enumerate().for_each(|(row, load)| self.set_columns(&mut forces, 0, row, load[0]));
        }
        forces
    }
}

impl Maker<'_> {
    pub(super) fn spring(&mut self, id: SpringId, spring: &SpringData) -> Result<Spring> {
        let own = self.tracks.of(id);
        let [k, damping, rest] = [("k", spring.k), ("damping", spring.damping), ("rest", spring.rest)]
            .map(|(name, value)| own.entry(name).number(value));
        let law = spring.law.as_ref().map(|law| self.expression(law, Role::SpringLaw, &[])).transpose()?;
        Ok(Spring { id, ends: self.ends(&spring.ends, own)?, k, damping, rest, law })
    }

    pub(super) fn element(&mut self, data: &ElementData, own: &Tracked) -> Result<Element> {
        let cx = self.cx;
        Ok(match (data.name, &data.closure) {
            ("gravitation", _) => {
                let [g, softening, theta] = data.parameters.values();
                if theta > 0.0 && cx.body_count() >= crate::thresholds::MIN_BODIES_IN_TREE {
                    return Err(unsupported("gravitation with a `theta`"));
                }
                Element::Gravitation {
                    g: own.entry("G").number(g),
                    softening: own.entry("softening").number(softening),
                }
            }
            ("wind", Some((air, role))) => {
                let triangles = data.surface_in(cx).rows(cx);
                let density = own.entry("density").number(data.parameters.values::<1>()[0]);
                Element::Wind { density, air: self.expression(air, *role, &[])?, triangles }
            }
            (_, Some((law, role @ Role::Pressure))) => Element::Pressure {
                law: self.expression(law, *role, &[])?,
                triangles: crate::forces::pressure::pressed_triangles(data, cx),
            },
            (_, Some((_, Role::Element))) => Element::Groups(self.groups(data, own)?),
            (name, &Some((ref function, role)))
                if name == role.name() && role.subjects() > 0 && !role.is_sum() =>
            {
                let (rows, [cutoff]) = (data.targets.rows(cx), data.parameters.values());
                let target =
                    |(at, &row): (usize, &usize)| match data.targets.0.as_ref().and_then(|it| it[at].1) {
                        Some(local) => End::Offset(row, triple(own.entry("targets").item(at), local)),
                        None => End::Body(row),
                    };
                let cutoff =
                    (cutoff.is_finite() && role.subjects() == 2).then(|| own.entry("cutoff").number(cutoff));
                let targets = rows.iter().enumerate().map(target).collect();
                Element::Law {
                    role,
                    function: self.expression(function, role, &rows)?,
                    targets,
                    rows: rows.into(),
                    cutoff,
                }
            }
            (name, _) => return Err(unsupported(&format!("`{name}`"))),
        })
    }
}

/// For each body.
pub(super) struct Loads(pub Vec<Six>);

impl Loads {
    pub fn add(&mut self, body: usize, [force, torque]: Six) {
        self.0[body][0] += force;
        self.0[body][1] += torque;
    }
}

impl Stage<'_> {
    fn push_at(&self, loads: &mut Loads, body: usize, point: Triple, force: Triple) {
        let arm = if self.mechanics.bodies[body].rigid.is_some() {
            point - self.frames[body].pos
        } else {
            Triple::ZERO
        };
        loads.add(body, [force, arm.cross(force)]);
    }

    /// Its ends, the vector from the first to the second, its length, and its tension.
    pub fn measure(&self, spring: &Spring, branches: &mut Branches) -> ([Attached; 2], Triple, [Scalar; 2]) {
        let ends = spring.ends.each_ref().map(|end| self.attach(end, branches));
        let offset = ends[1].1 - ends[0].1;
        let length = offset.at.norm();
        let is_elastic = spring.law.is_none() && spring.damping.constant() == Some(0.0);
        let rate = if is_elastic || length.value() == 0.0 {
            Scalar::ZERO
        } else {
            offset.at.dot(offset.rate) / length
        };
        let call = Call { numbers: Triple([length, rate, Scalar::ZERO]), ..Call::NONE };
        let by_law =
            spring.law.as_ref().map_or(Scalar::ZERO, |law| self.run(law, &call, branches).values()[0]);
        (ends, offset.at, [length, spring.k * (length - spring.rest) + spring.damping * rate + by_law])
    }

    pub fn add_springs(&self, loads: &mut Loads, branches: &mut Branches) {
        for spring in &self.mechanics.springs {
            let (ends, offset, [length, tension]) = self.measure(spring, branches);
            let force = offset
                * if length.value() > 0.0 {
                    tension / length
                } else {
                    spring.k * f64::from(spring.rest.value() == 0.0)
                };
            for ((body, point, _), force) in ends.into_iter().zip([force, -force]) {
                body.into_iter().for_each(|body| self.push_at(loads, body, point.at, force));
            }
        }
    }

    /// Each call of a law, with 1 if it counts and 0 if it lies beyond the cutoff.
    fn for_each_call(
        &self,
        element: &Element,
        branches: &mut Branches,
        visit: &mut dyn FnMut(&Call, f64, &mut Branches),
    ) {
        let Element::Law { role, targets, cutoff, .. } = element else { return };
        let targets: Vec<_> = targets.iter().map(|end| self.attach(end, branches)).collect();
        for (index, first) in targets.iter().enumerate() {
            for second in if role.subjects() == 1 { &targets[index..=index] } else { &targets[index + 1..] } {
                let call = Call {
                    rows: [first, second].map(|it| it.0.unwrap_or(0)),
                    points: [first.1, second.1],
                    ..Call::NONE
                };
                let counts =
                    cutoff.is_none_or(|cutoff| branches.less((second.1.at - first.1.at).norm(), cutoff));
                if counts || self.has_branching_law(element) {
                    visit(&call, f64::from(counts), branches);
                }
            }
        }
    }

    /// Then every call is made, so that each branch keeps its place.
    fn has_branching_law(&self, element: &Element) -> bool {
        matches!(element, Element::Law { function, .. } if function.has_branches())
    }

    pub fn add_elements(&self, loads: &mut Loads, branches: &mut Branches) {
        for element in &self.mechanics.elements {
            match element {
                Element::Law { role, function, .. } => {
                    self.for_each_call(element, branches, &mut |call, share, branches| {
                        let results = self.run(function, call, branches);
                        if share == 0.0 {
                            return;
                        }
                        match role {
                            Role::Torque => {
                                loads.add(call.rows[0], [Triple::ZERO, Triple::of(results.values())])
                            }
                            Role::Force | Role::PairForce => {
                                let force = Triple::of(results.values());
                                for (subject, force) in
                                    [force, -force].into_iter().enumerate().take(role.subjects())
                                {
                                    self.push_at(loads, call.rows[subject], call.points[subject].at, force);
                                }
                            }
                            _ => results
                                .gradient(0)
                                .for_each(|(input, slope)| self.add_along(loads, input, call, -slope)),
                        }
                    })
                }
                &Element::Gravitation { g, softening } => self.for_each_pair(|a, b, offset| {
                    let square = offset.dot(offset) + softening * softening;
                    let force =
                        offset * (g * self.frames[a].mass * self.frames[b].mass / (square * square.sqrt()));
                    loads.0[a][0] += force;
                    loads.0[b][0] += -force;
                }),
                Element::Pressure { law, triangles } => self.add_pressure(law, triangles, loads, branches),
                Element::Groups(groups) => {
                    groups.iter().for_each(|group| self.add_group(group, loads, branches))
                }
                Element::Wind { density, air, triangles } => {
                    triangles
                        .iter()
                        .for_each(|corners| self.add_wind(loads, corners, (*density, air), branches));
                }
            }
        }
    }

    fn for_each_pair(&self, mut visit: impl FnMut(usize, usize, Triple)) {
        let len = self.mechanics.bodies.len();
        (0..len)
            .for_each(|a| (a + 1..len).for_each(|b| visit(a, b, self.frames[b].pos - self.frames[a].pos)));
    }

    /// A generalised force along an input of a potential.
    fn add_along(&self, loads: &mut Loads, input: &Input, call: &Call, amount: Scalar) {
        match *input {
            Input::Motion { subject, component } => {
                self.push_at(
                    loads,
                    call.rows[subject],
                    call.points[subject].at,
                    Triple::along(component, amount),
                );
            }
            Input::Spin { subject, component } => {
                loads.add(call.rows[subject], self.load_along(call.rows[subject], component, amount))
            }
            Input::Captured { body, component } if let Some(&row) = self.mechanics.rows.get(&body) => {
                loads.add(row, self.load_along(row, component, amount));
            }
            Input::Total { axis, .. } => {
                let per_mass = amount / self.whole_mass();
                loads
                    .0
                    .iter_mut()
                    .zip(&self.frames)
                    .for_each(|(load, it)| load[0] += Triple::along(axis, per_mass * it.mass));
            }
            _ => {}
        }
    }

    /// With N = (b − a) × (c − a) and w = u·N, each corner's share is ρ w |w| N / (12 |N|²).
    fn add_wind(
        &self,
        loads: &mut Loads,
        corners: &[usize; 3],
        (density, air): (Scalar, &Expression),
        branches: &mut Branches,
    ) {
        let [a, b, c] = corners.map(|row| self.frames[row]);
        let call = Call { numbers: (a.pos + b.pos + c.pos) * (1.0 / 3.0), ..Call::NONE };
        let flow =
            Triple::of(self.run(air, &call, branches).values()) - (a.vel + b.vel + c.vel) * (1.0 / 3.0);
        let normal = (b.pos - a.pos).cross(c.pos - a.pos);
        let (w, square) = (flow.dot(normal), normal.dot(normal));
        if square.value() > 0.0 {
            let share = normal * (density * w * w.abs() / (12.0 * square));
            corners.iter().for_each(|&row| loads.0[row][0] += share);
        }
    }

    /// All but uniform gravity.
    pub fn loads(&self, branches: &mut Branches) -> Loads {
        let mut loads = Loads(vec![[Triple::ZERO; 2]; self.mechanics.bodies.len()]);
        self.add_springs(&mut loads, branches);
        self.add_elements(&mut loads, branches);
        loads
    }

    pub fn potential_energy(&self) -> Scalar {
        let (mechanics, branches) = (self.mechanics, &mut Branches::default());
        let frames = self.frames[..mechanics.bodies.len()].iter();
        let mut energy = frames
            .fold(self.energies_of_joints()[1], |sum, it| sum - it.mass * mechanics.gravity.dot(it.pos));
        for spring in &mechanics.springs {
            let stretch = self.measure(spring, branches).2[0] - spring.rest;
            energy = energy + spring.k * stretch * stretch / 2.0;
        }
        for element in &mechanics.elements {
            match element {
                Element::Law { role, function, cutoff, .. } if role.is_potential() => {
                    self.for_each_call(element, branches, &mut |call, share, branches| {
                        let mut at = |call: &Call| self.run(function, call, branches).values()[0];
                        let [first, second] = call.points;
                        let shifted = |cutoff| Moving {
                            at: first.at + (second.at - first.at).unit() * cutoff,
                            ..second
                        };
                        let level = cutoff
                            .map_or(Scalar::ZERO, |it| at(&Call { points: [first, shifted(it)], ..*call }));
                        energy = if share == 0.0 { energy } else { energy + at(call) - level };
                    });
                }
                &Element::Gravitation { g, softening } => self.for_each_pair(|a, b, offset| {
                    let distance = (offset.dot(offset) + softening * softening).sqrt();
                    energy = energy - g * self.frames[a].mass * self.frames[b].mass / distance;
                }),
                Element::Groups(groups) => {
                    energy = groups.iter().fold(energy, |sum, it| sum + self.energy_of_group(it, branches))
                }
                _ => {}
            }
        }
        energy
    }
}
