//! The triangles of a COLLADA scene, each moved by its nodes, in metres. As in ROS, its `up_axis` turns nothing.

use std::path::Path;

use nalgebra::Matrix4;
use rustc_hash::FxHashMap;

use super::triangulate;
use crate::error::Result;
use crate::geometry::{Quat, Vec3};
use crate::io::xml::{Element, Xml};
use crate::platform::budget;

/// Three corners for each triangle, and their colour.
pub(super) type Patch = (Vec<[f64; 3]>, Option<[f64; 3]>);

struct Reader<'a> {
    by_id: FxHashMap<(&'a str, &'a str), Element<'a>>,
}

pub(super) fn read(path: &Path) -> Result<Vec<Patch>> {
    const MAX_NODES: usize = 100_000;
    const MAX_CORNERS: usize = 30_000_000;
    let xml = Xml::read(path)?;
    let root = xml.root();
    if root.name() != "COLLADA" {
        return Err(root.error(format!("a COLLADA file begins with `<COLLADA>`, not `<{}>`", root.name())));
    }
    let reader = Reader {
        by_id: root.descendants().filter_map(|it| Some(((it.name(), it.get("id")?), it))).collect(),
    };
    let unit = root
        .child("asset")
        .and_then(|it| it.child("unit"))
        .map(|it| it.number("meter"))
        .transpose()?
        .flatten();
    let scene = match root.child("scene").and_then(|it| it.child("instance_visual_scene")) {
        Some(instance) => Some(reader.find(instance, "url", "visual_scene")?),
        None => root.descendants().find(|it| it.name() == "visual_scene"),
    };
    let (mut patches, mut open, mut corners) =
        (Vec::new(), Vec::from_iter(scene.map(|it| (it, Matrix4::new_scaling(unit.unwrap_or(1.0))))), 0);
    for count in 0.. {
        let Some((node, parent)) = open.pop() else { break };
        let transform =
            node.children().try_fold(parent, |all, it| Ok(all * transform_of(it)?) as Result<_>)?;
        for child in node.children().rev() {
            match child.name() {
                "node" => open.push((child, transform)),
                "instance_node" => open.push((reader.find(child, "url", "node")?, transform)),
                "instance_geometry" => corners += reader.add_geometry(child, &transform, &mut patches)?,
                _ => {}
            }
        }
        if count + open.len() > MAX_NODES || corners > MAX_CORNERS {
            let why = format!(
                "this scene has over {MAX_NODES} nodes or {} triangles, or holds itself",
                MAX_CORNERS / 3
            );
            return Err(node.error(why).with_help("export a simpler mesh"));
        }
    }
    Ok(patches)
}

fn numbers_in(element: Element) -> Result<Vec<f64>> {
    // Spaces part the numbers, so a comma can only be a decimal one.
    element.parse(element.name(), &element.text().replace(',', "."))
}

/// The identity, for what is no transform.
fn transform_of(element: Element) -> Result<Matrix4<f64>> {
    if !["matrix", "translate", "rotate", "scale"].contains(&element.name()) {
        return Ok(Matrix4::identity());
    }
    Ok(match (element.name(), &numbers_in(element)?[..]) {
        ("matrix", rows) if rows.len() == 16 => Matrix4::from_row_slice(rows),
        ("translate", &[x, y, z]) => Matrix4::new_translation(&Vec3::new(x, y, z)),
        ("scale", &[x, y, z]) => Matrix4::new_nonuniform_scaling(&Vec3::new(x, y, z)),
        ("rotate", &[x, y, z, degrees]) => Quat::from_scaled_axis(
            Vec3::new(x, y, z).try_normalize(0.0).unwrap_or_default() * degrees.to_radians(),
        )
        .to_homogeneous(),
        (name, _) => return Err(element.error(format!("this `<{name}>` has too few numbers or too many"))),
    })
}

