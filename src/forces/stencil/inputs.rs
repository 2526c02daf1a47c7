//! Where the inputs of a kernel come from.

use smallvec::SmallVec;

use super::batch::{Batch, Pick, Source};
use crate::model::{BodyId, ForceId, Input, JointId, Stage, Total, VariableId};

/// Where a slot's value comes from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum KernelInput {
    Time,
    /// How fast time passes: 1, or 0 where it is frozen.
    TimeRate,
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
    NamedSum {
        body: BodyId,
        sum: ForceId,
        axis: usize,
    },
    CenterVelocity(usize),
    Variable(VariableId),
}

/// Visits what an input follows in a call on these rows, with its derivative by each.
pub(crate) fn trace_back(
    kernel_input: KernelInput,
    stage: &Stage,
    rows: [usize; 2],
    visit: &mut dyn FnMut(Source, f64),
) {
    let (cx, len) = (&stage.cx, stage.motion.len);
    let index = match kernel_input {
        KernelInput::Number(index) => return visit(Source::Number(index), 1.0),
        KernelInput::Motion { subject, component } => Some(component * len + rows[subject]),
        KernelInput::Captured { component: Input::ROT.., .. } => None,
        KernelInput::Captured { body, component } => cx.bodies.find(body).map(|row| component * len + row),
        KernelInput::Property { subject, .. } => cx.mass_slot(rows[subject]).map(|slot| 6 * len + slot),
        KernelInput::Variable(id) => cx.variables.find(id).map(|slot| 6 * len + slot),
        KernelInput::Total { total: Total::KineticEnergy, .. } => {
            let places = cx.own_rows().flat_map(|row| (3..6).map(move |part| (row, part * len + row)));
            return places.for_each(|(row, at)| {
                visit(Source::State(at), cx.mass_in(row, stage.motion) * stage.motion.y[at])
            });
        }
        KernelInput::Total { total, axis } => {
            let masses = (0..len).map(|row| cx.mass_in(row, stage.motion));
            let (first, whole) = if total == Total::Momentum { (3, 1.0) } else { (0, masses.clone().sum()) };
            return masses
                .enumerate()
                .for_each(|(row, mass)| visit(Source::State((first + axis) * len + row), mass / whole));
        }
        KernelInput::Time
        | KernelInput::TimeRate
        | KernelInput::Joint { .. }
        | KernelInput::NamedSum { .. }
        | KernelInput::CenterVelocity(_) => None,
    };
    index.into_iter().for_each(|index| visit(Source::State(index), 1.0));
}

pub(crate) fn fill_uniforms(
    kernel_inputs: &[(usize, KernelInput)],
    stage: &Stage,
    batch: &Batch,
    properties: &[Vec<f64>],
    values: &mut [f64],
) {
    let first = if let Pick::One(target) = batch.picks[0] { target } else { 0 };
    for &(slot, kernel_input) in kernel_inputs {
        values[slot] = match kernel_input {
            KernelInput::Time => stage.time,
            KernelInput::TimeRate => f64::from(!stage.cx.is_frozen()),
            KernelInput::Joint { id, is_speed } => {
                stage.read(&Input::Joint { id, is_speed }).unwrap_or(f64::NAN)
            }
            KernelInput::Motion { component, .. } => batch.motion[component][first],
            KernelInput::Property { column, .. } => properties[column][first],
            KernelInput::Captured { body, component } => {
                stage.read(&Input::Captured { body, component }).unwrap_or(f64::NAN)
            }
            KernelInput::NamedSum { body, sum, axis } => {
                stage.read(&Input::NamedSum { body, sum, axis }).unwrap_or(f64::NAN)
            }
            KernelInput::Variable(id) => stage.read(&Input::Variable(id)).unwrap_or(f64::NAN),
            KernelInput::Total { total, axis } => stage.total(total).0[axis],
            KernelInput::CenterVelocity(axis) => stage.total(Total::CenterOfMass).1[axis],
            KernelInput::Number(_) => unreachable!("numbers vary from call to call"),
        };
    }
}

/// A column for each input: borrowed where its rows are in order, and else copied to `buffers`.
pub(crate) fn gather<'a>(
    kernel_inputs: &[KernelInput],
    batch: &Batch<'a>,
    properties: &'a [Vec<f64>],
    buffers: &'a mut Vec<Vec<f64>>,
) -> SmallVec<[&'a [f64]; 16]> {
    if kernel_inputs.is_empty() {
        return SmallVec::new();
    }
    buffers.resize(buffers.len().max(kernel_inputs.len()), Vec::new());
    let column = |(&kernel_input, buffer): (&KernelInput, &'a mut Vec<f64>)| -> &'a [f64] {
        let (source, pick) = match (kernel_input, batch.moved) {
            (KernelInput::Motion { subject: 1, component: axis @ 0..3 }, Some(moved)) => return moved[axis],
            (KernelInput::Number(index), _) => return batch.numbers[index],
            (KernelInput::Motion { subject, component }, _) => {
                (batch.motion[component], batch.picks[subject])
            }
            (KernelInput::Property { subject, column }, _) => (&properties[column][..], batch.picks[subject]),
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
    kernel_inputs.iter().zip(buffers).map(column).collect()
}
