//! Reads the graph that is being recorded as rules for power series.

use smallvec::{SmallVec, smallvec};

use crate::kernel::derivative::slope;
use crate::kernel::graph::{Entry, Graph};
use crate::kernel::op::{Binary, Node, Op, Unary};
use crate::kernel::scalar::{Scalar, entry};

/// What has no series.
pub(crate) struct Obstacle {
    /// The size of the graph before it was recorded.
    pub place: usize,
    pub name: &'static str,
}

/// How a series follows from its operands a and b.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::kernel) enum Kind {
    /// A component of the state, the time, or 1.
    Source,
    Sum,
    Product,
    Square,
    Quotient,
    /// With the bits of the exponent.
    Power(u64),
    /// w′ = b a′, from w = the function of a, or from 0. So b may depend on w.
    Chain(Option<Unary>),
    /// The constant that atan2(a, b) starts from.
    Angle,
}

/// A multiple of a rule's series.
#[derive(Clone, Copy)]
pub(super) struct Term {
    pub rule: usize,
    pub weight: f64,
}

impl Term {
    fn times(self, factor: f64) -> Self {
        Self { weight: factor * self.weight, ..self }
    }

    fn bare(self) -> Self {
        Self { weight: 1.0, ..self }
    }
}

pub(super) struct Rule {
    pub kind: Kind,
    /// None for a source, and for a sum that has become part of another.
    pub operands: SmallVec<[Term; 2]>,
}

/// The sources come first, and operands before their use but for a chain's b.
pub(super) struct Rules {
    pub all: Vec<Rule>,
    /// Of each component of the state.
    pub rates: Vec<Term>,
}

/// What a node is, in terms of others.
#[derive(Clone, Copy)]
enum Form {
    Source(usize),
    Constant(f64),
    Multiple(f64, Node),
    /// a + sign b
    Sum(Node, f64, Node),
    Product(Node, Node),
    Quotient(Node, Node),
    /// sign aᵉ
    Power(f64, Node, f64),
    /// With its slope.
    Function(Unary, Node, Node),
    /// With its slope by each.
    Angle([Node; 2], [Node; 2]),
    /// A formula for it, which is recorded after it.
    Later(Node),
}

impl Form {
    /// Those that must come before it, and those that need not.
    fn operands(self) -> [SmallVec<[Node; 2]>; 2] {
        match self {
            Self::Source(_) | Self::Constant(_) => Default::default(),
            Self::Multiple(_, a) | Self::Power(_, a, _) | Self::Later(a) => [smallvec![a], smallvec![]],
            Self::Sum(a, _, b) | Self::Product(a, b) | Self::Quotient(a, b) => [smallvec![a, b], smallvec![]],
            Self::Function(_, a, slope) => [smallvec![a], smallvec![slope]],
            Self::Angle(operands, slopes) => [operands.into(), slopes.into()],
        }
    }
}

/// The truth of a condition that only guards against 0 or NaN, away from those.
fn guard(condition: Node, depth: u32) -> Option<bool> {
    let inner = |node| guard(node, depth.checked_sub(1)?);
    match entry(condition) {
        Entry::Op(Op::Binary(Binary::Equal, a, b)) if a == b || Scalar::of(b) == (-0.0).into() => {
            Some(a == b)
        }
        Entry::Op(Op::Unary(Unary::Not, a)) => inner(a).map(|truth| !truth),
        Entry::Op(Op::Binary(Binary::And, a, b)) => Some(inner(a)? & inner(b)?),
        Entry::Op(Op::Binary(Binary::Or, a, b)) => Some(inner(a)? | inner(b)?),
        _ => None,
    }
}

