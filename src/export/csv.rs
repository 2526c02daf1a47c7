//! CSV: a row per body per frame, and beside it a file of the probes.

use std::path::{Path, PathBuf};

use super::{FrameWriter, Target, label, quaternion};
use crate::error::{Error, Result};
use crate::files::table::as_text;
use crate::world::{Frame, Reading};

const HEADER: &str = "time,body,x,y,z,vx,vy,vz,qw,qx,qy,qz,wx,wy,wz\n";

/// Encodes the records that `fill` writes, a buffer at a time, and hands them to `target`.
fn write_records(
    target: &mut Target,
    fill: impl FnOnce(&mut csv::Writer<Vec<u8>>) -> csv::Result<()>,
) -> Result<()> {
    let failed = |cause: &dyn std::fmt::Display| Error::invalid(format!("cannot write CSV: {cause}"));
    let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
    fill(&mut writer).map_err(|cause| failed(&cause))?;
    target.write(&writer.into_inner().map_err(|cause| failed(&cause))?)
}

pub(crate) fn probes_path(csv: &Path) -> PathBuf {
    csv.with_extension("probes.csv")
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
}

impl FrameWriter for CsvWriter {
    fn write(&mut self, frame: &Frame) -> Result<()> {
        const ROWS_AT_ONCE: usize = 4096;
        if !self.target.is_started() {
            self.target.write(HEADER.as_bytes())?;
        }
        let world = frame.world;
        for bodies in world.model().bodies.ids().chunks(ROWS_AT_ONCE) {
            let row = |&id| {
                let name = world
                    .properties(id)?
                    .name()
                    .map_or_else(|| label(world, id), |name| Ok(as_text(name)))?;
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
            write_records(&mut self.target, |writer| rows.iter().try_for_each(|row| writer.serialize(row)))?;
        }
        if let (None, Some(path), [_, ..]) = (&self.probes, &self.probes_path, frame.probes) {
            self.probes = Some(ProbeWriter {
                target: Target::open(Some(path))?,
                path: path.clone(),
                columns: Vec::new(),
            });
        }
        self.probes.as_mut().map_or(Ok(()), |probes| probes.write(frame))
    }

    fn finish(&mut self) -> Result<()> {
        self.target.finish()?;
        self.probes.as_mut().map_or(Ok(()), |probes| probes.target.finish())
    }
}

struct ProbeWriter {
    target: Target,
    path: PathBuf,
    /// (probe, suffix). A vector takes three columns.
    columns: Vec<(String, &'static str)>,
}

impl ProbeWriter {
    fn write(&mut self, frame: &Frame) -> Result<()> {
        let known = self.columns.len();
        let mut row = vec![None; known];
        for (name, reading) in frame.probes {
            let suffixes = if let Reading::Number(_) = reading { &[""][..] } else { &["_x", "_y", "_z"] };
            for (&suffix, &value) in suffixes.iter().zip(reading.parts()) {
                match self.columns.iter().position(|column| column.0 == *name && column.1 == suffix) {
                    Some(at) => row[at] = Some(value),
                    None => {
                        let column = format!("{name}{suffix}");
                        if self.columns.iter().any(|(name, suffix)| format!("{name}{suffix}") == column) {
                            return Err(Error::invalid(format!(
                                "two probes would fill the column `{column}`"
                            ))
                            .with_help("rename one of them"));
                        }
                        self.columns.push((name.clone(), suffix));
                        row.push(Some(value));
                    }
                }
            }
        }
        let header = || {
            std::iter::once("time".into())
                .chain(self.columns.iter().map(|(name, suffix)| as_text(&format!("{name}{suffix}"))))
                .collect::<Vec<_>>()
        };
        if known == 0 {
            let header = header();
            write_records(&mut self.target, |writer| writer.write_record(header))?;
        } else if known < row.len() {
            let header = header();
            self.widen(&header)?;
        }
        write_records(&mut self.target, |writer| writer.serialize((frame.world.time(), row)))
    }

    /// A probe has come late: writes the file again, with empty cells for it so far.
    fn widen(&mut self, header: &[String]) -> Result<()> {
        let (earlier, path) = (csv::Reader::from_reader(self.target.restart()?), &self.path);
        write_records(&mut self.target, |writer| writer.write_record(header))?;
        for record in earlier.into_records() {
            let record = record.map_err(|cause| Error::io("write", path, cause))?;
            let cells = record.iter().chain(std::iter::repeat("")).take(header.len());
            write_records(&mut self.target, |writer| writer.write_record(cells))?;
        }
        Ok(())
    }
}
