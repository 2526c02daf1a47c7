//! A loaded model's joints, gears, tendons and actuators.

use std::collections::BTreeMap;

use super::plan::Plan;
use super::{LoadedModel, unused_name};
use crate::constraints::JointType;
use crate::constraints::joints::series::{SERIAL_HINGE, SERIAL_SLIDER};
use crate::constraints::joints::{ball::BALL_JOINT, hinge::HINGE, slider::SLIDER, weld::WELD};
use crate::error::{Error, Result};
use crate::geometry::{Mat3, Pose, across};
use crate::io::robot::{Coupling, Freedom, Loop};
use crate::model::{BodyId, End, JointData, JointId, JointOptions};
use crate::source::Location;
use crate::text;
use crate::world::World;

/// `sides` has each body, or none for the world, with the joint's frame in its axes.
fn joint_between(
    kind: &'static JointType,
    sides: [(Option<BodyId>, Pose); 2],
    options: JointOptions,
    at: &Location,
) -> JointData {
    let ends = sides
        .iter()
        .map(|(body, frame)| body.map_or(End::Point(frame.pos), |body| End::Offset(body, frame.pos)));
    let options = JointOptions { axes: Some(sides.map(|it| it.1.rot.into())), ..options };
    JointData::new(&kind.kind, ends.collect(), options, Some(at.clone()))
}

fn add_name(names: &mut BTreeMap<String, JointId>, name: &str, id: JointId) {
    names.insert(unused_name(name, |name| names.contains_key(name)), id);
}

impl World {
    /// `bodies` has that of each owner.
    pub(super) fn add_joints_of(
        &mut self,
        plan: &Plan,
        bodies: &[Option<BodyId>],
        loaded: &mut LoadedModel,
    ) -> Result<()> {
        // In MJCF, what is fixed to the world is no parent that a link passes through.
        let body_of = |owner: usize| bodies[owner].filter(|_| owner != 0 || !plan.description.is_mjcf);
        let side = |owner: usize, frame: &Pose| {
            (
                body_of(owner),
                body_of(owner).map_or(*frame, |_| plan.body_pose(owner, &plan.zero).relative(frame)),
            )
        };
        for owner in plan.moving() {
            let (chain, base) = &plan.chains[owner];
            let ids: Vec<JointId> = chain
                .iter()
                .filter(|&&it| plan.joint(it).freedom != Freedom::Free)
                .map(|_| self.next_id())
                .collect();
            for (&(link, at), &id) in chain.iter().zip(&ids) {
                let (joint, screw) = (plan.joint((link, at)), plan.zero.axes[link][at]);
                let kind = match (joint.freedom, chain.len() > 1) {
                    (Freedom::Hinge, false) => &HINGE,
                    (Freedom::Slider, false) => &SLIDER,
                    (Freedom::Hinge, true) => &SERIAL_HINGE,
                    (Freedom::Slider, true) => &SERIAL_SLIDER,
                    _ => &BALL_JOINT,
                };
                let [first, second] = across(screw.direction);
                let frame =
                    Pose { pos: screw.point, rot: Mat3::from_columns(&[screw.direction, first, second]) };
                let options =
                    JointOptions { collides: !plan.description.skips_parents, ..joint.options.clone() };
                let linked = ids.iter().filter(|_| chain.len() > 1).map(|&id| (id, 1.0)).collect();
                let data = JointData {
                    linked,
                    ..joint_between(kind, [side(owner, &frame), side(*base, &frame)], options, &joint.at)
                };
                self.insert_joint(id, data, plan.start_values[link][at])
                    .map_err(|error| error.at(joint.at.clone()))?;
                add_name(&mut loaded.joints, joint.name.as_deref().unwrap_or("joint"), id);
            }
        }
        for Loop { name, is_weld, links, frames, at } in &plan.description.loops {
            let owners = links.map(|link| plan.owners[link]);
            let in_world =
                |side: usize| frames[side].map(|frame| plan.reference.poses[links[side]].then(&frame));
            let mut sides = [0, 1].map(|side| {
                let frame = in_world(side).or(in_world(1 - side)).expect("one side has a frame");
                (
                    body_of(owners[side]),
                    body_of(owners[side])
                        .map_or(frame, |_| plan.body_pose(owners[side], &plan.reference).relative(&frame)),
                )
            });
            if sides[0].0.is_none() {
                sides.reverse();
            }
            if owners[0] != owners[1] {
                let joint = joint_between(
                    if *is_weld { &WELD } else { &BALL_JOINT },
                    sides,
                    JointOptions { collides: true, ..JointOptions::default() },
                    at,
                );
                let id = self.add_joint_data(joint, 0.0).map_err(|error| error.at(at.clone()))?;
                name.iter().for_each(|name| add_name(&mut loaded.joints, name, id));
            }
        }
        let known = loaded.joints.clone();
        for Coupling { kind, name, terms, origin, options, at } in &plan.description.couplings {
            let term = |(name, weight): &(String, f64)| {
                let id = *known.get(name).ok_or_else(|| {
                    text::unknown("joint that can move", name, known.keys().map(String::as_str))
                })?;
                self.joint_with(id, "speed").map(|_| (id, *weight))
            };
            let linked = terms.iter().map(term).collect::<Result<Vec<_>, Error>>();
            let id = linked
                .and_then(|linked| {
                    self.add_coupling(kind, (linked, *origin), options.clone(), Some(at.clone()))
                })
                .map_err(|error| error.at(at.clone()))?;
            name.iter().for_each(|name| {
                add_name(
                    if options.actuator.is_some() { &mut loaded.actuators } else { &mut loaded.joints },
                    name,
                    id,
                )
            });
        }
        Ok(())
    }
}
