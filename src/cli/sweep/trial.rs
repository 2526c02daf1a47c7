//! One run of a sweep.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::grid::Grid;
use super::inputs;
use super::table::{LAST_COLUMNS, Row};
use crate::cli::Failure;
use crate::cli::arguments::number;
use crate::cli::commands::{Script, protect_inputs};
use crate::cli::config::{Config, plain};
use crate::cli::run::simulate;
use crate::error::{Error, ErrorKind, Result};
use crate::export::probe_columns;
use crate::io::table::as_text;
use crate::model::{Settings, Value};
use crate::platform::threads::locked;
use crate::script::{Message, Options, Session};
use crate::text;
use crate::world::{Param, Reading};

pub(super) struct Plan {
    pub script: Script,
    pub grid: Grid,
    pub config: Config,
    pub options: Options,
    /// The real paths of the files that the stamp covers.
    pub named: Vec<PathBuf>,
    pub out: Option<PathBuf>,
}

impl Plan {
    /// Changes with anything that could change a row.
    pub fn stamp(&self) -> String {
        let Options { params, interpret, .. } = &self.options;
        let version = env!("CARGO_PKG_VERSION");
        let flags = format!("{:?}", (&self.grid, &self.config.settings, params, interpret, version));
        let hash = inputs::hash(self.script.contents().iter().map(Vec::as_slice).chain([flags.as_bytes()]));
        format!("{hash}_of_{}", self.grid.len())
    }

    pub fn is_setting(&self, name: &str) -> bool {
        Settings::names().any(|setting| setting == name) && !self.script.reads_param(name)
    }

    /// Its row, and what it printed and warned of. What would fail every run alike fails the sweep.
    pub fn run(&self, run: usize) -> Result<(Row, Vec<Message>), Failure> {
        const MAX_MESSAGES: usize = 10_000;
        let (values, messages) = (self.grid.values(run), Arc::new(Mutex::new(Vec::new())));
        let (mut options, log) = (self.options.clone(), messages.clone());
        options.on_message = Arc::new(move |message| {
            let mut log = locked(&log);
            if log.len() < MAX_MESSAGES {
                log.push(message);
            }
        });
        let (settings, params): (Vec<_>, Vec<_>) =
            self.grid.names().zip(&values).partition(|(name, _)| self.is_setting(name));
        let typed = params.into_iter().map(|(name, value)| (name.into(), Param::Typed(value.clone())));
        options.params.extend(typed);

        let mut session = Session::new(options.clone());
        self.config.pin(&mut session.world).map_err(Failure::Usage)?;
        let pinned =
            settings.into_iter().try_for_each(|(name, value)| session.world.pin(name, setting(value)));
        let set_up = pinned.and_then(|()| self.script.run_in(&mut session));
        if set_up.is_ok() {
            session.check_params(false).map_err(Failure::Usage)?;
        }
        let ending = set_up.and_then(|()| {
            let stays = session.world.stays_as_set_up();
            session.world.host.steppers.check()?;
            simulate(&mut session, stays, |warning| (options.on_message)(Message::Warning(warning)))?;
            Ok((session.world.read_probes()?, session.world.energy_to_show()?))
        });

        let name = |name: &str| {
            as_text(&if LAST_COLUMNS.contains(&name) { format!("param_{name}") } else { name.into() })
        };
        let cells = self.grid.names().map(name).zip(values.iter().map(|value| cell(value))).collect();
        let read = session.files_read();
        self.out.iter().try_for_each(|out| protect_inputs(&read, out)).map_err(Failure::Usage)?;
        let unnamed =
            read.iter().filter(|file| !self.named.contains(&crate::platform::files::identity(file)));
        let notes = unnamed.map(|file| inputs::note(file)).collect();
        let mut row = Row { cells, has_failed: ending.is_err(), notes, ..Row::default() };
        let messages = std::mem::take(&mut *locked(&messages));
        match ending {
            Ok((probes, energy)) => {
                probes.iter().for_each(|(name, reading)| add_probe(&mut row, name, reading));
                row.energy = text::exact(energy);
                let warning = |message: &Message| match message {
                    Message::Warning(warning) => Some(format!("warning: {}", message_cell(&warning.0))),
                    _ => None,
                };
                row.message = messages.iter().find_map(warning).unwrap_or_default();
            }
            Err(error) if matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::Syntax) => {
                return Err(error.into());
            }
            Err(error) => row.message = message_cell(&error),
        }
        Ok((row, messages))
    }
}

fn message_cell(error: &Error) -> String {
    let place = error.location().map_or_else(String::new, |at| format!(" (line {})", at.line()));
    as_text(&format!("{}{place}", error.message().replace(char::is_control, " ")))
}

/// As in a config file, but a name needs no quotes.
fn setting(text: &str) -> Value {
    let as_toml = text.parse::<toml::Value>().ok().map(plain);
    as_toml.or_else(|| number(text).ok().map(Value::Float)).unwrap_or_else(|| text.into())
}

fn cell(value: &str) -> String {
    match number(value) {
        Ok(x) if value.contains('/') => text::exact(x),
        Ok(_) if value.starts_with('0') && value[1..].starts_with(|c: char| c.is_ascii_digit()) => {
            as_text(value)
        }
        Ok(_) => value.into(),
        Err(_) if value.parse::<bool>().is_ok() || value == "\"\"" => value.into(),
        Err(_) => as_text(value.trim_matches('"')),
    }
}

fn add_probe(row: &mut Row, name: &str, reading: &Reading) {
    row.probes.push(name.into());
    for (column, x) in probe_columns(name, reading) {
        let mut column = as_text(&column);
        while LAST_COLUMNS.contains(&&*column) || row.cells.iter().any(|cell| cell.0 == column) {
            column.insert_str(0, "probe_");
        }
        row.cells.push((column, text::exact(x)));
    }
}
