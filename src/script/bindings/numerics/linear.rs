//! Factorisations, and systems by a chosen method. The plain `solve` is a built-in.

use std::any::TypeId;
use std::sync::{Arc, OnceLock};

use rhai::Dynamic;

use super::{map, warn};
use crate::error::Result;
use crate::numerics::linear::{self, Eigen, Factors, Pivoting, Svd};
use crate::script::api::{Api, Args, Receiver};
use crate::script::builtins::{Math, Matrix};
use crate::script::convert;
use crate::script::options::OptionMap;
use crate::script::running;
use crate::text;

#[derive(Clone)]
pub(in crate::script) struct LuValue(Arc<(linear::Matrix, [Dynamic; 3], OnceLock<Result<Factors>>)>);

const PARTS: [&str; 3] = ["p", "l", "u"];

impl LuValue {
    pub fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub fn describe(&self) -> String {
        format!("LU factors of a {} x {} matrix", self.0.0.nrows(), self.0.0.ncols())
    }
}

pub(super) fn register(api: &mut Api) {
    api.function(
        "solve(a, b, options)",
        "Solves A x = b for x, with `#{method: \"lu\" | \"gauss\" | \"gauss_jordan\" | \"cholesky\" | \"qr\" | \"svd\", pivoting: \"partial\" | \"full\"}`.",
        |args| {
            let (a, mut options) = (dense("a", &args.take(0))?, OptionMap::new(args.take(2), &["method", "pivoting"])?);
            let known = [("partial", Pivoting::Partial), ("full", Pivoting::Full)];
            let pivoting = options.read("pivoting", |name, value| convert::choice(name, value, &known))?;
            let method = options.read("method", convert::string)?.unwrap_or("lu".into());
            divide(args, 1, &Factors::by(&a, &method, pivoting.unwrap_or(Pivoting::Partial))?)
        },
    );
    api.function(
        "least_squares(a, b, options?)",
        "The x that minimises the norm of A x − b; the shortest such x, if there are many. Singular values up to `#{cutoff}` times the largest count as 0; by default, those as small as rounding error.",
        |args| {
            let (a, cutoff, mut warning) = (dense("a", &args.take(0))?, cutoff(args.take(2))?, None);
            let x = with_sides(&args.take(1), |b| {
                let (x, doubt) = linear::least_squares(&a, b, cutoff)?;
                warning = doubt;
                Ok(x)
            })?;
            warn(args, warning).map(|()| x)
        },
    );
    api.function("rank(a, options?)", "The rank of a matrix: how many singular values exceed `#{cutoff}` times the largest. By default it ignores those as small as rounding error.", |args| {
        Ok((Svd::new(&dense("a", &args.take(0))?)?.rank(cutoff(args.take(1))?) as i64).into())
    });
    api.function("svd(a)", "`#{u, s, vt}`, with A = U diag(s) Vᵀ and `s` descending. U and V have as many columns as `s` has numbers.", |args| {
        let Svd { u, s, vt } = Svd::new(&dense("a", &args.take(0))?)?;
        Ok(map([("u", from_dense(&u)), ("s", s.into_iter().collect()), ("vt", from_dense(&vt))]))
    });
    api.function("eigen(a, m?)", "The eigenvalues and eigenvectors of a symmetric matrix: `#{values, vectors}`, ascending, with the vectors as the columns of a matrix. With a mass matrix it solves A x = λ M x, and xᵀ M x is 1.", |args| {
        let (a, m) = (dense("a", &args.take(0))?, convert::optional("m", &args.take(1), dense)?);
        let Eigen { values, vectors } = m.map_or_else(|| Eigen::new(&a), |m| Eigen::generalised(&a, &m))?;
        Ok(map([("values", values.into_iter().collect()), ("vectors", from_dense(&vectors))]))
    });
    api.function(
        "eigenvalues(a)",
        "The eigenvalues of any square matrix, or the roots of a polynomial given highest power first: `[re, im]` pairs, ascending.",
        |args| linear::eigenvalues(&dense("a", &args.take(0))?).map(pairs),
    );
    api.function("polynomial_roots(coefficients)", "", |args| {
        linear::polynomial_roots(&convert::numbers("coefficients", &args.take(0))?).map(pairs)
    });
    register_lu(api);
}

fn register_lu(api: &mut Api) {
    let this = TypeId::of::<LuValue>();
    api.custom_type::<LuValue>("factors");
    api.function("lu(a)", "The LU factors of a matrix, by partial pivoting, with P A = L U.", |args| {
        let a = dense("a", &args.take(0))?;
        linear::check_entries("a", &a).and_then(|()| linear::check_budget(&a, 1.0))?;
        crate::script::builtins::check_size(a.nrows(), a.nrows())?;
        let ((swaps, l, u), mut p) =
            (a.clone().lu().unpack(), linear::Matrix::identity(a.nrows(), a.nrows()));
        swaps.permute_rows(&mut p);
        Ok(Dynamic::from(LuValue(Arc::new((a, [p, l, u].map(|part| from_dense(&part)), OnceLock::new())))))
    });
    for (index, name) in PARTS.into_iter().enumerate() {
        api.document(&format!("factors.{name}"), "");
        api.plain(&format!("get${name}"), &[this], Receiver::Borrowed, move |args| {
            running::holding(args[0], |LuValue(parts)| Ok(parts.1[index].clone()))
        });
    }
    // Rhai falls back on the indexer for a property that it does not know.
    api.plain("index$get$", &[this, TypeId::of::<Dynamic>()], Receiver::Borrowed, |args| {
        Err(text::unknown("property", &args[1].to_string(), PARTS))
    });
    api.method(
        "factors.solve(b)",
        "Solves A x = b with the factors from `lu(a)`. Each `b` after the first costs only a substitution.",
        |LuValue(parts), args| {
            divide(args, 0, parts.2.get_or_init(|| Factors::new(&parts.0)).as_ref().map_err(Clone::clone)?)
        },
    );
}

pub(super) fn dense(name: &str, value: &Dynamic) -> Result<linear::Matrix> {
    let math = Math::from_dynamic(value)
        .ok_or_else(|| convert::mismatch(name, "a matrix or an array of rows", value))?;
    math.matrix().map_err(|error| error.in_context(|| format!("in `{name}`")))?.to_dense()
}

fn from_dense(a: &linear::Matrix) -> Dynamic {
    Dynamic::from(Matrix::from_fn(a.nrows(), a.ncols(), |row, col| a[(row, col)] + 0.0))
}

fn pairs(pairs: Vec<[f64; 2]>) -> Dynamic {
    pairs.into_iter().map(|pair| pair.into_iter().collect::<Dynamic>()).collect()
}

fn cutoff(options: Dynamic) -> Result<Option<f64>> {
    let cutoff = OptionMap::new(options, &["cutoff"])?.number("cutoff")?;
    cutoff.map(|it| crate::check::non_negative("cutoff", it)).transpose()
}

fn with_sides(b: &Dynamic, solve: impl FnOnce(&linear::Matrix) -> Result<linear::Matrix>) -> Result<Dynamic> {
    let b =
        Math::from_dynamic(b).ok_or_else(|| convert::mismatch("b", "an array, a vector or a matrix", b))?;
    let x = solve(&b.columns()?.to_dense()?)?;
    Ok(b.like_columns(Matrix::of_dense(&x)).to_dynamic().unwrap_or_default())
}

/// The argument at `index` is b.
fn divide(args: &mut Args, index: usize, factors: &Factors) -> Result<Dynamic> {
    let x = with_sides(&args.take(index), |b| factors.solve(b))?;
    warn(args, factors.warning()).map(|()| x)
}
