//! CSV: a row per body per frame, and beside it a file of the probes.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::earlier::{is_alike, time_of};
use super::{FrameWriter, Guard, Target, label, quaternion};
use crate::error::{Error, Result};
use crate::io::table::as_text;
use crate::model::BodyId;
use crate::ode::is_same_time;
use crate::world::{Frame, Reading, World};

const HEADER: &str = "time,body,x,y,z,vx,vy,vz,qw,qx,qy,qz,wx,wy,wz\n";

/// The records that `fill` writes.
fn encode(fill: impl FnOnce(&mut csv::Writer<Vec<u8>>) -> csv::Result<()>) -> Result<Vec<u8>> {
    let failed = |cause: &dyn std::fmt::Display| Error::invalid(format!("cannot write CSV: {cause}"));
    let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
    fill(&mut writer).map_err(|cause| failed(&cause))?;
    writer.into_inner().map_err(|cause| failed(&cause))
}

fn encode_bodies(world: &World, bodies: &[BodyId]) -> Result<Vec<u8>> {
    let row = |&id| {
        let name = world.properties(id)?.name().map_or_else(|| label(world, id), |name| Ok(as_text(name)))?;
        Ok((
            world.time(),
            name,
            <[f64; 3]>::from(world.position(id)?),
            <[f64; 3]>::from(world.velocity(id)?),
            quaternion(world, id)?,
            <[f64; 3]>::from(world.angular_velocity(id)?),
        ))
    };
    let rows = bodies.iter().map(row).collect::<Result<Vec<_>>>()?;
    encode(|writer| rows.iter().try_for_each(|row| writer.serialize(row)))
}

pub(crate) fn probes_path(csv: &Path) -> PathBuf {
    csv.with_extension("probes.csv")
}

/// A vector takes three.
pub(crate) fn probe_columns(name: &str, reading: &Reading) -> impl Iterator<Item = (String, f64)> {
    let suffixes = if let Reading::Number(_) = reading { &[""][..] } else { &["_x", "_y", "_z"] };
    suffixes.iter().zip(reading.parts()).map(move |(suffix, &x)| (format!("{name}{suffix}"), x))
}

pub(super) struct CsvWriter {
    target: Target,
    probes_path: Option<PathBuf>,
    probes: Option<ProbeWriter>,
}

impl CsvWriter {
    pub fn new(target: Target, path: Option<&Path>) -> Self {
        Self { target, probes_path: path.map(probes_path), probes: None }
    }

    /// Their file is made by the first frame that has any.
    fn probes(&mut self, frame: &Frame) -> Result<Option<&mut ProbeWriter>> {
        if let (None, Some(path), [_, ..]) = (&self.probes, &self.probes_path, frame.probes) {
            let (target, path) = (Target::open(Some(path))?, path.clone());
            self.probes =
                Some(ProbeWriter { target, path, header: Vec::new(), columns: FxHashMap::default() });
        }
        Ok(self.probes.as_mut())
    }

    /// How much of the earlier file to keep, if it ends with this frame.
    fn len_to_keep(&mut self, world: &World, is_regular: bool) -> Result<Option<u64>> {
        let (time, rows) = (world.time(), encode_bodies(world, world.model().bodies.ids())?);
        let rows = String::from_utf8_lossy(&rows);
        let ends = self.target.earlier_ends(time, rows.len()).filter(|ends| ends.starts_with(HEADER));
        let last = ends.as_ref().and_then(|ends| ends.last_lines(rows.lines().count().max(1), "\n"));
        Ok(last.and_then(|(last, place)| {
            if rows.is_empty() {
                return time_of(last).is_none_or(|last| last < time).then_some(place.end + 1);
            }
            let is_the_same = is_same_time(time_of(last)?, time) && is_alike(last, rows.trim_end());
            is_the_same.then_some(if is_regular { place.end + 1 } else { place.start })
        }))
    }
}

