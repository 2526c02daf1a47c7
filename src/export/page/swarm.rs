//! Very many particles, packed frame by frame, so that the player can hand each frame to the graphics card as it is.

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value, json};

use super::tracks::write_gap;
use crate::export::recording::{Animation, Instance, Span};
use crate::geometry::{Bounds, Vec3};

/// Fewer are drawn as meshes, and can be picked.
const MIN_PARTICLES: usize = 3000;

/// The most particles that are in the world during the same frames. They are drawn as points that look like balls.
pub(super) struct Swarm {
    /// Each with its trajectory.
    members: Vec<(usize, Instance)>,
    frames: (usize, usize),
}

impl Swarm {
    /// Takes their instances out of the animation.
    pub fn take_from(animation: &mut Animation) -> Option<Self> {
        let mut counts = FxHashMap::default();
        for span in animation.instances.iter().filter(|span| span.item.tinted) {
            *counts.entry((span.first, span.last)).or_insert(0) += 1;
        }
        let (frames, _) =
            counts.into_iter().filter(|it| it.1 >= MIN_PARTICLES).max_by_key(|it| (it.1, it.0))?;
        let is_member = |span: &mut Span<Instance>| span.item.tinted && (span.first, span.last) == frames;
        let members = animation
            .instances
            .extract_if(.., is_member)
            .filter_map(|span| Some((span.item.attachment.0?, span.item)));
        Some(Self { members: members.collect(), frames })
    }

    /// The trajectories that nothing else needs.
    pub fn own_trajectories(&self, animation: &Animation) -> FxHashSet<usize> {
        let mut own: FxHashSet<usize> = self.members.iter().map(|it| it.0).collect();
        let of_links = animation.links.iter().flat_map(|span| span.item.attachments);
        let attached = of_links.chain(animation.instances.iter().map(|span| span.item.attachment));
        attached.filter_map(|it| it.0).for_each(|index| _ = own.remove(&index));
        own
    }

    /// Writes each member's colour and radius, and then for each frame its position on a grid of so many `bits` and
    /// its shades. Each number is stored as its gap from the one before in time. Gives the header.
    pub fn pack(&self, animation: &Animation, bits: i32, out: &mut Vec<u8>) -> Value {
        let (first, last) = self.frames;
        let Animation { trajectories, framing, colorings, .. } = animation;
        // Those that have strayed far beyond the view are held at its rim.
        let (centre, rim) = (Vec3::from(framing.centre), Vec3::repeat(4.0 * framing.radius));
        let place = |own: usize, frame: usize| {
            (trajectories[own].positions[frame - trajectories[own].first] - centre).sup(&-rim).inf(&rim)
        };
        let bounds =
            Bounds::of(self.members.iter().flat_map(|it| (first..=last).map(|frame| place(it.0, frame))));
        let step = ((bounds.high - bounds.low).max() / (2f64.powi(bits) - 1.0)).max(1e-9 * framing.radius);
        for (_, instance) in &self.members {
            out.extend(instance.color);
            out.extend(((instance.scale[0] / framing.radius) as f32).to_le_bytes());
        }
        let mut before = vec![0; self.members.len() * (3 + colorings.len())];
        for frame in first..=last {
            for (part, before) in before.chunks_mut(self.members.len()).enumerate() {
                for (&(own, _), before) in self.members.iter().zip(before) {
                    let level = match part.checked_sub(3) {
                        None => (place(own, frame)[part] - bounds.low[part]) / step,
                        Some(coloring) => {
                            63.0 * animation.shade(own, coloring, frame - trajectories[own].first)
                        }
                    };
                    write_gap(out, level.round() as i64 - std::mem::replace(before, level.round() as i64));
                }
            }
        }
        let origin: [f64; 3] = (bounds.low / framing.radius).into();
        json!({ "first": first, "last": last, "count": self.members.len(), "origin": origin, "step": step / framing.radius })
    }
}
