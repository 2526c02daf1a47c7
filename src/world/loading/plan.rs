//! Sorts a model's links into rigid bodies, places them, and mends their masses.
//!
//! Links that are fixed to each other are one body, which is known by the first of them, its *owner*. A link with no
//! mass between two joints is no body: those joints are in series.

use rustc_hash::FxHashMap;

use crate::constraints::joints::coupling::GEAR;
use crate::constraints::joints::series::Series;
use crate::error::{Error, Result};
use crate::geometry::{Mat3, Pose, Screw, Vec3};
use crate::io::robot::{Description, Freedom, LinkJoint, MassProperties};
use crate::numerics::{Monitor, largest};

/// A joint by its link, and its place there.
pub(super) type JointPlace = (usize, usize);

/// The whole model in world axes, for some values of its joints.
pub(super) struct Configuration {
    /// By link.
    pub poses: Vec<Pose>,
    pub axes: Vec<Vec<Screw>>,
}

pub(super) struct Plan {
    pub description: Description,
    /// By link. That of all that is fixed to the world is 0.
    pub owners: Vec<usize>,
    /// By owner: the joints to it from the body that it hangs on, and that body's owner.
    pub chains: Vec<(Vec<JointPlace>, usize)>,
    /// By owner: the owner whose series has taken in its joints, so that it is no body.
    pub passed_to: Vec<Option<usize>>,
    /// By owner, in its axes.
    pub masses: Vec<MassProperties>,
    /// By link and joint.
    pub start_values: Vec<Vec<f64>>,
    /// With all joints at 0, at their references, and at the start.
    pub zero: Configuration,
    pub reference: Configuration,
    pub start: Configuration,
}

impl Configuration {
    fn of(description: &Description, origin: Pose, value: impl Fn(JointPlace, &LinkJoint) -> f64) -> Self {
        let (mut poses, mut axes) = (vec![origin], vec![Vec::new()]);
        for (place, link) in description.links.iter().enumerate().skip(1) {
            let (mut pose, mut own) = (poses[link.parent].then(&link.pose), Vec::new());
            for (at, joint) in link.joints.iter().enumerate() {
                let screw = Screw {
                    point: joint.point,
                    direction: joint.axis,
                    turns: joint.freedom != Freedom::Slider,
                };
                own.push(screw.placed(&pose));
                pose = pose.then(&screw.displacement(value((place, at), joint) - joint.reference));
            }
            // Rounding would add up along a chain.
            poses.push(Pose::new(pose.pos, pose.rotation()));
            axes.push(own);
        }
        Self { poses, axes }
    }
}

fn has_coordinate(joint: &LinkJoint) -> bool {
    matches!(joint.freedom, Freedom::Hinge | Freedom::Slider)
}

/// Frees the roots or holds them. One without a mass or a joint is scenery, and stays.
fn set_fixed(description: &mut Description, is_fixed: bool) -> Result<()> {
    let is_scenery = description.links.iter().all(|link| link.mass.mass == 0.0 && link.joints.is_empty());
    for link in description.links.iter_mut().skip(1).filter(|link| link.parent == 0 && !link.is_held) {
        link.joints.retain(|joint| !is_fixed || joint.freedom != Freedom::Free);
        if !is_fixed && !is_scenery && link.joints.is_empty() {
            link.joints.push(LinkJoint::new(None, Freedom::Free, Vec3::x(), link.at.clone()));
        }
    }
    let mut roots = description
        .links
        .iter()
        .skip(1)
        .filter(|link| link.parent == 0 && !link.is_held)
        .flat_map(|link| &link.joints);
    match roots.clone().next() {
        Some(joint) if !is_fixed && roots.all(|it| it.freedom != Freedom::Free) => {
            Err(Error::invalid("`fixed: false` finds no root to let go, since this joint is on the world")
                .at(joint.at.clone())
                .with_help("put the model in a `<body>` that has a mass and no joint"))
        }
        _ => Ok(()),
    }
}

