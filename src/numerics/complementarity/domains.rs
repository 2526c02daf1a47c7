//! The cones of an island, by domains of blocks that threads sweep side by side. Those between domains come after.

use std::sync::Mutex;

use pulp::Simd;

use super::batches::Batches;
use super::cone::{Cone, ConeRows};
use super::gauss_seidel::EqualityRows;
use crate::numerics::Six;
use crate::platform::simd;
use crate::platform::threads::{self, locked};

const LANES: usize = 8;

/// From the number of sweeps, the greatest error, and the sum of the errors' squares.
pub(super) type IsDone<'a> = dyn Fn(usize, f64, f64) -> bool + 'a;

#[derive(Default)]
struct Domain {
    /// Its blocks, and the places of its cones.
    blocks: Vec<u32>,
    cones: Vec<u32>,
    wide: Batches<LANES>,
    /// The cones that would have a batch to themselves.
    single: Batches<1>,
    /// By block of the island: z, z after the sweep before, and the colours that it has.
    z: Vec<Six>,
    previous: Vec<Six>,
    used: Vec<u64>,
    /// By colour, its cones.
    colours: Vec<Vec<u32>>,
    /// Nesterov's β for the next sweep; `None` for the first. And the totals of the last, as a batch's.
    beta: Option<f64>,
    totals: [f64; 3],
}

/// It keeps its room from one solve to the next.
#[derive(Default)]
pub(super) struct Domains {
    all: Vec<Mutex<Domain>>,
    /// How many of those are in use.
    count: usize,
    /// Its blocks are lent by the others for each sweep.
    between: Domain,
}

impl Domain {
    /// Gives each cone the first colour that neither of its blocks has, and makes batches of one colour.
    fn fill(&mut self, cones: &[Cone], rows: &impl ConeRows, blocks: usize) {
        const SPARE_COLOUR: usize = u64::BITS as usize;
        let Self { wide, single, z, used, colours, .. } = self;
        z.clear();
        z.resize(blocks, Six::zeros());
        used.clear();
        used.resize(blocks, 0);
        colours.resize_with(SPARE_COLOUR + 1, Vec::new);
        let (mut frictions, mut count) = (0, 0);
        for &place in &self.cones {
            let cone = &cones[place as usize];
            let (a, b) = (cone.blocks[0] as usize, cone.blocks[1] as usize);
            let colour = (used[a] | used[b]).trailing_ones();
            let bit = 1u64.checked_shl(colour).unwrap_or(0);
            (used[a], used[b]) = (used[a] | bit, used[b] | bit);
            used[0] = 0;
            colours[colour as usize].push(place);
            (frictions, count) = (frictions.max(cone.frictions()), count.max(colour as usize + 1));
        }
        wide.clear(
            frictions,
            colours[..count.min(SPARE_COLOUR)].iter().map(|it| it.len().div_ceil(LANES)).sum(),
        );
        single.clear(frictions, 0);
        for (colour, places) in colours[..count].iter_mut().enumerate() {
            for places in places.chunks(if colour == SPARE_COLOUR { 1 } else { LANES }) {
                match places.len() {
                    1 => single.push(places, cones, rows, z),
                    _ => wide.push(places, cones, rows, z),
                }
            }
            places.clear();
        }
    }

    /// With `steps_on`, z first takes Nesterov's step.
    fn sweep(&mut self, equalities: Option<&mut EqualityRows>, steps_on: bool) {
        simd::processor().dispatch(Sweep { domain: self, equalities, steps_on });
    }
}

struct Sweep<'a> {
    domain: &'a mut Domain,
    equalities: Option<&'a mut EqualityRows>,
    steps_on: bool,
}

impl pulp::WithSimd for Sweep<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Domain { blocks, wide, single, z, previous, beta, totals, .. } = self.domain;
        if let Some(beta) = beta.filter(|_| self.steps_on) {
            if let Some(equalities) = self.equalities
                && !equalities.solver.project_on_trees(z, previous)
            {
                equalities.relax(z);
            }
            for &block in &*blocks {
                let (z, previous) = (&mut z[block as usize], &mut previous[block as usize]);
                (*z, *previous) = (*z + beta * (*z - *previous), *z);
            }
        }
        let beta = beta.unwrap_or(0.0);
        *totals = joined(wide.sweep(simd, z, beta), single.sweep(pulp::Scalar, z, beta));
    }
}

fn joined(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    [a[0] + b[0], a[1].max(b[1]), a[2] + b[2]]
}

impl Domains {
    fn each(&mut self) -> impl Iterator<Item = &mut Domain> {
        let own = self.all[..self.count].iter_mut().filter_map(|it| it.get_mut().ok());
        own.chain((self.count > 1).then_some(&mut self.between))
    }

