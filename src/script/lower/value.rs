//! Values during partial evaluation, and how those of different branches are joined.

use std::collections::BTreeMap;
use std::rc::Rc;

use rhai::{Dynamic, Identifier, ImmutableString};

use super::captures::{Path, Shape};
use super::integers::MaybeFloats;
use crate::kernel::{Scalar, Truth};
use crate::model::{ElementForm, Thing, Value};
use crate::script::builtins::{Math, Matrix};
use crate::script::curves::ScriptCurve;

#[derive(Clone)]
pub(super) enum Val {
    Unit,
    /// Never `Math::Array`.
    Math(Math),
    Text(ImmutableString),
    Array(Rc<Vec<Val>>),
    Map(Rc<BTreeMap<Identifier, Val>>),
    Closure(Rc<ClosureVal>),
    /// A constant that only native functions work on: a range, a character or a curve.
    Opaque(Rc<Dynamic>),
    /// The world that runs the closure.
    World,
    /// Another world; true if it came from the variable `world`.
    OtherWorld(bool),
    /// A body that the closure takes as a parameter.
    Subject(usize),
    SubjectData(usize),
    /// A subject's name, or with a key a string in its data. It can only be compared.
    Label(usize, Option<ImmutableString>),
    /// A captured part of the world.
    Part(Thing),
    Point(Rc<BodyPoint>),
    /// A captured array or map, of which only what is used gets read.
    Captured(Rc<Path>),
    /// An array or map at a varying place in a captured table.
    Table(Rc<TablePart>),
    /// An array that a probe has made of a long one.
    Each(Rc<super::reductions::Each>),
    /// One of several values of different kinds, under conditions that exclude each other.
    Mixed(Rc<Vec<(Truth, Val)>>),
    /// Something that can't be compiled, in words. Holding it is fine; using it is not.
    Foreign(&'static str),
}

#[derive(Clone, Copy)]
pub(super) struct Variable {
    pub slot: usize,
    /// It belongs to the script around the closure, so writing it is a side effect.
    pub is_outside: bool,
    pub is_const: bool,
    /// The paths on which a closure has captured it. Rhai then keeps it in a shared cell.
    pub captured_on: Truth,
}

/// What a parameter is bound to.
#[derive(Clone)]
pub(super) enum Binding {
    Value(Val),
    /// A variable of the code being compiled, which a closure there has captured.
    Shared(Variable),
    Outside(Path),
}

pub(super) struct ClosureVal {
    pub name: ImmutableString,
    pub curry: Vec<Binding>,
}

/// A point on a subject or on a captured body.
pub(super) struct BodyPoint {
    pub body: Val,
    pub local: [Scalar; 3],
}

pub(super) struct TablePart {
    pub shape: Shape,
    /// The table's slots.
    pub start: usize,
    pub len: usize,
    /// Where this part begins among them.
    pub offset: Scalar,
}

impl From<Math> for Val {
    fn from(math: Math) -> Self {
        match math {
            Math::Array(items) => Self::array(items.into_iter().map(Self::from)),
            other => Self::Math(other),
        }
    }
}

impl Val {
    pub fn float(x: Scalar) -> Self {
        Self::Math(Math::Float(x))
    }

    pub fn int(n: usize) -> Self {
        Self::Math(Math::Int(n as i64))
    }

    pub fn truth(truth: Truth) -> Self {
        Self::Math(Math::Bool(truth))
    }

    pub fn array(items: impl IntoIterator<Item = Self>) -> Self {
        Self::Array(Rc::new(items.into_iter().collect()))
    }

    pub fn closure(name: ImmutableString, curry: Vec<Binding>) -> Self {
        Self::Closure(Rc::new(ClosureVal { name, curry }))
    }

    pub fn pointer(name: &str) -> Self {
        Self::closure(name.into(), Vec::new())
    }

