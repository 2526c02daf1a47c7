//! Writes frames and states to files. Frames stream, so memory does not grow with their number.

mod csv;
mod json;
mod target;

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::world::{BodyId, Frame, World};
use crate::{files, text};
pub(crate) use csv::probes_path;
use target::Target;
pub(crate) use target::is_closed_pipe;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Format {
    Csv,
    Json,
    Jsonl,
    Toml,
}

impl Format {
    const ALL: [(&str, Self); 4] =
        [("csv", Self::Csv), ("json", Self::Json), ("jsonl", Self::Jsonl), ("toml", Self::Toml)];

    pub fn named(name: &str) -> Result<Self> {
        let found = Self::ALL.iter().find(|format| name.eq_ignore_ascii_case(format.0));
        found
            .map(|format| format.1)
            .ok_or_else(|| text::unknown("output format", name, Self::ALL.map(|format| format.0)))
    }

    pub fn of(path: &Path) -> Result<Self> {
        let no_ending = || {
            Error::invalid(format!("`{}` has no ending to tell its format", path.display()))
                .with_help("end it in .csv, .json, .jsonl or .toml")
        };
        Self::named(&path.extension().ok_or_else(no_ending)?.to_string_lossy())
    }
}

trait FrameWriter: Send {
    fn write(&mut self, frame: &Frame) -> Result<()>;
    /// Leaves a valid file with the frames so far.
    fn finish(&mut self) -> Result<()>;
}

enum Kind {
    Frames(Box<dyn FrameWriter>),
    /// `None` for standard output.
    State(Option<PathBuf>),
}

/// One `--out`. An earlier file stays as it was until there is something to write.
pub(crate) struct Output(Kind);

impl Output {
    /// Fails now if the path can't be written. `None` is standard output.
    pub fn open(path: Option<&Path>, format: Format) -> Result<Self> {
        Ok(Self(match format {
            Format::Csv => Kind::Frames(Box::new(csv::CsvWriter::new(Target::open(path)?, path))),
            Format::Json | Format::Jsonl => {
                Kind::Frames(Box::new(json::JsonWriter::new(Target::open(path)?, format == Format::Jsonl)))
            }
            Format::Toml => {
                path.map(files::temporary_beside).transpose()?;
                Kind::State(path.map(PathBuf::from))
            }
        }))
    }

    pub fn wants_frames(&self) -> bool {
        matches!(self.0, Kind::Frames(_))
    }

    pub fn write(&mut self, frame: &Frame) -> Result<()> {
        if let Kind::Frames(writer) = &mut self.0 { writer.write(frame) } else { Ok(()) }
    }

    /// Without a `world`, as after a failed set-up, no state file is written.
    pub fn finish(&mut self, world: Option<&World>) -> Result<()> {
        match (&mut self.0, world) {
            (Kind::Frames(writer), _) => writer.finish(),
            (Kind::State(Some(path)), Some(world)) => world.save(path),
            (Kind::State(None), Some(world)) => {
                let mut target = Target::open(None)?;
                target.write(world.to_toml()?.as_bytes()).and_then(|()| target.flush())
            }
            (Kind::State(_), None) => Ok(()),
        }
    }
}

/// A body's `rot`, as w, x, y and z.
fn quaternion(world: &World, id: BodyId) -> Result<[f64; 4]> {
    world.rotation(id).map(|rot| [rot.w, rot.i, rot.j, rot.k])
}

/// A body's name, or else its id.
pub(crate) fn label(world: &World, id: BodyId) -> Result<String> {
    Ok(world.properties(id)?.name().map_or_else(|| id.number().to_string(), String::from))
}
