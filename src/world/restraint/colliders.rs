//! What can collide with what, and where things are close to each other.

use rustc_hash::FxHashSet;

use super::bodies::Bodies;
use super::rows::{FINENESS, Grasp, Kind, Owner, Row, TOUCH};
use crate::error::Result;
use crate::geometry::{
    Bounds, Convex, Frame, Moving, Piece, Placed, Pose, Separation, Shape, Spot, Tie, Touch, Tree, across,
    manifold,
};
use crate::platform::budget;
use crate::world::material::Blend;
use crate::world::{Mat3, Material, Thing, Vec3, World};

/// Within so many tolerances, a point is on a face, an edge or a corner.
pub(super) const ON_FEATURE: f64 = 16.0;

/// What stands in for the size of a point, where a tolerance needs one.
const POINT_SIZE: f64 = 0.1;

struct Solid {
    shape: Option<Shape>,
    /// A particle's ball, or a plane's ground.
    own: Option<Piece>,
    reach: f64,
    is_free: bool,
}

impl Solid {
    fn pieces(&self) -> &[Piece] {
        self.shape.as_ref().map_or(self.own.as_slice(), Shape::pieces)
    }
}

/// Counted as [`Bodies`] are.
#[derive(Default)]
pub(super) struct Colliders {
    solids: Vec<Option<Solid>>,
    pub planes: Vec<Pose>,
    /// The bodies that collide, and those of them that particles can hit.
    pub all: Vec<usize>,
    targets: Vec<usize>,
    linked: FxHashSet<[usize; 2]>,
}

/// A convex piece of each of two bodies.
#[derive(Clone, Copy)]
pub(super) struct Pair {
    pub bodies: [usize; 2],
    pub pieces: [usize; 2],
    pub size: f64,
    pub tolerance: f64,
    pub blend: Blend,
}

/// A point at which a pair touches, or nearly does.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub pair: Pair,
    pub spot: Spot,
    pub tie: Option<Tie>,
}

impl Colliders {
    pub fn new(world: &World, inverse_masses: &[f64]) -> Self {
        let (model, particles_collide) = (world.model(), world.settings().particle_collisions);
        let bodies = model.bodies.items();
        let is_target = |&row: &usize| {
            let has_surface = bodies[row]
                .rigid()
                .map_or(particles_collide && bodies[row].radius > 0.0, |it| it.shape.is_some());
            has_surface && !bodies[row].material().is_ghost
        };
        let targets: Vec<usize> = (0..bodies.len()).filter(is_target).collect();
        if targets.is_empty() && model.planes.len() == 0 {
            return Self::default();
        }
        // A true point would slip between two things that touch.
        let largest = targets
            .iter()
            .filter_map(|&row| Some(bodies[row].rigid()?.shape.as_ref()?.reach()))
            .fold(0.0, f64::max);
        let speck = 1e-8 * largest.min(POINT_SIZE) + 2e-11 * largest;
        let ball = |radius: f64| {
            let convex = Convex::Round { half: 0.0, radius: radius.max(speck) };
            Piece {
                radii: [if radius > speck { radius } else { 0.0 }, radius.max(speck)],
                ..Piece::new(convex, Vec3::zeros())
            }
        };
        let of_body = |(body, &inverse_mass): (&crate::world::Body, &f64)| {
            let shape = body.rigid().map_or(Some(None), |rigid| rigid.shape.clone().map(Some))?;
            let own = shape.is_none().then(|| ball(body.radius));
            let reach = shape.as_ref().map_or(body.radius, Shape::reach);
            (!body.material().is_ghost).then_some(Solid { shape, own, reach, is_free: inverse_mass > 0.0 })
        };
        let mut solids: Vec<Option<Solid>> = bodies.iter().zip(inverse_masses).map(of_body).collect();
        let all = (0..solids.len()).filter(|&row| solids[row].is_some()).collect();
        let mut planes = Vec::new();
        for plane in model.planes.items() {
            let (normal, own) = (Vec3::from(plane.normal), Some(Piece::new(Convex::Ground, Vec3::zeros())));
            planes.push(Pose {
                pos: plane.point.into(),
                rot: Mat3::from_columns(&[across(normal)[1], normal, across(normal)[0]]),
            });
            solids.push((!plane.material.is_ghost).then_some(Solid {
                shape: None,
                own,
                reach: 0.0,
                is_free: false,
            }));
        }
        let rows = |pair: [crate::world::BodyId; 2]| {
            let [a, b] = pair.map(|id| model.bodies.find(id));
            Some([a?.min(b?), a?.max(b?)])
        };
        Self {
            linked: model.linked_pairs().filter(|_| !targets.is_empty()).filter_map(rows).collect(),
            solids,
            planes,
            all,
            targets,
        }
    }

