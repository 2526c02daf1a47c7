//! `linprog` and `quadprog`.

use rhai::Dynamic;

use super::linear::dense;
use super::{answer, bounds, required, size};
use crate::error::{Error, Result};
use crate::numerics::Programme;
use crate::numerics::linear::Matrix;
use crate::script::api::{Api, Args};
use crate::script::convert;
use crate::script::options::OptionMap;
use crate::script::running;
use crate::text;

const CONSTRAINTS: [&str; 5] = ["a_ub", "b_ub", "a_eq", "b_eq", "bounds"];

pub(super) fn register(api: &mut Api) {
    api.function(
        "linprog(options)",
        "Minimises c·x, with `#{c, a_ub, b_ub, a_eq, b_eq, bounds, integer}`: `a_ub` x ≤ `b_ub`, `a_eq` x = `b_eq`, and whole numbers at the indices in `integer`. Without `bounds`, x ≥ 0.",
        |args| {
            let mut options = OptionMap::new(args.take(0), &[&["c", "integer"][..], &CONSTRAINTS].concat())?;
            let costs = convert::numbers("c", &required(&mut options, "c", "[1, 2]")?)?;
            let integers = options.take("integer").map(|all| convert::array("integer", all)).transpose()?.unwrap_or_default();
            let integers = integers.iter().map(|index| size("integer[..]", index)).collect::<Result<Vec<_>>>()?;
            solve(args, Programme::linear(costs).integers(integers), options)
        },
    );
    api.function(
        "quadprog(options)",
        "Minimises ½ xᵀPx + qᵀx, with `#{p, q, a_ub, b_ub, a_eq, b_eq, bounds}`. P is symmetric and positive semidefinite. Without `bounds`, x is free.",
        |args| {
            let mut options = OptionMap::new(args.take(0), &[&["p", "q"][..], &CONSTRAINTS].concat())?;
            let p = dense("p", &required(&mut options, "p", "[[2, 0], [0, 2]]")?)?;
            let q = options.read("q", convert::numbers)?.unwrap_or_else(|| vec![0.0; p.nrows()]);
            solve(args, Programme::quadratic(p, q), options)
        },
    );
}

fn rows(options: &mut OptionMap, left: &str, right: &str) -> Result<Vec<(Vec<f64>, f64)>> {
    let is_empty = |value: &Dynamic| convert::items(value, false).is_some_and(|rows| rows.is_empty());
    let a =
        options.take(left).filter(|a| !is_empty(a)).map_or(Ok(Matrix::zeros(0, 0)), |a| dense(left, &a))?;
    let b = options.read(right, convert::numbers)?.unwrap_or_default();
    if a.nrows() != b.len() {
        let (rows, numbers) = (text::count(a.nrows(), "row"), text::count(b.len(), "number"));
        return Err(Error::invalid(format!(
            "the sizes do not match: `{left}` has {rows}, and `{right}` has {numbers}"
        )));
    }
    Ok(a.row_iter().map(|row| row.iter().copied().collect()).zip(b).collect())
}

fn solve(args: &Args, mut programme: Programme, mut options: OptionMap) -> Result<Dynamic> {
    programme =
        rows(&mut options, "a_ub", "b_ub")?.into_iter().fold(programme, |it, (a, b)| it.at_most(a, b));
    programme = rows(&mut options, "a_eq", "b_eq")?.into_iter().fold(programme, |it, (a, b)| it.equal(a, b));
    if let Some(bounds) = options.read("bounds", bounds)? {
        programme = programme.bounds(bounds);
    }
    let found = programme.solve_within(&*running::runtime()?.host)?;
    let (x, value) = (found.x.iter().copied().collect(), found.value.into());
    answer(args, found, x, value)
}
