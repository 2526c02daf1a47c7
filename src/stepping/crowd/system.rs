//! A crowd's contacts and joints at one moment, sorted into islands for the solver.

use super::contact::Contact;
use crate::constraints::{Bodies, Row, RowKind};
use crate::error::Result;
use crate::geometry::{Bounds, Vec3};
use crate::numerics::{
    BlockRows, Conditioning, Cone, ConeLaw, DisjointSets, ErrorBounds, Five, GaussSeidel, Six,
};
use crate::platform::{budget, threads};
use crate::thresholds::{MIN_CONTACTS_FOR_THREADS, MIN_CONTACTS_IN_DOMAIN};

/// In an island with fast impacts, errors may be so many times what is wanted, up to so many times what is needed
/// elsewhere. Position correction removes what they leave.
const VIOLENT: [f64; 2] = [3.0, 10.0];
/// An island that wants no greater share of what is needed has no impacts, or is at rest.
pub(super) const STRICT: f64 = 3e-4;
const AT_REST: f64 = 7.5e-6;

/// What a solve is to find.
pub(super) struct Laws<'a> {
    pub contact: &'a (dyn Fn(usize) -> ConeLaw + Sync),
    /// For a joint's row. A rigid one needs only its offset.
    pub joint: &'a (dyn Fn(usize) -> ConeLaw + Sync),
    /// Bounds on each row's error over its size: what is `needed`, and by body what is `wanted` in its island.
    /// An island in which no body wants a finite one is left out.
    pub needed: f64,
    pub wanted: &'a [f64],
}

pub(super) struct Solution {
    /// By contact, along its rows.
    pub contacts: Vec<Five>,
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
    /// If it has just been solved.
    sweeps: Option<Result<usize>>,
}

#[derive(Clone, Copy)]
pub(super) struct CrowdRows<'a> {
    pub bodies: &'a Bodies,
    pub joints: &'a [Row],
    pub contacts: &'a [Contact],
    pub mass_ratio: f64,
}

pub(super) struct CrowdSystem<'a> {
    pub rows: CrowdRows<'a>,
    islands: Vec<Island>,
    /// Each body's block in its island.
    blocks: Vec<u32>,
}

impl<'a> CrowdSystem<'a> {
    pub fn new(rows: CrowdRows<'a>) -> Self {
        let (islands, blocks) = find_islands(rows);
        Self { rows, islands, blocks }
    }

    pub fn solve(&mut self, laws: &Laws) -> Result<Solution> {
        let mut solution = Solution {
            contacts: vec![Five::zeros(); self.rows.contacts.len()],
            joints: vec![0.0; self.rows.joints.len()],
            changes: vec![Six::zeros(); self.rows.bodies.frames.len()],
        };
        self.solve_again(laws, &|_| f64::INFINITY, &mut solution).map(|()| solution)
    }

    /// The laws have changed by these `errors`, by body. Where they are within what the last solve left, only the rigid
    /// rows follow them, since the others would never settle.
    pub fn solve_again(
        &mut self,
        laws: &Laws,
        errors: &(dyn Fn(usize) -> f64 + Sync),
        solution: &mut Solution,
    ) -> Result<()> {
        let (rows, blocks) = (self.rows, &self.blocks);
        let solve = |island: &mut Island| {
            let error = island.bodies.iter().map(|&body| errors(body)).fold(0.0, f64::max);
            let finite = island.bodies.iter().map(|&body| laws.wanted[body]).filter(|it| it.is_finite());
            let goal = finite.reduce(f64::max).filter(|_| error > 0.0).map(|wanted| ErrorBounds {
                wanted: wanted.min(VIOLENT[1] * laws.needed),
                needed: (VIOLENT[0] * wanted).clamp(laws.needed, VIOLENT[1] * laws.needed),
                is_strict: wanted <= STRICT * laws.needed,
                is_at_rest: wanted <= AT_REST * laws.needed,
            });
            island.sweeps = goal.map(|goal| island.solve((rows, blocks), laws, goal, error));
        };
        // An island with several domains has all threads to itself.
        let (large, mut small): (Vec<_>, Vec<_>) =
            self.islands.iter_mut().partition(|island| island.cuts() > 0);
        large.into_iter().for_each(solve);
        match small.iter().map(|it| it.contacts.len() + it.rigid.len()).sum::<usize>()
            >= MIN_CONTACTS_FOR_THREADS
        {
            true => threads::for_each(small.chunks_mut(4), |some| {
                some.iter_mut().for_each(|island| solve(island))
            }),
            false => small.into_iter().for_each(solve),
        }
        for island in &mut self.islands {
            if let Some(sweeps) = island.sweeps.take() {
                budget::spend(sweeps? * island.bodies.len())?;
                island.write(rows.bodies, solution);
            }
        }
        Ok(())
    }
}

