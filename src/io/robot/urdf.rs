//! URDF, with Bullet's capsules, planes, spherical joints and friction.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{
    Assets, Coupling, Description, Freedom, Geom, Link, LinkJoint, MassProperties, Surface, along_z,
    turn_from_z,
};
use crate::check::{direction, non_negative};
use crate::constraints::joints::coupling::GEAR;
use crate::error::{Error, Result};
use crate::geometry::{Mat3, Outline, Pose, Quat, Vec3, across};
use crate::io::xml::{Element, unexpanded};
use crate::model::JointOptions;

type Colors<'a> = FxHashMap<&'a str, [f64; 3]>;

pub(super) fn read(robot: Element, assets: &mut Assets) -> Result<Description> {
    let is_template = |it: &Element| {
        it.name().starts_with("xacro:")
            || (["link", "joint"].contains(&it.name()) && it.get("name").is_some_and(|it| it.contains("${")))
    };
    if let Some(element) = robot.descendants().find(is_template) {
        return Err(unexpanded(element));
    }
    let (links, mut description): (Vec<Element>, _) =
        (robot.all("link").collect(), Description::new(robot.at(), false));
    let Tree { children, root } = Tree::of(robot, &links)?;
    let mut colors = Colors::default();
    for material in robot.descendants().filter(|it| it.name() == "material") {
        if let Some((name, color)) = material.get("name").zip(own_color(material)) {
            colors.entry(name).or_insert(color);
        }
    }
    let mut open = vec![(root, 0, None::<Element>)];
    while let Some((place, parent, joint)) = open.pop() {
        let element = links[place];
        let pose = joint.map_or(Ok(Pose::at(Vec3::zeros())), origin)?;
        let mut link = Link::new(element.get("name"), parent, pose, element.at());
        link.mass = element.child("inertial").map(inertial).transpose()?.unwrap_or_default();
        add_geoms(element, &colors, assets, &mut link.geoms)?;
        if let Some(joint) = joint {
            link.joints = joints(joint)?;
            description.couplings.extend(
                joint
                    .child("mimic")
                    .filter(|_| link.joints.len() == 1)
                    .map(|it| mimic(joint, it))
                    .transpose()?,
            );
        }
        let own = description.add(link)?;
        open.extend(children[place].iter().rev().map(|&(child, joint)| (child, own, Some(joint))));
    }
    Ok(description)
}

/// By the links' places in the file.
struct Tree<'a> {
    /// Each with its joint.
    children: Vec<Vec<(usize, Element<'a>)>>,
    root: usize,
}

impl<'a> Tree<'a> {
    fn of(robot: Element<'a>, links: &[Element<'a>]) -> Result<Self> {
        let mut places = FxHashMap::default();
        for (place, link) in links.iter().enumerate() {
            if places.insert(link.required("name")?, place).is_some() {
                return Err(link
                    .error(format!("a second link has the name `{}`", link.required("name")?))
                    .with_help("give each its own"));
            }
        }
        let (mut children, mut parents) = (vec![Vec::new(); links.len()], vec![None; links.len()]);
        for joint in robot.all("joint") {
            let place = |side: &str| {
                let element = joint
                    .child(side)
                    .ok_or_else(|| joint.error(format!("this `<joint>` lacks its `<{side}>`")))?;
                let name = element.required("link")?;
                places.get(name).copied().ok_or_else(|| {
                    crate::text::unknown("link", name, places.keys().copied()).at(element.at())
                })
            };
            let (parent, child) = (place("parent")?, place("child")?);
            if parents[child].replace((parent, joint)).is_some() {
                return Err(cycle(
                    joint,
                    &format!("gives `{}` a second parent", links[child].required("name")?),
                ));
            }
            children[parent].push((child, joint));
        }
        let mut roots = (0..links.len()).filter(|&link| parents[link].is_none());
        let (mut is_reached, mut open) = (vec![false; links.len()], Vec::from_iter(roots.clone()));
        while let Some(link) = open.pop() {
            is_reached[link] = true;
            open.extend(children[link].iter().map(|it| it.0));
        }
        // From a link that no root leads to, the way up ends in the cycle.
        let up = |found: &(usize, Element<'a>)| parents[found.0];
        let lost = is_reached
            .iter()
            .position(|it| !it)
            .and_then(|link| std::iter::successors(parents[link], up).nth(links.len()));
        if let Some((_, joint)) = lost {
            return Err(cycle(joint, "makes a link its own ancestor"));
        }
        match (roots.next(), roots.next()) {
            (Some(root), None) => Ok(Self { children, root }),
            (Some(root), Some(other)) => {
                let message = format!("no joint leads from `{}` to this link", links[root].required("name")?);
                Err(links[other]
                    .error(message)
                    .with_help("a URDF is one tree: add a joint, which may be `floating`"))
            }
            _ => Err(robot.error("this `<robot>` has no `<link>`")),
        }
    }
}

