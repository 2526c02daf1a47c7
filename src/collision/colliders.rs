//! What can collide: the solid of each body and plane.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::broad_phase::Pair;
use super::neighbours::FixedBodies;
use crate::error::{Error, Result};
use crate::geometry::{Convex, Frame, Period, Piece, Placed, Pose, Shape, Vec3};
use crate::model::{Body, BodyId, Columns, Context, Mark, Material};
use crate::text;

/// What stands in for the size of a point, where a tolerance needs one.
pub(super) const POINT_SIZE: f64 = 0.1;

pub(crate) struct Solid {
    pub shape: Option<Shape>,
    /// A particle's ball, or a plane's ground.
    pub own: Option<Arc<Piece>>,
    pub reach: f64,
    pub is_free: bool,
}

impl Solid {
    pub fn pieces(&self) -> &[Piece] {
        match &self.shape {
            Some(shape) => shape.pieces(),
            None => self.own.as_deref().map_or(&[], std::slice::from_ref),
        }
    }

    fn has_sheets(&self) -> bool {
        self.shape.as_ref().is_some_and(Shape::has_sheets)
    }
}

/// The planes are counted after the bodies.
#[derive(Default)]
pub(crate) struct Colliders {
    pub solids: Vec<Option<Solid>>,
    pub planes: Vec<Pose>,
    /// The bodies that collide, and those of them that particles can hit.
    pub all: Vec<usize>,
    pub targets: Vec<usize>,
    pub linked: FxHashSet<[usize; 2]>,
    /// Whether all those bodies pass through each other, as the links of a model may.
    pub(super) is_one_group: bool,
    pub(super) fixed: FixedBodies,
    /// What a smaller particle is to an open mesh. That has no inside to push it back out of, so its radius
    /// must be more than it can sink in.
    least_on_sheets: Option<Piece>,
    /// The greatest reach of a shape.
    largest: f64,
    pub(super) period: Period,
    mark: Mark,
}

/// Whether a particle can hit it.
fn is_target(cx: &Context, body: &Body) -> bool {
    let is_ball = cx.settings.particle_collisions && body.radius > 0.0;
    body.rigid().map_or(is_ball, |rigid| rigid.shape.is_some()) && !body.material().pushes_nothing()
}

/// One that is to collide as if its radius were at least `least`.
fn ball(radius: f64, least: f64) -> Piece {
    let mut ball = Piece::new(Convex::Round { half: 0.0, radius: radius.max(least) }, Vec3::zeros());
    ball.radii = [if radius > least { radius } else { 0.0 }, radius.max(least)];
    ball
}

/// Makes a body's solid from it and its inverse mass, among shapes of which the `largest` has this reach.
pub(super) fn solid_maker(largest: f64) -> impl FnMut(&Body, f64) -> Option<Solid> {
    // A true point would slip between two things that touch.
    let least = 1e-8 * largest.min(POINT_SIZE) + 2e-11 * largest;
    // Particles in a row mostly have one radius.
    let mut last = (0.0, Arc::new(ball(0.0, least)));
    move |body, inverse_mass| {
        let shape = body.rigid().map_or(Some(None), |rigid| rigid.shape.clone().map(Some))?;
        if shape.is_none() && last.0 != body.radius {
            last = (body.radius, Arc::new(ball(body.radius, least)));
        }
        let own = shape.is_none().then(|| last.1.clone());
        let reach = shape.as_ref().map_or(body.radius, Shape::reach);
        (!body.material().pushes_nothing()).then_some(Solid {
            shape,
            own,
            reach,
            is_free: inverse_mass > 0.0,
        })
    }
}

pub(super) fn linked_rows(cx: &Context) -> FxHashSet<[usize; 2]> {
    let rows = |pair: [BodyId; 2]| {
        let [a, b] = pair.map(|id| cx.bodies.find(id));
        Some([a?.min(b?), a?.max(b?)])
    };
    cx.linked_pairs().filter_map(rows).collect()
}