impl Island {
    /// How often it is cut in halves.
    fn cuts(&self) -> u32 {
        let domains = (self.contacts.len() / MIN_CONTACTS_IN_DOMAIN).max(1);
        // Each further cut needs eight times the contacts, since one thread sweeps those between domains.
        if self.rigid.is_empty() { domains.ilog2().div_ceil(3).min(4) } else { 0 }
    }

    fn prepare(&mut self, rows: CrowdRows, blocks: &[u32]) -> Result<()> {
        let (CrowdRows { bodies, joints, contacts, mass_ratio }, cuts, solver) =
            (rows, self.cuts(), &mut self.solver);
        *solver = GaussSeidel::new(self.bodies.len() + 1);
        let of_contacts = self
            .contacts
            .iter()
            .map(|&it| &contacts[it])
            .map(|it| Cone::new([blocks[it.bodies[0]], blocks[it.bodies[1]]], 1.0 / it.size));
        let of_joints = self.bounded.iter().map(|&it| &joints[it]).map(|row| {
            let block = |side: usize| row.entries.get(side).map_or(0, |entry| blocks[entry.0]);
            Cone::new([block(0), block(1)], 1.0 / row.size())
        });
        solver.cones = of_contacts.chain(of_joints).collect();
        if cuts > 0 {
            let mut places: Vec<_> =
                (1..).zip(&self.bodies).map(|(block, &body)| (block, bodies.frames[body].pose.pos)).collect();
            solver.homes = vec![0; places.len() + 1];
            bisect(&mut places, cuts, &mut solver.homes);
        }
        if self.rigid.is_empty() {
            return Ok(());
        }
        let (mut matrix, rigid) = (BlockRows::default(), self.rigid.iter().map(|&it| &joints[it]));
        rigid.for_each(|row| {
            matrix.push(row.scaled(bodies).map(|(body, entry)| (blocks[body] as usize, entry)))
        });
        solver.set_equalities(matrix, Conditioning { mass_ratio, error: 1e-6 })
    }

    /// Gives the number of sweeps.
    fn solve(
        &mut self,
        (rows, blocks): (CrowdRows, &[u32]),
        laws: &Laws,
        goal: ErrorBounds,
        error: f64,
    ) -> Result<usize> {
        if self.solver.z.is_empty() {
            self.prepare(rows, blocks)?;
        }
        let Self { solver, contacts, bounded, rigid, .. } = self;
        solver
            .offsets_mut()
            .iter_mut()
            .zip(&*rigid)
            .for_each(|(offset, &row)| *offset = (laws.joint)(row).offset.x);
        if error <= solver.error.max(f64::MIN_POSITIVE) {
            solver.solve_equalities();
            return Ok(1);
        }
        let (of_contacts, of_joints) = solver.cones.split_at_mut(contacts.len());
        let part = if solver.homes.is_empty() { usize::MAX } else { MIN_CONTACTS_IN_DOMAIN };
        threads::for_each(of_contacts.chunks_mut(part).zip(contacts.chunks(part)), |(cones, places)| {
            cones.iter_mut().zip(places).for_each(|(cone, &at)| cone.law = (laws.contact)(at))
        });
        of_joints.iter_mut().zip(&*bounded).for_each(|(cone, &at)| cone.law = (laws.joint)(at));
        let of_joint = |row: &Row, side: usize| {
            row.entries.get(side).map_or(Six::zeros(), |(body, entry)| rows.bodies.mass.scale(*body, entry))
        };
        solver.solve(
            &|cone: usize, row: usize| match contacts.get(cone) {
                Some(&at) => rows.contacts[at].entries(row, rows.bodies),
                None => [0, 1].map(|side| of_joint(&rows.joints[bounded[cone - contacts.len()]], side)),
            },
            goal,
        )
    }

