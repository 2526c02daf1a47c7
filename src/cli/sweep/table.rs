//! A sweep's table, which is also its record of what has been done.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::error::Result;
use crate::io::table::encode;
use crate::platform::files;

/// They end each row. `sweep` comes last, so a row that has it is whole.
pub(super) const LAST_COLUMNS: [&str; 5] = ["energy", "status", "message", "run", "sweep"];

#[derive(Default)]
pub(super) struct Row {
    /// Its parameters and its probes, each with its column.
    pub cells: Vec<(String, String)>,
    pub energy: String,
    pub has_failed: bool,
    /// Why it failed, or else its first warning.
    pub message: String,
    /// The names of its probes, if it has just been run.
    pub probes: Vec<String>,
    /// What else going on needs to know of it. They stand before the stamp, in its cell.
    pub notes: Vec<String>,
}

pub(super) struct Table {
    /// `HASH_of_RUNS`, which tells this sweep from others.
    pub stamp: String,
    pub rows: BTreeMap<usize, Row>,
    /// For each column, the first run that has it and its place there. So their order is not that in which runs end.
    places: BTreeMap<String, (usize, usize)>,
}

impl Table {
    pub fn new(stamp: String) -> Self {
        Self { stamp, rows: BTreeMap::new(), places: BTreeMap::new() }
    }

    /// How many runs the whole sweep has.
    pub fn runs(&self) -> Option<usize> {
        self.stamp.rsplit_once("_of_")?.1.parse().ok()
    }

    /// `None` if the file holds no row of a sweep. A last line that was cut short is dropped.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let text = files::loose_text(&files::read_bytes(path)?);
        let reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(text.as_bytes());
        let mut records = reader.into_records().flatten();
        let header: Vec<String> = records.next().iter().flatten().map(String::from).collect();
        let Some((names, _)) = header.split_last_chunk::<5>().filter(|parts| *parts.1 == LAST_COLUMNS) else {
            return Ok(None);
        };
        let mut table: Option<Self> = None;
        for record in records.filter(|record| record.len() == header.len()) {
            let [energy, status, message, run, stamp] = std::array::from_fn(|at| &record[names.len() + at]);
            let mut notes: Vec<String> = stamp.split('|').map(String::from).collect();
            let stamp = notes.pop().unwrap_or_default();
            let table = table.get_or_insert_with(|| Self::new(stamp.clone()));
            let cells =
                names.iter().cloned().zip(record.iter().map(String::from)).filter(|cell| !cell.1.is_empty());
            if let Some(run) =
                run.parse().ok().filter(|&run| stamp == table.stamp && Some(run) < table.runs())
            {
                let (cells, energy, message) = (cells.collect(), energy.into(), message.into());
                let has_failed = status != "ok";
                table.insert(run, Row { cells, energy, has_failed, message, probes: Vec::new(), notes });
            }
        }
        Ok(table.filter(|table| !table.rows.is_empty()))
    }

    fn columns(&self) -> Vec<&str> {
        let mut names: Vec<&str> = self.places.keys().map(String::as_str).collect();
        names.sort_by_key(|name| self.places[*name]);
        names
    }

    /// Returns whether the columns have changed.
    pub fn insert(&mut self, run: usize, row: Row) -> bool {
        let before = self.columns().join("\n");
        for (place, (name, _)) in row.cells.iter().enumerate() {
            let known = self.places.entry(name.clone()).or_insert((run, place));
            *known = (run, place).min(*known);
        }
        self.rows.insert(run, row);
        self.columns().join("\n") != before
    }

    fn cells(&self, columns: &[&str], run: usize) -> Vec<String> {
        let row = &self.rows[&run];
        let cell = |name: &&str| {
            row.cells.iter().find(|cell| cell.0 == *name).map_or_else(String::new, |cell| cell.1.clone())
        };
        let status = if row.has_failed { "failed" } else { "ok" };
        let sweep = [&row.notes[..], std::slice::from_ref(&self.stamp)].concat().join("|");
        let last = [&row.energy, status, &row.message, &run.to_string(), &sweep].map(String::from);
        columns.iter().map(cell).chain(last).collect()
    }

    pub fn line(&self, run: usize) -> Result<Vec<u8>> {
        encode(&[self.cells(&self.columns(), run)])
    }

    pub fn header(&self) -> Result<Vec<u8>> {
        encode(&[self.columns().iter().chain(&LAST_COLUMNS).map(|name| name.to_string()).collect()])
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let columns = self.columns();
        let rows: Vec<_> = self.rows.keys().map(|&run| self.cells(&columns, run)).collect();
        Ok([self.header()?, encode(&rows)?].concat())
    }

    pub fn notes(&self) -> BTreeSet<&str> {
        let mut notes = BTreeSet::new();
        notes.extend(self.rows.values().flat_map(|row| &row.notes).map(String::as_str));
        notes
    }
}
