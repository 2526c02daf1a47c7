//! The kernels of an element's energy: its value, its gradient and its Hessian, over columns of elements.

use rustc_hash::FxHashMap;

use super::derived::turns;
use crate::kernel::{Change, Graph, Kernel, Output, Scalar, Seed, gradient, tangents};
use crate::model::{Formula, Input};

/// Which derivatives a kernel gives.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Order {
    Energy,
    /// Three numbers for each node.
    Gradient,
    /// The lower half, row after row.
    Hessian,
}

/// Three freedoms of an element: the position of one of its bodies, or a turn about the world's axes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Node {
    pub body: usize,
    pub is_turn: bool,
}

impl Node {
    /// The positions come first.
    pub fn all(arity: usize, turns: impl Fn(usize) -> bool) -> Vec<Self> {
        let turning = (0..arity).filter(|&body| turns(body)).map(|body| Self { body, is_turn: true });
        (0..arity).map(|body| Self { body, is_turn: false }).chain(turning).collect()
    }
}

/// What a column of a kernel holds.
#[derive(Clone, Copy)]
pub(crate) enum Feed {
    /// A `component`, as [`Input`] counts them.
    Pose {
        body: usize,
        component: usize,
    },
    Mass {
        body: usize,
    },
    /// One of the results of [`ElementCode::hoist`].
    Hoisted(usize),
}

pub(crate) struct ElementCode {
    pub nodes: Vec<Node>,
    /// By slot.
    pub inputs: FxHashMap<usize, Input>,
    /// Works out, for each element, the `hoisted` numbers that follow from its own values alone.
    pub hoist: Kernel,
    pub hoisted: usize,
    /// The rest of the formula, which reads those from the slot `first` on.
    graph: Graph,
    first: usize,
    energy: Scalar,
    /// 1 where the formula does not apply.
    fault: Scalar,
    kernels: [Option<(Kernel, Vec<Feed>)>; 3],
}

impl ElementCode {
    /// The formula has so many `slots`.
    pub fn new(formula: &mut Formula, slots: usize, arity: usize) -> Self {
        let inputs: FxHashMap<usize, Input> = formula.inputs.iter().cloned().collect();
        let change = |slot: usize| match inputs.get(&slot) {
            None => Change::Never,
            Some(Input::Number(_) | Input::Property { .. }) => Change::ByRow,
            Some(_) => Change::ByRun,
        };
        let (energy, fault) = (formula.value[0], formula.graph.record(|| formula.fault.select(1.0, 0.0)));
        let (graph, hoisted) = formula.graph.hoist(&[energy, fault], change, slots);
        let outputs: Vec<Output> = hoisted.into_iter().map(Output::Column).collect();
        let hoist = Kernel::new(&mut formula.graph, &outputs, |slot| change(slot) == Change::ByRow);
        let reads_turn =
            |body| inputs.values().any(|it| matches!(*it, Input::Spin { subject, .. } if subject == body));
        let (nodes, hoisted, kernels) = (Node::all(arity, reads_turn), outputs.len(), Default::default());
        Self { nodes, inputs, hoist, hoisted, graph, first: slots, energy, fault, kernels }
    }

    pub fn reads_masses(&self) -> bool {
        self.inputs.values().any(|input| matches!(input, Input::Mass { .. }))
    }

    /// Its one sum counts the faults.
    pub fn kernel(&self, order: Order) -> Option<&(Kernel, Vec<Feed>)> {
        self.kernels[order as usize].as_ref()
    }

    pub fn derive(&mut self, order: Order) {
        if self.kernel(order).is_some() {
            return;
        }
        let mut graph = self.graph.clone();
        if order == Order::Hessian {
            graph.separate_singular_values();
        }
        let results = graph.record(|| self.results(order)).into_iter().map(Output::Column);
        let outputs: Vec<Output> = results.chain([Output::Sum(self.fault)]).collect();
        let kernel = Kernel::new(&mut graph, &outputs, |slot| self.feed(slot).is_some());
        let feeds = kernel.column_inputs().iter().filter_map(|&slot| self.feed(slot)).collect();
        self.kernels[order as usize] = Some((kernel, feeds));
    }

    fn feed(&self, slot: usize) -> Option<Feed> {
        match self.inputs.get(&slot) {
            Some(&(Input::Motion { subject, component } | Input::Spin { subject, component })) => {
                Some(Feed::Pose { body: subject, component })
            }
            Some(&Input::Mass { subject }) => Some(Feed::Mass { body: subject }),
            _ => slot.checked_sub(self.first).map(Feed::Hoisted),
        }
    }

    /// How each part of a pose changes along the freedoms.
    fn seeds(&self) -> Vec<Seed> {
        let input = |wanted: (usize, usize)| {
            let is_it = |&slot: &usize| matches!(self.feed(slot), Some(Feed::Pose { body, component }) if (body, component) == wanted);
            self.inputs.keys().copied().find(is_it).map(Scalar::input)
        };
        let mut seeds = Vec::new();
        for (place, &Node { body, is_turn }) in self.nodes.iter().enumerate() {
            if is_turn {
                let rot = [0, 1, 2, 3].map(|part| input((body, Input::ROT + part)).unwrap_or(Scalar::ZERO));
                seeds.extend(turns(rot, 3 * place));
            } else {
                seeds.extend(
                    (0..3).filter_map(|axis| Some((input((body, axis))?, 3 * place + axis, Scalar::ONE))),
                );
            }
        }
        seeds
    }

    fn results(&self, order: Order) -> Vec<Scalar> {
        if order == Order::Energy {
            return vec![self.energy];
        }
        let (seeds, len) = (self.seeds(), 3 * self.nodes.len());
        let (inputs, mut slopes) =
            (seeds.iter().map(|seed| seed.0).collect::<Vec<_>>(), vec![Scalar::ZERO; len]);
        for (&(_, direction, rate), slope) in seeds.iter().zip(gradient(self.energy, &inputs)) {
            slopes[direction] = slopes[direction].plus(rate * slope);
        }
        if order == Order::Gradient {
            return slopes;
        }
        // Turns of one body don't commute, which gives the slopes of its torque a skew part.
        let bends = tangents(&slopes, &seeds, len);
        let entry = |row: usize, col: usize| match row / 3 == col / 3 && self.nodes[row / 3].is_turn {
            true => 0.5 * (bends[row][col] + bends[col][row]),
            false => bends[row][col],
        };
        (0..len)
            .flat_map(|row| (0..=row).map(move |col| (row, col)))
            .map(|(row, col)| entry(row, col))
            .collect()
    }
}