fn cycle(joint: Element, fault: &str) -> Error {
    joint
        .error(format!("this joint closes a cycle: it {fault}"))
        .with_help("a URDF is a tree: leave the joint out, and close the loop in the script")
}

fn origin(owner: Element) -> Result<Pose> {
    let Some(origin) = owner.child("origin") else { return Ok(Pose::at(Vec3::zeros())) };
    let [roll, pitch, yaw] = origin.numbers("rpy")?.unwrap_or_default();
    Ok(Pose::new(origin.vector("xyz")?.unwrap_or_default(), Quat::from_euler_angles(roll, pitch, yaw)))
}

/// The attribute of a child, if both are there.
fn number_in(owner: Element, child: &str, attribute: &str) -> Result<Option<f64>> {
    owner.child(child).map_or(Ok(None), |it| it.number(attribute))
}

fn inertial(element: Element) -> Result<MassProperties> {
    let mass = non_negative("mass", number_in(element, "mass", "value")?.unwrap_or(0.0))
        .map_err(|error| error.at(element.at()))?;
    let part = |name: &str| Ok::<_, Error>(number_in(element, "inertia", name)?.unwrap_or(0.0));
    let (xy, xz, yz) = (part("ixy")?, part("ixz")?, part("iyz")?);
    let inertia = Mat3::new(part("ixx")?, xy, xz, xy, part("iyy")?, yz, xz, yz, part("izz")?);
    Ok(MassProperties { mass, center: Vec3::zeros(), inertia }.placed(&origin(element)?))
}

fn own_color(material: Element) -> Option<[f64; 3]> {
    material.child("color")?.list("rgba").ok()??.first_chunk().map(|rgb| rgb.map(|part| part.clamp(0.0, 1.0)))
}

fn add_geoms(link: Element, colors: &Colors, assets: &mut Assets, geoms: &mut Vec<Geom>) -> Result<()> {
    let friction =
        link.child("contact").map(|it| number_in(it, "lateral_friction", "value")).transpose()?.flatten();
    let surface =
        Surface { masks: [1, 1], friction, rolling_friction: None, priority: None, is_frictionless: false };
    for element in link.children().filter(|it| ["visual", "collision"].contains(&it.name())) {
        let is_drawn = element.name() == "visual";
        let color = element
            .child("material")
            .and_then(|it| own_color(it).or_else(|| colors.get(it.get("name")?).copied()));
        let geom = |(outline, pose, own): Placed| Geom {
            name: None,
            outline,
            pose,
            is_drawn,
            color: own.or(color),
            contact: (!is_drawn).then_some(surface),
            at: element.at(),
        };
        match shapes(element, assets) {
            Ok(found) => geoms.extend(found.into_iter().map(geom)),
            Err(error) if is_drawn => assets.host.warn(
                error
                    .unless_fatal()?
                    .reworded(|why| format!("a link is drawn without this: {why}"))
                    .at(element.at()),
            ),
            Err(error) => return Err(error.at(element.at())),
        }
    }
    Ok(())
}

/// A shape or a plane, with its pose and its own colour.
type Placed = (Option<Arc<Outline>>, Pose, Option<[f64; 3]>);

