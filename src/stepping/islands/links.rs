//! What joins bodies other than contact: joints, springs, and forces by which one body feels another.

use std::sync::Arc;

use crate::constraints::ConstraintSolver;
use crate::forces::bath::BATH;
use crate::model::{BodyId, Effect, ElementData, ForceData, Function, JointData, Model, Role, SpringData};
use crate::numerics::DisjointSets;
use crate::stepping::policy::steps_sums_in_substeps;
use crate::thresholds::{MAX_SPRINGS_IN_CROWD, MAX_STIFFNESS_IN_CROWD};

/// By its place in the model's table.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Attachment {
    Joint(usize),
    Spring(usize),
    /// One whose faces collide.
    Surface(usize),
    /// A force that is taken whole: an animation, or one that couples its bodies.
    Force(usize),
    /// A force on each body alone, and this body's place among its targets.
    Target(usize, usize),
}

/// Of some free bodies that are linked.
#[derive(Clone, Copy, Default)]
pub(super) struct Group {
    pub bodies: usize,
    pub springs: usize,
    /// The crowd's integrator won't do for it.
    pub needs_own_method: bool,
    /// It has a limit or the like, and so may have events without any contact.
    pub may_switch: bool,
    /// What acts on it may change with time, so it never sleeps.
    pub is_driven: bool,
}

#[derive(Default)]
pub(super) struct Links {
    /// A closure or a variable may read any body, so all of the model is one group.
    pub is_whole: bool,
    /// By row, the first body of its group; and by that, the group.
    pub roots: Vec<usize>,
    groups: Vec<Group>,
    /// In order of rows.
    attachments: Vec<(usize, Attachment)>,
    /// The forces on each body alone that have no list of targets.
    pub general: Vec<usize>,
}

impl Links {
    pub fn new(solver: &ConstraintSolver) -> Self {
        let (model, forces, len) = (solver.cx.model, &*solver.forces, solver.cx.body_count());
        let mut links = Self { is_whole: forces.may_read_any_body(model), ..Self::default() };
        let (mut sets, mut marks) = (DisjointSets::new(len), Vec::new());
        let timed = forces.timed_closures();
        let is_timed = |function: &Arc<dyn Function>| timed.contains(&Arc::as_ptr(function).cast());
        let is_free = |row: &usize| forces.inverse_masses[*row] > 0.0;
        let mut link = |attachment: Attachment, bodies: &mut dyn Iterator<Item = BodyId>, mut mark: Group| {
            let rows: Vec<usize> = bodies.filter_map(|id| model.bodies.find(id)).collect();
            links.attachments.extend(rows.iter().map(|&row| (row, attachment)));
            mark.is_driven |= rows.iter().any(|row| !is_free(row) && !model.bodies.items()[*row].fixed);
            marks.extend(
                rows.into_iter().filter(is_free).reduce(|a, b| (sets.join(a, b), b).1).map(|row| (row, mark)),
            );
        };
        for (at, joint) in model.joints.items().iter().enumerate().filter(|it| !it.1.options.is_broken) {
            link(Attachment::Joint(at), &mut joint.bodies(), of_joint(joint));
        }
        for (at, spring) in model.springs.items().iter().enumerate() {
            link(
                Attachment::Spring(at),
                &mut spring.bodies(),
                Group { is_driven: spring.functions().any(is_timed), ..of_spring(spring, solver) },
            );
        }
        for sheet in &solver.constraints.surfaces.sheets {
            // Nothing would wake it where a face is struck between its corners.
            let mark =
                Group { needs_own_method: true, may_switch: true, is_driven: true, ..Group::default() };
            link(
                Attachment::Surface(sheet.place),
                &mut sheet.rows.iter().map(|&row| model.bodies.ids()[row]),
                mark,
            );
        }
        let mut is_all_driven = false;
        for (at, ForceData { effect, .. }) in
            model.forces.items().iter().enumerate().filter(|it| it.1.enabled)
        {
            let is_driven = effect.functions().into_iter().flatten().any(is_timed);
            let mark = Group { is_driven, ..Group::default() };
            match effect {
                Effect::Animation { body, .. } => link(Attachment::Force(at), &mut [*body].into_iter(), mark),
                // A bath acts between the steps of the whole world, and a sum matters only where it is read.
                Effect::Element(data) if data.name == BATH.name => is_all_driven = true,
                Effect::Element(data) if data.role().is_some_and(Role::is_sum) => {}
                Effect::Element(data) => match (listed_bodies(model, data), couples_bodies(data)) {
                    (Some(bodies), true) => {
                        let mark = data.elements.as_ref().map_or(mark, |it| Group {
                            springs: 4 * it.len(),
                            needs_own_method: true,
                            ..mark
                        });
                        link(Attachment::Force(at), &mut bodies.into_iter(), mark)
                    }
                    (Some(bodies), false) => (0..).zip(bodies).for_each(|(place, body)| {
                        link(Attachment::Target(at, place), &mut [body].into_iter(), mark)
                    }),
                    (None, true) => links.is_whole = true,
                    (None, false) => (is_all_driven, _) = (is_all_driven | is_driven, links.general.push(at)),
                },
            }
        }
        forces.free_rows().filter(|_| links.is_whole).reduce(|a, b| (sets.join(a, b), b).1);
        let needs_own_method = forces.reads_sums() && steps_sums_in_substeps(solver.cx);
        links.attachments.sort_unstable();
        links.roots = (0..len).map(|row| sets.root(row)).collect();
        links.groups =
            vec![
                Group { is_driven: is_all_driven || links.is_whole, needs_own_method, ..Group::default() };
                len
            ];
        forces.free_rows().for_each(|row| links.groups[links.roots[row]].bodies += 1);
        for (row, mark) in marks {
            let group = &mut links.groups[links.roots[row]];
            group.springs += mark.springs;
            group.needs_own_method |= mark.needs_own_method || group.springs > MAX_SPRINGS_IN_CROWD;
            (group.may_switch, group.is_driven) =
                (group.may_switch | mark.may_switch, group.is_driven | mark.is_driven);
        }
        links
    }

