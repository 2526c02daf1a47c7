//! The triangles of a glTF 2.0 scene, as JSON or as GLB, each moved by its nodes.

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use nalgebra::{Matrix4, Quaternion};
use serde::Deserialize;

use super::{Locate, widen};
use crate::error::{Error, Result};
use crate::geometry::{Quat, Vec3};
use crate::platform::{budget, files};

/// What we read of the format. Its other keys are left alone.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Document {
    asset: Asset,
    extensions_required: Vec<String>,
    scene: usize,
    scenes: Vec<Scene>,
    nodes: Vec<Node>,
    meshes: Vec<Mesh>,
    accessors: Vec<Accessor>,
    buffer_views: Vec<View>,
    buffers: Vec<Buffer>,
}

#[derive(Default, Deserialize)]
struct Asset {
    version: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Scene {
    nodes: Vec<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Node {
    children: Vec<usize>,
    mesh: Option<usize>,
    matrix: Option<[f64; 16]>,
    translation: [f64; 3],
    rotation: Option<[f64; 4]>,
    scale: Option<[f64; 3]>,
}

#[derive(Deserialize)]
struct Mesh {
    primitives: Vec<Primitive>,
}

#[derive(Deserialize)]
struct Primitive {
    attributes: Attributes,
    indices: Option<usize>,
    mode: Option<u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "UPPERCASE")]
struct Attributes {
    position: Option<usize>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Accessor {
    buffer_view: Option<usize>,
    #[serde(default)]
    byte_offset: usize,
    component_type: u32,
    #[serde(default)]
    normalized: bool,
    count: usize,
    r#type: String,
    sparse: Option<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct View {
    buffer: usize,
    #[serde(default)]
    byte_offset: usize,
    byte_length: usize,
    byte_stride: Option<usize>,
}

#[derive(Deserialize)]
struct Buffer {
    uri: Option<String>,
}

struct Reader<'a> {
    path: &'a Path,
    document: Document,
    buffers: Vec<Vec<u8>>,
}

/// Three corners for each triangle.
pub(super) fn read(path: &Path, locate: Locate) -> Result<Vec<[f64; 3]>> {
    let bytes = files::read_bytes(path)?;
    let (json, binary) = chunks(&bytes).ok_or_else(|| unsound(path, "it is cut short"))?;
    let document: Document =
        serde_json::from_str(&files::loose_text(json)).map_err(|cause| unsound(path, cause))?;
    if !document.asset.version.starts_with("2.") {
        return Err(Error::io("read", path, "it is not glTF of version 2").with_help("export it as glTF 2.0"));
    }
    let is_about_geometry = |name: &&String| {
        !["materials", "texture", "lights", "quantization"].iter().any(|word| name.contains(word))
    };
    if let Some(name) = document.extensions_required.iter().find(is_about_geometry) {
        return Err(Error::io("read", path, format!("it needs the extension `{name}`"))
            .with_help("export it without compression or instancing"));
    }
    let load = |buffer: &Buffer| match buffer.uri.as_deref().map(|uri| (uri, uri.split_once(";base64,"))) {
        None => Ok(binary.to_vec()),
        Some((uri, Some((_, data)))) if uri.starts_with("data:") => {
            STANDARD.decode(data).map_err(|cause| unsound(path, format!("in a buffer: {cause}")))
        }
        Some((uri, _)) => read_beside(path, uri, locate),
    };
    let reserved = |buffer| budget::reserve(binary.len(), 1).and_then(|()| load(buffer));
    let buffers = document.buffers.iter().map(reserved).collect::<Result<_>>()?;
    Reader { path, document, buffers }.corners()
}

fn unsound(path: &Path, why: impl std::fmt::Display) -> Error {
    Error::io("read", path, format!("it is not a sound glTF file: {why}")).with_help("export it again")
}

/// The JSON and the binary chunk of a GLB file. Any other file is all JSON.
fn chunks(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    fn chunk(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
        bytes.get(8..)?.split_at_checked(u32::from_le_bytes(*bytes.first_chunk()?) as usize)
    }
    if !bytes.starts_with(b"glTF") {
        return Some((bytes, &[]));
    }
    let (json, rest) = chunk(bytes.get(12..)?)?;
    Some((json, if rest.len() < 8 { &[] } else { chunk(rest)?.0 }))
}

/// A buffer in a file of its own.
fn read_beside(path: &Path, uri: &str, locate: Locate) -> Result<Vec<u8>> {
    let (mut name, mut rest) = (Vec::new(), uri.as_bytes());
    while let Some((&byte, after)) = rest.split_first() {
        let digits = after.get(..2).filter(|_| byte == b'%').and_then(|digits| str::from_utf8(digits).ok());
        let escaped = digits.and_then(|digits| u8::from_str_radix(digits, 16).ok());
        name.push(escaped.unwrap_or(byte));
        rest = &after[if escaped.is_some() { 2 } else { 0 }..];
    }
    let file = locate(&String::from_utf8_lossy(&name))?;
    if !file.is_file() {
        return Err(Error::io("read", path, format!("its buffer `{uri}` is not a file beside it"))
            .with_help("copy that file there, or export the mesh as one GLB file"));
    }
    files::read_bytes(&file)
}

impl Node {
    fn transform(&self) -> Matrix4<f64> {
        let [x, y, z, w] = self.rotation.unwrap_or([0.0, 0.0, 0.0, 1.0]);
        self.matrix.map(|columns| Matrix4::from_column_slice(&columns)).unwrap_or_else(|| {
            Matrix4::new_translation(&self.translation.into())
                * Quat::from_quaternion(Quaternion::new(w, x, y, z)).to_homogeneous()
                * Matrix4::new_nonuniform_scaling(&self.scale.unwrap_or([1.0; 3]).into())
        })
    }
}

impl Reader<'_> {
    fn item<'a, T>(&self, noun: &str, items: &'a [T], at: usize) -> Result<&'a T> {
        items.get(at).ok_or_else(|| unsound(self.path, format!("it refers to {noun} {at}, which it lacks")))
    }

    /// Those of its scene; or of all its meshes as they are, if it has no scene.
    fn corners(&self) -> Result<Vec<[f64; 3]>> {
        let (Document { scene, scenes, nodes, meshes, .. }, mut corners) = (&self.document, Vec::new());
        if scenes.is_empty() {
            meshes.iter().try_for_each(|mesh| self.add_mesh(mesh, &Matrix4::identity(), &mut corners))?;
            return Ok(corners);
        }
        let roots = &self.item("scene", scenes, *scene)?.nodes;
        let mut open: Vec<_> = roots.iter().rev().map(|&root| (root, Matrix4::identity())).collect();
        let mut is_seen = vec![false; nodes.len()];
        while let Some((at, parent)) = open.pop() {
            let node = self.item("node", nodes, at)?;
            if std::mem::replace(&mut is_seen[at], true) {
                return Err(unsound(self.path, format!("node {at} is in the scene twice")));
            }
            let transform = parent * node.transform();
            if let Some(mesh) = node.mesh {
                self.add_mesh(self.item("mesh", meshes, mesh)?, &transform, &mut corners)?;
            }
            open.extend(node.children.iter().rev().map(|&child| (child, transform)));
        }
        Ok(corners)
    }

    fn add_mesh(&self, mesh: &Mesh, transform: &Matrix4<f64>, corners: &mut Vec<[f64; 3]>) -> Result<()> {
        const TRIANGLES: u32 = 4;
        const STRIP: u32 = 5;
        const FAN: u32 = 6;
        const MAX_CORNERS: usize = 30_000_000;
        // A mirror would turn the faces inward.
        let order =
            if transform.fixed_view::<3, 3>(0, 0).determinant() < 0.0 { [0, 2, 1] } else { [0, 1, 2] };
        for primitive in &mesh.primitives {
            let (mode, position) = (primitive.mode.unwrap_or(TRIANGLES), primitive.attributes.position);
            // Points and lines have no surface.
            let Some(position) = position.filter(|_| (TRIANGLES..=FAN).contains(&mode)) else { continue };
            let numbers = self.numbers(position, "VEC3", 3)?;
            let moved = |&point: &[f64; 3]| (transform * Vec3::from(point).push(1.0)).xyz().into();
            let points: Vec<[f64; 3]> = numbers.as_chunks().0.iter().map(moved).collect();
            let indices: Vec<usize> = match primitive.indices {
                Some(accessor) => {
                    self.numbers(accessor, "SCALAR", 1)?.into_iter().map(|at| at as usize).collect()
                }
                None => (0..points.len()).collect(),
            };
            let count = if mode == TRIANGLES { indices.len() / 3 } else { indices.len().saturating_sub(2) };
            if corners.len() + 3 * count > MAX_CORNERS {
                let why = format!("it has over {} triangles", MAX_CORNERS / 3);
                return Err(Error::io("read", self.path, why).with_help("export a coarser mesh"));
            }
            budget::reserve(corners.len() + 3 * count, size_of::<[f64; 3]>())?;
            for at in 0..count {
                let places = match mode {
                    TRIANGLES => [3 * at, 3 * at + 1, 3 * at + 2],
                    STRIP => [at, at + 1 + at % 2, at + 2 - at % 2],
                    _ => [0, at + 1, at + 2],
                };
                for corner in order {
                    corners.push(*self.item("vertex", &points, indices[places[corner]])?);
                }
            }
        }
        Ok(())
    }

    /// Those of an accessor of this type, whose items have `width` of them.
    fn numbers(&self, at: usize, kind: &str, width: usize) -> Result<Vec<f64>> {
        let accessor = self.item("accessor", &self.document.accessors, at)?;
        let fault = |why: &str| unsound(self.path, format!("accessor {at} {why}"));
        let Some(view) = accessor.buffer_view.filter(|_| accessor.sparse.is_none()) else {
            return Err(Error::io(
                "read",
                self.path,
                format!("accessor {at} is sparse, or has no buffer view"),
            )
            .with_help("export it without compression or sparse accessors"));
        };
        type Reader = fn(&[u8]) -> f64;
        // The size, the value that stands for 1, and how to read it.
        let (size, unit, number): (usize, f64, Reader) = match accessor.component_type {
            _ if accessor.r#type != kind => return Err(fault(&format!("is not of the type {kind}"))),
            5120 => (1, 127.0, |it| (it[0] as i8).into()),
            5121 => (1, 255.0, |it| it[0].into()),
            5122 => (2, 32767.0, |it| i16::from_le_bytes([it[0], it[1]]).into()),
            5123 => (2, 65535.0, |it| u16::from_le_bytes([it[0], it[1]]).into()),
            5125 => (4, 1.0, |it| u32::from_le_bytes([it[0], it[1], it[2], it[3]]).into()),
            5126 if width > 1 => (4, 1.0, |it| widen(f32::from_le_bytes([it[0], it[1], it[2], it[3]]))),
            _ => return Err(fault("has a `componentType` that does not suit it")),
        };
        let view = self.item("buffer view", &self.document.buffer_views, view)?;
        let stride = view.byte_stride.unwrap_or(0).max(width * size);
        let buffer = self.item("buffer", &self.buffers, view.buffer)?;
        let within = || buffer.get(view.byte_offset..)?.get(..view.byte_length)?.get(accessor.byte_offset..);
        let items = within().unwrap_or_default().chunks(stride).take(accessor.count);
        budget::reserve(items.len(), width * size_of::<f64>())?;
        budget::spend(width * items.len())?;
        let parts = items.filter_map(|item| item.get(..width * size)).flat_map(|item| item.chunks(size));
        let scaled = |x: f64| if accessor.normalized && unit > 1.0 { (x / unit).max(-1.0) } else { x };
        let numbers: Vec<f64> = parts.map(number).map(scaled).collect();
        (numbers.len() / width == accessor.count)
            .then_some(numbers)
            .ok_or_else(|| fault("runs past the end of its data"))
    }
}
