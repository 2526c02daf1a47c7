//! Reads URDF and MJCF files into one description of links, joints and shapes.

mod assets;
mod mass;
mod mjcf;
mod urdf;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::xml::Xml;
use crate::constraints::JointType;
use crate::error::{Error, Result};
use crate::geometry::{Outline, Pose, Quat, Vec3};
use crate::model::JointOptions;
use crate::numerics::Monitor;
use crate::source::Location;
use assets::Assets;
pub(crate) use mass::MassProperties;

pub(crate) const MAX_LINKS: usize = 10_000;

/// Gives the file that a path means, or refuses it.
pub(crate) type Locate<'a> = &'a dyn Fn(&Path) -> Result<PathBuf>;

pub(crate) struct Description {
    /// The first stands for the world, and each other comes after its parent.
    pub links: Vec<Link>,
    pub couplings: Vec<Coupling>,
    pub loops: Vec<Loop>,
    /// Links that pass through each other.
    pub excluded: Vec<[usize; 2]>,
    /// Shapes that collide whatever their filters say, by name, with their friction.
    pub pairs: Vec<([String; 2], f64)>,
    pub gravity: Option<Vec3>,
    pub is_mjcf: bool,
    /// Whether a link passes through its parent.
    pub skips_parents: bool,
}

pub(crate) struct Link {
    pub name: Option<String>,
    pub parent: usize,
    /// In its parent's axes, with its joints at their `reference`.
    pub pose: Pose,
    /// From its parent to it. With none, it is fixed to that.
    pub joints: Vec<LinkJoint>,
    pub mass: MassProperties,
    pub geoms: Vec<Geom>,
    /// Whether it only lies between two joints of one MJCF body.
    pub is_spacer: bool,
    /// Whether it is a fixed body of its own, for the user to move.
    pub is_held: bool,
    pub at: Location,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Freedom {
    Hinge,
    Slider,
    Ball,
    Free,
}

/// Its point and its axis are in its link's axes.
pub(crate) struct LinkJoint {
    pub name: Option<String>,
    pub freedom: Freedom,
    pub point: Vec3,
    pub axis: Vec3,
    pub reference: f64,
    pub options: JointOptions,
    pub at: Location,
}

/// A shape that is drawn, or collides, or both.
pub(crate) struct Geom {
    pub name: Option<String>,
    /// `None` for a plane, whose normal is the z of its pose.
    pub outline: Option<Arc<Outline>>,
    pub pose: Pose,
    pub is_drawn: bool,
    pub color: Option<[f64; 3]>,
    pub contact: Option<Surface>,
    pub at: Location,
}

/// How a shape behaves in contact. See [`Filter`](crate::model::Filter).
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Surface {
    pub masks: [u32; 2],
    pub friction: Option<f64>,
    pub rolling_friction: Option<f64>,
    pub priority: Option<i64>,
    pub is_frictionless: bool,
}

/// A gear, a tendon or an actuator, on Σ weight × joint − `origin`.
pub(crate) struct Coupling {
    pub kind: &'static JointType,
    pub name: Option<String>,
    /// The joints, by name. A gear's first one starts where the gear holds.
    pub terms: Vec<(String, f64)>,
    pub origin: f64,
    pub options: JointOptions,
    pub at: Location,
}

/// A ball joint or a weld that closes a loop.
pub(crate) struct Loop {
    pub name: Option<String>,
    pub is_weld: bool,
    pub links: [usize; 2],
    /// In each link's axes. One that is left out is where the other is, with all joints at their `reference`.
    pub frames: [Option<Pose>; 2],
    pub at: Location,
}

impl Description {
    /// `packages` has the folder of each that `package://` may name.
    pub fn read(
        path: &Path,
        packages: &BTreeMap<String, PathBuf>,
        locate: Locate,
        host: &dyn Monitor,
    ) -> Result<Self> {
        let file = locate(path)?;
        if !file.exists() {
            return Err(Error::io("read", &file, "there is no such file")
                .with_help("a script's paths are relative to its folder"));
        }
        let (mut xml, assets) = (Xml::read(&file)?, &mut Assets::new(path, packages, locate, host));
        let description = match xml.root().name() {
            "robot" => urdf::read(xml.root(), assets)?,
            "mujoco" => mjcf::read(&mut xml, assets)?,
            other => {
                let error = xml
                    .root()
                    .error(format!("a model file begins with `<robot>` or `<mujoco>`, not `<{other}>`"));
                return Err(error.with_help("convert it to URDF or MJCF"));
            }
        };
        Ok(description)
    }

    fn new(at: Location, is_mjcf: bool) -> Self {
        let (links, skips_parents) = (vec![Link::new(None, 0, Pose::at(Vec3::zeros()), at)], true);
        let (couplings, loops, excluded, pairs) = Default::default();
        Self { links, couplings, loops, excluded, pairs, gravity: None, is_mjcf, skips_parents }
    }

    /// Gives its place.
    fn add(&mut self, link: Link) -> Result<usize> {
        if self.links.len() > MAX_LINKS {
            return Err(Error::invalid(format!("a model has at most {MAX_LINKS} links"))
                .at(link.at)
                .with_help("split it into several files"));
        }
        self.links.push(link);
        Ok(self.links.len() - 1)
    }
}

impl Link {
    fn new(name: Option<&str>, parent: usize, pose: Pose, at: Location) -> Self {
        Self {
            name: name.map(String::from),
            parent,
            pose,
            joints: Vec::new(),
            mass: MassProperties::default(),
            geoms: Vec::new(),
            is_spacer: false,
            is_held: false,
            at,
        }
    }
}

impl LinkJoint {
    pub fn new(name: Option<String>, freedom: Freedom, axis: Vec3, at: Location) -> Self {
        Self {
            name,
            freedom,
            point: Vec3::zeros(),
            axis,
            reference: 0.0,
            options: JointOptions::default(),
            at,
        }
    }
}

/// Our capsules and cylinders lie along y, and those of both formats along z.
fn along_z(pose: Pose) -> Pose {
    pose.then(&Pose {
        rot: crate::geometry::Mat3::new(1.0, 0.0, 0.0, 0.0, 0.0, -1.0, 0.0, 1.0, 0.0),
        ..Pose::at(Vec3::zeros())
    })
}

/// The shortest turn that takes z to this direction.
fn turn_from_z(direction: Vec3) -> Quat {
    let across = Vec3::z().cross(&direction);
    Quat::from_scaled_axis(
        across.try_normalize(1e-14 * direction.norm()).unwrap_or(Vec3::x())
            * across.norm().atan2(direction.z),
    )
}
