//! The points of a sweep.

use crate::cli::arguments::number;
use crate::error::{Error, Result};
use crate::text;

pub(super) const MAX_RUNS: usize = 10_000_000;

#[derive(Debug)]
enum Values {
    Range { from: f64, to: f64, count: usize },
    List(Vec<String>),
}

impl Values {
    fn parse(text: &str) -> Result<Self, String> {
        let items = split_list(text);
        let parts: Vec<&str> = text.split(':').collect();
        if parts.len() == 1 || number(parts[0].split(',').next().unwrap_or_default()).is_err() {
            return match items.iter().any(String::is_empty) {
                true => Err("a value of the list is empty".into()),
                false => Ok(Self::List(items)),
            };
        }
        let [from, to, count] = parts[..] else { return Err("a range has three parts".into()) };
        let end = |text: &str| {
            number(text).ok().filter(|x| x.is_finite()).ok_or(format!("`{text}` is not a finite number"))
        };
        let (from, to) = (end(from)?, end(to)?);
        match number(count) {
            Ok(1.0) if from != to => {
                Err("the last part counts the values, and is no step: one value cannot have both ends".into())
            }
            Ok(count) if count >= 1.0 && count.fract() == 0.0 => {
                Ok(Self::Range { from, to, count: count as usize })
            }
            _ => Err(format!(
                "the last part counts the values, so it must be a whole number from 1, not `{count}`"
            )),
        }
    }

    fn len(&self) -> usize {
        match self {
            Self::Range { count, .. } => *count,
            Self::List(items) => items.len(),
        }
    }

    fn at(&self, index: usize) -> String {
        match *self {
            Self::List(ref items) => items[index].clone(),
            Self::Range { from, .. } if index == 0 => text::exact(from),
            Self::Range { to, count, .. } if index == count - 1 => text::exact(to),
            Self::Range { from, to, count } => {
                let share = index as f64 / (count - 1) as f64;
                let x = (1.0 - share) * from + share * to;
                // The shortest number within rounding, so that 0.1:0.5:5 has 0.3.
                let blur = 4.0 * f64::EPSILON * from.abs().max(to.abs());
                let shorter = (0..17).filter_map(|digits| format!("{x:.digits$e}").parse().ok());
                let mut candidates = [0.0].into_iter().chain(shorter);
                text::exact(candidates.find(|near: &f64| (near - x).abs() <= blur).unwrap_or(x))
            }
        }
    }
}

/// At the commas outside brackets and quotes.
fn split_list(text: &str) -> Vec<String> {
    let (mut depth, mut is_quoted) = (0, false);
    let items = text.split(|letter| {
        is_quoted ^= letter == '"';
        depth +=
            i32::from(!is_quoted) * (i32::from("([{".contains(letter)) - i32::from(")]}".contains(letter)));
        letter == ',' && depth == 0 && !is_quoted
    });
    items.map(|item| item.trim().to_owned()).collect()
}

#[derive(Debug)]
pub(super) struct Grid(Vec<(String, Values)>);

impl Grid {
    pub fn parse(axes: &[(String, String)]) -> Result<Self> {
        let mut grid = Self(Vec::new());
        for (name, text) in axes {
            if grid.names().any(|known| known == name) {
                return Err(Error::invalid(format!("`{name}` is varied twice"))
                    .with_help("list all its values at once"));
            }
            let values = Values::parse(text).map_err(|why| {
                Error::invalid(format!("cannot vary `{name}` over `{text}`: {why}"))
                    .with_help("write FROM:TO:COUNT, such as 1:10:20, or a list, such as 0.1,0.5")
            })?;
            grid.0.push((name.clone(), values));
        }
        if grid.len() > MAX_RUNS {
            return Err(Error::invalid(format!("this grid has too many runs: the most is {MAX_RUNS}"))
                .with_help("take fewer values"));
        }
        Ok(grid)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|axis| axis.0.as_str())
    }

    pub fn len(&self) -> usize {
        self.0.iter().fold(1, |runs, axis| runs.saturating_mul(axis.1.len()))
    }

    /// As they would be typed. The last axis runs fastest.
    pub fn values(&self, mut run: usize) -> Vec<String> {
        let mut values = Vec::new();
        for (_, axis) in self.0.iter().rev() {
            values.insert(0, axis.at(run % axis.len()));
            run /= axis.len();
        }
        values
    }
}