impl Colliders {
    pub fn new(cx: &Context, inverse_masses: &[f64]) -> Self {
        let (model, bodies) = (cx.model, cx.model.bodies.items());
        let targets: Vec<usize> = (0..bodies.len()).filter(|&row| is_target(cx, &bodies[row])).collect();
        if model.is_collision_free || (targets.is_empty() && model.planes.len() == 0) {
            return Self::default();
        }
        let reaches = targets.iter().filter_map(|&row| Some(bodies[row].rigid()?.shape.as_ref()?.reach()));
        let largest = reaches.fold(0.0, f64::max);
        let mut solid_of = solid_maker(largest);
        let mut solids: Vec<_> =
            bodies.iter().zip(inverse_masses).map(|(body, &it)| solid_of(body, it)).collect();
        let all: Vec<usize> = (0..solids.len()).filter(|&row| solids[row].is_some()).collect();
        let mut planes = Vec::new();
        for plane in model.planes.items() {
            let (solid, pose) = Solid::of_plane(plane);
            planes.push(pose);
            solids.push((!plane.material.pushes_nothing()).then_some(solid));
        }
        let linked = if targets.is_empty() { FxHashSet::default() } else { linked_rows(cx) };
        let materials = || (0..solids.len()).map(|at| model.material_at(at));
        let has_groups = materials().any(|material| material.is_filtered());
        let fixed = targets.iter().copied().filter(|&row| bodies[row].fixed && bodies[row].rigid().is_some());
        let fixed =
            FixedBodies::new(fixed.collect(), materials().take_while(|_| has_groups).cloned().collect());
        let has_sheets = solids.iter().flatten().any(Solid::has_sheets);
        let least_on_sheets = has_sheets.then(|| ball(0.0, 1e-4 * largest.min(POINT_SIZE)));
        let is_one_group = Material::all_pass_through(all.iter().map(|&row| model.material_at(row)));
        Self {
            solids,
            planes,
            all,
            targets,
            linked,
            is_one_group,
            fixed,
            least_on_sheets,
            largest,
            period: cx.settings.periodic,
            mark: cx.mark(),
        }
    }

    /// Follows the model's edits. Those of a few free bodies leave the rest as they are.
    pub fn update(&mut self, cx: &Context, inverse_masses: &[f64]) {
        let rows = cx.edited_since(self.mark.revision).filter(|_| cx.keeps_rows_of(self.mark));
        if rows.and_then(|rows| self.update_rows(cx, inverse_masses, rows)).is_none() {
            *self = Self::new(cx, inverse_masses);
        }
    }

    /// `None` where a body's edit bears on the others.
    fn update_rows(&mut self, cx: &Context, inverse_masses: &[f64], mut rows: Vec<usize>) -> Option<()> {
        let mut solid_of = solid_maker(self.largest);
        let reach = |solid: &Option<Solid>| solid.as_ref().map(|it| it.shape.as_ref().map(Shape::reach));
        rows.sort_unstable();
        rows.dedup();
        for row in rows.into_iter().filter(|&row| !cx.bodies.items()[row].fixed) {
            let (body, is_new) = (&cx.bodies.items()[row], row >= self.mark.bodies);
            let solid = solid_of(body, inverse_masses[row]);
            self.fixed.set_material(row, is_new, body.material())?;
            if is_new {
                (reach(&solid).flatten() <= Some(self.largest)).then_some(())?;
                self.all.extend(solid.is_some().then_some(row));
                self.targets.extend(is_target(cx, body).then_some(row));
                self.solids.insert(row, solid);
            } else {
                let was = (reach(&self.solids[row]), self.targets.binary_search(&row).is_ok());
                (was == (reach(&solid), is_target(cx, body))).then_some(())?;
                self.solids[row] = solid;
            }
        }
        self.linked = if self.targets.is_empty() { FxHashSet::default() } else { linked_rows(cx) };
        self.is_one_group = Material::all_pass_through(self.all.iter().map(|&row| cx.material_at(row)));
        self.mark = cx.mark();
        Some(())
    }

    /// Whether any two things could ever collide.
    pub fn may_meet(&self) -> bool {
        let is_any_free = self.all.iter().any(|&body| self.solid(body).is_free);
        is_any_free && (!self.planes.is_empty() || (self.all.len() > 1 && !self.is_one_group))
    }

