//! The articulated mass operator: solves for rows that join bodies in trees, in time linear in the links.
//!
//! Each body has a mobility W, the inverse of its articulated inertia, which starts as the identity. From the leaves
//! inward, a row j with the response g = W j is folded into the body that it hangs from: W −= g gᵀ / j·g. That is the
//! L D Lᵀ factor of J Jᵀ in an order without fill. Rows on one body alone, as against the world, close no loop.

use nalgebra::Matrix6;

use super::{BlockRows, Six};

/// The work for two bodies goes with the square of the rows between them.
const MAX_ROWS_OF_JOINT: usize = 48;

/// A row, as it acts on the child and on the parent.
#[derive(Clone, Copy, Default)]
struct Link {
    row: usize,
    /// A row on one body has the ground as its child, which is the last of the bodies.
    bodies: [usize; 2],
    /// How many links before it are between the same two bodies.
    rank: usize,
    entries: [Six; 2],
    responses: [Six; 2],
    /// 1 / j·g
    inverse: f64,
    /// The entries less their parts along those of the links before it, between the same bodies.
    conjugates: [Six; 2],
    multiplier: f64,
}

#[derive(Default)]
pub(super) struct Articulation {
    /// Each comes after all that hang from its child.
    links: Vec<Link>,
    mobilities: Vec<Matrix6<f64>>,
    sums: Vec<Six>,
}

#[inline(always)]
fn dot([a, b]: &[Six; 2], [p, q]: [&Six; 2]) -> f64 {
    let part = |at: usize| a[at] * p[at] + b[at] * q[at];
    (part(0) + part(2) + part(4)) + (part(1) + part(3) + part(5))
}

impl Articulation {
    /// `slots` has each entry's body, of `len`. `None` if the rows close a loop, or one has over two bodies.
    pub fn new(rows: &BlockRows, slots: &[usize], len: usize) -> Option<Self> {
        let ends = |row: usize| match slots[rows.entries(row)] {
            [] => Some([len, len, row]),
            [body] => Some([body, len, row]),
            [a, b] => Some([a.min(b), a.max(b), row]),
            _ => None,
        };
        let mut sorted: Vec<[usize; 3]> = (0..rows.len()).map(ends).collect::<Option<_>>()?;
        sorted.sort_unstable();
        // A leaf's one joint is what is left when the numbers of all its others have been taken out.
        let (mut joints, mut left, mut grounded) =
            (Vec::new(), vec![(0u32, 0); len + 1], vec![&[][..]; len + 1]);
        for same in sorted.chunk_by(|a, b| a[..2] == b[..2]) {
            if same[0][1] == len {
                grounded[same[0][0]] = same;
                continue;
            }
            same[0][..2]
                .iter()
                .for_each(|&body| left[body] = (left[body].0 + 1, left[body].1 ^ joints.len()));
            joints.push((same.len() <= MAX_ROWS_OF_JOINT).then_some(same)?);
        }
        let mut links = Vec::with_capacity(rows.len());
        let mut add = |rows: &[[usize; 3]], bodies: [usize; 2]| {
            let rank = |at: usize| if bodies[0] == len { 0 } else { at };
            links.extend((0..).zip(rows).map(|(at, it)| Link {
                row: it[2],
                bodies,
                rank: rank(at),
                ..Link::default()
            }));
        };
        for mut child in 0..len {
            while let (1, joint) = left[child] {
                let parent = joints[joint][0][0] + joints[joint][0][1] - child;
                (left[child].0, left[parent]) = (0, (left[parent].0 - 1, left[parent].1 ^ joint));
                add(std::mem::take(&mut grounded[child]), [len, child]);
                add(joints[joint], [child, parent]);
                child = parent;
            }
        }
        grounded.iter().enumerate().for_each(|(root, rows)| add(rows, [len, root]));
        (links.len() == rows.len()).then(|| Self {
            links,
            mobilities: vec![Matrix6::zeros(); len + 1],
            sums: vec![Six::zeros(); len + 1],
        })
    }