fn form_of(node: Node) -> Result<Form, &'static str> {
    const STEPS: &str = "`floor`, `ceil`, `round`, `%` or `noise`";
    const BRANCH: &str =
        "a branch, as `if`, `switch`, `min`, `max`, `clamp`, `sign`, an index and the pivots of `solve` make";
    let is_nan = |node| Scalar::of(node).constant().is_some_and(f64::is_nan);
    let (power, result) = (Graph::recording(|graph| graph.powers.get(&node).copied()), Scalar::Node(node));
    // Whole powers stay products, whose series exist at 0 too.
    if let Some((sign, base, exponent)) =
        power.filter(|&(.., it)| it != -1.0 && (it < 0.0 || it.fract() != 0.0))
    {
        return Ok(Form::Power(sign, base, exponent));
    }
    let op = match entry(node) {
        Entry::Input(index) => return Ok(Form::Source(index as usize)),
        Entry::Constant(bits) => return Ok(Form::Constant(f64::from_bits(bits))),
        Entry::Op(op) => op,
    };
    Ok(match op {
        Op::Unary(Unary::Neg, a) => Form::Multiple(-1.0, a),
        Op::Unary(Unary::Sqrt, a) => Form::Power(1.0, a, 0.5),
        Op::Unary(Unary::Abs, _) => return Err("`abs`"),
        // The slope 1/cosh² would overflow where tanh is flat.
        Op::Unary(Unary::Tanh, a) => Form::Function(Unary::Tanh, a, (1.0 - result * result).node()),
        Op::Unary(op, a) => Form::Function(op, a, slope(op, Scalar::of(a), result).ok_or(STEPS)?.node()),
        Op::Binary(op, a, b) => match (op, Scalar::of(a), Scalar::of(b)) {
            (Binary::Add, ..) => Form::Sum(a, 1.0, b),
            (Binary::Sub, ..) => Form::Sum(a, -1.0, b),
            (Binary::Mul, Scalar::Known(factor), _) => Form::Multiple(factor, b),
            (Binary::Mul, _, Scalar::Known(factor)) => Form::Multiple(factor, a),
            (Binary::Mul, ..) => Form::Product(a, b),
            (Binary::Div, _, Scalar::Known(divisor)) => Form::Multiple(1.0 / divisor, a),
            (Binary::Div, ..) => Form::Quotient(a, b),
            (Binary::Pow, _, Scalar::Known(exponent)) => Form::Power(1.0, a, exponent),
            (Binary::Pow, x, y) => Form::Later((y * x.unary(Unary::Ln)).unary(Unary::Exp).node()),
            (Binary::Hypot, x, y) => Form::Later((x * x + y * y).sqrt().node()),
            (Binary::Atan2, y, x) => Form::Angle([a, b], [x, -y].map(|part| (part / (x * x + y * y)).node())),
            _ => return Err(STEPS),
        },
        Op::Select(condition, yes, no) => match guard(condition, 8) {
            Some(truth) => Form::Multiple(1.0, if truth { yes } else { no }),
            None if is_nan(yes) || is_nan(no) => Form::Multiple(1.0, if is_nan(no) { yes } else { no }),
            None => return Err(BRANCH),
        },
        Op::Load { .. } => return Err("an index that changes"),
        Op::Call { .. } => return Err("a curve"),
    })
}

/// The nodes that `roots` need, each after those that must come before it.
fn in_order(roots: &[Node]) -> Result<Vec<(Node, Form)>, Obstacle> {
    let (mut sorted, mut is_seen, mut starts) = (Vec::new(), Vec::new(), roots.to_vec());
    let mut path: Vec<(Node, Option<Form>)> = Vec::new();
    while let Some((node, form)) = path.pop().or_else(|| Some((starts.pop()?, None))) {
        is_seen.resize(Graph::recorded_len(), false);
        if let Some(form) = form {
            sorted.push((node, form));
        } else if !std::mem::replace(&mut is_seen[node as usize], true) {
            let form = form_of(node).map_err(|name| Obstacle { place: node as usize, name })?;
            let [before, whenever] = form.operands();
            path.push((node, Some(form)));
            path.extend(before.iter().map(|&operand| (operand, None)));
            starts.extend(whenever);
        }
    }
    // As they were written, so that like rules of like operands stand side by side.
    if sorted.iter().all(|(_, form)| !matches!(form, Form::Later(_))) {
        sorted.sort_unstable_by_key(|entry| entry.0);
    }
    Ok(sorted)
}