    pub fn group(&self, row: usize) -> &Group {
        &self.groups[self.roots[row]]
    }

    /// Whether some of these bodies have joints, and all may join the crowd.
    pub fn is_mechanism(&self, rows: &[usize]) -> bool {
        rows.iter().all(|&row| !self.group(row).needs_own_method)
            && rows.iter().flat_map(|&row| self.attached_to(row)).any(|it| matches!(it, Attachment::Joint(_)))
    }

    pub fn attached_to(&self, row: usize) -> impl Iterator<Item = Attachment> {
        let rest = &self.attachments[self.attachments.partition_point(|it| it.0 < row)..];
        rest.iter().take_while(move |it| it.0 == row).map(|it| it.1)
    }
}

fn of_joint(joint: &JointData) -> Group {
    let is_driven =
        joint.functions().next().is_some() || joint.options.motor.is_some_and(|it| it.speed != 0.0);
    Group {
        needs_own_method: joint.kind.has_closure() || joint.is_of_machine(),
        may_switch: joint.may_switch(),
        is_driven,
        ..Group::default()
    }
}

fn of_spring(spring: &SpringData, solver: &ConstraintSolver) -> Group {
    let mobility: f64 =
        spring.rows(solver.cx).into_iter().flatten().map(|row| solver.forces.inverse_masses[row]).sum();
    let rate = (spring.k * mobility).sqrt() + spring.damping * mobility;
    Group {
        springs: 1,
        needs_own_method: spring.max_stretch.is_some()
            || rate * solver.cx.settings.dt > MAX_STIFFNESS_IN_CROWD,
        may_switch: spring.max_stretch.is_some(),
        ..Group::default()
    }
}

fn couples_bodies(data: &ElementData) -> bool {
    data.surface.is_some() || data.closure.as_ref().is_none_or(|(_, role)| role.subjects() != 1)
}

/// `None` for a force on all bodies.
pub(super) fn listed_bodies(model: &Model, data: &ElementData) -> Option<Vec<BodyId>> {
    match data.surface.and_then(|surface| model.surfaces.find(surface)) {
        Some(surface) => Some(model.surfaces.items()[surface].triangles.as_flattened().to_vec()),
        None => Some(data.targets.0.as_ref()?.iter().map(|target| target.0).collect()),
    }
}