impl FrameWriter for CsvWriter {
    fn continue_after(&mut self, frame: &Frame, is_regular: bool) -> Result<bool> {
        let len = self.len_to_keep(frame.world, is_regular)?;
        len.map(|len| self.target.continue_from(len)).transpose()?;
        if let Some(probes) = self.probes(frame)?
            && !probes.continue_after(frame, is_regular, len.is_some())?
            && is_regular
            && len.is_some()
        {
            probes.write(frame)?;
        }
        Ok(len.is_some())
    }

    fn write(&mut self, frame: &Frame) -> Result<()> {
        const ROWS_AT_ONCE: usize = 4096;
        if !self.target.is_started() {
            self.target.write(HEADER.as_bytes())?;
        }
        for bodies in frame.world.model().bodies.ids().chunks(ROWS_AT_ONCE) {
            self.target.write(&encode_bodies(frame.world, bodies)?)?;
        }
        self.probes(frame)?.map_or(Ok(()), |probes| probes.write(frame))
    }

    fn finish(&mut self, guard: Guard) -> Result<()> {
        self.target.finish(guard)?;
        self.probes.as_mut().map_or(Ok(()), |probes| probes.target.finish(guard))
    }
}

struct ProbeWriter {
    target: Target,
    path: PathBuf,
    /// The columns after the time. A vector takes three.
    header: Vec<String>,
    /// Their places.
    columns: FxHashMap<String, usize>,
}

impl ProbeWriter {
    /// The file follows that of the bodies: it is continued only if that `is_continued`.
    fn continue_after(&mut self, frame: &Frame, is_regular: bool, is_continued: bool) -> Result<bool> {
        const ROW_BYTES_PER_PROBE: usize = 80;
        let time = frame.world.time();
        let ends = self.target.earlier_ends(time, ROW_BYTES_PER_PROBE * frame.probes.len());
        let ends = ends.filter(|ends| is_continued && ends.starts_with("time,"));
        let last = ends.as_ref().and_then(|ends| ends.last_lines(1, "\n"));
        let Some((_, place)) =
            last.filter(|(line, _)| time_of(line).is_some_and(|last| is_same_time(last, time)))
        else {
            return Ok(false);
        };
        let header = csv::Reader::from_path(&self.path).and_then(|mut earlier| earlier.headers().cloned());
        for name in header.map_err(|cause| Error::io("read", &self.path, cause))?.iter().skip(1) {
            self.column(name.into());
        }
        self.target.continue_from(if is_regular { place.end + 1 } else { place.start }).map(|()| true)
    }

    fn column(&mut self, name: String) -> usize {
        *self.columns.entry(name).or_insert_with_key(|name| {
            self.header.push(name.clone());
            self.header.len() - 1
        })
    }

    fn write(&mut self, frame: &Frame) -> Result<()> {
        let known = self.header.len();
        let mut row = vec![None; known];
        for (name, reading) in frame.probes {
            for (column, value) in probe_columns(name, reading) {
                let at = self.column(as_text(&column));
                row.resize(self.header.len(), None);
                if row[at].replace(value).is_some() {
                    return Err(Error::invalid(format!("two probes would fill the column `{column}`"))
                        .with_help("rename one of them"));
                }
            }
        }
        if known < row.len() {
            self.widen()?;
        }
        self.target.write(&encode(|writer| writer.serialize((frame.world.time(), row)))?)
    }

    /// Writes the header. If a probe has come late, it writes the rows so far again, with empty cells for that.
    fn widen(&mut self) -> Result<()> {
        let earlier = self.target.is_started().then(|| self.target.restart()).transpose()?;
        self.target.write(&encode(|writer| writer.serialize(("time", &self.header)))?)?;
        for record in earlier.into_iter().flat_map(|earlier| csv::Reader::from_reader(earlier).into_records())
        {
            let record = record.map_err(|cause| Error::io("write", &self.path, cause))?;
            let cells = record.iter().chain(std::iter::repeat("")).take(1 + self.header.len());
            self.target.write(&encode(|writer| writer.write_record(cells))?)?;
        }
        Ok(())
    }
}
