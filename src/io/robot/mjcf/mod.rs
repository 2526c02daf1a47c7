//! MJCF, MuJoCo's format. Its settings for MuJoCo's own solver, sensors and pictures are ignored.

mod couplings;
mod geoms;
mod settings;

use rustc_hash::FxHashSet;

use super::{Assets, Description, Freedom, Link, LinkJoint, MassProperties};
use crate::check::{direction, non_negative};
use crate::error::{Error, Result};
use crate::geometry::{Mat3, Pose, Vec3};
use crate::io::xml::{Element, Xml};
use crate::model::{JointOptions, JointSpring};
use couplings::{Couplings, Site};
use geoms::Geoms;
use settings::{Layers, Settings};

fn unsupported(element: Element, what: &str) -> Error {
    element
        .error(format!("{what} would change the motion, and is not supported"))
        .with_help("take it out of the file, and add its effect in the script")
}

pub(super) fn read(xml: &mut Xml, assets: &mut Assets) -> Result<Description> {
    let mut included = FxHashSet::default();
    xml.include("include", |element| {
        let file = (assets.locate)(&assets.find(element.required("file")?)?)?;
        if !included.insert(crate::platform::files::identity(&file)) {
            return Err(element
                .error("this file is included a second time, which may be a cycle")
                .with_help("include each file once"));
        }
        Ok(file)
    })?;
    let root = xml.root();
    if let Some(element) = root
        .all("deformable")
        .chain(root.all("extension"))
        .flat_map(Element::children)
        .find(|it| it.name() != "skin")
    {
        return Err(unsupported(element, &format!("`<{}>`", element.name())));
    }
    let settings = &Settings::of(root)?;
    let description = Description {
        gravity: Some(settings.gravity),
        skips_parents: settings.is_on("filterparent"),
        ..Description::new(root.at(), true)
    };
    let mut reader =
        Reader { settings, geoms: Geoms::new(root, settings), description, couplings: Couplings::default() };
    let origin = Pose::at(Vec3::zeros());
    let mut open: Vec<_> = root
        .all("worldbody")
        .rev()
        .map(|body| (body, Scope { link: 0, class: None, frame: origin, outer: origin }))
        .collect();
    while let Some((element, scope)) = open.pop() {
        assets.host.check_interrupt()?;
        let first = open.len();
        reader.add_body(element, scope, assets, &mut open)?;
        open[first..].reverse();
    }
    reader.adjust_masses()?;
    let Reader { couplings, mut description, .. } = reader;
    couplings.read(root, settings, &mut description).map(|()| description)
}

/// What the elements within a `<body>` or a `<frame>` belong to.
#[derive(Clone, Copy)]
struct Scope<'a> {
    link: usize,
    class: Option<&'a str>,
    /// What their poses are given in, in the link's axes.
    frame: Pose,
    /// The link's pose in the world, for `coordinate="global"`.
    outer: Pose,
}

struct Reader<'a, 'b> {
    settings: &'b Settings<'a>,
    geoms: Geoms<'a, 'b>,
    description: Description,
    couplings: Couplings<'a>,
}

