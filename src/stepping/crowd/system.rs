//! A crowd's contacts and joints at one moment, sorted into islands for the solver.

use super::MIN_SLIP;
use crate::collision::{Manifolds, Pair};
use crate::constraints::{Bodies, Row, RowKind, halves, six};
use crate::error::Result;
use crate::geometry::{Frame, Vec3, across};
use crate::model::PairMaterial;
use crate::numerics::{BlockRows, Conditioning, Cone, ConeLaw, DisjointSets, ErrorBounds, GaussSeidel, Six};
use crate::platform::{budget, threads};
use crate::thresholds::MIN_CONTACTS_FOR_THREADS;

/// In one that moves fast, errors may be so many times as great. Position correction removes what they leave.
const VIOLENT: f64 = 10.0;
/// An island that wants no greater share of the error that is allowed is at rest.
const AT_REST: f64 = 1e-4;

/// A point of a manifold, as it lies now.
pub(super) struct Contact {
    /// Its places among the pairs, and among the manifolds' points.
    pub pair: usize,
    pub point: usize,
    pub bodies: [usize; 2],
    /// From each body's centre.
    pub arms: [Vec3; 2],
    /// The normal, and two directions across it.
    pub axes: [Vec3; 3],
    pub gap: f64,
    pub size: f64,
}

impl Contact {
    /// Those whose gap is within `margin`.
    pub fn all(
        manifolds: &Manifolds,
        pairs: &[Pair],
        frames: &[Frame],
        margin: impl Fn(&Pair, Vec3) -> f64,
    ) -> Vec<Self> {
        let mut all = Vec::with_capacity(manifolds.points.len());
        for (pair, (manifold, own @ &Pair { bodies, size, .. })) in
            manifolds.all.iter().zip(pairs).enumerate()
        {
            let [a, b] = bodies.map(|body| &frames[body].pose);
            for point in manifold.points.clone() {
                let kept = &manifolds.points[point];
                let (arms, normal, gap) = kept.placed([a, b]);
                if gap <= margin(own, normal) || kept.forces[0] != Vec3::zeros() {
                    let [first, second] = across(normal);
                    all.push(Self { pair, point, bodies, arms, axes: [normal, first, second], gap, size });
                }
            }
        }
        all
    }

    pub fn to_local(&self, vector: Vec3) -> Vec3 {
        Vec3::from(self.axes.map(|axis| axis.dot(&vector)))
    }

    pub fn to_world(&self, local: Vec3) -> Vec3 {
        local.x * self.axes[0] + local.y * self.axes[1] + local.z * self.axes[2]
    }

    /// J v
    pub fn rate(&self, velocities: &[Six]) -> Vec3 {
        let [a, b] = [0, 1].map(|side| {
            let (linear, angular) = halves(&velocities[self.bodies[side]]);
            linear + angular.cross(&self.arms[side])
        });
        self.to_local(a - b)
    }

    /// The static coefficient, unless it slides at these velocities.
    pub fn friction(&self, material: PairMaterial, velocities: &[Six], dt: f64) -> f64 {
        let is_sliding = || self.rate(velocities).yz().norm() > MIN_SLIP * self.size / dt;
        if material.static_friction > material.friction && is_sliding() {
            material.friction
        } else {
            material.static_friction
        }
    }
}

/// For each body, a small share of the speeds at which it is struck. Without impacts, what friction holds is not to creep.
pub(super) fn wanted_accuracies(contacts: &[Contact], velocities: &[Six], dt: f64) -> Vec<f64> {
    let mut wanted = vec![1e-9 / dt; velocities.len()];
    for contact in contacts {
        let approach = -contact.rate(velocities).x;
        let of_impact =
            if approach * dt > contact.gap.max(0.0) { 2e-3 * approach / contact.size } else { 0.0 };
        for &body in &contact.bodies {
            let is_moving = velocities[body].xyz().norm() * dt > 1e-5 * contact.size;
            wanted[body] = wanted[body].max(of_impact).max(if is_moving { 5e-8 / dt } else { 0.0 });
        }
    }
    wanted
}

