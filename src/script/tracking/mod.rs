//! Exact derivatives of a closure that does not compile, such as one that runs a world.
//!
//! The closure is interpreted once, with its argument tracked. A float that is tracked is still Rhai's own float:
//! its tag says where the tape keeps it. Each native function either carries the derivative on, or ends it with a reason.

mod curves;
mod natives;
mod solutions;
mod values;
mod worlds;

use std::cell::Cell;

use rhai::Dynamic;

use super::builtins::Form;
use super::closure::Closure;
use crate::error::{Error, Result};
use crate::kernel::{Scalar, tracking};
use crate::platform::guard::Guard;
pub(super) use natives::wrap;
pub(super) use solutions::track_solution;
pub(super) use values::{attach, count_floats, holds_tracked, number_of, tagged, tracked};
pub(super) use worlds::{keep_reading, tag_datum, track_datum};

thread_local! {
    static IS_SUSPENDED: Cell<bool> = const { Cell::new(false) };
}

/// Whether the interpreter is to carry derivatives now.
#[inline]
pub(super) fn is_on() -> bool {
    tracking::epoch() != 0 && !IS_SUSPENDED.get()
}

/// The closures that the engine calls need none: their formulas give the derivatives.
pub(super) fn suspended<T>(is_suspended: bool, work: impl FnOnce() -> T) -> T {
    let _restore = Guard::new(IS_SUSPENDED.replace(is_suspended), |before| IS_SUSPENDED.set(*before));
    work()
}

pub(super) fn inherits_suspension() -> bool {
    IS_SUSPENDED.get()
}

/// What a closure has given.
pub(super) struct Differentiated {
    pub result: Dynamic,
    /// Row after row; or why they are not known.
    pub slopes: Result<Vec<f64>>,
}

/// Calls the closure at x, which has this form.
pub(super) fn differentiate(closure: &Closure, form: &Form, x: &[f64]) -> Result<Differentiated> {
    tracking::record(|| {
        refuse_unseen_code(closure);
        let inputs: Vec<Scalar> = x.iter().map(|&x| Scalar::source(x)).collect();
        let argument = form.build(&mut inputs.iter().copied()).to_dynamic().unwrap_or_default();
        let result = suspended(false, || closure.invoke([argument]))?;
        let (math, mut outputs) = (super::builtins::Math::from_tracked(&result), Vec::new());
        math.and_then(|math| Form::of(&math)?.flatten(&math, &mut outputs));
        let slopes = match tracking::jacobian(&inputs, &outputs) {
            Err(error) if error.is_fatal() => return Err(error),
            Ok(slopes) if !crate::numerics::is_finite(&slopes) => {
                Err(Error::invalid("a derivative on the way is infinite or NaN"))
            }
            slopes => slopes,
        };
        Ok(Differentiated {
            result,
            slopes: slopes.map_err(|reason| crate::sensitivity::inexact(reason).at(closure.place())),
        })
    })
}

/// A host's own functions, text that is run as code, and bytes may take a number past its derivative.
fn refuse_unseen_code(closure: &Closure) {
    let runtime = &closure.runtime;
    let functions = runtime.host_functions();
    let is_called = |name: &&str| {
        runtime.mentions(&format!("{}(", name.trim_start_matches("get$").trim_start_matches("set$")))
    };
    if runtime.plugin.is_some() {
        tracking::lose(crate::sensitivity::unsupported("a host's own engine"));
    } else if let Some(name) =
        functions.keys().map(String::as_str).chain(["eval", "write_le", "write_be"]).filter(is_called).min()
    {
        tracking::lose(Error::invalid(format!("the script calls `{name}`, which carries no derivative")));
    }
}
