//! Functions that a formula calls, where writing them out would not do: a curve of a million points.

use std::sync::Arc;

use super::graph::{Entry, Graph};
use super::op::Op;
use super::scalar::Scalar;

/// A pure function of up to three numbers. It gives NaN where it has no value.
pub(crate) trait External: Send + Sync {
    /// The same for two that are the same function.
    fn identity(&self) -> [usize; 2];

    fn call(&self, args: [f64; 3]) -> f64;

    /// Its derivative by each argument; `None` for 0.
    fn partials(&self, args: [Scalar; 3], result: Scalar) -> [Option<Scalar>; 3];

    /// The same as `call`, on numbers that may be tracked.
    fn call_tracked(&self, args: [Scalar; 3]) -> Scalar {
        let values = args.map(Scalar::value);
        let result = self.call(values);
        let terms = self.partials(values.map(Scalar::from), result.into()).into_iter().zip(args);
        let moved = terms
            .filter(|term| term.1.is_tracked())
            .filter_map(|(partial, arg)| Some(partial?.value() * arg.variation()));
        moved.fold(self.variation(values), |sum, term| sum + term).with_value(result)
    }

    /// 0, with the derivatives that it has by the tracked numbers that it is made of.
    fn variation(&self, _args: [f64; 3]) -> Scalar {
        Scalar::ZERO
    }

    /// A number that changes wherever it or its slope may jump.
    fn branch(&self, _args: [Scalar; 3]) -> Option<Scalar> {
        None
    }

    /// Counts the smooth pieces that it is made of, up to the one that holds these arguments.
    fn piece(&self, _args: [f64; 3]) -> f64 {
        0.0
    }
}

pub(super) type Callee = Arc<dyn External>;

impl Scalar {
    pub fn call(external: impl External + 'static, args: [Self; 3]) -> Self {
        Self::call_shared(Arc::new(external), args)
    }

    pub(super) fn call_shared(external: Callee, args: [Self; 3]) -> Self {
        if let [Some(a), Some(b), Some(c)] = args.map(Self::constant) {
            return external.call([a, b, c]).into();
        }
        if args.iter().any(|arg| arg.is_tracked()) {
            return external.call_tracked(args);
        }
        let args = args.map(Self::node);
        Self::Node(Graph::recording(|graph| {
            let known = graph.callees.iter().position(|it| it.identity() == external.identity());
            let callee = known.unwrap_or_else(|| {
                graph.callees.push(external);
                graph.callees.len() - 1
            });
            graph.intern(Entry::Op(Op::Call { callee: callee as u32, args }))
        }))
    }
}

pub(super) fn callee(index: u32) -> Callee {
    Graph::recording(|graph| graph.callees[index as usize].clone())
}
