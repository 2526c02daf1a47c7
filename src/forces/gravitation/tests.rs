//! The fast sums against Newton's law, pair by pair.

use proptest::prelude::*;

use super::pairs;
use super::pairs::{Field, Pairs};
use super::tree::Tree;
use crate::geometry::Vec3;
use crate::model::Loads;

proptest! {
    #![proptest_config(crate::testing::seeded(16))]

    #[test]
    fn the_direct_sum_and_a_tree_that_opens_every_cell_give_newtons_forces(
        points in prop::collection::vec((prop::array::uniform3(-1.0..1.0f64), 0.1..10.0f64), 0..600),
        scale in prop::sample::select(vec![1e-60, 1.0, 1e21, 1e60]),
        softening in prop::sample::select(vec![0.0, 0.1]),
    ) {
        let (count, softening_squared) = (points.len(), f64::powi(softening * scale, 2));
        let columns: [Vec<f64>; 4] =
            [0, 1, 2, 3].map(|part| points.iter().map(|(pos, mass)| pos.get(part).map_or(*mass, |x| x * scale)).collect());
        let (mut expected, mut energy) = (vec![(Vec3::zeros(), 0.0); count], 0.0);
        for (a, b) in (0..count).flat_map(|a| (0..count).filter(move |&b| b != a).map(move |b| (a, b))) {
            let offset = Vec3::from_fn(|axis, _| columns[axis][b] - columns[axis][a]);
            let (strength, distance) = (2.0 * points[a].1 * points[b].1, (offset.norm_squared() + softening_squared).sqrt());
            let force = strength / distance.powi(3) * offset;
            expected[a] = (expected[a].0 + force, expected[a].1 + force.amax());
            energy -= strength / distance / 2.0;
        }

        let (bodies, mut tree) = (columns.each_ref().map(Vec::as_slice), Tree::new(1e-9));
        let field = Field::new(2.0, softening_squared, bodies);
        let results = crate::platform::simd::on_each_processor(|| {
            let [mut direct, mut by_tree] = [(); 2].map(|()| vec![0.0; 3 * count]);
            Pairs::default().add_to(field, bodies, &mut Loads::new(&mut direct, count)).unwrap();
            tree.add_to(field, bodies, &mut Loads::new(&mut by_tree, count)).unwrap();
            [(direct, pairs::energy(field, bodies).unwrap()), (by_tree, tree.energy(field, bodies).unwrap())]
        });
        for (mut forces, found) in results.into_iter().flatten() {
            let loads = Loads::new(&mut forces, count);
            prop_assert!((found - energy).abs() <= 1e-12 * energy.abs());
            prop_assert!(expected.iter().enumerate().all(|(row, (force, size))| (loads.get(row) - force).amax() <= 1e-14 * size));
        }
    }
}
