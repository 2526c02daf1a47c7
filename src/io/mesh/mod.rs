//! Reads triangles from OBJ, STL, glTF and COLLADA files.

mod collada;
mod gltf;

use std::io::Cursor;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::geometry::{Mesh, Outline, Shape, Vec3};
use crate::platform::files;

/// Finds a file that a mesh's file names, or refuses it.
pub(super) type Locate<'a> = &'a dyn Fn(&str) -> Result<PathBuf>;

/// The path of a file that is named relative to another.
pub(crate) fn beside(file: &Path, name: &str) -> PathBuf {
    file.parent().unwrap_or(file).join(name)
}

impl Shape {
    /// The solid within the closed surfaces of an OBJ, STL, glTF, GLB or COLLADA file. Cracks and flipped faces are mended.
    /// An open mesh is a sheet, which only a fixed body may have.
    pub fn mesh(path: impl AsRef<Path>) -> Result<Self> {
        Self::mesh_with(path.as_ref(), &|name| Ok(beside(path.as_ref(), name)))
    }

    pub(crate) fn mesh_with(path: &Path, locate: Locate) -> Result<Self> {
        let about_file =
            |error: Error| error.reworded(|why| format!("cannot use `{}`: {why}", path.display()));
        Self::of(Outline::Mesh(Mesh::read(path, locate)?)).map_err(about_file)
    }
}

impl Mesh {
    /// A mesh for each colour that a COLLADA file has. Any other file is one mesh.
    pub(super) fn read_patches(path: &Path, locate: Locate) -> Result<Vec<(Self, Option<[f64; 3]>)>> {
        if !path.extension().is_some_and(|it| it.eq_ignore_ascii_case("dae")) {
            return Ok(vec![(Self::read(path, locate)?, None)]);
        }
        let mut patches = collada::read(path)?;
        patches.sort_by_key(|it| it.1.map(|rgb| rgb.map(f64::to_bits)));
        let whole = |same: &[collada::Patch]| {
            Self::of_corners(&same.iter().flat_map(|it| it.0.iter().copied()).collect::<Vec<_>>())
        };
        Ok(patches.chunk_by(|a, b| a.1 == b.1).map(|same| (whole(same), same[0].1)).collect())
    }

    pub(super) fn read(path: &Path, locate: Locate) -> Result<Self> {
        let unreadable = |why: String| Error::io("read", path, why);
        let corners = match path.extension().and_then(|it| it.to_str()).map(str::to_lowercase).as_deref() {
            Some("obj") => read_obj(&with_decimal_points(&files::read_bytes(path)?)).map_err(unreadable)?,
            Some("stl") => read_stl(files::read_bytes(path)?).map_err(unreadable)?,
            Some("gltf" | "glb") => gltf::read(path, locate)?,
            Some("dae") => collada::read(path)?.into_iter().flat_map(|it| it.0).collect(),
            _ => {
                return Err(unreadable("its name ends in none of .obj, .stl, .gltf, .glb and .dae".into())
                    .with_help("export the mesh as glTF, OBJ or STL"));
            }
        };
        Ok(Self::of_corners(&corners))
    }
}

/// By its shortest decimals, so that 0.1 is 0.1 again.
fn widen(x: f32) -> f64 {
    x.to_string().parse().unwrap_or(f64::NAN)
}

/// Spaces part the numbers of both formats, so a comma can only be a decimal one.
fn with_decimal_points(bytes: &[u8]) -> String {
    files::loose_text(bytes).replace(',', ".")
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
    let options = tobj::LoadOptions { ignore_points: true, ignore_lines: true, ..Default::default() };
    let (models, _) = tobj::load_obj_buf(&mut solid.as_bytes(), &options, |_| Ok(Default::default()))
        .map_err(|cause| format!("it is not a sound OBJ file: {cause}"))?;
    let mut corners = Vec::new();
    for mesh in models.iter().map(|model| &model.mesh) {
        let mut points =
            mesh.indices.iter().map(|&at| Vec3::from(mesh.positions.as_chunks::<3>().0[at as usize]));
        // The list of sizes is empty where all faces are triangles.
        let mut sizes = mesh.face_arities.iter().map(|&size| size as usize);
        while points.len() > 0 {
            let face = points.by_ref().take(sizes.next().unwrap_or(3)).collect();
            corners.extend(triangulate(face)?.into_iter().flatten().map(<[f64; 3]>::from));
        }
    }
    Ok(corners)
}

/// Cuts off ears, since a fan would leave a face that is not convex.
fn triangulate(mut face: Vec<Vec3>) -> Result<Vec<[Vec3; 3]>, String> {
    const MAX_CORNERS: usize = 2000;
    let corner =
        |face: &[Vec3], at: usize| [face.len() - 1, 0, 1].map(|ahead| face[(at + ahead) % face.len()]);
    let normal: Vec3 = face.windows(2).map(|side| (side[0] - face[0]).cross(&(side[1] - face[0]))).sum();
    let turn = |[a, b, c]: [Vec3; 3]| (b - a).cross(&(c - a)).dot(&normal);
    let is_convex = (0..face.len()).all(|at| turn(corner(&face, at)) >= 0.0);
    if !is_convex && face.len() > MAX_CORNERS {
        return Err(format!("a face that is not convex has over {MAX_CORNERS} corners: export triangles"));
    }
    let (mut triangles, mut at) = (Vec::new(), 0);
    while !is_convex && face.len() > 3 {
        let is_ear = |&at: &usize| {
            let ear @ [a, b, c] = corner(&face, at);
            let is_within = |p: &Vec3| {
                !ear.contains(p) && [[a, b, *p], [b, c, *p], [c, a, *p]].into_iter().all(|it| turn(it) >= 0.0)
            };
            turn(ear) > 0.0 && !face.iter().any(is_within)
        };
        // What has no ear has no area, or crosses itself.
        let Some(ear) = (at..face.len()).chain(0..at).find(is_ear) else { break };
        triangles.push(corner(&face, ear));
        face.remove(ear);
        at = ear;
    }
    triangles.extend(face.windows(2).skip(1).map(|side| [face[0], side[0], side[1]]));
    Ok(triangles)
}