impl Rules {
    /// The graph's inputs are the state and then the time.
    pub fn new(rates: &[Scalar]) -> Result<Self, Obstacle> {
        let roots: Vec<Node> = rates.iter().map(|rate| rate.node()).collect();
        let (sorted, one) = (in_order(&roots)?, Term { rule: rates.len() + 1, weight: 1.0 });
        let source = |_| Rule { kind: Kind::Source, operands: smallvec![] };
        let mut rules = Self { all: (0..=one.rule).map(source).collect(), rates: Vec::new() };
        let (mut terms, mut slopes) = (vec![one; Graph::recorded_len()], Vec::new());
        for (node, form) in sorted {
            let of = |node: Node| terms[node as usize];
            let mut chain = |rules: &mut Self, function, a, slope: Node| {
                slopes.push((rules.all.len(), slope));
                rules.add(Kind::Chain(function), &[of(a)])
            };
            terms[node as usize] = match form {
                Form::Source(rule) => Term { rule, weight: 1.0 },
                Form::Constant(value) => one.times(value),
                Form::Multiple(factor, a) => of(a).times(factor),
                Form::Later(a) => of(a),
                Form::Sum(a, sign, b) => rules.add(Kind::Sum, &[of(a), of(b).times(sign)]),
                Form::Product(a, b) => rules.product(of(a), of(b)),
                Form::Quotient(a, b) => rules
                    .add(Kind::Quotient, &[of(a).bare(), of(b).bare()])
                    .times(of(a).weight / of(b).weight),
                Form::Power(sign, a, exponent) => {
                    rules.add(Kind::Power(exponent.to_bits()), &[of(a)]).times(sign)
                }
                Form::Function(function, a, slope) => chain(&mut rules, Some(function), a, slope),
                Form::Angle([a, b], [by_a, by_b]) => {
                    let start = rules.add(Kind::Angle, &[of(a), of(b)]);
                    let parts = [start, chain(&mut rules, None, a, by_a), chain(&mut rules, None, b, by_b)];
                    rules.add(Kind::Sum, &parts)
                }
            };
        }
        slopes.into_iter().for_each(|(rule, slope)| rules.all[rule].operands.push(terms[slope as usize]));
        rules.rates = roots.iter().map(|&root| terms[root as usize]).collect();
        rules.join_sums();
        Ok(rules)
    }

    fn add(&mut self, kind: Kind, operands: &[Term]) -> Term {
        self.all.push(Rule { kind, operands: operands.into() });
        Term { rule: self.all.len() - 1, weight: 1.0 }
    }

    fn product(&mut self, a: Term, b: Term) -> Term {
        let bare = match a.rule == b.rule {
            true => self.add(Kind::Square, &[a.bare()]),
            false => self.add(Kind::Product, &[a.bare(), b.bare()]),
        };
        bare.times(a.weight * b.weight)
    }

    /// Makes (a + b) + c one rule. No weight is multiplied out, since that would lose what cancels.
    fn join_sums(&mut self) {
        let mut uses = vec![0u32; self.all.len()];
        for term in self.all.iter().flat_map(|rule| &rule.operands).chain(&self.rates) {
            uses[term.rule] += 1;
        }
        for index in 0..self.all.len() {
            let (Kind::Sum, &[a, b]) = (self.all[index].kind, &self.all[index].operands[..]) else {
                continue;
            };
            let may_join = |term: Term| {
                term.weight == 1.0 && uses[term.rule] == 1 && self.all[term.rule].kind == Kind::Sum
            };
            let pairs = [(a, b), (b, a)].into_iter().filter(|pair| may_join(pair.0));
            if let Some((head, tail)) = pairs.max_by_key(|pair| self.all[pair.0.rule].operands.len()) {
                self.all[index].operands = std::mem::take(&mut self.all[head.rule].operands);
                self.all[index].operands.push(tail);
            }
        }
    }

    /// Whether a series may look tame up to a pulse, or run on past the zero of a root.
    pub fn may_mislead(&self) -> bool {
        const STEEP: u32 = 5;
        // A product of so many factors that are 0 is flat to that order.
        let mut degrees = vec![1u32; self.all.len()];
        self.all.iter().enumerate().any(|(index, rule)| {
            let of = |at: usize| degrees[rule.operands[at].rule];
            degrees[index] = match rule.kind {
                Kind::Sum => (0..rule.operands.len()).map(of).max().unwrap_or(0),
                Kind::Product => of(0) + of(1),
                Kind::Square => 2 * of(0),
                Kind::Power(exponent) if f64::from_bits(exponent) < 0.0 => 0,
                Kind::Quotient | Kind::Chain(Some(Unary::Sin | Unary::Cos | Unary::Ln)) => of(0),
                Kind::Source | Kind::Angle => 1,
                Kind::Power(_) | Kind::Chain(_) => STEEP,
            };
            degrees[index] >= STEEP
        })
    }
}
