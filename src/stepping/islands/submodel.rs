//! The model of some of a world's bodies alone. Its handles are the world's.

use std::sync::Arc;

use super::links::{Attachment, Links, listed_bodies};
use super::partition::{Part, PartKind};
use crate::model::{Effect, ForceData, Model, SPIN, Targets, unique_number};

pub(crate) struct Submodel {
    pub model: Arc<Model>,
    /// For each number of its state but the work, that number's place in the whole state.
    pub sources: Vec<usize>,
    /// The places in its own state of the numbers that it moves. Other parts may have the rest too.
    pub own: Vec<usize>,
    /// The place of each of its joints in the whole model.
    pub joints: Vec<usize>,
}

impl Submodel {
    pub(super) fn new(whole: &Model, links: &Links, part: &Part, len: usize) -> Self {
        if links.is_whole {
            let (model, all) = (Arc::new(whole.clone()), (0..len - 1).collect::<Vec<_>>());
            return Self { model, sources: all.clone(), own: all, joints: (0..whole.joints.len()).collect() };
        }
        let mut attached: Vec<Attachment> =
            part.free.iter().flat_map(|&row| links.attached_to(row)).collect();
        let held = part.held.iter().flat_map(|&row| links.attached_to(row));
        attached.extend(held.filter(|it| matches!(it, Attachment::Surface(_))));
        let of_joint = |it: &Attachment| {
            if let Attachment::Joint(at) = it { Some(&whole.joints.items()[*at]) } else { None }
        };
        // A gear needs its joints, of which some may be on animated bodies alone.
        for _ in 0..2 {
            let linked: Vec<_> =
                attached.iter().filter_map(of_joint).flat_map(|it| whole.linked_to(it)).collect();
            attached.extend(linked.into_iter().map(|it| Attachment::Joint(it.0)));
        }
        attached.sort_unstable();
        attached.dedup();
        let mut rows = [&part.free[..], &part.held].concat();
        rows.extend(
            attached.iter().flat_map(|&it| bodies_of(whole, it)).filter_map(|id| whole.bodies.find(id)),
        );
        rows.sort_unstable();
        rows.dedup();

        let is_collision_free = part.kind == PartKind::Flight;
        let planes = if is_collision_free { Default::default() } else { whole.planes.clone() };
        let mut model = Model { revision: unique_number(), planes, is_collision_free, ..Model::default() };
        rows.iter()
            .for_each(|&row| model.bodies.push(whole.bodies.ids()[row], whole.bodies.items()[row].clone()));
        let mut joints = Vec::new();
        for &attachment in &attached {
            match attachment {
                Attachment::Joint(at) => {
                    model.joints.push(whole.joints.ids()[at], whole.joints.items()[at].clone());
                    joints.push(at);
                }
                Attachment::Spring(at) => {
                    model.springs.push(whole.springs.ids()[at], whole.springs.items()[at].clone())
                }
                Attachment::Surface(_) | Attachment::Force(_) | Attachment::Target(..) => {}
            }
        }
        add_forces(&mut model, whole, links, &attached, &rows);
        model.renumber_slots();

        let (mut sources, mut own, count) = (Vec::new(), Vec::new(), whole.body_count());
        let mut add = |source: usize, is_own: bool| {
            own.extend(is_own.then_some(sources.len()));
            sources.push(source);
        };
        let rows: Vec<(usize, bool)> =
            rows.into_iter().map(|row| (row, part.free.binary_search(&row).is_ok())).collect();
        (0..6).for_each(|column| rows.iter().for_each(|&(row, is_free)| add(column * count + row, is_free)));
        for &(row, is_free) in &rows {
            whole
                .spin_index(row, count)
                .into_iter()
                .flat_map(|at| at..at + SPIN)
                .for_each(|at| add(at, is_free));
        }
        let integrated =
            joints.iter().map(|&at| &whole.joints.items()[at]).filter(|it| it.kind.integrates_coordinate());
        integrated.for_each(|joint| add(6 * count + joint.coordinate_slot(whole), true));
        Self { model: Arc::new(model), sources, own, joints }
    }

    /// Its state, with no work done yet.
    pub fn gather(&self, whole: &[f64]) -> Vec<f64> {
        self.sources.iter().map(|&source| whole[source]).chain([0.0]).collect()
    }

    /// Writes what it moves, and adds its work.
    pub fn scatter(&self, y: &[f64], whole: &mut [f64]) {
        self.own.iter().for_each(|&at| whole[self.sources[at]] = y[at]);
        whole[whole.len() - 1] += y[y.len() - 1];
    }
}

fn bodies_of(model: &Model, attachment: Attachment) -> Vec<crate::model::BodyId> {
    match attachment {
        Attachment::Joint(at) => model.joints.items()[at].bodies().collect(),
        Attachment::Spring(at) => model.springs.items()[at].bodies().collect(),
        Attachment::Surface(at) => model.surfaces.items()[at].corners(),
        Attachment::Force(at) if let Effect::Element(data) = &model.forces.items()[at].effect => {
            listed_bodies(model, data).unwrap_or_default()
        }
        Attachment::Force(_) | Attachment::Target(..) => Vec::new(),
    }
}

/// Those on its free bodies, the animations of the others, and the surfaces that they need or that collide.
fn add_forces(model: &mut Model, whole: &Model, links: &Links, attached: &[Attachment], rows: &[usize]) {
    let is_animation = |at: usize| matches!(whole.forces.items()[at].effect, Effect::Animation { .. });
    let animations = rows
        .iter()
        .flat_map(|&row| links.attached_to(row))
        .filter(|it| matches!(*it, Attachment::Force(at) if is_animation(at)));
    let with_target = |attachment: Attachment| match attachment {
        Attachment::Force(at) => Some((at, None)),
        Attachment::Target(at, place) => Some((at, Some(place))),
        Attachment::Joint(_) | Attachment::Spring(_) | Attachment::Surface(_) => None,
    };
    let mut all: Vec<_> = attached.iter().copied().chain(animations).filter_map(with_target).collect();
    all.extend(links.general.iter().map(|&at| (at, None)));
    all.sort_unstable();
    let colliding =
        attached.iter().filter_map(|it| if let Attachment::Surface(at) = it { Some(*at) } else { None });
    let mut surfaces: Vec<usize> = colliding.collect();
    for same in all.chunk_by(|a, b| a.0 == b.0) {
        let (id, force) = (whole.forces.ids()[same[0].0], &whole.forces.items()[same[0].0]);
        let effect =
            match &force.effect {
                Effect::Element(data) if let (Some(listed), Some(_)) = (&data.targets.0, same[0].1) => {
                    Effect::Element(data.with_targets(Targets(Some(
                        same.iter().filter_map(|it| Some(listed[it.1?])).collect(),
                    ))))
                }
                effect => effect.clone(),
            };
        if let Effect::Element(data) = &effect {
            surfaces.extend(data.surface.and_then(|surface| whole.surfaces.find(surface)));
        }
        model.forces.push(id, ForceData { effect, enabled: true, origin: force.origin.clone() });
    }
    surfaces.sort_unstable();
    surfaces.dedup();
    surfaces
        .into_iter()
        .for_each(|at| model.surfaces.push(whole.surfaces.ids()[at], whole.surfaces.items()[at].clone()));
}
