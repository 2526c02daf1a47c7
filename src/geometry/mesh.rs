//! Closed surfaces of triangles: reading them from OBJ and STL files, and checking them.

use std::io::Cursor;
use std::path::Path;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::Vec3;
use super::polytope::sides;
use crate::error::{Error, Result};
use crate::{files, text};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Mesh {
    pub vertices: Vec<[f64; 3]>,
    pub triangles: Vec<[u32; 3]>,
}

impl Mesh {
    pub fn read(path: &Path) -> Result<Self> {
        let unreadable = |why: String| Error::io("read", path, why);
        let corners = match path.extension().and_then(|it| it.to_str()).map(str::to_lowercase).as_deref() {
            Some("obj") => read_obj(&files::read_loose_text(path)?).map_err(unreadable)?,
            Some("stl") => read_stl(path)?.map_err(unreadable)?,
            _ => {
                return Err(unreadable("its name ends in neither .obj nor .stl".into())
                    .with_help("export the mesh as OBJ or STL"));
            }
        };
        Ok(Self::welded(&corners))
    }

    /// Corners at one place become one vertex, and triangles that then have only two are dropped.
    fn welded(corners: &[[f64; 3]]) -> Self {
        let (mut vertices, mut known) = (Vec::new(), FxHashMap::default());
        let mut index = |corner: [f64; 3]| {
            *known.entry(corner.map(|x| (x + 0.0).to_bits())).or_insert_with(|| {
                vertices.push(corner);
                vertices.len() as u32 - 1
            })
        };
        let triangles = corners.as_chunks().0.iter().map(|triangle: &[_; 3]| triangle.map(&mut index));
        let triangles = triangles.filter(|[a, b, c]| a != b && b != c && c != a).collect();
        Self { vertices, triangles }
    }

    /// Refuses one that does not enclose a space.
    pub fn check(&self) -> Result<()> {
        if self.triangles.is_empty() {
            return Err(Error::invalid("the mesh has no triangles"));
        }
        crate::check::all_finite("vertices", self.vertices.as_flattened())?;
        if self.triangles.as_flattened().iter().any(|&corner| corner as usize >= self.vertices.len()) {
            return Err(Error::invalid("a triangle of the mesh has a vertex that does not exist"));
        }
        let mut uses: FxHashMap<(u32, u32), [u32; 2]> = FxHashMap::default();
        for (from, to) in self.triangles.iter().flat_map(|corners| sides(corners)) {
            uses.entry((from.min(to), from.max(to))).or_default()[usize::from(from < to)] += 1;
        }
        let Some((edge, [back, forth])) = uses.into_iter().filter(|(_, [back, forth])| back != forth).min()
        else {
            return Ok(());
        };
        let [from, to] = [edge.0, edge.1].map(|end| text::point(self.vertices[end as usize]));
        Err(match (back + forth) % 2 {
            1 => Error::invalid(format!("the mesh is not closed, at the edge from {from} to {to}"))
                .with_help("fill its holes, so that it has a volume; or use `convex(points)`"),
            _ => Error::invalid(format!(
                "the mesh has faces that look opposite ways, at the edge from {from} to {to}"
            ))
            .with_help("make its normals consistent, and export it again"),
        })
    }

    pub fn corners(&self, origin: Vec3) -> impl Iterator<Item = [Vec3; 3]> {
        let corner = move |at: u32| Vec3::from(self.vertices[at as usize]) - origin;
        self.triangles.iter().map(move |triangle| triangle.map(corner))
    }

    /// By the solid angle that it covers from there (Van Oosterom and Strackee).
    pub fn contains(&self, point: Vec3) -> bool {
        let half_angle = |arms: [Vec3; 3]| {
            let [a, b, c] = arms.map(|arm| arm.try_normalize(0.0).unwrap_or_default());
            a.dot(&b.cross(&c)).atan2(1.0 + a.dot(&b) + b.dot(&c) + c.dot(&a))
        };
        self.corners(point).map(half_angle).sum::<f64>().abs() > 2.0
    }
}

fn read_obj(text: &str) -> Result<Vec<[f64; 3]>, String> {
    // Only the solid matters, and what the rest refers to may be missing.
    let solid = text.replace("\\\n", " ").lines().fold(String::new(), |kept, line| {
        let mut words = line.split('#').next().unwrap_or_default().split_whitespace();
        let words: Vec<&str> = match words.next() {
            Some("v") => ["v"].into_iter().chain(words.take(3)).collect(),
            Some("f") => ["f"].into_iter().chain(words.filter_map(|word| word.split('/').next())).collect(),
            _ => return kept,
        };
        kept + words.join(" ").as_str() + "\n"
    });
    let options = tobj::LoadOptions {
        triangulate: true,
        ignore_points: true,
        ignore_lines: true,
        ..Default::default()
    };
    let (models, _) = tobj::load_obj_buf(&mut solid.as_bytes(), &options, |_| Ok(Default::default()))
        .map_err(|cause| format!("it is not a sound OBJ file: {cause}"))?;
    let meshes = models.iter().map(|model| &model.mesh);
    Ok(meshes.flat_map(|it| it.indices.iter().map(|&at| it.positions.as_chunks().0[at as usize])).collect())
}

fn read_stl(path: &Path) -> Result<Result<Vec<[f64; 3]>, String>> {
    let mut bytes = files::read_bytes(path)?;
    // A binary file may begin with "solid" too, so its length tells.
    let count = bytes.get(80..).and_then(<[u8]>::first_chunk).map(|&count| u32::from_le_bytes(count));
    if count.is_some_and(|count| 84 + 50 * u64::from(count) == bytes.len() as u64) {
        bytes[..80].fill(0);
    } else if let Some(rest) = files::read_loose_text(path)?.trim_start().to_lowercase().strip_prefix("solid")
    {
        bytes = format!("solid {rest}").into_bytes();
    }
    let mut reader = Cursor::new(bytes);
    let triangles = stl_io::create_stl_reader(&mut reader).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    // By its shortest decimals, so that 0.1 is 0.1 again.
    let widen = |x: f32| x.to_string().parse().unwrap_or(f64::NAN);
    Ok(triangles
        .map(|all| all.iter().flat_map(|triangle| triangle.vertices).map(|it| it.0.map(widen)).collect())
        .map_err(|cause| format!("it is not a sound STL file, or is cut short: {cause}")))
}