    /// It takes the entries one by one, since `collect` would instantiate a sort for each caller.
    pub fn map(entries: impl IntoIterator<Item = (Identifier, Self)>) -> Self {
        let mut map = BTreeMap::new();
        map.extend(entries);
        Self::Map(Rc::new(map))
    }

    /// An element of this form. Its bodies are the subjects.
    pub fn element(form: &ElementForm, numbers: &mut dyn Iterator<Item = Scalar>) -> Self {
        let mut element = Self::like(&form.values, numbers);
        if let Self::Map(entries) = &mut element {
            Rc::make_mut(entries).insert("bodies".into(), Self::array((0..form.arity).map(Self::Subject)));
        }
        element
    }

    /// The value, with other numbers.
    fn like(value: &Value, numbers: &mut dyn Iterator<Item = Scalar>) -> Self {
        let mut next = |_| numbers.next().unwrap_or(Scalar::ZERO);
        match value {
            Value::Bool(_) => Self::truth(next(0).equals(1.0)),
            Value::Int(_) => Self::Math(Math::Whole(next(0))),
            Value::Float(_) => Self::float(next(0)),
            Value::Vector(_) => Self::Math(Math::Vector(std::array::from_fn(next))),
            Value::Rotation(_) => Self::Math(Math::Rotation(std::array::from_fn(next))),
            Value::Matrix(rows) => {
                let entries = (0..rows.iter().map(Vec::len).sum()).map(next).collect();
                Self::Math(Math::Matrix(Matrix { cols: rows.first().map_or(1, Vec::len).max(1), entries }))
            }
            Value::Text(text) => Self::Text(text.into()),
            Value::Array(items) => Self::array(items.iter().map(|item| Self::like(item, numbers))),
            Value::Map(entries) => {
                Self::map(entries.iter().map(|(key, item)| (key.into(), Self::like(item, numbers))))
            }
            Value::Unit | Value::Handle(_) | Value::Point(..) => Self::Unit,
        }
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Math(math) => return math.describe(),
            Self::Part(thing) => return format!("a {}", thing.noun()),
            Self::Unit => "()",
            Self::Text(_) | Self::Label(..) => "a string",
            Self::Array(_) | Self::Each(_) => "an array",
            Self::Map(_) | Self::SubjectData(_) => "a map",
            Self::Captured(_) | Self::Table(_) => "an array or a map",
            Self::Closure(_) => "a closure",
            Self::Opaque(value) if value.is::<ScriptCurve>() => "a curve",
            Self::Opaque(_) => "a range or a character",
            Self::World => "the world",
            Self::OtherWorld(_) => "another world",
            Self::Subject(_) => "a body",
            Self::Point(_) => "a point on a body",
            Self::Mixed(_) => "a value whose kind depends on the state",
            Self::Foreign(what) => what,
        }
        .into()
    }

    /// A quick test that may say no of two equal values.
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Unit, Self::Unit) | (Self::World, Self::World) => true,
            (Self::Math(a), Self::Math(b)) => a == b,
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::Array(a), Self::Array(b)) => Rc::ptr_eq(a, b),
            (Self::Map(a), Self::Map(b)) => Rc::ptr_eq(a, b),
            (Self::Closure(a), Self::Closure(b)) => Rc::ptr_eq(a, b),
            (Self::Opaque(a), Self::Opaque(b)) => Rc::ptr_eq(a, b),
            (Self::OtherWorld(a), Self::OtherWorld(b)) => a == b,
            (Self::Subject(a), Self::Subject(b)) | (Self::SubjectData(a), Self::SubjectData(b)) => a == b,
            (Self::Label(a, key), Self::Label(b, other_key)) => (a, key) == (b, other_key),
            (Self::Part(a), Self::Part(b)) => a == b,
            (Self::Point(a), Self::Point(b)) => Rc::ptr_eq(a, b),
            (Self::Captured(a), Self::Captured(b)) => a == b,
            (Self::Table(a), Self::Table(b)) => Rc::ptr_eq(a, b),
            (Self::Each(a), Self::Each(b)) => Rc::ptr_eq(a, b),
            (Self::Mixed(a), Self::Mixed(b)) => Rc::ptr_eq(a, b),
            (Self::Foreign(a), Self::Foreign(b)) => a == b,
            _ => false,
        }
    }
}

