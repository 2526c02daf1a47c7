//! The units of the quantities that pictures show.

use serde::Serialize;

use crate::model::Units;

/// Each is empty where a unit that it needs has no name.
#[derive(Clone, Default, Serialize)]
pub(crate) struct Labels {
    pub length: String,
    pub time: String,
    pub speed: String,
    pub rate: String,
    pub force: String,
    pub energy: String,
}

impl Labels {
    pub fn of(units: &Units) -> Self {
        let Units { length, time, mass } = units;
        let unit = |parts: &[&String], name: String| {
            if parts.iter().any(|it| it.is_empty()) { String::new() } else { name }
        };
        let derived = |si: &str, name| {
            if *units == Units::default() { si.into() } else { unit(&[length, time, mass], name) }
        };
        Self {
            length: length.clone(),
            time: time.clone(),
            speed: unit(&[length, time], format!("{length}/{time}")),
            rate: unit(&[time], format!("1/{time}")),
            force: derived("N", format!("{mass} {length}/{time}²")),
            energy: derived("J", format!("{mass} {length}²/{time}²")),
        }
    }
}

/// As in "time (s)".
pub(crate) fn labelled(name: &str, unit: &str) -> String {
    if unit.is_empty() { name.into() } else { format!("{name} ({unit})") }
}
