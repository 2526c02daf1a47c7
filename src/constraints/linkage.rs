//! How joints link the bodies: which of them close loops, and what hangs on each of the others.

use std::collections::VecDeque;

use super::joints::distance::ROPE;
use crate::model::{End, JointData, JointForm, Model};

/// A spanning forest. Its nodes are the bodies' rows, and then the *ground*, which stands for all that is not free.
pub(crate) struct Linkage {
    /// Each node comes after its parent.
    order: Vec<usize>,
    /// By node: its parent, and the joint to that.
    parents: Vec<Option<(usize, usize)>>,
    roots: Vec<usize>,
    /// By joint.
    pub is_in_loop: Vec<bool>,
}

impl Linkage {
    /// Ropes and inequalities close no loop, since they may be slack. What hangs on a rope alone is linked by it.
    pub fn new(model: &Model, inverse_masses: &[f64]) -> Self {
        let ground = model.body_count();
        let node = |end: &End| model.row_of(end).filter(|&row| inverse_masses[row] > 0.0).unwrap_or(ground);
        let holds = |joint: &JointData| !joint.options.is_broken && !joint.joint_type().is_unilateral;
        let mut edges = Vec::new();
        for (index, joint) in
            model.joints.items().iter().enumerate().filter(|it| holds(it.1) && model.leads(it.0))
        {
            match joint.kind.has_closure() {
                // It may read where a body is, as well as how far from another.
                true => edges.extend(joint.ends.iter().map(|end| ([node(end), ground], index))),
                false => edges.push(([node(&joint.ends[0]), node(&joint.ends[1])], index)),
            }
        }
        let ropes =
            model.joints.items().iter().enumerate().filter(|it| it.1.is(&ROPE) && !it.1.options.is_broken);
        let ropes: Vec<_> =
            ropes.map(|(index, it)| ([node(&it.ends[0]), node(&it.ends[1])], index)).collect();
        let [firm, loose] = [&edges, &ropes].map(|edges| {
            let mut neighbours = vec![Vec::new(); ground + 1];
            for &([a, b], joint) in edges {
                neighbours[a].push((a, b, joint));
                neighbours[b].push((b, a, joint));
            }
            neighbours
        });
        let (mut order, mut parents, mut roots) = (Vec::new(), vec![None; ground + 1], vec![0; ground + 1]);
        let mut depths = vec![usize::MAX; ground + 1];
        for root in (0..=ground).rev() {
            if depths[root] != usize::MAX {
                continue;
            }
            (depths[root], roots[root]) = (0, root);
            order.push(root);
            let (mut joints, mut ropes) = (VecDeque::from(firm[root].clone()), loose[root].clone());
            while let Some((from, to, joint)) = joints.pop_front().or_else(|| ropes.pop()) {
                if depths[to] == usize::MAX {
                    (depths[to], parents[to], roots[to]) = (depths[from] + 1, Some((from, joint)), root);
                    order.push(to);
                    joints.extend(&firm[to]);
                    ropes.extend(&loose[to]);
                }
            }
        }
        // Each other edge closes a loop with the paths from its ends to where those meet.
        let mut is_in_loop = vec![false; model.joints.len()];
        for ([mut a, mut b], joint) in edges {
            if parents[a] == Some((b, joint)) || parents[b] == Some((a, joint)) {
                continue;
            }
            is_in_loop[joint] = true;
            while a != b {
                let deeper = if depths[a] > depths[b] { &mut a } else { &mut b };
                let Some((parent, joint)) = parents[*deeper] else { break };
                (*deeper, is_in_loop[joint]) = (parent, true);
            }
        }
        for (place, joint) in
            model.joints.items().iter().enumerate().filter(|it| it.1.kind.form == JointForm::Series)
        {
            is_in_loop[place] = model.linked_to(joint).any(|it| is_in_loop[it.0]);
        }
        Self { order, parents, roots, is_in_loop }
    }

    /// For a joint in no loop, whose first body is in row `a`: the bodies on that side; or, if that side is grounded,
    /// those on the other. The flag is true for the first.
    pub fn free_side(&self, joint: usize, a: usize) -> (Vec<usize>, bool) {
        let mut is_beyond = vec![false; self.parents.len()];
        for &node in &self.order {
            is_beyond[node] =
                self.parents[node].is_some_and(|(parent, via)| via == joint || is_beyond[parent]);
        }
        let ground = self.parents.len() - 1;
        let root = is_beyond.iter().position(|&it| it).map_or(ground, |node| self.roots[node]);
        let takes_beyond = is_beyond[a] || root == ground;
        let side = (0..ground).filter(|&row| self.roots[row] == root && is_beyond[row] == takes_beyond);
        (side.collect(), is_beyond[a] || root != ground)
    }
}