/// Each joint starts at its reference, or at the limit that is nearest to that; or where its gear holds.
fn start_values(description: &Description) -> Vec<Vec<f64>> {
    let within = |joint: &LinkJoint, value: f64| {
        joint.options.limits.map_or(value, |[low, high]| value.max(low).min(high))
    };
    let mut values: Vec<Vec<f64>> = description
        .links
        .iter()
        .map(|link| link.joints.iter().map(|it| within(it, it.reference)).collect())
        .collect();
    let joints = description
        .links
        .iter()
        .enumerate()
        .flat_map(|(link, it)| it.joints.iter().enumerate().map(move |(at, it)| (it, link, at)));
    let places: FxHashMap<&str, JointPlace> =
        joints.filter_map(|(it, link, at)| Some((it.name.as_deref()?, (link, at)))).collect();
    let gears = description
        .couplings
        .iter()
        .filter(|it| std::ptr::eq(it.kind, &GEAR) && it.terms.first().is_some_and(|it| it.1 != 0.0));
    // A gear may follow one that comes later in the file.
    for gear in std::iter::repeat_n(gears, 4).flatten() {
        let others = gear.terms[1..].iter().filter_map(|(name, weight)| {
            places.get(name.as_str()).map(|&(link, at)| weight * values[link][at])
        });
        let value = (gear.origin - others.sum::<f64>()) / gear.terms[0].1;
        if let Some(&(link, at)) = places.get(gear.terms[0].0.as_str()) {
            values[link][at] = within(&description.links[link].joints[at], value);
            // Where the follower's limits forbid that, the leader gives way.
            let excess = gear.terms[0].1 * (values[link][at] - value);
            if let [_, (name, weight)] = &gear.terms[..]
                && let Some(&(link, at)) = places.get(name.as_str())
                && *weight != 0.0
            {
                values[link][at] =
                    within(&description.links[link].joints[at], values[link][at] - excess / weight);
            }
        }
    }
    values
}

impl Plan {
    pub fn new(
        mut description: Description,
        origin: Pose,
        fixed: Option<bool>,
        host: &dyn Monitor,
    ) -> Result<Self> {
        fixed.map(|is_fixed| set_fixed(&mut description, is_fixed)).transpose()?;
        let (start_values, len) = (start_values(&description), description.links.len());
        let zero = Configuration::of(&description, origin, |_, _| 0.0);
        let reference = Configuration::of(&description, origin, |_, joint| joint.reference);
        let start = Configuration::of(&description, origin, |(link, at), _| start_values[link][at]);
        let (mut owners, mut chains, mut masses) =
            (Vec::new(), Vec::new(), vec![MassProperties::default(); len]);
        for (place, link) in description.links.iter().enumerate() {
            let base = owners.get(link.parent).copied().unwrap_or(0);
            let owner = if link.joints.is_empty() { base } else { place };
            masses[owner] =
                masses[owner].with(link.mass.placed(&zero.poses[owner].relative(&zero.poses[place])));
            chains.push(((0..link.joints.len()).map(|at| (place, at)).collect(), base));
            owners.push(owner);
        }
        let mut plan = Self {
            description,
            owners,
            chains,
            passed_to: vec![None; len],
            masses,
            start_values,
            zero,
            reference,
            start,
        };
        plan.join_series()?;
        plan.mend_masses(host).map(|()| plan)
    }

    pub fn joint(&self, (link, at): JointPlace) -> &LinkJoint {
        &self.description.links[link].joints[at]
    }

    /// The owners of the bodies that can move.
    pub fn moving(&self) -> impl Iterator<Item = usize> {
        (1..self.owners.len()).filter(|&link| self.owners[link] == link && self.passed_to[link].is_none())
    }

    /// By owner, the links that it owns.
    pub fn members(&self) -> Vec<Vec<usize>> {
        let mut members = vec![Vec::new(); self.owners.len()];
        self.owners.iter().enumerate().for_each(|(link, &owner)| members[owner].push(link));
        members
    }

