//! What solving a differential equation gives.

use std::sync::{Arc, Mutex};

use super::replay::Replay;
use crate::error::{Error, Result};
use crate::ode::interpolant::{Interpolant, evaluate};
use crate::ode::{Cost, Span, Stats, is_same_time};
use crate::platform::threads::locked;
use crate::text;

/// An [`Event`](super::Event) that has fired.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Crossing {
    /// Which event it was, in the order that they were added.
    pub index: usize,
    /// When.
    pub time: f64,
    /// The state then, before the event's action.
    pub state: Vec<f64>,
}

#[derive(Clone)]
struct Piece {
    start: f64,
    end: f64,
    /// None for a step that has left only its start.
    nodes: &'static [f64],
    /// Where its coefficients begin.
    offset: usize,
}

/// The solution of an [`Ode`](super::Ode).
#[derive(Clone)]
pub struct Solution {
    times: Vec<f64>,
    states: Vec<f64>,
    start: f64,
    end: f64,
    last: Vec<f64>,
    pub(in crate::ode) events: Vec<Crossing>,
    pub(in crate::ode) stats: Stats,
    /// `None` once they have outgrown the memory.
    pieces: Option<Vec<Piece>>,
    coefficients: Vec<f64>,
    pub(super) replay: Option<Arc<Mutex<Replay>>>,
}

impl Solution {
    pub(in crate::ode) fn new(time: f64, state: &[f64]) -> Self {
        let room = (512 / state.len().max(1)).min(128);
        Self {
            times: Vec::with_capacity(room),
            states: Vec::with_capacity(room * state.len()),
            start: time,
            end: time,
            last: state.into(),
            events: Vec::new(),
            stats: Stats::new("", Cost::default()),
            pieces: Some(Vec::with_capacity(room)),
            coefficients: Vec::with_capacity(room * state.len()),
            replay: None,
        }
    }

    pub(in crate::ode) fn report(&mut self, time: f64, state: &[f64]) {
        self.times.push(time);
        self.states.extend_from_slice(state);
    }

    pub(in crate::ode) fn reach(&mut self, time: f64, state: &[f64]) {
        self.end = time;
        self.last.copy_from_slice(state);
    }

    /// It holds until the next piece starts.
    pub(in crate::ode) fn add_piece(&mut self, span: Span, interpolant: &Interpolant) {
        self.add_numbers(span, interpolant.nodes, &interpolant.coefficients);
    }

    /// One that `replay` works out.
    pub(super) fn add_start(&mut self, span: Span, y: &[f64]) {
        self.add_numbers(span, &[], y);
    }

    fn add_numbers(&mut self, Span { start, end, .. }: Span, nodes: &'static [f64], numbers: &[f64]) {
        if let Some(pieces) = &mut self.pieces {
            pieces.push(Piece { start, end, nodes, offset: self.coefficients.len() });
            self.coefficients.extend_from_slice(numbers);
        }
    }

    pub(super) fn is_dense(&self) -> bool {
        self.pieces.is_some()
    }

    /// About how many numbers it holds.
    pub(super) fn size(&self) -> usize {
        let pieces = self.pieces.as_ref().map_or(0, Vec::len);
        self.coefficients.len() + self.states.len() + 6 * pieces + self.events.len() * (self.last.len() + 8)
    }

    pub(super) fn drop_pieces(&mut self) {
        (self.pieces, self.coefficients) = (None, Vec::new());
    }

    /// Its steps. One that an event has ended reaches beyond the start of the next.
    pub(crate) fn steps(&self) -> Result<Vec<Span>> {
        let pieces =
            self.pieces.as_ref().ok_or_else(|| Error::invalid("this solution has too many steps to keep"))?;
        Ok(pieces.iter().map(|piece| Span::between(piece.start, piece.end)).collect())
    }

    /// The times that were asked for, or else the start and the end of each step.
    pub fn times(&self) -> &[f64] {
        &self.times
    }

    /// The state at each of those times.
    pub fn states(&self) -> impl ExactSizeIterator<Item = &[f64]> {
        self.states.chunks_exact(self.last.len())
    }

    /// The time at which the solution ends.
    pub fn end(&self) -> f64 {
        self.end
    }

    /// The state there.
    pub fn last(&self) -> &[f64] {
        &self.last
    }

    /// The events that fired, in order of time.
    pub fn events(&self) -> &[Crossing] {
        &self.events
    }

    /// What it cost.
    pub fn stats(&self) -> &Stats {
        &self.stats
    }

    /// The state at any time that the solution covers. At an event it is that after the action.
    pub fn at(&self, time: f64) -> Result<Vec<f64>> {
        let (start, end, mut state) = (self.start, self.end, self.last.clone());
        let is_within = (start.min(end)..=start.max(end)).contains(&time);
        if time == end || (!is_within && is_same_time(time, end)) {
            return Ok(state);
        }
        let Some(pieces) = &self.pieces else {
            return Err(Error::invalid("this solution has too many steps to keep what lies between them")
                .with_help("read it at its `times`"));
        };
        if pieces.is_empty() || !(is_within || is_same_time(time, start)) {
            let [time, start, end] = [time, start, end].map(text::exact);
            let message = format!("t = {time} is outside the solution, which goes from {start} to {end}");
            return Err(Error::invalid(message));
        }
        let has_begun = |piece: &Piece| if start < end { piece.start <= time } else { piece.start >= time };
        let after = pieces.partition_point(has_begun).max(1);
        let piece = &pieces[after - 1];
        let coefficients = &self.coefficients
            [piece.offset..pieces.get(after).map_or(self.coefficients.len(), |next| next.offset)];
        let span = Span::between(piece.start, piece.end);
        let fraction = (time - span.start) / span.h;
        match self.replay.as_ref().filter(|_| piece.nodes.is_empty()) {
            Some(replay) => locked(replay).evaluate(span, coefficients, fraction, &mut state)?,
            None => evaluate(piece.nodes, coefficients, fraction, &mut state),
        }
        Ok(state)
    }
}

impl std::fmt::Debug for Solution {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Solution").field("end", &self.end).field("last", &self.last).finish_non_exhaustive()
    }
}

impl Error {
    /// Where solving a differential equation failed on the way: the solution up to there.
    pub fn partial_solution(&self) -> Option<&Solution> {
        self.attachment()
    }
}
