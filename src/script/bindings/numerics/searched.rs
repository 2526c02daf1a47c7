//! A closure as a search calls it: with exact derivatives where it can have them, and with a tally of its calls.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use web_time::Instant;

use crate::error::{Error, ErrorKind, Result};
use crate::numerics::VectorFunction;
use crate::script::routine::Routine;
use crate::script::runtime::Progress;
use crate::text;

/// What the closures of one search share.
pub(super) struct Tally {
    pub must_be_exact: bool,
    /// Why a derivative was not exact.
    pub inexact: Option<Error>,
    pub evaluations: usize,
    /// The least value so far, and where.
    pub best: Option<(f64, Vec<f64>)>,
    progress: Option<Progress>,
    next_report: Instant,
}

impl Tally {
    pub fn new(must_be_exact: bool, progress: Option<Progress>) -> Rc<RefCell<Self>> {
        let next_report = Instant::now() + Duration::from_secs(2);
        Rc::new(RefCell::new(Self {
            must_be_exact,
            inexact: None,
            evaluations: 0,
            best: None,
            progress,
            next_report,
        }))
    }

    fn note(&mut self, x: &[f64], value: f64, is_quick: bool) {
        self.evaluations += 1;
        if !value.is_nan() && self.best.as_ref().is_none_or(|best| value < best.0) {
            let best = self.best.get_or_insert_default();
            best.0 = value;
            x.clone_into(&mut best.1);
        }
        if let Some((show, best)) = self.progress.as_ref().zip(self.best.as_ref())
            && (!is_quick || self.evaluations.is_multiple_of(1024))
            && Instant::now() > self.next_report
        {
            show(Some(format!(
                "searching: {}, and the best gives {}",
                text::count(self.evaluations, "evaluation"),
                text::short(best.0)
            )));
            self.next_report = Instant::now() + Duration::from_millis(100);
        }
    }

    /// Ends the show of progress, and tells whoever has interrupted the search how far it came.
    pub fn end<T>(&self, outcome: Result<T>) -> Result<T> {
        self.progress.iter().for_each(|show| show(None));
        match (outcome, &self.inexact, &self.best) {
            (Err(error), _, Some((value, x))) if error.kind() == ErrorKind::Interrupted => {
                let numbers = x.iter().map(|&it| text::exact(it)).collect::<Vec<_>>().join(", ");
                let x = if x.len() == 1 { numbers } else { format!("[{numbers}]") };
                Err(error.with_help(format!(
                    "the best point so far is x = {x}, with the value {}",
                    text::short(*value)
                )))
            }
            (Err(error), ..) if error.is_fatal() => Err(error),
            (_, Some(reason), _) if self.must_be_exact => Err(reason.clone()),
            (outcome, ..) => outcome,
        }
    }
}

/// Of a point and its results.
type Score = fn(&[f64], &[f64]) -> f64;

pub(super) struct Searched {
    pub routine: Routine,
    pub tally: Rc<RefCell<Tally>>,
    /// What the search makes least, from its results. A constraint has none.
    pub score: Option<Score>,
    pub has_slopes: bool,
}

impl Searched {
    fn note(&self, x: &[f64], results: &[f64]) {
        self.score
            .into_iter()
            .for_each(|score| self.tally.borrow_mut().note(x, score(x, results), self.routine.is_exact()));
    }

    /// By rows. Once one has failed it tries no more.
    fn tracked_slopes(&mut self, x: &[f64]) -> Option<Vec<f64>> {
        if self.tally.borrow().inexact.is_some() {
            return None;
        }
        let slopes = self.routine.call_tracked(x).and_then(|(results, slopes)| {
            self.note(x, &results);
            slopes
        });
        self.has_slopes = slopes.is_ok();
        slopes.map_err(|reason| self.tally.borrow_mut().inexact = Some(reason)).ok()
    }

    fn has_exact_slopes(&self) -> bool {
        self.routine.is_exact() || (self.has_slopes && self.tally.borrow().inexact.is_none())
    }

    /// Finds out whether it has exact derivatives here, unless that is known.
    pub fn try_slopes(&mut self, x: &[f64]) {
        if !self.has_exact_slopes() {
            self.tracked_slopes(x);
        }
    }
}

impl VectorFunction for Rc<RefCell<Searched>> {
    fn evaluate(&mut self, given: &[f64], x: &[f64], out: &mut [f64]) -> Result<()> {
        let this = &mut *self.borrow_mut();
        if let Tally { must_be_exact: true, inexact: Some(reason), .. } = &*this.tally.borrow() {
            return Err(reason.clone());
        }
        this.routine.evaluate(given, x, out).map(|()| this.note(x, out))
    }

    fn exact_jacobian(&mut self, given: &[f64], x: &[f64], visit: &mut dyn FnMut(usize, usize, f64)) -> bool {
        let this = &mut *self.borrow_mut();
        if this.routine.is_exact() {
            return this.routine.exact_jacobian(given, x, visit);
        }
        let slopes = this.tracked_slopes(x);
        slopes.iter().flatten().enumerate().for_each(|(at, &slope)| visit(at / x.len(), at % x.len(), slope));
        slopes.is_some()
    }

    fn exact_hessian(&mut self, x: &[f64]) -> Option<Vec<f64>> {
        self.borrow_mut().routine.exact_hessian(x)
    }

    fn is_exact(&self) -> bool {
        self.borrow().routine.is_exact()
    }

    fn has_exact_slopes(&self) -> bool {
        self.borrow().has_exact_slopes()
    }
}