/// The value that is each of `cases` under its condition. Exactly one of them holds.
pub(super) fn join(cases: &[(Truth, &Val)], maybe_floats: &mut MaybeFloats) -> Val {
    let Some(&(_, last)) = cases.last() else { return Val::Unit };
    if cases.iter().all(|(_, value)| value.is_same(last)) {
        return last.clone();
    }
    let mut kinds: Vec<(Vec<Truth>, Val)> = Vec::new();
    let mut add = |condition: Truth, value: &Val| {
        for (conditions, kind) in &mut kinds {
            if let Some(both) = select(condition, value, kind, maybe_floats) {
                *kind = both;
                return conditions.push(condition);
            }
        }
        kinds.push((vec![condition], value.clone()));
    };
    for &(condition, value) in cases.iter().rev() {
        match value {
            Val::Mixed(inner) => inner.iter().for_each(|(within, value)| add(condition & *within, value)),
            _ => add(condition, value),
        }
    }
    if kinds.len() == 1 {
        return kinds.remove(0).1;
    }
    let any =
        |conditions: Vec<Truth>| conditions.into_iter().fold(Truth::FALSE, |any, condition| any | condition);
    Val::Mixed(Rc::new(kinds.into_iter().map(|(conditions, value)| (any(conditions), value)).collect()))
}

/// `None` if the two are of different kinds.
fn select(condition: Truth, yes: &Val, no: &Val, maybe_floats: &mut MaybeFloats) -> Option<Val> {
    let mut either = |yes, no| join(&[(condition, yes), (!condition, no)], maybe_floats);
    match (yes, no) {
        _ if yes.is_same(no) => Some(yes.clone()),
        (Val::Math(yes), Val::Math(no)) => {
            let both = select_math(condition, yes, no)?;
            if [yes, no].into_iter().any(|side| matches!(side, Math::Float(_)) || maybe_floats.contains(side))
            {
                maybe_floats.add(&both);
            }
            Some(Val::Math(both))
        }
        (Val::Array(yes), Val::Array(no)) if yes.len() == no.len() => {
            Some(Val::array(yes.iter().zip(no.iter()).map(|(yes, no)| either(yes, no))))
        }
        (Val::Map(yes), Val::Map(no)) if yes.keys().eq(no.keys()) => {
            Some(Val::map(yes.iter().zip(no.values()).map(|((key, yes), no)| (key.clone(), either(yes, no)))))
        }
        _ => None,
    }
}

fn select_math(condition: Truth, yes: &Math, no: &Math) -> Option<Math> {
    fn each<const N: usize>(condition: Truth, yes: &[Scalar; N], no: &[Scalar; N]) -> [Scalar; N] {
        std::array::from_fn(|at| condition.select(yes[at], no[at]))
    }
    Some(match (yes, no) {
        (Math::Bool(yes), Math::Bool(no)) => Math::Bool(condition.choose(*yes, *no)),
        (Math::Vector(yes), Math::Vector(no)) => Math::Vector(each(condition, yes, no)),
        (Math::Rotation(yes), Math::Rotation(no)) => Math::Rotation(each(condition, yes, no)),
        (Math::Matrix(yes), Math::Matrix(no)) if (yes.rows(), yes.cols) == (no.rows(), no.cols) => {
            Math::Matrix(Matrix::from_fn(yes.rows(), yes.cols, |row, col| {
                condition.select(yes.at(row, col), no.at(row, col))
            }))
        }
        _ => {
            let number = condition.select(yes.as_number()?, no.as_number()?);
            let is_whole = yes.may_be_integer() || no.may_be_integer();
            if is_whole { Math::Whole(number) } else { Math::Float(number) }
        }
    })
}
