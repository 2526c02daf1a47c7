//! Many calls of one function, described so that a kernel and a plain loop can both make them.

use crate::geometry::Vec3;
use crate::model::Call;

/// What to compute of a function.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Task {
    /// Its value: one output or three.
    Value,
    /// The force on each body that it takes: three outputs a body.
    Forces,
    /// For a potential, the torque on each body that it takes: three outputs a body.
    Torques,
    /// For a potential, the force and the torque on each body that it reads without taking it, summed
    /// over the calls: six outputs a body.
    Reactions,
    /// For a potential, its slope by each input that is a sum.
    SumSlopes,
    /// What a [`Jet`](super::Jet) holds.
    Jet,
    /// How fast its value changes with time and with the bodies that it names. For a potential, all
    /// bodies are held still.
    Rate,
    /// The derivatives of its forces, or else of its value, by each input that the state moves.
    Partials,
    /// A number that stays the same for as long as its branches do.
    Branch,
}

impl Task {
    /// Up to so many of its first outputs are summed over the calls.
    pub fn sums(self, sums_first_body: bool) -> usize {
        match self {
            Self::Forces if sums_first_body => 3,
            Self::Reactions => usize::MAX,
            _ => 0,
        }
    }
}

/// What a derivative is taken by.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Source {
    /// An index into the compact state.
    State(usize),
    /// One of [`Call::numbers`].
    Number(usize),
}

/// One derivative of one output of one call.
#[derive(Clone, Copy)]
pub(crate) struct Partial {
    pub call: usize,
    /// For a potential, its own bodies' three each are followed by three for each row of the world.
    pub output: usize,
    pub source: Source,
    pub value: f64,
}

/// Which target each call takes, as an index into the function's targets.
#[derive(Clone, Copy)]
pub(crate) enum Pick<'a> {
    /// The same one for every call. Its forces are summed into outputs of length 1.
    One(usize),
    /// This one and those that follow.
    From(usize),
    List(&'a [u32]),
}

impl Pick<'_> {
    #[inline]
    pub fn target(self, call: usize) -> usize {
        match self {
            Self::One(target) => target,
            Self::From(first) => first + call,
            Self::List(targets) => targets[call] as usize,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Batch<'a> {
    pub len: usize,
    /// Positions and velocities of the targets.
    pub motion: [&'a [f64]; 6],
    /// For each target, the point on its body that is meant. It may be empty.
    pub points: &'a [Option<Vec3>],
    pub picks: [Pick<'a>; 2],
    /// For each call, where the second body is to be placed.
    pub moved: Option<[&'a [f64]; 3]>,
    /// For each call, its [`Call::numbers`].
    pub numbers: &'a [&'a [f64]],
}

impl<'a> Batch<'a> {
    /// One call of a function that takes nothing.
    pub const SINGLE: Self = Self::of_numbers(1, &[]);

    pub const fn of_numbers(len: usize, numbers: &'a [&'a [f64]]) -> Self {
        Self { len, motion: [&[]; 6], points: &[], picks: [Pick::From(0); 2], moved: None, numbers }
    }

    pub fn of_bodies(len: usize, motion: [&'a [f64]; 6], picks: [Pick<'a>; 2]) -> Self {
        Self { len, motion, points: &[], picks, moved: None, numbers: &[] }
    }

    pub fn sums_first_body(&self) -> bool {
        matches!(self.picks[0], Pick::One(_))
    }

    /// `rows` maps targets to bodies; without it every body is a target.
    pub fn call(&self, index: usize, subjects: usize, rows: Option<&[u32]>) -> Call {
        let mut call = Call::default();
        for (row, pick) in call.rows.iter_mut().zip(self.picks).take(subjects) {
            *row = rows.map_or(pick.target(index), |rows| rows[pick.target(index)] as usize);
        }
        if !self.points.is_empty() {
            for (point, pick) in call.points.iter_mut().zip(self.picks).take(subjects) {
                *point = self.points[pick.target(index)];
            }
        }
        call.moved[1] = self.moved.map(|columns| Vec3::from(columns.map(|column| column[index])));
        call.numbers.iter_mut().zip(self.numbers).for_each(|(number, column)| *number = column[index]);
        call
    }
}
