//! What MJCF adds to its tree of bodies: tendons, equalities, actuators and the rules of contact.

use rustc_hash::FxHashMap;

use super::settings::{Layers, Settings};
use super::unsupported;
use crate::constraints::joints::coupling::{ACTUATOR, GEAR, TENDON};
use crate::error::Result;
use crate::geometry::{Pose, Vec3, unit_rotation};
use crate::io::robot::{Coupling, Description, Loop};
use crate::io::xml::Element;
use crate::model::{Actuator, JointOptions, JointSpring, LinearLaw};
use crate::text;

/// A hinge or a slide.
pub(super) struct Joint {
    pub reference: f64,
    pub rest: f64,
    pub force_range: Option<[f64; 2]>,
}

pub(super) struct Site {
    pub link: usize,
    pub pose: Pose,
}

/// Joints by name, with their weights.
type Terms = Vec<(String, f64)>;

/// What they may name.
#[derive(Default)]
pub(super) struct Couplings<'a> {
    pub joints: FxHashMap<&'a str, Joint>,
    /// The names of the ball joints and the free ones.
    pub wider_joints: Vec<&'a str>,
    pub sites: FxHashMap<&'a str, Site>,
    /// The fixed ones.
    tendons: FxHashMap<&'a str, Terms>,
    links: FxHashMap<String, usize>,
}

fn find<'m, K: std::borrow::Borrow<str> + std::hash::Hash + Eq, T>(
    all: &'m FxHashMap<K, T>,
    noun: &str,
    element: Element,
    attribute: &str,
) -> Result<&'m T> {
    let name = element.required(attribute)?;
    all.get(name).ok_or_else(|| text::unknown(noun, name, all.keys().map(K::borrow)).at(element.at()))
}

