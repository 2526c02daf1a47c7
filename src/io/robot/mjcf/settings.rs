//! What holds for a whole MJCF file: `<compiler>`, `<option>`, and the classes of defaults.

use rustc_hash::FxHashMap;

use super::unsupported;
use crate::error::Result;
use crate::geometry::{Mat3, Pose, Quat, Vec3, unit_rotation};
use crate::io::robot::turn_from_z;
use crate::io::xml::Element;
use crate::text;

/// Elements whose attributes add up: each overrides those before it. The last is the one that is meant.
#[derive(Clone)]
pub(super) struct Layers<'a>(pub Vec<Element<'a>>);

impl<'a> Layers<'a> {
    /// The last that has the attribute.
    pub fn holder(&self, attribute: &str) -> Option<Element<'a>> {
        self.0.iter().rev().copied().find(|it| it.get(attribute).is_some())
    }

    pub fn get(&self, attribute: &str) -> Option<&'a str> {
        self.holder(attribute)?.get(attribute)
    }

    /// A layer that gives fewer numbers leaves the rest as they were.
    pub fn numbers<const N: usize>(&self, attribute: &str, mut values: [f64; N]) -> Result<[f64; N]> {
        for layer in &self.0 {
            values
                .iter_mut()
                .zip(layer.list(attribute)?.unwrap_or_default())
                .for_each(|(value, given)| *value = given);
        }
        Ok(values)
    }

    pub fn number(&self, attribute: &str, default: f64) -> Result<f64> {
        Ok(self.holder(attribute).map(|it| it.number(attribute)).transpose()?.flatten().unwrap_or(default))
    }

    pub fn vector(&self, attribute: &str, default: Vec3) -> Result<Vec3> {
        Ok(self.holder(attribute).map(|it| it.vector(attribute)).transpose()?.flatten().unwrap_or(default))
    }

    /// One of these words; the first, if it is left out.
    pub fn choice(&self, attribute: &str, known: &[&'static str]) -> Result<&'static str> {
        let Some(holder) = self.holder(attribute) else { return Ok(known[0]) };
        let given = holder.required(attribute)?;
        known.iter().copied().find(|it| *it == given).ok_or_else(|| {
            text::unknown(&format!("`{attribute}`"), given, known.iter().copied()).at(holder.at())
        })
    }

    /// Refuses each of these attributes that is neither left out, nor zero, nor "false" or "none".
    pub fn refuse(&self, attributes: &[&str]) -> Result<()> {
        for (name, holder) in attributes.iter().filter_map(|name| Some((name, self.holder(name)?))) {
            let is_zero = holder.list(name).is_ok_and(|all| all.into_iter().flatten().all(|x| x == 0.0));
            if !is_zero && !matches!(holder.get(name), Some("false" | "none")) {
                return Err(unsupported(holder, &format!("the `{name}` of `<{}>`", holder.name())));
            }
        }
        Ok(())
    }
}

pub(super) struct Settings<'a> {
    pub compiler: Layers<'a>,
    flags: Layers<'a>,
    pub gravity: Vec3,
    /// An angle of the file, in radians.
    pub angle_unit: f64,
    /// By name: the `<default>`, and the name of its parent.
    classes: FxHashMap<&'a str, (Vec<Element<'a>>, Option<&'a str>)>,
}

impl<'a> Settings<'a> {
    pub fn of(root: Element<'a>) -> Result<Self> {
        const MAX_DEPTH: usize = 100;
        let (compiler, option) =
            (Layers(root.all("compiler").collect()), Layers(root.all("option").collect()));
        option.refuse(&["density", "viscosity", "actuatorgroupdisable"])?;
        let flags = Layers(root.all("option").flat_map(|it| it.all("flag")).collect());
        let (mut classes, mut open) = (
            FxHashMap::<_, (Vec<_>, _)>::default(),
            Vec::from_iter(root.all("default").rev().map(|it| (it, None, 0))),
        );
        while let Some((element, parent, depth)) = open.pop() {
            let name = if parent.is_none() { "main" } else { element.required("class")? };
            let class = classes.entry(name).or_insert((Vec::new(), parent));
            if depth > MAX_DEPTH || (parent.is_some() && (!class.0.is_empty() || name == "main")) {
                return Err(element.error(format!(
                    "the class `{name}` is there twice, or is nested over {MAX_DEPTH} deep"
                )));
            }
            class.0.push(element);
            open.extend(element.all("default").rev().map(|child| (child, Some(name), depth + 1)));
        }
        classes.entry("main").or_default();
        let angle_unit = if compiler.choice("angle", &["degree", "radian"])? == "degree" {
            1f64.to_radians()
        } else {
            1.0
        };
        let mut settings = Self {
            compiler,
            flags,
            gravity: option.vector("gravity", Vec3::new(0.0, 0.0, -9.81))?,
            angle_unit,
            classes,
        };
        settings.gravity *= f64::from(settings.is_on("gravity"));
        let switches = [
            "constraint",
            "equality",
            "frictionloss",
            "limit",
            "passive",
            "spring",
            "damper",
            "clampctrl",
            "actuation",
        ];
        match switches
            .into_iter()
            .find(|name| !settings.is_on(name))
            .and_then(|name| Some((name, settings.flags.holder(name)?)))
        {
            Some((name, flag)) => Err(unsupported(flag, &format!("the flag that disables `{name}`"))),
            None => Ok(settings),
        }
    }

