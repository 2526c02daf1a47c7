//! Closures, and the variables that they have captured.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{ShapeEntry, ValueEntry};

/// A captured variable. Closures that share one refer to one entry.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CaptureEntry {
    /// Where the set-up makes it. One that was made later starts as `()`.
    pub place: Option<PlaceEntry>,
    /// What the run has done to it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<ChangeEntry>,
}

/// Finds a variable, or a value without a form in this file, among what the set-up has made.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct PlaceEntry {
    /// `part ID`, `stepper NAME`, `module FILE` or `global`.
    pub owner: String,
    /// A variable's name, or the kind of a value.
    pub name: String,
    /// Among those of that name which the owner reaches, nearest first.
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub index: usize,
}

impl PlaceEntry {
    pub fn part(id: u64) -> String {
        format!("part {id}")
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ChangeEntry {
    /// The way from the variable to what has changed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub at: Vec<KeyEntry>,
    /// Without it, the key has been removed from its map.
    pub to: Option<CapturedEntry>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum KeyEntry {
    Index(usize),
    Name(String),
}

/// A script's value.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CapturedEntry {
    /// Its place among the file's `captures`.
    Variable(usize),
    SetUp(PlaceEntry),
    Array(Vec<CapturedEntry>),
    Map(BTreeMap<String, CapturedEntry>),
    Char(char),
    Blob(Vec<u8>),
    Range([i64; 2]),
    InclusiveRange([i64; 2]),
    /// It starts anew.
    Timestamp,
    /// True for the name `world`, which means whichever world is running.
    World(bool),
    Shape(ShapeEntry),
    Curve(CurveEntry),
    /// Its name is `file:line:column/parameters`, with no file for the main script.
    Closure(FunctionEntry),
    /// As `Fn(name)` gives it.
    Function(FunctionEntry),
    #[serde(untagged)]
    Plain(ValueEntry),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct FunctionEntry {
    pub name: String,
    pub captures: Vec<CapturedEntry>,
}

/// The call that made a curve.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CurveEntry {
    pub name: String,
    pub args: Vec<CapturedEntry>,
    /// A few of its values. Its closure may have read the world, and would then not give them again.
    pub samples: Vec<f64>,
}
