//! Functions of a whole array.

use super::numbers::{greatest, least};
use super::operators::arithmetic;
use super::{Builtin, Checks, MAX_ITEMS, Math, builtin};
use crate::error::{Error, Result};
use crate::kernel::{Scalar, norm};

pub(super) const ALL: &[Builtin] = &[
    builtin("zeros(n)", "An array of n zeros.", |a, _| {
        let n = a[0].count("n", MAX_ITEMS / 5)?;
        crate::platform::budget::reserve(n, size_of::<Math>() + 16)?;
        Ok(Math::floats(std::iter::repeat_n(Scalar::ZERO, n)))
    }),
    builtin("sum(array)", "The sum of numbers or vectors; 0 for none.", |a, checks| match &a[0] {
        Math::Array(items) if items.is_empty() => Ok(Math::Int(0)),
        array => sum(items(array, 1)?, checks),
    }),
    builtin("mean(array)", "The mean of numbers or vectors.", |a, checks| mean(items(&a[0], 1)?, checks)),
    builtin(
        "std(array)",
        "The standard deviation of a sample of numbers, which divides by n − 1.",
        |a, checks| {
            let items = items(&a[0], 2)?;
            let mean = mean(items, checks)?.number()?;
            let deviations =
                items.iter().map(|item| Ok(item.number()? - mean)).collect::<Result<Vec<_>>>()?;
            Ok(Math::Float(norm(&deviations) / ((items.len() - 1) as f64).sqrt()))
        },
    ),
    builtin("min(array)", "The least or the greatest of its numbers.", |a, _| extreme(&a[0], least)),
    builtin("max(array)", "", |a, _| extreme(&a[0], greatest)),
];

fn items(array: &Math, at_least: usize) -> Result<&[Math]> {
    match array {
        Math::Array(items) if items.len() >= at_least => Ok(items),
        Math::Array(items) => Err(Error::invalid(format!(
            "the array must have {at_least} or more items, and it has {}",
            items.len()
        ))),
        other => Err(other.expected("an array")),
    }
}

fn sum(items: &[Math], checks: &mut Checks) -> Result<Math> {
    items[1..].iter().try_fold(items[0].clone(), |sum, item| arithmetic("+", &sum, item, checks))
}

fn mean(items: &[Math], checks: &mut Checks) -> Result<Math> {
    arithmetic("/", &sum(items, checks)?, &Math::Float((items.len() as f64).into()), checks)
}

fn extreme(array: &Math, choose: fn(&Math, &Math) -> Result<Math>) -> Result<Math> {
    let items = items(array, 1)?;
    items.iter().try_fold(items[0].clone(), |best, item| choose(&best, item))
}