fn shapes(owner: Element, assets: &mut Assets) -> Result<Vec<Placed>> {
    let (Some(shape), pose) = (owner.child("geometry").and_then(|it| it.children().next()), origin(owner)?)
    else {
        return Ok(Vec::new());
    };
    let size = |name: &str| shape.required(name).and_then(|_| Ok(shape.number(name)?.unwrap_or(0.0)));
    let (outline, pose) = match shape.name() {
        "box" => (
            Outline::Cuboid {
                size: shape.required("size").and_then(|_| shape.numbers("size"))?.unwrap_or_default(),
            },
            pose,
        ),
        "sphere" => (Outline::Sphere { radius: size("radius")? }, pose),
        "cylinder" => (Outline::Cylinder { radius: size("radius")?, height: size("length")? }, along_z(pose)),
        "capsule" => (Outline::Capsule { radius: size("radius")?, height: size("length")? }, along_z(pose)),
        "plane" => {
            return Ok(vec![(
                None,
                pose.then(&Pose::new(
                    Vec3::zeros(),
                    turn_from_z(shape.vector("normal")?.unwrap_or(Vec3::z())),
                )),
                None,
            )]);
        }
        "mesh" => {
            let scale = shape
                .number("scale")
                .map_or_else(|_| shape.vector("scale"), |same| Ok(same.map(Vec3::repeat)))?;
            let patches = assets.mesh(
                shape.required("filename")?,
                scale.unwrap_or(Vec3::repeat(1.0)),
                owner.name() == "visual",
            );
            return Ok(patches
                .map_err(|error| error.at(shape.at()))?
                .into_iter()
                .map(|(mesh, color)| (Some(mesh), pose, color))
                .collect());
        }
        other => {
            return Err(crate::text::unknown(
                "geometry",
                other,
                ["box", "sphere", "cylinder", "capsule", "mesh"],
            )
            .at(shape.at()));
        }
    };
    Ok(vec![(Some(Arc::new(outline)), pose, None)])
}

fn joints(element: Element) -> Result<Vec<LinkJoint>> {
    let (name, kind) = (element.required("name")?, element.required("type")?);
    let axis = || {
        let given = element.child("axis").map(|it| it.vector("xyz")).transpose()?.flatten();
        direction("axis", given.unwrap_or(Vec3::x())).map_err(|error| error.at(element.at()))
    };
    let options = JointOptions {
        damping: number_in(element, "dynamics", "damping")?.unwrap_or(0.0),
        friction: number_in(element, "dynamics", "friction")?.unwrap_or(0.0),
        ..JointOptions::default()
    };
    let joint = |suffix: &str, freedom: Freedom, axis: Vec3| LinkJoint {
        options: options.clone(),
        ..LinkJoint::new(Some(format!("{name}{suffix}")), freedom, axis, element.at())
    };
    let limited = |mut joint: LinkJoint| {
        let limit = |name: &str| {
            Ok::<_, Error>(
                element
                    .child("limit")
                    .map(|it| it.list(name))
                    .transpose()?
                    .flatten()
                    .and_then(|it| it.first().copied())
                    .unwrap_or(0.0),
            )
        };
        // Bullet takes a lower limit above the upper for none.
        joint.options.limits = Some([limit("lower")?, limit("upper")?])
            .filter(|&[low, high]| low <= high && [low, high] != [0.0; 2]);
        Ok::<_, Error>(vec![joint])
    };
    Ok(match kind {
        "fixed" => Vec::new(),
        "revolute" => limited(joint("", Freedom::Hinge, axis()?))?,
        "prismatic" => limited(joint("", Freedom::Slider, axis()?))?,
        "continuous" => vec![joint("", Freedom::Hinge, axis()?)],
        "floating" => vec![LinkJoint::new(None, Freedom::Free, Vec3::x(), element.at())],
        "spherical" => vec![LinkJoint {
            options: JointOptions { friction: 0.0, ..options.clone() },
            ..joint("", Freedom::Ball, Vec3::x())
        }],
        "planar" => {
            let (normal, mut sides) = (axis()?, across(axis()?));
            if let Some(at) = normal.iter().position(|part| part.abs() == 1.0) {
                sides = [Vec3::ith((at + 1) % 3, 1.0), normal.cross(&Vec3::ith((at + 1) % 3, 1.0))];
            }
            vec![
                joint("_x", Freedom::Slider, sides[0]),
                joint("_y", Freedom::Slider, sides[1]),
                joint("", Freedom::Hinge, normal),
            ]
        }
        other => {
            let known = ["revolute", "continuous", "prismatic", "fixed", "floating", "planar", "spherical"];
            return Err(crate::text::unknown("type of joint", other, known).at(element.at()));
        }
    })
}

/// Its joint is at `multiplier` times the other, plus `offset`.
fn mimic(joint: Element, element: Element) -> Result<Coupling> {
    let terms = vec![
        (joint.required("name")?.into(), 1.0),
        (element.required("joint")?.into(), -element.number("multiplier")?.unwrap_or(1.0)),
    ];
    let (origin, options) = (
        element.number("offset")?.unwrap_or(0.0),
        JointOptions { collides: true, ..JointOptions::default() },
    );
    Ok(Coupling { kind: &GEAR, name: None, terms, origin, options, at: element.at() })
}
