//! An animation as glTF: a node for each body, rod and spring, and morph targets for each surface. Units are the scene's.

mod document;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::recording::{Animation, GREY, Moment, Placement, Recording, Rgb, Sheet, Span, TUBE};
use crate::error::Error;
use crate::geometry::{RenderMesh, Vec3, smooth_normals};
use document::{Document, narrow};

/// A player turns the short way between two keys, so no turn between them is larger than this.
const MAX_TURN: f64 = 0.5;
const MAX_ADDED_KEYS: usize = 4_000_000;
/// Players keep the shapes of a surface in the layers of one texture.
const MAX_SHAPES: usize = 1000;
const MAX_LINKS: usize = 2000;

pub(super) fn glb(title: &str, recording: &Recording) -> Vec<u8> {
    recording.warn_of_thinning("glTF");
    let animation = &Animation::of(recording);
    let mut writer = Writer {
        recording,
        animation,
        document: Document::default(),
        primitives: BTreeMap::new(),
        meshes: BTreeMap::new(),
        clocks: BTreeMap::new(),
        spare_keys: MAX_ADDED_KEYS,
    };
    for span in animation.instances.iter().filter(|span| !span.item.covered) {
        let (instance, trajectory) =
            (&span.item, span.item.attachment.0.map(|trajectory| &animation.trajectories[trajectory]));
        let name = trajectory.filter(|_| instance.body).map_or("joint", |trajectory| &trajectory.label);
        let moments = writer.moments(span, instance.attachment.0.as_slice());
        writer.add_mover(name, span, instance.geometry, instance.color, &moments, |moment| {
            animation.place_instance(instance, moment)
        });
    }
    let links: Vec<_> = animation.links.iter().filter(|span| !span.item.covered).collect();
    if links.len() > MAX_LINKS {
        let count = links.len();
        let message =
            format!("glTF leaves out the {count} springs and rods, since they are over {MAX_LINKS}");
        recording.warn(Error::invalid(message));
    }
    for span in links.iter().filter(|_| links.len() <= MAX_LINKS) {
        let (link, name) = (&span.item, if span.item.rest.is_some() { "spring" } else { "rod" });
        let offset = link.attachments.iter().filter(|attachment| attachment.1 != [0.0; 3]);
        let moments = writer.moments(span, &offset.filter_map(|attachment| attachment.0).collect::<Vec<_>>());
        let place = |moment| animation.place_link(link, moment);
        writer.add_mover(name, span, link.geometry.unwrap_or(TUBE), GREY, &moments, place);
    }
    animation.sheets.iter().for_each(|span| writer.add_sheet(span));
    for span in animation.floors.iter().filter(|span| span.item.real) {
        let geometry =
            RenderMesh::flat(&span.item.corners.iter().map(|&corner| corner.into()).collect::<Vec<_>>());
        if !geometry.triangles.is_empty() {
            let primitive =
                writer.document.triangles(&geometry.positions, &geometry.normals, &geometry.triangles);
            writer.add_still("plane", span, primitive, span.item.color.unwrap_or([214, 217, 222]));
        }
    }
    for span in animation.wires.iter().filter(|span| span.item.points.len() > 1) {
        const LINE_STRIP: u32 = 3;
        let positions =
            writer.document.vertices(&span.item.points.iter().map(|&point| point.into()).collect::<Vec<_>>());
        let primitive = json!({ "attributes": { "POSITION": positions }, "mode": LINE_STRIP });
        writer.add_still("curve", span, primitive, GREY);
    }
    writer.document.into_bytes(title)
}

struct Writer<'a> {
    recording: &'a Recording,
    animation: &'a Animation,
    document: Document,
    primitives: BTreeMap<usize, Value>,
    meshes: BTreeMap<(usize, Rgb), usize>,
    /// The accessors of key times, by their bits.
    clocks: BTreeMap<Vec<u32>, usize>,
    spare_keys: usize,
}