/// What a solve is to find.
pub(super) struct Laws<'a> {
    pub contact: &'a dyn Fn(usize) -> ConeLaw,
    /// For a joint's row. A rigid one needs only its offset.
    pub joint: &'a dyn Fn(usize) -> ConeLaw,
    /// Bounds on each row's error over its size: what is `needed`, and by body what is `wanted` in its island.
    pub needed: f64,
    pub wanted: &'a dyn Fn(usize) -> f64,
}

pub(super) struct Solution {
    /// By contact, along its axes.
    pub contacts: Vec<Vec3>,
    pub joints: Vec<f64>,
    /// M⁻¹ Jᵀ λ, by body.
    pub changes: Vec<Six>,
}

#[derive(Default)]
struct Island {
    solver: GaussSeidel,
    /// The solver's block 0 stands for all that is not free, and these follow.
    bodies: Vec<usize>,
    /// Its cones are those of these contacts, and then of these rows.
    contacts: Vec<usize>,
    bounded: Vec<usize>,
    rigid: Vec<usize>,
    goal: Option<ErrorBounds>,
    sweeps: Option<Result<usize>>,
}

pub(super) struct CrowdSystem<'a> {
    pub bodies: &'a Bodies,
    pub joints: &'a [Row],
    pub contacts: &'a [Contact],
    islands: Vec<Island>,
}

impl<'a> CrowdSystem<'a> {
    pub fn new(
        bodies: &'a Bodies,
        joints: &'a [Row],
        contacts: &'a [Contact],
        mass_ratio: f64,
    ) -> Result<Self> {
        let (mut islands, places) = find_islands(bodies, joints, contacts);
        let block = |body: usize| places[body].map_or(0, |place| place[1]);
        for island in &mut islands {
            island.solver = GaussSeidel::new(island.bodies.len() + 1);
            island.solver.cones.reserve_exact(island.contacts.len() + island.bounded.len());
            for Contact { bodies: pair, arms, axes, size, .. } in
                island.contacts.iter().map(|&it| &contacts[it])
            {
                let entry = |side: usize, axis: Vec3| {
                    bodies.mass.scale(pair[side], &six(axis, arms[side].cross(&axis)))
                };
                let rows = axes.map(|axis| [entry(0, axis), entry(1, -axis)]);
                island.solver.cones.push(Cone::new(pair.map(block), rows, 1.0 / size));
            }
            for row in island.bounded.iter().map(|&it| &joints[it]) {
                let (mut blocks, mut rows) = ([0; 2], [[Six::zeros(); 2]; 3]);
                for (side, (body, entry)) in row.scaled(bodies).take(2).enumerate() {
                    (blocks[side], rows[0][side]) = (block(body), entry);
                }
                island.solver.cones.push(Cone::new(blocks, rows, 1.0 / row.size()));
            }
            if !island.rigid.is_empty() {
                let (mut rows, rigid) = (BlockRows::default(), island.rigid.iter().map(|&it| &joints[it]));
                rigid.clone().for_each(|row| {
                    rows.push(row.scaled(bodies).map(|(body, entry)| (block(body) as usize, entry)))
                });
                let weights = rigid.map(|row| 1.0 / row.size()).collect();
                island.solver.set_equalities(rows, weights, Conditioning { mass_ratio, error: 1e-6 })?;
            }
        }
        Ok(Self { bodies, joints, contacts, islands })
    }