impl<'a> Couplings<'a> {
    pub fn read(mut self, root: Element<'a>, settings: &Settings<'a>, out: &mut Description) -> Result<()> {
        let section = |name: &'static str| root.all(name).flat_map(Element::children);
        self.links = out
            .links
            .iter()
            .zip(0..)
            .filter_map(|(link, at)| Some((link.name.clone()?, at)))
            .chain([("world".into(), 0)])
            .collect();
        for element in section("tendon") {
            out.couplings.extend(self.tendon(
                element,
                &settings.layers(element, None, &["tendon"])?,
                settings,
            )?);
        }
        for element in section("equality") {
            if settings.layers(element, None, &["equality"])?.get("active") != Some("false") {
                self.add_equality(element, out)?;
            }
        }
        for element in section("actuator") {
            let layers = settings.layers(element, None, &["general", "motor", "position", "velocity"])?;
            out.couplings.push(self.actuator(element, &layers, settings, out)?);
        }
        for element in section("contact") {
            match element.name() {
                "exclude" => out.excluded.push([
                    *find(&self.links, "body", element, "body1")?,
                    *find(&self.links, "body", element, "body2")?,
                ]),
                "pair" => {
                    let layers = settings.layers(element, None, &["pair"])?;
                    let friction = if layers.number("condim", 3.0)? == 1.0 {
                        0.0
                    } else {
                        layers.numbers("friction", [1.0])?[0]
                    };
                    out.pairs.push((
                        [element.required("geom1")?.into(), element.required("geom2")?.into()],
                        friction,
                    ));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn sum(&self, terms: &Terms, of: fn(&Joint) -> f64) -> f64 {
        terms.iter().map(|(name, weight)| weight * of(&self.joints[name.as_str()])).sum()
    }

    /// The joint or the fixed tendon that the attribute names.
    fn terms(&self, element: Element, attribute: &str) -> Result<Terms> {
        if attribute.starts_with("tendon") {
            return find(&self.tendons, "fixed tendon", element, attribute).cloned();
        }
        if self.wider_joints.contains(&element.required(attribute)?) {
            return Err(unsupported(
                element,
                &format!("a `<{}>` on a ball joint or a free one", element.name()),
            ));
        }
        find(&self.joints, "hinge or slide", element, attribute)?;
        Ok(vec![(element.required(attribute)?.into(), 1.0)])
    }

    /// `None` for one that exerts no force itself.
    fn tendon(
        &mut self,
        element: Element<'a>,
        layers: &Layers,
        settings: &Settings,
    ) -> Result<Option<Coupling>> {
        layers.refuse(&["armature", "actuatorfrcrange"])?;
        let (k, damping, friction) = (
            layers.number("stiffness", 0.0)?,
            layers.number("damping", 0.0)?,
            layers.number("frictionloss", 0.0)?,
        );
        let mut options = JointOptions {
            limits: settings.range(layers, "")?,
            damping,
            friction,
            ..JointOptions::default()
        };
        let acts = k != 0.0 || options != JointOptions::default();
        if element.name() != "fixed" {
            return if acts {
                Err(unsupported(element, &format!("a `<{}>` tendon", element.name())))
            } else {
                Ok(None)
            };
        }
        let term =
            |it: Element| Ok((self.terms(it, "joint")?.remove(0).0, it.number("coef")?.unwrap_or(0.0)));
        let terms = element.all("joint").map(term).collect::<Result<Terms>>()?;
        let rest = match layers.numbers("springlength", [-1.0, f64::NAN])? {
            [low, high] if high > low && k != 0.0 => {
                return Err(unsupported(element, "a `springlength` with two values"));
            }
            [-1.0, _] => self.sum(&terms, |it| it.rest),
            [rest, _] => rest,
        };
        (options.spring, options.collides) = ((k != 0.0).then_some(JointSpring { k, rest }), true);
        self.tendons.extend(element.get("name").map(|name| (name, terms.clone())));
        Ok(acts.then(|| Coupling {
            kind: &TENDON,
            name: element.get("name").map(String::from),
            terms,
            origin: 0.0,
            options,
            at: element.at(),
        }))
    }

    fn add_equality(&self, element: Element, out: &mut Description) -> Result<()> {
        let (name, at, own) = (element.get("name").map(String::from), element.at(), Layers(vec![element]));
        match element.name() {
            // With each counted from its reference, the first is a₀ + a₁ × the second.
            kind @ ("joint" | "tendon") => {
                let [offset, ratio, higher @ ..] = own.numbers("polycoef", [0.0, 1.0, 0.0, 0.0, 0.0])?;
                let mut terms = self.terms(element, &format!("{kind}1"))?;
                if element.get(&format!("{kind}2")).is_some() {
                    if higher != [0.0; 3] {
                        return Err(unsupported(element, "a `polycoef` that is not linear"));
                    }
                    terms.extend(
                        self.terms(element, &format!("{kind}2"))?
                            .into_iter()
                            .map(|(name, weight)| (name, -ratio * weight)),
                    );
                }
                let (origin, options) = (
                    offset + self.sum(&terms, |it| it.reference),
                    JointOptions { collides: true, ..JointOptions::default() },
                );
                out.couplings.push(Coupling { kind: &GEAR, name, terms, origin, options, at });
            }
            kind @ ("connect" | "weld") if element.get("site1").is_some() => {
                let sites = [
                    find(&self.sites, "site", element, "site1")?,
                    find(&self.sites, "site", element, "site2")?,
                ];
                out.loops.push(Loop {
                    name,
                    is_weld: kind == "weld",
                    links: sites.map(|it| it.link),
                    frames: sites.map(|it| Some(it.pose)),
                    at,
                });
            }
            kind @ ("connect" | "weld") => {
                let second =
                    element.get("body2").map_or(Ok(&0), |_| find(&self.links, "body", element, "body2"))?;
                let (anchor, relative) =
                    (Some(Pose::at(own.vector("anchor", Vec3::zeros())?)), own.numbers("relpose", [0.0; 7])?);
                let given = unit_rotation("relpose", [3, 4, 5, 6].map(|at| relative[at]))
                    .ok()
                    .map(|rot| Pose::new(Vec3::from_column_slice(&relative[..3]), rot));
                let (links, is_weld) =
                    ([*find(&self.links, "body", element, "body1")?, *second], kind == "weld");
                out.loops.push(Loop {
                    name,
                    is_weld,
                    links,
                    frames: if is_weld { [given, anchor] } else { [anchor, None] },
                    at,
                });
            }
            other => return Err(unsupported(element, &format!("the equality `<{other}>`"))),
        }
        Ok(())
    }

    /// Its force is gain × control + b₀ + b₁ × length + b₂ × speed, where its length is `gear` times what it drives.
    fn actuator(
        &self,
        element: Element,
        layers: &Layers,
        settings: &Settings,
        out: &Description,
    ) -> Result<Coupling> {
        let (mut gain, mut bias, mut has_bias) = (1.0, [0.0; 3], false);
        layers.refuse(&["dyntype", "timeconst", "dampratio", "armature", "damping", "delay"])?;
        for &layer in &layers.0 {
            let own = Layers(vec![layer]);
            match layer.name() {
                "motor" => (gain, has_bias) = (1.0, false),
                "position" => {
                    gain = own.number("kp", gain)?;
                    (bias, has_bias) = ([bias[0], -gain, -own.number("kv", -bias[2])?], true);
                }
                "velocity" => {
                    gain = own.number("kv", gain)?;
                    (bias, has_bias) = ([0.0, 0.0, -gain], true);
                }
                "general"
                    if own.get("gaintype").is_none_or(|it| it == "fixed")
                        && own.get("biastype").is_none_or(|it| ["none", "affine"].contains(&it)) =>
                {
                    ([gain], bias) = (own.numbers("gainprm", [gain])?, own.numbers("biasprm", bias)?);
                    has_bias = own.get("biastype").map_or(has_bias, |it| it == "affine");
                }
                "general" => return Err(unsupported(layer, "this `gaintype` or `biastype`")),
                other => return Err(unsupported(layer, &format!("the actuator `<{other}>`"))),
            }
        }
        let Some(driven) =
            ["joint", "jointinparent", "tendon"].into_iter().find(|it| element.get(it).is_some())
        else {
            return Err(unsupported(element, "an actuator that drives neither a joint nor a fixed tendon"));
        };
        let (mut terms, [gear]) = (self.terms(element, driven)?, layers.numbers("gear", [1.0])?);
        terms.iter_mut().for_each(|term| term.1 *= gear);
        let (all, [force, k, damping]) =
            (LinearLaw::NONE.bounds, if has_bias { [bias[0], -bias[1], -bias[2]] } else { [0.0; 3] });
        let (mut bounds, mut control_range) =
            (settings.range(layers, "force")?.unwrap_or(all), settings.range(layers, "ctrl")?.unwrap_or(all));
        for (name, weight) in terms.iter().filter(|it| it.1 != 0.0) {
            let Some(range) = self.joints[name.as_str()].force_range else { continue };
            if terms.len() > 1
                || out
                    .couplings
                    .iter()
                    .any(|it| it.options.actuator.is_some() && it.terms.iter().any(|it| it.0 == *name))
            {
                return Err(unsupported(
                    element,
                    "an `actuatorfrcrange` that bounds the sum of several forces",
                ));
            }
            let [a, b] = range.map(|end| end / weight);
            bounds = bounds.map(|end| end.clamp(a.min(b), a.max(b)));
        }
        if let share @ 1e-300.. = layers.number("inheritrange", 0.0)? {
            let name = element.required(driven)?;
            let joints = out.links.iter().flat_map(|it| &it.joints).map(|it| (&it.name, &it.options));
            let mut limits = joints
                .chain(out.couplings.iter().map(|it| (&it.name, &it.options)))
                .filter(|it| it.0.as_deref() == Some(name));
            let [low, high] = limits
                .find_map(|it| it.1.limits)
                .ok_or_else(|| element.error(format!("`{name}` has no `range` to inherit")))?;
            control_range = [-1.0, 1.0].map(|side| (low + high + side * share * (high - low)) / 2.0);
        }
        let actuator = Actuator {
            control: 0.0.into(),
            control_range,
            gain,
            law: LinearLaw { force, k, damping, bounds },
        };
        let options =
            JointOptions { actuator: Some(actuator.into()), collides: true, ..JointOptions::default() };
        Ok(Coupling {
            kind: &ACTUATOR,
            name: element.get("name").or(element.get(driven)).map(String::from),
            terms,
            origin: 0.0,
            options,
            at: element.at(),
        })
    }
}
