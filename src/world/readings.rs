//! What can be read off the joints and contacts.

use std::sync::Arc;

use super::World;
use crate::constraints::{ConstraintSolver, ConstraintSystem, Contact, Reactions, Row};
use crate::error::Result;
use crate::geometry::{Shape, Vec3};
use crate::model::{BodyId, JointId};
use crate::numerics::largest;
use crate::stepping::{Phase, RAPIER, SleepingIsland};

impl World {
    pub(super) fn with_compact_state<T>(&self, work: impl FnOnce(ConstraintSolver, &[f64]) -> T) -> T {
        let mut motion = self.content.motion.clone();
        motion.compact();
        self.with_fresh_solver(|solver| work(solver, &motion.y))
    }

    /// The forces of all joints and contacts now.
    pub(super) fn reactions(&self) -> Result<Arc<Reactions>> {
        self.reactions_on(None)
    }

    /// They are right for the body in this row, or for all. The first reading leaves out the other sleeping islands.
    pub(super) fn reactions_on(&self, row: Option<usize>) -> Result<Arc<Reactions>> {
        let known = self.with_fresh_workspace(|workspace, _| {
            let known = workspace.reactions.clone();
            known.filter(|(version, _)| *version == self.version && !workspace.forces.calls_closures)
        });
        // What is fixed or animated may bear any island.
        let row = row.filter(|&row| self.is_free(row));
        let unread = match known {
            Some((_, known)) if known.unread.is_empty() || row.is_some_and(|row| !known.unread[row]) => {
                return Ok(known);
            }
            Some(_) => Vec::new(),
            None => row.map_or(Vec::new(), |row| self.sleepers_apart_from(row)),
        };
        let found = Arc::new(self.rapier_reactions().unwrap_or_else(|| self.own_reactions(unread))?);
        self.with_workspace(|workspace, _| workspace.reactions = Some((self.version, found.clone())));
        Ok(found)
    }

    pub(super) fn is_free(&self, row: usize) -> bool {
        self.with_workspace(|it, _| it.forces.inverse_masses[row] > 0.0)
    }

    /// None, if an edit may have woken any.
    fn sleepers(&self) -> &[SleepingIsland] {
        let contact = &self.content.contact;
        let is_edited = contact.phase == Phase::Edited || contact.has_edits || contact.is_revised;
        contact.islands.as_ref().filter(|_| !is_edited).map_or(&[], |it| &it.sleepers)
    }

    /// By row; or empty, if there are none, or a step in progress may have brought any into touch.
    fn sleepers_apart_from(&self, row: usize) -> Vec<bool> {
        let (sleepers, bodies) = (self.sleepers(), &self.model().bodies);
        if sleepers.is_empty() || self.content.in_progress.is_some() {
            return Vec::new();
        }
        let (mut all, own) = (vec![false; bodies.len()], bodies.ids()[row].number());
        let others = sleepers.iter().filter(|it| it.bodies.binary_search(&own).is_err());
        others
            .flat_map(|it| it.bodies.iter())
            .filter_map(|&it| bodies.row_of_number(it))
            .for_each(|row| all[row] = true);
        all
    }

    /// Whether the body rests, and costs nothing until something could move it.
    pub fn is_asleep(&self, id: BodyId) -> Result<bool> {
        let (body, dt) = (self.properties(id)?, self.dt());
        if body.fixed || self.is_animated(id) || self.content.cost.steps == 0 {
            return Ok(false);
        }
        let size = body.rigid().and_then(|it| it.shape.as_ref()).map_or(body.radius.max(0.1), Shape::reach);
        let speed = self.velocity(id)?.norm()
            + size * self.model().spin_in(self.body_row(id)?, self.content.motion.columns()).1.norm();
        Ok(match &self.content.contact.islands {
            Some(islands) => {
                speed == 0.0 && self.with_workspace(|it, _| it.sleeping.contains(islands, id.number()))
            }
            // A small world is stepped as a whole, and its steps grow long as it rests.
            None => {
                speed * dt <= 1e-9 * size
                    && (self.acceleration(id)?.norm() + self.net_torque(id)?.norm() / (body.mass * size))
                        * dt
                        * dt
                        <= 1e-9 * size
            }
        })
    }

    fn rapier_reactions(&self) -> Option<Result<Reactions>> {
        let is_in_step = self.content.in_progress.is_some();
        (self.method() == RAPIER).then(|| self.content.rapier.reactions(&self.stage(), is_in_step))?
    }