    /// By owner, the bodies that hang on it.
    fn children(&self) -> Vec<Vec<usize>> {
        let mut children = vec![Vec::new(); self.owners.len()];
        self.moving().for_each(|owner| children[self.chains[owner].1].push(owner));
        children
    }

    /// A body has its owner's axes, at its centre of mass.
    pub fn body_pose(&self, owner: usize, configuration: &Configuration) -> Pose {
        configuration.poses[owner].then(&Pose::at(self.masses[owner].center))
    }

    fn is_series(&self, chain: &[JointPlace], owner: usize) -> bool {
        let axes = chain.iter().map(|&(link, at)| (self.zero.axes[link][at], 0)).collect();
        chain.len() <= 6
            && chain.iter().all(|&it| has_coordinate(self.joint(it)))
            && Series::new(axes, self.body_pose(owner, &self.zero)).is_some()
    }

    fn join_series(&mut self) -> Result<()> {
        let (members, children) = (self.members(), self.children());
        for owner in self.moving().collect::<Vec<_>>() {
            let (chain, base) = self.chains[owner].clone();
            if chain.len() > 1 && !self.is_series(&chain, owner) {
                let error = Error::invalid(
                    "the joints of one body must be one free joint, one ball joint, or hinges and slides whose axes are independent",
                );
                return Err(error
                    .at(self.joint(chain[chain.len() - 1]).at.clone())
                    .with_help("put a `<body>` with a mass between them"));
            }
            let is_used = |&link: &usize| {
                link != owner
                    || !self.description.links[link].geoms.is_empty()
                    || self.description.loops.iter().any(|it| it.links.contains(&link))
            };
            let (MassProperties { mass: 0.0, inertia, .. }, &[child]) =
                (self.masses[owner], &children[owner][..])
            else {
                continue;
            };
            let longer = [chain, self.chains[child].0.clone()].concat();
            if inertia == Mat3::zeros()
                && !members[owner].iter().any(is_used)
                && self.is_series(&longer, child)
            {
                (self.chains[child], self.passed_to[owner]) = ((longer, base), Some(child));
            }
        }
        Ok(())
    }

    /// The owner of a body on which the link's origin stays. A link within a series may have none.
    pub fn holder_of_origin(&self, link: usize) -> Option<usize> {
        let owner = self.owners[link];
        let Some(last) = std::iter::successors(self.passed_to[owner], |&it| self.passed_to[it]).last() else {
            return Some(owner);
        };
        let ((chain, base), origin) = (&self.chains[last], self.zero.poses[link].pos);
        let (before, after) = chain.split_at(chain.partition_point(|it| it.0 <= owner));
        let stays = |part: &[JointPlace]| {
            part.iter().all(|&(link, at)| {
                self.zero.axes[link][at].twist(origin).0.norm() <= 1e-12 * (1.0 + origin.norm())
            })
        };
        stays(after).then_some(last).or(stays(before).then_some(*base))
    }

