//! A glTF 2.0 document that is being put together, and its binary container.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::export::recording::Rgb;
use crate::geometry::Vec3;

const FLOAT: u32 = 5126;
const UNSIGNED_INT: u32 = 5125;
const VERTICES: u32 = 34962;
const INDICES: u32 = 34963;

#[derive(Default)]
pub(super) struct Document {
    /// By the names of glTF's top-level arrays, and of an animation's.
    lists: BTreeMap<&'static str, Vec<Value>>,
    bytes: Vec<u8>,
    materials: BTreeMap<Rgb, usize>,
}

/// glTF has 32-bit floats, and none may be infinite.
pub(super) fn narrow(x: f64) -> f32 {
    if x.is_nan() { 0.0 } else { (x as f32).clamp(-1e38, 1e38) }
}

impl Document {
    /// Returns its index.
    pub fn add(&mut self, list: &'static str, item: Value) -> usize {
        let list = self.lists.entry(list).or_default();
        list.push(item);
        list.len() - 1
    }

    fn view(&mut self, words: impl Iterator<Item = [u8; 4]>, target: Option<u32>) -> usize {
        let start = self.bytes.len();
        self.bytes.extend(words.flatten());
        let mut view = json!({ "buffer": 0, "byteOffset": start, "byteLength": self.bytes.len() - start });
        target.inspect(|&target| view["target"] = target.into());
        self.add("bufferViews", view)
    }

    fn accessor(&mut self, width: usize, numbers: &[f32], target: Option<u32>) -> usize {
        let view = self.view(numbers.iter().map(|x| x.to_le_bytes()), target);
        let bound = |pick: fn(f32, f32) -> f32| -> Vec<_> {
            (0..width).map(|part| numbers.iter().copied().skip(part).step_by(width).reduce(pick)).collect()
        };
        let kind = ["SCALAR", "VEC2", "VEC3", "VEC4"][width - 1];
        self.add("accessors", json!({ "bufferView": view, "componentType": FLOAT, "count": numbers.len() / width, "type": kind, "min": bound(f32::min), "max": bound(f32::max) }))
    }

    /// The times or the values of an animation.
    pub fn keys(&mut self, width: usize, numbers: &[f32]) -> usize {
        self.accessor(width, numbers, None)
    }

    pub fn vertices(&mut self, vectors: &[Vec3]) -> usize {
        self.accessor(3, &vectors.iter().flatten().map(|&x| narrow(x)).collect::<Vec<_>>(), Some(VERTICES))
    }

    /// A primitive, without its material.
    pub fn triangles(&mut self, positions: &[Vec3], normals: &[Vec3], triangles: &[[u32; 3]]) -> Value {
        let view = self.view(triangles.iter().flatten().map(|index| index.to_le_bytes()), Some(INDICES));
        let indices = self.add("accessors", json!({ "bufferView": view, "componentType": UNSIGNED_INT, "count": 3 * triangles.len(), "type": "SCALAR" }));
        json!({ "attributes": { "POSITION": self.vertices(positions), "NORMAL": self.vertices(normals) }, "indices": indices })
    }

    pub fn mesh(&mut self, mut primitive: Value, color: Rgb) -> usize {
        if !self.materials.contains_key(&color) {
            let linear = |part: u8| match f64::from(part) / 255.0 {
                c @ ..=0.04045 => c / 12.92,
                c => ((c + 0.055) / 1.055).powf(2.4),
            };
            let [r, g, b] = color.map(linear);
            let surface =
                json!({ "baseColorFactor": [r, g, b, 1.0], "metallicFactor": 0.0, "roughnessFactor": 0.6 });
            let material =
                self.add("materials", json!({ "pbrMetallicRoughness": surface, "doubleSided": true }));
            self.materials.insert(color, material);
        }
        primitive["material"] = self.materials[&color].into();
        self.add("meshes", json!({ "primitives": [primitive] }))
    }

    pub fn animate(&mut self, node: usize, path: &str, [times, values]: [usize; 2], interpolation: &str) {
        let sampler =
            self.add("samplers", json!({ "input": times, "output": values, "interpolation": interpolation }));
        self.add("channels", json!({ "sampler": sampler, "target": { "node": node, "path": path } }));
    }

    /// Every node is a root of the scene.
    pub fn into_bytes(mut self, title: &str) -> Vec<u8> {
        if let (Some(samplers), Some(channels)) =
            (self.lists.remove("samplers"), self.lists.remove("channels"))
        {
            self.add("animations", json!({ "name": title, "samplers": samplers, "channels": channels }));
        }
        let mut scene = json!({ "name": title });
        self.lists.get("nodes").inspect(|nodes| scene["nodes"] = (0..nodes.len()).collect());
        self.add("scenes", scene);
        if !self.bytes.is_empty() {
            self.add("buffers", json!({ "byteLength": self.bytes.len() }));
        }
        let mut root = json!({ "asset": { "version": "2.0", "generator": "sprung" }, "scene": 0 });
        self.lists.into_iter().for_each(|(name, list)| root[name] = list.into());
        let mut text = root.to_string().into_bytes();
        text.resize(text.len().next_multiple_of(4), b' ');
        let word = |number: usize| (number as u32).to_le_bytes();
        let chunks =
            [(b"JSON", text), (b"BIN\0", self.bytes)].into_iter().filter(|chunk| !chunk.1.is_empty());
        let chunks: Vec<_> =
            chunks.map(|(kind, data)| [&word(data.len())[..], kind, &data].concat()).collect();
        let body = chunks.concat();
        [&b"glTF"[..], &word(2), &word(12 + body.len()), &body].concat()
    }
}
