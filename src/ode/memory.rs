//! All that a method carries from one step to the next. Anything else is a cache, which changes no
//! bits if it is lost. So a fork or a state file that holds this goes on as the original would.

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Memory {
    pub steps: Steps,
    pub stiffness: Stiffness,
    pub scales: Scales,
    pub substeps: Substeps,
    /// What the method keeps of earlier steps.
    pub history: Vec<Vec<f64>>,
    /// The state and then the time at which the Jacobian in use was taken.
    pub linearised_at: Vec<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Steps {
    /// The length to try next; 0 before the first.
    pub next: f64,
    /// The step that `history` belongs to.
    pub last: f64,
    pub last_error: f64,
    pub order: u8,
    /// Steps taken at this length and order.
    pub alike: u8,
    /// Of the state and the slope at which `history` ends.
    pub fingerprint: u32,
    /// How many Jacobians are to be whole, counting the one in use, since a rough one has failed.
    pub whole_jacobians: u8,
}

impl Steps {
    /// Notes a step of `h`, and says whether the last was the same but for rounding.
    pub fn repeats(&mut self, h: f64) -> bool {
        (std::mem::replace(&mut self.last, h) / h - 1.0).abs() <= 1e-9
    }
}

/// What `auto` has seen.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Stiffness {
    /// When it turned to the stiff method, if it uses that now.
    pub since: Option<f64>,
    pub steps_unchecked: u32,
    /// Checks in a row that spoke for the other method.
    pub streak: u32,
    /// How often in a row the stiff method was tried in vain.
    pub false_alarms: u32,
    /// h ρ of the explicit method when it was left, and the stiff method's step when that was; 0 if not known.
    pub explicit_reach: f64,
    pub stiff_step: f64,
}

/// The methods with sub-steps, which only `auto` takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Choice {
    MultirateVerlet,
    TrBdf2,
}

/// What those carry.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Substeps {
    /// The one that took the last step.
    pub choice: Option<Choice>,
    /// The longest explicit and implicit sub-steps that are accurate; 0 where none has been too long.
    pub length: f64,
    pub implicit_length: f64,
    /// The greatest kinetic energy so far.
    pub peak_energy: f64,
    /// Whether an implicit step has damped what the last edit set vibrating.
    pub is_settled: bool,
}

/// The sizes that errors are judged against, where no `atol` is set. The lists have an item for each component.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Scales {
    /// The greatest size that each has counted for.
    pub peaks: Vec<f64>,
    /// The mean of its square over the time `elapsed`.
    pub mean_squares: Vec<f64>,
    pub is_from_zero: Vec<bool>,
    /// Whether it has come to 0 since. This list may be shorter.
    pub has_reached_zero: Vec<bool>,
    pub elapsed: f64,
    /// How much the forces have lately changed positions and velocities, over some steps.
    pub changes: [f64; 2],
}

impl Scales {
    /// The state has been edited, and may now have other sizes.
    pub fn forget(&mut self) {
        *self = Self { changes: self.changes, ..Self::default() };
    }

    fn is_consistent(&self) -> bool {
        let mut sizes =
            self.peaks.iter().chain(&self.mean_squares).chain(&self.changes).chain([&self.elapsed]);
        [self.mean_squares.len(), self.is_from_zero.len()] == [self.peaks.len(); 2]
            && sizes.all(|size| (0.0..=f64::MAX).contains(size))
    }
}

impl Memory {
    /// Forgets earlier steps, since the state or the equations have changed.
    pub fn restart(&mut self) {
        self.history.clear();
        self.linearised_at.clear();
        self.substeps.is_settled = false;
    }

    /// When `auto` turned to its stiff method.
    pub fn stiff_since(&self) -> Option<f64> {
        self.stiffness.since
    }

    /// Whether a saved memory suits a state of this length.
    pub fn is_consistent(&self, len: usize) -> bool {
        let Steps { next, last, last_error, .. } = self.steps;
        let Substeps { length, implicit_length, peak_energy, .. } = self.substeps;
        [0, len + 1].contains(&self.linearised_at.len())
            && self.history.iter().all(|past| past.len() == len)
            && self.scales.is_consistent()
            && [length, implicit_length, peak_energy].iter().all(|it| (0.0..=f64::MAX).contains(it))
            && (next >= 0.0 && last.is_finite() && last_error >= 0.0)
    }

    /// Without allocating.
    pub(super) fn copy_from(&mut self, other: &Self) {
        (self.steps, self.stiffness, self.substeps) = (other.steps, other.stiffness, other.substeps);
        let (scales, theirs) = (&mut self.scales, &other.scales);
        (scales.elapsed, scales.changes) = (theirs.elapsed, theirs.changes);
        if !(scales.peaks.is_empty() && theirs.peaks.is_empty()) {
            scales.peaks.clone_from(&theirs.peaks);
            scales.mean_squares.clone_from(&theirs.mean_squares);
            scales.has_reached_zero.clone_from(&theirs.has_reached_zero);
            scales.is_from_zero.clone_from(&theirs.is_from_zero);
        }
        if !(self.history.is_empty() && other.history.is_empty()) {
            self.history.clone_from(&other.history);
        }
        if !(self.linearised_at.is_empty() && other.linearised_at.is_empty()) {
            self.linearised_at.clone_from(&other.linearised_at);
        }
    }
}
