//! MJCF's `<geom>`, with its meshes and its colours.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::settings::{Layers, Settings};
use super::unsupported;
use crate::error::Result;
use crate::geometry::{Mesh, Outline, Pose, Shape, Vec3, unit_rotation};
use crate::io::robot::assets::scaled;
use crate::io::robot::{Assets, Geom, MassProperties, Surface, along_z, turn_from_z};
use crate::io::xml::Element;
use crate::text;

pub(super) struct Geoms<'a, 'b> {
    settings: &'b Settings<'a>,
    meshes: FxHashMap<&'a str, Element<'a>>,
    materials: FxHashMap<&'a str, Element<'a>>,
    /// Those that a `<pair>` names.
    paired: Vec<&'a str>,
}

impl<'a, 'b> Geoms<'a, 'b> {
    pub fn new(root: Element<'a>, settings: &'b Settings<'a>) -> Self {
        let stem = |file: &'a str| {
            file.rsplit(['/', '\\']).next().map(|name| name.rsplit_once('.').map_or(name, |it| it.0))
        };
        let named = |tag: &'static str| {
            root.all("asset")
                .flat_map(|it| it.all(tag))
                .filter_map(|it| Some((it.get("name").or_else(|| stem(it.get("file")?))?, it)))
                .collect()
        };
        let pairs = root.all("contact").flat_map(|it| it.all("pair"));
        Self {
            settings,
            meshes: named("mesh"),
            materials: named("material"),
            paired: pairs.flat_map(|it| [it.get("geom1"), it.get("geom2")]).flatten().collect(),
        }
    }

    /// `frame` is what its pose is given in. With `has_mass`, it gives its share of the link's mass too. A mesh that is
    /// only drawn may be missing.
    pub fn read(
        &self,
        element: Element<'a>,
        (class, frame): (Option<&'a str>, &Pose),
        has_mass: bool,
        assets: &mut Assets,
    ) -> Result<(Option<Geom>, MassProperties)> {
        let layers = &self.settings.layers(element, class, &["geom"])?;
        layers.refuse(&["shellinertia"])?;
        let [low, high] = self.settings.compiler.numbers("inertiagrouprange", [0.0, 5.0])?;
        let (group, given_mass, density) = (
            layers.number("group", 0.0)?,
            layers.holder("mass").map(|_| layers.number("mass", 0.0)).transpose()?,
            layers.number("density", 1000.0)?,
        );
        let (has_mass, contact) = (
            has_mass && (low..=high).contains(&group) && given_mass.unwrap_or(density) > 0.0,
            self.surface(element, layers, assets)?,
        );
        let (outline, pose, mass) = match self.shape(element, layers, has_mass, assets) {
            Err(error)
                if contact.is_none() && !has_mass && error.kind() != crate::error::ErrorKind::Invalid =>
            {
                assets.host.warn(
                    error
                        .unless_fatal()?
                        .reworded(|why| format!("a link is drawn without this: {why}"))
                        .at(element.at()),
                );
                return Ok(Default::default());
            }
            found => found.map_err(|error| error.at(element.at()))?,
        };
        let material = layers
            .get("material")
            .and_then(|name| self.materials.get(name))
            .filter(|_| layers.holder("rgba").is_none());
        let painted = material.map(|&it| self.settings.layers(it, None, &["material"])).transpose()?;
        let painted = Some(painted.as_ref().unwrap_or(layers)).filter(|it| it.holder("rgba").is_some());
        let rgba = painted.map(|it| it.numbers("rgba", [1.0; 4])).transpose()?;
        let (is_drawn, color) = (
            group <= 2.0 && rgba.is_none_or(|it| it[3] > 0.0),
            rgba.map(|[r, g, b, _]| [r, g, b].map(|part| part.clamp(0.0, 1.0))),
        );
        let (pose, name) = (frame.then(&pose), element.get("name").map(String::from));
        let mass = mass.map(|it| it.scaled(given_mass.map_or(density, |mass| mass / it.mass)).placed(&pose));
        Ok((
            Some(Geom { name, outline, pose, is_drawn, color, contact, at: element.at() }),
            mass.unwrap_or_default(),
        ))
    }

    fn surface(&self, element: Element, layers: &Layers, assets: &Assets) -> Result<Option<Surface>> {
        let masks = [layers.number("contype", 1.0)?, layers.number("conaffinity", 1.0)?]
            .map(|mask| mask as i64 as u32);
        if !self.settings.is_on("contact")
            || (masks == [0; 2] && !element.get("name").is_some_and(|it| self.paired.contains(&it)))
        {
            return Ok(None);
        }
        let ([sliding, twisting, rolling], dimensions) =
            (layers.numbers("friction", [1.0, 0.005, 0.0001])?, layers.number("condim", 3.0)?);
        if let Some(holder) = layers.holder("condim").filter(|_| dimensions > 3.0 && twisting > 0.0) {
            assets.host.warn(holder.error(
                "a `condim` above 3 gets no friction against twisting about a single point of contact",
            ));
        }
        let (priority, rolling_friction) =
            (Some(layers.number("priority", 0.0)? as i64), (dimensions == 6.0).then_some(rolling));
        Ok(Some(Surface {
            masks,
            friction: Some(sliding),
            rolling_friction,
            priority,
            is_frictionless: dimensions == 1.0,
        }))
    }

    /// With its mass for a density of 1, in its own axes.
    fn shape(
        &self,
        element: Element<'a>,
        layers: &Layers<'a>,
        has_mass: bool,
        assets: &mut Assets,
    ) -> Result<(Option<Arc<Outline>>, Pose, Option<MassProperties>)> {
        let kind = layers.choice(
            "type",
            &["sphere", "plane", "capsule", "ellipsoid", "cylinder", "box", "mesh", "hfield", "sdf"],
        )?;
        let (mut pose, mut size) = (self.settings.pose(layers)?, layers.numbers("size", [0.0; 3])?);
        if let Some(ends) = layers.holder("fromto").map(|it| it.numbers::<6>("fromto")).transpose()?.flatten()
        {
            let [from, to] = [0, 3].map(|at| Vec3::from_column_slice(&ends[at..][..3]));
            let half = (from - to).norm() / 2.0;
            pose = Pose::new((from + to) / 2.0, turn_from_z(from - to));
            size = if matches!(kind, "box" | "ellipsoid") {
                [size[0], size[0], half]
            } else {
                [size[0], half, 0.0]
            };
        }
        let (outline, pose) = match kind {
            "plane" => return Ok((None, pose, None)),
            "mesh" => {
                let name =
                    layers.get("mesh").ok_or_else(|| element.error("this `<geom>` lacks its `mesh`"))?;
                let (outline, mass) = self.mesh(
                    *self
                        .meshes
                        .get(name)
                        .ok_or_else(|| text::unknown("mesh", name, self.meshes.keys().copied()))?,
                    has_mass,
                    assets,
                )?;
                return Ok((Some(outline), pose, mass));
            }
            "hfield" | "sdf" => {
                return Err(unsupported(element, &format!("a `<geom>` of the type `{kind}`")));
            }
            _ if layers.holder("mesh").is_some() => {
                return Err(unsupported(element, &format!("a {kind} that is fitted to a mesh")));
            }
            "sphere" => (Outline::Sphere { radius: size[0] }, pose),
            "box" => (Outline::Cuboid { size: size.map(|half| 2.0 * half) }, pose),
            "ellipsoid" => (Outline::Ellipsoid { radii: size }, pose),
            "capsule" => (Outline::Capsule { radius: size[0], height: 2.0 * size[1] }, along_z(pose)),
            _ => (Outline::Cylinder { radius: size[0], height: 2.0 * size[1] }, along_z(pose)),
        };
        let outline = Arc::new(outline);
        let mass =
            MassProperties::of(&outline).map_err(|error| error.in_context(|| "see its `size`".into()))?;
        Ok((Some(outline), pose, has_mass.then_some(mass)))
    }

    fn mesh(
        &self,
        element: Element<'a>,
        has_mass: bool,
        assets: &mut Assets,
    ) -> Result<(Arc<Outline>, Option<MassProperties>)> {
        let (layers, compiler) = (self.settings.layers(element, None, &["mesh"])?, &self.settings.compiler);
        let (scale, origin) =
            (layers.vector("scale", Vec3::repeat(1.0))?, layers.vector("refpos", Vec3::zeros())?);
        let reference =
            Pose::new(origin, unit_rotation("refquat", layers.numbers("refquat", [1.0, 0.0, 0.0, 0.0])?)?);
        let mut mesh = match (element.list("vertex")?, element.get("file")) {
            (Some(numbers), _) => {
                let vertices = numbers.as_chunks::<3>().0.to_vec();
                let faces = element
                    .list("face")?
                    .map(|all| all.as_chunks::<3>().0.iter().map(|face| face.map(|at| at as u32)).collect());
                let mesh = faces.map_or_else(
                    || Shape::convex(vertices.iter().copied()).map(|it| it.mesh_as_given()),
                    |triangles| Ok(Mesh { vertices: vertices.clone(), triangles }),
                )?;
                mesh.check().map(|()| mesh)?
            }
            (_, Some(file)) => {
                let file = if compiler.get("strippath") == Some("true") {
                    file.rsplit(['/', '\\']).next().unwrap_or(file)
                } else {
                    file
                };
                let path =
                    std::path::Path::new(compiler.get("meshdir").or(compiler.get("assetdir")).unwrap_or(""))
                        .join(file);
                let found = assets
                    .mesh(&path.to_string_lossy(), Vec3::repeat(1.0), false)
                    .map_err(|error| error.at(element.at()))?;
                let Outline::Mesh(mesh) = &*found[0].0 else { unreachable!("a file gives a mesh") };
                mesh.clone()
            }
            _ => return Err(unsupported(element, "a `<mesh>` with neither a `file` nor a `vertex`")),
        };
        mesh.vertices.iter_mut().for_each(|vertex| *vertex = reference.local((*vertex).into()).into());
        let (mesh, rule) =
            (scaled(mesh, scale), layers.choice("inertia", &["legacy", "exact", "convex", "shell"])?);
        let summed = (has_mass && rule != "convex").then(|| MassProperties::of_mesh(&mesh, rule == "exact"));
        let outline = Arc::new(Outline::Mesh(mesh));
        match rule {
            "shell" if has_mass => Err(unsupported(element, "the `inertia` of a shell")),
            "convex" if has_mass => MassProperties::of(&outline).map(|mass| (outline, Some(mass))),
            _ if summed.is_some_and(|it| it.mass.is_nan() || it.mass <= 0.0) => Err(element
                .error("this mesh has no volume to take a mass from")
                .with_help("give its body an `<inertial>`")),
            _ => Ok((outline, summed)),
        }
    }
}