    pub fn is_on(&self, flag: &str) -> bool {
        self.flags.get(flag) != Some("disable")
    }

    /// The element after those of its defaults that have one of these `tags`. `class` applies unless it names its own.
    pub fn layers(&self, element: Element<'a>, class: Option<&'a str>, tags: &[&str]) -> Result<Layers<'a>> {
        let (mut all, mut next) = (vec![element], Some(element.get("class").or(class).unwrap_or("main")));
        while let Some(name) = next {
            let unknown = || text::unknown("class", name, self.classes.keys().copied()).at(element.at());
            let (defaults, parent) = self.classes.get(name).ok_or_else(unknown)?;
            all.extend(
                defaults.iter().flat_map(|it| it.children()).rev().filter(|it| tags.contains(&it.name())),
            );
            next = *parent;
        }
        all.reverse();
        Ok(Layers(all))
    }

    /// The `range` of a joint or a tendon, or with a prefix that of a control or a force, if it applies.
    pub fn range(&self, layers: &Layers, prefix: &str) -> Result<Option<[f64; 2]>> {
        let (name, switch) = (format!("{prefix}range"), format!("{prefix}limited"));
        let range = layers.numbers(&name, [0.0; 2])?;
        let applies = match layers.choice(&switch, &["auto", "true", "false"])? {
            "auto" => range != [0.0; 2] && self.compiler.get("autolimits") != Some("false"),
            given => given == "true",
        };
        match layers.holder(&name).or(layers.holder(&switch)) {
            Some(holder) if applies && range[0] >= range[1] => {
                Err(holder.error(format!("`{name}` must go from a lower number to a higher")))
            }
            _ => Ok(applies.then_some(range)),
        }
    }

    pub fn pose(&self, layers: &Layers) -> Result<Pose> {
        let mut given = layers
            .0
            .iter()
            .rev()
            .flat_map(|&it| ["axisangle", "euler", "xyaxes", "zaxis", "quat"].map(|name| (it, name)));
        let rot = given
            .find(|(it, name)| it.get(name).is_some())
            .map(|(it, name)| self.rotation(it, name).map_err(|error| error.at(it.at())));
        Ok(Pose::new(layers.vector("pos", Vec3::zeros())?, rot.transpose()?.unwrap_or_default()))
    }

    fn rotation(&self, element: Element, attribute: &str) -> Result<Quat> {
        let unit = |vector: Vec3| crate::check::direction(attribute, vector);
        Ok(match attribute {
            "quat" => unit_rotation(attribute, element.numbers(attribute)?.unwrap_or_default())?,
            "zaxis" => turn_from_z(unit(element.vector(attribute)?.unwrap_or_default())?),
            "axisangle" => {
                let [x, y, z, angle] = element.numbers(attribute)?.unwrap_or_default();
                Quat::from_scaled_axis(unit(Vec3::new(x, y, z))? * angle * self.angle_unit)
            }
            "xyaxes" => {
                let both: [f64; 6] = element.numbers(attribute)?.unwrap_or_default();
                let x = unit(Vec3::from_column_slice(&both[..3]))?;
                let z = unit(x.cross(&Vec3::from_column_slice(&both[3..])))?;
                Pose { pos: Vec3::zeros(), rot: Mat3::from_columns(&[x, z.cross(&x), z]) }.rotation()
            }
            _ => {
                let (sequence, angles) = (
                    self.compiler.get("eulerseq").unwrap_or("xyz"),
                    element.numbers::<3>(attribute)?.unwrap_or_default(),
                );
                // A small letter is an axis that turns along, and a capital one that stays.
                let turn = |rot: Quat, (letter, angle): (char, f64)| {
                    let turn = Quat::from_scaled_axis(Vec3::ith(
                        "xyz".find(letter.to_ascii_lowercase())?,
                        angle * self.angle_unit,
                    ));
                    Some(if letter.is_lowercase() { rot * turn } else { turn * rot })
                };
                let rot = sequence
                    .chars()
                    .zip(angles)
                    .try_fold(Quat::identity(), turn)
                    .filter(|_| sequence.len() == 3);
                rot.ok_or_else(|| {
                    element.error(format!(
                        "`eulerseq` must be three of the letters x, y and z, not `{sequence}`"
                    ))
                })?
            }
        })
    }
}