impl<'a> Reader<'a> {
    /// The element of this kind that an attribute refers to.
    fn find(&self, from: Element<'a>, attribute: &str, kind: &'a str) -> Result<Element<'a>> {
        let id = from.required(attribute)?.trim_start_matches('#');
        self.by_id
            .get(&(kind, id))
            .copied()
            .ok_or_else(|| from.error(format!("the file has no `<{kind}>` with the id `{id}`")))
    }

    fn color(&self, instance: Element<'a>, primitive: Element) -> Option<[f64; 3]> {
        let is_bound =
            |it: &Element| it.name() == "instance_material" && it.get("symbol") == primitive.get("material");
        let material = self.find(instance.descendants().find(is_bound)?, "target", "material").ok()?;
        let effect = self.find(material.child("instance_effect")?, "url", "effect").ok()?;
        let color =
            numbers_in(effect.descendants().find(|it| it.name() == "diffuse")?.child("color")?).ok()?;
        color.first_chunk().map(|rgb| rgb.map(|part| part.clamp(0.0, 1.0)))
    }

    fn positions(&self, input: Element<'a>) -> Result<Vec<Vec3>> {
        let vertices = self.find(input, "source", "vertices")?;
        let lacking = || vertices.error("these vertices have no positions");
        let position =
            vertices.all("input").find(|it| it.get("semantic") == Some("POSITION")).ok_or_else(lacking)?;
        let source = self.find(position, "source", "source")?;
        let stride = source
            .descendants()
            .find(|it| it.name() == "accessor")
            .map(|it| it.number("stride"))
            .transpose()?
            .flatten();
        let numbers = numbers_in(source.child("float_array").ok_or_else(lacking)?)?;
        Ok(numbers
            .chunks_exact((stride.unwrap_or(3.0) as usize).max(3))
            .map(|it| Vec3::from_column_slice(&it[..3]))
            .collect())
    }

    /// Gives how many corners it has added.
    fn add_geometry(
        &self,
        instance: Element<'a>,
        transform: &Matrix4<f64>,
        patches: &mut Vec<Patch>,
    ) -> Result<usize> {
        let (geometry, mut count) = (self.find(instance, "url", "geometry")?, 0);
        let has_faces =
            |it: &Element| ["triangles", "polylist", "polygons", "trifans", "tristrips"].contains(&it.name());
        for primitive in geometry.all("mesh").flat_map(Element::children).filter(has_faces) {
            let Some(input) = primitive.all("input").find(|it| it.get("semantic") == Some("VERTEX")) else {
                continue;
            };
            let offset = |input: Element| Ok((input.number("offset")?.unwrap_or(0.0) as u16).into());
            let offsets = primitive.all("input").map(offset).collect::<Result<Vec<usize>>>()?;
            let (points, stride, mut corners) =
                (self.positions(input)?, offsets.into_iter().max().unwrap_or(0) + 1, Vec::new());
            budget::spend(points.len())?;
            for list in primitive.all("p") {
                let point = |at: f64| {
                    points
                        .get(at as usize)
                        .map(|it| (transform * it.push(1.0)).xyz())
                        .ok_or_else(|| list.error(format!("there is no vertex {at}")))
                };
                let all = numbers_in(list)?
                    .into_iter()
                    .skip(offset(input)?)
                    .step_by(stride)
                    .map(point)
                    .collect::<Result<Vec<_>>>()?;
                budget::reserve(3 * all.len(), size_of::<Vec3>()).and(budget::spend(all.len()))?;
                for mut triangle in triangles_of(primitive, &all)? {
                    // A mirror would turn the faces inward.
                    triangle.swap(1, if transform.determinant() < 0.0 { 2 } else { 1 });
                    corners.extend(triangle.map(<[f64; 3]>::from));
                }
            }
            count += corners.len();
            patches.push((corners, self.color(instance, primitive)));
        }
        Ok(count)
    }
}

fn triangles_of(primitive: Element, points: &[Vec3]) -> Result<Vec<[Vec3; 3]>> {
    let sizes = match primitive.name() {
        "triangles" => return Ok(points.as_chunks().0.to_vec()),
        "trifans" => return Ok(points.windows(2).skip(1).map(|it| [points[0], it[0], it[1]]).collect()),
        "tristrips" => {
            return Ok(points
                .windows(3)
                .zip(0..)
                .map(|(it, at)| [it[0], it[1 + at % 2], it[2 - at % 2]])
                .collect());
        }
        "polylist" => primitive.child("vcount").map(numbers_in).transpose()?.unwrap_or_default(),
        _ => vec![points.len() as f64],
    };
    let (mut rest, mut triangles) = (points, Vec::new());
    for size in sizes {
        let (face, after) = rest
            .split_at_checked(size as usize)
            .ok_or_else(|| primitive.error("its `vcount` asks for more vertices than it has"))?;
        triangles.extend(triangulate(face.into()).map_err(|why| primitive.error(why))?);
        rest = after;
    }
    Ok(triangles)
}