    /// Of J Jᵀ, whose diagonal is `weights`, with that raised by `shift`. Gives the least ratio of a pivot to the
    /// diagonal's entry, and gives up once that is below `floor`.
    pub fn factor(
        &mut self,
        rows: &BlockRows,
        slots: &[usize],
        (weights, shift): (&[f64], impl Fn(f64) -> f64),
        floor: f64,
    ) -> f64 {
        let mut least = 1.0f64;
        self.mobilities.fill(Matrix6::identity());
        for at in 0..self.links.len() {
            let is_last_of_joint = self.links.get(at + 1).is_none_or(|next| next.rank == 0);
            let (earlier, [link, ..]) = self.links.split_at_mut(at) else { break };
            let ([child, parent], siblings) = (link.bodies, &earlier[at - link.rank..]);
            for entry in rows.entries(link.row) {
                link.entries[usize::from(slots[entry] == parent)] = rows.values[entry];
            }
            let [a, b] = &link.entries;
            let mut responses = [self.mobilities[child] * a, self.mobilities[parent] * b];
            link.conjugates = link.entries;
            for other in siblings {
                let share = other.inverse * dot(&other.responses, [a, b]);
                let less = |[a, b]: [Six; 2], [p, q]: &[Six; 2]| [a - share * p, b - share * q];
                (responses, link.conjugates) =
                    (less(responses, &other.responses), less(link.conjugates, &other.conjugates));
            }
            let (weight, shift) = (weights[link.row], shift(weights[link.row]));
            let pivot = dot(&responses, [a, b]) + shift;
            (link.responses, link.inverse) = (responses, 1.0 / pivot);
            let ratio = (pivot / (weight + shift)).abs();
            least = if ratio.is_nan() { 0.0 } else { least.min(ratio) };
            if least < floor {
                break;
            }
            if is_last_of_joint {
                for Link { responses: [_, response], inverse, .. } in siblings.iter().chain([&*link]) {
                    self.mobilities[parent] -= *inverse * response * response.transpose();
                }
            }
        }
        least
    }

    /// Turns what each row is to change by into its multiplier.
    pub fn solve(&mut self, x: &mut [f64]) {
        let sums = &mut self.sums;
        // Inward, each row gets what it lacks; the sums are motions.
        sums.fill(Six::zeros());
        for &Link { row, bodies: [child, parent], ref entries, ref responses, inverse, .. } in &self.links {
            x[row] = inverse * (x[row] - dot(entries, [&sums[child], &sums[parent]]));
            sums[child] += x[row] * responses[0];
            sums[parent] += x[row] * responses[1];
        }
        // Outward, each makes up for the later ones; the sums are their impulses.
        sums.fill(Six::zeros());
        for &Link { row, bodies: [child, parent], ref entries, ref responses, inverse, .. } in
            self.links.iter().rev()
        {
            x[row] -= inverse * dot(responses, [&sums[child], &sums[parent]]);
            sums[child] += x[row] * entries[0];
            sums[parent] += x[row] * entries[1];
        }
    }

    /// Takes from z − `base` all that the rows forbid. `blocks` has each body's place in those. This is [`Self::solve`]
    /// with the conjugate entries, so that the rows of a joint need not wait for each other.
    #[inline(always)]
    pub fn project(&mut self, blocks: &[usize], z: &mut [Six], base: &[Six]) {
        let Self { links, sums, .. } = self;
        for (sum, &block) in sums.iter_mut().zip(blocks) {
            *sum = z[block] - base[block];
        }
        for joint in links.chunk_by_mut(|_, next| next.rank > 0) {
            let ([child, parent], mut change) = (joint[0].bodies, Six::zeros());
            for link in joint {
                link.multiplier = -link.inverse * dot(&link.conjugates, [&sums[child], &sums[parent]]);
                change += link.multiplier * link.responses[1];
            }
            sums[parent] += change;
        }
        sums.fill(Six::zeros());
        for joint in links.chunk_by(|_, next| next.rank > 0).rev() {
            let ([child, parent], mut changes) = (joint[0].bodies, [Six::zeros(); 2]);
            for link in joint {
                let multiplier = link.multiplier - link.inverse * link.responses[1].dot(&sums[parent]);
                changes = [
                    changes[0] + multiplier * link.conjugates[0],
                    changes[1] + multiplier * link.conjugates[1],
                ];
            }
            sums[child] += changes[0];
            sums[parent] += changes[1];
        }
        for (sum, &block) in sums.iter().zip(blocks) {
            z[block] += sum;
        }
    }
}