    fn own_reactions(&self, unread: Vec<bool>) -> Result<Reactions> {
        let is_rough = self.content.contact.is_rough;
        let (model, stage, mut known) = (self.model(), self.stage(), Reactions::none(self.model()));
        // A crowd's velocities are too rough to tell which contacts hold, so its last step does.
        let crowd = self.content.contact.islands.iter().flat_map(|it| &it.parts).filter(|part| part.is_crowd);
        let sleepers = self.sleepers().iter().filter_map(|it| Some((&it.bodies[..], it.manifolds.as_ref()?)));
        let (mut are_known, mut kept) = (unread.clone(), Vec::new());
        are_known.resize(model.body_count(), false);
        for (bodies, manifolds) in crowd.map(|it| (&it.bodies[..], &it.contact.manifolds)).chain(sleepers) {
            let rows = bodies
                .iter()
                .filter_map(|&it| model.bodies.row_of_number(it))
                .filter(|&row| self.is_free(row));
            let new = rows.filter(|&row| !std::mem::replace(&mut are_known[row], true)).count();
            kept.extend((new > 0).then_some(manifolds));
        }
        let of_faces: Vec<_> = self.content.contact.surface_forces().collect();
        of_faces.iter().for_each(|force| force.add_to(&stage, &mut known));
        let (system, forces) = self.with_compact_state(|mut solver, y| {
            kept.iter().for_each(|manifolds| {
                known.add_manifolds(&stage, manifolds, &solver.constraints.colliders.planes)
            });
            let loads = if kept.is_empty() && of_faces.is_empty() { Vec::new() } else { known.loads() };
            solver.other_reactions(self.time(), y, is_rough, (&|row| are_known[row], loads))
        })?;
        let is_finite = system.bodies.accelerations.iter().flatten().chain(&forces).all(|it| it.is_finite());
        let is_right = is_finite || system.rows.is_empty();
        self.require_finite(is_right, "the force of a joint or a contact", || self.blame_load())?;
        let mut all = known.with_rows(&stage, &system, &forces)?;
        all.unread = unread;
        Ok(all)
    }

    /// The force of a joint on its first body, and its torque about the joint's point. Both include
    /// its limits, its motor and its effort.
    pub fn joint_reaction(&self, id: JointId) -> Result<(Vec3, Vec3)> {
        let free = self
            .joint(id)?
            .bodies()
            .filter_map(|id| self.model().bodies.find(id))
            .find(|&row| self.is_free(row));
        Ok(self.reactions_on(free)?.on_joints[self.model().joints.row(id)?])
    }

    /// A rod's or a rope's pull; negative when a rod pushes.
    pub fn joint_tension(&self, id: JointId) -> Result<f64> {
        let joint = self.joint_with(id, "tension")?;
        let toward = self.end_position(&joint.ends[1])? - self.end_position(&joint.ends[0])?;
        Ok(self.joint_reaction(id)?.0.dot(&toward.try_normalize(0.0).unwrap_or(Vec3::x())) + 0.0)
    }

    /// A hinge's unwrapped angle, a slider's offset or a bead's distance along its wire, and the rate of that.
    pub fn joint_motion(&self, id: JointId) -> Result<(f64, f64)> {
        let joint = self.joint_with(id, "speed")?;
        Ok(joint.coordinate(self.model(), self.content.motion.columns()).unwrap_or_default().into())
    }

    /// How far a hinge has turned from where it was placed, whole turns included.
    pub fn joint_angle(&self, id: JointId) -> Result<f64> {
        self.joint_with(id, "angle").and_then(|_| Ok(self.joint_motion(id)?.0))
    }

    /// How far a slider has moved from where it was placed, or a bead from the start of its wire.
    pub fn joint_offset(&self, id: JointId) -> Result<f64> {
        self.joint_with(id, "offset").and_then(|_| Ok(self.joint_motion(id)?.0))
    }

    /// Where others press on the body.
    pub fn contacts(&self, id: BodyId) -> Result<Vec<Contact>> {
        let row = self.body_row(id)?;
        Ok(if self.is_constrained() {
            self.reactions_on(Some(row))?.contacts[row].clone()
        } else {
            Vec::new()
        })
    }

    /// Those of all bodies, by row, from one solve. It is empty if nothing can press.
    pub(crate) fn all_contacts(&self) -> Result<Vec<Vec<Contact>>> {
        Ok(if self.is_constrained() { self.reactions_on(None)?.contacts.clone() } else { Vec::new() })
    }

    /// How far the worst of the rods, ropes, joints and constraints is from holding: a length, an
    /// angle, or a closure's value.
    pub fn constraint_error(&self) -> Result<f64> {
        let mut system = ConstraintSystem::default();
        self.with_compact_state(|mut solver, y| solver.read_joints(self.time(), y, &mut system))?;
        Ok(largest(system.rows.iter().map(Row::violation)))
    }
}
