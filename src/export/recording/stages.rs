//! A run that grows by many orders of size is shown in stages, each with a framing of its own.

use std::ops::Range;

use super::Snapshot;
use super::camera::Extent;

/// How much a scene grows within one stage.
const GROWTH: f64 = 8.0;
/// A run is cut where it grows so many times more than a fall from rest would.
const EXCESS: f64 = 30.0;

/// The frames of each stage.
pub(super) fn stages(snapshots: &[&Snapshot]) -> Vec<Range<usize>> {
    let mut extent = Extent::NONE;
    let size_so_far = |snapshot: &&Snapshot| {
        snapshot.positions.iter().for_each(|&point| extent.include(point, 0.0));
        extent.sizes().amax()
    };
    let sizes: Vec<f64> = snapshots.iter().map(size_so_far).collect();
    let outgrows = |end: usize| {
        let fall = |frame: usize| sizes[frame] * (end as f64 / frame as f64).powi(2);
        ((end / 20).max(1)..end).any(|frame| sizes[frame] > 0.0 && sizes[end - 1] > EXCESS * fall(frame))
    };
    let (mut stages, mut end) = (Vec::new(), sizes.len());
    while end > 0 {
        let start = sizes.partition_point(|&size| size < sizes[end - 1] / GROWTH);
        // Once it is cut, that goes on for as long as a stage is shorter than what comes before it.
        if !outgrows(end) && (stages.is_empty() || 2 * start <= end || sizes[start - 1] == 0.0) {
            break;
        }
        stages.push(start..end);
        end = start;
    }
    stages.push(0..end);
    stages.reverse();
    stages
}