    pub fn solid(&self, body: usize) -> &Solid {
        self.solids[body].as_ref().expect("only solids are paired")
    }

    pub fn reach(&self, body: usize) -> f64 {
        self.solid(body).reach
    }

    /// Its reach, or what stands in for it where it is a point or has no solid.
    pub fn size(&self, body: usize) -> f64 {
        self.solids[body].as_ref().map(|it| it.reach).filter(|&it| it > 0.0).unwrap_or(POINT_SIZE)
    }

    pub fn swing(&self, body: usize) -> f64 {
        self.solid(body).swing()
    }

    #[inline]
    pub fn piece(&self, pair: &Pair, side: usize) -> &Piece {
        let solid = self.solid(pair.bodies[side]);
        match (&self.least_on_sheets, &solid.own) {
            (Some(least), Some(own))
                if own.radii[1] < least.radii[1] && self.solid(pair.bodies[1 - side]).has_sheets() =>
            {
                least
            }
            _ => &solid.pieces()[pair.pieces[side]],
        }
    }

    /// How deep a pair may overlap before its shortest way out is on the other side. A plane and a solid mesh have no other.
    #[inline]
    pub fn depth_to_middle(&self, pair: &Pair) -> f64 {
        let of = |piece: &Piece| match &piece.convex {
            Convex::Ground => f64::INFINITY,
            Convex::Triangle(triangle) if triangle.is_solid => f64::INFINITY,
            convex => piece.radii[0].max(convex.rounding()),
        };
        of(self.piece(pair, 0)) + of(self.piece(pair, 1))
    }

    /// Whether a piece's centre goes through a sheet, on a straight way between two moments.
    pub fn passes_sheet(&self, pairs: &[Pair], moments: [&[Frame]; 2]) -> bool {
        let passes = |pair: &Pair, side: usize| match [side, 1 - side]
            .map(|side| &self.piece(pair, side).convex)
        {
            // A triangle's centre is on its body's surface, and so sinks in a little at any touch.
            [Convex::Triangle(sheet), other] if !sheet.is_solid && !matches!(other, Convex::Triangle(_)) => {
                let [from, to] = moments.map(|frames| {
                    let placed = self.placed(pair, frames);
                    placed[side].pose.local(placed[1 - side].pose.pos)
                });
                sheet.is_pierced(from, to)
            }
            _ => false,
        };
        self.least_on_sheets.is_some() && pairs.iter().any(|pair| passes(pair, 0) || passes(pair, 1))
    }

    #[inline]
    pub fn placed(&self, pair: &Pair, frames: &[Frame]) -> [Placed<'_>; 2] {
        let mut second = self.piece(pair, 1).on(&frames[pair.bodies[1]].pose);
        if self.period.repeats() {
            second.pose.pos += pair.shift;
        }
        [self.piece(pair, 0).on(&frames[pair.bodies[0]].pose), second]
    }
}

/// Bodies that were given no `pos` would all touch each other, and their contacts would fill the memory.
pub(crate) fn refuse_heap_at_one_place(cx: &Context, motion: Columns) -> Result<()> {
    const MAX_AT_ONE_PLACE: usize = 64;
    if cx.spins <= MAX_AT_ONE_PLACE && !cx.settings.particle_collisions {
        return Ok(());
    }
    let mut counts = rustc_hash::FxHashMap::default();
    for (row, body) in cx.bodies.items().iter().enumerate() {
        if is_target(cx, body) && !body.fixed && !body.material().is_filtered() {
            let pos = motion.pos(row);
            let count = counts.entry(<[f64; 3]>::from(pos).map(f64::to_bits)).or_insert(0);
            *count += 1;
            if *count > MAX_AT_ONE_PLACE {
                let at = text::point(pos);
                let error =
                    Error::invalid(format!("over {MAX_AT_ONE_PLACE} bodies that collide are all at {at}"));
                return Err(error.with_help("give each its own `pos`, or let them share a `group`"));
            }
        }
    }
    Ok(())
}