    /// Whether any two things could ever collide.
    pub fn may_meet(&self) -> bool {
        let is_any_free = self.all.iter().any(|&body| self.solid(body).is_free);
        is_any_free && (!self.planes.is_empty() || self.all.len() > 1)
    }

    fn solid(&self, body: usize) -> &Solid {
        self.solids[body].as_ref().expect("only solids are paired")
    }

    pub fn reach(&self, body: usize) -> f64 {
        self.solid(body).reach
    }

    /// How far its surface moves when it turns by a radian, at the most. A ball's stays where it is.
    pub fn swing(&self, body: usize) -> f64 {
        match self.solid(body).pieces() {
            [piece] if piece.convex.is_ball() => 0.0,
            _ => self.reach(body),
        }
    }

    pub fn piece(&self, pair: &Pair, side: usize) -> &Piece {
        &self.solid(pair.bodies[side]).pieces()[pair.pieces[side]]
    }

    pub fn placed(&self, pair: &Pair, frames: &[Frame]) -> [Placed<'_>; 2] {
        [0, 1].map(|side| self.piece(pair, side).on(&frames[pair.bodies[side]].pose))
    }

    /// The pairs that may meet if each body's surface stays within `travel` of where it is.
    /// The centres stay within `bounds`.
    pub fn pairs(
        &self,
        world: &World,
        frames: &[Frame],
        bounds: impl Fn(usize) -> Bounds,
        travel: impl Fn(usize) -> f64,
    ) -> Result<Vec<Pair>> {
        let (mut pairs, len) = (Vec::new(), world.body_count());
        let around = |body: usize| {
            let margin = 1.0001 * self.reach(body)
                + self.solid(body).own.as_ref().map_or(0.0, |it| it.radii[1] - it.radii[0])
                + 1e-10 * frames[body].pose.pos.amax()
                + 1e-8;
            let Bounds { low, high } = bounds(body);
            Bounds { low: low.add_scalar(-margin), high: high.add_scalar(margin) }
        };
        let tree = Tree::new(self.targets.iter().map(|&body| around(body)).collect());
        let is_particle = |body: usize| self.solid(body).shape.is_none();
        for &a in &self.all {
            let (own, is_target, before) = (around(a), self.targets.binary_search(&a).is_ok(), pairs.len());
            for b in tree.meeting(&own).into_iter().map(|index| self.targets[index]) {
                let is_new = if is_target { a < b } else { !is_particle(b) };
                if is_new
                    && (self.solid(a).is_free || self.solid(b).is_free)
                    && !self.linked.contains(&[a.min(b), a.max(b)])
                {
                    self.add_pieces(world, frames, [a.min(b), a.max(b)], travel(a) + travel(b), &mut pairs);
                }
            }
            for (plane, pose) in self.planes.iter().enumerate().filter(|_| self.solid(a).is_free) {
                let normal: Vec3 = pose.rot.column(1).into();
                if self.solids[len + plane].is_some() && own.lowest(normal) <= normal.dot(&pose.pos) {
                    self.add_pieces(world, frames, [a, len + plane], travel(a), &mut pairs);
                }
            }
            budget::spend(1 + 16 * (pairs.len() - before))?;
            // Each may become several rows for the solver.
            budget::reserve(
                if pairs.len().max(1).ilog2() > before.max(1).ilog2() { pairs.len() } else { 0 },
                2048,
            )?;
        }
        Ok(pairs)
    }

    fn add_pieces(
        &self,
        world: &World,
        frames: &[Frame],
        bodies: [usize; 2],
        travel: f64,
        pairs: &mut Vec<Pair>,
    ) {
        let [first, second] = bodies.map(|body| world.material_at(body));
        if first.passes_through(second) {
            return;
        }
        let (blend, solids) = (first.blend(second), bodies.map(|body| self.solid(body)));
        let poses = bodies.map(|body| &frames[body].pose);
        let many = usize::from(solids[1].pieces().len() > solids[0].pieces().len());
        let rounding =
            1e-12 * (poses[0].pos.amax() + poses[1].pos.amax() + solids[0].reach + solids[1].reach);
        for (index, piece) in solids[1 - many].pieces().iter().enumerate() {
            let center = poses[many].local(poses[1 - many].point(piece.pose.pos));
            let margin = 1.0001 * piece.radii[1] + travel + 1e-4 * solids[many].reach;
            let near = match &solids[many].shape {
                Some(shape) if shape.pieces().len() > 1 && margin.is_finite() => {
                    shape.tree().meeting(&Bounds::around(center, margin))
                }
                _ => (0..solids[many].pieces().len()).collect(),
            };
            for other in near {
                let pieces = if many == 0 { [other, index] } else { [index, other] };
                let [p, q] = [0, 1].map(|side| &solids[side].pieces()[pieces[side]]);
                let size = |it: &Piece| {
                    if it.convex.is_ball() && it.radii[0] == 0.0 { POINT_SIZE } else { it.radii[1] }
                };
                let size = size(p).min(size(q));
                let fineness =
                    if Separation::is_exact(&p.convex, &q.convex) { FINENESS } else { 100.0 * FINENESS };
                pairs.push(Pair { bodies, pieces, size, tolerance: fineness * size + rounding, blend });
            }
        }
    }

