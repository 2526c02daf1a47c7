//! A tree of oriented boxes (Gottschalk, Lin and Manocha, 1996).
//! Boxes along the axes would all overlap on the long, thin triangles that CAD programs write.

use std::ops::Range;

use crate::geometry::{Bounds, Mat3, Vec3};

pub(super) struct OrientedBox {
    /// Its rows are the box's axes, along which `bounds` lies.
    axes: Mat3,
    bounds: Bounds,
}

impl OrientedBox {
    /// Along the principal axes of the corners.
    fn around(corners: impl Iterator<Item = Vec3> + Clone) -> Self {
        let mean = corners.clone().sum::<Vec3>() / corners.clone().count() as f64;
        let spread: Mat3 = corners.clone().map(|it| (it - mean) * (it - mean).transpose()).sum();
        let principal =
            (spread / spread.trace()).try_symmetric_eigen(1e-14, 100).map(|it| it.eigenvectors.transpose());
        let axes = principal.filter(|it| it.is_orthogonal(1e-14)).unwrap_or_else(Mat3::identity);
        Self { axes, bounds: Bounds::of(corners.map(|corner| axes * corner)) }
    }

    /// The most of `direction`·x within it.
    pub fn highest(&self, direction: Vec3) -> f64 {
        -self.bounds.lowest(-(self.axes * direction))
    }

    /// Whether one of its own faces keeps all these points more than `margin` away.
    pub fn is_clear_of(&self, points: [Vec3; 3], margin: f64) -> bool {
        !self.bounds.widened(margin).meets(&Bounds::of(points.map(|point| self.axes * point)))
    }

    pub fn is_near_segment(&self, from: Vec3, to: Vec3, margin: f64) -> bool {
        self.bounds.widened(margin).meets_segment(self.axes * from, self.axes * to)
    }
}

struct Node {
    extent: OrientedBox,
    /// In `order`.
    range: Range<usize>,
    /// The next node that is not below it.
    after: usize,
}

/// Its nodes are in depth-first order.
pub(super) struct BoxTree {
    pub triangles: Vec<[Vec3; 3]>,
    order: Vec<usize>,
    nodes: Vec<Node>,
}

impl BoxTree {
    pub fn new(triangles: Vec<[Vec3; 3]>) -> Self {
        let mut tree = Self { order: (0..triangles.len()).collect(), triangles, nodes: Vec::new() };
        tree.add(0..tree.order.len());
        tree
    }

    fn add(&mut self, range: Range<usize>) {
        const MAX_LEAF: usize = 6;
        let (place, order) = (self.nodes.len(), &mut self.order[range.clone()]);
        let extent = OrientedBox::around(order.iter().flat_map(|&at| self.triangles[at]));
        self.nodes.push(Node { extent, range: range.clone(), after: 0 });
        if range.len() > MAX_LEAF {
            let middle = |&at: &usize| self.triangles[at].iter().sum::<Vec3>();
            let middles = Bounds::of(order.iter().map(middle));
            let (axis, half) = ((middles.high - middles.low).imax(), range.len() / 2);
            order.select_nth_unstable_by(half, |a, b| middle(a)[axis].total_cmp(&middle(b)[axis]));
            self.add(range.start..range.start + half);
            self.add(range.start + half..range.end);
        }
        self.nodes[place].after = self.nodes.len();
    }

    /// The places of the triangles whose boxes all pass the test.
    pub fn passing(&self, test: impl Fn(&OrientedBox) -> bool) -> Vec<usize> {
        let (mut found, mut at) = (Vec::new(), 0);
        while let Some(node) = self.nodes.get(at) {
            let has_passed = test(&node.extent);
            if has_passed && node.after == at + 1 {
                found.extend(&self.order[node.range.clone()]);
            }
            at = if has_passed { at + 1 } else { node.after };
        }
        found
    }
}