    fn write(&self, Bodies { mass, .. }: &Bodies, all: &mut Solution) {
        let (of_contacts, of_joints) = self.solver.cones.split_at(self.contacts.len());
        self.contacts.iter().zip(of_contacts).for_each(|(&at, cone)| all.contacts[at] = cone.law.multiplier);
        self.bounded.iter().zip(of_joints).for_each(|(&at, cone)| all.joints[at] = cone.law.multiplier.x);
        self.rigid
            .iter()
            .zip(self.solver.multipliers())
            .for_each(|(&at, &multiplier)| all.joints[at] = multiplier);
        self.bodies
            .iter()
            .zip(&self.solver.z[1..])
            .for_each(|(&body, z)| all.changes[body] = mass.unscale(body, z));
    }
}

/// Cuts these blocks in halves across their longest side, so many times. Each cut is one bit of their homes.
fn bisect(places: &mut [(usize, Vec3)], cuts: u32, homes: &mut [u8]) {
    let Some(bit) = cuts.checked_sub(1).filter(|_| places.len() > 1) else { return };
    let Bounds { low, high } = Bounds::of(places.iter().map(|it| it.1));
    let (axis, middle) = ((high - low).imax(), places.len() / 2);
    places.select_nth_unstable_by(middle, |a, b| a.1[axis].total_cmp(&b.1[axis]));
    let (first, second) = places.split_at_mut(middle);
    second.iter().for_each(|it| homes[it.0] |= 1 << bit);
    [first, second].into_iter().for_each(|half| bisect(half, bit, homes));
}

/// With each body's block in its island.
fn find_islands(CrowdRows { bodies, joints, contacts, .. }: CrowdRows) -> (Vec<Island>, Vec<u32>) {
    let (len, is_free) = (bodies.frames.len(), |body: &usize| bodies.mass.is_free(*body));
    let (mut sets, mut is_bound) = (DisjointSets::new(len), vec![false; len]);
    // Gives one of them that is free.
    let mut join = |a: Option<usize>, b: usize| {
        if !is_free(&b) {
            return a;
        }
        is_bound[b] = true;
        a.into_iter().for_each(|a| sets.join(a, b));
        Some(b)
    };
    let of_contacts: Vec<_> = contacts.iter().map(|it| it.bodies.into_iter().fold(None, &mut join)).collect();
    let of_row = |row: &Row| match row.kind {
        RowKind::Effort(_) => None,
        _ => row.entries.iter().map(|entry| entry.0).fold(None, &mut join),
    };
    let of_rows: Vec<_> = joints.iter().map(of_row).collect();
    let (mut islands, mut homes, mut blocks) = (Vec::<Island>::new(), vec![0; len], vec![0; len]);
    for body in (0..len).filter(|&body| is_bound[body]) {
        // A set's root is its first item.
        let root = sets.root(body);
        homes[body] = if root == body { islands.len() } else { homes[root] };
        islands.extend((root == body).then(Island::default));
        islands[homes[body]].bodies.push(body);
        blocks[body] = islands[homes[body]].bodies.len() as u32;
    }
    for (index, body) in of_contacts.into_iter().enumerate() {
        body.into_iter().for_each(|body| islands[homes[body]].contacts.push(index));
    }
    for (index, (row, body)) in joints.iter().zip(of_rows).enumerate() {
        if let Some(Island { rigid, bounded, .. }) = body.map(|body| &mut islands[homes[body]]) {
            if row.is_rigid() { rigid } else { bounded }.push(index);
        }
    }
    (islands, blocks)
}