    /// Gives each body that can move a mass and moments above 0. Where the file has left them out, they are too small to
    /// matter, unless nothing else would resist a motion.
    fn mend_masses(&mut self, host: &dyn Monitor) -> Result<()> {
        /// A share of what is around it.
        const NEGLIGIBLE: f64 = 1e-8;
        let (members, children) = (self.members(), self.children());
        let whole = Some(self.moving().map(|it| self.masses[it].mass).sum::<f64>())
            .filter(|&it| it > 0.0)
            .unwrap_or(1.0);
        let size =
            Some(largest(self.zero.poses.iter().skip(1).map(|it| (it.pos - self.zero.poses[1].pos).norm())))
                .filter(|&it| it > 0.0)
                .unwrap_or(0.1);
        for owner in self.moving().collect::<Vec<_>>() {
            let (link, mut own, is_leaf) =
                (&self.description.links[owner], self.masses[owner], children[owner].is_empty());
            let complaint = |fault: &str, cure: &str| {
                let name = link.name.as_ref().map_or("this link".into(), |name| format!("`{name}`"));
                Error::invalid(format!("{name} has {fault}, so it gets {cure}"))
                    .at(link.at.clone())
                    .with_help("give it an `<inertial>` that a real body could have")
            };
            if !crate::numerics::is_finite(own.inertia.as_slice())
                || !own.mass.is_finite()
                || !own.center.sum().is_finite()
            {
                return Err(Error::invalid(
                    "the mass of this link is too large or too far out to have an inertia",
                )
                .at(link.at.clone()));
            }
            let solid = || self.solid_of(owner, &members[owner]);
            if own.mass == 0.0 {
                let filled = is_leaf.then(solid).flatten().filter(|_| {
                    members[owner]
                        .iter()
                        .any(|&it| self.description.links[it].geoms.iter().any(|it| it.contact.is_some()))
                });
                filled.iter().for_each(|_| host.warn(complaint("no mass", "that of its shapes in water")));
                own = filled.map_or(
                    MassProperties { mass: NEGLIGIBLE * whole * if is_leaf { 100.0 } else { 0.1 }, ..own },
                    |it| it.scaled(1000.0),
                );
            }
            let (center, chain) = (self.zero.poses[owner].point(own.center), &self.chains[owner].0);
            let joints = || {
                chain
                    .iter()
                    .chain(children[owner].iter().flat_map(|&it| &self.chains[it].0))
                    .map(|&(link, at)| self.zero.axes[link][at])
            };
            let arm = largest(joints().map(|it| (it.point - center).norm()));
            let spins_freely = |&(link, at): &JointPlace| match self.joint((link, at)) {
                LinkJoint { freedom: Freedom::Hinge, options, .. } => {
                    is_leaf
                        && options.armature == 0.0
                        && self.zero.axes[link][at].twist(center).0.norm() <= 1e-9 * size
                }
                joint => joint.freedom != Freedom::Slider && joint.options.armature == 0.0,
            };
            if own.inertia == Mat3::zeros()
                && (chain.iter().any(spins_freely) || self.masses[owner].mass == 0.0)
            {
                let shaped = solid();
                own.inertia = own.mass
                    * shaped
                        .map_or(Mat3::identity() * (0.1 * size.max(arm)).powi(2), |it| it.inertia / it.mass);
                if self.masses[owner].mass > 0.0 {
                    host.warn(complaint(
                        "no inertia",
                        if shaped.is_some() { "that of its shapes" } else { "that of a small ball" },
                    ));
                }
            }
            let mut principal = ((own.inertia + own.inertia.transpose()) / 2.0).symmetric_eigen();
            let scale = Some(principal.eigenvalues.amax().max(own.mass * arm * arm))
                .filter(|&it| it > 0.0)
                .unwrap_or(own.mass * size * size);
            if principal.eigenvalues.min() < -1e-6 * scale {
                host.warn(complaint("a negative moment of inertia", "its absolute value"));
            }
            if principal.eigenvalues.min() < NEGLIGIBLE * scale {
                principal.eigenvalues =
                    principal.eigenvalues.map(|moment| moment.abs().max(NEGLIGIBLE * scale));
                own.inertia = principal.recompose();
            }
            self.masses[owner] =
                MassProperties { inertia: (own.inertia + own.inertia.transpose()) / 2.0, ..own };
        }
        Ok(())
    }

    /// Of the shapes of these links that collide, or else of all, for a density of 1.
    fn solid_of(&self, owner: usize, links: &[usize]) -> Option<MassProperties> {
        let geoms = || {
            links.iter().flat_map(|&link| self.description.links[link].geoms.iter().map(move |it| (link, it)))
        };
        let collides = geoms().any(|it| it.1.contact.is_some());
        let solids = geoms().filter(|it| it.1.contact.is_some() == collides).filter_map(|(link, geom)| {
            let pose = self.zero.poses[owner].relative(&self.zero.poses[link]).then(&geom.pose);
            Some(MassProperties::of(geom.outline.as_ref()?).ok()?.placed(&pose))
        });
        solids.reduce(MassProperties::with)
    }
}
