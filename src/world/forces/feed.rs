//! Where the inputs of a kernel come from.

use smallvec::SmallVec;

use super::batch::{Batch, Pick, Source};
use crate::world::{BodyId, Input, JointId, Stage, Total, VariableId};

/// Where a slot's value comes from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Feed {
    Time,
    /// How fast time passes: 1, or 0 where it is frozen.
    Pace,
    Joint {
        id: JointId,
        is_speed: bool,
    },
    Number(usize),
    Motion {
        subject: usize,
        component: usize,
    },
    Property {
        subject: usize,
        column: usize,
    },
    Captured {
        body: BodyId,
        component: usize,
    },
    Total {
        total: Total,
        axis: usize,
    },
    CenterVelocity(usize),
    Variable(VariableId),
}

/// Visits what a feed follows in a call on these rows, with its slope by each.
pub(super) fn trace_back(feed: Feed, stage: &Stage, rows: [usize; 2], visit: &mut dyn FnMut(Source, f64)) {
    let (world, len) = (stage.world, stage.motion.len);
    let index = match feed {
        Feed::Number(index) => return visit(Source::Number(index), 1.0),
        Feed::Motion { subject, component } => Some(component * len + rows[subject]),
        Feed::Captured { component: Input::ROT.., .. } => None,
        Feed::Captured { body, component } => {
            world.model().bodies.find(body).map(|row| component * len + row)
        }
        Feed::Property { subject, .. } => world.mass_slot(rows[subject]).map(|slot| 6 * len + slot),
        Feed::Variable(id) => world.model().variables.find(id).map(|slot| 6 * len + slot),
        Feed::Total { total, axis } => {
            let masses = (0..len).map(|row| world.mass_in(row, stage.motion));
            let (first, whole) = if total == Total::Momentum { (3, 1.0) } else { (0, masses.clone().sum()) };
            return masses
                .enumerate()
                .for_each(|(row, mass)| visit(Source::State((first + axis) * len + row), mass / whole));
        }
        Feed::Time | Feed::Pace | Feed::Joint { .. } | Feed::CenterVelocity(_) => None,
    };
    index.into_iter().for_each(|index| visit(Source::State(index), 1.0));
}

pub(super) fn fill_uniforms(
    feeds: &[(usize, Feed)],
    stage: &Stage,
    batch: &Batch,
    properties: &[Vec<f64>],
    values: &mut [f64],
) {
    let first = if let Pick::One(target) = batch.picks[0] { target } else { 0 };
    for &(slot, feed) in feeds {
        values[slot] = match feed {
            Feed::Time => stage.time,
            Feed::Pace => f64::from(stage.world.content.frozen_at.is_none()),
            Feed::Joint { id, is_speed } => stage.read(&Input::Joint { id, is_speed }).unwrap_or(f64::NAN),
            Feed::Motion { component, .. } => batch.motion[component][first],
            Feed::Property { column, .. } => properties[column][first],
            Feed::Captured { body, component } => {
                stage.read(&Input::Captured { body, component }).unwrap_or(f64::NAN)
            }
            Feed::Variable(id) => stage.read(&Input::Variable(id)).unwrap_or(f64::NAN),
            Feed::Total { total, axis } => stage.total(total).0[axis],
            Feed::CenterVelocity(axis) => stage.total(Total::CenterOfMass).1[axis],
            Feed::Number(_) => unreachable!("numbers vary from call to call"),
        };
    }
}

/// A column for each feed: borrowed where its rows are in order, and else copied to `buffers`.
pub(super) fn gather<'a>(
    feeds: &[Feed],
    batch: &Batch<'a>,
    properties: &'a [Vec<f64>],
    buffers: &'a mut Vec<Vec<f64>>,
) -> SmallVec<[&'a [f64]; 16]> {
    buffers.resize(buffers.len().max(feeds.len()), Vec::new());
    let column = |(&feed, buffer): (&Feed, &'a mut Vec<f64>)| -> &'a [f64] {
        let (source, pick) = match (feed, batch.moved) {
            (Feed::Motion { subject: 1, component: axis @ 0..3 }, Some(moved)) => return moved[axis],
            (Feed::Number(index), _) => return batch.numbers[index],
            (Feed::Motion { subject, component }, _) => (batch.motion[component], batch.picks[subject]),
            (Feed::Property { subject, column }, _) => (&properties[column][..], batch.picks[subject]),
            _ => unreachable!("the other feeds are the same for every call"),
        };
        match pick {
            Pick::From(first) | Pick::One(first) => &source[first..],
            Pick::List(targets) => {
                buffer.clear();
                buffer.extend(targets.iter().map(|&target| source[target as usize]));
                buffer
            }
        }
    };
    feeds.iter().zip(buffers).map(column).collect()
}