fn read_stl(mut bytes: Vec<u8>) -> Result<Vec<[f64; 3]>, String> {
    // A binary file may begin with "solid" too, so its length tells.
    let count = bytes.get(80..).and_then(<[u8]>::first_chunk).map(|&count| u32::from_le_bytes(count));
    let spare = count.and_then(|count| (bytes.len() as u64).checked_sub(84 + 50 * u64::from(count)));
    if spare.is_some_and(|padding| padding < 1024) {
        bytes[..80].fill(0);
    } else if let text = with_decimal_points(&bytes).to_lowercase()
        && text.trim_start().starts_with("solid")
        && text.contains("vertex")
    {
        return read_ascii_stl(&text);
    }
    let mut reader = Cursor::new(bytes);
    let triangles = stl_io::create_stl_reader(&mut reader).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    triangles
        .map(|all| all.iter().flat_map(|triangle| triangle.vertices).map(|it| it.0.map(widen)).collect())
        .map_err(|cause| format!("it is not a sound STL file, or is cut short: {cause}"))
}

/// `stl_io` would round it to single precision, stop after one solid, and refuse the NaN that is a sliver's normal.
fn read_ascii_stl(text: &str) -> Result<Vec<[f64; 3]>, String> {
    let (mut corners, mut face) = (Vec::new(), Vec::new());
    for (index, line) in text.lines().enumerate() {
        let unsound = |why: &str| format!("it is not a sound STL file: line {} {why}", index + 1);
        let mut words = line.split_whitespace();
        match words.next() {
            Some("vertex") => match words.map(str::parse).collect::<Result<Vec<f64>, _>>().as_deref() {
                Ok(&[x, y, z]) => face.push(Vec3::new(x, y, z)),
                _ => return Err(unsound("needs three numbers")),
            },
            Some("endloop") if face.len() < 3 => return Err(unsound("ends a facet of under three vertices")),
            Some("endloop") => corners
                .extend(triangulate(std::mem::take(&mut face))?.into_iter().flatten().map(<[f64; 3]>::from)),
            _ => {}
        }
    }
    if face.is_empty() { Ok(corners) } else { Err("it is cut short, within a facet".into()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_stl_file_may_hold_several_solids_or_be_binary() {
        let text = include_str!("../../../tests/meshes/corner.stl");
        let beside = text
            .replace("vertex 0 ", "vertex 5 ")
            .replace("vertex 1 ", "vertex 6 ")
            .replace("0 0 -1", "nan nan nan");
        let folder = tempfile::tempdir().unwrap();
        let read = |bytes: &[u8]| {
            let path = folder.path().join("a.STL");
            std::fs::write(&path, bytes).unwrap();
            Mesh::read(&path, &|name| Ok(name.into()))
        };
        let both = read([text, &beside].concat().as_bytes()).unwrap();
        assert_eq!((both.vertices.len(), both.triangles.len()), (8, 8));

        let mut binary = [format!("{:80}", "solid, though binary").as_bytes(), &8u32.to_le_bytes()].concat();
        for triangle in &both.triangles {
            let numbers = triangle
                .iter()
                .flat_map(|&at| both.vertices[at as usize])
                .flat_map(|x| (x as f32).to_le_bytes());
            binary.extend([0; 12].into_iter().chain(numbers).chain([0; 2]));
        }
        binary.push(b'\n');
        assert_eq!(read(&binary).unwrap().vertices, both.vertices);
        assert!(read(&binary[..200]).is_err());
    }

    #[test]
    fn an_stl_file_in_text_keeps_all_its_digits() {
        let text =
            include_str!("../../../tests/meshes/corner.stl").replace("vertex 1 ", "vertex 1000000.001 ");
        assert!(read_stl(text.clone().into()).unwrap().contains(&[1_000_000.001, 0.0, 0.0]));
        assert!(read_stl(text.replace(".001 ", " x").into()).unwrap_err().contains("needs three numbers"));
    }

    #[test]
    fn triangles_stay_within_a_face_that_is_not_convex() {
        let ell = [[0, 0], [2, 0], [2, 1], [1, 1], [1, 2], [0, 2]];
        for start in 0..ell.len() {
            let mut face = ell.map(|[x, y]| Vec3::new(x.into(), y.into(), 0.0));
            face.rotate_left(start);
            let area = |[a, b, c]: [Vec3; 3]| (b - a).cross(&(c - a)).norm() / 2.0;
            assert_eq!(triangulate(face.into()).unwrap().into_iter().map(area).sum::<f64>(), 3.0);
        }
    }
}