    /// Adds those whose gap is below `margin`, or closed.
    pub fn add_sites(&self, pair: Pair, frames: &[Frame], margin: f64, sites: &mut Vec<Site>) {
        let ([a, b], margin) = (self.placed(&pair, frames), margin + TOUCH * pair.tolerance);
        let radii = self.piece(&pair, 0).radii[1] + self.piece(&pair, 1).radii[1];
        if (a.pose.pos - b.pose.pos).norm() <= radii + margin {
            let spots = manifold(&a, &b, Separation::of(&a, &b), margin, ON_FEATURE * pair.tolerance);
            sites.extend(spots.into_iter().map(|spot| Site { pair, spot, tie: None }));
        }
    }

    pub fn tie(&self, Site { pair, spot, .. }: &Site, frames: &[Frame]) -> Option<Tie> {
        let tolerance = ON_FEATURE * pair.tolerance + 1.5 * spot.gap.abs().min(1e-3 * pair.size);
        Tie::new(
            self.placed(pair, frames).each_ref(),
            pair.bodies.map(|body| &frames[body].pose),
            *spot,
            tolerance,
        )
    }
}

impl Site {
    /// Without a tie, how it moves on is known only where the two turn as one.
    fn moving_touch(&self, frames: &[Frame]) -> Option<Touch> {
        let ([a, b], Spot { point, normal, gap }) = (self.pair.bodies.map(|body| &frames[body]), self.spot);
        self.tie.map(|tie| tie.touch([a, b])).or_else(|| {
            let rate = (a.velocity_at(point) + b.velocity_at(point)) / 2.0;
            let normal = Moving { at: normal, rate: a.omega.cross(&normal) };
            ((a.omega - b.omega).norm() < 0.2 * a.omega.norm()).then_some(Touch {
                point: Moving { at: point, rate },
                normal,
                gap,
            })
        })
    }

    pub fn touch(&self, frames: &[Frame]) -> Touch {
        self.moving_touch(frames).unwrap_or(self.spot.into())
    }

    /// Its stop, and its friction if it has any.
    pub fn add_rows(&self, index: usize, bodies: &Bodies, rows: &mut Vec<Row>) {
        let (moving, blend) = (self.moving_touch(&bodies.frames), self.pair.blend);
        let (is_known, Touch { point, normal, gap }) = (moving.is_some(), moving.unwrap_or(self.spot.into()));
        let ends = self.pair.bodies.map(|body| Grasp { body: Some(body), point });
        let mut add = |kind: Kind, value: f64, direction: Moving| {
            let row =
                Row::new(Owner::Site(index), kind, value, self.pair.tolerance).along(bodies, ends, direction);
            rows.push(Row { bias: if is_known { row.bias } else { 0.0 }, ..row });
        };
        add(Kind::Stop { restitution: blend.restitution }, gap, normal);
        if blend.static_friction > 0.0 {
            let [first, second] = across(normal.at).map(Moving::still);
            add(Kind::Grip([blend.static_friction, blend.friction]), 0.0, first);
            add(Kind::SecondGrip, 0.0, second);
        }
    }
}

impl World {
    fn material_at(&self, index: usize) -> &Material {
        match index.checked_sub(self.body_count()) {
            Some(plane) => &self.model().planes.items()[plane].material,
            None => self.model().bodies.items()[index].material(),
        }
    }

    /// The body or the plane that has this place among [`Bodies`].
    pub(super) fn thing_at(&self, index: usize) -> Thing {
        match index.checked_sub(self.body_count()) {
            Some(plane) => self.model().planes.ids()[plane].into(),
            None => self.model().bodies.ids()[index].into(),
        }
    }

    pub(super) fn describe_at(&self, index: usize) -> String {
        let Some(plane) = index.checked_sub(self.body_count()) else { return self.describe_row(index) };
        self.model().planes.items()[plane].name.as_ref().map_or("a plane".into(), |name| format!("`{name}`"))
    }
}