impl<'a> Reader<'a, '_> {
    /// The `scope` is that around it. The bodies within it are added to `open`.
    fn add_body(
        &mut self,
        body: Element<'a>,
        mut scope: Scope<'a>,
        assets: &mut Assets,
        open: &mut Vec<(Element<'a>, Scope<'a>)>,
    ) -> Result<()> {
        let (settings, own) = (self.settings, Layers(vec![body]));
        if body.name() == "body" {
            own.refuse(&["gravcomp"])?;
            let pose = scope.frame.then(&settings.pose(&own)?);
            let (outer, origin) = (scope.outer.then(&pose), Pose::at(Vec3::zeros()));
            let is_global = settings.compiler.choice("coordinate", &["local", "global"])? == "global";
            let (mut parent, mut pose) = (scope.link, pose);
            for _ in 1..body.all("joint").count() {
                parent = self
                    .description
                    .add(Link { is_spacer: true, ..Link::new(None, parent, pose, body.at()) })?;
                pose = origin;
            }
            let mut link = Link::new(body.get("name"), parent, pose, body.at());
            link.is_held = body.get("mocap") == Some("true") && parent == 0;
            link.joints
                .extend(link.is_held.then(|| LinkJoint::new(None, Freedom::Free, Vec3::x(), body.at())));
            let link = self.description.add(link)?;
            scope = Scope {
                link,
                class: body.get("childclass").or(scope.class),
                frame: if is_global { outer.relative(&origin) } else { origin },
                outer,
            };
        }
        let rule = settings.compiler.choice("inertiafromgeom", &["auto", "true", "false"])?;
        let has_geom_mass =
            scope.link > 0 && (rule == "true" || (rule == "auto" && body.child("inertial").is_none()));
        let (mut inner, mut given): (Vec<_>, _) =
            (body.children().rev().map(|child| (child, scope)).collect(), None);
        while let Some((element, scope)) = inner.pop() {
            let link = &mut self.description.links[scope.link];
            match element.name() {
                "body" => open.push((element, scope)),
                "frame" => {
                    let frame = scope.frame.then(&settings.pose(&Layers(vec![element]))?);
                    let within = Scope { frame, class: element.get("childclass").or(scope.class), ..scope };
                    inner.extend(element.children().rev().map(|child| (child, within)));
                }
                "geom" => {
                    let (geom, mass) =
                        self.geoms.read(element, (scope.class, &scope.frame), has_geom_mass, assets)?;
                    link.geoms.extend(geom);
                    link.mass = link.mass.with(mass);
                }
                "inertial" => given = Some((element, scope.frame)),
                "joint" | "freejoint" if scope.link == 0 => {
                    return Err(element.error("a joint must be within a `<body>`"));
                }
                "freejoint" => {
                    link.joints.push(LinkJoint::new(None, Freedom::Free, Vec3::x(), element.at()));
                    self.couplings.wider_joints.extend(element.get("name"));
                }
                "joint" => self.add_joint(element, &scope)?,
                "site" if let Some(name) = element.get("name") => {
                    let pose = scope.frame.then(&settings.pose(&settings.layers(
                        element,
                        scope.class,
                        &["site"],
                    )?)?);
                    self.couplings.sites.insert(name, Site { link: scope.link, pose });
                }
                name @ ("composite" | "flexcomp" | "plugin" | "replicate" | "attach") => {
                    return Err(unsupported(element, &format!("`<{name}>`")));
                }
                _ => {}
            }
        }
        if let Some((element, frame)) = given.filter(|_| self.description.links[scope.link].mass.mass == 0.0)
        {
            self.description.links[scope.link].mass = self.inertial(element)?.placed(&frame);
        }
        Ok(())
    }

    fn inertial(&self, element: Element) -> Result<MassProperties> {
        let mass = non_negative("mass", element.number("mass")?.unwrap_or(0.0))
            .map_err(|error| error.at(element.at()))?;
        let inertia = match element.numbers("fullinertia")? {
            Some([xx, yy, zz, xy, xz, yz]) => Mat3::new(xx, xy, xz, xy, yy, yz, xz, yz, zz),
            None => Mat3::from_diagonal(&element.vector("diaginertia")?.unwrap_or_default()),
        };
        Ok(MassProperties { mass, center: Vec3::zeros(), inertia }
            .placed(&self.settings.pose(&Layers(vec![element]))?))
    }

    fn add_joint(&mut self, element: Element<'a>, scope: &Scope<'a>) -> Result<()> {
        let layers = self.settings.layers(element, scope.class, &["joint"])?;
        layers.refuse(&["springdamper", "actuatorgravcomp"])?;
        let (freedom, unit) = match layers.choice("type", &["hinge", "slide", "ball", "free"])? {
            "hinge" => (Freedom::Hinge, self.settings.angle_unit),
            "slide" => (Freedom::Slider, 1.0),
            "ball" => layers.refuse(&["stiffness", "frictionloss"]).map(|()| (Freedom::Ball, 0.0))?,
            _ => layers
                .refuse(&["stiffness", "frictionloss", "damping", "armature"])
                .map(|()| (Freedom::Free, 0.0))?,
        };
        let limits = if freedom == Freedom::Free { None } else { self.settings.range(&layers, "")? };
        if freedom == Freedom::Ball && limits.is_some() {
            return Err(unsupported(element, "the `range` of a ball joint"));
        }
        let (k, rest) = (layers.number("stiffness", 0.0)?, unit * layers.number("springref", 0.0)?);
        let options = JointOptions {
            limits: limits.map(|range| range.map(|end| unit * end)),
            damping: layers.number("damping", 0.0)?,
            friction: layers.number("frictionloss", 0.0)?,
            armature: layers.number("armature", 0.0)?,
            spring: (k != 0.0).then_some(JointSpring { k, rest }),
            ..JointOptions::default()
        };
        let given = if unit == 0.0 { Vec3::z() } else { layers.vector("axis", Vec3::z())? };
        let axis = scope.frame.rot * direction("axis", given).map_err(|error| error.at(element.at()))?;
        let (point, reference) =
            (scope.frame.point(layers.vector("pos", Vec3::zeros())?), unit * layers.number("ref", 0.0)?);
        if let Some(name) = element.get("name").filter(|_| unit != 0.0) {
            let force_range = self.settings.range(&layers, "actuatorfrc")?;
            self.couplings.joints.insert(name, couplings::Joint { reference, rest, force_range });
        }
        self.couplings.wider_joints.extend(element.get("name").filter(|_| unit == 0.0));
        let joint = LinkJoint::new(element.get("name").map(String::from), freedom, axis, element.at());
        let links = &mut self.description.links;
        let spacers =
            (0..scope.link).rev().take_while(|&it| links[it].is_spacer && links[it].joints.is_empty());
        let link = spacers.last().unwrap_or(scope.link);
        links[link].joints.push(LinkJoint { point, reference, options, ..joint });
        Ok(())
    }

    /// By `boundmass`, `boundinertia`, `balanceinertia` and `settotalmass`.
    fn adjust_masses(&mut self) -> Result<()> {
        let (compiler, links) = (&self.settings.compiler, &mut self.description.links[1..]);
        let (least_mass, least_moment, balances) = (
            compiler.number("boundmass", 0.0)?,
            compiler.number("boundinertia", 0.0)?,
            compiler.get("balanceinertia") == Some("true"),
        );
        for Link { mass: MassProperties { mass, center, inertia }, pose, .. } in
            links.iter_mut().filter(|it| !it.is_spacer)
        {
            // MuJoCo takes the centre of a body without mass to be its `pos`, in its own axes.
            if *mass == 0.0 && least_mass > 0.0 {
                *center = pose.pos;
            }
            *mass = mass.max(least_mass);
            if let Some(mut found) =
                inertia.try_symmetric_eigen(0.0, 200).filter(|_| least_moment > 0.0 || balances)
            {
                let moments = found.eigenvalues.map(|moment| moment.max(least_moment));
                found.eigenvalues = if balances && 2.0 * moments.max() > moments.sum() {
                    Vec3::repeat(moments.mean())
                } else {
                    moments
                };
                *inertia = found.recompose();
            }
        }
        let factor =
            compiler.number("settotalmass", -1.0)? / links.iter().map(|link| link.mass.mass).sum::<f64>();
        links
            .iter_mut()
            .filter(|_| factor > 0.0 && factor.is_finite())
            .for_each(|link| link.mass = link.mass.scaled(factor));
        Ok(())
    }
}
