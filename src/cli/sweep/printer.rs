//! A sweep's table on standard output, row by row.
//!
//! A stream can't be given another column later, so rows wait until every probe that the script names has come.

use std::collections::HashSet;

use super::table::Table;
use crate::cli::console::Console;
use crate::error::Result;

pub(super) struct Printer<'a> {
    console: &'a Console,
    /// The runs that have yet to be printed, in order.
    due: &'a [usize],
    /// How many of those have ended, with none missing.
    ready: usize,
    /// The probes that no such run has had. `None` if the script works out their names.
    awaited: Option<HashSet<String>>,
    header: Vec<u8>,
}

impl<'a> Printer<'a> {
    pub fn new(console: &'a Console, due: &'a [usize], probes: Option<HashSet<String>>) -> Self {
        Self { console, due, ready: 0, awaited: probes, header: Vec::new() }
    }

    pub fn print_ready(&mut self, table: &Table) -> Result<()> {
        let Some(awaited) = &mut self.awaited else { return Ok(()) };
        while let Some(row) = self.due.get(self.ready).and_then(|run| table.rows.get(run)) {
            awaited.retain(|name| !row.probes.contains(name));
            self.ready += 1;
        }
        if awaited.is_empty() { self.print(table, self.ready) } else { Ok(()) }
    }

    pub fn print_rest(&mut self, table: &Table) -> Result<()> {
        self.print(table, self.due.len())
    }

    fn print(&mut self, table: &Table, count: usize) -> Result<()> {
        let (runs, header) = (&self.due[..count], table.header()?);
        (self.due, self.ready) = (&self.due[count..], 0);
        let say = |line: &[u8]| self.console.say(String::from_utf8_lossy(line).trim_end());
        for &run in runs.iter().filter(|run| table.rows.contains_key(run)) {
            if header != self.header {
                if !self.header.is_empty() {
                    self.console.print_error("warning: a probe has brought new columns, so the header comes again; `--out` gives one table");
                }
                say(&header);
                self.header.clone_from(&header);
            }
            say(&table.line(run)?);
        }
        Ok(())
    }
}
