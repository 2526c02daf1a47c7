//! Whether two shapes overlap, for a question about just those two.

use crate::geometry::{Bounds, Pose, Separation, Shape};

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
