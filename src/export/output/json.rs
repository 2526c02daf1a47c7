//! JSON: one document with all frames, or a frame a line. What is not finite is written as `null`.

use serde::ser::{Error as _, SerializeSeq};
use serde::{Serialize, Serializer};

use super::earlier::{is_alike, time_of};
use super::{FrameWriter, Guard, Target, label, quaternion};
use crate::error::{Error, Result};
use crate::ode::is_same_time;
use crate::world::{Frame, Reading, World};

#[derive(Serialize)]
struct FrameRecord<'a> {
    time: f64,
    energy: f64,
    #[serde(serialize_with = "bodies")]
    bodies: &'a World,
    #[serde(serialize_with = "probes")]
    probes: &'a [(String, Reading)],
}

#[derive(Serialize)]
struct BodyRecord {
    name: String,
    pos: [f64; 3],
    vel: [f64; 3],
    rot: [f64; 4],
    omega: [f64; 3],
}

fn bodies<S: Serializer>(world: &&World, serializer: S) -> Result<S::Ok, S::Error> {
    let record = |id| -> Result<_> {
        Ok(BodyRecord {
            name: label(world, id)?,
            pos: world.position(id)?.into(),
            vel: world.velocity(id)?.into(),
            rot: quaternion(world, id)?,
            omega: world.angular_velocity(id)?.into(),
        })
    };
    let mut list = serializer.serialize_seq(None)?;
    world.bodies().try_for_each(|id| list.serialize_element(&record(id).map_err(S::Error::custom)?))?;
    list.end()
}

fn probes<S: Serializer>(probes: &&[(String, Reading)], serializer: S) -> Result<S::Ok, S::Error> {
    let value = |reading: Reading| match reading {
        Reading::Number(x) => serde_json::Value::from(x),
        Reading::Vector(parts) => parts.into(),
    };
    serializer.collect_map(probes.iter().map(|(name, reading)| (name, value(*reading))))
}

pub(super) struct JsonWriter {
    pub target: Target,
    pub is_lines: bool,
}

const OPENING: &str = "{\"format\": 1, \"frames\": [\n";
const CLOSING: &str = "\n]}\n";

fn encode(frame: &Frame) -> Result<String> {
    let (world, probes) = (frame.world, frame.probes);
    let record = FrameRecord { time: world.time(), energy: world.energy_to_show()?, bodies: world, probes };
    serde_json::to_string(&record).map_err(|cause| Error::invalid(format!("cannot write JSON: {cause}")))
}

/// The rest of a frame may change with the script.
fn bodies_of(line: &str) -> Option<&str> {
    Some(line.split_once(",\"bodies\":")?.1.rsplit_once(",\"probes\":")?.0)
}

impl FrameWriter for JsonWriter {
    fn continue_after(&mut self, frame: &Frame, is_regular: bool) -> Result<bool> {
        let (time, text) = (frame.world.time(), encode(frame)?);
        let ends = self.target.earlier_ends(time, text.len());
        let last =
            ends.as_ref().and_then(|ends| ends.last_lines(1, if self.is_lines { "\n" } else { CLOSING }));
        let is_the_same = |line: &str| {
            time_of(line).is_some_and(|last| is_same_time(last, time))
                && bodies_of(line).zip(bodies_of(&text)).is_some_and(|(old, new)| is_alike(old, new))
        };
        let Some((_, place)) = last.filter(|(line, _)| is_the_same(line)) else { return Ok(false) };
        let len = match (self.is_lines, is_regular) {
            (true, true) => place.end + 1,
            (true, false) => place.start,
            (false, true) => place.end,
            (false, false) => place.start.saturating_sub(",\n".len() as u64),
        };
        self.target.continue_from(len).map(|()| true)
    }

    fn write(&mut self, frame: &Frame) -> Result<()> {
        // The whole frame is made first, so that a failure leaves no half of one.
        let text = encode(frame)?;
        let (before, after) = match (self.is_lines, self.target.is_started()) {
            (true, _) => ("", "\n"),
            (false, false) => (OPENING, ""),
            (false, true) => (",\n", ""),
        };
        [before, &text, after].into_iter().try_for_each(|part| self.target.write(part.as_bytes()))
    }

    fn finish(&mut self, guard: Guard) -> Result<()> {
        if self.target.is_started() && !self.is_lines {
            self.target.write(CLOSING.as_bytes())?;
        }
        self.target.finish(guard)
    }
}
