//! A model in joint coordinates: its free bodies as trees, in which each hangs from its parent by a few axes.
//!
//! A body that hangs from nothing has the six axes of a free joint. Joints that close loops are left as rows.

mod dynamics;
mod energy;
mod kinematics;

use std::ops::Range;

use smallvec::SmallVec;

use super::joints::{ball::BALL_JOINT, coupling::GEAR, weld::WELD};
use crate::geometry::{Mat3, Pose, Quat, Screw, Vec3};
use crate::model::{Context, JointData, JointForm};
use crate::numerics::{DisjointSets, Packed};
pub(crate) use dynamics::TreeLoads;
pub(crate) use kinematics::Configuration;

/// One freedom. Its spatial vectors are in world axes, about the `origin` of its tree.
struct Axis {
    /// In the axes of what carries it.
    screw: Screw,
    /// The axis before it, on the way to the root.
    parent: Option<usize>,
    /// The place of the joint whose coordinate it is.
    joint: Option<usize>,
    /// Where the state holds that, among its variables.
    variable: Option<usize>,
    /// Where it lies in a scaled vector, whose blocks have six numbers each.
    block: usize,
    slot: usize,
    /// Whether the axis before it carries it. The three of a ball joint don't carry each other.
    is_carried: bool,
    twist: Packed,
    /// The momentum of the articulated body beyond it at a speed of 1, over the pivot; and one over the pivot's root.
    response: Packed,
    inverse_root: f64,
}

impl Axis {
    /// Of a vector for each axis, that of the one before it; 0 at a root.
    #[inline(always)]
    fn of_parent(&self, all: &[Packed]) -> Packed {
        self.parent.map_or(Packed::default(), |parent| all[parent])
    }
}

struct Link {
    row: usize,
    mass: f64,
    inertia: Mat3,
    /// The row of the body that it hangs from, which may be a fixed one.
    parent: Option<usize>,
    /// Its hinges and sliders, and then the axes that turn it about a point.
    screws: Range<usize>,
    turns: Range<usize>,
    /// The last axis that moves it.
    last_axis: Option<usize>,
    /// Its pose in its parent's axes, with all its coordinates at 0.
    zero: (Vec3, Quat),
    /// The place of its tree's first link, and a point that moves with that.
    root: usize,
    origin: Vec3,
}

/// The coordinate of a joint or a coupling: a weighted sum of axes, less `origin`.
pub(crate) struct Combination {
    pub joint: usize,
    pub terms: SmallVec<[(usize, f64); 2]>,
    pub origin: f64,
    pub is_gear: bool,
}

/// A ball joint between a link and its parent.
pub(crate) struct Ball {
    pub joint: usize,
    pub first_axis: usize,
    /// The link's parent.
    pub carrier: Option<usize>,
}

pub(crate) struct JointTrees {
    /// Each of both comes after its parent.
    links: Vec<Link>,
    axes: Vec<Axis>,
    /// By row: its place among the links, and its pose as last placed.
    places: Vec<Option<usize>>,
    poses: Vec<(Vec3, Quat)>,
    pub combinations: Vec<Combination>,
    /// By joint, its place among those.
    combination_places: Vec<Option<usize>>,
    pub balls: Vec<Ball>,
    /// The joints that are left as rows. With `true`, only its limit is.
    pub others: Vec<(usize, bool)>,
    /// The fastest rate that a spring, a servo or damping gives the link on its axis.
    pub drive_rate: f64,
    /// How many axes belong to joints.
    pub joint_axes: usize,
    /// Whether some effort is a closure, or acts on several axes, or on a joint that is left as rows.
    pub has_explicit_forces: bool,
    /// Whether the state holds the angle of a joint that has broken.
    pub has_loose_angles: bool,
    blocks: usize,
    /// As last placed.
    configuration: Configuration,
    buffers: dynamics::Buffers,
}

/// Whether it can hold a link to its parent.
fn is_branch(cx: &Context, joint: &JointData, inverse_masses: &[f64]) -> bool {
    let suits = |row: usize| {
        let body = &cx.bodies.items()[row];
        body.fixed || (inverse_masses[row] > 0.0 && body.rigid().is_some())
    };
    let is_flat = |screw: Screw| {
        if screw.turns { screw.direction.xy().norm() < 1e-12 } else { screw.direction.z.abs() < 1e-12 }
    };
    // Bodies turn about z alone, so axes that are flat for both stay so.
    let is_in_plane = || {
        cx.linked_to(joint)
            .map(|it| it.1)
            .chain([joint])
            .all(|it| (0..2).all(|side| it.screw(side).is_some_and(is_flat)))
    };
    let has_form = joint.screw(0).is_some() || joint.is(&BALL_JOINT);
    (joint.is(&WELD) || (has_form && (!cx.settings.planar || is_in_plane())))
        && joint.ends.iter().filter_map(|end| cx.row_of(end)).all(suits)
}

