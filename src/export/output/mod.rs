//! Writes frames and states to files. Tables stream, so memory does not grow with their length. Pictures are made at the end, from a recording of bounded size.

mod csv;
mod earlier;
mod json;
mod target;

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{Recording, figure, glb, movie, page};
use crate::error::{Error, Result};
use crate::model::BodyId;
use crate::platform::files;
use crate::text;
use crate::world::{Frame, World};
pub(crate) use csv::{probe_columns, probes_path};
pub(crate) use earlier::{Earlier, Guard};
use target::Target;
pub(crate) use target::is_closed_pipe;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Format {
    Csv,
    Json,
    Jsonl,
    Toml,
    Picture(Picture),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Picture {
    Html,
    Glb,
    Svg,
    Png,
    Gif,
}

impl Picture {
    fn make(self, title: &str, recording: &mut Recording, failure: Option<&str>) -> Result<Vec<u8>> {
        match self {
            Self::Html => Ok(page(title, Some(recording), failure).into_bytes()),
            Self::Glb => Ok(glb::glb(title, recording)),
            Self::Svg | Self::Png => figure::of_run(title, recording).to_bytes(self == Self::Png),
            Self::Gif => movie::gif(recording),
        }
    }
}

impl Format {
    const ALL: [(&str, Self); 9] = [
        ("csv", Self::Csv),
        ("json", Self::Json),
        ("jsonl", Self::Jsonl),
        ("toml", Self::Toml),
        ("html", Self::Picture(Picture::Html)),
        ("glb", Self::Picture(Picture::Glb)),
        ("svg", Self::Picture(Picture::Svg)),
        ("png", Self::Picture(Picture::Png)),
        ("gif", Self::Picture(Picture::Gif)),
    ];

    pub fn named(name: &str) -> Result<Self> {
        let found = Self::ALL.iter().find(|format| name.eq_ignore_ascii_case(format.0));
        Ok(found.ok_or_else(|| text::unknown("output format", name, Self::ALL.map(|format| format.0)))?.1)
    }

    pub fn of(path: &Path) -> Result<Self> {
        let no_ending = || {
            Error::invalid(format!("`{}` has no ending to tell its format", path.display()))
                .with_help("end it in .csv, .json, .jsonl, .toml, .html, .glb, .svg, .png or .gif")
        };
        Self::named(&path.extension().ok_or_else(no_ending)?.to_string_lossy())
    }
}

trait FrameWriter: Send {
    fn write(&mut self, frame: &Frame) -> Result<()>;
    /// Takes over the earlier file's frames, if the last of them is this one. That stays only if it `is_regular`.
    fn continue_after(&mut self, _frame: &Frame, _is_regular: bool) -> Result<bool> {
        Ok(false)
    }
    /// The run has ended early, for this reason.
    fn note_failure(&mut self, _why: String) {}
    /// Leaves a valid file with the frames so far.
    fn finish(&mut self, guard: Guard) -> Result<()>;
}

struct PictureWriter {
    picture: Picture,
    title: String,
    recording: Recording,
    failure: Option<String>,
    path: Option<PathBuf>,
}

impl FrameWriter for PictureWriter {
    fn write(&mut self, frame: &Frame) -> Result<()> {
        self.recording.record(frame)
    }

    fn note_failure(&mut self, why: String) {
        self.failure = Some(why);
    }

    fn finish(&mut self, guard: Guard) -> Result<()> {
        if self.recording.is_empty() {
            return Ok(());
        }
        let bytes = self.picture.make(&self.title, &mut self.recording, self.failure.as_deref())?;
        write_whole(self.path.as_deref(), &bytes, Earlier::Frames, guard)
    }
}

/// `None` is standard output.
fn write_whole(path: Option<&Path>, bytes: &[u8], earlier: Earlier, guard: Guard) -> Result<()> {
    let Some(path) = path else {
        let mut target = Target::open(None)?;
        return target.write(bytes).and_then(|()| target.finish(guard));
    };
    if files::is_replaced(path) && !guard(path, earlier)? {
        return Ok(());
    }
    files::write_atomically(path, bytes)
}

fn modified(path: Option<&Path>) -> Option<SystemTime> {
    path?.metadata().ok()?.modified().ok()
}

enum Kind {
    Frames(Box<dyn FrameWriter>),
    /// With the time of the file as it was before the run.
    State(Option<SystemTime>),
}

/// One `--out`. An earlier file stays as it was until there is something to write.
pub(crate) struct Output {
    kind: Kind,
    format: Format,
    /// `None` for standard output.
    path: Option<PathBuf>,
}

impl Output {
    /// Fails now if the path can't be written. `None` is standard output.
    pub fn open(path: Option<&Path>, format: Format, title: &str) -> Result<Self> {
        let kind = match format {
            Format::Csv => Kind::Frames(Box::new(csv::CsvWriter::new(Target::open(path)?, path))),
            Format::Json | Format::Jsonl => {
                let is_lines = format == Format::Jsonl;
                Kind::Frames(Box::new(json::JsonWriter { target: Target::open(path)?, is_lines }))
            }
            Format::Picture(picture) => {
                Target::open(path)?;
                let (title, path) = (title.into(), path.map(PathBuf::from));
                let recording =
                    if picture == Picture::Html { Recording::for_player() } else { Recording::new() };
                Kind::Frames(Box::new(PictureWriter { picture, title, recording, failure: None, path }))
            }
            Format::Toml => {
                path.map(files::temporary_beside).transpose()?;
                Kind::State(modified(path))
            }
        };
        Ok(Self { kind, format, path: path.map(PathBuf::from) })
    }

    pub fn wants_frames(&self) -> bool {
        matches!(self.kind, Kind::Frames(_))
    }

    pub fn write(&mut self, frame: &Frame) -> Result<()> {
        let Kind::Frames(writer) = &mut self.kind else { return Ok(()) };
        writer.write(frame)
    }

    /// Begins with the state from which a run is resumed. An earlier table that ends with that state is continued.
    pub fn resume(&mut self, frame: &Frame, is_regular: bool) -> Result<()> {
        let Kind::Frames(writer) = &mut self.kind else { return Ok(()) };
        if !writer.continue_after(frame, is_regular)? && is_regular { writer.write(frame) } else { Ok(()) }
    }

    /// Without the error's place: pages travel, and it names folders.
    pub fn note_failure(&mut self, error: &Error) {
        if let Kind::Frames(writer) = &mut self.kind {
            writer.note_failure(error.summary());
        }
    }

    pub fn is_file(&self) -> bool {
        self.path.is_some()
    }

    /// Tables are quick to finish, and pictures slow.
    pub fn finishing_order(&self) -> u8 {
        match self.format {
            Format::Csv | Format::Json | Format::Jsonl => 0,
            Format::Toml => 1,
            Format::Picture(_) => 2,
        }
    }

    /// Without a `world`, as after a failed set-up, no state file is written.
    pub fn finish(&mut self, world: Option<&World>, guard: Guard) -> Result<()> {
        let path = self.path.as_deref();
        match (&mut self.kind, world) {
            (Kind::Frames(writer), _) => writer.finish(guard),
            (Kind::State(before), Some(world)) => {
                let earlier = if *before == modified(path) { Earlier::State } else { Earlier::NewState };
                write_whole(path, world.to_toml()?.as_bytes(), earlier, guard)
            }
            (Kind::State(_), None) => Ok(()),
        }
    }
}

/// A body's `rot`, as w, x, y and z.
fn quaternion(world: &World, id: BodyId) -> Result<[f64; 4]> {
    world.rotation(id).map(|rot| crate::geometry::parts_of(&rot))
}

/// A body's name, or else its id, with `#` in front where that is another's name.
pub(crate) fn label(world: &World, id: BodyId) -> Result<String> {
    if let Some(name) = world.properties(id)?.name() {
        return Ok(name.into());
    }
    let mut label = id.number().to_string();
    while world.model().names.contains_key(&label) {
        label.insert(0, '#');
    }
    Ok(label)
}