    /// Leaves out the islands in which no body wants a finite accuracy.
    pub fn solve(&mut self, laws: &Laws) -> Result<Solution> {
        for Island { solver, bodies, contacts, bounded, rigid, goal, .. } in &mut self.islands {
            let finite = bodies.iter().map(|&body| (laws.wanted)(body)).filter(|it| it.is_finite());
            *goal = finite.reduce(f64::max).map(|wanted| ErrorBounds {
                wanted: wanted.min(VIOLENT * laws.needed),
                needed: wanted.clamp(laws.needed, VIOLENT * laws.needed),
                is_at_rest: wanted <= AT_REST * laws.needed,
            });
            if goal.is_some() {
                let all = contacts
                    .iter()
                    .map(|&it| (laws.contact)(it))
                    .chain(bounded.iter().map(|&it| (laws.joint)(it)));
                solver.cones.iter_mut().zip(all).for_each(|(cone, law)| cone.set_law(law));
                solver
                    .offsets_mut()
                    .iter_mut()
                    .zip(&*rigid)
                    .for_each(|(offset, &row)| *offset = (laws.joint)(row).offset.x);
            }
        }
        let solve = |island: &mut Island| island.sweeps = island.goal.map(|goal| island.solver.solve(goal));
        match self.contacts.len() >= MIN_CONTACTS_FOR_THREADS {
            true => threads::for_each(self.islands.chunks_mut(8), |some| some.iter_mut().for_each(solve)),
            false => self.islands.iter_mut().for_each(solve),
        }
        for island in &mut self.islands {
            budget::spend(island.sweeps.take().transpose()?.unwrap_or(0) * island.bodies.len())?;
        }
        Ok(self.solution())
    }

    fn solution(&self) -> Solution {
        let mut all = Solution {
            contacts: vec![Vec3::zeros(); self.contacts.len()],
            joints: vec![0.0; self.joints.len()],
            changes: vec![Six::zeros(); self.bodies.frames.len()],
        };
        for Island { solver, bodies, contacts, bounded, rigid, .. } in
            self.islands.iter().filter(|it| it.goal.is_some())
        {
            let (of_contacts, of_joints) = solver.cones.split_at(contacts.len());
            contacts.iter().zip(of_contacts).for_each(|(&at, cone)| all.contacts[at] = cone.multiplier);
            bounded.iter().zip(of_joints).for_each(|(&at, cone)| all.joints[at] = cone.multiplier.x);
            rigid.iter().zip(solver.multipliers()).for_each(|(&at, &multiplier)| all.joints[at] = multiplier);
            bodies
                .iter()
                .zip(&solver.z[1..])
                .for_each(|(&body, z)| all.changes[body] = self.bodies.mass.unscale(body, z));
        }
        all
    }
}

/// With each body's island, and its block there.
fn find_islands(
    bodies: &Bodies,
    joints: &[Row],
    contacts: &[Contact],
) -> (Vec<Island>, Vec<Option<[u32; 2]>>) {
    let (mut sets, is_free) =
        (DisjointSets::new(bodies.frames.len()), |body: &usize| bodies.mass.is_free(*body));
    let of_row = |row: &Row| {
        row.entries.iter().map(|entry| entry.0).filter(is_free).collect::<smallvec::SmallVec<[_; 2]>>()
    };
    contacts
        .iter()
        .filter(|it| it.bodies.iter().all(is_free))
        .for_each(|it| sets.join(it.bodies[0], it.bodies[1]));
    joints.iter().for_each(|row| of_row(row).windows(2).for_each(|pair| sets.join(pair[0], pair[1])));
    let (mut islands, mut places) = (Vec::<Island>::new(), vec![None; bodies.frames.len()]);
    let mut homes = vec![usize::MAX; bodies.frames.len()];
    let mut enter = |islands: &mut Vec<Island>, body: usize| {
        let home = &mut homes[sets.root(body)];
        if *home == usize::MAX {
            *home = islands.len();
            islands.push(Island::default());
        }
        places[body].get_or_insert_with(|| {
            islands[*home].bodies.push(body);
            [*home as u32, islands[*home].bodies.len() as u32]
        });
        *home
    };
    for (index, contact) in contacts.iter().enumerate() {
        let home =
            contact.bodies.into_iter().filter(is_free).fold(None, |_, body| Some(enter(&mut islands, body)));
        home.into_iter().for_each(|home| islands[home].contacts.push(index));
    }
    for (index, row) in joints.iter().enumerate().filter(|(_, row)| !matches!(row.kind, RowKind::Effort(_))) {
        if let Some(home) = of_row(row).into_iter().fold(None, |_, body| Some(enter(&mut islands, body))) {
            let Island { rigid, bounded, .. } = &mut islands[home];
            if row.is_rigid() { rigid } else { bounded }.push(index);
        }
    }
    (islands, places)
}