impl JointTrees {
    /// `None` where a rotor or a coupling is on a joint that closes a loop, or a body has a lock.
    pub fn new(cx: &Context, inverse_masses: &[f64]) -> Option<Self> {
        (!cx.has_locks()).then_some(())?;
        let (ground, joints) = (cx.body_count(), cx.joints.items());
        let node = |joint: &JointData, side: usize| {
            cx.row_of(&joint.ends[side]).filter(|&row| inverse_masses[row] > 0.0).unwrap_or(ground)
        };
        let mut leaders: Vec<usize> =
            (0..joints.len()).filter(|&place| !joints[place].options.is_broken && cx.leads(place)).collect();
        leaders.sort_by_key(|&place| !joints[place].is_of_machine());
        let (mut sets, mut branches, mut others) =
            (DisjointSets::new(ground + 1), vec![Vec::new(); ground + 1], Vec::new());
        for place in leaders {
            let ends = is_branch(cx, &joints[place], inverse_masses)
                .then(|| [0, 1].map(|side| node(&joints[place], side)));
            match ends.filter(|&[a, b]| sets.root(a) != sets.root(b)) {
                Some([a, b]) => {
                    sets.join(a, b);
                    branches[a].push((b, place, 1));
                    branches[b].push((a, place, 0));
                    others.extend(
                        (joints[place].is(&BALL_JOINT) && joints[place].options.limits.is_some())
                            .then_some((place, true)),
                    );
                }
                None if joints[place].options.armature > 0.0
                    || !joints[place].linked.is_empty()
                    || joints[place].options.smooth_range.is_some() =>
                {
                    return None;
                }
                None => others.push((place, false)),
            }
        }
        others.sort_unstable();
        let is_explicit = |it: &JointData| {
            it.options.effort.function().is_some()
                || (it.kind.form == JointForm::Coupling && it.linked.len() > 1 && it.options.has_effort())
        };
        let has_explicit_forces = others.iter().any(|it| !it.1) || joints.iter().any(is_explicit);
        let has_loose_angles =
            joints.iter().any(|it| it.options.is_broken && it.kind.integrates_coordinate());
        let (places, poses) = (vec![None; ground], vec![Default::default(); ground]);
        let (links, axes, combinations, balls, buffers) = Default::default();
        let mut trees = Self {
            links,
            axes,
            places,
            poses,
            combinations,
            combination_places: vec![None; joints.len()],
            balls,
            others,
            drive_rate: 0.0,
            joint_axes: 0,
            has_explicit_forces,
            has_loose_angles,
            blocks: 0,
            configuration: Configuration::default(),
            buffers,
        };
        for root in [ground].into_iter().chain((0..ground).filter(|&row| inverse_masses[row] > 0.0)) {
            if root < ground && trees.places[root].is_some() {
                continue;
            }
            (root < ground).then(|| trees.add_free_link(cx, root));
            let mut open: Vec<_> = branches[root].iter().rev().collect();
            while let Some(&(row, joint, side)) = open.pop() {
                trees.add_link(cx, row, joint, side)?;
                open.extend(branches[row].iter().rev().filter(|it| it.1 != joint));
            }
        }
        trees.add_couplings(cx).map(|()| trees)
    }

    pub fn len(&self) -> usize {
        self.axes.len()
    }

    /// That of the joint in this place.
    pub fn combination_of(&self, joint: usize) -> Option<&Combination> {
        Some(&self.combinations[(*self.combination_places.get(joint)?)?])
    }

    /// The axis whose coordinate this is, if it is no coupling.
    pub fn axis_of(&self, combination: &Combination) -> Option<usize> {
        Some(combination.terms.first()?.0).filter(|&axis| self.axes[axis].joint == Some(combination.joint))
    }

    /// Whether all that moves hangs together.
    pub fn is_one_tree(&self) -> bool {
        self.links.iter().all(|link| link.root == 0)
    }

    /// Whether it slides, so that its coordinate is a length.
    pub fn is_linear(&self, axis: usize) -> bool {
        !self.axes[axis].screw.turns
    }

    /// Gives its place. A new branch starts a new block, so that the way to the root passes few.
    fn add_axis(
        &mut self,
        screw: Screw,
        parent: Option<usize>,
        joint: Option<usize>,
        is_carried: bool,
    ) -> usize {
        let next = self.axes.last().map_or(0, |last| 6 * last.block + last.slot + 1);
        let place =
            if parent.is_some_and(|it| it + 1 == self.axes.len()) { next } else { next.next_multiple_of(6) };
        self.axes.push(Axis {
            screw,
            parent,
            joint,
            variable: None,
            block: place / 6,
            slot: place % 6,
            is_carried,
            twist: Packed::default(),
            response: Packed::default(),
            inverse_root: 0.0,
        });
        self.blocks = place / 6 + 1;
        self.axes.len() - 1
    }

