//! CSV: a row per body per frame, and beside it a file of the probes.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::{FrameWriter, Target, label, quaternion};
use crate::error::{Error, Result};
use crate::files;
use crate::world::{Frame, Reading};

const HEADER: &str = "time,body,x,y,z,vx,vy,vz,qw,qx,qy,qz,wx,wy,wz\n";

/// A spreadsheet runs a cell that looks like a formula, and converts one that looks like a number,
/// a date or a truth. An apostrophe in front keeps it text.
fn as_text(name: &str) -> String {
    let word = name.trim();
    let is_formula = name.starts_with(['\t', '\r', '\n']) || word.starts_with(['=', '+', '-', '@']);
    let is_number = word.contains(|c: char| c.is_ascii_digit())
        && word.trim_start_matches('.').starts_with(|c: char| c.is_ascii_digit())
        && word.chars().all(|c| c.is_ascii_digit() || ".,/:+-%eE ".contains(c));
    let is_truth = ["true", "false"].iter().any(|truth| word.eq_ignore_ascii_case(truth));
    if is_formula || is_number || is_truth { format!("'{name}") } else { name.into() }
}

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
        let bodies = self.target.flush();
        self.probes.as_mut().map_or(Ok(()), |probes| probes.target.flush()).and(bodies)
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
        self.target.flush()?;
        let mut wider = files::temporary_beside(&self.path)?;
        let mut copy = || -> csv::Result<()> {
            let mut writer = csv::Writer::from_writer(wider.by_ref());
            writer.write_record(header)?;
            for record in csv::Reader::from_path(&self.path)?.records() {
                writer.write_record(record?.iter().chain(std::iter::repeat("")).take(header.len()))?;
            }
            Ok(writer.flush()?)
        };
        copy().map_err(|cause| Error::io("write", &self.path, cause))?;
        wider.persist(&self.path).map_err(|cause| Error::io("write", &self.path, cause))?;
        self.target.reopen(&self.path)
    }
}
