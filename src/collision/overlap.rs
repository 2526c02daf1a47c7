//! Whether two shapes overlap, for a question outside a step.

use crate::geometry::{Bounds, Pose, Separation, Shape, Tree};
use crate::model::Stage;

/// By more than this share of the smaller piece.
pub(crate) fn shapes_overlap(mut both: [(&Shape, Pose); 2], share: f64) -> bool {
    both.sort_by_key(|(shape, _)| shape.pieces().len());
    let [(few, pose), (many, other_pose)] = both;
    few.pieces().iter().any(|piece| {
        let center = other_pose.local(pose.point(piece.pose.pos));
        let near = many.tree().meeting(&Bounds::around(center, piece.radii[1]));
        near.into_iter().map(|index| &many.pieces()[index]).any(|other| {
            let gap = Separation::of(&piece.on(&pose), &other.on(&other_pose)).gap;
            gap < -share * piece.radii[1].min(other.radii[1])
        })
    })
}

/// Those of these rigid bodies whose shapes overlap, or come within a tenth of their least radius.
pub(crate) fn overlapping_pairs(stage: &Stage, rows: &[usize]) -> Vec<[usize; 2]> {
    let placed = |&row: &usize| {
        let shape = stage.cx.bodies.items()[row].rigid()?.shape.as_ref()?;
        Some((row, (shape, stage.cx.frame_in(row, stage.motion).pose)))
    };
    let all: Vec<_> = rows.iter().filter_map(placed).collect();
    let bounds = |at: usize| Bounds::around(all[at].1.1.pos, 1.1 * all[at].1.0.reach());
    let slimness =
        |at: usize| all[at].1.0.pieces().first().map_or(0.0, |piece| piece.radii[0] / piece.radii[1]);
    let tree = Tree::new((0..all.len()).map(bounds).collect());
    let near = (0..all.len()).flat_map(|a| tree.meeting(&bounds(a)).into_iter().map(move |b| [a, b]));
    let overlap = |&[a, b]: &[usize; 2]| {
        a < b && shapes_overlap([all[a].1, all[b].1], -0.1 * slimness(a).min(slimness(b)))
    };
    near.filter(overlap).map(|pair| pair.map(|at| all[at].0)).collect()
}