    /// With these hinges and sliders, and then turns about these axes of its parent through `pivot`.
    fn push_link(
        &mut self,
        cx: &Context,
        (row, parent): (usize, Option<usize>),
        zero: Pose,
        screws: &[(Screw, Option<usize>)],
        (pivot, turns): (Vec3, Range<usize>),
    ) {
        let above = parent.and_then(|parent| self.places[parent]).map(|link| &self.links[link]);
        let (mut last_axis, root, first) = (
            above.and_then(|it| it.last_axis),
            above.map_or(self.links.len(), |it| it.root),
            self.axes.len(),
        );
        for &(screw, joint) in screws {
            last_axis = Some(self.add_axis(screw, last_axis, joint, true));
        }
        for axis in turns.clone() {
            last_axis = Some(self.add_axis(
                Screw { point: pivot, direction: Vec3::ith(axis, 1.0), turns: true },
                last_axis,
                None,
                axis == turns.start,
            ));
        }
        let (screws, turns) = (first..first + screws.len(), first + screws.len()..self.axes.len());
        self.places[row] = Some(self.links.len());
        for axis in &mut self.axes[screws.clone()] {
            let joint = axis.joint.map(|place| &cx.joints.items()[place]);
            axis.variable =
                joint.filter(|it| it.kind.integrates_coordinate()).map(|it| it.coordinate_slot(cx));
        }
        self.links.push(Link {
            row,
            mass: cx.bodies.items()[row].mass,
            inertia: cx.bodies.items()[row].inertia(),
            parent,
            screws,
            turns,
            last_axis,
            zero: (zero.pos, zero.rotation()),
            root,
            origin: Vec3::zeros(),
        });
    }

    fn add_free_link(&mut self, cx: &Context, row: usize) {
        let slides = [0, 1, 2].map(|axis| {
            (Screw { point: Vec3::zeros(), direction: Vec3::ith(axis, 1.0), turns: false }, None)
        });
        let (slides, turns) = if cx.settings.planar { (&slides[..2], 2..3) } else { (&slides[..], 0..3) };
        let turns = if cx.bodies.items()[row].rigid().is_some() { turns } else { 0..0 };
        self.push_link(cx, (row, None), Pose::at(Vec3::zeros()), slides, (Vec3::zeros(), turns));
    }

    /// The body in `row` is on this `side` of the joint in `place`.
    fn add_link(&mut self, cx: &Context, row: usize, place: usize, side: usize) -> Option<()> {
        let (joint, first) = (&cx.joints.items()[place], self.axes.len());
        let (parent, zero, body) =
            (cx.row_of(&joint.ends[1 - side]), joint.zero_pose(side)?, &cx.bodies.items()[row]);
        let members = cx.linked_to(joint).map(|it| it.0).chain(joint.linked.is_empty().then_some(place));
        let screw = |place: usize| {
            let screw = cx.joints.items()[place].screw(1 - side)?;
            Some((
                Screw { direction: screw.direction * if side == 0 { 1.0 } else { -1.0 }, ..screw },
                Some(place),
            ))
        };
        let (mut screws, turns): (Vec<_>, _) =
            (members.filter_map(screw).collect(), if joint.is(&BALL_JOINT) { 0..3 } else { 0..0 });
        if side == 1 {
            screws.reverse();
        }
        self.balls.extend(joint.is(&BALL_JOINT).then_some(Ball {
            joint: place,
            first_axis: first,
            carrier: parent,
        }));
        self.push_link(cx, (row, parent), zero, &screws, (joint.frame_on(1 - side)?.pos, turns));
        self.joint_axes += self.axes.len() - first;
        for (at, axis) in self.axes.iter().enumerate().skip(first) {
            let (options, (linear, angular)) =
                (&cx.joints.items()[axis.joint.unwrap_or(place)].options, axis.screw.twist(zero.pos));
            let (own, [k, damping]) = (zero.rot.tr_mul(&angular), options.gains());
            let inertia =
                body.mass * linear.norm_squared() + own.dot(&(body.inertia() * own)) + options.armature;
            self.drive_rate = self.drive_rate.max((k / inertia).sqrt() + damping / inertia);
            self.combinations.extend(axis.joint.map(|joint| Combination {
                joint,
                terms: [(at, 1.0)][..].into(),
                origin: 0.0,
                is_gear: false,
            }));
        }
        Some(())
    }

    fn add_couplings(&mut self, cx: &Context) -> Option<()> {
        self.combinations
            .iter()
            .enumerate()
            .for_each(|(at, it)| self.combination_places[it.joint] = Some(at));
        for (joint, data) in
            cx.joints.items().iter().enumerate().filter(|it| it.1.kind.form == JointForm::Coupling)
        {
            if cx.linked_to(data).all(|it| !it.1.options.is_broken) {
                let terms = cx
                    .linked_to(data)
                    .map(|(place, _, weight)| Some((self.combination_of(place)?.terms[0].0, weight)))
                    .collect::<Option<SmallVec<_>>>()?;
                (data.options.armature == 0.0 || terms.len() == 1).then_some(())?;
                self.combination_places[joint] = Some(self.combinations.len());
                self.combinations.push(Combination {
                    joint,
                    terms,
                    origin: data.parameters.values::<1>()[0],
                    is_gear: data.is(&GEAR),
                });
            }
        }
        Some(())
    }
}

impl Combination {
    /// Its sum of these numbers, which are by axis.
    #[inline]
    pub fn of(&self, by_axis: &[f64]) -> f64 {
        self.terms.iter().map(|&(axis, weight)| weight * by_axis[axis]).sum()
    }
}
