//! Orders the unknowns of a sparse matrix so that its envelope is small.

use smallvec::SmallVec;

use crate::error::Result;
use crate::platform::budget;
use crate::thresholds::HUB_DEGREE;

struct Graph {
    neighbours: Vec<SmallVec<[usize; 4]>>,
    is_hub: Vec<bool>,
    /// The last search that reached each node.
    visits: Vec<Search>,
}

#[derive(Clone, Copy, PartialEq)]
enum Search {
    None,
    Part,
    FarEnd,
    Order,
}

impl Graph {
    /// Breadth first, and by degree among the neighbours of one node. Only the search for a part passes through hubs.
    fn spread(&mut self, start: usize, search: Search) -> Vec<usize> {
        let (Self { neighbours, is_hub, visits }, mut order, mut next) = (self, vec![start], 0);
        visits[start] = search;
        while let Some(&node) = order.get(next) {
            let known = order.len();
            let open = neighbours[node].iter().filter(|&&it| search == Search::Part || !is_hub[it]);
            order.extend(open.filter(|&&it| std::mem::replace(&mut visits[it], search) != search));
            order[known..].sort_by_key(|&it| neighbours[it].len());
            next += 1;
        }
        order
    }

    /// Orders each piece that is left without the hubs. A hub comes after the last of its neighbours there.
    fn order_around_hubs(&mut self, part: &[usize]) -> Vec<usize> {
        let plain = |hub: usize| self.neighbours[hub].iter().filter(|&&it| !self.is_hub[it]).count();
        let hubs = || part.iter().copied().filter(|&node| self.is_hub[node]);
        let mut waiting: rustc_hash::FxHashMap<usize, usize> = hubs().map(|hub| (hub, plain(hub))).collect();
        let (last, mut order): (Vec<usize>, _) =
            (hubs().filter(|hub| waiting[hub] == 0).collect(), Vec::new());
        for &start in part {
            if self.is_hub[start] || self.visits[start] == Search::Order {
                continue;
            }
            let far = self.spread(start, Search::FarEnd).pop().unwrap_or(start);
            for node in self.spread(far, Search::Order).into_iter().rev() {
                order.push(node);
                for other in &self.neighbours[node] {
                    if let Some(count) = waiting.get_mut(other) {
                        *count -= 1;
                        order.extend((*count == 0).then_some(*other));
                    }
                }
            }
        }
        [order, last].concat()
    }
}

/// The nodes of each connected part of a graph, in an order that keeps neighbours close (reverse
/// Cuthill-McKee). The nodes of each clique are all neighbours. Those from `first_hub` on may be hubs.
pub(super) fn ordered_parts<C: Iterator<Item = usize> + Clone>(
    nodes: usize,
    first_hub: usize,
    cliques: impl Iterator<Item = C> + Clone,
) -> Result<Vec<Vec<usize>>> {
    budget::reserve(cliques.clone().map(|clique| clique.count().pow(2)).sum(), 2 * size_of::<usize>())?;
    let mut neighbours = vec![SmallVec::<[usize; 4]>::new(); nodes];
    for clique in cliques {
        clique
            .clone()
            .for_each(|node| neighbours[node].extend(clique.clone().filter(|&other| other != node)));
    }
    for list in &mut neighbours {
        list.sort_unstable();
        list.dedup();
    }
    let is_hub = (0..nodes).map(|node| node >= first_hub && neighbours[node].len() > HUB_DEGREE).collect();
    let (mut graph, mut parts) =
        (Graph { neighbours, is_hub, visits: vec![Search::None; nodes] }, Vec::new());
    for node in 0..nodes {
        if graph.visits[node] == Search::None {
            let part = graph.spread(node, Search::Part);
            parts.push(match part.iter().any(|&it| graph.is_hub[it]) {
                true => graph.order_around_hubs(&part),
                false => graph.spread(part[part.len() - 1], Search::Order).into_iter().rev().collect(),
            });
        }
    }
    Ok(parts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hub_with_spokes_of_two_links_has_an_envelope_of_linear_size() {
        const SPOKES: usize = 500;
        let edges: Vec<[usize; 2]> =
            (1..=SPOKES).flat_map(|spoke| [[0, spoke], [spoke, SPOKES + spoke]]).collect();
        let order =
            ordered_parts(2 * SPOKES + 1, 0, edges.iter().map(|edge| edge.iter().copied())).unwrap().concat();
        let place = |node: usize| order.iter().position(|&it| it == node).unwrap();
        assert_eq!((order.len(), place(0) >= 2 * SPOKES - 1), (2 * SPOKES + 1, true));
        assert!((1..=SPOKES).all(|spoke| place(spoke).abs_diff(place(SPOKES + spoke)) <= 2));
    }
}