    /// Takes the cones that act, and writes their Jᵀ λ to z. `homes` has each block's domain, or is empty for one.
    pub fn fill(&mut self, cones: &[Cone], homes: &[u8], rows: &impl ConeRows, z: &mut [Six]) {
        self.count = homes.iter().max().map_or(1, |&last| usize::from(last) + 1);
        self.all.resize_with(self.count.max(self.all.len()), Mutex::default);
        let (count, mut all) = (self.count, self.each().collect::<smallvec::SmallVec<[_; 3]>>());
        for Domain { blocks, cones, .. } in all.iter_mut().map(|it| &mut **it) {
            blocks.clear();
            cones.clear();
        }
        let len = z.len();
        let home = |block: u32| homes.get(block as usize).map_or(0, |&it| usize::from(it));
        (1..len as u32).for_each(|block| all[home(block)].blocks.push(block));
        for (place, Cone { blocks: [a, b], .. }) in (0..).zip(cones).filter(|it| !it.1.is_idle()) {
            if *a == 0 || *b == 0 || home(*a) == home(*b) {
                all[home(*a.max(b))].cones.push(place);
            } else {
                all[count].cones.push(place);
                all[count].blocks.extend([a, b]);
            }
        }
        threads::for_each(all.iter_mut(), |domain| domain.fill(cones, rows, len));
        if let Some(Domain { blocks, .. }) = all.get_mut(count) {
            blocks.sort_unstable();
            blocks.dedup();
        }
        z.fill(Six::zeros());
        all.iter().for_each(|domain| {
            domain.blocks.iter().for_each(|&block| z[block as usize] += domain.z[block as usize])
        });
    }

    /// Until it `is_done`, or `most` times. Gives their number, and the error that is left. Equalities need one domain.
    pub fn sweep(
        &mut self,
        (z, homes): (&mut [Six], &[u8]),
        equalities: Option<&mut EqualityRows>,
        most: usize,
        is_done: &IsDone,
    ) -> (usize, f64) {
        for domain in self.each() {
            domain.z.copy_from_slice(z);
            domain.previous.clone_from(&domain.z);
            domain.beta = None;
        }
        let (Self { all, count, between }, equalities) = (self, Mutex::new(equalities));
        let (all, mut sweeps, mut since_restart, mut left) = (&all[..*count], 0, 0.0, 0.0);
        let sweep = |index: usize| match all {
            [only] => locked(only).sweep(locked(&equalities).as_deref_mut(), true),
            _ => locked(&all[index]).sweep(None, true),
        };
        threads::in_rounds(all.len(), &sweep, &mut |round| {
            loop {
                round();
                let mut all: smallvec::SmallVec<[_; 2]> = all.iter().map(locked).collect();
                let mut totals = all.iter().fold([0.0; 3], |totals, domain| joined(totals, domain.totals));
                if all.len() > 1 {
                    between
                        .blocks
                        .iter()
                        .map(|&it| it as usize)
                        .for_each(|it| between.z[it] = all[usize::from(homes[it])].z[it]);
                    between.sweep(None, false);
                    between
                        .blocks
                        .iter()
                        .map(|&it| it as usize)
                        .for_each(|it| all[usize::from(homes[it])].z[it] = between.z[it]);
                    totals = joined(totals, between.totals);
                }
                let [agreement, error, squares] = totals;
                (sweeps, left) = (sweeps + 1, if agreement.is_finite() { error } else { f64::NAN });
                if left.is_nan() || is_done(sweeps, error, squares) || sweeps >= most {
                    all.iter().for_each(|domain| {
                        domain.blocks.iter().for_each(|&it| z[it as usize] = domain.z[it as usize])
                    });
                    return;
                }
                since_restart = if agreement < 0.0 { 0.0 } else { since_restart + 1.0 };
                between.beta = Some(if sweeps == 1 { 0.0 } else { since_restart / (since_restart + 2.5) });
                all.iter_mut().for_each(|domain| domain.beta = between.beta);
            }
        });
        (sweeps, left)
    }

    pub fn scale_multipliers(&mut self, factor: f64) {
        for Domain { wide, single, .. } in self.each() {
            wide.scale_multipliers(factor);
            single.scale_multipliers(factor);
        }
    }

    pub fn write_multipliers(&mut self, cones: &mut [Cone]) {
        for Domain { wide, single, .. } in self.each() {
            wide.write_multipliers(cones);
            single.write_multipliers(cones);
        }
    }

    /// Adds Jᵀ λ.
    pub fn add_impulses(&mut self, z: &mut [Six]) {
        for Domain { wide, single, .. } in self.each() {
            wide.add_impulses(z);
            single.add_impulses(z);
        }
    }
}
