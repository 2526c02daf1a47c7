//! Which bodies are joined to which, directly or not.

use crate::world::{Coupling, World};

/// Union and find.
pub(super) struct Clusters {
    parents: Vec<usize>,
}

impl Clusters {
    pub fn new(len: usize) -> Self {
        Self { parents: (0..len).collect() }
    }

    pub fn root(&mut self, mut body: usize) -> usize {
        while self.parents[body] != body {
            self.parents[body] = self.parents[self.parents[body]];
            body = self.parents[body];
        }
        body
    }

    /// False if they were in one cluster already.
    pub fn join(&mut self, bodies: [usize; 2]) -> bool {
        let [a, b] = bodies.map(|body| self.root(body));
        self.parents[a] = b;
        a != b
    }
}

/// Whether the joints and these further links close a loop. All that is not free counts as one body.
pub(super) fn has_loops(
    world: &World,
    inverse_masses: &[f64],
    more: impl Iterator<Item = [usize; 2]>,
) -> bool {
    let (model, ground) = (world.model(), inverse_masses.len());
    let node = |body: Option<usize>| {
        body.filter(|&body| body < ground && inverse_masses[body] > 0.0).unwrap_or(ground)
    };
    let joints = model.whole_joints().map(|(_, joint)| joint);
    let ends = |joint: &Coupling| [0, 1].map(|side| model.bodies.find(joint.ends.get(side)?.body()?));
    let mut clusters = Clusters::new(ground + 1);
    joints.map(ends).chain(more.map(|link| link.map(Some))).any(|link| !clusters.join(link.map(node)))
}
