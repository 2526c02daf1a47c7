//! Disjoint sets (union-find). For the faces of a mesh, each also knows whether it is wound against its root.

pub(crate) struct DisjointSets(Vec<(usize, bool)>);

impl DisjointSets {
    pub fn new(count: usize) -> Self {
        Self((0..count).map(|item| (item, false)).collect())
    }

    /// Its root, and whether it is wound against that.
    pub fn find(&mut self, mut item: usize) -> (usize, bool) {
        let mut is_flipped = false;
        while self.0[item].0 != item {
            let (parent, step) = self.0[item];
            self.0[item] = (self.0[parent].0, step ^ self.0[parent].1);
            is_flipped ^= self.0[item].1;
            item = self.0[item].0;
        }
        (item, is_flipped)
    }

    pub fn root(&mut self, item: usize) -> usize {
        self.find(item).0
    }

    /// Returns whether that agrees with how they were already wound.
    pub fn join_wound(&mut self, a: usize, b: usize, are_opposed: bool) -> bool {
        let ((a, first), (b, second)) = (self.find(a), self.find(b));
        let is_flipped = first ^ second ^ are_opposed;
        if a != b {
            self.0[a.max(b)] = (a.min(b), is_flipped);
        }
        a != b || !is_flipped
    }

    /// Where winding does not matter.
    pub fn join(&mut self, a: usize, b: usize) {
        self.join_wound(a, b, false);
    }

    /// The items of each set, all in order.
    pub fn groups(&mut self) -> Vec<Vec<usize>> {
        let mut groups = vec![Vec::new(); self.0.len()];
        (0..self.0.len()).for_each(|item| groups[self.root(item)].push(item));
        groups.retain(|group| !group.is_empty());
        groups
    }
}
