//! An animation as the player reads it: deflated, a length, a JSON header, and then the tracks.
//!
//! A track's numbers are rounded to a grid of its own. Each is stored as its gap from a straight line through
//! the two before, in zigzag LEB128, which for smooth motion is a byte.

use rustc_hash::FxHashSet;
use serde_json::json;

use super::swarm::Swarm;
use crate::export::recording::{Animation, Trajectory};
use crate::numerics::largest;

/// The bits of a pose and of a rate: all that a 32-bit float has, and then fewer.
const GRADES: [[i32; 2]; 3] = [[23, 23], [16, 12], [12, 6]];
/// The finest grade is for up to so many samples.
const FEW_SAMPLES: usize = 200_000;

/// From the finest to the coarsest.
pub(super) fn packings(mut animation: Animation) -> impl Iterator<Item = Vec<u8>> {
    let samples: usize = animation.trajectories.iter().map(|trajectory| trajectory.positions.len()).sum();
    let swarm = Swarm::take_from(&mut animation);
    GRADES
        .into_iter()
        .skip(usize::from(samples > FEW_SAMPLES))
        .map(move |bits| pack(&animation, swarm.as_ref(), bits))
}

fn pack(animation: &Animation, swarm: Option<&Swarm>, [pose_bits, rate_bits]: [i32; 2]) -> Vec<u8> {
    let mut tracks = Vec::new();
    let in_swarm = swarm.map(|it| it.own_trajectories(animation)).unwrap_or_default();
    let tinted: FxHashSet<_> = animation
        .instances
        .iter()
        .filter(|span| span.item.tinted)
        .map(|span| span.item.attachment.0)
        .collect();
    let trajectory =
        |(index, Trajectory { label, first, positions, velocities, spins, .. }): (usize, &Trajectory)| {
            if in_swarm.contains(&index) {
                return json!(null);
            }
            let (colorings, shaded) =
                (animation.colorings.len(), if tinted.contains(&Some(index)) { positions.len() } else { 0 });
            let shades =
                (0..shaded * colorings).map(|at| animation.shade(index, at % colorings, at / colorings));
            let mut track = |width: usize, bits, numbers: Vec<f64>| {
                (!numbers.is_empty()).then(|| write_track(&mut tracks, width, bits, &numbers))
            };
            json!({
                "label": label,
                "first": first,
                "count": positions.len(),
                "pos": track(3, pose_bits, positions.iter().flatten().copied().collect()),
                "vel": track(3, rate_bits, velocities.iter().flatten().copied().collect()),
                "rot": track(4, pose_bits, spins.iter().flat_map(|spin| spin.0.coords.data.0[0]).collect()),
                "omega": track(3, rate_bits, spins.iter().flat_map(|spin| spin.1.data.0[0]).collect()),
                "shades": track(colorings, 6, shades.collect()),
            })
        };
    let trajectories: Vec<_> = animation.trajectories.iter().enumerate().map(trajectory).collect();
    let swarm = swarm.map(|it| it.pack(animation, pose_bits.min(16) - 2, &mut tracks));
    let floats = |vectors: &[crate::geometry::Vec3]| {
        vectors.iter().flatten().map(|&part| part as f32).collect::<Vec<_>>()
    };
    let geometries: Vec<_> = animation
        .geometries
        .iter()
        .map(|it| (floats(&it.positions), floats(&it.normals), it.triangles.as_flattened()))
        .collect();
    let header = serde_json::to_vec(&(animation, trajectories, geometries, swarm))
        .expect("its maps have text for keys");
    let bytes = [&(header.len() as u32).to_le_bytes(), &header[..], &tracks].concat();
    miniz_oxide::deflate::compress_to_vec_zlib(&bytes, 6)
}

pub(super) fn write_gap(out: &mut Vec<u8>, gap: i64) {
    let mut code = ((gap << 1) ^ (gap >> 63)).cast_unsigned();
    while code >= 0x80 {
        out.push(code as u8 | 0x80);
        code >>= 7;
    }
    out.push(code as u8);
}

/// Returns the grid: its step, and then its origin.
fn write_track(out: &mut Vec<u8>, width: usize, bits: i32, numbers: &[f64]) -> Vec<f64> {
    let tame = |x: f64| if x.is_finite() { x } else { 0.0 };
    let offsets =
        |part: usize| numbers.iter().skip(part).step_by(width).map(move |&x| tame(x - numbers[part]));
    let step = largest((0..width).flat_map(offsets)) / 2f64.powi(bits);
    for part in (0..width).filter(|_| step > 0.0) {
        let mut last = [0i64; 2];
        for level in offsets(part).map(|offset| (offset / step).round() as i64) {
            write_gap(out, level - (2 * last[1] - last[0]));
            last = [last[1], level];
        }
    }
    [step].into_iter().chain(numbers[..width].iter().copied().map(tame)).collect()
}
