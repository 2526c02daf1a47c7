//! General numerical tools.

mod difference;

pub(crate) use difference::slope_at_zero;