impl Writer<'_> {
    /// From the first frame, as players expect.
    fn seconds(&self, Moment { frame, share }: Moment) -> f32 {
        let times = &self.animation.times;
        narrow(
            times[frame] - times[0] + times.get(frame + 1).map_or(0.0, |next| share * (next - times[frame])),
        )
    }

    /// The span's frames, and more wherever one of these trajectories turns far. Their times differ as 32-bit floats.
    fn moments<T>(&mut self, span: &Span<T>, trajectories: &[usize]) -> Vec<Moment> {
        let mut moments = Vec::new();
        for frame in span.first..span.last {
            let turn = |&trajectory: &usize| {
                let trajectory = &self.animation.trajectories[trajectory];
                let seconds = self.animation.times[frame + 1] - self.animation.times[frame];
                let [from, to] =
                    trajectory.spins.get(frame.checked_sub(trajectory.first)?..)?.first_chunk()?;
                Some((seconds * (from.1 + to.1).norm() / 2.0).max(from.0.angle_to(&to.0)))
            };
            let wanted = (trajectories.iter().filter_map(turn).fold(0.0, f64::max) / MAX_TURN) as usize;
            let added = wanted.min(self.spare_keys).min(2000);
            if added < wanted {
                let warning = Error::invalid("a body turns too fast for glTF to hold all of its turns");
                self.recording.warn(warning.with_help("shorten `duration`, or raise `fps`"));
            }
            self.spare_keys -= added;
            moments.extend((0..=added).map(|part| Moment { frame, share: part as f64 / (added + 1) as f64 }));
            // It then jumps across the box, where it would glide.
            let wraps = |&it: &usize| self.animation.wraps_after(&self.animation.trajectories[it], frame);
            let last = Moment { frame, share: 1.0 - 0.002 / (added + 1) as f64 };
            moments.extend(trajectories.iter().any(wraps).then_some(last));
        }
        moments.push(Moment::on(span.last));
        moments.dedup_by_key(|moment| self.seconds(*moment));
        moments
    }

    fn clock(&mut self, times: &[f32]) -> usize {
        let bits = times.iter().map(|time| time.to_bits()).collect();
        *self.clocks.entry(bits).or_insert_with(|| self.document.keys(1, times))
    }

    fn add_mover<T>(
        &mut self,
        name: &str,
        span: &Span<T>,
        geometry: usize,
        color: Rgb,
        moments: &[Moment],
        item: impl Fn(Moment) -> Placement,
    ) {
        let Self { document, primitives, meshes, animation, .. } = self;
        let RenderMesh { positions, normals, triangles } = &animation.geometries[geometry];
        let primitive =
            primitives.entry(geometry).or_insert_with(|| document.triangles(positions, normals, triangles));
        let mesh =
            *meshes.entry((geometry, color)).or_insert_with(|| document.mesh(primitive.clone(), color));
        let (mut tracks, mut last) = ([const { Vec::<f32>::new() }; 3], nalgebra::Vector4::w());
        for item in moments.iter().map(|&moment| item(moment)) {
            last = Some(item.rot.coords.normalize() * item.rot.coords.dot(&last).signum())
                .filter(|it| it.sum().is_finite())
                .unwrap_or(last);
            for (track, parts) in
                tracks.iter_mut().zip([item.pos.as_slice(), last.as_slice(), item.scale.as_slice()])
            {
                track.extend(parts.iter().map(|&part| narrow(part)));
            }
        }
        let times: Vec<f32> = moments.iter().map(|&moment| self.seconds(moment)).collect();
        let [translation, rotation, scale] = &tracks;
        let shown = if span.first == 0 { &scale[..3] } else { &[0.0; 3] };
        let node = self.document.add("nodes", json!({ "name": name, "mesh": mesh, "translation": translation[..3], "rotation": rotation[..4], "scale": shown }));
        let varies = |track: &[f32], width: usize| track.chunks(width).any(|key| *key != track[..width]);
        for (path, width, track) in [("translation", 3, translation), ("rotation", 4, rotation)] {
            if varies(track, width) {
                let keys = [self.clock(&times), self.document.keys(width, track)];
                self.document.animate(node, path, keys, "LINEAR");
            }
        }
        let count = if varies(scale, 3) { times.len() } else { 1 };
        self.show_during(node, span, &times[..count], &scale[..3 * count]);
    }

    /// Outside its span, a node's scale is 0.
    fn show_during<T>(&mut self, node: usize, span: &Span<T>, times: &[f32], scales: &[f32]) {
        let before = Some(self.seconds(Moment::on(0))).filter(|&start| start < times[0]);
        let after = (span.last + 1 < self.animation.times.len())
            .then(|| self.seconds(Moment::on(span.last + 1)))
            .filter(|&end| end > times[times.len() - 1]);
        let nothing = |time: Option<f32>| if time.is_some() { &[0.0; 3][..] } else { &[] };
        let all = [before.as_slice(), times, after.as_slice()].concat();
        if all.len() > 1 || span.first > 0 {
            let scales = [nothing(before), scales, nothing(after)].concat();
            let keys = [self.clock(&all), self.document.keys(3, &scales)];
            let interpolation = if all.len() > times.len() { "STEP" } else { "LINEAR" };
            self.document.animate(node, "scale", keys, interpolation);
        }
    }

    fn add_still<T>(&mut self, name: &str, span: &Span<T>, primitive: Value, color: Rgb) -> usize {
        let (mesh, scale) = (self.document.mesh(primitive, color), [f32::from(span.first == 0); 3]);
        let node = self.document.add("nodes", json!({ "name": name, "mesh": mesh, "scale": scale }));
        self.show_during(node, span, &[self.seconds(Moment::on(span.first))], &[1.0; 3]);
        node
    }

    /// Each key is one morph target at full weight.
    fn add_sheet(&mut self, span: &Span<Sheet>) {
        let (sheet, mut moments) = (&span.item, self.moments(span, &[]));
        let stride = (moments.len() - 1).div_ceil(MAX_SHAPES).max(1);
        if stride > 1 {
            let message = format!(
                "glTF holds {MAX_SHAPES} shapes of a surface, so it was thinned to one frame in {stride}"
            );
            self.recording.warn(Error::invalid(message).with_help("lower `fps` or `duration`"));
            let last = moments.len() - 1;
            moments = (0..last).step_by(stride).chain([last]).map(|index| moments[index]).collect();
        }
        let shape = |moment: Moment| {
            let corners = self.animation.corners(sheet, moment);
            [smooth_normals(&corners, &sheet.triangles), corners]
        };
        let [normals, corners] = shape(moments[0]);
        let mut primitive = self.document.triangles(&corners, &normals, &sheet.triangles);
        let change = |now: &[Vec3], first: &[Vec3]| {
            now.iter().zip(first).map(|(now, first)| now - first).collect::<Vec<_>>()
        };
        let mut target = |[now_normals, now]: [Vec<Vec3>; 2]| json!({ "POSITION": self.document.vertices(&change(&now, &corners)), "NORMAL": self.document.vertices(&change(&now_normals, &normals)) });
        let count = moments.len() - 1;
        if count > 0 {
            primitive["targets"] = moments[1..].iter().map(|&moment| target(shape(moment))).collect();
        }
        let node = self.add_still("surface", span, primitive, sheet.color);
        if count > 0 {
            let weights: Vec<f32> =
                (0..=count).flat_map(|key| (1..=count).map(move |target| f32::from(key == target))).collect();
            let times: Vec<f32> = moments.iter().map(|&moment| self.seconds(moment)).collect();
            let keys = [self.clock(&times), self.document.keys(1, &weights)];
            self.document.animate(node, "weights", keys, "LINEAR");
        }
    }
}
